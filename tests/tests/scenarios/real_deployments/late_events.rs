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
