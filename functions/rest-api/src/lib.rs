//! Redeploys API Gateway stages after their definition changes, unless that would do harm.

mod aws;
mod change;
mod decide;
mod event;
mod fact;
mod hold;
mod looks;
mod model;
mod parts;
mod step;
mod upgrade;

use aftercare_core::aws::Signature;
use aftercare_core::{
    About, Call, Context, Error, Finding, Kind, Page, Phase, Place, Reading, Result, Versions,
    document, policy,
};
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde_json::Value;

use crate::model::{Api, Memory};
use crate::step::Step;

pub struct RestApi(aws::Gateway);

impl Kind for RestApi {
    const ABOUT: &'static About = &About {
        name: "rest-api",
        event_source: "apigateway.amazonaws.com",
        calls: event::CALLS,
        default_repair: "",
        // `canary` is accepted so that the answer can say why it stands.
        overridable: &[
            "rolled-back",
            "stage-reset",
            "change-failed",
            "console-change",
            "staged-rollout",
            "route-removed",
            "setting-removed",
            "setting-reverted",
            "unexplained-change",
            "policy-removed",
            "no-baseline",
            "policy-reverted",
            "canary",
        ],
    };

    const READS_UNNAMED: bool = true;
    const GOES_BY_ID: bool = true;

    type Fact = fact::Fact;
    type Memory = Memory;
    type Live = Api;
    type Step = Step;

    fn new(config: &SdkConfig) -> Self {
        Self(aws::Gateway::new(config))
    }

    fn read(call: &Call, place: &Place) -> Reading<Self::Fact> {
        event::read(call, place)
    }

    fn relies_on(call: &Call) -> &'static [&'static str] {
        event::relies_on(call)
    }

    /// From an OpenAPI file we take only the policy.
    fn content_of(file: &str) -> Result<String> {
        const KEY: &str = "x-amazon-apigateway-policy";
        let body = document::parse(file)?;
        match body.get(KEY) {
            Some(Value::String(policy)) => policy::from_document(policy),
            Some(policy) => policy::from_document(&policy.to_string()),
            None if body.get("Statement").is_some() => policy::from_document(file),
            None => Err(Error::Input(format!(
                "it has no `{KEY}`, and is not a policy itself"
            ))),
        }
    }

    async fn resolve(&self, name: &str, place: &Place) -> Result<String> {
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
        context: &Context<'_, Self>,
        memory: &Memory,
        _: Option<Api>,
    ) -> Result<Option<Api>> {
        self.0.observe(context, memory).await
    }

    fn decide(context: &Context<'_, Self>, live: &Api, memory: &mut Memory) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    /// Only a policy needs one: no deployment is deleted, and a move names the one that it replaces.
    async fn copy(&self, _: &str, step: &Step, live: &Api) -> Result<Option<String>> {
        Ok(live
            .policy
            .clone()
            .filter(|_| matches!(step, Step::SetPolicy(_))))
    }

    async fn apply(&self, name: &str, step: &Step, signature: Signature) -> Result<()> {
        self.0.apply(name, step, signature).await
    }

    fn in_effect(step: &Step, live: &Api) -> bool {
        step.shows_in(live)
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, now: Timestamp) {
        step.note_in(memory, phase, now);
    }

    fn refused(memory: &mut Memory, step: &Step, words: &str) {
        step.note_refusal(memory, words);
    }

    fn upgrade(notes: &mut Vec<Value>, memory: &mut Value) {
        upgrade::from_format_1(notes, memory);
    }
}
