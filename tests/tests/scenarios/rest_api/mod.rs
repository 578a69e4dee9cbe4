//! Redeploying stages, and every hold on that.

mod policy;

use aftercare_engine::Outcome;
use aftercare_rules::Status;
use aftercare_sandbox::{Fault, Quirks};
use aftercare_tests::{AFTERCARE, API, User, World, policy_document, said, wait};
use aws_sdk_apigateway::primitives::Blob;
use serde_json::json;

use crate::NOTHING;

const REDEPLOYMENT: [&str; 2] = ["CreateDeployment", "UpdateStage"];

/// An API whose opted-in stage `prod` serves `GET /v1`.
struct Shop {
    world: World,
    api: String,
    prod: String,
    first_deployment: String,
}

impl Shop {
    async fn unseen(policy: Option<u64>) -> Self {
        Self::unseen_in(World::default(), policy).await
    }

    async fn with_a_shown_policy() -> Self {
        let world = World::default();
        world.show_imported_policies();
        Self::unseen_in(world, Some(1)).await
    }

    async fn unseen_in(world: World, policy: Option<u64>) -> Self {
        let api = world.user.import_api(policy).await;
        let prod = format!("{api}/prod");
        let first_deployment = world.user.deploy(&api, "prod").await;
        world.user.scope_api(&prod, "repair").await;
        wait(600).await;
        Self {
            world,
            api,
            prod,
            first_deployment,
        }
    }

    async fn new(policy: Option<u64>) -> Self {
        let shop = Self::unseen(policy).await;
        shop.world.settle().await;
        shop
    }

    async fn put(&self, path: &str, policy: Option<u64>) {
        self.world.user.put_api(&self.api, path, policy).await;
    }

    async fn move_back(&self, user: &User) {
        user.patch_stage(&self.api, "prod", "/deploymentId", &self.first_deployment)
            .await;
    }

    #[track_caller]
    fn assert_serves(&self, path: &str) {
        assert_eq!(
            self.world.served(&self.api, "prod"),
            [format!("GET {path}")]
        );
    }

    /// No event, sweep or plain manual repair gets past the hold.
    async fn assert_held(&self, reason: &str) {
        let (world, before) = (&self.world, self.world.writes());
        world.settle().await;
        world.repeat_events();
        world.settle().await;
        world[API].sweep().await;
        let published = said(&world[API].take_published());
        assert!(
            published.contains(&format!("attention {reason}")),
            "{published:?}"
        );
        world[API].repair(&self.prod, &[]).await;
        world.settle().await;
        assert_eq!(world.writes(), before);
    }

    async fn lift(&self, reason: &str) {
        self.world[API].repair(&self.prod, &[reason]).await;
        self.world.settle().await;
    }

    async fn redeployed(&self) -> Outcome {
        self.put("/v2", None).await;
        self.world.settle().await;
        self.assert_serves("/v2");
        self.world[API].take_published().remove(0)
    }
}

#[tokio::test(start_paused = true)]
async fn ten_changes_make_one_deployment_for_opted_in_stages_with_their_variables_intact() {
    let shop = Shop::new(None).await;
    let Shop { world, api, .. } = &shop;
    world.user.scope_api(api, "repair").await;
    world[API].set("AFTERCARE_REST_API_REPAIR", "shop/beta");
    for stage in ["beta", "frozen"] {
        world.user.deploy(api, stage).await;
    }
    wait(600).await;
    for number in 2..=11 {
        world.run_for(20).await;
        shop.put(&format!("/v{number}"), None).await;
    }
    world.settle().await;
    assert_eq!(
        world.writes(),
        ["CreateDeployment", "UpdateStage", "UpdateStage"]
    );
    for (stage, route) in [
        ("prod", "GET /v11"),
        ("beta", "GET /v11"),
        ("frozen", "GET /v1"),
    ] {
        assert_eq!(world.served(api, stage), [route]);
        assert_eq!(
            world.aws.state().apis[api].stages[stage].variables["colour"],
            "blue"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_deployed_by_itself_sees_no_write() {
    for (late_event_time, pause) in [(false, 0), (true, 0), (false, 1), (false, 45)] {
        let shop = Shop::new(Some(1)).await;
        shop.world.aws.set_quirks(Quirks {
            late_event_time,
            ..Quirks::default()
        });
        shop.put("/v2", Some(1)).await;
        shop.world
            .user
            .patch_api(&shop.api, "/policy", &policy_document(1))
            .await;
        shop.world.run_for(pause).await;
        shop.world.user.deploy(&shop.api, "prod").await;
        shop.world.settle().await;
        shop.world[API].sweep().await;
        assert_eq!(shop.world.writes(), NOTHING);
        assert_eq!(shop.world[API].take_published(), []);
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_just_after_a_deployment_in_the_same_second_is_deployed() {
    let shop = Shop::new(None).await;
    shop.world.user.deploy(&shop.api, "prod").await;
    shop.redeployed().await;
}

#[tokio::test(start_paused = true)]
async fn only_a_patch_that_needs_a_deployment_gets_one() {
    for (path, value, writes) in [
        ("/description", "new", &[][..]),
        ("/apiKeySource", "AUTHORIZER", &REDEPLOYMENT),
    ] {
        let Shop { world, api, .. } = Shop::new(None).await;
        world.user.patch_api(&api, path, value).await;
        world.settle().await;
        assert_eq!(world.writes(), writes);
    }
}

#[tokio::test(start_paused = true)]
async fn an_apis_off_covers_its_stages() {
    let shop = Shop::new(None).await;
    shop.world.user.scope_api(&shop.api, "off").await;
    shop.put("/v2", None).await;
    shop.world.settle().await;
    shop.world[API].repair(&shop.prod, &[]).await;
    assert_eq!(shop.world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_only_reports_a_stage_whose_change_it_never_heard_of() {
    let shop = Shop::new(None).await;
    shop.put("/v2", None).await;
    shop.world.lose_events();
    shop.world[API].sweep().await;
    assert_eq!(
        shop.world[API].take_published()[0].resource.as_ref(),
        Some(&shop.prod)
    );
    assert_eq!(shop.world.writes(), NOTHING);
    for _twice in 0..2 {
        shop.world[API]
            .repair("shop/prod", &["route-removed"])
            .await;
        shop.world.settle().await;
    }
    assert_eq!(shop.world.writes(), REDEPLOYMENT);
}

#[tokio::test(start_paused = true)]
async fn an_ambiguous_api_name_is_an_error() {
    let Shop { world, .. } = Shop::new(None).await;
    let twin = world.user.import_api(None).await;
    let failure = world[API]
        .invoke(json!({"action": "repair", "resource": "shop/prod"}))
        .await;
    assert!(failure.unwrap_err().message.contains(&twin));
}

#[tokio::test(start_paused = true)]
async fn deployments_of_several_apis_are_five_seconds_apart() {
    let world = World::default();
    world[API].set("AFTERCARE_REST_API_REPAIR", "*/prod");
    for _ in 0..4 {
        let api = world.user.import_api(None).await;
        world.user.deploy(&api, "prod").await;
        wait(10).await;
        world.user.put_api(&api, "/v2", None).await;
    }
    world.settle().await;
    let mut writes = world.aws.writes_by(AFTERCARE);
    writes.retain(|call| call.operation == "CreateDeployment");
    assert_eq!(writes.len(), 4);
    assert!(writes.is_sorted_by(|a, b| b.time.duration_since(a.time).as_secs() >= 5));
}

#[tokio::test(start_paused = true)]
async fn a_deployment_is_not_attached_if_the_definition_changed_meanwhile() {
    let shop = Shop::new(Some(1)).await;
    shop.put("/v2", Some(1)).await;
    shop.world.fail("UpdateStage", Fault::Deny);
    shop.world.run_for(90).await;
    assert_eq!(shop.world.writes(), ["CreateDeployment"]);
    shop.put("/v3", None).await;
    shop.world.lose_events();
    shop.world.aws.clear_faults();
    shop.world.settle().await;
    shop.assert_serves("/v1");
}

#[tokio::test(start_paused = true)]
async fn a_canary_holds_its_stage_and_cannot_be_overridden() {
    let shop = Shop::new(None).await;
    shop.world
        .user
        .patch_stage(&shop.api, "prod", "/canarySettings/percentTraffic", "0")
        .await;
    wait(10).await;
    shop.put("/v2", None).await;
    shop.assert_held("canary").await;
    shop.lift("canary").await;
    assert_eq!(shop.world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_rollback_stands_until_an_override_even_if_its_event_is_lost() {
    for its_event_is_lost in [false, true] {
        let shop = Shop::new(None).await;
        shop.redeployed().await;
        wait(20).await;
        shop.move_back(&User::new(&shop.world.aws, "operator"))
            .await;
        if its_event_is_lost {
            shop.world.lose_events();
        }
        shop.assert_held("rolled-back").await;
        shop.lift("rolled-back").await;
        shop.assert_serves("/v2");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tools_reset_belongs_to_its_change_only_within_that_run() {
    for (pause, served) in [(1, "/v3"), (400, "/v1")] {
        let shop = Shop::new(None).await;
        shop.redeployed().await;
        wait(600).await;
        shop.put("/v3", None).await;
        shop.world.run_for(pause).await;
        shop.move_back(&shop.world.user).await;
        shop.world.settle().await;
        shop.assert_serves(served);
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_setting_that_an_event_explains_is_no_rollback() {
    let shop = Shop::new(None).await;
    shop.put("/v2", None).await;
    wait(20).await;
    let operator = User::new(&shop.world.aws, "operator");
    operator
        .patch_stage(&shop.api, "prod", "/variables/colour", "red")
        .await;
    shop.world.settle().await;
    shop.assert_serves("/v2");
}

#[tokio::test(start_paused = true)]
async fn a_failed_change_holds_the_stage_unless_it_was_repeated_with_success() {
    for ending in ["failed", "denied", "repeated"] {
        let shop = Shop::new(None).await;
        shop.put("/v2", None).await;
        wait(3).await;
        if ending == "denied" {
            shop.world.aws.set_faults(|_| Some(Fault::Deny));
        }
        let put = shop
            .world
            .user
            .gateway
            .put_rest_api()
            .rest_api_id(&shop.api);
        put.body(Blob::new("{")).send().await.unwrap_err();
        shop.world.aws.clear_faults();
        wait(3).await;
        if ending == "repeated" {
            shop.put("/v2", None).await;
        } else {
            shop.assert_held("change-failed").await;
            shop.lift("change-failed").await;
        }
        shop.world.settle().await;
        shop.assert_serves("/v2");
    }
}

#[tokio::test(start_paused = true)]
async fn undo_moves_the_stage_back_and_it_is_not_repaired_away() {
    let shop = Shop::new(None).await;
    let repaired = shop.redeployed().await;
    assert_eq!(shop.world.undo(&repaired).await[0].status, Status::Repaired);
    shop.assert_held("rolled-back").await;
    shop.assert_serves("/v1");
}

#[tokio::test(start_paused = true)]
async fn undo_refuses_once_the_stage_has_moved_on() {
    let shop = Shop::new(None).await;
    let repaired = shop.redeployed().await;
    shop.world.user.deploy(&shop.api, "prod").await;
    assert_eq!(
        said(&shop.world.undo(&repaired).await),
        ["attention changed-since"]
    );
    shop.assert_serves("/v2");
}
