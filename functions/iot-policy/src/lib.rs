//! Keeps a version slot free on AWS IoT policies, and reports updates that were lost.

mod aws;
mod decide;
mod event;
mod model;

use aftercare_core::aws::Signature;
use aftercare_core::{
    About, Call, Context, Finding, Kind, Page, Phase, Place, Reading, Result, Version, Versions,
};
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Memory, Policy, Step};

pub struct IotPolicy(aws::Iot);

impl Kind for IotPolicy {
    const ABOUT: &'static About = &About {
        name: "iot-policy",
        event_source: "iot.amazonaws.com",
        calls: &["CreatePolicyVersion", "SetDefaultPolicyVersion"],
        default_repair: "*",
        overridable: &["lost-update"],
    };

    type Fact = event::Fact;
    type Memory = Memory;
    type Live = Policy;
    type Step = Step;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::Iot::new(config))
    }

    fn read(call: &Call, _: &Place) -> Reading<Self::Fact> {
        event::read(call)
    }

    fn relies_on(call: &Call) -> &'static [&'static str] {
        event::relies_on(call)
    }

    fn content_of(file: &str) -> Result<String> {
        aftercare_core::policy::from_document(file)
    }

    async fn resolve(&self, name: &str, place: &Place) -> Result<String> {
        aws::policy_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.0.list(token).await
    }

    async fn versions(&self, name: &str) -> Result<Option<Versions>> {
        let policy = self.0.observe(name, 0, false, None).await?;
        Ok(policy.map(|policy| Versions {
            since: Some(policy.created),
            all: Vec::from_iter(policy.versions.iter().map(|(number, version)| Version {
                version: number.to_string(),
                created: version.created,
                in_force: *number == policy.default,
                ..Version::default()
            })),
        }))
    }

    async fn observe(
        &self,
        context: &Context<'_, Self>,
        memory: &Memory,
        before: Option<Policy>,
    ) -> Result<Option<Policy>> {
        let with_documents = decide::needs_documents(context, memory);
        self.0
            .observe(
                context.name,
                context.settings.keep_versions,
                with_documents,
                before,
            )
            .await
    }

    fn decide(
        context: &Context<'_, Self>,
        live: &Policy,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    async fn copy(&self, name: &str, step: &Step, _: &Policy) -> Result<Option<String>> {
        self.0.copy(name, step).await
    }

    async fn apply(&self, name: &str, step: &Step, signature: Signature) -> Result<()> {
        self.0.apply(name, step, signature).await
    }

    fn in_effect(step: &Step, live: &Policy) -> bool {
        step.shows_in(live)
    }

    fn complete(step: &mut Step, live: &Policy) {
        step.note_number(live);
    }

    fn remember(memory: &mut Memory, step: &Step, _: Phase, _: Timestamp) {
        memory.note_step(step);
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }
}
