use aftercare_rules::MARKER_PREFIX;
use serde_json::json;

use super::*;
use crate::parts::setting::MEDIA_TYPES;
use crate::parts::{Part, setting};

fn call(name: &str, mut record: Value) -> Call {
    record["eventName"] = name.into();
    record["eventSource"] = "apigateway.amazonaws.com".into();
    record["eventTime"] = "2026-01-05T10:00:00Z".into();
    Call::parse(record).unwrap()
}

fn reading(name: &str, record: &Value) -> Reading<Fact> {
    let place = AccountRegion::new("111122223333", "us-east-1");
    read(&call(name, record.clone()), &place)
}

#[test]
fn a_call_relies_on_each_field_without_which_it_reads_otherwise() {
    let patch = |path| json!({"patchOperations": [{"op": "replace", "path": path, "value": "1"}]});
    let policy = r#"{"Statement": [{"Effect": "Allow"}]}"#;
    let stage = json!({"stageName": "prod"});
    let arn = "arn:aws:apigateway:us-east-1::/restapis/shop";
    for (name, request, response) in [
        ("CreateRestApi", json!({}), json!({"id": "shop"})),
        (
            "ImportRestApi",
            json!({}),
            json!({"id": "shop", "policy": policy}),
        ),
        (
            "PutRestApi",
            json!({"restApiId": "shop", "mode": "overwrite"}),
            json!({"policy": policy}),
        ),
        (
            "UpdateRestApi",
            json!({"restApiId": "shop", "updateRestApiInput": patch("/policy")}),
            json!({}),
        ),
        (
            "CreateDeployment",
            json!({"restApiId": "shop", "createDeploymentInput": stage}),
            json!({"id": "1"}),
        ),
        (
            "CreateStage",
            json!({"restApiId": "shop", "createStageInput": stage}),
            json!({}),
        ),
        (
            "UpdateStage",
            json!({"restApiId": "shop", "stageName": "prod", "updateStageInput": patch("/deploymentId")}),
            json!({}),
        ),
        ("TagResource", json!({"resourceArn": arn}), json!({})),
    ] {
        let given = [&request, &response].map(|half| half.as_object().unwrap().len());
        let record = json!({"requestParameters": request, "responseElements": response});
        let fields = relies_on(&call(name, record.clone()));
        assert_eq!(fields.len(), given[0] + given[1], "{name}");
        for field in fields {
            let mut lacking = record.clone();
            lacking.pointer_mut(field).expect(field).take();
            assert_ne!(reading(name, &lacking), reading(name, &record), "{field}");
        }
    }
}

#[test]
fn a_call_on_an_http_api_relies_on_nothing() {
    let record = json!({"requestParameters": {"apiId": "shop"}});
    assert!(relies_on(&call("CreateStage", record)).is_empty());
}

#[test]
fn only_a_patch_of_the_api_is_skipped_for_changing_nothing() {
    let input = json!({"patchOperations": []});
    let record = json!({"requestParameters": {"restApiId": "shop", "updateRestApiInput": input}});
    assert!(matches!(
        reading("UpdateRestApi", &record),
        Reading::Skip(..)
    ));
    assert!(matches!(
        reading("DeleteStage", &record),
        Reading::About(..)
    ));
}

#[test]
fn a_refusal_is_skipped_if_the_call_was_ours_or_would_have_changed_nothing() {
    let mut record =
        json!({"errorCode": "AccessDenied", "requestParameters": {"restApiId": "shop"}});
    assert!(matches!(reading("DeleteStage", &record), Reading::Skip(..)));
    assert!(matches!(
        reading("CreateModel", &record),
        Reading::About(..)
    ));
    record["userAgent"] = format!("{MARKER_PREFIX}0123456789abcdef").into();
    assert!(matches!(reading("CreateModel", &record), Reading::Skip(..)));
}

fn changes_of(name: &str, record: Value) -> Vec<String> {
    let changes = changes(&call(name, record)).into_iter();
    Vec::from_iter(changes.map(|it| format!("{} {}", it.detail(), it.subject())))
}

#[test]
fn a_patch_sets_or_removes_the_settings_that_it_names() {
    let patched = |op, path, value| {
        let input = json!({"patchOperations": [{"op": op, "path": path, "value": value}]});
        let record = json!({"requestParameters": {"updateRestApiInput": input}});
        changes_of("UpdateRestApi", record)
    };
    let png = |detail| format!("{detail} {}", Part::member(MEDIA_TYPES, "image/png").name());
    let gif = format!("set {}", Part::member(MEDIA_TYPES, "image/gif").name());
    let path = "/binaryMediaTypes/image~1png";
    assert_eq!(patched("replace", path, "image/gif"), [gif, png("remove")]);
    assert_eq!(patched("replace", path, ""), [png("set")]);
    assert_eq!(patched("add", path, "image/gif"), [png("set")]);
    assert_eq!(patched("remove", path, ""), [png("remove")]);
    assert_eq!(
        patched("add", "/binaryMediaTypes", "image/png"),
        [png("set")]
    );
    let endpoint = Part::member(setting::VPC_ENDPOINTS, "vpce-1");
    assert_eq!(
        patched("remove", "/endpointConfiguration/vpcEndpointIds", "vpce-1"),
        [format!("remove {}", endpoint.name())]
    );
    for (path, value, detail, name) in [
        (
            "/disableExecuteApiEndpoint",
            "true",
            "set",
            setting::NO_DEFAULT_ENDPOINT,
        ),
        (
            "/disableExecuteApiEndpoint",
            "False",
            "remove",
            setting::NO_DEFAULT_ENDPOINT,
        ),
        ("/apiKeySource", "HEADER", "remove", setting::KEY_SOURCE),
        (
            "/securityPolicy",
            "TLS_1_2",
            "set",
            setting::SECURITY_POLICY,
        ),
        ("/endpointAccessMode", "STRICT", "set", setting::ACCESS_MODE),
        (
            "/endpointConfiguration/types/EDGE",
            "REGIONAL",
            "set",
            setting::ENDPOINT_TYPE,
        ),
    ] {
        let expected = format!("{detail} {}", Part::setting(name).name());
        assert_eq!(patched("replace", path, value), [expected], "{path}");
    }
}

#[test]
fn an_import_is_a_merge_only_if_its_event_shows_that_and_a_failed_first_one_changes_nothing() {
    let mode = |request: Value| {
        let record = json!({"requestParameters": request, "responseElements": {"id": "shop"}});
        changes_of("PutRestApi", record)
    };
    assert_eq!(mode(json!({"restApiId": "shop"})), ["merge "]);
    assert_eq!(mode(json!({"mode": "***"})), ["overwrite "]);
    assert_eq!(mode(Value::Null), ["overwrite "]);
    assert_eq!(changes_of("ImportRestApi", json!({})), ["overwrite "]);
    let failed = json!({"errorCode": "BadRequestException"});
    assert_eq!(changes_of("ImportRestApi", failed), [""; 0]);
}

#[test]
fn calls_on_one_part_are_told_apart_by_what_they_patch() {
    let patching = |path| {
        let input = json!({"patchOperations": [{"op": "replace", "path": path}]});
        let request = json!({"modelName": "Order", "updateModelInput": input});
        changes_of("UpdateModel", json!({"requestParameters": request})).remove(0)
    };
    assert!(patching("/schema").ends_with(" Order"));
    assert_ne!(patching("/schema"), patching("/description"));
}

#[test]
fn a_failed_delete_is_harmless_only_if_the_part_was_gone() {
    let was_so = |code| failure(&call("DeleteMethod", json!({})), code).was_so;
    assert!(was_so("NotFound") && !was_so("TooManyRequests"));
}

#[test]
fn a_masked_deployment_is_unknown_and_an_id_that_no_api_can_have_names_none() {
    let moved = |value| {
        let input = json!({"patchOperations": [{"path": "/deploymentId", "value": value}]});
        let request = json!({"stageName": "prod", "updateStageInput": input});
        stage_facts(&call("UpdateStage", json!({"requestParameters": request})))
    };
    let (stage, to) = ("prod".to_owned(), None);
    assert_eq!(moved("***"), [Fact::StageMoved { stage, to }]);
    assert_eq!(moved(""), moved("***"));
    for id in ["../other".into(), "a".repeat(65)] {
        let record = json!({"requestParameters": {"restApiId": id}});
        assert!(!matches!(
            reading("CreateModel", &record),
            Reading::About(..)
        ));
    }
}

#[test]
fn a_canary_that_is_set_and_a_stage_that_is_deleted_are_noted() {
    let facts = |name, op| {
        let patch = json!({"op": op, "path": "/canarySettings/deploymentId", "value": "d1"});
        let request =
            json!({"stageName": "prod", "updateStageInput": {"patchOperations": [patch]}});
        stage_facts(&call(name, json!({"requestParameters": request})))
    };
    let is_canary = |fact: &Fact| matches!(fact, Fact::CanarySet { .. });
    assert!(facts("UpdateStage", "replace").iter().any(is_canary));
    assert!(!facts("UpdateStage", "remove").iter().any(is_canary));
    let stage = "prod".into();
    assert_eq!(facts("DeleteStage", ""), [Fact::StageDeleted { stage }]);
}

#[test]
fn a_failed_create_with_no_message_is_harmless_only_as_a_conflict() {
    let was_so = |code| failure(&call("CreateModel", json!({})), code).was_so;
    assert!(was_so("Conflict") && !was_so("TooManyRequests"));
}
