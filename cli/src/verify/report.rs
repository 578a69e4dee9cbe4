//! What `verify` prints. Every outcome passes through here, where secrets are taken out.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aftercare_engine::Outcome;
use aftercare_rules::reason::{BAD_INPUT, CONTENT_DIFFERS, OFF, ROLL_OUT, UNREADABLE};
use aftercare_rules::state::{InState, Problem};
use aftercare_rules::{Manifest, Next, Severity, Status, whole};
use serde::Serialize;

use super::declared::Declared;
use crate::output::{Exit, Item, Outcomes, Report, Review, Reviewed, add_flags, count, wrap};

#[derive(Serialize)]
pub(crate) struct Verified {
    pub(crate) outcomes: Vec<Row>,
    /// How many of the state's resources are of a sort that we do not compare.
    pub(crate) uncovered: usize,
    #[serde(skip)]
    pub(super) fails_on: Severity,
}

#[derive(Clone, Serialize)]
pub(crate) struct Row {
    #[serde(flatten)]
    pub(crate) outcome: Outcome,
    pub(crate) addresses: Vec<String>,
}

impl Row {
    pub(super) fn new(declared: &Declared, mut outcome: Outcome) -> Self {
        let in_state = declared.kind.in_state;
        if declared.secret || outcome.change.as_ref().is_some_and(|change| change.secret) {
            hide_parts(&mut outcome, declared.kind.manifest);
            hide_secrets(&mut outcome, in_state);
        }
        if outcome.status == Status::Repaired && outcome.reason == CONTENT_DIFFERS {
            outcome.next = outcome
                .next
                .take()
                .or(in_state.afterwards().map(Next::advice));
        }
        // It is not known to be in force.
        if outcome.status == Status::Waiting {
            outcome.severity = outcome.severity.max(Severity::Warning);
        }
        outcome.next.iter_mut().for_each(add_flags);
        let addresses = declared.addresses.clone();
        Self { outcome, addresses }
    }

    /// For reading, the address goes in front of the summary.
    pub(super) fn addressed(&self) -> Outcome {
        let mut outcome = self.outcome.clone();
        outcome.summary = format!("{}: {}", self.addresses.join(", "), outcome.summary);
        outcome
    }
}

/// A stage's summary names the routes that it lacks, which are in the secret.
fn hide_parts(outcome: &mut Outcome, kind: &Manifest) {
    let is_part = outcome.resource.as_ref().is_some_and(|it| whole(it) != it);
    let names_parts =
        !matches!(outcome.status, Status::Healthy | Status::Failed) && outcome.reason != OFF;
    let reason = kind
        .reason(&outcome.reason)
        .or(Some(ROLL_OUT).filter(|it| outcome.reason == *it));
    if let Some(reason) = reason.filter(|_| is_part && names_parts) {
        outcome.summary = format!("{}.", reason.0.meaning.trim());
    }
}

fn hide_secrets(outcome: &mut Outcome, in_state: &dyn InState) {
    const HIDDEN: &str = "The rest is not shown, since the content is secret.";
    // AWS's messages quote what they refuse. Its code comes before the colon.
    if let Some((before, rest)) = outcome.summary.split_once(" failed with ") {
        let code = rest.split(':').next().unwrap_or_default();
        outcome.summary = format!("{before} failed with {code}. {HIDDEN}");
    } else if let Some(discreet) = in_state.discreetly(&outcome.reason) {
        outcome.summary = format!("{discreet} {HIDDEN}");
    } else if outcome.reason == UNREADABLE || outcome.reason == BAD_INPUT {
        outcome.summary = format!("It cannot be compared as the state has it. {HIDDEN}");
    }
    if outcome.change.take().is_some() {
        outcome.summary += " There is no diff, since the content is secret.";
    }
}

pub(super) fn tell(problem: &Problem, outcome: Outcome) -> Outcome {
    let outcome = outcome.says(Status::Attention, problem.reason, &problem.summary);
    outcome.then(Next::advice(&problem.advice))
}

/// A table for each region.
pub(super) fn tables(rows: &[Row], view: fn(Vec<Outcome>) -> Outcomes) -> Vec<(&str, Outcomes)> {
    let mut regions: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for row in rows {
        let region = regions.entry(row.outcome.region.as_str()).or_default();
        region.push(row.addressed());
    }
    let regions = regions.into_iter();
    regions
        .map(|(region, outcomes)| (region, view(outcomes)))
        .collect()
}

impl Report for Verified {
    fn text(&self, width: usize) -> String {
        let tables = tables(&self.outcomes, Outcomes::of_state);
        let tables: Vec<_> = tables.iter().map(|(_, table)| table.text(width)).collect();
        let others = count(self.uncovered, "resource");
        let closing = match (self.outcomes.is_empty(), self.uncovered) {
            (true, 0) => "Nothing was compared: the state manages no resource.".into(),
            (true, _) => {
                format!("Nothing was compared: the state has {others}, and none is covered.")
            }
            (false, 0) => return tables.join("\n"),
            (false, _) => format!("Not covered: {others}."),
        };
        format!(
            "{}{}\n",
            tables.join("\n"),
            wrap(&closing, width).join("\n")
        )
    }

    fn exit(&self) -> Exit {
        let outcomes = self.outcomes.iter().map(|row| &row.outcome);
        let counted =
            outcomes.filter(|it| it.severity >= self.fails_on || it.status == Status::Failed);
        Exit::after(&Vec::from_iter(counted.cloned()))
    }
}

impl Reviewed for Verified {
    fn review(&self) -> Review {
        let mut counts = BTreeMap::new();
        for row in &self.outcomes {
            *counts.entry(row.outcome.status).or_insert(0) += 1;
        }
        let counts = counts
            .iter()
            .map(|(status, count)| format!("{count} {status}"));
        let counts = Vec::from_iter(counts.chain([format!("{} not covered", self.uncovered)]));
        let mut rows = Vec::from_iter(
            self.outcomes
                .iter()
                .filter(|it| it.outcome.status != Status::Healthy),
        );
        rows.sort_by_key(|row| Reverse((row.outcome.severity, row.outcome.status)));
        let item = |Row { outcome, addresses }: &Row| Item {
            verdict: format!("{}, {}", outcome.status, outcome.severity),
            cause: outcome.reason.clone(),
            subject: addresses.join(", "),
            paragraphs: [outcome.summary.clone()]
                .into_iter()
                .chain(
                    outcome
                        .next
                        .iter()
                        .map(|next| format!("Next: {}", next.text)),
                )
                .collect(),
            command: outcome.next.as_ref().and_then(|next| next.command.clone()),
        };
        Review {
            command: "verify",
            conclusion: format!("{}.", counts.join(", ")),
            items: rows.into_iter().map(item).collect(),
        }
    }
}
