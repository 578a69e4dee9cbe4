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
