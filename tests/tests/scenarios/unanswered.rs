//! A write of ours fails or gets no answer, and others go on working before we look again.

use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_sandbox::Fault;
use aftercare_tests::{AFTERCARE, API, IOT, NOTIFICATION, S3, SSM, policy_document, said, wait};

use crate::broken::Broken;

fn has(outcomes: &[Outcome], words: &str) -> bool {
    said(outcomes).iter().any(|said| said == words)
}

#[tokio::test(start_paused = true)]
async fn an_undo_whose_answer_was_lost_is_read_back_by_the_next_run() {
    let Broken { world, .. } = Broken::new(IOT).await;
    world.settle().await;
    let repaired = world[IOT].take_published().remove(0);
    world.fail("CreatePolicyVersion", Fault::TimeoutAfterEffect);
    assert!(has(&world.undo(&repaired).await, "failed aws-error"));
    world.aws.clear_faults();
    world.settle().await;
    assert!(has(&world[IOT].take_published(), "repaired undo"));
}

#[tokio::test(start_paused = true)]
async fn a_restored_version_whose_document_lags_is_not_taken_for_the_lost_update() {
    let Broken { world, name, .. } = Broken::new(IOT).await;
    assert!(!world.user.update_policy(&name, 6).await);
    world.settle().await;
    let repaired = world[IOT].take_published().remove(0);
    assert!(has(&world.undo(&repaired).await, "repaired undo"));
    world.fail(
        "GetPolicyVersion",
        Fault::StaleRead(Duration::from_secs(30)),
    );
    assert!(has(&world[IOT].check(&name).await, "attention lost-update"));
}

#[tokio::test(start_paused = true)]
async fn a_restore_that_is_read_back_late_does_not_excuse_the_next_revert() {
    let Broken { world, name, .. } = Broken::new(API).await;
    let (user, api) = (&world.user, name.trim_end_matches("/prod"));
    world.show_imported_policies();
    user.scope_api(api, "repair").await;
    let apply = async |imported, patched| {
        user.put_api(api, "/v3", Some(imported)).await;
        user.patch_api(api, "/policy", &policy_document(patched))
            .await;
    };
    apply(1, 1).await;
    wait(30).await;
    apply(2, 1).await;
    world.fail("UpdateRestApi", Fault::TimeoutAfterEffect);
    world.run_for(1).await;
    wait(90).await;
    world[API].poll().await;
    world.aws.clear_faults();
    world.lose_events();
    wait(30).await;
    apply(3, 2).await;
    wait(5).await;
    world.settle().await;
    let state = world.aws.state();
    let served = state.apis[api].served("prod").unwrap();
    assert_eq!(served.policy.as_ref().unwrap()["Statement"][0]["Sid"], "r3");
}

#[tokio::test(start_paused = true)]
async fn a_move_that_failed_does_not_make_our_earlier_one_look_like_a_rollback() {
    let Broken { world, name, .. } = Broken::new(API).await;
    let api = name.trim_end_matches("/prod");
    world.settle().await;
    // A change slips in between our last read and our move.
    let moved = world.aws.writes_by(AFTERCARE).pop().unwrap().time;
    world.user.put_api(api, "/v3", None).await;
    let mut event = world.aws.take_events().remove(0);
    event["detail"]["eventTime"] = format!("{:.0}", moved - Duration::from_secs(1)).into();
    world.send([event]);
    world.fail("UpdateStage", Fault::Throttle);
    world.run_for(90).await;
    world.aws.clear_faults();
    world.settle().await;
    assert_eq!(world.served(api, "prod"), ["GET /v3"]);
}

#[tokio::test(start_paused = true)]
async fn replication_that_its_owner_put_back_is_a_gap_and_not_our_repair() {
    let Broken { world, name, .. } = Broken::new(S3).await;
    world.fail("PutBucketReplication", Fault::ServerError);
    world.run_for(120).await;
    world.user.replicate(&name, &["backup"]).await;
    world.settle().await;
    let published = world[S3].take_published();
    assert!(has(&published, "attention replication-gap"));
    assert!(!has(&published, "repaired replication-wiped"));
}

#[tokio::test(start_paused = true)]
async fn a_write_with_no_answer_is_reported_though_its_retries_are_throttled() {
    let broken = Broken::new(SSM).await;
    let mut faults = [Fault::TimeoutAfterEffect, Fault::Throttle, Fault::Throttle].into_iter();
    let aws = &broken.world.aws;
    aws.set_faults(move |call| call.write.then(|| faults.next())?);
    broken.world.settle().await;
    let published = broken.world[SSM].take_published();
    assert_eq!(said(&published), ["repaired default-behind"]);
}

#[tokio::test(start_paused = true)]
async fn a_write_with_no_answer_is_reported_though_its_retry_is_refused() {
    let broken = Broken::new(NOTIFICATION).await;
    let mut faults = [Fault::TimeoutAfterEffect, Fault::BadRequest].into_iter();
    let aws = &broken.world.aws;
    aws.set_faults(move |call| call.write.then(|| faults.next())?);
    broken.world.settle().await;
    let published = broken.function().take_published();
    assert!(
        has(&published, "repaired notification-wiped"),
        "{published:#?}"
    );
}
