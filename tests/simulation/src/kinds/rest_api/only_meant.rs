//! We never publish anything but what the users meant. The manual lists each excuse here.

use std::ptr;

use aftercare_sandbox::Call;
use anyhow::{Result, ensure};

use super::CONSOLE;
use super::facts::{
    Looks, POLICY, SETTINGS, api, changes, deployed_at, differences, hides_imported_policies, live,
    served, stage_of, was_never_seen,
};
use super::intent::{Meant, runs};
use crate::act::Act;
use crate::history::{Turn, Write};
use crate::installation::is_ours;

pub(super) fn check(act: &Act<'_>) -> Result<()> {
    let Write {
        call,
        before,
        after,
        ..
    } = act.write;
    if act.is_undo() {
        return Ok(());
    }
    let meant = Meant::before(act.history, call.time);
    match (call.operation, stage_of(call)) {
        ("UpdateRestApi", _) => {
            let written = live(after).remove(POLICY);
            ensure!(
                written == meant.policy || may_restore(act),
                "it wrote the policy {written:?}, and {:?} is meant",
                meant.policy
            );
        }
        ("UpdateStage", Some(stage)) => {
            let (old, new) = (served(api(before), stage), served(api(after), stage));
            for part in differences(&old, &new) {
                let value = new.get(part);
                ensure!(
                    value == meant.stages[stage].parts.get(part)
                        || is_excused(act, &meant, stage, part, value),
                    "it published {part} on {stage}, which nobody meant: {value:?}"
                );
            }
        }
        _ => {}
    }
    Ok(())
}

/// The operator asked for it, or the owner's latest word on the policy had not reached us.
fn may_restore(act: &Act<'_>) -> bool {
    let mut runs = runs(act.history).rev();
    let latest =
        runs.find(|(_, run)| run.began <= act.write.call.time && run.edits.contains_key(POLICY));
    let mut calls =
        users_calls(act).filter(|call| latest.is_some_and(|(_, run)| call.time >= run.began));
    act.overrides("policy-reverted")
        || calls.any(|call| {
            matches!(call.operation, "PutRestApi" | "UpdateRestApi") && !act.knew_of(call)
        })
}

fn is_excused(
    act: &Act<'_>,
    meant: &Meant,
    stage: &str,
    part: &str,
    value: Option<&String>,
) -> bool {
    let is_raced = |write: &Write| changes(write, part) || stage_of(&write.call) == Some(stage);
    // A model or an authorizer goes only when no route uses it, so no caller can miss one.
    if act.unseen().any(is_raced) || !part.contains('/') && value.is_none() {
        return true;
    }
    let made_it = |write: &&Write| changes(write, part) && live(&write.after).get(part) == value;
    let Some(origin) = act.earlier().rfind(made_it) else {
        return false;
    };
    let since = origin.call.time.max(meant.stages[stage].last_withdrawal);
    let is_current = |turn: &&Turn| (since..=act.write.call.time).contains(&turn.began);
    let mut turns = act.history.turns.iter().filter(is_current);
    let was_undone = origin
        .turn
        .is_some_and(|turn| act.history.turns[turn].undoes().is_some());
    let is_its_excused_restore = |own: Act<'_>| ptr::eq(own.write, origin) && may_restore(&own);
    turns.any(|turn| approves(act, turn, stage, origin))
        || was_undone
        || act.history.acts().any(is_its_excused_restore)
        || part == POLICY && value == meant.policy.as_ref() && !was_ever_deployed(act, value)
        || seems_finished(act, origin)
        || seems_rolled_out(act, stage, origin)
        || was_added_anew(act, meant, stage, part, origin)
        || was_not_told(act, stage, part, origin)
        || SETTINGS.contains(&part) && came_before_any_look(act, origin)
        || !part.contains('/') && !act.knew_of(&origin.call) && came_before_any_look(act, origin)
        || value.is_none() && was_made_unheard(act, stage, part, origin)
        || part == POLICY && value.is_some() && hides_imported_policies(act.history)
}

/// A withdrawn part left the API too, and we deployed the stage without it before it came back.
fn was_added_anew(act: &Act<'_>, meant: &Meant, stage: &str, part: &str, origin: &Write) -> bool {
    let withdrawn = meant.stages[stage].last_withdrawal;
    let mut meanwhile = act.history.acts().map(|own| own.write);
    withdrawn > act.history.installed
        && !live(&origin.before).contains_key(part)
        && meanwhile.any(|own| {
            stage_of(&own.call) == Some(stage)
                && own.call.time < origin.call.time
                && deployed_at(&own.after, stage) > withdrawn
        })
}

/// The operator saw the diff, and overrode holds or vouched for a change by naming the stage.
fn approves(act: &Act<'_>, turn: &Turn, stage: &str, origin: &Write) -> bool {
    turn.manual.as_ref().is_some_and(|order| {
        let needs_a_person = origin.call.caller == CONSOLE || !act.knew_of(&origin.call);
        !order.overrides.is_empty() || needs_a_person && order.resource.ends_with(stage)
    })
}

fn users_calls<'a>(act: &Act<'a>) -> impl Iterator<Item = &'a Call> + use<'a> {
    let (calls, now) = (act.history.calls.iter(), act.write.call.time);
    calls.filter(move |call| call.write && !is_ours(call) && call.time <= now)
}

/// An event that we had could explain the part, and the one that would have stopped us was lost or
/// late: a call of the run that made the part, an earlier call that made the same, or a user's
/// deployment or move since.
fn was_not_told(act: &Act<'_>, stage: &str, part: &str, origin: &Write) -> bool {
    let deployed = deployed_at(&act.write.before, stage);
    let is_unseen = was_never_seen(act.history, &act.write.before, stage, Looks::All);
    let late = i64::from(act.history.quirks.late_event_time);
    let explains = |write: &Write| {
        (write.call.operation == "PutRestApi" || changes(write, part))
            && (write.call.time.as_second() + late >= deployed.as_second() || is_unseen)
            && act.may_know_of(&write.call)
    };
    let its_run = runs(act.history).rfind(|(_, run)| run.began <= origin.call.time);
    // A run may put back a value that a rollback had withdrawn.
    let value = live(&origin.after).remove(part);
    let first = (act.earlier())
        .find(|write| changes(write, part) && live(&write.after).remove(part) == value);
    let would_tell = |call: &Call| {
        its_run.is_some_and(|(ended, run)| (run.began..=ended).contains(&call.time))
            || call.operation == "CreateDeployment" && call.time >= origin.call.time
            || first.is_some_and(|first| first.call == *call && first.call != origin.call)
            || stage_of(call) == Some(stage)
                && call.time >= first.unwrap_or(origin).call.time.min(deployed)
    };
    act.earlier().any(explains)
        && users_calls(act).any(|call| would_tell(call) && !act.knew_of(call))
}

/// An import removed a part whose own event we lacked, and no look shows that no import made it.
fn was_made_unheard(act: &Act<'_>, stage: &str, part: &str, origin: &Write) -> bool {
    let mut earlier = act.earlier().filter(|w| w.call.time < origin.call.time);
    let made =
        earlier.rfind(|write| changes(write, part) && !live(&write.before).contains_key(part));
    let Some(made) = made.filter(|made| !act.knew_of(&made.call)) else {
        return false;
    };
    let seems_its_maker = |import: &Write| {
        import.call.operation == "PutRestApi"
            && import.call.caller == origin.call.caller
            && import.call.time < made.call.time
            && !Looks::All.came_between(act.history, import.call.time, made.call.time)
    };
    was_never_seen(act.history, &act.write.before, stage, Looks::All)
        || act.earlier().any(seems_its_maker)
}

/// A rollback cannot have withdrawn a policy that we restored only afterwards.
fn was_ever_deployed(act: &Act<'_>, policy: Option<&String>) -> bool {
    let mut deployments = act
        .earlier()
        .filter(|write| write.call.operation == "CreateDeployment" && write.turn != act.write.turn);
    deployments.any(|write| live(&write.after).get(POLICY) == policy)
}

/// Where a failure's event names nothing, any later success of the same call by its caller seems to
/// be its repeat.
fn seems_finished(act: &Act<'_>, origin: &Write) -> bool {
    let mut since = users_calls(act).filter(|call| {
        call.caller == origin.call.caller
            && call.time >= origin.call.time
            && call.operation == "CreateModel"
    });
    act.history.quirks.null_parameters_on_failure
        && since.any(|call| call.error.is_some())
        && since.any(|call| call.error.is_none())
}

/// The part's author moved this stage too within the same run, to a deployment of their own.
fn seems_rolled_out(act: &Act<'_>, stage: &str, origin: &Write) -> bool {
    // A policy that we restored is the work of its import.
    let is_its_import = |it: &&Write| {
        origin.turn.is_some()
            && it.call.operation == "PutRestApi"
            && it.call.time < origin.call.time
    };
    let origin = act.earlier().rfind(is_its_import).unwrap_or(origin);
    let mut own = act.earlier().filter(|write| {
        write.call.caller == origin.call.caller
            && write
                .call
                .time
                .duration_since(origin.call.time)
                .abs()
                .as_secs()
                < 60
    });
    own.any(|write| write.call.operation == "CreateDeployment")
        && own
            .any(|write| write.call.time > origin.call.time && stage_of(&write.call) == Some(stage))
}

/// Nothing shows the settings or models of a deployment, so a change before our first look is unknown.
fn came_before_any_look(act: &Act<'_>, origin: &Write) -> bool {
    let mut sightings = act.history.sightings("GetResources");
    sightings.all(|(ended, _)| ended >= origin.call.time)
}
