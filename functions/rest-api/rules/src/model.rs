//! An API as we see it, and what we remember of it.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::policy::meaning;
use aftercare_rules::{AccountRegion, Note, Operation, Operations, Second, Tags};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::definition::Definition;
use crate::export::Backends;
use crate::hold::Hold;
use crate::looks::Looks;
use crate::parts::{Part, Routes};

/// An API as AWS shows it, as far as it was read.
#[derive(Debug, Clone)]
pub struct Api {
    pub name: String,
    pub tags: Tags,
    /// As plain JSON.
    pub policy: Option<String>,
    pub policy_meaning: Option<String>,
    pub stages: Vec<Stage>,
    /// Read only once the API is quiet, as is everything below.
    pub definition: Option<Definition>,
    /// When the reads of the definition ended.
    pub read_until: Timestamp,
    /// Those that the stages serve, and the others if a stage may have been moved. By id.
    pub deployments: BTreeMap<String, Deployment>,
    /// The latest operation of its stack, if that was read.
    pub operation: Option<Operation>,
    /// By deployment, for the few that were exported.
    pub exports: BTreeMap<String, Backends>,
    /// Only the stages were read again, after a move of ours.
    pub is_reused: bool,
}

/// A stage as AWS shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Stage {
    pub name: String,
    pub tags: Tags,
    pub created: Timestamp,
    pub updated: Timestamp,
    /// The deployment of its canary.
    pub canary: Option<String>,
    pub deployment_id: String,
}

/// A snapshot of the API that a stage can serve.
#[derive(Debug, Clone)]
pub struct Deployment {
    pub id: String,
    pub created: Second,
    pub description: String,
    /// Its summary, if that was read and AWS gave one.
    pub routes: Option<Routes>,
}

impl Api {
    pub(crate) fn described_as(&self, description: &str) -> Option<&Deployment> {
        let mut deployments = self.deployments.values();
        deployments.find(|deployment| deployment.description == description)
    }
}

const OWN_PREFIX: &str = "aftercare step ";
const DEFINITION: &str = ", definition ";

impl Deployment {
    /// `CreateDeployment` has no idempotency token, so the description carries ours.
    pub(crate) fn own_description(step_id: &str, definition: &str) -> String {
        format!("{OWN_PREFIX}{step_id}{DEFINITION}{definition}")
    }

    /// The definition that we deployed, if this deployment is ours.
    pub fn own_definition(&self) -> Option<&str> {
        Some(
            self.description
                .strip_prefix(OWN_PREFIX)?
                .split_once(DEFINITION)?
                .1,
        )
    }
}

/// What the rules keep from one look at an API to the next.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    /// When we saw a policy, after the last call that we know of. Only its explicit removal or an override clears this.
    pub(crate) policy_seen: Option<Timestamp>,
    /// Up to this time, the loss of a policy is known to be meant.
    pub(crate) absence_accepted: Option<Timestamp>,
    /// When a sweep first saw that the API has no policy.
    pub(crate) baseline: Option<Timestamp>,
    pub(crate) policy_write: Option<PolicyWrite>,
    /// The meanings of the last policies that a restore replaced, should a tool patch one in again.
    pub(crate) stale_policies: Vec<String>,
    pub(crate) deployment: Option<OwnDeployment>,
    /// When the definition was seen to change under a deployment of ours, with no event.
    pub(crate) disturbed: Option<Timestamp>,
    pub(crate) refusal: Option<Refusal>,
    pub(crate) looks: Looks,
    pub operations: Operations,
    /// When the stack was last seen at rest.
    pub(crate) stack_read: Option<Second>,
    pub(crate) stages: BTreeMap<String, StageMemory>,
    /// By deployment: the backends in which its export differed. Our looks tell of later changes.
    pub(crate) exports: BTreeMap<String, Backends>,
    /// Those that may show the stage's deployment before, and are taken again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) lagging_exports: BTreeSet<String>,
}

/// Our latest write of the policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct PolicyWrite {
    /// The write was made by this second, and not before `decided`.
    pub(crate) second: Second,
    pub(crate) decided: Second,
    /// The last import that was noted then.
    pub(crate) import: Option<String>,
    /// It restored the policy of the import of this second, and so belongs to that import's run.
    pub(crate) restores: Option<Second>,
    /// Of the policy, as a look has it. Format 1 did not keep it.
    #[serde(default)]
    pub(crate) digest: Option<u32>,
}

impl PolicyWrite {
    /// Whether it came after an import.
    pub(crate) fn answers<F>(&self, import: &Note<F>) -> bool {
        self.import.as_ref() == Some(&import.event) || self.decided.follows(import.second())
    }
}

/// Our latest deployment, which all the stages share.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OwnDeployment {
    pub description: String,
    pub(crate) definition: String,
    /// The second of the last change that it was made for.
    pub(crate) covers: Option<Second>,
    /// The definition was the same before and after it was made.
    pub(crate) verified: bool,
    #[serde(default)]
    pub(crate) planned: Timestamp,
}

/// AWS would not deploy this definition.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) definition: String,
    pub(crate) planned: Timestamp,
    pub(crate) words: String,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StageMemory {
    /// Tells the stage from a predecessor of the same name.
    pub(crate) created: Timestamp,
    /// Its `lastUpdatedDate` when we last looked.
    pub(crate) updated: Timestamp,
    /// The deployments that we know it to have had without an event, oldest first.
    pub(crate) sightings: Vec<Sighting>,
    /// Our latest move, from before the call until we see the stage where it should be.
    pub(crate) moving: Option<Sighting>,
    /// This deployment lacked nothing at the look that began in this second.
    pub(crate) complete: Option<(String, Second)>,
    /// It was on this deployment when a roll-out from before our time had gone on without it.
    pub(crate) left_behind: Option<String>,
    /// The holds that last stood. They stay for parts whose evidence has been dropped since.
    pub(crate) holds: BTreeSet<Hold>,
    /// The settings whose loss or reversal was deployed to it, each with the digest that it has.
    pub(crate) lost: BTreeMap<Part, (Hold, u32)>,
    /// What was lost by this second, a person has accepted.
    pub(crate) losses_accepted: Option<Second>,
    /// When a person last lifted each hold, and so accepted our moves until then in spite of it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) lifted: BTreeMap<Hold, Second>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sighting {
    pub(crate) at: Second,
    pub(crate) id: String,
    pub(crate) created: Second,
    pub(crate) how: How,
    /// For a repair: the deployment that we meant to replace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) from: Option<String>,
    /// For a move of ours, which is dated at its start: when AWS answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) answered: Option<Second>,
    /// It got no answer, and the stage was moved again before we looked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_presumed: bool,
}

impl Sighting {
    pub(crate) fn new(at: Second, id: &str, created: Second, how: How) -> Self {
        Self {
            at,
            id: id.into(),
            created,
            how,
            from: None,
            answered: None,
            is_presumed: false,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum How {
    /// A person asked for the deployment that it had, and so for no newer one.
    Kept,
    /// We found it there, on somebody else's deployment.
    Found,
    /// We moved it there, or found it on a deployment of ours.
    Ours,
    /// It was tried on the stage, as a canary, and is withdrawn unless the stage gets that far.
    Tried,
    /// Like `Tried`, unless an event explains why the stage was updated in that second.
    Suspected,
}

/// What `execute-api:` stands for in the policy of the API `id`.
pub(crate) fn api_arn(id: &str, place: &AccountRegion) -> String {
    let (
        partition,
        AccountRegion {
            account, region, ..
        },
    ) = (place.partition(), place);
    format!("arn:{partition}:execute-api:{region}:{account}:{id}")
}

/// The digest of what a policy means on the API `id`.
pub fn policy_meaning(policy: &str, id: &str, place: &AccountRegion) -> String {
    meaning(policy, Some(&api_arn(id, place)))
}
