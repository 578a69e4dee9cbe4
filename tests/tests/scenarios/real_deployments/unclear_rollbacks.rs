//! Rollbacks of releases that no look saw whole, or that share a second with another call.

use super::rollbacks::rolled_back;
use super::*;

#[tokio::test(start_paused = true)]
async fn a_look_in_the_middle_of_importing_the_same_body_is_no_fix() {
    let shop = rolled_back().await;
    shop.sweep_during_import("overwrite", &release("broken"))
        .await;
    shop.assert_held("rolled-back").await;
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
    wait(60).await;
    shop.sweep_during_import("merge", &release("two")).await;
    shop.world.send(late);
    shop.assert_held("rolled-back").await;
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
async fn two_releases_in_one_second_are_no_rollback() {
    for (by_canary, late_event_time) in [(false, false), (false, true), (true, false)] {
        let shop = Shop::new().await;
        shop.world.aws.set_quirks(Quirks {
            late_event_time,
            ..Quirks::default()
        });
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

#[tokio::test(start_paused = true)]
async fn a_deployment_of_ours_that_an_import_overtook_is_not_known_by_its_description() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.overwrite(&release("two")).await;
    let slow = Fault::StallBefore(Duration::from_secs(1));
    shop.world.fail("CreateDeployment", slow);
    tokio::join!(shop.world.run_for(70), async {
        // Its reads are over by then.
        tokio::time::sleep(Duration::from_millis(62_000)).await;
        script.overwrite(&release("three")).await;
    });
    shop.world.aws.clear_faults();
    assert_eq!(shop.world.writes(), ["CreateDeployment"]);
    let deployments = shop.world.aws.state().apis[&shop.api].deployments.clone();
    let ours = deployments.keys().find(|id| **id != shop.first).unwrap();
    script.overwrite(&release("two")).await;
    wait(5).await;
    script.deploy("prod").await;
    shop.rest().await;

    script.move_to(ours).await;
    assert!(!shop.is_current("prod"));
    shop.rest().await;
    script.add_model("Order").await;
    shop.assert_held("rolled-back").await;
}

/// An import comes just before we deploy the backend "two". Another, whose event is lost, sets
/// `last` before we can look again. That is released, and rolled back to our first deployment.
async fn roll_back_to_a_deployment_whose_look_was_dropped(shop: &Shop, last: &str) {
    let script = shop.script();
    let routes = |orders, stock| body(&[("/orders", orders), ("/stock", stock), ("/new", "new")]);
    script.overwrite(&routes("two", "stock")).await;
    shop.world.run_for(58).await;
    script.overwrite(&routes("two", "stock")).await;
    let late = shop.world.aws.take_events();
    let mut has_deployed = false;
    shop.world.aws.set_faults(move |call| {
        has_deployed |= call.operation == "CreateDeployment";
        (has_deployed && call.operation == "GetRestApi").then_some(Fault::Throttle)
    });
    shop.world.run_for(15).await;
    assert_eq!(shop.world.writes(), ["CreateDeployment"]);
    let deployments = shop.world.aws.state().apis[&shop.api].deployments.clone();
    let ours = deployments.keys().find(|id| **id != shop.first).unwrap();
    script.overwrite(&routes(last, "broken")).await;
    shop.world.lose_events();
    shop.world.aws.clear_faults();
    shop.world.send(late);
    shop.rest().await;
    assert!(shop.is_current("prod"));

    script.move_to(ours).await;
    shop.rest().await;
    let stock = script.resource("/stock").await;
    assert!(script.put_integration(&stock, "mended").await);
}

#[tokio::test(start_paused = true)]
async fn an_import_just_before_our_deployment_does_not_put_a_later_change_into_it() {
    let unseen = Shop::unseen(&release("one")).await;
    for (shop, last) in [
        (unseen, "three"),
        (Shop::new().await, "three"),
        (Shop::new().await, "one"),
    ] {
        roll_back_to_a_deployment_whose_look_was_dropped(&shop, last).await;
        shop.assert_held("rolled-back").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_was_deleted_in_the_second_of_its_release_stays_withdrawn() {
    let shop = Shop::new().await;
    let script = shop.script();
    let first = script.add_route("invoices").await;
    wait(5).await;
    shop.next_second().await;
    script.deploy("prod").await;
    script.delete_resource(&first).await;
    shop.rest().await;
    script.add_route("invoices").await;
    wait(3).await;
    script.move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_was_removed_in_the_second_of_its_release_stays_withdrawn() {
    let shop = Shop::new().await;
    let (script, png) = (shop.script(), "/binaryMediaTypes/image~1png");
    script.patch("add", png, "").await;
    wait(5).await;
    shop.next_second().await;
    script.deploy("prod").await;
    script.patch("remove", png, "").await;
    shop.rest().await;
    script.patch("add", png, "").await;
    wait(3).await;
    script.move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_withdrawn_route_stays_so_though_another_erased_it_in_the_releases_second() {
    for is_last_release in [true, false] {
        let shop = Shop::new().await;
        let (terraform, team) = (shop.terraform(), shop.actor("team", Agent::Terraform));
        let search = body(&[("/orders", "one"), ("/stock", "stock"), ("/search", "one")]);
        terraform.overwrite(&search).await;
        wait(2).await;
        shop.next_second().await;
        terraform.deploy("prod").await;
        team.overwrite(&release("one")).await;
        shop.rest().await;
        if !is_last_release {
            terraform.overwrite(&release("one")).await;
            terraform.deploy("prod").await;
            shop.rest().await;
        }
        shop.script().move_to(&shop.first).await;
        shop.rest().await;

        terraform.overwrite(&search).await;
        shop.assert_held("rolled-back").await;
    }
}

async fn with_renewed_ids() -> Shop {
    let shop = Shop::new().await;
    shop.world.aws.set_quirks(Quirks {
        import_renews_ids: true,
        ..Default::default()
    });
    shop
}

#[tokio::test(start_paused = true)]
async fn an_edit_whose_id_an_import_renews_hides_a_release_of_that_route_alone() {
    for (edited, next) in [("/orders", "two"), ("/stock", "fixed")] {
        let shop = with_renewed_ids().await;
        let (terraform, ann) = (shop.terraform(), shop.actor("ann", Agent::Console));
        terraform.overwrite(&release("two")).await;
        wait(3).await;
        terraform.deploy("prod").await;
        wait(10).await;
        ann.move_to(&shop.first).await;
        wait(10).await;
        assert!(
            ann.put_integration(&ann.resource(edited).await, "draft")
                .await
        );
        shop.assert_held("rolled-back").await;

        terraform.overwrite(&release(next)).await;
        if next == "fixed" {
            shop.assert_published().await;
        } else {
            shop.assert_held("rolled-back").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_unseen_release_stays_withdrawn_though_its_own_call_named_an_older_id() {
    let shop = with_renewed_ids().await;
    let script = shop.script();
    let edit = async || {
        script
            .put_integration(&script.resource("/orders").await, "broken")
            .await
    };
    assert!(edit().await);
    wait(3).await;
    script.deploy("prod").await;
    wait(7).await;
    shop.terraform().overwrite(&release("two")).await;
    wait(5).await;
    script.move_to(&shop.first).await;
    shop.rest().await;
    assert!(edit().await);
    shop.assert_held("rolled-back").await;
}
