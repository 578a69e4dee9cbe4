//! A ledger that the first release wrote opens whole. `fixtures/ledger-format-1` describes it.

mod account;

use aftercare_engine::Outcome;
use aftercare_rules::Status;
use aftercare_tests::{AFTERCARE, API, IOT, S3, SSM, policy_document, said};

use self::account::{Account, dynamodb_items, sqlite_items};
use crate::NOTHING;

impl Account {
    /// The first sweeps after the upgrade, and every old event again. Returns what is published.
    async fn upgrade(&self, kind: &str) -> Vec<String> {
        let world = &self.world;
        world[kind].sweep().await;
        world.settle().await;
        self.repeat_events(kind);
        world.settle().await;
        world[kind].sweep().await;
        world.settle().await;
        assert_eq!(world[kind].dead_letters(), NOTHING);
        let journal = world.ledger.history(Default::default(), |o| o.kind == kind);
        let journal = journal.await.unwrap();
        assert!(
            journal
                .iter()
                .all(|entry| entry.outcome.status != Status::Waiting)
        );
        let line = |o: &Outcome| {
            let resource = o.resource.as_deref().unwrap_or_default();
            format!("{resource}: {} {}", o.status, o.reason)
        };
        world[kind].take_published().iter().map(line).collect()
    }

    /// The resource of each write since the upgrade.
    fn written(&self) -> Vec<String> {
        let writes = self.world.aws.writes_by(AFTERCARE);
        writes.into_iter().map(|call| call.resource).collect()
    }

    /// A plain manual repair still meets the hold, under the id that it was published with.
    async fn assert_holds(&self, kind: &str, resource: &str, reason: &str) {
        let is_it = |o: &&Outcome| {
            (&*o.kind, o.resource.as_deref(), &*o.reason) == (kind, Some(resource), reason)
        };
        let (before, published) = (self.written(), self.published());
        let outcomes = self.world[kind].repair(resource, &[]).await;
        self.world.settle().await;
        let told = |o: &Outcome| (o.status, o.id.clone());
        assert_eq!(
            outcomes.iter().find(is_it).map(told),
            Some(told(published.iter().find(is_it).unwrap())),
            "{reason}: {outcomes:#?}"
        );
        assert_eq!(self.written(), before);
    }

    async fn undo(&self, kind: &str, resource: &str) {
        let published = self.published();
        let repair =
            (published.iter()).find(|o| o.kind == kind && o.resource.as_deref() == Some(resource));
        assert_eq!(
            said(&self.world.undo(repair.unwrap()).await),
            ["repaired undo"]
        );
        self.world.settle().await;
    }
}

#[tokio::test(start_paused = true)]
async fn both_forms_open_whole_with_their_journal_copies_pause_and_sweeps() {
    let (table, file) = (dynamodb_items(), sqlite_items().await);
    assert_eq!(table, file);
    let count = |partition: &str| {
        table
            .iter()
            .filter(|i| i.key.pk.contains(partition))
            .count()
    };
    let account = Account::with(file).await;
    let (world, ledger) = (&account.world, &account.world.ledger);

    let journal = ledger.history(Default::default(), |_| true).await.unwrap();
    assert_eq!(journal.len(), count("#journal"));
    for outcome in account.published() {
        assert_eq!(ledger.entry(&outcome.id).await.unwrap().outcome, outcome);
    }
    let steps = journal.iter().flat_map(|entry| &entry.steps);
    let copies = Vec::from_iter(steps.filter_map(|step| step.copy.as_ref()));
    assert_eq!(copies.len(), count("#copy-holders#"));
    for hash in copies {
        ledger.load_copy(hash).await.unwrap();
    }
    assert!(ledger.pauses().await.unwrap()[0].covers(SSM, "paused"));
    for kind in [IOT, SSM, API, S3] {
        assert!(
            ledger
                .sweep_status(kind)
                .await
                .unwrap()
                .unwrap()
                .finished
                .is_some()
        );
    }
    for item in world.ledger_items().await {
        if let Some((_, kind)) = item.key.pk.split_once("#records#") {
            let outcomes = world[kind].check(&item.key.sk).await;
            assert!(
                outcomes.iter().all(|o| o.status != Status::Failed),
                "{outcomes:#?}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn policies_finish_what_was_begun_or_owed_and_keep_their_lost_update() {
    let account = Account::new().await;
    assert_eq!(
        account.upgrade(IOT).await,
        [
            "begun: repaired no-free-slot",
            "owed: repaired no-free-slot"
        ]
    );
    assert_eq!(account.written(), ["begun"]);
    account
        .assert_holds(IOT, "lost-update", "lost-update")
        .await;
    account.undo(IOT, "pruned").await;
    let policy = &account.world.aws.state().policies["pruned"];
    assert_eq!(policy.versions[&6].document, policy_document(1));
}

#[tokio::test(start_paused = true)]
async fn documents_keep_their_holds_and_their_pause_and_report_the_write_that_was_made() {
    let account = Account::new().await;
    let world = &account.world;
    assert_eq!(
        account.upgrade(SSM).await,
        ["begun: repaired default-behind"]
    );
    assert_eq!(account.written(), NOTHING);
    for (name, reason) in [
        ("rolled-back", "rolled-back"),
        ("undone", "rolled-back"),
        ("lost-update", "lost-update"),
        ("paused", "default-behind"),
    ] {
        account.assert_holds(SSM, name, reason).await;
    }
    account.undo(SSM, "promoted").await;
    assert_eq!(world.default_version("promoted"), 1);

    let pause = world.ledger.pauses().await.unwrap().remove(0);
    world.ledger.resume(&pause).await.unwrap();
    world[SSM].sweep().await;
    assert_eq!(world.default_version("paused"), 2);
}

#[tokio::test(start_paused = true)]
async fn buckets_keep_their_holds_and_copies_and_a_removal_by_nobody_known_is_held() {
    let account = Account::new().await;
    let world = &account.world;
    assert_eq!(
        account.upgrade(S3).await,
        ["begun: attention replication-removed"]
    );
    assert_eq!(account.written(), NOTHING);
    account
        .assert_holds(S3, "replaced", "replication-replaced")
        .await;
    account.assert_holds(S3, "undone", "rolled-back").await;
    for (name, hold) in [
        ("replaced", "replication-replaced"),
        ("undone", "rolled-back"),
        ("begun", "replication-removed"),
    ] {
        world[S3].repair(name, &[hold]).await;
        assert_eq!(world.replication(name), world.replication("kept"), "{name}");
    }
    account.undo(S3, "restored").await;
    assert_eq!(world.replication("restored"), None);
}

#[tokio::test(start_paused = true)]
async fn a_copy_with_a_regional_creation_date_is_restored_to_its_own_bucket_only() {
    for recreated in [false, true] {
        let mut items = dynamodb_items();
        let kept = items.iter_mut().find(|item| item.key.sk == "kept").unwrap();
        // Outside us-east-1, the date would have been that of the bucket's last change.
        let created = r#""created":"2026-01-05T10:00:4"#;
        assert!(kept.body.contains(&format!("{created}0Z")));
        kept.body = kept
            .body
            .replace(&format!("{created}0Z"), &format!("{created}3Z"));
        let Account { world, .. } = Account::with(items).await;
        let before = world.replication("kept");
        if recreated {
            world.user.delete_bucket("kept").await;
            world.user.create_bucket("kept").await;
            world.lose_events();
        }
        world.user.wipe_replication("kept").await;
        world.settle().await;
        assert_eq!(world.replication("kept"), before.filter(|_| !recreated));
    }
}

#[tokio::test(start_paused = true)]
async fn stages_keep_their_holds_and_only_the_begun_repair_goes_on() {
    let account = Account::new().await;
    let (world, begun) = (&account.world, account.api("begun"));
    let published = account.upgrade(API).await;
    assert!(
        published.iter().all(|line| line.starts_with(&begun)),
        "{published:#?}"
    );
    assert!(account.written().iter().all(|api| *api == begun));
    // It is finished, or else held aloud.
    let is_finished = world.served(&begun, "prod") == ["GET /v2"];
    let word = if is_finished {
        ": repaired "
    } else {
        ": attention "
    };
    assert!(
        published.iter().any(|line| line.contains(word)),
        "{published:#?}"
    );
    for (name, reason) in [
        ("rolled-back", "rolled-back"),
        ("undone", "rolled-back"),
        ("change-failed", "change-failed"),
        ("policy-removed", "policy-removed"),
        ("policy-reverted", "policy-reverted"),
    ] {
        let api = account.api(name);
        account
            .assert_holds(API, &format!("{api}/prod"), reason)
            .await;
        assert_eq!(world.served(&api, "prod"), ["GET /v1"], "{name}");
    }
    let repaired = account.api("repaired");
    account.undo(API, &format!("{repaired}/prod")).await;
    assert_eq!(world.served(&repaired, "prod"), ["GET /v1"]);
}

#[tokio::test(start_paused = true)]
async fn an_old_rollback_outlasts_the_same_body_again_and_a_healthy_stage_stays_hands_off() {
    let account = Account::new().await;
    let world = &account.world;
    account.upgrade(API).await;
    for (name, path, served) in [
        ("rolled-back", "/v2", "GET /v1"),
        ("undone", "/v2", "GET /v1"),
        ("repaired", "/v3", "GET /v3"),
    ] {
        let api = account.api(name);
        world.user.put_api(&api, path, None).await;
        world.settle().await;
        assert_eq!(world.served(&api, "prod"), [served], "{name}");
    }
}

#[tokio::test(start_paused = true)]
async fn open_findings_are_listed_under_their_old_ids_and_are_not_announced_again() {
    let account = Account::new().await;
    let ledger = &account.world.ledger;
    for kind in [IOT, SSM, API, S3] {
        let manifest = account.world[kind].manifest;
        let before = ledger.unlisted_findings(manifest).await.unwrap();
        let announced = account.upgrade(kind).await;
        let listed = ledger.open_findings().await.unwrap();
        assert_eq!(ledger.unlisted_findings(manifest).await.unwrap(), []);
        assert!(ledger.sweeps().await.unwrap()[kind].has_listed);
        let mut kept = 0;
        for old in before.iter().map(|finding| &finding.outcome) {
            let resource = old.resource.as_deref().unwrap();
            let again = format!("{resource}: {} {}", old.status, old.reason);
            assert!(!announced.contains(&again), "{again}");
            let has_ended = announced.iter().any(|line| line.starts_with(resource));
            let is_listed = listed.iter().any(|it| it.outcome.id == old.id);
            assert!(is_listed || has_ended, "{again}");
            kept += usize::from(is_listed);
        }
        assert!(kept > 0, "{kind}");
    }
}
