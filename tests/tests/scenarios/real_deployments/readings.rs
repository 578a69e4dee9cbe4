//! AWS's answers as they really come.

use aftercare_engine::RepairOptions;
use aftercare_tests::AFTERCARE;

use super::*;
use crate::NOTHING;

#[tokio::test(start_paused = true)]
async fn an_api_with_empty_mapping_templates_is_read_and_repaired() {
    let with_templates = |backend| {
        let mut body = release(backend);
        let empty = json!({"statusCode": "200", "responseTemplates": {"application/json": ""}});
        let integration = &mut body["paths"]["/orders"]["get"]["x-amazon-apigateway-integration"];
        integration["responses"] = json!({"default": empty});
        with(body, "gateway-responses", json!({"DEFAULT_4XX": empty}))
    };
    let shop = Shop::of(&with_templates("one")).await;
    let list = shop
        .world
        .user
        .gateway
        .get_resources()
        .rest_api_id(&shop.api);
    assert!(
        list.embed("methods").send().await.is_err(),
        "the SDK can read it now"
    );
    shop.terraform().overwrite(&with_templates("two")).await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn any_is_one_route_however_a_summary_lists_it() {
    for any_as_one in [false, true] {
        let with_any = |backend| {
            let mut body = release(backend);
            let path = &mut body["paths"]["/orders"];
            path["x-amazon-apigateway-any-method"] = path["get"].clone();
            body
        };
        let shop = Shop::of(&with_any("one")).await;
        shop.world.aws.set_quirks(Quirks {
            any_as_one,
            ..Quirks::default()
        });
        shop.terraform().overwrite(&with_any("two")).await;
        shop.assert_published().await;
        shop.terraform().overwrite(&release("two")).await;
        assert!(
            shop.assert_published()
                .await
                .summary
                .contains("(ANY /orders: removed)")
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_endpoints_settings_need_a_deployment() {
    for (op, path, value) in [
        ("add", "/endpointConfiguration/vpcEndpointIds", "vpce-1"),
        ("replace", "/endpointConfiguration/types/EDGE", "REGIONAL"),
        (
            "replace",
            "/securityPolicy",
            "SecurityPolicy_TLS13_2025_EDGE",
        ),
        ("replace", "/endpointAccessMode", "STRICT"),
    ] {
        let shop = Shop::new().await;
        shop.terraform().patch(op, path, value).await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_same_body_again_needs_no_deployment() {
    let shop = Shop::new().await;
    shop.world.aws.set_quirks(Quirks {
        import_renews_ids: true,
        ..Quirks::default()
    });
    shop.terraform().overwrite(&release("one")).await;
    shop.rest().await;
    assert_eq!(shop.world.writes(), NOTHING);
    assert_eq!(shop.published(), []);
}

#[tokio::test(start_paused = true)]
async fn the_tagging_of_an_http_api_is_not_ours() {
    let shop = Shop::new().await;
    shop.world.user.scope_api(&shop.api, "repair").await;
    let mut event = shop.world.aws.take_events().remove(0);
    let arn = "arn:aws:apigateway:eu-west-1::/apis/a1b2c3";
    event["detail"]["requestParameters"] = json!({"resource-arn": arn, "tags": {"a": "b"}});
    assert_eq!(
        said(&shop.world[API].outcomes(event).await),
        ["skipped not-watched"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_definition_that_aws_refuses_is_told_once_and_not_tried_until_it_changes() {
    let shop = Shop::new().await;
    let terraform = shop.terraform();
    terraform.deploy("green").await;
    shop.rest().await;
    let resource = terraform
        .create_resource(&terraform.resource("/").await, "new")
        .await
        .unwrap();
    assert!(terraform.put_method(&resource).await);
    shop.rest().await;
    for _ in 0..3 {
        shop.world[API].sweep().await;
        shop.rest().await;
    }
    let told = shop.published();
    assert_eq!(said(&told), ["attention deploy-refused"]);
    assert!(
        told[0]
            .summary
            .contains("No integration defined for method")
    );
    let tries = || {
        let calls = shop.world.aws.calls().into_iter();
        calls
            .filter(|call| call.caller == AFTERCARE && call.write)
            .count()
    };
    assert_eq!(tries(), 1);
    shop.world[API].repair(&shop.prod, &[]).await;
    assert_eq!(tries(), 2);

    assert!(terraform.put_integration(&resource, "new").await);
    shop.rest().await;
    assert!(shop.is_current("prod") && shop.is_current("green"));
}

#[tokio::test(start_paused = true)]
async fn a_deployment_that_is_throttled_or_in_conflict_waits_and_is_no_failure() {
    for fault in [Fault::Throttle, Fault::Conflict] {
        let shop = Shop::new().await;
        shop.terraform().overwrite(&release("two")).await;
        shop.world.fail("CreateDeployment", fault);
        shop.world.run_for(300).await;
        shop.world.aws.clear_faults();
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_person_sees_every_part_and_consents_to_that_definition_alone() {
    let shop = Shop::new().await;
    let ann = shop.actor("ann", Agent::Console);
    ann.add_route("admin").await;
    shop.rest().await;
    let engine = shop.world[API].engine();
    let preview = RepairOptions {
        preview: true,
        ..RepairOptions::default()
    };
    let shown = engine.repair(&shop.prod, &preview).await.remove(0);
    assert!(
        shown
            .change
            .as_ref()
            .unwrap()
            .after
            .contains("GET /admin: added")
    );

    ann.add_route("debug").await;
    shop.world.lose_events();
    let agreed = RepairOptions {
        approved: Some(shown.plan().to_vec()),
        ..RepairOptions::default()
    };
    let answered = said(&engine.repair(&shop.prod, &agreed).await);
    assert_eq!(answered, ["attention plan-changed"]);
    assert_eq!(shop.world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn responses_validators_and_authorizers_are_parts_of_their_own() {
    for (call, part) in [
        ("response", "gateway response DEFAULT_4XX"),
        ("validator", "validator strict"),
        ("authorizer", "authorizer staff"),
    ] {
        for agent in [Agent::Terraform, Agent::Console] {
            let shop = Shop::new().await;
            let gateway = shop.actor("ann", agent).user.gateway;
            let is_made = match call {
                "response" => {
                    let put = gateway.put_gateway_response().rest_api_id(&shop.api);
                    let put = put.response_type("DEFAULT_4XX".into()).status_code("404");
                    put.send().await.is_ok()
                }
                "validator" => {
                    let create = gateway.create_request_validator().rest_api_id(&shop.api);
                    create.name("strict").send().await.is_ok()
                }
                _ => {
                    let create = gateway.create_authorizer().rest_api_id(&shop.api);
                    let create = create.name("staff").r#type("TOKEN".into());
                    create.send().await.is_ok()
                }
            };
            assert!(is_made, "{call}");
            let summary = match agent {
                Agent::Console => shop.assert_held("console-change").await,
                _ => shop.assert_published().await.summary,
            };
            assert!(summary.contains(&format!("({part}: added)")), "{summary}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_console_edit_that_an_import_overwrote_before_we_looked_holds_nothing() {
    let shop = Shop::new().await;
    let ann = shop.actor("ann", Agent::Console);
    assert!(
        ann.put_integration(&ann.resource("/orders").await, "draft")
            .await
    );
    wait(10).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.assert_published().await;
}
