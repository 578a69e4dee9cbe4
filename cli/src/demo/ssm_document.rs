//! The runbook that still runs its old content, and the rollback that stands.

use aftercare_engine::aws::During;
use anyhow::{Context, Result};
use aws_sdk_ssm::Client;
use aws_sdk_ssm::types::Tag;
use serde_json::{Value, json};

use super::transcript::Verdict;
use super::world::World;

const NAME: &str = "restart-web";
const OLD: &str = "systemctl restart httpd";
const NEW: &str = "systemctl restart nginx";

fn content(command: &str) -> String {
    let step = json!({"action": "aws:runShellScript", "name": "restart", "inputs": {"runCommand": [command]}});
    json!({"schemaVersion": "2.2", "mainSteps": [step]}).to_string()
}

pub(super) async fn old_content(world: &mut World) -> Result<Verdict> {
    create_and_update(world).await?;
    what_runs(world, NEW).await
}

pub(super) async fn rollback(world: &mut World) -> Result<Verdict> {
    create_and_update(world).await?;
    let ssm = Client::new(&world.sandbox.config("on-call"));
    ssm.update_document_default_version()
        .name(NAME)
        .document_version("1")
        .send()
        .await?;
    world.tell(
        "on-call",
        "Finds the new version broken, and goes back to 1",
    );
    world.pass_minutes(30).await?;
    what_runs(world, OLD).await
}

async fn create_and_update(world: &mut World) -> Result<()> {
    let ssm = Client::new(&world.sandbox.config("pipeline"));
    let opt_in = Tag::builder().key("aftercare").value("repair").build()?;
    ssm.create_document()
        .name(NAME)
        .content(content(OLD))
        .tags(opt_in)
        .send()
        .await?;
    world.pass_minutes(5).await?;
    ssm.update_document()
        .name(NAME)
        .document_version("$LATEST")
        .content(content(NEW))
        .send()
        .await?;
    world.tell("pipeline", format!("Updates {NAME} to `{NEW}`"));
    world.pass_minutes(5).await
}

/// Asks for the document as Run Command does: with no version.
async fn what_runs(world: &World, intended: &str) -> Result<Verdict> {
    let ssm = Client::new(&world.sandbox.config("instance"));
    let document = ssm
        .get_document()
        .name(NAME)
        .send()
        .await
        .during("GetDocument")?;
    let content: Value = serde_json::from_str(document.content().unwrap_or_default())?;
    let command = content
        .pointer("/mainSteps/0/inputs/runCommand/0")
        .and_then(Value::as_str);
    let command = command.context("the runbook has no command")?;
    let version = document.document_version().unwrap_or_default();
    Ok(Verdict {
        as_intended: command == intended,
        text: format!("Instances run version {version}: `{command}`."),
    })
}
