//! Promotion, rollbacks, eligibility and lost updates.

use std::time::Duration;

use aftercare_engine::RepairOptions;
use aftercare_rules::Content;
use aftercare_sandbox::{Agent, Fault, Quirks};
use aftercare_tests::{AFTERCARE, SSM, User, World, said, wait};

use crate::NOTHING;

const PROMOTED: &str = "repaired default-behind";
const ROLLED_BACK: &str = "attention rolled-back";
const LOST: &str = "attention lost-update";

/// The document `patch`, opted in by a glob.
async fn document(document_type: &str, quirks: Quirks) -> World {
    let world = World::default();
    world[SSM].set("AFTERCARE_SSM_DOCUMENT_REPAIR", "*");
    world.user.create_document("patch", document_type).await;
    world.aws.set_quirks(quirks);
    wait(600).await;
    world
}

async fn updated(document_type: &str, quirks: Quirks) -> World {
    let world = document(document_type, quirks).await;
    assert!(world.user.update_document("patch", 2).await);
    world
}

async fn updated_command() -> World {
    updated("Command", Quirks::default()).await
}

#[tokio::test(start_paused = true)]
async fn ten_updates_delivered_in_reverse_make_one_write() {
    let world = document("Command", Quirks::default()).await;
    for revision in 2..=11 {
        assert!(world.user.update_document("patch", revision).await);
    }
    for event in world.aws.take_events().into_iter().rev() {
        world.send([event]);
        world.run_for(20).await;
    }
    world.settle().await;
    assert_eq!(world.writes(), ["UpdateDocumentDefaultVersion"]);
    assert_eq!(world.default_version("patch"), 11);
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_promotes_by_itself_sees_no_write() {
    let world = updated_command().await;
    world.run_for(30).await;
    world.user.set_document_default("patch", 2).await;
    world.settle().await;
    assert_eq!(world.writes(), NOTHING);
    assert_eq!(world[SSM].take_published(), []);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_survives_duplicates_sweeps_and_repairs_until_it_is_overridden() {
    for its_event_is_lost in [false, true] {
        let world = updated_command().await;
        world.settle().await;
        world.user.set_document_default("patch", 1).await;
        if its_event_is_lost {
            world.lose_events();
        }
        world.repeat_events();
        world.settle().await;
        world[SSM].sweep().await;
        world[SSM].repair("patch", &["lost-update"]).await;
        assert_eq!(world.default_version("patch"), 1);
        assert_eq!(said(&world[SSM].take_published()), [PROMOTED, ROLLED_BACK]);

        world[SSM].repair("patch", &["rolled-back"]).await;
        assert_eq!(world.default_version("patch"), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_default_chosen_during_the_settle_time_stands_until_the_next_update() {
    let world = updated_command().await;
    world.run_for(30).await;
    world.user.set_document_default("patch", 1).await;
    world.settle().await;
    assert_eq!(said(&world[SSM].take_published()), [ROLLED_BACK]);
    assert!(world.user.update_document("patch", 3).await);
    world.settle().await;
    assert_eq!(world.default_version("patch"), 3);
}

#[tokio::test(start_paused = true)]
async fn our_own_promotion_is_no_rollback_of_an_update_in_the_same_second() {
    let world = updated_command().await;
    world[SSM].repair("patch", &[]).await;
    assert!(world.user.update_document("patch", 3).await);
    world.settle().await;
    assert_eq!(world.default_version("patch"), 3);
}

#[tokio::test(start_paused = true)]
async fn an_updating_version_is_waited_for_but_no_longer_than_an_hour() {
    for (seconds, end) in [(600, PROMOTED), (7200, "attention wait-expired")] {
        let ssm_updating_for = Duration::from_secs(seconds);
        let world = updated(
            "Command",
            Quirks {
                ssm_updating_for,
                ..Quirks::default()
            },
        )
        .await;
        world.run_for(seconds.min(3600) - 5).await;
        assert_eq!(world[SSM].take_published(), []);
        world.settle().await;
        assert_eq!(said(&world[SSM].take_published()), [end]);
        assert_eq!(world[SSM].dead_letters(), NOTHING);
        wait(3600).await;
        world[SSM].sweep().await;
        assert_eq!(world.default_version("patch"), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_failed_version_needs_attention() {
    let world = updated(
        "Command",
        Quirks {
            ssm_updates_fail: true,
            ..Quirks::default()
        },
    )
    .await;
    world.settle().await;
    assert_eq!(
        said(&world[SSM].take_published()),
        ["attention version-failed"]
    );
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_only_reports_an_unannounced_version_and_a_manual_repair_promotes_it() {
    for (tag, status) in [("repair", "attention"), ("report", "would-repair")] {
        let world = updated_command().await;
        world.user.scope_document("patch", tag).await;
        world.lose_events();
        assert_eq!(
            said(&world[SSM].sweep().await),
            [format!("{status} unannounced-version")]
        );
        assert_eq!(world.writes(), NOTHING);
        world[SSM].repair("patch", &[]).await;
        assert_eq!(world.default_version("patch"), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn each_document_type_is_promoted_only_by_the_opt_in_that_it_needs() {
    for (document_type, by_glob, singled_out) in [
        ("Automation", 2, 2),
        ("Policy", 2, 2),
        ("Session", 1, 2),
        ("Package", 1, 2),
        ("ChangeCalendar", 1, 1),
    ] {
        for way in ["glob", "tag", "exact name", "hand"] {
            let world = updated(document_type, Quirks::default()).await;
            match way {
                "tag" => world.user.scope_document("patch", "repair").await,
                "exact name" => world[SSM].set("AFTERCARE_SSM_DOCUMENT_REPAIR", "patch"),
                "hand" => drop(world[SSM].repair("patch", &[]).await),
                _ => {}
            }
            world.settle().await;
            let expected = if way == "glob" { by_glob } else { singled_out };
            assert_eq!(
                world.default_version("patch"),
                expected,
                "{document_type} by {way}"
            );
        }
    }
}

#[tokio::test(start_paused = true)]
async fn managed_documents_and_unapproved_versions_are_not_promoted_even_by_hand() {
    let world = updated_command().await;
    world
        .aws
        .plant_aws_document("AWS-RunShellScript", &["a", "b"]);
    for (name, review) in [
        ("patch", "PENDING"),
        ("patch", "REJECTED"),
        ("AWS-RunShellScript", "APPROVED"),
    ] {
        assert!(world.aws.set_review_status(name, 2, review));
        world.settle().await;
        assert_eq!(
            said(&world[SSM].repair(name, &[]).await),
            ["skipped not-eligible"]
        );
    }
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_failed_update_is_reported_once_as_lost_even_if_its_event_has_no_parameters() {
    for null_parameters_on_failure in [false, true] {
        let world = document(
            "Command",
            Quirks {
                null_parameters_on_failure,
                ..Quirks::default()
            },
        )
        .await;
        world.user.botch_document_update("patch").await;
        world.settle().await;
        world.repeat_events();
        world.settle().await;
        let published = world[SSM].take_published();
        assert_eq!(said(&published), [LOST]);
        assert_eq!(published[0].resource.is_none(), null_parameters_on_failure);
        assert_eq!(world.writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_update_ends_with_a_later_success_or_a_dismissal() {
    for dismissed in [false, true] {
        let world = document("Command", Quirks::default()).await;
        world.user.botch_document_update("patch").await;
        world.settle().await;
        assert_eq!(said(&world[SSM].repair("patch", &[]).await), [LOST]);
        if dismissed {
            world[SSM].repair("patch", &["lost-update"]).await;
        } else {
            assert!(world.user.update_document("patch", 2).await);
        }
        world.repeat_events();
        world.settle().await;
        assert_eq!(said(&world[SSM].check("patch").await), ["healthy in-order"]);
    }
}

#[tokio::test(start_paused = true)]
async fn duplicate_content_and_a_scripts_denial_are_no_lost_updates() {
    let world = document("Command", Quirks::default()).await;
    assert!(!world.user.update_document("patch", 1).await);
    world
        .aws
        .set_faults(|call| call.write.then_some(Fault::Deny));
    assert!(
        !User::new(&world.aws, "visitor")
            .update_document("patch", 2)
            .await
    );
    world.settle().await;
    assert_eq!(world[SSM].take_published(), []);
}

#[tokio::test(start_paused = true)]
async fn a_throttled_update_that_the_sdk_retried_within_the_second_is_not_lost() {
    let world = document("Command", Quirks::default()).await;
    let mut once = Some(Fault::ServerError);
    world.aws.set_faults(move |_| once.take());
    assert!(world.user.update_document("patch", 2).await);
    let mut events = world.aws.take_events();
    let retry = events.pop().unwrap();
    let failure = &mut events.last_mut().unwrap()["detail"];
    failure["errorCode"] = "ThrottlingException".into();
    failure["eventTime"] = retry["detail"]["eventTime"].clone();
    world.send(events.into_iter().chain([retry]));
    world.settle().await;
    assert_eq!(said(&world[SSM].take_published()), [PROMOTED]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_update_is_lost_even_if_another_succeeded_in_the_same_second() {
    let world = updated_command().await;
    world.user.botch_document_update("patch").await;
    world.settle().await;
    assert_eq!(said(&world[SSM].take_published()), [PROMOTED, LOST]);
}

#[tokio::test(start_paused = true)]
async fn a_recreated_document_inherits_neither_an_announcement_nor_a_hold() {
    for (announced, default) in [(false, 1), (true, 2)] {
        let world = updated_command().await;
        world.settle().await;
        world.user.set_document_default("patch", 1).await;
        world.user.botch_document_update("patch").await;
        world.settle().await;
        world.user.delete_document("patch").await;
        world.user.create_document("patch", "Command").await;
        assert!(world.user.update_document("patch", 2).await);
        if !announced {
            world.lose_events();
        }
        world.repeat_events();
        world.settle().await;
        assert_eq!(world.default_version("patch"), default);
        assert!(!said(&world[SSM].check("patch").await).contains(&LOST.into()));
    }
}

#[tokio::test(start_paused = true)]
async fn undo_puts_the_old_default_back_and_it_is_not_repaired_away() {
    let world = updated_command().await;
    world.settle().await;
    let undone = world.undo(&world[SSM].take_published()[0]).await;
    assert_eq!(said(&undone), ["repaired undo"]);
    world.repeat_events();
    world.settle().await;
    assert_eq!(said(&world[SSM].sweep().await), [ROLLED_BACK]);
    assert_eq!(world.default_version("patch"), 1);
}

#[tokio::test(start_paused = true)]
async fn undo_refuses_once_the_document_has_changed() {
    let world = updated_command().await;
    world.settle().await;
    assert!(world.user.update_document("patch", 3).await);
    let undone = world.undo(&world[SSM].take_published()[0]).await;
    assert_eq!(said(&undone), ["attention changed-since"]);
    assert_eq!(world.default_version("patch"), 2);
}

#[tokio::test(start_paused = true)]
async fn a_version_made_in_the_console_waits_for_a_person_or_for_the_pipelines_next_update() {
    for by_hand in [false, true] {
        let world = document("Command", Quirks::default()).await;
        let author = User::with(&world.aws, "author", Agent::Console);
        assert!(author.update_document("patch", 2).await);
        world.settle().await;
        world[SSM].sweep().await;
        let unnamed = RepairOptions {
            unnamed: true,
            ..RepairOptions::default()
        };
        world[SSM].engine().repair("patch", &unnamed).await;
        assert_eq!(
            said(&world[SSM].take_published()),
            ["attention console-change"]
        );
        assert_eq!(world.writes(), NOTHING);
        if by_hand {
            world[SSM].repair("patch", &[]).await;
        } else {
            assert!(world.user.update_document("patch", 3).await);
        }
        world.settle().await;
        assert_eq!(world.default_version("patch"), if by_hand { 2 } else { 3 });
    }
}

#[tokio::test(start_paused = true)]
async fn an_update_whose_answer_is_lost_is_not_sent_again() {
    let world = document("Command", Quirks::default()).await;
    world.fail("UpdateDocument", Fault::TimeoutAfterEffect);
    let text = r#"{"schemaVersion": "2.2", "mainSteps": []}"#.into();
    let content = Some(Content {
        text,
        secret: false,
    });
    let options = RepairOptions {
        content,
        ..RepairOptions::default()
    };
    world[SSM].engine().repair("patch", &options).await;
    let calls = world.aws.calls();
    assert_eq!(
        calls
            .iter()
            .filter(|c| c.caller == AFTERCARE && c.write)
            .count(),
        1
    );
}

#[tokio::test(start_paused = true)]
async fn an_undone_version_stays_so_when_a_later_undone_one_is_deleted() {
    let world = document("Command", Quirks::default()).await;
    for revision in [2, 3] {
        assert!(world.user.update_document("patch", revision).await);
        world.run_for(600).await;
        let repair = world[SSM].take_published().pop().unwrap();
        assert_eq!(said(&world.undo(&repair).await), ["repaired undo"]);
    }
    let delete = world.user.ssm.delete_document().name("patch");
    delete.document_version("3").send().await.unwrap();
    world.run_for(600).await;
    world[SSM].sweep().await;
    assert_eq!(world.default_version("patch"), 1);
}
