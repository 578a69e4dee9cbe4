//! Items as format 1 stored them.

use aftercare_engine::RepairOptions;
use aftercare_engine::ledger::{Expect, Item, Key, Store};
use serde_json::{Value, json};

use crate::dial::{Bench, START, call, said, scene};
use crate::{NOTHING, visit};

const BEFORE: &str = "2026-01-05T09:00:00Z";

fn key(partition: &str, sk: &str) -> Key {
    Key {
        pk: format!("1#r#{partition}"),
        sk: sk.into(),
    }
}

async fn put(bench: &Bench, key: Key, body: Value) {
    let item = Item {
        key,
        format: 1,
        revision: 1,
        body: body.to_string(),
        expires_at: None,
    };
    bench.store.put(&item, Expect::Anything).await.unwrap();
}

async fn put_record(bench: &Bench, notes: Value, attempts: Value, open: Value) {
    let record = json!({"notes": notes, "stamp": 7, "leased_until": null, "work": {
        "memory": null, "attempts": attempts, "owed": [], "open": open, "due": null,
        "resume_at": null, "reserved_turn": null, "passed_over": {}, "swept": null,
        "own_marks": []}});
    put(bench, key("records#dial", "a"), record).await;
}

fn outcome(id: &str, resource: Value, status: &str, reason: &str) -> Value {
    json!({"schema": 1, "id": id, "time": BEFORE, "account": "1", "region": "r", "kind": "dial",
        "resource": resource, "status": status, "reason": reason, "summary": "Old.", "steps": [],
        "next": null, "trigger": {"type": "event", "event_id": "e1", "actor": null}})
}

#[tokio::test(start_paused = true)]
async fn an_open_finding_is_not_published_again_until_its_subject_changes() {
    let bench = Bench::new();
    let open = json!([{"id": "old", "resource": "a", "reason": "complaint",
        "status": "attention", "summary_digest": "0123456789abcdef"}]);
    put_record(&bench, json!([]), json!([]), open).await;
    scene(|scene| scene.complaint = Some(("Reworded.", "x")));
    // The dial is not listed, so the sweep finds it among the unfinished records.
    let swept = bench.engine().sweep(None).await;
    assert_eq!(swept[0].id, "old");
    assert_eq!(bench.published(), NOTHING);
    let stored = bench.store.get(&key("records#dial", "a")).await;
    assert_eq!(stored.unwrap().unwrap().format, 2);

    scene(|scene| scene.complaint = Some(("Reworded.", "y")));
    visit(&*bench.engine()).await;
    assert_eq!(bench.published(), ["attention complaint"]);
}

#[tokio::test(start_paused = true)]
async fn a_kind_upgrades_its_own_part_after_the_callers() {
    let bench = Bench::new();
    let notes = json!([{"event": "e", "time": BEFORE, "arrived": BEFORE, "caller": "abc",
        "marks": [], "fact": "picked"}]);
    put_record(&bench, notes, json!([]), json!([])).await;
    let held = bench.engine().check("a").await.remove(0);
    let caller: Value = held.summary.parse().unwrap();
    assert_eq!(caller, json!({"principal": "abc", "family": "unknown"}));
}

#[tokio::test(start_paused = true)]
async fn a_begun_step_is_read_back_and_becomes_the_last_repair() {
    let bench = Bench::new();
    let attempts = json!([{"outcome": outcome("old", "a".into(), "waiting", "low"), "whole": true,
        "steps": [{"step": 10, "copy": null, "progress": "begun"}]}]);
    put_record(&bench, json!([]), attempts, json!([])).await;
    scene(|scene| scene.value = 10);
    assert_eq!(visit(&*bench.engine()).await[0].id, "old");
    bench.engine().events(&[call("Choose", "1", "")]).await;
    assert_eq!(bench.published(), ["repaired low", "attention overtaken"]);
    assert_eq!(scene(|scene| scene.writes), 0);
}

#[tokio::test(start_paused = true)]
async fn an_event_that_hides_its_resource_is_published_once_whichever_format_journalled_it() {
    let bench = Bench::new();
    let id = format!("{:011x}00000001", (START - 1) * 1000);
    let entry =
        json!({"outcome": outcome(&id, Value::Null, "attention", "resource-hidden"), "steps": []});
    put(&bench, key("journal", &id), entry).await;
    for (event, published) in [("e1", 0), ("e2", 1), ("e2", 0)] {
        bench.engine().events(&[call("Hide", event, "")]).await;
        assert_eq!(bench.published().len(), published, "{event}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_damaged_record_is_refused_and_left_as_it_is() {
    for notes in [
        json!(null),
        json!([7]),
        json!([{"caller": {}}]),
        json!([{"caller": "a"}]),
    ] {
        let bench = Bench::new();
        put_record(&bench, notes, json!([]), json!([])).await;
        let outcomes = bench.engine().repair("a", &RepairOptions::default()).await;
        assert_eq!(said(&outcomes), ["failed ledger-error"]);
        assert!(outcomes[0].summary.contains("damaged"));
        let stored = bench.store.get(&key("records#dial", "a")).await;
        assert_eq!(stored.unwrap().unwrap().format, 1);
    }
}
