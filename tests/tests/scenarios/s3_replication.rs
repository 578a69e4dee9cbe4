//! Replication that a deployment wipes or replaces.

use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::Status;
use aftercare_sandbox::Fault;
use aftercare_tests::{REPLICATION_ROLE, S3, User, World, replication_rule, said, wait};
use jiff::Timestamp;

use crate::NOTHING;

pub(crate) const NAME: &str = "orders";
const PUT: &str = "PutBucketReplication";
const ROLES: &str = "AFTERCARE_S3_REPLICATION_ROLES";

/// A replicating bucket that the function has seen, and its configuration.
async fn replicating(tag: Option<&str>) -> (World, Option<String>) {
    replicating_in(World::default(), tag).await
}

pub(crate) async fn replicating_in(world: World, tag: Option<&str>) -> (World, Option<String>) {
    world.user.create_bucket(NAME).await;
    if let Some(tag) = tag {
        world.user.scope_bucket(NAME, tag).await;
    }
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    assert_eq!(published(&world), NOTHING);
    let configuration = world.replication(NAME);
    assert!(configuration.is_some());
    (world, configuration)
}

pub(crate) async fn opted_in() -> (World, Option<String>) {
    replicating(Some("repair")).await
}

pub(crate) async fn pass(world: &World) {
    world.run_for(600).await;
}

pub(crate) async fn wipe(world: &World) {
    world.user.wipe_replication(NAME).await;
    pass(world).await;
}

pub(crate) fn published(world: &World) -> Vec<String> {
    said(&world[S3].take_published())
}

/// Delivers the pending events one by one, each decided before the next arrives.
pub(crate) async fn deliver(world: &World, reversed: bool) {
    let mut events = world.aws.take_events();
    if reversed {
        events.reverse();
    }
    for event in events {
        world.send([event]);
        world.run_for(5).await;
    }
    pass(world).await;
}

/// All that a reader of the outcome is told.
fn words(outcome: &Outcome) -> String {
    format!("{} {:?}", outcome.summary, outcome.next)
}

#[track_caller]
fn assert_gives_gap(outcome: &Outcome, start: Timestamp, end: Timestamp) {
    let words = words(outcome);
    for time in [start, end] {
        let minute = time.strftime("%H:%M:").to_string();
        assert!(words.contains(&minute), "no {minute} in {words}");
    }
    assert!(words.contains("Batch Replication"), "{words}");
    assert!(words.contains("ignoreChanges"), "{words}");
}

#[tokio::test(start_paused = true)]
async fn a_wipe_is_undone_and_the_outcome_gives_the_gap_and_the_cure() {
    let (world, before) = opted_in().await;
    let start = world.aws.now();
    wipe(&world).await;
    assert_eq!(world.replication(NAME), before);
    let published = world[S3].take_published();
    assert_eq!(said(&published), ["repaired replication-wiped"]);
    let end = world.aws.writes_by("aftercare")[0].time;
    assert_gives_gap(&published[0], start, end);
    assert!(!words(&published[0]).contains("vault"));
}

#[tokio::test(start_paused = true)]
async fn an_untagged_bucket_is_only_reported_and_already_told_the_cure() {
    let (world, _) = replicating(None).await;
    wipe(&world).await;
    world[S3].sweep().await;
    assert_eq!(world.writes(), NOTHING);
    let published = world[S3].take_published();
    assert_eq!(said(&published), ["would-repair replication-wiped"]);
    assert!(words(&published[0]).contains("ignoreChanges"));
}

#[tokio::test(start_paused = true)]
async fn a_gap_that_closed_by_itself_is_reported_in_either_event_order() {
    for reversed in [false, true] {
        let (world, _) = opted_in().await;
        let start = world.aws.now();
        world.user.wipe_replication(NAME).await;
        wait(120).await;
        let end = world.aws.now();
        world.user.replicate(NAME, &["backup"]).await;
        deliver(&world, reversed).await;
        assert_eq!(world.writes(), NOTHING);
        let published = world[S3].take_published();
        let gap = published.iter().find(|o| o.reason == "replication-gap");
        assert_gives_gap(gap.unwrap(), start, end);
    }
}

#[tokio::test(start_paused = true)]
async fn a_reported_gap_gets_its_end_when_the_next_apply_closes_it() {
    let (world, _) = replicating(None).await;
    let start = world.aws.now();
    wipe(&world).await;
    world[S3].take_published();
    let end = world.aws.now();
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    let published = world[S3].take_published();
    assert!(said(&published).contains(&"healthy replication-wiped".into()));
    let gap = published.iter().find(|o| o.reason == "replication-gap");
    assert_gives_gap(gap.unwrap(), start, end);
}

#[tokio::test(start_paused = true)]
async fn deleting_replication_that_never_was_is_no_finding() {
    let world = World::default();
    world.user.create_bucket(NAME).await;
    world.user.scope_bucket(NAME, "repair").await;
    wipe(&world).await;
    world[S3].sweep().await;
    assert_eq!(published(&world), NOTHING);
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_copy_older_than_the_last_put_is_held_in_either_event_order() {
    for reversed in [false, true] {
        let (world, before) = opted_in().await;
        world.user.replicate(NAME, &["backup", "audit"]).await;
        wait(5).await;
        world.user.wipe_replication(NAME).await;
        deliver(&world, reversed).await;
        assert_eq!(published(&world), ["attention stale-copy"], "{reversed}");
        world[S3].repair(NAME, &[]).await;
        assert_eq!(world.writes(), NOTHING);

        world[S3].repair(NAME, &["stale-copy"]).await;
        assert_eq!(world.replication(NAME), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_put_does_not_make_the_copy_stale() {
    let (world, before) = opted_in().await;
    let put = world.user.s3.put_bucket_replication().bucket(NAME);
    put.send().await.unwrap_err();
    wipe(&world).await;
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn a_recreated_bucket_never_gets_its_predecessors_configuration() {
    for (reversed, lost) in [(false, 0), (true, 0), (false, 2), (false, 5)] {
        let (world, _) = opted_in().await;
        world.user.delete_bucket(NAME).await;
        wait(5).await;
        world.user.create_bucket(NAME).await;
        world.user.scope_bucket(NAME, "repair").await;
        world.user.wipe_replication(NAME).await;
        let mut events = world.aws.take_events().split_off(lost);
        if reversed {
            events.reverse();
        }
        for event in events {
            world.send([event]);
            pass(&world).await;
        }
        world[S3].sweep().await;
        pass(&world).await;
        world[S3].repair(NAME, &[]).await;
        assert_eq!(world.writes(), NOTHING, "{reversed} {lost}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_deleted_bucket_is_no_finding() {
    let (world, _) = opted_in().await;
    world.user.wipe_replication(NAME).await;
    world.run_for(10).await;
    world.user.delete_bucket(NAME).await;
    pass(&world).await;
    world[S3].sweep().await;
    assert_eq!(published(&world), NOTHING);
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn with_every_event_lost_sweeps_keep_a_copy_and_hold_the_removal_until_a_person_names_it() {
    let world = World::default();
    world.user.create_bucket(NAME).await;
    world.user.scope_bucket(NAME, "repair").await;
    world.user.replicate(NAME, &["backup"]).await;
    let before = world.replication(NAME);
    wait(600).await;
    world[S3].sweep().await;
    wait(600).await;
    world.user.wipe_replication(NAME).await;
    world.lose_events();
    world[S3].sweep().await;
    pass(&world).await;
    assert_eq!(published(&world), ["attention replication-removed"]);
    assert_eq!(world.writes(), NOTHING);
    let unnamed = RepairOptions {
        unnamed: true,
        ..RepairOptions::default()
    };
    world[S3].engine().repair(NAME, &unnamed).await;
    assert_eq!(world.writes(), NOTHING);
    world[S3].repair(NAME, &[]).await;
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn two_megabytes_come_back_identical_though_the_event_omits_the_bucket_name() {
    let (world, _) = opted_in().await;
    let rule = |n| replication_rule(&format!("{n:0255}"), &format!("{n:&<300}{:é<300}", ""));
    let mut rules = Vec::from_iter((0..800).map(rule));
    rules.push(replication_rule("backup", "backup/"));
    world.user.put_replication(NAME, rules).await;
    let before = world.replication(NAME);
    assert!(before.as_ref().unwrap().len() > 2_000_000);
    let events = world.aws.take_events();
    assert!(events[0]["detail"]["requestParameters"].is_null());
    world.send(events);
    pass(&world).await;
    wipe(&world).await;
    assert!(world.replication(NAME) == before, "{:?}", published(&world));
}

#[tokio::test(start_paused = true)]
async fn a_field_that_the_sdk_does_not_know_comes_back_too() {
    let (world, known) = opted_in().await;
    let novel = "<Novel><Mode>a &amp; b</Mode></Novel><Priority>";
    let before = known.unwrap().replace("<Priority>", novel);
    assert!(world.aws.plant_replication(NAME, &before));
    world[S3].sweep().await;
    pass(&world).await;
    wipe(&world).await;
    assert_eq!(world.replication(NAME), Some(before));
}

#[tokio::test(start_paused = true)]
async fn a_put_that_adds_or_edits_a_rule_becomes_the_copy() {
    let (world, _) = opted_in().await;
    let rules = [("backup", "new/"), ("audit", "audit/")];
    let rules = rules.map(|(id, prefix)| replication_rule(id, prefix));
    world.user.put_replication(NAME, rules.into()).await;
    let newer = world.replication(NAME);
    pass(&world).await;
    assert_eq!(published(&world), NOTHING);
    wipe(&world).await;
    assert_eq!(world.replication(NAME), newer);
}

#[tokio::test(start_paused = true)]
async fn a_put_that_drops_a_rule_is_held_and_the_old_copy_is_kept() {
    let (world, before) = opted_in().await;
    let rival = User::new(&world.aws, "rival");
    rival.replicate(NAME, &["audit"]).await;
    pass(&world).await;
    world[S3].sweep().await;
    world[S3].repair(NAME, &[]).await;
    assert_eq!(published(&world), ["attention replication-replaced"]);
    assert_eq!(world.writes(), NOTHING);

    world[S3].repair(NAME, &["replication-replaced"]).await;
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn the_fourth_wipe_in_a_day_is_held_until_an_override_however_long_that_takes() {
    let (world, before) = opted_in().await;
    for _ in 0..4 {
        wipe(&world).await;
    }
    world.run_for(86_400).await;
    world[S3].sweep().await;
    world[S3].repair(NAME, &[]).await;
    assert_eq!(world.writes(), [PUT; 3]);
    assert_eq!(published(&world).pop().unwrap(), "attention restore-limit");
    world[S3].repair(NAME, &["restore-limit"]).await;
    assert_eq!(world.replication(NAME), before);

    world.run_for(86_400).await;
    wipe(&world).await;
    assert_eq!(world.writes(), [PUT; 5]);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_the_stack_does_not_name_is_never_passed() {
    for roles in ["", &format!("{REPLICATION_ROLE}-other")] {
        let (world, _) = opted_in().await;
        world[S3].set(ROLES, roles);
        wipe(&world).await;
        assert!(
            world
                .aws
                .calls()
                .iter()
                .all(|c| c.caller != "aftercare" || !c.write)
        );
        assert_eq!(world[S3].take_published()[0].reason, "role-not-passable");
    }
}

#[tokio::test(start_paused = true)]
async fn unreadable_tags_or_replication_are_a_failure_and_never_an_absence() {
    for operation in ["GetBucketTagging", "GetBucketReplication"] {
        let (world, _) = opted_in().await;
        world[S3].set("AFTERCARE_S3_REPLICATION_REPAIR", "*");
        world.fail(operation, Fault::Deny);
        wipe(&world).await;
        assert_eq!(world.writes(), NOTHING);
        assert_eq!(published(&world), ["failed permission-missing"]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_undone_restore_is_not_repaired_away() {
    let (world, _) = opted_in().await;
    wipe(&world).await;
    let undone = world.undo(&world[S3].take_published()[0]).await;
    assert_eq!(undone[0].status, Status::Repaired, "{undone:?}");
    pass(&world).await;
    world[S3].sweep().await;
    pass(&world).await;
    assert_eq!(world.writes(), [PUT, "DeleteBucketReplication"]);
    assert_eq!(world.replication(NAME), None);
}

#[tokio::test(start_paused = true)]
async fn undo_refuses_once_the_configuration_has_changed() {
    let (world, _) = opted_in().await;
    wipe(&world).await;
    let restored = world[S3].take_published();
    world.user.replicate(NAME, &["backup", "audit"]).await;
    let undone = world.undo(&restored[0]).await;
    assert_ne!(undone[0].status, Status::Repaired);
    assert_eq!(world.writes(), [PUT]);
}

#[tokio::test(start_paused = true)]
async fn a_wipe_of_nothing_during_our_first_read_is_no_gap() {
    let world = World::default();
    world.user.create_bucket(NAME).await;
    wait(600).await;
    let slow = Fault::StallBefore(std::time::Duration::from_secs(8));
    world.fail("GetBucketReplication", slow);
    tokio::join!(world[S3].sweep(), async {
        wait(2).await;
        world.user.wipe_replication(NAME).await;
        wait(3).await;
        world.user.replicate(NAME, &["backup"]).await;
    });
    pass(&world).await;
    assert_eq!(published(&world), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_put_during_the_slow_read_that_found_a_gap_did_not_end_it() {
    let (world, _) = replicating(None).await;
    let slow = Fault::StallBefore(std::time::Duration::from_secs(8));
    world.fail("GetBucketReplication", slow);
    let (_, put) = tokio::join!(world[S3].sweep(), async {
        wait(2).await;
        world.user.replicate(NAME, &["backup"]).await;
        let put = world.aws.take_events();
        wait(3).await;
        world.user.wipe_replication(NAME).await;
        world.lose_events();
        put
    });
    world.aws.clear_faults();
    world.send(put);
    pass(&world).await;
    assert_eq!(published(&world), ["attention stale-copy"]);
}
