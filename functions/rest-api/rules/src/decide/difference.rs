//! A part in which a deployment now would change a stage, with the calls that can explain it.

use std::collections::BTreeSet;

use aftercare_rules::Second;
use aftercare_rules::text::listed;

use super::runs::Call;
use crate::change::Target;
use crate::parts::{ASPECTS, Class, Part};

/// One aspect's change from one look to the next.
#[derive(Debug, Clone)]
pub(super) struct Edit<'a> {
    pub(super) aspect: usize,
    /// It happened after this second, and was seen by that one.
    pub(super) after: Second,
    pub(super) seen: Second,
    pub(super) calls: Vec<Call<'a>>,
    pub(super) is_own_write: bool,
    /// Calls of that time are no longer all known.
    pub(super) is_forgotten: bool,
    /// The deployment may have it: it was made in the same second, or only an export says otherwise.
    pub(super) is_doubtful: bool,
    /// The value before it, if known.
    pub(super) from: Option<u32>,
}

impl Edit<'_> {
    /// The first second in which it can have been made. The look before it may have lagged its call.
    pub(super) fn since(&self) -> Second {
        (self.calls.iter().map(|call| call.second)).fold(self.after, Ord::min)
    }
}

#[derive(Debug, Clone)]
pub(super) struct Difference<'a> {
    pub(super) part: Part,
    pub(super) id: String,
    /// Those that differ, or may.
    pub(super) aspects: Vec<usize>,
    pub(super) is_removal: bool,
    pub(super) is_addition: bool,
    /// Otherwise the deployment may well have it: no reason to deploy, but it must pass the test.
    pub(super) is_sure: bool,
    /// Since the deployment, oldest first for each aspect.
    pub(super) edits: Vec<Edit<'a>>,
}

impl Difference<'_> {
    pub(super) fn target(&self, aspect: usize) -> Target<'_> {
        Target {
            part: &self.part,
            id: &self.id,
            aspect,
            is_gone: self.is_removal,
        }
    }

    /// As in `POST /orders: integration`.
    pub(super) fn label(&self) -> String {
        let what = match self.part.class() {
            _ if self.is_removal => "removed".into(),
            _ if self.is_addition => "added".into(),
            Class::Route => Vec::from_iter(self.aspects.iter().map(|&a| ASPECTS[a])).join(", "),
            _ => "changed".into(),
        };
        format!("{}: {what}", self.part.label())
    }
}

/// A label has commas of its own.
pub(super) fn name(parts: &BTreeSet<String>) -> String {
    listed(parts, "; ")
}
