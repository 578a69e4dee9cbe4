//! Everyone who acts in a run: users, CloudTrail, two workers, the schedule and an operator.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::ledger::Pause;
use aftercare_engine::{Driver, Outcome, Reconciler, RepairOptions};
use aftercare_lambda::handle;
use aftercare_rules::Status;
use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::task::spawn_local;
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::history::{Manual, Turn};
use crate::installation::{CLI, FUNCTIONS, Installation};
use crate::weather::Weather;
use crate::{Scenario, chance, pause_ms, pick};

const TIMEOUT: Duration = Duration::from_secs(120);
const WORKING_TIME: Duration = Duration::from_secs(90);
/// Within a second, within the settle time, just past it, and long after.
const GAPS: [u64; 10] = [
    0, 700, 3_000, 25_000, 61_000, 64_000, 100_000, 200_000, 400_000, 900_000,
];

pub(crate) async fn perform<S: Scenario>(installation: &Rc<Installation>) -> Result<()> {
    let mut teams = vec![S::set_up(&installation.aws, "").await];
    if chance(20) {
        teams.push(S::set_up(&installation.aws, "-2").await);
    }
    if !chance(S::SET_UP_SEEN_PERCENT) {
        installation.aws.take_events();
    }
    sleep(Duration::from_millis(fastrand::u64(600_000..601_000))).await;
    installation.shared().history.installed = installation.aws.now();
    let mut tasks = vec![spawn_local(deliver_events(installation.clone()))];
    tasks.extend(FUNCTIONS.map(|name| spawn_local(work::<S::Kind>(installation.clone(), name))));
    if chance(70) {
        sweep(installation).await?;
    }

    if !chance(S::CALM_PERCENT) {
        installation.shared().weather = Weather::draw();
    }
    let (mut operator, cli) = (None, Rc::new(OnceCell::new()));
    for _ in 0..fastrand::u8(2..8) {
        for users in &mut teams {
            users.act().await;
        }
        if chance(8) {
            request_sweep(installation, pick(&[0, 1, 61]));
        }
        if chance(15)
            && operator
                .as_ref()
                .is_none_or(tokio::task::JoinHandle::is_finished)
        {
            operator = Some(spawn_local(operate::<S>(installation.clone(), cli.clone())));
        }
        pause_ms(&GAPS).await;
    }
    installation.shared().history.resources = teams.into_iter().map(S::into_resource).collect();
    if let Some(operator) = operator {
        operator.await?;
    }
    pause_ms(&GAPS).await;

    installation.shared().weather = Weather::default();
    drain(installation).await?;
    sweep(installation).await?;
    installation.shared().history.rested = installation.aws.now();
    sweep(installation).await?;
    read_journal(installation).await?;
    // A task ends only by a panic.
    for task in tasks.into_iter().filter(|task| task.is_finished()) {
        task.await?;
    }
    Ok(())
}

fn request_sweep(installation: &Installation, delay: u64) {
    let sweep = json!({"action": "sweep"}).to_string();
    installation.enqueue(sweep, Duration::from_secs(delay));
}

async fn sweep(installation: &Installation) -> Result<()> {
    request_sweep(installation, 0);
    drain(installation).await
}

async fn drain(installation: &Installation) -> Result<()> {
    let busy_from = installation.shared().history.turns.len();
    while installation.shared().history.turns.len() < busy_from + 1000 {
        sleep(Duration::from_secs(30)).await;
        if installation.queue.borrow().next_due().is_none() && installation.shared().is_idle() {
            return Ok(());
        }
    }
    bail!("the functions never come to rest")
}

async fn deliver_events(installation: Rc<Installation>) {
    loop {
        installation.written.notified().await;
        for mut event in installation.aws.take_events() {
            installation.sabotage.inspect(|it| it.deliver(&mut event));
            let name = event["detail"]["eventName"].as_str().unwrap();
            if installation.manifest.calls.contains(&name) {
                let (delays, amiss) = installation.shared().weather.deliveries();
                if let Some(amiss) = amiss {
                    installation.shared().note(amiss, brief(&event));
                }
                for delay in delays {
                    installation.enqueue(event.to_string(), delay);
                }
            }
        }
    }
}

fn brief(message: &Value) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let call = &message["detail"];
    match text(&message["action"]) {
        action if action.is_empty() => {
            let id = text(&call["requestID"]);
            format!("{} #{}", text(&call["eventName"]), &id[..4])
        }
        action => action,
    }
}

/// One instance of the function, as the event source mapping drives it.
async fn work<K: Driver>(installation: Rc<Installation>, worker: &'static str) {
    let engine = OnceCell::new();
    loop {
        let due = installation.queue.borrow().next_due();
        let due = due.unwrap_or(Instant::now() + Duration::from_secs(86_400));
        if due > Instant::now() {
            let _ = timeout_at(due, installation.enqueued.notified()).await;
            continue;
        }
        let records = installation.queue.borrow_mut().receive(pick(&[1, 2, 10]));
        if !records.is_empty() {
            let engine = engine.get_or_init(|| installation.engine::<K>(worker));
            invoke(&installation, &**engine, worker, &records).await;
        }
    }
}

async fn invoke(
    installation: &Installation,
    engine: &dyn Reconciler,
    worker: &'static str,
    records: &[Value],
) {
    let body = |record: &Value| record["body"].as_str().unwrap().parse::<Value>().unwrap();
    let messages = Vec::from_iter(records.iter().map(body));
    let request_id = |message: &Value| Some(message["detail"]["requestID"].as_str()?.to_owned());
    installation.shared().begin(Turn {
        worker,
        input: Vec::from_iter(messages.iter().map(brief)).join(", "),
        events: messages.iter().filter_map(request_id).collect(),
        ..Turn::default()
    });
    let deadline = installation.aws.now() + WORKING_TIME;
    // A process that has crashed does not live to hand on its work.
    let crash = async {
        sleep(WORKING_TIME - Duration::from_secs(1)).await;
        let has_crashed = installation.shared().turn_of(worker).unwrap().crashed;
        if !has_crashed {
            sleep(TIMEOUT - WORKING_TIME).await;
        }
    };
    let answer = tokio::select! {
        biased;
        () = crash => None,
        answer = handle(engine, json!({"Records": records}), deadline) => answer.ok(),
    };
    let mut shared = installation.shared();
    let Some(answer) = answer else {
        return shared.end(worker, true);
    };
    let failures = answer["batchItemFailures"].as_array().unwrap();
    shared.end(worker, !failures.is_empty());
    installation
        .queue
        .borrow_mut()
        .acknowledge(records, &answer);
    for (record, message) in records.iter().zip(&messages) {
        let failed = failures
            .iter()
            .any(|f| f["itemIdentifier"] == record["messageId"]);
        if let Some(id) = request_id(message).filter(|_| !failed) {
            let handled = shared.history.handled.entry(id);
            handled.or_insert(installation.aws.now());
        }
    }
}

/// A person pauses, repairs or undoes.
async fn operate<S: Scenario>(
    installation: Rc<Installation>,
    cli: Rc<OnceCell<Box<dyn Reconciler>>>,
) {
    pause_ms(&[0, 1_000, 2_000, 61_000, 62_000, 150_000]).await;
    if chance(15) {
        return pause_a_while(&installation).await;
    }
    let Some(manual) = draw_order::<S>(&installation) else {
        return;
    };
    let cli = cli.get_or_init(|| installation.engine::<S::Kind>(CLI));
    let undone = manual.undoes.as_ref().map(|outcome| &outcome.id);
    let run = async |preview, approved| {
        let options = RepairOptions {
            overrides: manual.overrides.clone(),
            preview,
            approved,
            ..RepairOptions::default()
        };
        let verb = if undone.is_some() { "undo" } else { "repair" };
        installation.shared().begin(Turn {
            worker: CLI,
            input: format!(
                "{verb} {} {:?}, preview {preview}",
                manual.resource, manual.overrides
            ),
            manual: Some(manual.clone()),
            ..Turn::default()
        });
        let outcomes = match undone {
            Some(id) => timeout(TIMEOUT, cli.undo(id, &options)).await,
            None => timeout(TIMEOUT, cli.repair(&manual.resource, &options)).await,
        };
        installation.shared().end(CLI, false);
        outcomes.unwrap_or_default()
    };
    let plan = Vec::from_iter(
        run(true, None)
            .await
            .iter()
            .flat_map(Outcome::plan)
            .cloned(),
    );
    if !plan.is_empty() || !manual.overrides.is_empty() {
        pause_ms(&[0, 0, 5_000, 60_000]).await;
        run(false, Some(plan)).await;
    }
}

fn draw_order<S: Scenario>(installation: &Installation) -> Option<Manual> {
    let published = &installation.shared().history.published;
    let mut outcomes = published.iter().map(|(_, outcome)| outcome);
    let repaired = outcomes.rfind(|outcome| outcome.status == Status::Repaired);
    if let Some(repaired) = repaired.filter(|_| chance(60)) {
        return Some(Manual {
            resource: repaired.resource.clone()?,
            overrides: Vec::new(),
            undoes: Some(repaired.clone()),
        });
    }
    let holds = installation
        .manifest
        .overridable
        .iter()
        .filter(|_| chance(25));
    Some(Manual {
        overrides: holds.map(ToString::to_string).collect(),
        resource: fastrand::choice(S::names(&installation.aws.state()))?,
        undoes: None,
    })
}

async fn pause_a_while(installation: &Rc<Installation>) {
    let ledger = installation.ledger("operator");
    let pause = Pause {
        kind: None,
        resource: None,
        since: installation.aws.now(),
        by: "operator".into(),
        term: Default::default(),
    };
    ledger.pause(&pause).await.unwrap();
    let from = installation.aws.now();
    pause_ms(&[70_000, 400_000]).await;
    let span = (from, installation.aws.now());
    installation.shared().history.pauses.push(span);
    ledger.resume(&pause).await.unwrap();
}

async fn read_journal(installation: &Rc<Installation>) -> Result<()> {
    let ledger = installation.ledger("operator");
    for entry in ledger.history(Timestamp::default(), |_| true).await? {
        let mut copies = Vec::new();
        for hash in entry.steps.iter().filter_map(|step| step.copy.as_ref()) {
            copies.extend(ledger.load_copy(hash).await);
        }
        installation
            .shared()
            .history
            .journal
            .push((entry.outcome, copies));
    }
    Ok(())
}
