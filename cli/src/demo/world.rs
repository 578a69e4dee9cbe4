//! A sandbox account, with or without a function listening to its events.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::ledger::Ledger;
use aftercare_engine::{Delivery, Environment, Outbox, Outcome, Reconciler, Resume, SweepCursor};
use aftercare_rules::{AccountRegion, Call, Settings, Status};
use aftercare_sandbox::{ACCOUNT, REGION, Sandbox};
use aftercare_sqlite::Sqlite;
use anyhow::Result;
use async_trait::async_trait;
use tokio::time::{Instant, sleep, sleep_until};

use super::s3_replication;
use super::transcript::{Happening, Moment};
use crate::kinds::AnyKind;

/// How long an event takes from CloudTrail to the function.
const EVENT_DELAY: Duration = Duration::from_secs(3);

pub(super) struct World {
    pub(super) sandbox: Sandbox,
    pub(super) moments: Vec<Moment>,
    /// What a command needs to share the function's ledger.
    pub(super) store: Rc<Sqlite>,
    function: Option<Box<dyn Reconciler>>,
    queue: Rc<Queue>,
}

impl World {
    pub(super) fn new(installed: Option<AnyKind>) -> Result<Self> {
        let (sandbox, queue) = (Sandbox::new(), Rc::new(Queue::default()));
        let place = AccountRegion::new(ACCOUNT, REGION);
        let store = Rc::new(Sqlite::in_memory()?);
        let environment = Environment {
            aws: sandbox.config("aftercare"),
            ledger: Ledger::new(store.clone(), place),
            outbox: queue.clone(),
            actor: "aftercare".into(),
        };
        let variable =
            |name: &str| (name == "AFTERCARE_S3_REPLICATION_ROLES").then(s3_replication::role);
        let function = match installed {
            Some(kind) => Some((kind.engine)(
                &environment,
                Settings::load(kind.manifest, &variable, None)?,
            )),
            None => None,
        };
        Ok(Self {
            sandbox,
            moments: Vec::new(),
            store,
            function,
            queue,
        })
    }

    /// Tells what `actor` just did, and what AWS answered to its last call.
    pub(super) fn tell(&mut self, actor: &'static str, did: impl Into<String>) {
        let last = self
            .sandbox
            .take_calls()
            .into_iter()
            .rfind(|call| call.caller == actor);
        let error = last.and_then(|call| call.error);
        self.record(Happening::Call {
            actor,
            did: did.into(),
            error,
        });
    }

    /// Lets time pass, while the function gets its events and its resume messages.
    pub(super) async fn pass_minutes(&mut self, minutes: u64) -> Result<()> {
        let end = Instant::now() + Duration::from_secs(minutes * 60);
        while let Some(outcomes) = self.invoke(end).await? {
            for outcome in outcomes {
                if !matches!(outcome.status, Status::Healthy | Status::Skipped)
                    && !self.has_told(&outcome)
                {
                    self.record(Happening::Outcome {
                        outcome: outcome.into(),
                    });
                }
            }
        }
        sleep_until(end).await;
        Ok(())
    }

    /// The function's next invocation before `end`, if there is one.
    async fn invoke(&self, end: Instant) -> Result<Option<Vec<Outcome>>> {
        let Some(function) = &self.function else {
            return Ok(None);
        };
        let events = self.sandbox.take_events().into_iter();
        let mut calls = events.map(Call::parse).collect::<Result<Vec<_>, _>>()?;
        // As the EventBridge rule does.
        calls.retain(|call| function.manifest().calls.contains(&call.name.as_str()));
        if !calls.is_empty() {
            sleep(EVENT_DELAY).await;
            let answers = function.events(&calls).await;
            return Ok(Some(
                answers
                    .into_iter()
                    .flat_map(|(_, outcomes)| outcomes)
                    .collect(),
            ));
        }
        let Some((due, resume)) = self.queue.take_due_by(end) else {
            return Ok(None);
        };
        sleep_until(due).await;
        Ok(Some(function.resume(resume).await))
    }

    fn has_told(&self, outcome: &Outcome) -> bool {
        matches!(
            self.moments.last().map(|moment| &moment.happening),
            Some(Happening::Outcome { outcome: last }) if last.summary == outcome.summary
        )
    }

    pub(super) fn record(&mut self, happening: Happening) {
        self.moments.push(Moment {
            time: self.sandbox.now(),
            happening,
        });
    }
}

#[derive(Default)]
struct Queue(RefCell<Vec<(Instant, Resume)>>);

impl Queue {
    fn take_due_by(&self, end: Instant) -> Option<(Instant, Resume)> {
        let mut messages = self.0.borrow_mut();
        messages.sort_by_key(|(due, _)| std::cmp::Reverse(*due));
        messages.pop_if(|(due, _)| *due <= end)
    }
}

#[async_trait(?Send)]
impl Outbox for Queue {
    fn log(&self, _: &Outcome) {}

    async fn publish(&self, _: &Outcome) -> aftercare_rules::Result<Delivery> {
        Ok(Delivery::Done)
    }

    async fn resume(&self, resume: &Resume, delay: Duration) -> aftercare_rules::Result<bool> {
        // SQS delays in whole seconds.
        let delay = Duration::from_secs(delay.as_secs() + 1);
        self.0
            .borrow_mut()
            .push((Instant::now() + delay, resume.clone()));
        Ok(true)
    }

    async fn carry_on(&self, _: &SweepCursor) -> aftercare_rules::Result<bool> {
        Ok(false)
    }
}
