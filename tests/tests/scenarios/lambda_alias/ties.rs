//! Dates have whole seconds, so an update in the second of a version may be in it or after it.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_change_in_the_second_of_a_version_that_lacks_it_keeps_its_hold() {
    let shop = Shop::new().await;
    shop.quirk(|it| it.versions_dated_at_publish = true);
    shop.user.update_code(NAME, 1).await;
    wait(5).await;
    shop.user.publish(NAME).await;
    shop.user
        .set_variables(NAME, &[("A", "a0"), ("B", "b1")])
        .await;
    shop.outcomes().await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop.outcomes().await;
    shop.user.set_timeout(NAME, 9).await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention staged-rollout".into(), 2)
    );
}

/// Does `act` in the second in which we publish a change of the code, just after that.
async fn overtake_our_version(act: impl AsyncFnOnce(&Shop)) -> Shop {
    let shop = Shop::new().await;
    shop.quirk(|it| it.versions_dated_at_publish = true);
    shop.user.update_code(NAME, 1).await;
    tokio::join!(shop.run_for(65), async {
        while shop.writes().is_empty() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
        act(&shop).await;
    });
    let function = &shop.aws.state().functions[NAME];
    let dates = [&function.latest, &function.versions[&2]].map(|it| it.modified.as_second());
    assert_eq!(dates[0], dates[1]);
    shop
}

#[tokio::test(start_paused = true)]
async fn an_update_in_the_second_in_which_we_published_is_not_in_our_version() {
    let variables = [("A", "a0"), ("B", "b1")];
    let shop = overtake_our_version(async |shop| {
        shop.user.set_variables(NAME, &variables).await;
    });
    assert_eq!(shop.await.stands().await, "healthy in-order");

    let shop = overtake_our_version(async |shop| {
        let ann = shop.as_a("ann", Agent::Console);
        ann.set_variables(NAME, &variables).await;
    });
    let shop = shop.await;
    shop.outcomes().await;
    (shop.user.set_variables(NAME, &[("A", "a1"), ("B", "b1")])).await;
    assert_eq!(shop.stands().await, "attention console-change");
}

#[tokio::test(start_paused = true)]
async fn a_publishers_only_known_update_may_still_have_come_after_its_version() {
    let shop = Shop::new().await;
    shop.user.set_timeout(NAME, 9).await;
    shop.lose_events();
    shop.user.publish(NAME).await;
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    wait(100).await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop.outcomes().await;
    shop.user.set_timeout(NAME, 10).await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention staged-rollout".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_dead_runs_update_in_the_second_of_its_publish_keeps_its_hold() {
    let shop = Shop::new().await;
    shop.quirk(|it| it.versions_dated_at_publish = true);
    shop.person().update_code(NAME, 1).await;
    wait(5).await;
    shop.user.publish(NAME).await;
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    shop.aws.set_faults(|_| Some(Fault::Deny));
    let update = shop.user.lambda.update_alias().function_name(NAME);
    let update = update.name("next").function_version("2");
    assert!(update.send().await.is_err());
    shop.aws.clear_faults();
    shop.outcomes().await;
    let other = shop.as_a("other", Agent::Terraform);
    other.move_alias(NAME, "live", 2, None).await;
    shop.outcomes().await;
    other.set_variables(NAME, &[("A", "a1"), ("B", "b1")]).await;
    assert_eq!(shop.stands().await, "attention change-failed");
}

/// A person chooses version 2, and then another tool sets `A`.
async fn choose_version_2(shop: &Shop) -> (String, u64) {
    wait(100).await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    let other = shop.as_a("other", Agent::Terraform);
    wait(100).await;
    other.set_variables(NAME, &[("A", "a1"), ("B", "b1")]).await;
    (shop.stands().await, shop.live())
}

#[tokio::test(start_paused = true)]
async fn an_update_in_the_second_of_a_version_that_no_event_tells_of_keeps_its_hold() {
    let shop = Shop::new().await;
    shop.quirk(|it| it.versions_dated_at_publish = true);
    shop.user.update_code(NAME, 1).await;
    shop.send_changed(|_| ());
    wait(5).await;
    shop.user.publish(NAME).await;
    shop.lose_events();
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    let held = ("attention staged-rollout".into(), 2);
    assert_eq!(choose_version_2(&shop).await, held);
}

#[tokio::test(start_paused = true)]
async fn an_update_is_in_the_version_that_was_published_next_with_its_date() {
    let shop = Shop::new().await;
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    wait(5).await;
    shop.person().move_alias(NAME, "next", 1, None).await;
    wait(5).await;
    shop.user.publish(NAME).await;
    let delivered = ("healthy in-order".into(), 3);
    assert_eq!(choose_version_2(&shop).await, delivered);
}

#[tokio::test(start_paused = true)]
async fn a_draft_that_we_saw_taken_back_does_not_answer_for_a_later_variable() {
    let shop = Shop::new().await;
    let ann = shop.as_a("ann", Agent::Console);
    for value in ["draft", "a0"] {
        ann.set_variables(NAME, &[("A", value), ("B", "b0")]).await;
        shop.outcomes().await;
    }
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    assert_eq!(shop.told().await, REPAIRED);
}

#[tokio::test(start_paused = true)]
async fn the_only_update_in_a_versions_second_explains_no_variable() {
    let shop = Shop::new().await;
    (shop.user.set_variables(NAME, &[("A", "a1"), ("B", "b0")])).await;
    let heard = shop.aws.take_events();
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    wait(5).await;
    let ann = shop.as_a("ann", Agent::Console);
    ann.set_variables(NAME, &[("A", "a1"), ("B", "draft")])
        .await;
    shop.lose_events();
    shop.send(heard);
    wait(5).await;
    shop.user.update_code(NAME, 1).await;
    assert_eq!(shop.stands().await, "attention unexplained-change");
}

#[tokio::test(start_paused = true)]
async fn a_publish_whose_event_is_a_second_late_is_still_tied() {
    let shop = Shop::new().await;
    shop.quirk(|it| (it.versions_dated_at_publish, it.late_event_time) = (true, true));
    shop.user.update_code(NAME, 1).await;
    wait(5).await;
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    shop.person().set_variables(NAME, &[("A", "a0")]).await;
    assert_eq!(shop.stands().await, "attention staged-rollout");
}

#[tokio::test(start_paused = true)]
async fn an_update_that_we_saw_in_a_version_of_its_second_answers_for_no_later_variable() {
    let shop = Shop::new().await;
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    shop.user.publish(NAME).await;
    shop.held("staged-rollout").await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop.outcomes().await;
    (shop.user.set_variables(NAME, &[("A", "a1"), ("B", "b1")])).await;
    assert_eq!(shop.told().await, REPAIRED);
}

#[tokio::test(start_paused = true)]
async fn a_draft_in_the_second_of_an_update_that_we_saw_keeps_its_hold() {
    let shop = Shop::new().await;
    let left = 1000 - shop.aws.now().as_millisecond() % 1000;
    tokio::time::sleep(Duration::from_millis(left as u64)).await;
    let began = shop.aws.now();
    shop.user.set_timeout(NAME, 9).await;
    shop[ALIAS].sweep().await;
    let ann = shop.as_a("ann", Agent::Console);
    (ann.set_variables(NAME, &[("A", "a0"), ("B", "draft")])).await;
    assert_eq!(shop.aws.now().as_second(), began.as_second());
    wait(5).await;
    (shop
        .user
        .set_variables(NAME, &[("A", "a1"), ("B", "draft")]))
    .await;
    shop.user.set_timeout(NAME, 10).await;
    assert_eq!(shop.stands().await, "attention console-change");
}

#[tokio::test(start_paused = true)]
async fn a_variable_in_the_second_of_a_code_update_that_published_is_delivered() {
    let shop = Shop::new().await;
    let update = shop.user.lambda.update_function_code().function_name(NAME);
    let update = update.zip_file(b"code 1".to_vec().into()).publish(true);
    update.send().await.unwrap();
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    assert_eq!(shop.told().await, REPAIRED);
}

#[tokio::test(start_paused = true)]
async fn an_update_a_second_before_its_publish_explains_no_variable_either() {
    let shop = Shop::new().await;
    (shop.user.set_variables(NAME, &[("A", "a1"), ("B", "b0")])).await;
    wait(1).await;
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    let heard = shop.aws.take_events();
    wait(5).await;
    let ann = shop.as_a("ann", Agent::Console);
    (ann.set_variables(NAME, &[("A", "a1"), ("B", "draft")])).await;
    shop.lose_events();
    wait(5).await;
    shop.user.update_code(NAME, 1).await;
    shop.send(heard);
    assert_eq!(shop.stands().await, "attention unexplained-change");
}

#[tokio::test(start_paused = true)]
async fn the_functions_last_update_explains_what_a_version_of_its_second_lacks() {
    let shop = Shop::new().await;
    shop.quirk(|it| (it.versions_dated_at_publish, it.late_event_time) = (true, true));
    shop.user.update_code(NAME, 1).await;
    wait(5).await;
    shop.user.publish(NAME).await;
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    wait(5).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    assert_eq!(shop.told().await, REPAIRED);
}

#[tokio::test(start_paused = true)]
async fn updates_that_shared_a_second_long_before_our_read_answer_for_no_later_variable() {
    let shop = Shop::new().await;
    (shop.user.set_variables(NAME, &[("A", "a0"), ("B", "b1")])).await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.held("staged-rollout").await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop.outcomes().await;
    (shop.user.set_variables(NAME, &[("A", "a1"), ("B", "b1")])).await;
    assert_eq!(shop.told().await, REPAIRED);
}
