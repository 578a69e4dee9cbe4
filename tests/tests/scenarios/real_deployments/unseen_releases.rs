//! A withdrawn release that a tie, or a look at the wrong moment, nearly hides.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_model_from_the_second_of_a_deployment_before_our_first_look_stays_withdrawn() {
    let shop = Shop::unseen(&release("one")).await;
    let script = shop.script();
    shop.next_second().await;
    let good = script.deploy("prod").await;
    script.add_model("Order").await;
    wait(1).await;
    script.deploy("prod").await;
    shop.rest().await;
    wait(10).await;
    script.move_to(&good).await;
    shop.rest().await;
    script.add_route("reports").await;
    shop.assert_held("rolled-back").await;
}

async fn with_late_stamps() -> Shop {
    let shop = Shop::new().await;
    shop.world.aws.set_quirks(Quirks {
        late_event_time: true,
        ..Quirks::default()
    });
    shop
}

/// After a rollback to the first deployment, Terraform imports the withdrawn body again.
async fn assert_stays_withdrawn(shop: &Shop, body: &Value) {
    wait(10).await;
    shop.script().move_to(&shop.first).await;
    shop.rest().await;
    shop.terraform().overwrite(body).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_look_in_the_second_of_the_next_import_has_not_seen_the_release() {
    let shop = with_late_stamps().await;
    shop.terraform().overwrite(&release("two")).await;
    wait(3).await;
    shop.terraform().deploy("prod").await;
    shop.world.run_for(1).await;
    wait(70).await;
    shop.next_second().await;
    shop.script().overwrite(&body(&[("/stock", "stock")])).await;
    let late = shop.world.aws.take_events();
    shop.world.run_for(1).await;
    shop.world.send(late);
    shop.rest().await;
    assert_stays_withdrawn(&shop, &release("two")).await;
}

#[tokio::test(start_paused = true)]
async fn a_release_whose_import_is_stamped_after_its_deployment_stays_withdrawn() {
    let shop = with_late_stamps().await;
    shop.next_second().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.terraform().deploy("prod").await;
    wait(3).await;
    shop.script().overwrite(&body(&[("/stock", "stock")])).await;
    shop.rest().await;
    assert_stays_withdrawn(&shop, &release("two")).await;
}

#[tokio::test(start_paused = true)]
async fn a_released_route_stays_withdrawn_though_its_own_run_dropped_it_again() {
    let shop = Shop::new().await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "20");
    let searches = body(&[("/orders", "one"), ("/stock", "stock"), ("/search", "new")]);
    shop.terraform().overwrite(&searches).await;
    wait(3).await;
    shop.terraform().deploy("prod").await;
    shop.world.run_for(30).await;
    let mut typo = searches.clone();
    typo["paths"]["/search"]["get"]["x-amazon-apigateway-integration"]["type"] = "htp".into();
    shop.terraform().overwrite(&typo).await;
    shop.rest().await;
    assert_stays_withdrawn(&shop, &searches).await;
}

#[tokio::test(start_paused = true)]
async fn a_patch_from_the_second_of_two_first_deployments_is_not_withdrawn_by_a_promotion() {
    let shop = Shop::unseen(&release("one")).await;
    let script = shop.script();
    shop.next_second().await;
    script
        .patch("replace", "/minimumCompressionSize", "9")
        .await;
    script.deploy("prod").await;
    let tested = script.deploy("test").await;
    shop.rest().await;
    script.move_to(&tested).await;
    shop.rest().await;
    script.add_route("reports").await;
    shop.rest().await;
    assert!(shop.is_current("prod"));
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_may_be_withdrawn_is_no_surer_for_changing_and_changing_back() {
    let shop = Shop::unseen(&release("one")).await;
    let script = shop.script();
    let compress = async |size| {
        script
            .patch("replace", "/minimumCompressionSize", size)
            .await
    };
    shop.next_second().await;
    compress("9").await;
    let good = script.deploy("prod").await;
    shop.rest().await;
    compress("7").await;
    script.deploy("prod").await;
    shop.rest().await;
    script.move_to(&good).await;
    wait(5).await;
    compress("9").await;
    shop.rest().await;
    assert_eq!(said(&shop.published()), crate::NOTHING);
}
