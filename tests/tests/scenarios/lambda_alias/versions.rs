//! What belongs to one version, and would not go with the alias.

use aftercare_sandbox::Fault;
use aws_sdk_lambda::types::UpdateRuntimeOn;

use super::*;

async fn pin_the_runtime(shop: &Shop) {
    let put = shop.user.lambda.put_runtime_management_config();
    let put = put.function_name(NAME).qualifier("2");
    let put = put.runtime_version_arn("arn:aws:lambda:eu-west-1::runtime:earlier");
    put.update_runtime_on(UpdateRuntimeOn::Manual)
        .send()
        .await
        .unwrap();
}

async fn provision(shop: &Shop, qualifier: &str) {
    let put = shop.user.lambda.put_provisioned_concurrency_config();
    let put = put.function_name(NAME).qualifier(qualifier);
    put.provisioned_concurrent_executions(5)
        .send()
        .await
        .unwrap();
}

#[tokio::test(start_paused = true)]
async fn provisioned_concurrency_holds_an_alias_only_if_it_is_on_its_version() {
    let shop = Shop::new().await;
    provision(&shop, "live").await;
    provision(&shop, "next").await;
    shop.deliver(1).await;
    provision(&shop, "2").await;
    assert!(shop.user.update_code(NAME, 2).await);
    let hold = shop.held("version-setting").await;
    assert!(
        hold.summary
            .contains("Version 2 has provisioned concurrency")
    );
    shop[ALIAS].repair(LIVE, &[]).await;
    assert_eq!(shop.live(), 2);
    shop[ALIAS].repair(LIVE, &["version-setting"]).await;
    assert_eq!(shop.live(), 3);
}

#[tokio::test(start_paused = true)]
async fn a_runtime_that_is_pinned_on_its_version_holds_an_alias() {
    let shop = Shop::new().await;
    shop.deliver(1).await;
    assert!(!shop.operations().contains(&"GetRuntimeManagementConfig"));
    pin_the_runtime(&shop).await;
    assert_eq!(shop.stands().await, "healthy in-order");
    assert!(shop.user.update_code(NAME, 2).await);
    let hold = shop.held("version-setting").await;
    assert!(hold.summary.contains("Version 2 has a pinned runtime"));
}

#[tokio::test(start_paused = true)]
async fn an_inactive_version_gets_no_traffic_from_an_active_one() {
    let shop = Shop::new().await;
    let repair = shop.deliver(1).await;
    assert!(shop.aws.set_inactive(NAME, 1, true));
    let refused = shop.undo(&repair).await;
    assert_eq!(
        (said(&refused), shop.live()),
        (vec!["attention deploy-refused".into()], 2)
    );
    assert!(shop.aws.set_inactive(NAME, 2, true));
    assert_eq!(said(&shop.undo(&repair).await), ["repaired undo"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_move_is_no_withdrawn_release_and_its_version_must_be_active() {
    let shop = Shop::new().await;
    shop.fail("UpdateAlias", Fault::BadRequest);
    assert!(shop.user.update_code(NAME, 1).await);
    shop.held("deploy-refused").await;
    shop.aws.clear_faults();
    let update = shop.user.lambda.update_alias().function_name(NAME);
    update.name("live").description("new").send().await.unwrap();
    assert_eq!(shop.stands().await, "attention deploy-refused");
    for (is_inactive, version) in [(true, 1), (false, 2)] {
        assert!(shop.aws.set_inactive(NAME, 2, is_inactive));
        shop[ALIAS].repair(LIVE, &[]).await;
        assert_eq!(shop.live(), version);
    }
}

#[tokio::test(start_paused = true)]
async fn a_version_that_is_deleted_during_our_reads_does_not_make_the_function_gone() {
    let shop = Shop::new().await;
    shop.deliver(1).await;
    pin_the_runtime(&shop).await;
    assert!(shop.user.update_code(NAME, 2).await);
    let stall = Fault::StallBefore(Duration::from_secs(10));
    shop.fail("GetRuntimeManagementConfig", stall);
    let (checked, ()) = tokio::join!(shop[ALIAS].check(LIVE), async {
        wait(5).await;
        assert!(shop.user.move_alias(NAME, "live", 1, None).await);
        assert!(shop.user.delete_function(NAME, Some(2)).await);
    });
    assert_eq!(said(&checked), ["attention alias-behind"]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_needs_no_read_of_provisioned_concurrency() {
    let shop = Shop::new().await;
    let repair = shop.deliver(1).await;
    shop.fail("ListProvisionedConcurrencyConfigs", Fault::Deny);
    assert_eq!(said(&shop.undo(&repair).await), ["repaired undo"]);
}
