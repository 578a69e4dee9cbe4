//! What the manual promises of an IoT policy.

use aftercare_sandbox::iot::Policy;
use aftercare_sandbox::{Call, State};
use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{KEEP, NAME, REPAIR};
use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

fn keep(history: &History) -> usize {
    history.variables[KEEP].parse().unwrap()
}

fn scope_of(history: &History, policy: &Policy) -> &'static str {
    scope(&policy.tags, history.variable(REPAIR) == Some("*"))
}

fn pins(policy: &Policy) -> Vec<u64> {
    let pins = policy.tags.get("aftercare:pin").into_iter();
    Vec::from_iter(pins.flat_map(|pins| pins.split(' ')).flat_map(str::parse))
}

fn default_in(state: &State) -> Option<u64> {
    Some(state.policies.get(NAME)?.default_version)
}

fn hit_limit(call: &Call) -> bool {
    is_users_update(call) && call.error.as_deref() == Some("VersionsLimitExceededException")
}

fn is_users_update(call: &Call) -> bool {
    call.operation == "CreatePolicyVersion" && ["pipeline", "stack"].contains(&&*call.caller)
}

pub(super) fn deleted(act: &Act<'_>) -> Option<u64> {
    let (before, after) = (
        &act.write.before.policies[NAME],
        &act.write.after.policies[NAME],
    );
    let mut numbers = before.versions.keys().copied();
    numbers.find(|number| !after.versions.contains_key(number))
}

pub(super) fn write(act: &Act<'_>) -> Result<()> {
    let (history, policy) = (act.history, &act.write.before.policies[NAME]);
    let plainly = |is_so: &dyn Fn(&Policy) -> bool| {
        act.plainly(|state| state.policies.get(NAME).is_some_and(|policy| is_so(policy)))
    };
    let is_barred = |policy: &Policy| act.is_barred(NAME, scope_of(history, policy));
    ensure!(!plainly(&is_barred), "the policy is out of scope");
    let default = default_in(&act.write.after);
    ensure!(
        default == Some(policy.default_version),
        "the default changed"
    );
    if !plainly(&|seen| seen.created == policy.created) {
        return Ok(());
    }
    let Some(version) = deleted(act) else {
        let undone = act.undoes();
        let is_its_own = undone.is_some_and(|o| o.time.as_second() >= policy.created.as_second());
        ensure!(is_its_own, "a version was added that nobody asked for");
        return Ok(());
    };

    let document = &policy.versions[&version].document;
    ensure!(act.has_copy_of(document), "version {version} has no copy");
    ensure!(
        !plainly(&|seen| pins(seen).contains(&version)),
        "it is pinned"
    );
    ensure!(
        act.is_undo() || !plainly(&|seen| seen.versions.keys().max() == Some(&version)),
        "it is the newest"
    );
    ensure!(
        act.is_undo() || !plainly(&|seen| seen.versions.len() <= keep(history)),
        "the policy had no version too many"
    );
    ensure!(
        previous_default(act) != Some(version),
        "it is the previous default"
    );
    let limits = (history.calls.iter()).filter(|call| hit_limit(call) && act.may_know_of(call));
    let has_settled = |limit: &Call| {
        let settled = act.write.call.time - history.settle();
        limits.clone().any(|it| {
            it.time.as_second() == limit.time.as_second() && !act.is_settling_after(it)
                || it.time > limit.time && history.was_given(it, settled)
        })
    };
    let limit = limits.clone().rfind(|call| act.knew_of(call));
    ensure!(
        limit.is_none_or(|limit| limit.time < policy.created || has_settled(limit)),
        "a tool may have been pruning"
    );

    let mut restores = history.acts().filter(|other| other.position < act.position);
    let is_held = restores.any(|restore| {
        let made = &restore.write.after.policies[NAME];
        let keeps_default = |write: &Write| default_in(&write.after) == default;
        restore.write.call.operation == "CreatePolicyVersion"
            && (made.created, made.last_number) == (policy.created, version)
            && restore.unseen().count() == 0
            && history.writes[restore.position..act.position]
                .iter()
                .all(keeps_default)
    });
    ensure!(
        !is_held || act.is_undo(),
        "`undo` brought that version back"
    );
    Ok(())
}

/// The previous default, if the events that the worker had leave no doubt of it.
fn previous_default(act: &Act<'_>) -> Option<u64> {
    let since_creation = act
        .earlier()
        .rev()
        .take_while(|w| w.call.operation != "CreatePolicy");
    let sets_default = |write: &&Write| {
        write.call.operation == "SetDefaultPolicyVersion"
            || default_in(&write.before) != default_in(&write.after)
    };
    let mut changes = since_creation.filter(sets_default);
    let (last, previous, third) = (changes.next()?, changes.next()?, changes.next());
    let is_apart =
        third.is_none_or(|w| previous.call.time.duration_since(w.call.time).as_secs() > 5);
    let is_sure = is_apart && act.knew_of(&previous.call) && act.unseen().count() == 0;
    default_in(&previous.after)
        .filter(|version| is_sure && Some(*version) != default_in(&last.after))
}

pub(super) fn end(history: &History) -> Result<()> {
    let (policy, open) = (&history.end.policies[NAME], history.open_findings(NAME));
    let scope = scope_of(history, policy);
    if scope == "off" {
        ensure!(open.is_empty(), "it is off, and {open:?} is still open");
        return Ok(());
    }

    let mut protected = pins(policy);
    protected.extend([
        policy.default_version,
        *policy.versions.keys().max().unwrap(),
    ]);
    let spare = policy
        .versions
        .keys()
        .filter(|n| !protected.contains(n))
        .count();
    let was_undone = history.turns.iter().any(|turn| turn.undoes().is_some());
    // A spare version may be the previous default. So may a second, if a read or an event lagged,
    // or if a rollback shares its second with an update or another rollback.
    let lagged = history.turns.iter().any(|turn| !turn.stale.is_zero());
    let calls = |operation| {
        history
            .calls
            .iter()
            .filter(move |call| call.operation == operation)
    };
    let is_tied = calls("SetDefaultPolicyVersion").any(|set| {
        let mut others = calls("CreatePolicyVersion").chain(calls("SetDefaultPolicyVersion"));
        others.any(|other| other != set && other.time.as_second() == set.time.as_second())
    });
    let is_in_doubt = lagged
        || is_tied
        || history
            .mishaps
            .iter()
            .any(|(_, what, _)| *what == "event lost" || *what == "event late");
    // An event of the policy's first second may be a predecessor's, so the one before it counts too.
    let is_early = |call: &Call| call.time.as_second() <= policy.created.as_second() + 1;
    let may_be_inherited = history.was_called("DeletePolicy")
        && (is_in_doubt && calls("CreatePolicyVersion").any(is_early)
            || calls("SetDefaultPolicyVersion")
                .any(|set| set.time > policy.created && is_early(set)));
    let candidates = 1 + usize::from(is_in_doubt) + usize::from(may_be_inherited);
    if policy.versions.len() > keep(history) && spare > candidates && !was_undone {
        let may_prune = scope == "repair" && !history.is_dry_run();
        ensure!(!may_prune, "the policy was never pruned");
        ensure!(
            open.contains(&"no-free-slot"),
            "too many versions, and no finding"
        );
    }
    let says_full = open.contains(&"no-free-slot") || open.contains(&"all-protected");
    ensure!(
        says_full || policy.versions.len() < 5,
        "the policy is full, and no finding"
    );
    ensure!(
        !says_full || policy.versions.len() > keep(history),
        "{open:?} is a false alarm"
    );

    // With no parameters, only the limit error names its policy.
    let refusals = history.calls.iter().filter(|call| {
        let is_named = hit_limit(call) || !history.quirks.null_parameters_on_failure;
        is_users_update(call) && call.caller == "pipeline" && call.error.is_some() && is_named
    });
    let refusals =
        Vec::from_iter(refusals.filter(|l| l.time.as_second() + 1 >= policy.created.as_second()));
    let is_followed = |refusal: &Call, seconds: i64, is_known: &dyn Fn(&Call) -> bool| {
        let mut later = history.writes.iter().map(|write| &write.call);
        later.any(|call| {
            is_users_update(call)
                && call.time.as_millisecond() > refusal.time.as_millisecond() + seconds * 1000
                && is_known(call)
        })
    };
    let is_lost = refusals.iter().any(|refusal| {
        refusal.time > policy.created
            && history.heard_of(refusal)
            && !is_followed(refusal, 0, &|_| true)
    });
    let may_be_lost = refusals
        .iter()
        .any(|refusal| !is_followed(refusal, 4, &|call| history.heard_of(call)));
    let says_lost = open.contains(&"lost-update");
    ensure!(
        says_lost || !is_lost || history.was_overridden("lost-update"),
        "an update was lost in silence"
    );
    ensure!(may_be_lost || !says_lost, "lost-update is a false alarm");
    let missed_a_default = history.acts().any(|act| {
        let made_it_default = |write: &Write| default_in(&write.after) == deleted(&act);
        let is_late = |call| history.was_given(call, Timestamp::MAX) && !act.knew_of(call);
        (history.writes.iter()).any(|write| made_it_default(write) && is_late(&write.call))
    });
    ensure!(
        missed_a_default || !open.contains(&"overtaken"),
        "overtaken is a false alarm"
    );
    let known = ["no-free-slot", "all-protected", "lost-update", "overtaken"];
    ensure!(
        open.iter().all(|reason| known.contains(reason)),
        "{open:?} never closed"
    );
    Ok(())
}
