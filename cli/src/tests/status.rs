//! `status`, `ack` and `show`, on the ledger that the functions keep.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use aftercare_engine::ledger::{Expect, Item, Key, Store, Term};
use aftercare_rules::Result;
use aftercare_sqlite::Sqlite;
use aftercare_tests::{API, IOT, S3, SSM, World, said, wait};
use async_trait::async_trait;

use super::on_call::text;
use super::*;
use crate::commands::ack::ack;
use crate::commands::show::show;
use crate::output::{Exit, Report};
use crate::status::{self, Overview};

/// A table that notes which partitions are read.
struct Watched(Rc<dyn Store>, RefCell<BTreeSet<String>>);

impl Watched {
    fn note(&self, key: &Key) {
        let partition = key.pk.split('#').nth(2).unwrap();
        self.1.borrow_mut().insert(partition.into());
    }
}

#[async_trait(?Send)]
impl Store for Watched {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.note(key);
        self.0.get(key).await
    }

    async fn after(&self, key: &Key, limit: usize) -> Result<Vec<Item>> {
        self.note(key);
        self.0.after(key, limit).await
    }

    async fn put(&self, _: &Item, _: Expect) -> Result<bool> {
        panic!("status wrote")
    }

    async fn delete(&self, _: &Key) -> Result<()> {
        panic!("status deleted")
    }
}

fn on(world: &World, table: Rc<dyn Store>) -> Session {
    let (aws, place) = (world.aws.config("operator"), world.ledger.place().clone());
    let mut session = Session::open(aws, place, Home::Table(table), |_| None).unwrap();
    session.actor = "ann".into();
    session
}

async fn status(session: &Session) -> Overview {
    let standing = status::read(session, None).await.unwrap();
    Overview::of_one(session.ledger.place(), standing, None)
}

async fn sweep(world: &World) {
    for kind in [IOT, SSM, API, S3] {
        world[kind].sweep().await;
    }
    world.settle().await;
}

/// A default that is behind, and then a wiped bucket. Neither is opted in.
async fn troubled() -> World {
    let world = World::default();
    let user = &world.user;
    user.create_policy("fine", 2).await;
    user.create_document("runbook", "Command").await;
    assert!(user.update_document("runbook", 2).await);
    user.create_bucket("orders").await;
    user.replicate("orders", &["backup"]).await;
    world.run_for(600).await;
    user.wipe_replication("orders").await;
    sweep(&world).await;
    world
}

#[tokio::test(start_paused = true)]
async fn status_lists_the_gravest_first_and_reads_no_journal_record_or_service() {
    let world = troubled().await;
    let table = Rc::new(Watched(world.store(), RefCell::default()));
    world.aws.take_calls();
    let overview = status(&on(&world, table.clone())).await;
    let found = [
        "would-repair replication-wiped",
        "would-repair default-behind",
    ];
    assert_eq!(said(&overview.outcomes), found);
    assert_eq!(overview.exit(), Exit::WorkLeft);
    let read = Vec::from_iter(table.1.take());
    assert_eq!(read, ["failures", "open", "pauses", "sweeps"]);
    assert_eq!(world.aws.take_calls(), []);
    assert!(!text(&overview).contains("--override"));
}

#[tokio::test(start_paused = true)]
async fn silence_is_health_only_while_every_kind_that_is_switched_on_sweeps() {
    let world = World::default();
    let session = on(&world, world.store());
    let now = async || {
        let outcomes = status(&session).await.outcomes.into_iter();
        Vec::from_iter(outcomes.map(|it| format!("{} {}", it.kind, it.reason)))
    };
    assert_eq!(now().await, ["all sweep-overdue"]);
    for kind in [IOT, SSM] {
        world[kind].set("AFTERCARE_KINDS", "iot-policy,ssm-document,,");
        world[kind].set("AFTERCARE_MISSED_SWEEP_HOURS", "3");
    }
    world[IOT].sweep().await;
    assert_eq!(now().await, ["ssm-document sweep-overdue"]);
    world[SSM].sweep().await;
    wait(3 * 3600 - 60).await;
    assert_eq!(now().await, [""; 0]);

    wait(120).await;
    world[IOT].set("AFTERCARE_DRY_RUN", "true");
    world[IOT].sweep().await;
    let paused = session.switch(Some(SSM), None);
    paused.pause(&Term::default()).await.unwrap();
    let conditions = [
        "ssm-document sweep-overdue",
        "iot-policy dry-run",
        "ssm-document paused",
    ];
    assert_eq!(now().await, conditions);
}

#[tokio::test(start_paused = true)]
async fn frozen_stages_are_acknowledged_once_and_stay_so_through_later_releases() {
    let world = World::default();
    let (user, kind) = (&world.user, AnyKind::named(API).unwrap());
    let api = user.import_api(None).await;
    for stage in ["prod", "v1", "v2"] {
        user.deploy(&api, stage).await;
    }
    world.run_for(600).await;
    let release = async |path| {
        user.add_route(&api, path).await;
        world.run_for(600).await;
        user.deploy(&api, "prod").await;
        world.run_for(600).await;
        sweep(&world).await;
    };
    release("/second").await;
    let session = on(&world, world.store());
    assert_eq!(status(&session).await.exit(), Exit::WorkLeft);

    let note = Some("Frozen".into());
    let term = Term { until: None, note };
    let acked = ack(&session, kind, "shop/*", "stage-behind", Some(&term));
    assert_eq!(said(&acked.await.unwrap()), ["healthy acknowledged"; 2]);
    world[API].take_published();
    release("/third").await;

    let published = world[API].take_published();
    let mut names = published.iter().map(|it| it.name.as_deref());
    assert!(
        names.all(|name| name == Some("shop/prod")),
        "{published:#?}"
    );
    let overview = status(&session).await;
    assert_eq!((overview.outcomes.len(), overview.exit()), (2, Exit::Done));
    assert!(text(&overview).contains("Acknowledged by ann. Note: \"Frozen\"."));
    let checked = check::survey(&session, &[kind]).await.unwrap();
    assert_eq!(checked.exit(), Exit::Done);
}

#[tokio::test(start_paused = true)]
async fn show_offers_each_way_out_with_its_consequence_until_the_finding_has_closed() {
    let world = troubled().await;
    let session = on(&world, world.store());
    let id = status(&session).await.outcomes.remove(0).id;
    let shown = text(&show(&session, &id).await.unwrap());
    let choice = "What it has lost is not restored:\naftercare repair s3-replication orders --override on-purpose";
    assert!(shown.contains(choice), "{shown}");
    assert!(shown.contains("aftercare ack s3-replication orders replication-wiped"));

    world[S3].repair("orders", &[]).await;
    let shown = text(&show(&session, &id).await.unwrap());
    assert!(shown.contains("has closed it") && !shown.contains("Your choices"));
}

#[tokio::test(start_paused = true)]
async fn the_findings_of_format_1_are_shown_before_any_upgrade() {
    let (world, folder) = (World::in_region("us-east-1"), TempDir::new().unwrap());
    let file = folder.path().join("ledger.sqlite");
    std::fs::copy("../tests/fixtures/ledger-format-1/ledger.sqlite", &file).unwrap();
    let overview = status(&on(&world, Rc::new(Sqlite::open(&file).unwrap()))).await;
    let of = |name: &str| {
        let mut outcomes = overview.outcomes.iter();
        outcomes
            .find(|it| it.resource.as_deref() == Some(name))
            .unwrap()
    };
    let replaced = of("replaced");
    assert_eq!(replaced.severity.to_string(), "critical");
    assert_eq!(replaced.since, Some(replaced.time));
    assert!(replaced.summary.starts_with("A put dropped"));
    assert_eq!(of("rolled-back").severity.to_string(), "info");
}
