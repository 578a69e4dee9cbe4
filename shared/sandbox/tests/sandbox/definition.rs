//! The parts of a REST API, and what imports and patches do to them.

use std::sync::{Arc, Mutex};

use aftercare_sandbox::apigateway::Definition;
use aftercare_sandbox::{Agent, Quirks};
use aws_sdk_apigateway::Client;
use aws_sdk_apigateway::config::interceptors::AfterDeserializationInterceptorContextRef;
use aws_sdk_apigateway::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_apigateway::error::BoxError;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::{DeploymentCanarySettings, Op, PatchOperation, PutMode};
use serde_json::{Value, json};

use crate::apigateway::{Pets, replace};
use crate::{last_record, refusal};

/// Keeps an answer's JSON, which the SDK may refuse.
#[derive(Clone, Debug, Default)]
struct Raw(Arc<Mutex<Value>>);

impl Intercept for Raw {
    fn name(&self) -> &'static str {
        "Raw"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        let body = context.response().body().bytes().unwrap();
        *self.0.lock().unwrap() = serde_json::from_slice(body)?;
        Ok(())
    }
}

fn document(mut members: Value) -> Blob {
    members["openapi"] = "3.0.1".into();
    Blob::new(members.to_string())
}

fn operation(integration: Value) -> Value {
    json!({"x-amazon-apigateway-integration": integration})
}

fn patch(op: Op, path: &str, value: &str) -> PatchOperation {
    let patch = PatchOperation::builder().op(op);
    patch.path(path).value(value).build()
}

/// A call on `GET /old`.
macro_rules! on_old {
    ($pets:expr, $call:expr) => {
        $call
            .rest_api_id(&$pets.id)
            .resource_id($pets.resource("/old"))
            .http_method("GET")
    };
}

impl Pets {
    fn live(&self) -> Arc<Definition> {
        self.sandbox.state().apis[&self.id].definition.clone()
    }

    fn resource(&self, path: &str) -> String {
        let state = self.sandbox.state();
        state.apis[&self.id].resource_id(path).unwrap().to_owned()
    }

    /// `GET /old`, as on the wire.
    async fn wire(&self) -> Value {
        let (raw, get) = (Raw::default(), self.client.get_resources());
        let get = get.rest_api_id(&self.id).embed("methods").customize();
        let _ = get.interceptor(raw.clone()).send().await;
        raw.0.lock().unwrap()["item"][1]["resourceMethods"]["GET"].take()
    }

    async fn patch_stage(&self, patch: PatchOperation) {
        let update = self.client.update_stage().rest_api_id(&self.id);
        let update = update.stage_name("prod").patch_operations(patch);
        update.send().await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn empty_imported_and_console_made_templates_are_null() {
    const TEMPLATES: &str = "/methodIntegration/integrationResponses/200/responseTemplates";
    let (pets, null) = (Pets::new().await, json!({"application/json": null}));
    let console = Client::new(&pets.sandbox.config_as("bob", Agent::Console));
    let put = |client: &Client| on_old!(pets, client.put_integration_response()).status_code("200");
    put(&pets.client).send().await.unwrap();
    assert_eq!(pets.wire().await.pointer(TEMPLATES), None);
    let empty = put(&pets.client).response_templates("application/json", "");
    for put in [empty, put(&console)] {
        put.send().await.unwrap();
        assert_eq!(pets.wire().await.pointer(TEMPLATES), Some(&null));
    }

    let get = operation(json!({"type": "mock", "responses": {"default": {"statusCode": 200}}}));
    let body = document(json!({"paths": {"/old": {"get": get}}}));
    pets.put(PutMode::Overwrite, body).await;
    assert_eq!(pets.wire().await.pointer(TEMPLATES), Some(&null));

    let put = pets.client.put_gateway_response().rest_api_id(&pets.id);
    let put = put.response_type("ACCESS_DENIED".into());
    let put = put.response_templates("application/json", "");
    put.send().await.unwrap();
    let (raw, get) = (Raw::default(), pets.client.get_gateway_responses());
    let get = get.rest_api_id(&pets.id).customize();
    let _ = get.interceptor(raw.clone()).send().await;
    assert_eq!(raw.0.lock().unwrap()["item"][0]["responseTemplates"], null);
}

#[tokio::test(start_paused = true)]
async fn a_summary_lists_any_as_seven_methods_or_as_one() {
    let pets = Pets::new().await;
    let any = json!({"x-amazon-apigateway-any-method": operation(json!({"type": "mock"}))});
    let body = document(json!({"paths": {"/all": any}}));
    pets.put(PutMode::Overwrite, body).await;
    let id = pets.deploy().send().await.unwrap().id.unwrap();
    for (any_as_one, count) in [(false, 7), (true, 1)] {
        pets.sandbox.set_quirks(Quirks {
            any_as_one,
            ..Quirks::default()
        });
        let get = pets.client.get_deployment().rest_api_id(&pets.id);
        let got = get.deployment_id(&id).embed("apisummary").send().await;
        assert_eq!(got.unwrap().api_summary.unwrap()["/all"].len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_adds_to_the_settings_and_an_overwrite_wipes_them() {
    let pets = Pets::new().await;
    let update = pets.client.update_rest_api().rest_api_id(&pets.id);
    let update = update
        .patch_operations(patch(Op::Add, "/binaryMediaTypes/image~1png", ""))
        .patch_operations(patch(
            Op::Add,
            "/endpointConfiguration/vpcEndpointIds",
            "vpce-1",
        ))
        .patch_operations(replace("/endpointAccessMode", "STRICT"));
    update.send().await.unwrap();
    let body = document(json!({
        "x-amazon-apigateway-binary-media-types": ["image/gif"],
        "x-amazon-apigateway-endpoint-configuration": {"vpcEndpointIds": ["vpce-2"]},
    }));
    pets.put(PutMode::Merge, body).await;
    assert!(last_record(&pets.sandbox)["responseElements"]["policy"].is_null());
    let get = || pets.client.get_rest_api().rest_api_id(&pets.id).send();
    let api = get().await.unwrap();
    assert_eq!(api.binary_media_types(), ["image/png", "image/gif"]);
    let endpoint = api.endpoint_configuration.unwrap();
    assert_eq!(endpoint.vpc_endpoint_ids(), ["vpce-1", "vpce-2"]);

    pets.put(PutMode::Overwrite, document(json!({}))).await;
    let api = get().await.unwrap();
    assert_eq!(api.binary_media_types, None);
    assert_eq!(api.endpoint_configuration.unwrap().vpc_endpoint_ids, None);
    assert_eq!(pets.live().settings["endpointAccessMode"], "STRICT");
}

#[tokio::test(start_paused = true)]
async fn an_import_warns_and_leaves_out_what_it_does_not_know() {
    let pets = Pets::new().await;
    let route = |sort| json!({"get": operation(json!({"type": sort}))});
    let body = document(json!({"paths": {"/a": route("mock"), "/b": route("mok")}}));
    let put = pets.client.put_rest_api().rest_api_id(&pets.id);
    let put = put.mode(PutMode::Overwrite).body(body);
    let strict = put.clone().fail_on_warnings(true).send().await;
    assert_eq!(refusal(strict), "400 BadRequestException");
    assert_eq!(put.send().await.unwrap().warnings().len(), 1);
    assert!(last_record(&pets.sandbox)["responseElements"]["warnings"].is_array());
    assert_eq!(Vec::from_iter(pets.live().routes().keys()), ["GET /a"]);
}

#[tokio::test(start_paused = true)]
async fn an_overwrite_may_renew_every_id() {
    let pets = Pets::new().await;
    let mut get = operation(json!({"type": "mock"}));
    get["security"] = json!([{"door": []}]);
    let body = document(json!({
        "paths": {"/old": {"get": get}},
        "components": {"securitySchemes": {"door": {"x-amazon-apigateway-authorizer": {"type": "token"}}}},
        "x-amazon-apigateway-request-validators": {"all": {"validateRequestBody": true}},
        "x-amazon-apigateway-request-validator": "all",
    }));
    pets.put(PutMode::Overwrite, body.clone()).await;
    let first = pets.wire().await;
    for import_renews_ids in [false, true] {
        pets.sandbox.set_quirks(Quirks {
            import_renews_ids,
            ..Quirks::default()
        });
        pets.put(PutMode::Overwrite, body.clone()).await;
        let again = pets.wire().await;
        for id in [
            "/authorizerId",
            "/requestValidatorId",
            "/methodIntegration/cacheNamespace",
        ] {
            let is_new = first.pointer(id).unwrap() != again.pointer(id).unwrap();
            assert_eq!(is_new, import_renews_ids, "{id}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_recreated_resource_has_a_new_id() {
    let pets = Pets::new().await;
    let old = pets.resource("/old");
    let delete = pets.client.delete_resource().rest_api_id(&pets.id);
    delete.resource_id(&old).send().await.unwrap();
    let create = pets.client.create_resource().rest_api_id(&pets.id);
    let create = create.parent_id(pets.resource("/")).path_part("old");
    assert_ne!(create.send().await.unwrap().id.unwrap(), old);
}

#[tokio::test(start_paused = true)]
async fn methods_and_integrations_are_patched_in_place() {
    let pets = Pets::new().await;
    let client = &pets.client;
    let create = client.create_authorizer().rest_api_id(&pets.id);
    let door = create.name("door").send().await.unwrap().id.unwrap();
    let update = on_old!(pets, client.update_method());
    let wrong = update
        .clone()
        .patch_operations(replace("/authorizerId", "x"));
    assert_eq!(refusal(wrong.send().await), "400 BadRequestException");
    let update = update
        .patch_operations(replace("/authorizerId", &door))
        .patch_operations(replace("/apiKeyRequired", "true"));
    update.send().await.unwrap();
    let update = on_old!(pets, client.update_integration());
    let update = update.patch_operations(replace("/timeoutInMillis", "500"));
    update.send().await.unwrap();
    let respond = on_old!(pets, client.put_method_response()).status_code("200");
    respond.clone().send().await.unwrap();
    assert_eq!(refusal(respond.send().await), "409 ConflictException");

    let method = pets.wire().await;
    assert_eq!(method["authorizerId"], door);
    assert_eq!(method["apiKeyRequired"], true);
    assert_eq!(method["methodIntegration"]["timeoutInMillis"], 500);
    let delete = client.delete_authorizer().rest_api_id(&pets.id);
    let in_use = delete.authorizer_id(door).send().await;
    assert_eq!(refusal(in_use), "409 ConflictException");
    let delete = on_old!(pets, client.delete_integration());
    delete.send().await.unwrap();
    assert_eq!(pets.wire().await.get("methodIntegration"), None);
}

#[tokio::test(start_paused = true)]
async fn a_model_is_made_once_and_then_patched_and_deleted_by_name() {
    let pets = Pets::new().await;
    let create = pets.client.create_model().rest_api_id(&pets.id).name("Pet");
    create.clone().send().await.unwrap();
    assert_eq!(refusal(create.send().await), "409 ConflictException");
    let update = pets.client.update_model().rest_api_id(&pets.id);
    let update = update
        .model_name("Pet")
        .patch_operations(replace("/schema", "{}"));
    update.clone().send().await.unwrap();
    assert_eq!(pets.live().models["Pet"]["schema"], "{}");
    let delete = pets.client.delete_model().rest_api_id(&pets.id);
    delete.model_name("Pet").send().await.unwrap();
    assert_eq!(refusal(update.send().await), "404 NotFoundException");
}

#[tokio::test(start_paused = true)]
async fn a_canary_reaches_the_stage_only_by_promotion() {
    for (promotion, served) in [
        (None, "GET /old"),
        (Some(Op::Copy), "GET /new"),
        (Some(Op::Replace), "GET /new"),
    ] {
        let pets = Pets::new().await;
        let paths = json!({"/new": {"get": operation(json!({"type": "mock"}))}});
        pets.put(PutMode::Overwrite, document(json!({"paths": paths})))
            .await;
        let deploy = pets.deploy().stage_name("prod");
        let deploy = deploy.canary_settings(DeploymentCanarySettings::builder().build());
        let id = deploy.send().await.unwrap().id.unwrap();
        if let Some(op) = promotion {
            let mut promote = patch(op, "/deploymentId", &id);
            promote.from = Some("/canarySettings/deploymentId".into());
            pets.patch_stage(promote).await;
        }
        pets.patch_stage(patch(Op::Remove, "/canarySettings", ""))
            .await;
        assert_eq!(pets.served(), [served]);
        let state = pets.sandbox.state();
        assert_eq!(state.apis[&pets.id].stages["prod"].canary, None);
    }
}
