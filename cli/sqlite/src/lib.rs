//! The local ledger, for the CLI where no stack is installed.

use std::path::Path;
use std::time::Duration;

use aftercare_engine::ledger::{Expect, Item, Key, Store};
use aftercare_rules::{Error, Result};
use async_trait::async_trait;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

const SCHEMA: &str = "CREATE TABLE IF NOT EXISTS items (
    pk TEXT NOT NULL, sk TEXT NOT NULL, format INTEGER NOT NULL, revision INTEGER NOT NULL,
    body TEXT NOT NULL, expires_at INTEGER, PRIMARY KEY (pk, sk))";
const SELECT: &str = "SELECT pk, sk, format, revision, body, expires_at FROM items WHERE pk = ?1";

/// A store in one SQLite file.
pub struct Sqlite {
    connection: Connection,
    name: String,
}

impl Sqlite {
    /// Opens the file, creating it if need be, readable by its owner alone.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let mut options = std::fs::OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        if !path.exists() {
            (path.parent().map_or(Ok(()), std::fs::create_dir_all))
                .and_then(|()| options.create(true).append(true).open(path))
                .map_err(|error| unusable(&name, &error))?;
        }
        Self::prepare(Connection::open(path), name)
    }

    /// A ledger that ends with the process.
    pub fn in_memory() -> Result<Self> {
        Self::prepare(Connection::open_in_memory(), "memory".into())
    }

    /// Does what DynamoDB's time-to-live does by itself.
    pub fn expire(&self, now: Timestamp) -> Result<()> {
        let expired = "DELETE FROM items WHERE expires_at < ?1";
        self.with(|db| db.execute(expired, [now.as_second()]))
            .map(drop)
    }

    fn prepare(connection: rusqlite::Result<Connection>, name: String) -> Result<Self> {
        let connection = connection.map_err(|error| unusable(&name, &error))?;
        let store = Self { connection, name };
        store.with(|db| db.busy_timeout(Duration::from_secs(10)))?;
        store.with(|db| db.execute_batch(SCHEMA))?;
        Ok(store)
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.connection).map_err(|error| unusable(&self.name, &error))
    }
}

fn unusable(name: &str, error: &dyn std::error::Error) -> Error {
    Error::Ledger(format!(
        "{name:?}: {error}; mend that, or point AFTERCARE_HOME at another folder"
    ))
}

fn item(row: &Row<'_>) -> rusqlite::Result<Item> {
    Ok(Item {
        key: Key {
            pk: row.get(0)?,
            sk: row.get(1)?,
        },
        format: row.get(2)?,
        revision: row.get(3)?,
        body: row.get(4)?,
        expires_at: row.get(5)?,
    })
}

#[async_trait(?Send)]
impl Store for Sqlite {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        self.with(|db| {
            let mut select = db.prepare_cached(&format!("{SELECT} AND sk = ?2"))?;
            select.query_row([&key.pk, &key.sk], item).optional()
        })
    }

    async fn put(&self, item: &Item, expect: Expect) -> Result<bool> {
        let Item {
            key,
            format,
            revision,
            body,
            expires_at,
        } = item;
        let mut values = params![key.pk, key.sk, format, revision, body, expires_at].to_vec();
        let statement = match &expect {
            Expect::Anything => "INSERT OR REPLACE INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            Expect::Absent => "INSERT OR IGNORE INTO items VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            Expect::Revision(expected) => {
                values.push(expected);
                "UPDATE items SET format = ?3, revision = ?4, body = ?5, expires_at = ?6
                 WHERE pk = ?1 AND sk = ?2 AND revision = ?7"
            }
        };
        Ok(self.with(|db| db.prepare_cached(statement)?.execute(&*values))? == 1)
    }

    async fn after(&self, key: &Key, limit: usize) -> Result<Vec<Item>> {
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        self.with(|db| {
            let mut select =
                db.prepare_cached(&format!("{SELECT} AND sk > ?2 ORDER BY sk LIMIT ?3"))?;
            select
                .query_map(params![key.pk, key.sk, limit], item)?
                .collect()
        })
    }

    async fn delete(&self, key: &Key) -> Result<()> {
        let delete = "DELETE FROM items WHERE pk = ?1 AND sk = ?2";
        self.with(|db| db.execute(delete, [&key.pk, &key.sk]))
            .map(drop)
    }

    async fn compact(&self) -> Result<()> {
        self.with(|db| db.execute_batch("VACUUM"))
    }
}
