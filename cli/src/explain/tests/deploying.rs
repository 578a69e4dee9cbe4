//! A change of an API that reaches no stage, and a body that erases a route.

use super::*;

const API: &str = "aws_api_gateway_rest_api.shop";
const NOT_DEPLOYED: &str = "conflict not-deployed";

fn body(paths: &[&str]) -> String {
    let paths = Value::from_iter(paths.iter().map(|path| (*path, json!({"get": {}}))));
    json!({"info": {"version": "1"}, "paths": paths}).to_string()
}

fn kept(address: &str, mut side: Value) -> Value {
    side["rest_api_id"] = "a1".into();
    entry(address, "no-op", side.clone(), side)
}

/// An API whose body gains a route, its deployment, and its stage.
fn shop(more: &[Value]) -> Value {
    let api = |paths| json!({"id": "a1", "root_resource_id": "r0", "body": body(paths)});
    let own = [
        entry(API, "update", api(&["/a"]), api(&["/a", "/b"])),
        kept("aws_api_gateway_deployment.shop", json!({"id": "d1"})),
        kept(
            "aws_api_gateway_stage.prod",
            json!({"stage_name": "prod", "deployment_id": "d1"}),
        ),
    ];
    plan(&[&own, more].concat())
}

fn set(plan: &Value, entry: usize, member: &str, value: Value) -> Value {
    with(
        plan,
        &format!("/resource_changes/{entry}/change/{member}"),
        value,
    )
}

fn advice(plan: &Value) -> String {
    let mut changes = run(&plan.to_string(), None).unwrap().changes.into_iter();
    let conflict = changes.find(|change| change.cause == "not-deployed");
    conflict.unwrap().next.unwrap().text
}

#[test]
fn a_new_body_with_no_new_deployment_is_a_conflict_that_names_the_line_to_add() {
    assert_eq!(answer(&shop(&[])), NOT_DEPLOYED);
    let line = format!(
        "On aws_api_gateway_deployment.shop, add `triggers = {{ redeploy = sha1(jsonencode({API}.body)) }}`"
    );
    assert!(advice(&shop(&[])).starts_with(&line));
    let nested = with(
        &shop(&[]),
        "/resource_changes/0/address",
        json!(format!("module.m[0].{API}")),
    );
    let value = format!("`sha1(jsonencode({API}.body))`");
    assert!(advice(&nested).starts_with(&format!("Hand {value} from its module")));

    let gone = entry(
        "aws_api_gateway_method.m",
        "delete",
        json!({"rest_api_id": "a1"}),
        Value::Null,
    );
    let gone = set(&shop(&[gone]), 0, "actions", json!(["no-op"]));
    assert!(advice(&gone).contains("add a value to `triggers`, or change one"));
}

#[test]
fn one_stage_that_is_deployed_or_opted_in_settles_it() {
    let replaced = set(&shop(&[]), 1, "actions", json!(["create", "delete"]));
    assert_eq!(answer(&replaced), "conflict not-deployed, real replace");
    assert!(advice(&replaced).contains("moves no stage to it"));

    let moved = set(&replaced, 2, "actions", json!(["update"]));
    let moved = set(
        &moved,
        2,
        "after",
        json!({"rest_api_id": "a1", "stage_name": "prod"}),
    );
    let moved = set(&moved, 2, "after_unknown", json!({"deployment_id": true}));
    assert!(!answer(&moved).contains("conflict"));
    let own_stage = set(&replaced, 1, "after/stage_name", json!("v1"));
    assert!(!answer(&own_stage).contains("conflict"));

    for (canary, is_deployed) in [(json!({"deployment_id": "d1"}), false), (json!({}), true)] {
        let updated = set(&shop(&[]), 2, "actions", json!(["update"]));
        let updated = set(&updated, 2, "after/canary_settings", json!([canary]));
        assert_eq!(!answer(&updated).contains("conflict"), is_deployed);
    }

    for (entry, tags, expected) in [
        (2, json!({"Aftercare": "Repair"}), "real value-changed"),
        (2, json!({"aftercare": "report"}), NOT_DEPLOYED),
        (2, json!({"aftercare": "off"}), "real value-changed"),
        (0, json!({"aftercare": "repair"}), NOT_DEPLOYED),
    ] {
        let tagged = set(&shop(&[]), entry, "after/tags_all", tags.clone());
        assert_eq!(
            answer(&set(&tagged, entry, "before/tags_all", tags)),
            expected
        );
    }
}

#[test]
fn only_an_edit_of_what_a_deployment_takes_in_needs_one() {
    let same = set(&shop(&[]), 0, "after/body", json!(body(&["/a"])));
    for (member, value, expected) in [
        (
            "after/body",
            json!(body(&["/a"]) + " "),
            "phantom json-format",
        ),
        (
            "after/body",
            json!(body(&["/a"]).replace('1', "2")),
            "real value-changed",
        ),
        ("after/description", json!("new"), "real value-changed"),
        ("after/binary_media_types", json!(["a/b"]), NOT_DEPLOYED),
    ] {
        assert_eq!(answer(&set(&same, 0, member, value)), expected);
    }
    let unchanged = set(&same, 0, "actions", json!(["no-op"]));
    for (of, api, expected) in [
        ("integration", "a1", NOT_DEPLOYED),
        ("integration", "another", "real create"),
        ("usage_plan", "a1", "real create"),
    ] {
        let mut plan = unchanged.clone();
        let new = entry(
            &format!("aws_api_gateway_{of}.x"),
            "create",
            Value::Null,
            json!({"rest_api_id": api}),
        );
        plan["resource_changes"].as_array_mut().unwrap().push(new);
        assert_eq!(answer(&plan), expected);
    }
}

#[test]
fn a_pulumi_preview_that_shows_its_sames_has_the_conflict_too() {
    let api = |paths| json!({"id": "a1", "body": body(paths)});
    let mut preview = pulumi_update("aws:apigateway/restApi:RestApi", api(&["/a"]), api(&["/b"]));
    assert_eq!(answer(&preview), "real value-changed");
    let side = json!({"inputs": {"restApi": "a1", "deployment": "d1"}});
    let same = json!({"op": "same", "urn": urn("aws:apigateway/stage:Stage"), "oldState": side, "newState": side});
    preview["steps"].as_array_mut().unwrap().push(same);
    assert_eq!(answer(&preview), NOT_DEPLOYED);
    assert!(advice(&preview).contains("triggers: { redeploy: pulumi.jsonStringify(api.body) }"));
}

#[test]
fn an_overwriting_body_erases_the_routes_that_it_lacks() {
    let path = |path| {
        kept(
            "aws_api_gateway_resource.x",
            json!({"id": "r1", "path": path}),
        )
    };
    let method = |verb, on| {
        kept(
            "aws_api_gateway_method.x",
            json!({"http_method": verb, "resource_id": on}),
        )
    };
    for (separate, is_wiped) in [
        (vec![path("/billing")], true),
        (vec![path("/")], false),
        (vec![path("/a"), method("GET", "r1")], false),
        (vec![path("/a"), method("POST", "r1")], true),
        (vec![method("GET", "r0")], true),
    ] {
        let plan = shop(&separate);
        assert_eq!(
            answer(&plan) == "conflict route-wipe",
            is_wiped,
            "{separate:?}"
        );
        let merging = set(&plan, 0, "after/put_rest_api_mode", json!("merge"));
        assert_eq!(answer(&merging), NOT_DEPLOYED);
    }
}
