//! The stage that serves the old API.

use aftercare_sandbox::{REGION, Sandbox};
use anyhow::{Context, Result};
use aws_sdk_apigateway::Client;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::PutMode;
use serde_json::{Map, json};

use super::transcript::Verdict;
use super::world::World;

const STAGE: &str = "prod";

fn body(paths: &[&str]) -> Blob {
    let get = json!({"get": {"x-amazon-apigateway-integration": {"type": "mock"}}});
    let paths: Map<_, _> = paths
        .iter()
        .map(|&path| (path.into(), get.clone()))
        .collect();
    Blob::new(json!({"openapi": "3.0.1", "info": {"title": "shop"}, "paths": paths}).to_string())
}

/// An API whose `prod` has moved on, and whose other stage has not.
pub(super) async fn leave_a_stage_behind(sandbox: &Sandbox, stage: &str) -> Result<()> {
    let gateway = Client::new(&sandbox.config("pipeline"));
    let api = gateway.import_rest_api().body(body(&["/products"])).send();
    let id = api.await?.id.context("the API has no id")?;
    let deploy = gateway.create_deployment().rest_api_id(&id);
    deploy.clone().stage_name(stage).send().await?;
    let import = gateway.put_rest_api().rest_api_id(&id);
    import.body(body(&["/orders"])).send().await?;
    deploy.stage_name(STAGE).send().await?;
    Ok(())
}

pub(super) async fn old_body(world: &mut World) -> Result<Verdict> {
    let gateway = Client::new(&world.sandbox.config("pipeline"));
    let api = gateway
        .import_rest_api()
        .body(body(&["/products"]))
        .send()
        .await?;
    let id = api.id.context("the API has no id")?;
    gateway
        .create_deployment()
        .rest_api_id(&id)
        .stage_name(STAGE)
        .send()
        .await?;
    let arn = format!("arn:aws:apigateway:{REGION}::/restapis/{id}/stages/{STAGE}");
    gateway
        .tag_resource()
        .resource_arn(arn)
        .tags("aftercare", "repair")
        .send()
        .await?;
    world.pass_minutes(5).await?;
    // The story begins here.
    world.moments.clear();

    let import = gateway
        .put_rest_api()
        .rest_api_id(&id)
        .mode(PutMode::Overwrite);
    import.body(body(&["/products", "/orders"])).send().await?;
    world.tell("pipeline", "Imports a body that adds GET /orders");
    world.pass_minutes(5).await?;

    let state = world.sandbox.state();
    let api = state.apis.get(&id).context("the API is gone")?;
    let served = api.served(STAGE).context("the stage is gone")?.routes();
    let answers = api.definition.routes().into_keys().map(|route| {
        let answer = if served.contains_key(&route) {
            "is served"
        } else {
            "is missing"
        };
        format!("{route} {answer}")
    });
    Ok(Verdict {
        as_intended: served == api.definition.routes(),
        text: format!("On {STAGE}, {}.", answers.collect::<Vec<_>>().join(" and ")),
    })
}
