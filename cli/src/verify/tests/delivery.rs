//! A lost update is found, delivered and taken back.

use std::cell::RefCell;

use aftercare_sandbox::Fault;

use super::*;
use crate::commands::pause::Reach;
use crate::output::Exit;

/// The state declares `wanted`. After the undo, a second repair stops for `hold`.
async fn round_trip(account: &Account, state: &Value, hold: &str) {
    let before = account.in_force();
    let found = account.verify(state).await;
    let shown = text(&found);
    assert_eq!(said(&found), ["would-repair content-differs"], "{shown}");
    assert!(
        shown
            .lines()
            .any(|l| l.starts_with("    + ") && l.contains("wanted")),
        "{shown}"
    );
    assert!(!json!(found).to_string().contains("wanted"));
    assert!(found.exit() == Exit::WorkLeft && account.is_untouched());

    let repaired = account.repair(state, &[]).await;
    assert_eq!(said(&repaired), ["repaired content-differs"]);
    assert!(repaired.exit() == Exit::Done && account.in_force().contains("wanted"));
    let again = account
        .ask(state, &[], &|question| panic!("{question}"))
        .await;
    assert_eq!(said(&again), ["healthy in-order"]);

    account.undo(&repaired).await;
    assert_eq!(
        said(&account.repair(state, &[]).await),
        [format!("attention {hold}")]
    );
    assert_eq!(account.in_force(), before);
    assert_eq!(
        said(&account.repair(state, &[hold]).await),
        ["repaired content-differs"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_sixth_iot_version_gets_a_slot() {
    let account = Account::new();
    account.policy(5).await;
    round_trip(
        &account,
        &terraform(&[fleet("wanted", 5)]),
        "newer-than-state",
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn an_ssm_update_that_a_scripts_draft_broke_is_made_and_promoted() {
    let account = Account::new();
    account.runbook("first", &["draft"]).await;
    round_trip(
        &account,
        &terraform(&[document("wanted", 1, "first")]),
        "rolled-back",
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_pulumi_state_shows_that_a_policy_was_reverted() {
    let account = Account::new();
    let id = account.api("old").await;
    let (inputs, outputs) = (
        json!({"body": body("wanted")}),
        json!({"policy": policy("old")}),
    );
    let state = account.pulumi(&[("aws:apigateway/restApi:RestApi", &id, inputs, outputs)]);
    round_trip(&account, &state, "newer-than-state").await;
}

#[tokio::test(start_paused = true)]
async fn wiped_replication_is_restored() {
    let account = Account::new();
    account.bucket(None).await;
    round_trip(
        &account,
        &terraform(&[replicated("wanted")]),
        "newer-than-state",
    )
    .await;
}

#[tokio::test(start_paused = true)]
async fn a_pulumi_buckets_own_replication_replaces_what_it_last_saw() {
    let account = Account::new();
    account.bucket(Some("old")).await;
    let inline = |mark| json!({"replicationConfiguration": {"role": ROLE, "rules": rules(mark)}});
    let state = account.pulumi(&[(
        "aws:s3/bucket:Bucket",
        "orders",
        inline("wanted"),
        inline("old"),
    )]);
    assert_eq!(
        said(&account.repair(&state, &[]).await),
        ["repaired content-differs"]
    );
    assert!(account.in_force().contains("wanted"));
}

#[tokio::test(start_paused = true)]
async fn a_separate_policy_resource_overrules_the_body() {
    let account = Account::new();
    let id = account.api("body").await;
    let state = terraform(&[
        (
            "aws_api_gateway_rest_api",
            json!({"id": id, "body": body("body"), "policy": policy("older")}),
        ),
        (
            "aws_api_gateway_rest_api_policy",
            json!({"id": id, "policy": policy("wanted")}),
        ),
    ]);
    assert_eq!(
        said(&account.repair(&state, &[]).await),
        ["repaired content-differs"]
    );
    assert!(account.in_force().contains("wanted"));
}

#[tokio::test(start_paused = true)]
async fn one_question_covers_every_kind_and_region_and_each_region_keeps_its_own_journal() {
    let account = Account::new();
    account.policy(5).await;
    account.runbook("first", &[]).await;
    let mut abroad = document("wanted", 1, "first");
    abroad.1["region"] = "us-east-1".into();
    let state = terraform(&[fleet("wanted", 5), abroad]);

    let asked = RefCell::new(Vec::new());
    let decline = |question: &str| {
        asked.borrow_mut().push(question.to_owned());
        false
    };
    assert_eq!(
        account.ask(&state, &[], &decline).await.exit(),
        Exit::WorkLeft
    );
    assert_eq!(
        asked.take(),
        ["Take 5 steps in account 111122223333, eu-west-1 and us-east-1?"]
    );
    assert!(account.is_untouched());

    account.repair(&state, &[]).await;
    for (region, kind) in [("us-east-1", "ssm-document"), (REGION, "iot-policy")] {
        let ledger = account.session(region).ledger;
        let journal = ledger.history(Default::default(), |_| true).await.unwrap();
        let kinds: Vec<_> = journal.iter().map(|entry| &entry.outcome.kind).collect();
        assert_eq!(kinds, [kind]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_hotfix_made_while_the_plan_is_read_stands() {
    let account = Account::new();
    let id = account.api("old").await;
    let api = json!({"id": id, "body": body("wanted"), "policy": policy("old")});
    let state = terraform(&[("aws_api_gateway_rest_api", api)]);
    let mut checked = account.check(&state, &["policy-ambiguous"]).await;
    account.patch_policy(&id, &policy("hotfix")).await;
    checked.repair(&|_| true).await.unwrap();
    assert_eq!(said(&checked.report()), ["attention plan-changed"]);
    assert!(account.in_force().contains("hotfix"));
}

#[tokio::test(start_paused = true)]
async fn a_pause_and_off_stand() {
    let account = Account::new();
    account.policy(5).await;
    let state = terraform(&[fleet("wanted", 5)]);
    let everything = Reach {
        kind: None,
        name: None,
    };
    let session = account.session(REGION).for_writing().unwrap();
    everything
        .pause(&session, &Default::default())
        .await
        .unwrap();
    assert_eq!(
        said(&account.repair(&state, &[]).await),
        ["would-repair content-differs"]
    );
    everything.resume(&session).await.unwrap();

    let off = aws_sdk_iot::types::Tag::builder()
        .key("aftercare")
        .value("off");
    let tag = account
        .iot
        .tag_resource()
        .resource_arn(fleet("", 5).1["arn"].as_str().unwrap());
    tag.tags(off.build().unwrap()).send().await.unwrap();
    for state in [state, terraform(&[fleet("a", 5), fleet("b", 5)])] {
        assert_eq!(
            said(&account.repair(&state, &["newer-than-state"]).await),
            ["skipped off"]
        );
    }
    assert!(account.sandbox.writes_by("operator").is_empty());
}

#[tokio::test(start_paused = true)]
async fn a_refused_write_is_a_failure_that_the_next_run_finishes() {
    let account = Account::new();
    account.runbook("first", &[]).await;
    let state = terraform(&[document("wanted", 1, "first")]);
    let promotion = "UpdateDocumentDefaultVersion";
    (account.sandbox).set_faults(move |call| (call.operation == promotion).then_some(Fault::Deny));
    assert_eq!(account.repair(&state, &[]).await.exit(), Exit::Trouble);
    account.sandbox.clear_faults();
    assert_eq!(
        said(&account.repair(&state, &[]).await),
        ["repaired content-differs"]
    );
    assert_eq!(
        account.sandbox.state().documents["runbook"].default_version,
        2
    );
}

#[tokio::test(start_paused = true)]
async fn a_policy_is_not_deployed_over_a_rollback_that_no_ledger_knows_of() {
    for (path, backend, stage_says) in [
        ("/new", "one", "attention rolled-back"),
        ("/old", "broken", "attention rolled-back"),
        ("", "", "repaired stage-behind"),
    ] {
        let account = Account {
            table: Some(Rc::new(Sqlite::in_memory().unwrap())),
            ..Account::new()
        };
        let (id, gateway) = (account.api("old").await, &account.gateway);
        let release = async |path: &str, backend: &str| {
            let integration = json!({"type": "http_proxy", "uri": backend, "httpMethod": "GET"});
            let route = json!({"get": {"x-amazon-apigateway-integration": integration}});
            let body = json!({"openapi": "3.0.1", "paths": {path: route}}).to_string();
            let put = gateway.put_rest_api().rest_api_id(&id);
            put.body(body.into_bytes().into()).send().await.unwrap();
            later().await;
            let deploy = gateway.create_deployment().rest_api_id(&id);
            deploy.stage_name("prod").send().await.unwrap().id.unwrap()
        };
        let first = release("/old", "one").await;
        let arn = format!("arn:aws:apigateway:{REGION}::/restapis/{id}/stages/prod");
        let tag = gateway.tag_resource().resource_arn(arn);
        tag.tags("aftercare", "repair").send().await.unwrap();
        if !path.is_empty() {
            release(path, backend).await;
            later().await;
            let back = PatchOperation::builder()
                .op(Op::Replace)
                .path("/deploymentId");
            let update = gateway.update_stage().rest_api_id(&id).stage_name("prod");
            update
                .patch_operations(back.value(&first).build())
                .send()
                .await
                .unwrap();
        }
        later().await;

        let (inputs, outputs) = (
            json!({"body": body("wanted")}),
            json!({"policy": policy("old")}),
        );
        let state = account.pulumi(&[("aws:apigateway/restApi:RestApi", &id, inputs, outputs)]);
        let verified = account.repair(&state, &[]).await;
        let mut said = said(&verified);
        said.retain(|said| said != "repaired content-differs");
        assert_eq!(said, [stage_says], "{}", text(&verified));
        let stage = &account.sandbox.state().apis[&id].stages["prod"].clone();
        assert_eq!(stage.deployment_id == first, !path.is_empty());
    }
}
