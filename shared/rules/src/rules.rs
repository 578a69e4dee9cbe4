//! A kind's pure half. Its reads and writes are the driver's, and guards and retries the engine's.

use std::fmt::Debug;

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::plan::InPlan;
use crate::state::InState;
use crate::{
    AccountRegion, Call, Context, Error, Fact, Finding, Manifest, Phase, Reading, Result, Step,
};

/// The context in the terms of one kind's rules.
pub type ContextOf<'a, K> = Context<'a, <K as Rules>::Fact, <K as Rules>::Step>;

/// How one kind of resource is judged: from events to facts, and from facts to findings.
pub trait Rules: 'static {
    const MANIFEST: &'static Manifest;
    /// For `aftercare verify`.
    const IN_STATE: &'static dyn InState;
    /// For `aftercare explain`.
    const IN_PLAN: &'static dyn InPlan;

    type Fact: Fact;
    /// What the rules remember from one decision to the next.
    type Memory: Debug + Default + Clone + PartialEq + Serialize + DeserializeOwned;
    /// The resource as AWS shows it.
    type Live;
    type Step: Step;

    /// What one of the watched calls tells us.
    fn read(call: &Call, place: &AccountRegion) -> Reading<Self::Fact>;

    /// The fields that [`Rules::read`] looks for in such a call, as JSON pointers, for `replay`.
    fn relies_on(call: &Call) -> &'static [&'static str];

    /// The content to deliver, out of a file that a person wrote.
    fn content_of(_file: &str) -> Result<String> {
        Err(Error::Input(format!(
            "{} takes no content from a file",
            Self::MANIFEST.name
        )))
    }

    /// The rules. They are pure, and asked again after every step.
    fn decide(
        context: &ContextOf<'_, Self>,
        live: &Self::Live,
        memory: &mut Self::Memory,
    ) -> Vec<Finding<Self::Step>>;

    /// Whether the step's effect can be read back.
    fn in_effect(step: &Self::Step, live: &Self::Live) -> bool;

    /// Adds to a step in effect what only AWS could say, such as a new version's number.
    fn complete(_step: &mut Self::Step, _live: &Self::Live) {}

    /// Lets the rules remember a step. Each phase may be reported more than once.
    fn remember(memory: &mut Self::Memory, step: &Self::Step, phase: Phase, now: Timestamp);

    /// Lets the rules remember a step that was refused as [`Error::lasting`], with AWS's `words`.
    fn refused(_memory: &mut Self::Memory, _step: &Self::Step, _words: &str) {}

    /// Brings a format-1 record's facts and memory to today's shape. Each note is the JSON of a
    /// [`crate::Note`], whose caller is migrated already.
    fn upgrade(_notes: &mut Vec<Value>, _memory: &mut Value) {}

    /// The copies that the rules keep for later, each by its [`crate::text::digest`]. To keep
    /// [`Rules::keepable`], they put its digest in their memory.
    fn kept(_memory: &Self::Memory) -> Vec<&str> {
        Vec::new()
    }

    /// The live content, as a kept copy would hold it.
    fn keepable(_live: &Self::Live) -> Option<&str> {
        None
    }

    /// Adds a kept copy to what the rules see. They do not get one that was purged.
    fn recall(_live: &mut Self::Live, _hash: &str, _content: &str) {}
}
