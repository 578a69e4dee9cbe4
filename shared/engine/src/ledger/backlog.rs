//! Outcomes that could not be published yet, and that their resource's record has no room for.
//!
//! They are numbered, and the record keeps the range that is still to be told.

use aftercare_rules::{Result, later};

use super::journal::RETENTION;
use super::{Expect, Ledger};
use crate::Outcome;

fn partition(kind: &str, name: &str) -> String {
    format!("backlog#{kind}#{name}")
}

impl Ledger {
    pub(crate) async fn add_to_backlog(
        &self,
        name: &str,
        number: u64,
        outcome: &Outcome,
    ) -> Result<()> {
        // With the id, a worker that has lost its lease cannot overwrite another's outcome.
        let sort_key = format!("{number:012}#{}", outcome.id);
        let key = self.key(&partition(&outcome.kind, name), &sort_key);
        let (value, expires) = ((number, outcome), Some(later(outcome.time, RETENTION)));
        self.write(&key, &value, Expect::Anything, expires)
            .await
            .map(drop)
    }

    /// A page of the outcomes from this number on.
    pub(crate) async fn backlog(
        &self,
        kind: &str,
        name: &str,
        from: u64,
    ) -> Result<Vec<(u64, Outcome)>> {
        let page = self
            .page(&partition(kind, name), &format!("{from:012}"))
            .await?;
        Ok(page.into_iter().map(|(_, numbered)| numbered).collect())
    }
}
