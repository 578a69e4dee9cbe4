//! An API as we see it, and what we remember of it.

use std::collections::BTreeMap;

use aftercare_core::policy::meaning;
use aftercare_core::{Note, Place, Tags};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone)]
pub struct Api {
    pub(crate) name: String,
    pub(crate) tags: Tags,
    /// As plain JSON.
    pub(crate) policy: Option<String>,
    pub(crate) policy_meaning: Option<String>,
    pub(crate) stages: Vec<Stage>,
    /// Read only once the API is quiet, as are the stages' deployments.
    pub(crate) routes: Option<Routes>,
    /// A digest of everything that a deployment takes in. Read only when we may deploy.
    pub(crate) definition: Option<String>,
    /// The deployment that [`Memory::deployment`] describes, if it was looked for and exists.
    pub(crate) own_deployment: Option<Deployment>,
}

#[derive(Debug, Clone)]
pub(crate) struct Stage {
    pub(crate) name: String,
    pub(crate) tags: Tags,
    pub(crate) created: Timestamp,
    pub(crate) updated: Timestamp,
    pub(crate) has_canary: bool,
    pub(crate) deployment_id: String,
    pub(crate) deployment: Option<Deployment>,
}

#[derive(Debug, Clone)]
pub(crate) struct Deployment {
    pub(crate) id: String,
    pub(crate) created: Timestamp,
    pub(crate) description: String,
    pub(crate) routes: Option<Routes>,
}

/// Each `METHOD /path`, with its authorization type and whether it needs an API key.
pub(crate) type Routes = BTreeMap<String, (String, bool)>;

const OWN_PREFIX: &str = "aftercare step ";
const DEFINITION: &str = ", definition ";

impl Deployment {
    /// `CreateDeployment` has no idempotency token, so the description carries ours.
    pub(crate) fn own_description(step_id: &str, definition: &str) -> String {
        format!("{OWN_PREFIX}{step_id}{DEFINITION}{definition}")
    }

    /// The definition that we deployed, if this deployment is ours.
    pub(crate) fn own_definition(&self) -> Option<&str> {
        Some(
            self.description
                .strip_prefix(OWN_PREFIX)?
                .split_once(DEFINITION)?
                .1,
        )
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// When we last saw a policy. Only its explicit removal or an override clears this.
    pub(crate) policy_seen: Option<Timestamp>,
    /// Up to this time, the loss of a policy is known to be meant.
    pub(crate) absence_accepted: Option<Timestamp>,
    /// When a sweep first saw that the API has no policy.
    pub(crate) baseline: Option<Timestamp>,
    pub(crate) policy_write: Option<PolicyWrite>,
    /// The meanings of the last policies that a restore replaced, should a tool patch one in again.
    pub(crate) stale_policies: Vec<String>,
    pub(crate) deployment: Option<OwnDeployment>,
    /// When the definition was seen to change under a deployment of ours.
    pub(crate) disturbed: Option<Timestamp>,
    pub(crate) stages: BTreeMap<String, StageMemory>,
}

/// Our latest write of the policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PolicyWrite {
    /// The write was made by this second, and not before `decided`.
    pub(crate) second: i64,
    pub(crate) decided: i64,
    /// The last import that was noted then.
    pub(crate) import: Option<String>,
}

impl PolicyWrite {
    /// Whether it came after an import.
    pub(crate) fn answers<F>(&self, import: &Note<F>) -> bool {
        self.import.as_ref() == Some(&import.event) || self.decided > import.second() + 1
    }
}

/// Our latest deployment, which all the stages share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OwnDeployment {
    pub(crate) description: String,
    pub(crate) definition: String,
    /// The second of the last change that it was made for.
    pub(crate) covers: Option<i64>,
    /// The definition was the same before and after it was made.
    pub(crate) verified: bool,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StageMemory {
    /// Tells the stage from a predecessor of the same name.
    pub(crate) created: Timestamp,
    /// The stage was up to date, on this deployment, with the change of this second.
    pub(crate) current: Option<(String, i64)>,
    /// When we last moved it, which explains its `lastUpdatedDate`.
    pub(crate) moved: Option<Timestamp>,
    /// A `lastUpdatedDate` that was ours. It outlasts a later move that never took effect.
    pub(crate) own_update: Option<Timestamp>,
    /// `undo` moved it back to this deployment, in this second.
    pub(crate) undone: Option<(String, i64)>,
}

/// What `execute-api:` stands for in the policy of the API `id`.
pub(crate) fn api_arn(id: &str, place: &Place) -> String {
    let (
        partition,
        Place {
            account, region, ..
        },
    ) = (place.partition(), place);
    format!("arn:{partition}:execute-api:{region}:{account}:{id}")
}

/// The digest of what a policy means on the API `id`.
pub(crate) fn policy_meaning(policy: &str, id: &str, place: &Place) -> String {
    meaning(policy, Some(&api_arn(id, place)))
}
