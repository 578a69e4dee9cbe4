//! What only Terraform's plans have.

use super::*;

const CHANGE: &str = "/resource_changes/0/change";

fn respelt() -> Value {
    let side = |content| json!({"content": content, "default_version": "2", "latest_version": "2"});
    terraform_update("aws_ssm_document", side("{}"), side("{ }"))
}

fn changed(plan: &Value, member: &str, value: Value) -> Value {
    with(plan, &format!("{CHANGE}/{member}"), value)
}

#[test]
fn nothing_but_a_plain_update_is_a_phantom() {
    assert_eq!(answer(&respelt()), "phantom json-format");
    for (member, value, expected) in [
        ("actions", json!(["create"]), "real create"),
        ("actions", json!(["delete"]), "real delete"),
        ("actions", json!(["create", "delete"]), "real replace"),
        ("actions", json!(["forget"]), "real forget"),
        ("actions", json!(["read"]), "unknown deferred"),
        ("actions", json!(["levitate"]), "unknown unknown-action"),
        ("actions", json!([]), "unknown unknown-action"),
        ("replace_paths", json!([["content"]]), "real replace"),
        ("importing", json!({"id": "x"}), "real import"),
        ("before", Value::Null, "unknown unreadable"),
        ("after_unknown", json!(true), "unknown unreadable"),
        (
            "after_unknown",
            json!({"name": true}),
            "unknown value-unknown",
        ),
    ] {
        assert_eq!(answer(&changed(&respelt(), member, value)), expected);
    }
    let moved = with(
        &respelt(),
        "/resource_changes/0/previous_address",
        json!("a.b"),
    );
    assert_eq!(answer(&moved), "real move");
    assert_eq!(
        answer(&changed(&moved, "actions", json!(["no-op"]))),
        "real move"
    );
}

#[test]
fn computed_attributes_are_excused_only_beside_a_harmless_difference() {
    let recomputed = changed(&respelt(), "after_unknown", json!({"latest_version": true}));
    assert_eq!(answer(&recomputed), "phantom json-format");
    let alone = changed(&recomputed, "after/content", json!("{}"));
    assert_eq!(answer(&alone), "unknown value-unknown");
    let promotes = changed(&recomputed, "before/latest_version", json!("3"));
    assert_eq!(answer(&promotes), "unknown value-unknown");
}

#[test]
fn an_unknown_inside_a_value_is_not_taken_for_null() {
    let side = json!({"rule": [{"tags": null}]});
    let plan = terraform_update("aws_thing", side.clone(), side);
    let plan = changed(&plan, "after_unknown", json!({"rule": [{"tags": true}]}));
    assert_eq!(answer(&plan), "unknown value-unknown");
}

#[test]
fn equal_values_are_a_phantom_unless_something_is_out_of_sight() {
    let same = |side: Value| terraform_update("aws_db_instance", side.clone(), side);
    let plain = same(json!({"password": "a"}));
    assert_eq!(answer(&plain), "phantom no-detail");
    let marked = changed(&plain, "after_sensitive", json!({"password": true}));
    assert_eq!(answer(&marked), "real secrecy-changed");
    assert_eq!(
        answer(&changed(&marked, "after/password", json!("b"))),
        "real value-changed"
    );
    let masked = changed(&marked, "before_sensitive", json!({"password": true}));
    assert_eq!(answer(&masked), "unknown unexplained");
    assert_eq!(
        answer(&same(json!({"password_wo": null}))),
        "unknown unexplained"
    );
    assert_eq!(
        answer(&same(json!({"a": "REDACTED_SENSITIVE"}))),
        "unknown unreadable"
    );
}

#[test]
fn long_numbers_and_repeated_keys_in_the_plan_itself_hide_nothing() {
    let plan = terraform_update("aws_thing", json!({"n": 111}), json!({"n": 222})).to_string();
    for (old, new, cause) in [
        (
            "100000000000000000000001",
            "100000000000000000000002",
            "inexact",
        ),
        ("1", r#"2,"n":1"#, "unreadable"),
        (r#"{"a":1}"#, r#"{"a":2,"a":1}"#, "inexact"),
    ] {
        let plan = plan.replace("111", old).replace("222", new);
        assert_eq!(run(&plan, None).unwrap().changes[0].cause, cause);
    }
}

#[test]
fn a_plan_has_more_to_apply_than_resources() {
    let output = |action| json!({"url": {"actions": [action], "before": "a", "after": "b"}});
    let deferred = json!([{"resource_change": {"address": "a.b"}}]);
    for (member, value, expected) in [
        ("/output_changes", output("update"), "real output-changed"),
        ("/output_changes", output("no-op"), ""),
        ("/deferred_changes", deferred, "unknown deferred"),
        ("/complete", json!(false), "unknown plan-incomplete"),
        (
            "/action_invocations",
            json!([{"address": "action.a.b"}]),
            "real invoke",
        ),
        ("/applyable", json!(true), "unknown state-only"),
    ] {
        assert_eq!(answer(&with(&plan(&[]), member, value)), expected);
    }
}

#[test]
fn a_plan_that_is_not_whole_is_an_error() {
    let stripped = json!({"format_version": "1.2", "planned_values": [{"address": "a.b"}]});
    for (plan, saying) in [
        (with(&respelt(), "/errored", json!(true)), "failed"),
        (
            with(&respelt(), "/format_version", json!("2.0")),
            "format_version",
        ),
        (stripped, "no `resource_changes`"),
    ] {
        let answer = answer(&plan);
        assert!(
            answer.contains(saying) && answer.contains("show -json"),
            "{answer}"
        );
    }
}

#[test]
fn no_value_or_inner_key_is_ever_printed() {
    let side = |value| json!({"variables": {"hunter2": value}});
    let plan = terraform_update("aws_thing", side("hunter2-a"), side("hunter2-b"));
    let misshapen = changed(&plan, "actions", json!("hunter2"));
    for plan in [plan, misshapen] {
        let shown = format!(
            "{:?}",
            run(&plan.to_string(), None).map_err(|error| error.to_string())
        );
        assert!(!shown.contains("hunter2"), "{shown}");
    }
}
