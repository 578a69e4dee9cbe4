//! What the manual promises of a REST API's findings once all is quiet.

use std::time::Duration;

use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::facts::{
    Looks, POLICY, SETTINGS, api, api_scope, changes, deployed_at, has_lost_a_route, is_change,
    is_tied, live, served, stage_of, stage_scope, was_never_seen,
};
use super::intent::{Intent, chose_a_lost_route};
use super::ordinary::was_deployed_in_doubt;
use crate::history::History;
use crate::installation::is_ours;

/// A repair ends with its last read, which faults can put off.
const RUN_TAIL: Duration = Duration::from_secs(900);

/// Whether AWS's record shows a harm that a stage can have although it serves the live API.
fn is_harmed(history: &History, reason: &str) -> bool {
    let now = live(&history.end);
    let imports = || {
        history
            .writes
            .iter()
            .filter(|write| write.call.operation == "PutRestApi")
    };
    let was_wiped =
        |part: &str| !now.contains_key(part) && imports().any(|import| changes(import, part));
    let was_reverted =
        |part: &str| imports().any(|import| live(&import.after).get(part) != now.get(part));
    match reason {
        "overtaken" => history.acts().any(|act| {
            let mut calls = history
                .calls
                .iter()
                .filter(|call| call.write && !is_ours(call));
            !history.stray_failures.is_empty()
                || calls.any(|call| {
                    history.was_given(call, Timestamp::MAX)
                        && !act.knew_of(call)
                        && call.time < act.write.call.time + RUN_TAIL
                })
        }),
        "policy-removed" => {
            !now.contains_key(POLICY)
                && history
                    .writes
                    .iter()
                    .any(|write| changes(write, POLICY) || live(&write.after).contains_key(POLICY))
        }
        "not-retroactive" => is_harmed(history, "policy-reverted") && was_tagged_late(history),
        "policy-reverted" => {
            now.contains_key(POLICY)
                && (was_reverted(POLICY) || has_lost_an_event(history, &[POLICY]))
        }
        "setting-removed" => {
            SETTINGS.into_iter().any(was_wiped) || has_lost_an_event(history, &SETTINGS)
        }
        "setting-reverted" => SETTINGS.into_iter().any(was_reverted),
        _ => false,
    }
}

fn was_tagged_late(history: &History) -> bool {
    let mut calls = history.writes.iter().map(|write| &write.call);
    calls.any(|call| call.operation == "TagResource" && call.time > history.installed)
}

/// With no event of the call that changed a setting, an import seems to have lost it.
fn has_lost_an_event(history: &History, parts: &[&str]) -> bool {
    let mut writes = history.writes.iter();
    writes.any(|write| {
        !history.heard_of(&write.call) && parts.iter().any(|part| changes(write, part))
    })
}

/// No summary shows whether a user's deployment has the policy that we wrote in its second.
/// A write with no answer is dated by its read-back.
fn is_tied_with_our_policy(history: &History, stage: &str) -> bool {
    let deployed = deployed_at(&history.end, stage).as_second();
    history.acts().any(|act| {
        let answered = act.known_by() + Duration::from_millis(100);
        changes(act.write, POLICY)
            && (act.write.call.time.as_second()..=answered.as_second()).contains(&deployed)
    })
}

pub(super) fn check(history: &History) -> Result<()> {
    let api = api(&history.end);
    let on_api = history.open_findings(&api.id);
    ensure!(
        api_scope(api) != "off" || on_api.is_empty(),
        "{on_api:?} on an API that is off"
    );
    for reason in &on_api {
        ensure!(
            is_harmed(history, reason),
            "{reason} on the API is a false alarm"
        );
    }
    let heard_all = (history.writes.iter())
        .filter(|write| write.call.time >= history.installed && write.turn.is_none())
        .all(|write| !is_change(write) || history.heard_of(&write.call));
    for name in api.stages.keys() {
        let open = history.open_findings(&format!("{}/{name}", api.id));
        let (scope, is_current) = (
            stage_scope(api, name),
            served(api, name) == live(&history.end),
        );
        // Once the policy is restored, every stage will lack it.
        let is_in_order = is_current && !on_api.contains(&"policy-reverted");
        // The deployment that an undo went back to may be one whose parts we never saw.
        let is_undone =
            (history.acts()).any(|act| act.is_undo() && stage_of(&act.write.call) == Some(name));
        let mut intents = history.intents.iter();
        let withdrawal =
            intents.rfind(|it| matches!(&it.1, Intent::Withdraw(stage, ..) if stage == name));
        let is_in_doubt = |(at, _): &_| was_deployed_in_doubt(history, &history.end, name, *at);
        for reason in &open {
            let may_last = is_harmed(history, reason)
                || *reason == "rolled-back" && (is_undone || withdrawal.is_some_and(is_in_doubt))
                || (*reason == "route-removed" || *reason == "rolled-back" && withdrawal.is_some())
                    && has_lost_a_route(history, &history.end, name)
                || *reason == "rolled-back" && chose_a_lost_route(history, history.rested, name)
                || *reason == "stage-reset" && !heard_all
                || is_tied_with_our_policy(history, name)
                || was_never_seen(history, &history.end, name, Looks::Trusted);
            ensure!(
                scope != Some("off") && (!is_in_order || may_last),
                "{reason} on {name} is a false alarm"
            );
        }
        let routes_differ =
            (api.served(name).unwrap().routes().keys()).ne(api.definition.routes().keys());
        let is_plainly_behind =
            !is_current && (heard_all || routes_differ) && !is_tied(history, &history.end, name);
        ensure!(
            !(scope == Some("repair") && is_plainly_behind && open.is_empty() && on_api.is_empty()),
            "{name} is behind, and no finding"
        );
    }
    Ok(())
}
