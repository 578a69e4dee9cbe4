//! Takes from an observation what later decisions will need.

use aftercare_rules::{Note, Second};

use super::{Context, trail};
use crate::looks::Look;
use crate::model::{Api, Memory, Operation};

const OPERATIONS_KEPT: usize = 20;

pub(super) fn remember(context: &Context<'_>, api: &Api, memory: &mut Memory) {
    if api.policy.is_some() {
        memory.policy_seen = Some(context.now);
    }
    memory.stages.retain(|name, remembered| {
        let mut stages = api.stages.iter();
        stages.any(|stage| stage.name == *name && stage.created == remembered.created)
    });
    for stage in &api.stages {
        memory.stages.entry(stage.name.clone()).or_default().created = stage.created;
    }
    let Some(definition) = &api.definition else {
        return;
    };

    for stage in &api.stages {
        let remembered = memory.stages.entry(stage.name.clone()).or_default();
        trail::remember(context.notes, api, stage, remembered);
    }
    let began = Second::of(context.now);
    let own_write = memory.policy_write.as_ref().map(|write| write.second);
    let seconds = context.notes.iter().map(Note::second).chain(own_write);
    let look = Look {
        began,
        ended: Second::of(api.read_until),
        heard: seconds
            .filter(|second| second.may_precede(began))
            .max()
            .unwrap_or_default(),
    };
    let deployed = api
        .deployments
        .values()
        .map(|deployment| deployment.created);
    memory.looks.add(look, definition, deployed.max());
    if let Some(operation) = &api.operation {
        note_operation(operation, began, memory);
    }
    verify_own_deployment(context, api, &definition.digest(), memory);
}

fn note_operation(latest: &Operation, now: Second, memory: &mut Memory) {
    let operations = &mut memory.operations;
    operations.retain(|known| known.began != latest.began);
    // Another began before we saw how this one ended, so its own calls must say.
    operations.retain(|known| known.ended.is_some() || known.status.contains("ROLLBACK"));
    for known in operations.iter_mut() {
        known.ended.get_or_insert(latest.began - 2);
    }
    operations.push(latest.clone());
    operations.drain(..operations.len().saturating_sub(OPERATIONS_KEPT));
    if latest.ended.is_some() {
        memory.stack_read = Some(now);
    }
}

/// Our deployment is used only if the definition is the same after it as before.
fn verify_own_deployment(context: &Context<'_>, api: &Api, definition: &str, memory: &mut Memory) {
    let Some(own) = &mut memory.deployment else {
        return;
    };
    let exists = api.described_as(&own.description).is_some();
    if own.definition == definition {
        own.verified |= exists;
    } else {
        if !own.verified && exists {
            memory.disturbed = Some(context.now);
        }
        memory.deployment = None;
    }
}
