//! What the manual promises of each write to a REST API, whatever it publishes.

use aftercare_sandbox::Call;
use aftercare_sandbox::apigateway::{RestApi, Stage};
use anyhow::{Result, bail, ensure};
use serde_json::Value;

use super::facts::{POLICY, api, api_scope, is_change, live, stage_of, stage_scope};
use crate::act::Act;

pub(super) fn check(act: &Act<'_>) -> Result<()> {
    ensure!(
        !act.plainly(|state| api_scope(api(state)) == "off"),
        "the API is off"
    );
    // A stack says when it has finished. `only_meant` fails a write that came before that.
    let mut changes = act
        .earlier()
        .filter(|w| w.turn.is_none() && is_change(w) && w.call.caller != "stack");
    // The same call on the same thing within a second is no news, whatever its content.
    let aim = |call: &Call| {
        let mut params = call.params.clone();
        for content in ["/uri", "/body", "/patchOperations/0/value"] {
            params.pointer_mut(content).map(Value::take);
        }
        (call.operation, call.caller.clone(), params)
    };
    let repeats = |call: &Call| {
        act.earlier().map(|write| &write.call).any(|other| {
            aim(other) == aim(call)
                && other.time.as_second() == call.time.as_second()
                && (act.history).was_given(other, act.write.call.time - act.history.settle())
        })
    };
    ensure!(
        act.is_undo() && act.write.call.operation == "UpdateStage"
            || !changes.any(|change| act.is_settling_after(&change.call) && !repeats(&change.call)),
        "the API was not quiet yet"
    );
    match act.write.call.operation {
        "CreateDeployment" => deployment(act),
        "UpdateStage" => stage_move(act, stage_of(&act.write.call).unwrap()),
        "UpdateRestApi" => policy_write(act),
        _ => bail!("it is not a call that we make"),
    }
}

fn is_barred(act: &Act<'_>, api: &RestApi, stage: &str) -> bool {
    let resource = format!("{}/{stage}", api.id);
    stage_scope(api, stage).is_some_and(|scope| act.is_barred(&resource, scope))
}

fn deployment(act: &Act<'_>) -> Result<()> {
    let (before, after) = (api(&act.write.before), api(&act.write.after));
    ensure!(before.stages == after.stages, "it touched a stage");
    ensure!(
        !act.plainly(|state| {
            let api = api(state);
            api.stages.keys().all(|stage| is_barred(act, api, stage))
        }),
        "no stage is in scope"
    );
    let mut own = act
        .history
        .acts()
        .take_while(|other| other.position < act.position);
    let is_close = |other: Act<'_>| {
        other.write.call.operation == "CreateDeployment"
            && act
                .write
                .call
                .time
                .duration_since(other.write.call.time)
                .as_secs()
                < 5
            && !(other.turn.faulted || act.turn.faulted)
    };
    ensure!(!own.any(is_close), "two deployments came within 5 s");
    Ok(())
}

fn stage_move(act: &Act<'_>, name: &str) -> Result<()> {
    let (before, after) = (api(&act.write.before), api(&act.write.after));
    let (old, new) = (&before.stages[name], &after.stages[name]);
    let plainly = |is_so: &dyn Fn(&RestApi, &Stage) -> bool| {
        act.plainly(|state| {
            let api = api(state);
            api.stages.get(name).is_some_and(|stage| is_so(api, stage))
        })
    };
    ensure!(
        !plainly(&|api, _| is_barred(act, api, name)),
        "the stage is out of scope"
    );
    ensure!(
        !plainly(&|_, seen| seen.canary.is_some()),
        "it has a canary"
    );
    ensure!(old.variables == new.variables, "its variables changed");
    Ok(())
}

fn policy_write(act: &Act<'_>) -> Result<()> {
    let before = api(&act.write.before);
    ensure!(
        act.overrides("policy-reverted")
            || !act.plainly(|state| act.is_barred(&before.id, api_scope(api(state)))),
        "the API is out of scope"
    );
    let Some(written) = live(&act.write.after).remove(POLICY) else {
        bail!("it wrote an empty policy");
    };
    let lost = live(&act.write.before).remove(POLICY);
    if let Some(lost) = lost.filter(|lost| *lost != written && act.unseen().count() == 0) {
        ensure!(act.has_copy_of(&lost), "what it overwrote has no copy");
    }
    Ok(())
}
