//! A user moves the stage between our last read and our own move, which AWS lets us overwrite.

use super::*;

fn on_prod(shop: &Shop) -> String {
    let api = &shop.world.aws.state().apis[&shop.api];
    api.stages["prod"].deployment_id.clone()
}

/// Does `act` while our move is on its way, for this many milliseconds from the start of a second.
async fn race(millis: u64, act: impl AsyncFnOnce(&Shop)) -> Shop {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    let (sender, mut is_sent) = tokio::sync::watch::channel(false);
    shop.world.aws.set_faults(move |call| {
        let is_ours = call.operation == "UpdateStage" && !sender.send_replace(true);
        is_ours.then_some(Fault::StallBefore(Duration::from_millis(millis)))
    });
    tokio::join!(shop.rest(), async {
        is_sent.changed().await.unwrap();
        tokio::time::sleep(Duration::from_millis(millis - 200)).await;
        act(&shop).await;
    });
    shop
}

#[tokio::test(start_paused = true)]
async fn a_release_that_our_move_overwrote_was_not_withdrawn() {
    for millis in [300, 900, 1_500, 8_000] {
        let shop = race(millis, async |shop| {
            let terraform = shop.terraform();
            terraform.overwrite(&release("three")).await;
            terraform.deploy("prod").await;
        });
        let shop = shop.await;
        assert!(shop.is_current("prod"), "{millis}: {:#?}", shop.published());
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_rollback_to_our_deployment_withdraws_the_release_even_with_no_event() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    while !shop.world.writes().contains(&"UpdateStage") {
        shop.world.run_for(1).await;
    }
    let ours = on_prod(&shop);
    let script = shop.script();
    script.overwrite(&release("three")).await;
    script.deploy("prod").await;
    let heard = shop.world.aws.take_events();
    wait(100).await;
    script.move_to(&ours).await;
    shop.world.lose_events();
    shop.world.send(heard);
    shop.assert_held("rolled-back").await;
}

async fn roll_back(shop: &Shop, to: &str) {
    let engine = shop.world[API].engine();
    engine.rollback(&shop.prod, to, &Default::default()).await;
}

#[tokio::test(start_paused = true)]
async fn a_persons_rollback_withdraws_a_release_that_they_did_not_find_on_the_stage() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.overwrite(&release("bad")).await;
    wait(3).await;
    script.deploy("prod").await;
    shop.world.run_for(5).await;
    script.deploy("prod").await;
    shop.world.lose_events();
    wait(5).await;
    roll_back(&shop, &shop.first).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_person_can_keep_the_stage_off_a_release_that_our_move_overwrote() {
    let shop = race(300, async |shop| {
        let terraform = shop.terraform();
        terraform.overwrite(&release("bad")).await;
        terraform.deploy("prod").await;
        wait(20).await;
        roll_back(shop, &on_prod(shop)).await;
    });
    let shop = shop.await;
    assert!(!shop.is_current("prod"));
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn a_stage_is_never_sent_back_to_a_deployment_that_we_made_and_did_not_use() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.overwrite(&release("two")).await;
    let release = async {
        shop.until_we_call("CreateDeployment").await;
        shop.next_second().await;
        shop.world.fail("UpdateStage", Fault::Throttle);
        script.deploy("prod").await
    };
    let (_, theirs) = tokio::join!(shop.rest(), release);
    shop.world.aws.clear_faults();
    assert_eq!(shop.world.writes(), ["CreateDeployment"]);

    shop.world[API].repair(&shop.prod, &[]).await;
    shop.rest().await;
    let api = &shop.world.aws.state().apis[&shop.api];
    let served = &api.stages["prod"].deployment_id;
    assert!(api.deployments[served].created > api.deployments[&theirs].created);
    let checked = shop.world[API].check(&shop.prod).await;
    assert_eq!(said(&checked), ["healthy in-order"]);
}
