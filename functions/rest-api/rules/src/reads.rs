//! How much of an API the rules need read, since the quotas are small and shared.

use std::collections::BTreeSet;

use aftercare_rules::{Family, Mode, Second};

pub use crate::decide::deployments_concerned;
use crate::decide::{Context, Trail, api_scope, settling, stage_scope};
use crate::model::{Api, Memory, Stage};

/// The stages that are not `off`. `None` if nothing is judged now, so no definition is needed.
pub fn stages_to_judge(context: &Context<'_>, api: &Api, memory: &Memory) -> Option<Vec<Stage>> {
    let is_ours = |stage: &&Stage| stage_scope(context, api, stage).mode != Mode::Off;
    let ours: Vec<_> = api.stages.iter().filter(is_ours).cloned().collect();
    let is_off =
        api_scope(context, api).mode == Mode::Off || ours.is_empty() && !api.stages.is_empty();
    (!is_off && settling(context, memory).is_none()).then_some(ours)
}

/// Whether a deployment of ours has yet to be read back.
pub fn has_unverified_deployment(memory: &Memory) -> bool {
    memory.deployment.as_ref().is_some_and(|own| !own.verified)
}

/// Whether the deployments that `stages` serve do not tell the whole story.
pub fn needs_all_deployments(api: &Api, stages: &[Stage], memory: &Memory) -> bool {
    let may_have_moved = |stage: &Stage| {
        let served = api.deployments.get(&stage.deployment_id);
        stage.canary.is_some() || served.is_some_and(|d| Second::of(stage.updated) > d.created)
    };
    let own = memory.deployment.as_ref();
    stages.iter().any(may_have_moved)
        || own.is_some_and(|own| api.described_as(&own.description).is_none())
}

/// The deployments that stages are judged from. After a tool's reset, that is the one before.
pub fn bases(
    context: &Context<'_>,
    api: &Api,
    stages: &[Stage],
    memory: &Memory,
) -> BTreeSet<String> {
    let base = |stage: &Stage| {
        let remembered = memory.stages.get(&stage.name)?;
        let trail = Trail::of(context.notes, api, stage, remembered, None)?;
        Some(trail.base.id)
    };
    stages.iter().filter_map(base).collect()
}

/// Whether CloudFormation has changed the API since we last saw its stack at rest.
pub fn stack_acted(context: &Context<'_>, memory: &Memory) -> bool {
    context.notes.iter().any(|note| {
        note.caller.family == Family::CloudFormation
            && note.fact.changes().is_some()
            && Some(note.second()) >= memory.stack_read
    })
}
