//! An ordinary run is always published. The manual lists each excuse here.

use std::time::Duration;

use aftercare_sandbox::State;
use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::facts::{
    POLICY, api, api_scope, differences, hides_imported_policies, is_tied, live, served,
    stage_scope,
};
use super::intent::{Meant, Run, is_ordinary, runs};
use crate::history::History;
use crate::installation::is_ours;

/// Beyond the settle time: for the event to arrive, and for our own calls.
const GRACE: Duration = Duration::from_secs(20);

/// A stage that has to serve a run's edits by a certain time.
pub(super) struct Duty<'a> {
    run: &'a Run,
    stage: &'a str,
    deadline: Timestamp,
    is_done: bool,
}

pub(super) fn check(history: &History) -> Result<()> {
    for Duty {
        run,
        stage,
        deadline,
        is_done,
    } in duties(history)
    {
        ensure!(
            is_done,
            "{} at {:.3} was ordinary, and {stage} did not serve it by {deadline:.0}",
            run.name,
            run.began
        );
    }
    Ok(())
}

pub(super) fn duties(history: &History) -> Vec<Duty<'_>> {
    let mut duties = Vec::new();
    for (ended, run) in runs(history) {
        let deadline = deadline(history, run, ended).filter(|deadline| {
            is_ordinary(history, ended, run) && could_act(history, run, *deadline)
        });
        let Some(deadline) = deadline else { continue };
        let (state, then) = (state_at(history, ended), state_at(history, deadline));
        let meant = Meant::before(history, ended + Duration::from_nanos(1));
        let mut target = live(state);
        if run.reverts_policy
            && api_scope(api(state)) == "repair"
            && !hides_imported_policies(history)
        {
            target.extend(meant.policy.clone().map(|policy| (POLICY.into(), policy)));
        }
        for stage in &run.stages {
            let (serves, intent) = (served(api(state), stage), &meant.stages[stage]);
            let pending = differences(&serves, &target);
            // A deployment takes along all else that is waiting, so that must be ordinary too.
            let is_wanted = |part: &&String| {
                intent.ordinary.contains(*part) && intent.parts.get(*part) == target.get(*part)
            };
            if stage_scope(api(state), stage) == Some("repair")
                && target.get(POLICY) == meant.policy.as_ref()
                && pending.iter().any(|part| run.edits.contains_key(*part))
                && pending.iter().all(is_wanted)
                && (run.reverts_policy || !is_tied(history, state, stage))
            {
                let is_done = served(api(then), stage) == target;
                duties.push(Duty {
                    run,
                    stage,
                    deadline,
                    is_done,
                });
            }
        }
    }
    duties
}

/// Soon, if nothing has gone wrong, and else by the end. None if a user acts again before then.
fn deadline(history: &History, run: &Run, ended: Timestamp) -> Option<Timestamp> {
    // A stack's end has no event, so it is found by asking again.
    let polling = history.settle() * u32::from(!history.end.stacks.is_empty()) * 5;
    let soon = ended + history.settle() + polling + GRACE;
    let is_calm = history.mishaps.iter().all(|(at, ..)| *at > soon)
        && history.pauses.iter().all(|(from, _)| *from > soon);
    // A write of ours that the run overwrites at once keeps us waiting to read it back.
    let meanwhile = run.began - Duration::from_secs(2)..ended;
    let has_raced = (history.acts()).any(|act| meanwhile.contains(&act.write.call.time));
    let deadline = if is_calm && !has_raced {
        soon
    } else {
        history.rested
    };
    let is_disturbed = runs(history).any(|(_, next)| (ended..deadline).contains(&next.began));
    (!is_disturbed).then_some(deadline)
}

fn could_act(history: &History, run: &Run, deadline: Timestamp) -> bool {
    let is_since = |time| (history.installed..deadline).contains(&time);
    let mut calls = history.calls.iter();
    let has_all_events = calls.all(|call| {
        !(call.write && !is_ours(call) && is_since(call.time))
            || call.operation != "TagResource" && history.heard_of(call)
    });
    let mut turns = history.turns.iter();
    let operator_took_over = turns.any(|turn| {
        turn.undoes().is_some()
            && turn.began < deadline
            && (turn.began >= run.began || turn.faulted)
    });
    let first_change = runs(history).find(|(_, run)| run.began >= history.installed);
    let first_look = history.sightings("GetRestApi").next();
    let has_baseline =
        (first_look.zip(first_change)).is_some_and(|((at, _), (_, run))| at <= run.began);
    !history.is_dry_run() && has_baseline && has_all_events && !operator_took_over
}

fn state_at(history: &History, time: Timestamp) -> &State {
    let mut writes = history.writes.iter();
    &writes.rfind(|write| write.call.time <= time).unwrap().after
}
