//! What the manual promises of a REST API once all is quiet.

use anyhow::{Result, ensure};

use super::facts::{api, api_scope, is_change, is_plainly_reverted, policy, stage_of, stage_scope};
use crate::history::{History, Write};

pub(super) fn check(history: &History) -> Result<()> {
    let live = api(&history.end);
    let open = history.open_findings(&live.id);
    for reason in &open {
        ensure!(
            api_scope(live) != "off" && is_warranted(history, None, reason),
            "{reason} is a false alarm"
        );
    }
    ensure!(
        !is_plainly_reverted(history, &history.writes, |call| history.heard_of(call))
            || !open.is_empty()
            || api_scope(live) == "off",
        "the policy was reverted, and no finding"
    );

    for name in live.stages.keys() {
        let open = history.open_findings(&format!("{}/{name}", live.id));
        let scope = stage_scope(live, name);
        for reason in &open {
            ensure!(
                scope != Some("off") && is_warranted(history, Some(name), reason),
                "{reason} on {name} is a false alarm"
            );
        }
        ensure!(
            scope != Some("repair") || !open.is_empty() || !is_plainly_behind(history, name),
            "{name} is behind, and no finding"
        );
    }
    Ok(())
}

/// Its routes differ, or a change that we heard of came well after its deployment.
fn is_plainly_behind(history: &History, stage: &str) -> bool {
    let live = api(&history.end);
    let deployment = &live.deployments[&live.stages[stage].deployment_id];
    let is_later = |write: &Write| {
        is_change(&write.call)
            && (write.turn.is_some() || history.heard_of(&write.call))
            && write.call.time.duration_since(deployment.created).as_secs() >= 2
    };
    deployment.definition.paths != live.definition.paths
        || deployment.definition != live.definition && history.writes.iter().any(is_later)
}

fn is_warranted(history: &History, stage: Option<&str>, reason: &str) -> bool {
    let live = api(&history.end);
    let is_unheard = |write: &Write| write.turn.is_none() && !history.heard_of(&write.call);
    let after_set_up = || {
        history
            .writes
            .iter()
            .filter(|w| w.call.time >= history.installed)
    };
    let stage = stage.map(|name| &live.stages[name]);
    let may_repair = |scope| scope == "repair" && !history.is_dry_run();
    match (reason, stage) {
        ("policy-removed" | "no-baseline", _) => policy(&history.end).is_none(),
        ("policy-reverted", _) => {
            let mut imports = after_set_up().filter(|w| w.call.operation == "PutRestApi");
            imports.any(|import| policy(&import.after) != policy(&history.end))
        }
        ("not-retroactive", _) => after_set_up()
            .any(|write| matches!(write.call.operation, "TagResource" | "DeleteStage")),
        ("canary", Some(stage)) => stage.canary.is_some(),
        ("change-failed", Some(_)) => {
            let mut calls = history.calls.iter();
            calls.any(|call| call.caller == "pipeline" && is_change(call) && call.error.is_some())
        }
        ("rolled-back", Some(stage)) => after_set_up().any(|write| {
            let is_ours = write
                .turn
                .is_some_and(|turn| history.turns[turn].undoes().is_none());
            let touches = write.call.operation == "TagResource" && is_unheard(write);
            touches || !is_ours && stage_of(&write.call) == Some(&stage.name)
        }),
        ("routes-differ", Some(stage)) => live
            .served(&stage.name)
            .is_some_and(|served| served.paths != live.definition.paths),
        ("stage-behind", Some(stage)) => {
            !may_repair(stage_scope(live, &stage.name).unwrap())
                || !history.open_findings(&live.id).is_empty()
        }
        _ => false,
    }
}
