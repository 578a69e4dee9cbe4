//! Where a stack's operation covers a change, the stack decides.

use super::*;
use crate::NOTHING;

async fn in_stack() -> Shop {
    let shop = Shop::new().await;
    shop.world.aws.set_stack_status("shop", "CREATE_COMPLETE");
    assert!(shop.world.aws.put_api_in_stack(&shop.api, "shop"));
    wait(600).await;
    shop
}

#[tokio::test(start_paused = true)]
async fn a_change_waits_for_its_stack_and_follows_its_verdict() {
    for ending in [
        "UPDATE_COMPLETE",
        "UPDATE_ROLLBACK_COMPLETE",
        "UPDATE_FAILED",
    ] {
        let shop = in_stack().await;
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
async fn the_owners_earlier_rollback_says_nothing_of_another_stacks_route() {
    let shop = in_stack().await;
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
    let shop = in_stack().await;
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
