//! What a kind of resource must provide. Guards, journalling and retries are the engine's.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use aws_types::SdkConfig;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::aws::Signature;
use crate::context::OVERTAKEN;
use crate::{Call, Context, Error, Fact, Finding, Place, Result, StepReport};

#[derive(Debug)]
pub struct About {
    /// The kind's one name: folder, function, CLI word and JSON value.
    pub name: &'static str,
    pub event_source: &'static str,
    /// The calls that the kind's EventBridge rule lets through.
    pub calls: &'static [&'static str],
    pub default_repair: &'static str,
    /// The holds that a manual repair may name, besides `overtaken`.
    pub overridable: &'static [&'static str],
}

impl About {
    pub fn watches(&self, call: &Call) -> bool {
        call.source == self.event_source && self.calls.contains(&call.name.as_str())
    }

    pub fn check_overrides(&self, overrides: &[String]) -> Result<()> {
        let mut known = self.overridable.to_vec();
        known.extend((!known.contains(&OVERTAKEN)).then_some(OVERTAKEN));
        match overrides
            .iter()
            .find(|reason| !known.contains(&reason.as_str()))
        {
            None => Ok(()),
            Some(unknown) => Err(Error::Input(format!(
                "{} has no hold {unknown:?} to override; it has {}",
                self.name,
                known.join(", ")
            ))),
        }
    }
}

#[expect(
    async_fn_in_trait,
    reason = "everything runs on one thread, so no future must be Send"
)]
pub trait Kind: Sized + 'static {
    const ABOUT: &'static About;
    /// Whether the rules look at [`Context::unnamed`], which costs a read of the ledger.
    const READS_UNNAMED: bool = false;

    /// Whether its resources' canonical names are ids, for which [`Page::aliases`] has names.
    const GOES_BY_ID: bool = false;

    type Fact: Fact;
    /// What the rules remember from one decision to the next.
    type Memory: Debug + Default + Clone + PartialEq + Serialize + DeserializeOwned;
    /// The resource as AWS shows it.
    type Live;
    type Step: Step;

    fn new(config: &SdkConfig) -> Self;

    /// What one of the watched calls tells us.
    fn read(call: &Call, place: &Place) -> Reading<Self::Fact>;

    /// The fields that [`Kind::read`] looks for in such a call, as JSON pointers, for `replay`.
    fn relies_on(call: &Call) -> &'static [&'static str];

    /// The content to deliver, out of a file that a person wrote.
    fn content_of(_file: &str) -> Result<String> {
        Err(Error::Input(format!(
            "{} takes no content from a file",
            Self::ABOUT.name
        )))
    }

    /// The canonical form of a name, id or ARN. A part of a resource is `RESOURCE/PART`.
    async fn resolve(&self, name: &str, place: &Place) -> Result<String>;

    async fn list(&self, token: Option<String>) -> Result<Page>;

    /// What AWS has that a resource can be rolled back to. `None` if it does not exist.
    async fn versions(&self, _resource: &str) -> Result<Option<Versions>> {
        Err(Error::Input(format!(
            "{} has no versions; use `undo`, or pass a copy from `history --show` to `repair --from`",
            Self::ABOUT.name
        )))
    }

    /// `None` if the resource does not exist. After a step, `before` is what it was decided on.
    async fn observe(
        &self,
        context: &Context<'_, Self>,
        memory: &Self::Memory,
        before: Option<Self::Live>,
    ) -> Result<Option<Self::Live>>;

    /// The rules. They are pure, and asked again after every step.
    fn decide(
        context: &Context<'_, Self>,
        live: &Self::Live,
        memory: &mut Self::Memory,
    ) -> Vec<Finding<Self::Step>>;

    /// What the step would delete or overwrite.
    async fn copy(
        &self,
        name: &str,
        step: &Self::Step,
        live: &Self::Live,
    ) -> Result<Option<String>>;

    /// Makes the step's one write, with the signature as an interceptor. It marks a refusal as
    /// [`Error::passing`] or [`Error::lasting`] where it knows which. Throttling always passes.
    async fn apply(&self, name: &str, step: &Self::Step, signature: Signature) -> Result<()>;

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
    /// [`Kind::keepable`], they put its digest in their memory.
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

    /// The least time between two such steps in this account and region.
    fn spacing(&self) -> Option<Duration> {
        None
    }
}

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

    pub fn between<T: ToString>(self, from: Option<T>, to: Option<T>) -> Self {
        let [from, to] = [from, to].map(|side| side.map(|side| side.to_string()));
        Self { from, to, ..self }
    }

    pub(crate) fn report(self, done: bool) -> StepReport {
        StepReport {
            action: self.action.into(),
            target: self.target,
            from: self.from,
            to: self.to,
            done,
            replaces: String::new(),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Reading<F> {
    /// Facts about a resource. With none, the resource is still looked at.
    About(String, Vec<F>),
    /// A failure that names no resource. It is no finding, and shows in [`Context::unnamed`].
    Anywhere(Vec<F>),
    /// Nothing for us, and why.
    Skip(&'static str, String),
    /// It matters, but the event hides which resource it concerns.
    Unnamed(&'static str, String),
}

impl<F> Reading<F> {
    /// A failed call that left nothing to repair.
    pub fn failed(call: &Call) -> Self {
        let code = call.error().unwrap_or_default();
        let summary = format!(
            "{} failed with {code}, which leaves nothing to repair.",
            call.name
        );
        Self::Skip("call-failed", summary)
    }

    /// Facts about `name`, or a request for attention if the event hides it.
    pub fn about(call: &Call, name: Option<&str>, facts: Vec<F>) -> Self {
        match name.filter(|name| !name.is_empty()) {
            Some(name) => Self::About(name.into(), facts),
            None => Self::Unnamed(
                "resource-hidden",
                format!(
                    "The {} event does not say which resource it concerns.",
                    call.name
                ),
            ),
        }
    }
}

#[derive(Debug, Default)]
pub struct Page {
    pub names: Vec<String>,
    pub next: Option<String>,
    /// What people call a resource whose canonical name is an id.
    pub aliases: BTreeMap<String, String>,
}

impl Page {
    pub fn of(names: Vec<String>, next: Option<String>) -> Self {
        Self {
            names,
            next,
            aliases: BTreeMap::new(),
        }
    }
}

/// What one resource can be rolled back to.
#[derive(Debug, Default)]
pub struct Versions {
    /// For a kind that archives: a copy from before this time is of a predecessor of the same name.
    pub since: Option<Timestamp>,
    /// Oldest first.
    pub all: Vec<Version>,
}

/// A version, or a stage's deployment.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Version {
    pub version: String,
    pub created: Option<Timestamp>,
    pub in_force: bool,
    /// The outcome that has its copy, if AWS no longer has it.
    pub archived_by: Option<String>,
    pub note: Option<String>,
}
