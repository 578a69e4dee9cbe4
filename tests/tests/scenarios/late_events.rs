//! An event that comes after we acted without it. `rest_api_late_events` has the stages'.

use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_sandbox::{Agent, Fault};
use aftercare_tests::{Function, IOT, S3, SSM, User, World, policy_document, said, wait};
use serde_json::Value;

use crate::NOTHING;
use crate::s3_replication::{NAME, opted_in, wipe};

/// Delivers `late` after the one repair so far, which it must overtake. Returns that repair.
async fn overtake(world: &World, function: &Function, late: Vec<Value>) -> Outcome {
    world.settle().await;
    let (repair, writes) = (function.take_published().remove(0), world.writes());
    world.send(late);
    world.settle().await;
    world.repeat_events();
    world.settle().await;
    function.sweep().await;
    let mut published = function.take_published();
    published.retain(|outcome| outcome.reason != "replication-gap");
    assert_eq!(said(&published), ["attention overtaken"]);
    let command = published.remove(0).next.unwrap().command.unwrap();
    assert!(
        command.contains(&format!("undo {}", repair.id)),
        "{command}"
    );
    assert_eq!(world.writes(), writes);
    repair
}

async fn assert_closed(world: &World, function: &Function) {
    world.settle().await;
    function.sweep().await;
    assert!(said(&function.take_published()).contains(&"healthy overtaken".into()));
}

/// A restore that missed a put, or a person's removal.
async fn overtaken_restore(by_put: bool) -> (World, Outcome) {
    let (world, _) = opted_in().await;
    if by_put {
        world.user.replicate(NAME, &["backup", "audit"]).await;
    } else {
        let person = User::with(&world.aws, "person", Agent::Console);
        person.wipe_replication(NAME).await;
    }
    let late = world.aws.take_events();
    wait(5).await;
    wipe(&world).await;
    let repair = overtake(&world, &world[S3], late).await;
    (world, repair)
}

#[tokio::test(start_paused = true)]
async fn an_overtaken_restore_is_told_until_an_undo_a_put_or_a_dismissal() {
    for by_put in [false, true] {
        for ending in ["undo", "put", "dismissal"] {
            let (world, repair) = overtaken_restore(by_put).await;
            match ending {
                "undo" => assert_eq!(said(&world.undo(&repair).await), ["repaired undo"]),
                "put" => world.user.replicate(NAME, &["backup"]).await,
                _ => drop(world[S3].repair(NAME, &["overtaken"]).await),
            }
            assert_closed(&world, &world[S3]).await;
            assert_eq!(world.replication(NAME).is_none(), ending == "undo");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_overtaken_restore_is_not_repeated_at_the_next_wipe() {
    for (by_put, hold) in [(true, "stale-copy"), (false, "replication-removed")] {
        let (world, _) = overtaken_restore(by_put).await;
        wipe(&world).await;
        assert_eq!(world.replication(NAME), None);
        assert_eq!(
            said(&world[S3].take_published()),
            [format!("attention {hold}")]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_late_event_of_the_put_that_we_copied_overtakes_nothing() {
    let (world, _) = opted_in().await;
    world.user.replicate(NAME, &["backup", "audit"]).await;
    let late = world.aws.take_events();
    wait(60).await;
    world[S3].sweep().await;
    wipe(&world).await;
    world.send(late);
    world.settle().await;
    assert_eq!(
        said(&world[S3].take_published()),
        ["repaired replication-wiped"]
    );
}

async fn updated_document() -> World {
    let world = World::default();
    world[SSM].set("AFTERCARE_SSM_DOCUMENT_REPAIR", "*");
    world.user.create_document("patch", "Command").await;
    wait(600).await;
    assert!(world.user.update_document("patch", 2).await);
    world.run_for(10).await;
    world
}

#[tokio::test(start_paused = true)]
async fn a_promotion_over_a_rollback_that_came_late_is_overtaken() {
    for ending in ["undo", "choice", "dismissal"] {
        let world = updated_document().await;
        world.user.set_document_default("patch", 2).await;
        wait(5).await;
        world.user.set_document_default("patch", 1).await;
        let repair = overtake(&world, &world[SSM], world.aws.take_events()).await;
        wait(5).await;
        match ending {
            "undo" => assert_eq!(said(&world.undo(&repair).await), ["repaired undo"]),
            "choice" => world.user.set_document_default("patch", 2).await,
            _ => drop(world[SSM].repair("patch", &["overtaken"]).await),
        }
        assert_closed(&world, &world[SSM]).await;
        assert_eq!(world.default_version("patch") == 1, ending == "undo");
    }
}

#[tokio::test(start_paused = true)]
async fn a_promotion_that_a_person_ordered_over_a_rollback_is_not_overtaken_by_it() {
    let world = updated_document().await;
    world.settle().await;
    wait(5).await;
    world.user.set_document_default("patch", 1).await;
    let late = world.aws.take_events();
    world[SSM].repair("patch", &["rolled-back"]).await;
    world[SSM].take_published();
    world.send(late);
    world.settle().await;
    assert_eq!(said(&world[SSM].take_published()), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn pruning_the_version_that_someone_had_rolled_back_to_is_overtaken() {
    let world = World::default();
    world.user.create_policy("fleet", 4).await;
    world.settle().await;
    wait(600).await;
    world.user.set_policy_default("fleet", 1).await;
    let late = world.aws.take_events();
    wait(30).await;
    assert!(world.user.update_policy("fleet", 5).await);
    let repair = overtake(&world, &world[IOT], late).await;
    assert_eq!(said(&world.undo(&repair).await), ["repaired undo"]);
    assert_closed(&world, &world[IOT]).await;
    let policy = &world.aws.state().policies["fleet"];
    assert_eq!(policy.versions[&6].document, policy_document(1));
}

#[tokio::test(start_paused = true)]
async fn an_undo_that_dies_half_way_ends_the_finding_without_a_further_sweep() {
    let world = World::default();
    world.user.create_policy("fleet", 4).await;
    world.settle().await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    wait(600).await;
    world.user.set_policy_default("fleet", 1).await;
    let late = world.aws.take_events();
    wait(30).await;
    assert!(world.user.update_policy("fleet", 5).await);
    let repair = overtake(&world, &world[IOT], late).await;

    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "4");
    world.fail("CreatePolicyVersion", Fault::HangAfter);
    let undo = tokio::time::timeout(Duration::from_secs(5), world.undo(&repair));
    undo.await.unwrap_err();
    world.aws.clear_faults();
    world.lose_events();
    wait(600).await;
    world[IOT].sweep().await;
    world.settle().await;
    let published = said(&world[IOT].take_published());
    assert_eq!(published, ["attention unfinished", "healthy overtaken"]);
}

#[tokio::test(start_paused = true)]
async fn the_late_event_of_a_long_outdated_default_overtakes_no_pruning() {
    let world = World::default();
    world.user.create_policy("fleet", 2).await;
    let late = world.aws.take_events();
    world.user.delete_policy_version("fleet", 1).await;
    for revision in 3..=6 {
        assert!(world.user.update_policy("fleet", revision).await);
    }
    world.lose_events();
    wait(60).await;
    world[IOT].sweep().await;
    world.send(late);
    world.settle().await;
    assert_eq!(
        said(&world[IOT].take_published()),
        ["repaired no-free-slot"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_rollback_that_a_stalled_worker_notes_late_overtakes_the_repair() {
    let broken = crate::broken::Broken::new(SSM).await;
    let (world, function) = (&broken.world, broken.function());
    world.run_for(1).await;
    world.user.set_document_default(&broken.name, 1).await;
    let rollback = world.aws.take_events().remove(0);
    world.freeze_after(0, std::time::Duration::from_secs(80));
    tokio::join!(function.outcomes(rollback), async {
        wait(1).await;
        world.settle().await
    });
    assert_eq!(
        said(&function.take_published()),
        ["repaired default-behind", "attention overtaken"]
    );
}
