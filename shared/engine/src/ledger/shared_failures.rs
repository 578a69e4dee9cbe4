//! The open failures whose cause is not one resource's: one item for each kind.

use std::collections::BTreeMap;

use aftercare_rules::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Ledger;
use crate::Outcome;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct SharedFailures {
    /// By cause.
    pub(crate) open: BTreeMap<String, Standing>,
    /// Outcomes still to be journalled and published.
    pub(crate) pending: Vec<Outcome>,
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
        self.update(&self.key("failures", kind), change).await
    }
}
