//! What happened in the demo, and how it is shown.

use aftercare_engine::Outcome;
use aftercare_rules::text::plain;
use jiff::Timestamp;
use serde::Serialize;

use super::Scenario;
use crate::output::{BAD, BOLD, DIM, GOOD, Report, paint, status_style, wrap};
use crate::status::Overview;

/// The time and the actor, with their margins.
const GUTTER: usize = 25;

#[derive(Serialize)]
pub(crate) struct Transcript {
    outcomes: Vec<Outcome>,
    scenarios: Vec<Played>,
}

#[derive(Serialize)]
pub(super) struct Played {
    pub(super) name: Scenario,
    pub(super) title: &'static str,
    pub(super) premise: &'static str,
    pub(super) takes: Vec<Take>,
}

#[derive(Serialize)]
pub(super) struct Take {
    pub(super) aftercare: bool,
    pub(super) moments: Vec<Moment>,
    pub(super) verdict: Verdict,
}

#[derive(Serialize)]
pub(super) struct Moment {
    pub(super) time: Timestamp,
    #[serde(flatten)]
    pub(super) happening: Happening,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Happening {
    Call {
        actor: &'static str,
        did: String,
        error: Option<String>,
    },
    Outcome {
        outcome: Box<Outcome>,
    },
    Status {
        status: Box<Overview>,
    },
}

/// What the sandbox holds at the end.
#[derive(Serialize)]
pub(super) struct Verdict {
    pub(super) as_intended: bool,
    pub(super) text: String,
}

impl Transcript {
    pub(super) fn new(scenarios: Vec<Played>) -> Self {
        let moments = scenarios
            .iter()
            .flat_map(|played| &played.takes)
            .flat_map(|take| &take.moments);
        let outcomes = moments.filter_map(|moment| match &moment.happening {
            Happening::Outcome { outcome } => Some((**outcome).clone()),
            Happening::Call { .. } | Happening::Status { .. } => None,
        });
        Self {
            outcomes: outcomes.collect(),
            scenarios,
        }
    }
}

impl Report for Transcript {
    fn text(&self, width: usize) -> String {
        let opening = "The real AWS SDK and the functions' own engine, against an in-process AWS with a fast clock. Nothing leaves this machine.";
        let mut lines = vec![paint(BOLD, "Aftercare demo")];
        lines.extend(wrap(opening, width));
        for (number, played) in (1..).zip(&self.scenarios) {
            let title = format!("{number}. {}", played.title);
            let rule = "─".repeat(width.saturating_sub(title.len() + 4));
            lines.push(format!(
                "\n{} {} {}",
                paint(DIM, "──"),
                paint(BOLD, &title),
                paint(DIM, &rule)
            ));
            lines.extend(wrap(played.premise, width));
            lines.extend(played.takes.iter().flat_map(|take| take.lines(width)));
        }
        lines.push(format!(
            "\nTo look at your own account, changing nothing: {}",
            paint(BOLD, "aftercare check")
        ));
        lines.join("\n") + "\n"
    }
}

impl Take {
    fn lines(&self, width: usize) -> Vec<String> {
        let heading = if self.aftercare {
            "With Aftercare"
        } else {
            "Without Aftercare"
        };
        let mut lines = vec![format!("\n  {}", paint(BOLD, heading))];
        lines.extend(self.moments.iter().map(|moment| moment.text(width)));
        let (style, mark) = if self.verdict.as_intended {
            (GOOD, "✓")
        } else {
            (BAD, "✗")
        };
        let verdict = wrap(&self.verdict.text, width - 6).join("\n      ");
        lines.push(format!(
            "    {}",
            paint(style, &format!("{mark} {verdict}"))
        ));
        lines
    }
}

impl Moment {
    fn text(&self, width: usize) -> String {
        let (page, width) = (width, width - GUTTER);
        let (actor, lines) = match &self.happening {
            Happening::Status { status } => return format!("\n{}", status.text(page)),
            Happening::Call { actor, did, error } => {
                let mut lines = wrap(did, width);
                lines.extend(error.iter().map(|code| paint(BAD, &plain(code))));
                (*actor, lines)
            }
            Happening::Outcome { outcome } => {
                let status = paint(status_style(outcome.status), &outcome.status.to_string());
                let resource = outcome.resource.as_deref().unwrap_or_default();
                let mut lines = vec![format!(
                    "{status} {}",
                    plain(&format!("{resource} ({})", outcome.reason))
                )];
                lines.extend(wrap(&outcome.summary, width));
                ("aftercare", lines)
            }
        };
        let time = paint(DIM, &self.time.strftime("%H:%M:%S").to_string());
        format!(
            "    {time}  {actor:<9}  {}",
            lines.join(&format!("\n{:GUTTER$}", ""))
        )
    }
}
