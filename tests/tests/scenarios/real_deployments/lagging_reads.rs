//! A read that is answered from before a call that we know of.

use aftercare_tests::{AFTERCARE, policy_document};

use super::*;

const STALE: Fault = Fault::StaleRead(Duration::from_secs(4));

fn with_policy(revision: u64) -> Value {
    let policy = policy_document(revision).parse().unwrap();
    with(release("one"), "policy", policy)
}

async fn revert_a_policy(terraform: &Actor<'_>) {
    terraform.overwrite(&with_policy(2)).await;
    (terraform.patch("replace", "/policy", &policy_document(1))).await;
}

/// Our reads of the policy lag from this call on.
fn lag_after(shop: &Shop, operation: &'static str) {
    let mut has_begun = false;
    shop.world.aws.set_faults(move |call| {
        has_begun |= call.operation == operation;
        (has_begun && call.caller == AFTERCARE && call.operation == "GetRestApi").then_some(STALE)
    });
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_a_stacks_route_does_not_make_it_unexplained() {
    let shop = Shop::in_stack().await;
    let aws = &shop.world.aws;
    aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
    let stack = shop.actor("deployer", Agent::CloudFormation);
    stack.add_route("refunds").await;
    aws.set_stack_status("shop", "UPDATE_COMPLETE");
    wait(1).await;
    shop.world.fail("GetResources", STALE);
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_our_restore_of_a_policy_does_not_make_it_unexplained() {
    let shop = Shop::with_shown_policies(&with_policy(1)).await;
    revert_a_policy(&shop.terraform()).await;
    lag_after(&shop, "CreateDeployment");
    shop.rest().await;
    assert!(shop.is_current("prod"), "{:#?}", shop.published());
    assert!(shop.world.writes().contains(&"UpdateRestApi"));
}

#[tokio::test(start_paused = true)]
async fn a_change_that_shows_long_after_such_a_look_is_not_put_down_to_its_lag() {
    let shop = Shop::in_stack().await;
    let aws = &shop.world.aws;
    aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
    let stack = shop.actor("deployer", Agent::CloudFormation);
    stack.add_route("refunds").await;
    wait(2).await;
    stack.deploy("prod").await;
    aws.set_stack_status("shop", "UPDATE_COMPLETE");
    wait(1).await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "2");
    shop.rest().await;

    shop.draft_unheard("/refunds").await;
    shop.world[API].sweep().await;
    shop.script().add_model("Order").await;
    shop.assert_held("unexplained-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_a_deployment_does_not_put_its_stage_behind() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.add_route("refunds").await;
    script.deploy("prod").await;
    assert_in_order_after_a_lag(&shop, "GetResources", 1).await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_our_restore_does_not_let_a_later_import_answer_for_the_policy() {
    let shop = Shop::with_shown_policies(&with_policy(1)).await;
    let terraform = shop.terraform();
    terraform.deploy("test").await;
    shop.rest().await;
    revert_a_policy(&terraform).await;
    wait(3).await;
    terraform.deploy("test").await;
    lag_after(&shop, "UpdateStage");
    shop.rest().await;
    assert!(shop.is_current("test"), "{:#?}", shop.published());
    let (before, team) = (shop.served("prod"), shop.actor("team", Agent::Pulumi));
    (team.import("merge", &body(&[("/billing", "billing")]))).await;
    shop.rest().await;
    assert_eq!(shop.served("prod"), before);
    assert!(shop.is_current("test"));
}

#[tokio::test(start_paused = true)]
async fn our_only_look_is_kept_though_it_may_have_lagged() {
    let shop = Shop::unseen(&release("one")).await;
    shop.world.lose_events();
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "2");
    let script = shop.script();
    script.delete_resource(&script.add_route("try").await).await;
    shop.world.run_for(10).await;

    shop.draft_unheard("/stock").await;
    shop.world[API].sweep().await;
    script.add_model("Order").await;
    shop.assert_held("unexplained-change").await;
}

/// A script changes a backend and deploys, and a sweep looks two seconds later, before any event.
async fn release_just_before_a_look(shop: &Shop, lags: bool) -> String {
    let script = shop.script();
    let stock = script.resource("/stock").await;
    assert!(script.put_integration(&stock, "two").await);
    wait(if lags { 0 } else { 2 }).await;
    let released = script.deploy("prod").await;
    let late = shop.world.aws.take_events();
    wait(2).await;
    if lags {
        shop.world.fail("GetResources", STALE);
    }
    shop.world[API].sweep().await;
    shop.world.aws.clear_faults();
    wait(200).await;
    if !lags {
        assert!(script.put_integration(&stock, "three").await);
        shop.world.lose_events();
        wait(5).await;
        script.deploy("prod").await;
    }
    shop.world.send(late);
    shop.rest().await;
    released
}

#[tokio::test(start_paused = true)]
async fn a_release_that_a_look_lagged_is_in_order_and_can_be_rolled_back() {
    let shop = Shop::new().await;
    release_just_before_a_look(&shop, true).await;
    let checked = shop.world[API].check(&shop.prod).await;
    assert_eq!(checked.last().unwrap().reason, "in-order", "{checked:#?}");
    assert_eq!(shop.world.writes(), crate::NOTHING);
    shop.script().move_to(&shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_showed_a_release_is_not_taken_to_have_lagged_it() {
    let shop = Shop::new().await;
    let released = release_just_before_a_look(&shop, false).await;
    shop.script().move_to(&released).await;
    shop.rest().await;
    shop.script().add_model("Order").await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_a_look_lagged_is_published() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.add_model("Order").await;
    let doubled = shop.world.aws.take_events();
    shop.world.send(doubled.clone());
    shop.assert_published().await;
    assert!(script.delete_method(&script.resource("/stock").await).await);
    let late = shop.world.aws.take_events();
    wait(2).await;
    shop.world.fail("GetResources", STALE);
    shop.world.send(doubled);
    shop.world.settle().await;
    shop.world.aws.clear_faults();
    shop.world.send(late);
    shop.assert_published().await;
}

/// A sweep looks `after` so many seconds with this listing stale, and another before the events come.
async fn assert_in_order_after_a_lag(shop: &Shop, listing: &'static str, after: u64) {
    let late = shop.world.aws.take_events();
    wait(after).await;
    shop.world.fail(listing, STALE);
    shop.world[API].sweep().await;
    shop.world.aws.clear_faults();
    wait(200).await;
    shop.world[API].sweep().await;
    shop.world.send(late);
    shop.rest().await;
    let checked = shop.world[API].check(&shop.prod).await;
    assert_eq!(checked.last().unwrap().reason, "in-order", "{checked:#?}");
    assert_eq!(shop.world.writes(), crate::NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_a_deployed_import_does_not_put_its_stage_behind() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&body(&[("/orders", "two")])).await;
    terraform.deploy("prod").await;
    assert_in_order_after_a_lag(&shop, "GetResources", 2).await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_a_deployed_edit_is_known_though_its_event_is_stamped_late() {
    let shop = Shop::new().await;
    shop.world.aws.set_quirks(Quirks {
        late_event_time: true,
        ..Quirks::default()
    });
    let ann = shop.actor("ann", Agent::Console);
    let orders = ann.resource("/orders").await;
    shop.next_second().await;
    assert!(ann.put_integration(&orders, "two").await);
    ann.deploy("prod").await;
    assert_in_order_after_a_lag(&shop, "GetResources", 1).await;
}

#[tokio::test(start_paused = true)]
async fn a_look_that_misses_a_routes_new_authorizer_does_not_put_its_stage_behind() {
    let shop = Shop::new().await;
    let ann = shop.actor("ann", Agent::Console);
    let (gateway, orders) = (&ann.user.gateway, ann.resource("/orders").await);
    shop.next_second().await;
    let create = gateway.create_authorizer().rest_api_id(&shop.api);
    let create = create.name("door").r#type("TOKEN".into()).send();
    let door = create.await.unwrap().id.unwrap();
    let update = gateway.update_method().rest_api_id(&shop.api);
    let update = update.resource_id(orders).http_method("GET");
    let update = update.patch_operations(patch("replace", "/authorizationType", "CUSTOM"));
    let update = update.patch_operations(patch("replace", "/authorizerId", &door));
    update.send().await.unwrap();
    ann.deploy("prod").await;
    assert_in_order_after_a_lag(&shop, "GetAuthorizers", 1).await;
}

/// A script removes the policy on purpose, and its event is handled three seconds later.
async fn remove_the_policy(shop: &Shop, meanwhile: impl Future<Output = ()>) {
    shop.script().patch("replace", "/policy", "").await;
    let late = shop.world.aws.take_events();
    wait(3).await;
    meanwhile.await;
    shop.world.send(late);
    shop.world.run_for(1).await;
    shop.world.aws.clear_faults();
    shop.world[API].sweep().await;
}

#[tokio::test(start_paused = true)]
async fn a_read_that_lags_the_removal_of_a_policy_does_not_make_it_an_accident() {
    let shop = Shop::of(&with_policy(1)).await;
    remove_the_policy(&shop, async { shop.world.fail("GetRestApi", STALE) }).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_is_put_back_at_once_and_unheard_is_still_guarded() {
    let shop = Shop::of(&with_policy(1)).await;
    remove_the_policy(&shop, async {
        (shop
            .script()
            .patch("replace", "/policy", &policy_document(1)))
        .await;
        shop.world.lose_events();
    })
    .await;
    shop.rest().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_held("policy-removed").await;
}
