//! A bad release that Aftercare published, and on-call's way back.

use aftercare_engine::RepairOptions;
use aftercare_engine::ledger::Term;
use aftercare_rules::{AccountRegion, Status};
use aftercare_sandbox::{ACCOUNT, REGION};
use anyhow::{Context, Result};
use aws_sdk_apigateway::Client;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::PutMode;
use jiff::Timestamp;
use serde_json::json;

use super::transcript::{Happening, Verdict};
use super::world::World;
use crate::kinds::AnyKind;
use crate::session::{Home, Session};

const STAGE: &str = "prod";
const ON_CALL: &str = "on-call";

fn body(backend: &str) -> Blob {
    let uri = format!("https://{backend}.example.com");
    let integration = json!({"type": "http_proxy", "httpMethod": "GET", "uri": uri});
    let paths = json!({"/orders": {"get": {"x-amazon-apigateway-integration": integration}}});
    Blob::new(json!({"openapi": "3.0.1", "info": {"title": "shop"}, "paths": paths}).to_string())
}

pub(super) async fn play(world: &mut World) -> Result<Verdict> {
    let gateway = Client::new(&world.sandbox.config("pipeline"));
    let api = gateway
        .import_rest_api()
        .body(body("orders"))
        .send()
        .await?;
    let id = api.id.context("the API has no id")?;
    let deploy = gateway.create_deployment().rest_api_id(&id);
    deploy.stage_name(STAGE).send().await?;
    let arn = format!("arn:aws:apigateway:{REGION}::/restapis/{id}/stages/{STAGE}");
    let tag = gateway.tag_resource().resource_arn(arn);
    tag.tags("aftercare", "repair").send().await?;
    world.pass_minutes(5).await?;
    let served = |world: &World| Some(world.sandbox.state().apis.get(&id)?.served(STAGE)?.clone());
    let good = served(world);
    // The story begins here.
    world.moments.clear();

    let import = gateway.put_rest_api().rest_api_id(&id);
    import
        .mode(PutMode::Overwrite)
        .body(body("oders"))
        .send()
        .await?;
    world.tell("pipeline", "Imports a body with a misspelt backend");
    world.pass_minutes(5).await?;
    go_back(world).await?;
    world.pass_minutes(30).await?;

    let model = gateway.create_model().rest_api_id(&id).name("Order");
    model
        .content_type("application/json")
        .schema("{}")
        .send()
        .await?;
    world.tell("pipeline", "Adds a model, which mends nothing");
    world.pass_minutes(5).await?;

    let as_intended = served(world) == good;
    let release = if as_intended { "last good" } else { "broken" };
    let text = format!("Stage {STAGE} serves the {release} release.");
    Ok(Verdict { as_intended, text })
}

async fn go_back(world: &mut World) -> Result<()> {
    let (aws, place) = (
        world.sandbox.config(ON_CALL),
        AccountRegion::new(ACCOUNT, REGION),
    );
    let mut session = Session::open(aws, place, Home::Memory(world.store.clone()), |_| None)?;
    session.actor = ON_CALL.into();
    let engine = session.engine(AnyKind::named("rest-api")?).await?;

    session.switch(None, None).pause(&Term::default()).await?;
    world.tell(ON_CALL, "aftercare pause");
    let repairs = (session.ledger).history(Timestamp::default(), |o| o.status == Status::Repaired);
    let id = repairs
        .await?
        .pop()
        .context("nothing was repaired")?
        .outcome
        .id;
    let evidence = session.ledger.evidence(&id).await?;
    let calls = evidence.calls.iter().map(|call| {
        let who = call.actor.split('/').nth(1).unwrap_or(&call.actor);
        format!(
            "{} by {who} at {}",
            call.call,
            call.time.strftime("%H:%M:%S")
        )
    });
    let (calls, parts) = (Vec::from_iter(calls).join(", "), evidence.parts.join(", "));
    world.tell(
        ON_CALL,
        format!("aftercare show ID, which names {calls}, and what changed ({parts})"),
    );
    world.tell(ON_CALL, "aftercare undo ID");
    for outcome in engine.undo(&id, &RepairOptions::default()).await {
        let outcome = outcome.into();
        world.record(Happening::Outcome { outcome });
    }
    session.switch(None, None).resume().await?;
    world.tell(ON_CALL, "aftercare resume");
    Ok(())
}
