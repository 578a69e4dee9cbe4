//! A kind with the least that the engine's promises need: a dial that should stand at 10.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use aftercare_engine::aws::OwnCallMarker;
use aftercare_engine::ledger::Ledger;
use aftercare_engine::{
    Delivery, Driver, Environment, Outbox, Outcome, Page, Reconciler, Resume, SweepCursor, engine,
};
use aftercare_rules::plan::InPlan;
use aftercare_rules::reason::UNDO;
use aftercare_rules::state::{Claim, InState, Problem, Resource, ResourceType};
use aftercare_rules::{
    AccountRegion, Call, ContextOf, Description, DesiredContent, Error, Fact, Finding, Manifest,
    Note, Phase, Reading, Result, Rules, Settings, Step, Tags, reasons,
};
use aftercare_sqlite::Sqlite;
use async_trait::async_trait;
use aws_smithy_async::time::TimeSource;
use aws_smithy_runtime_api::client::http::http_client_fn;
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

pub(crate) const START: i64 = 1_767_607_200;

/// What AWS holds and does, and how the rules word things. Each test has its own thread.
#[derive(Default)]
pub(crate) struct Scene {
    pub(crate) value: u8,
    pub(crate) writes: usize,
    pub(crate) refusal: Option<Error>,
    pub(crate) read_seconds: u64,
    /// The summary and the subject of a finding to raise.
    pub(crate) complaint: Option<(&'static str, &'static str)>,
    pub(crate) ignores_refusals: bool,
    pub(crate) unnamed_seen: usize,
}

thread_local! {
    static SCENE: RefCell<Scene> = RefCell::default();
}

pub(crate) fn scene<T>(act: impl FnOnce(&mut Scene) -> T) -> T {
    SCENE.with_borrow_mut(act)
}

pub(crate) struct Dial;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Told {
    Chosen,
    Failed,
}

impl Fact for Told {
    fn retention(&self) -> (String, usize) {
        (format!("{self:?}"), 3)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn(u8);

impl Step for Turn {
    fn describe(&self) -> Description {
        Description::new("turn", self.0, "Turned it.")
    }
}

reasons! {
    /// What a dial says.
    REASONS:
    /// It is not at ten
    LOW "low" [Repaired];
    /// The test chose to complain
    COMPLAINT "complaint" [Attention];
    /// A write was refused, or undone
    HELD "held" [Attention];
    /// A call failed
    RUN_FAILED "run-failed" [Attention];
}

impl InPlan for Dial {}

impl InState for Dial {
    fn types(&self) -> &'static [ResourceType] {
        &[]
    }

    fn claim(&self, _: &Resource, _: &[&Resource]) -> Result<Claim, Problem> {
        unreachable!("no state declares a dial")
    }
}

#[async_trait(?Send)]
impl Driver for Dial {
    type Rules = Self;

    fn new(_: &SdkConfig) -> Self {
        Self
    }

    async fn resolve(&self, name: &str, _: &AccountRegion) -> Result<String> {
        Ok(name.into())
    }

    async fn list(&self, _: Option<String>) -> Result<Page> {
        Ok(Page::default())
    }

    async fn observe(
        &self,
        _: &ContextOf<'_, Self>,
        _: &Option<String>,
        _: Option<u8>,
    ) -> Result<Option<u8>> {
        let (value, seconds) = scene(|scene| (scene.value, scene.read_seconds));
        sleep(Duration::from_secs(seconds)).await;
        Ok(Some(value))
    }

    async fn copy(&self, _: &str, _: &Turn, _: &u8) -> Result<Option<String>> {
        Ok(None)
    }

    async fn apply(&self, _: &str, step: &Turn, _: OwnCallMarker) -> Result<()> {
        scene(|scene| {
            scene.writes += 1;
            scene.refusal.clone().map_or(Ok(()), Err)?;
            scene.value = step.0;
            Ok(())
        })
    }
}

impl Rules for Dial {
    const MANIFEST: &'static Manifest = &Manifest {
        name: "dial",
        event_source: "dial",
        calls: &["Choose", "Fail", "Hide"],
        default_repair: "*",
        reads_unnamed: true,
        reasons: REASONS,
        ..Manifest::EMPTY
    };
    const IN_STATE: &'static dyn InState = &Self;
    const IN_PLAN: &'static dyn InPlan = &Self;

    type Fact = Told;
    /// Why it is held.
    type Memory = Option<String>;
    type Live = u8;
    type Step = Turn;

    fn read(call: &Call, _: &AccountRegion) -> Reading<Told> {
        match call.name.as_str() {
            "Choose" => Reading::About("a".into(), vec![Told::Chosen]),
            "Fail" => Reading::Anywhere(vec![Told::Failed]),
            _ => Reading::about(call, None, Vec::new()),
        }
    }

    fn relies_on(_: &Call) -> &'static [&'static str] {
        &[]
    }

    fn decide(
        context: &ContextOf<'_, Self>,
        live: &u8,
        held: &mut Option<String>,
    ) -> Vec<Finding<Turn>> {
        let name = context.name;
        let finding = Finding::on(name, context.scope(name, None, &Tags::new()));
        scene(|scene| scene.unnamed_seen = context.unnamed.len());
        let is_undo = matches!(context.desired, Some(DesiredContent::Undo(_)));
        let late = context.last_repair(name).filter(|repair| {
            let was_missed = |n: &Note<Told>| n.time < repair.ended && n.arrived > repair.observed;
            !repair.by_hand && context.notes.iter().any(was_missed)
        });
        vec![if is_undo && *live == 10 {
            finding.repair(vec![Turn(0)], UNDO, "Back.")
        } else if let Some(repair) = late {
            context.overtaken(&finding, repair, "Someone chose a value.")
        } else if let Some((summary, subject)) = scene(|scene| scene.complaint) {
            finding.attention(COMPLAINT, summary).about(subject)
        } else if let Some(why) = held {
            finding.attention(HELD, &*why)
        } else if !context.unnamed.is_empty() {
            finding.attention(RUN_FAILED, "A call failed.")
        } else if *live == 10 || is_undo {
            finding.healthy("Fine.")
        } else {
            finding.repair(vec![Turn(10)], LOW, "It is low.")
        }]
    }

    fn in_effect(step: &Turn, live: &u8) -> bool {
        step.0 == *live
    }

    fn remember(held: &mut Option<String>, step: &Turn, _: Phase, _: Timestamp) {
        *held = (step.0 == 0).then(|| "Undone.".into());
    }

    fn refused(held: &mut Option<String>, _: &Turn, words: &str) {
        *held = scene(|scene| (!scene.ignores_refusals).then(|| words.into()));
    }

    /// Format 1 spelt the fact otherwise, and had no memory.
    fn upgrade(notes: &mut Vec<Value>, memory: &mut Value) {
        for note in notes {
            note["fact"] = "Chosen".into();
            *memory = note["caller"].to_string().into();
        }
    }
}

#[derive(Debug)]
struct VirtualTime(Instant);

impl TimeSource for VirtualTime {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(START as u64) + self.0.elapsed()
    }
}

#[derive(Default)]
pub(crate) struct Sent {
    pub(crate) published: RefCell<Vec<Outcome>>,
    pub(crate) resumes: RefCell<Vec<(Resume, Duration)>>,
}

#[async_trait(?Send)]
impl Outbox for Sent {
    fn log(&self, _: &Outcome) {}

    async fn publish(&self, outcome: &Outcome) -> Result<Delivery> {
        self.published.borrow_mut().push(outcome.clone());
        Ok(Delivery::Done)
    }

    async fn resume(&self, resume: &Resume, delay: Duration) -> Result<bool> {
        self.resumes.borrow_mut().push((resume.clone(), delay));
        Ok(true)
    }

    async fn carry_on(&self, _: &SweepCursor) -> Result<bool> {
        Ok(false)
    }
}

pub(crate) struct Bench {
    pub(crate) environment: Environment,
    pub(crate) store: Rc<Sqlite>,
    pub(crate) sent: Rc<Sent>,
}

impl Bench {
    pub(crate) fn new() -> Self {
        scene(|scene| *scene = Scene::default());
        let (store, sent) = (Rc::new(Sqlite::in_memory().unwrap()), Rc::<Sent>::default());
        let aws = SdkConfig::builder()
            .time_source(VirtualTime(Instant::now()))
            .http_client(http_client_fn(|_, _| panic!("a dial makes no call")));
        let environment = Environment {
            actor: "arn:aws:iam::111122223333:user/operator".into(),
            aws: aws.build(),
            ledger: Ledger::new(store.clone(), AccountRegion::new("1", "r")),
            outbox: sent.clone(),
        };
        Self {
            environment,
            store,
            sent,
        }
    }

    pub(crate) fn engine_with(&self, variable: &str, value: &str) -> Box<dyn Reconciler> {
        let find = |name: &str| (name == variable).then(|| value.to_owned());
        engine::<Dial>(
            &self.environment,
            Settings::load(Dial::MANIFEST, &find, None).unwrap(),
        )
    }

    pub(crate) fn engine(&self) -> Box<dyn Reconciler> {
        self.engine_with("", "")
    }

    pub(crate) fn published(&self) -> Vec<String> {
        said(&self.sent.published.take())
    }

    pub(crate) async fn journal(&self) -> Vec<Outcome> {
        let entries = self
            .environment
            .ledger
            .history(Timestamp::default(), |_| true)
            .await;
        Vec::from_iter(entries.unwrap().into_iter().map(|entry| entry.outcome))
    }
}

pub(crate) fn said(outcomes: &[Outcome]) -> Vec<String> {
    Vec::from_iter(
        outcomes
            .iter()
            .map(|o| format!("{} {}", o.status, o.reason)),
    )
}

/// A call that was made just before the test began.
pub(crate) fn call(name: &str, id: &str, agent: &str) -> Call {
    Call::parse(json!({
        "eventID": id, "eventName": name, "eventSource": "dial", "userAgent": agent,
        "eventTime": Timestamp::from_second(START - 1).unwrap(),
        "recipientAccountId": "1", "awsRegion": "r"}))
    .unwrap()
}
