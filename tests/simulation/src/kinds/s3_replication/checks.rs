//! What the manual promises of a bucket's replication.

use std::time::Duration;

use aftercare_sandbox::s3::Bucket;
use aftercare_sandbox::{Call, State};
use aftercare_tests::REPLICATION_ROLE;
use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::{NAME, REPAIR, ROLES};
use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

const PUT: &str = "PutBucketReplication";
const WIPE: &str = "DeleteBucketReplication";
/// The longest that a worker takes.
const TURN: Duration = Duration::from_secs(120);
const READ: &str = "GetBucketReplication";

fn bucket(state: &State) -> Option<&Bucket> {
    state.buckets.get(NAME).map(AsRef::as_ref)
}

fn replication(state: &State) -> Option<&str> {
    bucket(state)?.replication.as_deref()
}

fn rule_ids(replication: &str) -> impl Iterator<Item = &str> {
    let ids = replication.split("<ID>").skip(1);
    ids.filter_map(|rest| rest.split('<').next())
}

fn scope_of(history: &History, bucket: &Bucket) -> &'static str {
    scope(&bucket.tags, history.variable(REPAIR) == Some("*"))
}

fn may_pass_role(history: &History) -> bool {
    history.variable(ROLES) == Some(REPLICATION_ROLE)
}

fn is_meant_removal(call: &Call) -> bool {
    call.operation == WIPE && call.caller == "person"
}

/// Whether a person or a tag may have made us forget what we knew of the bucket.
fn was_reset(history: &History) -> bool {
    let was_off =
        |write: &Write| bucket(&write.after).is_some_and(|b| scope_of(history, b) == "off");
    since_creation(&history.writes).iter().any(was_off) || history.was_overridden("on-purpose")
}

/// The configurations that functions surely read from this very bucket before `end`.
fn seen<'a>(history: &'a History, live: &Bucket, end: Timestamp) -> Vec<&'a str> {
    let seen = history.sightings(READ);
    let seen = seen.filter(|(at, _)| is_past_lag(live.created, *at) && *at < end);
    let seen = seen.filter_map(|(_, state)| bucket(state));
    let seen = seen.filter(|seen| seen.created == live.created);
    seen.filter_map(|seen| seen.replication.as_deref())
        .collect()
}

/// Whether `configuration` lacks a rule that was seen, and no person has had a say in that.
fn drops_unasked(history: &History, seen: &[&str], configuration: &str) -> bool {
    let is_dropped = |id| rule_ids(configuration).all(|kept| kept != id);
    seen.iter().any(|old| rule_ids(old).any(is_dropped))
        && !history.was_overridden("replication-replaced")
        && !history.acts().any(|act| act.is_undo())
        && !was_reset(history)
}

/// The refused puts that a function heard of, since the bucket was made.
fn refusals(history: &History) -> impl Iterator<Item = &Call> {
    let created = history.end.buckets[NAME].created.as_second();
    history.calls.iter().filter(move |call| {
        (call.operation, &*call.caller) == (PUT, "pipeline")
            && call.error.is_some()
            && history.heard_of(call)
            && call.time.as_second() > created + 1
    })
}

/// Ten seconds, with room for an event's late time and for the turn's own length.
fn is_past_lag(written: Timestamp, read: Timestamp) -> bool {
    read.duration_since(written).as_secs() > 12
}

/// The writes to the bucket that now has the name.
fn since_creation(writes: &[Write]) -> &[Write] {
    let creates = |write: &Write| write.call.operation == "CreateBucket";
    &writes[writes.iter().rposition(creates).unwrap()..]
}

pub(super) fn write(act: &Act<'_>) -> Result<()> {
    let (history, before) = (act.history, &act.write.before.buckets[NAME]);
    let plainly =
        |is_so: &dyn Fn(&Bucket) -> bool| act.plainly(|state| bucket(state).is_some_and(is_so));
    ensure!(
        !plainly(&|seen| act.is_barred(NAME, scope_of(history, seen))),
        "the bucket is out of scope"
    );
    if !plainly(&|seen| seen.created == before.created) {
        return Ok(());
    }
    let put = replication(&act.write.after);
    if let Some(lost) = before
        .replication
        .as_deref()
        .filter(|old| Some(*old) != put)
        && plainly(&|seen| seen.replication == before.replication)
    {
        ensure!(
            act.is_undo() || act.overrides("replication-replaced"),
            "it overwrote a live configuration"
        );
        ensure!(act.has_copy_of(lost), "what it overwrote has no copy");
    }
    let earlier = since_creation(&history.writes[..act.position]);
    let Some(put) = put else {
        ensure!(act.is_undo(), "it deleted the replication");
        return Ok(());
    };
    ensure!(
        may_pass_role(history),
        "it passed a role that is not listed"
    );
    let was_live = |write: &Write| replication(&write.after) == Some(put);
    let Some(last_live) = earlier.iter().rposition(was_live) else {
        bail!("this bucket never had that configuration");
    };
    if act.is_undo() || !plainly(&|seen| seen.replication.is_none()) {
        return Ok(());
    }
    ensure!(
        !drops_unasked(history, &seen(history, before, act.turn.began), put),
        "it restored a configuration that had replaced another"
    );
    restore(act, earlier, &earlier[last_live + 1..])
}

/// `since` are the writes after the restored configuration was last live.
fn restore(act: &Act<'_>, earlier: &[Write], since: &[Write]) -> Result<()> {
    let is_lifted = |reason| act.overrides(reason) || act.overrides("replication-replaced");
    for Write { call, turn, .. } in since {
        ensure!(
            call.operation != PUT
                || !act.knew_of(call)
                || turn.is_some()
                || is_lifted("stale-copy"),
            "the copy is older than the last put"
        );
        ensure!(
            call.operation != WIPE || turn.is_some() || !act.is_settling_after(call),
            "the tool had no time to put it back"
        );
    }
    // Where a put's event is missing, the wipe before it still looks like the last.
    let is_known_put = |w: &&Write| {
        w.call.operation == PUT
            && w.turn.map_or(act.knew_of(&w.call), |turn| {
                act.history.turns[turn].was_undisturbed()
            })
    };
    let unanswered = || {
        earlier
            .iter()
            .rev()
            .take_while(|write| !is_known_put(write))
    };
    let calls = || since.iter().chain(unanswered()).map(|write| &write.call);
    let is_wipe = |call: &Call| (call.operation, &*call.caller) == (WIPE, "pipeline");
    let is_proven = (act.names(NAME) || calls().any(|call| is_wipe(call) && act.may_know_of(call)))
        && !(since.iter()).any(|write| is_meant_removal(&write.call) && act.knew_of(&write.call));
    ensure!(
        is_proven || is_lifted("replication-removed") || is_lifted("rolled-back"),
        "the removal may have been meant"
    );
    let last_change = since.iter().rfind(|w| w.before.buckets != w.after.buckets);
    ensure!(
        last_change.is_none_or(|write| write.turn.is_none() || write.call.operation != WIPE)
            || is_lifted("rolled-back")
            || act.unseen().count() > 0,
        "it undid an `undo`"
    );
    let restores = earlier.iter().filter(|write| {
        let turn = write.turn.map(|turn| &act.history.turns[turn]);
        turn.is_some_and(|turn| turn.was_undisturbed() && turn.manual.is_none())
    });
    ensure!(
        restores.count() < 3
            || is_lifted("restore-limit")
            || act.history.was_overridden("on-purpose"),
        "it is the fourth restore in a day"
    );
    Ok(())
}

pub(super) fn end(history: &History) -> Result<()> {
    let (live, open) = (&history.end.buckets[NAME], history.open_findings(NAME));
    let scope = scope_of(history, live);
    for reason in &open {
        ensure!(
            scope != "off" && is_warranted(history, reason),
            "{reason} is a false alarm"
        );
    }
    if was_reset(history) {
        return Ok(());
    }
    let writes = since_creation(&history.writes);
    let is_made_good = |refusal: &Call| {
        let mut puts = writes.iter().filter(|write| write.call.operation == PUT);
        puts.any(|put| {
            let is_by_hand = put
                .turn
                .is_none_or(|turn| history.turns[turn].manual.is_some());
            // Where its event was lost, an earlier put may be seen only after the refusal.
            is_by_hand && (put.call.time > refusal.time || !history.heard_of(&put.call))
        })
    };
    ensure!(
        open.contains(&"lost-update")
            || history.was_overridden("lost-update")
            || refusals(history).all(is_made_good),
        "a put was lost in silence"
    );

    let seen = seen(history, live, Timestamp::MAX);
    let Some(configuration) = &live.replication else {
        let is_aside =
            |reason: &&str| ["replication-gap", "lost-update", "overtaken"].contains(reason);
        ensure!(
            seen.is_empty() || !open.iter().all(is_aside),
            "the replication is gone, and no finding"
        );
        return Ok(());
    };
    ensure!(
        open.contains(&"replication-replaced") || !drops_unasked(history, &seen, configuration),
        "a rule was dropped, and no finding"
    );

    let changes = writes
        .iter()
        .filter(|write| [PUT, WIPE].contains(&write.call.operation));
    let changes = Vec::from_iter(changes);
    let is_told = |write: &&Write| write.turn.is_none() && history.heard_of(&write.call);
    // An earlier gap may be told as part of a later one.
    let healed = changes.last_chunk::<3>().is_some_and(|three| {
        let operations = three.iter().map(|write| write.call.operation);
        operations.eq([PUT, WIPE, PUT])
            && three.iter().all(is_told)
            && !may_pass_for_ours(history, three[1], three[2])
    });
    ensure!(
        !healed || open.contains(&"replication-gap") || history.was_overridden("replication-gap"),
        "a gap went unreported"
    );
    Ok(())
}

/// A restore of ours that got no answer cannot be told from another's put of the same configuration.
fn may_pass_for_ours(history: &History, wipe: &Write, put: &Write) -> bool {
    let mut turns = history.turns.iter();
    turns.any(|turn| {
        turn.faulted && (wipe.call.time - TURN..=put.call.time + turn.stale).contains(&turn.began)
    })
}

/// The puts that ended a gap and were ours, or may pass for ours.
fn restores(history: &History) -> usize {
    let changes = history
        .writes
        .iter()
        .filter(|write| replication(&write.before) != replication(&write.after));
    let changes = Vec::from_iter(changes);
    let unanswered = changes.windows(2).filter(|pair| {
        replication(&pair[0].after).is_none()
            && pair[1].turn.is_none()
            && may_pass_for_ours(history, pair[0], pair[1])
    });
    history
        .acts()
        .filter(|act| act.write.call.operation == PUT)
        .count()
        + unanswered.count()
}

fn is_warranted(history: &History, reason: &str) -> bool {
    let (live, writes) = (&history.end.buckets[NAME], &history.writes);
    let is_absent = live.replication.is_none();

    match reason {
        "replication-wiped" => {
            is_absent && (scope_of(history, live) != "repair" || history.is_dry_run())
        }
        "replication-removed" => is_absent && !was_plainly_wiped(history),
        "overtaken" if restores(history) > history.acts().count() => true,
        "overtaken" => history.acts().any(|act| {
            let is_missed = |call: &Call| {
                (call.operation == PUT && call.caller == "pipeline" || is_meant_removal(call))
                    && history.was_given(call, Timestamp::MAX)
                    && !act.knew_of(call)
                    && (call.time.as_second() <= act.write.call.time.as_second() + 3
                        || !act.turn.was_undisturbed()
                        || !act.turn.stale.is_zero())
            };
            writes.iter().any(|write| is_missed(&write.call))
        }),
        "lost-update" => history.calls.iter().any(|refusal| {
            let is_after = |call: &Call| call.time.as_second() > refusal.time.as_second();
            let mut puts = writes
                .iter()
                .filter(|w| w.turn.is_none() && w.call.operation == PUT);
            (refusal.operation, &*refusal.caller) == (PUT, "pipeline")
                && refusal.error.is_some()
                && !puts.any(|put| is_after(&put.call) && history.heard_of(&put.call))
        }),
        "role-not-passable" => is_absent && !may_pass_role(history),
        "not-retroactive" => is_absent && history.was_called("PutBucketTagging"),
        "rolled-back" => is_absent && history.turns.iter().any(|turn| turn.undoes().is_some()),
        "restore-limit" => is_absent && restores(history) >= 3,
        "stale-copy" => {
            is_absent && (!has_a_good_copy(history) || is_warranted(history, "overtaken"))
        }
        "replication-gap" => {
            let had = writes
                .iter()
                .position(|write| replication(&write.after).is_some());
            let mut since = writes[had.unwrap_or(writes.len())..]
                .iter()
                .map(|write| replication(&write.after).is_some());
            let seconds = |operation| {
                writes
                    .iter()
                    .filter(move |w| w.call.operation == operation)
                    .map(|w| w.call.time.as_second())
            };
            let tie = u64::from(history.quirks.late_event_time);
            since.any(|is_there| !is_there) && since.any(|is_there| is_there)
                || seconds(WIPE).any(|wipe| seconds(PUT).any(|put| put.abs_diff(wipe) <= tie))
        }
        "replication-replaced" => {
            let mut configurations = writes.iter().filter_map(|write| replication(&write.after));
            let drops = |new, old| rule_ids(old).any(|id| rule_ids(new).all(|kept| kept != id));
            let may_be_swapped = history.turns.iter().any(|turn| !turn.stale.is_zero());
            configurations.next_back().is_some_and(|last| {
                configurations.any(|old| drops(last, old) || may_be_swapped && drops(old, last))
            })
        }
        _ => false,
    }
}

/// Whether the pipeline removed the replication, a function heard so, and nobody else deleted it.
fn was_plainly_wiped(history: &History) -> bool {
    let writes = since_creation(&history.writes);
    let removes = |w: &&Write| replication(&w.before).is_some() && replication(&w.after).is_none();
    // Events have whole seconds, and a write is dated by its answer or its read-back. So a wipe this
    // soon after that may have come before it.
    let is_tied = |wipe: &Write| {
        history.acts().any(|act| {
            (act.write.call.time..act.known_by() + Duration::from_secs(3)).contains(&wipe.call.time)
        })
    };
    // Where a put's event is lost, the wipe before it still looks like the last.
    let is_known_put = |write: &&Write| {
        write.call.operation == PUT && (write.turn.is_some() || history.heard_of(&write.call))
    };
    let since = writes.iter().rev().take_while(|write| !is_known_put(write));
    (writes.iter().rfind(removes)).is_some_and(|wipe| wipe.call.caller == "pipeline")
        && !since.filter(removes).any(is_tied)
        && !writes.iter().any(|write| is_meant_removal(&write.call))
        && (writes.iter().filter(removes)).all(|wipe| history.heard_of(&wipe.call))
        && history.turns.iter().all(|turn| turn.stale.is_zero())
}

/// Whether a function surely saw the pipeline's last configuration, well after it was put.
fn has_a_good_copy(history: &History) -> bool {
    let writes = since_creation(&history.writes);
    let puts = writes
        .iter()
        .filter(|w| w.turn.is_none() && w.call.operation == PUT);
    let Some(put) = puts.clone().next_back() else {
        return false;
    };
    let last_told = puts
        .filter_map(|put| history.handled.get(&put.call.request_id))
        .max();
    !history.was_called("PutBucketTagging")
        && !history.was_overridden("on-purpose")
        && history.turns.iter().all(|turn| turn.stale.is_zero())
        && history.sightings(READ).any(|(at, state)| {
            is_past_lag(put.call.time, at)
                && last_told.is_none_or(|told| *told <= at)
                && replication(state) == replication(&put.after)
        })
}
