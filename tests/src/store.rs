//! The ledger's store, with its writes counted and a fuse on every call.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use aftercare_engine::ledger::{Expect, Item, Key, Store};
use aftercare_rules::Result;
use aftercare_sqlite::Sqlite;
use async_trait::async_trait;

use crate::Fuse;

pub(crate) struct WatchedStore {
    sqlite: Sqlite,
    fuse: Fuse,
    pub(crate) writes: Cell<usize>,
    pub(crate) keys: RefCell<BTreeSet<Key>>,
}

impl WatchedStore {
    pub(crate) fn new(fuse: Fuse) -> Self {
        Self {
            sqlite: Sqlite::in_memory().unwrap(),
            fuse,
            writes: Cell::default(),
            keys: RefCell::default(),
        }
    }

    /// Other workers get to run while a call is under way, as they do with a real table.
    async fn call<T>(&self, call: impl Future<Output = T>) -> T {
        tokio::task::yield_now().await;
        self.fuse.around(call).await
    }
}

#[async_trait(?Send)]
impl Store for WatchedStore {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.call(self.sqlite.get(key)).await
    }

    async fn put(&self, item: &Item, expect: Expect) -> Result<bool> {
        self.writes.update(|writes| writes + 1);
        self.keys.borrow_mut().insert(item.key.clone());
        self.call(self.sqlite.put(item, expect)).await
    }

    async fn after(&self, key: &Key, limit: usize) -> Result<Vec<Item>> {
        self.call(self.sqlite.after(key, limit)).await
    }

    async fn delete(&self, key: &Key) -> Result<()> {
        self.writes.update(|writes| writes + 1);
        self.call(self.sqlite.delete(key)).await
    }
}
