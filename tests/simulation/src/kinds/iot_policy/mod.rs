//! Those who update an IoT policy.

mod checks;

use aftercare_iot_policy::IotPolicy;
use aftercare_sandbox::{ACCOUNT, Agent, Quirks, REGION, Sandbox, State};
use aftercare_tests::policy_document;
use anyhow::Result;
use aws_sdk_iot::Client;
use aws_sdk_iot::types::Tag;

use super::any_scope_tag;
use crate::act::Act;
use crate::history::{History, Resource};
use crate::{Scenario, Tally, chance, pause_ms, pick};

const NAME: &str = "fleet";
const KEEP: &str = "AFTERCARE_IOT_POLICY_KEEP_VERSIONS";
const REPAIR: &str = "AFTERCARE_IOT_POLICY_REPAIR";

/// Their calls may fail, since Aftercare writes too. They carry on regardless.
pub(crate) struct Users {
    name: String,
    aws: Sandbox,
    iot: Client,
    stack: Client,
    revision: u64,
}

impl Scenario for Users {
    type Kind = IotPolicy;

    fn variables() -> Vec<(&'static str, String)> {
        vec![
            (KEEP, pick(&["4", "4", "3", "2"]).into()),
            (REPAIR, if chance(85) { "*" } else { "" }.into()),
        ]
    }

    fn quirks(common: Quirks) -> Quirks {
        Quirks {
            equal_iot_dates: chance(25),
            iot_delete_conflict: chance(50),
            ..common
        }
    }

    async fn set_up(aws: &Sandbox, suffix: &str) -> Self {
        let mut users = Self {
            name: format!("{NAME}{suffix}"),
            aws: aws.clone(),
            iot: Client::new(&aws.config("pipeline")),
            stack: Client::new(&aws.config_as("stack", Agent::CloudFormation)),
            revision: 0,
        };
        users.create().await;
        users
    }

    async fn act(&mut self) {
        match fastrand::u8(..23) + u8::from(chance(10)) {
            // An old provider, or a script: one try.
            0..5 => drop(self.update(true).await),
            5..8 => {
                for _ in 0..fastrand::u8(2..4) {
                    self.update(true).await;
                    pause_ms(&[0, 400]).await;
                }
            }
            8..11 => self.update_and_retry().await,
            11..13 => drop(self.update(false).await),
            13..16 => self.roll_back().await,
            16 => self.tag("aftercare", any_scope_tag()).await,
            17 | 18 => {
                let pins = self.versions().into_iter().filter(|_| chance(60));
                self.tag("aftercare:pin", &Vec::from_iter(pins).join(" "))
                    .await;
            }
            19 | 20 => {
                let malformed = self.iot.create_policy_version().policy_name(&self.name);
                let _ = malformed.policy_document("{").send().await;
            }
            // A stack that fails says so itself.
            21 => {
                self.revision += 1;
                let update = self.stack.create_policy_version().policy_name(&self.name);
                let update = update.policy_document(policy_document(self.revision));
                let _ = update.set_as_default(true).send().await;
            }
            22 => self.recreate().await,
            // A pipeline that has got into a loop.
            _ => {
                for _ in 0..25 {
                    self.update_and_retry().await;
                }
            }
        }
    }

    fn into_resource(self) -> Resource {
        Resource::known_as(self.name, NAME)
    }

    fn names(state: &State) -> Vec<String> {
        state.policies.keys().cloned().collect()
    }

    fn check_write(act: &Act<'_>) -> Result<()> {
        checks::write(act)
    }

    fn step_of(act: &Act<'_>) -> (&'static str, Option<String>) {
        match checks::deleted(act) {
            Some(version) => ("delete-version", Some(version.to_string())),
            None => ("restore-version", None),
        }
    }

    fn check_end(history: &History, _: &mut Tally) -> Result<()> {
        checks::end(history)
    }
}

impl Users {
    fn versions(&self) -> Vec<String> {
        let state = self.aws.state();
        Vec::from_iter(
            state.policies[&self.name]
                .versions
                .keys()
                .map(u64::to_string),
        )
    }

    fn spare_versions(&self) -> Vec<String> {
        let default = self.aws.state().policies[&self.name]
            .default_version
            .to_string();
        Vec::from_iter(self.versions().into_iter().filter(|id| *id != default))
    }

    async fn create(&mut self) {
        self.revision += 1;
        let create = self.iot.create_policy().policy_name(&self.name);
        let _ = create
            .policy_document(policy_document(self.revision))
            .send()
            .await;
        for _ in 0..fastrand::u8(1..5) {
            self.update(true).await;
        }
    }

    async fn update(&mut self, as_default: bool) -> bool {
        self.revision += 1;
        let update = self.iot.create_policy_version().policy_name(&self.name);
        let update = update.policy_document(policy_document(self.revision));
        update.set_as_default(as_default).send().await.is_ok()
    }

    /// Terraform from 5.26 retries within 50 ms, and CloudFormation within seconds.
    async fn update_and_retry(&mut self) {
        if !self.update(true).await {
            pause_ms(&[0, 0, 1_500, 8_000]).await;
            if let Some(oldest) = self.spare_versions().first() {
                self.delete_version(oldest).await;
            }
            self.revision -= 1;
            self.update(true).await;
        }
    }

    async fn delete_version(&self, id: &str) {
        let delete = self.iot.delete_policy_version().policy_name(&self.name);
        let _ = delete.policy_version_id(id).send().await;
    }

    async fn roll_back(&self) {
        let set = self
            .iot
            .set_default_policy_version()
            .policy_name(&self.name);
        let _ = set.policy_version_id(pick(&self.versions())).send().await;
    }

    async fn tag(&self, key: &str, value: &str) {
        let arn = format!("arn:aws:iot:{REGION}:{ACCOUNT}:policy/{}", self.name);
        let tag = Tag::builder().key(key).value(value).build().unwrap();
        let _ = self
            .iot
            .tag_resource()
            .resource_arn(arn)
            .tags(tag)
            .send()
            .await;
    }

    async fn recreate(&mut self) {
        for id in self.spare_versions() {
            self.delete_version(&id).await;
        }
        if self
            .iot
            .delete_policy()
            .policy_name(&self.name)
            .send()
            .await
            .is_ok()
        {
            pause_ms(&[0, 2_000, 90_000]).await;
            self.create().await;
        }
    }
}
