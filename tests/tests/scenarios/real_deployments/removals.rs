//! A route goes only if that was meant.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_body_may_drop_its_own_route_even_if_we_first_look_afterwards() {
    for is_seen in [true, false] {
        let shop = Shop::unseen(&release("one")).await;
        if is_seen {
            shop.rest().await;
        }
        shop.terraform()
            .overwrite(&body(&[("/orders", "one")]))
            .await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn another_teams_route_is_published_and_an_import_that_erases_it_is_not() {
    for by_merge in [false, true] {
        let shop = Shop::new().await;
        let team = shop.actor("payments", Agent::CloudFormation);
        match by_merge {
            true => team.import("merge", &body(&[("/pay", "pay")])).await,
            false => drop(team.add_route("pay").await),
        }
        shop.assert_published().await;
        shop.terraform().overwrite(&release("two")).await;
        let summary = shop.assert_held("route-removed").await;
        assert!(summary.contains("(GET /pay: removed)"), "{summary}");
        shop.terraform().overwrite(&release("three")).await;
        shop.assert_held("route-removed").await;
        shop.assert_needs_override("route-removed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_predates_us_is_not_known_to_be_the_bodys() {
    let shop = Shop::unseen(&release("one")).await;
    shop.world.lose_events();
    shop.world[API].sweep().await;
    wait(10).await;
    shop.terraform()
        .overwrite(&body(&[("/orders", "one")]))
        .await;
    shop.assert_held("route-removed").await;

    shop.terraform().overwrite(&release("two")).await;
    shop.assert_published().await;
    shop.terraform()
        .overwrite(&body(&[("/orders", "two")]))
        .await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_an_import_warned_about_and_dropped_is_held() {
    let shop = Shop::new().await;
    let body = with_a_typo(release("two"));
    shop.terraform().overwrite(&body).await;
    let summary = shop.assert_held("route-removed").await;
    assert!(summary.contains("warnings"), "{summary}");
}

#[tokio::test(start_paused = true)]
async fn a_deleted_resource_names_its_own_routes_and_not_its_childrens() {
    for (path, is_meant) in [("/orders/all", true), ("/orders", false)] {
        let routes = [("/orders", "a"), ("/orders/all", "b"), ("/stock", "c")];
        let shop = Shop::of(&body(&routes)).await;
        let script = shop.script();
        script.delete_resource(&script.resource(path).await).await;
        if is_meant {
            shop.assert_published().await;
        } else {
            let summary = shop.assert_held("route-removed").await;
            assert!(summary.contains("(GET /orders/all: removed)"), "{summary}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_overwrite_erases_only_what_its_own_role_imported_even_if_our_first_look_came_later() {
    let shop = Shop::new().await;
    let team = shop.actor("payments", Agent::Terraform);
    team.overwrite(&body(&[("/pay", "pay")])).await;
    shop.assert_held("route-removed").await;

    let shop = Shop::unseen(&release("one")).await;
    let team = shop.actor("payments", Agent::Terraform);
    team.import("merge", &body(&[("/pay", "pay")])).await;
    shop.assert_published().await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_came_and_went_between_two_looks_was_no_earlier_imports() {
    let shop = Shop::new().await;
    let team = shop.actor("payments", Agent::Pulumi);
    team.add_route("pay").await;
    team.deploy("prod").await;
    shop.world.lose_events();
    wait(5).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn an_import_in_the_second_of_a_deployment_does_not_own_the_route_that_it_erased() {
    let shop = Shop::new().await;
    shop.script().add_route("reports").await;
    wait(3).await;
    shop.script().deploy("prod").await;
    for backend in ["two", "three"] {
        shop.terraform().overwrite(&release(backend)).await;
        wait(3).await;
    }
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_was_erased_and_made_again_between_two_looks_is_still_its_makers() {
    let shop = Shop::new().await;
    shop.script().add_route("reports").await;
    shop.script().deploy("prod").await;
    shop.world.settle().await;
    shop.terraform().overwrite(&release("two")).await;
    wait(10).await;
    shop.script().add_route("reports").await;
    wait(10).await;
    shop.script().deploy("prod").await;
    wait(10).await;
    shop.terraform().overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn any_put_on_a_lost_resource_shows_that_no_import_made_its_route() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let import = shop.world.aws.take_events();
    wait(3).await;
    shop.script().add_route("reports").await;
    let integration = shop.world.aws.take_events().pop();
    shop.world.send(import.into_iter().chain(integration));
    wait(3).await;
    terraform.deploy("prod").await;
    wait(3).await;
    terraform.overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn an_import_just_after_the_look_that_saw_a_route_did_not_make_it() {
    let shop = Shop::new().await;
    shop.script().add_route("reports").await;
    shop.script().deploy("prod").await;
    let late = shop.world.aws.take_events();
    wait(60).await;
    let terraform = shop.terraform();
    let erase = async {
        tokio::time::sleep(std::time::Duration::from_millis(900)).await;
        terraform.overwrite(&release("two")).await;
    };
    tokio::join!(shop.world[API].sweep(), erase);
    shop.world.send(late);
    wait(20).await;
    terraform.overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_was_deleted_and_made_again_is_not_meant_to_go() {
    for pause in [0, 5] {
        let shop = Shop::new().await;
        let script = shop.script();
        let reports = script.add_route("reports").await;
        script.deploy("prod").await;
        shop.rest().await;
        shop.next_second().await;
        script.delete_method(&reports).await;
        wait(pause).await;
        script.put_method(&reports).await;
        script.put_integration(&reports, "reports").await;
        wait(5).await;
        shop.terraform().overwrite(&release("two")).await;
        shop.assert_held("route-removed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_put_of_its_integration_shows_that_no_import_made_a_route_that_we_saw() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("two")).await;
    let import = shop.world.aws.take_events();
    wait(3).await;
    shop.script().add_route("reports").await;
    let integration = shop.world.aws.take_events().pop();
    shop.world.send(import.into_iter().chain(integration));
    wait(3).await;
    terraform.deploy("prod").await;
    shop.rest().await;
    terraform.overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_was_erased_and_merged_in_again_between_two_looks_is_still_its_teams() {
    let shop = Shop::new().await;
    let (terraform, team) = (shop.terraform(), shop.actor("payments", Agent::Pulumi));
    team.import("merge", &body(&[("/pay", "one")])).await;
    shop.assert_published().await;
    terraform.overwrite(&release("two")).await;
    wait(3).await;
    team.import("merge", &body(&[("/pay", "two")])).await;
    shop.assert_published().await;
    terraform.overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn an_import_that_erases_a_route_as_it_is_deployed_is_not_its_maker() {
    let shop = Shop::new().await;
    let team = shop.actor("payments", Agent::AwsCli);
    team.add_route("pay").await;
    shop.assert_published().await;
    team.deploy("prod").await;
    shop.terraform().overwrite(&release("two")).await;
    wait(20).await;
    shop.terraform().overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_whose_resource_was_made_after_an_import_is_not_that_imports() {
    let shop = Shop::new().await;
    let team = shop.actor("payments", Agent::AwsCli);
    shop.terraform().overwrite(&release("two")).await;
    wait(5).await;
    let root = team.resource("/").await;
    let pay = team.create_resource(&root, "pay").await.unwrap();
    let heard = shop.world.aws.take_events();
    assert!(team.put_method(&pay).await && team.put_integration(&pay, "pay").await);
    shop.world.lose_events();
    shop.world.send(heard);
    shop.assert_held("unexplained-change").await;
    shop.world[API].repair(&shop.prod, &[]).await;
    shop.assert_published().await;
    shop.terraform().overwrite(&release("three")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_route_is_not_dropped_by_its_owner_if_anothers_import_may_have_come_last() {
    for other_began_first in [false, true] {
        let shop = Shop::new().await;
        let team = shop.actor("team", Agent::Pulumi);
        team.import("merge", &body(&[("/pay", "pay")])).await;
        shop.assert_published().await;
        if other_began_first {
            shop.terraform().overwrite(&release("two")).await;
        }
        shop.next_second().await;
        team.overwrite(&body(&[("/pay", "pay")])).await;
        shop.terraform().overwrite(&release("three")).await;
        let summary = shop.assert_held("route-removed").await;
        assert!(summary.contains("(GET /pay: removed)"), "{summary}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_route_that_came_and_went_by_name_casts_no_doubt_on_an_imports_removal() {
    let shop = Shop::new().await;
    let tool = shop.terraform();
    let passing = tool.add_route("health").await;
    tool.delete_resource(&passing).await;
    wait(3).await;
    tool.overwrite(&body(&[("/orders", "one")])).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_route_that_its_team_put_back_and_an_import_erased_again_stays_held() {
    let shop = Shop::new().await;
    let (team, tool) = (shop.actor("team", Agent::Pulumi), shop.terraform());
    let billing = body(&[("/billing", "billing")]);
    team.import("merge", &billing).await;
    shop.assert_published().await;
    tool.overwrite(&release("one")).await;
    shop.assert_held("route-removed").await;

    team.import("merge", &billing).await;
    wait(20).await;
    team.deploy("prod").await;
    wait(20).await;
    tool.overwrite(&release("one")).await;
    shop.assert_held("route-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_deletion_that_we_saw_does_not_answer_for_the_route_that_an_import_erased_later() {
    for keeps_resource in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        let reports = script.add_route("reports").await;
        shop.assert_published().await;
        shop.actor("ann", Agent::Console).add_model("Draft").await;
        shop.assert_held("console-change").await;
        match keeps_resource {
            true => assert!(script.delete_method(&reports).await),
            false => script.delete_resource(&reports).await,
        }
        shop.assert_held("console-change").await;
        match keeps_resource {
            true => assert!(script.put_method(&reports).await),
            false => drop(script.add_route("reports").await),
        }
        wait(5).await;
        shop.terraform().overwrite(&release("two")).await;
        shop.assert_held("route-removed").await;
    }
}
