//! Replication is restored only on proof of a wipe, and its holds outlive their causes.

use aftercare_engine::RepairOptions;
use aftercare_rules::Content;
use aftercare_sandbox::{Agent, Fault};
use aftercare_tests::{AFTERCARE, S3, User, World, said, wait};

use crate::NOTHING;
use crate::s3_replication::{NAME, deliver, opted_in, pass, published, wipe};

const REMOVED: &str = "attention replication-removed";
const REPLACED: &str = "attention replication-replaced";
const RESTORED: &str = "repaired replication-wiped";

/// No event, sweep or plain manual repair gets past the hold.
async fn assert_held(world: &World) {
    let before = world.writes();
    world.repeat_events();
    pass(world).await;
    world[S3].sweep().await;
    world[S3].repair(NAME, &[]).await;
    pass(world).await;
    assert_eq!(world.writes(), before);
}

fn from_file(configuration: &str) -> RepairOptions {
    let text = format!("<ReplicationConfiguration>{configuration}</ReplicationConfiguration>");
    let content = Some(Content {
        text,
        secret: false,
    });
    RepairOptions {
        content,
        ..RepairOptions::default()
    }
}

#[tokio::test(start_paused = true)]
async fn terraforms_and_pulumis_wipes_are_restored_in_any_region() {
    for (agent, region) in [
        (Agent::Terraform, "us-east-1"),
        (Agent::Terraform, "ap-southeast-2"),
        (Agent::Pulumi, "eu-west-1"),
    ] {
        let world = World::in_region(region);
        let tool = User::with(&world.aws, "tool", agent);
        tool.create_bucket(NAME).await;
        tool.replicate(NAME, &["backup"]).await;
        pass(&world).await;
        let before = world.replication(NAME);
        tool.scope_bucket(NAME, "repair").await;
        tool.wipe_replication(NAME).await;
        pass(&world).await;
        assert_eq!(published(&world), [RESTORED], "{agent:?} in {region}");
        assert_eq!(world.replication(NAME), before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_removal_by_anyone_else_is_held_until_an_override_or_a_file() {
    for agent in [
        Agent::Console,
        Agent::AwsCli,
        Agent::Boto3,
        Agent::CloudFormation,
    ] {
        for by_file in [false, true] {
            let (world, before) = opted_in().await;
            User::with(&world.aws, "pipeline", agent)
                .wipe_replication(NAME)
                .await;
            assert_held(&world).await;
            assert_eq!(published(&world), [REMOVED], "{agent:?}");
            if by_file {
                let options = from_file(before.as_ref().unwrap());
                world[S3].engine().repair(NAME, &options).await;
            } else {
                world[S3].repair(NAME, &["replication-removed"]).await;
            }
            assert_eq!(world.replication(NAME), before);
            world[S3].sweep().await;
            assert!(published(&world).contains(&"healthy replication-removed".into()));

            wait(2).await;
            wipe(&world).await;
            assert_eq!(published(&world), [RESTORED]);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tools_wipes_of_nothing_do_not_lift_a_persons_removal() {
    for its_event_is_lost in [false, true] {
        let (world, _) = opted_in().await;
        User::new(&world.aws, "operator")
            .wipe_replication(NAME)
            .await;
        if its_event_is_lost {
            world.lose_events();
            world[S3].sweep().await;
        }
        pass(&world).await;
        for _ in 0..25 {
            wipe(&world).await;
        }
        assert_eq!(world.writes(), NOTHING);
        assert_eq!(published(&world), [REMOVED]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_who_deletes_what_a_tool_just_wiped_wants_it_gone() {
    for reversed in [false, true] {
        let (world, _) = opted_in().await;
        world.user.wipe_replication(NAME).await;
        wait(5).await;
        User::new(&world.aws, "operator")
            .wipe_replication(NAME)
            .await;
        deliver(&world, reversed).await;
        assert_eq!(published(&world), [REMOVED]);
        assert_eq!(world.writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn the_command_in_a_hold_lifts_every_hold_that_stands() {
    let (world, before) = opted_in().await;
    world.user.replicate(NAME, &["backup", "audit"]).await;
    User::new(&world.aws, "operator")
        .wipe_replication(NAME)
        .await;
    pass(&world).await;
    let command = world[S3].take_published().remove(0).next.unwrap().command;
    let flags = "--override stale-copy --override replication-removed";
    assert!(command.unwrap().contains(flags));
    world[S3].repair(NAME, &["stale-copy"]).await;
    assert_eq!(world.writes(), NOTHING);
    world[S3]
        .repair(NAME, &["stale-copy", "replication-removed"])
        .await;
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn a_replacement_stays_held_when_its_owner_is_destroyed() {
    for choice in ["replication-replaced", "on-purpose"] {
        let (world, before) = opted_in().await;
        let rival = User::with(&world.aws, "rival", Agent::Pulumi);
        rival.replicate(NAME, &["audit"]).await;
        pass(&world).await;
        rival.wipe_replication(NAME).await;
        assert_held(&world).await;
        // The second says that nothing is replicated any more.
        assert_eq!(published(&world), [REPLACED; 2]);

        world[S3].repair(NAME, &[choice]).await;
        assert_eq!(
            world.replication(NAME),
            before.filter(|_| choice != "on-purpose")
        );
        pass(&world).await;
        assert_eq!(said(&world[S3].check(NAME).await), ["healthy in-order"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replacement_stays_held_when_the_old_copy_is_purged_until_the_rules_are_back() {
    let (world, _) = opted_in().await;
    let journal = world.ledger.history(Default::default(), |_| true).await;
    world.user.replicate(NAME, &["audit"]).await;
    pass(&world).await;
    world
        .ledger
        .purge(&journal.unwrap()[0].outcome.id)
        .await
        .unwrap();
    wipe(&world).await;
    assert_eq!(world.writes(), NOTHING);
    assert_eq!(said(&world[S3].check(NAME).await), [REPLACED]);
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    assert!(!said(&world[S3].check(NAME).await).contains(&REPLACED.into()));
}

#[tokio::test(start_paused = true)]
async fn creating_a_bucket_that_exists_keeps_its_copy() {
    let world = World::in_region("us-east-1");
    world.user.create_bucket(NAME).await;
    world.user.scope_bucket(NAME, "repair").await;
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    let before = world.replication(NAME);
    world.user.create_bucket(NAME).await;
    wipe(&world).await;
    assert_eq!(published(&world), [RESTORED]);
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn where_the_first_region_is_barred_a_wipe_is_held_and_a_file_still_restores() {
    let (world, before) = opted_in().await;
    let mut lists = 0;
    world.aws.set_faults(move |call| {
        lists += usize::from(call.operation == "ListBuckets");
        (call.operation == "ListBuckets" && lists % 2 == 1).then_some(Fault::Deny)
    });
    wipe(&world).await;
    assert_eq!(published(&world), ["attention stale-copy"]);
    let options = from_file(before.as_ref().unwrap());
    world[S3].engine().repair(NAME, &options).await;
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn a_laptops_clock_does_not_make_an_old_copy_look_new() {
    for skew in [-30, 0, 30] {
        // Where a bucket's date never moves, so that only the clock is on trial.
        let world = World::in_region("us-east-1");
        let (world, before) = crate::s3_replication::replicating_in(world, Some("repair")).await;
        let options = from_file(&before.unwrap().replace("backup/", "given/"));
        let delivered = world.laptop(S3, skew).repair(NAME, &options).await;
        assert_eq!(said(&delivered), ["repaired content-differs"], "{skew}");
        wait(2).await;
        world.user.replicate(NAME, &["backup", "audit"]).await;
        wait(2).await;
        wipe(&world).await;
        assert_eq!(world.replication(NAME), None, "{skew}");
        assert_eq!(published(&world).pop().unwrap(), "attention stale-copy");
    }
}

#[tokio::test(start_paused = true)]
async fn a_laptops_clock_does_not_drop_an_override() {
    for skew in [-30, 0, 30] {
        let (world, before) = opted_in().await;
        world.user.replicate(NAME, &["audit"]).await;
        world.run_for(15).await;
        let overrides = vec!["replication-replaced".into()];
        let options = RepairOptions {
            overrides,
            ..RepairOptions::default()
        };
        world.laptop(S3, skew).repair(NAME, &options).await;
        assert_eq!(world.replication(NAME), before, "{skew}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_event_of_our_own_refused_put_starts_no_further_try() {
    let (world, _) = opted_in().await;
    world.fail("PutBucketReplication", Fault::ServerError);
    wipe(&world).await;
    world.settle().await;
    let calls = world.aws.calls();
    let tries = calls.iter().filter(|c| c.caller == AFTERCARE && c.write);
    // The SDK's three tries, at each of the queue's five deliveries.
    assert_eq!(tries.count(), 15);
    assert_eq!(published(&world), ["failed aws-error"]);
}

#[tokio::test(start_paused = true)]
async fn a_wipe_in_the_second_of_a_put_that_outlasted_it_explains_no_later_removal() {
    let (world, _) = opted_in().await;
    world.user.wipe_replication(NAME).await;
    let late = world.aws.take_events();
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    let person = User::with(&world.aws, "person", Agent::Console);
    person.wipe_replication(NAME).await;
    world.lose_events();
    world.send(late);
    pass(&world).await;
    assert_eq!(published(&world), [REMOVED]);
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_late_refusal_is_answered_by_a_put_from_before_an_accepted_removal() {
    let (world, _) = opted_in().await;
    world.user.botch_replication(NAME).await;
    let late = world.aws.take_events();
    wait(5).await;
    world.user.replicate(NAME, &["backup"]).await;
    pass(&world).await;
    let person = User::with(&world.aws, "person", Agent::Console);
    person.wipe_replication(NAME).await;
    pass(&world).await;
    world[S3].repair(NAME, &["on-purpose"]).await;
    published(&world);
    wait(5).await;
    world.send(late);
    pass(&world).await;
    assert_eq!(published(&world), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_rule_dropped_from_a_new_bucket_stays_held_when_the_old_ones_deletion_is_heard_of() {
    let (world, _) = opted_in().await;
    world.user.delete_bucket(NAME).await;
    wait(90).await;
    world.user.create_bucket(NAME).await;
    let late = world.aws.take_events();
    wait(30).await;
    for rule in ["audit", "archive"] {
        world.user.replicate(NAME, &[rule]).await;
        pass(&world).await;
    }
    world.send(late);
    pass(&world).await;
    assert_eq!(said(&world[S3].check(NAME).await), [REPLACED]);
}

#[tokio::test(start_paused = true)]
async fn a_wipe_that_a_slow_read_saw_before_its_event_came_is_restored() {
    let (world, before) = opted_in().await;
    let slow = Fault::StallBefore(std::time::Duration::from_secs(5));
    world.fail("GetBucketReplication", slow);
    let wipe_meanwhile = async {
        wait(4).await;
        world.user.wipe_replication(NAME).await;
    };
    tokio::join!(world[S3].sweep(), wipe_meanwhile);
    world.aws.clear_faults();
    pass(&world).await;
    assert_eq!(world.replication(NAME), before);
}

#[tokio::test(start_paused = true)]
async fn a_wipe_soon_after_a_put_that_only_a_read_saw_is_a_wipe() {
    let (world, _) = opted_in().await;
    world[S3].set("AFTERCARE_DRY_RUN", "true");
    wipe(&world).await;
    world.user.wipe_replication(NAME).await;
    let idle = world.aws.take_events();
    wait(20).await;
    world.user.replicate(NAME, &["backup"]).await;
    world.lose_events();
    world.send(idle);
    world.run_for(30).await;
    wipe(&world).await;
    let told = said(&world[S3].check(NAME).await);
    assert_eq!(told, ["would-repair replication-wiped"]);
}

#[tokio::test(start_paused = true)]
async fn a_copy_is_stale_once_we_have_put_another_though_no_read_showed_that() {
    let (world, before) = opted_in().await;
    let options = from_file(&before.unwrap().replace("backup/", "given/"));
    let lag = Fault::StaleRead(std::time::Duration::from_secs(9));
    world.fail("GetBucketReplication", lag);
    let engine = world[S3].engine();
    tokio::join!(engine.repair(NAME, &options), async {
        wait(4).await;
        world.user.wipe_replication(NAME).await;
    });
    world.aws.clear_faults();
    pass(&world).await;
    assert_eq!(world.replication(NAME), None);
    assert_eq!(published(&world).pop().unwrap(), "attention stale-copy");
}

#[tokio::test(start_paused = true)]
async fn a_second_loss_is_told_and_outlasts_the_first_unless_someone_goes_back_to_the_old_rules() {
    let (held, in_order) = ("attention replication-replaced", "healthy in-order");
    for (rules, answer) in [
        (&["backup", "logs"][..], held),
        (&["audit", "backup", "logs"], in_order),
        (&["backup"], in_order),
        (&[], in_order),
    ] {
        let (world, _) = opted_in().await;
        for rule in ["audit", "logs"] {
            world.user.replicate(NAME, &[rule]).await;
            pass(&world).await;
        }
        let told = world[S3].take_published().pop().unwrap().summary;
        assert!(told.contains("A later put dropped other rules."), "{told}");
        match rules {
            [] => drop(world[S3].repair(NAME, &["replication-replaced"]).await),
            _ => world.user.replicate(NAME, rules).await,
        }
        pass(&world).await;
        assert_eq!(said(&world[S3].check(NAME).await), [answer], "{rules:?}");
        assert!(world.replication(NAME).unwrap().contains("backup"));
    }
}
