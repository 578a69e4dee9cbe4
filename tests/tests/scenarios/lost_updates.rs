//! Refused writes to policies, documents and buckets: other people's, and our own.

use aftercare_engine::RepairOptions;
use aftercare_rules::Content;
use aftercare_sandbox::{Agent, Fault, Quirks};
use aftercare_tests::{IOT, S3, SSM, User, World, said, wait};

use crate::NOTHING;
use crate::broken::Broken;

const KINDS: [&str; 3] = [IOT, SSM, S3];
const NAME: &str = "fleet";
const LOST: &str = "attention lost-update";

/// A healthy resource of each kind. The policy has this many versions, and is never pruned.
async fn account(versions: u64) -> World {
    let world = World::default();
    world[IOT].set("AFTERCARE_IOT_POLICY_REPAIR", "");
    world.user.create_policy(NAME, versions).await;
    world.user.create_document(NAME, "Command").await;
    world.user.create_bucket(NAME).await;
    world.user.replicate(NAME, &["backup"]).await;
    world.run_for(600).await;
    world
}

async fn botch(user: &User, kind: &str) {
    match kind {
        IOT => {
            let update = user.iot.create_policy_version().policy_name(NAME);
            update.policy_document("{").send().await.unwrap_err();
        }
        SSM => user.botch_document_update(NAME).await,
        _ => user.botch_replication(NAME).await,
    }
}

async fn update(user: &User, kind: &str) {
    match kind {
        IOT => assert!(user.update_policy(NAME, 9).await),
        SSM => assert!(user.update_document(NAME, 9).await),
        _ => user.replicate(NAME, &["backup", "audit"]).await,
    }
}

/// What was published about lost updates, once all is quiet.
async fn told(world: &World, kind: &str) -> Vec<String> {
    world.settle().await;
    world.repeat_events();
    world.settle().await;
    world[kind].sweep().await;
    let mut published = world[kind].take_published();
    published.retain(|outcome| outcome.reason == "lost-update");
    said(&published)
}

fn hide_parameters(world: &World) {
    world.aws.set_quirks(Quirks {
        null_parameters_on_failure: true,
        ..Quirks::default()
    });
}

#[tokio::test(start_paused = true)]
async fn any_refused_update_is_lost_until_a_success_or_a_dismissal() {
    for kind in KINDS {
        for ending in ["success", "unheard success", "dismissal"] {
            let world = account(2).await;
            botch(&world.user, kind).await;
            assert_eq!(told(&world, kind).await, [LOST], "{kind}");
            match ending {
                "dismissal" => drop(world[kind].repair(NAME, &["lost-update"]).await),
                _ => update(&world.user, kind).await,
            }
            if ending == "unheard success" {
                world.lose_events();
            }
            assert_eq!(
                told(&world, kind).await,
                ["healthy lost-update"],
                "{kind} {ending}"
            );
            assert_eq!(world.writes(), NOTHING);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_is_put_right_within_the_settle_time_is_never_told() {
    for kind in KINDS {
        let world = account(2).await;
        botch(&world.user, kind).await;
        world.run_for(20).await;
        update(&world.user, kind).await;
        assert_eq!(told(&world, kind).await, NOTHING, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_console_and_a_stack_fail_aloud_and_hide_nobody_elses_loss() {
    for kind in KINDS {
        for agent in [Agent::Console, Agent::CloudFormation] {
            let world = account(2).await;
            let loud = User::with(&world.aws, "loud", agent);
            botch(&loud, kind).await;
            assert_eq!(told(&world, kind).await, NOTHING, "{kind} {agent:?}");
            botch(&world.user, kind).await;
            for _ in 0..10 {
                wait(1).await;
                botch(&loud, kind).await;
            }
            assert_eq!(told(&world, kind).await, [LOST], "{kind} {agent:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_denial_is_a_lost_update_only_for_a_tool() {
    for kind in KINDS {
        let world = account(2).await;
        world
            .aws
            .set_faults(|call| call.write.then_some(Fault::Deny));
        botch(&User::new(&world.aws, "visitor"), kind).await;
        assert_eq!(told(&world, kind).await, NOTHING, "{kind}");
        botch(&world.user, kind).await;
        assert_eq!(told(&world, kind).await, [LOST], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_throttled_update_that_was_retried_is_not_lost_even_with_no_parameters() {
    for kind in KINDS {
        for hidden in [false, true] {
            let world = account(2).await;
            if hidden {
                hide_parameters(&world);
            }
            let mut once = Some(Fault::Throttle);
            world.aws.set_faults(move |_| once.take());
            update(&world.user, kind).await;
            assert_eq!(told(&world, kind).await, NOTHING, "{kind} {hidden}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_limit_error_with_no_parameters_is_lost_unless_its_tool_retried() {
    for (retries, expected) in [(true, &[][..]), (false, &[LOST])] {
        let world = account(if retries { 5 } else { 4 }).await;
        hide_parameters(&world);
        if !retries {
            update(&world.user, IOT).await;
        }
        assert!(!world.user.update_policy(NAME, 10).await);
        if retries {
            world.user.delete_policy_version(NAME, 1).await;
            assert!(world.user.update_policy(NAME, 10).await);
        }
        assert_eq!(told(&world, IOT).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stack_at_the_limit_has_lost_nothing_and_still_gets_time_to_prune() {
    let world = account(5).await;
    world[IOT].set("AFTERCARE_IOT_POLICY_REPAIR", "*");
    let stack = User::with(&world.aws, "stack", Agent::CloudFormation);
    assert!(!stack.update_policy(NAME, 6).await);
    world.run_for(50).await;
    world[IOT].sweep().await;
    assert_eq!(world.writes(), NOTHING);
    assert_eq!(told(&world, IOT).await, NOTHING);
}

#[tokio::test(start_paused = true)]
async fn going_back_to_an_old_document_is_lost_though_an_old_version_holds_it() {
    let world = account(5).await;
    assert!(!world.user.update_policy(NAME, 3).await);
    assert_eq!(told(&world, IOT).await, [LOST]);
}

#[tokio::test(start_paused = true)]
async fn a_file_delivered_before_the_refusals_event_comes_makes_it_good() {
    let world = account(2).await;
    botch(&world.user, S3).await;
    let given = world
        .replication(NAME)
        .unwrap()
        .replace("backup/", "given/");
    let text = format!("<ReplicationConfiguration>{given}</ReplicationConfiguration>");
    let content = Some(Content {
        text,
        secret: false,
    });
    let options = RepairOptions {
        content,
        ..RepairOptions::default()
    };
    world[S3].engine().repair(NAME, &options).await;
    assert_eq!(told(&world, S3).await, NOTHING);
}

#[tokio::test(start_paused = true)]
async fn our_own_throttled_write_waits_and_resumes() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.world.fail(broken.cure()[0], Fault::Throttle);
        broken.world.run_for(1200).await;
        assert_eq!(said(&broken.function().take_published()), NOTHING, "{kind}");
        broken.world.aws.clear_faults();
        broken.world.settle().await;
        broken.assert_repaired_once();
        assert_eq!(broken.function().dead_letters(), NOTHING);
    }
}
