//! What is never a pass and never a write, and what is never printed.

use aftercare_sandbox::Fault;

use super::*;

const EVERY_HOLD: &[&str] = &["newer-than-state", "policy-ambiguous", "rolled-back"];
const POLICY: &str = "aws:iot/policy:Policy";

#[tokio::test(start_paused = true)]
async fn two_owners_of_one_setting_are_both_named() {
    let account = Account::new();
    account.policy(2).await;
    account.bucket(None).await;
    let id = account.api("old").await;
    let (replication, declared) = (
        json!({"role": ROLE, "rules": rules("a")}),
        json!({"policy": policy("a")}),
    );
    for state in [
        terraform(&[fleet("v2", 2), fleet("wanted", 2)]),
        terraform(&[replicated("a"), replicated("b")]),
        account.pulumi(&[
            (
                "aws:s3/bucketV2:BucketV2",
                "orders",
                json!({"replicationConfigurations": [replication]}),
                json!({}),
            ),
            (
                "aws:s3/bucketReplicationConfig:BucketReplicationConfig",
                "orders",
                replication,
                json!({}),
            ),
        ]),
        account.pulumi(&[
            (
                "aws:apigateway/restApi:RestApi",
                &id,
                declared.clone(),
                json!({}),
            ),
            (
                "aws:apigateway/restApiPolicy:RestApiPolicy",
                &id,
                declared,
                json!({}),
            ),
        ]),
    ] {
        let verified = account.assert_stops(&state, EVERY_HOLD, "two-owners").await;
        assert_eq!(verified.outcomes[0].addresses.len(), 2);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resource_that_is_gone_is_not_made_again() {
    let account = Account::new();
    let api = |body| {
        (
            "aws_api_gateway_rest_api",
            json!({"id": "a1b2c3d4e5", "body": body}),
        )
    };
    for resource in [
        fleet("a", 1),
        document("a", 1, "a"),
        replicated("a"),
        api(body("a")),
        api(String::new()),
    ] {
        account
            .assert_stops(&terraform(&[resource]), EVERY_HOLD, "resource-gone")
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_api_that_declares_no_policy_keeps_the_one_it_has() {
    let account = Account::new();
    let api = json!({"id": account.api("theirs").await, "body": "openapi: 3.0.1", "policy": ""});
    let verified = account
        .repair(&terraform(&[("aws_api_gateway_rest_api", api)]), EVERY_HOLD)
        .await;
    assert_eq!(said(&verified), ["skipped nothing-declared"]);
}

#[tokio::test(start_paused = true)]
async fn another_accounts_resource_is_not_taken_for_ours_of_that_name() {
    let account = Account::new();
    account.policy(2).await;
    let mut theirs = fleet("v2", 2);
    theirs.1["arn"] = "arn:aws:iot:eu-west-1:999999999999:policy/fleet".into();
    account
        .assert_stops(&terraform(&[theirs]), EVERY_HOLD, "other-account")
        .await;
}

#[tokio::test(start_paused = true)]
async fn content_that_cannot_be_read_says_why() {
    let account = Account::new();
    account.policy(2).await;
    for (content, reason) in [
        (
            json!({SIGNATURE: "1b47", "ciphertext": "v1:abc"}),
            "encrypted",
        ),
        (json!("04da6b54-80e4-46f7-96ec-b56ff0331ba9"), "unreadable"),
        (json!("{\"Statement\": "), "unreadable"),
        (Value::Null, "unreadable"),
    ] {
        let state = account.pulumi(&[(POLICY, "fleet", json!({"policy": content}), json!({}))]);
        account.assert_stops(&state, EVERY_HOLD, reason).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_denied_read_or_a_closed_region_does_not_hide_the_rest() {
    let account = Account::new();
    account.policy(2).await;
    account
        .sandbox
        .set_faults(|call| (call.service == "ssm").then_some(Fault::Deny));
    let elsewhere = |region: &str| {
        let mut resource = document("a", 1, "a");
        resource.1["region"] = region.into();
        resource
    };
    for region in [REGION, "me-south-1", "x.example/"] {
        let mut said = said(
            &account
                .repair(&terraform(&[elsewhere(region), fleet("v2", 2)]), &[])
                .await,
        );
        said.sort();
        assert_eq!(said, ["attention unreadable", "healthy in-order"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_document_is_never_delivered_without_its_attachments() {
    let account = Account::new();
    account.runbook("first", &[]).await;
    let mut resource = document("wanted", 1, "first");
    resource.1["attachments_source"] = json!([{"key": "SourceUrl"}]);
    account
        .assert_stops(&terraform(&[resource]), EVERY_HOLD, "not-eligible")
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_secret_is_compared_and_delivered_but_never_shown() {
    let marked = |mut state: Value| {
        state["resources"][0]["instances"][0]["sensitive_attributes"] =
            json!([[{"type": "get_attr", "value": "policy"}]]);
        state
    };
    let (sort, values) = fleet("hunter2", 2);
    let shown = json!({"address": "a.b", "mode": "managed", "type": sort, "values": values, "sensitive_values": {"policy": true}});
    let inputs = json!({"policy": secret(policy("hunter2"))});
    for format in 0..3 {
        let account = Account::new();
        account.policy(2).await;
        let state = match format {
            0 => marked(terraform(&[fleet("hunter2", 2)])),
            1 => {
                json!({"format_version": "1.0", "values": {"root_module": {"resources": [shown]}}})
            }
            _ => account.pulumi(&[(
                POLICY,
                "fleet",
                inputs.clone(),
                json!({"defaultVersionId": "2"}),
            )]),
        };
        for verified in [
            account.verify(&state).await,
            account.repair(&state, &[]).await,
        ] {
            let printed = text(&verified) + &json!(verified).to_string();
            assert!(
                !printed.contains("hunter2") && !printed.contains("Statement"),
                "{printed}"
            );
        }
        assert!(account.in_force().contains("hunter2"));
    }
}

#[tokio::test(start_paused = true)]
async fn an_error_about_a_secret_keeps_only_its_code() {
    let account = Account::new();
    account.policy(2).await;
    let too_long = json!({"policy": secret(policy(&"x".repeat(3000)))});
    let state = account.pulumi(&[(POLICY, "fleet", too_long, json!({"defaultVersionId": "2"}))]);
    let shown = text(&account.repair(&state, &[]).await);
    assert!(
        shown.contains("InvalidRequestException") && !shown.contains("exceeds"),
        "{shown}"
    );

    let ledger = account.session(REGION).ledger;
    let journal = ledger.history(Default::default(), |_| true).await.unwrap();
    let journal = format!("{journal:?}");
    assert!(
        journal.contains("InvalidRequestException") && !journal.contains("exceeds"),
        "{journal}"
    );

    let inputs = json!({"role": ROLE, "rules": secret(json!([{"hunter2": 1}]))});
    let sort = "aws:s3/bucketReplicationConfig:BucketReplicationConfig";
    let shown = text(
        &account
            .verify(&account.pulumi(&[(sort, "orders", inputs, json!({}))]))
            .await,
    );
    assert!(
        shown.contains("unreadable") && !shown.contains("hunter2"),
        "{shown}"
    );
}
