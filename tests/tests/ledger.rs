//! One suite for both stores.
//!
//! SQLite always runs. DynamoDB runs with `--ignored`, against the emulator that
//! `AFTERCARE_TEST_DYNAMODB=http://127.0.0.1:PORT` names.

// Helpers outside `#[test]` functions should fail a test as loudly as the test would.
#![allow(clippy::unwrap_used, clippy::expect_used)]

use std::rc::Rc;

use aftercare_engine::ledger::{DynamoDb, Entry, Expect, Item, Key, Ledger, Pause, Store};
use aftercare_engine::{Outcome, Trigger, TriggerType};
use aftercare_rules::{AccountRegion, Error, Status};
use aftercare_sqlite::Sqlite;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region, SharedCredentialsProvider};
use aws_sdk_dynamodb::types::{AttributeDefinition, BillingMode, KeySchemaElement};
use aws_smithy_http_client::Builder;
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde_json::json;

type Shared = Rc<dyn Store>;

macro_rules! on_both_stores {
    ($($test:ident,)*) => {
        mod sqlite {$(
            #[tokio::test]
            async fn $test() {
                let folder = tempfile::tempdir().unwrap();
                let store = super::Sqlite::open(&folder.path().join("new/ledger.db")).unwrap();
                super::$test(super::Rc::new(store)).await;
            }
        )*}
        mod dynamodb {$(
            #[tokio::test]
            #[ignore = "needs AFTERCARE_TEST_DYNAMODB"]
            async fn $test() {
                super::$test(super::Rc::new(super::new_table().await)).await;
            }
        )*}
    };
}

on_both_stores! {
    a_write_happens_only_if_its_condition_holds,
    pages_are_in_order_and_stay_in_their_partition,
    history_is_oldest_first_from_a_time_on_and_spans_pages,
    an_entry_expires_after_400_days_unless_it_holds_a_copy,
    a_copy_of_any_size_comes_back_exactly,
    a_shared_copy_lasts_until_its_last_holder_is_purged,
    a_copy_that_format_1_shared_goes_with_its_last_real_holder,
    a_damaged_copy_is_never_handed_out,
    a_pause_lasts_until_that_very_pause_is_resumed,
    a_newer_or_damaged_item_is_refused,
    accounts_and_regions_see_nothing_of_each_other,
}

fn emulator() -> SdkConfig {
    let url = std::env::var("AFTERCARE_TEST_DYNAMODB").unwrap_or_default();
    let port = url.trim_end_matches('/').strip_prefix("http://127.0.0.1:");
    port.and_then(|port| port.parse::<u16>().ok())
        .expect("set AFTERCARE_TEST_DYNAMODB to http://127.0.0.1:PORT");
    let credentials = Credentials::new("testing", "testing", None, None, "test");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new("us-east-1"))
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .http_client(Builder::new().build_http())
        .endpoint_url(url)
        .build()
}

async fn new_table() -> DynamoDb {
    let (config, name) = (emulator(), format!("ledger-{:x}", fastrand::u64(..)));
    let mut table = aws_sdk_dynamodb::Client::new(&config).create_table();
    for (key, role) in [("pk", "HASH"), ("sk", "RANGE")] {
        let attribute = AttributeDefinition::builder().attribute_name(key);
        let element = KeySchemaElement::builder().attribute_name(key);
        table = table
            .attribute_definitions(attribute.attribute_type("S".into()).build().unwrap())
            .key_schema(element.key_type(role.into()).build().unwrap());
    }
    let table = table.billing_mode(BillingMode::PayPerRequest);
    table.table_name(&name).send().await.unwrap();
    DynamoDb::new(&config, &name)
}

fn ledger_in(store: &Shared, account: &str, region: &str) -> Ledger {
    let (account, region) = (account, region);
    Ledger::new(store.clone(), AccountRegion::new(account, region))
}

fn ledger(store: &Shared) -> Ledger {
    ledger_in(store, "111122223333", "us-east-1")
}

fn key(partition: &str, sk: &str) -> Key {
    let (pk, sk) = (format!("111122223333#us-east-1#{partition}"), sk.into());
    Key { pk, sk }
}

fn item(key: Key, revision: i64, body: &str) -> Item {
    Item {
        key,
        format: 1,
        revision,
        body: body.into(),
        expires_at: None,
    }
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(1_767_607_200 + second).unwrap()
}

async fn journalled(ledger: &Ledger, second: i64, copy: Option<&str>) -> Entry {
    let (name, trigger) = (second.to_string(), Trigger::of(TriggerType::Sweep));
    let outcome = Outcome::new(ledger.place(), "kind", Some(&name), trigger, at(second));
    let mut entry =
        Entry::from(outcome.says(Status::Repaired, aftercare_rules::reason::UNDO, "Done."));
    if let Some(content) = copy {
        let hash = ledger.save_copy(content, &entry.outcome.id).await.unwrap();
        let step = json!({"step": {}, "copy": hash, "purged": false});
        entry.steps.push(serde_json::from_value(step).unwrap());
    }
    ledger.journal(&entry).await.unwrap();
    entry
}

fn pause(kind: Option<&str>, resource: Option<&str>) -> Pause {
    Pause {
        kind: kind.map(Into::into),
        resource: resource.map(Into::into),
        since: at(0),
        by: "tester".into(),
        term: Default::default(),
    }
}

async fn a_write_happens_only_if_its_condition_holds(store: Shared) {
    let mut stored = None;
    for (revision, expect, holds) in [
        (2, Expect::Revision(1), false),
        (1, Expect::Absent, true),
        (7, Expect::Absent, false),
        (2, Expect::Revision(1), true),
        (3, Expect::Revision(1), false),
        (9, Expect::Anything, true),
    ] {
        let item = item(key("a", "b"), revision, &format!("{revision} {expect:?}"));
        assert_eq!(store.put(&item, expect).await.unwrap(), holds, "{item:?}");
        stored = holds.then_some(item).or(stored);
        assert_eq!(store.get(&key("a", "b")).await.unwrap(), stored);
    }
    for _twice in 0..2 {
        store.delete(&key("a", "b")).await.unwrap();
        assert_eq!(store.get(&key("a", "b")).await.unwrap(), None);
    }
}

async fn pages_are_in_order_and_stay_in_their_partition(store: Shared) {
    for (pk, sk) in [("p", "é"), ("p", "a"), ("pp", "b"), ("p", "Z"), ("p", "a/")] {
        let item = item(key(pk, sk), 1, "");
        store.put(&item, Expect::Absent).await.unwrap();
    }
    let page = async |after, limit| {
        let items = store.after(&key("p", after), limit).await.unwrap();
        Vec::from_iter(items.into_iter().map(|item| item.key.sk))
    };
    assert_eq!(page("", 2).await, ["Z", "a"]);
    assert_eq!(page("a", 3).await, ["a/", "é"]);
    assert_eq!(page("é", 3).await, [""; 0]);
}

async fn history_is_oldest_first_from_a_time_on_and_spans_pages(store: Shared) {
    let (ledger, mut entries) = (ledger(&store), Vec::new());
    for second in (0..110).rev() {
        entries.insert(0, journalled(&ledger, second, None).await);
    }
    assert_eq!(ledger.history(at(5), |_| true).await.unwrap(), entries[5..]);
    let last = ledger.history(at(0), |outcome| outcome.time == at(109));
    assert_eq!(last.await.unwrap(), entries[109..]);
    let found = ledger.entry(&entries[3].outcome.id).await.unwrap();
    assert_eq!(found, entries[3]);
    for id in ["", "nonsense", &"f".repeat(2000)] {
        assert!(matches!(ledger.entry(id).await, Err(Error::NotFound(_))));
    }
}

async fn an_entry_expires_after_400_days_unless_it_holds_a_copy(store: Shared) {
    let in_400_days = at(400 * 86_400).as_second();
    for (copy, expiry) in [(None, Some(in_400_days)), (Some("old"), None)] {
        let id = journalled(&ledger(&store), 0, copy).await.outcome.id;
        let item = store.get(&key("journal", &id)).await.unwrap().unwrap();
        assert_eq!(item.expires_at, expiry);
    }
}

async fn a_copy_of_any_size_comes_back_exactly(store: Shared) {
    let ledger = ledger(&store);
    let two_megabytes = "aé日🦀\"".repeat(200_000);
    for content in [String::new(), "\u{1}".repeat(70_000), two_megabytes] {
        let hash = ledger.save_copy(&content, "holder").await.unwrap();
        let same = ledger.load_copy(&hash).await.unwrap() == content;
        assert!(same, "a copy of {} bytes differs", content.len());
    }
}

async fn a_shared_copy_lasts_until_its_last_holder_is_purged(store: Shared) {
    let ledger = ledger(&store);
    let first = journalled(&ledger, 0, Some("secret")).await;
    let second = journalled(&ledger, 1, Some("secret")).await;
    let hash = first.steps[0].copy.as_ref().unwrap();

    assert_eq!(ledger.purge(&first.outcome.id).await.unwrap().purged, 1);
    assert_eq!(ledger.purge(&first.outcome.id).await.unwrap().purged, 0);
    assert_eq!(ledger.load_copy(hash).await.unwrap(), "secret");

    assert_eq!(ledger.purge(&second.outcome.id).await.unwrap().purged, 1);
    let chunks = store.after(&key(&format!("copy#{hash}"), ""), 9).await;
    assert_eq!(chunks.unwrap(), []);
    let kept = ledger.entry(&second.outcome.id).await.unwrap();
    assert_eq!((kept.outcome, &kept.steps[0].copy), (second.outcome, &None));
}

async fn a_copy_that_format_1_shared_goes_with_its_last_real_holder(store: Shared) {
    let ledger = ledger(&store);
    let first = journalled(&ledger, 0, Some("secret")).await;
    let second = journalled(&ledger, 1, Some("secret")).await;
    let hash = first.steps[0].copy.as_ref().unwrap();
    let (chunks, holders) = (format!("copy#{hash}"), format!("copy-holders#{hash}"));
    let put = async |key, body| {
        store
            .put(&item(key, 1, body), Expect::Anything)
            .await
            .unwrap()
    };
    put(key(&chunks, "000000"), "\"secret\"").await;
    // The third is a worker that lost a race, and so never made an entry.
    for holder in [&first.outcome.id, &second.outcome.id, "0lost"] {
        put(key(&holders, holder), "null").await;
        store
            .delete(&key(&chunks, &format!("{holder}/000000")))
            .await
            .unwrap();
    }

    let purged = ledger.purge(&first.outcome.id).await.unwrap();
    assert_eq!(purged.also_in, [second.outcome.id.clone()].into());
    assert_eq!(ledger.load_copy(hash).await.unwrap(), "secret");
    ledger.purge(&second.outcome.id).await.unwrap();
    for partition in [chunks, holders] {
        assert_eq!(store.after(&key(&partition, ""), 9).await.unwrap(), []);
    }
}

async fn a_damaged_copy_is_never_handed_out(store: Shared) {
    let ledger = ledger(&store);
    let hash = ledger.save_copy(&"x".repeat(150_000), "a").await.unwrap();
    let chunk = key(&format!("copy#{hash}"), "a/000001");
    let refusal = async || ledger.load_copy(&hash).await.unwrap_err().to_string();

    let altered = item(chunk.clone(), 1, "\"y\"");
    store.put(&altered, Expect::Anything).await.unwrap();
    assert!(refusal().await.contains("damaged"));
    store.delete(&chunk).await.unwrap();
    assert!(refusal().await.contains("missing"));
}

async fn a_pause_lasts_until_that_very_pause_is_resumed(store: Shared) {
    let ledger = ledger(&store);
    let all = [
        pause(None, None),
        pause(Some("rest-api"), None),
        pause(Some("rest-api"), Some("id/prod")),
    ];
    for pause in all.iter().chain(&all) {
        ledger.pause(pause).await.unwrap();
    }
    for (resumed, pause) in all.iter().enumerate() {
        assert_eq!(ledger.pauses().await.unwrap(), all[resumed..]);
        ledger.resume(pause).await.unwrap();
    }
    assert_eq!(ledger.pauses().await.unwrap(), []);
}

async fn a_newer_or_damaged_item_is_refused(store: Shared) {
    let readable = json!(pause(None, None)).to_string();
    for (format, body, advice) in [(3, &*readable, "upgrade Aftercare"), (1, "{", "damaged")] {
        let mut item = item(key("pauses", "/"), 1, body);
        item.format = format;
        store.put(&item, Expect::Anything).await.unwrap();
        let error = ledger(&store).pauses().await.unwrap_err().to_string();
        assert!(error.contains(advice), "{error}");
    }
}

async fn accounts_and_regions_see_nothing_of_each_other(store: Shared) {
    let entry = journalled(&ledger(&store), 0, Some("ours")).await;
    ledger(&store).pause(&pause(None, None)).await.unwrap();
    for (account, region) in [("444455556666", "us-east-1"), ("111122223333", "eu-west-1")] {
        let other = ledger_in(&store, account, region);
        assert_eq!(other.history(at(0), |_| true).await.unwrap(), []);
        assert_eq!(other.pauses().await.unwrap(), []);
        let hash = entry.steps[0].copy.as_ref().unwrap();
        assert!(other.load_copy(hash).await.is_err());
    }
}

#[tokio::test]
#[ignore = "needs AFTERCARE_TEST_DYNAMODB"]
async fn a_missing_table_is_named_and_never_read_as_empty() {
    assert!(new_table().await.exists().await.unwrap());
    let missing = DynamoDb::new(&emulator(), "no-such-table");
    assert!(!missing.exists().await.unwrap());
    let error = missing.get(&key("a", "b")).await.unwrap_err();
    assert!(matches!(&error, Error::Ledger(text) if text.contains("no-such-table")));
}

#[tokio::test]
async fn a_ledger_file_outlives_its_process_and_drops_only_what_has_expired() {
    let folder = tempfile::tempdir().unwrap();
    let open = || Sqlite::open(&folder.path().join("ledger.db")).unwrap();
    let reopened = || ledger(&(Rc::new(open()) as Shared));
    journalled(&reopened(), 0, None).await;
    let with_copy = journalled(&reopened(), 1, Some("old")).await;
    open().expire(at(401 * 86_400)).unwrap();
    let left = reopened().history(at(0), |_| true).await.unwrap();
    assert_eq!(left, [with_copy]);
}
