//! What became of one kind, and which link broke if it failed.

use aftercare_engine::Outcome;
use aftercare_rules::reason::PERMISSION_MISSING;
use aftercare_rules::{Next, Status};
use serde::Serialize;

use crate::doctor::Part;

#[derive(Serialize)]
pub(super) struct Verdict {
    pub(super) kind: &'static str,
    pub(super) result: Grade,
    /// From the failure to the function's answer, or to giving up.
    pub(super) seconds: Option<u64>,
    pub(super) link: Option<Link>,
    pub(super) summary: String,
    pub(super) next: Option<Next>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Grade {
    Pass,
    Fail,
    Skipped,
    /// The test came to no result.
    Unknown,
}

/// In the order in which a change passes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Link {
    /// The credentials of whoever runs the selftest.
    Caller,
    Trail,
    Rule,
    Queue,
    Function,
    Role,
    Repair,
}

impl From<Part> for Link {
    fn from(part: Part) -> Self {
        match part {
            Part::Rule => Self::Rule,
            Part::Queue => Self::Queue,
            Part::Function => Self::Function,
        }
    }
}

impl Verdict {
    pub(super) fn new(kind: &'static str, result: Grade, summary: impl Into<String>) -> Self {
        Self {
            kind,
            result,
            seconds: None,
            link: None,
            summary: summary.into(),
            next: None,
        }
    }

    pub(super) fn broken(kind: &'static str, link: Link, summary: impl Into<String>) -> Self {
        let link = Some(link);
        Self {
            link,
            ..Self::new(kind, Grade::Fail, summary)
        }
    }

    /// In the words of the outcome that shows the break.
    pub(super) fn shown_by(kind: &'static str, link: Link, outcome: &Outcome) -> Self {
        let summary = format!("{}: {}", outcome.reason, outcome.summary);
        let next = outcome.next.clone();
        Self {
            next,
            ..Self::broken(kind, link, summary)
        }
    }

    /// For an answer that is not the right one. Its own advice is for a resource that will be gone.
    pub(super) fn of_wrong_answer(kind: &'static str, outcome: &Outcome) -> Self {
        match outcome.status {
            _ if outcome.reason == PERMISSION_MISSING => Self::shown_by(kind, Link::Role, outcome),
            Status::Failed => Self::shown_by(kind, Link::Function, outcome),
            _ => Self::shown_by(kind, Link::Repair, outcome).then(REPORT),
        }
    }

    pub(super) fn then(self, advice: &str) -> Self {
        let next = Some(Next::advice(advice));
        Self { next, ..self }
    }
}

pub(super) const REPORT: &str = "AWS may not behave as Aftercare expects. Run this again with --save FILE, and report it with that file.";
