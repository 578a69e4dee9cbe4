//! The changes as a table, each row with its explanation beneath.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use aftercare_rules::text::plain;
use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::cause::Verdict;
use super::findings::Change;
use crate::output::{
    BAD, BOLD, DIM, Exit, GOOD, Item, Report, Review, Reviewed, count, paint, wrap,
};

/// A plan with more changes than this is condensed.
const SCREENFUL: usize = 12;
/// How many sorts of change a condensed plan shows for one cause, and for one conflict.
const EXAMPLES: usize = 3;
const CONFLICTS: usize = 10;
const INDENT: &str = "    ";
const CONDENSED: &str = "Like changes are grouped. To see each, pass --all.";
const NO_OUTPUTS: &str = "No resource needs this deployment, but a bare preview cannot show whether \
    the stack's outputs change. To know, preview with --save-plan FILE and pass --saved-plan FILE.";

#[derive(Debug, Serialize)]
pub(crate) struct Explanation {
    pub(crate) changes: Vec<Change>,
    /// False for a bare Pulumi preview, which is written before the stack's outputs are known.
    pub(crate) shows_outputs: bool,
    /// The verdicts that make the exit status 1.
    #[serde(skip)]
    pub(crate) fails_on: Vec<Verdict>,
    #[serde(skip)]
    pub(crate) shows_all: bool,
}

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Phantom => GOOD,
        Verdict::Real => AnsiColor::Blue.on_default().bold(),
        Verdict::Unknown => AnsiColor::Yellow.on_default().bold(),
        Verdict::Conflict => BAD,
    }
}

/// One row for changes of one cause.
fn row(changes: &[&Change]) -> (Verdict, Item) {
    let (subject, mut paragraphs, first) = match changes {
        [one] => (one.address.clone(), vec![one.summary.clone()], *one),
        _ => {
            let (paragraphs, first) = sorts(changes);
            (count(changes.len(), "change"), paragraphs, first)
        }
    };
    paragraphs.extend(first.next.iter().map(|next| format!("Next: {}", next.text)));
    let item = Item {
        verdict: first.verdict.to_string(),
        cause: first.cause.into(),
        subject,
        paragraphs,
        command: first.next.as_ref().and_then(|next| next.command.clone()),
    };
    (first.verdict, item)
}

/// A line for each of the commonest sorts of change, and one of the commonest.
fn sorts<'c>(changes: &[&'c Change]) -> (Vec<String>, &'c Change) {
    let mut sorts = BTreeMap::<_, Vec<&Change>>::new();
    for change in changes {
        sorts
            .entry((&change.of, &change.summary))
            .or_default()
            .push(change);
    }
    let mut sorts = Vec::from_iter(sorts.into_values());
    sorts.sort_by_key(|alike| Reverse(alike.len()));
    let first = sorts[0][0];
    let most = if first.verdict == Verdict::Conflict {
        CONFLICTS
    } else {
        EXAMPLES
    };
    let rest: usize = sorts.iter().skip(most).map(Vec::len).sum();
    let lines = sorts
        .iter()
        .take(most)
        .map(|alike| match (alike[0], alike.len() - 1) {
            (one, 0) => format!("{}: {}", one.address, one.summary),
            (one, more) => format!("{} and {more} like it: {}", one.address, one.summary),
        });
    let rest = (rest > 0).then(|| format!("And {rest} more."));
    (lines.chain(rest).collect(), first)
}

impl Explanation {
    fn is_condensed(&self) -> bool {
        !self.shows_all && self.changes.len() > SCREENFUL
    }

    /// The gravest come last, where the eye lands in a terminal.
    fn rows(&self) -> Vec<(Verdict, Item)> {
        let (mut changes, is_condensed) = (Vec::from_iter(&self.changes), self.is_condensed());
        changes.sort_by_key(|change| (change.verdict, is_condensed.then_some(change.cause)));
        let groups = changes.chunk_by(|a, b| is_condensed && a.cause == b.cause);
        groups.map(row).collect()
    }

    fn conclusion(&self) -> String {
        let mut counts = BTreeMap::new();
        for change in &self.changes {
            *counts.entry(change.verdict).or_insert(0) += 1;
        }
        let advice = match counts.keys().next_back() {
            Some(Verdict::Conflict) => "Settle each conflict before you deploy.",
            Some(Verdict::Unknown | Verdict::Real) => "Do not skip this deployment.",
            Some(Verdict::Phantom) if !self.shows_outputs => NO_OUTPUTS,
            Some(Verdict::Phantom) => "This deployment can be skipped.",
            None if !self.shows_outputs => return NO_OUTPUTS.into(),
            None => return "The plan has no changes.".into(),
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
        let conclusion = wrap(&self.conclusion(), width).join("\n") + "\n";
        let Some(causes) = self.changes.iter().map(|change| change.cause.len()).max() else {
            return conclusion;
        };
        let header = format!("VERDICT   {:causes$}  ADDRESS", "CAUSE");
        let mut text = paint(DIM, &header) + "\n";
        for (verdict, row) in self.rows() {
            text += &format!(
                "{}  {:causes$}  {}\n",
                paint(style(verdict), &format!("{:8}", row.verdict)),
                row.cause,
                paint(BOLD, &plain(&row.subject))
            );
            let lines = row
                .paragraphs
                .iter()
                .flat_map(|it| wrap(it, width - INDENT.len()));
            // Never wrapped, so that it can be pasted.
            let command = row
                .command
                .iter()
                .map(|it| paint(AnsiColor::Cyan.on_default(), it));
            for line in lines.chain(command) {
                text.extend([INDENT, &line, "\n"]);
            }
        }
        text += &format!("\n{conclusion}");
        if self.is_condensed() {
            text += &(paint(DIM, CONDENSED) + "\n");
        }
        text
    }

    fn exit(&self) -> Exit {
        match self
            .changes
            .iter()
            .any(|it| self.fails_on.contains(&it.verdict))
        {
            true => Exit::WorkLeft,
            false => Exit::Done,
        }
    }
}

impl Reviewed for Explanation {
    fn review(&self) -> Review {
        let mut rows = self.rows();
        rows.sort_by_key(|(verdict, _)| Reverse(*verdict));
        Review {
            command: "explain",
            conclusion: self.conclusion(),
            items: rows.into_iter().map(|(_, item)| item).collect(),
        }
    }
}
