//! Keeps a version slot free on AWS IoT policies, and reports updates that were lost.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod aws;

use aftercare_engine::aws::OwnCallMarker;
use aftercare_engine::{Driver, Page, Version, Versions};
use aftercare_iot_policy_rules::{
    IotPolicyRules, Memory, Policy, Step, needs_documents, policy_name,
};
use aftercare_rules::{AccountRegion, ContextOf, Result};
use async_trait::async_trait;
use aws_types::SdkConfig;

/// The reads and writes of `iot-policy`.
pub struct IotPolicy(aws::Iot);

#[async_trait(?Send)]
impl Driver for IotPolicy {
    type Rules = IotPolicyRules;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::Iot::new(config))
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        policy_name(name, place)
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
        context: &ContextOf<'_, IotPolicyRules>,
        memory: &Memory,
        before: Option<Policy>,
    ) -> Result<Option<Policy>> {
        let with_documents = needs_documents(context, memory);
        self.0
            .observe(
                context.name,
                context.settings.keep_versions,
                with_documents,
                before,
            )
            .await
    }

    async fn copy(&self, name: &str, step: &Step, _: &Policy) -> Result<Option<String>> {
        self.0.copy(name, step).await
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        self.0.apply(name, step, marker).await
    }
}
