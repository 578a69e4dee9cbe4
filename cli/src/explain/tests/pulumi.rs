//! What only Pulumi's previews have.

use super::*;
use aftercare_rules::plan::UNKNOWN;

const FASTLY: &str = "fastly:index/serviceVcl:ServiceVcl";

fn secret(part: &str, content: &str) -> Value {
    json!({"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", part: content})
}

fn service(old: Value, new: Value) -> Value {
    let inputs =
        |backends| json!({"backends": backends, "name": "shop", "domains": [{"name": "a"}]});
    let preview = pulumi_update(FASTLY, inputs(old), inputs(new));
    // The provider fills in what was not declared.
    step(
        &preview,
        "oldState/outputs/domains",
        json!([{"name": "a", "comment": "", "id": "7"}]),
    )
}

fn step(preview: &Value, member: &str, value: Value) -> Value {
    with(preview, &format!("/steps/0/{member}"), value)
}

fn saved(input_diff: Value) -> Value {
    let entry = json!({"goal": {"inputDiff": input_diff}, "steps": ["update"]});
    json!({"resourcePlans": {urn(FASTLY): entry}})
}

#[test]
fn an_update_with_no_detail_is_a_phantom_only_if_nothing_else_explains_it() {
    let preview = service(json!([]), json!([]));
    assert_eq!(answer(&preview), "phantom no-detail");
    for (member, value, expected) in [
        (
            "oldState/initErrors",
            json!(["timed out"]),
            "real init-errors",
        ),
        (
            "oldState/outputs/name",
            json!("edited"),
            "unknown maybe-drift",
        ),
        (
            "newState/provider",
            json!("urn::other"),
            "unknown provider-changed",
        ),
        ("newState/protect", json!(true), "real options-changed"),
        (
            "newState/inputs/name",
            json!(UNKNOWN),
            "unknown value-unknown",
        ),
        ("diffReasons", json!(["name"]), "unknown unexplained"),
        (
            "diffReasons",
            json!(["activeVersion"]),
            "unknown unexplained",
        ),
        ("replaceReasons", json!(["name"]), "real replace"),
        (
            "detailedDiff",
            json!({"name": {"diffKind": "update-replace"}}),
            "real replace",
        ),
        ("newState", Value::Null, "unknown unreadable"),
        (
            "newState/inputs/__defaults",
            json!(["name"]),
            "phantom bookkeeping",
        ),
        ("newState/inputs/__meta", json!("{}"), "phantom bookkeeping"),
        (
            "newState/inputs/domains/0/__defaults",
            json!([]),
            "phantom bookkeeping",
        ),
        (
            "newState/inputs/__provider",
            json!("code"),
            "real value-changed",
        ),
    ] {
        assert_eq!(answer(&step(&preview, member, value)), expected, "{member}");
    }
    let chart = json!({"chart": "./local"});
    let release = pulumi_update("kubernetes:helm.sh/v3:Release", chart.clone(), chart);
    assert_eq!(answer(&release), "unknown unexplained");
}

#[test]
fn equal_inputs_are_compared_with_the_outputs() {
    let inputs = json!({"restApiId": "a1b2c3", "policy": policy("execute-api:/*").to_string()});
    let token = "aws:apigateway/restApiPolicy:RestApiPolicy";
    let preview = pulumi_update(token, inputs.clone(), inputs);
    let preview = step(
        &preview,
        "detailedDiff",
        json!({"policy": {"kind": "update"}}),
    );
    for (path, expected) in [("*", "phantom arn-expanded"), ("prod/*", "real drift")] {
        let held = policy(&format!("{API_ARN}/{path}")).to_string();
        assert_eq!(
            answer(&step(&preview, "oldState/outputs/policy", held.into())),
            expected
        );
    }
}

#[test]
fn what_a_refresh_read_counts_as_the_outputs() {
    let mut preview = service(json!([]), json!([]));
    let old = preview["steps"][0]["oldState"].clone();
    let new = with(&old, "/outputs/name", json!("edited"));
    let refresh = json!({"op": "refresh", "urn": urn(FASTLY), "oldState": old, "newState": new});
    preview["steps"].as_array_mut().unwrap().insert(0, refresh);
    assert_eq!(answer(&preview), "unknown maybe-drift");
}

#[test]
fn a_hidden_secret_is_settled_only_by_a_saved_plan_that_fits() {
    let preview = service(json!("[secret]"), json!("[secret]"));
    assert_eq!(answer(&preview), "unknown secret-hidden");
    let unchanged = saved(json!({}));
    let entry = &unchanged["resourcePlans"][urn(FASTLY)];
    let only = |entry| json!({"resourcePlans": {urn(FASTLY): entry}});
    let unfit = "unknown saved-plan-unfit";
    let new_secret = json!({"updates": {"backends": secret("ciphertext", "v1:x")}});
    for (saved, expected) in [
        (unchanged.clone(), "phantom no-detail"),
        (saved(new_secret), "real secret-changed"),
        (json!({"resourcePlans": {}}), unfit),
        (saved(Value::Null), unfit),
        (saved(json!({"renames": {}})), unfit),
        (saved(json!({"updates": {"name": "other"}})), unfit),
        (only(with(entry, "/steps", json!(["same"]))), unfit),
        (only(with(entry, "/state", json!({"name": "other"}))), unfit),
        (
            with(&unchanged, "/resourcePlans/another", entry.clone()),
            unfit,
        ),
    ] {
        assert_eq!(answer_with(&preview, Some(&saved)), expected, "{saved}");
    }
    let named = step(&preview, "diffReasons", json!(["backends"]));
    assert_eq!(answer_with(&named, Some(&unchanged)), "unknown unexplained");
}

#[test]
fn becoming_secret_is_real_whether_or_not_the_value_is_shown() {
    let hidden = service(json!("a"), json!("[secret]"));
    let shown = |text| secret("plaintext", text);
    for (new, expected) in [
        (secret("ciphertext", "v1:x"), "real secrecy-changed"),
        (shown("\"a\""), "real secrecy-changed"),
        (shown("\"b\""), "real value-changed"),
    ] {
        assert_eq!(answer(&service(json!("a"), new.clone())), expected);
        let saved = saved(json!({"updates": {"backends": new}}));
        assert_eq!(answer_with(&hidden, Some(&saved)), expected);
    }
}

#[test]
fn a_stream_shows_changed_stack_outputs_and_must_be_whole() {
    let stack = |url| {
        let (old, new) = (json!({"outputs": {"url": "a"}}), json!({"outputs": url}));
        json!({"metadata": {"op": "same", "urn": urn("pulumi:pulumi:Stack"), "old": old, "new": new}})
    };
    let start = json!({"resourcePreEvent": stack(json!({}))});
    let done = |url| json!({"resOutputsEvent": stack(json!({"url": url}))});
    let end = |counts| json!({"summaryEvent": {"resourceChanges": counts}});
    let failure = json!({"diagnosticEvent": {"severity": "error"}});
    let whole = end(json!({"same": 1}));
    for (rest, expected) in [
        (format!("{}{whole}", done("a")), "changes: []"),
        (format!("{}{whole}", done("b")), "output-changed"),
        (done("a").to_string(), "no closing summary"),
        (end(json!({"update": 1})).to_string(), "lists 0 of its 1"),
        (format!("{failure}{whole}"), "failed"),
        (format!("{whole}{start}"), "more than one run"),
    ] {
        let shown = format!("{:?}", run(&format!("{start}\n{rest}"), None));
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn a_replacement_is_one_change_and_a_failed_preview_is_none() {
    let steps = ["create-replacement", "replace", "delete-replaced"];
    let steps = steps.map(|op| json!({"op": op, "urn": urn(FASTLY)}));
    let preview = json!({"steps": steps, "changeSummary": {"replace": 1}});
    assert_eq!(answer(&preview), "real replace");
    let failed = with(&preview, "/diagnostics", json!([{"severity": "error"}]));
    assert!(answer(&failed).starts_with("error: it is from a run that failed"));
}
