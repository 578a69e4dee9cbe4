//! What a CloudTrail record tells us about an API.

use aftercare_core::policy::{has_statements, unescape};
use aftercare_core::text::short_digest;
use aftercare_core::{Call, Place, Reading};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::policy_meaning;

/// The calls that [`facts`] does not name are changes to the definition.
#[rustfmt::skip]
pub(crate) const CALLS: &[&str] = &[
    "CreateRestApi", "ImportRestApi", "PutRestApi", "UpdateRestApi", "DeleteRestApi",
    "CreateDeployment", "CreateStage", "UpdateStage", "TagResource", "UntagResource",
    "CreateResource", "UpdateResource", "DeleteResource",
    "CreateModel", "UpdateModel", "DeleteModel",
    "CreateRequestValidator", "UpdateRequestValidator", "DeleteRequestValidator",
    "CreateAuthorizer", "UpdateAuthorizer", "DeleteAuthorizer",
    "PutMethod", "UpdateMethod", "DeleteMethod",
    "PutMethodResponse", "UpdateMethodResponse", "DeleteMethodResponse",
    "PutIntegration", "UpdateIntegration", "DeleteIntegration",
    "PutIntegrationResponse", "UpdateIntegrationResponse", "DeleteIntegrationResponse",
    "PutGatewayResponse", "UpdateGatewayResponse", "DeleteGatewayResponse",
];

/// The settings of an API that take effect only with a deployment.
const DEPLOYED_SETTINGS: [&str; 5] = [
    "/policy",
    "/binaryMediaTypes",
    "/minimumCompressionSize",
    "/apiKeySource",
    "/disableExecuteApiEndpoint",
];
/// Failures that leave nothing half done.
const HARMLESS: [&str; 3] = ["NotFound", "TooManyRequests", "Throttling"];
pub(crate) const IMPORTS_KEPT: usize = 20;
/// Four times what AWS accepts, so that no event can make a record too big to store.
const LONGEST_POLICY: usize = 32 * 1024;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    /// A call that needs a deployment. `target` is the same when the call is repeated.
    Changed {
        target: String,
    },
    ChangeFailed {
        target: String,
        call: String,
        code: String,
    },
    /// A policy is given as the digest of its meaning.
    Created {
        policy: Option<String>,
    },
    Imported {
        overwrite: bool,
        policy: Option<String>,
    },
    /// An import's policy as plain JSON, kept only for as long as it may be restored.
    ImportedText {
        policy: String,
    },
    PolicySet {
        policy: Option<String>,
    },
    PolicyRemoved,
    Deployed,
    StageMoved {
        stage: String,
    },
    /// A stage's settings or tags changed, which explains its `lastUpdatedDate`.
    StageTouched {
        stage: String,
    },
}

impl aftercare_core::Fact for Fact {
    fn shelf(&self) -> (String, usize) {
        let (shelf, room) = match self {
            Self::Changed { .. } => ("changed", 200),
            Self::ChangeFailed { .. } => ("failed", 20),
            Self::Created { .. } => ("created", 1),
            Self::Imported { .. } => ("imported", IMPORTS_KEPT),
            Self::ImportedText { .. } => ("imported text", 3),
            Self::PolicySet { .. } | Self::PolicyRemoved => ("policy", 20),
            Self::Deployed => ("deployed", 1),
            Self::StageMoved { stage } => return (format!("moved {stage}"), 4),
            Self::StageTouched { stage } => return (format!("touched {stage}"), 1),
        };
        (shelf.into(), room)
    }
}

pub(crate) fn relies_on(call: &Call) -> &'static [&'static str] {
    const ID: &str = "/requestParameters/restApiId";
    match call.name.as_str() {
        _ if is_http_api(call) => &[],
        "CreateRestApi" => &["/responseElements/id"],
        "ImportRestApi" => &["/responseElements/id", "/responseElements/policy"],
        "PutRestApi" => &[ID, "/requestParameters/mode", "/responseElements/policy"],
        "UpdateRestApi" => &[ID, "/requestParameters/updateRestApiInput/patchOperations"],
        "CreateDeployment" => &[ID, "/requestParameters/createDeploymentInput"],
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

pub(crate) fn read(call: &Call, place: &Place) -> Reading<Fact> {
    let arn = call.text("/requestParameters/resourceArn");
    let tagged = arn.map(|arn| arn.replace("%2F", "/").replace("%2f", "/"));
    let tagged = tagged
        .as_deref()
        .map(|arn| arn.split_once("/restapis/").map(|(_, path)| path));
    if tagged == Some(None) || is_http_api(call) {
        return Reading::Skip("not-watched", "The call is not about a REST API.".into());
    }
    let (tagged_api, tagged_stage) = match tagged
        .flatten()
        .map(|path| (path, path.split_once("/stages/")))
    {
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

    let meaning = |policy: &str| policy_meaning(policy, id.unwrap_or_default(), place);
    let facts = facts(call, tagged_stage, &meaning);
    let Some(code) = call.error() else {
        // Terraform opens each update with such a patch. Looking now would catch it half way.
        if call.name == "UpdateRestApi" && facts.is_empty() {
            return Reading::Skip("not-watched", "The patch needs no deployment.".into());
        }
        return Reading::about(call, id, facts);
    };
    let is_change = facts
        .iter()
        .any(|fact| matches!(fact, Fact::Changed { .. }));
    if !is_change || call.was_denied() || HARMLESS.contains(&code) {
        return Reading::failed(call);
    }
    let failed = Fact::ChangeFailed {
        target: target(call),
        call: call.name.clone(),
        code: code.chars().take(80).collect(),
    };
    Reading::about(call, id, vec![failed])
}

/// What the call did, if it succeeded.
fn facts(call: &Call, tagged_stage: Option<&str>, meaning: &dyn Fn(&str) -> String) -> Vec<Fact> {
    // A policy that the event does not show is unknown, never empty.
    let text = |pointer| call.text(pointer).filter(|policy| has_statements(policy));
    let shown = |pointer| text(pointer).map(meaning);
    let changed = || Fact::Changed {
        target: target(call),
    };
    let name = |stage: &str| stage.chars().take(128).collect();
    let moved = |pointer| {
        call.text(pointer)
            .filter(|stage| !stage.is_empty())
            .map(|stage| Fact::StageMoved { stage: name(stage) })
    };
    match call.name.as_str() {
        // A masked policy is unknown, so such an event is no baseline for a later import.
        "CreateRestApi" | "ImportRestApi" if call.masks("/responseElements/policy") => {
            let policy = shown("/requestParameters/createRestApiInput/policy");
            Vec::from_iter(policy.is_some().then_some(Fact::Created { policy }))
        }
        "CreateRestApi" => {
            let policy = shown("/responseElements/policy");
            let policy = policy.or_else(|| shown("/requestParameters/createRestApiInput/policy"));
            vec![Fact::Created { policy }]
        }
        "ImportRestApi" => {
            let imported = Fact::Imported {
                overwrite: false,
                policy: shown("/responseElements/policy"),
            };
            vec![Fact::Created { policy: None }, imported]
        }
        "PutRestApi" => {
            let overwrite = match call.text("/requestParameters/mode") {
                Some(mode) => !mode.eq_ignore_ascii_case("merge"),
                None => {
                    call.field("/requestParameters").is_none()
                        || call.masks("/requestParameters/mode")
                }
            };
            let imported = Fact::Imported {
                overwrite,
                policy: shown("/responseElements/policy"),
            };
            let policy =
                text("/responseElements/policy").filter(|policy| policy.len() <= LONGEST_POLICY);
            let text = policy.map(|policy| Fact::ImportedText {
                policy: unescape(policy),
            });
            [changed(), imported].into_iter().chain(text).collect()
        }
        "UpdateRestApi" => match patches(call, "updateRestApiInput") {
            Some(patches)
                if !DEPLOYED_SETTINGS
                    .iter()
                    .any(|path| last_patch(patches, path).is_some()) =>
            {
                Vec::new()
            }
            Some(patches) => {
                let policy =
                    last_patch(patches, "/policy").map(|patch| policy_patch(patch, meaning));
                [changed()].into_iter().chain(policy).collect()
            }
            None => vec![
                changed(),
                Fact::PolicySet {
                    policy: shown("/responseElements/policy"),
                },
            ],
        },
        "CreateDeployment" => {
            let moved = moved("/requestParameters/createDeploymentInput/stageName");
            [Fact::Deployed].into_iter().chain(moved).collect()
        }
        "CreateStage" => {
            let moved = moved("/requestParameters/createStageInput/stageName");
            Vec::from_iter(moved.or_else(|| {
                call.text("/responseElements/stageName")
                    .map(|stage| Fact::StageMoved { stage: name(stage) })
            }))
        }
        "UpdateStage" => {
            let stage = call
                .text("/requestParameters/stageName")
                .or(call.text("/responseElements/stageName"));
            let patches = patches(call, "updateStageInput");
            let moves =
                patches.is_none_or(|patches| last_patch(patches, "/deploymentId").is_some());
            Vec::from_iter(stage.map(name).map(|stage| {
                if moves {
                    Fact::StageMoved { stage }
                } else {
                    Fact::StageTouched { stage }
                }
            }))
        }
        "TagResource" | "UntagResource" => {
            Vec::from_iter(tagged_stage.map(|stage| Fact::StageTouched { stage: name(stage) }))
        }
        "DeleteRestApi" => Vec::new(),
        _ => vec![changed()],
    }
}

/// `None` if the event hides them.
fn patches<'a>(call: &'a Call, input: &str) -> Option<&'a [Value]> {
    match call
        .field(&format!("/requestParameters/{input}"))?
        .as_object()?
        .get("patchOperations")
    {
        None | Some(Value::Null) => Some(&[]),
        Some(patches) => patches.as_array().map(Vec::as_slice),
    }
}

fn last_patch<'a>(patches: &'a [Value], prefix: &str) -> Option<&'a Value> {
    let path = |patch: &'a Value| patch.get("path")?.as_str();
    patches
        .iter()
        .rfind(|patch| path(patch).is_some_and(|path| path.starts_with(prefix)))
}

fn policy_patch(patch: &Value, meaning: &dyn Fn(&str) -> String) -> Fact {
    let value = patch.get("value").and_then(Value::as_str);
    if value == Some("") || patch.get("op").is_some_and(|op| op == "remove") {
        return Fact::PolicyRemoved;
    }
    let policy = value.filter(|value| !Call::is_mask(value)).map(meaning);
    Fact::PolicySet { policy }
}

/// The call and what it is aimed at, without the content that a second try may have corrected.
fn target(call: &Call) -> String {
    let mut parts = vec![json!(call.name)];
    let parameters = call.field("/requestParameters").and_then(Value::as_object);
    for (key, value) in parameters
        .into_iter()
        .flatten()
        .filter(|_| call.name != "PutRestApi")
    {
        match value {
            Value::String(_) => parts.push(json!([key, value])),
            Value::Object(input) => {
                parts.extend(
                    ["pathPart", "name"]
                        .iter()
                        .filter_map(|key| input.get(*key))
                        .cloned(),
                );
                let patches = input.get("patchOperations").and_then(Value::as_array);
                parts.extend(
                    patches
                        .into_iter()
                        .flatten()
                        .filter_map(|patch| patch.get("path"))
                        .cloned(),
                );
            }
            _ => {}
        }
    }
    short_digest(&Value::from(parts).to_string())
}
