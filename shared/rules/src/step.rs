//! One write to AWS, as the rules plan it.

use std::fmt::Debug;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// How far a step has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Stored with the journalled step, before the call.
    Begun,
    /// AWS accepted the call, or its effect was read back.
    Made,
}

/// One write. It is stored in the record, so bulky content is left out of its serialised form.
pub trait Step: Debug + Clone + PartialEq + Serialize + DeserializeOwned {
    fn describe(&self) -> Description;

    /// The version that its copy is of.
    fn archives(&self) -> Option<String> {
        None
    }

    /// Whether taking it back needs its copy.
    fn needs_copy_to_undo(&self) -> bool {
        true
    }

    /// The least time between two such steps in this account and region.
    fn spacing(&self) -> Option<Duration> {
        None
    }
}

/// A step in words, for the outcome.
#[derive(Debug)]
pub struct Description {
    pub action: &'static str,
    pub target: String,
    /// A sentence for the outcome, in the past tense.
    pub did: String,
    /// False for a step that repairs nothing until the next one follows.
    pub repairs: bool,
    pub from: Option<String>,
    pub to: Option<String>,
}

impl Description {
    pub fn new(action: &'static str, target: impl ToString, did: impl Into<String>) -> Self {
        Self {
            action,
            target: target.to_string(),
            did: did.into(),
            repairs: true,
            from: None,
            to: None,
        }
    }

    /// Another of a resource's versions became its default.
    pub fn new_default(from: u64, to: u64) -> Self {
        let did = match from == to {
            true => format!("Kept version {to} as the default, and held the later one."),
            false => format!("Made version {to} the default, in place of {from}."),
        };
        Self::new("set-default-version", to, did).between(Some(from), Some(to))
    }

    pub fn between<T: ToString>(self, from: Option<T>, to: Option<T>) -> Self {
        let [from, to] = [from, to].map(|side| side.map(|side| side.to_string()));
        Self { from, to, ..self }
    }
}
