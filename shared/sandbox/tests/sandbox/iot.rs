use std::collections::BTreeSet;

use aftercare_sandbox::{Quirks, Sandbox};
use aws_sdk_iot::Client;
use aws_sdk_iot::operation::RequestId;
use aws_sdk_iot::operation::create_policy_version::builders::CreatePolicyVersionFluentBuilder;
use aws_sdk_iot::types::Tag;
use serde_json::json;

use crate::{last_record, refusal, wait};

pub(crate) fn update(iot: &Client) -> CreatePolicyVersionFluentBuilder {
    iot.create_policy_version()
        .policy_name("fleet")
        .policy_document("{}")
        .set_as_default(true)
}

/// A sandbox with the policy `fleet`.
pub(crate) async fn fleet(versions: u32) -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    let iot = Client::new(&sandbox.config("alice"));
    iot.create_policy()
        .policy_name("fleet")
        .policy_document("{}")
        .send()
        .await
        .unwrap();
    for _ in 1..versions {
        update(&iot).send().await.unwrap();
    }
    (sandbox, iot)
}

#[tokio::test(start_paused = true)]
async fn the_sixth_version_is_refused_and_its_event_names_the_policy() {
    let (sandbox, iot) = fleet(5).await;
    sandbox.set_quirks(Quirks {
        null_parameters_on_failure: true,
        ..Quirks::default()
    });
    assert_eq!(
        refusal(update(&iot).send().await),
        "409 VersionsLimitExceededException"
    );
    let record = last_record(&sandbox);
    assert_eq!(record["errorCode"], "VersionsLimitExceededException");
    assert_eq!(
        record["errorMessage"],
        "The policy fleet already has the maximum number of versions (5)"
    );
    assert!(record["requestParameters"].is_null());
}

#[tokio::test(start_paused = true)]
async fn the_default_version_cannot_be_deleted() {
    let (sandbox, iot) = fleet(2).await;
    let delete = |id| {
        iot.delete_policy_version()
            .policy_name("fleet")
            .policy_version_id(id)
            .send()
    };
    assert_eq!(refusal(delete("2").await), "400 InvalidRequestException");
    sandbox.set_quirks(Quirks {
        iot_delete_conflict: true,
        ..Quirks::default()
    });
    assert_eq!(refusal(delete("2").await), "409 DeleteConflictException");
    iot.set_default_policy_version()
        .policy_name("fleet")
        .policy_version_id("1")
        .send()
        .await
        .unwrap();
    delete("2").await.unwrap();
    assert_eq!(refusal(delete("2").await), "404 ResourceNotFoundException");
}

#[tokio::test(start_paused = true)]
async fn versions_come_in_no_order_and_may_share_one_date() {
    let (sandbox, iot) = fleet(5).await;
    sandbox.set_quirks(Quirks {
        equal_iot_dates: true,
        ..Quirks::default()
    });
    let list = || iot.list_policy_versions().policy_name("fleet").send();
    let (first, second) = (list().await.unwrap(), list().await.unwrap());
    assert_ne!(first.policy_versions(), second.policy_versions());
    let dates: BTreeSet<_> = first
        .policy_versions()
        .iter()
        .map(|version| version.create_date().unwrap())
        .collect();
    assert_eq!(dates.len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_recreated_policy_numbers_from_one_with_a_new_date() {
    let (_, iot) = fleet(2).await;
    let get = || iot.get_policy().policy_name("fleet").send();
    let old = get().await.unwrap();
    iot.delete_policy_version()
        .policy_name("fleet")
        .policy_version_id("1")
        .send()
        .await
        .unwrap();
    iot.delete_policy()
        .policy_name("fleet")
        .send()
        .await
        .unwrap();
    iot.create_policy()
        .policy_name("fleet")
        .policy_document("{}")
        .send()
        .await
        .unwrap();
    let new = get().await.unwrap();
    assert_eq!(new.default_version_id(), Some("1"));
    assert!(new.creation_date() > old.creation_date());
}

#[tokio::test(start_paused = true)]
async fn policies_page_by_250() {
    let (_, iot) = fleet(1).await;
    for number in 0..250 {
        iot.create_policy()
            .policy_name(format!("p+{number}"))
            .policy_document("{}")
            .send()
            .await
            .unwrap();
    }
    let pages = iot
        .list_policies()
        .into_paginator()
        .send()
        .try_collect()
        .await
        .unwrap();
    assert_eq!(
        pages
            .iter()
            .map(|page| page.policies().len())
            .collect::<Vec<_>>(),
        [250, 1]
    );
}

#[tokio::test(start_paused = true)]
async fn tags_are_reached_by_arn() {
    let (_, iot) = fleet(1).await;
    let arn = "arn:aws:iot:eu-west-1:111122223333:policy/fleet";
    let tag = |key| Tag::builder().key(key).value("v").build().unwrap();
    iot.tag_resource()
        .resource_arn(arn)
        .tags(tag("a"))
        .tags(tag("b"))
        .send()
        .await
        .unwrap();
    iot.untag_resource()
        .resource_arn(arn)
        .tag_keys("a")
        .send()
        .await
        .unwrap();
    assert_eq!(
        iot.list_tags_for_resource()
            .resource_arn(arn)
            .send()
            .await
            .unwrap()
            .tags(),
        [tag("b")]
    );
}

#[tokio::test(start_paused = true)]
async fn an_event_tells_who_did_what_and_when() {
    let (sandbox, iot) = fleet(1).await;
    wait(60).await;
    let answer = update(&iot).send().await.unwrap();
    iot.get_policy().policy_name("fleet").send().await.unwrap();
    let events = sandbox.take_events();
    assert_eq!(events.len(), 2, "reads leave no event");
    assert_eq!(events[1]["source"], "aws.iot");
    let record = &events[1]["detail"];
    assert_eq!(record["eventTime"], "2026-01-05T10:01:00Z");
    assert_eq!(record["requestID"], answer.request_id().unwrap());
    assert_eq!(
        record["requestParameters"],
        json!({"policyName": "fleet", "policyDocument": "{}", "setAsDefault": true})
    );
    assert_eq!(record["responseElements"]["policyVersionId"], "2");
    assert!(
        record["userAgent"]
            .as_str()
            .unwrap()
            .starts_with("aws-sdk-rust/")
    );

    sandbox.set_quirks(Quirks {
        late_event_time: true,
        ..Quirks::default()
    });
    update(&Client::new(&sandbox.config("bob")))
        .send()
        .await
        .unwrap();
    let other = last_record(&sandbox);
    assert_eq!(other["eventTime"], "2026-01-05T10:01:01Z");
    assert_ne!(
        other["userIdentity"]["accessKeyId"],
        record["userIdentity"]["accessKeyId"]
    );
}
