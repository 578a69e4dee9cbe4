//! A selftest's results, as text and as JSON.

use serde::Serialize;
use serde_json::json;

use super::points::{Finding, Judged};
use super::removal::Removal;
use super::verdict::{Grade, Verdict};
use crate::kinds::KINDS;
use crate::output::{
    BAD, BOLD, Complaint, DIM, Exit, GOOD, Report, add_flags, align, count, paint, suggestion, wrap,
};

const INDENT: &str = "    ";

#[derive(Serialize)]
pub(crate) struct Results {
    kinds: Vec<Verdict>,
    points: Vec<Judged>,
    #[serde(flatten)]
    removal: Removal,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Complaint>,
}

/// A value as its JSON spells it.
fn word(value: impl Serialize) -> String {
    json!(value).as_str().unwrap_or_default().into()
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("{INDENT}{line}"))
}

impl Results {
    pub(super) fn new(verdicts: Vec<Verdict>, points: Vec<Judged>, removal: Removal) -> Self {
        let mut results = Self {
            kinds: Vec::new(),
            points,
            removal,
            error: None,
        };
        results.add(verdicts);
        results
    }

    pub(super) fn add(&mut self, verdicts: Vec<Verdict>) {
        self.kinds.extend(verdicts);
        let place = |it: &Verdict| KINDS.iter().position(|kind| kind.manifest.name == it.kind);
        self.kinds.sort_by_key(place);
        let suggestions = self.kinds.iter_mut().filter_map(|it| it.next.as_mut());
        suggestions.for_each(add_flags);
    }

    /// What was left behind must still be told, so this is no early return.
    pub(super) fn fail(&mut self, why: &str) {
        crate::output::complain(&anyhow::anyhow!("{why}"));
        self.error = Some(Complaint::new(why));
    }

    fn kinds(&self, width: usize) -> Vec<String> {
        let rows = self.kinds.iter().map(|it| {
            let seconds = it.seconds.map(|seconds| format!("{seconds} s"));
            let link = it.link.map(|link| format!("broken link: {}", word(link)));
            let cells = [Some(word(it.result)), Some(it.kind.into()), seconds, link];
            cells.map(Option::unwrap_or_default).to_vec()
        });
        let (mut lines, width) = (Vec::new(), width - INDENT.len());
        for (verdict, row) in self.kinds.iter().zip(align(rows)) {
            let style = match verdict.result {
                Grade::Pass => GOOD,
                Grade::Fail => BAD,
                Grade::Skipped | Grade::Unknown => DIM,
            };
            lines.push(paint(style, &row));
            lines.extend(indented(wrap(&verdict.summary, width)));
            let next = verdict.next.iter();
            lines.extend(next.flat_map(|next| indented(suggestion(&next.text, next, width))));
        }
        lines
    }

    fn points(&self, width: usize) -> Vec<String> {
        let mut lines = vec![String::new(), paint(BOLD, "Unconfirmed on AWS")];
        let rows = self.points.iter().map(|it| {
            let verdict = word(it.verdict).replace('-', " ");
            vec![verdict, it.id.into(), it.claim.into()]
        });
        for (point, row) in self.points.iter().zip(align(rows)) {
            lines.push(match point.verdict {
                Finding::Confirmed => row,
                Finding::Refuted => paint(BAD, &row),
                Finding::NotSeen => paint(DIM, &row),
            });
            let details = point.details.iter();
            lines.extend(details.flat_map(|it| indented(wrap(it, width - INDENT.len()))));
        }
        if self.points.iter().any(|it| it.verdict == Finding::Refuted) {
            lines.push("docs/limits.md says what follows from each point that is refuted.".into());
        }
        lines
    }
}

impl Report for Results {
    fn text(&self, width: usize) -> String {
        let mut lines = self.kinds(width);
        if self.points.iter().any(|it| it.verdict != Finding::NotSeen) {
            lines.extend(self.points(width));
        }
        lines.push(String::new());
        lines.extend(match (&*self.removal.removed, &*self.removal.left) {
            ([], []) => vec!["Nothing was made.".into()],
            (_, []) => vec!["All that was made has been removed.".into()],
            _ => self.removal.what_is_left(width),
        });
        lines.join("\n") + "\n"
    }

    fn exit(&self) -> Exit {
        let has = |grade| self.kinds.iter().any(|it| it.result == grade);
        match self.error.is_some() || !self.removal.left.is_empty() {
            true => Exit::Trouble,
            false if has(Grade::Fail) || has(Grade::Unknown) || !has(Grade::Pass) => Exit::WorkLeft,
            false => Exit::Done,
        }
    }
}

impl Removal {
    fn what_is_left(&self, width: usize) -> Vec<String> {
        let mut lines = vec![paint(BAD, "These were not removed:")];
        for item in &self.left {
            let why = item.why.as_deref().unwrap_or_default();
            let line = format!("{} {}: {why}", item.noun, item.name);
            lines.extend(indented(wrap(&line, width - INDENT.len())));
        }
        lines.push("Mend the cause, then run `aftercare selftest --cleanup` here.".into());
        lines
    }
}

impl Report for Removal {
    fn text(&self, width: usize) -> String {
        let mut lines = vec![format!(
            "Removed {}.",
            count(self.removed.len(), "resource")
        )];
        if !self.left.is_empty() {
            lines.extend(self.what_is_left(width));
        }
        lines.join("\n") + "\n"
    }

    fn exit(&self) -> Exit {
        match self.left.is_empty() {
            true => Exit::Done,
            false => Exit::WorkLeft,
        }
    }
}
