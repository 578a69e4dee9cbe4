//! An ordinary run is always published. The manual lists each excuse here.

use std::collections::BTreeSet;
use std::ptr;
use std::time::Duration;

use aftercare_sandbox::{Call, State};
use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::facts::Looks::Trusted;
use super::facts::{
    POLICY, SETTINGS, api, api_scope, changes, deployed_at, differences, has_lost_a_route,
    hides_imported_policies, is_change, is_tied, is_unseen, live, served, stage_scope,
    was_never_seen,
};
use super::intent::{Intent, Meant, Run, chose_a_lost_route, runs};
use super::lookalikes::is_ordinary;
use super::{APART, CONSOLE};
use crate::Tally;
use crate::history::{History, Write};
use crate::installation::is_ours;

/// Beyond the settle time: for the event to arrive, and for our own calls. Another API may be first.
const GRACE: Duration = Duration::from_secs(20);
/// From the third on: the calls on a stage are paced to API Gateway's quota.
const EACH_STAGE: Duration = Duration::from_secs(1);
/// A policy is restored and read back before the deployment.
const RESTORE: Duration = Duration::from_secs(2);
/// How long we wait for a write to show.
const READ_BACK: Duration = Duration::from_secs(70);

/// A stage that has to serve a run's edits by a certain time.
struct Duty<'a> {
    run: &'a Run,
    stage: &'a str,
    deadline: Timestamp,
    is_done: bool,
}

pub(super) fn check(history: &History, tally: &mut Tally) -> Result<()> {
    count_holds(history, tally);
    for Duty {
        run,
        stage,
        deadline,
        is_done,
    } in duties(history)
    {
        *tally.entry("ordinary runs due".into()).or_default() += 1;
        ensure!(
            is_done,
            "{} at {:.3} was ordinary, and {stage} did not serve it by {deadline:.0}",
            run.name,
            run.began
        );
    }
    Ok(())
}

/// With no excuse at all: of the opted-in stages that an ordinary run left behind, how many had not
/// caught up when the next run began, five minutes or more later, or at the end.
fn count_holds(history: &History, tally: &mut Tally) {
    let is_first = |stage: &String, state: &State, run: &Run| {
        differences(&served(api(state), stage), &live(state))
            .iter()
            .all(|part| run.changed.contains(*part))
    };
    for (ended, run) in runs(history).filter(|(_, run)| run.is_ordinary && !history.is_dry_run()) {
        let next = runs(history)
            .map(|(_, next)| next.began)
            .find(|began| *began >= ended);
        let until = next.unwrap_or(history.rested);
        let (state, then) = (history.state_at(ended), history.state_at(until));
        for stage in &run.stages {
            let is_due = stage_scope(api(state), stage) == Some("repair")
                && served(api(state), stage) != live(state);
            if is_due && (next.is_none() || until >= ended + Duration::from_secs(300)) {
                let sort = if is_first(stage, state, run) {
                    "on a stage in order"
                } else {
                    "behind earlier work"
                };
                let verdict = if served(api(then), stage) == live(then) {
                    "published"
                } else {
                    "held"
                };
                *tally
                    .entry(format!("ordinary runs {sort}: {verdict}"))
                    .or_default() += 1;
            }
        }
    }
}

fn duties(history: &History) -> Vec<Duty<'_>> {
    let mut duties = Vec::new();
    for (ended, run) in runs(history) {
        let deadline = deadline(history, run, ended).filter(|deadline| {
            is_ordinary(history, ended, run) && could_act(history, run, *deadline)
        });
        let Some(deadline) = deadline else { continue };
        let (state, then) = (history.state_at(ended), history.state_at(deadline));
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
            // A route that came and went between two looks could have been anybody's.
            let drops_unseen = |state: &State| {
                was_never_seen(history, state, stage, Trusted)
                    && served(api(state), stage)
                        .keys()
                        .any(|part| !target.contains_key(part))
            };
            let mut deployments = api(state).deployments.values();
            let withdrew_unseen = intent.last_withdrawal > history.installed
                && deployments.any(|deployment| is_unseen(history, deployment, Trusted));
            if stage_scope(api(state), stage) == Some("repair")
                && !withdrew_unseen
                && !was_overtaken(history, stage, deadline)
                && !was_deployed_in_doubt(history, state, stage, intent.last_withdrawal)
                && !was_reset_past_a_route(history, ended, stage)
                && !has_lost_a_part(history, state, stage)
                && ![history.state_at(run.began), state]
                    .into_iter()
                    .any(drops_unseen)
                && target.get(POLICY) == meant.policy.as_ref()
                && pending.iter().any(|part| run.edits.contains_key(*part))
                && pending.iter().all(is_wanted)
                && (run.reverts_policy || !is_tied(history, state, stage))
                && !is_blurred_by_an_import(history, ended, stage, intent.last_withdrawal, &pending)
                && !was_merged_over_unseen(history, ended, stage, &pending)
                && !withdrew_no_known_change(history, ended, stage)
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
    let stages = u32::try_from(run.stages.len()).unwrap();
    let restore = RESTORE * u32::from(run.reverts_policy);
    let grace = GRACE + EACH_STAGE * stages.saturating_sub(2) + restore;
    let soon = ended + history.settle() + grace * if history.has_neighbour { 2 } else { 1 };
    let is_calm = history.mishaps.iter().all(|(at, ..)| *at > soon)
        && history.pauses.iter().all(|(from, _)| *from > soon)
        // The operator's command holds the API, and its workers back off.
        && !(history.turns.iter()).any(|it| it.manual.is_some() && (ended..soon).contains(&it.began));
    // A write of ours that a run overwrites at once keeps us waiting to read it back.
    let has_raced = history.acts().any(|act| {
        let written = act.write.call.time;
        runs(history).any(|(its_end, other)| {
            (other.began - Duration::from_secs(2)..its_end).contains(&written)
                && its_end <= ended
                && (ptr::eq(other, run) || written + READ_BACK > soon - grace)
        })
    });
    let deadline = if is_calm && !has_raced {
        soon
    } else {
        history.rested
    };
    let is_disturbed = runs(history).any(|(_, next)| (ended..deadline).contains(&next.began));
    (!is_disturbed).then_some(deadline)
}

/// An import can have changed any part. So it answers for a `pending` one if a run of another sort
/// made it or it was `withdrawn`, and no look parts it from that part's run or from a deployment that no look saw.
fn is_blurred_by_an_import(
    history: &History,
    now: Timestamp,
    stage: &str,
    withdrawn: Timestamp,
    pending: &BTreeSet<&String>,
) -> bool {
    let state = history.state_at(now);
    let deployed = deployed_at(state, stage);
    let so_far = || runs(history).filter(|(ended, _)| *ended <= now);
    let makers = so_far().filter(|(ended, run)| {
        *ended > deployed && run.changed.iter().any(|part| pending.contains(part))
    });
    let unseen = was_never_seen(history, state, stage, Trusted).then_some(deployed);
    let moments = Vec::from_iter(makers.map(|(ended, _)| ended).chain(unseen));
    let imports = history.writes.iter().map(|write| &write.call);
    let mut imports = imports.filter(|call| call.operation == "PutRestApi");
    imports.any(|import| {
        so_far().any(|(ended, run)| {
            (run.began..=ended).contains(&import.time)
                && (!is_ordinary(history, ended, run) || (deployed..withdrawn).contains(&ended))
        }) && (moments.iter()).any(|moment| !Trusted.came_between(history, import.time, *moment))
    })
}

/// A merge may have left alone what a run of another sort had made, unless a look came between them.
fn was_merged_over_unseen(
    history: &History,
    now: Timestamp,
    stage: &str,
    pending: &BTreeSet<&String>,
) -> bool {
    let deployed = deployed_at(history.state_at(now), stage);
    let is_waiting = |ended| (deployed - Duration::from_secs(2)..=now).contains(&ended);
    let mut others = runs(history).filter(|(ended, run)| is_waiting(*ended) && !run.is_ordinary);
    others.any(|(_, run)| {
        let mut calls = history.writes.iter().map(|write| &write.call);
        run.changed.iter().any(|part| pending.contains(part))
            && calls.any(|call| {
                call.operation == "PutRestApi"
                    && call.params["mode"] != "overwrite"
                    && (run.began..=now).contains(&call.time)
                    && !Trusted.came_between(history, run.began, call.time)
            })
    })
}

/// A release that changed nothing we saw seems to have had a change from before our first look.
fn withdrew_no_known_change(history: &History, now: Timestamp, stage: &str) -> bool {
    deployed_at(history.state_at(now), stage) < history.installed
        && history.intents.iter().any(|(at, intent)| {
            *at <= now
                && matches!(intent, Intent::Withdraw(name, from, to) if name == stage && from == to)
        })
}

/// Events have whole seconds, so a change just before the stage's deployment may have come after it.
/// That matters if the change must not go out: it is the console's or a dead run's, it wipes a
/// setting, or it may have been withdrawn, and is nothing that the deployment's summary or export shows.
pub(super) fn was_deployed_in_doubt(
    history: &History,
    state: &State,
    stage: &str,
    last_withdrawal: Timestamp,
) -> bool {
    let deployed = deployed_at(state, stage);
    let just_before = deployed - Duration::from_secs(2)..deployed;
    let may_have_died =
        (history.stray_failures.iter()).any(|at| (deployed - APART..deployed + APART).contains(at));
    let mut writes = history.writes.iter();
    writes.any(|write| {
        let Call { time, caller, .. } = &write.call;
        let is_dead = |(ended, run): (Timestamp, &Run)| {
            let is_its = (run.began..=ended).contains(time) || just_before.contains(&ended);
            // If its failure names nothing, only a later run makes that good.
            let is_too_soon = history.quirks.null_parameters_on_failure
                && run.resumes.is_some_and(|began| run.began < began + APART);
            (run.stages.is_empty() || is_too_soon) && is_its && ended < deployed
        };
        let is_import = write.call.operation == "PutRestApi";
        let wipes = |setting| changes(write, setting) && !live(&write.after).contains_key(setting);
        // An import may have made whatever changed since the last look, and a patch what another did.
        let may_be_its = |other: &&Write| {
            ptr::eq(*other, write)
                || (is_import
                    || [write, other]
                        .iter()
                        .all(|it| it.call.operation == "UpdateRestApi"))
                    && other.call.time < *time
                    && !Trusted.came_between(history, other.call.time, *time)
        };
        let is_unlisted = |write: &Write| {
            let (before, after) = (live(&write.before), live(&write.after));
            (differences(&before, &after).iter()).any(|part| !part.starts_with("GET "))
        };
        let its_changes = || (history.writes.iter().filter(|it| is_change(it))).filter(may_be_its);
        just_before.contains(time)
            && its_changes().next().is_some()
            && (caller == CONSOLE
                || may_have_died
                || runs(history).any(is_dead)
                || is_import && SETTINGS.into_iter().any(wipes)
                || last_withdrawal > deployed && its_changes().any(is_unlisted))
    })
}

fn was_reset_past_a_route(history: &History, at: Timestamp, stage: &str) -> bool {
    let state = history.state_at(at);
    let now = live(state);
    let extra_routes = |then: &State| {
        let served = api(then).served(stage).into_iter();
        let routes = served.flat_map(|it| it.routes().into_keys());
        BTreeSet::from_iter(routes.filter(|it| !now.contains_key(it)))
    };
    let earlier = history.writes.iter().map(|write| &write.after);
    let mut earlier = earlier.take_while(|then| !ptr::eq(*then, state));
    let extra = extra_routes(state);
    extra.is_empty()
        && (has_lost_a_route(history, state, stage) || chose_a_lost_route(history, at, stage))
        || earlier.any(|then| {
            !extra_routes(then).is_subset(&extra) && was_never_seen(history, then, stage, Trusted)
        })
}

/// Whether the stage once served a route or a setting that an import has erased, and was then reset to before it.
fn has_lost_a_part(history: &History, state: &State, stage: &str) -> bool {
    let last = (history.writes.iter()).position(|write| ptr::eq(&write.after, state));
    let earlier = &history.writes[..=last.unwrap()];
    let routes = earlier
        .iter()
        .map(|write| api(&write.after).definition.routes());
    let routes = BTreeSet::from_iter(routes.flat_map(|routes| routes.into_keys()));
    routes
        .iter()
        .map(String::as_str)
        .chain(SETTINGS)
        .any(|part| {
            let serves = |state| served(api(state), stage).contains_key(part);
            let wipes =
                |write: &Write| write.call.operation == "PutRestApi" && changes(write, part);
            let goes_back = |write: &Write| {
                deployed_at(&write.after, stage) < deployed_at(&write.before, stage)
            };
            let loss =
                (earlier.iter().skip(1)).rfind(|it| serves(&it.before) && !serves(&it.after));
            !live(state).contains_key(part)
                && !serves(state)
                && earlier.iter().any(wipes)
                && loss.is_some_and(goes_back)
        })
}

/// That finding, on the stage or the API's policy, stands until a person decides. `end` checks that it is no false alarm.
fn was_overtaken(history: &History, stage: &str, deadline: Timestamp) -> bool {
    history.published.iter().any(|(at, told)| {
        *at <= deadline
            && told.reason == "overtaken"
            && (told.resource.as_ref()).is_some_and(|it| it.ends_with(stage) || !it.contains('/'))
    })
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
        let ended = turn.logged.last().map_or(turn.began, |(at, _)| *at);
        turn.undoes().is_some() && turn.began < deadline && (ended >= run.began || turn.faulted)
    });
    let first_change = runs(history).find(|(_, run)| run.began >= history.installed);
    let first_look = history.sightings("GetResources").next();
    let has_baseline =
        (first_look.zip(first_change)).is_some_and(|((at, _), (_, run))| at <= run.began);
    let we_overwrote_its_policy = history.acts().any(|act| {
        let unheard = act
            .earlier()
            .filter(|write| !is_ours(&write.call) && !act.knew_of(&write.call));
        let mut unseen = (act.unseen().chain(unheard)).filter(|write| write.call.time >= run.began);
        act.write.call.time < deadline
            && changes(act.write, POLICY)
            && unseen.any(|write| changes(write, POLICY))
    });
    !history.is_dry_run()
        && !we_overwrote_its_policy
        && has_baseline
        && has_all_events
        && !operator_took_over
}
