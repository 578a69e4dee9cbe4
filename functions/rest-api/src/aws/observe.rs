//! Reads as much of an API as the rules need, since the quotas are small and shared.

use aftercare_core::aws::{lacks, optional, timestamp};
use aftercare_core::policy::unescape;
use aftercare_core::{Mode, Result};
use aws_sdk_apigateway::types;

use super::definition::route;
use super::{Gateway, NOT_FOUND, PAGE_SIZE, next_page};
use crate::decide::{Context, History, stage_scope};
use crate::model::{Api, Deployment, Memory, Routes, Stage, policy_meaning};

impl Gateway {
    pub(crate) async fn observe(
        &self,
        context: &Context<'_>,
        memory: &Memory,
    ) -> Result<Option<Api>> {
        let id = context.name;
        let found = self
            .call(
                "GetRestApi",
                self.client.get_rest_api().rest_api_id(id).send(),
            )
            .await;
        let Some(settings) = optional(found, NOT_FOUND)? else {
            return Ok(None);
        };
        let stages = self
            .call("GetStages", self.client.get_stages().rest_api_id(id).send())
            .await?;
        let policy = settings
            .policy()
            .filter(|policy| !policy.is_empty())
            .map(unescape);
        let mut api = Api {
            name: settings.name.clone().unwrap_or_default(),
            tags: settings.tags.clone().into_iter().flatten().collect(),
            policy_meaning: policy
                .as_ref()
                .map(|policy| policy_meaning(policy, id, context.place)),
            policy,
            stages: stages.item.into_iter().flatten().map(stage).collect(),
            routes: None,
            definition: None,
            own_deployment: None,
        };
        api.stages.sort_by(|a, b| a.name.cmp(&b.name));

        let history = History::of(context, memory);
        let is_quiet = history.settling.is_none();
        let unverified = memory.deployment.as_ref().is_some_and(|own| !own.verified);
        let (mut compares, mut may_deploy) = (false, is_quiet && unverified);
        let mut stages = std::mem::take(&mut api.stages);
        for stage in stages
            .iter_mut()
            .filter(|stage| is_quiet && !stage.deployment_id.is_empty())
        {
            if stage_scope(context, &api, stage).mode != Mode::Off {
                let deployment = self.deployment(id, &stage.deployment_id).await?;
                compares = true;
                may_deploy |= context.ask.is_some()
                    || history.last_write() >= Some(deployment.created.as_second());
                stage.deployment = Some(deployment);
            }
        }
        api.stages = stages;

        if let Some(own) = memory
            .deployment
            .as_ref()
            .filter(|_| may_deploy || unverified)
        {
            api.own_deployment = self.find_deployment(id, &own.description).await?;
        }
        if compares || may_deploy {
            let (routes, resources) = self.resources(id).await?;
            api.routes = Some(routes);
            if may_deploy {
                api.definition = Some(self.definition(id, &settings, resources).await?);
            }
        }
        Ok(Some(api))
    }

    async fn deployment(&self, api: &str, id: &str) -> Result<Deployment> {
        let request = self
            .client
            .get_deployment()
            .rest_api_id(api)
            .deployment_id(id);
        let found = self
            .call("GetDeployment", request.embed("apisummary").send())
            .await?;
        let methods = found.api_summary.iter().flatten();
        let methods =
            methods.flat_map(|(path, methods)| methods.iter().map(move |method| (path, method)));
        let routes: Routes = methods
            .map(|(path, (verb, method))| {
                route(
                    verb,
                    path,
                    method.authorization_type(),
                    method.api_key_required,
                )
            })
            .collect();
        Ok(Deployment {
            id: id.into(),
            created: timestamp(found.created_date())
                .ok_or_else(|| lacks("GetDeployment", "createdDate"))?,
            description: found.description.unwrap_or_default(),
            // No deployment is without routes, so an empty summary is a missing one.
            routes: Some(routes).filter(|routes| !routes.is_empty()),
        })
    }

    async fn find_deployment(&self, api: &str, description: &str) -> Result<Option<Deployment>> {
        let mut position = None;
        loop {
            let request = self
                .client
                .get_deployments()
                .rest_api_id(api)
                .limit(PAGE_SIZE);
            let page = self
                .call("GetDeployments", request.set_position(position).send())
                .await?;
            if let Some(found) = page
                .items()
                .iter()
                .find(|found| found.description() == Some(description))
            {
                return Ok(Some(Deployment {
                    id: found
                        .id()
                        .ok_or_else(|| lacks("GetDeployments", "id"))?
                        .into(),
                    created: timestamp(found.created_date()).unwrap_or_default(),
                    description: description.into(),
                    routes: None,
                }));
            }
            position = next_page(page.position);
            if position.is_none() {
                return Ok(None);
            }
        }
    }
}

fn stage(stage: types::Stage) -> Stage {
    Stage {
        created: timestamp(stage.created_date()).unwrap_or_default(),
        updated: timestamp(stage.last_updated_date()).unwrap_or_default(),
        has_canary: stage.canary_settings.is_some(),
        name: stage.stage_name.unwrap_or_default(),
        tags: stage.tags.into_iter().flatten().collect(),
        deployment_id: stage.deployment_id.unwrap_or_default(),
        deployment: None,
    }
}
