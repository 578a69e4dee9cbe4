//! The reconcile loop for one resource: observe, read back, decide, take one step, and again.

use std::time::Duration;

use aftercare_rules::reason::{NOT_FOUND, OWN_CALL, QUEUED, READING_BACK};
use aftercare_rules::text::quoted;
use aftercare_rules::{
    Context, Error, Evidence, Finding, Mode, Reason, Result, Rules, Scope, Status, Tags, Verdict,
    later,
};
use aftercare_rules::{covers, run_gap};
use jiff::Timestamp;

use super::Engine;
use super::apply::{Applied, FRESH};
use super::gate::Ruling;
use super::job::Job;
use super::refusal::Refused;
use crate::clock::shifted;
use crate::ledger::record::OpenRecord;
use crate::{Outcome, TriggerType};

/// Far more than any plan has steps. Each part of a resource gets one more.
const MOST_ROUNDS: usize = 64;
/// Pauses for a read that lags a write. A longer lag is waited out through the queue.
const LAGS: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_millis(600),
    Duration::from_millis(1500),
];
pub(super) const LOOK_AGAIN: Duration = Duration::from_secs(10);

pub(super) struct Run<'a, K: Rules> {
    pub(super) engine: &'a Engine<K>,
    pub(super) job: &'a Job<K>,
    pub(super) record: OpenRecord<'a, K>,
    pub(super) refused: Vec<Refused>,
    /// When the reads began on which the rules first ruled.
    pub(super) judged: Option<Timestamp>,
}

impl<K: Rules> Engine<K> {
    pub(super) async fn run(&self, mut job: Job<K>) -> Vec<Outcome> {
        let (mut outcomes, offset) = (Vec::new(), self.clock.offset());
        let mut result = self.try_with_the_stack(&mut job, &mut outcomes).await;
        if matches!(result, Err(Error::ClockSet)) {
            if let Some(manual) = job.manual.as_mut().filter(|_| job.resumed_since.is_none()) {
                manual.at = shifted(manual.at, self.clock.offset() - offset);
            }
            result = self.try_with_the_stack(&mut job, &mut outcomes).await;
        }
        if matches!(result, Err(Error::Contended)) {
            outcomes.retain(|outcome| !outcome.steps.is_empty() && !outcome.status.is_finding());
            result = self.stand_back(&job).await.map(|busy| outcomes.push(busy));
        }
        if let Err(error) = result {
            let mut failure = self.failure(Some(&job.resource), &job.trigger, &error);
            if job.is_unattended() {
                self.tell_cause(&mut failure, &error).await;
            } else if !job.read_only && !matches!(error, Error::NotFound(_)) {
                self.announce_failure(&failure).await;
            }
            outcomes.retain(|outcome| outcome.reason != failure.reason);
            outcomes.push(failure);
        }
        self.logged(outcomes)
    }

    pub(super) async fn try_run(&self, job: &Job<K>, outcomes: &mut Vec<Outcome>) -> Result<()> {
        let record = match job.read_only {
            true => OpenRecord::read(&self.ledger, job.name(), &job.notes).await?,
            false => OpenRecord::note(&self.ledger, job.name(), &job.notes, &self.clock).await?,
        };
        if job.is_redundant(&record, self.clock.now()) {
            return Ok(());
        }
        let is_leased = record.is_leased_by_another(self.clock.now());
        if job.only_echoes(&record, is_leased) {
            let outcome = self.outcome(Some(&job.resource), &job.trigger);
            outcomes.push(outcome.says(Status::Skipped, OWN_CALL, "Aftercare made this call."));
            return Ok(());
        }
        if !job.read_only && is_leased {
            return Err(self.why_leased(job).await);
        }
        let mut run = Run::new(self, job, record);
        match run.converge().await {
            Err(error @ (Error::Contended | Error::ClockSet | Error::NotFound(_))) => Err(error),
            Err(error @ (Error::Interrupted | Error::OutOfTime)) => {
                let (now, reason) = (self.clock.now(), error.reason());
                let rulings = match error {
                    Error::OutOfTime => {
                        run.wait(now, now, reason, "The invocation ran out of time.")
                            .await
                    }
                    _ => {
                        run.wait(now, later(now, LOOK_AGAIN), reason, "You interrupted it.")
                            .await
                    }
                };
                run.report(rulings, outcomes).await
            }
            Err(error) if error.passes() && !job.is_by_hand() && !job.read_only => {
                let backoff = run.back_off(&error);
                let why = format!("AWS is too busy to answer ({}).", backoff.answer);
                let rulings = run.wait(backoff.since, backoff.until, QUEUED, &why).await;
                run.report(rulings, outcomes).await
            }
            Err(error) if run.is_secret() => {
                run.report(Err(error.without_message()), outcomes).await
            }
            rulings => run.report(rulings, outcomes).await,
        }
    }

    /// A slow clock sees a lease that has run out, so a person's is checked by a read first.
    async fn why_leased(&self, job: &Job<K>) -> Error {
        let offset = self.clock.offset();
        if job.is_by_hand() {
            // Any answer has the time, even a denial.
            let _ = self.driver.list(None).await;
        }
        if self.clock.offset() == offset {
            Error::Contended
        } else {
            Error::ClockSet
        }
    }
}

impl<'a, K: Rules> Run<'a, K> {
    pub(super) fn new(engine: &'a Engine<K>, job: &'a Job<K>, record: OpenRecord<'a, K>) -> Self {
        Self {
            engine,
            job,
            record,
            refused: Vec::new(),
            judged: None,
        }
    }

    /// Takes steps until the rules ask for none that we may take, and returns their last word.
    pub(super) async fn converge(&mut self) -> Result<Vec<Ruling<K::Step>>> {
        let (engine, job) = (self.engine, self.job);
        if let Some(ignored) = self.ignored() {
            return self.gate(vec![ignored]).await;
        }
        let mut lags = LAGS.into_iter();
        let (mut before, mut was_stale) = (None, false);
        let offset = engine.clock.offset();
        let mut parts = 0;
        for round in 0.. {
            if round >= MOST_ROUNDS + parts {
                break;
            }
            let notes = self.record.notes().to_vec();
            let unnamed = self.record.unnamed(&job.unnamed).await?;
            let repairs = self.record.work.repairs.clone();
            let context = Context {
                kind: K::MANIFEST.name,
                name: job.name(),
                place: engine.ledger.place(),
                notes: &notes,
                unnamed: &unnamed,
                repairs: &repairs,
                settings: &engine.settings,
                now: engine.clock.now(),
                sweep: job.trigger.source == TriggerType::Sweep,
                read_only: job.read_only,
                is_shown: job.is_shown,
                manual: job.manual.as_ref(),
                desired: job.desired.as_ref(),
            };
            let observed = engine
                .driver
                .observe(&context, &self.record.work.memory, before.take());
            let observed = job.call(engine.in_time(observed)).await;
            // The lease and the context were judged by a wrong clock, but nothing is written yet.
            if round == 0 && engine.clock.offset() != offset {
                return Err(Error::ClockSet);
            }
            let Some(mut live) = observed? else {
                return self.gone().await;
            };

            if let Some(since) = self.read_back(&live).filter(|_| !job.read_only) {
                let Some(lag) = lags.next() else {
                    let until = later(context.now, LOOK_AGAIN);
                    let summary = "AWS accepted the write, but does not show it yet.";
                    return self.wait(since, until, READING_BACK, summary).await;
                };
                engine.clock.sleep(lag).await;
                continue;
            }

            let findings = self.decide(&context, &mut live).await?;
            if job.is_by_hand() && !findings.iter().any(|f| covers(&job.resource, &f.resource)) {
                return Err(self.no_such_part(&findings));
            }
            parts = findings.len();
            self.judged.get_or_insert(context.now);
            let mut rulings = self.gate(findings).await?;
            let Some(ruling) = rulings
                .iter_mut()
                .find(|ruling| ruling.is_go() && !job.read_only)
            else {
                return Ok(rulings);
            };
            match self.take_step(&ruling.finding, &live, &context).await {
                Ok(Applied::Made) => {
                    let has_no_news = self.record.notes() == notes;
                    (before, was_stale) = (has_no_news.then_some(live), false);
                }
                Ok(Applied::Void) => {}
                Ok(Applied::Stale) if was_stale => return Err(Error::Slow(FRESH.as_secs())),
                Ok(Applied::Stale) => was_stale = true,
                Ok(Applied::Busy(backoff)) => {
                    let why = format!("AWS is too busy for its repair ({}).", backoff.answer);
                    let wait = |r: &mut Ruling<_>| r.queue(backoff.since, backoff.until, &why);
                    rulings.iter_mut().for_each(wait);
                    return Ok(rulings);
                }
                Ok(Applied::NotBefore(turn)) => {
                    let why = "Its repair is queued behind others, to spare the account's quota.";
                    let wait = |r: &mut Ruling<_>| r.queue(context.now, turn, why);
                    rulings.iter_mut().for_each(wait);
                    return Ok(rulings);
                }
                Err(Error::Outdated(error)) => engine.clock.sleep(lags.next().ok_or(*error)?).await,
                Err(error) => return Err(error),
            }
        }
        Err(Error::Restless(MOST_ROUNDS))
    }

    /// An ignored resource is not even read, so the list also silences one that we may not read.
    fn ignored(&self) -> Option<Finding<K::Step>> {
        let scope = Scope::of(&self.engine.settings, &[self.job.name()], &Tags::new());
        let cause = self.record.notes().iter().map(|note| note.arrived).max();
        (scope.mode == Mode::Off).then(|| Finding::on(self.job.name(), scope).caused(cause))
    }

    async fn gone(&mut self) -> Result<Vec<Ruling<K::Step>>> {
        if self.job.is_by_hand() {
            return Err(self.engine.not_found(&self.job.resource));
        }
        self.record.gone = true;
        self.record.work.memory = K::Memory::default();
        self.record.work.repairs.clear();
        let gone = self
            .unscoped()
            .is(Verdict::Skipped, NOT_FOUND, "It no longer exists.");
        self.gate(vec![gone]).await
    }

    fn unscoped(&self) -> Finding<K::Step> {
        Finding::on(self.job.name(), Scope::new(Mode::Report, ""))
    }

    fn no_such_part(&self, findings: &[Finding<K::Step>]) -> Error {
        let parts = findings.iter().filter_map(|f| f.resource.split_once('/'));
        let parts = Vec::from_iter(parts.map(|(_, part)| part)).join(", ");
        match self.job.resource.split_once('/') {
            Some((whole, part)) if !parts.is_empty() => Error::NotFound(format!(
                "{} {whole} has no {part}; it has {parts}",
                K::MANIFEST.name,
                part = quoted(part)
            )),
            _ => self.engine.not_found(&self.job.resource),
        }
    }

    /// Leaves everything undecided, so that the next run reads back what was begun.
    async fn wait(
        &mut self,
        since: Timestamp,
        until: Timestamp,
        reason: Reason,
        why: &str,
    ) -> Result<Vec<Ruling<K::Step>>> {
        let finding = self
            .unscoped()
            .is(Verdict::Wait { since, until }, reason, why);
        self.gate(vec![finding]).await
    }

    pub(super) fn is_secret(&self) -> bool {
        self.job.secret || self.record.work.secret
    }

    /// Handed-in content comes from a person, and no call is behind it.
    pub(super) fn evidence(&self, finding: &Finding<K::Step>) -> Evidence {
        finding
            .evidence
            .clone()
            .unwrap_or_else(|| match self.job.desired {
                Some(_) => Evidence::default(),
                None => {
                    Evidence::of_last_calls(self.record.notes(), run_gap(&self.engine.settings))
                }
            })
    }
}
