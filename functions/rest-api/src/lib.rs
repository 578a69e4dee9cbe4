//! Redeploys API Gateway stages after their definition changes, unless that would do harm.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod aws;

use aftercare_engine::aws::OwnCallMarker;
use aftercare_engine::{Driver, Page, Versions};
use aftercare_rest_api_rules::{Api, Memory, RestApiRules, Step};
use aftercare_rules::{AccountRegion, ContextOf, Result};
use async_trait::async_trait;
use aws_types::SdkConfig;

/// The reads and writes of `rest-api`.
pub struct RestApi(aws::Gateway);

#[async_trait(?Send)]
impl Driver for RestApi {
    type Rules = RestApiRules;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::Gateway::new(config))
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        self.0.resolve(name, place).await
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.0.list(token).await
    }

    async fn versions(&self, resource: &str) -> Result<Option<Versions>> {
        self.0.versions(resource).await
    }

    async fn observe(
        &self,
        context: &ContextOf<'_, RestApiRules>,
        memory: &Memory,
        _: Option<Api>,
    ) -> Result<Option<Api>> {
        self.0.observe(context, memory).await
    }

    /// Only a policy needs one: no deployment is deleted, and a move names the one that it replaces.
    async fn copy(&self, _: &str, step: &Step, live: &Api) -> Result<Option<String>> {
        Ok(live
            .policy
            .clone()
            .filter(|_| matches!(step, Step::SetPolicy(_))))
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        self.0.apply(name, step, marker).await
    }
}
