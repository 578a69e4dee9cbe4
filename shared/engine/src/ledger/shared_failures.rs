//! What a kind has to tell that is not one resource's, in one item: its open failures, and what the
//! next summary of a sweep must count.

use std::collections::BTreeMap;

use aftercare_rules::{Result, Severity};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::Outcome;

const FAILURES: &str = "failures";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SharedFailures {
    /// By cause.
    pub(crate) open: BTreeMap<String, Standing>,
    /// Outcomes still to be journalled and published.
    pub(crate) pending: Vec<Outcome>,
    #[serde(default)]
    pub(crate) untold: Untold,
}

/// The outcomes that got no message of their own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Untold {
    /// The findings, by reason.
    pub(crate) opened: BTreeMap<String, usize>,
    /// The repairs, and the findings that closed.
    pub(crate) ended: usize,
    pub(crate) level: Severity,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Standing {
    pub(crate) outcome: Outcome,
    pub(crate) last_met: Timestamp,
}

impl Ledger {
    pub(crate) async fn update_shared_failures(
        &self,
        kind: &str,
        change: impl Fn(&mut SharedFailures),
    ) -> Result<SharedFailures> {
        self.update(&self.key(FAILURES, kind), change).await
    }

    /// Of every kind.
    pub(super) async fn shared_failures(&self) -> Result<Vec<Outcome>> {
        let kinds = self.all::<SharedFailures>(FAILURES).await?.into_iter();
        let open = kinds.flat_map(|(_, kind)| kind.open.into_values());
        Ok(open.map(|standing| standing.outcome).collect())
    }
}
