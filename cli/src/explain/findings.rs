//! From everything found about one resource to its one answer.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::Next;
use aftercare_rules::plan::TypeName;
use aftercare_rules::text::listed;
use serde::Serialize;

use super::cause::{Cause, Verdict};
use super::schema::Schema;

pub(super) const FORCED_BY: &str = "The change of {} forces that.";
pub(super) const WAITS_FOR: &str = "It waits for {}.";

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub(crate) address: String,
    /// The resource's type.
    #[serde(skip)]
    pub(super) of: String,
    pub(crate) verdict: Verdict,
    pub(crate) cause: &'static str,
    pub(crate) summary: String,
    pub(crate) next: Option<Next>,
}

/// What was found about one resource. It has no value and no key that a user chose, since either
/// may be secret.
#[derive(Default)]
pub(super) struct Findings {
    /// Each with the attributes that it was found in.
    causes: BTreeMap<Cause, BTreeSet<String>>,
    /// Sentences for a reviewer, each with the names that stand for its `{}`.
    remarks: BTreeMap<&'static str, BTreeSet<String>>,
}

impl Findings {
    pub(super) fn of(cause: Cause) -> Self {
        let mut findings = Self::default();
        findings.note(cause);
        findings
    }

    pub(super) fn note(&mut self, cause: Cause) {
        self.causes.entry(cause).or_default();
    }

    pub(super) fn add(&mut self, causes: impl IntoIterator<Item = Cause>, name: &str) {
        for cause in causes {
            self.causes.entry(cause).or_default().insert(name.into());
        }
    }

    pub(super) fn remark(
        &mut self,
        sentence: &'static str,
        names: impl IntoIterator<Item = String>,
    ) {
        for name in names {
            self.remarks.entry(sentence).or_default().insert(name);
        }
    }

    /// The top-level attributes that have one of these causes.
    pub(super) fn attributes(&self, causes: &[Cause]) -> Vec<&str> {
        let names = causes.iter().filter_map(|cause| self.causes.get(cause));
        Vec::from_iter(names.flatten().filter_map(|name| name.split('.').next()))
    }

    /// For an update in which no value changes. That is harmless only where values are all that counts.
    pub(super) fn nothing_differs(&mut self, kind: &TypeName) {
        if !Schema(kind).is_known() {
            *self = Self::of(Cause::Unexplained);
        } else if self.is_empty() {
            self.note(Cause::NoDetail);
        }
    }

    pub(super) fn causes(&self) -> impl Iterator<Item = Cause> {
        self.causes.keys().copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.causes.is_empty()
    }

    /// The gravest cause decides, so it is a phantom only if every cause is harmless.
    pub(super) fn into_change(self, address: &str, of: &str) -> Option<Change> {
        let cause = self.causes().next()?;
        let alike = self
            .causes
            .iter()
            .filter(|(other, _)| other.verdict() == cause.verdict());
        let sentences = alike.map(|(cause, names)| (cause.summary(), names));
        let remarks = self
            .remarks
            .iter()
            .map(|(sentence, names)| (*sentence, names));
        let sentences = sentences
            .chain(remarks)
            .map(|(it, names)| it.replace("{}", &list(names)));
        let sentences = Vec::from_iter(sentences);
        Some(Change {
            address: address.into(),
            of: of.into(),
            verdict: cause.verdict(),
            cause: cause.code(),
            summary: sentences.join(" "),
            next: cause.next().map(|text| Next {
                text: text.into(),
                command: cause.command(),
            }),
        })
    }
}

fn list(names: &BTreeSet<String>) -> String {
    match names.is_empty() {
        true => "the resource".into(),
        false => listed(names.iter().map(|name| format!("`{name}`")), ", "),
    }
}
