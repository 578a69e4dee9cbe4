//! Releases that someone else is managing: canaries, CodeDeploy, roll-outs and rollbacks.

use aftercare_rules::Severity;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_version_that_someone_published_waits_for_them() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.held("staged-rollout").await;
    // Neither an unrelated change nor the loss of the evidence ends the hold.
    shop.user.set_timeout(NAME, 9).await;
    shop.user.delete_function(NAME, Some(2)).await;
    assert_eq!(shop.stands().await, "attention staged-rollout");
    shop[ALIAS].repair(LIVE, &["staged-rollout"]).await;
    assert_eq!(shop.live(), 3);
}

#[tokio::test(start_paused = true)]
async fn an_override_uses_the_version_that_is_there() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    let hold = shop.held("staged-rollout").await;
    assert!(
        hold.next
            .unwrap()
            .command
            .unwrap()
            .contains("--override staged-rollout")
    );
    shop[ALIAS].repair(LIVE, &["staged-rollout"]).await;
    assert_eq!((shop.writes(), shop.live()), (vec!["UpdateAlias"], 2));
}

#[tokio::test(start_paused = true)]
async fn a_run_that_moved_only_another_alias_is_a_roll_out() {
    for (gap, answer) in [
        (55, "attention staged-rollout"),
        (-70, "repaired alias-behind"),
    ] {
        let shop = Shop::new().await;
        if gap < 0 {
            shop.user.move_alias(NAME, "next", 1, None).await;
            wait(70).await;
        }
        shop.user.set_timeout(NAME, 9).await;
        if gap > 0 {
            wait(55).await;
            shop.as_a("pipeline", Agent::AwsCli)
                .move_alias(NAME, "next", 1, None)
                .await;
        }
        assert_eq!(shop.told().await, [answer]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_is_far_behind_is_not_moved() {
    for (versions, answer) in [
        (20, "repaired alias-behind"),
        (21, "attention staged-rollout"),
    ] {
        let shop = Shop::new().await;
        for revision in 1..=versions {
            shop.user.update_code(NAME, revision).await;
            shop.user.publish(NAME).await;
            wait(2).await;
        }
        shop.user.update_code(NAME, 99).await;
        assert_eq!(shop.told().await, [answer]);
    }
}

#[tokio::test(start_paused = true)]
async fn twenty_later_versions_are_read_and_one_that_may_be_ours() {
    let shop = Shop::new().await;
    for revision in 1..=25 {
        shop.user.update_code(NAME, revision).await;
        shop.user.publish(NAME).await;
    }
    shop.operations();
    shop[ALIAS].check(LIVE).await;
    let mut reads = shop.operations();
    reads.retain(|it| *it == "GetFunctionConfiguration");
    assert_eq!(reads.len(), ["$LATEST", "the alias's"].len() + 21);
}

#[tokio::test(start_paused = true)]
async fn a_canary_is_never_overruled_and_one_that_is_abandoned_is_a_rollback() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 1, Some(2)).await;
    assert_eq!(shop.held("canary").await.severity, Severity::Info);
    let all = ["staged-rollout", "rolled-back"];
    assert_eq!(
        said(&shop[ALIAS].repair(LIVE, &all).await),
        ["attention canary"]
    );
    let rollback = shop[ALIAS]
        .engine()
        .rollback(LIVE, "2", &Default::default())
        .await;
    assert_eq!(said(&rollback), ["attention canary"]);
    shop.user.move_alias(NAME, "live", 1, None).await;
    assert_eq!(
        (shop.stands().await, shop.writes()),
        ("attention rolled-back".into(), vec![])
    );
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_code_deploy_moves_is_held_until_a_tool_takes_it_over() {
    let shop = Shop::new().await;
    shop.as_a("deployer", Agent::CodeDeploy)
        .move_alias(NAME, "live", 1, None)
        .await;
    wait(600).await;
    shop.person().move_alias(NAME, "live", 1, None).await;
    wait(600).await;
    shop.user.set_timeout(NAME, 9).await;
    shop.held("code-deploy").await;
    shop.user.set_timeout(NAME, 8).await;
    shop.user.move_alias(NAME, "live", 1, None).await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_rollback_holds_each_part_until_that_part_is_fixed_even_with_no_event() {
    let shop = Shop::new().await;
    shop.user
        .set_variables(NAME, &[("A", "bad"), ("B", "b0")])
        .await;
    shop.deliver(1).await;
    shop.person().move_alias(NAME, "live", 1, None).await;
    shop.lose_events();
    shop[ALIAS].sweep().await;
    assert_eq!(shop.held("rolled-back").await.severity, Severity::Info);

    // The same code again, then a fix of only one of the two.
    for revision in [1, 2] {
        shop.user.update_code(NAME, revision).await;
        assert_eq!(
            (shop.stands().await, shop.live()),
            ("attention rolled-back".into(), 1)
        );
    }
    shop.user
        .set_variables(NAME, &[("A", "good"), ("B", "b0")])
        .await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 3)
    );

    // What was withdrawn stays so, for an alias that goes back again.
    shop.person().move_alias(NAME, "live", 1, None).await;
    shop.outcomes().await;
    shop.user.update_code(NAME, 1).await;
    shop.user
        .set_variables(NAME, &[("A", "best"), ("B", "b0")])
        .await;
    assert_eq!(shop.stands().await, "attention rolled-back");
}

#[tokio::test(start_paused = true)]
async fn deleting_the_withdrawn_version_before_we_look_lifts_nothing() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    shop.user.move_alias(NAME, "live", 1, None).await;
    shop.user.delete_function(NAME, Some(2)).await;
    // A tool that goes back may only be putting its state in force, so someone should look.
    assert_eq!(shop.held("rolled-back").await.severity, Severity::Warning);

    // It holds no change that is made once the function is as the alias has it.
    shop.user.update_code(NAME, 0).await;
    assert_eq!(shop.told().await, ["healthy rolled-back"]);
    shop.deliver(2).await;
}

#[tokio::test(start_paused = true)]
async fn a_change_that_was_waiting_is_not_published_over_a_rollback() {
    let shop = Shop::new().await;
    shop.deliver(1).await;
    shop.user.update_code(NAME, 2).await;
    wait(20).await;
    shop.as_a("pipeline", Agent::AwsCli)
        .move_alias(NAME, "live", 1, None)
        .await;
    shop.held("rolled-back").await;
    shop.user.update_code(NAME, 3).await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_person_who_sets_the_alias_after_a_change_has_chosen_that_version() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.person().move_alias(NAME, "next", 1, None).await;
    let describe = shop
        .person()
        .lambda
        .update_alias()
        .function_name(NAME)
        .name("live");
    describe.description("ours").send().await.unwrap();
    assert_eq!(shop.told().await, REPAIRED);

    shop.user.update_code(NAME, 2).await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop.held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_move_of_ours_that_got_no_answer_may_have_been_rolled_back() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.fail("UpdateAlias", Fault::HangAfter);
    let roll_back = async {
        wait(100).await;
        assert_eq!(shop.live(), 2);
        shop.person().move_alias(NAME, "live", 1, None).await;
        shop.lose_events();
        shop.aws.clear_faults();
    };
    tokio::join!(shop.settle(), roll_back);
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention rolled-back".into(), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn a_hold_outlives_a_read_that_misses_the_alias() {
    let shop = Shop::new().await;
    shop.deliver(1).await;
    shop.person().move_alias(NAME, "live", 1, None).await;
    shop.lose_events();
    shop[ALIAS].sweep().await;
    let person = shop.person().lambda;
    person
        .delete_alias()
        .function_name(NAME)
        .name("live")
        .send()
        .await
        .unwrap();
    shop.outcomes().await;
    let create = person.create_alias().function_name(NAME).name("live");
    create.function_version("1").send().await.unwrap();
    shop.lose_events();
    assert_eq!(shop.stands().await, "attention rolled-back");
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_waits_for_its_snapstart_version_raises_no_hold() {
    let shop = Shop::new().await;
    shop.quirk(|it| it.version_takes = Duration::from_secs(300));
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.run_for(310).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    assert_eq!(shop.told().await, NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_layer_that_was_rolled_back_does_not_return_with_another_layers_update() {
    let shop = Shop::new().await;
    let set = async |x: u8, y: u8| {
        let update = shop
            .user
            .lambda
            .update_function_configuration()
            .function_name(NAME);
        let update = update
            .layers(format!("layer:x:{x}"))
            .layers(format!("layer:y:{y}"));
        update.send().await.unwrap();
        shop.stands().await
    };
    set(1, 1).await;
    set(2, 1).await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop.outcomes().await;
    assert_eq!(set(2, 2).await, "attention rolled-back");
    assert_eq!(set(3, 2).await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn a_move_whose_answer_is_lost_is_not_sent_again_and_is_told_as_ours() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.fail("UpdateAlias", aftercare_sandbox::Fault::TimeoutAfterEffect);
    assert!(shop.told().await.contains(&REPAIRED[0].into()));
    let moves = shop
        .operations()
        .into_iter()
        .filter(|it| *it == "UpdateAlias");
    assert_eq!((moves.count(), shop.live()), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_moves_the_alias_back_has_chosen_nothing_so_that_is_a_warning() {
    let shop = Shop::new().await;
    shop.deliver(1).await;
    shop.user.move_alias(NAME, "live", 1, None).await;
    assert_eq!(shop.held("rolled-back").await.severity, Severity::Warning);
}

#[tokio::test(start_paused = true)]
async fn an_alias_that_is_made_again_on_an_earlier_version_was_not_rolled_back() {
    let shop = Shop::new().await;
    shop.deliver(1).await;
    let person = shop.person().lambda;
    let delete = person.delete_alias().function_name(NAME).name("live");
    delete.send().await.unwrap();
    shop.outcomes().await;
    let create = person.create_alias().function_name(NAME).name("live");
    create.function_version("1").send().await.unwrap();
    shop.held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_sweep_that_finds_the_alias_moved_waits_for_the_event_of_that_move() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    wait(5).await;
    shop.user.set_timeout(NAME, 9).await;
    shop.held("staged-rollout").await;
    shop.person().move_alias(NAME, "live", 2, None).await;
    shop[ALIAS].sweep().await;
    assert_eq!(shop.stands().await, "attention staged-rollout");
    assert_eq!(shop.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_version_of_ours_that_is_withdrawn_and_deleted_before_its_read_back_stays_withdrawn() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.fail("UpdateAlias", Fault::StallAfter(Duration::from_secs(8)));
    tokio::join!(shop.outcomes(), async {
        while shop.live() == 1 {
            wait(1).await;
        }
        let person = shop.person();
        person.move_alias(NAME, "live", 1, None).await;
        let delete = person.lambda.delete_function().function_name(NAME);
        delete.qualifier("2").send().await.unwrap();
        shop.lose_events();
    });
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention rolled-back".into(), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_alias_whose_traffic_stays_on_the_old_version_is_not_healthy() {
    let shop = Shop::new().await;
    // A move to the old version in the second of the update does not choose the later weights.
    shop.user.move_alias(NAME, "live", 1, None).await;
    assert!(shop.user.update_code(NAME, 1).await);
    shop.outcomes().await;
    shop[ALIAS].repair(LIVE, &["staged-rollout"]).await;
    shop.outcomes().await;
    // As Lambda does by itself, until the new version has its provisioned concurrency.
    let routing = aws_sdk_lambda::types::AliasRoutingConfiguration::builder();
    let update = shop
        .user
        .lambda
        .update_alias()
        .function_name(NAME)
        .name("live");
    let update = update.routing_config(routing.additional_version_weights("1", 1.0).build());
    update.clone().send().await.unwrap();
    shop.lose_events();
    assert_eq!(shop.stands().await, "waiting function-updating");
    shop[ALIAS].sweep().await;
    let hold = shop.held("deploy-refused").await;
    assert!(hold.summary.contains("all its traffic to version 1"));

    shop.user.move_alias(NAME, "live", 2, None).await;
    assert_eq!(shop.told().await, ["healthy deploy-refused"]);

    // An event shows that someone chose it.
    update.send().await.unwrap();
    assert_eq!(shop.stands().await, "healthy in-order");
}
