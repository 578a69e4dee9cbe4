//! Deployments: snapshots of the definition.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Deployment, RestApi, bad_request, busy, find, find_mut, not_found, paged, stages};
use crate::State;
use crate::request::{Request, string_map};
use crate::service::{Answer, Error};

const ANY: [&str; 7] = ["DELETE", "GET", "HEAD", "OPTIONS", "PATCH", "POST", "PUT"];

fn show(deployment: &Deployment) -> Value {
    json!({"id": deployment.id, "description": deployment.description, "createdDate": deployment.created.as_second()})
}

fn check_deployable(api: &RestApi, request: &Request) -> Result<(), Error> {
    if request.now < api.importing_until {
        return Err(busy());
    }
    let routes = api.definition.routes();
    if routes.is_empty() {
        return Err(bad_request("The REST API doesn't contain any methods"));
    }
    if routes.values().any(|method| method.integration.is_none()) {
        return Err(bad_request("No integration defined for method"));
    }
    let endpoint = api.definition.settings.get("endpointConfiguration");
    if endpoint.is_some_and(|endpoint| endpoint["types"][0] == "PRIVATE")
        && api.definition.policy.is_none()
    {
        return Err(bad_request(
            "Private REST API doesn't have a resource policy attached to it",
        ));
    }
    Ok(())
}

pub(super) fn create(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    check_deployable(api, request)?;
    let deployment = Deployment {
        id: request.new_id(6),
        description: request.optional("description").map(str::to_owned),
        created: request.now,
        definition: Arc::clone(&api.definition),
    };
    if !request.text("stageName").is_empty() {
        attach(api, &deployment.id, request)?;
    }
    let shown = show(&deployment);
    api.deployments
        .insert(deployment.id.clone(), Arc::new(deployment));
    Ok(shown)
}

/// Gives the deployment to the named stage or to its canary, creating a missing stage.
fn attach(api: &mut RestApi, deployment_id: &str, request: &Request) -> Result<(), Error> {
    let canary = request.body.get("canarySettings");
    let Some(stage) = api.stages.get_mut(request.text("stageName")) else {
        if canary.is_some() {
            return Err(bad_request(
                "Invalid deployment content specified: a canary needs an existing stage",
            ));
        }
        let mut stage = stages::new(request, deployment_id)?;
        stage.description = request.optional("stageDescription").map(str::to_owned);
        api.stages.insert(stage.name.clone(), stage);
        return Ok(());
    };
    match canary {
        Some(settings) => stage.canary = Some(stages::canary(settings, deployment_id)),
        None if stage.canary.is_some() => {
            return Err(bad_request(
                "Cannot create a deployment on a stage that has canary settings",
            ));
        }
        None => deployment_id.clone_into(&mut stage.deployment_id),
    }
    stage.variables.extend(string_map(request.get("variables")));
    stage.last_updated = request.now;
    Ok(())
}

pub(super) fn get(state: &State, request: &Request) -> Answer {
    let deployments = &find(state, request)?.deployments;
    let deployment = deployments
        .get(request.text("deploymentId"))
        .ok_or_else(|| not_found("Deployment"))?;
    let mut shown = show(deployment);
    if request.list("embed").any(|what| what == "apisummary") {
        for (path, methods) in &deployment.definition.paths {
            for (verb, method) in methods {
                let summary = json!({"authorizationType": method.authorization_type, "apiKeyRequired": method.api_key_required});
                if verb != "ANY" || request.quirks.any_as_one {
                    shown["apiSummary"][path][verb] = summary;
                    continue;
                }
                for verb in ANY.iter().filter(|verb| !methods.contains_key(**verb)) {
                    shown["apiSummary"][path][verb] = summary.clone();
                }
            }
        }
    }
    Ok(shown)
}

/// In the order of their ids, which says nothing of their age.
pub(super) fn list(state: &State, request: &Request) -> Answer {
    paged(
        &find(state, request)?.deployments,
        request,
        |_, deployment| show(deployment),
    )
}

pub(super) fn delete(state: &mut State, request: &Request) -> Answer {
    let api = find_mut(state, request)?;
    let id = request.text("deploymentId");
    let in_use = api.stages.values().any(|stage| {
        stage.deployment_id == id
            || stage
                .canary
                .as_ref()
                .is_some_and(|canary| canary["deploymentId"] == id)
    });
    if in_use {
        return Err(bad_request(
            "Active stages pointing to this deployment must be moved or deleted",
        ));
    }
    api.deployments
        .remove(id)
        .ok_or_else(|| not_found("Deployment"))?;
    Ok(Value::Null)
}
