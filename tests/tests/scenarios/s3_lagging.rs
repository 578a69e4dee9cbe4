//! Reads and events that lag a write of the replication.

use std::time::Duration;

use aftercare_sandbox::Fault;
use aftercare_tests::{S3, World, said, wait};

use crate::NOTHING;
use crate::s3_replication::{NAME, opted_in, pass, published, wipe};

const LAG: Fault = Fault::StaleRead(Duration::from_secs(4));

#[tokio::test(start_paused = true)]
async fn a_read_from_before_the_first_put_is_no_gap() {
    let world = World::default();
    world.user.create_bucket(NAME).await;
    pass(&world).await;
    world.user.replicate(NAME, &["backup"]).await;
    world.run_for(1).await;
    world.fail("GetBucketReplication", LAG);
    world[S3].sweep().await;
    world.aws.clear_faults();
    wait(2).await;
    world.user.replicate(NAME, &["backup", "audit"]).await;
    pass(&world).await;
    assert_eq!(published(&world), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_was_seen_again_outlives_the_late_event_of_its_buckets_creation() {
    let world = World::default();
    world.user.create_bucket(NAME).await;
    let late = world.aws.take_events();
    world.user.scope_bucket(NAME, "repair").await;
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    world[S3].sweep().await;
    let before = world.replication(NAME);
    wait(600).await;
    world.send(late);
    wipe(&world).await;
    assert_eq!(published(&world), ["repaired replication-wiped"]);
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn a_read_from_before_an_undo_does_not_lift_its_hold() {
    for is_woken_by_an_old_put in [false, true] {
        let (world, _) = opted_in().await;
        world.user.replicate(NAME, &["backup"]).await;
        let old_put = world.aws.take_events();
        wait(600).await;
        world[S3].sweep().await;
        wipe(&world).await;
        world.undo(&world[S3].take_published()[0]).await;
        wait(1).await;
        match is_woken_by_an_old_put {
            true => world.send(old_put),
            false => world.user.wipe_replication(NAME).await,
        }
        world.fail("GetBucketReplication", LAG);
        world.run_for(1).await;
        world.aws.clear_faults();
        wait(2).await;
        wipe(&world).await;
        assert_eq!(world.replication(NAME), None);
        assert_eq!(published(&world).pop().unwrap(), "attention rolled-back");
    }
}

#[tokio::test(start_paused = true)]
async fn a_gap_just_after_a_later_put_is_told_without_its_event() {
    let (world, _) = opted_in().await;
    world.user.replicate(NAME, &["backup"]).await;
    let put = world.aws.take_events();
    world.user.wipe_replication(NAME).await;
    world.lose_events();
    world.send(put);
    world.run_for(50).await;
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    assert_eq!(published(&world), ["attention replication-gap"]);
}

#[tokio::test(start_paused = true)]
async fn a_put_of_ours_that_lands_on_newer_rules_leaves_them_reported() {
    let (world, _) = opted_in().await;
    world.user.replicate(NAME, &["audit"]).await;
    pass(&world).await;
    assert_eq!(published(&world), ["attention replication-replaced"]);
    // Like a frozen worker's put, this one has no event that counts.
    world.user.replicate(NAME, &["backup"]).await;
    world.lose_events();
    world[S3].sweep().await;
    assert_eq!(
        said(&world[S3].check(NAME).await),
        ["attention replication-replaced"]
    );
}

#[tokio::test(start_paused = true)]
async fn old_rules_that_are_read_before_their_event_leave_no_finding_after_it() {
    let (world, _) = opted_in().await;
    world.send(put_back_unheard(&world).await);
    pass(&world).await;
    assert_eq!(said(&world[S3].check(NAME).await), ["healthy in-order"]);
}

#[tokio::test(start_paused = true)]
async fn the_late_event_of_a_buckets_creation_ends_no_finding_on_its_first_rules() {
    let world = World::default();
    world.user.create_bucket(NAME).await;
    let late = world.aws.take_events();
    world.user.replicate(NAME, &["backup"]).await;
    world.lose_events();
    wait(10).await;
    world[S3].sweep().await;
    wait(60).await;
    world.user.replicate(NAME, &["audit"]).await;
    pass(&world).await;
    world.send(late);
    pass(&world).await;
    assert_eq!(published(&world), ["attention replication-replaced"]);
}

#[tokio::test(start_paused = true)]
async fn a_lagging_read_between_two_that_show_a_rule_dropped_does_not_end_the_finding() {
    let (world, _) = opted_in().await;
    world.user.replicate(NAME, &["audit"]).await;
    let late = world.aws.take_events();
    world[S3].sweep().await;
    let lag = Fault::StaleRead(Duration::from_secs(4));
    world.fail("GetBucketReplication", lag);
    world[S3].sweep().await;
    world.aws.clear_faults();
    world.send(late);
    pass(&world).await;
    assert_eq!(
        said(&world[S3].check(NAME).await),
        ["attention replication-replaced"]
    );
}

/// The first rules are back, and we have read that. Returns the put's event.
async fn put_back_unheard(world: &World) -> Vec<serde_json::Value> {
    world.user.replicate(NAME, &["audit"]).await;
    pass(world).await;
    world.user.replicate(NAME, &["backup"]).await;
    let late = world.aws.take_events();
    wait(15).await;
    world[S3].sweep().await;
    wait(60).await;
    late
}

#[tokio::test(start_paused = true)]
async fn a_put_that_drops_the_old_rules_again_does_not_claim_their_return() {
    let (world, _) = opted_in().await;
    put_back_unheard(&world).await;
    world.user.replicate(NAME, &["archive"]).await;
    pass(&world).await;
    assert_eq!(
        said(&world[S3].check(NAME).await),
        ["attention replication-replaced"]
    );
}

#[tokio::test(start_paused = true)]
async fn old_rules_that_are_wiped_before_their_event_comes_are_restored() {
    let (world, first) = opted_in().await;
    let late = put_back_unheard(&world).await;
    world.user.wipe_replication(NAME).await;
    world.send(late);
    pass(&world).await;
    assert_eq!(world.replication(NAME), first);
}
