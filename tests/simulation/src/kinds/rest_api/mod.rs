//! Those who change and deploy a REST API. Each says what they mean each stage to serve.

mod calls;
mod edits;
mod end;
mod facts;
mod imports;
mod intent;
mod lookalikes;
mod only_meant;
mod ordinary;
mod releases;
mod writes;

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use aftercare_rest_api::RestApi;
use aftercare_sandbox::{Agent, ImportPolicy, Quirks, Sandbox, State};
use aftercare_tests::{User, policy_document};
use anyhow::Result;
use aws_sdk_apigateway::types::PutMode;
use jiff::Timestamp;
use tokio::time::sleep;

pub(crate) use intent::Intent;

use self::calls::{Body, Caller};
use self::facts::{POLICY, Parts, SETTINGS, differences};
use self::imports::{Commit, OWN_POLICIES, ROUTES, Terraform};
use self::intent::Run;
use crate::act::Act;
use crate::history::{History, Resource};
use crate::{Scenario, Tally, chance, pause_ms, pick};

const CONSOLE: &str = "person";
/// Runs this far apart can be told from each other.
const APART: Duration = Duration::from_secs(70);

pub(crate) struct Users {
    aws: Sandbox,
    terraform: Rc<Caller>,
    script: Rc<Caller>,
    /// A second team, on Pulumi.
    team: Rc<Caller>,
    console: Rc<Caller>,
    /// The stack that owns the API, if one does.
    stack: Option<Rc<Caller>>,
    stack_name: String,
    code: Terraform,
    /// By stage.
    deployments_in_state: BTreeMap<String, String>,
    unfinished: Option<edits::Unfinished>,
    revision: u64,
    intents: Vec<(Timestamp, Intent)>,
}

/// A run that is under way.
struct Draft {
    run: Run,
    before: Parts,
    /// The parts that its author changes on purpose.
    edited: Vec<String>,
    /// The parts that its author's code has.
    declared: Vec<String>,
}

impl Scenario for Users {
    type Kind = RestApi;

    const CALM_PERCENT: u8 = 40;
    const SET_UP_SEEN_PERCENT: u8 = 50;

    fn variables() -> Vec<(&'static str, String)> {
        Vec::new()
    }

    fn quirks(common: Quirks) -> Quirks {
        use ImportPolicy::{Absent, Escaped, Masked, Plain};
        Quirks {
            import_policy: pick(&[Escaped, Escaped, Escaped, Plain, Masked, Absent]),
            import_takes: Duration::from_secs(pick(&[0, 0, 2])),
            import_renews_ids: chance(50),
            tagging_updates_stage: chance(50),
            ..common
        }
    }

    async fn set_up(aws: &Sandbox, suffix: &str) -> Self {
        let body = Body {
            routes: ROUTES[..2].iter().map(|path| ((*path).into(), 1)).collect(),
            policy: chance(45).then_some(1),
            typo: None,
            has_responses: chance(25),
        };
        let (began, creator) = (aws.now(), User::with(aws, "pipeline", Agent::Terraform));
        let created = creator
            .gateway
            .import_rest_api()
            .body(body.to_blob())
            .send()
            .await;
        let api = created.unwrap().id.unwrap();
        let caller = |name, agent| Rc::new(Caller::new(aws, &api, name, agent));
        let mut users = Self {
            stack_name: format!("shop{suffix}"),
            aws: aws.clone(),
            terraform: caller("pipeline", Agent::Terraform),
            // One role may run both the tool and the scripts around it.
            script: caller(
                pick(&["pipeline", "script"]),
                pick(&[Agent::AwsCli, Agent::Boto3]),
            ),
            team: caller("team", Agent::Pulumi),
            console: caller(CONSOLE, Agent::Console),
            stack: chance(30).then(|| caller("stack", Agent::CloudFormation)),
            code: Terraform {
                own_policy: (body.policy.is_none() && chance(60)).then_some(OWN_POLICIES[0]),
                body,
                mode: if chance(65) {
                    PutMode::Overwrite
                } else {
                    PutMode::Merge
                },
                settings: Vec::new(),
                patches_policy: chance(75),
                resets_stages: chance(50),
            },
            deployments_in_state: BTreeMap::new(),
            unfinished: None,
            revision: 1,
            intents: Vec::new(),
        };
        users.finish_api(began).await;
        users.create_stage("prod", 95).await;
        if chance(45) {
            users.create_stage("test", 75).await;
            for number in 0..if chance(12) { 6 } else { 0 } {
                users.create_stage(&format!("team{number}"), 75).await;
            }
        }
        users
    }

    async fn act(&mut self) {
        match fastrand::u8(..48) {
            0..8 => self.apply(Commit::OneRoute).await,
            8..12 => self.apply(Commit::Policy).await,
            12 | 13 => self.apply(Commit::DropRoute).await,
            14 => self.apply(Commit::Typo).await,
            15 => self.apply(Commit::Comment).await,
            16 => self.apply_unchanged().await,
            17 | 18 => self.switch_setting().await,
            19 => self.patch_policy().await,
            20..23 => self.import_second_body().await,
            23..28 => self.change_route().await,
            28 if chance(40) => self.add_many_routes().await,
            28 => self.finish().await,
            29..32 => {
                self.die().await;
                if chance(50) {
                    pause_ms(&[10_000, 200_000]).await;
                    self.finish().await;
                }
            }
            32 | 33 => self.use_console().await,
            34..38 => self.update_stack().await,
            38 | 39 => self.fail_smoke_test().await,
            40..43 => self.roll_back().await,
            43 => self.promote().await,
            44..47 => self.try_canary().await,
            _ if chance(50) => self.retag().await,
            _ => self.recreate_stage().await,
        }
    }

    fn into_resource(self) -> Resource {
        let id = self.terraform.api();
        Resource {
            intents: self.intents,
            ..Resource::known_as(id.clone(), &id)
        }
    }

    fn names(state: &State) -> Vec<String> {
        let api = pick(&Vec::from_iter(state.apis.values()));
        let stages = api.stages.keys().map(|stage| format!("{}/{stage}", api.id));
        stages.chain([api.id.clone()]).collect()
    }

    fn check_write(act: &Act<'_>) -> Result<()> {
        writes::check(act)?;
        only_meant::check(act)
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

    fn check_end(history: &History, tally: &mut Tally) -> Result<()> {
        ordinary::check(history, tally)?;
        end::check(history)
    }
}

impl Users {
    async fn finish_api(&mut self, began: Timestamp) {
        let caller = &self.terraform;
        if let Some(policy) = self.code.own_policy {
            caller.set_policy(&policy_document(policy)).await;
        }
        if chance(25) {
            let setting = pick(&SETTINGS);
            caller.set(setting, true).await;
            self.code.settings.extend(chance(50).then_some(setting));
        }
        if chance(80) {
            caller.user.scope_api(&caller.api(), "repair").await;
        }
        if self.stack.is_some() {
            self.aws.put_api_in_stack(&caller.api(), &self.stack_name);
        }
        let edits = [(POLICY.into(), self.live().remove(POLICY))].into();
        let name = "the set-up";
        self.mean(Intent::Run(Run {
            name,
            began,
            edits,
            ..Run::default()
        }));
        pause_ms(&[200, 3_000]).await;
    }

    fn live(&self) -> Parts {
        facts::live(&self.terraform.state())
    }

    fn stages(&self) -> Vec<String> {
        self.deployments_in_state.keys().cloned().collect()
    }

    fn next_revision(&mut self) -> u64 {
        self.revision += 1;
        self.revision
    }

    fn mean(&mut self, intent: Intent) {
        self.intents.push((self.aws.now(), intent));
    }

    /// Whether a run is for one stage only. Such a run waits until the last one is well over, since
    /// one caller's calls within a minute are one run, which would have deployed to both.
    async fn is_for_one_stage(&self, percent: u8) -> bool {
        let is_staged = chance(percent);
        let last = self
            .intents
            .last()
            .map(|(at, _)| *at + APART)
            .unwrap_or_default();
        if is_staged && self.stages().len() > 1 {
            sleep(
                last.duration_since(self.aws.now())
                    .try_into()
                    .unwrap_or_default(),
            )
            .await;
        }
        is_staged
    }

    /// A run is ordinary, and for every stage, until it says otherwise.
    fn begin(&self, name: &'static str) -> Draft {
        Draft {
            run: Run {
                name,
                began: self.aws.now(),
                stages: self.stages(),
                is_ordinary: true,
                ..Run::default()
            },
            before: self.live(),
            edited: Vec::new(),
            declared: Vec::new(),
        }
    }

    fn end(&mut self, draft: Draft) {
        let (mut run, after) = (draft.run, self.live());
        for part in draft.edited {
            let value = after.get(&part).cloned();
            let is_rebuilt = value.is_none() || draft.declared.contains(&part);
            if let Some(old) = draft
                .before
                .get(&part)
                .filter(|_| !is_rebuilt && part.starts_with("GET"))
            {
                run.built_on.insert(part.clone(), old.clone());
            }
            run.edits.entry(part).or_insert(value);
        }
        for part in differences(&draft.before, &after) {
            run.changed.insert(part.clone());
            match after.get(part).filter(|_| draft.declared.contains(part)) {
                _ if run.edits.contains_key(part) => {}
                Some(value) => drop(run.corrections.insert(part.clone(), value.clone())),
                None => run.is_ordinary = false,
            }
        }
        self.mean(Intent::Run(run));
    }
}

impl Draft {
    /// Its edits are for one of `stages` only.
    fn choose(&mut self, stages: &[String]) {
        self.run.stages = vec![pick(stages)];
        self.run.is_ordinary &= stages.len() == 1;
    }

    /// It leaves nothing that is meant to go out by itself.
    fn abandon(&mut self) {
        self.run.stages.clear();
        self.run.is_ordinary = false;
    }
}
