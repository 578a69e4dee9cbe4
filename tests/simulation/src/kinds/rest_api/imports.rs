//! Two teams that import their OpenAPI bodies into one API.

use aftercare_tests::policy_document;
use aws_sdk_apigateway::types::PutMode;

use super::calls::Body;
use super::facts::{POLICY, SETTINGS, api};
use super::{Draft, Users};
use crate::{chance, pause_ms, pick};

/// The first team's routes. It always has the first.
pub(super) const ROUTES: [&str; 3] = ["/orders", "/cart", "/search"];
/// The policies of a separate resource. A grant and its revocation bring one back.
pub(super) const OWN_POLICIES: [u64; 2] = [1000, 1001];

/// The first team's Terraform code and state.
pub(super) struct Terraform {
    pub(super) body: Body,
    pub(super) mode: PutMode,
    /// A policy that is a resource of its own.
    pub(super) own_policy: Option<u64>,
    /// The settings that are attributes, which the provider patches in after each import.
    pub(super) settings: Vec<&'static str>,
    /// Up to 6.47, the provider patches the policy that it last read over the imported one.
    pub(super) patches_policy: bool,
    /// Its stages lack `ignore_changes = [deployment_id]`.
    pub(super) resets_stages: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Commit {
    OneRoute,
    EveryRoute,
    DropRoute,
    Policy,
    Typo,
    /// The body changes in nothing that AWS keeps.
    Comment,
}

impl Users {
    pub(super) async fn apply(&mut self, commit: Commit) {
        let is_staged = self.is_for_one_stage(10).await;
        let mut draft = self.begin("a Terraform apply");
        let body = self.commit(commit, &mut draft);
        let caller = self.terraform.clone();
        let read = api(&self.terraform.state()).definition.policy.clone();
        caller.import(&body, self.code.mode.clone()).await;
        pause_ms(&[0, 100, 900]).await;
        if let Some(read) = read.filter(|_| self.code.patches_policy) {
            caller.set_policy(&read.to_string()).await;
        }
        for setting in &self.code.settings {
            if !self.live().contains_key(*setting) {
                caller.set(setting, true).await;
                draft.declared.push((*setting).into());
            }
        }
        if let Some(policy) = self.code.own_policy.filter(|_| draft.edits(POLICY)) {
            caller.set_policy(&policy_document(policy)).await;
        }
        if let Some(revision) = body.policy {
            let meant = format!("\"r{revision}\"");
            draft.run.reverts_policy = self.live().get(POLICY) != Some(&meant);
            if draft.edits(POLICY) {
                draft.run.edits.insert(POLICY.into(), Some(meant));
            }
            draft.declared.push(POLICY.into());
        }
        if is_staged {
            draft.choose(&self.stages());
        }
        if is_staged || chance(20) {
            self.deploy_with_triggers(&draft.run.stages).await;
        } else {
            self.reset_stages().await;
        }
        self.end(draft);
    }

    /// Edits the code, and returns the body to import.
    fn commit(&mut self, commit: Commit, draft: &mut Draft) -> Body {
        let (revision, code) = (self.next_revision(), &mut self.code);
        let (routes, path) = (&mut code.body.routes, pick(&ROUTES[1..]));
        let mut edited = Vec::new();
        match commit {
            Commit::DropRoute if code.mode == PutMode::Overwrite && routes.contains_key(path) => {
                routes.remove(path);
                draft.run.drops_route = true;
                draft.edited.push(format!("GET {path}"));
            }
            Commit::Policy if code.body.policy.is_some() => {
                code.body.policy = Some(revision);
                draft.edited.push(POLICY.into());
            }
            Commit::Policy if code.own_policy.is_some() => {
                code.own_policy = code.own_policy.map(|policy| policy ^ 1);
                draft.edited.push(POLICY.into());
            }
            Commit::Comment => {}
            Commit::Typo => edited.push(ROUTES[0].to_owned()),
            Commit::EveryRoute => edited.extend(routes.keys().cloned()),
            _ => edited.push(pick(&ROUTES).to_owned()),
        }
        for path in edited {
            draft.edited.push(format!("GET {path}"));
            routes.insert(path, revision);
        }
        draft
            .declared
            .extend(routes.keys().map(|path| format!("GET {path}")));
        let typo = (commit == Commit::Typo).then(|| path.to_owned());
        draft.run.is_ordinary &= typo.is_none();
        Body {
            typo,
            ..code.body.clone()
        }
    }

    async fn deploy_with_triggers(&mut self, stages: &[String]) {
        pause_ms(&[100, 2_500]).await;
        let id = self.deploy(&self.terraform.clone(), stages).await;
        for stage in stages {
            self.deployments_in_state.insert(stage.clone(), id.clone());
        }
    }

    /// The provider puts each stage back on the deployment in its state. Nobody means that.
    async fn reset_stages(&self) {
        for (stage, id) in &self.deployments_in_state {
            let is_moved = api(&self.terraform.state()).stages[stage].deployment_id != *id;
            if is_moved && self.code.resets_stages {
                self.terraform.move_stage(stage, id).await;
            }
        }
    }

    pub(super) async fn apply_unchanged(&mut self) {
        let mut draft = self.begin("an apply with no change");
        draft.run.is_ordinary = false;
        self.reset_stages().await;
        self.end(draft);
    }

    /// The first team adds or removes an attribute, with no import.
    pub(super) async fn switch_setting(&mut self) {
        let (mut draft, setting) = (self.begin("a change of setting"), pick(&SETTINGS));
        let is_on = !self.live().contains_key(setting);
        self.code.settings.retain(|known| *known != setting);
        // What a script sets, the next overwriting import wipes.
        if chance(50) {
            self.terraform.set(setting, is_on).await;
            self.code.settings.extend(is_on.then_some(setting));
            self.reset_stages().await;
        } else {
            self.script.set(setting, is_on).await;
        }
        draft.edited.push(setting.into());
        self.end(draft);
    }

    /// The policy's owner sets or removes it, where no body has one.
    pub(super) async fn patch_policy(&mut self) {
        if self.code.body.policy.is_some() {
            return self.apply(Commit::Policy).await;
        }
        let mut draft = self.begin("a patch of the policy");
        self.code.own_policy = chance(70).then(|| pick(&OWN_POLICIES));
        let policy = self.code.own_policy.map(policy_document);
        self.script.set_policy(&policy.unwrap_or_default()).await;
        draft.edited.push(POLICY.into());
        self.end(draft);
    }

    /// The second team knows only its own route. If it overwrites, all else is lost by accident.
    pub(super) async fn import_second_body(&mut self) {
        let mut draft = self.begin("the second team's import");
        let routes = [("/billing".to_owned(), self.next_revision())].into();
        let mode = if chance(75) {
            PutMode::Merge
        } else {
            PutMode::Overwrite
        };
        self.team
            .import(
                &Body {
                    routes,
                    ..Body::default()
                },
                mode,
            )
            .await;
        draft.edited.push("GET /billing".into());
        draft.declared.clone_from(&draft.edited);
        self.end(draft);
    }
}

impl Draft {
    fn edits(&self, part: &str) -> bool {
        self.edited.iter().any(|edited| edited == part)
    }
}
