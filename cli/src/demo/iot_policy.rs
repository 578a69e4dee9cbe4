//! The sixth version of an IoT policy.

use aftercare_engine::aws::{During, optional};
use anyhow::{Context, Result};
use aws_sdk_iot::Client;
use serde_json::{Value, json};

use super::transcript::Verdict;
use super::world::World;

const NAME: &str = "fleet";

pub(super) fn document(release: u32) -> String {
    let topic = format!("arn:aws:iot:*:*:topic/telemetry/v{release}");
    let statement = json!({"Effect": "Allow", "Action": "iot:Publish", "Resource": topic});
    json!({"Version": "2012-10-17", "Statement": [statement]}).to_string()
}

pub(super) fn topic(document: &str) -> Option<String> {
    let document: Value = serde_json::from_str(document).ok()?;
    let resource = document.pointer("/Statement/0/Resource")?.as_str()?;
    Some(resource.split_once("topic/")?.1.into())
}

pub(super) async fn sixth_version(world: &mut World) -> Result<Verdict> {
    let iot = Client::new(&world.sandbox.config("pipeline"));
    let update = async |release| {
        let request = iot
            .create_policy_version()
            .policy_name(NAME)
            .set_as_default(true);
        request
            .policy_document(document(release))
            .send()
            .await
            .during("CreatePolicyVersion")
    };
    iot.create_policy()
        .policy_name(NAME)
        .policy_document(document(1))
        .send()
        .await?;
    for release in 2..5 {
        update(release).await?;
        world.pass_minutes(5).await?;
    }
    for release in [5, 6] {
        optional(update(release).await, "VersionsLimitExceeded")?;
        world.tell(
            "pipeline",
            format!("Updates policy {NAME} to allow telemetry/v{release}"),
        );
        world.pass_minutes(5).await?;
    }

    let state = world.sandbox.state();
    let policy = state.policies.get(NAME).context("the policy is gone")?;
    let topic = topic(policy.default_document()).context("the policy names no topic")?;
    let versions: Vec<_> = policy.versions.keys().map(u64::to_string).collect();
    Ok(Verdict {
        as_intended: policy.default_document() == document(6),
        text: format!(
            "Devices may publish to {topic}. Versions kept: {}.",
            versions.join(", ")
        ),
    })
}
