//! The plans that wipe a bucket's replication, or fight over it.

use aftercare_rules::plan::{
    Action, Conflict, InPlan, Plan, Resource, SECOND_OWNER, Sides, Tool, UNKNOWN, is_blank,
};

const REPLICATION: &str = "replication";
const INLINE_REPLICATION: &[&str] = &[
    "replication_configuration",
    "replicationConfiguration",
    "replicationConfigurations",
];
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
        owners.contains(&of).then_some((REPLICATION, &["bucket"]))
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
            ("s3bucket" | "s3bucketv2", Action::Create | Action::Update) => bucket(resource, plan),
            _ => None,
        }
    }
}

fn bucket<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    let sides = Sides::of(resource);
    let [recorded, live, wanted] =
        [&sides.recorded, &sides.live, &sides.wanted].map(|side| side.value(INLINE_REPLICATION));
    // Terraform leaves out what is unknown, and Pulumi what is not declared.
    let is_unknown = wanted
        .as_ref()
        .map_or(resource.kind.tool == Tool::Terraform, |new| new == UNKNOWN);
    let [recorded, live, wanted] =
        [recorded, live, wanted].map(|side| side.filter(|value| !is_blank(value)));
    let mut spellings = INLINE_REPLICATION.iter();
    let is_touched =
        resource.named.is_empty() || spellings.any(|name| resource.named.contains(*name));
    if is_unknown || live == wanted || !is_touched {
        return None;
    }
    let name = (sides.live.text(&["bucket", "id"])).or_else(|| sides.wanted.text(&["bucket"]));
    let owners = name.and_then(|name| plan.owners.get(&(REPLICATION, name)));
    Some(match (owners, wanted) {
        (Some(owners), Some(_)) => (SECOND_OWNER, owners.first()?.address),
        (Some(owners), None) => (REPLICATION_WIPE, owners.first()?.address),
        (None, None) if recorded.is_none() => (REPLICATION_WIPE, "something else"),
        (None, _) => return None,
    })
}
