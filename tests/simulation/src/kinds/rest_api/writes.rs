//! What the manual promises of each write to a REST API.

use aftercare_sandbox::Call;
use aftercare_sandbox::apigateway::{Deployment, RestApi, Stage};
use anyhow::{Result, bail, ensure};

use super::facts::{
    api, api_scope, is_change, is_plainly_reverted, moves, patches, policy, stage_of, stage_scope,
};
use crate::act::Act;
use crate::history::Write;

pub(super) fn check(act: &Act<'_>) -> Result<()> {
    ensure!(
        !act.plainly(|state| api_scope(api(state)) == "off"),
        "the API is off"
    );
    let mut changes = act
        .earlier()
        .filter(|w| w.turn.is_none() && is_change(&w.call));
    ensure!(
        act.is_undo() && act.write.call.operation == "UpdateStage"
            || !changes.any(|change| act.is_settling_after(&change.call)),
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
    if act.is_undo()
        && act
            .undoes()
            .is_some_and(|o| o.resource != Some(after.id.clone()))
    {
        return Ok(());
    }

    let served = &after.deployments[&new.deployment_id];
    ensure!(
        act.unseen().count() > 0 || served.definition == before.definition,
        "it published a definition that is not the API's"
    );
    published_policy(act, served)?;
    if act.unseen().count() == 0 {
        last_move(act, name)?;
        last_call(act)?;
    }
    Ok(())
}

fn last_change<'a>(act: &Act<'a>) -> Option<&'a Call> {
    let mut calls = act.earlier().filter(|write| write.turn.is_none());
    calls
        .rfind(|write| is_change(&write.call))
        .map(|write| &write.call)
}

/// What someone did to the stage well after the last change must stand.
fn last_move(act: &Act<'_>, stage: &str) -> Result<()> {
    let change = last_change(act);
    let Some(moved) = act.earlier().rfind(|write| moves(&write.call, stage)) else {
        return Ok(());
    };
    let seconds_after = |call: &Call| moved.call.time.duration_since(call.time).as_secs();
    let wrote_policy = act
        .earlier()
        .any(|w| w.turn.is_some() && is_change(&w.call));
    if wrote_policy || change.is_some_and(|change| seconds_after(change) < 2) {
        return Ok(());
    }
    let is_by_hand = act.turn.manual.is_some();
    ensure!(
        moved.call.operation != "CreateDeployment" || is_by_hand,
        "the tool had deployed by itself"
    );

    // With the last change's event lost, the rollback is measured against the one before.
    let known = act
        .earlier()
        .rfind(|write| write.turn.is_none() && is_change(&write.call) && act.knew_of(&write.call));
    let Some(Write { call: known, .. }) = known else {
        return Ok(());
    };
    let is_its_own =
        |c: &Call| is_change(c) && c.caller == moved.call.caller && seconds_after(c) <= 301;
    let is_rollback = match moved.turn {
        Some(turn) => act.history.turns[turn].undoes().is_some(),
        None => act.knew_of(&moved.call) && !act.earlier().any(|write| is_its_own(&write.call)),
    };
    let before = api(&act.write.before);
    let served = &before.deployments[&before.stages[stage].deployment_id];
    let is_behind = known.time.duration_since(served.created).as_secs() >= 2;
    ensure!(
        !(is_rollback && is_behind) || act.overrides("rolled-back"),
        "it undid a rollback"
    );
    Ok(())
}

fn last_call(act: &Act<'_>) -> Result<()> {
    let history = act.history;
    let mut calls = history
        .calls
        .iter()
        .filter(|call| call.time < act.turn.began);
    let failed = calls.rfind(|call| call.caller == "pipeline" && is_change(call));
    let is_last_word = |call: &Call| {
        let is_earlier = |change: &Call| call.time.duration_since(change.time).as_secs() >= 2;
        call.error.is_some() && act.knew_of(call) && last_change(act).is_none_or(is_earlier)
    };
    ensure!(
        !failed.is_some_and(is_last_word)
            || history.quirks.null_parameters_on_failure
            || act.overrides("change-failed"),
        "the last change had failed"
    );
    Ok(())
}

fn published_policy(act: &Act<'_>, served: &Deployment) -> Result<()> {
    let (history, earlier) = (act.history, &act.history.writes[..act.position]);
    if served.definition.policy.is_some() {
        ensure!(
            !is_plainly_reverted(history, earlier, |call| act.knew_of(call))
                || act.unseen().count() > 0,
            "it published a reverted policy"
        );
        return Ok(());
    }
    let is_removal =
        |write: &Write| patches(&write.call, "/policy") && policy(&write.after).is_none();
    if earlier.iter().any(is_removal)
        || history.was_overridden("policy-removed")
        || history.was_overridden("no-baseline")
    {
        return Ok(());
    }
    let saw_one = act
        .sightings("GetRestApi")
        .any(|state| policy(state).is_some());
    // With no sweep before it, an import's event is all that there is to go on.
    let wipe = earlier
        .iter()
        .skip(1)
        .find(|write| policy(&write.after).is_none());
    let heard_of_wipe =
        policy(&earlier[0].after).is_some() && wipe.is_some_and(|wipe| act.knew_of(&wipe.call));
    ensure!(
        !(saw_one || heard_of_wipe),
        "it published the API without its policy"
    );
    Ok(())
}

fn policy_write(act: &Act<'_>) -> Result<()> {
    let before = api(&act.write.before);
    ensure!(
        act.overrides("policy-reverted")
            || !act.plainly(|state| act.is_barred(&before.id, api_scope(api(state)))),
        "the API is out of scope"
    );
    let Some(written) = policy(&act.write.after) else {
        bail!("it wrote an empty policy");
    };
    if act.unseen().count() > 0 || policy(&act.write.before) == Some(written) {
        return Ok(());
    }
    if let Some(lost) = policy(&act.write.before) {
        let copy = format!("\"r{lost}\"");
        ensure!(act.has_copy_of(&copy), "what it overwrote has no copy");
    }
    if act.is_undo() {
        return Ok(());
    }
    let is_its_import =
        |w: &Write| w.call.operation == "PutRestApi" && policy(&w.after) == Some(written);
    let earlier = &act.history.writes[..act.position];
    let Some(import) = earlier.iter().rposition(is_its_import) else {
        bail!("no import had that policy");
    };
    for Write { call, turn, .. } in &earlier[import + 1..] {
        let is_later = call
            .time
            .duration_since(earlier[import].call.time)
            .as_secs()
            >= 2;
        let is_policy_call =
            call.operation == "PutRestApi" || call.caller == "person" && patches(call, "/policy");
        ensure!(
            !(is_policy_call && is_later && act.knew_of(call)) || act.overrides("policy-reverted"),
            "it overwrote a later choice of policy"
        );
        ensure!(
            !turn.is_some_and(|turn| act.history.turns[turn].was_undisturbed() && is_change(call)),
            "it restored one import's policy twice"
        );
    }
    Ok(())
}
