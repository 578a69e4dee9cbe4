//! From a batch of CloudTrail calls to one job per resource.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use super::Engine;
use super::run::Job;
use crate::outcome::outcome_id;
use crate::{Call, Kind, Next, Note, Outcome, Reading, Result, Status, Trigger};

impl<K: Kind> Engine<K> {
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
        for (positions, job) in jobs.into_values() {
            answers.push((positions, self.run(job).await));
        }
        answers
    }

    fn read(&self, call: &Call) -> Reading<K::Fact> {
        if !K::ABOUT.watches(call) {
            let summary = format!(
                "{:?} of {:?} is not a watched call.",
                call.name, call.source
            );
            return Reading::Skip("not-watched", summary);
        }
        if !call.is_from(self.ledger.place()) {
            let summary = "The event is not from this account and region.";
            return Reading::Skip("foreign-event", summary.into());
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
        let mut hasher = DefaultHasher::new();
        call.id.hash(&mut hasher);
        let text =
            "Look the event up in CloudTrail to learn who made the call, or check every resource.";
        let mut outcome = outcome.then(Next::run(
            text,
            self.ledger.place(),
            &["check", K::ABOUT.name],
            &[],
        ));
        outcome.id = outcome_id(call.time, hasher.finish() as u32);
        if !is_replay && self.ledger.find_entry(&outcome.id).await?.is_none() {
            self.outbox.publish(&outcome).await?;
            self.ledger.journal(&outcome.clone().into()).await?;
        }
        Ok(outcome)
    }
}
