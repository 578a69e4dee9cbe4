use std::time::Duration;

use aftercare_sandbox::{Quirks, Sandbox};
use aws_sdk_ssm::Client;
use aws_sdk_ssm::operation::update_document::builders::UpdateDocumentFluentBuilder;
use aws_sdk_ssm::types::{
    DocumentDescription, DocumentFormat, DocumentKeyValuesFilter, DocumentStatus, ReviewStatus,
};

use crate::{last_record, refusal, wait};

const OLD: &str = r#"{"schemaVersion": "2.2", "description": "old"}"#;
const NEW: &str = r#"{"schemaVersion": "2.2", "description": "new"}"#;

async fn runbook() -> (Sandbox, Client) {
    let sandbox = Sandbox::new();
    let ssm = Client::new(&sandbox.config("alice"));
    ssm.create_document()
        .name("runbook")
        .content(OLD)
        .send()
        .await
        .unwrap();
    (sandbox, ssm)
}

fn update(ssm: &Client, content: &str) -> UpdateDocumentFluentBuilder {
    ssm.update_document()
        .name("runbook")
        .content(content)
        .document_version("$LATEST")
}

async fn describe(ssm: &Client, version: &str) -> DocumentDescription {
    ssm.describe_document()
        .name("runbook")
        .document_version(version)
        .send()
        .await
        .unwrap()
        .document
        .unwrap()
}

#[tokio::test(start_paused = true)]
async fn an_update_leaves_the_default_until_it_is_set_by_number() {
    let (sandbox, ssm) = runbook().await;
    update(&ssm, NEW).send().await.unwrap();
    assert_eq!(
        ssm.get_document()
            .name("runbook")
            .send()
            .await
            .unwrap()
            .content(),
        Some(OLD)
    );
    let promote = |version| {
        ssm.update_document_default_version()
            .name("runbook")
            .document_version(version)
            .send()
    };
    assert_eq!(refusal(promote("$LATEST").await), "400 ValidationException");
    assert_eq!(refusal(promote("3").await), "400 InvalidDocumentVersion");
    promote("2").await.unwrap();
    assert_eq!(sandbox.state().documents["runbook"].default_content(), NEW);
    assert_eq!(
        last_record(&sandbox)["responseElements"]["description"]["defaultVersion"],
        "2"
    );
}

#[tokio::test(start_paused = true)]
async fn an_update_needs_new_valid_content_on_the_latest_version() {
    let (_, ssm) = runbook().await;
    assert_eq!(
        refusal(update(&ssm, OLD).send().await),
        "400 DuplicateDocumentContent"
    );
    assert_eq!(
        refusal(update(&ssm, "{").send().await),
        "400 ValidationException"
    );
    update(&ssm, NEW).send().await.unwrap();
    assert_eq!(
        refusal(update(&ssm, "{}").document_version("1").send().await),
        "400 InvalidDocumentVersion"
    );
}

#[tokio::test(start_paused = true)]
async fn the_event_hides_the_content_and_announces_the_version() {
    let (sandbox, ssm) = runbook().await;
    update(&ssm, NEW).send().await.unwrap();
    let record = last_record(&sandbox);
    assert_eq!(
        record["requestParameters"]["content"],
        "HIDDEN_DUE_TO_SECURITY_REASONS"
    );
    assert_eq!(
        record["responseElements"]["documentDescription"]["documentVersion"],
        "2"
    );
}

#[tokio::test(start_paused = true)]
async fn each_version_has_its_own_status_date_hash_and_review() {
    let (sandbox, ssm) = runbook().await;
    sandbox.set_quirks(Quirks {
        ssm_updating_for: Duration::from_secs(30),
        ssm_updates_fail: true,
        ..Quirks::default()
    });
    update(&ssm, NEW).send().await.unwrap();
    assert!(sandbox.set_review_status("runbook", 2, "PENDING"));
    let (old, new) = (
        describe(&ssm, "$DEFAULT").await,
        describe(&ssm, "$LATEST").await,
    );
    assert_eq!(old.status(), Some(&DocumentStatus::Active));
    assert_eq!(new.status(), Some(&DocumentStatus::Updating));
    assert_eq!(new.review_status(), Some(&ReviewStatus::Pending));
    assert!(new.created_date() > old.created_date());
    assert_ne!(new.hash(), old.hash());
    wait(30).await;
    assert_eq!(
        describe(&ssm, "2").await.status(),
        Some(&DocumentStatus::Failed)
    );
}

#[tokio::test(start_paused = true)]
async fn yaml_comes_back_as_json_unless_yaml_is_asked_for() {
    let (_, ssm) = runbook().await;
    let yaml = "schemaVersion: '0.3'\n";
    update(&ssm, yaml)
        .document_format(DocumentFormat::Yaml)
        .send()
        .await
        .unwrap();
    let get = ssm.get_document().name("runbook").document_version("2");
    assert_eq!(
        get.clone().send().await.unwrap().content(),
        Some("{\n  \"schemaVersion\": \"0.3\"\n}")
    );
    assert_eq!(
        get.document_format(DocumentFormat::Yaml)
            .send()
            .await
            .unwrap()
            .content(),
        Some(yaml)
    );
}

#[tokio::test(start_paused = true)]
async fn amazons_documents_are_neither_listed_as_ours_nor_writable() {
    let (sandbox, ssm) = runbook().await;
    sandbox.plant_aws_document("AWS-Run", &[OLD, NEW]);
    let ours = DocumentKeyValuesFilter::builder()
        .key("Owner")
        .values("Self")
        .build();
    assert_eq!(
        ssm.list_documents()
            .send()
            .await
            .unwrap()
            .document_identifiers()
            .len(),
        2
    );
    assert_eq!(
        ssm.list_documents()
            .filters(ours)
            .send()
            .await
            .unwrap()
            .document_identifiers()
            .len(),
        1
    );
    assert_eq!(
        refusal(ssm.delete_document().name("AWS-Run").send().await),
        "400 InvalidDocument"
    );
}
