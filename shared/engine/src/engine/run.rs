//! The reconcile loop for one resource: observe, read back, decide, take one step, and again.

use std::time::Duration;

use aftercare_rules::reason::{NOT_FOUND, READING_BACK};
use aftercare_rules::{
    Context, DesiredContent, Error, Evidence, Finding, ManualRepair, Mode, Note, Result, Rules,
    Scope, Tags, Verdict, later,
};
use aftercare_rules::{covers, run_gap, whole};
use jiff::Timestamp;

use super::Engine;
use super::apply::{Applied, FRESH};
use super::gate::Ruling;
use super::refusal::Refused;
use crate::clock::shifted;
use crate::ledger::record::OpenRecord;
use crate::{Interrupt, Outcome, StepReport, Trigger, TriggerType};

/// Far more than any plan has steps.
const MOST_ROUNDS: usize = 64;
/// Pauses for a read that lags a write. A longer lag is waited out through the queue.
const LAGS: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_millis(600),
    Duration::from_millis(1500),
];
pub(super) const LOOK_AGAIN: Duration = Duration::from_secs(10);

pub(super) struct Job<K: Rules> {
    /// What was asked about: a resource, or one part of it.
    pub(super) resource: String,
    pub(super) trigger: Trigger,
    pub(super) notes: Vec<Note<K::Fact>>,
    /// The batch's failures that name no resource, where the ledger did not get them.
    pub(super) unnamed: Vec<Note<K::Fact>>,
    pub(super) read_only: bool,
    pub(super) manual: Option<ManualRepair>,
    pub(super) desired: Option<DesiredContent<K::Step>>,
    /// The outcome that it takes back.
    pub(super) undoes: Option<String>,
    /// The content that it handles is secret.
    pub(super) secret: bool,
    pub(super) show_secrets: bool,
    pub(super) is_shown: bool,
    pub(super) approved: Option<Vec<StepReport>>,
    pub(super) interrupt: Interrupt,
    pub(super) resumed_since: Option<Timestamp>,
    /// Beside a stack, what its ledger makes of the same job.
    pub(super) stacks_findings: Vec<Finding<K::Step>>,
}

impl<K: Rules> Job<K> {
    pub(super) fn new(resource: &str, trigger: Trigger) -> Self {
        Self {
            resource: resource.into(),
            trigger,
            notes: Vec::new(),
            unnamed: Vec::new(),
            read_only: false,
            manual: None,
            desired: None,
            undoes: None,
            secret: false,
            show_secrets: false,
            is_shown: false,
            approved: None,
            interrupt: Interrupt::default(),
            resumed_since: None,
            stacks_findings: Vec::new(),
        }
    }

    /// The resource that has the record and the lease.
    pub(super) fn name(&self) -> &str {
        whole(&self.resource)
    }

    /// A job about one part leaves the other parts alone.
    pub(super) fn concerns(&self, resource: &str) -> bool {
        covers(&self.resource, resource) || resource == self.name()
    }

    pub(super) fn goes_back(&self) -> bool {
        self.desired.as_ref().is_some_and(DesiredContent::goes_back)
    }

    /// Only calls to the watched service may be cut short: a ledger write must be known to have ended.
    pub(super) async fn call<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = self.interrupt.unless_raised(call).await;
        answer.unwrap_or(Err(Error::Interrupted))
    }

    pub(super) fn is_by_hand(&self) -> bool {
        self.trigger.source == TriggerType::Manual && self.resumed_since.is_none()
    }
}

pub(super) struct Run<'a, K: Rules> {
    pub(super) engine: &'a Engine<K>,
    pub(super) job: &'a Job<K>,
    pub(super) record: OpenRecord<'a, K>,
    pub(super) refused: Vec<Refused>,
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
            let failure = self.failure(Some(&job.resource), &job.trigger, &error);
            if !job.read_only && !matches!(error, Error::NotFound(_)) {
                self.announce_failure(&failure).await;
            }
            outcomes.retain(|outcome| outcome.reason != failure.reason);
            outcomes.push(failure);
        }
        self.logged(outcomes)
    }

    pub(super) async fn try_run(&self, job: &Job<K>, outcomes: &mut Vec<Outcome>) -> Result<()> {
        let record = OpenRecord::open(&self.ledger, job.name(), &job.notes, job.read_only).await?;
        if !job.read_only && record.is_leased_by_another(self.clock.now()) {
            return Err(self.why_leased(job).await);
        }
        let mut run = Run::new(self, job, record);
        match run.converge().await {
            Err(error @ (Error::Contended | Error::ClockSet | Error::NotFound(_))) => Err(error),
            Err(Error::Interrupted) => {
                let rulings = run.interrupted().await;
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
        for round in 0..MOST_ROUNDS {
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
            let observed = job.call(observed).await;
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
                    let wait =
                        self.unscoped()
                            .is(Verdict::Wait { since, until }, READING_BACK, summary);
                    return self.gate(vec![wait]).await;
                };
                engine.clock.sleep(lag).await;
                continue;
            }

            let findings = self.decide(&context, &mut live).await?;
            if job.is_by_hand() && !findings.iter().any(|f| covers(&job.resource, &f.resource)) {
                return Err(self.no_such_part(&findings));
            }
            let mut rulings = self.gate(findings).await?;
            let Some(ruling) = rulings
                .iter_mut()
                .find(|ruling| ruling.is_go() && !job.read_only)
            else {
                return Ok(rulings);
            };
            match self.take_step(&ruling.finding, &live, &context).await {
                Ok(Applied::Made) => (before, was_stale) = (Some(live), false),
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
                "{} {whole} has no {part:?}; it has {parts}",
                K::MANIFEST.name
            )),
            _ => self.engine.not_found(&self.job.resource),
        }
    }

    /// Leaves everything undecided, so that the next run reads back what was begun.
    async fn interrupted(&mut self) -> Result<Vec<Ruling<K::Step>>> {
        let since = self.engine.clock.now();
        let until = later(since, LOOK_AGAIN);
        let (wait, reason) = (Verdict::Wait { since, until }, Error::Interrupted.reason());
        let finding = self.unscoped().is(wait, reason, "You interrupted it.");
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
