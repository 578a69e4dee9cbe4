use std::time::Duration;

use aftercare_sandbox::{ImportPolicy, Quirks, Sandbox};
use aws_sdk_apigateway::Client;
use aws_sdk_apigateway::operation::create_deployment::builders::CreateDeploymentFluentBuilder;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::{
    DeploymentCanarySettings, IntegrationType, Op, PatchOperation, PutMode,
};
use aws_smithy_types::retry::RetryConfig;
use serde_json::{Value, json};

use crate::{last_record, refusal, wait};

const PLAIN: &str = r#"{"Resource":"arn:aws:execute-api:eu-west-1:111122223333:ID/*"}"#;
const ESCAPED: &str = r#"{\"Resource\":\"arn:aws:execute-api:eu-west-1:111122223333:ID\/*\"}"#;

fn body(path: &str, with_policy: bool) -> Blob {
    let integration =
        json!({"type": "http_proxy", "uri": "https://example.com", "httpMethod": "GET"});
    let mut body = json!({"openapi": "3.0.1", "info": {"title": "pets"}, "paths": {path: {"get": {"x-amazon-apigateway-integration": integration}}}});
    if with_policy {
        body["x-amazon-apigateway-policy"] = json!({"Resource": ["execute-api:/*"]});
    }
    Blob::new(body.to_string())
}

pub(crate) fn replace(path: &str, value: &str) -> PatchOperation {
    PatchOperation::builder()
        .op(Op::Replace)
        .path(path)
        .value(value)
        .build()
}

/// An API with a policy, whose stage `prod` serves `GET /old`.
pub(crate) struct Pets {
    pub(crate) sandbox: Sandbox,
    pub(crate) client: Client,
    pub(crate) id: String,
}

impl Pets {
    pub(crate) async fn new() -> Self {
        let sandbox = Sandbox::new();
        let config = sandbox
            .config("alice")
            .into_builder()
            .retry_config(RetryConfig::disabled());
        let client = Client::new(&config.build());
        let id = client
            .import_rest_api()
            .body(body("/old", true))
            .send()
            .await
            .unwrap()
            .id
            .unwrap();
        let pets = Self {
            sandbox,
            client,
            id,
        };
        pets.deploy()
            .stage_name("prod")
            .variables("colour", "blue")
            .send()
            .await
            .unwrap();
        pets
    }

    pub(crate) fn deploy(&self) -> CreateDeploymentFluentBuilder {
        self.client.create_deployment().rest_api_id(&self.id)
    }

    pub(crate) async fn put(&self, mode: PutMode, body: Blob) -> Option<String> {
        self.client
            .put_rest_api()
            .rest_api_id(&self.id)
            .mode(mode)
            .body(body)
            .send()
            .await
            .unwrap()
            .policy
    }

    pub(crate) fn served(&self) -> Vec<String> {
        self.sandbox.state().apis[&self.id]
            .served("prod")
            .unwrap()
            .routes()
            .into_keys()
            .collect()
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_serves_its_snapshot_until_it_is_moved() {
    let pets = Pets::new().await;
    pets.put(PutMode::Overwrite, body("/new", true)).await;
    let deployment = pets.deploy().send().await.unwrap().id.unwrap();
    assert_eq!(pets.served(), ["GET /old"]);
    wait(5).await;
    let patch = replace("/deploymentId", &deployment);
    let stage = pets
        .client
        .update_stage()
        .rest_api_id(&pets.id)
        .stage_name("prod")
        .patch_operations(patch)
        .send()
        .await
        .unwrap();
    assert_eq!(pets.served(), ["GET /new"]);
    assert_eq!(stage.variables().unwrap()["colour"], "blue");
    let updated = stage.last_updated_date().unwrap();
    assert_eq!(
        (
            updated.secs() - stage.created_date().unwrap().secs(),
            updated.subsec_nanos()
        ),
        (5, 0)
    );
    assert_eq!(
        last_record(&pets.sandbox)["requestParameters"]["updateStageInput"]["patchOperations"][0]["value"],
        deployment
    );

    let get = pets
        .client
        .get_deployment()
        .rest_api_id(&pets.id)
        .deployment_id(&deployment);
    assert_eq!(get.clone().send().await.unwrap().api_summary(), None);
    let summary = get
        .embed("apisummary")
        .send()
        .await
        .unwrap()
        .api_summary
        .unwrap();
    assert_eq!(summary["/new"]["GET"].authorization_type(), Some("NONE"));
    let delete = pets
        .client
        .delete_deployment()
        .rest_api_id(&pets.id)
        .deployment_id(deployment);
    assert_eq!(refusal(delete.send().await), "400 BadRequestException");
}

#[tokio::test(start_paused = true)]
async fn a_policy_comes_back_expanded_and_escaped_and_must_go_in_plain() {
    let Pets { client, id, .. } = Pets::new().await;
    assert_eq!(id.len(), 10);
    let shown = client
        .get_rest_api()
        .rest_api_id(&id)
        .send()
        .await
        .unwrap()
        .policy
        .unwrap();
    assert_eq!(shown.replace(&id, "ID"), ESCAPED);
    let patch = client
        .update_rest_api()
        .rest_api_id(&id)
        .patch_operations(replace("/name", "renamed"));
    assert_eq!(
        refusal(
            patch
                .patch_operations(replace("/policy", &shown))
                .send()
                .await
        ),
        "400 BadRequestException"
    );
    let api = client.get_rest_api().rest_api_id(&id).send().await.unwrap();
    assert_eq!(api.name(), Some("pets"), "a refused patch changes nothing");
}

#[tokio::test(start_paused = true)]
async fn only_an_overwrite_clears_a_policy_that_the_body_lacks() {
    let pets = Pets::new().await;
    assert!(
        pets.put(PutMode::Merge, body("/new", false))
            .await
            .is_some()
    );
    assert_eq!(
        pets.put(PutMode::Overwrite, body("/new", false)).await,
        None
    );
    assert!(
        pets.sandbox.state().apis[&pets.id]
            .served("prod")
            .unwrap()
            .policy
            .is_some()
    );
}

#[tokio::test(start_paused = true)]
async fn an_imports_event_shows_the_policy_in_any_of_four_ways() {
    let pets = Pets::new().await;
    for (import_policy, expected) in [
        (ImportPolicy::Plain, Some(PLAIN)),
        (ImportPolicy::Escaped, Some(ESCAPED)),
        (ImportPolicy::Masked, Some("***")),
        (ImportPolicy::Absent, None),
    ] {
        pets.sandbox.set_quirks(Quirks {
            import_policy,
            ..Quirks::default()
        });
        pets.put(PutMode::Overwrite, body("/new", true)).await;
        let record = last_record(&pets.sandbox);
        assert_eq!(
            record["responseElements"]["policy"],
            Value::from(expected.map(|text| text.replace("ID", &pets.id)))
        );
        assert_eq!(
            record["requestParameters"],
            json!({"restApiId": pets.id, "mode": "overwrite", "template": false})
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_deployment_needs_methods_and_their_integrations() {
    let Pets { client, .. } = Pets::new().await;
    let api = client.create_rest_api().name("bare").send().await.unwrap();
    let (id, root) = (api.id().unwrap(), api.root_resource_id().unwrap());
    let deploy = || client.create_deployment().rest_api_id(id).send();
    assert_eq!(refusal(deploy().await), "400 BadRequestException");
    client
        .put_method()
        .rest_api_id(id)
        .resource_id(root)
        .http_method("GET")
        .authorization_type("NONE")
        .send()
        .await
        .unwrap();
    assert_eq!(refusal(deploy().await), "400 BadRequestException");
    let integration = client
        .put_integration()
        .rest_api_id(id)
        .resource_id(root)
        .http_method("GET");
    integration
        .r#type(IntegrationType::Http)
        .integration_http_method("POST")
        .send()
        .await
        .unwrap();
    deploy().await.unwrap();
    let resources = client
        .get_resources()
        .rest_api_id(id)
        .embed("methods")
        .send()
        .await
        .unwrap();
    let method = &resources.items()[0].resource_methods().unwrap()["GET"];
    assert_eq!(
        method.method_integration().unwrap().http_method(),
        Some("POST")
    );
}

#[tokio::test(start_paused = true)]
async fn a_private_api_needs_a_policy_to_deploy() {
    let Pets { client, .. } = Pets::new().await;
    let import = client
        .import_rest_api()
        .parameters("endpointConfigurationTypes", "PRIVATE");
    let id = import
        .body(body("/a", false))
        .send()
        .await
        .unwrap()
        .id
        .unwrap();
    assert_eq!(
        refusal(client.create_deployment().rest_api_id(id).send().await),
        "400 BadRequestException"
    );
}

#[tokio::test(start_paused = true)]
async fn a_canary_blocks_deploying_by_stage_name() {
    let pets = Pets::new().await;
    pets.put(PutMode::Overwrite, body("/new", true)).await;
    let canary = DeploymentCanarySettings::builder()
        .percent_traffic(10.0)
        .build();
    pets.deploy()
        .stage_name("prod")
        .canary_settings(canary)
        .send()
        .await
        .unwrap();
    assert_eq!(
        refusal(pets.deploy().stage_name("prod").send().await),
        "400 BadRequestException"
    );
    assert_eq!(pets.served(), ["GET /old"]);
}

#[tokio::test(start_paused = true)]
async fn an_import_can_be_caught_half_done() {
    let pets = Pets::new().await;
    pets.sandbox.set_quirks(Quirks {
        import_takes: Duration::from_secs(2),
        ..Quirks::default()
    });
    let meanwhile = async {
        wait(1).await;
        pets.deploy().send().await
    };
    let (_, early) = tokio::join!(pets.put(PutMode::Overwrite, body("/new", true)), meanwhile);
    assert_eq!(refusal(early), "409 ConflictException");
    pets.deploy().send().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn lists_page_by_25() {
    let pets = Pets::new().await;
    for _ in 0..25 {
        pets.deploy().send().await.unwrap();
    }
    let pages = pets
        .client
        .get_deployments()
        .rest_api_id(&pets.id)
        .into_paginator()
        .send()
        .try_collect()
        .await
        .unwrap();
    assert_eq!(
        pages
            .iter()
            .map(|page| page.items().len())
            .collect::<Vec<_>>(),
        [25, 1]
    );
}

#[tokio::test(start_paused = true)]
async fn deployments_are_throttled_to_one_in_five_seconds() {
    let pets = Pets::new().await;
    pets.sandbox.set_quirks(Quirks {
        enforce_quotas: true,
        ..Quirks::default()
    });
    pets.deploy().send().await.unwrap();
    wait(4).await;
    assert_eq!(
        refusal(pets.deploy().send().await),
        "429 TooManyRequestsException"
    );
    wait(1).await;
    pets.deploy().send().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_stage_has_tags_of_its_own() {
    let Pets {
        client,
        id,
        sandbox,
    } = Pets::new().await;
    let arn = format!("arn:aws:apigateway:eu-west-1::/restapis/{id}/stages/prod");
    client
        .tag_resource()
        .resource_arn(&arn)
        .tags("a", "1")
        .tags("b", "2")
        .send()
        .await
        .unwrap();
    client
        .untag_resource()
        .resource_arn(&arn)
        .tag_keys("a")
        .send()
        .await
        .unwrap();
    let stages = client.get_stages().rest_api_id(&id).send().await.unwrap();
    assert_eq!(
        stages.item()[0].tags().unwrap().keys().collect::<Vec<_>>(),
        ["b"]
    );
    assert!(sandbox.state().apis[&id].tags.is_empty());
}
