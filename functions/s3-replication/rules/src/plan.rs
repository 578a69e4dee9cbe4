//! The plans that wipe a bucket's replication, or fight over it.

use aftercare_rules::plan::{Action, Conflict, InPlan, Inline, Plan, Resource, Sides};

const REPLICATION: Inline = Inline {
    setting: "replication",
    spellings: &[
        "replication_configuration",
        "replicationConfiguration",
        "replicationConfigurations",
    ],
    wipe: REPLICATION_WIPE,
};
const REPLICATION_WIPE: Conflict = Conflict {
    code: "replication-wipe",
    summary: "This update deletes the bucket's replication, which was written by {}.",
    advice: "On the bucket, set `ignore_changes = [replication_configuration]` (Pulumi: `ignoreChanges: [\"replicationConfiguration\"]`).",
};

pub(crate) struct Planned;

impl InPlan for Planned {
    fn setting(&self, of: &str) -> Option<(&'static str, &'static [&'static str])> {
        let owners = [
            "s3bucketreplicationconfiguration",
            "s3bucketreplicationconfig",
        ];
        owners
            .contains(&of)
            .then_some((REPLICATION.setting, &["bucket"]))
    }

    fn conflicts(&self) -> &'static [Conflict] {
        &[REPLICATION_WIPE]
    }

    fn conflict<'a>(
        &self,
        resource: &Resource<'_>,
        plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str)> {
        match (resource.kind.aws()?, resource.action) {
            ("s3bucket" | "s3bucketv2", Action::Create | Action::Update) => {
                REPLICATION.conflict(resource, &Sides::of(resource), plan)
            }
            _ => None,
        }
    }
}
