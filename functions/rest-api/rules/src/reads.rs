//! How much of an API the rules need read, since the quotas are small and shared.

use std::collections::BTreeSet;
use std::time::Duration;

use aftercare_rules::{Family, Mode, Second, later};

pub use crate::decide::deployments_concerned;
pub use crate::decide::quiet::waits_for_a_stack;
use crate::decide::quiet::{has_stack_finished, settling};
use crate::decide::{Context, Trail, api_scope, last_write, stage_scope};
use crate::model::{Api, Memory, Stage};

/// A change waits for this many exports of deployments that came before our first look.
const EARLY_EXPORTS: usize = 8;
const EXPORT_LAG: Duration = Duration::from_secs(10);

/// The stages that are not `off`. `None` if nothing is judged now, so no definition is needed.
pub fn stages_to_judge(context: &Context<'_>, api: &Api, memory: &Memory) -> Option<Vec<Stage>> {
    let is_ours = |stage: &&Stage| stage_scope(context, api, stage).mode != Mode::Off;
    let ours: Vec<_> = api.stages.iter().filter(is_ours).cloned().collect();
    let is_off =
        api_scope(context, api).mode == Mode::Off || ours.is_empty() && !api.stages.is_empty();
    let is_quiet = settling(context, memory).is_none() || has_stack_finished(context, api, memory);
    (!is_off && is_quiet).then_some(ours)
}

/// Whether all that has happened since `before` is that stages went to our verified deployment.
/// That cannot change, so the next stage follows with no new read of the definition.
pub fn only_our_moves_since(before: &Api, api: &Api, memory: &Memory) -> bool {
    let own = memory.deployment.as_ref().filter(|own| own.verified);
    let Some(own) = own.and_then(|own| before.described_as(&own.description)) else {
        return false;
    };
    let is_expected = |(old, new): (&Stage, &Stage)| {
        let moved = Stage {
            deployment_id: own.id.clone(),
            updated: new.updated,
            ..old.clone()
        };
        old == new || moved == *new && old.deployment_id != own.id
    };
    before.definition.is_some()
        && (&before.name, &before.tags, &before.policy) == (&api.name, &api.tags, &api.policy)
        && before.stages.len() == api.stages.len()
        && before.stages.iter().zip(&api.stages).all(is_expected)
}

/// One stage for each deployment of another's that has not been compared with its export. After a
/// change that has most likely left the stage behind, that is left to a sweep, unless only an
/// export can tell what the deployment has: it came before our first look, or in a change's second.
pub fn stages_to_export<'a>(
    context: &Context<'_>,
    api: &Api,
    stages: &'a [Stage],
    memory: &Memory,
) -> Vec<&'a Stage> {
    let (changed, mut asked) = (last_write(context, memory), BTreeSet::new());
    let has_a_tie = |created: Second| {
        let changes = context.notes.iter().filter_map(|note| note.fact.changes());
        let mut seconds = changes.flat_map(|changes| changes.done.values().flatten());
        seconds.any(|second| second.is_at_or_just_after(created))
    };
    let early = early_deployments(api, stages, memory);
    let is_awaited = |stage: &Stage| {
        let served = api.deployments.get(&stage.deployment_id);
        served.is_some_and(|it| early.contains(&&*it.id) && changed >= Some(it.created))
    };
    let is_wanted = |stage: &&'a Stage| {
        let served = api.deployments.get(&stage.deployment_id);
        served.is_some_and(|served| {
            served.own_definition().is_none()
                && (!memory.exports.contains_key(&served.id)
                    || memory.lagging_exports.contains(&served.id) && !export_may_lag(context, stage))
                && (context.sweep
                    || context.read_only
                    || changed.is_none_or(|at| at.may_precede(served.created))
                    || early.contains(&&*served.id) && !has_unverified_deployment(memory)
                    || has_a_tie(served.created))
        })
            // What an export shows under a canary is unconfirmed.
            && stage.canary.is_none()
            && (context.read_only || is_awaited(stage) || !export_may_lag(context, stage))
            && context.desired.is_none()
            && asked.insert(&stage.deployment_id)
    };
    stages.iter().filter(is_wanted).collect()
}

/// Whether it may still show the deployment that the stage had before.
pub(crate) fn export_may_lag(context: &Context<'_>, stage: &Stage) -> bool {
    context.now < later(stage.updated, EXPORT_LAG.min(context.settings.settle))
}

/// The oldest of those served since before our first look. They lack the most.
fn early_deployments<'a>(api: &'a Api, stages: &[Stage], memory: &Memory) -> Vec<&'a str> {
    let served = (stages.iter()).filter_map(|stage| api.deployments.get(&stage.deployment_id));
    let early = served.filter(|served| memory.looks.last_before(served.created).is_none());
    let by_age = BTreeSet::from_iter(early.map(|served| (served.created, &*served.id)));
    Vec::from_iter(by_age.into_iter().map(|(_, id)| id).take(EARLY_EXPORTS))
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
