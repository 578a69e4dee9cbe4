//! Takes from an observation what later decisions will need.

use aftercare_rules::{Note, STALE_SECONDS, Second};

use super::{Context, last_write, sightings};
use crate::definition::Definition;
use crate::export::Backends;
use crate::looks::Look;
use crate::model::{Api, Memory};
use crate::parts::Part;
use crate::parts::setting::POLICY;
use crate::reads::export_may_lag;

const BACKENDS_KEPT: usize = 10;

pub(super) fn remember(context: &Context<'_>, api: &Api, memory: &mut Memory) {
    // It is compared only with the times of calls, so an API at rest costs no write.
    let is_outdated = |seen| {
        let mut notes = context.notes.iter();
        notes.any(|note| {
            note.arrived >= seen || (Second::of(seen) - STALE_SECONDS).may_precede(note.second())
        })
    };
    if api.policy.is_some() && memory.policy_seen.is_none_or(is_outdated) {
        memory.policy_seen = Some(context.now);
    }
    memory.stages.retain(|name, remembered| {
        let mut stages = api.stages.iter();
        stages.any(|stage| stage.name == *name && stage.created == remembered.created)
    });
    for stage in &api.stages {
        memory.stages.entry(stage.name.clone()).or_default().created = stage.created;
    }
    // Also while the API settles, since the stack's next operation hides this one.
    if let Some(operation) = &api.operation {
        memory.operations.note(operation);
    }
    let Some(definition) = &api.definition else {
        return;
    };

    for stage in &api.stages {
        let remembered = memory.stages.entry(stage.name.clone()).or_default();
        sightings::remember(context.notes, api, stage, remembered);
    }
    note_exports(context, api, &definition.backends, memory);
    if api.is_reused {
        return;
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
        is_torn: (definition.dangling.iter()).any(|route| memory.looks.differs(route, definition)),
    };
    // One of ours holds the look before it, so it needs none after it.
    let others = api
        .deployments
        .values()
        .filter(|it| it.own_definition().is_none());
    let deployed = others.map(|deployment| deployment.created);
    // Kept, it would show the policy change once more, and a later import would answer for that.
    if lags_our_policy(look, definition, memory) && context.settling(context.now).is_some() {
        verify_own_deployment(context, api, &definition.digest(), memory);
        memory.disturbed = Some(context.now);
        return;
    }
    // A look that a deployment of ours was checked against has been read twice.
    let verified = memory.deployment.as_ref().filter(|own| own.verified);
    if verified.is_none_or(|own| !memory.looks.shows(&own.definition)) {
        memory.looks.forget_torn(context.notes, definition);
        (memory.looks).forget_stale(look, context.run_gap(), definition);
    }
    let replaced = (memory.looks).add(
        look,
        definition,
        context.notes,
        deployed.max(),
        context.sweep,
    );
    let complete = memory.stages.values_mut().flat_map(|it| &mut it.complete);
    for (_, at) in complete.filter(|(_, at)| replaced.is_some_and(|it| it.began == *at)) {
        *at = look.began;
    }
    if api.operation.as_ref().is_some_and(|it| it.ended.is_some()) {
        memory.stack_read = Some(began);
    }
    verify_own_deployment(context, api, &definition.digest(), memory);
}

/// Whether the policy differs again, just after a look that followed our write of it.
fn lags_our_policy(look: Look, definition: &Definition, memory: &Memory) -> bool {
    let written = memory.policy_write.as_ref().map(|write| write.second);
    let last = memory.looks.all.last();
    written.zip(last).is_some_and(|(written, last)| {
        last.heard >= written
            && look.may_lag(written)
            && memory.looks.differs(&Part::setting(POLICY), definition)
    })
}

fn note_exports(context: &Context<'_>, api: &Api, live: &Backends, memory: &mut Memory) {
    memory.exports.retain(|id, kept| {
        // It may have had more differences than were kept, so it is exported again.
        let is_spent = kept.0.len() == BACKENDS_KEPT && kept.unlike(live).next().is_none();
        !is_spent && api.stages.iter().any(|stage| stage.deployment_id == *id)
    });
    let is_kept = |id: &String| memory.exports.contains_key(id) && !api.exports.contains_key(id);
    memory.lagging_exports.retain(is_kept);
    for (id, exported) in &api.exports {
        let mut stages = api.stages.iter().filter(|stage| stage.deployment_id == *id);
        if stages.any(|stage| export_may_lag(context, stage)) {
            memory.lagging_exports.insert(id.clone());
        }
        let unlike = exported.unlike(live).take(BACKENDS_KEPT);
        let unlike = unlike.map(|(route, digests)| (route.clone(), *digests));
        memory
            .exports
            .insert(id.clone(), Backends(unlike.collect()));
    }
}

/// Our deployment is used only if the definition is the same after it as before.
fn verify_own_deployment(context: &Context<'_>, api: &Api, definition: &str, memory: &mut Memory) {
    let changed = last_write(context, memory);
    let Some(own) = &mut memory.deployment else {
        return;
    };
    let exists = api.described_as(&own.description).is_some();
    if own.definition == definition {
        own.verified |= exists;
    } else {
        // A change that we have heard of has had its settle time already.
        if !own.verified && exists && changed <= own.covers {
            memory.disturbed = Some(context.now);
        }
        memory.deployment = None;
    }
}
