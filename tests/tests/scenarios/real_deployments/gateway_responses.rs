//! A gateway response goes only if that was meant.

use super::*;

fn with_a_response() -> Value {
    let responses = json!({"DEFAULT_4XX": {"statusCode": "400"}});
    with(release("one"), "gateway-responses", responses)
}

#[tokio::test(start_paused = true)]
async fn a_gateway_response_that_an_import_wipes_is_held_and_one_that_is_deleted_is_not() {
    for is_deleted in [true, false] {
        let shop = Shop::new().await;
        shop.script().put_response().await;
        shop.assert_published().await;
        if is_deleted {
            shop.script().delete_response().await;
            shop.assert_published().await;
        } else {
            shop.terraform().overwrite(&release("two")).await;
            shop.assert_held("setting-removed").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateway_response_with_no_event_goes_only_if_an_import_made_it() {
    let shop = Shop::of(&with_a_response()).await;
    shop.terraform().overwrite(&release("one")).await;
    shop.assert_published().await;

    let script = shop.script();
    script.put_response().await;
    shop.world.lose_events();
    wait(3).await;
    script.deploy("prod").await;
    shop.rest().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_held("setting-removed").await;
}

#[tokio::test(start_paused = true)]
async fn an_old_deletion_of_a_gateway_response_does_not_excuse_a_later_wipe() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.put_response().await;
    wait(5).await;
    script.delete_response().await;
    shop.rest().await;
    script.import("merge", &with_a_response()).await;
    shop.assert_published().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_held("setting-removed").await;
}

#[tokio::test(start_paused = true)]
async fn what_was_made_deployed_and_wiped_between_two_looks_is_known_from_its_event() {
    for is_a_model in [true, false] {
        let shop = Shop::new().await;
        match is_a_model {
            true => shop.script().add_model("Order").await,
            false => shop.script().put_response().await,
        }
        wait(3).await;
        shop.script().deploy("prod").await;
        wait(3).await;
        shop.terraform().overwrite(&release("one")).await;
        if is_a_model {
            shop.assert_published().await;
        } else {
            shop.assert_held("setting-removed").await;
        }
    }
}
