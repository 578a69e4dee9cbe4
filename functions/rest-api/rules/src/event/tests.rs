use aftercare_rules::MARKER_PREFIX;
use serde_json::json;

use super::*;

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
