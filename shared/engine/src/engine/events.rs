//! From a batch of CloudTrail calls to one job per resource.

use std::collections::BTreeMap;

use aftercare_rules::reason::{CALL_FAILED, FOREIGN_EVENT, NOT_WATCHED};
use aftercare_rules::text::digest;
use aftercare_rules::{Call, Next, Note, Reading, Result, Rules, Status};

use super::Engine;
use super::run::Job;
use crate::outcome::outcome_id;
use crate::{Outcome, Trigger};

impl<K: Rules> Engine<K> {
    /// A replay writes nothing, and decides as if the settle time were over.
    pub(super) async fn take_events(
        &self,
        calls: &[Call],
        is_replay: bool,
    ) -> Vec<(Vec<usize>, Vec<Outcome>)> {
        let now = self.clock.now();
        let settled = now.checked_sub(self.settings.settle).ok();
        let arrived = settled.filter(|_| is_replay).unwrap_or(now);
        let mut answers = Vec::new();
        let (mut failures, mut unnamed) = (Vec::new(), Vec::new());
        let mut jobs: BTreeMap<String, (Vec<usize>, Job<K>)> = BTreeMap::new();
        for (position, call) in calls.iter().enumerate() {
            let trigger = Trigger::event(call);
            let outcome = match self.read(call) {
                Reading::About(name, facts) => {
                    let new = || (Vec::new(), Job::new(&name, trigger.clone()));
                    let (positions, job) = jobs.entry(name.clone()).or_insert_with(new);
                    positions.push(position);
                    job.notes
                        .extend(facts.into_iter().map(|fact| Note::new(call, fact, arrived)));
                    job.trigger = trigger;
                    job.read_only = is_replay;
                    continue;
                }
                Reading::Anywhere(facts) => {
                    // No record can vouch for a call with no name, so its marker must.
                    let facts = facts.into_iter().filter(|_| !call.is_marked());
                    unnamed.extend(facts.map(|fact| Note::new(call, fact, arrived)));
                    failures.push((position, call));
                    continue;
                }
                Reading::Skip(reason, summary) => {
                    self.outcome(None, &trigger)
                        .says(Status::Skipped, reason, summary)
                }
                Reading::Unnamed(reason, summary) => {
                    let outcome =
                        self.outcome(None, &trigger)
                            .says(Status::Attention, reason, summary);
                    let reported = self.report_unnamed(call, outcome, is_replay).await;
                    reported.unwrap_or_else(|error| self.failure(None, &trigger, &error))
                }
            };
            answers.push((vec![position], self.logged(vec![outcome])));
        }
        let mut stored = Ok(());
        if !is_replay && !unnamed.is_empty() {
            let noted = self.ledger.note_unnamed::<K>(&unnamed).await;
            stored = noted.inspect(|()| unnamed.clear());
        }
        for (position, call) in failures {
            let outcome = self.unnamed_failure(call, &stored);
            answers.push((vec![position], self.logged(vec![outcome])));
        }
        for (positions, mut job) in jobs.into_values() {
            job.unnamed.clone_from(&unnamed);
            answers.push((positions, self.run(job).await));
        }
        answers
    }

    fn unnamed_failure(&self, call: &Call, stored: &Result<()>) -> Outcome {
        let trigger = Trigger::event(call);
        if let Err(error) = stored {
            return self.failure(None, &trigger, error);
        }
        let summary = format!(
            "{} failed with {}, and its event names no resource.",
            call.name,
            call.error().unwrap_or_default()
        );
        let outcome = self.outcome(None, &trigger);
        outcome.says(Status::Skipped, CALL_FAILED, summary)
    }

    fn read(&self, call: &Call) -> Reading<K::Fact> {
        if !K::MANIFEST.watches(call) {
            let summary = format!(
                "{:?} of {:?} is not a watched call.",
                call.name, call.source
            );
            return Reading::Skip(NOT_WATCHED, summary);
        }
        if !call.is_from(self.ledger.place()) {
            let summary = "The event is not from this account and region.";
            return Reading::Skip(FOREIGN_EVENT, summary.into());
        }
        K::read(call, self.ledger.place())
    }

    /// No record can hold this finding, so its id comes from the event: a duplicate finds it.
    async fn report_unnamed(
        &self,
        call: &Call,
        outcome: Outcome,
        is_replay: bool,
    ) -> Result<Outcome> {
        let text =
            "Look the event up in CloudTrail to learn who made the call, or check every resource.";
        let mut outcome = outcome.then(Next::run(
            text,
            self.ledger.place(),
            &["check", K::MANIFEST.name],
            &[],
        ));
        let salt = u32::from_str_radix(&digest(&call.id)[..8], 16).unwrap_or_default();
        outcome.id = outcome_id(call.time, salt);
        // Format 1 ended the id differently, so the entry is known by its time and its event.
        let is_this = |o: &Outcome| o.resource.is_none() && o.trigger == outcome.trigger;
        if !is_replay && !self.ledger.has_entry_at(call.time, is_this).await? {
            self.outbox.publish(&outcome).await?;
            self.ledger.journal(&outcome.clone().into()).await?;
        }
        Ok(outcome)
    }
}
