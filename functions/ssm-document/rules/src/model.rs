//! A document as we see it, what we remember of it, and what we can do to it.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::document::readable;
use aftercare_rules::{Description, Origin, Tags, VersionInForce, later};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const STALE_READS: Duration = Duration::from_secs(30);

/// A document as AWS shows it.
#[derive(Debug, Clone)]
pub struct Document {
    pub owner: String,
    pub document_type: String,
    pub tags: Tags,
    pub default: u64,
    pub latest: Version,
    /// The latest version's, as AWS spells them.
    pub status: String,
    pub review: Option<String>,
    /// Of the versions that a person's request concerns, and that exist.
    pub details: BTreeMap<u64, Details>,
}

/// What a second read tells of one version.
#[derive(Debug, Clone)]
pub struct Details {
    pub created: Option<Timestamp>,
    pub hash: Option<String>,
    /// It is active, and no review stands against it.
    pub may_run: bool,
    pub has_attachments: bool,
    /// In a form that is equal only where the meaning is. The function never reads it.
    pub content: Option<String>,
}

impl Document {
    pub(crate) fn origin(&self, wanted: &str) -> Origin {
        let details = self.details.get(&self.default);
        Origin::Version(VersionInForce {
            number: self.default,
            created: details.and_then(|details| details.created),
            hash: details.and_then(|details| details.hash.clone()),
            other_latest: Some(self.latest.number).filter(|latest| {
                self.content(*latest)
                    .is_some_and(|its| its != readable(wanted))
            }),
            passed_over: None,
        })
    }

    pub(crate) fn content(&self, version: u64) -> Option<&str> {
        self.details.get(&version)?.content.as_deref()
    }

    pub(crate) fn has_attachments(&self, version: u64) -> bool {
        (self.details.get(&version)).is_some_and(|details| details.has_attachments)
    }
}

pub fn is_unapproved(review: &str) -> bool {
    matches!(review, "PENDING" | "REJECTED")
}

/// A recreated document numbers its versions from 1 again, so a number alone names nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Version {
    pub number: u64,
    pub created: Timestamp,
    pub hash: Option<String>,
}

/// What the rules keep from one look at a document to the next.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// The last version that was the latest, and was the default or was passed over by a rollback.
    pub(crate) was_default: Option<Version>,
    /// The failed update that a person dismissed.
    pub(crate) dismissed: Option<String>,
}

impl Memory {
    /// Whether a read lags a version that we have seen. An older one that it lacks was deleted.
    pub(crate) fn is_ahead_of(&self, document: &Document, now: Timestamp) -> bool {
        self.was_default.as_ref().is_some_and(|seen| {
            seen.created > document.latest.created && now < later(seen.created, STALE_READS)
        })
    }
}

/// A write to a document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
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

impl aftercare_rules::Step for Step {
    fn describe(&self) -> Description {
        match self {
            Self::SetDefault { from, to, .. } => Description::new_default(*from, *to),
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
