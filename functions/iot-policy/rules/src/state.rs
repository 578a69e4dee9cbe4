//! How Terraform and Pulumi declare a policy.

use aftercare_rules::Rules;
use aftercare_rules::plan::{Computed, InPlan};
use aftercare_rules::state::{Claim, InState, Knows, Problem, Resource, ResourceType, unusable};

use crate::IotPolicyRules;

const POLICY: &[&str] = &["policy", "policy_document"];

pub(crate) struct Declared;

impl InState for Declared {
    fn types(&self) -> &'static [ResourceType] {
        &[ResourceType {
            terraform: "aws_iot_policy",
            pulumi: &["aws:iot/policy:Policy", "aws-native:iot:Policy"],
            content: POLICY,
            inline: None,
            part_of: &[],
        }]
    }

    fn claim(&self, owner: &Resource, _: &[&Resource]) -> Result<Claim, Problem> {
        let policy = owner.declared().any(POLICY).required()?;
        let content = IotPolicyRules::content_of(&policy).map_err(unusable)?;
        let knows = Knows::Version {
            in_force: owner.seen.get("default_version_id").parsed(),
            latest: None,
            hash: None,
            created: None,
        };
        Ok(Claim::new(content, knows))
    }
}

impl InPlan for Declared {
    fn computed(&self, of: &str) -> Option<Computed> {
        (of == "iotpolicy").then_some((&["default_version_id"], ["default_version_id"; 2]))
    }
}
