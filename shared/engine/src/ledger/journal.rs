//! The journal: every published outcome, with what `undo` needs.

use std::time::Duration;

use aftercare_rules::text::quoted;
use aftercare_rules::{Error, Result, later};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Expect, Ledger, PAGE, TRIES, crowded};
use crate::Outcome;
use crate::outcome::outcome_id;

const JOURNAL: &str = "journal";
pub(super) const RETENTION: Duration = Duration::from_secs(400 * 24 * 3600);

/// An outcome in the journal, with what it takes to undo it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub outcome: Outcome,
    /// One for each of the outcome's steps that was begun.
    pub steps: Vec<JournalledStep>,
    /// See [`Ledger::is_secret`].
    #[serde(default)]
    pub(crate) secret: bool,
}

/// A step in its kind's own form, and the digest of its copy.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JournalledStep {
    pub(crate) step: Value,
    /// The hash of what the step deleted or overwrote.
    pub copy: Option<String>,
    pub(crate) purged: bool,
}

impl From<Outcome> for Entry {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            steps: Vec::new(),
            secret: false,
        }
    }
}

impl Entry {
    /// Whether some write of it was read back, and `undo` has what it needs.
    pub fn can_be_undone(&self) -> bool {
        let mut steps = self.steps.iter().zip(&self.outcome.steps);
        self.steps.iter().all(|taken| !taken.purged)
            && steps.any(|(taken, report)| report.done && !taken.step.is_null())
    }

    pub(crate) fn hashes(&self) -> impl Iterator<Item = &str> {
        self.steps.iter().filter_map(|step| step.copy.as_deref())
    }

    /// Marks its copies as purged, and says how many there were.
    pub(crate) fn forget_copies(&mut self) -> usize {
        let count = self.hashes().count();
        for step in &mut self.steps {
            step.purged |= step.copy.take().is_some();
        }
        count
    }

    /// Whether both are the one kept copy of a resource, which two workers made at once.
    pub(super) fn is_twin_of(&self, other: &Self) -> bool {
        let is_kept = |entry: &Self| entry.steps.iter().all(|step| step.step.is_null());
        is_kept(self)
            && is_kept(other)
            && self.outcome.resource == other.outcome.resource
            && self.hashes().eq(other.hashes())
    }
}

/// A prefix sorts before every id that it begins.
fn before_ids_from(time: Timestamp) -> String {
    let mut first = outcome_id(time, 0);
    first.pop();
    first
}

impl Ledger {
    pub async fn journal(&self, entry: &Entry) -> Result<()> {
        self.write_entry(entry, Expect::Anything).await.map(drop)
    }

    /// Journals a repair that is under way. A worker that stalled past its lease must not overwrite
    /// what its successor has journalled since, so the write is conditional.
    pub(crate) async fn journal_begun(
        &self,
        entry: &Entry,
        still_ours: impl Fn() -> bool,
    ) -> Result<()> {
        let key = self.key(JOURNAL, &entry.outcome.id);
        for _ in 0..TRIES {
            let (stored, expect) = self.read::<Entry>(&key).await?;
            if !still_ours() {
                return Err(Error::Contended);
            }
            if stored.as_ref() == Some(entry) {
                return Ok(());
            }
            if self.write_entry(entry, expect).await? && still_ours() {
                return Ok(());
            }
        }
        Err(crowded(&key))
    }

    async fn write_entry(&self, entry: &Entry, expect: Expect) -> Result<bool> {
        // An entry is the only way to its copies, so it lasts as long as they do.
        let holds_copies = entry.steps.iter().any(|step| step.copy.is_some());
        let expires = (!holds_copies).then(|| later(entry.outcome.time, RETENTION));
        let key = self.key(JOURNAL, &entry.outcome.id);
        self.write(&key, entry, expect, expires).await
    }

    pub(crate) async fn find_entry(&self, id: &str) -> Result<Option<Entry>> {
        if id.is_empty() || id.len() > 64 {
            return Ok(None);
        }
        Ok(self.read(&self.key(JOURNAL, id)).await?.0)
    }

    /// Whether an entry that is `wanted` has an id made from this very time.
    pub(crate) async fn has_entry_at(
        &self,
        time: Timestamp,
        wanted: impl Fn(&Outcome) -> bool,
    ) -> Result<bool> {
        let (mut after, last) = (before_ids_from(time), outcome_id(time, u32::MAX));
        loop {
            let page = self.page::<Entry>(JOURNAL, &after).await?;
            let more = page.len() == PAGE;
            for (id, entry) in page {
                if id > last || wanted(&entry.outcome) {
                    return Ok(id <= last);
                }
                after = id;
            }
            if !more {
                return Ok(false);
            }
        }
    }

    pub async fn entry(&self, id: &str) -> Result<Entry> {
        self.find_entry(id).await?.ok_or_else(|| {
            Error::NotFound(format!(
                "the ledger has no outcome {id} for account {}, region {}; `aftercare history` lists the ids",
                self.place.account, self.place.region, id = quoted(id)))
        })
    }

    /// The entries from `since` on that are `wanted`, oldest first.
    pub async fn history(
        &self,
        since: Timestamp,
        wanted: impl Fn(&Outcome) -> bool,
    ) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        let mut after = before_ids_from(since);
        loop {
            let page = self.page::<Entry>(JOURNAL, &after).await?;
            let more = page.len() == PAGE;
            for (id, entry) in page {
                after = id;
                entries.extend(wanted(&entry.outcome).then_some(entry));
            }
            if !more {
                return Ok(entries);
            }
        }
    }
}
