//! A policy or a setting that is gone is told as what it is, whatever lagged or came back meanwhile.

use aftercare_rules::Severity;
use aftercare_tests::policy_document;

use super::*;

fn compressed() -> Value {
    with(release("one"), "minimum-compression-size", 100.into())
}

impl Shop {
    /// Three seconds later, a sweep and then the events find the API as it was before.
    async fn lag_what_was_just_done(&self) {
        let late = self.world.aws.take_events();
        wait(3).await;
        (self.world).fail("GetRestApi", Fault::StaleRead(Duration::from_secs(8)));
        self.world[API].sweep().await;
        self.world.send(late);
        self.world.run_for(1).await;
        self.world.aws.clear_faults();
        self.rest().await;
    }

    async fn reasons_on_prod(&self) -> Vec<String> {
        let mut checked = self.world[API].check(&self.prod).await;
        checked.retain(|it| it.resource.as_ref() == Some(&self.prod));
        Vec::from_iter(checked.into_iter().map(|it| it.reason.to_string()))
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployed_wipe_of_the_policy_is_critical_though_a_read_lagged_it() {
    let shop = Shop::of(&with(
        release("one"),
        "policy",
        policy_document(1).parse().unwrap(),
    ))
    .await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("one")).await;
    wait(2).await;
    terraform.deploy("prod").await;
    shop.lag_what_was_just_done().await;
    let told = shop.published().remove(0);
    assert_eq!(
        (&*told.reason, told.severity),
        ("policy-removed", Severity::Critical)
    );
}

#[tokio::test(start_paused = true)]
async fn an_old_removal_does_not_excuse_the_wipe_of_a_policy_whose_event_is_late() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.patch("replace", "/policy", "").await;
    shop.rest().await;
    script
        .patch("replace", "/policy", &policy_document(1))
        .await;
    let late = shop.world.aws.take_events();
    wait(3).await;
    script.deploy("prod").await;
    wait(3).await;
    shop.terraform().overwrite(&release("one")).await;
    shop.rest().await;
    shop.world.send(late);
    shop.rest().await;
    let told = said(&shop.world[API].check(&shop.api).await);
    assert_eq!(told[0], "attention policy-removed");
}

#[tokio::test(start_paused = true)]
async fn a_deployed_loss_is_told_again_if_its_mending_is_wiped_before_any_deployment() {
    let shop = Shop::of(&compressed()).await;
    shop.world[API].set("AFTERCARE_REST_API_REPAIR", "");
    let terraform = shop.terraform();
    terraform.overwrite(&release("one")).await;
    terraform.deploy("prod").await;
    shop.rest().await;
    (shop
        .script()
        .patch("replace", "/minimumCompressionSize", "100"))
    .await;
    shop.rest().await;
    assert_eq!(shop.reasons_on_prod().await, ["stage-behind"]);
    terraform.overwrite(&release("one")).await;
    shop.rest().await;
    assert!(
        shop.reasons_on_prod()
            .await
            .contains(&"setting-removed".into())
    );
}

#[tokio::test(start_paused = true)]
async fn a_look_that_lags_the_removal_of_a_setting_does_not_make_it_a_wipe() {
    let shop = Shop::of(&compressed()).await;
    let script = shop.script();
    script.patch("replace", "/minimumCompressionSize", "").await;
    script.deploy("prod").await;
    shop.lag_what_was_just_done().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    terraform.deploy("prod").await;
    shop.rest().await;
    assert_eq!(shop.reasons_on_prod().await, ["in-order"]);
}
