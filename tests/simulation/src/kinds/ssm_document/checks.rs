//! What the manual promises of an SSM document.

use aftercare_sandbox::ssm::Document;
use aftercare_sandbox::{Call, State};
use anyhow::{Result, ensure};
use jiff::Timestamp;

use super::{BY_NAME, NAME, REPAIR};
use crate::act::Act;
use crate::history::{History, Write};
use crate::kinds::scope;

const SET_DEFAULT: &str = "UpdateDocumentDefaultVersion";

fn document(state: &State) -> Option<&Document> {
    state.documents.get(NAME).map(AsRef::as_ref)
}

fn scope_of(history: &History, document: &Document) -> &'static str {
    scope(&document.tags, history.variable(REPAIR) != Some(""))
}

fn is_eligible(history: &History, document: &Document, is_named: bool) -> bool {
    let is_singled_out = scope_of(history, document) == "repair"
        && (document.tags.contains_key("aftercare") || history.variable(REPAIR) == Some(BY_NAME));
    let latest = &document.versions[&document.latest_version()];
    let is_approved = (latest.review_status.as_deref()).is_none_or(|review| review == "APPROVED");
    is_approved
        && match &*document.document_type {
            "Command" | "Automation" => true,
            "Session" => is_named || is_singled_out,
            _ => false,
        }
}

/// The writes from the one that made the latest version, which comes first.
fn since_latest(writes: &[Write]) -> &[Write] {
    let makes = |write: &Write| matches!(write.call.operation, "UpdateDocument" | "CreateDocument");
    &writes[writes.iter().rposition(makes).unwrap()..]
}

pub(super) fn write(act: &Act<'_>) -> Result<()> {
    let (history, before) = (act.history, &act.write.before.documents[NAME]);
    let plainly =
        |is_so: &dyn Fn(&Document) -> bool| act.plainly(|state| document(state).is_some_and(is_so));
    ensure!(
        act.write.call.operation == SET_DEFAULT,
        "it is not a change of the default"
    );
    ensure!(
        !plainly(&|seen| act.is_barred(NAME, scope_of(history, seen))),
        "the document is out of scope"
    );
    if !plainly(&|seen| seen.created == before.created) {
        return Ok(());
    }
    let to = act.write.after.documents[NAME].default_version;
    if let Some(undone) = act.undoes() {
        let promoted = undone.steps.last().unwrap().target.parse::<u64>()?;
        ensure!(
            undone.time.as_second() >= before.created.as_second(),
            "it undid the repair of another document"
        );
        ensure!(
            !plainly(&|seen| ![promoted, to].contains(&seen.default_version)),
            "`undo` overwrote a later choice"
        );
        return Ok(());
    }

    ensure!(
        !plainly(&|seen| seen.latest_version() != to),
        "version {to} is not the latest"
    );
    if before.latest_version() != to {
        return Ok(());
    }
    ensure!(
        !plainly(&|seen| !is_eligible(history, seen, act.names(NAME))),
        "it is not eligible"
    );
    let since = since_latest(&history.writes[..act.position]);
    let update = &since[0].call;
    let announces =
        |write: &Write| may_announce(history, write, before) && act.may_know_of(&write.call);
    ensure!(
        act.turn.manual.is_some() || act.may_know_of(update) || act.earlier().any(announces),
        "no event announced version {to}"
    );
    ensure!(
        act.names(NAME)
            || update.caller != "console"
            || (act.earlier()).any(|write| write.call.caller != "console" && announces(write)),
        "version {to} was made in the console"
    );
    ensure!(
        !act.is_settling_after(update),
        "its tool had no time to set the default"
    );
    let is_choice = |write: &Write| {
        write.call.operation == SET_DEFAULT
            && write.turn.map_or(act.knew_of(&write.call), |other| {
                let (turn, made) = (&history.turns[other], &write.after.documents[NAME]);
                Some(other) != act.write.turn
                    && turn.was_undisturbed()
                    && (made.default_version == to
                        || turn.undoes().is_some() && update.time < turn.began)
            })
    };
    let was_seen_as_default = act.sightings("DescribeDocument").any(|state| {
        document(state).is_some_and(|d| (d.created, d.default_version) == (before.created, to))
    });
    ensure!(
        !(since.iter().any(is_choice) || was_seen_as_default)
            || act.overrides("rolled-back")
            || !plainly(&|seen| seen.default_version != to),
        "it undid a rollback"
    );
    Ok(())
}

/// A predecessor's event of the same second and version cannot be told from this document's.
fn may_announce(history: &History, write: &Write, this: &Document) -> bool {
    let tie = 1 + i64::from(history.quirks.late_event_time);
    write.call.operation == "UpdateDocument"
        && write.call.time.as_second() + tie >= this.created.as_second()
        && document(&write.after).is_some_and(|made| made.latest_version() == this.latest_version())
}

pub(super) fn end(history: &History) -> Result<()> {
    let (document, open) = (&history.end.documents[NAME], history.open_findings(NAME));
    let scope = scope_of(history, document);
    let latest = &document.versions[&document.latest_version()];
    let since = since_latest(&history.writes);
    // An event's time may be a second late, so a call just before the update may seem to follow it.
    let may_follow = |call: &Call| call.time.as_second() + 1 >= latest.created.as_second();
    let is_behind = document.default_version < document.latest_version()
        && is_eligible(history, document, false);

    let failures = history.calls.iter().filter(|call| {
        call.operation == "UpdateDocument"
            && call.caller == "pipeline"
            && call.error.is_some()
            && history.was_given(call, Timestamp::MAX)
            && !history.quirks.null_parameters_on_failure
    });
    let failures = Vec::from_iter(failures);
    let was_chosen = history.writes.iter().any(|write| {
        let is_by_hand = (write.turn).is_none_or(|turn| history.turns[turn].manual.is_some());
        write.call.operation == SET_DEFAULT && is_by_hand && may_follow(&write.call)
    });
    let overtaken = history.acts().last().filter(|act| {
        let mut choices = history.writes.iter().map(|write| &write.call);
        choices.any(|call| {
            call.operation == SET_DEFAULT
                && may_follow(call)
                && history.heard_of(call)
                && !act.knew_of(call)
        })
    });
    // A write with no answer counts as made if its effect shows, though a person may have made the same.
    let repairs = history
        .published
        .iter()
        .filter(|(_, told)| !told.steps.is_empty());
    let was_credited = was_chosen
        && repairs.count() > history.acts().count()
        && history.turns.iter().any(|turn| turn.faulted);
    let is_consoles =
        |write: &Write| write.call.caller == "console" && may_announce(history, write, document);
    let is_warranted = |reason: &str| match reason {
        "lost-update" => failures.iter().any(|failure| may_follow(failure)),
        "version-failed" => is_behind && latest.fails,
        "rolled-back" => is_behind && (was_chosen || history.had_a_blind_write()),
        "unannounced-version" => is_behind && !history.heard_of(&since[0].call),
        "console-change" => is_behind && history.writes.iter().any(is_consoles),
        "overtaken" => overtaken.is_some() || was_credited,
        "default-behind" => is_behind && (scope != "repair" || history.is_dry_run()),
        "not-retroactive" => is_behind && history.was_called("AddTagsToResource"),
        _ => false,
    };
    for reason in &open {
        ensure!(
            scope != "off" && is_warranted(reason),
            "{reason} is a false alarm"
        );
    }
    if scope == "off" {
        return Ok(());
    }
    // Our promotion is the last word, and the one before it was a person's choice of another version.
    let mut changes = since
        .iter()
        .rev()
        .filter(|w| w.call.operation == SET_DEFAULT);
    if let (Some(ours), Some(choice)) = (changes.next(), changes.next()) {
        let is_unasked = (ours.turn).is_some_and(|turn| {
            let turn = &history.turns[turn];
            turn.manual.is_none() && turn.was_undisturbed()
        });
        ensure!(
            !(is_unasked
                && choice.turn.is_none()
                && history.heard_of(&choice.call)
                && document.default_version == document.latest_version()
                && choice.after.documents[NAME].default_version != document.default_version)
                || open.contains(&"overtaken")
                || history.was_overridden("rolled-back"),
            "a rollback was overwritten in silence"
        );
    }
    let is_aside = |reason: &&str| *reason == "lost-update";
    ensure!(
        !is_behind || !open.iter().all(is_aside),
        "the default is behind, and no finding"
    );
    ensure!(
        open.contains(&"lost-update")
            || history.was_overridden("lost-update")
            || failures
                .iter()
                .all(|failure| failure.time <= latest.created || !history.heard_of(failure)),
        "an update was lost in silence"
    );
    Ok(())
}
