//! Runs that are meant as ordinary ones, and that nothing in AWS tells from another sort.

use std::ops::Range;
use std::time::Duration;

use aftercare_sandbox::Call;
use jiff::Timestamp;

use super::APART;
use super::facts::{Looks, POLICY, SETTINGS, api, changes, deployed_at, live, stage_of};
use super::intent::{Run, runs};
use crate::history::{History, Write};

/// The ten seconds of `setting-reverted`, and what whole seconds add.
const PATCHED_BACK: Duration = Duration::from_secs(12);

/// An ordinary run that is mixed up with another sort cannot be told from it.
pub(super) fn is_ordinary(history: &History, ended: Timestamp, run: &Run) -> bool {
    let is_apart = |(its_end, other): (Timestamp, &Run)| {
        other.is_ordinary && !may_have_died(history, its_end)
            || are_apart(run.began..ended, other.began..its_end)
    };
    let saw_it_made = history.heard_of(&history.writes[0].call);
    let is_tied = |(its_end, other): (Timestamp, &Run)| {
        other.reverts_policy
            && other.began < run.began
            && run.began < its_end + Duration::from_secs(1)
    };
    run.is_ordinary
        && !runs(history).any(is_tied)
        && !seems_patched_back(history, run)
        && !seems_wiped(history, ended)
        && !drops_a_route_after_a_tie(history, run)
        && !follows_a_release_of_its_role(history, run)
        && (!run.reverts_policy || !was_merged_after_a_wipe(history, run.began))
        && !have_policies_tied(history, ended)
        && !have_policies_tied(history, ended + APART)
        && runs(history).all(is_apart)
        && run.resumes.is_none_or(|began| stood_alone(history, began))
        && !history
            .stray_failures
            .iter()
            .any(|at| (run.began - APART..ended + APART).contains(at))
        && (saw_it_made || !run.drops_route && !run.reverts_policy)
}

/// A setting that an import's caller patches at once looks like one that its provider put back.
fn seems_patched_back(history: &History, run: &Run) -> bool {
    let calls = || history.writes.iter().map(|write| &write.call);
    let follows_an_import = |patch: &Call| {
        calls().any(|call| {
            (call.operation, &call.caller) == ("PutRestApi", &patch.caller)
                && (call.time..call.time + PATCHED_BACK).contains(&patch.time)
        })
    };
    let first = calls().find(|call| call.time >= run.began);
    SETTINGS.iter().any(|it| run.edits.contains_key(*it))
        && first.is_some_and(|call| call.operation == "UpdateRestApi" && follows_an_import(call))
}

/// A part that was set and removed within a second looks wiped by an overwrite that follows unseen.
fn seems_wiped(history: &History, at: Timestamp) -> bool {
    let is_near =
        |one: &Write, other: &Write| one.call.time.as_second() == other.call.time.as_second();
    let writes = || {
        history
            .writes
            .iter()
            .filter(|it| it.call.time <= at + APART)
    };
    SETTINGS.into_iter().chain([POLICY]).any(|part| {
        let last = writes().rfind(|it| it.call.time <= at && changes(it, part));
        let removal = last.filter(|it| {
            it.call.operation == "UpdateRestApi" && !live(&it.after).contains_key(part)
        });
        removal.is_some_and(|removal| {
            let wipes = |it: &Write| {
                it.call.params["mode"] == "overwrite"
                    && (it.call.time > removal.call.time || is_near(it, removal))
                    && !Looks::Trusted.came_between(history, removal.call.time, it.call.time)
            };
            writes().any(|it| is_near(it, removal) && live(&it.after).contains_key(part))
                && writes().any(wipes)
        })
    })
}

/// Another caller who imported in the second of the last overwrite may have made any route.
fn drops_a_route_after_a_tie(history: &History, run: &Run) -> bool {
    let calls = history.writes.iter().map(|write| &write.call);
    let mut imports = calls.filter(|it| it.operation == "PutRestApi" && it.time < run.began);
    let last = imports.clone().rfind(|it| it.params["mode"] == "overwrite");
    last.filter(|_| run.drops_route).is_some_and(|last| {
        imports.any(|it| it.caller != last.caller && it.time.as_second() == last.time.as_second())
    })
}

/// Whether its role moved a stage in its first second, to a deployment from an earlier one.
fn follows_a_release_of_its_role(history: &History, run: &Run) -> bool {
    let mut writes = history.writes.iter();
    let Some(first) = writes.find(|write| write.call.time >= run.began) else {
        return false;
    };
    let second = first.call.time.as_second();
    history.writes.iter().any(|Write { call, after, .. }| {
        (call.operation, &call.caller) == ("UpdateStage", &first.call.caller)
            && (call.time < run.began && call.time.as_second() == second)
            && stage_of(call).is_some_and(|stage| {
                let made = deployed_at(after, stage);
                made.as_second() < second && call.time < made + Duration::from_secs(1)
            })
    })
}

/// Whether a merge set the policy that the API had then, unseen since an import that showed none.
fn was_merged_after_a_wipe(history: &History, at: Timestamp) -> bool {
    let earlier = history.writes.iter().rev().filter(|it| it.call.time < at);
    let mut edits = earlier.filter(|write| changes(write, POLICY));
    edits.next().zip(edits.next()).is_some_and(|(merge, wipe)| {
        merge.call.operation == "PutRestApi"
            && merge.call.params["mode"] != "overwrite"
            && !live(&wipe.after).contains_key(POLICY)
            && !Looks::Trusted.came_between(history, wipe.call.time, merge.call.time)
    })
}

/// Whether no other run that is not ordinary came close to the one that `began` then.
fn stood_alone(history: &History, began: Timestamp) -> bool {
    let (ended, _) = runs(history).find(|(_, run)| run.began == began).unwrap();
    runs(history).all(|(its_end, other)| {
        other.is_ordinary || other.began == began || are_apart(began..ended, other.began..its_end)
    })
}

fn are_apart(one: Range<Timestamp>, other: Range<Timestamp>) -> bool {
    other.end + APART <= one.start || one.end + APART <= other.start
}

/// Whether the last two imports by then came within a second, with different policies.
fn have_policies_tied(history: &History, by: Timestamp) -> bool {
    let writes = history.writes.iter().rev();
    let mut imports = writes.filter(|it| it.call.operation == "PutRestApi" && it.call.time <= by);
    imports
        .next()
        .zip(imports.next())
        .is_some_and(|(last, other)| {
            last.call.time < other.call.time + Duration::from_secs(1)
                && api(&last.after).definition.policy != api(&other.after).definition.policy
        })
}

/// An "already exists" in the run's last second may have been its last call, if it names nothing,
/// or a resource that no look can see any more.
fn may_have_died(history: &History, ended: Timestamp) -> bool {
    let last_second = ended - Duration::from_secs(1)..=ended;
    let last = || (history.calls.iter()).filter(|call| last_second.contains(&call.time));
    let deletes = |call: &Call| call.operation == "DeleteResource" && call.error.is_none();
    last().any(|conflict| {
        conflict.error.as_deref() == Some("ConflictException")
            && (history.quirks.null_parameters_on_failure
                || last().any(|call| deletes(call) && call.caller == conflict.caller))
    })
}
