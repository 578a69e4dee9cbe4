//! Deployments that roll back, die half way, share an API, and run under CloudFormation.

mod deployed_losses;
mod disturbances;
mod failed_runs;
mod first_looks;
mod gateway_responses;
mod lagging_reads;
mod late_events;
mod overwritten;
mod policy_reverts;
mod readings;
mod removals;
mod resets;
mod rollbacks;
mod rollouts;
mod settings;
mod silent_misses;
mod stacks;
mod ties;
mod unclear_rollbacks;
mod unseen_releases;

use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_sandbox::apigateway::Definition;
use aftercare_sandbox::{Agent, Fault, Quirks};
use aftercare_tests::{API, User, World, said, wait};
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::{DeploymentCanarySettings, IntegrationType, PatchOperation};
use serde_json::{Value, json};

/// An OpenAPI body. Each route is `GET path`, with a backend.
fn body(routes: &[(&str, &str)]) -> Value {
    let mut body = json!({"openapi": "3.0.1", "info": {"title": "shop"}, "paths": {}});
    for (path, backend) in routes {
        let uri = format!("https://{backend}.example.com");
        let integration = json!({"type": "http_proxy", "uri": uri, "httpMethod": "GET"});
        body["paths"][path] = json!({"get": {"x-amazon-apigateway-integration": integration}});
    }
    body
}

/// The body that the API starts with, with another backend for `/orders`.
fn release(backend: &str) -> Value {
    body(&[("/orders", backend), ("/stock", "stock")])
}

fn with(mut body: Value, key: &str, value: Value) -> Value {
    body[format!("x-amazon-apigateway-{key}")] = value;
    body
}

/// The first body, with this revision of the policy as a string.
fn guarded(revision: u64) -> Value {
    with(
        release("one"),
        "policy",
        aftercare_tests::policy_document(revision).into(),
    )
}

/// An import warns of `/stock`, and leaves it out.
fn with_a_typo(mut body: Value) -> Value {
    body["paths"]["/stock"]["get"]["x-amazon-apigateway-integration"]["type"] = "htp".into();
    body
}

fn patch(op: &str, path: &str, value: &str) -> PatchOperation {
    let patch = PatchOperation::builder().op(op.into());
    patch.path(path).value(value).build()
}

/// An API that Terraform imported and deployed, whose stages are all opted in.
struct Shop {
    world: World,
    api: String,
    prod: String,
    /// The deployment in Terraform's state.
    first: String,
}

/// Somebody at work on the API.
struct Actor<'a> {
    shop: &'a Shop,
    user: User,
}

impl Shop {
    async fn new() -> Self {
        Self::of(&release("one")).await
    }

    async fn of(body: &Value) -> Self {
        let shop = Self::unseen(body).await;
        shop.rest().await;
        assert_eq!(said(&shop.published()), crate::NOTHING);
        shop
    }

    async fn with_shown_policies(body: &Value) -> Self {
        let world = World::default();
        world.show_imported_policies();
        let shop = Self::unseen_in(world, body).await;
        shop.rest().await;
        shop
    }

    async fn in_stack() -> Self {
        let shop = Self::new().await;
        shop.world.aws.set_stack_status("shop", "CREATE_COMPLETE");
        assert!(shop.world.aws.put_api_in_stack(&shop.api, "shop"));
        wait(600).await;
        shop
    }

    /// None of its events has been delivered yet.
    async fn unseen(body: &Value) -> Self {
        Self::unseen_in(World::default(), body).await
    }

    async fn unseen_in(world: World, body: &Value) -> Self {
        world[API].set("AFTERCARE_REST_API_REPAIR", "*,*/*");
        let import = world.user.gateway.import_rest_api();
        let import = import.body(Blob::new(body.to_string())).send().await;
        let api = import.unwrap().id.unwrap();
        let mut shop = Self {
            prod: format!("{api}/prod"),
            first: String::new(),
            world,
            api,
        };
        shop.first = shop.terraform().user.deploy(&shop.api, "prod").await;
        wait(600).await;
        shop
    }

    fn actor(&self, name: &str, agent: Agent) -> Actor<'_> {
        let user = User::with(&self.world.aws, name, agent);
        Actor { shop: self, user }
    }

    fn terraform(&self) -> Actor<'_> {
        self.actor("pipeline", Agent::Terraform)
    }

    fn script(&self) -> Actor<'_> {
        self.actor("script", Agent::AwsCli)
    }

    /// A person changes a route's backend in the console, and the event is lost.
    async fn draft_unheard(&self, path: &str) {
        let ann = self.actor("ann", Agent::Console);
        let resource = ann.resource(path).await;
        assert!(ann.put_integration(&resource, "draft").await);
        self.world.lose_events();
    }

    /// Lets everything be heard and done, and ends every run.
    async fn rest(&self) {
        self.world.settle().await;
        wait(600).await;
    }

    /// Waits until a second has just begun, so that the next few calls share it.
    async fn next_second(&self) {
        let left = 1000 - self.world.aws.now().as_millisecond() % 1000;
        tokio::time::sleep(Duration::from_millis(left as u64)).await;
    }

    /// Terraform imports the body, and a sweep reads the API half way through.
    async fn sweep_during_import(&self, mode: &str, body: &Value) {
        self.world.aws.set_quirks(Quirks {
            import_takes: Duration::from_secs(10),
            ..Quirks::default()
        });
        let sweep = async {
            wait(3).await;
            self.world[API].sweep().await;
        };
        let terraform = self.terraform();
        tokio::join!(terraform.import(mode, body), sweep);
    }

    async fn until_we_call(&self, operation: &str) {
        while !self.world.writes().contains(&operation) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    }

    fn published(&self) -> Vec<Outcome> {
        self.world[API].take_published()
    }

    fn served(&self, stage: &str) -> Definition {
        let state = self.world.aws.state();
        state.apis[&self.api].served(stage).unwrap().clone()
    }

    fn is_current(&self, stage: &str) -> bool {
        self.served(stage) == *self.world.aws.state().apis[&self.api].definition
    }

    /// The ordinary case: published, with no word but that.
    async fn assert_published(&self) -> Outcome {
        self.rest().await;
        let mut published = self.published();
        published.retain(|outcome| outcome.status != aftercare_rules::Status::Healthy);
        assert_eq!(
            said(&published),
            ["repaired stage-behind"],
            "{published:#?}"
        );
        assert!(self.is_current("prod"));
        published.remove(0)
    }

    /// No event, duplicate or sweep gets `prod` past the hold. Returns its summary.
    async fn assert_held(&self, reason: &str) -> String {
        let (world, writes) = (&self.world, self.world.writes());
        world.settle().await;
        world.repeat_events();
        world.settle().await;
        world[API].sweep().await;
        self.rest().await;
        assert_eq!(world.writes(), writes, "{:#?}", self.published());
        let mut checked = world[API].check(&self.prod).await;
        checked.retain(|outcome| outcome.resource.as_ref() == Some(&self.prod));
        assert_eq!(
            said(&checked),
            [format!("attention {reason}")],
            "{checked:#?}"
        );
        self.published();
        checked.remove(0).summary
    }

    /// Naming the stage is not enough, and naming the hold is.
    async fn assert_needs_override(&self, reason: &str) {
        for (overrides, is_current) in [(&[][..], false), (&[reason], true)] {
            self.world[API].repair(&self.prod, overrides).await;
            self.rest().await;
            assert_eq!(self.is_current("prod"), is_current, "{overrides:?}");
        }
        self.published();
    }
}

impl Actor<'_> {
    async fn import(&self, mode: &str, body: &Value) {
        let put = self.user.gateway.put_rest_api().rest_api_id(&self.shop.api);
        let put = put.mode(mode.into()).body(Blob::new(body.to_string()));
        put.send().await.unwrap();
    }

    async fn overwrite(&self, body: &Value) {
        self.import("overwrite", body).await;
    }

    async fn patch(&self, op: &str, path: &str, value: &str) {
        let update = self
            .user
            .gateway
            .update_rest_api()
            .rest_api_id(&self.shop.api);
        update
            .patch_operations(patch(op, path, value))
            .send()
            .await
            .unwrap();
    }

    async fn resource(&self, path: &str) -> String {
        let list = self
            .user
            .gateway
            .get_resources()
            .rest_api_id(&self.shop.api);
        let resources = list.limit(500).send().await.unwrap().items.unwrap();
        let found = resources
            .into_iter()
            .find(|found| found.path() == Some(path));
        found.unwrap().id.unwrap()
    }

    async fn create_resource(&self, parent: &str, part: &str) -> Option<String> {
        let create = self
            .user
            .gateway
            .create_resource()
            .rest_api_id(&self.shop.api);
        create
            .parent_id(parent)
            .path_part(part)
            .send()
            .await
            .ok()?
            .id
    }

    /// Whether AWS took it, as below.
    async fn put_method(&self, resource: &str) -> bool {
        let put = self.user.gateway.put_method().rest_api_id(&self.shop.api);
        let put = put.resource_id(resource).http_method("GET");
        put.authorization_type("NONE").send().await.is_ok()
    }

    async fn put_integration(&self, resource: &str, backend: &str) -> bool {
        let put = self
            .user
            .gateway
            .put_integration()
            .rest_api_id(&self.shop.api);
        let put = put.resource_id(resource).http_method("GET");
        let put = put
            .r#type(IntegrationType::HttpProxy)
            .integration_http_method("GET");
        put.uri(format!("https://{backend}.example.com"))
            .send()
            .await
            .is_ok()
    }

    async fn delete_method(&self, resource: &str) -> bool {
        let delete = self
            .user
            .gateway
            .delete_method()
            .rest_api_id(&self.shop.api);
        delete
            .resource_id(resource)
            .http_method("GET")
            .send()
            .await
            .is_ok()
    }

    async fn delete_resource(&self, resource: &str) {
        let delete = self.user.gateway.delete_resource();
        let delete = delete.rest_api_id(&self.shop.api).resource_id(resource);
        delete.send().await.unwrap();
    }

    /// Adds `GET /part`, and returns its resource.
    async fn add_route(&self, part: &str) -> String {
        let root = self.resource("/").await;
        let resource = self.create_resource(&root, part).await.unwrap();
        assert!(self.put_method(&resource).await && self.put_integration(&resource, part).await);
        resource
    }

    async fn add_model(&self, name: &str) {
        let create = self.user.gateway.create_model().rest_api_id(&self.shop.api);
        let create = create
            .name(name)
            .content_type("application/json")
            .schema("{}");
        create.send().await.unwrap();
    }

    async fn put_response(&self) {
        let put = self.user.gateway.put_gateway_response();
        let put = put.rest_api_id(&self.shop.api).status_code("400");
        put.response_type("DEFAULT_4XX".into())
            .send()
            .await
            .unwrap();
    }

    async fn delete_response(&self) {
        let delete = self.user.gateway.delete_gateway_response();
        let delete = delete.rest_api_id(&self.shop.api);
        delete
            .response_type("DEFAULT_4XX".into())
            .send()
            .await
            .unwrap();
    }

    /// One call that goes wrong on every try.
    async fn failing(&self, fault: Fault, call: impl Future<Output = bool>) {
        self.shop.world.aws.set_faults(move |_| Some(fault));
        assert!(!call.await);
        self.shop.world.aws.clear_faults();
    }

    async fn deploy(&self, stage: &str) -> String {
        self.user.deploy(&self.shop.api, stage).await
    }

    async fn move_to(&self, deployment: &str) {
        self.patch_stage(patch("replace", "/deploymentId", deployment))
            .await;
    }

    async fn patch_stage(&self, patch: PatchOperation) {
        let update = self.user.gateway.update_stage().rest_api_id(&self.shop.api);
        update
            .stage_name("prod")
            .patch_operations(patch)
            .send()
            .await
            .unwrap();
    }

    async fn deploy_canary(&self) -> String {
        let canary = DeploymentCanarySettings::builder()
            .percent_traffic(10.0)
            .build();
        let deploy = self
            .user
            .gateway
            .create_deployment()
            .rest_api_id(&self.shop.api);
        let deploy = deploy.stage_name("prod").canary_settings(canary);
        deploy.send().await.unwrap().id.unwrap()
    }

    async fn delete_deployment(&self, id: &str) {
        let delete = self
            .user
            .gateway
            .delete_deployment()
            .rest_api_id(&self.shop.api);
        delete.deployment_id(id).send().await.unwrap();
    }
}
