//! Stages: named pointers to deployments, with settings of their own.

use serde_json::{Value, json};

use super::patch::{Patch, patches};
use super::{Stage, bad_request, conflict, find, find_mut, not_found};
use crate::State;
use crate::request::{Request, members, string, string_map};
use crate::service::{Answer, Error};

fn show(stage: &Stage) -> Value {
    json!({
        "stageName": stage.name,
        "deploymentId": stage.deployment_id,
        "description": stage.description,
        "variables": (!stage.variables.is_empty()).then_some(&stage.variables),
        "canarySettings": stage.canary,
        "tracingEnabled": stage.tracing_enabled,
        "cacheClusterEnabled": false,
        "methodSettings": {},
        "tags": (!stage.tags.is_empty()).then_some(&stage.tags),
        "createdDate": stage.created.as_second(),
        "lastUpdatedDate": stage.last_updated.as_second(),
    })
}

pub(super) fn new(request: &Request, deployment_id: &str) -> Result<Stage, Error> {
    let name = request.text("stageName");
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
    {
        return Err(bad_request("Stage name only allows a-zA-Z0-9_-"));
    }
    Ok(Stage {
        name: name.to_owned(),
        deployment_id: deployment_id.to_owned(),
        description: request.optional("description").map(str::to_owned),
        variables: string_map(request.get("variables")),
        canary: request
            .body
            .get("canarySettings")
            .map(|settings| canary(settings, deployment_id)),
        tracing_enabled: request.get("tracingEnabled") == true,
        tags: string_map(request.get("tags")),
        created: request.now,
        last_updated: request.now,
    })
}

/// Canary settings with their defaults filled in.
pub(super) fn canary(settings: &Value, deployment_id: &str) -> Value {
    let mut canary =
        json!({"deploymentId": deployment_id, "percentTraffic": 0.0, "useStageCache": false});
    for (name, value) in members(settings) {
        canary[name] = value.clone();
    }
    canary
}

pub(super) fn create(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let stage = new(request, request.text("deploymentId"))?;
    if !api.deployments.contains_key(&stage.deployment_id) {
        return Err(not_found("Deployment"));
    }
    if api.stages.contains_key(&stage.name) {
        return Err(conflict("Stage already exists"));
    }
    let shown = show(&stage);
    api.stages.insert(stage.name.clone(), stage);
    Ok(shown)
}

pub(super) fn update(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let stage = api
        .stages
        .get_mut(request.text("stageName"))
        .ok_or_else(|| not_found("stage"))?;
    for patch in patches(request) {
        apply(stage, &patch)?;
    }
    if !api.deployments.contains_key(&stage.deployment_id) {
        return Err(not_found("Deployment"));
    }
    stage.last_updated = request.now;
    Ok(show(stage))
}

fn apply(stage: &mut Stage, patch: &Patch) -> Result<(), Error> {
    let path: Vec<_> = patch.path.split('/').skip(1).collect();
    match (patch.op, path.as_slice()) {
        ("replace", ["deploymentId"]) => stage.deployment_id = patch.value.to_owned(),
        // A promotion. The canary settings stay until someone removes them.
        ("copy", ["deploymentId"]) if patch.from == "/canarySettings/deploymentId" => {
            let canary = stage
                .canary
                .as_ref()
                .ok_or_else(|| bad_request("The stage has no canary"))?;
            stage.deployment_id = string(&canary["deploymentId"]);
        }
        ("replace", ["description"]) => stage.description = Some(patch.value.to_owned()),
        ("replace", ["tracingEnabled"]) => {
            stage.tracing_enabled = patch.value.eq_ignore_ascii_case("true")
        }
        ("add" | "replace", ["variables", name]) => {
            stage
                .variables
                .insert((*name).to_owned(), patch.value.to_owned());
        }
        ("remove", ["variables", name]) => {
            stage.variables.remove(*name);
        }
        ("remove", ["canarySettings"]) => stage.canary = None,
        ("add" | "replace", ["canarySettings", name]) => {
            let value = match *name {
                "deploymentId" => patch.value.into(),
                "useStageCache" => patch.value.eq_ignore_ascii_case("true").into(),
                "percentTraffic" => patch
                    .value
                    .parse::<f64>()
                    .map_err(|_| bad_request("Invalid percentTraffic"))?
                    .into(),
                _ => return Err(patch.unsupported()),
            };
            stage
                .canary
                .get_or_insert_with(|| canary(&Value::Null, &stage.deployment_id))[*name] = value;
        }
        _ => return Err(patch.unsupported()),
    }
    Ok(())
}

pub(super) fn delete(state: &mut State, request: &Request) -> Answer {
    find_mut(state, request)?
        .stages
        .remove(request.text("stageName"))
        .ok_or_else(|| not_found("stage"))?;
    Ok(Value::Null)
}

pub(super) fn get(state: &State, request: &Request) -> Answer {
    find(state, request)?
        .stages
        .get(request.text("stageName"))
        .map(show)
        .ok_or_else(|| not_found("stage"))
}

/// This list has no pages.
pub(super) fn list(state: &State, request: &Request) -> Answer {
    let wanted = |stage: &&Stage| {
        request
            .optional("deploymentId")
            .is_none_or(|id| id == stage.deployment_id)
    };
    Ok(
        json!({"item": find(state, request)?.stages.values().filter(wanted).map(show).collect::<Value>()}),
    )
}
