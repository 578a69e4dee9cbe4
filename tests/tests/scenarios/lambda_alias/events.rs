//! Events that are lost, late, or hide their fields.

use serde_json::json;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_change_with_no_event_is_reported_and_repaired_only_by_name() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.lose_events();
    assert!(said(&shop[ALIAS].sweep().await).contains(&"waiting settling".into()));
    shop.held("alias-behind").await;

    shop.user.set_timeout(NAME, 9).await;
    assert_eq!(shop.stands().await, "attention unexplained-change");
    assert_eq!(
        shop[ALIAS].repair(LIVE, &[]).await[0].reason,
        "alias-behind"
    );
    assert_eq!(shop.live(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_update_that_we_did_not_hear_of_may_have_overwritten_one_that_we_did() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.run_for(3).await;
    shop.as_a("person", Agent::Console)
        .update_code(NAME, 2)
        .await;
    shop.lose_events();
    shop.held("unexplained-change").await;
    shop.user.update_code(NAME, 3).await;
    assert_eq!(shop.stands().await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn an_update_is_dated_by_lambda_where_the_event_has_a_likely_date() {
    // How much later the event is than the update, and whether it has Lambda's date.
    for (delay, is_dated, answer) in [
        (30, true, "repaired alias-behind"),
        (1, false, "repaired alias-behind"),
        (-1, true, "repaired alias-behind"),
        (5, false, "attention alias-behind"),
        (31, true, "attention alias-behind"),
        (-2, true, "attention unexplained-change"),
    ] {
        let shop = Shop::new().await;
        shop.user.update_code(NAME, 1).await;
        let updated = shop.aws.state().functions[NAME].latest.modified;
        shop.send_changed(|event| {
            let time = updated + jiff::SignedDuration::from_secs(delay);
            event["eventTime"] = format!("{time:.0}").into();
            if !is_dated {
                event["responseElements"] = Value::Null;
            }
        });
        assert_eq!(shop.told().await, [answer], "{delay}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_hides_its_parameters_accounts_for_settings_and_never_for_code() {
    let hide = |event: &mut Value| event["requestParameters"] = Value::Null;
    let shop = Shop::new().await;
    shop.user.set_timeout(NAME, 9).await;
    shop.send_changed(hide);
    assert_eq!(shop.told().await, REPAIRED);

    shop.user.update_code(NAME, 1).await;
    shop.lose_events();
    wait(5).await;
    shop.user.set_timeout(NAME, 8).await;
    shop.send_changed(hide);
    shop.held("unexplained-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_move_that_hides_its_alias_or_its_version_may_be_of_this_one() {
    for field in ["name", "functionVersion"] {
        let shop = Shop::new().await;
        shop.user.update_code(NAME, 1).await;
        shop.run_for(5).await;
        shop.person().move_alias(NAME, "live", 1, None).await;
        shop.send_changed(|event| {
            event["requestParameters"] = json!({"functionName": NAME, "name": "live"});
            event["requestParameters"][field] = "HIDDEN_DUE_TO_SECURITY_REASONS".into();
        });
        shop.held("staged-rollout").await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_event_that_names_no_function_is_told_unless_its_call_failed() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.send_changed(|it| {
        (it["requestParameters"], it["responseElements"]) = (Value::Null, Value::Null)
    });
    assert_eq!(shop.told().await, ["attention resource-hidden"]);
}

#[tokio::test(start_paused = true)]
async fn a_failure_that_names_nothing_holds_only_its_callers_run_and_is_not_forgotten() {
    for (caller, gap, answer) in [
        ("pipeline", 30, "attention change-failed"),
        ("other", 30, "healthy in-order"),
    ] {
        let shop = Shop::new().await;
        shop.quirk(|it| it.null_parameters_on_failure = true);
        let user = shop.as_a(caller, Agent::Terraform);
        shop.user.update_code(NAME, 1).await;
        wait(gap).await;
        user.set_timeout(NAME, 901).await;
        assert_eq!(shop.stands().await, answer);
        for _ in 0..25 {
            user.set_timeout("elsewhere", 901).await;
            shop.settle().await;
        }
        shop[ALIAS].sweep().await;
        assert_eq!(shop.stands().await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_function_is_known_by_its_arn_and_a_trial_or_another_accounts_is_no_change() {
    let shop = Shop::new().await;
    shop.user
        .update_code("arn:aws:lambda:eu-west-1:111122223333:function:orders", 1)
        .await;
    assert_eq!(shop.told().await, REPAIRED);
    shop.user
        .update_code("111122223333:function:orders:$LATEST", 2)
        .await;
    assert_eq!(shop.told().await, REPAIRED);

    for parameters in [
        json!({"functionName": NAME, "dryRun": true}),
        json!({"functionName": "arn:aws:lambda:eu-west-1:444455556666:function:orders"}),
    ] {
        let shop = Shop::new().await;
        shop.user.update_code(NAME, 1).await;
        shop.send_changed(|event| event["requestParameters"] = parameters.clone());
        assert_eq!(shop.stands().await, "attention alias-behind");
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_event_that_would_have_held_a_move_is_told_and_blocks_the_next() {
    for late in ["console", "failure", "move"] {
        let shop = Shop::new().await;
        match late {
            "console" => {
                shop.as_a("person", Agent::Console)
                    .set_variables(NAME, &[("A", "draft"), ("B", "b0")])
                    .await
            }
            "failure" => shop.user.move_alias(NAME, "live", 99, None).await,
            _ => true,
        };
        let mut events = shop.aws.take_events();
        wait(5).await;
        shop.user.set_timeout(NAME, 9).await;
        shop.run_for(5).await;
        if late == "move" {
            shop.person().move_alias(NAME, "live", 1, None).await;
            events = shop.aws.take_events();
        }
        let repair = shop.outcomes().await.remove(0);
        shop.send(events);
        let overtaken = shop.held("overtaken").await;
        assert!(
            overtaken
                .next
                .unwrap()
                .command
                .unwrap()
                .contains(&repair.id),
            "{late}"
        );

        shop.user.update_code(NAME, 1).await;
        assert_eq!(
            (shop.stands().await, shop.live()),
            ("attention overtaken".into(), 2)
        );
        // It ends with a person's word, or with their own choice of a version.
        match late {
            "move" => drop(shop.person().move_alias(NAME, "live", 2, None).await),
            _ => drop(shop[ALIAS].repair(LIVE, &["overtaken"]).await),
        }
        assert_ne!(shop.stands().await, "attention overtaken");
    }
}

#[tokio::test(start_paused = true)]
async fn a_late_event_that_changes_nothing_is_no_news() {
    let shop = Shop::new().await;
    shop.as_a("person", Agent::Console)
        .set_timeout(NAME, 9)
        .await;
    shop.person().move_alias(NAME, "live", 1, None).await;
    shop.run_for(100).await;
    shop.person().move_alias(NAME, "next", 1, None).await;
    let late = shop.aws.take_events();
    shop[ALIAS].repair(LIVE, &["staged-rollout"]).await;
    shop.outcomes().await;
    shop.send(late);
    assert_eq!((shop.told().await, shop.live()), (vec![], 2));
}

#[tokio::test(start_paused = true)]
async fn a_function_that_was_made_again_inherits_nothing() {
    let shop = Shop::new().await;
    shop.as_a("deployer", Agent::CodeDeploy)
        .move_alias(NAME, "live", 1, None)
        .await;
    shop.outcomes().await;
    shop.user.delete_function(NAME, None).await;
    shop.user.create_function(NAME, &[]).await;
    shop.person()
        .lambda
        .create_alias()
        .function_name(NAME)
        .name("live")
        .function_version("2")
        .send()
        .await
        .unwrap();
    shop[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", LIVE);
    shop.outcomes().await;
    shop.deliver(1).await;
}

#[tokio::test(start_paused = true)]
async fn only_an_update_that_succeeded_explains_the_functions_date() {
    for is_failure in [true, false] {
        let shop = Shop::new().await;
        shop.user.update_code(NAME, 1).await;
        shop.run_for(3).await;
        let person = shop.as_a("person", Agent::Console);
        person.update_code(NAME, 2).await;
        shop.lose_events();
        match is_failure {
            true => person.set_timeout(NAME, 901).await,
            false => person.move_alias(NAME, "next", 1, None).await,
        };
        shop.held("unexplained-change").await;
    }
}

#[tokio::test(start_paused = true)]
async fn what_the_alias_already_serves_needs_no_event() {
    let shop = Shop(World::default());
    shop.user.create_function(NAME, &["live"]).await;
    shop.lose_events();
    shop[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", LIVE);
    shop[ALIAS].sweep().await;
    wait(600).await;
    shop.user.set_variables(NAME, &[("A", "a1")]).await;
    assert_eq!(shop.told().await, REPAIRED);
}

#[tokio::test(start_paused = true)]
async fn naming_the_alias_covers_a_late_console_edit_and_no_late_failure() {
    for (agent, timeout, answer) in [
        (Agent::Console, 8, "healthy in-order"),
        (
            Agent::Terraform,
            901,
            "attention lost-update, attention overtaken",
        ),
    ] {
        let shop = Shop::new().await;
        shop.user.update_code(NAME, 1).await;
        shop.run_for(5).await;
        shop.as_a("pipeline", agent)
            .set_timeout(NAME, timeout)
            .await;
        let late = shop.aws.take_events();
        wait(100).await;
        let repair = shop[ALIAS].repair(LIVE, &["setting-removed"]).await;
        assert_eq!(said(&repair), REPAIRED);
        shop.send(late);
        assert_eq!(shop.stands().await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_move_in_the_second_of_ours_may_have_come_before_it_unless_it_chose_our_version() {
    for (version, answer) in [
        ("HIDDEN_DUE_TO_SECURITY_REASONS", "attention overtaken"),
        ("2", "healthy in-order"),
    ] {
        let shop = Shop::new().await;
        let repair = shop.deliver(1).await;
        shop.person().move_alias(NAME, "live", 2, None).await;
        shop.send_changed(|it| {
            it["eventTime"] = format!("{:.0}", repair.time).into();
            it["requestParameters"]["functionVersion"] = version.into();
        });
        assert_eq!(shop.stands().await, answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_fails_just_after_a_repair_does_not_put_that_in_doubt() {
    let shop = Shop::new().await;
    shop[ALIAS].set("AFTERCARE_SETTLE_SECONDS", "10");
    let (id, stack) = (
        shop.aws.stack_id("shop"),
        shop.as_a("stack", Agent::CloudFormation),
    );
    shop.user
        .tag_function(NAME, "aws:cloudformation:stack-id", &id)
        .await;
    for (timeout, ending) in [(8, "UPDATE_COMPLETE"), (9, "UPDATE_ROLLBACK_FAILED")] {
        shop.aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
        stack.set_timeout(NAME, timeout).await;
        wait(2).await;
        shop.aws.set_stack_status("shop", ending);
        shop.run_for(30).await;
    }
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention change-failed".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_late_event_of_a_dropped_variable_or_of_code_deploy_overtakes_a_move() {
    for (agent, why) in [
        (Agent::AwsCli, "left it out"),
        (Agent::CodeDeploy, "CodeDeploy"),
    ] {
        let shop = Shop::new().await;
        let other = shop.as_a("other", agent);
        match agent {
            Agent::CodeDeploy => other.move_alias(NAME, "live", 1, None).await,
            _ => other.set_variables(NAME, &[("A", "a1")]).await,
        };
        let late = shop.aws.take_events();
        wait(5).await;
        shop.user.set_timeout(NAME, 9).await;
        assert_eq!(shop.told().await, REPAIRED);
        shop.send(late);
        let summary = shop.held("overtaken").await.summary;
        assert!(summary.contains(why), "{summary}");
    }
}
