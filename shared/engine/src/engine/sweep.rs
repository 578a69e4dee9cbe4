//! A sweep visits every resource, then every record that still has work or whose resource is gone.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use aftercare_rules::reason::{QUEUED, SWEEP_CONTINUES, SWEEP_UNFINISHED};
use aftercare_rules::text::digest;
use aftercare_rules::{Next, Result, Rules, Status, later};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Engine;
use super::job::Job;
use super::summary::Sent;
use crate::ledger::SweepStatus;
use crate::{Outcome, Trigger, TriggerType};

/// After this long a sweep goes to the back of the queue, so that live events get their turn.
const STINT: Duration = Duration::from_secs(15);

/// Where a sweep has got to.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SweepCursor {
    started: Timestamp,
    /// What is left of the last page. A position in it would shift when a resource is deleted.
    #[serde(default)]
    rest: VecDeque<String>,
    /// The next page is of the ledger's records, since all the live resources are listed.
    records: bool,
    token: Option<String>,
    /// There is no next page.
    #[serde(default)]
    is_last: bool,
    /// Some work was put off, and may yet meet a missing permission.
    #[serde(default)]
    has_put_off: bool,
    /// A bit for each listed name, which stays small however many there are. Names can share a bit,
    /// and so keep a record for one more sweep: each sweep has other bits.
    #[serde(default)]
    listed: BTreeMap<u16, u32>,
    #[serde(default)]
    sent: Sent,
}

impl SweepCursor {
    /// The word and the mask of a name in `listed`.
    fn bit(&self, name: &str) -> (u16, u32) {
        let hash = digest(&format!("{} {name}", self.started));
        let bit = u16::from_str_radix(&hash[..4], 16).unwrap_or_default();
        (bit / 32, 1 << (bit % 32))
    }

    fn note_listed(&mut self, name: &str) {
        let (word, mask) = self.bit(name);
        *self.listed.entry(word).or_default() |= mask;
    }

    fn was_listed(&self, name: &str) -> bool {
        let (word, mask) = self.bit(name);
        self.listed.get(&word).is_some_and(|bits| bits & mask != 0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum CarriedOnBy {
    Queue,
    Caller,
}

impl<K: Rules> Engine<K> {
    /// With the cursor that is left to the caller.
    pub(super) async fn sweep_from(
        &self,
        from: Option<SweepCursor>,
        by: CarriedOnBy,
    ) -> (Vec<Outcome>, Option<SweepCursor>) {
        let (mut outcomes, trigger) = (Vec::new(), Trigger::of(TriggerType::Sweep));
        let ended = self.stint(from, by, &trigger, &mut outcomes).await;
        // To send the sweep's message back for one resource would sweep all the others again.
        outcomes.iter_mut().for_each(|o| o.is_left_to_sweeps = true);
        if let Err(error) = &ended {
            let mut failure = self.failure(None, &trigger, error);
            self.tell_cause(&mut failure, error).await;
            outcomes.extend(self.logged(vec![failure]));
        }
        (outcomes, ended.unwrap_or_default())
    }

    async fn stint(
        &self,
        from: Option<SweepCursor>,
        by: CarriedOnBy,
        trigger: &Trigger,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<Option<SweepCursor>> {
        let started = self.clock.now();
        if from.is_none() {
            self.record_sweep(started, None).await?;
        }
        let mut cursor = from.unwrap_or(SweepCursor {
            started,
            ..SweepCursor::default()
        });
        let mut has_queue = true;
        while !(cursor.is_last && cursor.rest.is_empty()) {
            let is_over = self.is_out_of_time();
            if has_queue && (is_over || self.clock.now() >= later(started, STINT)) {
                if by == CarriedOnBy::Caller {
                    return Ok(Some(cursor));
                }
                has_queue = self.outbox.carry_on(&cursor).await?;
                if has_queue {
                    let summary = "The sweep carries on through the queue.";
                    let outcome =
                        self.outcome(None, trigger)
                            .says(Status::Waiting, SWEEP_CONTINUES, summary);
                    outcomes.extend(self.logged(vec![outcome]));
                    return Ok(None);
                }
            }
            if is_over {
                let summary = "The sweep ran out of time, and has no queue to carry on through.";
                let next =
                    Next::advice("Set AFTERCARE_QUEUE_URL, or raise the function's timeout.");
                let outcome =
                    self.outcome(None, trigger)
                        .says(Status::Waiting, SWEEP_UNFINISHED, summary);
                outcomes.extend(self.logged(vec![outcome.then(next)]));
                return Ok(None);
            }
            match cursor.rest.pop_front() {
                Some(name) => {
                    let sent = Rc::new(RefCell::new(std::mem::take(&mut cursor.sent)));
                    let mut job = Job::new(&name, trigger.clone());
                    job.sent = Some(sent.clone());
                    let found = self.run(job).await;
                    cursor.sent = sent.take();
                    cursor.has_put_off |= found.iter().any(|outcome| outcome.reason == QUEUED);
                    outcomes.extend(found);
                }
                None => self.turn_page(&mut cursor).await?,
            }
        }
        self.ledger
            .unlist_strays(K::MANIFEST.name, self.clock.now())
            .await?;
        self.close_shared_failures(cursor.started, cursor.has_put_off, trigger)
            .await?;
        let ends_round = self.settings.is_lean && self.ends_round().await?;
        let finished = self.clock.now();
        self.record_sweep(cursor.started, Some(finished)).await?;
        self.outbox.swept(K::MANIFEST.name, finished);
        if ends_round {
            self.outbox.all_swept(finished);
        }
        Ok(None)
    }

    /// Whether every other kind has finished a sweep since this one last did. That is so for one
    /// kind in each round, and for none while any has stopped.
    async fn ends_round(&self) -> Result<bool> {
        let (sweeps, own) = (self.ledger.sweeps().await?, K::MANIFEST.name);
        let finished = |kind: &str| sweeps.get(kind).and_then(|sweep| sweep.finished);
        let kinds = self.settings.recorded().installation.kinds;
        let mut others = kinds.iter().flatten().filter(|kind| *kind != own);
        Ok(others.all(|kind| finished(kind).is_some() && finished(kind) >= finished(own)))
    }

    async fn turn_page(&self, cursor: &mut SweepCursor) -> Result<()> {
        let page = if cursor.records {
            let after = cursor.token.as_deref().unwrap_or_default();
            let was_listed = |name: &str| cursor.was_listed(name);
            let page = self
                .ledger
                .unvisited(K::MANIFEST.name, after, cursor.started, was_listed)
                .await?;
            cursor.is_last = page.next.is_none();
            page
        } else {
            let page = self.driver.list(cursor.token.clone()).await?;
            page.names.iter().for_each(|name| cursor.note_listed(name));
            cursor.records = page.next.is_none();
            page
        };
        (cursor.rest, cursor.token) = (page.names.into(), page.next);
        Ok(())
    }

    async fn record_sweep(&self, started: Timestamp, finished: Option<Timestamp>) -> Result<()> {
        let last = self.ledger.sweep_status(K::MANIFEST.name).await?;
        let status = SweepStatus {
            settings: self.settings.recorded(),
            dry_run: self.settings.dry_run,
            started,
            has_listed: finished.is_some() || last.as_ref().is_some_and(|last| last.has_listed),
            finished: finished.or(last.and_then(|last| last.finished)),
        };
        self.ledger
            .set_sweep_status(K::MANIFEST.name, &status)
            .await
    }
}
