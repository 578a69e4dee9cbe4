//! The changes as a table, each row with its explanation beneath.

use std::collections::{BTreeMap, HashMap};

use aftercare_rules::text::plain;
use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::cause::Verdict;
use super::findings::Change;
use crate::output::{BAD, BOLD, DIM, Exit, GOOD, Report, paint, wrap};

/// A plan with more changes than this is condensed.
const SCREENFUL: usize = 20;
/// How many changes of one cause a condensed plan explains.
const EXAMPLES: usize = 2;
const INDENT: &str = "    ";
const NO_OUTPUTS: &str = "No resource needs this deployment, but a bare preview cannot show whether \
    the stack's outputs change. To know, preview with --save-plan FILE and pass --saved-plan FILE.";

#[derive(Debug, Serialize)]
pub(crate) struct Explanation {
    pub(crate) changes: Vec<Change>,
    /// False for a bare Pulumi preview, which is written before the stack's outputs are known.
    pub(crate) shows_outputs: bool,
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Phantom => GOOD,
        Verdict::Real => AnsiColor::Blue.on_default().bold(),
        Verdict::Unknown => AnsiColor::Yellow.on_default().bold(),
        Verdict::Conflict => BAD,
    }
}

fn details(change: &Change, width: usize) -> Vec<String> {
    let mut lines = wrap(&change.summary, width);
    if let Some(next) = &change.next {
        lines.extend(wrap(&format!("Next: {}", next.text), width));
        // Never wrapped, so that it can be pasted.
        let command = next.command.iter();
        lines.extend(command.map(|command| paint(AnsiColor::Cyan.on_default(), command)));
    }
    lines
}

impl Explanation {
    fn conclusion(&self) -> String {
        let mut counts = BTreeMap::new();
        for change in &self.changes {
            *counts.entry(change.verdict).or_insert(0) += 1;
        }
        let advice = match counts.keys().next_back() {
            Some(Verdict::Conflict) => "Settle each conflict before you deploy.",
            Some(Verdict::Unknown | Verdict::Real) => "Do not skip this deployment.",
            Some(Verdict::Phantom) | None if !self.shows_outputs => NO_OUTPUTS,
            Some(Verdict::Phantom) | None => "This deployment can be skipped.",
        };
        let counts: Vec<_> = counts
            .iter()
            .map(|(verdict, count)| format!("{count} {verdict}"))
            .collect();
        format!("{}. {advice}", counts.join(", "))
    }
}

impl Report for Explanation {
    fn text(&self, width: usize) -> String {
        let Some(causes) = self.changes.iter().map(|change| change.cause.len()).max() else {
            return match self.shows_outputs {
                true => "The plan has no changes.\n".into(),
                false => wrap(NO_OUTPUTS, width).join("\n") + "\n",
            };
        };
        let mut shown: Vec<_> = self.changes.iter().collect();
        // The gravest come last, where the eye lands.
        shown.sort_by_key(|change| change.verdict);
        let header = format!("VERDICT   {:causes$}  ADDRESS", "CAUSE");
        let mut text = paint(DIM, &header) + "\n";
        let (mut seen, mut is_condensed) = (HashMap::new(), false);
        for change in &shown {
            text += &format!(
                "{}  {:causes$}  {}\n",
                paint(
                    style(change.verdict),
                    &format!("{:8}", change.verdict.to_string())
                ),
                change.cause,
                paint(BOLD, &plain(&change.address))
            );
            let seen = seen.entry(change.cause).or_insert(0);
            *seen += 1;
            if shown.len() > SCREENFUL && *seen > EXAMPLES && change.verdict != Verdict::Conflict {
                is_condensed = true;
                continue;
            }
            for line in details(change, width - INDENT.len()) {
                text.extend([INDENT, &line, "\n"]);
            }
        }
        text += &format!("\n{}\n", wrap(&self.conclusion(), width).join("\n"));
        if is_condensed {
            text += &(paint(DIM, "For every explanation, pass --json.") + "\n");
        }
        text
    }

    fn exit(&self) -> Exit {
        let mut changes = self.changes.iter();
        if changes.all(|change| change.verdict == Verdict::Phantom) {
            Exit::Done
        } else {
            Exit::WorkLeft
        }
    }
}
