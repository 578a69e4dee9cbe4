//! Those who change and deploy a REST API.

mod end;
mod facts;
mod writes;

use std::time::Duration;

use aftercare_rest_api::RestApi;
use aftercare_sandbox::{ImportPolicy, Quirks, Sandbox, State};
use aftercare_tests::{User, policy_document};
use anyhow::Result;
use aws_sdk_apigateway::primitives::Blob;
use aws_sdk_apigateway::types::{Op, PatchOperation, PutMode};

use super::any_scope_tag;
use crate::act::Act;
use crate::history::History;
use crate::{Scenario, chance, pause_ms, pick};

const STAGES: [&str; 2] = ["prod", "test"];
/// Policies from this revision on are the owner's own, and the others come from the body.
const OWNERS: u64 = 1000;

pub(crate) struct Users {
    aws: Sandbox,
    api: String,
    pipeline: User,
    person: User,
    revision: u64,
    /// The revision of the policy in the body.
    policy: Option<u64>,
}

impl Scenario for Users {
    type Kind = RestApi;

    fn variables() -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn quirks(common: Quirks) -> Quirks {
        use ImportPolicy::{Absent, Escaped, Masked, Plain};
        Quirks {
            import_policy: pick(&[Escaped, Escaped, Escaped, Plain, Masked, Absent]),
            import_takes: Duration::from_secs(pick(&[0, 0, 2])),
            tagging_updates_stage: chance(50),
            ..common
        }
    }

    async fn set_up(aws: &Sandbox) -> Self {
        let (pipeline, policy) = (User::new(aws, "pipeline"), chance(75).then_some(1));
        let users = Self {
            aws: aws.clone(),
            api: pipeline.import_api(policy).await,
            pipeline,
            person: User::new(aws, "person"),
            revision: 1,
            policy,
        };
        if chance(70) {
            users.person.scope_api(&users.api, "repair").await;
        }
        users.create_stage(STAGES[0], 90).await;
        if chance(35) {
            users.create_stage(STAGES[1], 50).await;
        }
        users
    }

    async fn act(&mut self) {
        self.revision += 1;
        let (api, revision, stage) = (&self.api.clone(), self.revision, &self.any_stage());
        match fastrand::u8(..30) {
            0..6 => self.apply_with_terraform(self.policy).await,
            6..11 => self.apply_with_terraform(Some(revision)).await,
            // CloudFormation, which deploys by itself.
            11..14 => {
                self.import(self.policy).await;
                pause_ms(&[0, 2_500, 15_000]).await;
                self.deploy(stage).await;
            }
            // A change that the routes do not show.
            14..17 => {
                let size = revision.to_string();
                let patch = self
                    .pipeline
                    .patch_api(api, "/minimumCompressionSize", &size);
                patch.await;
            }
            17 | 18 => self.import(None).await,
            19 | 20 => {
                let policy = chance(60).then(|| policy_document(OWNERS + revision));
                let policy = policy.unwrap_or_default();
                self.person.patch_api(api, "/policy", &policy).await;
            }
            21..25 => self.roll_back(stage).await,
            25 => self.switch_canary(stage).await,
            26 => {
                let put = self.pipeline.gateway.put_rest_api().rest_api_id(api);
                let put = put.mode(PutMode::Overwrite).body(Blob::new("["));
                put.send().await.unwrap_err();
            }
            27 | 28 => {
                let resource = pick(&[api.clone(), format!("{api}/{stage}")]);
                self.person.scope_api(&resource, any_scope_tag()).await;
            }
            _ => {
                let delete = self.pipeline.gateway.delete_stage().rest_api_id(api);
                delete.stage_name(stage).send().await.unwrap();
                pause_ms(&[2_500, 90_000]).await;
                self.create_stage(stage, 60).await;
            }
        }
    }

    fn names(state: &State) -> Vec<String> {
        let api = facts::api(state);
        let stages = api.stages.keys().map(|stage| format!("{}/{stage}", api.id));
        stages.chain([api.id.clone()]).collect()
    }

    fn check_write(act: &Act<'_>) -> Result<()> {
        writes::check(act)
    }

    fn step_of(act: &Act<'_>) -> (&'static str, Option<String>) {
        match act.write.call.operation {
            "CreateDeployment" => ("create-deployment", None),
            "UpdateRestApi" => ("set-policy", None),
            _ => (
                "move-stage",
                facts::stage_of(&act.write.call).map(Into::into),
            ),
        }
    }

    fn check_end(history: &History) -> Result<()> {
        end::check(history)
    }
}

impl Users {
    fn any_stage(&self) -> String {
        let state = self.aws.state();
        fastrand::choice(facts::api(&state).stages.keys())
            .unwrap()
            .clone()
    }

    async fn create_stage(&self, stage: &str, opted_in_percent: u8) {
        self.pipeline.deploy(&self.api, stage).await;
        if chance(opted_in_percent) {
            let resource = format!("{}/{stage}", self.api);
            self.pipeline.scope_api(&resource, "repair").await;
        }
    }

    async fn import(&self, policy: Option<u64>) {
        let path = format!("/v{}", self.revision);
        self.pipeline.put_api(&self.api, &path, policy).await;
    }

    /// AWS refuses during an import, and on a stage with a canary.
    async fn deploy(&self, stage: &str) {
        let deploy = self.pipeline.gateway.create_deployment();
        let _ = deploy.rest_api_id(&self.api).stage_name(stage).send().await;
    }

    /// The provider patches the policy that it last read over the one that it has just imported.
    async fn apply_with_terraform(&mut self, policy: Option<u64>) {
        let read = facts::api(&self.aws.state()).definition.policy.clone();
        self.policy = policy;
        self.import(policy).await;
        if let Some(read) = read {
            pause_ms(&[0, 100, 900]).await;
            let read = read.to_string();
            self.pipeline.patch_api(&self.api, "/policy", &read).await;
        }
        match fastrand::u8(..10) {
            0 | 1 => {
                pause_ms(&[0, 2_500]).await;
                self.deploy(STAGES[0]).await;
            }
            // It resets the stage to the deployment in its state.
            2 => {
                let oldest = self.deployments().swap_remove(0);
                let reset =
                    self.pipeline
                        .patch_stage(&self.api, STAGES[0], "/deploymentId", &oldest);
                reset.await;
            }
            _ => {}
        }
    }

    /// Oldest first.
    fn deployments(&self) -> Vec<String> {
        let state = self.aws.state();
        let mut deployments = Vec::from_iter(facts::api(&state).deployments.values());
        deployments.sort_by_key(|deployment| deployment.created);
        deployments.iter().map(|it| it.id.clone()).collect()
    }

    async fn roll_back(&self, stage: &str) {
        let to = pick(&self.deployments());
        let back = self
            .person
            .patch_stage(&self.api, stage, "/deploymentId", &to);
        back.await;
    }

    async fn switch_canary(&self, stage: &str) {
        let patch = match facts::api(&self.aws.state()).stages[stage].canary {
            Some(_) => PatchOperation::builder()
                .op(Op::Remove)
                .path("/canarySettings"),
            None => {
                let add = PatchOperation::builder().op(Op::Replace);
                add.path("/canarySettings/percentTraffic").value("10")
            }
        };
        let update = self.person.gateway.update_stage().rest_api_id(&self.api);
        let update = update.stage_name(stage).patch_operations(patch.build());
        update.send().await.unwrap();
    }
}
