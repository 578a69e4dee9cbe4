//! What is in force may be newer than the state, or the state may be unable to say.

use aftercare_rules::Call;
use aftercare_sandbox::Agent;
use aftercare_tests::{S3, User};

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

#[tokio::test(start_paused = true)]
async fn a_draft_that_a_refresh_read_into_the_state_is_held_and_a_lost_promotion_is_not() {
    let state = |latest: &str| {
        let (sort, mut attributes) = document("wanted", 1, "first");
        attributes["latest_version"] = latest.into();
        terraform(&[(sort, attributes)])
    };
    let account = Account::new();
    account.runbook("first", &["wanted"]).await;
    assert_eq!(
        said(&account.verify(&state("1")).await),
        ["would-repair content-differs"]
    );
    account.assert_held(&state("2"), NEWER).await;

    // The refresh saw somebody else's version, so this content is from the update that failed.
    let account = Account::new();
    account.runbook("first", &["draft"]).await;
    let repaired = account.repair(&state("2"), &[]).await;
    assert_eq!(said(&repaired), ["repaired content-differs"]);
}

#[tokio::test(start_paused = true)]
async fn replication_is_not_put_on_a_bucket_that_may_be_younger_than_the_state() {
    for is_piped in [false, true] {
        let account = Account::new();
        account
            .written
            .set(Some((!is_piped).then(|| account.sandbox.now())));
        later().await;
        account.bucket(None).await;
        account
            .assert_held(&terraform(&[replicated("wanted")]), NEWER)
            .await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_ledger_tells_a_wipe_from_a_removal_that_was_meant() {
    for (agent, overrides, answer) in [
        (Agent::Terraform, vec![], "would-repair content-differs"),
        (
            Agent::Terraform,
            vec!["on-purpose".into()],
            "attention newer-than-state",
        ),
        (Agent::AwsCli, vec![], "attention newer-than-state"),
    ] {
        let account = Account::new();
        account.bucket(Some("wanted")).await;
        let session = account.session(REGION).for_writing().unwrap();
        let engine = session.engine(AnyKind::named(S3).unwrap()).await.unwrap();
        later().await;
        engine.repair("orders", &RepairOptions::default()).await;
        later().await;
        account.sandbox.take_events();
        User::with(&account.sandbox, "someone", agent)
            .wipe_replication("orders")
            .await;
        let event = account.sandbox.take_events().remove(0);
        engine.events(&[Call::parse(event).unwrap()]).await;
        later().await;
        if !overrides.is_empty() {
            engine
                .repair(
                    "orders",
                    &RepairOptions {
                        overrides,
                        ..RepairOptions::default()
                    },
                )
                .await;
        }
        // A wipe that we saw needs no date, and no date excuses a removal.
        account
            .written
            .set(answer.starts_with("would").then_some(None));
        assert_eq!(
            said(&account.verify(&terraform(&[replicated("wanted")])).await),
            [answer]
        );
    }
}

#[tokio::test(start_paused = true)]
async fn the_suggested_override_reaches_only_its_own_resource() {
    let account = Account::new();
    account.policy(3).await;
    account.bucket(Some("hotfix")).await;
    let state = terraform(&[fleet("wanted", 2), replicated("wanted")]);
    let held = account.verify(&state).await;
    assert!(text(&held).contains("--override newer-than-state --only aws_iot_policy.r0\n"));

    let only = |address: &str| {
        Claims::read(&state.to_string())
            .unwrap()
            .only(&[address.into()])
    };
    assert!(only("aws_iot_policy.typo").is_err());
    let options = Options::new(String::new(), vec![NEWER.into()]).unwrap();
    let connect = async |_: Option<&str>| Ok(account.session(REGION));
    let checked = only("aws_iot_policy.r0")
        .unwrap()
        .check(&options, connect)
        .await;
    checked.unwrap().repair(&|_| true).await.unwrap();
    assert!(account.in_force().contains("wanted") && account.in_force().contains("hotfix"));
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

#[tokio::test(start_paused = true)]
async fn content_that_a_state_marks_as_secret_stays_hidden_though_nothing_was_delivered() {
    let account = Account::new();
    account.policy(2).await;
    let outputs = json!({"policy": secret(policy("v2")), "defaultVersionId": "2"});
    let inputs = json!({"policy": secret(policy("v2"))});
    let state = account.pulumi(&[("aws:iot/policy:Policy", "fleet", inputs, outputs)]);
    assert_eq!(
        said(&account.repair(&state, &[]).await),
        ["healthy in-order"]
    );

    let (session, kind) = (
        account.session(REGION),
        AnyKind::named("iot-policy").unwrap(),
    );
    let preview = RepairOptions {
        preview: true,
        ..RepairOptions::default()
    };
    let plan = session
        .engine(kind)
        .await
        .unwrap()
        .rollback("fleet", "1", &preview)
        .await;
    assert!(plan[0].change.as_ref().unwrap().secret);
}
