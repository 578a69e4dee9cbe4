//! An event that comes after we acted without it.

use aftercare_tests::policy_document;

use super::*;

/// Delivers only the first event, and returns the others once we have acted.
async fn act_on_first_event(shop: &Shop) -> (Outcome, Vec<Value>) {
    let mut events = shop.world.aws.take_events();
    shop.world.send([events.remove(0)]);
    (shop.assert_published().await, events)
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_comes_after_our_deployment_is_told_with_the_undo_and_blocks_the_next() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    let orders = terraform.resource("/orders").await;
    terraform.overwrite(&release("two")).await;
    terraform
        .failing(Fault::Deny, terraform.delete_method(&orders))
        .await;
    let (repaired, late) = act_on_first_event(&shop).await;
    shop.world.send(late);
    shop.rest().await;
    let told = shop.published();
    assert_eq!(said(&told), ["attention overtaken"]);
    let command = told[0].next.clone().unwrap().command.unwrap();
    assert!(
        command.starts_with(&format!("aftercare undo {}", repaired.id)),
        "{command}"
    );

    shop.script().add_model("Order").await;
    shop.assert_held("overtaken").await;
    shop.world.undo(&repaired).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_rollback_that_comes_after_our_deployment_is_told_until_it_is_dismissed() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.overwrite(&release("broken")).await;
    let broken = script.deploy("prod").await;
    wait(5).await;
    script.move_to(&shop.first).await;
    script.delete_deployment(&broken).await;
    let (_, late) = act_on_first_event(&shop).await;
    shop.world.send(late);
    shop.assert_held("overtaken").await;
    shop.world[API].repair(&shop.prod, &["overtaken"]).await;
    assert_eq!(
        said(&shop.world[API].check(&shop.prod).await),
        ["healthy in-order"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_event_that_changes_no_verdict_is_silent() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_published().await;
    shop.terraform().overwrite(&release("three")).await;
    shop.terraform().add_model("Order").await;
    let mut events = shop.world.aws.take_events();
    shop.world.send([events.remove(0)]);
    shop.assert_published().await;
    shop.world.send(events);
    shop.rest().await;
    assert_eq!(shop.published(), []);
}

#[tokio::test(start_paused = true)]
async fn a_policy_call_that_comes_after_our_restore_is_told() {
    let policy = aftercare_tests::policy_document;
    let with_policy = |revision| with(release("one"), "policy", policy(revision).into());
    let shop = Shop::with_shown_policies(&with_policy(1)).await;
    shop.terraform().overwrite(&with_policy(2)).await;
    shop.terraform()
        .patch("replace", "/policy", &policy(1))
        .await;
    let apply = shop.world.aws.take_events();
    wait(20).await;
    shop.script().patch("replace", "/policy", &policy(1)).await;
    let late = shop.world.aws.take_events();
    shop.world.send(apply);
    shop.rest().await;
    shop.published();
    shop.world.send(late);
    shop.rest().await;
    assert_eq!(said(&shop.published()), ["attention overtaken"]);
}

#[tokio::test(start_paused = true)]
async fn a_late_patch_that_removed_a_setting_clears_the_import_that_seemed_to_wipe_it() {
    let types = json!(["image/png"]);
    let shop = Shop::of(&with(release("one"), "binary-media-types", types)).await;
    let script = shop.script();
    script
        .patch("remove", "/binaryMediaTypes/image~1png", "")
        .await;
    let late = shop.world.aws.take_events();
    wait(20).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.terraform().deploy("prod").await;
    shop.rest().await;
    assert_eq!(said(&shop.published()), ["attention setting-removed"]);
    shop.world.send(late);
    shop.rest().await;
    assert_eq!(said(&shop.published()), ["healthy setting-removed"]);
}

#[tokio::test(start_paused = true)]
async fn two_merges_in_one_second_that_show_a_new_policy_are_no_revert() {
    let body = |revision| {
        let policy = policy_document(revision).parse().unwrap();
        with(release("one"), "policy", policy)
    };
    let shop = Shop::with_shown_policies(&body(1)).await;
    for _ in 0..2 {
        shop.terraform().import("merge", &body(2)).await;
    }
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_patch_answers_only_for_the_policy_that_it_set() {
    let shop = Shop::new().await;
    let script = shop.script();
    for earlier in [2, 3] {
        (script.patch("replace", "/policy", &policy_document(earlier))).await;
        shop.assert_published().await;
    }
    (script.patch("replace", "/policy", &policy_document(1))).await;
    let heard = shop.world.aws.take_events();
    let ann = shop.actor("ann", Agent::Console);
    ann.patch("replace", "/policy", &policy_document(2)).await;
    let late = shop.world.aws.take_events();
    shop.world.send(heard);
    shop.assert_held("unexplained-change").await;
    shop.world.send(late);
    shop.assert_held("console-change").await;
}

#[tokio::test(start_paused = true)]
async fn an_import_from_before_a_look_that_lacked_a_route_did_not_make_it() {
    let shop = Shop::new().await;
    let (terraform, team) = (shop.terraform(), shop.actor("team", Agent::Pulumi));
    terraform.overwrite(&release("one")).await;
    let late = shop.world.aws.take_events();
    wait(100).await;
    // A look is kept only if it finds something new.
    shop.script().add_model("Order").await;
    shop.world.lose_events();
    shop.world[API].sweep().await;
    shop.world.send(late);

    team.import("merge", &body(&[("/billing", "billing")]))
        .await;
    team.deploy("prod").await;
    shop.world.lose_events();
    shop.rest().await;
    terraform.overwrite(&release("two")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_move_that_was_reset_before_we_read_it_back_can_be_overtaken_too() {
    let shop = Shop::new().await;
    let (terraform, script) = (shop.terraform(), shop.script());
    let refunds = script.add_route("refunds").await;
    let heard = shop.world.aws.take_events();
    (script.failing(Fault::Deny, script.delete_method(&refunds))).await;
    let late = shop.world.aws.take_events();

    shop.world.send(heard);
    let slow = Fault::StallAfter(Duration::from_secs(8));
    shop.world.fail("UpdateStage", slow);
    tokio::join!(shop.rest(), async {
        shop.until_we_call("UpdateStage").await;
        wait(3).await;
        terraform.move_to(&shop.first).await;
    });
    let mut published = shop.published().into_iter();
    let unseen = published.find(|it| it.reason == "not-read-back").unwrap();

    shop.world.send(late);
    terraform.add_model("Order").await;
    shop.assert_held("overtaken").await;
    shop.world.aws.clear_faults();
    assert_eq!(said(&shop.world.undo(&unseen).await), ["repaired undo"]);
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_late_import_does_not_cost_the_look_that_we_deployed_from() {
    let shop = Shop::new().await;
    let (script, terraform) = (shop.script(), shop.terraform());
    let cart = script.add_route("cart").await;
    shop.world.run_for(55).await;
    script
        .failing(Fault::Deny, script.delete_method(&cart))
        .await;
    terraform.import("merge", &release("one")).await;
    let late = shop.world.aws.take_events();
    shop.assert_published().await;

    terraform.import("merge", &release("two")).await;
    shop.world.send(late);
    shop.assert_held("overtaken").await;
}

#[tokio::test(start_paused = true)]
async fn a_later_merge_does_not_answer_for_a_console_edit_just_after_a_deployment() {
    let shop = Shop::new().await;
    let (terraform, ann) = (shop.terraform(), shop.actor("ann", Agent::Console));
    shop.next_second().await;
    terraform.overwrite(&release("two")).await;
    terraform.deploy("prod").await;
    let orders = ann.resource("/orders").await;
    assert!(ann.put_integration(&orders, "draft").await);
    wait(5).await;
    let team = shop.actor("team", Agent::Pulumi);
    team.import("merge", &body(&[("/billing", "billing")]))
        .await;
    shop.assert_held("console-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_call_whose_effect_we_have_seen_explains_no_later_change() {
    let shop = Shop::new().await;
    let script = shop.script();
    let cart = script.add_route("cart").await;
    script.deploy("prod").await;
    let late = shop.world.aws.take_events();
    wait(10).await;
    shop.world[API].sweep().await;
    wait(100).await;
    assert!(script.put_integration(&cart, "draft").await);
    shop.world.lose_events();
    shop.world.send(late);
    shop.assert_held("definition-differs").await;
}

#[tokio::test(start_paused = true)]
async fn anothers_overwrite_that_comes_after_our_deployment_is_told() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    let team = shop.actor("team", Agent::Pulumi);
    team.overwrite(&body(&[("/billing", "billing")])).await;
    let (_, late) = act_on_first_event(&shop).await;
    shop.world.send(late);
    let summary = shop.assert_held("overtaken").await;
    assert!(summary.contains("GET /orders: removed"), "{summary}");
}

/// We published a route that was only tried elsewhere, and then another, before we heard of that.
async fn overtaken_before_the_last_move() -> Shop {
    let shop = Shop::new().await;
    let script = shop.script();
    script.deploy("test").await;
    let test = format!("{}/test", shop.api);
    shop.world.user.scope_api(&test, "off").await;
    shop.rest().await;
    script.add_route("reports").await;
    let heard = shop.world.aws.take_events();
    let canary = DeploymentCanarySettings::builder().percent_traffic(10.0);
    let deploy = script.user.gateway.create_deployment();
    let deploy = deploy.rest_api_id(&shop.api).stage_name("test");
    deploy.canary_settings(canary.build()).send().await.unwrap();
    let removal = script.user.gateway.update_stage().rest_api_id(&shop.api);
    let removal = removal.patch_operations(patch("remove", "/canarySettings", ""));
    removal.stage_name("test").send().await.unwrap();
    let late = shop.world.aws.take_events();
    shop.world.send(heard);
    shop.assert_published().await;
    script.add_route("health").await;
    shop.assert_published().await;

    shop.world.send(late);
    shop.rest().await;
    shop
}

#[tokio::test(start_paused = true)]
async fn what_an_overtaken_move_published_is_held_after_a_reset_until_a_person_accepts_it() {
    let shop = overtaken_before_the_last_move().await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_held("staged-rollout").await;
    let overrides = ["staged-rollout", "stage-reset"];
    let held = shop.world[API].repair(&shop.prod, &overrides[..1]).await;
    let command = held.last().unwrap().next.clone().unwrap().command.unwrap();
    assert!(overrides.iter().all(|it| command.contains(it)), "{command}");
    shop.published();
    shop.world[API].repair(&shop.prod, &overrides).await;
    shop.assert_published().await;

    shop.terraform().add_route("refunds").await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_users_own_deployment_accepts_what_an_overtaken_move_published() {
    let shop = overtaken_before_the_last_move().await;
    shop.script().deploy("prod").await;
    shop.rest().await;
    shop.terraform().add_route("refunds").await;
    shop.terraform().move_to(&shop.first).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_found_nothing_new_still_parts_a_late_import_from_a_later_edit() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.add_model("Order").await;
    let doubled = shop.world.aws.take_events();
    shop.world.send(doubled.clone());
    shop.assert_published().await;
    script.import("merge", &release("one")).await;
    let late = shop.world.aws.take_events();
    wait(100).await;
    shop.world.send(doubled);
    shop.world.settle().await;

    shop.draft_unheard("/stock").await;
    shop.world.send(late);
    shop.assert_held("definition-differs").await;
}

#[tokio::test(start_paused = true)]
async fn doubled_events_do_not_cost_what_we_know_of_a_deployment_older_than_every_note() {
    let shop = Shop::new().await;
    let (script, mut doubled) = (shop.script(), Vec::new());
    for _ in 0..125 {
        script.import("merge", &release("one")).await;
        doubled = shop.world.aws.take_events();
        shop.world.send(doubled.clone());
        shop.rest().await;
    }
    for _ in 0..3 {
        shop.world.send(doubled.clone());
        shop.rest().await;
    }
    script.add_model("Order").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn an_import_that_was_over_before_a_look_answers_for_no_change_after_it() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("one")).await;
    wait(3).await;
    terraform.deploy("prod").await;
    let late = shop.world.aws.take_events();
    wait(15).await;
    shop.world[API].sweep().await;
    wait(100).await;
    shop.draft_unheard("/orders").await;
    shop.world.send(late);
    shop.assert_held("definition-differs").await;
}

#[tokio::test(start_paused = true)]
async fn a_look_in_the_middle_of_a_merge_that_we_hear_of_late_lifts_no_hold() {
    let shop = Shop::new().await;
    let reports = shop.script().add_route("reports").await;
    shop.assert_published().await;
    let ann = shop.actor("ann", Agent::Console);
    assert!(ann.put_integration(&reports, "draft").await);
    let mut late = shop.world.aws.take_events();
    wait(60).await;
    shop.sweep_during_import("merge", &release("two")).await;
    late.extend(shop.world.aws.take_events());
    wait(60).await;
    shop.world[API].sweep().await;
    shop.world.send(late);
    let summary = shop.assert_held("console-change").await;
    assert!(summary.contains("(GET /reports: integration)"), "{summary}");
}
