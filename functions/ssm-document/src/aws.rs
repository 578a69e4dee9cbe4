//! The reads and writes.

use std::time::Duration;

use aftercare_core::aws::{During, Signature, lacks, optional, timestamp};
use aftercare_core::document::{is_json, readable};
use aftercare_core::{Error, Pacer, Page, Place, Result};
use aws_sdk_ssm::config::retry::RetryConfig;
use aws_sdk_ssm::types::{DocumentFormat, DocumentKeyValuesFilter};
use aws_sdk_ssm::{Client, Config};
use aws_types::SdkConfig;

use crate::model::{Contents, Document, Step, Version};

/// AWS publishes no quota for these calls, so we take five a second, as elsewhere.
const GAP: Duration = Duration::from_millis(200);

pub(crate) fn document_name(name: &str, place: &Place) -> Result<String> {
    let bare = if name.starts_with("arn:") {
        place
            .resource_of(name, "ssm")?
            .strip_prefix("document/")
            .unwrap_or_default()
    } else {
        name
    };
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if (1..=128).contains(&bare.len()) && bare.chars().all(allowed) {
        return Ok(bare.into());
    }
    Err(Error::Input(format!(
        "{name:?} is neither the name nor the ARN of an SSM document"
    )))
}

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
        Ok(Page {
            names: names.collect(),
            next: page.next_token.filter(|token| !token.is_empty()),
        })
    }

    pub(crate) async fn observe(&self, name: &str, with_content: bool) -> Result<Option<Document>> {
        const OPERATION: &str = "DescribeDocument";
        let request = self
            .client
            .describe_document()
            .name(name)
            .document_version("$LATEST");
        let answer = optional(
            self.pacer.call(OPERATION, GAP, request.send()).await,
            "InvalidDocument",
        )?;
        let Some(answer) = answer else {
            return Ok(None);
        };
        let document = answer
            .document
            .ok_or_else(|| lacks(OPERATION, "Document"))?;
        let number = |text: Option<&str>, field| {
            text.and_then(|text| text.parse().ok())
                .ok_or_else(|| lacks(OPERATION, field))
        };
        let format = document.document_format.clone();
        let mut document = Document {
            content: None,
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
        };
        if with_content {
            let default = self.content(name, document.default, None).await?;
            let latest = if document.latest.number == document.default {
                default.clone()
            } else {
                self.content(name, document.latest.number, format).await?
            };
            document.content = Some(Contents { default, latest });
        }
        Ok(Some(document))
    }

    /// A version's content, read in the format that it was written in: AWS's own conversion may
    /// type a scalar otherwise than we do.
    async fn content(
        &self,
        name: &str,
        version: u64,
        format: Option<DocumentFormat>,
    ) -> Result<String> {
        let format = match format {
            Some(format) => Some(format),
            None => {
                let request = self
                    .client
                    .describe_document()
                    .name(name)
                    .document_version(version.to_string());
                let described = self
                    .pacer
                    .call("DescribeDocument", GAP, request.send())
                    .await?;
                described
                    .document
                    .and_then(|document| document.document_format)
            }
        };
        let request = self
            .client
            .get_document()
            .name(name)
            .document_version(version.to_string());
        let answer = self
            .pacer
            .call(
                "GetDocument",
                GAP,
                request.set_document_format(format).send(),
            )
            .await?;
        Ok(readable(
            answer
                .content()
                .ok_or_else(|| lacks("GetDocument", "Content"))?,
        ))
    }

    pub(crate) async fn apply(&self, name: &str, step: &Step, signature: Signature) -> Result<()> {
        match self.write(name, step, signature).await {
            Err(error) if error.is("TooManyUpdates") => Err(error.passing()),
            answer => answer,
        }
    }

    async fn write(&self, name: &str, step: &Step, signature: Signature) -> Result<()> {
        match step {
            Step::SetDefault { to, .. } => {
                let request = self.client.update_document_default_version().name(name);
                let request = request
                    .document_version(to.to_string())
                    .customize()
                    .interceptor(signature);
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
                    .interceptor(signature)
                    .send()
                    .await
                    .during("UpdateDocument")
                    .map(drop)
            }
        }
    }
}
