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

use aftercare_rules::plan::InPlan;
use aftercare_rules::state::InState;
use aftercare_rules::{
    AccountRegion, Call, ContextOf, Finding, Manifest, Phase, Reading, Result, Rules,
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
        step.note_number(live);
    }

    fn remember(memory: &mut Memory, step: &Step, _: Phase, _: Timestamp) {
        memory.note_step(step);
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }
}
