//! A stage that was deployed before we first read its API.

use super::*;

async fn edit_in_the_console(shop: &Shop) -> Vec<Value> {
    let ann = shop.actor("ann", Agent::Console);
    let orders = ann.resource("/orders").await;
    assert!(ann.put_integration(&orders, "draft").await);
    shop.world.aws.take_events()
}

#[tokio::test(start_paused = true)]
async fn the_import_that_created_the_api_answers_for_no_backend_that_a_stage_lacks() {
    let shop = Shop::unseen(&release("one")).await;
    shop.terraform().add_route("health").await;
    let heard = shop.world.aws.take_events();
    edit_in_the_console(&shop).await;
    shop.world.send(heard);
    let summary = shop.assert_held("unexplained-change").await;
    assert!(summary.contains("(GET /orders: integration)"), "{summary}");
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_during_our_first_look_is_held_though_there_is_no_export() {
    let shop = Shop::unseen(&release("one")).await;
    shop.world.lose_events();
    shop.world.fail("GetExport", Fault::Deny);
    shop.next_second().await;
    let late = edit_in_the_console(&shop).await;
    shop.world[API].sweep().await;
    shop.rest().await;

    shop.world.send(late);
    shop.terraform().add_route("health").await;
    shop.assert_held("console-change").await;
}

/// Two applies before our first look. The second imports just after the first has deployed.
async fn apply_twice(shop: &Shop, first: &Value, second: &Value) -> String {
    let terraform = shop.terraform();
    terraform.overwrite(first).await;
    shop.next_second().await;
    let deployment = terraform.deploy("prod").await;
    terraform.overwrite(second).await;
    shop.rest().await;
    deployment
}

#[tokio::test(start_paused = true)]
async fn a_rollback_withdraws_a_removal_of_the_old_deployments_own_second() {
    let shop = Shop::unseen(&release("one")).await;
    shop.world.fail("GetExport", Fault::Deny);
    let old = apply_twice(&shop, &release("two"), &body(&[("/orders", "two")])).await;
    assert!(shop.is_current("prod"));

    let stock = body(&[("/orders", "two"), ("/stock", "new")]);
    shop.terraform().overwrite(&stock).await;
    wait(3).await;
    shop.script().move_to(&old).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_rollback_withdraws_a_setting_of_the_old_deployments_own_second() {
    let shop = Shop::unseen(&release("one")).await;
    let compressed = |backend| with(release(backend), "minimum-compression-size", 100.into());
    let old = apply_twice(&shop, &release("two"), &compressed("two")).await;
    shop.script().deploy("prod").await;
    shop.rest().await;
    shop.script().move_to(&old).await;
    shop.rest().await;

    shop.terraform().overwrite(&compressed("three")).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn an_export_that_could_not_wait_out_a_lag_is_taken_again() {
    let shop = Shop::unseen(&release("one")).await;
    let script = shop.script();
    shop.next_second().await;
    script.overwrite(&release("two")).await;
    let tested = script.deploy("test").await;
    shop.world.run_for(1).await;
    wait(120).await;
    script.move_to(&tested).await;
    script
        .user
        .gateway
        .delete_stage()
        .rest_api_id(&shop.api)
        .stage_name("test")
        .send()
        .await
        .unwrap();
    shop.world.lose_events();
    (shop.world).fail("GetExport", Fault::StaleRead(Duration::from_secs(4)));
    shop.rest().await;
    shop.world.aws.clear_faults();
    shop.world[API].sweep().await;
    shop.rest().await;
    let checked = shop.world[API].check(&shop.prod).await;
    assert_eq!(said(&checked), ["healthy in-order"]);
}
