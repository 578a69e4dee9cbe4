//! Keeps a version slot free on AWS IoT policies, and reports updates that were lost.
//!
//! These are its rules. They link no SDK.

mod decide;
mod event;
mod manifest;
mod model;
mod name;
pub mod reason;
mod state;

use aftercare_rules::{
    AccountRegion, Call, ContextOf, Finding, InPlan, InState, Manifest, Phase, Reading, Result,
    Rules,
};
use jiff::Timestamp;
use serde_json::Value;

pub use decide::needs_documents;
pub use model::{Memory, Policy, Step, Version};
pub use name::policy_name;

/// The pure half of `iot-policy`.
pub struct IotPolicyRules;

impl Rules for IotPolicyRules {
    const MANIFEST: &'static Manifest = &manifest::MANIFEST;
    const IN_STATE: &'static dyn InState = &state::Declared;
    const IN_PLAN: &'static dyn InPlan = &state::Declared;

    type Fact = event::Fact;
    type Memory = Memory;
    type Live = Policy;
    type Step = Step;

    fn read(call: &Call, _: &AccountRegion) -> Reading<Self::Fact> {
        event::read(call)
    }

    fn relies_on(call: &Call) -> &'static [&'static str] {
        event::relies_on(call)
    }

    fn content_of(file: &str) -> Result<String> {
        aftercare_rules::policy::from_document(file)
    }

    fn decide(
        context: &ContextOf<'_, Self>,
        live: &Policy,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    fn in_effect(step: &Step, live: &Policy) -> bool {
        step.shows_in(live)
    }

    fn complete(step: &mut Step, live: &Policy) {
        match step {
            Step::Restore { meaning, made, .. } => *made = live.holder_of(meaning),
            Step::Deliver { made, .. } => *made = Some(live.default),
            Step::Delete { .. } | Step::SetDefault { .. } => {}
        }
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, now: Timestamp) {
        // Another's update may replace it before any read, and our own event is not kept.
        if let (Step::SetDefault { to, .. }, Phase::Made) = (step, phase) {
            memory.note_default(*to, now);
        }
        memory.adding |= matches!(step, Step::Restore { .. } | Step::Deliver { .. });
        if let Step::Restore { hold, meaning, .. } = step {
            memory.undone.get_or_insert(*hold);
            memory.restored.retain(|earlier| earlier != meaning);
            memory.restored.insert(0, meaning.clone());
            memory.restored.truncate(model::MOST_VERSIONS);
        }
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }
}
