//! A tool's reset withdraws nothing, and hides no rollback.

use super::*;

#[tokio::test(start_paused = true)]
async fn terraforms_reset_of_the_stage_holds_nothing_in_apply_after_apply() {
    let shop = Shop::new().await;
    for number in 0..70 {
        shop.terraform()
            .overwrite(&release(&format!("r{number}")))
            .await;
        shop.terraform().move_to(&shop.first).await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_reset_does_not_bring_back_a_hold_that_a_person_lifted() {
    let shop = Shop::new().await;
    shop.actor("ann", Agent::Console).add_route("admin").await;
    shop.rest().await;
    shop.world[API].repair(&shop.prod, &[]).await;
    shop.rest().await;
    shop.published();
    shop.terraform().add_model("Order").await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_reset_with_no_change_is_held_until_the_next_change_and_names_the_cure() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_published().await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_held("stage-reset").await;
    let next = shop.world[API].check(&shop.prod).await.remove(0).next;
    assert!(next.unwrap().text.contains("ignore_changes"));
    shop.script().add_model("Order").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_rollback_outlasts_a_later_reset() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("good")).await;
    shop.assert_published().await;
    let good = shop.world.aws.state().apis[&shop.api].stages["prod"]
        .deployment_id
        .clone();
    shop.terraform().overwrite(&release("broken")).await;
    shop.assert_published().await;
    shop.script().move_to(&good).await;
    shop.rest().await;

    shop.terraform().add_model("Order").await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_tools_reset_is_no_rollback_after_another_tool_has_deployed() {
    let shop = Shop::new().await;
    let team = shop.actor("payments", Agent::Pulumi);
    team.add_route("pay").await;
    team.deploy("prod").await;
    shop.rest().await;
    shop.terraform().add_route("refunds").await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_canary_that_is_abandoned_after_a_reset_withdraws_all_that_it_had_more() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_published().await;
    shop.terraform().move_to(&shop.first).await;
    shop.rest().await;
    shop.script().deploy_canary().await;
    wait(30).await;
    shop.script()
        .patch_stage(patch("remove", "/canarySettings", ""))
        .await;
    shop.rest().await;
    shop.terraform().add_model("Order").await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_reset_that_goes_forward_lifts_no_hold_on_what_the_stage_still_lacks() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let in_state = terraform.deploy("prod").await;
    shop.rest().await;
    terraform.overwrite(&release("three")).await;
    wait(5).await;
    shop.script().move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
    terraform.overwrite(&release("three")).await;
    terraform.move_to(&in_state).await;
    shop.assert_held("rolled-back").await;
    terraform.overwrite(&release("four")).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_reset_in_the_second_of_a_rollback_does_not_hide_it() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let in_state = terraform.deploy("prod").await;
    shop.rest().await;
    terraform.overwrite(&release("three")).await;
    wait(5).await;
    shop.script().move_to(&shop.first).await;
    terraform.move_to(&in_state).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_canary_in_the_second_of_a_reset_withdraws_what_the_reset_took() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    shop.assert_published().await;
    terraform.move_to(&shop.first).await;
    shop.script().deploy_canary().await;
    wait(5).await;
    let remove = patch("remove", "/canarySettings", "");
    shop.script().patch_stage(remove).await;
    terraform.add_model("Order").await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_reset_in_the_second_of_our_move_is_no_rollback() {
    let shop = Shop::new().await;
    let tool = shop.terraform();
    tool.overwrite(&release("two")).await;
    shop.world.settle().await;
    let stage = || shop.world.aws.state().apis[&shop.api].stages["prod"].clone();
    let moved = stage().last_updated.as_second();
    tool.move_to(&shop.first).await;
    assert_eq!(stage().last_updated.as_second(), moved);
    shop.published();
    shop.assert_held("stage-reset").await;
}

#[tokio::test(start_paused = true)]
async fn a_part_that_a_reset_has_already_taken_away_holds_nothing() {
    let shop = Shop::new().await;
    shop.script().add_model("Order").await;
    shop.assert_published().await;
    let tool = shop.terraform();
    tool.overwrite(&release("one")).await;
    tool.deploy("test").await;
    tool.move_to(&shop.first).await;
    shop.rest().await;
    shop.script().add_route("refunds").await;
    shop.rest().await;
    assert!(shop.is_current("prod"), "{:#?}", shop.published());
}

#[tokio::test(start_paused = true)]
async fn a_rollback_in_the_second_of_our_move_outlasts_a_reset() {
    let shop = Shop::new().await;
    let (script, tool) = (shop.script(), shop.terraform());
    let spare = script.user.gateway.create_deployment();
    let spare = spare.rest_api_id(&shop.api).send().await.unwrap().id;
    shop.rest().await;
    tool.overwrite(&release("two")).await;
    shop.world.settle().await;
    let stage = || shop.world.aws.state().apis[&shop.api].stages["prod"].clone();
    let moved = stage().last_updated.as_second();
    script.move_to(&spare.unwrap()).await;
    assert_eq!(stage().last_updated.as_second(), moved);
    wait(20).await;
    tool.overwrite(&release("two")).await;
    tool.move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_reset_to_a_deployment_that_the_tool_has_only_just_made_is_no_rollback() {
    let shop = Shop::new().await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "3");
    let tool = shop.terraform();
    let made = tool.user.gateway.create_deployment().rest_api_id(&shop.api);
    let in_state = made.send().await.unwrap().id.unwrap();
    tool.move_to(&in_state).await;
    shop.world.run_for(5).await;
    tool.overwrite(&release("two")).await;
    shop.world.run_for(10).await;
    assert_eq!(said(&shop.published()), ["repaired stage-behind"]);

    tool.overwrite(&release("three")).await;
    tool.add_model("Order").await;
    tool.move_to(&in_state).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn an_undo_stands_though_a_reset_took_the_stage_there_just_before_it() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("broken")).await;
    let repaired = shop.assert_published().await;
    shop.terraform().add_model("Order").await;
    shop.terraform().move_to(&shop.first).await;
    wait(4).await;
    let mut stale = Some(aftercare_sandbox::Fault::StaleRead(
        std::time::Duration::from_secs(10),
    ));
    (shop.world.aws).set_faults(move |call| stale.take_if(|_| call.operation == "GetStages"));
    let undone = shop.world.undo(&repaired).await;
    assert_eq!(undone[0].reason, "undo");
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_has_gone_again_still_shows_what_came_after_a_deployment() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    shop.next_second().await;
    let in_state = terraform.deploy("prod").await;
    let more = body(&[("/orders", "one"), ("/stock", "stock"), ("/new", "new")]);
    terraform.overwrite(&more).await;
    (terraform.patch("replace", "/minimumCompressionSize", "1024")).await;
    shop.assert_published().await;

    let less = with(release("one"), "minimum-compression-size", 1024.into());
    terraform.overwrite(&less).await;
    terraform.move_to(&in_state).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn an_undo_withdraws_a_repair_though_a_reset_got_there_first() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("broken")).await;
    let repaired = shop.assert_published().await;
    terraform.move_to(&shop.first).await;
    shop.assert_held("stage-reset").await;
    assert_eq!(said(&shop.world.undo(&repaired).await), ["repaired undo"]);
    assert_eq!(
        said(&shop.world.undo(&repaired).await),
        ["healthy in-order"]
    );
    terraform.add_model("Order").await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_reset_to_the_first_of_two_releases_in_one_second_is_no_rollback() {
    // Events of one second are kept in the order of their ids, which these calls vary.
    for models in 0..6 {
        let shop = Shop::new().await;
        let (terraform, team) = (shop.terraform(), shop.actor("payments", Agent::Pulumi));
        for number in 0..models {
            terraform.add_model(&format!("Model{number}")).await;
        }
        shop.next_second().await;
        let in_state = terraform.deploy("prod").await;
        team.add_route("pay").await;
        team.deploy("prod").await;
        wait(25).await;
        let next_job = shop.actor("next-job", Agent::Terraform);
        next_job.add_route("refunds").await;
        next_job.move_to(&in_state).await;
        shop.assert_published().await;
    }
}

/// We published the removal of `/stock`. An apply has just added it again, and reset the stage.
async fn with_stock_back_by_a_reset() -> Shop {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&body(&[("/orders", "one")])).await;
    shop.assert_published().await;
    terraform.overwrite(&release("one")).await;
    terraform.move_to(&shop.first).await;
    shop
}

#[tokio::test(start_paused = true)]
async fn a_route_that_came_back_with_a_reset_is_not_removed_on_the_old_proof() {
    let shop = with_stock_back_by_a_reset().await;
    let terraform = shop.terraform();
    shop.rest().await;
    assert!(shop.is_current("prod"));

    terraform.overwrite(&with_a_typo(release("two"))).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_may_have_come_back_unseen_with_a_reset_is_not_removed_on_the_old_proof() {
    for is_anothers in [false, true] {
        let shop = with_stock_back_by_a_reset().await;
        let terraform = shop.terraform();
        wait(3).await;
        for _twice in 0..2 {
            match is_anothers {
                true => shop.script().overwrite(&body(&[("/orders", "two")])).await,
                false => terraform.overwrite(&with_a_typo(release("two"))).await,
            }
            shop.assert_held("route-removed").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_body_that_always_warns_does_not_hold_an_accepted_removal_at_each_reset() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&with_a_typo(release("two"))).await;
    shop.rest().await;
    shop.assert_needs_override("route-removed").await;
    terraform.overwrite(&with_a_typo(release("three"))).await;
    terraform.move_to(&shop.first).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_move_of_ours_that_no_read_confirmed_vouches_for_nothing_after_a_reset() {
    let shop = Shop::new().await;
    let (script, terraform) = (shop.script(), shop.terraform());
    let reports = script.add_route("reports").await;
    shop.world.run_for(1).await;
    script
        .failing(Fault::Deny, script.put_integration(&reports, "next"))
        .await;
    let mut late = shop.world.aws.take_events();
    shop.world.fail("UpdateStage", Fault::ServerError);
    shop.world.run_for(70).await;
    shop.world.aws.clear_faults();
    shop.world.lose_events();
    terraform.add_model("Order").await;
    shop.world.run_for(1).await;
    terraform.move_to(&shop.first).await;
    late.extend(shop.world.aws.take_events());
    shop.world[API].outcomes(json!({"action": "pause"})).await;
    shop.rest().await;
    shop.world.send(late);
    shop.rest().await;
    shop.world[API].outcomes(json!({"action": "resume"})).await;
    shop.assert_held("change-failed").await;
}
