//! What the manual promises of each write to a function.

use aftercare_sandbox::lambda::{Function, Version};
use aftercare_sandbox::{Call, State};
use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde_json::Value;

use super::{ALIASES, NAME, REPAIR};
use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

/// The code, a setting and two variables.
pub(super) const PARTS: [&str; 4] = ["CodeSha256", "Timeout", "A", "B"];
const RUN: SignedDuration = SignedDuration::from_secs(58);

pub(super) fn value<'v>(version: &'v Version, part: &str) -> &'v Value {
    let variable = || &version.settings["Environment"]["Variables"][part];
    version.settings.get(part).unwrap_or_else(variable)
}

pub(super) fn function(state: &State) -> Option<&Function> {
    let function = state.functions.get(NAME);
    function.map(AsRef::as_ref).filter(|it| !it.is_deleted)
}

pub(super) fn is_update(call: &Call) -> bool {
    call.operation.starts_with("UpdateFunction")
}

/// `pinned` for an alias that is not judged at all.
pub(super) fn scope_of(history: &History, function: &Function, alias: &str) -> &'static str {
    let is_listed = history.variable(REPAIR) == Some("*/*");
    let is_named = function
        .tags
        .get("aftercare:alias")
        .is_some_and(|it| it == alias);
    match scope(&function.tags, is_listed) {
        "off" => "off",
        _ if !is_named && !is_listed => "pinned",
        scope => scope,
    }
}

pub(super) fn write(act: &Act<'_>) -> Result<()> {
    let call = &act.write.call;
    let is_barred = |alias: &str| {
        act.plainly(|state| {
            function(state).is_some_and(|it| {
                let scope = scope_of(act.history, it, alias).replace("pinned", "report");
                act.is_barred(&format!("{NAME}/{alias}"), &scope)
            })
        })
    };
    ensure!(
        call.params["RevisionId"].is_string(),
        "it is not conditional"
    );
    let Some(alias) = call.params["Name"].as_str() else {
        ensure!(
            !ALIASES.into_iter().all(is_barred),
            "the function is out of scope"
        );
        return Ok(());
    };
    let (before, after) = (
        &act.write.before.functions[NAME],
        &act.write.after.functions[NAME],
    );
    ensure!(!is_barred(alias), "the alias is out of scope");
    ensure!(
        before.aliases[alias].weights.is_empty(),
        "it moved an alias with a canary"
    );
    if act.is_undo() {
        return Ok(());
    }
    let (old, new) = (before.served(alias).unwrap(), after.served(alias).unwrap());
    ensure!(
        act.unseen().count() > 0 || new.settings == before.latest.settings,
        "the version is not the function as it is"
    );
    let moves = act
        .earlier()
        .filter(|it| it.call.params["Name"] == alias && it.turn.is_none());
    let by_code_deploy = moves.rev().take_while(|it| it.call.caller != "pipeline");
    ensure!(
        act.overrides("code-deploy")
            || !(by_code_deploy.into_iter())
                .any(|it| it.call.caller == "code-deploy" && act.knew_of(&it.call)),
        "CodeDeploy moves this alias"
    );
    for part in PARTS
        .into_iter()
        .filter(|it| value(old, it) != value(new, it))
    {
        was_not_withheld(act, alias, part, value(new, part)).context(part)?;
        was_meant(act, alias, part, value(new, part)).context(part)?;
    }
    Ok(())
}

/// No later version that had the alias's traffic, or that a user published, has this value.
fn was_not_withheld(act: &Act<'_>, alias: &str, part: &str, wanted: &Value) -> Result<()> {
    let before = &act.write.before.functions[NAME];
    let serves: u64 = before.aliases[alias].version.parse()?;
    for write in act.earlier() {
        let Some((then, earlier)) = function(&write.after).zip(function(&write.before)) else {
            continue;
        };
        for (number, version) in then.versions.range(serves + 1..) {
            let is_kept = before.versions.contains_key(number);
            let had_traffic = then.aliases.get(alias).is_some_and(|it| {
                it.version == number.to_string() || it.weights.contains_key(&number.to_string())
            });
            let is_known = write.turn.is_some() || act.knew_of(&write.call);
            let is_move = write.call.params["Name"] == alias;
            let is_users = write.turn.is_none() && !earlier.versions.contains_key(number);
            let is_unseen = act.unseen().any(|it| std::ptr::eq(it, write));
            let is_withheld =
                had_traffic && is_move && is_known || is_users && is_kept && !is_unseen;
            ensure!(
                !is_withheld
                    || value(version, part) != wanted
                    || act.overrides("rolled-back")
                    || act.overrides("staged-rollout"),
                "it brought back what version {number} had"
            );
        }
    }
    Ok(())
}

fn was_meant(act: &Act<'_>, alias: &str, part: &str, wanted: &Value) -> Result<()> {
    let has_it =
        |state: &State| function(state).is_some_and(|it| value(&it.latest, part) == wanted);
    let made = act
        .earlier()
        .rfind(|it| has_it(&it.after) && !has_it(&it.before));
    let Write { call, .. } = made.context("nobody made it")?;
    let is_named = act.names(&format!("{NAME}/{alias}"));
    if !act.knew_of(call) {
        // A lost update cannot be told from a later one that we did hear of, or one in its second.
        let is_covered = act.earlier().any(|it| {
            is_update(&it.call)
                && act.may_know_of(&it.call)
                && it.call.time.as_second() + 2 >= call.time.as_second()
        });
        ensure!(
            is_covered || is_named || act.overrides("unexplained-change"),
            "no event explained it"
        );
        return Ok(());
    }
    ensure!(
        !act.is_settling_after(call),
        "its run had no time to finish"
    );
    ensure!(
        call.caller != "console" || is_named || act.overrides("console-change"),
        "it is a draft from the console"
    );
    ensure!(
        !wanted.is_null() || call.caller != "person" || act.overrides("setting-removed"),
        "a script dropped it by accident"
    );
    let is_pinned = act.earlier().any(|it| {
        let by_a_person = it.turn.map_or(
            it.call.caller == "person" && act.knew_of(&it.call),
            |turn| {
                act.history.turns[turn].undoes().is_some()
                    && it.call.params["FunctionVersion"]
                        .as_str()
                        .unwrap_or_default()
                        .parse::<u64>()
                        .ok()
                        <= it.before.functions[NAME]
                            .aliases
                            .get(alias)
                            .and_then(|it| it.version.parse().ok())
            },
        );
        by_a_person
            && it.call.params["Name"] == alias
            && it.call.time > call.time
            && it.call.caller != call.caller
    });
    ensure!(
        !is_pinned || act.overrides("rolled-back") || act.overrides("staged-rollout"),
        "a person has since chosen a version without it"
    );
    ensure!(
        !has_died(act, call) || act.overrides("change-failed"),
        "its run did not finish"
    );
    Ok(())
}

fn has_died(act: &Act<'_>, change: &Call) -> bool {
    if change.caller == "stack" {
        let statuses = &act.write.before.stacks[NAME].statuses;
        let mut since = statuses.iter().filter(|(at, _)| *at > change.time);
        let ending = since.next().map(|(_, status)| status);
        // Only a stack's last two operations are read, and each has two statuses.
        return ending.is_none_or(|it| it != "UPDATE_COMPLETE" && since.count() <= 2);
    }
    // A failure on a deleted function of the same name ends no run on this one.
    let created = act
        .earlier()
        .rfind(|it| it.call.operation == "CreateFunction");
    let own = act
        .history
        .calls
        .iter()
        .filter(|it| it.caller == change.caller && it.time < act.write.call.time);
    own.clone().any(|failure| {
        let mut later = own
            .clone()
            .filter(|it| it.time.as_second() >= failure.time.as_second());
        failure.error.is_some()
            && is_update(failure)
            && created.is_none_or(|created| failure.time > created.call.time)
            && failure.time.duration_since(change.time).abs() < RUN
            && act.knew_of(failure)
            && !later.any(|it| it.operation == failure.operation && it.error.is_none())
    })
}
