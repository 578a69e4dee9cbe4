//! What was withdrawn from a stage stays withdrawn.

use aftercare_engine::ledger::Pause;

use super::*;
use crate::NOTHING;

/// Terraform's change was published by us, and a person took it back.
pub(super) async fn rolled_back() -> Shop {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("broken")).await;
    shop.assert_published().await;
    shop.script().move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
    shop
}

#[tokio::test(start_paused = true)]
async fn a_scripts_own_rollback_stands_however_soon_and_after_a_pause() {
    for (pause, late_event_time) in [(0, false), (0, true), (20, false), (200, false)] {
        let shop = Shop::new().await;
        shop.world.aws.set_quirks(Quirks {
            late_event_time,
            ..Quirks::default()
        });
        let script = shop.script();
        script.overwrite(&release("broken")).await;
        let broken = script.deploy("prod").await;
        shop.world.run_for(pause).await;
        script.move_to(&shop.first).await;
        script.delete_deployment(&broken).await;

        let pause = Pause {
            kind: None,
            resource: None,
            since: shop.world.aws.now(),
            by: String::new(),
            term: Default::default(),
        };
        shop.world.ledger.pause(&pause).await.unwrap();
        shop.rest().await;
        shop.world.ledger.resume(&pause).await.unwrap();
        let summary = shop.assert_held("rolled-back").await;
        assert!(summary.contains("(GET /orders: integration)"), "{summary}");
        assert_eq!(shop.world.writes(), NOTHING);
        shop.assert_needs_override("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_stands_though_the_events_of_its_deployment_and_its_move_are_lost() {
    for hears_of_move in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        script.overwrite(&release("broken")).await;
        let change = shop.world.aws.take_events();
        wait(5).await;
        script.deploy("prod").await;
        shop.world.lose_events();
        wait(5).await;
        script.move_to(&shop.first).await;
        if !hears_of_move {
            shop.world.lose_events();
        }
        shop.world.send(change);
        shop.assert_held("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn neither_an_unrelated_edit_nor_the_same_body_lifts_a_rollback_or_an_undo() {
    for by_undo in [false, true] {
        let shop = Shop::new().await;
        shop.world.aws.set_quirks(Quirks {
            import_renews_ids: true,
            ..Quirks::default()
        });
        shop.terraform().overwrite(&release("broken")).await;
        let repaired = shop.assert_published().await;
        match by_undo {
            true => drop(shop.world.undo(&repaired).await),
            false => shop.script().move_to(&shop.first).await,
        }
        shop.assert_held("rolled-back").await;

        shop.terraform().overwrite(&release("broken")).await;
        shop.assert_held("rolled-back").await;
        shop.script().add_model("Order").await;
        shop.assert_held("rolled-back").await;
        shop.terraform()
            .overwrite(&body(&[("/orders", "broken"), ("/stock", "other")]))
            .await;
        shop.assert_held("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_to_another_aspect_of_the_route_is_no_fix() {
    let shop = rolled_back().await;
    let mut body = release("broken");
    body["paths"]["/orders"]["get"]["operationId"] = "list".into();
    shop.terraform().overwrite(&body).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_fix_of_what_was_rolled_back_is_published() {
    let shop = rolled_back().await;
    shop.terraform().overwrite(&release("fixed")).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_users_own_deployment_ends_the_hold() {
    let shop = rolled_back().await;
    shop.script().deploy("prod").await;
    shop.rest().await;
    shop.script().add_model("Order").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_rollback_outlasts_the_notes_and_the_looks_that_showed_it() {
    let shop = rolled_back().await;
    for number in 0..130 {
        shop.script().add_model(&format!("M{number}")).await;
        shop.rest().await;
    }
    shop.assert_held("rolled-back").await;
    shop.assert_needs_override("rolled-back").await;
    shop.terraform()
        .patch("replace", "/minimumCompressionSize", "5")
        .await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_canary_that_is_removed_unpromoted_does_not_go_to_all_traffic() {
    let cases = [(5, false), (300, false), (5, true), (300, true)];
    let agents = |case| [Agent::AwsCli, Agent::Terraform].map(|agent| (agent, case));
    for (agent, (pause, is_promoted)) in cases.into_iter().flat_map(agents) {
        let shop = Shop::new().await;
        let script = shop.actor("pipeline", agent);
        script.overwrite(&release("new")).await;
        let canary = script.deploy_canary().await;
        shop.world.run_for(pause).await;
        if is_promoted {
            script.move_to(&canary).await;
        }
        script
            .patch_stage(patch("remove", "/canarySettings", ""))
            .await;
        if is_promoted {
            shop.rest().await;
            shop.published();
            script.add_model("Order").await;
            shop.assert_published().await;
        } else {
            shop.assert_held("rolled-back").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_made_before_the_rollback_is_no_fix() {
    for by_canary in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        script.overwrite(&release("broken")).await;
        match by_canary {
            true => script.deploy_canary().await,
            false => script.deploy("prod").await,
        };
        shop.rest().await;
        shop.terraform().overwrite(&release("as-broken")).await;
        wait(5).await;
        match by_canary {
            true => {
                script
                    .patch_stage(patch("remove", "/canarySettings", ""))
                    .await
            }
            false => script.move_to(&shop.first).await,
        }
        shop.assert_held("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_from_the_middle_of_a_run_of_imports_goes_out_with_the_fix() {
    let shop = Shop::new().await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "3");
    let import = async |routes: &[_]| {
        let routes = [routes, &[("/stock", "stock")]].concat();
        shop.terraform().overwrite(&body(&routes)).await;
        shop.world.run_for(25).await;
    };
    import(&[("/orders", "broken")]).await;
    shop.script().move_to(&shop.first).await;
    import(&[("/orders", "broken"), ("/returns", "new")]).await;
    assert!(!shop.is_current("prod"));
    import(&[("/orders", "fixed"), ("/returns", "new")]).await;
    assert!(shop.is_current("prod"));
}

#[tokio::test(start_paused = true)]
async fn what_was_withdrawn_is_held_again_when_it_comes_back_by_way_of_another_value() {
    let shop = Shop::new().await;
    shop.script().overwrite(&release("bad")).await;
    shop.script().deploy("prod").await;
    shop.rest().await;
    shop.script().move_to(&shop.first).await;
    shop.rest().await;
    shop.script().overwrite(&release("one")).await;
    shop.rest().await;
    shop.script().overwrite(&release("bad")).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn what_an_earlier_rollback_withdrew_is_no_fix_after_a_later_one() {
    let mut guarded = release("worse");
    guarded["paths"]["/orders"]["get"]["x-amazon-apigateway-auth"] = json!({"type": "AWS_IAM"});
    for worse in [release("worse"), guarded] {
        let shop = Shop::new().await;
        let script = shop.script();
        for body in [release("bad"), worse] {
            script.overwrite(&body).await;
            script.deploy("prod").await;
            shop.rest().await;
            script.move_to(&shop.first).await;
            shop.rest().await;
        }
        script.overwrite(&release("bad")).await;
        shop.assert_held("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_leaves_its_own_newer_deployment_has_rolled_back() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("broken")).await;
    terraform.deploy("prod").await;
    shop.rest().await;
    terraform.add_model("Order").await;
    terraform.move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_change_while_an_undo_is_on_its_way_is_no_fix() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("broken")).await;
    let repaired = shop.assert_published().await;
    let slow = Fault::StallBefore(Duration::from_secs(15));
    shop.world.fail("UpdateStage", slow);
    tokio::join!(shop.world.undo(&repaired), async {
        wait(12).await;
        shop.terraform().overwrite(&release("other")).await;
    });
    shop.world.aws.clear_faults();
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn putting_back_one_aspect_of_a_withdrawn_route_is_a_fix_only_if_it_is_finished_work() {
    for agent in [Agent::Console, Agent::AwsCli] {
        let shop = Shop::new().await;
        let (script, ann) = (shop.script(), shop.actor("ann", agent));
        let orders = script.resource("/orders").await;
        let authorize = async |by: &Actor<'_>, how| {
            let update = by.user.gateway.update_method().rest_api_id(&shop.api);
            let update = update.resource_id(&orders).http_method("GET");
            let update = update.patch_operations(patch("replace", "/authorizationType", how));
            update.send().await.unwrap();
        };
        authorize(&script, "AWS_IAM").await;
        assert!(script.put_integration(&orders, "two").await);
        wait(3).await;
        script.deploy("prod").await;
        shop.rest().await;
        script.move_to(&shop.first).await;
        shop.assert_held("rolled-back").await;
        authorize(&ann, "NONE").await;
        if agent == Agent::Console {
            shop.assert_held("console-change").await;
        } else {
            shop.assert_published().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_suggested_command_does_not_renew_an_override_that_a_later_change_has_ended() {
    let shop = Shop::of(&guarded(1)).await;
    shop.terraform().overwrite(&with_a_typo(guarded(1))).await;
    shop.world.run_for(10).await;
    shop.world[API].repair(&shop.prod, &["route-removed"]).await;
    wait(5).await;
    shop.script()
        .overwrite(&body(&[("/billing", "billing")]))
        .await;
    shop.rest().await;
    let logged = shop.world[API].take_logged();
    let commands = Vec::from_iter(logged.into_iter().filter_map(|it| it.next?.command));
    assert!(commands.iter().any(|it| it.contains("policy-removed")));
    assert!(
        !commands.iter().any(|it| it.contains("route-removed")),
        "{commands:?}"
    );
}
