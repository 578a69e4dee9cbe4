//! Makes an updated SSM document's new version the default, and reports updates that were lost.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod aws;

use aftercare_engine::aws::OwnCallMarker;
use aftercare_engine::{Driver, Page, Versions};
use aftercare_rules::{AccountRegion, ContextOf, Result};
use aftercare_ssm_document_rules::{
    Document, Memory, SsmDocumentRules, Step, document_name, versions_concerned,
};
use async_trait::async_trait;
use aws_types::SdkConfig;

/// The reads and writes of `ssm-document`.
pub struct SsmDocument(aws::Ssm);

#[async_trait(?Send)]
impl Driver for SsmDocument {
    type Rules = SsmDocumentRules;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::Ssm::new(config))
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        document_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.0.list(token).await
    }

    async fn versions(&self, name: &str) -> Result<Option<Versions>> {
        self.0.versions(name).await
    }

    async fn observe(
        &self,
        context: &ContextOf<'_, SsmDocumentRules>,
        _: &Memory,
        _: Option<Document>,
    ) -> Result<Option<Document>> {
        let Some(mut document) = self.0.observe(context.name).await? else {
            return Ok(None);
        };
        for version in versions_concerned(context, &document) {
            let details = self.0.details(context.name, version, context).await?;
            document.details.extend(details.map(|read| (version, read)));
        }
        Ok(Some(document))
    }

    /// No version is deleted, and the step itself names the default that it replaces.
    async fn copy(&self, _: &str, _: &Step, _: &Document) -> Result<Option<String>> {
        Ok(None)
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        self.0.apply(name, step, marker).await
    }
}
