//! Makes an updated SSM document's new version the default, and reports updates that were lost.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod drill;

use aftercare_engine::aws::{During, OwnCallMarker, lacks, optional, timestamp};
use aftercare_engine::{Driver, Pacer, Page, Versions};
use aftercare_rules::document::{is_json, readable};
use aftercare_rules::{AccountRegion, ContextOf, DesiredContent, Result};
use aftercare_ssm_document_rules::{
    self as rules, Details, Document, Memory, SsmDocumentRules, Step, Version,
};
use async_trait::async_trait;
use aws_sdk_ssm::config::retry::RetryConfig;
use aws_sdk_ssm::types::{
    DocumentDescription, DocumentFormat, DocumentKeyValuesFilter, DocumentStatus,
};
use aws_sdk_ssm::{Client, Config};
use aws_types::SdkConfig;

type Context<'a> = ContextOf<'a, SsmDocumentRules>;

const DESCRIBE: &str = "DescribeDocument";
const NOT_FOUND: &str = "InvalidDocument";

/// The reads and writes of `ssm-document`. No step needs a copy, since no version is deleted.
pub struct SsmDocument {
    client: Client,
    pacer: Pacer,
}

#[async_trait(?Send)]
impl Driver for SsmDocument {
    type Rules = SsmDocumentRules;

    fn new(config: &SdkConfig) -> Self {
        let (client, pacer) = (Client::new(config), Pacer::new(config));
        Self { client, pacer }
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        rules::document_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        let owner = DocumentKeyValuesFilter::builder().key("Owner");
        let request = self.client.list_documents().max_results(50);
        let request = request.filters(owner.values("Self").build());
        let call = request.set_next_token(token).send();
        let page = self.pacer.call("ListDocuments", call).await?;
        let documents = page.document_identifiers.into_iter().flatten();
        let names = documents.filter_map(|document| document.name);
        Ok(Page::of(names, page.next_token))
    }

    async fn versions(&self, name: &str) -> Result<Option<Versions>> {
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

    async fn observe(
        &self,
        context: &Context<'_>,
        _: &Memory,
        _: Option<Document>,
    ) -> Result<Option<Document>> {
        let Some(latest) = optional(self.describe(context.name, "$LATEST").await, NOT_FOUND)?
        else {
            return Ok(None);
        };
        let number = |text: Option<&str>, field| {
            let number = text.and_then(|text| text.parse().ok());
            number.ok_or_else(|| lacks(DESCRIBE, field))
        };
        let tags = latest.tags().iter();
        let mut document = Document {
            details: Default::default(),
            tags: tags
                .map(|tag| (tag.key.clone(), tag.value.clone()))
                .collect(),
            default: number(latest.default_version(), "DefaultVersion")?,
            latest: Version {
                number: number(latest.latest_version(), "LatestVersion")?,
                created: timestamp(latest.created_date()).unwrap_or_default(),
                hash: latest.hash,
            },
            owner: latest.owner.unwrap_or_default(),
            document_type: (latest.document_type).map_or(String::new(), |it| it.to_string()),
            status: latest.status.map_or(String::new(), |it| it.to_string()),
            review: latest.review_status.map(|review| review.to_string()),
        };
        for version in rules::versions_concerned(context, &document) {
            let details = self.details(context, &version.to_string()).await?;
            document.details.extend(details.map(|read| (version, read)));
        }
        Ok(Some(document))
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        let answer = match step {
            Step::SetDefault { to, .. } => {
                let request = self.client.update_document_default_version().name(name);
                let request = request.document_version(to.to_string()).customize();
                let answer = request.interceptor(marker).send().await;
                answer.during("UpdateDocumentDefaultVersion").map(drop)
            }
            Step::Update { base, content } => {
                let format = match is_json(content) {
                    true => DocumentFormat::Json,
                    false => DocumentFormat::Yaml,
                };
                let request = self.client.update_document().name(name).content(content);
                // AWS takes only the latest version as a base, which makes this write conditional.
                let request = request.document_version(base.to_string());
                let request = request.document_format(format).customize();
                // A retry after a lost answer would be refused, and the version taken as not made.
                let once = Config::builder().retry_config(RetryConfig::disabled());
                let call = request.config_override(once).interceptor(marker).send();
                call.await.during("UpdateDocument").map(drop)
            }
        };
        match answer {
            Err(error) if error.is("TooManyUpdates") => Err(error.passing()),
            answer => answer,
        }
    }
}

impl SsmDocument {
    async fn describe(&self, name: &str, version: &str) -> Result<DocumentDescription> {
        let request = self.client.describe_document().name(name);
        let answer = (self.pacer).call(DESCRIBE, request.document_version(version).send());
        (answer.await?.document).ok_or_else(|| lacks(DESCRIBE, "Document"))
    }

    /// `None` if there is no such version. A person who may not read its content can still promote it.
    async fn details(&self, context: &Context<'_>, version: &str) -> Result<Option<Details>> {
        const GET: &str = "GetDocument";
        let described = self.describe(context.name, version).await;
        let Some(described) = optional(described, "InvalidDocumentVersion")? else {
            return Ok(None);
        };
        let mut content = None;
        let is_compared = matches!(context.desired, Some(DesiredContent::Deliver(_)));
        if is_compared || context.is_shown {
            // In the format that it was written in: AWS's conversion may type a scalar otherwise.
            let request = self.client.get_document().name(context.name);
            let request = request.set_document_format(described.document_format.clone());
            let call = request.document_version(version).send();
            content = match self.pacer.call(GET, call).await {
                Err(error) if error.is("AccessDenied") && !is_compared => None,
                answer => Some(answer?.content.ok_or_else(|| lacks(GET, "Content"))?),
            };
        }
        let review = described.review_status();
        Ok(Some(Details {
            created: timestamp(described.created_date()),
            hash: described.hash.clone(),
            may_run: described.status() == Some(&DocumentStatus::Active)
                && !review.is_some_and(|review| rules::is_unapproved(review.as_str())),
            has_attachments: !described.attachments_information().is_empty(),
            content: content.as_deref().map(readable),
        }))
    }
}
