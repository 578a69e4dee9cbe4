//! Each outcome's evidence, apart from its entry so that a record stays small.

use aftercare_rules::{Evidence, Result, later};
use jiff::Timestamp;

use super::journal::RETENTION;
use super::{Expect, Ledger};

const EVIDENCE: &str = "evidence";
/// Within DynamoDB's 400 KB for an item.
const MOST_BYTES: usize = 350_000;

impl Ledger {
    pub(crate) async fn save_evidence(
        &self,
        id: &str,
        mut evidence: Evidence,
        now: Timestamp,
    ) -> Result<()> {
        if evidence == Evidence::default() {
            return Ok(());
        }
        while serde_json::to_vec(&evidence).is_ok_and(|json| json.len() > MOST_BYTES) {
            let (calls, parts) = (&mut evidence.calls, &mut evidence.parts);
            evidence.left_out += calls.drain(..calls.len().div_ceil(10)).count();
            evidence.left_out += parts.drain(parts.len() * 9 / 10..).count();
        }
        let (key, expires) = (self.key(EVIDENCE, id), Some(later(now, RETENTION)));
        let written = self.write(&key, &evidence, Expect::Anything, expires).await;
        written.map(drop)
    }

    /// Empty for an outcome that no call was behind, or that is from before evidence was kept.
    pub async fn evidence(&self, id: &str) -> Result<Evidence> {
        let (evidence, _) = self.read(&self.key(EVIDENCE, id)).await?;
        Ok(evidence.unwrap_or_default())
    }
}
