//! Sweeps that page, carry on, and outlive a bad resource.

use aftercare_sandbox::{Fault, Quirks};
use aftercare_tests::{IOT, SSM, World, said, wait};
use serde_json::json;

use crate::broken::Broken;

#[tokio::test(start_paused = true)]
async fn a_long_sweep_carries_on_through_the_queue_and_visits_every_page_once() {
    let world = World::default();
    for number in 0..260 {
        let versions = if number % 37 == 0 { 5 } else { 1 };
        world
            .user
            .create_policy(&format!("p{number:03}"), versions)
            .await;
    }
    world.lose_events();
    world.aws.set_quirks(Quirks {
        enforce_quotas: true,
        ..Quirks::default()
    });
    assert!(said(&world[IOT].sweep().await).contains(&"waiting sweep-continues".into()));
    world.settle().await;

    assert_eq!(world.writes(), ["DeletePolicyVersion"; 8]);
    assert_eq!(
        world[IOT]
            .take_logged()
            .iter()
            .filter(|o| o.resource.is_some())
            .count(),
        260
    );
    assert!(world.aws.calls().iter().all(|call| call.error.is_none()));
    let status = world.ledger.sweep_status(IOT).await.unwrap().unwrap();
    assert!(status.finished.is_some());
}

#[tokio::test(start_paused = true)]
async fn one_unreadable_resource_does_not_stop_a_sweep() {
    let broken = Broken::new(IOT).await;
    broken.world.user.create_policy("denied", 5).await;
    broken
        .world
        .aws
        .set_faults(|call| (call.resource == "denied").then_some(Fault::Deny));
    let failure = broken
        .function()
        .invoke(json!({"action": "sweep"}))
        .await
        .unwrap_err();
    assert!(failure.message.contains("denied"), "{failure}");
    broken.assert_repaired_once();
}

#[tokio::test(start_paused = true)]
async fn a_sweep_closes_the_finding_of_a_deleted_resource() {
    let Broken { world, name, .. } = Broken::new(SSM).await;
    world.lose_events();
    world[SSM].sweep().await;
    world.user.delete_document(&name).await;
    world[SSM].sweep().await;
    assert_eq!(
        said(&world[SSM].take_published()),
        [
            "attention unannounced-version",
            "healthy unannounced-version"
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_sweep_records_its_lists_and_keep_count_for_the_cli() {
    let world = World::default();
    world[IOT].set("AFTERCARE_IOT_POLICY_IGNORE", "old-*");
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "3");
    world[IOT].sweep().await;
    let recorded = world
        .ledger
        .sweep_status(IOT)
        .await
        .unwrap()
        .unwrap()
        .settings;
    assert_eq!(
        (&*recorded.repair, &*recorded.ignore, recorded.keep_versions),
        ("*", "old-*", 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_paged_sweep_gives_its_invoker_every_outcome_even_beside_a_failure() {
    let world = World::default();
    for number in 0..120 {
        world.user.create_policy(&format!("p{number:03}"), 1).await;
    }
    world.lose_events();
    (world.aws).set_faults(|call| (call.resource == "p001").then_some(Fault::Deny));
    let (mut from, mut pages) = (json!(null), Vec::new());
    while pages.is_empty() || !from.is_null() {
        let payload = json!({"action": "sweep", "paged": true, "from": from});
        let mut answer = world[IOT].invoke(payload).await.unwrap();
        pages.push(answer["outcomes"].as_array().unwrap().clone());
        from = answer["from"].take();
    }
    assert!(pages.len() > 1);
    assert_eq!(pages.concat().len(), 120);
    assert_eq!(pages[0][1]["status"], "failed");
    assert_eq!(world[IOT].next_due(), None);
}

#[tokio::test(start_paused = true)]
async fn lean_monitoring_counts_rounds_only_while_every_kind_sweeps() {
    let world = World::default();
    for kind in [IOT, SSM] {
        world[kind].set("AFTERCARE_MONITORING", "lean");
        world[kind].set("AFTERCARE_KINDS", "iot-policy,ssm-document,,");
    }
    let rounds = async |kinds: &[&str]| {
        for &kind in kinds {
            wait(600).await;
            world[kind].sweep().await;
        }
        world[IOT].take_rounds() + world[SSM].take_rounds()
    };
    assert_eq!(rounds(&[IOT, IOT]).await, 0, "one has never swept");
    assert!(rounds(&[SSM, IOT]).await > 0);
    assert!(rounds(&[IOT, SSM]).await > 0);
    rounds(&[IOT]).await;
    assert_eq!(rounds(&[IOT, IOT, IOT]).await, 0, "one has stopped");
    assert_eq!(rounds(&[SSM]).await, 1);
}
