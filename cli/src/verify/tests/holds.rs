//! What is in force may be newer than the state, or the state may be unable to say.

use super::*;

const NEWER: &str = "newer-than-state";
const API: &str = "aws_api_gateway_rest_api";

#[tokio::test(start_paused = true)]
async fn an_iot_version_that_the_state_did_not_see_is_held() {
    // A hotfix, a policy made again with fewer versions, and one that may have been made again.
    for (live, known) in [(3, 2), (2, 4), (1, 1)] {
        let account = Account::new();
        account.policy(live).await;
        account
            .assert_held(&terraform(&[fleet("wanted", known)]), NEWER)
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn pulumis_date_tells_a_lost_iot_update_from_a_recreated_policy() {
    let state = |account: &Account| {
        let inputs = json!({"policy": policy("wanted").parse::<Value>().unwrap()});
        account.pulumi(&[(
            "aws:iot/policy:Policy",
            "fleet",
            inputs,
            json!({"defaultVersionId": "1"}),
        )])
    };
    let account = Account::new();
    let stale = state(&account);
    later().await;
    account.policy(1).await;
    assert_eq!(
        said(&account.verify(&state(&account)).await),
        ["would-repair content-differs"]
    );
    account.assert_held(&stale, NEWER).await;
}

#[tokio::test(start_paused = true)]
async fn a_promoted_hotfix_and_a_recreated_document_are_held() {
    let state = terraform(&[document("wanted", 1, "first")]);
    let account = Account::new();
    account.runbook("first", &["hotfix"]).await;
    let promote = account
        .ssm
        .update_document_default_version()
        .name("runbook");
    promote.document_version("2").send().await.unwrap();
    account.assert_held(&state, NEWER).await;

    let account = Account::new();
    account.runbook("successor", &[]).await;
    account.assert_held(&state, NEWER).await;
}

#[tokio::test(start_paused = true)]
async fn terraform_cannot_tell_a_reverted_policy_from_a_declared_one() {
    let account = Account::new();
    let id = account.api("old").await;
    let state = terraform(&[(
        API,
        json!({"id": id, "body": body("wanted"), "policy": policy("old")}),
    )]);
    account
        .assert_stops(&state, &[NEWER], "policy-ambiguous")
        .await;
    account.assert_held(&state, "policy-ambiguous").await;
    assert_eq!(said(&account.verify(&state).await), ["healthy in-order"]);
}

#[tokio::test(start_paused = true)]
async fn overriding_the_ambiguity_does_not_lift_a_hotfix() {
    let account = Account::new();
    let id = account.api("hotfix").await;
    let state = terraform(&[(
        API,
        json!({"id": id, "body": body("wanted"), "policy": policy("old")}),
    )]);
    account
        .assert_stops(&state, &["policy-ambiguous"], NEWER)
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_was_changed_or_removed_by_hand_is_held() {
    for by_hand in [policy("hotfix"), String::new()] {
        let account = Account::new();
        let id = account.api("wanted").await;
        account.patch_policy(&id, &by_hand).await;
        let api = json!({"id": id, "body": body("wanted"), "policy": policy("wanted")});
        account.assert_held(&terraform(&[(API, api)]), NEWER).await;
    }
}

#[tokio::test(start_paused = true)]
async fn replication_that_the_state_never_saw_is_held() {
    let account = Account::new();
    account.bucket(Some("hotfix")).await;
    account
        .assert_held(&terraform(&[replicated("wanted")]), NEWER)
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_terraform_bucket_may_only_mirror_replication_that_was_removed_on_purpose() {
    let account = Account::new();
    account.bucket(None).await;
    let inline = json!({"id": "orders", "replication_configuration": [{"role": ROLE, "rules": rules("wanted")}]});
    let mirror = ("aws_s3_bucket", inline);
    let with_owner = terraform(&[mirror.clone(), replicated("wanted")]);
    assert_eq!(
        said(&account.verify(&with_owner).await),
        ["would-repair content-differs"]
    );
    account.assert_held(&terraform(&[mirror]), NEWER).await;
}

#[test]
fn an_unknown_override_is_an_error_that_lists_the_real_ones() {
    let error = Options::new(String::new(), vec!["two-owners".into()])
        .err()
        .unwrap();
    assert!(
        error
            .to_string()
            .contains("newer-than-state, policy-ambiguous")
    );
}
