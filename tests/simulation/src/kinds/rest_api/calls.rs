//! One user's calls on the API. A call that must succeed panics if it does not.

use std::collections::BTreeMap;

use aftercare_sandbox::{Agent, Sandbox, State};
use aftercare_tests::{User, policy_document};
use aws_sdk_apigateway::operation::create_deployment::builders::CreateDeploymentFluentBuilder;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::{Op, PatchOperation, PutMode};
use serde_json::{Value, json};

use super::facts::{COMPRESSION, MEDIA_TYPES, api};

pub(super) struct Caller {
    pub(super) name: &'static str,
    pub(super) user: User,
    aws: Sandbox,
    api: String,
}

/// A team's OpenAPI document.
#[derive(Clone, Default)]
pub(super) struct Body {
    /// Each path, with the revision of its backend.
    pub(super) routes: BTreeMap<String, u64>,
    pub(super) policy: Option<u64>,
    /// The path whose integration has a mistyped `type`.
    pub(super) typo: Option<String>,
    /// AWS gives each of these a null template.
    pub(super) has_responses: bool,
}

fn backend(revision: u64) -> String {
    format!("https://example.com/r{revision}")
}

pub(super) fn patch(op: Op, path: &str, value: &str) -> PatchOperation {
    let patch = PatchOperation::builder().op(op);
    patch.path(path).value(value).build()
}

impl Body {
    pub(super) fn to_blob(&self) -> Blob {
        let mut body = json!({"openapi": "3.0.1", "info": {"title": "shop"}});
        for (path, revision) in &self.routes {
            let is_mistyped = self.typo.as_ref() == Some(path);
            let sort = if is_mistyped { "htp" } else { "http_proxy" };
            let mut integration =
                json!({"type": sort, "uri": backend(*revision), "httpMethod": "GET"});
            if self.has_responses {
                integration["responses"] = json!({"default": {"statusCode": "200"}});
            }
            body["paths"][path]["get"]["x-amazon-apigateway-integration"] = integration;
        }
        if let Some(revision) = self.policy {
            body["x-amazon-apigateway-policy"] =
                policy_document(revision).parse::<Value>().unwrap();
        }
        Blob::new(body.to_string())
    }
}

/// A call on `GET path`.
macro_rules! on_route {
    ($caller:expr, $operation:ident, $path:expr) => {
        ($caller.user.gateway.$operation().rest_api_id($caller.api()))
            .set_resource_id($caller.resource($path))
            .http_method("GET")
    };
}

impl Caller {
    pub(super) fn new(aws: &Sandbox, api: &str, name: &'static str, agent: Agent) -> Self {
        let (user, aws) = (User::with(aws, name, agent), aws.clone());
        Self {
            name,
            user,
            aws,
            api: api.into(),
        }
    }

    pub(super) fn api(&self) -> String {
        self.api.clone()
    }

    /// The account, without the other API.
    pub(super) fn state(&self) -> State {
        let mut state = self.aws.state();
        state.apis.retain(|id, _| *id == self.api);
        state
    }

    pub(super) fn resource(&self, path: &str) -> Option<String> {
        api(&self.state()).resource_id(path).map(Into::into)
    }

    pub(super) async fn import(&self, body: &Body, mode: PutMode) {
        let put = self.user.gateway.put_rest_api().rest_api_id(self.api());
        put.mode(mode).body(body.to_blob()).send().await.unwrap();
    }

    /// As many scripts do, it goes on if the resource or the method exists already.
    pub(super) async fn put_route(&self, path: &str, revision: u64) {
        let create = self.user.gateway.create_resource().rest_api_id(self.api());
        let create = create.set_parent_id(self.resource("/"));
        let _ = create.path_part(&path[1..]).send().await;
        let method = on_route!(self, put_method, path).authorization_type("NONE");
        let _ = method.send().await;
        let put = on_route!(self, put_integration, path).r#type("HTTP_PROXY".into());
        let put = put.integration_http_method("GET").uri(backend(revision));
        put.send().await.unwrap();
    }

    /// Adds the route, or gives it a new backend. Returns the name of that part.
    pub(super) async fn edit_route(&self, path: &str, revision: u64) -> String {
        if self.resource(path).is_none() {
            self.put_route(path, revision).await;
        } else {
            let uri = patch(Op::Replace, "/uri", &backend(revision));
            let update = on_route!(self, update_integration, path).patch_operations(uri);
            update.send().await.unwrap();
        }
        format!("GET {path}")
    }

    /// Returns the name of that part, if there was one.
    pub(super) async fn delete_route(&self, path: &str) -> Option<String> {
        let delete = self.user.gateway.delete_resource().rest_api_id(self.api());
        let delete = delete.resource_id(self.resource(path)?);
        delete.send().await.unwrap();
        Some(format!("GET {path}"))
    }

    pub(super) async fn add_response(&self, path: &str) -> bool {
        let put = on_route!(self, put_integration_response, path).status_code("200");
        put.send().await.is_ok()
    }

    pub(super) async fn add_model(&self, name: &str) -> bool {
        let create = self.user.gateway.create_model().rest_api_id(self.api());
        let create = create.name(name).content_type("application/json");
        create.schema("{}").send().await.is_ok()
    }

    pub(super) async fn protect_route(&self, path: &str, authorizer: &str) {
        let create = self
            .user
            .gateway
            .create_authorizer()
            .rest_api_id(self.api());
        let created = create.name(authorizer).r#type("TOKEN".into()).send().await;
        let update = on_route!(self, update_method, path)
            .patch_operations(patch(Op::Replace, "/authorizationType", "CUSTOM"))
            .patch_operations(patch(
                Op::Replace,
                "/authorizerId",
                created.unwrap().id().unwrap(),
            ));
        update.send().await.unwrap();
    }

    /// Turns one of the settings on or off.
    pub(super) async fn set(&self, setting: &str, is_on: bool) {
        let op = if is_on { Op::Add } else { Op::Remove };
        let patch = match setting {
            COMPRESSION => patch(Op::Replace, setting, if is_on { "1024" } else { "" }),
            MEDIA_TYPES => patch(op, "/binaryMediaTypes/image~1png", ""),
            _ => patch(op, setting, "vpce-0a1b2c3d"),
        };
        let update = self.user.gateway.update_rest_api().rest_api_id(self.api());
        update.patch_operations(patch).send().await.unwrap();
    }

    pub(super) async fn set_policy(&self, policy: &str) {
        self.user.patch_api(&self.api(), "/policy", policy).await;
    }

    pub(super) fn deployment(&self) -> CreateDeploymentFluentBuilder {
        self.user
            .gateway
            .create_deployment()
            .rest_api_id(self.api())
    }

    pub(super) async fn patch_stage(&self, stage: &str, patch: PatchOperation) {
        let update = self.user.gateway.update_stage().rest_api_id(self.api());
        let update = update.stage_name(stage).patch_operations(patch);
        update.send().await.unwrap();
    }

    pub(super) async fn move_stage(&self, stage: &str, deployment: &str) {
        let patch = patch(Op::Replace, "/deploymentId", deployment);
        self.patch_stage(stage, patch).await;
    }
}
