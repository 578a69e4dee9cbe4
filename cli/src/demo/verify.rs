//! The update that only the state has.

use std::rc::Rc;

use aftercare_engine::aws::{During, optional};
use aftercare_rules::AccountRegion;
use aftercare_sandbox::{ACCOUNT, REGION};
use aftercare_sqlite::Sqlite;
use anyhow::{Context, Result};
use aws_sdk_iot::Client;
use serde_json::json;

use super::iot_policy::{document, topic};
use super::transcript::{Happening, Verdict};
use super::world::World;
use crate::session::{Home, Session};
use crate::verify::{Checked, Claims, Options};

const NAME: &str = "fleet";

/// As the provider saves it after the failure: the new document, and the old version's number.
fn state() -> String {
    let attributes = json!({
        "id": NAME,
        "arn": format!("arn:aws:iot:{REGION}:{ACCOUNT}:policy/{NAME}"),
        "default_version_id": "5",
        "policy": document(6),
    });
    let policy = json!({"mode": "managed", "type": "aws_iot_policy", "name": NAME, "instances": [{"attributes": attributes}]});
    json!({"version": 4, "resources": [policy]}).to_string()
}

/// Played twice. `installed` says whether the user has Aftercare.
pub(super) async fn play(world: &mut World, installed: bool) -> Result<Verdict> {
    let iot = Client::new(&world.sandbox.config("pipeline"));
    let create = iot.create_policy().policy_name(NAME);
    create.policy_document(document(1)).send().await?;
    for release in 2..=6 {
        let update = iot.create_policy_version().policy_name(NAME);
        let update = update
            .policy_document(document(release))
            .set_as_default(true);
        optional(
            update.send().await.during("CreatePolicyVersion"),
            "VersionsLimitExceeded",
        )?;
    }
    world.tell(
        "pipeline",
        format!("Updates policy {NAME} to allow telemetry/v6"),
    );
    world.pass_minutes(5).await?;
    world.tell("pipeline", "Runs again, and says \"No changes.\"");
    if installed {
        verify(world).await?;
    }

    let state = world.sandbox.state();
    let policy = state.policies.get(NAME).context("the policy is gone")?;
    let topic = topic(policy.default_document()).context("the policy names no topic")?;
    let wanted = self::topic(&document(6)).context("the state names no topic")?;
    Ok(Verdict {
        as_intended: topic == wanted,
        text: format!("The state says {wanted}. Devices may publish to {topic}."),
    })
}

async fn verify(world: &mut World) -> Result<()> {
    let place = AccountRegion::new(ACCOUNT, REGION);
    let home = Home::Memory(Rc::new(Sqlite::in_memory()?));
    let session = Session::open(world.sandbox.config("aftercare"), place, home, |_| None)?;
    let command = "aftercare verify terraform.tfstate";
    let options = Options::new(command.into(), Vec::new())?;
    let connect = async |_: Option<&str>| Ok(session.clone());

    world.tell("pipeline", format!("Runs `{command}`"));
    let mut checked = Claims::read(&state())?.check(&options, connect).await?;
    record(world, &checked);
    world.tell("pipeline", "Runs it again with --repair");
    checked.deliver().await;
    record(world, &checked);
    Ok(())
}

fn record(world: &mut World, checked: &Checked) {
    for row in checked.report().outcomes {
        let outcome = row.outcome.into();
        world.record(Happening::Outcome { outcome });
    }
}
