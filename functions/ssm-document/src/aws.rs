//! The reads and writes.

use std::time::Duration;

use aftercare_engine::aws::{During, OwnCallMarker, lacks, optional, timestamp};
use aftercare_engine::{Pacer, Page, Versions};
use aftercare_rules::document::{is_json, readable};
use aftercare_rules::{ContextOf, DesiredContent, Result};
use aftercare_ssm_document_rules::{
    Details, Document, SsmDocumentRules, Step, Version, is_unapproved,
};
use aws_sdk_ssm::config::retry::RetryConfig;
use aws_sdk_ssm::types::{
    DocumentDescription, DocumentFormat, DocumentKeyValuesFilter, DocumentStatus,
};
use aws_sdk_ssm::{Client, Config};
use aws_types::SdkConfig;

/// AWS publishes no quota for these calls, so we take five a second, as elsewhere.
const GAP: Duration = Duration::from_millis(200);
const DESCRIBE: &str = "DescribeDocument";
const NOT_FOUND: &str = "InvalidDocument";

pub(crate) struct Ssm {
    client: Client,
    pacer: Pacer,
}

impl Ssm {
    pub(crate) fn new(config: &SdkConfig) -> Self {
        Self {
            client: Client::new(config),
            pacer: Pacer::new(config),
        }
    }

    pub(crate) async fn list(&self, token: Option<String>) -> Result<Page> {
        let own = DocumentKeyValuesFilter::builder()
            .key("Owner")
            .values("Self")
            .build();
        let request = self
            .client
            .list_documents()
            .filters(own)
            .max_results(50)
            .set_next_token(token);
        let page = self
            .pacer
            .call("ListDocuments", GAP, request.send())
            .await?;
        let names = page
            .document_identifiers
            .into_iter()
            .flatten()
            .filter_map(|document| document.name);
        let next = page.next_token.filter(|token| !token.is_empty());
        Ok(Page::of(names.collect(), next))
    }

    async fn describe(&self, name: &str, version: &str) -> Result<DocumentDescription> {
        let request = self.client.describe_document().name(name);
        let answer = (self.pacer).call(DESCRIBE, GAP, request.document_version(version).send());
        (answer.await?.document).ok_or_else(|| lacks(DESCRIBE, "Document"))
    }

    pub(crate) async fn observe(&self, name: &str) -> Result<Option<Document>> {
        let Some(document) = optional(self.describe(name, "$LATEST").await, NOT_FOUND)? else {
            return Ok(None);
        };
        let number = |text: Option<&str>, field| {
            text.and_then(|text| text.parse().ok())
                .ok_or_else(|| lacks(DESCRIBE, field))
        };
        Ok(Some(Document {
            details: Default::default(),
            default: number(document.default_version(), "DefaultVersion")?,
            latest: Version {
                number: number(document.latest_version(), "LatestVersion")?,
                created: timestamp(document.created_date()).unwrap_or_default(),
                hash: document.hash,
            },
            owner: document.owner.unwrap_or_default(),
            document_type: document
                .document_type
                .map(|t| t.to_string())
                .unwrap_or_default(),
            status: document
                .status
                .map(|status| status.to_string())
                .unwrap_or_default(),
            review: document.review_status.map(|review| review.to_string()),
            tags: document
                .tags
                .into_iter()
                .flatten()
                .map(|tag| (tag.key, tag.value))
                .collect(),
        }))
    }

    /// `None` if there is no such version. A person who may not read its content can still promote it.
    pub(crate) async fn details(
        &self,
        name: &str,
        version: u64,
        context: &ContextOf<'_, SsmDocumentRules>,
    ) -> Result<Option<Details>> {
        let version = version.to_string();
        let described = self.describe(name, &version).await;
        let Some(described) = optional(described, "InvalidDocumentVersion")? else {
            return Ok(None);
        };
        let mut content = None;
        let is_compared = matches!(context.desired, Some(DesiredContent::Deliver(_)));
        if is_compared || context.is_shown {
            // In the format that it was written in: AWS's conversion may type a scalar otherwise.
            let request = self.client.get_document().name(name);
            let request = request.set_document_format(described.document_format.clone());
            let answer =
                (self.pacer).call("GetDocument", GAP, request.document_version(version).send());
            content = match answer.await {
                Err(error) if error.is("AccessDenied") && !is_compared => None,
                answer => Some(
                    answer?
                        .content
                        .ok_or_else(|| lacks("GetDocument", "Content"))?,
                ),
            };
        }
        Ok(Some(Details {
            created: timestamp(described.created_date()),
            hash: described.hash.clone(),
            may_run: described.status() == Some(&DocumentStatus::Active)
                && !(described.review_status())
                    .is_some_and(|review| is_unapproved(review.as_str())),
            has_attachments: !described.attachments_information().is_empty(),
            content: content.as_deref().map(readable),
        }))
    }

    pub(crate) async fn versions(&self, name: &str) -> Result<Option<Versions>> {
        let request = self.client.list_document_versions().name(name);
        let pages = request.into_paginator().send().try_collect().await;
        let Some(pages) = optional(pages.during("ListDocumentVersions"), NOT_FOUND)? else {
            return Ok(None);
        };
        let listed = pages.iter().flat_map(|page| page.document_versions());
        let mut all = Vec::from_iter(listed.map(|listed| aftercare_engine::Version {
            version: listed.document_version().unwrap_or_default().into(),
            created: timestamp(listed.created_date()),
            in_force: listed.is_default_version,
            archived_by: None,
            note: listed.version_name.clone(),
        }));
        all.sort_by_key(|listed| listed.version.parse::<u64>().ok());
        Ok(Some(Versions { since: None, all }))
    }

    pub(crate) async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        match self.write(name, step, marker).await {
            Err(error) if error.is("TooManyUpdates") => Err(error.passing()),
            answer => answer,
        }
    }

    async fn write(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        match step {
            Step::SetDefault { to, .. } => {
                let request = self.client.update_document_default_version().name(name);
                let request = request
                    .document_version(to.to_string())
                    .customize()
                    .interceptor(marker);
                request
                    .send()
                    .await
                    .during("UpdateDocumentDefaultVersion")
                    .map(drop)
            }
            Step::Update { base, content } => {
                let format = if is_json(content) {
                    DocumentFormat::Json
                } else {
                    DocumentFormat::Yaml
                };
                // AWS takes only the latest version as a base, which makes this write conditional.
                let request = self
                    .client
                    .update_document()
                    .name(name)
                    .document_version(base.to_string());
                let request = request.content(content).document_format(format).customize();
                // A retry after a lost answer would be refused, and the version taken as not made.
                let once = Config::builder().retry_config(RetryConfig::disabled());
                request
                    .config_override(once)
                    .interceptor(marker)
                    .send()
                    .await
                    .during("UpdateDocument")
                    .map(drop)
            }
        }
    }
}
