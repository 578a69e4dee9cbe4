//! Publishes a function's changes, and moves the aliases that they left behind.
//!
//! These are its rules. They link no SDK.

mod decide;
mod event;
mod manifest;
mod model;
mod name;
mod plan;
pub mod reason;
mod snapshot;
mod state;

use aftercare_rules::{
    AccountRegion, Call, ContextOf, Finding, InPlan, InState, Manifest, Phase, Reading, Rules,
};
use jiff::Timestamp;

pub use decide::reads;
pub use model::{Alias, Function, Memory, Step};
pub use name::resource_name;
pub use snapshot::{OWN_DESCRIPTION, Snapshot};

/// The pure half of `lambda-alias`.
pub struct LambdaAliasRules;

impl Rules for LambdaAliasRules {
    const MANIFEST: &'static Manifest = &manifest::MANIFEST;
    const IN_STATE: &'static dyn InState = &state::Declared;
    const IN_PLAN: &'static dyn InPlan = &plan::Planned;

    type Fact = event::Fact;
    type Memory = Memory;
    type Live = Function;
    type Step = Step;

    fn read(call: &Call, place: &AccountRegion) -> Reading<Self::Fact> {
        event::read(call, place)
    }

    fn relies_on(call: &Call) -> &'static [&'static str] {
        event::relies_on(call)
    }

    fn decide(
        context: &ContextOf<'_, Self>,
        live: &Function,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    fn in_effect(step: &Step, live: &Function) -> bool {
        match step {
            Step::Publish { after, .. } => live.newest() > *after,
            Step::Move(it) => (live.alias(&it.alias))
                .is_some_and(|alias| alias.version == it.to && alias.revision != it.revision),
        }
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, now: Timestamp) {
        memory.note_step(step, phase, now);
    }

    fn refused(memory: &mut Memory, step: &Step, words: &str) {
        memory.note_refusal(step, words);
    }
}
