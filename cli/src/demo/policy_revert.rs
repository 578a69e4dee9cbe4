//! The allow-list that the provider patches back.

use aftercare_sandbox::{ACCOUNT, REGION};
use aftercare_sandbox::{ImportPolicy, Quirks};
use anyhow::{Context, Result};
use aws_sdk_apigateway::Client;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::{Op, PatchOperation, PutMode};
use serde_json::{Value, json};

use super::transcript::Verdict;
use super::world::World;

const STAGE: &str = "prod";
const OLD: &str = "10.0.0.2";
const NEW: &str = "10.0.0.3";

fn policy(address: &str, resource: &str) -> Value {
    json!({"Version": "2012-10-17", "Statement": [{
        "Effect": "Allow",
        "Principal": "*",
        "Action": "execute-api:Invoke",
        "Resource": resource,
        "Condition": {"IpAddress": {"aws:SourceIp": address}},
    }]})
}

fn body(address: &str) -> Blob {
    let body = json!({
        "openapi": "3.0.1",
        "info": {"title": "shop"},
        "paths": {"/orders": {"get": {"x-amazon-apigateway-integration": {"type": "mock"}}}},
        "x-amazon-apigateway-policy": policy(address, "execute-api:/*"),
    });
    Blob::new(body.to_string())
}

pub(super) async fn old_allow_list(world: &mut World) -> Result<Verdict> {
    // Aftercare can see a revert only where an import's event shows its policy.
    world.sandbox.set_quirks(Quirks {
        import_policy: ImportPolicy::Escaped,
        ..Quirks::default()
    });
    let gateway = Client::new(&world.sandbox.config("pipeline"));
    let api = gateway.create_rest_api().name("shop");
    let api = api.tags("aftercare", "repair").send().await?;
    let id = api.id.context("the API has no id")?;
    let import = |address| {
        let put = gateway.put_rest_api().rest_api_id(&id);
        put.mode(PutMode::Overwrite).body(body(address)).send()
    };
    let deploy = || {
        let deploy = gateway.create_deployment().rest_api_id(&id);
        deploy.stage_name(STAGE).send()
    };
    import(OLD).await?;
    deploy().await?;
    let arn = format!("arn:aws:apigateway:{REGION}::/restapis/{id}/stages/{STAGE}");
    let tag = gateway.tag_resource().resource_arn(arn);
    tag.tags("aftercare", "repair").send().await?;
    world.pass_minutes(5).await?;
    // The story begins here.
    world.moments.clear();

    import(NEW).await?;
    world.tell(
        "pipeline",
        format!("Imports a body that allows {NEW}, not {OLD}"),
    );
    // The provider's state has the policy as AWS showed it, with the resource spelt out.
    let stale = policy(
        OLD,
        &format!("arn:aws:execute-api:{REGION}:{ACCOUNT}:{id}/*"),
    );
    let patch = PatchOperation::builder().op(Op::Replace).path("/policy");
    let update = gateway.update_rest_api().rest_api_id(&id);
    let update = update.patch_operations(patch.value(stale.to_string()).build());
    update.send().await?;
    world.tell("pipeline", "Patches the old policy back, unasked");
    deploy().await?;
    world.tell("pipeline", format!("Deploys to {STAGE}"));
    world.pass_minutes(5).await?;

    let state = world.sandbox.state();
    let api = state.apis.get(&id).context("the API is gone")?;
    let served = api.served(STAGE).context("the stage is gone")?;
    let policy = served.policy.as_ref().context("the stage has no policy")?;
    let allowed = policy.pointer("/Statement/0/Condition/IpAddress/aws:SourceIp");
    let allowed = allowed.and_then(Value::as_str);
    let allowed = allowed.context("the policy names no address")?;
    Ok(Verdict {
        as_intended: allowed == NEW,
        text: format!("On {STAGE}, only {allowed} may call."),
    })
}
