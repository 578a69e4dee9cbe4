//! The end of a run: outcomes are made, stored as pending, published, and only then let go.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::covers;
use aftercare_rules::reason::{
    BUSY, IN_ORDER, OVERTAKEN, PLAN_CHANGED, QUEUED, UNFINISHED, WAIT_EXPIRED,
};
use aftercare_rules::{Evidence, Next, Result, Rules, Status, Verdict, later};
use jiff::Timestamp;

use super::findings::Subjects;
use super::gate::Ruling;
use super::job::Job;
use super::run::{LOOK_AGAIN, Run};
use super::{Engine, Resume};
use crate::ledger::record::Attempt;
use crate::{Outcome, StepReport, TriggerType};

const LONGEST_WAIT: Duration = Duration::from_secs(3600);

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
                let is_finding = ruling.status.is_some_and(Status::is_finding);
                let behind = is_finding.then(|| self.evidence(&ruling.finding));
                let mut said = self.outcome(ruling, &mut due);
                said.0.caused_by = behind.as_ref().and_then(Evidence::last_actor);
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
        self.record.work.name_a_selftests(&mut found);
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
            self.recognise_findings(&mut found, &subjects);
            *outcomes = without_empty_words(found);
            return Ok(());
        }

        if !failed && !is_queued && job.resource == job.name() {
            self.record.work.backoff = None;
        }
        let inherited = self.record.work.pending.len();
        let ended = self.end_attempts(&mut found, failed);
        // The rules judged against the repair before the one that has just ended half done.
        if job.is_unattended()
            && ended.iter().any(|outcome| outcome.reason == UNFINISHED)
            && found.iter().any(|outcome| outcome.reason == OVERTAKEN)
        {
            let (until, expired) = (later(engine.clock.now(), LOOK_AGAIN), false);
            due.get_or_insert(Wait { until, expired });
        }
        // A request about content says nothing of the resource's other findings.
        let closed = if job.desired.is_none() {
            self.open_findings(&mut found, &subjects);
            self.close_findings(&found, &ended, failed)
        } else {
            // Whoever was answered `waiting` hears of a refusal in no other way.
            let news = found.iter().filter(|o| match job.resumed_since {
                Some(_) => o.status.is_finding(),
                None => o.status == Status::Failed,
            });
            (self.record.work.pending).extend(news.cloned().map(Into::into));
            Vec::new()
        };
        *outcomes = without_empty_words([ended, closed, found].concat());
        self.summarise_pending(inherited).await?;

        let (work, now) = (&mut self.record.work, engine.clock.now());
        let is_put_off = outcomes.iter().any(|it| it.reason == PLAN_CHANGED);
        if !failed && !is_put_off && job.desired.is_none() && job.resource == job.name() {
            work.due = due.map(|wait: Wait| wait.until);
            if due.is_none() {
                (work.resume_at, work.reserved_turn) = (None, None);
            }
        }
        work.changed_by_hand &= job.manual.is_some();
        let mut result = Ok(());
        if !work.pending.is_empty() || !work.backlog.is_empty() || work.has_unlisted_news() {
            for pending in &work.pending {
                let id = &pending.outcome.id;
                let behind = evidence.remove(id).unwrap_or_default();
                engine.ledger.save_evidence(id, behind, now).await?;
            }
            self.record.save(now).await?;
            result = engine.update_list(&mut self.record).await;
            result = self.publish_pending(inherited).await.and(result);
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
        if outcome.status.is_finding() {
            outcome.severity = finding.severity;
        }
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
                    outcome.next = Some(Next::advice(match self.job.desired {
                        Some(_) => "Find what keeps it busy, and then ask again.",
                        None => "Find what keeps it busy. Every sweep looks at it again.",
                    }));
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
        // Readers take a repair to close its finding, so one that still stands must open again.
        let ended = entries.iter_mut().map(|entry| &mut entry.outcome);
        for repair in ended.filter(|outcome| outcome.status == Status::Repaired) {
            repair.closes = work.end_finding(repair).map(|open| open.closed());
        }
        let outcomes: Vec<_> = entries.iter().map(|entry| entry.outcome.clone()).collect();
        work.pending.extend(entries);
        outcomes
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

pub(super) fn is_waiting(found: &[Outcome], resource: &str) -> bool {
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
