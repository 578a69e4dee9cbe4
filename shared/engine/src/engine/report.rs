//! The end of a run: outcomes are made, stored as pending, published, and only then let go.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::covers;
use aftercare_rules::reason::{BUSY, IN_ORDER, PLAN_CHANGED, QUEUED, WAIT_EXPIRED};
use aftercare_rules::{Next, Result, Rules, Status, Verdict, later};
use jiff::Timestamp;

use super::gate::Ruling;
use super::job::Job;
use super::run::{LOOK_AGAIN, Run};
use super::{Engine, Resume};
use crate::ledger::record::{Attempt, Open};
use crate::{Outcome, StepReport, Trigger, TriggerType};

const LONGEST_WAIT: Duration = Duration::from_secs(3600);

/// What each finding is about, by its outcome's id.
type Subjects = BTreeMap<String, String>;

impl<K: Rules> Run<'_, K> {
    pub(super) async fn report(
        &mut self,
        rulings: Result<Vec<Ruling<K::Step>>>,
        outcomes: &mut Vec<Outcome>,
    ) -> Result<()> {
        let (engine, job) = (self.engine, self.job);
        let mut due = None;
        let failed = rulings.is_err();
        let is_queued = rulings.iter().flatten().any(|r| r.finding.reason == QUEUED);
        let mut evidence = BTreeMap::new();
        let said = match rulings {
            Ok(rulings) => Vec::from_iter(rulings.into_iter().map(|ruling| {
                let is_kept = ruling.status.is_some_and(Status::is_finding) && !job.read_only;
                let behind = is_kept.then(|| self.evidence(&ruling.finding));
                let said = self.outcome(ruling, &mut due);
                evidence.extend(behind.map(|behind| (said.0.id.clone(), behind)));
                said
            })),
            Err(error) => {
                let mut failure = engine.failure(Some(job.name()), &job.trigger, &error);
                if job.is_unattended() && error.missing_permission().is_some() {
                    engine.tell_cause(&mut failure, &error).await;
                }
                vec![(failure, error.subject())]
            }
        };
        let subjects = said
            .iter()
            .map(|(o, subject)| (o.id.clone(), subject.clone()));
        let subjects: Subjects = subjects.collect();
        let mut found: Vec<_> = said.into_iter().map(|(outcome, _)| outcome).collect();
        // Someone who asked about one part need not hear that the whole is fine, or not ours.
        let is_quiet = |o: &Outcome| matches!(o.status, Status::Healthy | Status::Skipped);
        if found
            .iter()
            .any(|outcome| outcome.resource.as_ref() == Some(&job.resource))
        {
            found.retain(|o| {
                !is_quiet(o)
                    || o.resource
                        .as_ref()
                        .is_some_and(|r| covers(&job.resource, r))
            });
        }
        if job.read_only {
            *outcomes = without_empty_words(found);
            return Ok(());
        }

        if !failed && !is_queued && job.resource == job.name() {
            self.record.work.backoff = None;
        }
        let inherited = self.record.work.pending.len();
        let ended = self.end_attempts(&mut found, failed);
        // A request about content says nothing of the resource's other findings.
        let closed = if job.desired.is_none() {
            self.open_findings(&mut found, &subjects);
            self.close_findings(&found, &ended, failed)
        } else {
            let failures = found.iter().filter(|o| o.status == Status::Failed);
            self.record
                .work
                .pending
                .extend(failures.cloned().map(Into::into));
            Vec::new()
        };
        *outcomes = without_empty_words([ended, closed, found].concat());

        let (work, now) = (&mut self.record.work, engine.clock.now());
        if !failed && job.desired.is_none() && job.resource == job.name() {
            work.due = due.map(|wait: Wait| wait.until);
            if due.is_none() {
                (work.resume_at, work.reserved_turn) = (None, None);
            }
        }
        work.changed_by_hand &= job.manual.is_some();
        let mut result = Ok(());
        if !work.pending.is_empty() || !work.backlog.is_empty() {
            for pending in &work.pending {
                let id = &pending.outcome.id;
                let behind = evidence.remove(id).unwrap_or_default();
                engine.ledger.save_evidence(id, behind, now).await?;
            }
            self.record.save(now).await?;
            result = self.publish_pending(inherited).await;
        }
        if let Some(wait) = due {
            result = result.and(self.come_back(wait).await);
        }
        if job.trigger.source == TriggerType::Sweep && self.record.work.is_unfinished() {
            self.record.work.swept = Some(now);
        }
        if !failed && job.is_unattended() && self.record.needs_writing() {
            self.record.work.judged = self.judged.max(self.record.work.judged);
        }
        result.and(self.record.release(engine.clock.now()).await)
    }

    /// The outcome, and its subject.
    fn outcome(&self, ruling: Ruling<K::Step>, due: &mut Option<Wait>) -> (Outcome, String) {
        let Ruling { finding, status } = ruling;
        let steps = StepReport::plan(&finding);
        let mut subject = finding.subject;
        let (engine, now) = (self.engine, self.engine.clock.now());
        let outcome = engine.outcome(Some(&finding.resource), &self.job.trigger);
        let mut outcome = outcome.says(
            status.unwrap_or(Status::WouldRepair),
            finding.reason,
            finding.summary,
        );
        (outcome.steps, outcome.next, outcome.change) = (steps, finding.next, finding.change);
        outcome.name = finding.scope.alias;
        outcome.undoes.clone_from(&self.job.undoes);
        // A part's diff has names, and no content.
        if let Some(change) = &mut outcome.change {
            let is_whole = finding.resource == self.job.name();
            change.secret = is_whole && self.is_secret() && !self.job.show_secrets;
        }
        match finding.verdict {
            Verdict::Repair(_) => {
                outcome.planned = status.is_none();
                if outcome.planned && self.job.manual.is_none() {
                    let words = ["repair", K::MANIFEST.name, &finding.resource];
                    outcome = outcome.then(Next::run(
                        "Repair it now.",
                        engine.ledger.place(),
                        &words,
                        &[],
                    ));
                }
            }
            Verdict::Wait { since, until } => {
                let since = since.min(self.job.resumed_since.unwrap_or(since));
                let expired = now > later(since, LONGEST_WAIT);
                if expired {
                    subject.clear();
                    let summary =
                        format!("{} It has been waiting for over an hour.", outcome.summary);
                    outcome = outcome.says(Status::Attention, WAIT_EXPIRED, summary);
                    outcome.next = Some(Next::advice(
                        "Find what keeps it busy. Every sweep looks at it again.",
                    ));
                }
                if due.is_none_or(|earlier| until < earlier.until) {
                    *due = Some(Wait { until, expired });
                }
            }
            _ => {}
        }
        (outcome, subject)
    }

    /// Gives an outcome to each attempt that is finished, or that nothing will carry on. The steps
    /// of any other are told with what has stopped it.
    fn end_attempts(&mut self, found: &mut Vec<Outcome>, failed: bool) -> Vec<Outcome> {
        let (work, job, place) = (&mut self.record.work, self.job, self.engine.ledger.place());
        // The queue retries a failure, but it has no person's content to retry with.
        let is_given_up = |attempt: &Attempt<K::Step>| {
            failed && job.desired.is_some() && attempt.has_given_goal() && attempt.is_certain()
        };
        let ends = work.attempts.extract_if(.., |attempt| {
            let undecided = failed
                || work.backoff.is_some()
                || !job.concerns(attempt.resource())
                || is_waiting(found, attempt.resource());
            attempt.is_finished() || !undecided || is_given_up(attempt)
        });
        let (ends, now): (Vec<_>, _) = (ends.collect(), self.engine.clock.now());
        for attempt in ends.iter().filter(|a| !a.is_finished() && a.has_repaired()) {
            work.note_repair(attempt, now);
        }
        let mut entries = Vec::new();
        for attempt in &ends {
            let failure = found.pop_if(|_| is_given_up(attempt) && !attempt.is_finished());
            let is_in_order = found
                .iter()
                .any(|o| o.reason == IN_ORDER && o.resource.as_deref() == Some(attempt.resource()));
            entries.push(match failure {
                Some(failure) => attempt.fail(&failure, place),
                None => attempt.close(now, is_in_order && job.desired.is_none(), place),
            });
        }
        for attempt in work.attempts.iter().filter(|a| job.concerns(a.resource())) {
            let is_stop = |o: &&mut Outcome| {
                matches!(o.status, Status::Failed | Status::Waiting)
                    && (o.resource.as_ref()).is_some_and(|stop| covers(stop, attempt.resource()))
            };
            if let Some(stop) = found.iter_mut().rfind(is_stop) {
                attempt.tell_so_far(stop, place);
            }
        }
        let outcomes: Vec<_> = entries.iter().map(|entry| entry.outcome.clone()).collect();
        // Readers take a repair to close its finding, so one that still stands must open again.
        let repaired = || outcomes.iter().filter(|o| o.status == Status::Repaired);
        (work.open).retain(|open| !repaired().any(|outcome| is_about(outcome, open)));
        work.pending.extend(entries);
        outcomes
    }

    /// A finding is published once, and keeps that outcome's id while it stays the same.
    fn open_findings(&mut self, found: &mut [Outcome], subjects: &Subjects) {
        let work = &mut self.record.work;
        // A missing permission is told once for the kind, unless it has left a repair half made.
        let is_its_own = |outcome: &&mut Outcome| {
            outcome.status.is_finding() && (!outcome.is_left_to_sweeps || outcome.next.is_some())
        };
        for outcome in found.iter_mut().filter(is_its_own) {
            let opened = Open {
                id: outcome.id.clone(),
                resource: outcome.resource.clone().unwrap_or_default(),
                reason: outcome.reason.clone(),
                status: outcome.status,
                subject: subjects.get(&outcome.id).cloned(),
            };
            let same = |open: &&mut Open| {
                is_about(outcome, open)
                    && open.status == opened.status
                    && (open.subject.is_none() || open.subject == opened.subject)
            };
            if let Some(open) = work.open.iter_mut().find(same) {
                outcome.id.clone_from(&open.id);
                open.subject = opened.subject;
            } else {
                work.open.retain(|open| !is_about(outcome, open));
                work.open.push(opened);
                work.pending.push(outcome.clone().into());
            }
        }
    }

    /// Closes the findings that are gone. A repair says so for itself.
    fn close_findings(
        &mut self,
        found: &[Outcome],
        ended: &[Outcome],
        failed: bool,
    ) -> Vec<Outcome> {
        let (work, job) = (&mut self.record.work, self.job);
        let gone = work.open.extract_if(.., |open| {
            let is_put_off = |o: &Outcome| {
                o.reason == PLAN_CHANGED && o.resource.as_ref() == Some(&open.resource)
            };
            let undecided = failed
                || !job.concerns(&open.resource)
                || is_waiting(found, &open.resource)
                || found.iter().any(is_put_off);
            !undecided
                && !found
                    .iter()
                    .any(|o| is_about(o, open) && o.status.is_finding())
        });
        let mut closed = Vec::new();
        for open in gone.filter(|open| !ended.iter().any(|outcome| is_about(outcome, open))) {
            let outcome =
                (self.engine).closing(Some(&open.resource), &open.reason, &open.id, &job.trigger);
            work.pending.push(outcome.clone().into());
            closed.extend((!found.iter().any(|found| is_about(found, &open))).then_some(outcome));
        }
        closed
    }

    async fn come_back(&mut self, wait: Wait) -> Result<()> {
        let (job, now) = (self.job, self.engine.clock.now());
        let resumed = job.resumed_since.is_some();
        // One message on its way serves every event that follows, but carries no manual repair.
        let is_expected = job.has_successor(&self.record, now, wait.until);
        // Each refused write has an event, which must not start a new chain.
        let is_over = wait.expired && (resumed || self.record.work.backoff.is_some());
        if is_expected || is_over {
            return Ok(());
        }
        if self.engine.send_resume(job, wait.until).await? && job.manual.is_none() {
            self.record.work.resume_at = Some(wait.until);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
struct Wait {
    until: Timestamp,
    /// The chain of resume messages ends here, since Lambda's own loop detection is off.
    expired: bool,
}

impl<K: Rules> Engine<K> {
    /// The outcome that closes the finding with this id.
    pub(super) fn closing(
        &self,
        resource: Option<&str>,
        reason: &str,
        id: &str,
        trigger: &Trigger,
    ) -> Outcome {
        Outcome {
            reason: reason.into(),
            summary: format!("This finding (outcome {id}) no longer stands."),
            ..self.outcome(resource, trigger)
        }
    }

    /// Leaves the resource to the worker that has it, and asks to come back.
    pub(super) async fn stand_back(&self, job: &Job<K>) -> Result<Outcome> {
        let outcome = self.outcome(Some(&job.resource), &job.trigger);
        if job
            .resumed_since
            .is_none_or(|since| self.clock.now() <= later(since, LONGEST_WAIT))
        {
            self.send_resume(job, later(self.clock.now(), LOOK_AGAIN))
                .await?;
        }
        Ok(outcome.says(
            Status::Waiting,
            BUSY,
            "Another worker is at this resource. If it was killed, its lease ends within a minute.",
        ))
    }

    async fn send_resume(&self, job: &Job<K>, due: Timestamp) -> Result<bool> {
        let resume = Resume {
            resource: job.resource.clone(),
            since: job.resumed_since.unwrap_or_else(|| self.clock.now()),
            due: Some(due),
            trigger: job.trigger.clone(),
            manual: job.manual.clone(),
            undo: job.undoes.clone(),
        };
        self.outbox.resume(&resume, self.clock.until(due)).await
    }
}

fn is_about(outcome: &Outcome, open: &Open) -> bool {
    outcome.resource.as_ref() == Some(&open.resource) && outcome.reason == open.reason
}

fn is_waiting(found: &[Outcome], resource: &str) -> bool {
    let mut waiting = found
        .iter()
        .filter(|outcome| outcome.status == Status::Waiting);
    waiting.any(|outcome| {
        outcome
            .resource
            .as_ref()
            .is_some_and(|waits| covers(waits, resource))
    })
}

/// Drops "all is in order" for a resource that has something else said about it.
fn without_empty_words(outcomes: Vec<Outcome>) -> Vec<Outcome> {
    let is_empty = |outcome: &Outcome| outcome.reason == IN_ORDER;
    let said = outcomes
        .iter()
        .filter(|outcome| !is_empty(outcome) && outcome.status != Status::Skipped);
    let said: Vec<_> = said.map(|outcome| outcome.resource.clone()).collect();
    let kept = outcomes
        .into_iter()
        .filter(|outcome| !is_empty(outcome) || !said.contains(&outcome.resource));
    kept.collect()
}
