//! One kind's Lambda function, with its queue and what it has published.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::ledger::Ledger;
use aftercare_engine::{
    Delivery, Driver, Environment, Outbox, Outcome, Reconciler, Resume, SweepCursor, engine,
};
use aftercare_lambda::{Failure, handle, resume_message, sweep_message};
use aftercare_rules::{Error, Manifest, Result, Rules, Settings, later};
use aftercare_sandbox::Sandbox;
use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use crate::queue::Queue;
use crate::{AFTERCARE, Fuse};

const BATCH: usize = 10;
const TIMEOUT: Duration = Duration::from_secs(120);

pub struct Function {
    pub manifest: &'static Manifest,
    aws: Sandbox,
    environment: Environment,
    start: fn(&Environment, Settings) -> Box<dyn Reconciler>,
    variables: RefCell<Vec<(String, String)>>,
    wires: Rc<Wires>,
}

#[derive(Default)]
struct Wires {
    fuse: Fuse,
    queue: RefCell<Queue>,
    published: RefCell<Vec<Outcome>>,
    logged: RefCell<Vec<Outcome>>,
    rounds: Cell<usize>,
    bus_is_down: Cell<bool>,
    has_no_queue: Cell<bool>,
}

impl Function {
    pub(crate) fn new<D: Driver>(aws: &Sandbox, ledger: &Ledger, fuse: &Fuse) -> Self {
        let wires = Rc::new(Wires {
            fuse: fuse.clone(),
            ..Wires::default()
        });
        Self {
            manifest: D::Rules::MANIFEST,
            aws: aws.clone(),
            environment: Environment {
                actor: "arn:aws:iam::111122223333:user/operator".into(),
                aws: aws.config(AFTERCARE),
                ledger: ledger.clone(),
                outbox: wires.clone(),
            },
            start: engine::<D>,
            variables: RefCell::default(),
            wires,
        }
    }

    /// Sets an environment variable for the invocations to come.
    pub fn set(&self, name: &str, value: &str) {
        let variable = (name.into(), value.into());
        self.variables.borrow_mut().insert(0, variable);
    }

    pub fn set_bus_down(&self, down: bool) {
        self.wires.bus_is_down.set(down);
    }

    /// As if `AFTERCARE_QUEUE_URL` were unset.
    pub fn remove_queue(&self) {
        self.wires.has_no_queue.set(true);
    }

    /// A cold start. Its orders are the CLI's: repair with a preview or an approval, and undo.
    pub fn engine(&self) -> Box<dyn Reconciler> {
        self.start_in(&self.environment)
    }

    pub(crate) fn engine_with_skew(&self, seconds: i64) -> Box<dyn Reconciler> {
        let mut environment = self.environment.clone();
        environment.aws = self.aws.config_with_skew(AFTERCARE, seconds);
        self.start_in(&environment)
    }

    fn start_in(&self, environment: &Environment) -> Box<dyn Reconciler> {
        let variables = self.variables.borrow();
        let find = |name: &str| Some(variables.iter().find(|v| v.0 == name)?.1.clone());
        let settings = Settings::load(self.manifest, &find, None).unwrap();
        (self.start)(environment, settings)
    }

    pub async fn invoke(&self, payload: Value) -> Result<Value, Failure> {
        let deadline = later(self.aws.now(), TIMEOUT - Duration::from_secs(30));
        let answer = timeout(TIMEOUT, handle(&*self.engine(), payload, deadline)).await;
        answer.unwrap_or(Err(Failure {
            error_type: "Sandbox.Timedout",
            message: "the function timed out".into(),
        }))
    }

    /// Invokes the function, which must succeed.
    pub async fn outcomes(&self, payload: Value) -> Vec<Outcome> {
        serde_json::from_value(self.invoke(payload).await.unwrap()["outcomes"].take()).unwrap()
    }

    pub async fn check(&self, resource: &str) -> Vec<Outcome> {
        let payload = json!({"action": "check", "resource": resource});
        self.outcomes(payload).await
    }

    pub async fn repair(&self, resource: &str, overrides: &[&str]) -> Vec<Outcome> {
        let payload = json!({"action": "repair", "resource": resource, "override": overrides});
        self.outcomes(payload).await
    }

    pub async fn sweep(&self) -> Vec<Outcome> {
        self.outcomes(json!({"action": "sweep"})).await
    }

    pub fn enqueue(&self, body: impl ToString) {
        let mut queue = self.wires.queue.borrow_mut();
        queue.send(body.to_string(), Duration::ZERO);
    }

    pub fn take_published(&self) -> Vec<Outcome> {
        self.wires.published.take()
    }

    pub fn take_logged(&self) -> Vec<Outcome> {
        self.wires.logged.take()
    }

    /// How often it has said that every kind has swept, since this was last asked.
    pub fn take_rounds(&self) -> usize {
        self.wires.rounds.take()
    }

    pub fn dead_letters(&self) -> Vec<String> {
        self.wires.queue.borrow().dead.clone()
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.wires.queue.borrow().next_due()
    }

    /// Hands the function one batch, as the event source mapping does.
    pub async fn poll(&self) {
        let records = self.wires.queue.borrow_mut().receive(BATCH);
        if !records.is_empty()
            && let Ok(answer) = self.invoke(json!({"Records": records})).await
        {
            self.wires.queue.borrow_mut().acknowledge(&records, &answer);
        }
    }
}

impl Wires {
    async fn send(&self, body: String, delay: Duration) -> Result<bool> {
        if self.has_no_queue.get() {
            return Ok(false);
        }
        let send = async { self.queue.borrow_mut().send(body, delay) };
        self.fuse.around(send).await;
        Ok(true)
    }
}

#[async_trait(?Send)]
impl Outbox for Wires {
    fn log(&self, outcome: &Outcome) {
        self.logged.borrow_mut().push(outcome.clone());
    }

    fn all_swept(&self, _: Timestamp) {
        self.rounds.update(|rounds| rounds + 1);
    }

    async fn publish(&self, outcome: &Outcome) -> Result<Delivery> {
        if self.bus_is_down.get() {
            return Err(Error::Aws {
                operation: "PutEvents",
                code: "InternalException".into(),
                message: "the bus is down".into(),
                refused: false,
            });
        }
        let publish = async { self.published.borrow_mut().push(outcome.clone()) };
        self.fuse.around(publish).await;
        Ok(Delivery::Done)
    }

    async fn resume(&self, resume: &Resume, delay: Duration) -> Result<bool> {
        self.send(resume_message(resume), delay).await
    }

    async fn carry_on(&self, cursor: &SweepCursor) -> Result<bool> {
        self.send(sweep_message(cursor), Duration::ZERO).await
    }
}
