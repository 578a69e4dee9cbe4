//! Where a stack's operation covers a change, the stack decides.

use super::*;
use crate::NOTHING;

#[tokio::test(start_paused = true)]
async fn a_change_waits_for_its_stack_and_follows_its_verdict() {
    for ending in [
        "UPDATE_COMPLETE",
        "UPDATE_ROLLBACK_COMPLETE",
        "UPDATE_FAILED",
    ] {
        let shop = Shop::in_stack().await;
        let stack = shop.actor("deployer", Agent::CloudFormation);
        shop.world
            .aws
            .set_stack_status("shop", "UPDATE_IN_PROGRESS");
        stack.add_route("refunds").await;
        // A stack takes some failures in its stride.
        assert!(!stack.delete_method(&stack.resource("/").await).await);
        shop.world.run_for(900).await;
        assert_eq!(
            said(&shop.world[API].check(&shop.prod).await),
            ["waiting stack-in-progress"]
        );
        assert_eq!(shop.world.writes(), NOTHING);

        shop.world.aws.set_stack_status("shop", ending);
        if ending == "UPDATE_COMPLETE" {
            shop.assert_published().await;
            continue;
        }
        assert!(shop.assert_held("change-failed").await.contains(ending));
        shop.world
            .aws
            .set_stack_status("shop", "UPDATE_IN_PROGRESS");
        stack.add_model("Order").await;
        shop.world.aws.set_stack_status("shop", "UPDATE_COMPLETE");
        shop.assert_held("change-failed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn many_looks_at_a_waiting_change_do_not_push_out_the_one_before_it() {
    let shop = Shop::in_stack().await;
    let aws = &shop.world.aws;
    aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
    let stack = shop.actor("deployer", Agent::CloudFormation);
    stack.add_model("Order").await;
    let doubled = aws.take_events();
    for _ in 0..110 {
        shop.world.send(doubled.clone());
        shop.world.run_for(31).await;
    }
    aws.set_stack_status("shop", "UPDATE_COMPLETE");
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn the_owners_earlier_rollback_says_nothing_of_another_stacks_route() {
    let shop = Shop::in_stack().await;
    shop.world
        .aws
        .set_stack_status("shop", "UPDATE_IN_PROGRESS");
    shop.world
        .aws
        .set_stack_status("shop", "UPDATE_ROLLBACK_COMPLETE");
    wait(600).await;
    shop.actor("deployer", Agent::CloudFormation)
        .add_route("pay")
        .await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_slow_stack_that_deploys_another_stage_is_one_run() {
    let shop = Shop::in_stack().await;
    let stack = shop.actor("deployer", Agent::CloudFormation);
    shop.world
        .aws
        .set_stack_status("shop", "UPDATE_IN_PROGRESS");
    stack.add_route("refunds").await;
    shop.world.run_for(400).await;
    stack.deploy("green").await;
    shop.world.aws.set_stack_status("shop", "UPDATE_COMPLETE");
    shop.assert_held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_has_finished_gets_no_settle_time() {
    let shop = Shop::in_stack().await;
    shop.world
        .aws
        .set_stack_status("shop", "UPDATE_IN_PROGRESS");
    shop.actor("deployer", Agent::CloudFormation)
        .add_route("refunds")
        .await;
    shop.world.run_for(12).await;
    assert_eq!(shop.world.writes(), NOTHING);
    shop.world.aws.set_stack_status("shop", "UPDATE_COMPLETE");
    shop.world.run_for(10).await;
    assert!(shop.is_current("prod"));
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_finished_stack_does_not_hurry_anothers_change_or_its_own_late_events() {
    for is_anothers in [true, false] {
        let shop = Shop::in_stack().await;
        let stack = shop.actor("deployer", Agent::CloudFormation);
        shop.world
            .aws
            .set_stack_status("shop", "UPDATE_IN_PROGRESS");
        stack.add_route("refunds").await;
        if is_anothers {
            shop.script().add_model("Order").await;
        }
        shop.world.send(shop.world.aws.take_events());
        if !is_anothers {
            stack.deploy("green").await;
        }
        shop.world.aws.set_stack_status("shop", "UPDATE_COMPLETE");
        let late = shop.world.aws.take_events();
        shop.world.run_for(50).await;
        assert_eq!(shop.world.writes(), NOTHING);
        shop.world.send(late);
        shop.rest().await;
        assert_eq!(shop.is_current("prod"), is_anothers);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stacks_verdict_stands_though_its_next_update_began_before_we_saw_it() {
    for ending in ["UPDATE_COMPLETE", "UPDATE_ROLLBACK_FAILED"] {
        let shop = Shop::in_stack().await;
        let aws = &shop.world.aws;
        aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
        shop.actor("deployer", Agent::CloudFormation)
            .add_route("refunds")
            .await;
        shop.world.run_for(100).await;
        for status in [ending, "UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"] {
            aws.set_stack_status("shop", status);
            wait(1).await;
        }
        shop.rest().await;
        assert_eq!(shop.is_current("prod"), ending == "UPDATE_COMPLETE");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stacks_rollback_does_not_make_an_earlier_loss_meant() {
    let shop = Shop::in_stack().await;
    let stack = shop.actor("deployer", Agent::CloudFormation);
    let status = |status| shop.world.aws.set_stack_status("shop", status);
    shop.script().add_route("pay").await;
    shop.assert_published().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_held("route-removed").await;

    status("UPDATE_IN_PROGRESS");
    let pay = stack.add_route("pay").await;
    assert!(stack.put_integration(&pay, "other").await);
    shop.world.run_for(200).await;
    status("UPDATE_ROLLBACK_IN_PROGRESS");
    shop.world.run_for(100).await;
    stack.delete_resource(&pay).await;
    status("UPDATE_ROLLBACK_COMPLETE");
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_failed_operation_is_not_hidden_by_those_that_begin_while_the_api_settles() {
    // Either we see it at work, or the stack's events still show it.
    for (seen_for, later) in [(10, 2), (0, 1)] {
        let shop = Shop::in_stack().await;
        let aws = &shop.world.aws;
        aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
        let stack = shop.actor("deployer", Agent::CloudFormation);
        stack.add_route("refunds").await;
        if seen_for > 0 {
            shop.world.run_for(seen_for).await;
        }
        aws.set_stack_status("shop", "UPDATE_ROLLBACK_FAILED");
        for _ in 0..later {
            wait(3).await;
            aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
            shop.world.run_for(10).await;
            aws.set_stack_status("shop", "UPDATE_COMPLETE");
        }
        let summary = shop.assert_held("change-failed").await;
        assert!(summary.contains("UPDATE_ROLLBACK_FAILED"), "{summary}");
    }
}
