//! Permissions, services and the bus that fail: one cause is one message, and nothing is lost.

use aftercare_engine::Outcome;
use aftercare_rules::Status;
use aftercare_sandbox::Fault;
use aftercare_tests::{AFTERCARE, IOT, World, said, wait};
use serde_json::json;

use crate::NOTHING;
use crate::broken::{Broken, KINDS};
use crate::load::records;

/// As the schedule does it, through the queue.
async fn sweep(world: &World, kind: &str) {
    wait(3600).await;
    world[kind].enqueue(json!({"action": "sweep"}));
    world.settle().await;
}

async fn has_swept_lately(world: &World, kind: &str) -> bool {
    let status = world.ledger.sweep_status(kind).await.unwrap().unwrap();
    status.finished >= Some(status.started)
}

#[tokio::test(start_paused = true)]
async fn a_missing_permission_is_one_finding_and_one_more_when_it_heals() {
    for operation in ["ListPolicyVersions", "DeletePolicyVersion"] {
        let world = World::default();
        for number in 0..100 {
            world.user.create_policy(&format!("p{number:03}"), 5).await;
        }
        world.fail(operation, Fault::Deny);
        world.settle().await;
        sweep(&world, IOT).await;
        let told = world[IOT].take_published();
        assert_eq!(said(&told), ["failed permission-missing"]);
        assert!(
            told[0]
                .summary
                .starts_with(&format!("The function may not use iot:{operation}."))
        );
        assert_eq!(world[IOT].dead_letters(), NOTHING);

        world.aws.clear_faults();
        sweep(&world, IOT).await;
        let mut told = said(&world[IOT].take_published());
        let last = ["healthy permission-missing", "healthy sweep-summary"];
        assert_eq!(told.split_off(100), last);
        assert_eq!(told, ["repaired no-free-slot"; 100]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_listing_is_told_once_and_its_sweeps_do_not_count_as_finished() {
    for kind in KINDS {
        let Broken { world, .. } = Broken::new(kind).await;
        world.settle().await;
        world[kind].take_published();
        world.aws.refuse(AFTERCARE, Some(Fault::Deny));
        for _ in 0..3 {
            sweep(&world, kind).await;
        }
        assert!(!has_swept_lately(&world, kind).await);
        world.aws.refuse(AFTERCARE, None);
        sweep(&world, kind).await;
        assert_eq!(
            said(&world[kind].take_published()),
            ["failed permission-missing", "healthy permission-missing"]
        );
        assert_eq!(world[kind].dead_letters(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_resource_or_record_is_one_finding_and_sweeps_finish() {
    for reason in ["aws-error", "ledger-error"] {
        let world = World::default();
        world.user.create_policy("bad", 5).await;
        world.settle().await;
        world[IOT].take_published();
        let whole = records(&world).await.remove(0);
        if reason == "aws-error" {
            world
                .aws
                .set_faults(|call| (call.resource == "bad").then_some(Fault::ServerError));
        } else {
            let mut damaged = whole.clone();
            damaged.body.truncate(20);
            world.put_ledger_item(&damaged).await;
        }
        for _ in 0..3 {
            sweep(&world, IOT).await;
            assert!(has_swept_lately(&world, IOT).await);
        }
        assert_eq!(world[IOT].dead_letters(), NOTHING);
        assert_eq!(
            said(&world[IOT].take_published()),
            [format!("failed {reason}")]
        );

        world.aws.clear_faults();
        if reason == "ledger-error" {
            world.put_ledger_item(&whole).await;
        }
        sweep(&world, IOT).await;
        assert_eq!(
            said(&world[IOT].take_published()),
            [format!("healthy {reason}")]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn throttled_reads_and_listings_that_pass_are_not_told() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let world = &broken.world;
        world.aws.refuse(AFTERCARE, Some(Fault::Throttle));
        world[kind].enqueue(json!({"action": "sweep"}));
        world.run_for(600).await;
        world.aws.refuse(AFTERCARE, None);
        world.settle().await;
        broken.assert_repaired_once();
        let told = world[kind].take_published();
        assert!(
            matches!(
                told[..],
                [Outcome {
                    status: Status::Repaired,
                    ..
                }]
            ),
            "{told:?}"
        );
        assert!(has_swept_lately(world, kind).await && world[kind].dead_letters().is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn while_the_bus_is_down_repairs_go_on_and_all_are_told_in_the_end() {
    const REPAIRS: u64 = 150;
    let world = World::default();
    world.user.create_policy("fleet", 4).await;
    world[IOT].set_bus_down(true);
    for revision in 0..REPAIRS {
        assert!(world.user.update_policy("fleet", 5 + revision).await);
        world.lose_events();
        world[IOT]
            .invoke(json!({"action": "sweep"}))
            .await
            .unwrap_err();
    }
    assert!(records(&world).await[0].body.len() < 40_000);
    // With no way to tell anyone, the alarm on sweeps must ring.
    assert!(!has_swept_lately(&world, IOT).await);
    let history = world
        .ledger
        .history(Default::default(), |_| true)
        .await
        .unwrap();
    let (repairs, others): (Vec<_>, Vec<_>) = history
        .into_iter()
        .map(|entry| entry.outcome)
        .partition(|o| o.status == Status::Repaired);
    assert_eq!(
        (repairs.len() as u64, said(&others)),
        (REPAIRS, vec!["failed aws-error".into()])
    );

    world[IOT].set_bus_down(false);
    sweep(&world, IOT).await;
    sweep(&world, IOT).await;
    let mut told = world[IOT].take_published();
    assert_eq!(
        said(&told.split_off(repairs.len())),
        ["failed aws-error", "healthy aws-error"]
    );
    assert_eq!(told, repairs);
}
