//! What we can do to an API.

use std::time::Duration;

use aftercare_rules::{Description, Phase, Second};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::{Api, How, Memory, OwnDeployment, PolicyWrite, Sighting};
use crate::parts::{ABSENT, policy_digest};

/// AWS allows an account one deployment in this time.
const DEPLOYMENT_GAP: Duration = Duration::from_secs(5);
/// Our own call comes within this time of being journalled.
pub(crate) const OWN_CALL_SECONDS: i64 = 30;
const STALE_POLICIES_KEPT: usize = 10;

/// A write to an API or a stage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    /// A deployment with no stage name, which can neither create a stage nor touch its settings.
    Deploy {
        api: String,
        deployment: OwnDeployment,
    },
    Move(Move),
    SetPolicy(SetPolicy),
}

/// Replaces the API's resource policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetPolicy {
    pub(crate) api: String,
    /// `None` only where `undo` takes a policy off an API that had none.
    pub(crate) meaning: Option<String>,
    pub(crate) replaces: Option<String>,
    pub(crate) replaces_stale: bool,
    pub(crate) import: Option<String>,
    /// The second of the import whose policy this is.
    pub(crate) restores: Option<Second>,
    pub(crate) decided: Second,
    #[serde(skip)]
    pub policy: String,
}

/// Puts a stage on a deployment.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Move {
    pub stage: String,
    pub(crate) from: String,
    /// Empty in a plan whose deployment is still to be made.
    pub to: String,
    /// Otherwise a person is going back.
    #[serde(default)]
    pub(crate) is_repair: bool,
}

impl Step {
    pub(crate) fn shows_in(&self, api: &Api) -> bool {
        match self {
            Self::SetPolicy(set) => api.policy_meaning == set.meaning,
            Self::Deploy { deployment, .. } => api.described_as(&deployment.description).is_some(),
            Self::Move(Move { stage, to, .. }) => api
                .stages
                .iter()
                .any(|live| live.name == *stage && live.deployment_id == *to),
        }
    }

    pub(crate) fn note_in(&self, memory: &mut Memory, phase: Phase, now: Timestamp) {
        match self {
            Self::Deploy { deployment, .. } if phase == Phase::Begun => {
                memory.deployment = Some(deployment.clone())
            }
            Self::SetPolicy(set) if phase == Phase::Made => {
                memory.policy_write = Some(PolicyWrite {
                    second: Second::of(now),
                    decided: set.decided,
                    import: set.import.clone(),
                    restores: set.restores,
                    digest: Some(set.meaning.as_deref().map_or(ABSENT, policy_digest)),
                });
                if let Some(stale) = set.replaces.as_ref().filter(|_| set.replaces_stale) {
                    memory.stale_policies.retain(|known| known != stale);
                    memory.stale_policies.insert(0, stale.clone());
                    memory.stale_policies.truncate(STALE_POLICIES_KEPT);
                }
            }
            Self::Deploy { .. } | Self::SetPolicy(_) => {}
            Self::Move(Move {
                stage,
                from,
                to,
                is_repair,
            }) => {
                let stage = memory.stages.entry(stage.clone()).or_default();
                let now = Second::of(now);
                match phase {
                    Phase::Begun => {
                        let how = if from == to { How::Kept } else { How::Ours };
                        // The deployment was made by now. Its own date counts where it is known.
                        stage.moving = Some(Sighting {
                            from: is_repair.then(|| from.clone()),
                            ..Sighting::new(now, to, now, how)
                        })
                    }
                    Phase::Made => {
                        // Any later, this is no answer but a read, which does not date the call.
                        if let Some(moving) = &mut stage.moving {
                            moving.answered = (now <= moving.at + OWN_CALL_SECONDS).then_some(now);
                        }
                        stage.sightings.extend(stage.moving.take());
                    }
                }
            }
        }
    }
}

impl aftercare_rules::Step for Step {
    fn describe(&self) -> Description {
        match self {
            Self::SetPolicy(set) => {
                let did = match (&set.meaning, &set.replaces) {
                    (None, _) => "Removed the policy. Its copy is in the ledger.",
                    (Some(_), None) => "Set the policy.",
                    (Some(_), Some(_)) if set.replaces_stale => {
                        "Restored the import's policy. The other's copy is in the ledger."
                    }
                    (Some(_), Some(_)) => "Set the policy. The old one's copy is in the ledger.",
                };
                let [from, to] = [&set.replaces, &set.meaning]
                    .map(|meaning| Some(String::from_iter(meaning.as_ref()?.chars().take(12))));
                Description::new("set-policy", &set.api, did).between(from, to)
            }
            Self::Deploy { api, .. } => Description {
                repairs: false,
                ..Description::new("create-deployment", api, "Made a deployment.")
            },
            Self::Move(Move {
                stage, from, to, ..
            }) => Description::new(
                "move-stage",
                stage,
                match from == to {
                    true => format!("Kept the stage on deployment {to}, and held what is newer."),
                    false => format!("Moved the stage from deployment {from} to {to}."),
                },
            )
            .between(Some(from), Some(to).filter(|to| !to.is_empty())),
        }
    }

    fn spacing(&self) -> Option<Duration> {
        matches!(self, Self::Deploy { .. }).then_some(DEPLOYMENT_GAP)
    }
}
