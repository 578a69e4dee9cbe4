//! What the manual promises of a bucket's notifications.

use aftercare_sandbox::State;
use aftercare_tests::notified;
use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;

use super::{NAME, REPAIR};
use crate::Tally;
use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

const PUT: &str = "PutBucketNotificationConfiguration";
const MERGES: [&str; 3] = ["notification-replaced", "notification-wiped", "rolled-back"];
/// Time for an event to come, and for the look ten seconds after it.
const APART: SignedDuration = SignedDuration::from_secs(20);

fn queues(state: &State) -> Vec<String> {
    state
        .buckets
        .get(NAME)
        .map(|it| notified(it))
        .unwrap_or_default()
}

fn scope_of(history: &History, state: &State) -> &'static str {
    let is_listed = history.variable(REPAIR) == Some("*");
    state
        .buckets
        .get(NAME)
        .map_or("repair", |it| scope(&it.tags, is_listed))
}

/// The puts on the bucket that now has the name.
fn puts(writes: &[Write]) -> Vec<&Write> {
    let own = writes
        .iter()
        .rev()
        .take_while(|it| it.call.operation != "CreateBucket");
    let mut puts = Vec::from_iter(own.filter(|it| it.call.operation == PUT));
    puts.reverse();
    puts
}

fn drops(write: &Write, queue: &String) -> bool {
    queues(&write.before).contains(queue) && !queues(&write.after).contains(queue)
}

fn brings(write: &Write, queue: &String) -> bool {
    !queues(&write.before).contains(queue) && queues(&write.after).contains(queue)
}

/// Whose program made a put. The laptop applies the pipeline's.
fn program(write: &Write) -> &str {
    if write.call.caller == "laptop" {
        "pipeline"
    } else {
        &write.call.caller
    }
}

/// Whether a tool emptied the configuration of an entry that is not its own.
fn wipes(write: &Write, queue: &str) -> bool {
    ["pipeline", "stack"].contains(&program(write))
        && queues(&write.after).is_empty()
        && !queue.starts_with(program(write))
}

pub(super) fn write(act: &Act<'_>) -> Result<()> {
    let (history, before, after) = (
        act.history,
        queues(&act.write.before),
        queues(&act.write.after),
    );
    ensure!(
        !act.plainly(|state| act.is_barred(NAME, scope_of(history, state))),
        "the bucket is out of scope"
    );
    // The SDK's retry of a put that got no answer puts it again.
    if act.unseen().count() > 0 || before == after {
        return Ok(());
    }
    for lost in before.iter().filter(|it| !after.contains(it)) {
        ensure!(act.is_undo(), "it dropped {lost}");
        ensure!(act.has_copy_of(lost), "what it overwrote has no copy");
    }
    let earlier = puts(&history.writes[..act.position]);
    for queue in after.iter().filter(|it| !before.contains(it)) {
        if act.is_undo() || act.overrides("stale-copy") {
            continue;
        }
        let dropped = earlier.iter().rposition(|it| drops(it, queue));
        let dropped = dropped.with_context(|| format!("this bucket never had {queue}"))?;
        let since = Vec::from_iter(earlier[dropped..].iter().filter(|it| it.turn.is_none()));
        ensure!(
            !since.iter().any(|it| act.is_settling_after(&it.call)),
            "its owner had no time to put it back"
        );
        let is_asked = act.names(NAME) && !act.knew_of(&earlier[dropped].call);
        if MERGES.iter().any(|hold| act.overrides(hold)) || is_asked && before.is_empty() {
            continue;
        }
        // Without every event, one caller's put can pass for another's.
        let mut users = earlier
            .iter()
            .filter(|it| it.turn.is_none() && it.call.time >= history.installed);
        let is_blind = users.any(|it| !act.knew_of(&it.call));
        let proves = |dropped: usize| {
            if !is_blind {
                return wipes(earlier[dropped], queue);
            }
            let is_heard = |put: &&Write| act.may_know_of(&put.call);
            earlier[dropped..]
                .iter()
                .any(|it| ["pipeline", "stack"].contains(&program(it)) && is_heard(it))
                || (earlier[..dropped].iter().rev())
                    .take_while(|it| !brings(it, queue))
                    .chain(earlier[..dropped].last())
                    .any(is_heard)
        };
        // After a restore that we may not know of, the wipe before it still looks like the cause.
        let mut causes = (0..=dropped).rev().scan(true, |is_unseen, at| {
            let put = earlier[at];
            if brings(put, queue) {
                *is_unseen = put.turn.is_some_and(|turn| history.turns[turn].faulted);
            }
            is_unseen.then_some(at)
        });
        let is_proven = causes.any(|at| drops(earlier[at], queue) && proves(at));
        ensure!(
            is_proven && before.is_empty(),
            "the removal of {queue} may have been meant"
        );
    }
    let is_unasked = |write: &&&Write| {
        let turn = write.turn.map(|turn| &history.turns[turn]);
        turn.is_some_and(|turn| turn.was_undisturbed() && turn.manual.is_none())
    };
    ensure!(
        act.turn.manual.is_some() || earlier.iter().filter(is_unasked).count() < 3,
        "it is the fourth restore in a day"
    );
    Ok(())
}

pub(super) fn end(history: &History, tally: &mut Tally) -> Result<()> {
    let (live, open, scope) = (
        queues(&history.end),
        history.open_findings(NAME),
        scope_of(history, &history.end),
    );
    let all = Vec::from_iter(history.writes.iter().filter(|it| it.call.operation == PUT));
    let mut gone = Vec::from_iter(all.iter().flat_map(|it| queues(&it.after)));
    gone.retain(|queue| !live.contains(queue));
    for reason in &open {
        let is_warranted = match *reason {
            "lost-update" => history
                .calls
                .iter()
                .any(|it| it.operation == PUT && it.error.is_some()),
            "notification-gap" => {
                live.iter()
                    .chain(&gone)
                    .any(|queue| all.iter().any(|it| drops(it, queue)))
                    || history.turns.iter().any(|turn| !turn.stale.is_zero())
            }
            "overtaken" => history.acts().count() > 0 || !history.mishaps.is_empty(),
            _ => !gone.is_empty(),
        };
        ensure!(scope != "off" && is_warranted, "{reason} is a false alarm");
    }

    // The rest is for runs in which every put was heard of and looked at, and no person had a say.
    let puts = puts(&history.writes);
    let first_sweep = history
        .turns
        .first()
        .filter(|turn| turn.input == "sweep" && turn.began < history.installed + APART);
    let is_plain = history.mishaps.is_empty()
        && first_sweep.is_some_and(|sweep| {
            let mut times = puts.iter().map(|it| it.call.time);
            times.all(|time| time < history.installed || time > sweep.began + APART)
        })
        && !history.was_called("PutBucketTagging")
        && history.turns.iter().all(|turn| turn.manual.is_none())
        && puts
            .iter()
            .all(|it| it.turn.is_some() || history.heard_of(&it.call))
        && puts
            .windows(2)
            .all(|pair| pair[0].call.time + APART < pair[1].call.time);
    if !is_plain {
        return Ok(());
    }
    *tally
        .entry("plain runs of a bucket's notifications".into())
        .or_default() += 1;
    let is_told = open
        .iter()
        .any(|it| !["lost-update", "notification-gap"].contains(it));
    let losses = gone
        .iter()
        .filter_map(|queue| Some((queue, puts.iter().rposition(|it| drops(it, queue))?)));
    let (own, taken): (Vec<_>, Vec<_>) = losses.partition(|(queue, at)| {
        let is_makers = |put: &&Write| queue.starts_with(&put.call.caller);
        is_makers(&puts[*at]) || !queue.starts_with("c") && puts[*at..].iter().any(is_makers)
    });
    ensure!(
        taken.is_empty() || is_told,
        "{} was dropped, and no finding",
        taken[0].0
    );
    ensure!(
        !taken.is_empty()
            || !is_told
            || own.iter().any(|(_, at)| queues(&puts[*at].before)
                .iter()
                .all(|it| !queues(&puts[*at].after).contains(it))),
        "{open:?} is a false alarm: each owner removed only its own"
    );
    let restores = history.acts().count();
    ensure!(
        taken.is_empty()
            || !taken.iter().all(|(queue, at)| *at + 1 == puts.len()
                && wipes(puts[*at], queue)
                && !queue.starts_with("console"))
            || scope != "repair"
            || history.is_dry_run()
            || restores >= 3,
        "the wipe was plain, and is held as {open:?}"
    );
    Ok(())
}
