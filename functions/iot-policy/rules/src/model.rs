//! A policy as we see it, what we remember of it, and what we can do to it.

use std::collections::BTreeMap;

use aftercare_rules::{Description, Origin, Tags, VersionInForce};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub(crate) const MOST_VERSIONS: usize = 5;

/// A policy as AWS shows it.
#[derive(Debug, Clone)]
pub struct Policy {
    pub created: Timestamp,
    pub tags: Tags,
    pub default: u64,
    /// By number, since AWS's dates have been seen all equal.
    pub versions: BTreeMap<u64, Version>,
}

/// One of a policy's versions.
#[derive(Debug, Clone, Default)]
pub struct Version {
    pub created: Option<Timestamp>,
    /// The digest of its document's meaning, if the rules needed that.
    pub meaning: Option<String>,
    pub document: Option<String>,
}

impl Policy {
    pub(crate) fn newest(&self) -> u64 {
        self.versions.keys().max().copied().unwrap_or(self.default)
    }

    pub(crate) fn origin(&self) -> Origin {
        Origin::Version(VersionInForce {
            number: self.default,
            created: self.versions.get(&self.default).and_then(|v| v.created),
            hash: None,
            other_latest: None,
            passed_over: Some(self.newest()).filter(|newest| *newest > self.default),
        })
    }

    pub(crate) fn default_means(&self, meaning: &str) -> bool {
        let default = self.versions.get(&self.default);
        default.is_some_and(|version| version.meaning.as_deref() == Some(meaning))
    }

    /// The newest version that holds a document.
    pub(crate) fn holder_of(&self, meaning: &str) -> Option<u64> {
        let holds = |(_, version): &(_, &Version)| version.meaning.as_deref() == Some(meaning);
        self.versions.iter().rfind(holds).map(|(number, _)| *number)
    }
}

/// What the rules keep from one look at a policy to the next.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// Tells the policy from a predecessor of the same name.
    pub(crate) created: Timestamp,
    /// The last two defaults that we saw or set, each with when that first was.
    pub(crate) defaults: Vec<(Timestamp, u64)>,
    /// Refused updates that turned out harmless, or were dismissed.
    pub(crate) settled: Vec<String>,
    pub(crate) undone: Option<Undone>,
    /// The meanings of the last documents that `undo` brought back. They are nobody's update.
    pub(crate) restored: Vec<String>,
    /// We began to add a version, and only the documents can tell whether it is there.
    pub(crate) adding: bool,
}

impl Memory {
    pub(crate) fn note_default(&mut self, version: u64, now: Timestamp) {
        if self.defaults.last().is_none_or(|last| last.1 != version) {
            self.defaults.drain(..self.defaults.len().saturating_sub(1));
            self.defaults.push((now, version));
        }
    }
}

/// Versions that `undo` brought back are not pruned until the default changes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Undone {
    pub(crate) above: u64,
    pub(crate) default: u64,
}

/// A write to a policy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    Delete {
        version: u64,
        of: usize,
    },
    /// Brings a deleted version's document back, as a new version that is not the default.
    Restore {
        was: u64,
        meaning: String,
        hold: Undone,
        /// The number that AWS gave it.
        #[serde(default)]
        made: Option<u64>,
        #[serde(skip)]
        document: String,
    },
    /// Makes handed-in content the new default.
    Deliver {
        meaning: String,
        replaces: u64,
        #[serde(default)]
        made: Option<u64>,
        #[serde(skip)]
        document: String,
    },
    /// Only a person who goes back changes the default to an old version.
    SetDefault {
        from: u64,
        to: u64,
    },
}

impl Step {
    pub(crate) fn shows_in(&self, policy: &Policy) -> bool {
        match self {
            Self::Delete { version, .. } => !policy.versions.contains_key(version),
            Self::Restore { meaning, hold, .. } => policy.holder_of(meaning) > Some(hold.above),
            Self::Deliver { meaning, .. } => policy.default_means(meaning),
            Self::SetDefault { to, .. } => policy.default == *to,
        }
    }

    /// The version whose document is copied before the step.
    pub fn copied(&self) -> Option<u64> {
        match *self {
            Self::Delete { version, .. } => Some(version),
            Self::Deliver { replaces, .. } => Some(replaces),
            Self::Restore { .. } | Self::SetDefault { .. } => None,
        }
    }
}

impl aftercare_rules::Step for Step {
    fn describe(&self) -> Description {
        let new =
            |made: Option<u64>| made.map_or("a new version".into(), |n| format!("version {n}"));
        match *self {
            Self::Delete { version, of } => {
                let did = format!("Deleted version {version} of {of}. Its copy is in the ledger.");
                Description::new("delete-version", version, did).between(Some(version), None)
            }
            Self::Restore { was, made, .. } => {
                let did = format!(
                    "The document of version {was} is back as {}, and is not the default.",
                    new(made)
                );
                Description::new("restore-version", was, did).between(Some(was), made)
            }
            Self::Deliver { replaces, made, .. } => {
                let did = format!("Made {} as the default, in place of {replaces}.", new(made));
                Description::new("create-version", "default", did).between(Some(replaces), made)
            }
            Self::SetDefault { from, to } => Description::new_default(from, to),
        }
    }

    /// The version that a delivery replaced is still there.
    fn needs_copy_to_undo(&self) -> bool {
        !matches!(self, Self::Deliver { .. })
    }

    fn archives(&self) -> Option<String> {
        self.copied().map(|version| version.to_string())
    }
}
