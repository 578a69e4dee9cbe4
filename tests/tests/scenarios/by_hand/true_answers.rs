//! `repaired` means that the goal was read back, and every step is told however a repair ends.

use std::time::Duration;

use super::*;

async fn assert_never_repaired(world: &World, kind: &str) -> Vec<Outcome> {
    world.aws.clear_faults();
    wait(600).await;
    world[kind].sweep().await;
    world.settle().await;
    let published = world[kind].take_published();
    let is_claim = |o: &Outcome| o.status == Status::Repaired && o.reason != "no-free-slot";
    assert!(!published.iter().any(is_claim), "{published:#?}");
    published
}

#[tokio::test(start_paused = true)]
async fn a_refused_policy_tells_the_versions_deleted_for_it_and_undo_brings_them_back() {
    let world = World::default();
    world.user.create_policy("fleet", 5).await;
    world.lose_events();
    world.fail("CreatePolicyVersion", Fault::Deny);
    let options = with_content(&policy_document(77), false);
    let outcomes = world[IOT].engine().repair("fleet", &options).await;
    assert_eq!(said(&outcomes), ["failed aws-error"]);
    let failure = &outcomes[0];
    let told = [
        "delete-version 1 done",
        "delete-version 2 done",
        "create-version default",
    ];
    assert_eq!(steps(failure), told);
    assert!(failure.summary.contains("Deleted version 2"));
    let next = failure.next.as_ref().unwrap().command.as_ref().unwrap();
    assert!(next.starts_with(&format!("aftercare undo {}", failure.id)));
    assert_eq!(assert_never_repaired(&world, IOT).await, outcomes);

    let undone = world.undo(failure).await;
    assert_eq!(said(&undone), ["repaired undo"]);
    assert!(undone[0].summary.contains("version 1 is back as version 6"));
    assert_eq!(undone[0].steps[1].to.as_deref(), Some("7"));
    assert_eq!(undone[0].undoes.as_ref(), Some(&failure.id));
    assert_eq!(documents(&world), [3, 4, 5, 1, 2].map(policy_document));
}

#[tokio::test(start_paused = true)]
async fn an_undo_that_stops_half_way_is_unfinished_and_never_repaired() {
    for fault in [Fault::Throttle, Fault::ServerError] {
        let broken = Broken::new(IOT).await;
        let (world, pruned) = (&broken.world, broken.repaired().await);
        assert!(world.user.update_policy("fleet", 6).await);
        world.lose_events();
        world[IOT].remove_queue();
        world.fail("CreatePolicyVersion", fault);
        let stopped = world.undo(&pruned).await;
        assert_eq!(
            steps(&stopped[0]),
            ["delete-version 2 done", "restore-version 1"]
        );

        let mut published = assert_never_repaired(world, IOT).await;
        published.retain(|outcome| outcome.status == Status::Attention);
        assert_eq!(said(&published), ["attention unfinished"]);
        assert_eq!(said(&world.undo(&published[0]).await), ["repaired undo"]);
        assert!(documents(world).contains(&policy_document(2)));
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_was_added_and_not_promoted_is_told() {
    let world = World::default();
    world.user.create_document("runbook", "Command").await;
    world.fail("UpdateDocumentDefaultVersion", Fault::Deny);
    let options = with_content("schemaVersion: '2.2'", false);
    let outcomes = world[SSM].engine().repair("runbook", &options).await;
    assert_eq!(said(&outcomes), ["failed aws-error"]);
    assert_eq!(
        steps(&outcomes[0]),
        ["update-document 2 done", "set-default-version 2"]
    );
    assert_never_repaired(&world, SSM).await;
}

#[tokio::test(start_paused = true)]
async fn a_document_with_attachments_gets_no_version_without_them() {
    let world = World::default();
    let script = aws_sdk_ssm::types::AttachmentsSource::builder().name("run.py");
    let create = world.user.ssm.create_document().name("runbook");
    let create = create.content(r#"{"schemaVersion": "0.3"}"#);
    create.attachments(script.build()).send().await.unwrap();
    let options = with_content("schemaVersion: '2.2'", false);
    let outcomes = world[SSM].engine().repair("runbook", &options).await;
    assert_eq!(said(&outcomes), ["attention not-eligible"]);
    assert!(outcomes[0].summary.contains("attachments"));
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn an_interrupt_tells_what_was_begun_and_frees_the_lease_at_once() {
    let broken = Broken::new(IOT).await;
    broken.world.fail("DeletePolicyVersion", Fault::HangAfter);
    let (engine, options) = (broken.function().engine(), RepairOptions::default());
    let ctrl_c = async {
        tokio::time::sleep(Duration::from_secs(5)).await;
        options.interrupt.raise();
    };
    let (outcomes, ()) = tokio::join!(engine.repair("fleet", &options), ctrl_c);
    assert_eq!(said(&outcomes), ["waiting interrupted"]);
    assert_eq!(steps(&outcomes[0]), ["delete-version 1"]);
    let again = broken.function().repair("fleet", &[]).await;
    assert_eq!(said(&again), ["repaired no-free-slot"]);
}

#[tokio::test(start_paused = true)]
async fn every_plan_that_a_person_sees_has_a_diff_and_their_name() {
    for kind in [SSM, API, S3] {
        let broken = Broken::new(kind).await;
        broken.function().set("AFTERCARE_DRY_RUN", "true");
        broken.world.settle().await;
        let all = RepairOptions {
            preview: true,
            unnamed: true,
            ..RepairOptions::default()
        };
        let plan = broken.function().engine().repair(&broken.name, &all).await;
        let change = plan[0].change.as_ref().unwrap();
        assert_ne!(change.before, change.after, "{kind}");
        assert!(
            plan[0]
                .trigger
                .actor
                .as_ref()
                .unwrap()
                .ends_with("operator")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn promoting_all_says_which_versions_may_be_drafts() {
    for (is_announced, may_be_draft) in [(true, false), (false, true)] {
        let broken = Broken::new(SSM).await;
        if !is_announced {
            broken.world.lose_events();
        }
        broken.function().set("AFTERCARE_DRY_RUN", "true");
        broken.world.settle().await;
        let plan = broken.function().repair("fleet", &[]).await;
        assert_eq!(plan[0].summary.contains("may be a draft"), may_be_draft);
    }
}

#[tokio::test(start_paused = true)]
async fn an_unknown_stage_lists_the_real_ones() {
    let broken = Broken::new(API).await;
    let engine = broken.function().engine();
    let checked = engine.check("shop/pord").await.remove(0).summary;
    let listed = engine.versions("shop/pord").await.unwrap_err().to_string();
    assert!(checked.ends_with("it has prod") && listed.ends_with(": prod"));
}
