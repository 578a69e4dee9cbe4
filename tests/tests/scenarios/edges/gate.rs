use aftercare_tests::{API, IOT, S3, SSM, policy_document, said, wait};

use crate::broken::Broken;

#[tokio::test(start_paused = true)]
async fn a_stopped_repair_keeps_its_advice_but_not_a_command_that_would_not_work() {
    let bucket = Broken::new(S3).await;
    bucket.tag("report").await;
    bucket.world.settle().await;
    let next = bucket.function().take_published().remove(0).next.unwrap();
    assert!(next.text.contains("by hand") && next.text.contains("on-purpose"));

    let Broken { world, .. } = Broken::new(IOT).await;
    world.settle().await;
    world[IOT].set("AFTERCARE_DRY_RUN", "true");
    let mut stopped = world.undo(&world[IOT].take_published()[0]).await;
    let next = stopped.remove(0).next.unwrap();
    assert!(next.text.starts_with("To turn repairs on") && next.command.is_none());
}

#[tokio::test(start_paused = true)]
async fn an_opt_in_during_the_settle_time_is_in_time() {
    for kind in [SSM, API, S3] {
        let broken = Broken::new(kind).await;
        broken.tag("report").await;
        broken.world.run_for(20).await;
        broken.tag("repair").await;
        broken.world.settle().await;
        broken.assert_repaired_once();
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_is_off_does_not_hold_its_neighbour() {
    let broken = Broken::new(API).await;
    let user = aftercare_tests::User::new(&broken.world.aws, "developer");
    let api = broken.name.trim_end_matches("/prod");
    user.deploy(api, "dev").await;
    user.scope_api(&format!("{api}/dev"), "off").await;
    broken.world.settle().await;
    broken.assert_repaired_once();
}

#[tokio::test(start_paused = true)]
async fn an_override_on_a_stage_restores_the_policy_of_an_api_that_was_passed_over() {
    let Broken { world, name, .. } = Broken::new(API).await;
    let (user, api) = (&world.user, name.trim_end_matches("/prod"));
    world.show_imported_policies();
    user.put_api(api, "/v3", Some(1)).await;
    wait(30).await;
    user.put_api(api, "/v4", Some(2)).await;
    user.patch_api(api, "/policy", &policy_document(1)).await;
    world.settle().await;
    let repaired = world[API].repair(&name, &["policy-reverted"]).await;
    assert!(said(&repaired).contains(&"repaired policy-reverted".into()));
}
