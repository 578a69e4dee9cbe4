//! From the steps of a repair to its outcome. Only what was read back is called repaired.

use jiff::Timestamp;

use crate::ledger::record::{Attempt, Progress, Taken};
use crate::ledger::{Entry, JournalledStep};
use crate::{Next, Status, Step};

impl<S: Step> Attempt<S> {
    pub(super) fn resource(&self) -> &str {
        self.outcome.resource.as_deref().unwrap_or_default()
    }

    /// Adds a step, in place of an earlier try at it that came to nothing.
    pub(super) fn begin(&mut self, taken: Taken<S>, ends_plan: bool) {
        let report = |taken: &Taken<S>| taken.step.describe().report(false);
        self.steps.retain(|earlier| {
            let retried = report(earlier) == report(&taken) && earlier.copy == taken.copy;
            earlier.progress == Progress::ReadBack || !retried
        });
        self.steps.push(taken);
        self.whole = ends_plan;
    }

    pub(super) fn is_finished(&self) -> bool {
        self.whole
            && self
                .steps
                .last()
                .is_some_and(|taken| taken.progress == Progress::ReadBack)
    }

    /// Whether the last step that was read back puts something right by itself.
    pub(super) fn has_repaired(&self) -> bool {
        let mut steps = self.steps.iter();
        let last = steps.rfind(|taken| taken.progress == Progress::ReadBack);
        last.is_some_and(|taken| taken.step.describe().repairs)
    }

    pub(super) fn entry(&self, status: Status, summary: String) -> Entry {
        let mut outcome = self
            .outcome
            .clone()
            .says(status, &self.outcome.reason, summary);
        let report = |taken: &Taken<S>| {
            taken
                .step
                .describe()
                .report(taken.progress == Progress::ReadBack)
        };
        outcome.steps = self.steps.iter().map(report).collect();
        let steps = self.steps.iter().map(|taken| JournalledStep {
            step: serde_json::to_value(&taken.step).unwrap_or_default(),
            copy: taken.copy.clone(),
            purged: false,
        });
        let steps = steps.collect();
        Entry { outcome, steps }
    }

    /// The final word on this attempt.
    pub(super) fn close(&self, now: Timestamp) -> Entry {
        let read_back = self
            .steps
            .iter()
            .filter(|taken| taken.progress == Progress::ReadBack);
        let done: Vec<_> = read_back.map(|taken| taken.step.describe()).collect();
        let unseen =
            |taken: &Taken<S>| matches!(taken.progress, Progress::Unseen | Progress::Accepted(_));
        let mut sentences = vec![self.outcome.summary.clone()];
        sentences.extend(done.into_iter().map(|step| step.did));

        let (status, reason, next) = if self.steps.iter().any(unseen) {
            sentences.push("AWS accepted a write, but it never showed.".into());
            let next = Next::advice("Someone may have overwritten it at once. Look in CloudTrail.");
            (Status::Attention, "not-read-back", Some(next))
        } else if self.has_repaired() {
            (
                Status::Repaired,
                &*self.outcome.reason,
                self.outcome.next.clone(),
            )
        } else {
            sentences.push("The repair was dropped, since it is no longer called for.".into());
            (Status::Skipped, "superseded", None)
        };
        let mut entry = self.entry(status, sentences.join(" "));
        entry.outcome.reason = reason.into();
        entry.outcome.next = next;
        entry.outcome.time = Timestamp::from_second(now.as_second()).unwrap_or(now);
        entry
    }
}
