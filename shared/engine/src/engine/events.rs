//! From a batch of CloudTrail calls to one job per resource.

use std::collections::BTreeMap;

use aftercare_rules::reason::{CALL_FAILED, FOREIGN_EVENT, NOT_WATCHED};
use aftercare_rules::text::{digest, quoted};
use aftercare_rules::{Call, Next, Note, Reading, Result, Rules, Status};
use jiff::Timestamp;

use super::Engine;
use super::job::Job;
use crate::outcome::outcome_id;
use crate::{Outcome, Trigger};

/// What one call comes to.
pub(super) enum Taken<F> {
    About(String, Vec<Note<F>>),
    /// A failure that names no resource. The outcome stands once its notes are stored.
    Anywhere(Vec<Note<F>>, Outcome),
    Answered(Outcome),
}

impl<K: Rules> Engine<K> {
    pub(super) async fn take_events(&self, calls: &[Call]) -> Vec<(Vec<usize>, Vec<Outcome>)> {
        let arrived = self.clock.now();
        let (mut answers, mut failures, mut unnamed) = (Vec::new(), Vec::new(), Vec::new());
        let mut jobs: BTreeMap<String, (Vec<usize>, Job<K>)> = BTreeMap::new();
        for (position, call) in calls.iter().enumerate() {
            match self.take(call, arrived) {
                Taken::About(name, notes) => {
                    let new = || (Vec::new(), Job::new(&name, Trigger::event(call)));
                    let (positions, job) = jobs.entry(name.clone()).or_insert_with(new);
                    positions.push(position);
                    job.notes.extend(notes);
                    job.calls.push((call.marks(), call.error().is_some()));
                    job.trigger = Trigger::event(call);
                }
                Taken::Anywhere(notes, outcome) => {
                    unnamed.extend(notes);
                    failures.push((position, outcome));
                }
                Taken::Answered(mut outcome) => {
                    if let Err(error) = self.publish_unnamed(call, &outcome).await {
                        outcome = self.failure(None, &outcome.trigger, &error);
                    }
                    answers.push((vec![position], self.logged(vec![outcome])));
                }
            }
        }
        let mut stored = Ok(());
        if !unnamed.is_empty() {
            let noted = self.ledger.note_unnamed::<K>(&unnamed).await;
            stored = noted.inspect(|()| unnamed.clear());
        }
        for (position, mut outcome) in failures {
            if let Err(error) = &stored {
                outcome = self.failure(None, &outcome.trigger, error);
            }
            answers.push((vec![position], self.logged(vec![outcome])));
        }
        for (positions, mut job) in jobs.into_values() {
            job.unnamed.clone_from(&unnamed);
            answers.push((positions, self.run(job).await));
        }
        answers
    }

    pub(super) fn take(&self, call: &Call, arrived: Timestamp) -> Taken<K::Fact> {
        let notes = |facts: Vec<_>| {
            Vec::from_iter(facts.into_iter().map(|fact| Note::new(call, fact, arrived)))
        };
        let says = |status, reason, summary| {
            self.outcome(None, &Trigger::event(call))
                .says(status, reason, summary)
        };
        match self.read(call) {
            Reading::About(name, facts) => Taken::About(name, notes(facts)),
            Reading::Anywhere(facts) => {
                let summary = format!(
                    "{} failed with {}, and its event names no resource.",
                    call.name,
                    call.error().unwrap_or_default()
                );
                // No record can vouch for a call with no name, so its marker must.
                let facts = if call.is_marked() { Vec::new() } else { facts };
                Taken::Anywhere(notes(facts), says(Status::Skipped, CALL_FAILED, summary))
            }
            Reading::Skip(reason, summary) => {
                Taken::Answered(says(Status::Skipped, reason, summary))
            }
            Reading::Unnamed(reason, summary) => {
                let text = "Look the event up in CloudTrail to learn who made the call, or check every resource.";
                let next = Next::run(text, self.ledger.place(), &["check", K::MANIFEST.name], &[]);
                let mut outcome = says(Status::Attention, reason, summary).then(next);
                // No record can hold this finding, so its id comes from the event: a duplicate finds it.
                let salt = u32::from_str_radix(&digest(&call.id)[..8], 16).unwrap_or_default();
                outcome.id = outcome_id(call.time, salt);
                Taken::Answered(outcome)
            }
        }
    }

    fn read(&self, call: &Call) -> Reading<K::Fact> {
        if !K::MANIFEST.watches(call) {
            let summary = format!(
                "{} of {} is not a watched call.",
                quoted(&call.name),
                quoted(&call.source)
            );
            return Reading::Skip(NOT_WATCHED, summary);
        }
        if !call.is_from(self.ledger.place()) {
            let summary = "The event is not from this account and region.";
            return Reading::Skip(FOREIGN_EVENT, summary.into());
        }
        K::read(call, self.ledger.place())
    }

    async fn publish_unnamed(&self, call: &Call, outcome: &Outcome) -> Result<()> {
        // Format 1 ended the id differently, so the entry is known by its time and its event.
        let is_this = |o: &Outcome| o.resource.is_none() && o.trigger == outcome.trigger;
        if outcome.status.is_finding() && !self.ledger.has_entry_at(call.time, is_this).await? {
            self.outbox.publish(outcome).await?;
            self.ledger.journal(&outcome.clone().into()).await?;
        }
        Ok(())
    }
}
