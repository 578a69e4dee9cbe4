//! What stops a write, for every kind and on every path.

use aftercare_engine::RepairOptions;
use aftercare_engine::ledger::Pause;
use aftercare_rules::Status;
use aftercare_sandbox::Fault;
use aftercare_tests::{IOT, S3, SSM, World, said, wait};

use crate::NOTHING;
use crate::broken::{Broken, KINDS};

#[tokio::test(start_paused = true)]
async fn a_dry_run_reports_and_writes_nothing() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.function().set("AFTERCARE_DRY_RUN", "true");
        broken.try_every_path().await;
        assert_eq!(broken.world.writes(), NOTHING);
        assert_eq!(broken.published(), [Status::WouldRepair], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn off_is_silent_and_no_manual_repair_lifts_it() {
    for kind in KINDS {
        let (tagged, listed) = (Broken::new(kind).await, Broken::new(kind).await);
        tagged.tag("OFF").await;
        listed.set_list("IGNORE", "fl*, shop/prod");
        for broken in [tagged, listed] {
            broken.try_every_path().await;
            assert_eq!(broken.world.writes(), NOTHING);
            assert_eq!(broken.published(), [], "{kind}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_stops_every_path_until_it_is_lifted() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let pause = Pause {
            kind: Some(kind.into()),
            resource: None,
            since: broken.world.aws.now(),
            by: "operator".into(),
            term: Default::default(),
        };
        broken.world.ledger.pause(&pause).await.unwrap();
        broken.try_every_path().await;
        assert_eq!(broken.world.writes(), NOTHING);

        broken.world.ledger.resume(&pause).await.unwrap();
        broken.function().sweep().await;
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_from_another_account_or_region_changes_nothing() {
    for kind in KINDS {
        for (field, value) in [("account", "444455556666"), ("region", "us-east-1")] {
            let Broken { world, .. } = Broken::new(kind).await;
            let mut events = world.aws.take_events();
            events
                .iter_mut()
                .for_each(|event| event[field] = value.into());
            let direct = world[kind].outcomes(events.last().unwrap().clone()).await;
            assert_eq!(said(&direct), ["skipped foreign-event"]);
            world.send(events);
            world.settle().await;
            assert_eq!((world.writes().len(), world.ledger_writes()), (0, 0));
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_tag_wins_over_the_repair_list_and_a_misspelt_one_says_why_it_only_reports() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.set_list("REPAIR", "*,*/*");
        broken.tag("repiar").await;
        broken.world.settle().await;
        assert_eq!(broken.world.writes(), NOTHING);
        let published = broken.function().take_published();
        assert_eq!(broken.statuses(&published), [Status::WouldRepair]);
        assert!(published[0].summary.contains("repiar"), "{published:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn naming_a_resource_opts_it_in_but_all_does_not() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.tag("report").await;
        broken.world.settle().await;
        let all = RepairOptions {
            unnamed: true,
            ..RepairOptions::default()
        };
        broken.function().engine().repair(&broken.name, &all).await;
        assert_eq!(broken.world.writes(), NOTHING);

        broken.function().repair(&broken.name, &[]).await;
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn opting_in_is_retroactive_only_for_pruning() {
    for (kind, before) in KINDS.into_iter().flat_map(|k| [(k, "report"), (k, "off")]) {
        let broken = Broken::new(kind).await;
        broken.tag(before).await;
        broken.world.settle().await;
        broken.tag("repair").await;
        broken.world.repeat_events();
        broken.world.settle().await;
        broken.function().sweep().await;
        assert_eq!(broken.is_repaired(), kind == IOT, "{kind} {before}");

        broken.function().repair(&broken.name, &[]).await;
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn nothing_is_written_while_the_tags_cannot_be_read() {
    let Broken { world, .. } = Broken::new(IOT).await;
    world.fail("ListTagsForResource", Fault::Deny);
    world.settle().await;
    assert_eq!(world.writes(), NOTHING);
    assert_eq!(
        said(&world[IOT].take_published()),
        ["failed permission-missing"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_check_or_a_preview_writes_nothing_not_even_to_the_ledger() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let (function, world) = (broken.function(), &broken.world);
        let preview = RepairOptions {
            preview: true,
            ..RepairOptions::default()
        };
        let previewed = function.engine().repair(&broken.name, &preview).await;
        assert_eq!(broken.statuses(&previewed), [Status::WouldRepair]);
        let checked = broken.statuses(&function.check(&broken.name).await);
        assert!(
            matches!(checked[..], [Status::WouldRepair | Status::Attention]),
            "{checked:?}"
        );
        assert_eq!((world.writes().len(), world.ledger_writes()), (0, 0));
        assert_eq!(function.take_published(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_plan_that_changed_after_it_was_approved_is_not_carried_out() {
    let Broken { world, name, .. } = Broken::new(SSM).await;
    let preview = RepairOptions {
        preview: true,
        ..RepairOptions::default()
    };
    let shown = world[SSM].engine().repair(&name, &preview).await;
    assert!(world.user.update_document(&name, 3).await);
    let options = RepairOptions {
        approved: Some(shown[0].plan().to_vec()),
        ..RepairOptions::default()
    };
    let outcomes = world[SSM].engine().repair(&name, &options).await;
    assert_eq!(said(&outcomes), ["attention plan-changed"]);
    assert_eq!(outcomes[0].severity, aftercare_rules::Severity::Info);
    assert_eq!(world.writes(), NOTHING);

    // That is news to the operator alone.
    world.settle().await;
    assert_eq!(
        said(&world[SSM].take_published()),
        ["repaired default-behind"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_bucket_that_is_off_stays_silent_though_we_have_no_copy_and_no_puts_event() {
    let world = World::default();
    world.user.create_bucket("logs").await;
    world.user.scope_bucket("logs", "off").await;
    world.user.replicate("logs", &["backup"]).await;
    world.lose_events();
    wait(600).await;
    world[S3].sweep().await;
    world.user.wipe_replication("logs").await;
    world.settle().await;
    assert!(world[S3].take_published().is_empty());
}
