//! Failures that no resource's record answers for, such as a missing permission. One cause is one
//! finding, however many resources meet it. It closes when a whole sweep no longer does.

use std::time::Duration;

use aftercare_rules::reason::PERMISSION_MISSING;
use aftercare_rules::text::short_digest;
use aftercare_rules::{Error, Next, Result, Rules, Status, later};
use jiff::Timestamp;

use super::Engine;
use crate::ledger::Standing;
use crate::{Closed, Outcome, Trigger};

/// Any further causes count as one, so that the item stays small.
const MOST_CAUSES: usize = 20;
/// With no ledger to remember it, a process tells a failure this often.
const REMINDER: Duration = Duration::from_secs(3600);

impl<K: Rules> Engine<K> {
    /// Tells the cause of `failure`, unless it is told already. What passes is not told at all: if it
    /// lasts, its message ends among the dead letters.
    pub(super) async fn tell_cause(&self, failure: &mut Outcome, error: &Error) {
        if error.passes() {
            return;
        }
        let (now, outcome) = (self.clock.now(), self.of_cause(failure, error));
        let cause = match (error.missing_permission(), error.subject()) {
            (Some(permission), _) => permission.to_owned(),
            (None, subject) if subject.is_empty() => short_digest(&error.to_string()),
            (None, subject) => subject,
        };
        let opened = self.ledger.update_shared_failures(K::MANIFEST.name, |all| {
            let has_room = all.open.len() < MOST_CAUSES || all.open.contains_key(&cause);
            let cause = if has_room { &cause } else { "" };
            let standing = all.open.entry(cause.into()).or_insert_with(|| {
                all.pending.push(outcome.clone());
                Standing {
                    outcome: outcome.clone(),
                    last_met: now,
                }
            });
            standing.last_met = standing.last_met.max(now);
        });
        match opened.await {
            Ok(all) => {
                failure.is_left_to_sweeps = error.missing_permission().is_some();
                if let Err(error) = self.publish_shared(&all.pending).await {
                    tracing::warn!(%error, "a failure could not be published yet");
                }
            }
            Err(_)
                if self
                    .told_without_ledger
                    .get()
                    .is_some_and(|at| now < later(at, REMINDER)) => {}
            Err(_) => {
                self.told_without_ledger.set(Some(now));
                self.announce_failure(&outcome).await;
            }
        }
    }

    fn of_cause(&self, failure: &Outcome, error: &Error) -> Outcome {
        let mut outcome = self.failure(None, &failure.trigger, error);
        if let Some(permission) = error.missing_permission() {
            let summary = format!("The function may not use {permission}. {error}");
            let advice = "Allow it in the function's role, and in any permissions boundary or \
                          service control policy. The next sweep finishes the work.";
            outcome = outcome.says(Status::Failed, PERMISSION_MISSING, summary);
            outcome.next = Some(Next::advice(advice));
        }
        if let Some(resource) = &failure.resource {
            outcome.summary = format!(
                "{}. This stopped the work on {resource}. The log names any others.",
                outcome.summary.trim_end_matches('.')
            );
        }
        outcome.since = Some(outcome.time);
        outcome
    }

    /// Closes those that nothing has met `since` a sweep began that is now over, and adds its summary.
    /// If nothing can be published, the sweep fails: its alarms are then the only way to a person.
    pub(super) async fn close_shared_failures(
        &self,
        since: Timestamp,
        has_put_off: bool,
        trigger: &Trigger,
    ) -> Result<()> {
        let closed = self.ledger.update_shared_failures(K::MANIFEST.name, |all| {
            // While nothing can be published, a cause that comes and goes must not fill the item.
            if all.pending.len() <= MOST_CAUSES {
                let healed = all.open.extract_if(.., |_, open| {
                    open.last_met < since
                        && !(has_put_off && open.outcome.reason == PERMISSION_MISSING)
                });
                let closings = healed.map(|(_, Standing { outcome, .. })| {
                    let (id, severity) = (outcome.id, outcome.severity);
                    self.closing(None, &outcome.reason, Closed { id, severity }, trigger)
                });
                all.pending.extend(closings);
                let untold = std::mem::take(&mut all.untold);
                all.pending.extend(self.summary(&untold, trigger));
            }
        });
        self.publish_shared(&closed.await?.pending).await
    }

    async fn publish_shared(&self, pending: &[Outcome]) -> Result<()> {
        for outcome in pending {
            self.ledger.journal(&outcome.clone().into()).await?;
        }
        for outcome in pending {
            self.outbox.publish(outcome).await?;
            self.outbox.log(outcome);
            let told = self.ledger.update_shared_failures(K::MANIFEST.name, |all| {
                all.pending.retain(|pending| pending.id != outcome.id);
            });
            told.await?;
        }
        Ok(())
    }
}
