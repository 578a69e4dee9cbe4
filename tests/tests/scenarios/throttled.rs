//! AWS is too busy for our write.

use aftercare_rules::Status;
use aftercare_sandbox::Fault;
use aftercare_tests::{AFTERCARE, SSM, said};

use crate::broken::{Broken, KINDS};

#[tokio::test(start_paused = true)]
async fn a_throttled_write_waits_and_is_made_with_no_failure_told() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.world.fail(broken.cure()[0], Fault::Throttle);
        broken.world.run_for(600).await;
        assert!(said(&broken.function().take_logged()).contains(&"waiting queued".into()));
        broken.world.aws.clear_faults();
        broken.world.settle().await;
        broken.assert_repaired_once();
        assert_eq!(broken.published(), [Status::Repaired], "{kind}");
        assert!(broken.function().dead_letters().is_empty(), "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_hour_of_throttling_is_told_once_and_left_to_the_sweeps() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let (world, function) = (&broken.world, broken.function());
        world.fail(broken.cure()[0], Fault::Throttle);
        world.settle().await;
        function.sweep().await;
        world.settle().await;
        assert_eq!(
            said(&function.take_published()),
            ["attention wait-expired"],
            "{kind}"
        );
        let calls = world.aws.calls();
        let tries = calls
            .iter()
            .filter(|c| c.write && c.caller == AFTERCARE)
            .count();
        // The SDK makes up to three calls for each of our tries.
        assert!((15..=66).contains(&tries), "{kind} made {tries} calls");

        world.aws.clear_faults();
        world.run_for(3600).await;
        function.sweep().await;
        world.settle().await;
        broken.assert_repaired_once();
        assert_eq!(
            broken.published(),
            [Status::Repaired, Status::Healthy],
            "{kind}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn an_hour_of_throttled_reads_closes_no_finding() {
    let broken = Broken::new(SSM).await;
    let world = &broken.world;
    broken.tag("report").await;
    world.settle().await;
    assert_eq!(broken.published(), [Status::WouldRepair]);
    assert!(world.user.update_document(&broken.name, 3).await);
    world.aws.refuse(AFTERCARE, Some(Fault::Throttle));
    world.settle().await;
    assert_eq!(
        said(&world[SSM].take_published()),
        ["attention wait-expired"]
    );
}
