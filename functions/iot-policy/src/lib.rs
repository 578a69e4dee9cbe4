//! Keeps a version slot free on AWS IoT policies, and reports updates that were lost.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod drill;

use std::collections::BTreeMap;

use aftercare_engine::aws::{During, OwnCallMarker, lacks, optional, timestamp};
use aftercare_engine::{Driver, Pacer, Page, Versions};
use aftercare_iot_policy_rules::{self as rules, IotPolicyRules, Memory, Policy, Step, Version};
use aftercare_rules::policy::meaning;
use aftercare_rules::{AccountRegion, ContextOf, Error, Result, Tags};
use async_trait::async_trait;
use aws_sdk_iot::config::retry::RetryConfig;
use aws_sdk_iot::{Client, Config};
use aws_types::SdkConfig;
use futures_util::future::join;
use jiff::Timestamp;

const NOT_FOUND: &str = "ResourceNotFound";

/// Whether a version was not deleted because it is the default.
fn is_default(error: &Error) -> bool {
    error.is("InvalidRequest") || error.is("DeleteConflict")
}

/// The reads and writes of `iot-policy`.
pub struct IotPolicy {
    client: Client,
    pacer: Pacer,
}

#[async_trait(?Send)]
impl Driver for IotPolicy {
    type Rules = IotPolicyRules;

    fn new(config: &SdkConfig) -> Self {
        let (client, pacer) = (Client::new(config), Pacer::new(config));
        Self { client, pacer }
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        rules::policy_name(name, place)
    }

    async fn list(&self, marker: Option<String>) -> Result<Page> {
        let request = self.client.list_policies().ascending_order(true);
        let call = request.page_size(250).set_marker(marker).send();
        let page = self.pacer.call("ListPolicies", call).await?;
        let policies = page.policies.into_iter().flatten();
        let names = policies.filter_map(|policy| policy.policy_name);
        Ok(Page::of(names, page.next_marker))
    }

    async fn versions(&self, name: &str) -> Result<Option<Versions>> {
        let policy = optional(self.read(name, None).await, NOT_FOUND)?;
        Ok(policy.map(|policy| Versions {
            since: Some(policy.created),
            all: Vec::from_iter(policy.versions.iter().map(|(number, version)| {
                aftercare_engine::Version {
                    version: number.to_string(),
                    created: version.created,
                    in_force: *number == policy.default,
                    ..Default::default()
                }
            })),
        }))
    }

    async fn observe(
        &self,
        context: &ContextOf<'_, IotPolicyRules>,
        memory: &Memory,
        before: Option<Policy>,
    ) -> Result<Option<Policy>> {
        let (name, with_documents) = (context.name, rules::needs_documents(context, memory));
        let enough = if with_documents {
            0
        } else {
            context.settings.keep_versions
        };
        let read = self.read(name, before.map(|before| (before, enough))).await;
        let Some(mut policy) = optional(read, NOT_FOUND)? else {
            return Ok(None);
        };
        for (number, version) in policy.versions.iter_mut().filter(|_| with_documents) {
            let document = optional(self.document(name, *number).await, NOT_FOUND)?;
            version.meaning = document.as_ref().map(|document| meaning(document, None));
            version.document = document;
        }
        Ok(Some(policy))
    }

    async fn copy(&self, name: &str, step: &Step, _: &Policy) -> Result<Option<String>> {
        let Some(version) = step.copied() else {
            return Ok(None);
        };
        match self.document(name, version).await {
            Err(error) if error.is(NOT_FOUND) => Err(error.outdated()),
            document => document.map(Some),
        }
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        let (client, pacer) = (&self.client, &self.pacer);
        match step {
            Step::Delete { version, .. } => {
                let request = client.delete_policy_version().policy_name(name);
                let request = request.policy_version_id(version.to_string()).customize();
                let call = request.interceptor(marker).send();
                match optional(pacer.call("DeletePolicyVersion", call).await, NOT_FOUND) {
                    // The version has just become the default.
                    Err(error) if is_default(&error) => Err(error.outdated()),
                    answer => answer.map(drop),
                }
            }
            Step::SetDefault { to, .. } => {
                let request = client.set_default_policy_version().policy_name(name);
                let request = request.policy_version_id(to.to_string()).customize();
                let call = request.interceptor(marker).send();
                pacer.call("SetDefaultPolicyVersion", call).await.map(drop)
            }
            Step::Restore { document, .. } | Step::Deliver { document, .. } => {
                let request = client.create_policy_version().policy_name(name);
                let request = request.set_as_default(matches!(step, Step::Deliver { .. }));
                let request = request.policy_document(document).customize();
                // A retry after a lost answer would make a second version.
                let once = Config::builder().retry_config(RetryConfig::disabled());
                let call = request.config_override(once).interceptor(marker).send();
                pacer.call("CreatePolicyVersion", call).await.map(drop)
            }
        }
    }
}

impl IotPolicy {
    /// After a step, `before` is the policy as it was, and a count of versions that ends the work.
    async fn read(&self, name: &str, before: Option<(Policy, usize)>) -> Result<Policy> {
        let ((created, tags), (default, versions)) = match before {
            // If both fail, it is always the same error that is told.
            None => {
                let (identity, listed) = join(self.identity(name), self.listed(name)).await;
                (identity?, listed?)
            }
            Some((before, enough)) => match self.listed(name).await? {
                // Tags matter again only if there is more to delete.
                listed if listed.1.len() <= enough => ((before.created, before.tags), listed),
                listed => (self.identity(name).await?, listed),
            },
        };
        Ok(Policy {
            created,
            tags,
            default,
            versions,
        })
    }

    async fn identity(&self, name: &str) -> Result<(Timestamp, Tags)> {
        const TAGS: &str = "ListTagsForResource";
        let call = self.client.get_policy().policy_name(name).send();
        let policy = self.pacer.call("GetPolicy", call).await?;
        let arn = (policy.policy_arn()).ok_or_else(|| lacks("GetPolicy", "policyArn"))?;
        let request = self.client.list_tags_for_resource().resource_arn(arn);
        let pages = request.into_paginator().send();
        let pages = self.pacer.pages(TAGS, pages, |page| page.next_token());
        let tags = (pages.await.during(TAGS)?.into_iter())
            .flat_map(|page| page.tags.unwrap_or_default())
            .map(|tag| (tag.key, tag.value.unwrap_or_default()));
        let created = timestamp(policy.creation_date()).unwrap_or_default();
        Ok((created, tags.collect()))
    }

    /// The default's number, and every version.
    async fn listed(&self, name: &str) -> Result<(u64, BTreeMap<u64, Version>)> {
        const LIST: &str = "ListPolicyVersions";
        let call = self.client.list_policy_versions().policy_name(name).send();
        let (mut default, mut versions) = (None, BTreeMap::<_, Version>::new());
        for version in self.pacer.call(LIST, call).await?.policy_versions() {
            let number = version.version_id().and_then(|id| id.parse().ok());
            let number = number.ok_or_else(|| lacks(LIST, "numeric versionId"))?;
            versions.entry(number).or_default().created = timestamp(version.create_date());
            default = default.or(version.is_default_version.then_some(number));
        }
        let default = default.ok_or_else(|| lacks(LIST, "default version"))?;
        Ok((default, versions))
    }

    async fn document(&self, name: &str, version: u64) -> Result<String> {
        const GET: &str = "GetPolicyVersion";
        let request = self.client.get_policy_version().policy_name(name);
        let call = request.policy_version_id(version.to_string()).send();
        let document = self.pacer.call(GET, call).await?.policy_document;
        document.ok_or_else(|| lacks(GET, "policyDocument"))
    }
}
