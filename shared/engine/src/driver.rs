//! A kind's reads and writes.

use std::collections::BTreeMap;

use aftercare_rules::{AccountRegion, ContextOf, Error, Result, Rules};
use async_trait::async_trait;
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde::Serialize;

use crate::aws::OwnCallMarker;

type Live<D> = <<D as Driver>::Rules as Rules>::Live;
type Step<D> = <<D as Driver>::Rules as Rules>::Step;

/// The SDK calls for one kind of resource. It decides nothing.
#[async_trait(?Send)]
pub trait Driver: 'static {
    type Rules: Rules;

    fn new(config: &SdkConfig) -> Self
    where
        Self: Sized;

    /// The canonical form of a name, id or ARN. A part of a resource is `RESOURCE/PART`.
    async fn resolve(&self, name: &str, place: &AccountRegion) -> Result<String>;

    async fn list(&self, token: Option<String>) -> Result<Page>;

    /// What AWS has that a resource can be rolled back to. `None` if it does not exist.
    async fn versions(&self, _resource: &str) -> Result<Option<Versions>> {
        Err(Error::Input(format!(
            "{} has no versions; use `undo`, or pass a copy from `history --show` to `repair --from`",
            Self::Rules::MANIFEST.name
        )))
    }

    /// The names of the parts that a state can declare, such as an API's routes.
    async fn parts(&self, _name: &str) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// `None` if the resource does not exist. After a step, and unless an event came meanwhile,
    /// `before` is what it was decided on.
    async fn observe(
        &self,
        context: &ContextOf<'_, Self::Rules>,
        memory: &<Self::Rules as Rules>::Memory,
        before: Option<Live<Self>>,
    ) -> Result<Option<Live<Self>>>;

    /// What the step would delete or overwrite, if anything.
    async fn copy(&self, _name: &str, _: &Step<Self>, _: &Live<Self>) -> Result<Option<String>> {
        Ok(None)
    }

    /// Makes the step's one write, with the marker as an interceptor. It marks a refusal as
    /// [`Error::passing`] or [`Error::lasting`] where it knows which. Throttling always passes.
    async fn apply(&self, name: &str, step: &Step<Self>, marker: OwnCallMarker) -> Result<()>;
}

/// One page of a kind's resources.
#[derive(Debug, Default)]
pub struct Page {
    pub names: Vec<String>,
    pub next: Option<String>,
    /// What people call a resource whose canonical name is an id.
    pub aliases: BTreeMap<String, String>,
}

impl Page {
    /// Some services end a listing with an empty token.
    pub fn of(names: impl IntoIterator<Item = String>, next: Option<String>) -> Self {
        Self {
            names: names.into_iter().collect(),
            next: next.filter(|token| !token.is_empty()),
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
