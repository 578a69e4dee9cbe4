//! A document as we see it, what we remember of it, and what we can do to it.

use std::collections::BTreeMap;

use aftercare_core::{Description, Phase, Tags};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone)]
pub struct Document {
    pub(crate) owner: String,
    pub(crate) document_type: String,
    pub(crate) tags: Tags,
    pub(crate) default: u64,
    pub(crate) latest: Version,
    /// The latest version's, as AWS spells them.
    pub(crate) status: String,
    pub(crate) review: Option<String>,
    /// Of the versions that a person's request concerns, and that exist.
    pub(crate) details: BTreeMap<u64, Details>,
}

#[derive(Debug, Clone)]
pub(crate) struct Details {
    pub(crate) created: Timestamp,
    /// It is active, and no review stands against it.
    pub(crate) may_run: bool,
    pub(crate) has_attachments: bool,
    /// In a form that is equal only where the meaning is. The function never reads it.
    pub(crate) content: Option<String>,
}

impl Document {
    pub(crate) fn content(&self, version: u64) -> Option<&str> {
        self.details.get(&version)?.content.as_deref()
    }

    pub(crate) fn has_attachments(&self, version: u64) -> bool {
        (self.details.get(&version)).is_some_and(|details| details.has_attachments)
    }
}

pub(crate) fn is_unapproved(review: &str) -> bool {
    matches!(review, "PENDING" | "REJECTED")
}

/// A recreated document numbers its versions from 1 again, so a number alone names nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Version {
    pub(crate) number: u64,
    pub(crate) created: Timestamp,
    pub(crate) hash: Option<String>,
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The last version that was the latest, and was the default or was passed over by a rollback.
    pub(crate) was_default: Option<Version>,
    /// The failed update that a person dismissed.
    pub(crate) dismissed: Option<String>,
}

impl Memory {
    pub(crate) fn note_step(&mut self, step: &Step, phase: Phase) {
        if let Step::SetDefault { to, latest, .. } = step
            && (*to < latest.number || phase == Phase::Made && *to == latest.number)
        {
            self.was_default = Some(latest.clone());
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(
    private_interfaces,
    reason = "it is public only as the kind's associated type"
)]
pub enum Step {
    SetDefault {
        from: u64,
        to: u64,
        latest: Version,
    },
    /// Adds handed-in content as the version after `base`.
    Update {
        base: u64,
        #[serde(skip)]
        content: String,
    },
}

impl Step {
    pub(crate) fn shows_in(&self, document: &Document) -> bool {
        match self {
            Self::SetDefault { to, .. } => document.default == *to,
            Self::Update { base, .. } => document.latest.number > *base,
        }
    }
}

impl aftercare_core::Step for Step {
    fn describe(&self) -> Description {
        match self {
            Self::SetDefault { from, to, .. } => {
                let did = format!("Made version {to} the default, in place of {from}.");
                Description::new("set-default-version", to, did).between(Some(from), Some(to))
            }
            Self::Update { base, .. } => Description {
                repairs: false,
                ..Description::new(
                    "update-document",
                    base + 1,
                    format!("Added the content as version {}.", base + 1),
                )
                .between(Some(*base), Some(base + 1))
            },
        }
    }
}
