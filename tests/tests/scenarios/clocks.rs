//! A person's machine whose clock is wrong does what one with a true clock does.

use std::time::Duration;

use aftercare_engine::RepairOptions;
use aftercare_sandbox::Fault;
use aftercare_tests::{SSM, said, wait};

use crate::NOTHING;
use crate::broken::{Broken, KINDS};

const SKEWS: [i64; 6] = [-3600, -240, -30, 30, 240, 3600];

#[tokio::test(start_paused = true)]
async fn a_repair_is_made_and_journalled_at_the_time_of_aws() {
    for (kind, skew) in KINDS
        .into_iter()
        .flat_map(|kind| SKEWS.map(|skew| (kind, skew)))
    {
        let broken = Broken::new(kind).await;
        let world = &broken.world;
        broken.function().remove_queue();
        broken.function().set("AFTERCARE_DRY_RUN", "true");
        world.run_for(120).await;
        broken.function().set("AFTERCARE_DRY_RUN", "false");
        let (began, laptop) = (world.aws.now().as_second(), world.laptop(kind, skew));
        let outcomes = laptop.repair(&broken.name, &RepairOptions::default()).await;
        broken.assert_repaired_once();
        for outcome in outcomes {
            let taken = outcome.time.as_second() - began;
            assert!((0..20).contains(&taken), "{kind} {skew}: {taken} s");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_override_is_not_dropped() {
    for skew in SKEWS {
        let broken = Broken::new(SSM).await;
        let (world, name) = (&broken.world, &broken.name);
        world.settle().await;
        world.user.set_document_default(name, 1).await;
        world.run_for(2).await;
        let options = RepairOptions {
            overrides: vec!["rolled-back".into()],
            ..RepairOptions::default()
        };
        world.laptop(SSM, skew).repair(name, &options).await;
        assert_eq!(world.default_version(name), 2, "{skew}");
    }
}

#[tokio::test(start_paused = true)]
async fn the_settle_time_is_not_cut_short() {
    for skew in SKEWS {
        let broken = Broken::new(SSM).await;
        broken.world.run_for(40).await;
        let laptop = broken.world.laptop(SSM, skew);
        let outcomes = laptop.repair(&broken.name, &RepairOptions::default()).await;
        assert_eq!(said(&outcomes), ["waiting settling"], "{skew}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lease_is_respected_for_as_long_as_it_lasts_and_no_longer() {
    for (holder, rival) in SKEWS.into_iter().flat_map(|skew| [(0, skew), (skew, 0)]) {
        let broken = Broken::new(SSM).await;
        let (world, options) = (&broken.world, RepairOptions::default());
        let repair = async |skew| world.laptop(SSM, skew).repair(&broken.name, &options).await;
        world.fail("UpdateDocumentDefaultVersion", Fault::HangBefore);
        let crashed = tokio::time::timeout(Duration::from_secs(5), repair(holder));
        crashed.await.unwrap_err();
        world.aws.clear_faults();

        wait(45).await;
        assert_eq!(
            said(&repair(rival).await),
            ["waiting busy"],
            "{holder} {rival}"
        );
        assert_eq!(world.writes(), NOTHING);
        wait(15).await;
        repair(rival).await;
        broken.assert_repaired_once();
    }
}
