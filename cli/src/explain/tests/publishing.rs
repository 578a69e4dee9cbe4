//! A function whose change no version gets, and notifications that a plan takes from their owner.

use super::*;

const NOT_PUBLISHED: &str = "conflict not-published";
const CHANGED: &str = "real value-changed";

fn function(changes: Value, alias_version: &str) -> String {
    let before = json!({"id": "orders", "arn": "arn:f", "version": "7", "timeout": 3, "publish": false, "description": "", "tags": {}});
    let mut after = before.clone();
    after
        .as_object_mut()
        .unwrap()
        .extend(changes.as_object().unwrap().clone());
    let alias =
        json!({"name": "live", "function_name": "arn:f", "function_version": alias_version});
    answer(&plan(&[
        entry("aws_lambda_function.orders", "update", before, after),
        entry("aws_lambda_alias.live", "no-op", alias.clone(), alias),
    ]))
}

#[test]
fn a_change_that_publishes_nothing_is_a_conflict_unless_the_alias_is_pinned_or_opted_in() {
    assert_eq!(function(json!({"timeout": 9}), "7"), NOT_PUBLISHED);
    for pinned in ["6", "$LATEST"] {
        assert_eq!(function(json!({"timeout": 9}), pinned), CHANGED);
    }
    assert_eq!(function(json!({"description": "new"}), "7"), CHANGED);
    assert_eq!(
        function(json!({"timeout": 9, "publish": true}), "7"),
        CHANGED
    );
    for (tags, expected) in [
        (json!({"aftercare": "off"}), CHANGED),
        (
            json!({"aftercare": "repair", "aftercare:alias": "next live"}),
            CHANGED,
        ),
        (
            json!({"aftercare": "repair", "aftercare:alias": "next"}),
            NOT_PUBLISHED,
        ),
        (json!({"aftercare:alias": "live"}), NOT_PUBLISHED),
    ] {
        assert_eq!(function(json!({"timeout": 9, "tags": tags}), "7"), expected);
    }
}

#[test]
fn entries_that_only_a_refresh_found_are_another_owners() {
    let side = |queues: &[&str]| {
        let queues = queues
            .iter()
            .map(|it| json!({"queue_arn": it, "events": ["s3:ObjectCreated:*"]}));
        json!({"bucket": "uploads", "queue": Value::from_iter(queues)})
    };
    let address = "aws_s3_bucket_notification.ours";
    let own_edit = plan(&[entry(
        address,
        "update",
        side(&["ours", "theirs"]),
        side(&["ours"]),
    )]);
    assert_eq!(answer(&own_edit), CHANGED);
    let drift = entry(
        address,
        "update",
        side(&["ours"]),
        side(&["ours", "theirs"]),
    );
    // A queue that the same plan makes has no ARN yet.
    let adds_a_queue = plan(&[entry(
        address,
        "update",
        side(&["ours", "theirs"]),
        side(&["ours", ""]),
    )]);
    for plan in [own_edit, adds_a_queue] {
        assert_eq!(
            answer(&with(&plan, "/resource_drift", json!([drift]))),
            "conflict notification-wipe"
        );
    }

    let second = entry(
        "aws_s3_bucket_notification.second",
        "create",
        Value::Null,
        side(&["theirs"]),
    );
    let first = entry(address, "no-op", side(&["ours"]), side(&["ours"]));
    assert_eq!(answer(&plan(&[first, second])), "conflict second-owner");
}
