//! Those who move stages: rollbacks, canaries and promotions.

use std::rc::Rc;

use aws_sdk_apigateway::types::{DeploymentCanarySettings, Op};

use super::Users;
use super::calls::{Caller, patch};
use super::facts::{api, deployed_at, parts, served};
use super::imports::Commit;
use super::intent::Intent;
use crate::kinds::any_scope_tag;
use crate::{chance, pause_ms, pick};

impl Users {
    /// Deploys the live API to `stages`. Returns the deployment's id.
    pub(super) async fn deploy(&mut self, caller: &Caller, stages: &[String]) -> String {
        let by_name = stages.first().filter(|_| chance(50));
        let create = caller.deployment().set_stage_name(by_name.cloned());
        let id = create.send().await.unwrap().id.unwrap();
        // A move of ours may already have overwritten the stage.
        let deployed = parts(&api(&self.terraform.state()).deployments[&id].definition);
        for stage in stages {
            if by_name != Some(stage) {
                caller.move_stage(stage, &id).await;
            }
            self.mean(Intent::Deploy(stage.clone(), deployed.clone()));
        }
        id
    }

    /// A script deploys, fails its smoke test and rolls back.
    pub(super) async fn fail_smoke_test(&mut self) {
        self.is_for_one_stage(100).await;
        let (mut draft, caller) = (self.begin("a release"), self.script.clone());
        let revision = self.next_revision();
        draft
            .edited
            .push(caller.edit_route("/reports", revision).await);
        draft.choose(&self.stages());
        let stage = draft.run.stages[0].clone();
        let good = api(&self.terraform.state()).stages[&stage]
            .deployment_id
            .clone();
        self.deploy(&caller, &draft.run.stages).await;
        self.end(draft);
        pause_ms(&[500, 10_000, 45_000, 200_000]).await;
        self.move_back(&caller, &stage, &good).await;
        if chance(40) {
            pause_ms(&[20_000, 200_000]).await;
            let (mut draft, revision) = (self.begin("the fix"), self.next_revision());
            draft
                .edited
                .push(caller.edit_route("/reports", revision).await);
            self.end(draft);
        }
    }

    /// Anyone takes a stage back to an older deployment, whoever deployed the one that it has.
    pub(super) async fn roll_back(&mut self) {
        let (state, stage) = (self.terraform.state(), pick(&self.stages()));
        let (api, in_state) = (api(&state), &self.deployments_in_state[&stage]);
        let caller = pick(&[&self.script, &self.script, &self.console, &self.terraform]).clone();
        let is_terraform = Rc::ptr_eq(&caller, &self.terraform);
        let mut limit = deployed_at(&state, &stage);
        if is_terraform {
            limit = limit.min(api.deployments[in_state].created);
        }
        let older = api.deployments.values().filter(|it| it.created < limit);
        let Some(target) = older.max_by_key(|it| it.created) else {
            return self.apply(Commit::OneRoute).await;
        };
        self.move_back(&caller, &stage, &target.id).await;
        if is_terraform {
            self.deployments_in_state.insert(stage, target.id.clone());
        }
        if chance(50) {
            pause_ms(&[20_000, 200_000]).await;
            self.apply(pick(&[Commit::EveryRoute, Commit::Comment]))
                .await;
        }
    }

    async fn move_back(&mut self, caller: &Caller, stage: &str, deployment: &str) {
        let mut draft = self.begin("a rollback");
        let from = served(api(&self.terraform.state()), stage);
        caller.move_stage(stage, deployment).await;
        let to = parts(&api(&self.terraform.state()).deployments[deployment].definition);
        self.mean(Intent::Withdraw(stage.into(), from, to));
        draft.abandon();
        self.end(draft);
    }

    /// A stage gets what the stage with the newest deployment has.
    pub(super) async fn promote(&mut self) {
        let state = self.terraform.state();
        let api = api(&state);
        let mut stages = Vec::from_iter(api.stages.values());
        stages.sort_by_key(|stage| deployed_at(&state, &stage.name));
        let (behind, ahead) = (stages[0], stages[stages.len() - 1]);
        if behind.deployment_id == ahead.deployment_id {
            return self.change_route().await;
        }
        let mut draft = self.begin("a promotion");
        self.script
            .move_stage(&behind.name, &ahead.deployment_id)
            .await;
        let (from, to) = (served(api, &behind.name), served(api, &ahead.name));
        self.mean(Intent::Promote(behind.name.clone(), from, to));
        draft.abandon();
        self.end(draft);
    }

    /// A change goes out as a canary, which is then promoted or abandoned.
    pub(super) async fn try_canary(&mut self) {
        self.is_for_one_stage(100).await;
        let (mut draft, caller) = (self.begin("a canary"), self.script.clone());
        let (stage, revision) = (pick(&self.stages()), self.next_revision());
        caller.edit_route("/reports", revision).await;
        let tenth = DeploymentCanarySettings::builder().percent_traffic(10.0);
        let create = caller.deployment().stage_name(&stage);
        let created = create.canary_settings(tenth.build()).send().await;
        let id = created.unwrap().id.unwrap();
        pause_ms(&[1_000, 30_000, 100_000, 400_000]).await;
        let state = self.terraform.state();
        let (main, canary) = (
            served(api(&state), &stage),
            parts(&api(&state).deployments[&id].definition),
        );
        let intent = if chance(50) {
            let mut promotion = patch(pick(&[Op::Copy, Op::Replace]), "/deploymentId", &id);
            if promotion.op == Some(Op::Copy) {
                (promotion.from, promotion.value) =
                    (Some("/canarySettings/deploymentId".into()), None);
            }
            caller.patch_stage(&stage, promotion).await;
            Intent::Deploy(stage.clone(), canary)
        } else {
            Intent::Withdraw(stage.clone(), canary, main)
        };
        caller
            .patch_stage(&stage, patch(Op::Remove, "/canarySettings", ""))
            .await;
        self.mean(intent);
        draft.abandon();
        self.end(draft);
    }

    pub(super) async fn create_stage(&mut self, stage: &str, opted_in_percent: u8) {
        let (user, api) = (&self.terraform.user, self.terraform.api());
        let id = user.deploy(&api, stage).await;
        if chance(opted_in_percent) {
            user.scope_api(&format!("{api}/{stage}"), "repair").await;
        }
        self.deployments_in_state.insert(stage.into(), id);
        let deployed = served(super::facts::api(&self.terraform.state()), stage);
        self.mean(Intent::Deploy(stage.into(), deployed));
    }

    pub(super) async fn recreate_stage(&mut self) {
        let (mut draft, stage) = (self.begin("a new stage"), pick(&self.stages()));
        let delete = self.terraform.user.gateway.delete_stage();
        let delete = delete.rest_api_id(self.terraform.api()).stage_name(&stage);
        delete.send().await.unwrap();
        pause_ms(&[2_500, 90_000]).await;
        self.create_stage(&stage, 60).await;
        draft.abandon();
        self.end(draft);
    }

    pub(super) async fn retag(&mut self) {
        let (mut draft, api) = (self.begin("a new tag"), self.script.api());
        let resource = pick(&[format!("{api}/{}", pick(&self.stages())), api]);
        self.script.user.scope_api(&resource, any_scope_tag()).await;
        draft.abandon();
        self.end(draft);
    }
}
