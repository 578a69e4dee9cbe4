//! What a CloudTrail record tells us about a policy.

use aftercare_core::policy::meaning;
use aftercare_core::{Call, Reading};
use serde::{Deserialize, Serialize};

use crate::aws::is_policy_name;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    VersionCreated,
    BecameDefault {
        version: u64,
        rolled: bool,
    },
    /// An update failed because the policy was full.
    HitLimit {
        meaning: Option<String>,
    },
}

impl aftercare_core::Fact for Fact {
    fn shelf(&self) -> (String, usize) {
        match self {
            Self::VersionCreated => ("created".into(), 1),
            Self::BecameDefault { .. } => ("default".into(), 20),
            Self::HitLimit { .. } => ("limit".into(), 5),
        }
    }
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
        Some("VersionsLimitExceeded") => match name.or_else(|| name_in_message(call).filter(valid))
        {
            Some(name) => {
                let document = call.text("/requestParameters/policyDocument");
                let meaning = document.map(|document| meaning(document, None));
                Reading::About(name.into(), vec![Fact::HitLimit { meaning }])
            }
            None => {
                let summary = "An update failed at the limit of five versions. The event does not name the policy.";
                Reading::Unnamed("lost-update", summary.into())
            }
        },
        Some(_) => Reading::failed(call),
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
