//! Those who update an SSM document.

mod checks;

use std::time::Duration;

use aftercare_sandbox::{Agent, Quirks, Sandbox, State};
use aftercare_ssm_document::SsmDocument;
use aftercare_tests::User;
use anyhow::Result;

use super::any_scope_tag;
use crate::act::Act;
use crate::history::{History, Resource};
use crate::{Scenario, Tally, chance, pause_ms, pick};

const NAME: &str = "runbook";
const BY_NAME: &str = "runbook,runbook-2";
const REPAIR: &str = "AFTERCARE_SSM_DOCUMENT_REPAIR";

pub(crate) struct Users {
    name: String,
    aws: Sandbox,
    pipeline: User,
    person: User,
    console: User,
    revision: u64,
}

impl Scenario for Users {
    type Kind = SsmDocument;

    fn variables() -> Vec<(&'static str, String)> {
        vec![(REPAIR, pick(&["*", "*", BY_NAME, BY_NAME, ""]).into())]
    }

    fn quirks(common: Quirks) -> Quirks {
        Quirks {
            ssm_updating_for: Duration::from_secs(pick(&[0, 0, 0, 3, 90])),
            ssm_updates_fail: chance(5),
            ssm_duplicates_any_version: chance(50),
            ..common
        }
    }

    async fn set_up(aws: &Sandbox, suffix: &str) -> Self {
        let mut users = Self {
            name: format!("{NAME}{suffix}"),
            aws: aws.clone(),
            pipeline: User::new(aws, "pipeline"),
            person: User::new(aws, "person"),
            console: User::with(aws, "console", Agent::Console),
            revision: 1,
        };
        users.create().await;
        users
    }

    async fn act(&mut self) {
        match fastrand::u8(..23) {
            // A script, or an old provider.
            0..6 => drop(self.update().await),
            6..8 => {
                for _ in 0..fastrand::u8(2..4) {
                    self.update().await;
                    pause_ms(&[0, 400]).await;
                }
            }
            // Terraform promotes at once, and CloudFormation after a while.
            8..11 => {
                let version = self.update().await;
                pause_ms(&[0, 0, 1_500, 15_000]).await;
                self.set_default(&self.pipeline, version).await;
            }
            11..15 => {
                let version = fastrand::u64(1..=self.latest());
                self.set_default(&self.person, version).await;
            }
            15 | 16 => {
                self.pipeline.botch_document_update(&self.name).await;
                if chance(40) {
                    pause_ms(&[0, 1_500, 30_000]).await;
                    self.update().await;
                }
            }
            17 => {
                self.person
                    .scope_document(&self.name, any_scope_tag())
                    .await
            }
            18 => {
                let version = self.update().await;
                let review = pick(&["PENDING", "REJECTED", "APPROVED"]);
                self.aws.set_review_status(&self.name, version, review);
            }
            19 | 20 => {
                self.revision += 1;
                self.console
                    .update_document(&self.name, self.revision)
                    .await;
            }
            21 => self.console.botch_document_update(&self.name).await,
            _ => {
                self.pipeline.delete_document(&self.name).await;
                pause_ms(&[0, 2_000, 90_000]).await;
                self.create().await;
            }
        }
    }

    fn into_resource(self) -> Resource {
        Resource::known_as(self.name, NAME)
    }

    fn names(state: &State) -> Vec<String> {
        state.documents.keys().cloned().collect()
    }

    fn check_write(act: &Act<'_>) -> Result<()> {
        checks::write(act)
    }

    fn step_of(act: &Act<'_>) -> (&'static str, Option<String>) {
        let default = act.write.after.documents[NAME].default_version;
        ("set-default-version", Some(default.to_string()))
    }

    fn check_end(history: &History, _: &mut Tally) -> Result<()> {
        checks::end(history)
    }
}

impl Users {
    fn latest(&self) -> u64 {
        self.aws.state().documents[&self.name].latest_version()
    }

    async fn create(&mut self) {
        let rare = pick(&["Session", "ApplicationConfiguration"]);
        let usual = pick(&["Command", "Automation"]);
        let document_type = if chance(15) { rare } else { usual };
        self.pipeline
            .create_document(&self.name, document_type)
            .await;
        // A recreated document often gets its predecessor's contents again.
        if chance(50) {
            self.revision = 1;
        }
        if chance(30) {
            self.update().await;
        }
    }

    async fn update(&mut self) -> u64 {
        self.revision += 1;
        self.pipeline
            .update_document(&self.name, self.revision)
            .await;
        self.latest()
    }

    /// AWS refuses a version that is not active.
    async fn set_default(&self, user: &User, version: u64) {
        let set = user.ssm.update_document_default_version().name(&self.name);
        let _ = set.document_version(version.to_string()).send().await;
    }
}
