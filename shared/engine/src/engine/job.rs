//! What one run is asked to do, and by whom.

use std::cell::RefCell;
use std::rc::Rc;

use aftercare_rules::{
    DesiredContent, Error, Finding, ManualRepair, Note, Result, Rules, covers, whole,
};
use jiff::Timestamp;

use super::summary::Sent;
use crate::ledger::record::OpenRecord;
use crate::{Interrupt, StepReport, Trigger, TriggerType};

pub(super) struct Job<K: Rules> {
    /// What was asked about: a resource, or one part of it.
    pub(super) resource: String,
    pub(super) spares_parts: bool,
    pub(super) trigger: Trigger,
    pub(super) notes: Vec<Note<K::Fact>>,
    /// Of each event: what we would know its call by if it were ours, and whether it failed.
    pub(super) calls: Vec<(Vec<String>, bool)>,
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
    pub(super) resumed_for: Option<Timestamp>,
    /// In a sweep: the messages that it has sent so far.
    pub(super) sent: Option<Rc<RefCell<Sent>>>,
    /// Beside a stack, what its ledger makes of the same job.
    pub(super) stacks_findings: Vec<Finding<K::Step>>,
}

impl<K: Rules> Job<K> {
    pub(super) fn new(resource: &str, trigger: Trigger) -> Self {
        Self {
            resource: resource.into(),
            spares_parts: false,
            trigger,
            notes: Vec::new(),
            calls: Vec::new(),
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
            resumed_for: None,
            sent: None,
            stacks_findings: Vec::new(),
        }
    }

    /// The resource that has the record and the lease.
    pub(super) fn name(&self) -> &str {
        whole(&self.resource)
    }

    /// A job about one part leaves the other parts alone.
    pub(super) fn concerns(&self, resource: &str) -> bool {
        !self.spares_parts && covers(&self.resource, resource) || resource == self.name()
    }

    /// Whether its events are all of our own writes, and the run that made them needs no help. To look
    /// again would cost a whole read for each write, and to try a failed one again would never end.
    pub(super) fn only_echoes(&self, record: &OpenRecord<'_, K>, is_leased: bool) -> bool {
        let work = &record.work;
        let is_echo = |(marks, failed): &(Vec<String>, bool)| {
            work.is_own(marks) && (*failed || is_leased || work.attempts.is_empty())
        };
        !self.calls.is_empty() && !work.changed_by_hand && self.calls.iter().all(is_echo)
    }

    /// Whether another resume message is on its way, which comes by `time`.
    pub(super) fn has_successor(
        &self,
        record: &OpenRecord<'_, K>,
        now: Timestamp,
        time: Timestamp,
    ) -> bool {
        let expected = record.work.resume_at.filter(|at| now < *at && *at <= time);
        self.manual.is_none() && expected.is_some() && expected != self.resumed_for
    }

    /// Whether it is a resume message whose work another has done or taken over. Workers that meet at
    /// one resource each send one.
    pub(super) fn is_redundant(&self, record: &OpenRecord<'_, K>, now: Timestamp) -> bool {
        let work = &record.work;
        self.is_unattended()
            && self
                .resumed_since
                .is_some_and(|since| Some(since) < work.judged)
            && work
                .due
                .is_none_or(|due| self.has_successor(record, now, due))
            && work.attempts.is_empty()
            && work.pending.is_empty()
    }

    pub(super) fn goes_back(&self) -> bool {
        self.desired.as_ref().is_some_and(DesiredContent::goes_back)
    }

    /// Only calls to the watched service may be cut short: a ledger write must be known to have ended.
    pub(super) async fn call<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let answer = self.interrupt.unless_raised(call).await;
        answer.unwrap_or(Err(Error::Interrupted))
    }

    /// A function acts by itself, and nobody waits for its answer.
    pub(super) fn is_unattended(&self) -> bool {
        self.manual.is_none() && !self.read_only
    }

    pub(super) fn is_by_hand(&self) -> bool {
        self.trigger.source == TriggerType::Manual && self.resumed_since.is_none()
    }
}
