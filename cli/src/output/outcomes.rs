//! Outcomes as a table, each row with its explanation beneath.

use std::collections::BTreeMap;

use aftercare_engine::Outcome;
use aftercare_rules::reason::{PAUSED, UNDO, UNREACHABLE};
use aftercare_rules::text::plain;
use aftercare_rules::{AccountRegion, Next, Status};
use serde::Serialize;

use super::layout::{BOLD, COMMAND, DIM, align, paint, status_style, wrap};
use super::{Exit, Report, add_flags, suggestion};

/// A survey with more rows than this is condensed.
const SCREENFUL: usize = 12;
/// How many findings of one sort a condensed survey explains.
const EXAMPLES: usize = 2;
const INDENT: &str = "    ";

#[derive(Serialize)]
pub(crate) struct Outcomes {
    pub(crate) outcomes: Vec<Outcome>,
    #[serde(skip)]
    view: View,
    /// How many accounts and regions, if the command was for a fleet.
    #[serde(skip)]
    reach: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum View {
    Named,
    Survey,
    State,
    Plan,
    History,
    One,
}

impl Outcomes {
    fn new(mut outcomes: Vec<Outcome>, view: View) -> Self {
        let suggestions = outcomes.iter_mut().filter_map(|o| o.next.as_mut());
        suggestions.for_each(add_flags);
        let reach = None;
        Self {
            outcomes,
            view,
            reach,
        }
    }

    /// Has each row say where it is.
    pub(crate) fn across(mut self, reach: String) -> Self {
        self.outcomes.sort_by_key(|outcome| outcome.status);
        self.reach = Some(reach);
        self
    }

    /// Of one outcome in the journal, with when and by whom.
    pub(crate) fn one(outcome: Outcome) -> Self {
        Self::new(vec![outcome], View::One)
    }

    /// Of resources that were asked for by name.
    pub(crate) fn named(outcomes: Vec<Outcome>) -> Self {
        Self::new(outcomes, View::Named)
    }

    /// Of every resource, which may be thousands.
    pub(crate) fn survey(outcomes: Vec<Outcome>) -> Self {
        Self::new(outcomes, View::Survey)
    }

    /// Of a state's resources. The healthy may be thousands, but every diff is shown.
    pub(crate) fn of_state(outcomes: Vec<Outcome>) -> Self {
        Self::new(outcomes, View::State)
    }

    pub(crate) fn plan(outcomes: Vec<Outcome>) -> Self {
        Self::new(outcomes, View::Plan)
    }

    pub(crate) fn history(outcomes: Vec<Outcome>) -> Self {
        Self::new(outcomes, View::History)
    }

    fn one_line_each(&self) -> Vec<String> {
        let header = ["STATUS", "TIME", "ID", "KIND", "RESOURCE", "REASON"].map(String::from);
        let rows = self.outcomes.iter().map(|outcome| {
            let resource = outcome.name.as_ref().or(outcome.resource.as_ref());
            vec![
                outcome.status.to_string(),
                outcome.time.to_string(),
                outcome.id.clone(),
                outcome.kind.clone(),
                resource.map_or("-".into(), Clone::clone),
                outcome.reason.clone(),
            ]
        });
        let mut rows = align([header.to_vec()].into_iter().chain(rows)).into_iter();
        let mut lines = vec![paint(DIM, &rows.next().unwrap_or_default())];
        for (outcome, row) in self.outcomes.iter().zip(rows) {
            let (status, rest) = row.split_once(' ').unwrap_or((&row, ""));
            lines.push(format!(
                "{} {rest}",
                paint(status_style(outcome.status), status)
            ));
        }
        lines
    }

    fn table(&self, shown: &[&Outcome], width: usize) -> Vec<String> {
        if self.view == View::History {
            return self.one_line_each();
        }
        let is_journalled = self.view == View::One;
        let row = |cells: [&str; 6]| {
            let mut cells = cells.map(String::from).to_vec();
            if self.reach.is_none() {
                cells.drain(1..3);
            }
            cells
        };
        let header = row(["STATUS", "ACCOUNT", "REGION", "KIND", "RESOURCE", "REASON"]);
        let rows = shown.iter().map(|it| {
            let (status, resource) = (it.status.to_string(), it.resource.as_deref().unwrap_or("-"));
            row([
                &status,
                &it.account,
                &it.region,
                &it.kind,
                resource,
                &it.reason,
            ])
        });
        let mut rows = align([header].into_iter().chain(rows)).into_iter();
        let mut lines = vec![paint(DIM, &rows.next().unwrap_or_default())];
        let mut sorts = BTreeMap::new();
        for (outcome, row) in shown.iter().zip(rows) {
            let (status, rest) = row.split_once(' ').unwrap_or((&row, ""));
            lines.push(format!(
                "{} {}",
                paint(status_style(outcome.status), status),
                paint(BOLD, rest)
            ));
            let seen = sorts
                .entry((&outcome.kind, outcome.status, &outcome.reason))
                .or_insert(0);
            *seen += 1;
            if (self.view == View::Survey || self.reach.is_some())
                && shown.len() > SCREENFUL
                && *seen > EXAMPLES
                && outcome.status != Status::Repaired
                && outcome.reason != UNREACHABLE
            {
                continue;
            }
            let width = width - INDENT.len();
            let mut beneath = if is_journalled {
                provenance(outcome, width)
            } else {
                Vec::new()
            };
            beneath.extend(details(outcome, width));
            if !is_journalled && outcome.status == Status::Repaired && outcome.reason != UNDO {
                beneath.push(format!(
                    "To take it back: {}",
                    paint(COMMAND, &undo_command(outcome))
                ));
            }
            lines.extend(beneath.iter().map(|line| format!("{INDENT}{line}")));
        }
        lines
    }

    fn tally(&self) -> String {
        let mut counts = BTreeMap::new();
        for outcome in &self.outcomes {
            *counts.entry(outcome.status).or_insert(0) += 1;
        }
        let counts: Vec<_> = counts
            .iter()
            .map(|(status, count)| format!("{count} {status}"))
            .collect();
        counts.join(", ")
    }
}

impl Report for Outcomes {
    fn text(&self, width: usize) -> String {
        let Some(first) = self.outcomes.first() else {
            return match (self.view, &self.reach) {
                (View::History, _) => "The ledger has no such outcomes.\n".into(),
                (_, Some(reach)) => format!("There are no such resources in {reach}.\n"),
                _ => "There are no such resources in this account and region.\n".into(),
            };
        };
        let mut shown: Vec<_> = self.outcomes.iter().collect();
        let condensed = matches!(self.view, View::Survey | View::State) && shown.len() > SCREENFUL;
        if condensed {
            shown.retain(|o| {
                !matches!(o.status, Status::Healthy | Status::Skipped) || o.reason == PAUSED
            });
            // The gravest come last, where the eye lands.
            shown.sort_by_key(|outcome| (outcome.status, &outcome.kind, &outcome.reason));
        }
        let mut lines = Vec::new();
        if !shown.is_empty() {
            lines = self.table(&shown, width);
            lines.push(String::new());
        }
        if matches!(self.view, View::Plan | View::One) {
            return lines.join("\n");
        }
        let one_place = format!("account {}, {}", first.account, first.region);
        let place = self.reach.as_ref().unwrap_or(&one_place);
        lines.extend(wrap(&format!("{} in {place}.", self.tally()), width));
        if condensed && self.view == View::Survey {
            lines.push(paint(DIM, "For more, name a resource or pass --json."));
        }
        if self.view == View::History {
            lines.push(paint(
                DIM,
                "For more, run `aftercare show ID` or pass --json.",
            ));
        }
        lines.join("\n") + "\n"
    }

    fn exit(&self) -> Exit {
        match self.view {
            View::History => Exit::Done,
            _ => Exit::after(&self.outcomes),
        }
    }
}

/// An outcome's summary, its steps and what to do next.
fn details(outcome: &Outcome, width: usize) -> Vec<String> {
    let mut lines = wrap(&outcome.summary, width);
    lines.extend(outcome.acknowledged.then(|| "It is acknowledged.".into()));
    lines.extend(
        outcome
            .undoes
            .iter()
            .map(|id| plain(&format!("It takes back outcome {id}."))),
    );
    lines.extend(outcome.change.iter().flat_map(super::diff::lines));
    for step in &outcome.steps {
        let mark = if step.done { "✓" } else { "•" };
        let mark = paint(status_style(outcome.status), mark);
        let between = match (&step.from, &step.to) {
            (Some(from), Some(to)) => format!(" ({from} → {to})"),
            _ => String::new(),
        };
        let words = format!("{} {}{between}", step.action, step.target);
        lines.push(format!("{mark} {}", plain(&words)));
    }
    if let Some(next) = &outcome.next {
        lines.extend(suggestion(&format!("Next: {}", next.text), next, width));
    }
    lines
}

fn provenance(outcome: &Outcome, width: usize) -> Vec<String> {
    let source = format!("{:?}", outcome.trigger.source).to_lowercase();
    let actor = outcome
        .trigger
        .actor
        .as_ref()
        .map(|actor| format!(" from {actor}"))
        .unwrap_or_default();
    let Outcome {
        time, id, severity, ..
    } = outcome;
    let line = format!("{time}  id {id}  {severity}  {source}{actor}");
    wrap(&line, width)
        .iter()
        .map(|line| paint(DIM, line))
        .collect()
}

fn undo_command(outcome: &Outcome) -> String {
    let place = AccountRegion::new(outcome.account.clone(), outcome.region.clone());
    let mut next = Next::run("", &place, &["undo", &outcome.id], &[]);
    add_flags(&mut next);
    next.command.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use aftercare_engine::{Trigger, TriggerType};

    use super::*;

    fn outcome(name: &str, status: Status, summary: &str) -> Outcome {
        let place = AccountRegion::new("1", "r");
        let trigger = Trigger::of(TriggerType::Manual);
        Outcome::new(&place, "kind", Some(name), trigger, Default::default()).says(
            status,
            aftercare_rules::reason::OVERTAKEN,
            summary,
        )
    }

    #[test]
    fn a_big_survey_names_every_finding_and_counts_the_rest() {
        let healthy = (0..900).map(|n| outcome(&format!("fine-{n}"), Status::Healthy, ""));
        let full = (0..30).map(|n| outcome(&format!("full-{n}"), Status::WouldRepair, "Full."));
        let text = Outcomes::survey(healthy.chain(full).collect()).text(80);
        assert_eq!(text.matches("full-").count(), 30);
        assert!(
            text.lines().count() < 40 && text.contains("900 healthy, 30 would-repair"),
            "{text}"
        );
    }

    #[test]
    fn foreign_text_cannot_drive_the_terminal_or_forge_a_row() {
        let text = Outcomes::named(vec![outcome(
            "a\u{1b}[2J\nb",
            Status::Failed,
            "c\u{1b}[2J\rd",
        )])
        .text(80);
        assert!(
            text.contains(r"a\u{1b}[2J\nb") && text.contains(r"c\u{1b}[2J\rd"),
            "{text}"
        );
    }

    #[test]
    fn the_gravest_outcome_sets_the_exit_status_except_in_history() {
        let of = |statuses: &[Status]| statuses.iter().map(|&s| outcome("a", s, "")).collect();
        assert_eq!(
            Outcomes::named(of(&[Status::Repaired, Status::Skipped])).exit(),
            Exit::Done
        );
        assert_eq!(
            Outcomes::named(of(&[Status::Waiting, Status::Skipped])).exit(),
            Exit::WorkLeft
        );
        assert_eq!(
            Outcomes::named(of(&[Status::Failed, Status::Attention])).exit(),
            Exit::Trouble
        );
        assert_eq!(Outcomes::history(of(&[Status::Failed])).exit(), Exit::Done);
    }
}
