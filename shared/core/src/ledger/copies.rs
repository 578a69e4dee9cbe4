//! Copies of what we delete or overwrite: stored by hash, in chunks, and kept until purged.

use super::{Expect, Ledger};
use crate::text::digest;
use crate::{Error, Result};

/// Small enough for a DynamoDB item even if every byte needs escaping.
const CHUNK_BYTES: usize = 60_000;

fn chunks(hash: &str) -> String {
    format!("copy#{hash}")
}

/// Equal content is stored once, so a copy lists who needs it.
fn holders(hash: &str) -> String {
    format!("copy-holders#{hash}")
}

impl Ledger {
    /// Stores content on behalf of `holder`, and returns its hash.
    pub async fn save_copy(&self, content: &str, holder: &str) -> Result<String> {
        let hash = digest(content);
        self.write(
            &self.key(&holders(&hash), holder),
            &(),
            Expect::Anything,
            None,
        )
        .await?;
        let mut rest = content;
        for number in 0.. {
            let (chunk, tail) = rest.split_at(rest.floor_char_boundary(CHUNK_BYTES));
            let key = self.key(&chunks(&hash), &format!("{number:06}"));
            self.write(&key, &chunk, Expect::Anything, None).await?;
            rest = tail;
            if rest.is_empty() {
                break;
            }
        }
        Ok(hash)
    }

    /// `None` unless the copy is there, and whole.
    pub(crate) async fn find_copy(&self, hash: &str) -> Result<Option<String>> {
        let chunks = self.all::<String>(&chunks(hash)).await?;
        let content: String = chunks.into_iter().map(|(_, chunk)| chunk).collect();
        Ok((digest(&content) == hash).then_some(content))
    }

    pub async fn load_copy(&self, hash: &str) -> Result<String> {
        self.find_copy(hash).await?.ok_or_else(|| {
            Error::Ledger(format!(
                "copy {hash} is missing or damaged; restore the ledger from a backup"
            ))
        })
    }

    /// Deletes the content, unless another holder needs it.
    pub(super) async fn release_copy(&self, hash: &str, holder: &str) -> Result<()> {
        self.store.delete(&self.key(&holders(hash), holder)).await?;
        if self.page::<()>(&holders(hash), "").await?.is_empty() {
            for (number, _) in self.all::<String>(&chunks(hash)).await? {
                self.store.delete(&self.key(&chunks(hash), &number)).await?;
            }
        }
        Ok(())
    }
}
