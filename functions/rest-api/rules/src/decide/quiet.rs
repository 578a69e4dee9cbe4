//! When an API has been left alone for long enough to be judged.

use std::time::Duration;

use aftercare_rules::{Family, Note, Second, later};
use jiff::Timestamp;

use super::sightings::is_explained;
use super::{Context, stage_scope};
use crate::fact::{Fact, began};
use crate::model::{Api, How, Memory, Stage};

/// A stack's end has no event that we watch.
const STACK_POLL: Duration = Duration::from_secs(5);

fn activity<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Note<Fact>> {
    context.notes.iter().filter(|note| {
        !matches!(
            note.fact,
            Fact::Created { .. }
                | Fact::StageTouched { .. }
                | Fact::StageDeleted { .. }
                | Fact::Forgotten
        )
    })
}

fn unsettled<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Note<Fact>> {
    activity(context).filter(|note| context.settling(note.arrived).is_some())
}

/// While the API is not quiet: since and until when.
pub(crate) fn settling(context: &Context<'_>, memory: &Memory) -> Option<(Timestamp, Timestamp)> {
    let since = activity(context)
        .map(|note| note.arrived)
        .max()
        .max(memory.disturbed)?;
    Some((since, context.settling(since)?))
}

/// Whether a repair may be waiting for CloudFormation alone, so that its stack is worth asking.
pub fn waits_for_a_stack(context: &Context<'_>, api: &Api, memory: &Memory) -> bool {
    settling(context, memory).is_some()
        && context.desired.is_none()
        && memory
            .disturbed
            .and_then(|since| context.settling(since))
            .is_none()
        && unsettled(context).all(|note| note.caller.family == Family::CloudFormation)
        && api
            .stages
            .iter()
            .any(|stage| stage_scope(context, api, stage).opted_in())
}

/// Whether that stack's operation is over, and we have heard of all that it did to the stages.
pub(crate) fn has_stack_finished(context: &Context<'_>, api: &Api, memory: &Memory) -> bool {
    let Some(operation) = api.operation.as_ref().filter(|it| it.ended.is_some()) else {
        return false;
    };
    let is_heard_of = |stage: &Stage| {
        let (updated, known) = (Second::of(stage.updated), memory.stages.get(&stage.name));
        let mut moves = known
            .into_iter()
            .flat_map(|known| known.sightings.iter().chain(&known.moving));
        updated < operation.began
            || is_explained(context.notes, stage, updated)
            || moves.any(|seen| {
                seen.how == How::Ours
                    && seen.id == stage.deployment_id
                    && updated.may_precede(seen.at)
            })
    };
    waits_for_a_stack(context, api, memory)
        && unsettled(context)
            .all(|note| operation.covers(began(note)) && operation.covers(note.second()))
        && api.stages.iter().all(is_heard_of)
}

/// The end of the settle time, or sooner while a stack is at work.
pub(super) fn next_look(context: &Context<'_>, api: &Api, until: Timestamp) -> Timestamp {
    match api.operation.as_ref().is_some_and(|it| it.ended.is_none()) {
        true => until.min(later(context.now, STACK_POLL)),
        false => until,
    }
}
