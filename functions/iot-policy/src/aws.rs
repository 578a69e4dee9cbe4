//! The reads and writes.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_engine::aws::{During, OwnCallMarker, lacks, optional, timestamp};
use aftercare_engine::{Pacer, Page};
use aftercare_iot_policy_rules::{Policy, Step, Version};
use aftercare_rules::policy::meaning;
use aftercare_rules::{Result, Tags};
use aws_sdk_iot::config::retry::RetryConfig;
use aws_sdk_iot::{Client, Config};
use aws_types::SdkConfig;
use futures_util::future::try_join;
use jiff::Timestamp;

/// Half of the ten calls a second that AWS allows for each operation.
const GAP: Duration = Duration::from_millis(200);
const NOT_FOUND: &str = "ResourceNotFound";

pub(crate) struct Iot {
    client: Client,
    pacer: Pacer,
}

impl Iot {
    pub(crate) fn new(config: &SdkConfig) -> Self {
        Self {
            client: Client::new(config),
            pacer: Pacer::new(config),
        }
    }

    pub(crate) async fn list(&self, marker: Option<String>) -> Result<Page> {
        let request = self
            .client
            .list_policies()
            .ascending_order(true)
            .page_size(250);
        let page = self
            .pacer
            .call("ListPolicies", GAP, request.set_marker(marker).send())
            .await?;
        let names = page
            .policies
            .into_iter()
            .flatten()
            .filter_map(|policy| policy.policy_name);
        let next = page.next_marker.filter(|marker| !marker.is_empty());
        Ok(Page::of(names.collect(), next))
    }

    pub(crate) async fn observe(
        &self,
        name: &str,
        keep: usize,
        with_documents: bool,
        before: Option<Policy>,
    ) -> Result<Option<Policy>> {
        let read = async {
            let ((created, tags), (default, mut versions)) = match before {
                None => try_join(self.identity(name), self.versions(name)).await?,
                Some(before) => {
                    let listed = self.versions(name).await?;
                    // Tags matter again only if there is more to delete.
                    let is_done = listed.1.len() <= keep && !with_documents;
                    let identity = if is_done {
                        (before.created, before.tags)
                    } else {
                        self.identity(name).await?
                    };
                    (identity, listed)
                }
            };
            for (number, version) in versions.iter_mut().filter(|_| with_documents) {
                let document = optional(self.document(name, *number).await, NOT_FOUND)?;
                version.meaning = document.as_ref().map(|document| meaning(document, None));
                version.document = document;
            }
            Ok(Policy {
                created,
                tags,
                default,
                versions,
            })
        };
        optional(read.await, NOT_FOUND)
    }

    async fn identity(&self, name: &str) -> Result<(Timestamp, Tags)> {
        let policy = self
            .pacer
            .call(
                "GetPolicy",
                GAP,
                self.client.get_policy().policy_name(name).send(),
            )
            .await?;
        let arn = policy
            .policy_arn()
            .ok_or_else(|| lacks("GetPolicy", "policyArn"))?;
        const TAGS: &str = "ListTagsForResource";
        let request = self.client.list_tags_for_resource().resource_arn(arn);
        let pages = request.into_paginator().send();
        let pages = self.pacer.pages(TAGS, GAP, pages, |page| page.next_token());
        let tags = (pages.await.during(TAGS)?.into_iter())
            .flat_map(|page| page.tags.unwrap_or_default())
            .map(|tag| (tag.key, tag.value.unwrap_or_default()));
        let created = timestamp(policy.creation_date()).unwrap_or_default();
        Ok((created, tags.collect()))
    }

    /// The default's number, and every version.
    async fn versions(&self, name: &str) -> Result<(u64, BTreeMap<u64, Version>)> {
        const OPERATION: &str = "ListPolicyVersions";
        let listed = self
            .pacer
            .call(
                OPERATION,
                GAP,
                self.client.list_policy_versions().policy_name(name).send(),
            )
            .await?;
        let (mut default, mut versions) = (None, BTreeMap::new());
        for version in listed.policy_versions() {
            let number = version.version_id().and_then(|id| id.parse().ok());
            let number = number.ok_or_else(|| lacks(OPERATION, "numeric versionId"))?;
            versions.insert(
                number,
                Version {
                    created: timestamp(version.create_date()),
                    meaning: None,
                    document: None,
                },
            );
            default = default.or(version.is_default_version.then_some(number));
        }
        Ok((
            default.ok_or_else(|| lacks(OPERATION, "default version"))?,
            versions,
        ))
    }

    async fn document(&self, name: &str, version: u64) -> Result<String> {
        let request = self.client.get_policy_version().policy_name(name);
        let answer = self.pacer.call(
            "GetPolicyVersion",
            GAP,
            request.policy_version_id(version.to_string()).send(),
        );
        answer
            .await?
            .policy_document
            .ok_or_else(|| lacks("GetPolicyVersion", "policyDocument"))
    }

    pub(crate) async fn copy(&self, name: &str, step: &Step) -> Result<Option<String>> {
        let Some(version) = step.copied() else {
            return Ok(None);
        };
        match self.document(name, version).await {
            Err(error) if error.is(NOT_FOUND) => Err(error.outdated()),
            document => document.map(Some),
        }
    }

    pub(crate) async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        match step {
            Step::Delete { version, .. } => {
                let request = self.client.delete_policy_version().policy_name(name);
                let request = request.policy_version_id(version.to_string()).customize();
                let answer = self
                    .pacer
                    .call(
                        "DeletePolicyVersion",
                        GAP,
                        request.interceptor(marker).send(),
                    )
                    .await;
                match optional(answer, NOT_FOUND) {
                    // The version has just become the default.
                    Err(error) if error.is("InvalidRequest") || error.is("DeleteConflict") => {
                        Err(error.outdated())
                    }
                    answer => answer.map(drop),
                }
            }
            Step::SetDefault { to, .. } => {
                let request = self.client.set_default_policy_version().policy_name(name);
                let request = request.policy_version_id(to.to_string()).customize();
                let answer = request.interceptor(marker).send();
                self.pacer
                    .call("SetDefaultPolicyVersion", GAP, answer)
                    .await
                    .map(drop)
            }
            Step::Restore { document, .. } | Step::Deliver { document, .. } => {
                let request = self.client.create_policy_version().policy_name(name);
                let request = request
                    .policy_document(document)
                    .set_as_default(matches!(step, Step::Deliver { .. }))
                    .customize();
                // A retry after a lost answer would make a second version.
                let once = Config::builder().retry_config(RetryConfig::disabled());
                let answer = request.config_override(once).interceptor(marker).send();
                self.pacer
                    .call("CreatePolicyVersion", GAP, answer)
                    .await
                    .map(drop)
            }
        }
    }
}
