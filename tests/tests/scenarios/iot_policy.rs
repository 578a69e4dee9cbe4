//! Pruning, lost updates and undo.

use std::time::Duration;

use aftercare_engine::RepairOptions;
use aftercare_sandbox::{Fault, Quirks};
use aftercare_tests::{IOT, World, policy_document, said, wait};

use crate::NOTHING;

const PRUNED: &str = "repaired no-free-slot";
const LOST: &str = "attention lost-update";

/// The policy `fleet`, made before Aftercare was installed.
async fn fleet(versions: u64) -> World {
    let world = World::default();
    world.user.create_policy("fleet", versions).await;
    world.lose_events();
    wait(600).await;
    world
}

async fn fleet_that_lost_an_update(quirks: Quirks) -> World {
    let world = fleet(5).await;
    world.aws.set_quirks(quirks);
    assert!(!world.user.update_policy("fleet", 6).await);
    world
}

#[tokio::test(start_paused = true)]
async fn twelve_updates_never_hit_the_limit_and_leave_versions_9_to_12() {
    let world = fleet(1).await;
    world.aws.set_quirks(Quirks {
        equal_iot_dates: true,
        ..Quirks::default()
    });
    for revision in 2..=12 {
        assert!(world.user.update_policy("fleet", revision).await);
        world.run_for(1).await;
    }
    assert_eq!(world.policy_versions("fleet"), [9, 10, 11, 12]);
    assert_eq!(world.writes(), ["DeletePolicyVersion"; 8]);
}

#[tokio::test(start_paused = true)]
async fn the_default_the_previous_default_and_the_newest_outrank_the_keep_count() {
    let world = fleet(5).await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    for version in [1, 2] {
        wait(5).await;
        world.user.set_policy_default("fleet", version).await;
    }
    world.settle().await;
    assert_eq!(world.policy_versions("fleet"), [1, 2, 5]);
    assert_eq!(world.aws.state().policies["fleet"].default_version, 2);
}

#[tokio::test(start_paused = true)]
async fn pinned_versions_stay_and_a_policy_full_of_them_needs_attention() {
    let world = fleet(5).await;
    world
        .user
        .tag_policy("fleet", "aftercare:pin", "1 2 3 4")
        .await;
    assert_eq!(said(&world[IOT].sweep().await), ["attention all-protected"]);
    world.user.tag_policy("fleet", "aftercare:pin", "1 2").await;
    world[IOT].sweep().await;
    assert_eq!(world.policy_versions("fleet"), [1, 2, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_version_that_cannot_be_copied_is_not_deleted() {
    let world = fleet(4).await;
    world.fail("GetPolicyVersion", Fault::Deny);
    assert!(world.user.update_policy("fleet", 5).await);
    world.settle().await;
    assert_eq!(world.writes(), NOTHING);
    assert_eq!(
        said(&world[IOT].take_published()),
        ["failed permission-missing"]
    );
}

#[tokio::test(start_paused = true)]
async fn after_the_limit_error_nothing_prunes_until_the_settle_time_and_the_update_is_lost() {
    let terse = Quirks {
        null_parameters_on_failure: true,
        short_error_codes: true,
        ..Quirks::default()
    };
    for quirks in [Quirks::default(), terse] {
        let world = fleet_that_lost_an_update(quirks).await;
        world.run_for(50).await;
        world[IOT].sweep().await;
        world[IOT].repair("fleet", &[]).await;
        assert_eq!(world.writes(), NOTHING);
        world.settle().await;
        assert_eq!(world.writes(), ["DeletePolicyVersion"]);
        assert_eq!(said(&world[IOT].take_published()), [PRUNED, LOST]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_prunes_and_retries_has_lost_nothing() {
    let world = fleet_that_lost_an_update(Quirks::default()).await;
    world.user.delete_policy_version("fleet", 1).await;
    assert!(world.user.update_policy("fleet", 6).await);
    world.settle().await;
    assert_eq!(said(&world[IOT].take_published()), [PRUNED]);
}

#[tokio::test(start_paused = true)]
async fn a_lost_update_ends_with_a_later_version_or_a_dismissal_and_nothing_else() {
    for dismissed in [false, true] {
        let world = fleet_that_lost_an_update(Quirks::default()).await;
        world.settle().await;
        assert_eq!(said(&world[IOT].repair("fleet", &[]).await), [LOST]);
        if dismissed {
            world[IOT].repair("fleet", &["lost-update"]).await;
        } else {
            assert!(world.user.update_policy("fleet", 7).await);
        }
        world.repeat_events();
        world.settle().await;
        assert!(said(&world[IOT].take_published()).contains(&"healthy lost-update".into()));
        assert_eq!(said(&world[IOT].check("fleet").await), ["healthy in-order"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_undo_brought_back_does_not_hide_a_lost_update() {
    let terse = Quirks {
        null_parameters_on_failure: true,
        ..Quirks::default()
    };
    for quirks in [Quirks::default(), terse] {
        let world = fleet_that_lost_an_update(quirks).await;
        world.settle().await;
        world.undo(&world[IOT].take_published()[0]).await;
        world.settle().await;
        assert!(said(&world[IOT].check("fleet").await).contains(&LOST.into()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_recreated_policy_inherits_neither_a_lost_update_nor_an_undo() {
    let world = fleet_that_lost_an_update(Quirks::default()).await;
    world.settle().await;
    let pruned = world[IOT].take_published().remove(0);
    world.user.delete_policy("fleet").await;
    wait(5).await;
    world.aws.set_quirks(Quirks {
        equal_iot_dates: true,
        ..Quirks::default()
    });
    world.user.create_policy("fleet", 1).await;
    world.repeat_events();
    world.settle().await;
    assert_eq!(said(&world[IOT].check("fleet").await), ["healthy in-order"]);
    assert_eq!(
        said(&world.undo(&pruned).await),
        ["attention changed-since"]
    );
}

#[tokio::test(start_paused = true)]
async fn undo_brings_a_document_back_once_not_as_the_default_and_it_is_not_pruned_away() {
    let world = fleet(5).await;
    let pruned = world[IOT].sweep().await.remove(0);
    assert_eq!(said(&world.undo(&pruned).await), ["repaired undo"]);
    world.undo(&pruned).await;
    world.settle().await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    world[IOT].sweep().await;
    let policy = &world.aws.state().policies["fleet"];
    assert_eq!(policy.versions[&6].document, policy_document(1));
    assert_eq!((policy.default_version, policy.last_number), (5, 6));
}

#[tokio::test(start_paused = true)]
async fn undo_writes_nothing_in_a_dry_run_when_off_or_after_a_purge() {
    let world = fleet(5).await;
    let pruned = world[IOT].sweep().await.remove(0);
    world[IOT].set("AFTERCARE_DRY_RUN", "true");
    assert_eq!(said(&world.undo(&pruned).await), ["would-repair undo"]);
    world[IOT].set("AFTERCARE_DRY_RUN", "false");
    world.user.tag_policy("fleet", "aftercare", "off").await;
    assert_eq!(said(&world.undo(&pruned).await), ["skipped off"]);
    world.user.tag_policy("fleet", "aftercare", "repair").await;
    world.ledger.purge(&pruned.id).await.unwrap();
    assert_eq!(said(&world.undo(&pruned).await), ["failed bad-input"]);
    assert_eq!(world.writes(), ["DeletePolicyVersion"]);
}

#[tokio::test(start_paused = true)]
async fn a_lagging_read_does_not_cost_the_version_that_was_rolled_back_to() {
    let world = World::default();
    world.user.create_policy("fleet", 4).await;
    world.lose_events();
    aftercare_tests::wait(60).await;
    world.user.set_policy_default("fleet", 1).await;
    aftercare_tests::wait(2).await;
    let lag = aftercare_sandbox::Fault::StaleRead(std::time::Duration::from_secs(4));
    world.fail("ListPolicyVersions", lag);
    world.settle().await;
    world.aws.clear_faults();

    world.user.update_policy("fleet", 5).await;
    world.settle().await;
    assert_eq!(world.policy_versions("fleet"), [1, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_predecessors_event_of_the_same_second_does_not_cost_the_previous_default() {
    let world = fleet(4).await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    assert!(world.user.update_policy("fleet", 5).await);
    world.user.delete_policy("fleet").await;
    world.user.create_policy("fleet", 3).await;
    let draft = world.user.iot.create_policy_version().policy_name("fleet");
    let draft = draft.policy_document(policy_document(4));
    draft.send().await.unwrap();
    world.settle().await;
    assert_eq!(world.policy_versions("fleet"), [2, 3, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_predecessors_rollback_of_the_same_second_does_not_either() {
    let world = fleet(2).await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    world.user.set_policy_default("fleet", 1).await;
    world.user.delete_policy("fleet").await;
    world.user.create_policy("fleet", 3).await;
    world.settle().await;
    assert!(world.policy_versions("fleet").contains(&2));
}

#[tokio::test(start_paused = true)]
async fn a_default_that_we_saw_ourselves_is_no_predecessors() {
    let world = fleet(4).await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "4");
    world.user.delete_policy("fleet").await;
    world.lose_events();
    world.user.create_policy("fleet", 4).await;
    world.settle().await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    world.user.set_policy_default("fleet", 3).await;
    world.settle().await;
    assert_eq!(world.policy_versions("fleet"), [3, 4]);
}

#[tokio::test(start_paused = true)]
async fn a_predecessors_rollback_stays_in_doubt_though_we_saw_that_number_as_the_default() {
    let world = fleet(2).await;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    world.user.set_policy_default("fleet", 1).await;
    world.user.delete_policy("fleet").await;
    world.user.create_policy("fleet", 1).await;
    world[IOT].sweep().await;
    for revision in [2, 3] {
        assert!(world.user.update_policy("fleet", revision).await);
    }
    world.settle().await;
    assert!(world.policy_versions("fleet").contains(&2));
}

#[tokio::test(start_paused = true)]
async fn the_version_of_a_rollback_is_the_previous_default_though_no_read_showed_it() {
    let world = fleet(4).await;
    world[IOT].sweep().await;
    wait(600).await;
    let slow = Fault::StallAfter(Duration::from_secs(2));
    world.fail("SetDefaultPolicyVersion", slow);
    let (engine, options) = (world[IOT].engine(), RepairOptions::default());
    tokio::join!(engine.rollback("fleet", "1", &options), async {
        wait(1).await;
        assert!(world.user.update_policy("fleet", 5).await);
    });
    world.run_for(600).await;
    assert_eq!(world.policy_versions("fleet"), [1, 3, 4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_read_that_lags_an_update_does_not_settle_the_failed_one_after_it() {
    let world = fleet(1).await;
    assert!(world.user.update_policy("fleet", 2).await);
    world.aws.set_faults(|_| Some(Fault::Deny));
    assert!(!world.user.update_policy("fleet", 1).await);
    let lag = Fault::StaleRead(Duration::from_secs(4));
    world.aws.set_faults(move |_| Some(lag));
    world.run_for(1).await;
    world.aws.clear_faults();
    world.run_for(600).await;
    assert_eq!(said(&world[IOT].take_published()), [LOST]);
}
