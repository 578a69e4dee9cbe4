//! A bucket as we see it, what we remember of it, and the one write.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::bucket::{ClosedGaps, Edge, Restores, shown};
use aftercare_rules::{Caller, Description, Family, Tags};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::configuration::Configuration;

pub(crate) const NOT_RESENT: &str = "S3 does not send the events of a gap again.";

/// A bucket as AWS shows it, with the copies that were kept of its notifications.
#[derive(Debug, Default)]
pub struct Bucket {
    pub notifications: Configuration,
    /// When that read ended.
    pub read: Timestamp,
    /// Like the tags, it is not read for a bucket that has never had notifications.
    pub created: Timestamp,
    pub tags: Tags,
    /// The kept copies that the ledger still has, by hash.
    pub copies: BTreeMap<String, Configuration>,
}

/// What the rules keep from one look at a bucket to the next.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    /// When the bucket last had just the entries that are not dropped.
    pub(crate) looked: Option<Timestamp>,
    /// By the digest of each one's meaning.
    pub(crate) entries: BTreeMap<String, Entry>,
    pub(crate) gaps: ClosedGaps,
    pub(crate) restores: Restores,
    /// Our last write, and when S3 took it.
    pub(crate) written: Option<(Step, Timestamp)>,
    /// A write that S3 refused us, and its words.
    pub(crate) refusal: Option<(Step, String)>,
    /// Refused puts up to this time are done with.
    pub(crate) dismissed: Option<Timestamp>,
}

impl Memory {
    pub(crate) fn note_write(&mut self, step: &Step, now: Timestamp) {
        match step.purpose {
            Purpose::Restore => self.restores.add(step.decided),
            Purpose::Deliver => self.dismissed = Some(now),
            Purpose::Merge | Purpose::Undo => {}
        }
        self.written = Some((step.bare(), now));
    }
}

/// The time between two looks. Events say who acted in it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Window {
    /// `None` before the first look.
    pub(crate) after: Option<Timestamp>,
    pub(crate) by: Timestamp,
}

/// One entry that the bucket has, or has had.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) destination: String,
    /// The hash of a kept copy that has it.
    pub(crate) copy: String,
    pub(crate) appeared: Window,
    /// When someone made it, if it has since been dropped and we have put it back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) made: Option<Window>,
    /// Who made it, and each tool that has declared it since.
    pub(crate) owners: Vec<Caller>,
    /// The programs whose puts may have had it.
    pub(crate) carriers: BTreeSet<Family>,
    pub(crate) dropped: Option<Dropped>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dropped {
    pub(crate) window: Window,
    pub(crate) start: Edge,
    /// The callers of the last put in that window, of which a tie leaves several.
    pub(crate) by: Vec<Caller>,
    pub(crate) left: Left,
    /// It was seen to be gone for the settle time, so that was no stale read.
    pub(crate) lasted: bool,
}

/// What the put that dropped an entry left of the configuration before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Left {
    Nothing,
    /// Only new destinations, as a second owner's put does.
    Others,
    /// Some of the same destinations, as an edit does.
    Some,
    /// The put was our `undo`.
    AsBefore,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Purpose {
    /// Puts back what a tool is proven to have wiped.
    Restore,
    /// Puts back dropped entries on a person's word.
    Merge,
    Deliver,
    Undo,
}

/// Puts a whole configuration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub(crate) purpose: Purpose,
    pub owner: String,
    pub(crate) decided: Timestamp,
    /// The digests of the configuration that it replaces, and of its own.
    pub(crate) from: String,
    pub(crate) to: String,
    /// When the gap that this step ends began.
    pub(crate) gap: Option<Edge>,
    /// For a restore: the look since which a put that we missed could have changed our mind.
    pub(crate) rests_on: Option<Timestamp>,
    #[serde(skip)]
    pub xml: String,
}

impl Step {
    /// As it is stored.
    pub(crate) fn bare(&self) -> Self {
        let xml = String::new();
        Self {
            xml,
            ..self.clone()
        }
    }
}

impl aftercare_rules::Step for Step {
    fn describe(&self) -> Description {
        let mut did = String::from(match self.purpose {
            Purpose::Restore | Purpose::Merge => "Put the dropped entries back.",
            Purpose::Deliver => "Put the given configuration.",
            Purpose::Undo => "Put the earlier configuration back.",
        });
        if let Some(start) = self.gap {
            let (start, end) = (start.as_start(), shown(self.decided));
            did += &format!(" The gap began {start} and ended just after {end}. {NOT_RESENT}");
        }
        Description::new("put-notifications", &self.to, did)
            .between(Some(&self.from), Some(&self.to))
    }
}
