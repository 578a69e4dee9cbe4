//! From the steps of a repair to its outcome. Only a goal that was read back is called repaired.

use aftercare_rules::reason::{
    CONTENT_DIFFERS, NOT_READ_BACK, ROLLBACK, SUPERSEDED, UNDO, UNFINISHED,
};
use aftercare_rules::{AccountRegion, Next, Severity, Status, Step};
use jiff::Timestamp;

use crate::ledger::record::{Attempt, Progress, Taken};
use crate::ledger::{Entry, JournalledStep};
use crate::{Outcome, StepReport};

impl<S> Taken<S> {
    pub(super) fn is_made(&self) -> bool {
        matches!(self.progress, Progress::ReadBack | Progress::Unseen)
    }
}

impl<S: Step> Attempt<S> {
    pub(super) fn resource(&self) -> &str {
        self.outcome.resource.as_deref().unwrap_or_default()
    }

    /// Its goal came from a person and is not stored, so no other run can tell that it was met.
    pub(super) fn has_given_goal(&self) -> bool {
        [CONTENT_DIFFERS, UNDO, ROLLBACK]
            .iter()
            .any(|reason| self.outcome.reason == *reason)
    }

    /// Adds a step, in place of an earlier try at it that came to nothing.
    pub(super) fn begin(&mut self, taken: Taken<S>, ends_plan: bool) {
        let write = |taken: &Taken<S>| {
            let description = taken.step.describe();
            (description.action, description.target, taken.copy.clone())
        };
        self.steps.retain(|earlier| {
            earlier.progress == Progress::ReadBack || write(earlier) != write(&taken)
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

    /// Whether AWS took the step that was its goal, even if that was overwritten before we looked.
    pub(super) fn is_a_made_repair(&self) -> bool {
        let is_made = |taken: &Taken<S>| taken.is_made() && taken.step.describe().repairs;
        self.whole && self.steps.last().is_some_and(is_made)
    }

    /// Whether we know of each step that it happened, or that it did not.
    pub(super) fn is_certain(&self) -> bool {
        let mut steps = self.steps.iter();
        steps.all(|taken| matches!(taken.progress, Progress::ReadBack | Progress::Refused))
    }

    fn done(&self) -> impl DoubleEndedIterator<Item = &S> {
        let steps = self.steps.iter();
        let read_back = steps.filter(|taken| taken.progress == Progress::ReadBack);
        read_back.map(|taken| &taken.step)
    }

    /// Whether the last step that was read back puts something right by itself.
    pub(super) fn has_repaired(&self) -> bool {
        let last = self.done().next_back();
        last.is_some_and(|step| step.describe().repairs)
    }

    /// Whether it has done something that a person must hear of, however it ends.
    fn has_changed_something(&self) -> bool {
        self.done()
            .any(|step| self.has_given_goal() || step.describe().repairs)
    }

    fn reports(&self) -> Vec<StepReport> {
        let report = |taken: &Taken<S>| {
            let done = taken.progress == Progress::ReadBack;
            StepReport::of(taken.step.describe(), done)
        };
        self.steps.iter().map(report).collect()
    }

    /// `lead`, then a sentence for each step that was read back.
    fn story(&self, lead: &str) -> String {
        let did = self.done().map(|step| step.describe().did);
        Vec::from_iter([lead.into()].into_iter().chain(did)).join(" ")
    }

    fn way_back(&self, place: &AccountRegion) -> Next {
        if let Some(undone) = &self.outcome.undoes {
            return Next::run("To finish it:", place, &["undo", undone], &[]);
        }
        let text = "Run the repair again to finish it. Or take back what it did:";
        Next::run(text, place, &["undo", &self.outcome.id], &[])
    }

    pub(super) fn entry(&self, status: Status, summary: String) -> Entry {
        let mut outcome = self.outcome.clone();
        (outcome.status, outcome.summary) = (status, summary);
        outcome.severity = match status {
            Status::Repaired => outcome.severity,
            _ if status.is_finding() => Severity::Warning,
            _ => Severity::Info,
        };
        outcome.steps = self.reports();
        let steps = self.steps.iter().map(|taken| JournalledStep {
            step: serde_json::to_value(&taken.step).unwrap_or_default(),
            copy: taken.copy.clone(),
            purged: taken.purged,
        });
        Entry {
            outcome,
            steps: steps.collect(),
            secret: self.basis.secret,
        }
    }

    /// Adds the steps so far to the failure or the wait that has stopped it.
    pub(super) fn tell_so_far(&self, stop: &mut Outcome, place: &AccountRegion) {
        stop.steps.extend(self.reports());
        if self.has_changed_something() {
            let lead = format!("{}. Before that:", stop.summary.trim_end_matches('.'));
            stop.summary = self.story(&lead);
            stop.next = Some(self.way_back(place));
        }
    }

    /// The final word on an attempt that `failure` has ended.
    pub(super) fn fail(&self, failure: &Outcome, place: &AccountRegion) -> Entry {
        let mut entry = self.entry(Status::Failed, failure.summary.clone());
        let outcome = &mut entry.outcome;
        (outcome.time, outcome.next) = (failure.time, None);
        outcome.reason.clone_from(&failure.reason);
        outcome.steps.clear();
        self.tell_so_far(outcome, place);
        entry
    }

    /// The final word on this attempt. `is_in_order` is what the ordinary rules say of its resource.
    pub(super) fn close(&self, now: Timestamp, is_in_order: bool, place: &AccountRegion) -> Entry {
        let unseen =
            |taken: &Taken<S>| matches!(taken.progress, Progress::Unseen | Progress::Accepted(_));
        let is_met = self.is_finished() || is_in_order && !self.has_given_goal();
        let (status, reason, ending, next) = if self.steps.iter().any(unseen) {
            let next = Next::advice("Someone may have overwritten it at once. Look in CloudTrail.");
            let ending = " AWS accepted a write, but it never showed.";
            (Status::Attention, NOT_READ_BACK.code(), ending, Some(next))
        } else if is_met && self.has_repaired() {
            let Outcome { reason, next, .. } = &self.outcome;
            (Status::Repaired, reason.as_str(), "", next.clone())
        } else if self.has_changed_something() {
            let (ending, next) = (" The rest was not done.", self.way_back(place));
            (Status::Attention, UNFINISHED.code(), ending, Some(next))
        } else {
            let ending = " The repair was dropped, since it is no longer called for.";
            (Status::Skipped, SUPERSEDED.code(), ending, None)
        };
        let mut entry = self.entry(status, self.story(&self.outcome.summary) + ending);
        entry.outcome.reason = reason.into();
        entry.outcome.next = next;
        entry.outcome.time = Timestamp::from_second(now.as_second()).unwrap_or(now);
        entry
    }
}
