//! Reads as much of an API as the rules need, since the quotas are small and shared.

use std::collections::BTreeSet;

use aftercare_core::aws::{During, RawAnswer, lacks, optional, timestamp};
use aftercare_core::policy::unescape;
use aftercare_core::{Family, Mode, Result, later};
use aws_sdk_apigateway::types;

use super::definition::body;
use super::{GAP, Gateway, NOT_FOUND, PAGE_SIZE, QUOTA};
use crate::decide::{Context, Trail, api_scope, deployments_concerned, settling, stage_scope};
use crate::model::{Api, Deployment, Memory, Stage, policy_meaning};
use crate::parts::{Definition, Part, Routes, access};

const STACK_TAG: &str = "aws:cloudformation:stack-id";

impl Gateway {
    pub(crate) async fn observe(
        &self,
        context: &Context<'_>,
        memory: &Memory,
    ) -> Result<Option<Api>> {
        let (id, raw, began) = (context.name, RawAnswer::default(), self.clock.now());
        let request = self.client.get_rest_api().rest_api_id(id).customize();
        let found = self.call("GetRestApi", request.interceptor(raw.clone()).send());
        let Some(settings) = optional(body("GetRestApi", found.await, &raw), NOT_FOUND)? else {
            return Ok(None);
        };
        let stages = self.stages(id).await?;
        let policy = settings["policy"].as_str();
        let policy = policy.filter(|policy| !policy.is_empty()).map(unescape);
        let tags = settings["tags"].as_object().into_iter().flatten();
        let mut api = Api {
            name: settings["name"].as_str().unwrap_or_default().into(),
            tags: tags
                .map(|(key, value)| (key.clone(), value.as_str().unwrap_or_default().into()))
                .collect(),
            policy_meaning: policy
                .as_ref()
                .map(|policy| policy_meaning(policy, id, context.place)),
            policy,
            stages,
            definition: None,
            read_until: context.now,
            deployments: Default::default(),
            operation: None,
        };
        // Going back does not wait for the API to be quiet.
        for wanted in deployments_concerned(context, &api) {
            let found = optional(self.deployment(id, &wanted).await, NOT_FOUND)?;
            api.deployments.extend(found.map(|found| (wanted, found)));
        }

        let is_ours = |stage: &&Stage| stage_scope(context, &api, stage).mode != Mode::Off;
        let ours: Vec<_> = api.stages.iter().filter(is_ours).cloned().collect();
        let is_off =
            api_scope(context, &api).mode == Mode::Off || ours.is_empty() && !api.stages.is_empty();
        let is_unverified = memory.deployment.as_ref().is_some_and(|own| !own.verified);
        if is_off || settling(context, memory).is_some() {
            if is_unverified {
                self.list_deployments(id, &mut api).await?;
            }
            return Ok(Some(api));
        }

        let listings = self.listings(id).await?;
        api.definition = Some(Definition::of(
            &settings,
            api.policy_meaning.as_deref(),
            listings,
        ));
        // This machine's clock may be wrong, but it can measure how long the reads took.
        let taken = self.clock.now().duration_since(began);
        api.read_until = later(context.now, taken.unsigned_abs());
        self.read_deployments(context, memory, &ours, &mut api)
            .await?;
        if let Some(stack) = api
            .tags
            .get(STACK_TAG)
            .filter(|_| stack_acted(context, memory))
        {
            api.operation = self.operation(stack).await?;
        }
        Ok(Some(api))
    }

    /// By name.
    pub(super) async fn stages(&self, id: &str) -> Result<Vec<Stage>> {
        let request = self.client.get_stages().rest_api_id(id);
        let listed = self.call("GetStages", request.send()).await?;
        let mut stages = Vec::from_iter(listed.item.into_iter().flatten().map(stage));
        stages.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(stages)
    }

    async fn read_deployments(
        &self,
        context: &Context<'_>,
        memory: &Memory,
        stages: &[Stage],
        api: &mut Api,
    ) -> Result<()> {
        let id = context.name;
        let served = stages.iter().map(|stage| stage.deployment_id.clone());
        let served: BTreeSet<_> = served.filter(|id| !id.is_empty()).collect();
        for deployment in &served {
            let found = self.deployment(id, deployment).await?;
            api.deployments.insert(deployment.clone(), found);
        }
        let may_have_moved = |stage: &Stage| {
            let served = api.deployments.get(&stage.deployment_id);
            stage.canary.is_some() || served.is_some_and(|d| stage.updated.as_second() > d.created)
        };
        let own = memory.deployment.as_ref();
        if stages.iter().any(may_have_moved)
            || own.is_some_and(|own| api.described_as(&own.description).is_none())
        {
            self.list_deployments(id, api).await?;
        }
        // A stage that its tool has reset is judged from the deployment that it had before.
        let bases = stages.iter().filter_map(|stage| {
            let remembered = memory.stages.get(&stage.name)?;
            Some(
                Trail::of(context.notes, api, stage, remembered, None)?
                    .base
                    .id,
            )
        });
        for base in &bases.collect::<BTreeSet<_>>() - &served {
            if let Some(found) = optional(self.deployment(id, &base).await, NOT_FOUND)? {
                api.deployments.insert(base, found);
            }
        }
        Ok(())
    }

    async fn deployment(&self, api: &str, id: &str) -> Result<Deployment> {
        let request = self.client.get_deployment().rest_api_id(api);
        let request = request.deployment_id(id).embed("apisummary");
        let found = self.call("GetDeployment", request.send()).await?;
        let mut routes = Routes::new();
        for (path, methods) in found.api_summary.iter().flatten() {
            routes.extend(methods.iter().map(|(verb, method)| {
                let access = access(method.authorization_type(), method.api_key_required);
                (Part::route(verb, path), access)
            }));
        }
        let created = timestamp(found.created_date());
        Ok(Deployment {
            id: id.into(),
            created: (created.ok_or_else(|| lacks("GetDeployment", "createdDate"))?).as_second(),
            description: found.description.unwrap_or_default(),
            // No deployment is without routes, so an empty summary is a missing one.
            routes: Some(routes).filter(|routes| !routes.is_empty()),
        })
    }

    async fn list_deployments(&self, id: &str, api: &mut Api) -> Result<()> {
        for listed in self.deployments(id).await? {
            api.deployments.entry(listed.id.clone()).or_insert(listed);
        }
        Ok(())
    }

    /// Without their summaries.
    pub(super) async fn deployments(&self, id: &str) -> Result<Vec<Deployment>> {
        let request = self.client.get_deployments().rest_api_id(id);
        let pages = request.limit(PAGE_SIZE).into_paginator().send();
        let pages = self.pacer.pages(QUOTA, GAP, pages, |page| page.position());
        let pages = pages.await.during("GetDeployments")?.into_iter();
        let deployment = |found: types::Deployment| {
            let created = timestamp(found.created_date());
            let (id, created) = (found.id.zip(created))
                .ok_or_else(|| lacks("GetDeployments", "id and createdDate"))?;
            Ok(Deployment {
                id,
                created: created.as_second(),
                description: found.description.unwrap_or_default(),
                routes: None,
            })
        };
        let listed = pages.flat_map(|page| page.items.unwrap_or_default());
        listed.map(deployment).collect()
    }
}

/// Whether CloudFormation has changed the API since we last saw its stack at rest.
fn stack_acted(context: &Context<'_>, memory: &Memory) -> bool {
    context.notes.iter().any(|note| {
        note.caller.family == Family::CloudFormation
            && note.fact.changes().is_some()
            && Some(note.second()) >= memory.stack_read
    })
}

fn stage(stage: types::Stage) -> Stage {
    Stage {
        created: timestamp(stage.created_date()).unwrap_or_default(),
        updated: timestamp(stage.last_updated_date()).unwrap_or_default(),
        canary: (stage.canary_settings).map(|canary| canary.deployment_id.unwrap_or_default()),
        name: stage.stage_name.unwrap_or_default(),
        tags: stage.tags.into_iter().flatten().collect(),
        deployment_id: stage.deployment_id.unwrap_or_default(),
    }
}
