//! Someone changes the API while we deploy it.

use aftercare_sandbox::Call;
use aftercare_tests::policy_document;

use super::*;

impl Shop {
    /// Makes `change` just after our next `operation`, while the functions are at work.
    async fn just_after(&self, operation: &'static str, change: impl Future<Output = ()>) {
        let stall = Fault::StallAfter(Duration::from_millis(20));
        self.world.fail(operation, stall);
        let disturb = async {
            while !self.world.writes().contains(&operation) {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            change.await;
        };
        tokio::join!(self.world.settle(), disturb);
    }

    /// Makes `change`, and has a second instance of the function take its event at once.
    async fn heard(&self, change: impl Future<Output = ()>) {
        change.await;
        self.world.send(self.world.aws.take_events());
        self.world[API].poll().await;
    }

    /// The deployments that we made, oldest first, each with its time.
    fn ours(&self) -> Vec<(jiff::Timestamp, String)> {
        let state = self.world.aws.state();
        let all = state.apis[&self.api].deployments.iter();
        let ours = all.filter(|(_, made)| made.description.is_some());
        let mut ours = Vec::from_iter(ours.map(|(id, made)| (made.created, id.clone())));
        ours.sort();
        ours
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_on_a_deployment_that_we_abandoned_lacks_the_change_that_disturbed_it() {
    let shop = Shop::new().await;
    let script = shop.script();
    shop.terraform().overwrite(&release("two")).await;
    (shop.just_after("CreateDeployment", script.add_model("Order"))).await;
    shop.assert_published().await;

    script.move_to(&shop.ours()[0].1).await;
    let summary = shop.assert_held("rolled-back").await;
    assert!(summary.contains("Order"), "{summary}");
}

#[tokio::test(start_paused = true)]
async fn it_lacks_an_import_too_although_our_look_before_that_is_dropped() {
    for milliseconds in [0, 250, 500, 750] {
        let shop = Shop::unseen(&release("one")).await;
        let (tool, script) = (shop.terraform(), shop.script());
        let limited = with(release("two"), "minimum-compression-size", json!(1024));
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        tool.overwrite(&release("two")).await;
        let change = shop.heard(tool.overwrite(&limited));
        shop.just_after("CreateDeployment", change).await;
        shop.assert_published().await;

        script.move_to(&shop.ours()[0].1).await;
        let summary = shop.assert_held("rolled-back").await;
        assert!(summary.contains("compression"), "{summary}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_disturbance_that_we_hear_of_costs_one_settle_time() {
    let shop = Shop::new().await;
    shop.terraform().overwrite(&release("two")).await;
    let script = shop.script();
    let change = shop.heard(script.add_model("Order"));
    shop.just_after("CreateDeployment", change).await;
    shop.assert_published().await;
    let ours = shop.ours();
    let waited = ours[1].0.duration_since(ours[0].0).as_secs();
    assert!((60..70).contains(&waited), "{waited}");
}

#[tokio::test(start_paused = true)]
async fn a_move_that_we_died_before_recording_can_still_be_rolled_back() {
    let shop = Shop::new().await;
    let (world, script) = (&shop.world, shop.script());
    let spare = script.user.gateway.create_deployment();
    let spare = spare.rest_api_id(&shop.api).send().await.unwrap().id;
    shop.rest().await;
    shop.terraform().overwrite(&release("two")).await;
    world.fail("UpdateStage", Fault::HangAfter);
    while !shop.is_current("prod") {
        world.run_for(1).await;
    }
    world.aws.set_faults(|_| None);
    script.move_to(&spare.unwrap()).await;
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn our_restore_does_not_answer_for_a_policy_that_replaced_it_before_any_look() {
    for (is_heard, hold) in [(true, "console-change"), (false, "unexplained-change")] {
        let shop = Shop::with_shown_policies(&guarded(1)).await;
        let (terraform, ann) = (shop.terraform(), shop.actor("ann", Agent::Console));
        terraform.overwrite(&guarded(2)).await;
        (terraform.patch("replace", "/policy", &policy_document(1))).await;
        let mut has_written = false;
        shop.world.aws.set_faults(move |call| {
            has_written |= call.operation == "UpdateRestApi";
            (has_written && call.operation == "GetResources").then_some(Fault::Throttle)
        });
        shop.world.run_for(100).await;
        assert_eq!(shop.world.writes(), ["UpdateRestApi"]);
        ann.patch("replace", "/policy", &policy_document(3)).await;
        if !is_heard {
            shop.world.lose_events();
        }
        shop.world.aws.clear_faults();
        shop.script().add_model("Order").await;
        shop.assert_held(hold).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_that_a_half_made_route_caused_is_not_held_against_the_definition() {
    let shop = Shop::new().await;
    let script = shop.script();
    let root = script.resource("/").await;
    shop.terraform().overwrite(&release("two")).await;
    let slow = Fault::StallBefore(Duration::from_secs(5));
    shop.world.fail("CreateDeployment", slow);
    tokio::join!(shop.world.settle(), async {
        wait(65).await;
        let half = script.create_resource(&root, "half").await.unwrap();
        assert!(script.put_method(&half).await);
        wait(20).await;
        script.delete_resource(&half).await;
    });
    shop.rest().await;
    let refused = |call: &Call| call.operation == "CreateDeployment" && call.error.is_some();
    assert!(shop.world.aws.calls().iter().any(refused));
    assert!(shop.is_current("prod"), "{:#?}", shop.published());
}

#[tokio::test(start_paused = true)]
async fn a_refusal_just_after_our_restore_of_the_policy_is_told_once() {
    for milliseconds in [0, 500] {
        let shop = Shop::with_shown_policies(&guarded(1)).await;
        let terraform = shop.terraform();
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        terraform.overwrite(&guarded(2)).await;
        (terraform.patch("replace", "/policy", &policy_document(1))).await;
        shop.world.fail("CreateDeployment", Fault::BadRequest);
        shop.rest().await;
        let told = said(&shop.published());
        assert_eq!(
            told,
            ["repaired policy-reverted", "attention deploy-refused"]
        );
    }
}
