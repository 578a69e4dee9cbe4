//! A write that AWS refused: for now, or for as long as nothing changes.

use std::time::Duration;

use aftercare_rules::reason::WRITE_REFUSED;
use aftercare_rules::{Error, Finding, Result, Rules, Status, Step, later};

use super::run::Run;
use crate::ledger::record::Backoff;

const SHORTEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// A write that was refused for good in this run.
pub(super) struct Refused {
    write: (String, &'static str, String),
    error: Error,
}

fn write_of<S: Step>(finding: &Finding<S>, step: &S) -> (String, &'static str, String) {
    let description = step.describe();
    let resource = finding.resource.clone();
    (resource, description.action, description.target)
}

impl<K: Rules> Run<'_, K> {
    /// Pauses for as long as AWS has been refusing, so that each pause doubles the wait.
    pub(super) fn back_off(&mut self, error: &Error) -> Backoff {
        let (work, now) = (&mut self.record.work, self.engine.clock.now());
        let since = work.backoff.as_ref().map_or(now, |backoff| backoff.since);
        let so_far = Duration::try_from(now.duration_since(since)).unwrap_or_default();
        let backoff = Backoff {
            since,
            until: later(now, so_far.clamp(SHORTEST_PAUSE, LONGEST_PAUSE)),
            answer: error.subject(),
        };
        work.backoff.insert(backoff).clone()
    }

    /// The pause that is still running. The refused call's own event would otherwise cut it short.
    pub(super) fn running_backoff(&self) -> Option<Backoff> {
        let (backoff, now) = (self.record.work.backoff.clone(), self.engine.clock.now());
        backoff.filter(|backoff| now < backoff.until && !self.job.is_by_hand())
    }

    /// Tells the rules, whose finding is then the only message, and ends the attempt.
    pub(super) async fn give_up(
        &mut self,
        finding: &Finding<K::Step>,
        step: &K::Step,
        mut error: Error,
    ) -> Result<()> {
        if self.is_secret() {
            error = error.without_message();
        }
        let (work, now) = (&mut self.record.work, self.engine.clock.now());
        let words = error.words();
        K::refused(&mut work.memory, step, &words);
        work.backoff = None;
        // One whose earlier steps repaired something is reported like any other.
        if let Some(attempt) = work.attempts.pop_if(|attempt| !attempt.has_repaired()) {
            let summary = format!("{} AWS refused the write: {words}", attempt.outcome.summary);
            let mut entry = attempt.close(now, false, self.engine.ledger.place());
            entry.outcome = entry.outcome.says(Status::Skipped, WRITE_REFUSED, summary);
            work.pending.push(entry);
        }
        let write = write_of(finding, step);
        self.refused.push(Refused { write, error });
        self.record.save(now).await
    }

    /// Rules that ask again for what was just refused get the failure, and AWS no second call.
    pub(super) fn check_not_refused(
        &self,
        finding: &Finding<K::Step>,
        step: &K::Step,
    ) -> Result<()> {
        let write = write_of(finding, step);
        let refused = self.refused.iter().find(|refused| refused.write == write);
        refused.map_or(Ok(()), |refused| Err(refused.error.clone()))
    }
}
