//! A run that died, or that is a person in the console, is not published.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_run_that_dies_of_any_failure_is_held_until_that_call_succeeds() {
    for fault in [
        Fault::Throttle,
        Fault::NotFound,
        Fault::Deny,
        Fault::ServerError,
        Fault::Conflict,
    ] {
        for null_parameters_on_failure in [false, true] {
            let shop = Shop::new().await;
            shop.world.aws.set_quirks(Quirks {
                null_parameters_on_failure,
                ..Quirks::default()
            });
            let terraform = shop.terraform();
            let orders = terraform.resource("/orders").await;
            terraform.add_route("refunds").await;
            wait(2).await;
            terraform
                .failing(fault, terraform.put_integration(&orders, "two"))
                .await;
            let summary = shop.assert_held("change-failed").await;
            assert!(
                summary.contains("(GET /refunds: added). PutIntegration failed"),
                "{summary}"
            );

            shop.script().add_model("Order").await;
            shop.assert_held("change-failed").await;
            assert!(terraform.put_integration(&orders, "two").await);
            shop.assert_published().await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_failure_is_nothing_if_nothing_differs_or_the_run_is_anothers() {
    let shop = Shop::new().await;
    let (script, terraform) = (shop.script(), shop.terraform());
    let orders = script.resource("/orders").await;
    script
        .failing(Fault::Deny, script.put_integration(&orders, "x"))
        .await;
    shop.rest().await;
    assert_eq!(shop.published(), []);

    terraform.add_route("refunds").await;
    script
        .failing(Fault::Deny, script.put_integration(&orders, "x"))
        .await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn one_failure_for_good_is_found_in_a_run_of_any_size_and_its_retried_ones_are_not() {
    for (models, is_backwards, dies) in [
        (25, false, true),
        (25, true, false),
        (900, false, true),
        (900, true, true),
        (900, false, false),
        (900, true, false),
    ] {
        let shop = Shop::new().await;
        let terraform = shop.terraform();
        let orders = terraform.resource("/orders").await;
        if dies {
            terraform
                .failing(Fault::Deny, terraform.put_integration(&orders, "two"))
                .await;
        }
        // The SDK tries each again, with success.
        let mut tries = 0;
        shop.world.aws.set_faults(move |_| {
            tries += 1;
            (tries % 2 == 1).then_some(Fault::Throttle)
        });
        for number in 0..models {
            shop.terraform().add_model(&format!("M{number}")).await;
        }
        shop.world.aws.clear_faults();
        let mut events = shop.world.aws.take_events();
        if is_backwards {
            events.reverse();
        }
        shop.world.send(events);
        shop.rest().await;
        let expected = if dies {
            "attention change-failed"
        } else {
            "repaired stage-behind"
        };
        assert_eq!(
            said(&shop.published()),
            [expected],
            "{models} {is_backwards}"
        );
        let items = shop.world.ledger_items().await;
        assert!(items.iter().all(|item| item.body.len() < 300_000));
    }
}

#[tokio::test(start_paused = true)]
async fn a_script_that_accepts_what_exists_and_goes_on_is_published() {
    let shop = Shop::new().await;
    let script = shop.script();
    let (root, orders) = (script.resource("/").await, script.resource("/orders").await);
    assert_eq!(script.create_resource(&root, "orders").await, None);
    assert!(!script.put_method(&orders).await);
    assert!(script.put_integration(&orders, "two").await);
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn it_has_gone_on_also_when_the_resource_is_deleted_before_we_look() {
    let shop = Shop::new().await;
    let script = shop.script();
    let (root, orders) = (script.resource("/").await, script.resource("/orders").await);
    shop.next_second().await;
    assert_eq!(script.create_resource(&root, "orders").await, None);
    assert!(script.delete_method(&orders).await);
    script.delete_resource(&orders).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_run_that_ends_at_what_exists_or_is_gone_has_died() {
    for deletes in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        let (root, orders) = (script.resource("/").await, script.resource("/orders").await);
        script.add_route("refunds").await;
        let took = match deletes {
            true => script.delete_method(&root).await,
            false => script.put_method(&orders).await,
        };
        assert!(!took);
        shop.assert_held("change-failed").await;
        shop.assert_needs_override("change-failed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_dead_run_stays_held_when_its_notes_are_gone() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    let refunds = terraform.add_route("refunds").await;
    wait(2).await;
    terraform
        .failing(Fault::Throttle, terraform.delete_method(&refunds))
        .await;
    shop.rest().await;
    for number in 0..125 {
        shop.actor(&format!("team{number}"), Agent::Boto3)
            .add_model(&format!("M{number}"))
            .await;
    }
    shop.assert_held("change-failed").await;
    shop.assert_needs_override("change-failed").await;
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_is_held_through_other_runs_until_a_person_names_the_stage() {
    let shop = Shop::new().await;
    shop.actor("ann", Agent::Console).add_route("admin").await;
    let summary = shop.assert_held("console-change").await;
    assert!(summary.contains("GET /admin"), "{summary}");
    shop.terraform().import("merge", &release("two")).await;
    shop.assert_held("console-change").await;

    shop.world[API].repair(&shop.api, &[]).await;
    shop.rest().await;
    assert!(!shop.is_current("prod"));
    shop.world[API].repair(&shop.prod, &[]).await;
    shop.rest().await;
    assert!(shop.is_current("prod"));
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_that_a_pipeline_has_replaced_holds_nothing() {
    for admin in [&[][..], &[("/admin", "guarded")]] {
        let shop = Shop::new().await;
        shop.actor("ann", Agent::Console).add_route("admin").await;
        shop.assert_held("console-change").await;
        let routes = [&[("/orders", "two"), ("/stock", "stock")], admin].concat();
        shop.terraform().overwrite(&body(&routes)).await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_change_that_no_event_accounts_for_does_not_ride_along_with_one_that_does() {
    let shop = Shop::new().await;
    let script = shop.script();
    assert!(
        script
            .put_integration(&script.resource("/stock").await, "unheard")
            .await
    );
    shop.world.lose_events();
    shop.assert_held("definition-differs").await;
    shop.terraform().add_route("refunds").await;
    let summary = shop.assert_held("unexplained-change").await;
    assert!(summary.contains("(GET /stock: integration)"), "{summary}");
    assert!(!summary.contains("unheard"));
}

#[tokio::test(start_paused = true)]
async fn a_hold_names_five_parts_and_counts_the_rest() {
    let shop = Shop::new().await;
    for number in 0..7 {
        shop.actor("ann", Agent::Console)
            .add_model(&format!("M{number}"))
            .await;
    }
    let summary = shop.assert_held("console-change").await;
    assert!(
        summary.contains("model M4: added; and 2 more)"),
        "{summary}"
    );
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_in_the_second_of_anothers_deployment_is_still_tested() {
    let shop = Shop::new().await;
    let ann = shop.actor("ann", Agent::Console);
    let orders = ann.resource("/orders").await;
    shop.terraform().deploy("prod").await;
    assert!(ann.put_integration(&orders, "draft").await);
    shop.rest().await;
    shop.script().add_route("reports").await;
    shop.assert_held("console-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_later_merge_does_not_answer_for_a_route_from_the_second_of_a_deployment() {
    for is_seen in [true, false] {
        let shop = Shop::unseen(&release("one")).await;
        if is_seen {
            shop.rest().await;
        }
        shop.next_second().await;
        shop.terraform().deploy("prod").await;
        shop.actor("ann", Agent::Console).add_route("admin").await;
        wait(90).await;
        let team = shop.actor("payments", Agent::Pulumi);
        team.import("merge", &body(&[("/pay", "pay")])).await;
        let summary = shop.assert_held("console-change").await;
        assert!(summary.contains("(GET /admin: added)"), "{summary}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_teams_call_does_not_make_good_a_failure_that_names_nothing() {
    let shop = Shop::new().await;
    let quirks = Quirks {
        null_parameters_on_failure: true,
        ..Default::default()
    };
    shop.world.aws.set_quirks(quirks);
    let script = shop.script();
    let route = script.add_route("refunds").await;
    wait(2).await;
    script
        .failing(Fault::Throttle, script.put_integration(&route, "other"))
        .await;
    shop.assert_held("change-failed").await;
    shop.terraform().add_route("reports").await;
    shop.assert_held("change-failed").await;
}

#[tokio::test(start_paused = true)]
async fn a_throttled_call_that_was_retried_does_not_hide_a_refused_one_of_its_name() {
    let shop = Shop::new().await;
    let quirks = Quirks {
        null_parameters_on_failure: true,
        ..Default::default()
    };
    shop.world.aws.set_quirks(quirks);
    let script = shop.script();
    let route = script.add_route("refunds").await;
    for fault in [Fault::BadRequest, Fault::Throttle] {
        script
            .failing(fault, script.put_integration(&route, "other"))
            .await;
    }
    assert!(
        script
            .put_integration(&script.resource("/orders").await, "two")
            .await
    );
    shop.assert_held("change-failed").await;
}

#[tokio::test(start_paused = true)]
async fn a_dead_runs_change_in_the_second_of_a_deployment_does_not_ride_along() {
    for is_new in [false, true] {
        let shop = Shop::new().await;
        let script = shop.script();
        let stock = script.resource("/stock").await;
        let route = match is_new {
            true => script.add_route("reports").await,
            false => script.resource("/orders").await,
        };
        script.deploy("prod").await;
        script.put_integration(&route, "half").await;
        script
            .failing(Fault::Deny, script.put_integration(&stock, "half"))
            .await;
        shop.rest().await;
        shop.terraform().add_model("Order").await;
        shop.assert_held("change-failed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_run_deploys_well_after_its_failure_is_deployed() {
    let shop = Shop::new().await;
    let script = shop.script();
    let stock = script.resource("/stock").await;
    script
        .failing(Fault::Deny, script.put_integration(&stock, "half"))
        .await;
    wait(20).await;
    shop.next_second().await;
    script.overwrite(&release("two")).await;
    script.deploy("prod").await;
    shop.rest().await;
    shop.terraform().add_model("Order").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_of_a_new_route_in_the_second_of_a_deployment_does_not_ride_along() {
    let shop = Shop::new().await;
    let reports = shop.script().add_route("reports").await;
    wait(5).await;
    shop.script().deploy("prod").await;
    let ann = shop.actor("ann", Agent::Console);
    ann.put_integration(&reports, "draft").await;
    shop.rest().await;
    shop.terraform().add_model("Order").await;
    shop.assert_held("console-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_in_the_second_of_its_authors_deployment_does_not_ride_along() {
    let shop = Shop::new().await;
    let ann = shop.actor("ann", Agent::Console);
    let orders = ann.resource("/orders").await;
    ann.deploy("prod").await;
    ann.put_integration(&orders, "draft").await;
    shop.rest().await;
    shop.terraform().add_model("Order").await;
    shop.assert_held("console-change").await;
}

#[tokio::test(start_paused = true)]
async fn a_dead_runs_route_that_is_made_again_between_two_looks_is_the_new_runs() {
    let shop = Shop::new().await;
    let script = shop.script();
    let refunds = script.add_route("refunds").await;
    let dying = script.delete_method(&refunds);
    script.failing(Fault::BadRequest, dying).await;
    shop.assert_held("change-failed").await;
    script.delete_resource(&refunds).await;
    script.add_route("refunds").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn only_its_own_roles_merge_makes_good_a_failed_import() {
    let shop = Shop::new().await;
    let script = shop.script();
    let orders = script.resource("/orders").await;
    assert!(script.put_integration(&orders, "half").await);
    let import = script.user.gateway.put_rest_api().rest_api_id(&shop.api);
    let import = import.mode("merge".into()).body(Blob::new("{"));
    assert!(import.send().await.is_err());
    shop.assert_held("change-failed").await;
    let billing = body(&[("/billing", "billing")]);
    shop.terraform().import("merge", &billing).await;
    shop.assert_held("change-failed").await;
    script.import("merge", &billing).await;
    shop.assert_published().await;
}
