//! What is wrong with a stage is told, whether it is opted in or not, and stays told.

use aftercare_rules::Status;
use aftercare_tests::policy_document;

use super::*;
use crate::NOTHING;

const MEDIA_TYPES: &str = "binary-media-types";

impl Shop {
    fn opted_in(self, is_opted_in: bool) -> Self {
        let list = if is_opted_in { "*,*/*" } else { "" };
        self.world[API].set("AFTERCARE_REST_API_REPAIR", list);
        self
    }

    /// The one finding that events and two sweeps come to, with no write.
    async fn finding(&self, reason: &str) -> Outcome {
        for _ in 0..2 {
            self.rest().await;
            self.world[API].sweep().await;
        }
        let mut told = self.published();
        assert!(
            told.len() == 1 && told[0].reason == reason && told[0].status.is_finding(),
            "{told:#?}"
        );
        assert_eq!(self.world.writes(), NOTHING);
        told.remove(0)
    }
}

#[tokio::test(start_paused = true)]
async fn a_backend_that_changed_before_our_first_look_shows_in_the_export() {
    for is_opted_in in [true, false] {
        let shop = Shop::unseen(&release("one")).await.opted_in(is_opted_in);
        shop.terraform().overwrite(&release("two")).await;
        shop.world.lose_events();
        let told = shop.finding("definition-differs").await;
        assert!(
            told.summary.contains("(GET /orders: integration)"),
            "{told:?}"
        );
        let calls = shop.world.aws.calls();
        assert_eq!(
            calls
                .iter()
                .filter(|call| call.operation == "GetExport")
                .count(),
            1
        );

        shop.world[API].repair(&shop.prod, &[]).await;
        assert!(shop.is_current("prod"));
    }
}

#[tokio::test(start_paused = true)]
async fn such_a_backend_does_not_ride_along_with_a_change_that_leaves_it_alone() {
    for was_told in [true, false] {
        let shop = Shop::unseen(&release("one")).await;
        shop.terraform().overwrite(&release("draft")).await;
        shop.world.lose_events();
        if was_told {
            shop.finding("definition-differs").await;
        }
        shop.script().add_model("Order").await;
        let summary = shop.assert_held("unexplained-change").await;
        assert!(summary.contains("(GET /orders: integration)"), "{summary}");

        // An overwrite states every backend, whether it changes it or not.
        let mut stated = release("draft");
        stated["paths"]["/cart"] = stated["paths"]["/stock"].clone();
        shop.terraform().overwrite(&stated).await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn among_many_deployments_the_oldest_are_exported_before_a_change_goes_out() {
    let shop = Shop::unseen(&release("one")).await;
    shop.terraform().overwrite(&release("draft")).await;
    for stage in 0..12 {
        shop.next_second().await;
        shop.script().deploy(&format!("a{stage}")).await;
    }
    shop.world.lose_events();
    wait(600).await;
    shop.script().add_model("Order").await;
    shop.rest().await;
    let mut told = shop.published().into_iter();
    let prod = told
        .find(|told| told.resource.as_ref() == Some(&shop.prod))
        .unwrap();
    assert_eq!(prod.reason, "unexplained-change");
    assert!(!shop.is_current("prod"));
}

#[tokio::test(start_paused = true)]
async fn an_export_that_fails_or_hangs_is_unknown_and_holds_up_no_deployment() {
    for fault in [Fault::Deny, Fault::BadRequest, Fault::HangBefore] {
        let shop = Shop::unseen(&release("one")).await;
        shop.world.fail("GetExport", fault);
        shop.rest().await;
        assert_eq!(
            said(&shop.world[API].sweep().await),
            ["healthy in-order"; 2]
        );
        wait(600).await;
        shop.terraform().overwrite(&release("two")).await;
        shop.world[API].remove_queue();
        shop.rest().await;
        shop.world[API].sweep().await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_a_moment_after_its_own_deployment_leaves_the_stage_behind() {
    for (milliseconds, status) in [(0, Status::Attention), (900, Status::Repaired)] {
        let shop = Shop::new().await;
        let tool = shop.terraform();
        let orders = tool.resource("/orders").await;
        let pause = |time| tokio::time::sleep(Duration::from_millis(time));
        shop.next_second().await;
        pause(200).await;
        tool.deploy("prod").await;
        pause(milliseconds).await;
        assert!(tool.put_integration(&orders, "two").await);
        shop.rest().await;
        // In the deployment's own second only the export shows it, and that causes no write.
        assert_eq!(said(&shop.published()), [format!("{status} stage-behind")]);
        assert_eq!(shop.is_current("prod"), status == Status::Repaired);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stack_that_moves_an_untagged_stage_back_is_told_and_a_persons_rollback_is_not() {
    for (agent, told) in [
        (Agent::CloudFormation, &["attention stage-reset"][..]),
        (Agent::AwsCli, &[]),
    ] {
        let shop = Shop::new().await.opted_in(false);
        shop.script().overwrite(&release("two")).await;
        shop.script().deploy("prod").await;
        shop.rest().await;
        shop.actor("deployer", agent).move_to(&shop.first).await;
        shop.rest().await;
        assert_eq!(said(&shop.published()), told);
    }
}

#[tokio::test(start_paused = true)]
async fn old_media_types_that_are_patched_back_are_told_whether_deployed_or_not() {
    for (is_opted_in, deploys) in [(true, true), (false, true), (false, false)] {
        let shop = Shop::of(&with(release("one"), MEDIA_TYPES, json!(["image/png"]))).await;
        let shop = shop.opted_in(is_opted_in);
        let tool = shop.terraform();
        tool.overwrite(&with(release("one"), MEDIA_TYPES, json!(["image/gif"])))
            .await;
        tool.patch("remove", "/binaryMediaTypes/image~1gif", "")
            .await;
        tool.patch("add", "/binaryMediaTypes/image~1png", "").await;
        if deploys {
            tool.deploy("prod").await;
        }
        let told = shop.finding("setting-reverted").await;
        assert!(told.summary.contains("binary media types"), "{told:?}");

        tool.overwrite(&with(release("one"), MEDIA_TYPES, json!(["image/gif"])))
            .await;
        tool.deploy("prod").await;
        shop.rest().await;
        assert_eq!(said(&shop.published()), ["healthy setting-reverted"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_protection_that_the_tool_wiped_and_deployed_is_told_as_lacking_now() {
    let policy = (
        "policy",
        policy_document(1).parse().unwrap(),
        "policy-removed",
    );
    let endpoints = (
        "endpoint-configuration",
        json!({"vpcEndpointIds": ["vpce-1"]}),
        "setting-removed",
    );
    for (key, value, reason) in [policy, endpoints] {
        for is_opted_in in [true, false] {
            let shop = Shop::of(&with(release("one"), key, value.clone()))
                .await
                .opted_in(is_opted_in);
            shop.terraform().overwrite(&release("two")).await;
            shop.terraform().deploy("prod").await;
            let told = shop.finding(reason).await;
            assert!(
                told.summary.contains("prod") && told.summary.contains(" now"),
                "{told:?}"
            );

            shop.world[API]
                .repair(told.resource.as_ref().unwrap(), &[reason])
                .await;
            shop.terraform().deploy("prod").await;
            shop.rest().await;
            assert_eq!(said(&shop.published()), [format!("healthy {reason}")]);
            assert_eq!(shop.world.writes(), NOTHING);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_a_patch_removed_or_put_back_is_no_loss() {
    for op in ["remove", "add"] {
        let shop = Shop::of(&with(release("one"), MEDIA_TYPES, json!(["image/png"]))).await;
        let tool = shop.terraform();
        if op == "add" {
            shop.rest().await;
            tool.patch("add", "/binaryMediaTypes/image~1gif", "").await;
            tool.overwrite(&with(release("two"), MEDIA_TYPES, json!(["image/png"])))
                .await;
            tool.patch("add", "/binaryMediaTypes/image~1gif", "").await;
        } else {
            tool.patch("remove", "/binaryMediaTypes/image~1png", "")
                .await;
            tool.overwrite(&release("two")).await;
        }
        tool.deploy("prod").await;
        shop.rest().await;
        assert_eq!(said(&shop.published()), NOTHING, "{op}");
    }
}

#[tokio::test(start_paused = true)]
async fn no_finding_is_pushed_out_by_250_stages_that_come_and_go() {
    for reason in [
        "rolled-back",
        "change-failed",
        "stage-reset",
        "setting-removed",
        "policy-reverted",
    ] {
        let guarded = |revision| {
            with(
                release("one"),
                "policy",
                policy_document(revision).parse().unwrap(),
            )
        };
        let shop =
            Shop::with_shown_policies(&with(guarded(1), MEDIA_TYPES, json!(["image/png"]))).await;
        shop.world[API].set("AFTERCARE_REST_API_REPAIR", "*/prod");
        let (script, tool) = (shop.script(), shop.terraform());
        match reason {
            "change-failed" => {
                let route = script.add_route("refunds").await;
                script
                    .failing(Fault::BadRequest, script.put_integration(&route, "other"))
                    .await;
                let other = script.resource("/orders").await;
                script
                    .failing(Fault::BadRequest, script.delete_method(&other))
                    .await;
            }
            "setting-removed" => {
                tool.overwrite(&guarded(1)).await;
                tool.deploy("prod").await;
            }
            "policy-reverted" => {
                tool.overwrite(&with(guarded(2), MEDIA_TYPES, json!(["image/png"])))
                    .await;
                tool.patch("replace", "/policy", &policy_document(1)).await;
            }
            _ => {
                script.add_route("refunds").await;
                script.deploy("prod").await;
                shop.rest().await;
                let mover = if reason == "stage-reset" {
                    &tool
                } else {
                    &script
                };
                mover.move_to(&shop.first).await;
            }
        }
        shop.rest().await;
        assert!(said(&shop.published()).contains(&format!("attention {reason}")));

        for number in 0..250 {
            let stage = format!("preview{number}");
            script.deploy(&stage).await;
            let delete = script.user.gateway.delete_stage().rest_api_id(&shop.api);
            delete.stage_name(stage).send().await.unwrap();
            if number % 25 == 0 {
                shop.rest().await;
            }
        }
        shop.rest().await;
        shop.world[API].sweep().await;
        // Once its evidence is forgotten, a hold may name more parts.
        let (told, open) = (said(&shop.published()), format!("attention {reason}"));
        assert!(
            told.is_empty() || told == [open.clone()],
            "{reason}: {told:?}"
        );
        assert!(said(&shop.world[API].check(&shop.api).await).contains(&open));
        assert_eq!(shop.world.writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn a_lagging_export_of_a_stage_that_was_just_deployed_is_no_finding() {
    for was_seen in [true, false] {
        let shop = Shop::unseen(&release("one")).await;
        if was_seen {
            shop.rest().await;
        }
        shop.terraform().overwrite(&release("two")).await;
        wait(3).await;
        shop.terraform().deploy("prod").await;
        let late = shop.world.aws.take_events();
        let lag = Fault::StaleRead(Duration::from_secs(4));
        shop.world.fail("GetExport", lag);
        shop.world[API].sweep().await;
        shop.world.aws.clear_faults();
        shop.world.send(late);
        shop.rest().await;
        assert_eq!(said(&shop.published()), NOTHING);
    }
}
