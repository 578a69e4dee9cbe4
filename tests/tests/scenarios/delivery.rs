//! Content that a person hands in, as `repair --from` does.

use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::{Content, Status};
use aftercare_tests::{API, IOT, S3, SSM, World, policy_document, said, wait};

use crate::NOTHING;

const RUNBOOK: &str = "# new\nschemaVersion: '2.2'\nmainSteps:\n- {action: 'aws:runShellScript', name: go, inputs: {runCommand: [date]}}\n";

fn order(text: &str) -> RepairOptions {
    RepairOptions {
        content: Some(Content {
            text: text.into(),
            secret: false,
        }),
        ..RepairOptions::default()
    }
}

/// Shows the plan, and carries out only that.
async fn deliver(world: &World, kind: &'static str, name: &str, text: &str) -> Vec<Outcome> {
    let engine = world[kind].engine();
    let preview = engine
        .repair(
            name,
            &RepairOptions {
                preview: true,
                ..order(text)
            },
        )
        .await;
    let approved = Some(preview.iter().flat_map(Outcome::plan).cloned().collect());
    engine
        .repair(
            name,
            &RepairOptions {
                approved,
                ..order(text)
            },
        )
        .await
}

#[tokio::test(start_paused = true)]
async fn a_full_iot_policy_gets_the_document_and_a_free_slot_and_undo_takes_it_back() {
    let world = World::default();
    world.user.create_policy("fleet", 5).await;
    let default = || {
        world.aws.state().policies["fleet"]
            .default_document()
            .to_owned()
    };

    let delivered = deliver(&world, IOT, "fleet", &policy_document(77)).await;
    assert_eq!(said(&delivered), ["repaired content-differs"]);
    assert_eq!(
        (default(), world.policy_versions("fleet")),
        (policy_document(77), vec![3, 4, 5, 6])
    );
    assert_eq!(
        said(&deliver(&world, IOT, "fleet", &policy_document(77)).await),
        ["healthy in-order"]
    );

    assert_eq!(said(&world.undo(&delivered[0]).await), ["repaired undo"]);
    assert_eq!(default(), policy_document(5));
}

#[tokio::test(start_paused = true)]
async fn content_that_changed_after_the_diff_was_shown_is_not_overwritten() {
    let world = World::default();
    world.user.create_policy("fleet", 1).await;
    let (engine, text) = (world[IOT].engine(), policy_document(77));
    let preview = engine
        .repair(
            "fleet",
            &RepairOptions {
                preview: true,
                ..order(&text)
            },
        )
        .await;
    let change = preview[0].change.as_ref().unwrap();
    assert!(change.before.contains("r1") && change.after.contains("r77"));

    world.user.update_policy("fleet", 2).await;
    let approved = Some(preview[0].plan().to_vec());
    let outcomes = engine
        .repair(
            "fleet",
            &RepairOptions {
                approved,
                ..order(&text)
            },
        )
        .await;
    assert_eq!(said(&outcomes), ["attention plan-changed"]);
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn an_ssm_document_is_updated_and_promoted_and_its_undo_is_a_hold() {
    let world = World::default();
    world.user.create_document("runbook", "Command").await;
    let delivered = deliver(&world, SSM, "runbook", RUNBOOK).await;
    assert_eq!(said(&delivered), ["repaired content-differs"]);
    assert_eq!(
        world.aws.state().documents["runbook"].default_content(),
        RUNBOOK
    );
    let same = RUNBOOK.replace("# new", "# another comment");
    assert_eq!(
        said(&deliver(&world, SSM, "runbook", &same).await),
        ["healthy in-order"]
    );

    world.undo(&delivered[0]).await;
    assert_eq!(
        said(&deliver(&world, SSM, "runbook", RUNBOOK).await),
        ["attention rolled-back"]
    );
    assert_eq!(world.default_version("runbook"), 1);
}

#[tokio::test(start_paused = true)]
async fn an_apis_policy_reaches_its_opted_in_stages_and_undo_never_publishes_an_open_api() {
    let world = World::default();
    let api = world.user.import_api(None).await;
    world.user.deploy(&api, "prod").await;
    world.user.deploy(&api, "dev").await;
    world.user.scope_api(&format!("{api}/prod"), "repair").await;
    wait(600).await;
    let is_guarded = |stage| {
        world.aws.state().apis[&api]
            .served(stage)
            .unwrap()
            .policy
            .is_some()
    };

    let delivered = deliver(&world, API, &api, &policy_document(7)).await;
    assert_eq!(
        said(&delivered),
        ["repaired content-differs", "repaired stage-behind"]
    );
    assert!(is_guarded("prod") && !is_guarded("dev"));

    wait(600).await;
    assert_eq!(world.undo(&delivered[0]).await[0].status, Status::Repaired);
    world.settle().await;
    world[API].sweep().await;
    assert!(is_guarded("prod"));
}

#[tokio::test(start_paused = true)]
async fn off_stands_against_handed_in_content() {
    let world = World::default();
    world.user.create_policy("fleet", 1).await;
    world.user.tag_policy("fleet", "aftercare", "off").await;
    assert_eq!(
        said(&deliver(&world, IOT, "fleet", &policy_document(2)).await),
        ["skipped off"]
    );
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn overwritten_replication_comes_back_with_undo_unless_its_copy_was_purged() {
    let world = World::default();
    let mut configurations = Vec::new();
    for (bucket, rule) in [("model", "wanted"), ("orders", "backup")] {
        world.user.create_bucket(bucket).await;
        world.user.replicate(bucket, &[rule]).await;
        configurations.extend(world.replication(bucket));
    }
    let (wanted, old) = (&configurations[0], &configurations[1]);
    let file = format!("<ReplicationConfiguration>{wanted}</ReplicationConfiguration>");
    world.run_for(600).await;

    let delivered = deliver(&world, S3, "orders", &file).await;
    assert_eq!(said(&delivered), ["repaired content-differs"]);
    assert_eq!(world.replication("orders").as_ref(), Some(wanted));
    world.run_for(600).await;
    assert_eq!(said(&world.undo(&delivered[0]).await), ["repaired undo"]);
    world.run_for(600).await;
    assert_eq!(world.replication("orders").as_ref(), Some(old));

    let again = deliver(&world, S3, "orders", &file).await;
    assert_eq!(world.ledger.purge(&again[0].id).await.unwrap().purged, 1);
    let refused = world.undo(&again[0]).await;
    assert!(refused[0].summary.contains("purged"), "{refused:?}");
    assert_eq!(world.replication("orders").as_ref(), Some(wanted));
}
