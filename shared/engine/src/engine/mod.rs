//! The one path. Events, resume messages, sweeps and people all end in [`run::Run`].

mod ack;
mod apply;
mod attempt;
mod beside;
mod events;
mod findings;
mod gate;
mod job;
mod kept;
mod manual;
mod pause;
mod publish;
mod purge;
mod refusal;
mod repairs;
mod replay;
mod report;
mod run;
mod shared_failures;
mod summary;
mod sweep;
mod versions;

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use aftercare_rules::text::quoted;
use aftercare_rules::{Call, Error, Manifest, ManualRepair, Result, Rules, Settings, Status};
use async_trait::async_trait;
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use manual::RepairOptions;
pub use replay::Replay;
pub use sweep::SweepCursor;

use self::manual::Task;
use self::sweep::CarriedOnBy;
use crate::ledger::record::OpenRecord;
use crate::ledger::{Entry, Ledger, Purged, Term};
use crate::{Clock, Driver, Outcome, Page, Trigger, Version};

/// Where a process's outcomes and resume messages go.
#[async_trait(?Send)]
pub trait Outbox {
    /// Called once for every outcome.
    fn log(&self, outcome: &Outcome);

    /// Called when a sweep ends, even one that found no resource and so has no outcome.
    fn swept(&self, _kind: &str, _time: Timestamp) {}

    /// Called, under lean monitoring, each time that all the installed kinds have finished a sweep.
    fn all_swept(&self, _time: Timestamp) {}

    async fn publish(&self, outcome: &Outcome) -> Result<Delivery>;

    /// Has `resume` delivered after `delay`. False if there is no queue.
    async fn resume(&self, resume: &Resume, delay: Duration) -> Result<bool>;

    /// Has a sweep carried on from `cursor`. False if there is no queue.
    async fn carry_on(&self, cursor: &SweepCursor) -> Result<bool>;
}

/// Whether an outcome was published.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Delivery {
    Done,
    /// This process cannot publish. The outcome stays pending for the function's next visit.
    Later,
}

/// A request to look at a resource again.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    pub resource: String,
    /// When this chain of resume messages began.
    pub since: Timestamp,
    /// The end of the wait that it was sent for. The record has that of the latest message.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    pub trigger: Trigger,
    #[serde(rename = "ask")]
    pub manual: Option<ManualRepair>,
    /// The outcome that is being undone. Without it, `manual` would be one to repair.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undo: Option<String>,
}

/// What an engine works with: an account, its ledger and a way to tell people.
#[derive(Clone)]
pub struct Environment {
    pub aws: SdkConfig,
    pub ledger: Ledger,
    pub outbox: Rc<dyn Outbox>,
    /// The ARN that a manual action is recorded under.
    pub actor: String,
}

/// The engine of any kind. Errors come back as `failed` outcomes.
#[async_trait(?Send)]
pub trait Reconciler {
    fn manifest(&self) -> &'static Manifest;

    /// From then on no work is begun. What is left is handed on through the queue, or to a sweep.
    fn stop_at(&self, deadline: Timestamp);

    /// Notes a batch whole, then decides once per resource. Each group of outcomes comes with the
    /// positions of the calls behind it.
    async fn events(&self, calls: &[Call]) -> Vec<(Vec<usize>, Vec<Outcome>)>;

    /// Finds what [`Reconciler::events`] would come to. Writes nothing, not even to the ledger.
    fn replay(self: Box<Self>) -> Box<dyn Replay>;

    async fn resume(&self, resume: Resume) -> Vec<Outcome>;

    /// Sweeps for a while, then hands on through the queue. With no queue it goes on to the deadline.
    async fn sweep(&self, from: Option<SweepCursor>) -> Vec<Outcome>;

    /// Sweeps for a while, and says where the caller is to carry on from, unless it is over.
    async fn sweep_part(&self, from: Option<SweepCursor>) -> (Vec<Outcome>, Option<SweepCursor>);

    /// What is wrong now. Writes nothing, not even to the ledger.
    async fn check(&self, resource: &str) -> Vec<Outcome>;

    async fn repair(&self, resource: &str, options: &RepairOptions) -> Vec<Outcome>;

    /// Takes back the steps of the outcome with this id. A pause does not stop it.
    async fn undo(&self, id: &str, options: &RepairOptions) -> Vec<Outcome>;

    /// Goes back to one of [`Reconciler::versions`]. A pause does not stop it.
    async fn rollback(&self, resource: &str, to: &str, options: &RepairOptions) -> Vec<Outcome>;

    /// The live and the archived, oldest first.
    async fn versions(&self, resource: &str) -> Result<Vec<Version>>;

    /// See [`Driver::parts`].
    async fn parts(&self, resource: &str) -> Result<Vec<String>>;

    /// Stops the repairs of one resource, or of the whole kind.
    async fn pause(&self, resource: Option<&str>, term: &Term) -> Vec<Outcome>;

    async fn lift_pause(&self, resource: Option<&str>) -> Vec<Outcome>;

    /// Notes that a person knows of an open finding. With no `term`, takes that back.
    async fn ack(&self, resource: &str, reason: &str, term: Option<&Term>) -> Vec<Outcome>;

    /// Deletes an outcome's copies, and the same content in its resource's notes.
    async fn purge(&self, entry: &Entry) -> Result<Purged>;

    /// Hides the resource's content from now on, since a state marks it as secret.
    async fn mark_secret(&self, resource: &str) -> Result<()>;

    async fn resolve(&self, resource: &str) -> Result<String>;

    async fn list(&self, token: Option<String>) -> Result<Page>;
}

/// The engine for the kind that `D` drives.
pub fn engine<D: Driver>(environment: &Environment, settings: Settings) -> Box<dyn Reconciler> {
    let (clock, aws) = Clock::following_aws(&environment.aws);
    Box::new(Engine {
        driver: Rc::new(D::new(&aws)),
        settings,
        clock,
        ledger: environment.ledger.clone(),
        outbox: environment.outbox.clone(),
        actor: environment.actor.clone(),
        deadline: Cell::default(),
        told_without_ledger: Cell::default(),
    })
}

struct Engine<K: Rules> {
    driver: Rc<dyn Driver<Rules = K>>,
    settings: Settings,
    clock: Clock,
    ledger: Ledger,
    outbox: Rc<dyn Outbox>,
    actor: String,
    deadline: Cell<Option<Timestamp>>,
    /// When this process last published a failure that the ledger could not take.
    told_without_ledger: Cell<Option<Timestamp>>,
}

impl<K: Rules> Engine<K> {
    fn is_out_of_time(&self) -> bool {
        self.deadline
            .get()
            .is_some_and(|end| end <= self.clock.now())
    }

    /// Gives up on reads at the deadline.
    async fn in_time<T>(&self, reads: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(deadline) = self.deadline.get() else {
            return reads.await;
        };
        tokio::select! {
            biased;
            () = self.clock.sleep(self.clock.until(deadline)) => Err(Error::OutOfTime),
            answer = reads => answer,
        }
    }

    fn outcome(&self, resource: Option<&str>, trigger: &Trigger) -> Outcome {
        let (place, now) = (self.ledger.place(), self.clock.now());
        Outcome::new(place, K::MANIFEST.name, resource, trigger.clone(), now)
    }

    fn failure(&self, resource: Option<&str>, trigger: &Trigger, error: &Error) -> Outcome {
        self.outcome(resource, trigger)
            .says(Status::Failed, error.reason(), error.to_string())
    }

    /// Journals and publishes a failure that no record could take, as far as that is possible.
    async fn announce_failure(&self, outcome: &Outcome) {
        let journalled = self.ledger.journal(&outcome.clone().into()).await;
        let published = self.outbox.publish(outcome).await;
        if let Err(error) = published.and(journalled) {
            tracing::warn!(%error, id = outcome.id, "a failure could not be announced");
        }
    }

    /// The outcomes of what a person asked for, or its failure.
    fn answer(&self, resource: Option<&str>, result: Result<Vec<Outcome>>) -> Vec<Outcome> {
        let failed = |error| vec![self.failure(resource, &Trigger::by(&self.actor), &error)];
        self.logged(result.unwrap_or_else(failed))
    }

    fn not_found(&self, resource: &str) -> Error {
        let place = self.ledger.place();
        Error::NotFound(format!(
            "there is no {} {resource} in account {}, region {}; check the name and the region",
            K::MANIFEST.name,
            place.account,
            place.region,
            resource = quoted(resource)
        ))
    }

    fn logged(&self, outcomes: Vec<Outcome>) -> Vec<Outcome> {
        outcomes.iter().for_each(|outcome| self.outbox.log(outcome));
        outcomes
    }
}

#[async_trait(?Send)]
impl<K: Rules> Reconciler for Engine<K> {
    fn manifest(&self) -> &'static Manifest {
        K::MANIFEST
    }

    fn stop_at(&self, deadline: Timestamp) {
        self.deadline.set(Some(deadline));
    }

    async fn events(&self, calls: &[Call]) -> Vec<(Vec<usize>, Vec<Outcome>)> {
        self.take_events(calls).await
    }

    fn replay(self: Box<Self>) -> Box<dyn Replay> {
        Box::new(replay::Replaying::on(*self))
    }

    async fn resume(&self, resume: Resume) -> Vec<Outcome> {
        let mut job = job::Job::new(&resume.resource, resume.trigger);
        (job.resumed_since, job.resumed_for) = (Some(resume.since), resume.due);
        job.manual = resume.manual;
        if let Some(id) = &resume.undo
            && let Err(error) = self.prepare_undo(&mut job, id).await
        {
            let failure = self.failure(Some(&job.resource), &job.trigger, &error);
            return self.logged(vec![failure]);
        }
        self.run(job).await
    }

    async fn sweep(&self, from: Option<SweepCursor>) -> Vec<Outcome> {
        self.sweep_from(from, CarriedOnBy::Queue).await.0
    }

    async fn sweep_part(&self, from: Option<SweepCursor>) -> (Vec<Outcome>, Option<SweepCursor>) {
        self.sweep_from(from, CarriedOnBy::Caller).await
    }

    async fn check(&self, resource: &str) -> Vec<Outcome> {
        self.by_hand(Task::Check(resource), &RepairOptions::default())
            .await
    }

    async fn repair(&self, resource: &str, options: &RepairOptions) -> Vec<Outcome> {
        self.by_hand(Task::Repair(resource), options).await
    }

    async fn undo(&self, id: &str, options: &RepairOptions) -> Vec<Outcome> {
        self.by_hand(Task::Undo(id), options).await
    }

    async fn rollback(&self, resource: &str, to: &str, options: &RepairOptions) -> Vec<Outcome> {
        self.by_hand(Task::Rollback(resource, to), options).await
    }

    async fn versions(&self, resource: &str) -> Result<Vec<Version>> {
        self.all_versions(&self.resolve(resource).await?).await
    }

    async fn parts(&self, resource: &str) -> Result<Vec<String>> {
        self.driver.parts(resource).await
    }

    async fn pause(&self, resource: Option<&str>, term: &Term) -> Vec<Outcome> {
        self.answer(resource, self.set_pause(resource, term).await)
    }

    async fn ack(&self, resource: &str, reason: &str, term: Option<&Term>) -> Vec<Outcome> {
        let acknowledged = self.acknowledge(resource, reason, term).await;
        self.answer(Some(resource), acknowledged)
    }

    async fn lift_pause(&self, resource: Option<&str>) -> Vec<Outcome> {
        self.answer(resource, self.end_pause(resource).await)
    }

    async fn purge(&self, entry: &Entry) -> Result<Purged> {
        self.purge_everywhere(entry).await
    }

    async fn mark_secret(&self, resource: &str) -> Result<()> {
        let name = self.resolve(resource).await?;
        let mut record = OpenRecord::<K>::read(&self.ledger, &name, &[]).await?;
        if !std::mem::replace(&mut record.work.secret, true) {
            if record.is_leased_by_another(self.clock.now()) {
                return Err(Error::Contended);
            }
            record.save(self.clock.now()).await?;
        }
        record.release(self.clock.now()).await
    }

    async fn resolve(&self, resource: &str) -> Result<String> {
        self.driver.resolve(resource, self.ledger.place()).await
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.driver.list(token).await
    }
}
