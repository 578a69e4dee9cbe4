//! What lay behind an outcome, kept for `aftercare show` since notes and deployments do not last.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Fact, Family, Note, later};

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// Other people's calls, oldest first.
    pub calls: Vec<CallReport>,
    /// What differed, by name and with no values.
    pub parts: Vec<String>,
    /// How many more calls and parts there were than the ledger has room for.
    pub left_out: usize,
}

/// One call that CloudTrail told us of.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallReport {
    pub time: Timestamp,
    pub actor: String,
    pub family: Family,
    pub call: String,
    /// What it was aimed at, or nothing.
    pub subject: String,
    pub error: Option<String>,
}

impl CallReport {
    pub fn of<F>(note: &Note<F>, call: &str, subject: impl ToString) -> Self {
        Self {
            time: note.time,
            actor: note.caller.principal.clone(),
            family: note.caller.family,
            call: call.into(),
            subject: subject.to_string(),
            error: None,
        }
    }

    pub fn failed(self, code: &str) -> Self {
        let error = Some(code.into());
        Self { error, ..self }
    }
}

impl Evidence {
    pub fn new(calls: impl IntoIterator<Item = CallReport>, parts: Vec<String>) -> Self {
        let mut calls = Vec::from_iter(calls);
        calls.sort_by_key(|call| call.time);
        Self {
            calls,
            parts,
            left_out: 0,
        }
    }

    /// The last calls that came with no pause longer than `gap`.
    pub(crate) fn of_last_calls<F: Fact>(notes: &[Note<F>], gap: Duration) -> Self {
        let mut all = Self::new(notes.iter().flat_map(F::calls), Vec::new());
        let mut pairs = all.calls.windows(2);
        let pause = pairs.rposition(|pair| later(pair[0].time, gap) < pair[1].time);
        all.calls.drain(..pause.map_or(0, |before| before + 1));
        all
    }
}
