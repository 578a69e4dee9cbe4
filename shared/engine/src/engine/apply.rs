//! One step: journal and copy under the lease, then call. And later, read back.

use std::time::Duration;

use aftercare_rules::text::digest;
use aftercare_rules::{
    ContextOf, Error, Finding, Phase, Result, Rules, Status, Step, Verdict, later,
};
use jiff::Timestamp;

use super::run::Run;
use crate::aws::OwnCallMarker;
use crate::ledger::Turn;
use crate::ledger::record::{Attempt, Backoff, Basis, Progress, Taken};

/// How long an accepted write may stay invisible before we say so.
const READ_BACK_LIMIT: Duration = Duration::from_secs(60);

/// How soon after its reads began a write must start. That leaves it the time to end within the
/// lease, and keeps a process that was frozen from acting on what it saw before.
pub(super) const FRESH: Duration = Duration::from_secs(30);

pub(super) enum Applied {
    Made,
    /// New events came while we decided, or AWS refused for good, so the rules are asked again.
    Void,
    /// Too much time has passed since the reads began.
    Stale,
    NotBefore(Timestamp),
    Busy(Backoff),
}

impl<K: Rules> Run<'_, K> {
    /// Takes the first step of a repair.
    pub(super) async fn take_step(
        &mut self,
        finding: &Finding<K::Step>,
        live: &K::Live,
        context: &ContextOf<'_, K>,
    ) -> Result<Applied> {
        let (engine, name) = (self.engine, self.job.name());
        let is_fresh = || engine.clock.now() < later(context.now, FRESH);
        let Verdict::Repair(plan) = &finding.verdict else {
            return Ok(Applied::Void);
        };
        let Some((step, rest)) = plan.split_first() else {
            return Ok(Applied::Void);
        };
        self.check_not_refused(finding, step)?;
        if let Some(backoff) = self.running_backoff() {
            return Ok(Applied::Busy(backoff));
        }
        if self.record.unnamed(&self.job.unnamed).await? != context.unnamed {
            return Ok(Applied::Void);
        }
        if let Turn::At(turn) = self.take_turn(step).await? {
            return Ok(Applied::NotBefore(turn));
        }

        let undecided = self.record.work.clone();
        let mut attempt = self.take_attempt(finding);
        self.note_basis(&mut attempt.basis, context.now);
        let id = attempt.outcome.id.clone();
        let copy = async {
            let evidence = self.evidence(finding);
            (engine.ledger.save_evidence(&id, evidence, context.now)).await?;
            self.job.call(engine.driver.copy(name, step, live)).await
        };
        let copy = (copy.await).inspect_err(|_| self.record.work = undecided.clone())?;
        if !is_fresh() {
            self.record.work = undecided;
            return Ok(Applied::Stale);
        }
        attempt.begin(
            Taken {
                step: step.clone(),
                copy: copy.as_deref().map(digest),
                purged: false,
                progress: Progress::Begun,
            },
            rest.is_empty(),
        );
        let entry = attempt.entry(
            Status::Waiting,
            "This repair has begun and is not confirmed yet.".into(),
        );
        let token = format!("{:016x}", fastrand::u64(..));
        let work = &mut self.record.work;
        work.attempts.push(attempt);
        work.mark_own(&token);
        work.secret |= self.job.secret;
        work.changed_by_hand |= self.job.manual.is_some();
        K::remember(&mut work.memory, step, Phase::Begun, engine.clock.now());
        let saved = self.record.save_unless_news(engine.clock.now()).await;
        if !matches!(saved, Ok(true)) {
            self.record.work = undecided;
            return saved.map(|_| Applied::Void);
        }

        let marker = OwnCallMarker::new(token);
        let result = async {
            engine.ledger.journal_begun(&entry, is_fresh).await?;
            if let Some(copy) = &copy {
                engine.ledger.save_copy(copy, &id).await?;
            }
            if !is_fresh() {
                return Err(Error::Contended);
            }
            let call = engine.driver.apply(name, step, marker.clone());
            self.job.call(call).await
        };
        let result = result.await;
        self.note_answer(step, &result, &marker);
        match result {
            Ok(()) => {
                self.record.work.backoff = None;
                self.record.save(engine.clock.now()).await?;
                Ok(Applied::Made)
            }
            // Only a retry was refused, so the next run reads the write back first.
            Err(Error::Lasting(error)) if marker.may_have_landed() => Err(*error),
            Err(Error::Lasting(error)) => {
                self.give_up(finding, step, *error).await?;
                Ok(Applied::Void)
            }
            Err(error) if error.passes() => Ok(Applied::Busy(self.back_off(&error))),
            Err(error) => Err(error),
        }
    }

    /// A repair that a person began stays theirs, whoever finishes it.
    fn note_basis(&self, basis: &mut Basis, observed: Timestamp) {
        basis.observed = observed;
        basis.undo |= self.job.goes_back();
        basis.secret |= self.is_secret();
        if let Some(manual) = &self.job.manual {
            basis.by_hand = true;
            basis.overrides.extend(manual.overrides.iter().cloned());
            basis.overrides.sort();
            basis.overrides.dedup();
        }
    }

    async fn take_turn(&mut self, step: &K::Step) -> Result<Turn> {
        let Some(gap) = step.spacing() else {
            return Ok(Turn::Now);
        };
        let (ledger, now) = (&self.engine.ledger, self.engine.clock.now());
        let reserved = &mut self.record.work.reserved_turn;
        let turn = ledger
            .take_turn(step.describe().action, gap, *reserved, now)
            .await?;
        *reserved = match turn {
            Turn::Now => None,
            Turn::At(turn) => Some(turn),
        };
        Ok(turn)
    }

    /// Takes the finding's unfinished attempt out of the record, or starts one.
    fn take_attempt(&mut self, finding: &Finding<K::Step>) -> Attempt<K::Step> {
        let attempts = &mut self.record.work.attempts;
        let ours = |attempt: &Attempt<K::Step>| {
            attempt.resource() == finding.resource
                && attempt.outcome.reason == finding.reason
                && (!attempt.has_given_goal() || attempt.outcome.undoes == self.job.undoes)
        };
        match attempts.iter().position(ours) {
            Some(position) => attempts.remove(position),
            None => {
                let outcome = self
                    .engine
                    .outcome(Some(&finding.resource), &self.job.trigger);
                let mut outcome = outcome.says(Status::Waiting, finding.reason, &finding.summary);
                outcome.next.clone_from(&finding.next);
                outcome.name.clone_from(&finding.scope.alias);
                outcome.undoes.clone_from(&self.job.undoes);
                outcome.caused_by = self.evidence(finding).last_actor();
                if self.job.manual.is_none() {
                    outcome.severity = finding.once_repaired;
                }
                Attempt {
                    outcome,
                    steps: Vec::new(),
                    whole: false,
                    basis: Basis::default(),
                }
            }
        }
    }

    fn note_answer(&mut self, step: &K::Step, result: &Result<()>, marker: &OwnCallMarker) {
        let (work, now) = (&mut self.record.work, self.engine.clock.now());
        if let Some(request_id) = marker.request_id() {
            work.mark_own(request_id);
        }
        let progress = match result {
            Ok(()) => {
                K::remember(&mut work.memory, step, Phase::Made, now);
                Progress::Accepted(now)
            }
            Err(error) if error.left_no_effect() && !marker.may_have_landed() => Progress::Refused,
            Err(_) => Progress::Begun,
        };
        if let Some(taken) = work
            .attempts
            .last_mut()
            .and_then(|attempt| attempt.steps.last_mut())
        {
            taken.progress = progress;
        }
    }

    /// Marks the steps that show in `live`. While an accepted one does not, returns when it was
    /// accepted: deciding on that observation would repeat the write.
    pub(super) fn read_back(&mut self, live: &K::Live) -> Option<Timestamp> {
        let (work, now) = (&mut self.record.work, self.engine.clock.now());
        let mut unseen_since = None;
        let state = |attempt: &Attempt<K::Step>| {
            let last = attempt.steps.last().map(|taken| taken.progress);
            (attempt.is_a_made_repair(), last)
        };
        let before = Vec::from_iter(work.attempts.iter().map(state));
        for taken in work
            .attempts
            .iter_mut()
            .flat_map(|attempt| &mut attempt.steps)
        {
            match taken.progress {
                Progress::Begun | Progress::Accepted(_) if K::in_effect(&taken.step, live) => {
                    if taken.progress == Progress::Begun {
                        K::remember(&mut work.memory, &taken.step, Phase::Made, now);
                    }
                    K::complete(&mut taken.step, live);
                    taken.progress = Progress::ReadBack;
                }
                Progress::Accepted(at) if now < later(at, READ_BACK_LIMIT) => {
                    unseen_since = Some(at)
                }
                Progress::Accepted(_) => taken.progress = Progress::Unseen,
                Progress::Begun | Progress::Refused | Progress::ReadBack | Progress::Unseen => {}
            }
        }
        // At once, so that the rules never judge an event against the repair before this one.
        let attempts = std::mem::take(&mut work.attempts);
        for (attempt, (was_made, progress)) in attempts.iter().zip(before) {
            if was_made || !attempt.is_a_made_repair() {
                continue;
            }
            match progress {
                _ if attempt.is_finished() => work.note_repair(attempt, now),
                // An undo that never showed has taken nothing back.
                Some(Progress::Accepted(at)) if !attempt.basis.undo => {
                    work.note_repair(attempt, at)
                }
                _ => {}
            }
        }
        work.attempts = attempts;
        unseen_since
    }
}
