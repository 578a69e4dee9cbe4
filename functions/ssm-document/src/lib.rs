//! Makes an updated SSM document's new version the default, and reports updates that were lost.

mod aws;
mod decide;
mod event;
mod model;

use aftercare_core::aws::Signature;
use aftercare_core::{
    About, Call, Context, Error, Finding, Kind, Page, Phase, Place, Reading, Result, Versions,
};
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Document, Memory, Step};

pub struct SsmDocument(aws::Ssm);

impl Kind for SsmDocument {
    const ABOUT: &'static About = &About {
        name: "ssm-document",
        event_source: "ssm.amazonaws.com",
        calls: &["UpdateDocument", "UpdateDocumentDefaultVersion"],
        default_repair: "",
        overridable: &["rolled-back", "console-change", "lost-update"],
    };

    type Fact = event::Fact;
    type Memory = Memory;
    type Live = Document;
    type Step = Step;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::Ssm::new(config))
    }

    fn read(call: &Call, place: &Place) -> Reading<Self::Fact> {
        event::read(call, place)
    }

    fn relies_on(call: &Call) -> &'static [&'static str] {
        event::relies_on(call)
    }

    fn content_of(file: &str) -> Result<String> {
        if aftercare_core::document::parse(file)?
            .get("schemaVersion")
            .is_none()
        {
            return Err(Error::Input(
                "it is not an SSM document, since it has no `schemaVersion`".into(),
            ));
        }
        // As written, since its comments and layout are the author's.
        Ok(file.replace("\r\n", "\n"))
    }

    async fn resolve(&self, name: &str, place: &Place) -> Result<String> {
        aws::document_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.0.list(token).await
    }

    async fn versions(&self, name: &str) -> Result<Option<Versions>> {
        self.0.versions(name).await
    }

    async fn observe(
        &self,
        context: &Context<'_, Self>,
        _: &Memory,
        _: Option<Document>,
    ) -> Result<Option<Document>> {
        let Some(mut document) = self.0.observe(context.name).await? else {
            return Ok(None);
        };
        for version in decide::versions_concerned(context, &document) {
            let details = self.0.details(context.name, version, context).await?;
            document.details.extend(details.map(|read| (version, read)));
        }
        Ok(Some(document))
    }

    fn decide(
        context: &Context<'_, Self>,
        live: &Document,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    /// No version is deleted, and the step itself names the default that it replaces.
    async fn copy(&self, _: &str, _: &Step, _: &Document) -> Result<Option<String>> {
        Ok(None)
    }

    async fn apply(&self, name: &str, step: &Step, signature: Signature) -> Result<()> {
        self.0.apply(name, step, signature).await
    }

    fn in_effect(step: &Step, live: &Document) -> bool {
        step.shows_in(live)
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, _: Timestamp) {
        memory.note_step(step, phase);
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }
}
