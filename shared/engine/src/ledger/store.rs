//! The little that the ledger needs from a database.

use aftercare_rules::Result;
use async_trait::async_trait;

/// An item's partition and sort key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub pk: String,
    pub sk: String,
}

/// One stored value, with its format and revision.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    pub key: Key,
    pub format: u32,
    pub revision: i64,
    pub body: String,
    /// Seconds since the epoch, after which the store may drop the item.
    pub expires_at: Option<i64>,
}

/// The condition on a write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Expect {
    Anything,
    Absent,
    Revision(i64),
}

impl Expect {
    pub(super) fn next_revision(self) -> i64 {
        match self {
            Self::Revision(revision) => revision.saturating_add(1),
            Self::Absent => 1,
            // No conditional write gives this, so none that was meant for one of those gets through.
            Self::Anything => 0,
        }
    }
}

/// Every read sees every finished write.
#[async_trait(?Send)]
pub trait Store {
    async fn get(&self, key: &Key) -> Result<Option<Item>>;

    /// False if the condition failed.
    async fn put(&self, item: &Item, expect: Expect) -> Result<bool>;

    /// The partition's items after the sort key, in order. Fewer than `limit` means no more.
    async fn after(&self, key: &Key, limit: usize) -> Result<Vec<Item>>;

    async fn delete(&self, key: &Key) -> Result<()>;

    /// Removes what is left of deleted and overwritten items, where anything is.
    async fn compact(&self) -> Result<()> {
        Ok(())
    }
}
