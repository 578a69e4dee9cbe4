//! A finding is published when it opens, when its facts change, and when it closes.

use std::collections::BTreeMap;

use aftercare_rules::reason::{PLAN_CHANGED, WAIT_EXPIRED};
use aftercare_rules::{Result, Rules, Severity, covers};
use jiff::Timestamp;

use super::Engine;
use super::report::is_waiting;
use super::run::Run;
use crate::drill::Selftest;
use crate::ledger::Open;
use crate::ledger::record::{OpenRecord, Work};
use crate::{Closed, Outcome, Trigger};

/// What each finding is about, by its outcome's id.
pub(super) type Subjects = BTreeMap<String, String>;

impl Open {
    /// Whether `outcome` is this very finding, so that there is nothing new to tell. The end of an
    /// acknowledgement is news.
    fn is_still(&self, outcome: &Outcome, subject: Option<&String>, now: Timestamp) -> bool {
        // A frozen stage is a warning whenever the other stages are behind for a moment too.
        let is_muted = self.ack.is_some() && outcome.severity < Severity::Critical;
        self.is_about(outcome)
            && self.status == outcome.status
            && self.subject.as_ref().is_none_or(|its| Some(its) == subject)
            && (is_muted || self.severity.is_none_or(|its| its == outcome.severity))
            && self.ack.as_ref().is_none_or(|ack| ack.term.holds(now))
    }
}

impl<M, S> Work<M, S> {
    /// Takes out the open finding of this outcome's resource and reason.
    pub(super) fn end_finding(&mut self, outcome: &Outcome) -> Option<Open> {
        let position = self.open.iter().position(|open| open.is_about(outcome))?;
        self.ended.push(self.open[position].id.clone());
        Some(self.open.remove(position))
    }

    /// Keeps a selftest's outcomes silent, also those that come of no successful read.
    pub(super) fn name_a_selftests(&mut self, found: &mut [Outcome]) {
        if let Some(name) = found.iter().find_map(|outcome| outcome.name.as_deref()) {
            self.selftest = Selftest::behind(name).map(Into::into);
        }
        for outcome in found.iter_mut().filter(|outcome| outcome.name.is_none()) {
            outcome.name.clone_from(&self.selftest);
        }
    }

    pub(super) fn has_unlisted_news(&self) -> bool {
        !self.ended.is_empty() || self.open.iter().any(|open| !open.is_listed)
    }
}

impl<K: Rules> Run<'_, K> {
    /// Adds to each finding what the record knows of it.
    pub(super) fn recognise_findings(&self, found: &mut [Outcome], subjects: &Subjects) {
        let now = self.engine.clock.now();
        for outcome in found.iter_mut().filter(|it| it.status.is_finding()) {
            let mut open = self.record.work.open.iter();
            if let Some(open) = open.find(|open| open.is_about(outcome)) {
                outcome.since = open.since();
                // Whoever asks for a repair must hear that it was not made.
                outcome.acknowledged = self.job.manual.is_none()
                    && open.ack.is_some()
                    && open.is_still(outcome, subjects.get(&outcome.id), now);
            }
        }
    }

    /// A finding is published once, and keeps that outcome's id while it stays the same.
    pub(super) fn open_findings(&mut self, found: &mut [Outcome], subjects: &Subjects) {
        self.recognise_findings(found, subjects);
        let (work, now) = (&mut self.record.work, self.engine.clock.now());
        let is_its_own = |outcome: &&mut Outcome| {
            outcome.status.is_finding()
                // Only whoever approved the old plan needs to hear that.
                && outcome.reason != PLAN_CHANGED
                // A missing permission is told once for the kind, unless it has left a repair half made.
                && (!outcome.is_left_to_sweeps || outcome.next.is_some())
        };
        for outcome in found.iter_mut().filter(is_its_own) {
            let (subject, severity) = (subjects.get(&outcome.id), Some(outcome.severity));
            let mut open = work.open.iter_mut();
            if let Some(open) = open.find(|open| open.is_still(outcome, subject, now)) {
                outcome.id.clone_from(&open.id);
                open.is_listed &= open.severity == severity;
                (open.subject, open.severity) = (subject.cloned(), severity);
                continue;
            }
            let earlier = work.end_finding(outcome).map(|open| open.closed().severity);
            outcome.since.get_or_insert(outcome.time);
            work.open.push(Open {
                id: outcome.id.clone(),
                resource: outcome.resource.clone().unwrap_or_default(),
                reason: outcome.reason.clone(),
                status: outcome.status,
                subject: subject.cloned(),
                severity,
                gravest: severity.max(earlier),
                since: outcome.since,
                ack: None,
                is_listed: false,
            });
            work.pending.push(outcome.clone().into());
        }
    }

    /// Closes the findings that are gone. A repair says so for itself.
    pub(super) fn close_findings(
        &mut self,
        found: &[Outcome],
        ended: &[Outcome],
        failed: bool,
    ) -> Vec<Outcome> {
        let (work, job) = (&mut self.record.work, self.job);
        let gone = work.open.extract_if(.., |open| {
            let is_put_off = |o: &Outcome| {
                let resource = o.resource.as_deref().unwrap_or_default();
                o.reason == PLAN_CHANGED && resource == open.resource
                    || o.reason == WAIT_EXPIRED && covers(resource, &open.resource)
            };
            let undecided = failed
                || !job.concerns(&open.resource)
                || is_waiting(found, &open.resource)
                || found.iter().any(is_put_off);
            !undecided && !(found.iter()).any(|o| open.is_about(o) && o.status.is_finding())
        });
        let mut closed = Vec::new();
        for open in gone {
            work.ended.push(open.id.clone());
            if ended.iter().any(|outcome| open.is_about(outcome)) {
                continue;
            }
            let resource = Some(&*open.resource);
            let mut outcome =
                (self.engine).closing(resource, &open.reason, open.closed(), &job.trigger);
            let named = found.iter().find(|it| it.resource.as_deref() == resource);
            outcome.name = (named.and_then(|it| it.name.clone())).or(work.selftest.clone());
            work.pending.push(outcome.clone().into());
            closed.extend((!found.iter().any(|found| open.is_about(found))).then_some(outcome));
        }
        closed
    }
}

impl<K: Rules> Engine<K> {
    pub(super) fn closing(
        &self,
        resource: Option<&str>,
        reason: &str,
        closed: Closed,
        trigger: &Trigger,
    ) -> Outcome {
        Outcome {
            reason: reason.into(),
            summary: format!("This finding (outcome {}) no longer stands.", closed.id),
            closes: Some(closed),
            ..self.outcome(resource, trigger)
        }
    }

    /// Brings the list of open findings into line with a record that has been saved.
    pub(super) async fn update_list(&self, record: &mut OpenRecord<'_, K>) -> Result<()> {
        let work = &mut record.work;
        for open in work.open.iter_mut().filter(|open| !open.is_listed) {
            let mut pending = work.pending.iter().map(|entry| &entry.outcome);
            let at_hand = pending.find(|outcome| outcome.id == open.id).cloned();
            let finding = self.ledger.in_full(K::MANIFEST, open, at_hand).await?;
            self.ledger.list(&finding).await?;
            open.is_listed = true;
        }
        while let Some(id) = work.ended.last() {
            self.ledger.unlist(id, self.clock.now()).await?;
            work.ended.pop();
        }
        Ok(())
    }
}
