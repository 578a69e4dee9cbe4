//! What the rules conclude about one resource, for one reason.

use jiff::Timestamp;

use crate::reason::{IN_ORDER, SETTLING};
use crate::text::short_digest;
use crate::{Change, Evidence, Next, Origin, Reason, Scope, Severity};

/// One conclusion of the rules. The engine turns it into a write, a wait or an outcome.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding<S> {
    pub resource: String,
    /// The engine enforces it, so no rule can write out of scope.
    pub scope: Scope,
    pub verdict: Verdict<S>,
    pub reason: Reason,
    /// How much it matters while it stands: its reason's, unless the facts say otherwise.
    pub severity: Severity,
    /// How much it still matters once it has been repaired unasked.
    pub once_repaired: Severity,
    /// What is the case, in words that may change without the finding being published again.
    pub summary: String,
    /// A digest of the facts behind it. See [`Finding::about`].
    pub subject: String,
    pub next: Option<Next>,
    /// When the event behind it arrived. A finding with a cause is not repaired by a later opt-in.
    pub cause: Option<Timestamp>,
    pub change: Option<Change>,
    /// With none, the engine keeps the last calls that were noted.
    pub evidence: Option<Evidence>,
    /// Its repair puts more in force than a person asked to go back to, so a pause stops it.
    pub advances: bool,
}

/// What a finding asks of the engine.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict<S> {
    Healthy,
    Skipped,
    /// A hold, or something that only a person can put right.
    Attention,
    /// Wrong, but no event asked for the repair, so only a manual one makes it.
    Unprompted,
    Wait {
        since: Timestamp,
        until: Timestamp,
    },
    /// The whole plan. The engine takes its first step, then observes and decides again.
    Repair(Vec<S>),
}

impl<S> Finding<S> {
    /// A healthy resource, and the start of any other finding about it.
    pub fn on(resource: &str, scope: Scope) -> Self {
        Self {
            resource: resource.into(),
            scope,
            verdict: Verdict::Healthy,
            reason: IN_ORDER,
            severity: Severity::Info,
            once_repaired: Severity::Info,
            summary: String::new(),
            subject: String::new(),
            next: None,
            cause: None,
            change: None,
            evidence: None,
            advances: false,
        }
    }

    pub fn is(&self, verdict: Verdict<S>, reason: Reason, summary: impl Into<String>) -> Self {
        Self {
            verdict,
            reason,
            severity: reason.0.severity,
            summary: summary.into(),
            subject: self.subject.clone(),
            cause: self.cause,
            change: self.change.clone(),
            evidence: self.evidence.clone(),
            ..Self::on(&self.resource, self.scope.clone())
        }
    }

    pub fn healthy(&self, summary: impl Into<String>) -> Self {
        self.is(Verdict::Healthy, IN_ORDER, summary)
    }

    pub fn attention(&self, reason: Reason, summary: impl Into<String>) -> Self {
        self.is(Verdict::Attention, reason, summary)
    }

    pub fn repair(&self, steps: Vec<S>, reason: Reason, summary: impl Into<String>) -> Self {
        self.is(Verdict::Repair(steps), reason, summary)
    }

    /// Waits out the settle time of an event that arrived at `since`.
    pub fn settling(&self, since: Timestamp, until: Timestamp, summary: impl Into<String>) -> Self {
        self.is(Verdict::Wait { since, until }, SETTLING, summary)
    }

    /// Names the facts behind it. An open finding is published again only when its subject, its
    /// status or its severity changes. Findings made from this one have the same subject.
    pub fn about(self, subject: impl ToString) -> Self {
        let subject = short_digest(&subject.to_string());
        Self { subject, ..self }
    }

    pub fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn then(self, next: impl Into<Option<Next>>) -> Self {
        let next = next.into();
        Self { next, ..self }
    }

    /// Says what a repair would replace, and with what. Findings made from this one say so too.
    pub fn changing(self, before: String, after: String) -> Self {
        let change = Some(Change {
            before,
            after,
            ..Change::default()
        });
        Self { change, ..self }
    }

    /// Says how the content that would be replaced came to be in force.
    pub fn with_origin(mut self, origin: Origin) -> Self {
        if let Some(change) = &mut self.change {
            change.origin = origin;
        }
        self
    }

    pub fn caused(self, cause: Option<Timestamp>) -> Self {
        Self { cause, ..self }
    }
}
