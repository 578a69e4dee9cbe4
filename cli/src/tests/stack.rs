//! The CLI against a table that the functions of format 1 wrote.

use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::ledger::{Expect, Item, Key, Store};
use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::{AccountRegion, Status};
use aftercare_sqlite::Sqlite;
use aftercare_tests::{IOT, SSM, World, wait};
use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::approval::{Target, carry_out};
use crate::commands::history::copies;
use crate::commands::pause::Reach;
use crate::kinds::AnyKind;
use crate::session::{Home, Session};

/// An account whose policy `fleet` is full.
struct Stack {
    world: World,
    table: Rc<Sqlite>,
    session: Session,
}

impl Stack {
    async fn new() -> Self {
        let (world, table) = (World::default(), Rc::new(Sqlite::in_memory().unwrap()));
        world.user.create_policy("fleet", 5).await;
        let (aws, place) = (world.aws.config("operator"), world.ledger.place().clone());
        let session = Session::open(aws, place, Home::Table(table.clone()), |_| None).unwrap();
        Self {
            world,
            table,
            session,
        }
    }

    fn key(&self, partition: &str, sk: &str) -> Key {
        let AccountRegion {
            account, region, ..
        } = self.session.ledger.place();
        let pk = format!("{account}#{region}#{partition}");
        Key { pk, sk: sk.into() }
    }

    async fn put_old(&self, partition: &str, sk: &str, body: String) {
        let item = Item {
            key: self.key(partition, sk),
            format: 1,
            revision: 0,
            body,
            expires_at: None,
        };
        self.table.put(&item, Expect::Anything).await.unwrap();
    }

    async fn old_sweep(&self, kind: &str) {
        let status = json!({
            "settings": {"repair": "*", "ignore": "", "keep_versions": 4},
            "dry_run": false, "started": self.world.aws.now(), "finished": null});
        self.put_old("sweeps", kind, status.to_string()).await;
        wait(1).await;
    }

    async fn upgrade(&self, kind: &str) {
        let marked = self
            .session
            .ledger
            .mark_function(kind, self.world.aws.now());
        marked.await.unwrap();
        wait(1).await;
    }

    async fn repair(&self, preview: bool) -> Result<Vec<Outcome>> {
        let options = RepairOptions {
            preview,
            ..RepairOptions::default()
        };
        let targets = [Target::Repair("fleet".into())];
        carry_out(&self.session, iot(), &targets, &options, &|_| true).await
    }

    async fn is_locked(&self, kind: Option<&str>) -> bool {
        self.session.check_stack(kind).await.is_err()
    }
}

fn iot() -> AnyKind {
    AnyKind::named(IOT).unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T>) {
    let error = result.err().unwrap().to_string();
    assert!(error.contains("upgrade the stack first"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn an_older_stack_is_read_but_not_written_until_its_function_has_run_upgraded() {
    let stack = Stack::new().await;
    stack.old_sweep(IOT).await;
    assert_eq!(
        stack.repair(true).await.unwrap()[0].status,
        Status::WouldRepair
    );
    let targets = [Target::Repair("fleet".into())];
    let unasked = |question: &str| panic!("asked: {question}");
    assert_refused(
        carry_out(
            &stack.session,
            iot(),
            &targets,
            &RepairOptions::default(),
            &unasked,
        )
        .await,
    );
    assert_refused(stack.session.for_writing().unwrap().engine(iot()).await);
    assert!(stack.world.aws.writes_by("operator").is_empty());

    stack.upgrade(IOT).await;
    let repaired = stack.repair(false).await.unwrap().remove(0);
    assert_eq!(repaired.status, Status::Repaired);

    // The upgrade is rolled back.
    stack.old_sweep(IOT).await;
    assert_refused(copies::purge(&stack.session, &repaired.id, &unasked).await);
}

#[tokio::test(start_paused = true)]
async fn an_older_stack_is_paused_in_its_own_format_and_resumed_after_its_upgrade() {
    let stack = Stack::new().await;
    stack.old_sweep(IOT).await;
    let session = stack.session.for_writing().unwrap();
    let reach = Reach {
        kind: Some(iot()),
        name: Some("fleet".into()),
    };
    let everything = Reach {
        kind: None,
        name: None,
    };
    reach.pause(&session, &Default::default()).await.unwrap();
    for partition in ["pauses", "journal"] {
        let items = stack
            .table
            .after(&stack.key(partition, ""), 9)
            .await
            .unwrap();
        assert_eq!(Vec::from_iter(items.iter().map(|item| item.format)), [1]);
    }
    assert_refused(reach.resume(&session).await);
    assert_refused(everything.resume(&session).await);

    stack.upgrade(IOT).await;
    reach.resume(&session).await.unwrap();
    assert_eq!(session.ledger.pauses().await.unwrap(), []);
    let journal = session.ledger.history(Timestamp::default(), |_| true).await;
    assert_eq!(journal.unwrap().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_never_swept_is_known_by_its_records_or_by_its_other_functions() {
    let stack = Stack::new().await;
    assert!(!stack.is_locked(Some(IOT)).await);
    stack
        .put_old("records#iot-policy", "fleet", "{}".into())
        .await;
    assert!(stack.is_locked(Some(IOT)).await);

    let stack = Stack::new().await;
    stack.old_sweep(SSM).await;
    assert!(stack.is_locked(Some(IOT)).await);
    stack.upgrade(SSM).await;
    assert!(!stack.is_locked(Some(IOT)).await);
}

#[tokio::test(start_paused = true)]
async fn one_function_left_behind_locks_only_its_kind_and_only_while_it_sweeps() {
    let stack = Stack::new().await;
    stack.old_sweep(IOT).await;
    wait(3 * 86_400).await;
    assert!(stack.is_locked(Some(IOT)).await);
    stack.upgrade(SSM).await;
    assert!(!stack.is_locked(Some(IOT)).await);

    stack.old_sweep(IOT).await;
    assert!(stack.is_locked(Some(IOT)).await);
    assert!(!stack.is_locked(Some(SSM)).await && !stack.is_locked(None).await);
}

#[tokio::test(start_paused = true)]
async fn an_upgraded_sweep_unlocks_the_ledger_and_gives_the_cli_its_settle_time() {
    let stack = Stack::new().await;
    stack.old_sweep(SSM).await;
    stack.world[SSM].set("AFTERCARE_SETTLE_SECONDS", "600");
    stack.world[SSM].sweep().await;
    for item in stack.world.ledger_items().await {
        stack.table.put(&item, Expect::Anything).await.unwrap();
    }
    assert!(!stack.is_locked(Some(SSM)).await);
    let settings = stack.session.settings(AnyKind::named(SSM).unwrap()).await;
    assert_eq!(settings.unwrap().settle, Duration::from_secs(600));
}
