//! What the manual promises of a bucket's replication.

use aftercare_core::Status;
use aftercare_sandbox::State;
use aftercare_sandbox::s3::Bucket;
use aftercare_tests::REPLICATION_ROLE;
use anyhow::{Result, bail, ensure};
use jiff::Timestamp;

use super::{NAME, REPAIR, ROLES};
use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

const PUT: &str = "PutBucketReplication";
const WIPE: &str = "DeleteBucketReplication";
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
    let was_off =
        |write: &Write| bucket(&write.after).is_some_and(|b| scope_of(history, b) == "off");
    let writes = since_creation(&history.writes);
    if writes.iter().any(was_off) || history.was_overridden("on-purpose") {
        return Ok(());
    }

    let seen = history
        .sightings(READ)
        .filter(|(at, _)| is_past_lag(live.created, *at));
    let seen = seen.filter_map(|(_, state)| bucket(state));
    let seen = seen.filter(|seen| seen.created == live.created);
    let seen = Vec::from_iter(seen.filter_map(|seen| seen.replication.as_deref()));
    let Some(configuration) = &live.replication else {
        let is_aside = |reason: &&str| *reason == "replication-gap";
        ensure!(
            seen.is_empty() || !open.iter().all(is_aside),
            "the replication is gone, and no finding"
        );
        return Ok(());
    };
    let is_dropped = |id| rule_ids(configuration).all(|live| live != id);
    ensure!(
        open.contains(&"replication-replaced")
            || history.was_overridden("replication-replaced")
            || !seen.iter().any(|old| rule_ids(old).any(is_dropped))
            || history.acts().any(|act| act.is_undo()),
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
        let told = history.handled.get(&three[2].call.request_id);
        let is_taken_for_ours =
            |at| three[2].call.time < at && told.is_some_and(|told| at <= *told);
        operations.eq([PUT, WIPE, PUT])
            && three.iter().all(is_told)
            && !restores(history).any(is_taken_for_ours)
    });
    ensure!(
        !healed || open.contains(&"replication-gap") || history.was_overridden("replication-gap"),
        "a gap went unreported"
    );
    Ok(())
}

/// When each restore was published. A call with no answer counts if the same put followed it unseen.
fn restores(history: &History) -> impl Iterator<Item = Timestamp> {
    let published = history.published.iter();
    published.filter_map(|(at, outcome)| (outcome.status == Status::Repaired).then_some(*at))
}

fn is_warranted(history: &History, reason: &str) -> bool {
    let (live, writes) = (&history.end.buckets[NAME], &history.writes);
    let is_absent = live.replication.is_none();

    match reason {
        "replication-wiped" => {
            is_absent && (scope_of(history, live) != "repair" || history.is_dry_run())
        }
        "role-not-passable" => is_absent && !may_pass_role(history),
        "not-retroactive" => is_absent && history.was_called("PutBucketTagging"),
        "rolled-back" => is_absent && history.turns.iter().any(|turn| turn.manual.is_some()),
        "restore-limit" => {
            // A restore counts even if it was wiped before it could be read back.
            let steps = history
                .journal
                .iter()
                .flat_map(|(outcome, _)| &outcome.steps);
            let begun = steps.filter(|step| step.action == "put-replication");
            is_absent && begun.count().max(history.acts().count()) >= 3
        }
        "stale-copy" => is_absent && !has_a_good_copy(history),
        "replication-gap" => history.was_called(WIPE) || history.was_called("DeleteBucket"),
        "replication-replaced" => live.replication.as_deref().is_some_and(|live| {
            let earlier = writes.iter().filter_map(|write| replication(&write.after));
            let mut earlier = earlier.flat_map(rule_ids);
            earlier.any(|id| rule_ids(live).all(|kept| kept != id))
        }),
        _ => false,
    }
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
    !history.quirks.bucket_date_moves
        && !history.was_called("PutBucketTagging")
        && !history.was_overridden("on-purpose")
        && history.turns.iter().all(|turn| turn.stale.is_zero())
        && history.sightings(READ).any(|(at, state)| {
            is_past_lag(put.call.time, at)
                && last_told.is_none_or(|told| *told <= at)
                && replication(state) == replication(&put.after)
        })
}
