//! Publishes a function's changes, and moves the aliases that they left behind.
//!
//! This is its driver. What to read and write is decided in `rules/`.

mod drill;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use aftercare_engine::aws::{During, OwnCallMarker, RawAnswer, lacks, optional};
use aftercare_engine::{Driver, Pacer, Page, Stacks, Version, Versions};
use aftercare_lambda_alias_rules::{
    Alias, Function, LambdaAliasRules, Memory, OWN_DESCRIPTION, Snapshot, Step, reads,
    resource_name,
};
use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, ContextOf, Error, Result, Tags};
use async_trait::async_trait;
use aws_sdk_lambda::config::retry::RetryConfig;
use aws_sdk_lambda::types::{AliasConfiguration, UpdateRuntimeOn};
use aws_sdk_lambda::{Client, Config};
use aws_types::SdkConfig;

const NOT_FOUND: &str = "ResourceNotFound";
/// All these calls share 15 a second with the user's own pipeline.
const QUOTA: &str = "control plane";
/// A function with aliases takes three more calls, which are paced as one.
const BURST: Duration = Duration::from_millis(750);

/// The reads and writes of `lambda-alias`. No step needs a copy, since no version is deleted.
pub struct LambdaAlias {
    client: Client,
    stacks: Stacks,
    pacer: Pacer,
}

#[async_trait(?Send)]
impl Driver for LambdaAlias {
    type Rules = LambdaAliasRules;

    fn new(config: &SdkConfig) -> Self {
        Self {
            client: Client::new(config),
            stacks: Stacks::new(config),
            pacer: Pacer::new(config),
        }
    }

    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String> {
        resource_name(name, place)
    }

    async fn list(&self, token: Option<String>) -> Result<Page> {
        self.pacer.pace(QUOTA).await;
        let page = self.client.list_functions().set_marker(token).send().await;
        let page = page.during("ListFunctions")?;
        let functions = page.functions.into_iter().flatten();
        Ok(Page::of(
            functions.filter_map(|it| it.function_name),
            page.next_marker,
        ))
    }

    async fn versions(&self, resource: &str) -> Result<Option<Versions>> {
        let (function, name) = resource.split_once('/').unwrap_or((resource, ""));
        let Some(aliases) = optional(self.aliases(function).await, NOT_FOUND)? else {
            return Ok(None);
        };
        let Some(alias) = aliases.iter().find(|alias| alias.name == name) else {
            let names = Vec::from_iter(aliases.iter().map(|alias| &*alias.name));
            return Err(Error::Input(format!(
                "{} is no alias; give FUNCTION/ALIAS, with one of these aliases: [{}]",
                quoted(resource),
                names.join(", ")
            )));
        };
        let all = self.published(function).await?.into_iter();
        let all = all.map(|(number, version)| Version {
            in_force: alias.version == Some(number),
            ..version
        });
        Ok(Some(Versions {
            since: None,
            all: all.collect(),
        }))
    }

    async fn parts(&self, name: &str) -> Result<Vec<String>> {
        let aliases = self.aliases(name).await?.into_iter();
        Ok(Vec::from_iter(aliases.filter_map(|it| {
            Some(format!("{} {}", it.name, it.version?))
        })))
    }

    async fn observe(
        &self,
        context: &ContextOf<'_, LambdaAliasRules>,
        memory: &Memory,
        _: Option<Function>,
    ) -> Result<Option<Function>> {
        optional(self.read(context, memory).await, NOT_FOUND)
    }

    async fn apply(&self, name: &str, step: &Step, marker: OwnCallMarker) -> Result<()> {
        let answer = match step {
            Step::Publish { revision, .. } => {
                let request = self.client.publish_version().function_name(name);
                let request = request.revision_id(revision).description(OWN_DESCRIPTION);
                let answer = request.customize().interceptor(marker).send().await;
                answer.during("PublishVersion").map(drop)
            }
            Step::Move(it) => {
                let request = self
                    .client
                    .update_alias()
                    .function_name(name)
                    .name(&it.alias);
                let request = request.set_function_version(it.to.map(|to| to.to_string()));
                let request = request.revision_id(&it.revision).customize();
                // A retry after a lost answer would fail its condition, and the move be taken as not made.
                let once = Config::builder().retry_config(RetryConfig::disabled());
                let answer = request
                    .config_override(once)
                    .interceptor(marker)
                    .send()
                    .await;
                answer.during("UpdateAlias").map(drop)
            }
        };
        answer.map_err(|error| match error {
            _ if error.is("PreconditionFailed") || error.is(NOT_FOUND) => error.outdated(),
            _ if error.is("ResourceConflict") => error.passing(),
            _ if error.is("CodeStorageExceeded") || error.is("InvalidParameterValue") => {
                error.lasting()
            }
            _ => error,
        })
    }
}

impl LambdaAlias {
    /// A function with no alias costs one call, and one whose aliases are all pinned costs three.
    async fn read(
        &self,
        context: &ContextOf<'_, LambdaAliasRules>,
        memory: &Memory,
    ) -> Result<Function> {
        let name = context.name;
        let mut function = Function {
            aliases: self.aliases(name).await?,
            ..Function::default()
        };
        if !function.aliases.is_empty() {
            self.pacer.turn("a function's details", BURST).await;
            function.tags = self.tags(name, context.place).await?;
        }
        if reads::needs_latest(context, &function) {
            function.latest = Some(self.snapshot(name, "$LATEST").await?);
        }
        for (position, number) in reads::served(context, &function).into_iter().enumerate() {
            if position > 0 {
                self.pacer.pace(QUOTA).await;
            }
            self.add_version(name, number, &mut function).await?;
        }
        if reads::lists_versions(context, &function, memory) {
            function.numbers = self.published(name).await?.into_keys().collect();
        }
        for number in reads::further(context, &function) {
            self.pacer.pace(QUOTA).await;
            self.add_version(name, number, &mut function).await?;
        }
        let behind = reads::to_be_left(context, &function);
        if !behind.is_empty() {
            function.provisioned = self.provisioned(name).await?;
        }
        for number in behind {
            if reads::has_another_runtime(&function, number) && self.is_pinned(name, number).await?
            {
                function.pinned_runtimes.insert(number);
            }
        }
        if let Some(stack) = reads::stack(context, &function, memory) {
            function.operation = self.stacks.operation(stack, &memory.operations).await?;
        }
        Ok(function)
    }

    async fn aliases(&self, function: &str) -> Result<Vec<Alias>> {
        const OPERATION: &str = "ListAliases";
        let pages = self
            .client
            .list_aliases()
            .function_name(function)
            .into_paginator();
        let pages = self
            .pacer
            .pages(QUOTA, pages.send(), |page| page.next_marker());
        let pages = pages.await.during(OPERATION)?.into_iter();
        let alias = |it: AliasConfiguration| {
            let weights = it
                .routing_config
                .and_then(|it| it.additional_version_weights);
            Some(Alias {
                name: it.name?,
                version: it.function_version?.parse().ok(),
                canary: (weights.iter().flatten())
                    .map(|(it, _)| it.parse().unwrap_or_default())
                    .max(),
                is_diverted: weights.iter().flatten().any(|(_, share)| *share >= 1.0),
                revision: it.revision_id?,
            })
        };
        let all = pages
            .flat_map(|page| page.aliases.unwrap_or_default())
            .map(alias);
        all.collect::<Option<_>>()
            .ok_or_else(|| lacks(OPERATION, "RevisionId"))
    }

    /// The versions that have provisioned concurrency. An alias's own moves with it.
    async fn provisioned(&self, function: &str) -> Result<BTreeSet<u64>> {
        let request = self.client.list_provisioned_concurrency_configs();
        let pages = request.function_name(function).into_paginator();
        let pages = self
            .pacer
            .pages(QUOTA, pages.send(), |page| page.next_marker());
        let pages = pages.await.during("ListProvisionedConcurrencyConfigs")?;
        let all = pages
            .iter()
            .flat_map(|it| it.provisioned_concurrency_configs());
        Ok(all
            .filter_map(|it| it.function_arn()?.rsplit(':').next()?.parse().ok())
            .collect())
    }

    async fn is_pinned(&self, function: &str, version: u64) -> Result<bool> {
        self.pacer.pace(QUOTA).await;
        let request = self.client.get_runtime_management_config();
        let request = request
            .function_name(function)
            .qualifier(version.to_string());
        let answer = request.send().await.during("GetRuntimeManagementConfig");
        let mode = optional(answer, NOT_FOUND)?.and_then(|it| it.update_runtime_on);
        Ok(mode == Some(UpdateRuntimeOn::Manual))
    }

    async fn tags(&self, name: &str, place: &AccountRegion) -> Result<Tags> {
        let arn = place.arn("lambda", &format!("function:{name}"));
        let answer = self.client.list_tags().resource(arn).send().await;
        Ok(answer
            .during("ListTags")?
            .tags
            .into_iter()
            .flatten()
            .collect())
    }

    /// Read as it came, so that the rules need no SDK.
    async fn snapshot(&self, name: &str, version: &str) -> Result<Snapshot> {
        const OPERATION: &str = "GetFunctionConfiguration";
        let raw = RawAnswer::default();
        let request = self.client.get_function_configuration().function_name(name);
        let request = request.qualifier(version).customize();
        request
            .interceptor(raw.clone())
            .send()
            .await
            .during(OPERATION)?;
        Snapshot::parse(raw.text(OPERATION)?).ok_or_else(|| lacks(OPERATION, "date or revision"))
    }

    async fn add_version(&self, name: &str, number: u64, function: &mut Function) -> Result<()> {
        let version = optional(self.snapshot(name, &number.to_string()).await, NOT_FOUND)?;
        function.versions.extend(version.map(|it| (number, it)));
        Ok(())
    }

    /// A page at a time, since a function can have thousands of versions.
    async fn published(&self, function: &str) -> Result<BTreeMap<u64, Version>> {
        let request = self
            .client
            .list_versions_by_function()
            .function_name(function);
        let (mut pages, mut all) = (request.into_paginator().send(), BTreeMap::new());
        while let Some(page) = pages.try_next().await.during("ListVersionsByFunction")? {
            all.extend(page.versions().iter().filter_map(|it| {
                let version = Version {
                    version: it.version()?.into(),
                    created: it.last_modified().and_then(|date| date.parse().ok()),
                    note: it.description.clone().filter(|text| !text.is_empty()),
                    ..Version::default()
                };
                Some((version.version.parse::<u64>().ok()?, version))
            }));
            self.pacer.pace(QUOTA).await;
        }
        Ok(all)
    }
}
