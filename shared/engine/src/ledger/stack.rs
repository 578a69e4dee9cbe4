//! Whether the functions that share this ledger can read what we would write to it.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::{Result, later};
use jiff::Timestamp;

use super::controls::SWEEPS;
use super::{Expect, FORMAT, Ledger, PAGE, SweepStatus, decode, record};

const FUNCTIONS: &str = "functions";
/// An old function that has not swept for this long, beside upgraded ones, was switched off.
const SILENCE: Duration = Duration::from_secs(2 * 24 * 3600);

/// The last that a kind's function left in the ledger.
struct Trace {
    time: Timestamp,
    is_current: bool,
}

impl Ledger {
    /// Lets the CLI know that this kind's function is upgraded, before a sweep would show it.
    pub async fn mark_function(&self, kind: &str, now: Timestamp) -> Result<()> {
        let sweep = self.store.get(&self.key(SWEEPS, kind)).await?;
        if sweep.is_none_or(|sweep| sweep.format < FORMAT) {
            let key = self.key(FUNCTIONS, kind);
            self.write(&key, &now, Expect::Anything, None).await?;
        }
        Ok(())
    }

    /// Whether `kind`'s function is of an older format. With no kind, whether they all are.
    pub async fn has_older_functions(&self, kind: Option<&str>, now: Timestamp) -> Result<bool> {
        let traces = self.traces().await?;
        let any_current = traces.values().any(|trace| trace.is_current);
        match (kind.and_then(|kind| traces.get(kind)), kind) {
            (Some(trace), _) => {
                let is_gone = any_current && later(trace.time, SILENCE) < now;
                Ok(!trace.is_current && !is_gone)
            }
            (None, Some(kind)) if traces.is_empty() => {
                let first = self.key(&record::partition(kind), "");
                let records = self.store.after(&first, PAGE).await?;
                Ok(records.iter().any(|record| record.format < FORMAT))
            }
            (None, _) => Ok(!traces.is_empty() && !any_current),
        }
    }

    /// By kind. An old sweep that is later than a mark shows that the upgrade was rolled back.
    async fn traces(&self) -> Result<BTreeMap<String, Trace>> {
        let mut traces = BTreeMap::new();
        for item in self.store.after(&self.key(SWEEPS, ""), PAGE).await? {
            let trace = Trace {
                time: decode::<SweepStatus>(&item)?.started,
                is_current: item.format == FORMAT,
            };
            traces.insert(item.key.sk, trace);
        }
        for item in self.store.after(&self.key(FUNCTIONS, ""), PAGE).await? {
            let (time, is_current) = (decode(&item)?, item.format == FORMAT);
            let sweep = traces.get(&item.key.sk);
            if sweep.is_none_or(|sweep: &Trace| sweep.time <= time) {
                traces.insert(item.key.sk, Trace { time, is_current });
            }
        }
        Ok(traces)
    }
}
