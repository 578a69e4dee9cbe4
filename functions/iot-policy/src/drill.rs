//! For `aftercare selftest`: a policy that allows nothing, and whose five slots are filled.

use aftercare_engine::aws::{During, optional};
use aftercare_engine::drill::{Drill, Point, Selftest, Sighting, Throwaway};
use aftercare_rules::{AccountRegion, Error, Result, Settings, Tags};
use async_trait::async_trait;
use aws_sdk_iot::types::Tag;

use crate::{IotPolicy, NOT_FOUND};

const SLOTS: usize = 5;
const DEFAULT_ERROR: Point = Point::new(
    "default-version-error",
    "IoT refuses to delete a default version with one of two known errors",
);

fn document(revision: usize) -> String {
    format!(
        r#"{{"Version": "2012-10-17", "Statement": [{{"Effect": "Deny", "Action": "iot:Publish",
            "Resource": "arn:aws:iot:*:*:topic/revision-{revision}"}}]}}"#
    )
}

#[async_trait(?Send)]
impl Throwaway for IotPolicy {
    fn noun(&self) -> &'static str {
        "IoT policy"
    }

    fn made_with(&self) -> &'static str {
        "CreatePolicy"
    }

    async fn tags_of(&self, name: &str, _: &AccountRegion) -> Result<Tags> {
        Ok(self.identity(name).await?.1)
    }

    async fn remove(&self, name: &str, _: &AccountRegion) -> Result<()> {
        let Some((default, versions)) = optional(self.listed(name).await, NOT_FOUND)? else {
            return Ok(());
        };
        for version in versions.into_keys().filter(|version| *version != default) {
            optional(self.delete_version(name, version).await, NOT_FOUND)?;
        }
        let deleted = self.client.delete_policy().policy_name(name).send().await;
        optional(deleted.during("DeletePolicy"), NOT_FOUND).map(drop)
    }
}

#[async_trait(?Send)]
impl Drill for IotPolicy {
    fn plan(&self, _: &Selftest, _: &Settings) -> String {
        "An IoT policy that allows nothing, and is attached to nothing".into()
    }

    fn points(&self) -> &'static [Point] {
        &[DEFAULT_ERROR]
    }

    async fn set_up(&self, test: &Selftest, _: &Settings) -> Result<String> {
        let mut request = self.client.create_policy().policy_name(&test.name);
        for (key, value) in test.tags() {
            let tag = Tag::builder().key(key).value(value).build();
            request = request.tags(tag.map_err(|error| Error::Input(error.to_string()))?);
        }
        let created = request.policy_document(document(1)).send().await;
        created.during("CreatePolicy").map(|_| test.name.clone())
    }

    async fn spoil(&self, _: &Selftest, name: &str) -> Result<()> {
        for revision in 2..=SLOTS {
            let request = self.client.create_policy_version().policy_name(name);
            let call = request.policy_document(document(revision));
            let call = call.set_as_default(true).send();
            self.pacer.call("CreatePolicyVersion", call).await?;
        }
        Ok(())
    }

    async fn is_sound(&self, _: &Selftest, name: &str) -> Result<bool> {
        Ok(self.listed(name).await?.1.len() < SLOTS)
    }

    async fn probe(&self, _: &Selftest, name: &str, seen: &mut Vec<Sighting>) -> Result<()> {
        let (default, _) = self.listed(name).await?;
        // For their events: a call that changes nothing, and one that fails.
        for version in [default, 99] {
            let request = self.client.set_default_policy_version().policy_name(name);
            let answer = request.policy_version_id(version.to_string()).send().await;
            optional(answer.during("SetDefaultPolicyVersion"), NOT_FOUND)?;
        }
        match self.delete_version(name, default).await {
            Err(error) if error.passes() || error.missing_permission().is_some() => {
                return Err(error);
            }
            answer => {
                seen.push(DEFAULT_ERROR.holds(answer.is_err_and(|it| crate::is_default(&it))))
            }
        }
        Ok(())
    }
}

impl IotPolicy {
    async fn delete_version(&self, name: &str, version: u64) -> Result<()> {
        let request = self.client.delete_policy_version().policy_name(name);
        let call = request.policy_version_id(version.to_string()).send();
        self.pacer.call("DeletePolicyVersion", call).await.map(drop)
    }
}
