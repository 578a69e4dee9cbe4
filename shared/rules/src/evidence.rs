//! What lay behind an outcome, kept for `aftercare show` since notes and deployments do not last.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::Family;

/// The calls and the differences behind one outcome.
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
    pub fn failed(self, code: &str) -> Self {
        let error = Some(code.into());
        Self { error, ..self }
    }
}

impl Evidence {
    /// Format 1 did not keep who made a call.
    pub fn last_actor(&self) -> Option<String> {
        let last = self
            .calls
            .last()
            .filter(|call| call.family != Family::Unknown);
        last.map(|call| call.actor.clone())
    }

    pub fn new(calls: impl IntoIterator<Item = CallReport>, parts: Vec<String>) -> Self {
        let mut calls = Vec::from_iter(calls);
        calls.sort_by_key(|call| call.time);
        Self {
            calls,
            parts,
            left_out: 0,
        }
    }
}
