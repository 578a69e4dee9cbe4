//! `undo` and `rollback`, under a pause and by payload.

use aftercare_sandbox::Agent;
use aftercare_tests::User;

use super::*;

async fn roll_back(world: &World, kind: &str, name: &str, to: &str) -> Vec<Outcome> {
    let (engine, options) = (world[kind].engine(), RepairOptions::default());
    engine.rollback(name, to, &options).await
}

/// As `NUMBER`, `NUMBER*` if in force, or `(NUMBER)` if archived.
async fn versions(world: &World, kind: &str, name: &str) -> Vec<String> {
    let versions = world[kind].engine().versions(name).await.unwrap();
    let shown = versions
        .into_iter()
        .map(|v| match (v.in_force, v.archived_by) {
            (true, _) => format!("{}*", v.version),
            (_, Some(_)) => format!("({})", v.version),
            _ => v.version,
        });
    shown.collect()
}

#[tokio::test(start_paused = true)]
async fn payloads_pause_undo_and_resume_and_the_undo_outlasts_the_pause() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        let (function, repair) = (broken.function(), broken.repaired().await);
        let paused = function.outcomes(json!({"action": "pause"})).await;
        assert_eq!(said(&paused), ["healthy paused"]);

        let undone = function
            .outcomes(json!({"action": "undo", "id": repair.id}))
            .await;
        assert_eq!(said(&undone), ["repaired undo"], "{kind}");
        assert_eq!(undone[0].undoes.as_ref(), Some(&repair.id));

        let narrower = json!({"action": "resume", "resource": broken.name});
        let narrower = said(&function.outcomes(narrower).await);
        assert_eq!(narrower, ["skipped not-paused", "attention paused"]);
        let resumed = function.outcomes(json!({"action": "resume"})).await;
        assert_eq!(said(&resumed), ["healthy resumed"]);
        broken.world.settle().await;
        function.sweep().await;
        broken.world.settle().await;
        assert!(!broken.is_repaired(), "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_undo_that_must_wait_comes_back_as_an_undo_and_not_as_a_repair() {
    for (kind, write) in [(API, "UpdateStage"), (SSM, "UpdateDocumentDefaultVersion")] {
        let broken = Broken::new(kind).await;
        let (function, repair) = (broken.function(), broken.repaired().await);
        function.outcomes(json!({"action": "pause"})).await;
        broken.world.fail(write, Fault::Throttle);
        let undone = function
            .outcomes(json!({"action": "undo", "id": repair.id}))
            .await;
        assert_eq!(said(&undone), ["waiting queued"]);
        broken.world.aws.clear_faults();
        broken.world.settle().await;
        assert!(!broken.is_repaired(), "{kind}");
        assert_eq!(broken.world.ledger.pauses().await.unwrap().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_payload_for_another_kind_or_a_misspelt_name_changes_nothing() {
    let broken = Broken::new(IOT).await;
    let (world, repair) = (&broken.world, broken.repaired().await);
    let undo = world[SSM].invoke(json!({"action": "undo", "id": repair.id}));
    assert!(
        undo.await
            .unwrap_err()
            .message
            .contains("is about iot-policy")
    );
    let pause = world[IOT].invoke(json!({"action": "pause", "resource": "flete"}));
    assert!(pause.await.unwrap_err().message.contains("flete"));
    assert_eq!(world.ledger.pauses().await.unwrap(), []);
}

#[tokio::test(start_paused = true)]
async fn one_version_out_of_a_prune_of_three_can_be_had() {
    let broken = Broken::new(IOT).await;
    let world = &broken.world;
    world[IOT].set("AFTERCARE_IOT_POLICY_KEEP_VERSIONS", "2");
    broken.repaired().await;
    world[IOT].outcomes(json!({"action": "pause"})).await;
    assert_eq!(
        versions(world, IOT, "fleet").await,
        ["(1)", "(2)", "(3)", "4", "5*"]
    );

    let back = roll_back(world, IOT, "fleet", "2").await;
    assert_eq!(said(&back), ["repaired rollback"]);
    assert!(back[0].summary.contains("Made version 6 as the default"));
    let default = || {
        world.aws.state().policies["fleet"]
            .default_document()
            .to_owned()
    };
    assert_eq!(default(), policy_document(2));
    assert_eq!(
        said(&roll_back(world, IOT, "fleet", "2").await),
        ["healthy in-order"]
    );
    roll_back(world, IOT, "fleet", "4").await;
    assert_eq!(default(), policy_document(4));
    assert_eq!(
        said(&roll_back(world, IOT, "fleet", "9").await),
        ["failed bad-input"]
    );

    wait(600).await;
    world.user.delete_policy("fleet").await;
    world.user.create_policy("fleet", 1).await;
    assert_eq!(versions(world, IOT, "fleet").await, ["1*"]);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_holds_a_version_whose_promotion_the_pause_put_off() {
    let broken = Broken::new(SSM).await;
    let world = &broken.world;
    broken.repaired().await;
    world[SSM].outcomes(json!({"action": "pause"})).await;
    assert!(world.user.update_document("fleet", 3).await);
    world.settle().await;
    assert_eq!(versions(world, SSM, "fleet").await, ["1", "2*", "3"]);

    let back = roll_back(world, SSM, "fleet", "1").await;
    let step = &back[0].steps[0];
    assert_eq!(
        [&step.from, &step.to],
        [&Some("2".into()), &Some("1".into())]
    );
    world[SSM].outcomes(json!({"action": "resume"})).await;
    world[SSM].sweep().await;
    assert_eq!(
        said(&world[SSM].check("fleet").await),
        ["attention rolled-back"]
    );
    assert_eq!(world.default_version("fleet"), 1);
}

#[tokio::test(start_paused = true)]
async fn a_second_undo_goes_further_back() {
    for kind in [SSM, API] {
        let broken = Broken::new(kind).await;
        let (world, first) = (&broken.world, broken.repaired().await);
        match broken.name.split_once('/') {
            Some((api, _)) => world.user.add_route(api, "/v3").await,
            None => assert!(world.user.update_document("fleet", 3).await),
        }
        let second = broken.repaired().await;
        assert_eq!(said(&world.undo(&first).await), ["attention changed-since"]);
        for repair in [&second, &first] {
            assert_eq!(said(&world.undo(repair).await), ["repaired undo"], "{kind}");
        }
        let in_force = versions(world, kind, &broken.name).await;
        assert!(in_force[0].ends_with('*'), "{in_force:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_goes_back_to_any_deployment_at_once_and_stays() {
    let broken = Broken::new(API).await;
    let (world, prod) = (&broken.world, &broken.name);
    let api = prod.split('/').next().unwrap();
    let first = broken.repaired().await.steps[1].from.clone().unwrap();
    // The pipeline is still at it.
    world.user.add_route(api, "/v3").await;
    world.run_for(5).await;

    let preview = RepairOptions {
        preview: true,
        ..RepairOptions::default()
    };
    let plan = world[API]
        .engine()
        .rollback("shop/prod", &first, &preview)
        .await;
    let change = plan[0].change.as_ref().unwrap();
    assert!(change.before.contains("GET /v2") && !change.after.contains("GET /v2 ("));
    assert_eq!(
        said(&roll_back(world, API, prod, &first).await),
        ["repaired rollback"]
    );

    wait(600).await;
    world.user.add_route(api, "/unrelated").await;
    world.settle().await;
    assert_eq!(
        said(&world[API].check(prod).await),
        ["attention rolled-back"]
    );
    assert_eq!(world.served(api, "prod"), ["GET /v1"]);
}

#[tokio::test(start_paused = true)]
async fn undoing_a_policy_under_a_pause_publishes_nothing_that_the_pause_put_off() {
    for is_more_pending in [false, true] {
        let world = World::default();
        world[API].set("AFTERCARE_REST_API_REPAIR", "*,*/*");
        let api = world.user.import_api(Some(1)).await;
        world.user.deploy(&api, "prod").await;
        world.run_for(600).await;
        let options = with_content(&policy_document(2), false);
        let delivered = world[API].engine().repair(&api, &options).await;
        world.run_for(600).await;
        world[API].outcomes(json!({"action": "pause"})).await;
        if is_more_pending {
            world.user.add_route(&api, "/v2").await;
            world.run_for(600).await;
        }
        let stage = if is_more_pending {
            "would-repair"
        } else {
            "repaired"
        };
        let undone = said(&world.undo(&delivered[0]).await);
        assert_eq!(
            undone,
            ["repaired undo".into(), format!("{stage} stage-behind")]
        );
        assert_eq!(world.served(&api, "prod"), ["GET /v1"]);
    }
}

#[tokio::test(start_paused = true)]
async fn the_calls_and_parts_behind_a_move_outlast_the_old_deployment() {
    let broken = Broken::new(API).await;
    let (world, api) = (&broken.world, broken.name.split('/').next().unwrap());
    broken.repaired().await;
    world.user.add_route(api, "/v3").await;
    wait(1).await;
    let team = User::with(&world.aws, "payments", Agent::Pulumi);
    team.patch_api(api, "/minimumCompressionSize", "10").await;
    let repair = broken.repaired().await;
    let old = repair.steps[1].from.as_ref().unwrap();
    let delete = world.user.gateway.delete_deployment().rest_api_id(api);
    delete.deployment_id(old).send().await.unwrap();

    let evidence = world.ledger.evidence(&repair.id).await.unwrap();
    assert_eq!(
        evidence.parts,
        ["GET /v3: added", "compression size: added"]
    );
    let calls = evidence.calls.iter().map(|call| {
        let who = call.actor.split('/').nth(1).unwrap();
        format!("{who} {} {}", call.call, call.subject)
    });
    let told = [
        "pipeline PutRestApi merge",
        "payments UpdateRestApi set compression size",
    ];
    assert_eq!(Vec::from_iter(calls), told);
    assert_eq!(repair.name.as_deref(), Some("shop/prod"));
    assert_eq!(
        said(&world.undo(&repair).await),
        ["attention changed-since"]
    );
}

#[tokio::test(start_paused = true)]
async fn every_kind_keeps_the_last_calls_behind_a_repair() {
    for (kind, last) in [
        (IOT, "CreatePolicyVersion"),
        (SSM, "UpdateDocument"),
        (S3, "DeleteBucketReplication"),
    ] {
        let broken = Broken::new(kind).await;
        let evidence = broken
            .world
            .ledger
            .evidence(&broken.repaired().await.id)
            .await;
        let mut calls = Vec::from_iter(evidence.unwrap().calls.into_iter().map(|c| c.call));
        calls.dedup();
        assert_eq!(calls, [last]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_to_what_is_in_force_holds_the_release_that_a_pause_put_off() {
    for kind in [SSM, API] {
        let broken = Broken::new(kind).await;
        let (world, function, name) = (&broken.world, broken.function(), &broken.name);
        function.outcomes(json!({"action": "pause"})).await;
        world.settle().await;
        let all = versions(world, kind, name).await;
        let in_force = all.iter().find_map(|one| one.strip_suffix('*')).unwrap();
        for expected in ["repaired rollback", "healthy in-order"] {
            let back = roll_back(world, kind, name, in_force).await;
            assert_eq!(said(&back), [expected], "{kind}");
        }
        function.outcomes(json!({"action": "resume"})).await;
        world.settle().await;
        function.sweep().await;
        world.settle().await;
        assert!(!broken.is_repaired(), "{kind}");
        let checked = said(&function.check(name).await);
        assert_eq!(checked, ["attention rolled-back"], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn undoing_a_delivery_that_stopped_half_way_holds_the_version_that_it_added() {
    let broken = Broken::new(SSM).await;
    let (world, engine) = (&broken.world, broken.function().engine());
    broken.repaired().await;
    world.fail("UpdateDocumentDefaultVersion", Fault::Deny);
    let content = with_content(r#"{"schemaVersion": "2.2", "mainSteps": []}"#, false);
    let failed = engine.repair("fleet", &content).await.remove(0);
    assert_eq!(versions(world, SSM, "fleet").await, ["1", "2*", "3"]);
    world.aws.clear_faults();

    let command = failed.next.unwrap().command.unwrap();
    let id = command.split(' ').nth(2).unwrap();
    let undone = engine.undo(id, &RepairOptions::default()).await;
    assert_eq!(said(&undone).last().unwrap(), "repaired undo");
    let again = world[SSM].repair("fleet", &[]).await;
    assert_eq!(said(&again), ["attention rolled-back"]);
}

#[tokio::test(start_paused = true)]
async fn undo_takes_back_a_deliverys_deletions_and_an_undo_can_be_undone() {
    let broken = Broken::new(IOT).await;
    let (world, engine) = (&broken.world, broken.function().engine());
    let plain = RepairOptions::default();
    let pruned = broken.repaired().await;
    let restored = engine.undo(&pruned.id, &plain).await.remove(0);
    assert!(documents(world).contains(&policy_document(1)));
    let redone = engine.undo(&restored.id, &plain).await;
    assert_eq!(steps(&redone[0]), ["delete-version 6 done"]);

    let before = documents(world);
    let delivered = engine
        .repair("fleet", &with_content(&policy_document(9), false))
        .await;
    assert!(!documents(world).contains(&before[0]));
    let undone = engine.undo(&delivered[0].id, &plain).await;
    assert_eq!(said(&undone), ["repaired undo"]);
    assert!(before.iter().all(|one| documents(world).contains(one)));
    assert_eq!(
        world.aws.state().policies["fleet"].default_document(),
        policy_document(5)
    );
}

#[tokio::test(start_paused = true)]
async fn a_purge_does_not_block_the_way_back_to_a_version_that_is_still_there() {
    let broken = Broken::new(IOT).await;
    let (world, engine) = (&broken.world, broken.function().engine());
    let delivered = engine
        .repair("fleet", &with_content(&policy_document(9), false))
        .await;
    let entry = world.ledger.entry(&delivered[0].id).await.unwrap();
    engine.purge(&entry).await.unwrap();
    let undone = engine
        .undo(&delivered[0].id, &RepairOptions::default())
        .await;
    assert_eq!(steps(&undone[0]), ["set-default-version 5 done"]);
}

#[tokio::test(start_paused = true)]
async fn the_undo_of_an_undo_keeps_a_version_that_was_pinned_since() {
    let broken = Broken::new(IOT).await;
    let (world, engine) = (&broken.world, broken.function().engine());
    let plain = RepairOptions::default();
    let pruned = broken.repaired().await;
    let restored = engine.undo(&pruned.id, &plain).await.remove(0);
    world.user.tag_policy("fleet", "aftercare:pin", "6").await;
    let redone = engine.undo(&restored.id, &plain).await;
    assert_eq!(said(&redone), ["attention changed-since"]);
    assert!(documents(world).contains(&policy_document(1)));
}

#[tokio::test(start_paused = true)]
async fn an_undo_that_had_to_wait_and_is_not_made_after_all_says_so() {
    for answer in ["attention changed-since", "attention wait-expired"] {
        let broken = Broken::new(SSM).await;
        let (world, repair) = (&broken.world, broken.repaired().await);
        world.fail("UpdateDocumentDefaultVersion", Fault::Throttle);
        let undo = json!({"action": "undo", "id": repair.id});
        assert_eq!(said(&world[SSM].outcomes(undo).await), ["waiting queued"]);
        if answer.ends_with("changed-since") {
            world.aws.clear_faults();
            assert!(world.user.update_document(&broken.name, 3).await);
            world.user.set_document_default(&broken.name, 3).await;
        }
        world.settle().await;
        assert_eq!(said(&world[SSM].take_published()), [answer]);
    }
}
