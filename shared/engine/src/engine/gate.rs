//! The guards between a finding and a write. Every path and every kind passes through here.

use std::fmt::Display;

use crate::StepReport;
use aftercare_rules::reason::{DRY_RUN, NOT_RETROACTIVE, OFF, PAUSED, PLAN_CHANGED, QUEUED};
use aftercare_rules::{Finding, Mode, Next, Result, Rules, Severity, Status, Verdict};
use aftercare_rules::{Reason, covers, whole};
use jiff::Timestamp;

use super::run::Run;
use crate::ledger::Pause;
use crate::pause::way_out;

/// Stands for a resource and all its parts, since its `off` covers them.
const EVERY_PART: &str = "*";
const MOST_PASSED_OVER: usize = 200;

/// A finding, and what the guards made of it.
pub(super) struct Ruling<S> {
    pub(super) finding: Finding<S>,
    /// `None` for a repair that may go ahead.
    pub(super) status: Option<Status>,
}

impl<S> Ruling<S> {
    fn stopped(mut finding: Finding<S>, status: Status, why: &str, next: Option<Next>) -> Self {
        finding.summary = format!("{} {why}", finding.summary).trim().into();
        finding.next = match (next, finding.next) {
            (Some(next), Some(advice)) if advice.command.is_none() => {
                let text = format!("{} {}", next.text, advice.text);
                Some(Next { text, ..next })
            }
            (next, own) => next.or(own),
        };
        let status = Some(status);
        Self { finding, status }
    }

    /// Another guard needs another cure, so the finding is published again.
    fn by(mut self, guard: impl Display) -> Self {
        self.finding.subject = format!("{} {guard}", self.finding.subject);
        self
    }

    fn as_it_is(finding: Finding<S>, status: Status) -> Self {
        Self::stopped(finding, status, "", None)
    }

    fn held(finding: Finding<S>, reason: Reason, why: &str, next: Option<Next>) -> Self {
        let verdict = Verdict::Attention;
        let finding = Finding {
            verdict,
            reason,
            ..finding
        };
        Self::stopped(finding, Status::Attention, why, next)
    }

    pub(super) fn is_go(&self) -> bool {
        self.status.is_none()
    }

    pub(super) fn queue(&mut self, since: Timestamp, until: Timestamp, why: &str) {
        if self.is_go() {
            let summary = format!("{} {why}", self.finding.summary);
            self.finding = self
                .finding
                .is(Verdict::Wait { since, until }, QUEUED, summary);
            self.status = Some(Status::Waiting);
        }
    }
}

impl<K: Rules> Run<'_, K> {
    /// Rules on findings in order. A kind lists a resource before its parts.
    pub(super) async fn gate(
        &mut self,
        mut findings: Vec<Finding<K::Step>>,
    ) -> Result<Vec<Ruling<K::Step>>> {
        findings.retain(|finding| self.job.concerns(&finding.resource));
        let repairs = |finding: &Finding<K::Step>| matches!(finding.verdict, Verdict::Repair(_));
        let pauses = if findings.iter().any(repairs) {
            self.engine
                .ledger
                .pauses_in_force(self.engine.clock.now())
                .await?
        } else {
            Vec::new()
        };
        let mut rulings: Vec<Ruling<K::Step>> = Vec::new();
        // A part is not repaired while the repair of the whole is stopped.
        let mut blocker: Option<(Reason, Status)> = None;
        for finding in findings {
            let finding = self.job.with_the_stacks_word(finding);
            self.note_passing_over(&finding);
            let repairs_whole = repairs(&finding) && finding.resource == self.job.name();
            let mut ruling = self.rule(finding, &pauses);
            if let (None, Some((reason, status))) = (ruling.status, blocker) {
                let why = format!(
                    "The repair of {} must come first ({reason}).",
                    self.job.name()
                );
                // One cause is one message, and that is about the whole.
                let mut finding = ruling.finding.rated(Severity::Info);
                if reason == PLAN_CHANGED {
                    finding.reason = reason;
                }
                ruling = Ruling::stopped(finding, status, &why, None).by(reason);
            }
            if repairs_whole {
                blocker = ruling.status.map(|status| (ruling.finding.reason, status));
            }
            let key = |r: &Ruling<K::Step>| (r.finding.resource.clone(), r.finding.reason);
            if !rulings.iter().any(|earlier| key(earlier) == key(&ruling)) {
                rulings.push(ruling);
            }
        }
        Ok(rulings)
    }

    fn rule(&self, finding: Finding<K::Step>, pauses: &[(Pause, bool)]) -> Ruling<K::Step> {
        if finding.scope.mode == Mode::Off {
            let off = finding.is(Verdict::Skipped, OFF, &finding.scope.why);
            return Ruling::as_it_is(off, Status::Skipped);
        }
        match finding.verdict {
            Verdict::Healthy => Ruling::as_it_is(finding, Status::Healthy),
            Verdict::Skipped => Ruling::as_it_is(finding, Status::Skipped),
            Verdict::Attention => Ruling::as_it_is(finding, Status::Attention),
            Verdict::Wait { .. } => Ruling::as_it_is(finding, Status::Waiting),
            Verdict::Unprompted if finding.scope.opted_in() => {
                Ruling::as_it_is(finding, Status::Attention)
            }
            Verdict::Unprompted => {
                let why = finding.scope.why.clone();
                Ruling::stopped(finding, Status::WouldRepair, &why, None).by("not-opted-in")
            }
            Verdict::Repair(_) => self.rule_on_repair(finding, pauses),
        }
    }

    fn rule_on_repair(
        &self,
        finding: Finding<K::Step>,
        pauses: &[(Pause, bool)],
    ) -> Ruling<K::Step> {
        let (kind, place) = (K::MANIFEST.name, self.engine.ledger.place());
        let by_hand = |text| {
            Some(Next::run(
                text,
                place,
                &["repair", kind, &finding.resource],
                &[],
            ))
        };
        if !finding.scope.opted_in() {
            let next = by_hand("Repair it by hand, and tag it aftercare=repair for next time.");
            let why = finding.scope.why.clone();
            return Ruling::stopped(finding, Status::WouldRepair, &why, next).by("not-opted-in");
        }
        if self.was_passed_over(&finding) {
            let next = by_hand("If it is still wanted, repair it by hand.");
            return Ruling::held(
                finding,
                NOT_RETROACTIVE,
                "That was so before it was opted in.",
                next,
            );
        }
        // On-call stops the automation first, and then goes back.
        let is_exempt = self.job.goes_back() && !finding.advances;
        if let Some((pause, is_stacks)) = pauses
            .iter()
            .find(|(pause, _)| !is_exempt && pause.covers(kind, &finding.resource))
        {
            let next = way_out(pause, *is_stacks, place);
            return Ruling::stopped(
                finding,
                Status::WouldRepair,
                "Repairs are paused.",
                Some(next),
            )
            .by(PAUSED);
        }
        if self.engine.settings.dry_run {
            let next = Next::advice(
                "To turn repairs on, set AFTERCARE_DRY_RUN (the stack's DryRun) to false.",
            );
            return Ruling::stopped(
                finding,
                Status::WouldRepair,
                "This is a dry run.",
                Some(next),
            )
            .by(DRY_RUN);
        }
        if !self.is_approved(&finding) {
            let next = Next::advice("Run the command again to see the new plan.");
            let why = "It changed after the plan was shown.";
            return Ruling::held(finding.rated(Severity::Info), PLAN_CHANGED, why, Some(next));
        }
        Ruling {
            finding,
            status: None,
        }
    }

    fn is_approved(&self, finding: &Finding<K::Step>) -> bool {
        self.job.approved.as_ref().is_none_or(|approved| {
            let is_agreed = |step| approved.iter().any(|agreed| agreed.allows(step));
            StepReport::plan(finding).iter().all(is_agreed)
        })
    }

    /// Opting in is not retroactive. An opt-in during the settle time is in time.
    fn note_passing_over(&mut self, finding: &Finding<K::Step>) {
        let passed = match finding.scope.mode {
            Mode::Off => true,
            Mode::Report => !matches!(finding.verdict, Verdict::Wait { .. }),
            Mode::Repair => false,
        };
        if let Some(cause) = finding.cause.filter(|_| passed) {
            let mut resource = finding.resource.clone();
            if finding.scope.mode == Mode::Off && resource == self.job.name() {
                resource = EVERY_PART.into();
            }
            let passed_over = &mut self.record.work.passed_over;
            let latest = passed_over.entry(resource).or_default();
            *latest = cause.max(*latest);
            if passed_over.len() > MOST_PASSED_OVER {
                // Parts come and go. Fold them into one mark, which errs towards not writing.
                let latest = passed_over.values().max().copied().unwrap_or(cause);
                *passed_over = [(EVERY_PART.into(), latest)].into();
            }
        }
    }

    fn was_passed_over(&self, finding: &Finding<K::Step>) -> bool {
        let manual = self.job.manual.as_ref().is_some_and(|manual| {
            covers(&manual.resource, &finding.resource)
                || whole(&manual.resource) == finding.resource
        });
        let passed_over = &self.record.work.passed_over;
        let passed = passed_over
            .get(&finding.resource)
            .max(passed_over.get(EVERY_PART));
        !manual && finding.cause.is_some_and(|cause| Some(&cause) <= passed)
    }
}
