//! Plain facts about the API and the calls on it, for the users and the checks.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aftercare_sandbox::apigateway::{Definition, Deployment, RestApi};
use aftercare_sandbox::{Call, ImportPolicy, State};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

/// What callers can tell of a definition, by name: each route, model, setting and the policy.
pub(super) type Parts = BTreeMap<String, String>;

const LONGEST_IMPORT: Duration = Duration::from_secs(32);

pub(super) const POLICY: &str = "/policy";
pub(super) const COMPRESSION: &str = "/minimumCompressionSize";
pub(super) const MEDIA_TYPES: &str = "/binaryMediaTypes";
pub(super) const SETTINGS: [&str; 3] = [
    COMPRESSION,
    MEDIA_TYPES,
    "/endpointConfiguration/vpcEndpointIds",
];

pub(super) fn api(state: &State) -> &RestApi {
    state.apis.values().next().unwrap()
}

pub(super) fn stage_of(call: &Call) -> Option<&str> {
    call.params["stageName"].as_str()
}

pub(super) fn stage_scope(api: &RestApi, stage: &str) -> Option<&'static str> {
    let own = scope(&api.stages.get(stage)?.tags, false);
    Some(if api_scope(api) == "off" { "off" } else { own })
}

pub(super) fn api_scope(api: &RestApi) -> &'static str {
    scope(&api.tags, false)
}

/// Whether a call succeeded in changing what a deployment would publish.
pub(super) fn is_change(write: &Write) -> bool {
    let before = write.before.apis.values().next();
    before.is_some_and(|before| before.definition != api(&write.after).definition)
}

pub(super) fn live(state: &State) -> Parts {
    parts(&api(state).definition)
}

pub(super) fn served(api: &RestApi, stage: &str) -> Parts {
    api.served(stage).map(parts).unwrap_or_default()
}

/// When the stage's deployment was made.
pub(super) fn deployed_at(state: &State, stage: &str) -> Timestamp {
    let api = api(state);
    api.deployments[&api.stages[stage].deployment_id].created
}

pub(super) fn parts(definition: &Definition) -> Parts {
    let mut parts = Parts::new();
    for (route, method) in definition.routes() {
        let value = json!([method.integration, method.authorizer, method.details]);
        parts.insert(route, value.to_string());
    }
    for (name, value) in definition.models.iter().chain(&definition.authorizers) {
        parts.insert(name.clone(), value.to_string());
    }
    if let Some(policy) = &definition.policy {
        parts.insert(POLICY.into(), policy["Statement"][0]["Sid"].to_string());
    }
    let settings = Value::Object(definition.settings.clone());
    for setting in SETTINGS {
        if let Some(value) = settings.pointer(setting) {
            parts.insert(setting.into(), value.to_string());
        }
    }
    parts
}

/// The names of the parts that are not the same in both.
pub(super) fn differences<'a>(one: &'a Parts, other: &'a Parts) -> BTreeSet<&'a String> {
    let names = one.keys().chain(other.keys());
    (names.filter(|name| one.get(*name) != other.get(*name))).collect()
}

pub(super) fn changes(write: &Write, part: &str) -> bool {
    is_change(write) && live(&write.before).get(part) != live(&write.after).get(part)
}

pub(super) fn hides_imported_policies(history: &History) -> bool {
    let shown = history.quirks.import_policy;
    matches!(shown, ImportPolicy::Masked | ImportPolicy::Absent)
}

/// Whether all that a stage lacks came so soon after a user deployed it that events' whole seconds
/// cannot tell which was first, and is nothing that a deployment's summary shows.
pub(super) fn is_tied(history: &History, state: &State, stage: &str) -> bool {
    let api = api(state);
    let deployment = &api.deployments[&api.stages[stage].deployment_id];
    let mut writes = history.writes.iter();
    let soon = writes.rfind(|write| write.call.time < deployment.created + Duration::from_secs(2));
    deployment.description.is_none()
        && (deployment.definition.routes().keys()).eq(api.definition.routes().keys())
        && soon.is_some_and(|write| {
            let (then, now) = (live(&write.after), live(state));
            let served = served(api, stage);
            (differences(&served, &now).into_iter()).all(|part| then.get(part) == now.get(part))
        })
}

pub(super) fn was_never_seen(history: &History, state: &State, stage: &str, looks: Looks) -> bool {
    let api = api(state);
    is_unseen(
        history,
        &api.deployments[&api.stages[stage].deployment_id],
        looks,
    )
}

/// Whether no look saw the API as the deployment has it, since a change came just before or after.
pub(super) fn is_unseen(history: &History, deployment: &Deployment, looks: Looks) -> bool {
    let later = history
        .writes
        .iter()
        .filter(|write| write.call.time > deployment.created);
    // A call that sets what is there already cannot be told from a change.
    let may_change = |write: &Write| {
        is_change(write) || matches!(write.call.operation, "PutRestApi" | "UpdateRestApi")
    };
    let mut changes = later.filter(|write| may_change(write));
    let is_raced = |act: Act<'_>| {
        let since = act.turn.began - act.turn.stale - history.quirks.import_takes;
        let meanwhile = since..deployment.created + Duration::from_secs(2);
        let is_at_work =
            |it: &Write| it.call.operation == "PutRestApi" || it.call.time > deployment.created;
        let mut users = history
            .writes
            .iter()
            .filter(|it| it.turn.is_none() && is_at_work(it));
        act.write.call.time == deployment.created
            && (act.unseen().any(may_change)
                || users.any(|it| meanwhile.contains(&it.call.time) && may_change(it)))
    };
    history.acts().any(is_raced)
        || changes.next().is_some_and(|next| {
            // A look in the deployment's own second cannot be placed after it.
            // Nor can one in the second before a call be placed before that.
            let second = Duration::from_secs(1);
            // A hold also allows for that call's event being stamped late.
            let margin = second * if looks == Looks::Trusted { 2 } else { 1 };
            let (later, earlier) = (deployment.created + second, next.call.time - margin);
            deployment.description.is_none()
                && (earlier <= later || !looks.came_between(history, later, earlier))
        })
}

/// Which of our looks count as evidence.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Looks {
    /// A write is judged by everything that we saw.
    All,
    /// A hold may distrust a look during which an import, whose event came later, may have been at work.
    Trusted,
}

impl Looks {
    pub(super) fn came_between(self, history: &History, one: Timestamp, other: Timestamp) -> bool {
        let may_be_torn = |look: Timestamp| {
            history.writes.iter().any(|Write { call, .. }| {
                call.operation == "PutRestApi"
                    && (look - LONGEST_IMPORT..look).contains(&call.time)
                    && history.handled.get(&call.request_id) > Some(&look)
            })
        };
        history.sightings("GetResources").any(|(ended, _)| {
            (one.min(other)..one.max(other)).contains(&ended)
                && (self == Self::All || !may_be_torn(ended))
        })
    }
}

/// Whether the stage once served a route that the API lacks in `state`. A tool that erases a route may
/// also reset the stage to before it, which is a loss.
pub(super) fn has_lost_a_route(history: &History, state: &State, stage: &str) -> bool {
    let now = api(state).definition.routes();
    let served = history
        .writes
        .iter()
        .filter_map(|write| api(&write.after).served(stage));
    let erased = |route: &String| {
        let mut imports = history
            .writes
            .iter()
            .filter(|write| write.call.operation == "PutRestApi");
        !now.contains_key(route) && imports.any(|import| changes(import, route))
    };
    served
        .flat_map(|then| then.routes().into_keys())
        .any(|route| erased(&route))
}
