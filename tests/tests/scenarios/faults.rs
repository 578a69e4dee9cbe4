//! Crashes, refusals, lagging reads and rival workers.

use std::collections::BTreeSet;
use std::time::Duration;

use aftercare_rules::Status;
use aftercare_sandbox::Fault;
use aftercare_tests::{API, IOT, S3, SSM, policy_document};
use serde_json::json;

use crate::broken::{Broken, KINDS};

async fn crash_at_each_call(kind: &'static str) {
    for point in 0.. {
        let broken = Broken::new(kind).await;
        let fuse = broken.world.crash_after(point);
        broken.world.settle().await;
        if fuse.is_burning() {
            assert!(point > 20, "the fuse saw only {point} points");
            return;
        }
        assert_eq!(broken.world.writes(), broken.cure(), "point {point}");
        assert!(broken.is_repaired(), "point {point}");
        assert!(broken.function().dead_letters().is_empty(), "point {point}");

        // A crash just after publishing repeats the outcome, under the same id.
        let published = broken.function().take_published();
        let distinct = BTreeSet::from_iter(published.iter().map(|o| (&o.id, o.status)));
        assert_eq!(
            distinct,
            [(&published[0].id, Status::Repaired)].into(),
            "point {point}"
        );
        let entry = broken.world.ledger.entry(&published[0].id).await.unwrap();
        assert_eq!(entry.outcome, published[0], "point {point}");
        if kind == IOT {
            let copy = broken
                .world
                .ledger
                .load_copy(entry.steps[0].copy.as_ref().unwrap());
            assert_eq!(copy.await.unwrap(), policy_document(1), "point {point}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_of_a_pruning_is_finished_by_the_retry() {
    crash_at_each_call(IOT).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_of_a_promotion_is_finished_by_the_retry() {
    crash_at_each_call(SSM).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_of_a_redeployment_is_finished_by_the_retry() {
    crash_at_each_call(API).await;
}

#[tokio::test(start_paused = true)]
async fn a_crash_at_any_call_of_a_restore_is_finished_by_the_retry() {
    crash_at_each_call(S3).await;
}

#[tokio::test(start_paused = true)]
async fn a_write_whose_answer_is_lost_is_still_reported_and_never_deploys_twice() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let mut once = Some(Fault::TimeoutAfterEffect);
        broken
            .world
            .aws
            .set_faults(move |call| once.take_if(|_| call.write));
        broken.world.settle().await;
        assert!(broken.is_repaired(), "{kind}");
        assert!(broken.published().contains(&Status::Repaired), "{kind}");
        if kind == API {
            broken.assert_repaired_once();
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_write_stays_a_failure_until_it_is_fixed() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let function = broken.function();
        broken.world.fail(broken.cure()[0], Fault::Deny);
        broken.world.settle().await;
        assert!(function.dead_letters().is_empty(), "{kind}");
        // For a deployment this sweep only takes a turn, so it must not close the finding.
        let _ = function.invoke(json!({"action": "sweep"})).await;
        broken.world.run_for(600).await;
        let failure = function
            .invoke(json!({"action": "sweep"}))
            .await
            .unwrap_err();
        assert!(failure.message.contains("AccessDenied"), "{failure}");
        let published = Vec::from_iter(function.take_published().iter().map(|o| o.status));
        assert_eq!(published, [Status::Failed], "{kind}");

        broken.world.aws.clear_faults();
        function.sweep().await;
        broken.world.settle().await;
        broken.assert_repaired_once();
        assert!(broken.published().contains(&Status::Repaired), "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_is_neither_repeated_nor_called_repaired_while_reads_lag() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let (last, mut written) = (*broken.cure().last().unwrap(), false);
        broken.world.aws.set_faults(move |call| {
            written |= call.operation == last;
            written.then_some(Fault::StaleRead(Duration::from_secs(4)))
        });
        broken.world.settle().await;
        broken.assert_repaired_once();
        let published = broken.function().take_published();
        assert_eq!(broken.statuses(&published), [Status::Repaired], "{kind}");
        let write = broken.world.aws.writes_by("aftercare").pop().unwrap();
        assert!(published[0].time.as_second() >= write.time.as_second() + 4);
    }
}

#[tokio::test(start_paused = true)]
async fn two_workers_at_one_resource_make_one_repair() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let repair = || broken.function().repair(&broken.name, &[]);
        tokio::join!(repair(), repair());
        broken.world.settle().await;
        broken.assert_repaired_once();
        assert_eq!(broken.published(), [Status::Repaired], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lease_keeps_others_out_until_it_runs_out() {
    let broken = Broken::new(SSM).await;
    let (world, repair) = (&broken.world, || {
        broken.function().repair(&broken.name, &[])
    });
    world.lose_events();
    world.fail("UpdateDocumentDefaultVersion", Fault::HangBefore);
    tokio::time::timeout(Duration::from_secs(5), repair())
        .await
        .unwrap_err();
    world.aws.clear_faults();

    assert_eq!(aftercare_tests::said(&repair().await), ["waiting busy"]);
    world.run_for(30).await;
    assert!(!broken.is_repaired());
    world.settle().await;
    broken.assert_repaired_once();
}

#[tokio::test(start_paused = true)]
async fn a_worker_that_froze_past_its_lease_neither_writes_nor_spoils_the_journal() {
    for point in 0.. {
        let broken = Broken::new(IOT).await;
        let (world, function) = (&broken.world, broken.function());
        world.lose_events();
        let fuse = world.freeze_after(point, Duration::from_secs(100));
        tokio::join!(function.repair(&broken.name, &[]), async {
            aftercare_tests::wait(70).await;
            if !fuse.is_burning() {
                function.repair(&broken.name, &[]).await;
            }
        });
        if fuse.is_burning() {
            assert!(point > 10, "the fuse saw only {point} points");
            return;
        }
        world.settle().await;
        let calls = world.aws.calls();
        let tries = calls
            .iter()
            .filter(|call| call.write && call.caller == "aftercare");
        assert_eq!(tries.count(), 1, "point {point}");
        let journal = world.ledger.history(Default::default(), |_| true).await;
        let statuses = Vec::from_iter(journal.unwrap().iter().map(|entry| entry.outcome.status));
        assert_eq!(statuses, [Status::Repaired], "point {point}");
    }
}
