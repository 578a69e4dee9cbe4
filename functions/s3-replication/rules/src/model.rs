//! A bucket as we see it, what we remember of it, and the one write.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::bucket::{Restores, shown};
use aftercare_rules::{Description, Note, Phase, Second, Tags};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::Fact;
use crate::gaps::{BACKFILL, Gaps};
use crate::xml::{Configuration, Shape};

/// A bucket as AWS shows it, with the copies that were kept of its replication.
#[derive(Debug, Default)]
pub struct Bucket {
    pub(crate) replication: Option<Configuration>,
    /// How long it took to read that.
    pub(crate) read_took: Duration,
    /// Like the tags, it is not read for a bucket that has never had replication.
    pub(crate) created: Timestamp,
    pub(crate) tags: Tags,
    /// When an event last told of a put by someone else.
    pub(crate) last_put: Option<Timestamp>,
    /// How many of our writes S3 is known to have taken.
    pub(crate) own_writes: u64,
    /// The kept copies that the ledger still has, by hash.
    pub(crate) copies: BTreeMap<String, Configuration>,
}

impl Bucket {
    pub fn new(
        replication: Option<Configuration>,
        read_took: Duration,
        tags: Tags,
        created: Timestamp,
    ) -> Self {
        Self {
            replication,
            read_took,
            tags,
            created,
            ..Self::default()
        }
    }

    /// Adds what tells a write of ours from somebody else's.
    pub fn knowing(self, notes: &[Note<Fact>], memory: &Memory) -> Self {
        let last_put = notes.iter().rfind(|note| note.fact == Fact::Put);
        Self {
            last_put: last_put.map(|note| note.time),
            own_writes: memory.writes,
            ..self
        }
    }

    pub(crate) fn shows(&self, shape: Option<&Shape>) -> bool {
        match (&self.replication, shape) {
            (Some(live), Some(shape)) => live.has(shape),
            (live, shape) => live.is_none() && shape.is_none(),
        }
    }
}

/// What the record knows of a kept copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub(crate) hash: String,
    /// The bucket's creation date when the copy was last seen live. One from a regional endpoint,
    /// as all of format 1 are, may be later than the true one, and is never earlier.
    pub(crate) created: Timestamp,
    /// It was live at this time or later, however far the read lagged.
    pub(crate) seen: Timestamp,
    /// The events known by then, of those that time alone does not place before it.
    pub(crate) knew: Vec<String>,
}

impl Kept {
    pub(crate) fn predates(&self, note: &Note<Fact>) -> bool {
        note.second() >= Second::of(self.seen) && !self.knew.contains(&note.event)
    }
}

/// Our last write.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Written {
    pub(crate) at: Timestamp,
    pub(crate) over: Option<Shape>,
}

/// A refused put that has been reported or settled.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Refusal {
    pub(crate) event: String,
    /// The latest copy's hash at that time. Another shows a success whose event was lost.
    pub(crate) over: Option<String>,
    pub(crate) settled: bool,
}

/// What the rules keep from one look at a bucket to the next.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub(crate) latest: Option<Kept>,
    /// An earlier configuration, with rules that a put dropped.
    pub(crate) replaced: Option<Kept>,
    /// Those that were replaced in turn while that one was still lacking, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) replaced_since: Vec<Kept>,
    /// That put brought back older rules, and no event shows yet that it was a user's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_unclaimed_return: bool,
    pub(crate) gaps: Gaps,
    pub(crate) restores: Restores,
    pub(crate) writes: u64,
    pub(crate) written: Option<Written>,
    /// What we put, until it is seen. It is nobody's replacement.
    pub(crate) expected: Option<Shape>,
    /// A person undid a repair, and so removed the replication.
    pub(crate) undone: bool,
    /// When a person accepted that there is no replication. Earlier events are done with.
    pub(crate) accepted: Option<Timestamp>,
    pub(crate) refusal: Option<Refusal>,
    /// When we last put a configuration that a person gave us.
    pub(crate) delivered: Option<Timestamp>,
}

impl Memory {
    pub(crate) fn note_step(&mut self, step: &Step, phase: Phase, now: Timestamp) {
        self.undone |= step.to.is_none();
        if phase == Phase::Begun || step.number <= self.writes {
            return;
        }
        self.writes = step.number;
        let over = step.from.clone();
        self.written = Some(Written { at: now, over });
        self.expected.clone_from(&step.to);
        if step.to.is_some() {
            self.gaps.close_by_us(now);
        } else {
            self.gaps.open_by_us(now);
        }
        if step.purpose == Purpose::Deliver {
            self.delivered = Some(now);
        }
        if step.purpose == Purpose::Restore {
            self.restores.add(now);
        } else {
            self.accept_replacements();
        }
    }

    pub(crate) fn accept_replacements(&mut self) {
        (self.replaced, self.is_unclaimed_return) = (None, false);
        self.replaced_since.clear();
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Purpose {
    Restore,
    /// Brings back the rules that a put dropped.
    Reinstate,
    Deliver,
    Undo,
}

/// Puts a configuration, or with none deletes the replication.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub(crate) purpose: Purpose,
    /// Counts our writes to this bucket, so that each is remembered once.
    pub(crate) number: u64,
    pub owner: String,
    pub(crate) created: Timestamp,
    pub(crate) decided: Timestamp,
    pub(crate) from: Option<Shape>,
    pub(crate) to: Option<Shape>,
    /// For a restore, when its copy was last seen live.
    pub(crate) copied: Option<Timestamp>,
    /// When the gap that this step ends began, in words.
    pub(crate) gap: Option<String>,
    #[serde(skip)]
    pub(crate) xml: String,
}

impl Step {
    /// The configuration to put. `None` deletes it.
    pub fn body(&self) -> Option<&str> {
        self.to.as_ref().map(|_| self.xml.as_str())
    }
}

impl aftercare_rules::Step for Step {
    fn describe(&self) -> Description {
        let [from, to] = [&self.from, &self.to]
            .map(|shape| Some(String::from_iter(shape.as_ref()?.digest.chars().take(12))));
        let target = to.clone().or(from.clone()).unwrap_or_default();
        let at = shown(self.decided);
        if self.to.is_none() {
            let did = format!("Deleted the replication at {at}. It will not be restored.");
            return Description::new("delete-replication", target, did).between(from, to);
        }
        let mut did = String::from(match self.purpose {
            Purpose::Restore | Purpose::Reinstate => "Restored the kept copy.",
            Purpose::Deliver => "Put the given configuration.",
            Purpose::Undo => "Put the earlier configuration back.",
        });
        if let Some(start) = &self.gap {
            did += &format!(" The gap began {start} and ended just after {at}. {BACKFILL}");
        }
        Description::new("put-replication", target, did).between(from, to)
    }
}
