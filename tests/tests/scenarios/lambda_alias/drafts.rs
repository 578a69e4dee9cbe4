//! Work that nobody has said is finished.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_console_edit_is_held_until_that_part_is_deployed_again() {
    let shop = Shop::new().await;
    shop.as_a("person", Agent::Console)
        .update_code(NAME, 1)
        .await;
    let hold = shop.held("console-change").await;
    assert!(
        hold.next
            .unwrap()
            .command
            .unwrap()
            .contains("orders/live --region")
    );
    shop.user.set_timeout(NAME, 9).await;
    let hold = shop.held("console-change").await;
    assert!(
        hold.summary
            .ends_with("code, timeout. Held: code. It was changed in the console.")
    );
    shop.user.update_code(NAME, 2).await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_variable_from_the_console_does_not_ride_on_another_update() {
    let shop = Shop::new().await;
    let console = shop.as_a("person", Agent::Console);
    console
        .set_variables(NAME, &[("A", "draft"), ("B", "b0")])
        .await;
    wait(5).await;
    shop.user.set_timeout(NAME, 9).await;
    shop.held("console-change").await;

    // Once it is as the alias has it, that edit is forgotten.
    console
        .set_variables(NAME, &[("A", "a0"), ("B", "b0")])
        .await;
    assert_eq!(shop.stands().await, "healthy in-order");
    shop.user
        .set_variables(NAME, &[("A", "a1"), ("B", "b0")])
        .await;
    assert_eq!(
        (shop.told().await, shop.live()),
        (REPAIRED.map(Into::into).into(), 3)
    );
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_that_was_taken_back_or_released_holds_no_later_change() {
    for is_released in [false, true] {
        let shop = Shop::new().await;
        let console = shop.as_a("person", Agent::Console);
        console
            .set_variables(NAME, &[("A", "draft"), ("B", "b0")])
            .await;
        wait(5).await;
        match is_released {
            true => {
                console
                    .move_alias(NAME, "live", console.publish(NAME).await.unwrap(), None)
                    .await
            }
            false => {
                console
                    .set_variables(NAME, &[("A", "a0"), ("B", "b0")])
                    .await
            }
        };
        assert_eq!(shop.told().await, NOTHING);
        shop.user
            .set_variables(NAME, &[("A", "a1"), ("B", "b0")])
            .await;
        assert_eq!(shop.told().await, REPAIRED);
    }
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_in_the_second_of_a_release_may_have_come_after_it() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    shop.user.publish(NAME).await;
    shop.user.move_alias(NAME, "live", 2, None).await;
    shop.as_a("person", Agent::Console)
        .set_variables(NAME, &[("A", "draft"), ("B", "b0")])
        .await;
    wait(5).await;
    shop.user.set_timeout(NAME, 9).await;
    shop.held("console-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_run_that_died_is_held_until_its_own_role_repeats_the_call() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    wait(30).await;
    assert!(!shop.user.set_timeout(NAME, 901).await);
    let hold = shop.held("change-failed").await;
    assert!(
        hold.summary
            .contains("UpdateFunctionConfiguration failed with InvalidParameterValue")
    );

    shop.user
        .set_variables(NAME, &[("A", "a1"), ("B", "b0")])
        .await;
    shop.person().set_timeout(NAME, 8).await;
    assert_eq!(shop.stands().await, "attention change-failed");
    shop.user.set_timeout(NAME, 9).await;
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_retry_within_the_second_counts_only_where_retries_are_made() {
    use {Agent::*, Fault::*};
    for (agent, fault, answer) in [
        (Terraform, Conflict, "healthy in-order"),
        (AwsCli, Throttle, "healthy in-order"),
        (AwsCli, Conflict, "attention change-failed"),
    ] {
        let shop = Shop::new().await;
        let user = shop.as_a("deployer", agent);
        let mut faults = vec![fault];
        shop.aws.set_faults(move |_| faults.pop());
        let _ = user.update_code(NAME, 1).await || user.update_code(NAME, 1).await;
        shop.send_changed(|it| it["eventTime"] = format!("{:.0}", shop.aws.now()).into());
        assert_eq!(shop.stands().await, answer, "{agent:?} {fault:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_run_whose_own_release_failed_is_held_but_create_or_update_is_no_failure() {
    let shop = Shop::new().await;
    let create = shop
        .user
        .lambda
        .create_alias()
        .function_name(NAME)
        .name("live");
    create.function_version("1").send().await.unwrap_err();
    shop.deliver(1).await;

    shop.user.update_code(NAME, 2).await;
    assert!(!shop.user.move_alias(NAME, "live", 99, None).await);
    wait(2).await;
    shop.user.move_alias(NAME, "next", 1, None).await;
    shop.held("change-failed").await;
}

#[tokio::test(start_paused = true)]
async fn an_update_that_lambda_gave_up_later_holds_its_run_also_after_another_update() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    wait(5).await;
    shop.quirk(|it| it.function_updates_fail = true);
    assert!(shop.user.set_timeout(NAME, 9).await);
    shop.quirk(|it| it.function_update_takes = Duration::from_secs(20));
    shop.held("change-failed").await;
    shop.user
        .set_variables(NAME, &[("A", "a1"), ("B", "b0")])
        .await;
    assert_eq!(shop.stands().await, "attention change-failed");
    shop.user.set_timeout(NAME, 9).await;
    assert_eq!(shop.stands().await, "healthy in-order");
}

#[tokio::test(start_paused = true)]
async fn the_stack_says_how_its_run_ended() {
    for (ending, answer) in [
        ("UPDATE_COMPLETE", "repaired alias-behind"),
        ("UPDATE_ROLLBACK_FAILED", "attention change-failed"),
    ] {
        let shop = Shop::new().await;
        let id = shop.aws.stack_id("shop");
        shop.user
            .tag_function(NAME, "aws:cloudformation:stack-id", &id)
            .await;
        shop.deliver(1).await;
        assert!(
            !shop.operations().contains(&"DescribeStacks"),
            "it was not the stack's change"
        );

        shop.aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
        shop.as_a("stack", Agent::CloudFormation)
            .set_timeout(NAME, 9)
            .await;
        shop.run_for(900).await;
        assert_eq!(
            said(&shop[ALIAS].check(LIVE).await),
            ["waiting stack-in-progress"]
        );
        shop.aws.set_stack_status("shop", ending);
        assert_eq!(shop.told().await, [answer]);
        shop.operations();
        shop.user.update_code(NAME, 2).await;
        shop.outcomes().await;
        assert!(
            !shop.operations().contains(&"DescribeStacks"),
            "it has said already"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_variable_that_a_script_left_out_is_held_and_one_that_a_tool_removed_is_meant() {
    let shop = Shop::new().await;
    shop.person().set_variables(NAME, &[("A", "a1")]).await;
    let hold = shop.held("setting-removed").await;
    assert!(hold.summary.contains("Held: variable B."));
    assert_eq!(
        said(&shop[ALIAS].repair(LIVE, &[]).await),
        ["attention setting-removed"]
    );
    shop.person()
        .set_variables(NAME, &[("A", "a1"), ("B", "b0")])
        .await;
    assert_eq!(shop.stands().await, "healthy in-order");

    shop.user.set_variables(NAME, &[("A", "a1")]).await;
    assert_eq!(shop.told().await, REPAIRED);
}

#[tokio::test(start_paused = true)]
async fn variables_that_lambda_hides_are_unknown_and_not_absent() {
    let shop = Shop::new().await;
    shop.quirk(|it| it.hidden_variables = true);
    assert_eq!(shop.stands().await, "healthy in-order");
    shop.user.set_timeout(NAME, 9).await;
    shop.held("cannot-compare").await;
    assert_eq!(
        shop[ALIAS].repair(LIVE, &[]).await[0].reason,
        "alias-behind"
    );
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn a_hold_names_five_parts() {
    for (count, end) in [
        (3, "variable C, variable D, variable E."),
        (4, "variable E, and 1 more."),
    ] {
        let shop = Shop::new().await;
        let variables = ["C", "D", "E", "F"].map(|name| (name, ""));
        shop.user.set_variables(NAME, &variables[..count]).await;
        assert!(shop.outcomes().await[0].summary.contains(end));
    }
}

#[tokio::test(start_paused = true)]
async fn a_refused_update_that_its_tool_may_have_saved_is_told() {
    use {Agent::*, Fault::*};
    for (agent, fault, is_told) in [
        (Terraform, Deny, true),
        (AwsCli, BadRequest, true),
        (AwsCli, Deny, false),
        (Console, BadRequest, false),
    ] {
        let shop = Shop::new().await;
        shop.aws.refuse("deployer", Some(fault));
        assert!(!shop.as_a("deployer", agent).update_code(NAME, 1).await);
        assert_eq!(
            shop.told().await,
            ["attention lost-update"][..is_told.into()]
        );
        shop[ALIAS].repair(NAME, &["lost-update"]).await;
        assert_eq!(shop.told().await, ["healthy lost-update"][..is_told.into()]);
    }
    let shop = Shop::new().await;
    shop.user.set_timeout(NAME, 901).await;
    shop.held("lost-update").await;
    shop.person().set_timeout(NAME, 3).await;
    assert_eq!(shop.told().await, ["healthy lost-update"]);
}

#[tokio::test(start_paused = true)]
async fn a_run_goes_on_while_its_tool_waits_for_a_slow_update() {
    let shop = Shop::new().await;
    shop.quirk(|it| it.function_update_takes = Duration::from_secs(180));
    shop.user.set_timeout(NAME, 9).await;
    shop.run_for(200).await;
    shop.aws.refuse("pipeline", Some(Fault::Deny));
    assert!(!shop.user.update_code(NAME, 1).await);
    shop.held("change-failed").await;
}

#[tokio::test(start_paused = true)]
async fn a_draft_from_before_the_opt_in_does_not_ride_on_the_update_that_brings_it() {
    let shop = Shop::tagged(&[]).await;
    shop.as_a("person", Agent::Console)
        .set_variables(NAME, &[("A", "draft"), ("B", "b0")])
        .await;
    shop.lose_events();
    wait(600).await;
    shop[ALIAS].sweep().await;
    shop[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", LIVE);
    shop.user.set_timeout(NAME, 9).await;
    shop.held("unexplained-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_hold_outlives_its_note_and_so_does_code_deploys_claim() {
    for (agent, reason) in [
        (Agent::Console, "unexplained-change"),
        (Agent::CodeDeploy, "code-deploy"),
    ] {
        let shop = Shop::new().await;
        let other = shop.as_a("other", agent);
        match agent {
            Agent::Console => {
                other
                    .set_variables(NAME, &[("A", "draft"), ("B", "b0")])
                    .await
            }
            _ => other.move_alias(NAME, "live", 1, None).await,
        };
        for seconds in 4..130 {
            wait(2).await;
            shop.user.set_timeout(NAME, seconds).await;
        }
        assert_eq!(shop.stands().await, format!("attention {reason}"));
        let size = format!("{:?}", shop.ledger_items().await)
            .matches("arrived")
            .count();
        assert!((100..=102).contains(&size), "{size}");

        // What was forgotten is older than this call.
        if agent == Agent::Console {
            shop.user
                .set_variables(NAME, &[("A", "a0"), ("B", "b0")])
                .await;
            assert_eq!(shop.stands().await, "healthy in-order");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_operation_that_begins_between_our_two_reads_of_a_stack_is_no_part_of_the_one_before() {
    let shop = Shop::new().await;
    let status = |status| shop.aws.set_stack_status("shop", status);
    status("CREATE_COMPLETE");
    let id = shop.aws.state().stacks["shop"].id.clone();
    shop.user
        .tag_function(NAME, aftercare_rules::STACK_TAG, &id)
        .await;
    shop.outcomes().await;
    let stack = shop.as_a("stack", Agent::CloudFormation);
    status("UPDATE_IN_PROGRESS");
    stack.update_code(NAME, 1).await;
    status("UPDATE_COMPLETE");
    let slow = Fault::StallBefore(Duration::from_secs(20));
    shop.fail("DescribeStackEvents", slow);
    tokio::join!(shop.run_for(1), async {
        wait(5).await;
        status("UPDATE_IN_PROGRESS");
        stack.set_timeout(NAME, 9).await;
        wait(5).await;
        status("UPDATE_ROLLBACK_FAILED");
    });
    shop.aws.clear_faults();
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention change-failed".into(), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_of_another_setting_is_no_retry_of_a_scripts_variables() {
    let shop = Shop::new().await;
    let (script, variables) = (shop.person(), [("A", "a1"), ("B", "b0")]);
    assert!(script.update_code(NAME, 1).await);
    shop.aws.refuse("person", Some(Fault::BadRequest));
    script.set_variables(NAME, &variables).await;
    shop.aws.refuse("person", None);
    wait(5).await;
    script.set_timeout(NAME, 9).await;
    assert!(shop.stands().await.contains("attention change-failed"));
    script.set_variables(NAME, &variables).await;
    shop.outcomes().await;
    assert_eq!(shop.live(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_debugging_session_on_latest_is_not_published() {
    let shop = Shop::new().await;
    let token = ("AWS_LDK_DESTINATION_TOKEN", "t");
    shop.person()
        .set_variables(NAME, &[("A", "a0"), ("B", "b0"), token])
        .await;
    let hold = shop.held("console-change").await;
    assert!(hold.summary.contains("debugging"), "{}", hold.summary);
    assert_eq!(shop.writes(), NOTHING);
}
