//! A sweep visits every resource, then every record that still has work, a page at a time.

use std::time::Duration;

use aftercare_rules::reason::{SWEEP_CONTINUES, SWEEP_UNFINISHED};
use aftercare_rules::{Next, Result, Rules, Status, later};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::run::{Job, LOOK_AGAIN};
use crate::ledger::SweepStatus;
use crate::{Outcome, Trigger, TriggerType};

/// After this long a sweep goes to the back of the queue, so that live events get their turn.
const STINT: Duration = Duration::from_secs(15);

/// Where a sweep has got to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SweepCursor {
    started: Timestamp,
    /// The live resources are done, and the ledger's records are being read.
    records: bool,
    token: Option<String>,
    /// How many of the page's resources are done.
    done: usize,
}

/// What one stint of a sweep came to.
#[derive(Debug, Default)]
pub struct SweepReport {
    pub outcomes: Vec<Outcome>,
    /// The rest of the sweep and each failed resource went to the queue. Retrying the message that
    /// led here would fork the sweep.
    pub handed_on: bool,
}

impl<K: Rules> Engine<K> {
    pub(super) async fn sweep_from(
        &self,
        from: Option<SweepCursor>,
        deadline: Timestamp,
    ) -> SweepReport {
        let mut report = SweepReport::default();
        let trigger = Trigger::of(TriggerType::Sweep);
        if let Err(error) = self
            .sweep_pages(from, deadline, &trigger, &mut report)
            .await
        {
            let failure = self.failure(None, &trigger, &error);
            self.announce_failure(&failure).await;
            report.outcomes.extend(self.logged(vec![failure]));
        }
        report
    }

    async fn sweep_pages(
        &self,
        from: Option<SweepCursor>,
        deadline: Timestamp,
        trigger: &Trigger,
        report: &mut SweepReport,
    ) -> Result<()> {
        let started = self.clock.now();
        if from.is_none() {
            self.record_sweep(started, None).await?;
        }
        let mut cursor = from.unwrap_or(SweepCursor {
            started,
            records: false,
            token: None,
            done: 0,
        });
        let mut hand_on_at = Some(later(started, STINT).min(deadline));
        loop {
            let page = if cursor.records {
                let after = cursor.token.as_deref().unwrap_or_default();
                // Finished records leave this list, so a position in it means nothing.
                cursor.done = 0;
                self.ledger
                    .unfinished(K::MANIFEST.name, after, cursor.started)
                    .await?
            } else {
                self.driver.list(cursor.token.clone()).await?
            };
            for name in page.names.iter().skip(cursor.done) {
                report
                    .outcomes
                    .extend(self.run(Job::new(name, trigger.clone())).await);
                cursor.done += 1;
                // Stopping inside a page of records could meet the same stuck ones for ever.
                if !cursor.records
                    && self
                        .stops(&cursor, &mut hand_on_at, deadline, trigger, report)
                        .await?
                {
                    return Ok(());
                }
            }
            if page.next.is_none() {
                if cursor.records {
                    let finished = self.clock.now();
                    self.record_sweep(cursor.started, Some(finished)).await?;
                    self.outbox.swept(K::MANIFEST.name, finished);
                    return Ok(());
                }
                cursor.records = true;
            }
            (cursor.token, cursor.done) = (page.next, 0);
            if self
                .stops(&cursor, &mut hand_on_at, deadline, trigger, report)
                .await?
            {
                return Ok(());
            }
        }
    }

    async fn stops(
        &self,
        cursor: &SweepCursor,
        hand_on_at: &mut Option<Timestamp>,
        deadline: Timestamp,
        trigger: &Trigger,
        report: &mut SweepReport,
    ) -> Result<bool> {
        let now = self.clock.now();
        if hand_on_at.take_if(|at| *at <= now).is_some() {
            for failed in report
                .outcomes
                .iter()
                .filter(|outcome| outcome.status == Status::Failed)
            {
                let job = Job::new(
                    failed.resource.as_deref().unwrap_or_default(),
                    trigger.clone(),
                );
                self.send_resume(&job, LOOK_AGAIN).await?;
            }
            report.handed_on = self.outbox.carry_on(cursor).await?;
        }
        let outcome = self.outcome(None, trigger);
        let outcome = if report.handed_on {
            outcome.says(
                Status::Waiting,
                SWEEP_CONTINUES,
                "The sweep carries on through the queue.",
            )
        } else if now >= deadline {
            let summary = "The sweep ran out of time, and has no queue to carry on through.";
            let next = Next::advice("Set AFTERCARE_QUEUE_URL, or raise the function's timeout.");
            outcome
                .says(Status::Waiting, SWEEP_UNFINISHED, summary)
                .then(next)
        } else {
            return Ok(false);
        };
        report.outcomes.extend(self.logged(vec![outcome]));
        Ok(true)
    }

    async fn record_sweep(&self, started: Timestamp, finished: Option<Timestamp>) -> Result<()> {
        let last = self.ledger.sweep_status(K::MANIFEST.name).await?;
        let status = SweepStatus {
            settings: self.settings.recorded(),
            dry_run: self.settings.dry_run,
            started,
            finished: finished.or(last.and_then(|last| last.finished)),
        };
        self.ledger
            .set_sweep_status(K::MANIFEST.name, &status)
            .await
    }
}
