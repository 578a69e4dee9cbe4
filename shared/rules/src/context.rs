//! Everything that a decision may depend on, besides the resource itself.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::reason::{CHANGED_SINCE, OVERTAKEN};
use crate::{AccountRegion, Finding, Next, Note, Reason, Scope, Settings, Tags, later};

const SHORTEST_RUN_GAP: Duration = Duration::from_secs(60);

/// One decision's inputs, for a kind with the facts `F` and the steps `S`.
pub struct Context<'a, F, S> {
    pub kind: &'static str,
    pub name: &'a str,
    pub place: &'a AccountRegion,
    /// Other people's calls, oldest first.
    pub notes: &'a [Note<F>],
    /// Failed calls that name no resource, oldest first. Empty without [`crate::Manifest::reads_unnamed`].
    pub unnamed: &'a [Note<F>],
    /// By resource or part. See [`Context::last_repair`].
    pub repairs: &'a BTreeMap<String, LastRepair<S>>,
    pub settings: &'a Settings,
    /// Taken just before the resource was observed.
    pub now: Timestamp,
    pub sweep: bool,
    /// A check or a preview: what is put in the memory will not be kept.
    pub read_only: bool,
    /// A person sees the plan before it is carried out, so a diff is worth its reads.
    pub is_shown: bool,
    pub manual: Option<&'a ManualRepair>,
    pub desired: Option<&'a DesiredContent<S>>,
}

/// A repair that was read back, kept so that a late event can be judged against it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LastRepair<S> {
    /// Its outcome's id.
    pub id: String,
    /// When the reads behind its last step began.
    pub observed: Timestamp,
    pub ended: Timestamp,
    pub by_hand: bool,
    pub overrides: Vec<String>,
    pub steps: Vec<S>,
}

/// A manual repair.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ManualRepair {
    pub resource: String,
    /// False for `--all`, which names nothing.
    pub opt_in: bool,
    pub overrides: Vec<String>,
    pub at: Timestamp,
}

/// Content that a person hands to the rules.
#[derive(Debug, Clone)]
pub enum DesiredContent<S> {
    Deliver(Content),
    Undo(Vec<Undone<S>>),
    /// Go back to one of the resource's versions. An archived one comes with its content.
    Rollback {
        to: String,
        copy: Option<String>,
    },
}

impl<S> DesiredContent<S> {
    pub fn goes_back(&self) -> bool {
        !matches!(self, Self::Deliver(_))
    }
}

/// What should be in force.
#[derive(Debug, Clone, Default)]
pub struct Content {
    pub text: String,
    /// AWS's messages quote what they refuse, so an error about this keeps only its code.
    pub secret: bool,
}

/// A step to take back, with what it deleted or overwrote.
#[derive(Debug, Clone)]
pub struct Undone<S> {
    pub step: S,
    pub copy: Option<String>,
    /// It was read back. Otherwise it may or may not have happened.
    pub done: bool,
    /// When the repair that it belongs to ended.
    pub at: Timestamp,
}

/// The resource that a part such as `API/STAGE` belongs to, or the resource itself.
pub fn whole(resource: &str) -> &str {
    resource
        .split_once('/')
        .map_or(resource, |(whole, _)| whole)
}

/// Whether naming `named` takes in `resource`.
pub fn covers(named: &str, resource: &str) -> bool {
    named == resource || named == whole(resource)
}

/// How far apart one caller's calls may be and still belong to one run.
pub fn run_gap(settings: &Settings) -> Duration {
    settings.settle.max(SHORTEST_RUN_GAP)
}

impl<F, S> Context<'_, F, S> {
    /// The scope of `resource`, which the lists may also know by an `alias`.
    pub fn scope(&self, resource: &str, alias: Option<&str>, tags: &Tags) -> Scope {
        let names = [resource, alias.unwrap_or(resource)];
        let mut scope = Scope::of(self.settings, &names, tags);
        scope.alias = alias.map(Into::into);
        if self.names(resource) {
            scope.named()
        } else {
            scope
        }
    }

    /// Whether a manual repair names this very resource.
    pub fn names(&self, resource: &str) -> bool {
        self.manual
            .is_some_and(|manual| manual.opt_in && manual.resource == resource)
    }

    /// Whether a manual repair takes in this resource, by name or not.
    pub fn is_manual(&self, resource: &str) -> bool {
        self.manual
            .is_some_and(|manual| covers(&manual.resource, resource))
    }

    /// Whether a hold is lifted. An override does not reach what was noted after it was given.
    pub fn overrides(&self, resource: &str, reason: Reason) -> bool {
        self.current_manual().is_some_and(|manual| {
            (covers(&manual.resource, resource) || covers(resource, &manual.resource))
                && manual.overrides.iter().any(|named| *named == reason)
        })
    }

    fn current_manual(&self) -> Option<&ManualRepair> {
        let is_current =
            |manual: &&ManualRepair| self.notes.iter().all(|it| it.arrived <= manual.at);
        self.manual.filter(is_current)
    }

    /// When the settle time that began at `arrived` ends, unless it has.
    pub fn settling(&self, arrived: Timestamp) -> Option<Timestamp> {
        let settle = self.settings.settle;
        Some(later(arrived, settle)).filter(|due| !settle.is_zero() && *due > self.now)
    }

    /// Whether nobody waits for the answer, as they do for a check, a preview or a manual repair.
    pub fn is_unattended(&self) -> bool {
        !self.read_only && self.manual.is_none()
    }

    /// How many seconds apart one caller's calls may be and still belong to one run.
    pub fn run_gap(&self) -> i64 {
        i64::try_from(run_gap(self.settings).as_secs()).unwrap_or_default()
    }

    /// The last finished repair of this very resource or part, unless it was undone or dismissed.
    pub fn last_repair(&self, resource: &str) -> Option<&LastRepair<S>> {
        self.repairs.get(resource)
    }

    /// Says that `repair` rested on old facts. `what` is a sentence about the late event.
    pub fn overtaken(
        &self,
        finding: &Finding<S>,
        repair: &LastRepair<S>,
        what: &str,
    ) -> Finding<S> {
        let id = &repair.id;
        let summary = format!(
            "{}. Aftercare did not know that when it made repair {id}.",
            what.trim_end_matches('.')
        );
        let text = "If the repair should stand, dismiss this with `repair --override overtaken`. \
                    To take it back:";
        let next = Next::run(text, self.place, &["undo", id], &[]);
        finding.attention(OVERTAKEN, summary).about(id).then(next)
    }

    /// For an `undo` or a `rollback` whose way back is gone.
    pub fn changed_since(&self, finding: &Finding<S>, summary: impl Into<String>) -> Finding<S> {
        let next = self.suggest_versions(&finding.resource);
        finding.attention(CHANGED_SINCE, summary).then(next)
    }

    pub fn suggest_versions(&self, resource: &str) -> Next {
        let text = "Choose a version, and go back to it with `rollback --to`:";
        Next::run(text, self.place, &["versions", self.kind, resource], &[])
    }

    /// Suggests a manual repair, which lifts these holds and any that this repair has overridden.
    pub fn suggest_repair(
        &self,
        text: &str,
        resource: &str,
        holds: impl IntoIterator<Item = Reason>,
    ) -> Next {
        let manual = self.current_manual().filter(|it| it.resource == resource);
        let given = manual.into_iter().flat_map(|manual| &manual.overrides);
        let mut flags = Vec::new();
        for hold in given
            .map(String::as_str)
            .chain(holds.into_iter().map(|it| -> &str { it.code() }))
        {
            if !flags.contains(&hold) {
                flags.extend(["--override", hold]);
            }
        }
        Next::run(text, self.place, &["repair", self.kind, resource], &flags)
    }
}
