//! Events that are lost, late or hide their configuration, and reads that lag.

use std::time::Duration;

use aftercare_sandbox::{Call, Fault};
use serde_json::Value;

use super::*;

const READ: &str = "GetBucketNotificationConfiguration";

#[tokio::test(start_paused = true)]
async fn an_event_need_not_show_its_parameters() {
    let bucket = Shared::new().await;
    bucket.user.notify(NAME, &[]).await;
    let mut event = bucket.aws.take_events().remove(0);
    event["detail"]["requestParameters"] = Value::Null;
    bucket.send([event]);
    assert_eq!(said(&bucket.outcomes().await), RESTORED);
}

#[tokio::test(start_paused = true)]
async fn a_loss_with_no_event_is_held_and_its_late_event_settles_it() {
    for agent in [Agent::Boto3, Agent::Terraform] {
        let bucket = Shared::new().await;
        wait(86_400).await;
        bucket.stands().await;
        bucket.as_a("cdk", agent).notify(NAME, &[]).await;
        let late = bucket.aws.take_events();
        assert_eq!(
            said(&bucket[NOTIFICATION].check(NAME).await),
            [format!("attention {REPLACED}")]
        );
        assert_eq!(
            said(&bucket[NOTIFICATION].sweep().await),
            ["waiting settling"]
        );
        let hold = bucket.held(REPLACED, Severity::Warning).await;
        assert!(
            hold.summary
                .contains("some time after 2026-01-06T10:20:10Z. No event says who"),
            "{}",
            hold.summary
        );
        bucket.send(late);
        assert_eq!(bucket.stands().await, "healthy in-order");
        assert_eq!(
            bucket.queues().len(),
            usize::from(agent == Agent::Terraform)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_gap_with_no_event_at_either_end_is_told_if_it_lasted() {
    for (seconds, answer) in [(0, "healthy in-order"), (100, "attention notification-gap")] {
        let bucket = Shared::new().await;
        bucket.user.notify(NAME, &[]).await;
        bucket.lose_events();
        bucket[NOTIFICATION].sweep().await;
        bucket.run_for(seconds).await;
        bucket.cdk.notify(NAME, &["billing"]).await;
        bucket.lose_events();
        assert_eq!(bucket.stands().await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_event_shows_that_the_last_put_was_not_the_owners() {
    let bucket = Shared::new().await;
    bucket.cdk.notify(NAME, &["billing"]).await;
    bucket.run_for(3).await;
    bucket.user.notify(NAME, &["thumbnails"]).await;
    let late = bucket.aws.take_events();
    assert_eq!(said(&bucket.outcomes().await), NOTHING);
    bucket.send(late);
    bucket.held(REPLACED, Severity::Critical).await;
}

#[tokio::test(start_paused = true)]
async fn a_late_event_of_an_entrys_maker_counts_after_we_have_put_the_entry_back() {
    let bucket = Shared::empty().await;
    bucket.cdk.notify(NAME, &["billing"]).await;
    let heard = bucket.aws.take_events();
    wait(3).await;
    bucket.user.notify(NAME, &["thumbnails"]).await;
    let late = bucket.aws.take_events();
    bucket.send(heard);
    bucket.outcomes().await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);

    bucket.send(late);
    bucket.outcomes().await;
    bucket.put(&bucket.user, &[]).await;
    assert_eq!(bucket.queues(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_wipe_that_follows_another_put_before_we_look_is_no_proof() {
    for gap in [0, 3] {
        let bucket = Shared::new().await;
        bucket
            .as_a("stack", Agent::CloudFormation)
            .notify(NAME, &["billing"])
            .await;
        wait(gap).await;
        assert_eq!(
            bucket.put(&bucket.user, &[]).await,
            [format!("attention {WIPED}")]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_who_also_empties_it_during_the_settle_time_stops_the_restore() {
    let bucket = Shared::new().await;
    bucket.user.notify(NAME, &[]).await;
    bucket.run_for(30).await;
    let person = bucket.as_a("person", Agent::Console);
    assert_eq!(
        bucket.put(&person, &[]).await,
        [format!("attention {WIPED}")]
    );
}

#[tokio::test(start_paused = true)]
async fn a_put_that_we_hear_of_after_a_restore_is_told_until_the_next_put() {
    let bucket = Shared::new().await;
    bucket.cdk.notify(NAME, &[]).await;
    let late = bucket.aws.take_events();
    wait(30).await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
    bucket.send(late);
    bucket.held("overtaken", Severity::Warning).await;
    assert_eq!(
        bucket.put(&bucket.cdk, &["billing"]).await,
        ["healthy overtaken"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_put_from_before_the_entry_was_made_is_no_news() {
    let bucket = Shared::empty().await;
    bucket.user.notify(NAME, &["old"]).await;
    let late = bucket.aws.take_events();
    wait(600).await;
    bucket.put(&bucket.user, &[]).await;
    bucket.put(&bucket.cdk, &["billing"]).await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
    bucket.send(late);
    assert_eq!(bucket.stands().await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn a_read_that_lags_a_put_or_our_own_write_is_not_believed() {
    let bucket = Shared::new().await;
    bucket.fail(READ, Fault::StaleRead(Duration::from_secs(9)));
    assert_eq!(
        bucket.put(&bucket.cdk, &["billing", "audit"]).await,
        NOTHING
    );
    bucket.aws.clear_faults();
    bucket.user.notify(NAME, &[]).await;
    bucket.run_for(62).await;
    assert_eq!(bucket.queues(), ["audit", "billing"]);
    bucket.fail(READ, Fault::StaleRead(Duration::from_secs(9)));
    assert_eq!(
        said(&bucket[NOTIFICATION].check(NAME).await),
        ["waiting settling"]
    );
    assert_eq!(said(&bucket.outcomes().await), RESTORED);
}

#[tokio::test(start_paused = true)]
async fn a_copy_that_was_read_as_the_bucket_was_made_is_read_again() {
    let world = World::default();
    let bucket = Shared {
        cdk: User::new(&world.aws, "cdk"),
        world,
    };
    bucket.user.create_bucket(NAME).await;
    bucket.cdk.notify(NAME, &["billing"]).await;
    bucket.lose_events();
    bucket[NOTIFICATION].sweep().await;
    wait(600).await;
    bucket.stands().await;
    bucket.put(&bucket.user, &[]).await;
    assert_eq!(said(&bucket.repair(&[WIPED]).await), RESTORED);
}

#[tokio::test(start_paused = true)]
async fn an_entry_with_many_possible_makers_is_judged_alike_by_each_sweep() {
    let bucket = Shared::empty().await;
    let makers = ["a", "b", "c", "d"].map(|name| bucket.as_a(name, Agent::Boto3));
    for maker in &makers {
        maker.notify(NAME, &["billing"]).await;
        wait(1).await;
    }
    let mut events = bucket.aws.take_events();
    let late = events.remove(1);
    bucket.send(events);
    bucket.outcomes().await;
    bucket.send(vec![late]);
    bucket.outcomes().await;
    assert_eq!(bucket.put(&makers[0], &[]).await, NOTHING);
    for _ in 0..2 {
        assert_eq!(bucket.stands().await, "healthy in-order");
    }
}

#[tokio::test(start_paused = true)]
async fn a_put_in_the_last_second_that_a_look_may_have_missed_may_have_dropped_what_it_saw() {
    let bucket = Shared::empty().await;
    bucket.cdk.notify(NAME, &["billing"]).await;
    let put = bucket.aws.now();
    bucket.outcomes().await;
    bucket.user.notify(NAME, &[]).await;
    let mut events = bucket.aws.take_events();
    events[0]["detail"]["eventTime"] = format!("{put:.0}").into();
    bucket.send(events);
    assert!(said(&bucket.outcomes().await)[0].ends_with(WIPED));
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_put_last_before_we_looked_owns_all_and_an_earlier_script_nothing() {
    let bucket = Shared::empty().await;
    bucket.cdk.notify(NAME, &["audit"]).await;
    wait(2).await;
    bucket.put(&bucket.user, &["billing"]).await;
    bucket.cdk.notify(NAME, &["audit"]).await;
    bucket.held(REPLACED, Severity::Critical).await;
}

#[tokio::test(start_paused = true)]
async fn the_event_of_a_deletion_is_enough_to_forget_the_old_bucket() {
    let bucket = Shared::new().await;
    bucket.user.delete_bucket(NAME).await;
    let deletion = bucket.aws.take_events();
    bucket.user.create_bucket(NAME).await;
    bucket.lose_events();
    bucket.send(deletion);
    assert_eq!(bucket.stands().await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn a_put_that_our_restore_overwrote_does_not_answer_for_a_later_wipe() {
    let bucket = Shared::new().await;
    bucket.user.notify(NAME, &[]).await;
    bucket.run_for(60).await;
    bucket.user.notify(NAME, &[]).await;
    let late = bucket.aws.take_events();
    bucket.run_for(3).await;
    assert_eq!(bucket.queues(), ["billing"]);
    bucket.as_a("ann", Agent::AwsCli).notify(NAME, &[]).await;
    bucket.lose_events();
    bucket.send(late);
    bucket.outcomes().await;
    assert_eq!(bucket.queues(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_refusal_of_one_restore_is_not_held_against_the_next_wipe() {
    let bucket = Shared::new().await;
    let refuse =
        |call: &Call| (call.caller == AFTERCARE && call.write).then_some(Fault::BadRequest);
    bucket.aws.set_faults(refuse);
    assert_eq!(
        bucket.put(&bucket.user, &[]).await,
        ["attention merge-refused"]
    );
    bucket.aws.clear_faults();
    bucket.repair(&[]).await;
    bucket.outcomes().await;
    assert_eq!(bucket.put(&bucket.user, &[]).await, RESTORED);
}

#[tokio::test(start_paused = true)]
async fn the_put_that_drops_an_entry_is_not_its_maker_though_a_look_lagged_it() {
    let bucket = Shared::empty().await;
    bucket.cdk.notify(NAME, &["billing"]).await;
    let made = bucket.aws.take_events();
    wait(13).await;
    bucket.user.notify(NAME, &["thumbnails"]).await;
    let dropped = bucket.aws.take_events();
    wait(2).await;
    bucket.fail(READ, Fault::StaleRead(Duration::from_secs(4)));
    bucket[NOTIFICATION].sweep().await;
    bucket.aws.clear_faults();
    bucket.send(made.into_iter().chain(dropped));
    bucket.held(REPLACED, Severity::Critical).await;
}
