//! What was withdrawn from a stage stays withdrawn.

use aftercare_engine::ledger::Pause;
use aftercare_sandbox::Quirks;

use super::*;
use crate::NOTHING;

/// Terraform's change was published by us, and a person took it back.
async fn rolled_back() -> Shop {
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
async fn a_look_in_the_middle_of_importing_the_same_body_is_no_fix() {
    let shop = rolled_back().await;
    let import_takes = std::time::Duration::from_secs(10);
    shop.world.aws.set_quirks(Quirks {
        import_takes,
        ..Quirks::default()
    });
    let sweep = async {
        wait(3).await;
        shop.world[API].sweep().await;
    };
    let (terraform, same) = (shop.terraform(), release("broken"));
    tokio::join!(terraform.overwrite(&same), sweep);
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
async fn a_rollback_to_a_deployment_that_predates_us_withdraws_only_what_we_saw_change() {
    let shop = Shop::unseen(&release("one")).await;
    shop.world.lose_events();
    shop.world[API].sweep().await;
    wait(10).await;
    let script = shop.script();
    let reports = script.add_route("reports").await;
    script.deploy("prod").await;
    shop.rest().await;
    script.move_to(&shop.first).await;
    let summary = shop.assert_held("rolled-back").await;
    assert!(summary.contains("(GET /reports: added)"), "{summary}");
    assert!(script.put_integration(&reports, "fixed").await);
    shop.assert_published().await;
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
async fn a_later_merge_does_not_explain_a_route_of_the_second_that_was_rolled_back_to() {
    let shop = Shop::new().await;
    let script = shop.script();
    let good = script.deploy("prod").await;
    script.add_route("reports").await;
    script.deploy("prod").await;
    wait(10).await;
    script.move_to(&good).await;
    wait(30).await;
    shop.terraform().import("merge", &release("one")).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn what_no_summary_shows_of_the_second_that_was_rolled_back_to_stays_withdrawn() {
    for part in ["compression", "Order"] {
        let shop = Shop::new().await;
        let script = shop.script();
        let good = script.deploy("prod").await;
        match part {
            "Order" => script.add_model(part).await,
            _ => {
                script
                    .patch("replace", "/minimumCompressionSize", "1024")
                    .await
            }
        }
        shop.rest().await;
        script.deploy("prod").await;
        wait(10).await;
        script.move_to(&good).await;
        shop.rest().await;
        script.add_route("reports").await;
        let summary = shop.assert_held("rolled-back").await;
        assert!(summary.contains(part), "{summary}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_look_in_the_middle_of_a_merge_is_no_fix() {
    let shop = Shop::new().await;
    let script = shop.script();
    let reports = script.add_route("reports").await;
    let good = script.deploy("prod").await;
    shop.rest().await;
    script.put_integration(&reports, "broken").await;
    script.deploy("prod").await;
    wait(45).await;
    script.move_to(&good).await;
    let late = shop.world.aws.take_events();
    shop.world.aws.set_quirks(Quirks {
        import_takes: std::time::Duration::from_secs(10),
        ..Quirks::default()
    });
    wait(60).await;
    let sweep = async {
        wait(3).await;
        shop.world[API].sweep().await;
    };
    let (terraform, body) = (shop.terraform(), release("two"));
    tokio::join!(terraform.import("merge", &body), sweep);
    shop.world.send(late);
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
async fn a_backend_that_the_export_places_after_a_deployment_stays_withdrawn() {
    for changes_at_once in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        let orders = script.resource("/orders").await;
        let good = script.deploy("prod").await;
        script.put_integration(&orders, "broken").await;
        script.deploy("prod").await;
        wait(45).await;
        script.move_to(&good).await;
        if !changes_at_once {
            shop.rest().await;
        }
        script.add_model("Order").await;
        shop.assert_held("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_release_that_no_look_saw_does_not_come_back_with_its_body() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.overwrite(&release("bad")).await;
    script.deploy("prod").await;
    wait(10).await;
    script.move_to(&shop.first).await;
    script.overwrite(&release("one")).await;
    shop.rest().await;
    script.overwrite(&release("bad")).await;
    shop.assert_held("rolled-back").await;
    shop.assert_needs_override("rolled-back").await;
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
async fn two_releases_in_one_second_are_no_rollback() {
    for by_canary in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        shop.next_second().await;
        script.add_model("Order").await;
        script.deploy("prod").await;
        if by_canary {
            let canary = script.deploy_canary().await;
            wait(300).await;
            script.move_to(&canary).await;
            let remove = patch("remove", "/canarySettings", "");
            script.patch_stage(remove).await;
        } else {
            script.deploy("prod").await;
        }
        shop.rest().await;
        script.add_route("refunds").await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_return_to_the_first_of_them_is_one() {
    let shop = Shop::new().await;
    let script = shop.script();
    shop.next_second().await;
    let first = script.deploy("prod").await;
    script.add_route("refunds").await;
    script.deploy("prod").await;
    script.move_to(&first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_import_is_not_taken_for_its_own_repeat() {
    let shop = Shop::new().await;
    let script = shop.script();
    shop.terraform().overwrite(&release("one")).await;
    script.deploy("prod").await;
    wait(3).await;
    let reports = script.add_route("reports").await;
    script.move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
    assert!(script.put_integration(&reports, "fixed").await);
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_route_made_again_before_the_rollback_of_an_unseen_release_is_held() {
    let shop = Shop::new().await;
    let script = shop.script();
    let first = script.add_route("invoices").await;
    script.deploy("prod").await;
    wait(5).await;
    script.delete_resource(&first).await;
    shop.rest().await;
    script.add_route("invoices").await;
    wait(5).await;
    script.move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_change_between_a_release_whose_event_is_lost_and_its_rollback_is_held() {
    let shop = Shop::new().await;
    let tool = shop.terraform();
    tool.overwrite(&release("broken")).await;
    shop.world.lose_events();
    tool.add_model("Order").await;
    wait(3).await;
    tool.deploy("prod").await;
    wait(30).await;
    tool.overwrite(&release("still-broken")).await;
    wait(30).await;
    shop.script().move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}
