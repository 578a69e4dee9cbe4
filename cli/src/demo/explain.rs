//! The update that every plan shows, and that uses up an IoT policy's versions.

use aftercare_engine::aws::{During, optional};
use anyhow::{Context, Result};
use aws_sdk_iot::Client;
use serde_json::json;

use super::iot_policy::{document, topic};
use super::transcript::{Happening, Verdict};
use super::world::World;
use crate::explain::{Source, Verdict::Phantom, explain};

const NAME: &str = "fleet";

/// The first release, from a generator that writes its keys in another order on each run.
fn generated(run: usize) -> String {
    let mut members = [
        r#""Effect":"Allow""#,
        r#""Action":"iot:Publish""#,
        r#""Resource":"arn:aws:iot:*:*:topic/telemetry/v1""#,
    ];
    members.rotate_left(run % 3);
    let statement = format!(r#""Statement":[{{{}}}]"#, members.join(","));
    let mut members = [r#""Version":"2012-10-17""#, &statement];
    members.rotate_left(run % 2);
    format!("{{{}}}", members.join(","))
}

/// The document in force, and the number of versions.
fn live(world: &World) -> Result<(String, usize)> {
    let state = world.sandbox.state();
    let policy = state.policies.get(NAME).context("the policy is gone")?;
    Ok((policy.default_document().into(), policy.versions.len()))
}

/// Runs `explain` on the plan that would deliver `wanted`.
fn is_phantom(world: &mut World, wanted: &str) -> Result<bool> {
    let (before, after) = (json!({"policy": live(world)?.0}), json!({"policy": wanted}));
    let change = json!({"actions": ["update"], "before": before, "after": after});
    let entry =
        json!({"address": "aws_iot_policy.fleet", "type": "aws_iot_policy", "change": change});
    let text = &json!({"format_version": "1.2", "resource_changes": [entry]}).to_string();
    let explanation = explain(
        Source {
            name: "the plan",
            text,
        },
        None,
    )?;
    let change = explanation.changes.first().context("the plan is empty")?;
    world.record(Happening::Call {
        actor: "aftercare",
        did: format!("{} ({}): {}", change.verdict, change.cause, change.summary),
        error: None,
    });
    Ok(change.verdict == Phantom)
}

/// Played twice. `installed` says whether the user has Aftercare.
pub(super) async fn play(world: &mut World, installed: bool) -> Result<Verdict> {
    let iot = Client::new(&world.sandbox.config("pipeline"));
    let create = iot.create_policy().policy_name(NAME);
    create.policy_document(generated(0)).send().await?;

    let unchanged = (1..5).map(|run| (generated(run), "Deploys an update that no one wrote"));
    for (wanted, did) in unchanged.chain([(document(2), "Deploys telemetry/v2")]) {
        world.pass_minutes(10).await?;
        if installed && is_phantom(world, &wanted)? {
            continue;
        }
        let update = iot.create_policy_version().policy_name(NAME);
        let sent = update.policy_document(wanted).set_as_default(true).send();
        optional(
            sent.await.during("CreatePolicyVersion"),
            "VersionsLimitExceeded",
        )?;
        world.tell("pipeline", did);
    }

    let (live, versions) = live(world)?;
    let topic = topic(&live).context("the policy names no topic")?;
    Ok(Verdict {
        as_intended: live == document(2),
        text: format!("Devices may publish to {topic}. {versions} of the 5 versions are used."),
    })
}
