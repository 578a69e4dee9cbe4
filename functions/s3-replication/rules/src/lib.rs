//! Keeps a copy of a bucket's replication, and restores it when a deployment wipes it.
//!
//! These are its rules. They link no SDK.

mod decide;
mod event;
mod gaps;
mod manifest;
mod model;
mod plan;
pub mod reason;
mod state;
mod state_xml;
mod xml;

use aftercare_rules::{
    AccountRegion, Call, ContextOf, Finding, InPlan, InState, Manifest, Phase, Reading, Result,
    Rules,
};
use jiff::Timestamp;
use serde_json::Value;

pub use decide::matters;
use event::Fact;
pub use model::{Bucket, Memory, Step};
pub use xml::Configuration;

/// The pure half of `s3-replication`.
pub struct S3ReplicationRules;

impl Rules for S3ReplicationRules {
    const MANIFEST: &'static Manifest = &manifest::MANIFEST;
    const IN_STATE: &'static dyn InState = &state::Declared;
    const IN_PLAN: &'static dyn InPlan = &plan::Planned;

    type Fact = Fact;
    type Memory = Memory;
    type Live = Bucket;
    type Step = Step;

    fn read(call: &Call, place: &AccountRegion) -> Reading<Self::Fact> {
        event::read(call, place)
    }

    fn relies_on(_: &Call) -> &'static [&'static str] {
        &[aftercare_rules::bucket::BUCKET_NAME]
    }

    fn content_of(file: &str) -> Result<String> {
        xml::from_file(file)
    }

    fn decide(
        context: &ContextOf<'_, Self>,
        live: &Bucket,
        memory: &mut Memory,
    ) -> Vec<Finding<Step>> {
        decide::decide(context, live, memory)
    }

    fn in_effect(step: &Step, live: &Bucket) -> bool {
        // A call that got no answer is not taken for the cause of what another has put since.
        let is_ours = step.number <= live.own_writes || live.last_put < Some(step.decided);
        is_ours && live.shows(step.to.as_ref())
    }

    fn remember(memory: &mut Memory, step: &Step, phase: Phase, now: Timestamp) {
        memory.note_step(step, phase, now);
    }

    fn upgrade(notes: &mut Vec<Value>, _: &mut Value) {
        event::upgrade(notes);
    }

    fn kept(memory: &Memory) -> Vec<&str> {
        let kept = memory.latest.iter().chain(&memory.replaced);
        let kept = kept.chain(&memory.replaced_since);
        kept.map(|copy| copy.hash.as_str()).collect()
    }

    fn keepable(live: &Bucket) -> Option<&str> {
        live.replication.as_ref().map(|live| live.text.as_str())
    }

    fn recall(live: &mut Bucket, hash: &str, content: &str) {
        if let Ok(copy) = Configuration::parse(content) {
            live.copies.insert(hash.into(), copy);
        }
    }
}
