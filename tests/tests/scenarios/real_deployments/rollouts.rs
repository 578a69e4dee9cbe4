//! A run that chose its stages is not overruled.

use super::*;

/// `prod` and `green`, on one definition.
async fn with_green() -> Shop {
    let shop = Shop::new().await;
    shop.terraform().deploy("green").await;
    shop.rest().await;
    shop
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_the_run_left_out_stays_while_the_chosen_one_gets_the_clean_up() {
    for cleans_up in [false, true] {
        let shop = with_green().await;
        let terraform = shop.terraform();
        terraform.overwrite(&release("two")).await;
        terraform.deploy("green").await;
        if cleans_up {
            wait(5).await;
            assert!(
                terraform
                    .delete_method(&terraform.resource("/stock").await)
                    .await
            );
        }
        shop.rest().await;
        assert!(shop.is_current("green"));
        let summary = shop.assert_held("staged-rollout").await;
        assert!(summary.contains("\"green\""), "{summary}");
        shop.assert_needs_override("staged-rollout").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_was_refused_still_shows_which_stage_was_meant() {
    let shop = with_green().await;
    let script = shop.script();
    script.overwrite(&release("two")).await;
    let deploy = script
        .user
        .gateway
        .create_deployment()
        .rest_api_id(&shop.api);
    let deploy = async { deploy.stage_name("green").send().await.is_ok() };
    script.failing(Fault::Throttle, deploy).await;
    shop.rest().await;
    shop.assert_held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn the_reset_of_one_stage_is_no_choice_of_it() {
    let shop = with_green().await;
    for backend in ["two", "three"] {
        shop.terraform().overwrite(&release(backend)).await;
        shop.terraform().move_to(&shop.first).await;
        shop.rest().await;
        assert_eq!(said(&shop.published()), ["repaired stage-behind"; 2]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_the_run_never_attached_is_no_choice() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let deploy = terraform.user.gateway.create_deployment();
    deploy.rest_api_id(&shop.api).send().await.unwrap();
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn moving_a_stage_to_an_older_deployment_is_not_deploying_the_run_to_it() {
    let shop = with_green().await;
    let green = shop.world.aws.state().apis[&shop.api].stages["green"].clone();
    let script = shop.script();
    script.move_to(&green.deployment_id).await;
    wait(5).await;
    script.add_route("reports").await;
    script.deploy("green").await;
    shop.assert_held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_pipeline_may_change_with_one_program_and_choose_its_stage_with_another() {
    let shop = with_green().await;
    shop.terraform().overwrite(&release("two")).await;
    wait(5).await;
    shop.actor("pipeline", Agent::AwsCli).deploy("green").await;
    shop.assert_held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_refused_canary_or_unattached_deployment_is_not_made_good_by_us() {
    for is_canary in [true, false] {
        let shop = Shop::new().await;
        let terraform = shop.terraform();
        terraform.overwrite(&release("two")).await;
        let mut deploy = terraform.user.gateway.create_deployment();
        if is_canary {
            let canary = DeploymentCanarySettings::builder().percent_traffic(10.0);
            deploy = deploy.stage_name("prod").canary_settings(canary.build());
        }
        let deploy = async { deploy.rest_api_id(&shop.api).send().await.is_ok() };
        terraform.failing(Fault::Throttle, deploy).await;
        shop.assert_held("change-failed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_roll_out_from_before_we_listened_is_not_finished_by_an_unrelated_change() {
    let shop = Shop::unseen(&release("one")).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.terraform().deploy("green").await;
    shop.world.lose_events();
    wait(600).await;
    shop.world[API].sweep().await;
    assert_eq!(said(&shop.published()), ["attention definition-differs"]);
    wait(600).await;
    shop.script().add_route("reports").await;
    shop.rest().await;
    assert!(shop.is_current("green"));
    shop.assert_held("unexplained-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_roll_out_shows_on_its_stage_though_its_event_is_lost() {
    let shop = with_green().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let heard = shop.world.aws.take_events();
    wait(5).await;
    terraform.deploy("green").await;
    shop.world.lose_events();
    shop.world.send(heard);
    shop.assert_held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_run_that_gives_every_stage_the_same_deployment_leaves_none_out() {
    let shop = Shop::new().await;
    let script = shop.script();
    script.deploy("test").await;
    let made = script.user.gateway.create_deployment();
    let made = made
        .rest_api_id(&shop.api)
        .send()
        .await
        .unwrap()
        .id
        .unwrap();
    shop.rest().await;
    shop.next_second().await;
    for stage in ["prod", "test"] {
        (script
            .user
            .patch_stage(&shop.api, stage, "/deploymentId", &made))
        .await;
    }
    script.add_route("pay").await;
    shop.rest().await;
    assert_eq!(said(&shop.published()), ["repaired stage-behind"; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_move_whose_event_is_lost_counts_though_its_deployments_event_came() {
    let shop = with_green().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    wait(3).await;
    let made = terraform.user.gateway.create_deployment();
    let made = made
        .rest_api_id(&shop.api)
        .send()
        .await
        .unwrap()
        .id
        .unwrap();
    shop.world.run_for(1).await;
    (terraform
        .user
        .patch_stage(&shop.api, "green", "/deploymentId", &made))
    .await;
    shop.world.lose_events();
    shop.assert_held("staged-rollout").await;

    // The event of a later return to that deployment does not stand in for the lost one.
    shop.script().deploy("green").await;
    shop.rest().await;
    (terraform.user)
        .patch_stage(&shop.api, "green", "/deploymentId", &made)
        .await;
    shop.assert_held("staged-rollout").await;
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_release_after_release_leaves_out_is_told_of_once() {
    let shop = with_green().await;
    for part in ["pay", "refund"] {
        shop.terraform().add_route(part).await;
        shop.terraform().deploy("green").await;
        shop.rest().await;
    }
    let told = shop.published();
    assert_eq!(said(&told), ["attention staged-rollout"]);
    assert_eq!(told[0].severity, aftercare_rules::Severity::Info);
}

#[tokio::test(start_paused = true)]
async fn a_deletion_in_the_second_of_a_deployment_that_has_the_route_answers_for_its_removal() {
    let shop = Shop::new().await;
    let team = shop.actor("team", Agent::Pulumi);
    let invoices = team.add_route("invoices").await;
    shop.assert_published().await;
    shop.next_second().await;
    let tested = team.deploy("test").await;
    team.delete_resource(&invoices).await;
    wait(20).await;
    shop.script().move_to(&tested).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.world
        .user
        .scope_api(&format!("{}/test", shop.api), "off")
        .await;
    let summary = shop.assert_held("staged-rollout").await;
    assert!(summary.contains("(GET /invoices: removed)"), "{summary}");
}
