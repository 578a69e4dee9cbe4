//! A log of any length, read as one batch of events. Only what a record would keep is kept of it.

use std::collections::BTreeMap;

use aftercare_rules::{Call, Note, Rules, merge};
use async_trait::async_trait;
use jiff::Timestamp;

use super::Engine;
use super::events::Taken;
use super::job::Job;
use crate::ledger::record::OpenRecord;
use crate::{Outcome, Trigger};

/// A resource's notes are trimmed after this many new ones. That costs a read of the ledger.
const NOTES_BETWEEN_TRIMS: usize = 200;

/// A replay that is under way.
#[async_trait(?Send)]
pub trait Replay {
    /// The call's own outcome, if it is about no resource.
    async fn add(&mut self, call: &Call) -> Option<Outcome>;

    /// Decides on each resource, as if the settle time were over.
    async fn finish(self: Box<Self>) -> Vec<Outcome>;
}

pub(super) struct Replaying<K: Rules> {
    engine: Engine<K>,
    arrived: Timestamp,
    /// Each with the count of its notes after the last trim.
    jobs: BTreeMap<String, (Job<K>, usize)>,
    unnamed: Vec<Note<K::Fact>>,
}

impl<K: Rules> Replaying<K> {
    pub(super) fn on(engine: Engine<K>) -> Self {
        let now = engine.clock.now();
        Self {
            arrived: now.checked_sub(engine.settings.settle).unwrap_or(now),
            engine,
            jobs: BTreeMap::new(),
            unnamed: Vec::new(),
        }
    }
}

#[async_trait(?Send)]
impl<K: Rules> Replay for Replaying<K> {
    async fn add(&mut self, call: &Call) -> Option<Outcome> {
        let (name, notes) = match self.engine.take(call, self.arrived) {
            Taken::About(name, notes) => (name, notes),
            Taken::Anywhere(notes, outcome) => {
                merge(&mut self.unnamed, &notes, &[]);
                return Some(outcome);
            }
            Taken::Answered(outcome) => return Some(outcome),
        };
        let new = || (Job::new(&name, Trigger::event(call)), 0);
        let (job, trimmed) = self.jobs.entry(name.clone()).or_insert_with(new);
        job.notes.extend(notes);
        job.trigger = Trigger::event(call);
        if job.notes.len() >= *trimmed + NOTES_BETWEEN_TRIMS {
            // The record knows which calls were ours. If it cannot be read, `finish` says so.
            match OpenRecord::<K>::read(&self.engine.ledger, &name, &job.notes).await {
                Ok(record) => job.notes = record.notes().to_vec(),
                Err(_) => merge(&mut job.notes, &[], &[]),
            }
            *trimmed = job.notes.len();
        }
        None
    }

    async fn finish(self: Box<Self>) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for (mut job, _) in self.jobs.into_values() {
            job.read_only = true;
            job.unnamed.clone_from(&self.unnamed);
            outcomes.extend(self.engine.run(job).await);
        }
        outcomes
    }
}
