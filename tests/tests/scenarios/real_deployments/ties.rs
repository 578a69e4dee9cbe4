//! Calls that share a second with a deployment, or with a look.

use aftercare_tests::policy_document;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_setting_that_went_long_before_a_deployment_is_not_wiped_by_an_import_of_its_second() {
    let types = json!(["image/png"]);
    let shop = Shop::of(&with(release("one"), "binary-media-types", types)).await;
    let terraform = shop.terraform();
    let png = "/binaryMediaTypes/image~1png";
    terraform.patch("remove", png, "").await;
    shop.assert_published().await;
    shop.next_second().await;
    terraform.overwrite(&release("two")).await;
    terraform.deploy("prod").await;
    wait(2).await;
    terraform.overwrite(&release("three")).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_comes_back_does_not_hide_one_of_the_deployments_own_second() {
    for is_seen in [true, false] {
        let shop = Shop::new().await;
        let (script, policy) = (shop.script(), policy_document);
        script.patch("replace", "/policy", &policy(1)).await;
        shop.assert_published().await;
        let ann = shop.actor("ann", Agent::Console);
        shop.world.aws.set_quirks(Quirks {
            late_event_time: true,
            ..Quirks::default()
        });
        shop.next_second().await;
        ann.patch("replace", "/policy", &policy(2)).await;
        shop.world.aws.set_quirks(Quirks::default());
        ann.deploy("prod").await;
        wait(3).await;
        if is_seen {
            shop.rest().await;
        }
        script.patch("replace", "/policy", &policy(1)).await;
        if is_seen {
            shop.rest().await;
            assert!(shop.is_current("prod"), "{:#?}", shop.published());
        } else {
            shop.assert_held("console-change").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_later_calls_event_does_not_show_that_an_import_was_over() {
    let shop = Shop::new().await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "10");
    shop.world.aws.set_quirks(Quirks {
        import_takes: Duration::from_secs(29),
        ..Quirks::default()
    });
    let (terraform, two) = (shop.terraform(), release("two"));
    let team = shop.actor("team", Agent::AwsCli);
    tokio::join!(terraform.overwrite(&two), async {
        wait(2).await;
        let late = shop.world.aws.take_events();
        let stage = team.user.gateway.create_stage().rest_api_id(&shop.api);
        let stage = stage.stage_name("test").deployment_id(&shop.first);
        stage.send().await.unwrap();
        shop.world.run_for(20).await;
        wait(10).await;
        shop.world.send(late);
    });
    shop.rest().await;
    assert!(shop.is_current("prod"), "{:#?}", shop.published());
}

#[tokio::test(start_paused = true)]
async fn a_look_that_a_later_one_confirmed_is_kept_when_the_api_changes() {
    let shop = Shop::new().await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "10");
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let late = shop.world.aws.take_events();
    wait(3).await;
    terraform.deploy("prod").await;
    shop.world.run_for(30).await;
    shop.world.send(late);
    shop.rest().await;
    shop.script().add_model("Order").await;
    shop.world.lose_events();
    shop.assert_held("definition-differs").await;
}
