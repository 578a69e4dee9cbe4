//! What a CloudTrail record tells us about an API.

mod changes;
#[cfg(test)]
mod tests;

use aftercare_rules::policy::{has_statements, unescape};
use aftercare_rules::reason::NOT_WATCHED;
use aftercare_rules::{AccountRegion, Call, Reading, Second};
use serde_json::Value;

use self::changes::{changes, failure, import_mode, input, patches};
use crate::change::MERGE;
use crate::fact::{Changes, Fact};
use crate::model::policy_meaning;
use crate::parts::{self, Settings};

/// Four times what AWS accepts, so that no event can make a record too big to store.
const LONGEST_POLICY: usize = 32 * 1024;
const MOST_SETTINGS: usize = 60;

pub(crate) fn relies_on(call: &Call) -> &'static [&'static str] {
    const ID: &str = "/requestParameters/restApiId";
    match call.name.as_str() {
        _ if is_http_api(call) => &[],
        "CreateRestApi" => &["/responseElements/id"],
        "ImportRestApi" => &["/responseElements/id", "/responseElements/policy"],
        "PutRestApi" => &[ID, "/requestParameters/mode", "/responseElements/policy"],
        "UpdateRestApi" => &[ID, "/requestParameters/updateRestApiInput/patchOperations"],
        "CreateDeployment" => &[
            ID,
            "/requestParameters/createDeploymentInput",
            "/responseElements/id",
        ],
        "CreateStage" => &[ID, "/requestParameters/createStageInput/stageName"],
        "UpdateStage" => &[
            ID,
            "/requestParameters/stageName",
            "/requestParameters/updateStageInput/patchOperations",
        ],
        "TagResource" | "UntagResource" => &["/requestParameters/resourceArn"],
        _ => &[ID],
    }
}

/// API Gateway v2 has the same source, and many of the same call names.
fn is_http_api(call: &Call) -> bool {
    call.field("/requestParameters/apiId").is_some()
}

pub(crate) fn read(call: &Call, place: &AccountRegion) -> Reading<Fact> {
    let arn = call.text("/requestParameters/resourceArn");
    let arn = arn.map(|arn| arn.replace("%2F", "/").replace("%2f", "/"));
    let tagged = arn.as_deref().and_then(|arn| arn.split_once("/restapis/"));
    if is_http_api(call) || call.name.ends_with("agResource") && tagged.is_none() {
        return Reading::Skip(NOT_WATCHED, "The call is not about a REST API.".into());
    }
    let (tagged_api, tagged_stage) =
        match tagged.map(|(_, path)| (path, path.split_once("/stages/"))) {
            Some((_, Some((api, stage)))) => (Some(api), Some(stage)),
            other => (other.map(|(api, _)| api), None),
        };
    let own_answer = call
        .name
        .ends_with("RestApi")
        .then(|| call.text("/responseElements/id"));
    let id = (call.text("/requestParameters/restApiId").or(tagged_api))
        .or(call.text("/responseElements/self/restApiId"))
        .or(own_answer.flatten())
        .filter(|id| id.len() <= 64 && id.chars().all(|c| c.is_ascii_alphanumeric()));
    if let Some(code) = call.error() {
        return read_failure(call, id, code);
    }

    let changes = changes(call);
    // Terraform opens each update with such a patch. Looking now would catch it half way.
    if call.name == "UpdateRestApi" && changes.is_empty() {
        return Reading::Skip(NOT_WATCHED, "The patch needs no deployment.".into());
    }
    let meaning = |policy: &str| policy_meaning(policy, id.unwrap_or_default(), place);
    let mut facts = policy_facts(call, &meaning);
    facts.extend(stage_facts(call));
    facts.extend(tagged_stage.map(|stage| Fact::StageTouched { stage: name(stage) }));
    if !changes.is_empty() {
        facts.push(Fact::Changes(Changes::done(changes, Second::of(call.time))));
    }
    Reading::about(call, id, facts)
}

fn read_failure(call: &Call, id: Option<&str>, code: &str) -> Reading<Fact> {
    let changes = changes(call);
    let facts: Vec<_> = if changes.is_empty() {
        refused_release(call, code, id.is_some())
    } else {
        vec![Fact::Changes(Changes::failed(
            changes,
            &failure(call, code),
        ))]
    };
    match id.filter(|id| !id.is_empty()) {
        // A look at our own refused write would try it again, and so bring another event.
        _ if facts.is_empty() || call.is_marked() => Reading::failed(call),
        Some(id) => Reading::About(id.into(), facts),
        None => Reading::Anywhere(facts),
    }
}

fn refused_release(call: &Call, code: &str, names_api: bool) -> Vec<Fact> {
    let failed = |canary| Fact::DeployFailed {
        code: failure(call, code).code,
        canary,
    };
    let asked = stage_facts(call);
    if names_api && matches!(asked[..], [Fact::Deployed { .. }]) {
        return vec![failed(false)];
    }
    let refused = asked.into_iter().flat_map(|fact| match fact {
        Fact::StageMoved { stage, .. } => vec![Fact::MoveFailed { stage }],
        Fact::CanarySet { stage, .. } => vec![Fact::MoveFailed { stage }, failed(true)],
        _ => Vec::new(),
    });
    refused.collect()
}

/// What a call says of the API's policy and settings.
fn policy_facts(call: &Call, meaning: &dyn Fn(&str) -> String) -> Vec<Fact> {
    const ANSWERED: &str = "/responseElements/policy";
    // A policy that the event does not show is unknown, never empty.
    let text = |pointer| call.text(pointer).filter(|policy| has_statements(policy));
    let shown = |pointer| text(pointer).map(meaning);
    let created = |policy| Fact::Created {
        policy,
        settings: shown_settings(call),
    };
    let imported = |overwrite| Fact::Imported {
        overwrite,
        policy: shown(ANSWERED),
        settings: shown_settings(call),
    };
    let asked = || shown("/requestParameters/createRestApiInput/policy");
    match call.name.as_str() {
        // A masked policy is unknown, so such an event is no baseline for a later import.
        "CreateRestApi" | "ImportRestApi" if call.masks(ANSWERED) => {
            Vec::from_iter(asked().map(Some).map(created))
        }
        "CreateRestApi" => vec![created(shown(ANSWERED).or_else(asked))],
        "ImportRestApi" => vec![created(None), imported(false)],
        "PutRestApi" => {
            let policy = text(ANSWERED).filter(|policy| policy.len() <= LONGEST_POLICY);
            let text = policy.map(|policy| Fact::ImportedText {
                policy: unescape(policy),
            });
            let import = imported(import_mode(call) != MERGE);
            [import].into_iter().chain(text).collect()
        }
        "UpdateRestApi" => match patches(call) {
            Some(patches) => Vec::from_iter(
                last_patch(patches, "/policy").map(|patch| policy_patch(patch, meaning)),
            ),
            None => vec![Fact::PolicySet {
                policy: shown(ANSWERED),
            }],
        },
        _ => Vec::new(),
    }
}

fn shown_settings(call: &Call) -> Option<Settings> {
    call.field("/responseElements/id")?;
    let settings = parts::settings(call.field("/responseElements")?);
    (settings.len() <= MOST_SETTINGS).then_some(settings)
}

/// What a call does to deployments and stages, if it succeeds.
fn stage_facts(call: &Call) -> Vec<Fact> {
    let shown = |value: &Value| {
        let text = value.as_str();
        text.filter(|text| !text.is_empty() && !Call::is_mask(text))
            .map(name)
    };
    let answered = |key| call.text(&format!("/responseElements/{key}")).map(name);
    let input = input(call).unwrap_or(&Value::Null);
    let stage = (call.text("/requestParameters/stageName").map(name))
        .or_else(|| shown(&input["stageName"]))
        .or_else(|| answered("stageName"));
    let moved = |to| stage.clone().map(|stage| Fact::StageMoved { stage, to });
    let canary = |to| stage.clone().map(|stage| Fact::CanarySet { stage, to });
    let facts = match call.name.as_str() {
        "CreateDeployment" => {
            let id = answered("id");
            let attached = match input["canarySettings"] {
                Value::Null => moved(id.clone()),
                _ => canary(id.clone()),
            };
            [Some(Fact::Deployed { id }), attached]
        }
        "CreateStage" => [
            moved(shown(&input["deploymentId"]).or_else(|| answered("deploymentId"))),
            shown(&input["canarySettings"]["deploymentId"]).and_then(|to| canary(Some(to))),
        ],
        "UpdateStage" => {
            let Some(patches) = patches(call) else {
                return Vec::from_iter(moved(answered("deploymentId")));
            };
            let main = last_patch(patches, "/deploymentId").and_then(|patch| {
                moved(shown(&patch["value"]).or_else(|| answered("deploymentId")))
            });
            let removal = last_patch(patches, "/canarySettings");
            let removed = (stage.clone())
                .filter(|_| removal.is_some_and(|patch| patch["op"] == "remove"))
                .map(|stage| Fact::CanaryRemoved { stage });
            let tried = last_patch(patches, "/canarySettings/deploymentId")
                .filter(|patch| patch["op"] != "remove")
                .and_then(|patch| canary(shown(&patch["value"])));
            let touched = stage.clone().map(|stage| Fact::StageTouched { stage });
            [main.or(touched), removed.or(tried)]
        }
        "DeleteStage" => [
            stage.clone().map(|stage| Fact::StageDeleted { stage }),
            None,
        ],
        _ => [None, None],
    };
    facts.into_iter().flatten().collect()
}

fn name(text: &str) -> String {
    text.chars().take(128).collect()
}

fn last_patch<'a>(patches: &'a [Value], path: &str) -> Option<&'a Value> {
    patches.iter().rfind(|patch| patch["path"] == path)
}

fn policy_patch(patch: &Value, meaning: &dyn Fn(&str) -> String) -> Fact {
    let value = patch.get("value").and_then(Value::as_str);
    if value == Some("") || patch.get("op").is_some_and(|op| op == "remove") {
        return Fact::PolicyRemoved;
    }
    let policy = value.filter(|value| !Call::is_mask(value)).map(meaning);
    Fact::PolicySet { policy }
}
