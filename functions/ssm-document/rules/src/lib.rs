//! Makes an updated SSM document's new version the default, and reports updates that were lost.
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
    AccountRegion, Call, ContextOf, Error, Finding, InPlan, InState, Manifest, Phase, Reading,
    Result, Rules,
};
use jiff::Timestamp;
use serde_json::Value;

pub use decide::versions_concerned;
pub use model::{Details, Document, Memory, Step, Version, is_unapproved};
pub use name::document_name;

/// The pure half of `ssm-document`.
pub struct SsmDocumentRules;

impl Rules for SsmDocumentRules {
    const MANIFEST: &'static Manifest = &manifest::MANIFEST;
    const IN_STATE: &'static dyn InState = &state::Declared;
    const IN_PLAN: &'static dyn InPlan = &state::Declared;

    type Fact = event::Fact;
    type Memory = Memory;
    type Live = Document;
    type Step = Step;

    fn read(call: &Call, place: &AccountRegion) -> Reading<Self::Fact> {
        event::read(call, place)
    }

    fn relies_on(call: &Call) -> &'static [&'static str] {
        event::relies_on(call)
    }

    fn content_of(file: &str) -> Result<String> {
        if aftercare_rules::document::parse(file)?
            .get("schemaVersion")
            .is_none()
        {
            return Err(Error::Input(
                "it is not an SSM document, since it has no `schemaVersion`".into(),
            ));
        }
        // As written, since its comments and layout are the author's.
        Ok(file.replace("\r\n", "\n"))
    }

    fn decide(
        context: &ContextOf<'_, Self>,
        live: &Document,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    fn in_effect(step: &Step, live: &Document) -> bool {
        match step {
            Step::SetDefault { to, .. } => live.default == *to,
            Step::Update { base, .. } => live.latest.number > *base,
        }
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, _: Timestamp) {
        if let Step::SetDefault { to, latest, .. } = step
            && (*to < latest.number || phase == Phase::Made && *to == latest.number)
        {
            memory.was_default = Some(latest.clone());
        }
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }
}
