//! Copies of what we delete or overwrite: found by hash, in chunks, and kept until purged.
//!
//! Each outcome has chunks of its own, so no purge can take another's. They are written after its
//! entry, so a purge can reach them all. Format 1 shared the chunks, and listed their holders.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::text::digest;
use aftercare_rules::{Error, Result};
use serde::Serialize;

use super::{Entry, Expect, Ledger};

/// Small enough for a DynamoDB item even if every byte needs escaping.
const CHUNK_BYTES: usize = 60_000;
/// The holder of format 1's chunks.
const SHARED: &str = "";

/// What a purge did.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Purged {
    /// How many copies it deleted.
    pub purged: usize,
    /// The other outcomes that have a copy of the same content, which is therefore not gone.
    pub also_in: BTreeSet<String>,
}

fn chunks(hash: &str) -> String {
    format!("copy#{hash}")
}

fn sharers(hash: &str) -> String {
    format!("copy-holders#{hash}")
}

fn holder_of(chunk: &str) -> &str {
    chunk.rsplit_once('/').map_or(SHARED, |(holder, _)| holder)
}

impl Ledger {
    /// Stores content for the outcome `holder`, and returns its hash.
    pub async fn save_copy(&self, content: &str, holder: &str) -> Result<String> {
        let hash = digest(content);
        let mut rest = content;
        for number in 0.. {
            let (chunk, tail) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
            let key = self.key(&chunks(&hash), &format!("{holder}/{number:06}"));
            self.write(&key, &chunk, Expect::Anything, None).await?;
            rest = tail;
            if rest.is_empty() {
                break;
            }
        }
        Ok(hash)
    }

    /// `None` unless some holder's copy is there, and whole.
    pub(crate) async fn find_copy(&self, hash: &str) -> Result<Option<String>> {
        let mut copies = BTreeMap::<_, String>::new();
        for (key, chunk) in self.all::<String>(&chunks(hash)).await? {
            let copy = copies.entry(holder_of(&key).to_owned()).or_default();
            copy.push_str(&chunk);
        }
        Ok(copies.into_values().find(|copy| digest(copy) == hash))
    }

    pub async fn load_copy(&self, hash: &str) -> Result<String> {
        self.find_copy(hash).await?.ok_or_else(|| {
            Error::Ledger(format!(
                "copy {hash} is missing or damaged; restore the ledger from a backup"
            ))
        })
    }

    /// The copy of each of an entry's steps. One that stopped before its call may have none.
    pub async fn copies_of(&self, entry: &Entry) -> Result<Vec<Option<String>>> {
        let mut copies = Vec::new();
        for (step, report) in entry.steps.iter().zip(&entry.outcome.steps) {
            copies.push(match &step.copy {
                Some(hash) if report.done => Some(self.load_copy(hash).await?),
                Some(hash) => self.find_copy(hash).await?,
                None => None,
            });
        }
        Ok(copies)
    }

    /// Deletes an outcome's copies. The outcome stays, and is marked last so that a retry finishes.
    pub async fn purge(&self, id: &str) -> Result<Purged> {
        let mut entry = self.entry(id).await?;
        let mut also_in = BTreeSet::new();
        for hash in entry.hashes() {
            also_in.extend(self.delete_copy(hash, &entry).await?);
        }
        self.store.compact().await?;
        let purged = entry.forget_copies();
        self.journal(&entry).await?;
        Ok(Purged { purged, also_in })
    }

    /// Also deletes what racing workers left of the same content. Returns who still holds it.
    async fn delete_copy(&self, hash: &str, of: &Entry) -> Result<Vec<String>> {
        let id = &of.outcome.id;
        // First, so that of two purges of a shared copy, one sees that nobody is left.
        self.store.delete(&self.key(&sharers(hash), id)).await?;
        let sharing = self.all::<()>(&sharers(hash)).await?;
        let stored = self.all::<String>(&chunks(hash)).await?;
        let sharing = || sharing.iter().map(|(holder, ())| holder.as_str());
        let holders = sharing().chain(stored.iter().map(|(key, _)| holder_of(key)));

        let mut left = Vec::new();
        for holder in BTreeSet::from_iter(holders.filter(|holder| holder != id)) {
            match self.find_entry(holder).await? {
                Some(mut twin) if twin.is_twin_of(of) => {
                    twin.forget_copies();
                    self.journal(&twin).await?;
                }
                Some(other) if other.hashes().any(|held| held == hash) => {
                    left.push(holder.to_owned());
                    continue;
                }
                _ if holder == SHARED => continue,
                _ => {}
            }
            self.store.delete(&self.key(&sharers(hash), holder)).await?;
        }
        let is_left = |holder: &str| left.iter().any(|left| left == holder);
        for (key, _) in &stored {
            let is_needed = match holder_of(key) {
                SHARED => sharing().any(is_left),
                holder => is_left(holder),
            };
            if !is_needed {
                self.store.delete(&self.key(&chunks(hash), key)).await?;
            }
        }
        Ok(left)
    }
}
