//! A history for people: line by line, or counted.

use aftercare_engine::Outcome;
use jiff::Timestamp;

use crate::Tally;
use crate::history::{History, Resource};

pub(crate) fn of(history: &History) -> String {
    let mut lines: Vec<(Timestamp, String)> = Vec::new();
    let told = |outcome: &Outcome| {
        let resource = outcome.resource.as_deref().unwrap_or("-");
        format!("{} {resource} {}", outcome.status, outcome.reason)
    };
    for turn in &history.turns {
        lines.push((turn.began, format!("{} takes {}", turn.worker, turn.input)));
        for (at, outcome) in &turn.logged {
            let line = format!(
                "  {} says {}: {}",
                turn.worker,
                told(outcome),
                outcome.summary
            );
            lines.push((*at, line));
        }
    }
    for (at, mishap, detail) in &history.mishaps {
        lines.push((*at, format!("  ! {mishap}: {detail}")));
    }
    for call in history.calls.iter().filter(|call| call.write) {
        let (id, error) = (&call.request_id[..4], call.error.as_deref().unwrap_or("ok"));
        let line = format!(
            "{} {} #{id} {error} {}",
            call.caller, call.operation, call.params
        );
        lines.push((call.time, format!("* {line:.300}")));
    }
    for (at, outcome) in &history.published {
        lines.push((
            *at,
            format!("  published {} ({})", told(outcome), outcome.id),
        ));
    }
    for Resource { name, intents, .. } in &history.resources {
        lines.extend(
            intents
                .iter()
                .map(|(at, intent)| (*at, format!("= {name}: {intent}"))),
        );
    }
    for (from, to) in &history.pauses {
        lines.extend([(*from, "paused".into()), (*to, "resumed".into())]);
    }
    lines.push((history.rested, "one more sweep".into()));
    lines.sort_by_key(|(at, _)| *at);
    let lines = lines
        .iter()
        .map(|(at, line)| format!("{} {line}\n", at.strftime("%T%.3f")));
    let History {
        kind,
        variables,
        quirks,
        ..
    } = history;
    format!(
        "{kind} {variables:?}\n{quirks:?}\n{}",
        String::from_iter(lines)
    )
}

pub(crate) fn count(history: &History, tally: &mut Tally) {
    let mut add = |name: String, count: usize| *tally.entry(name).or_default() += count as u64;
    add("runs".into(), 1);
    add("calls to AWS".into(), history.calls.len());
    add(
        "runs with two resources".into(),
        usize::from(history.resources.len() > 1),
    );
    for (_, mishap, _) in &history.mishaps {
        add(format!("fault: {mishap}"), 1);
    }
    for act in history.acts() {
        add(format!("write: {}", act.write.call.operation), 1);
    }
    for (_, outcome) in &history.published {
        add(
            format!("{}: {} {}", history.kind, outcome.status, outcome.reason),
            1,
        );
    }
}
