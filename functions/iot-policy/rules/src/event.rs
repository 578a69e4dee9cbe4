//! What a CloudTrail record tells us about a policy.

use aftercare_rules::policy::meaning;
use aftercare_rules::{Call, CallReport, Note, Reading};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::name::is_policy_name;
use crate::reason::LOST_UPDATE;

pub(crate) const LIMIT: &str = "VersionsLimitExceeded";
/// Failures that an SDK retries by itself, often within the second.
const RETRIED: [&str; 3] = ["Throttling", "InternalFailure", "ServiceUnavailable"];

/// What an event says happened to a policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    VersionCreated,
    BecameDefault {
        version: u64,
        rolled: bool,
    },
    /// Somebody found the policy full, and may be pruning it.
    HitLimit,
    /// An update failed, and its caller may not have noticed.
    Refused {
        code: String,
        meaning: Option<String>,
    },
}

impl aftercare_rules::Fact for Fact {
    fn retention(&self) -> (String, usize) {
        match self {
            Self::VersionCreated => ("created".into(), 5),
            Self::BecameDefault { .. } => ("default".into(), 20),
            Self::HitLimit => ("limit".into(), 5),
            Self::Refused { .. } => ("refused".into(), 5),
        }
    }

    fn calls(note: &Note<Self>) -> Vec<CallReport> {
        let update = || CallReport::of(note, "CreatePolicyVersion", "");
        Vec::from_iter(match &note.fact {
            Self::VersionCreated => Some(update()),
            Self::Refused { code, .. } => Some(update().failed(code)),
            Self::BecameDefault { version, rolled } => {
                rolled.then(|| CallReport::of(note, "SetDefaultPolicyVersion", version))
            }
            Self::HitLimit => None,
        })
    }
}

/// Format 1 had one note for both facts of the limit error.
pub(crate) fn upgrade(notes: &mut Vec<Value>) {
    let mut refusals = Vec::new();
    for note in notes.iter_mut() {
        if let Some(limit) = note.pointer("/fact/hit-limit") {
            let mut refusal = note.clone();
            refusal["fact"] = json!({"refused": {"code": LIMIT, "meaning": limit["meaning"]}});
            refusals.push(refusal);
            note["fact"] = json!(Fact::HitLimit);
        }
    }
    notes.extend(refusals);
}

pub(crate) fn is_retried(code: &str) -> bool {
    RETRIED.contains(&code)
}

pub(crate) fn relies_on(call: &Call) -> &'static [&'static str] {
    match call.name.as_str() {
        "CreatePolicyVersion" => &[
            "/requestParameters/policyName",
            "/requestParameters/policyDocument",
            "/responseElements/policyVersionId",
            "/responseElements/isDefaultVersion",
        ],
        _ => &[
            "/requestParameters/policyName",
            "/requestParameters/policyVersionId",
        ],
    }
}

pub(crate) fn read(call: &Call) -> Reading<Fact> {
    // A record under a name that AWS refuses would fail in every sweep.
    let valid = |name: &&str| is_policy_name(name);
    let name = call.text("/requestParameters/policyName").filter(valid);
    match call.error() {
        None => {
            let in_answer = call.text("/responseElements/policyArn");
            let in_answer = in_answer
                .and_then(|arn| arn.split_once(":policy/"))
                .map(|(_, name)| name);
            Reading::about(call, name.or(in_answer.filter(valid)), success(call))
        }
        Some(code) if call.name == "CreatePolicyVersion" && code != "ResourceNotFound" => {
            failure(call, code, name.or(name_in_message(call).filter(valid)))
        }
        Some(_) => Reading::failed(call),
    }
}

fn failure(call: &Call, code: &str, name: Option<&str>) -> Reading<Fact> {
    let code: String = code.chars().take(80).collect();
    let mut facts = Vec::from_iter((code == LIMIT).then_some(Fact::HitLimit));
    if call.may_be_lost() {
        let document = call.text("/requestParameters/policyDocument");
        facts.push(Fact::Refused {
            code: code.clone(),
            meaning: document.map(|document| meaning(document, None)),
        });
    }
    match name {
        Some(name) if !facts.is_empty() => Reading::About(name.into(), facts),
        // A throttled call is retried as a rule, and nothing could tie the two together.
        None if call.may_be_lost() && !is_retried(&code) => {
            Reading::lost_somewhere(LOST_UPDATE, &code, "the policy")
        }
        _ => Reading::failed(call),
    }
}

fn success(call: &Call) -> Vec<Fact> {
    let number = |pointer| call.text(pointer)?.parse().ok();
    let is_true = |pointer| {
        call.field(pointer)
            .is_some_and(|value| value == true || value == "true")
    };
    if call.name == "SetDefaultPolicyVersion" {
        let version = number("/requestParameters/policyVersionId");
        return Vec::from_iter(version.map(|version| Fact::BecameDefault {
            version,
            rolled: true,
        }));
    }
    let mut facts = vec![Fact::VersionCreated];
    if is_true("/responseElements/isDefaultVersion") || is_true("/requestParameters/setAsDefault") {
        let version = number("/responseElements/policyVersionId");
        facts.extend(version.map(|version| Fact::BecameDefault {
            version,
            rolled: false,
        }));
    }
    facts
}

/// "The policy NAME already has the maximum number of versions (5)"
fn name_in_message(call: &Call) -> Option<&str> {
    let rest = call.text("/errorMessage")?.strip_prefix("The policy ")?;
    Some(rest.split_once(" already has")?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(name: &str, mut record: Value) -> Reading<Fact> {
        record["eventName"] = name.into();
        record["eventSource"] = "iot.amazonaws.com".into();
        record["eventTime"] = "2026-01-05T10:00:00Z".into();
        read(&Call::parse(record).unwrap())
    }

    #[test]
    fn a_failure_that_can_have_lost_no_update_is_skipped() {
        for (name, code) in [
            ("CreatePolicyVersion", "ResourceNotFoundException"),
            ("CreatePolicyVersion", "AccessDenied"),
            ("SetDefaultPolicyVersion", "InvalidRequestException"),
        ] {
            let record = json!({"errorCode": code, "requestParameters": {"policyName": "fleet"}});
            assert!(matches!(reading(name, record), Reading::Skip(..)), "{code}");
        }
    }

    #[test]
    fn a_failure_that_names_no_policy_is_told_unless_an_sdk_retries_it() {
        let failed = |code| reading("CreatePolicyVersion", json!({"errorCode": code}));
        assert!(matches!(
            failed("MalformedPolicyException"),
            Reading::Unnamed(reason, _) if reason == LOST_UPDATE
        ));
        assert!(matches!(failed("ThrottlingException"), Reading::Skip(..)));
    }

    #[test]
    fn either_half_of_an_event_can_say_that_a_version_became_the_default() {
        for (asked, answered) in [(json!(true), json!(null)), (json!(null), json!("true"))] {
            let record = json!({
                "requestParameters": {"policyName": "fleet", "setAsDefault": asked},
                "responseElements": {"policyVersionId": "7", "isDefaultVersion": answered},
            });
            let (version, rolled) = (7, false);
            let facts = vec![
                Fact::VersionCreated,
                Fact::BecameDefault { version, rolled },
            ];
            assert_eq!(
                reading("CreatePolicyVersion", record),
                Reading::About("fleet".into(), facts)
            );
        }
    }
}
