//! Those who set and wipe a bucket's replication.

mod checks;

use aftercare_s3_replication::S3Replication;
use aftercare_sandbox::{Agent, Quirks, Sandbox, State};
use aftercare_tests::{REPLICATION_ROLE, User};
use anyhow::Result;

use super::any_scope_tag;
use crate::act::Act;
use crate::history::{History, Resource};
use crate::{Scenario, Tally, chance, pause_ms, pick};

const NAME: &str = "orders";
const REPAIR: &str = "AFTERCARE_S3_REPLICATION_REPAIR";
const ROLES: &str = "AFTERCARE_S3_REPLICATION_ROLES";

pub(crate) struct Users {
    name: String,
    pipeline: User,
    /// Whoever removes the replication and means it.
    person: User,
    /// The ids of the rules that the pipeline declares.
    rules: Vec<String>,
    last_rule: u32,
}

impl Scenario for Users {
    type Kind = S3Replication;

    fn variables() -> Vec<(&'static str, String)> {
        let other = format!("{REPLICATION_ROLE}-other");
        vec![
            (REPAIR, if chance(85) { "*" } else { "" }.into()),
            (
                ROLES,
                if chance(92) { REPLICATION_ROLE } else { &other }.into(),
            ),
        ]
    }

    fn quirks(common: Quirks) -> Quirks {
        Quirks {
            verbatim_xml: chance(25),
            ..common
        }
    }

    async fn set_up(aws: &Sandbox, suffix: &str) -> Self {
        let tool = pick(&[Agent::Terraform, Agent::Pulumi]);
        let other = pick(&[Agent::Console, Agent::AwsCli, Agent::CloudFormation]);
        let mut users = Self {
            name: format!("{NAME}{suffix}"),
            pipeline: User::with(aws, "pipeline", tool),
            person: User::with(aws, "person", other),
            rules: Vec::new(),
            last_rule: 0,
        };
        users.create(90).await;
        users
    }

    async fn act(&mut self) {
        match fastrand::u8(..24) {
            0..7 => self.pipeline.wipe_replication(&self.name).await,
            // The bucket's resource wipes it, and the other resource puts it back in the same apply.
            7..10 => {
                self.pipeline.wipe_replication(&self.name).await;
                pause_ms(&[0, 300, 3_000, 40_000]).await;
                self.put().await;
            }
            10..13 => self.add_rule().await,
            // A second resource that owns the same setting.
            13 | 14 => {
                self.rules.clear();
                self.add_rule().await;
            }
            15 => self.put().await,
            // A tool that wipes it whenever it is back.
            16 => {
                for _ in 0..4 {
                    self.pipeline.wipe_replication(&self.name).await;
                    pause_ms(&[70_000, 100_000]).await;
                }
            }
            17 => {
                self.pipeline
                    .scope_bucket(&self.name, any_scope_tag())
                    .await
            }
            18 | 19 => self.person.wipe_replication(&self.name).await,
            20 | 21 => {
                self.pipeline.botch_replication(&self.name).await;
                if chance(40) {
                    pause_ms(&[1_500, 30_000]).await;
                    self.put().await;
                }
            }
            _ => {
                self.pipeline.delete_bucket(&self.name).await;
                pause_ms(&[1_000, 2_000, 90_000]).await;
                self.create(40).await;
            }
        }
    }

    fn into_resource(self) -> Resource {
        Resource::known_as(self.name, NAME)
    }

    fn names(state: &State) -> Vec<String> {
        state.buckets.keys().cloned().collect()
    }

    fn check_write(act: &Act<'_>) -> Result<()> {
        checks::write(act)
    }

    fn step_of(act: &Act<'_>) -> (&'static str, Option<String>) {
        match act.write.after.buckets[NAME].replication {
            Some(_) => ("put-replication", None),
            None => ("delete-replication", None),
        }
    }

    fn check_end(history: &History, _: &mut Tally) -> Result<()> {
        checks::end(history)
    }
}

impl Users {
    async fn create(&mut self, replicated_percent: u8) {
        self.pipeline.create_bucket(&self.name).await;
        self.rules.clear();
        if chance(replicated_percent) {
            self.add_rule().await;
        }
    }

    async fn add_rule(&mut self) {
        self.last_rule += 1;
        self.rules.push(format!("rule-{}", self.last_rule));
        self.put().await;
    }

    async fn put(&self) {
        let ids = Vec::from_iter(self.rules.iter().map(String::as_str));
        if !ids.is_empty() {
            self.pipeline.replicate(&self.name, &ids).await;
        }
    }
}
