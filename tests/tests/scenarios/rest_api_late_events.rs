//! We look at an API while the event of its latest change is still on its way.

use aftercare_sandbox::{Fault, Quirks};
use aftercare_tests::{AFTERCARE, API, World, said, wait};

use crate::NOTHING;

/// As Terraform leaves it: deployed in the same second as the import.
async fn deployed_api(world: &World) -> (String, String) {
    let api = world.user.import_api(None).await;
    world.user.put_api(&api, "/v1", None).await;
    let deployment = world.user.deploy(&api, "prod").await;
    world.user.scope_api(&format!("{api}/prod"), "repair").await;
    world.settle().await;
    wait(600).await;
    (api, deployment)
}

#[tokio::test(start_paused = true)]
async fn the_patch_that_opens_an_apply_makes_us_neither_deploy_nor_complain() {
    let world = World::default();
    let (api, _) = deployed_api(&world).await;
    world.user.put_api(&api, "/v2", None).await;
    world.lose_events();
    world.user.patch_api(&api, "/description", "Shop").await;
    world.settle().await;
    assert_eq!(world.writes(), NOTHING);
    assert_eq!(said(&world[API].take_published()), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn a_sweep_during_an_apply_does_not_blame_the_previous_change_and_deploy() {
    let world = World::default();
    let (api, _) = deployed_api(&world).await;
    world.user.put_api(&api, "/v2", None).await;
    world[API].sweep().await;
    assert_eq!(world.writes(), NOTHING);
    world.settle().await;
    assert_eq!(world.served(&api, "prod"), ["GET /v2"]);
}

#[tokio::test(start_paused = true)]
async fn a_stage_reset_that_is_seen_before_its_change_is_not_called_a_rollback() {
    let world = World::default();
    let (api, first) = deployed_api(&world).await;
    world.user.put_api(&api, "/v2", None).await;
    world.settle().await;
    wait(600).await;
    world[API].take_published();

    world.user.put_api(&api, "/v3", None).await;
    let user = &world.user;
    user.patch_stage(&api, "prod", "/deploymentId", &first)
        .await;
    world[API].sweep().await;
    world.settle().await;
    assert_eq!(world.served(&api, "prod"), ["GET /v3"]);
    let published = world[API].take_published();
    assert_eq!(said(&published), ["repaired stage-behind"]);
    let advice = &published[0].next.as_ref().unwrap().text;
    assert!(advice.contains("ignore_changes"), "{advice}");
}

#[tokio::test(start_paused = true)]
async fn a_sweep_in_the_second_after_a_wipe_is_no_baseline() {
    let world = World::default();
    world.aws.set_quirks(Quirks {
        late_event_time: true,
        ..Quirks::default()
    });
    let api = world.user.import_api(Some(1)).await;
    world.user.deploy(&api, "prod").await;
    world.user.scope_api(&format!("{api}/prod"), "repair").await;
    world.lose_events();
    wait(600).await;

    world.user.put_api(&api, "/v2", None).await;
    wait(1).await;
    world[API].sweep().await;
    world.settle().await;
    assert_eq!(world.writes(), NOTHING);
    assert!(said(&world[API].take_published()).contains(&"attention no-baseline".into()));
}

#[tokio::test(start_paused = true)]
async fn our_deployment_is_not_used_if_a_change_came_in_its_second_though_the_api_looks_the_same() {
    let world = World::default();
    let (api, _) = deployed_api(&world).await;
    world.user.put_api(&api, "/v2", None).await;
    world.fail("UpdateStage", Fault::Throttle);
    world.run_for(90).await;
    world.aws.clear_faults();

    let deployed = world.aws.writes_by(AFTERCARE)[0].time;
    world.user.put_api(&api, "/v2", None).await;
    let mut event = world.aws.take_events().pop().unwrap();
    event["detail"]["eventTime"] = format!("{deployed:.0}").into();
    world.send([event]);
    world.settle().await;
    let writes = ["CreateDeployment", "CreateDeployment", "UpdateStage"];
    assert_eq!(world.writes(), writes);
}
