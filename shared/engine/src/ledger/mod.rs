//! The ledger: a record per resource, the journal, the copies and the controls.
//!
//! Everything is built on one conditional write of a single item, so any [`Store`] will do.

mod backlog;
mod controls;
mod copies;
mod dynamodb;
mod evidence;
mod findings;
mod journal;
mod migrate;
pub(crate) mod record;
mod shared_failures;
mod stack;
mod store;
mod unnamed;

use std::rc::Rc;

use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Error, Result};
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub(crate) use controls::Turn;
pub use controls::{Pause, SweepStatus, Term};
pub use copies::Purged;
pub use dynamodb::DynamoDb;
pub(crate) use findings::Open;
pub use findings::{Ack, OpenFinding};
pub use journal::{Entry, JournalledStep};
pub(crate) use shared_failures::{Standing, Untold};
pub use store::{Expect, Item, Key, Store};

/// The newest item format that this program reads, and the one that it writes.
const FORMAT: u32 = 2;
const PAGE: usize = 100;
/// How often a conditional write is tried against other writers.
const TRIES: usize = 25;

/// One account's and region's part of a store.
#[derive(Clone)]
pub struct Ledger {
    store: Rc<dyn Store>,
    place: AccountRegion,
    /// What our writes are marked with.
    format: u32,
    /// The stack's table, whose pauses, holds and secrets bind a local ledger too.
    stack: Option<Rc<dyn Store>>,
}

impl Ledger {
    pub fn new(store: Rc<dyn Store>, place: AccountRegion) -> Self {
        Self {
            store,
            place,
            format: FORMAT,
            stack: None,
        }
    }

    pub fn beside(self, stack: Option<Rc<dyn Store>>) -> Self {
        Self { stack, ..self }
    }

    /// For a local ledger, the stack's, where it can be read.
    pub fn of_the_stack(&self) -> Option<Self> {
        Some(Self::new(self.stack.clone()?, self.place.clone()))
    }

    /// For a pause and its journal entry, whose shapes have never changed. A function of any
    /// version must be able to obey the off switch.
    fn in_first_format(&self) -> Self {
        Self {
            format: 1,
            ..self.clone()
        }
    }

    pub fn place(&self) -> &AccountRegion {
        &self.place
    }

    fn key(&self, partition: &str, sk: &str) -> Key {
        Key {
            pk: format!("{}#{}#{partition}", self.place.account, self.place.region),
            sk: sk.into(),
        }
    }

    /// A value, and the condition under which a write replaces just that value.
    async fn read<T: DeserializeOwned>(&self, key: &Key) -> Result<(Option<T>, Expect)> {
        Ok(match self.store.get(key).await? {
            Some(item) => (Some(decode(&item)?), Expect::Revision(item.revision)),
            None => (None, Expect::Absent),
        })
    }

    /// False if the condition failed.
    async fn write(
        &self,
        key: &Key,
        value: &impl Serialize,
        expect: Expect,
        expires: Option<Timestamp>,
    ) -> Result<bool> {
        let item = Item {
            key: key.clone(),
            format: self.format,
            revision: expect.next_revision(),
            body: serde_json::to_string(value).map_err(|error| Error::Ledger(error.to_string()))?,
            expires_at: expires.map(Timestamp::as_second),
        };
        self.store.put(&item, expect).await
    }

    /// Changes a value that workers share, and returns it as stored. `change` may run again.
    async fn update<T: Default + Clone + PartialEq + Serialize + DeserializeOwned>(
        &self,
        key: &Key,
        change: impl Fn(&mut T),
    ) -> Result<T> {
        for _ in 0..TRIES {
            let (stored, expect) = self.read::<T>(key).await?;
            let stored = stored.unwrap_or_default();
            let mut value = stored.clone();
            change(&mut value);
            if value == stored || self.write(key, &value, expect, None).await? {
                return Ok(value);
            }
        }
        Err(crowded(key))
    }

    /// The next page of a partition, by sort key. It is empty at the end.
    async fn page<T: DeserializeOwned>(
        &self,
        partition: &str,
        after: &str,
    ) -> Result<Vec<(String, T)>> {
        let items = self.store.after(&self.key(partition, after), PAGE).await?;
        let decoded = items
            .into_iter()
            .map(|item| Ok((item.key.sk.clone(), decode(&item)?)));
        decoded.collect()
    }

    async fn all<T: DeserializeOwned>(&self, partition: &str) -> Result<Vec<(String, T)>> {
        let mut all: Vec<(String, T)> = Vec::new();
        loop {
            let page = self
                .page(partition, all.last().map_or("", |(sk, _)| sk))
                .await?;
            let more = page.len() == PAGE;
            all.extend(page);
            if !more {
                return Ok(all);
            }
        }
    }
}

fn decode<T: DeserializeOwned>(item: &Item) -> Result<T> {
    let Key { pk, sk } = &item.key;
    if item.format > FORMAT {
        return Err(Error::Ledger(format!(
            "item {pk} {sk:?} has format {}, and this program knows {FORMAT}; upgrade Aftercare",
            item.format
        )));
    }
    serde_json::from_str(&item.body)
        .map_err(|error| damaged(&item.key, &format!(" at column {}", error.column())))
}

fn damaged(Key { pk, sk }: &Key, at: &str) -> Error {
    Error::Ledger(format!(
        "item {pk} {sk:?} is damaged{at}; restore it from a backup or delete it"
    ))
}

fn crowded(key: &Key) -> Error {
    Error::Ledger(format!(
        "item {} {} keeps changing; try again",
        key.pk,
        quoted(&key.sk)
    ))
}
