//! From everything found about one resource to its one answer.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::Next;
use aftercare_rules::plan::TypeName;
use serde::Serialize;

use super::cause::{Cause, Verdict};
use super::schema::Schema;

/// How many names a summary lists.
const NAMES: usize = 5;

#[derive(Debug, Serialize)]
pub(crate) struct Change {
    pub(crate) address: String,
    pub(crate) verdict: Verdict,
    pub(crate) cause: &'static str,
    pub(crate) summary: String,
    pub(crate) next: Option<Next>,
}

/// Each cause with what it was found in. That is never a value, nor a key inside an attribute,
/// since either may be secret.
#[derive(Default)]
pub(super) struct Findings(BTreeMap<Cause, BTreeSet<String>>);

impl Findings {
    pub(super) fn of(cause: Cause) -> Self {
        Self(BTreeMap::from([(cause, BTreeSet::new())]))
    }

    pub(super) fn about(cause: Cause, what: &str) -> Self {
        Self(BTreeMap::from([(cause, BTreeSet::from([what.into()]))]))
    }

    pub(super) fn note(&mut self, cause: Cause) {
        self.0.entry(cause).or_default();
    }

    pub(super) fn add(&mut self, causes: impl IntoIterator<Item = Cause>, name: &str) {
        for cause in causes {
            self.0.entry(cause).or_default().insert(format!("`{name}`"));
        }
    }

    /// For an update in which no value changes. That is harmless only where values are all that counts.
    pub(super) fn nothing_differs(&mut self, kind: &TypeName) {
        if !Schema(kind).is_known() {
            *self = Self::about(Cause::Unexplained, "the resource");
        } else if self.is_empty() {
            self.note(Cause::NoDetail);
        }
    }

    pub(super) fn causes(&self) -> impl Iterator<Item = Cause> {
        self.0.keys().copied()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The gravest cause decides, so it is a phantom only if every cause is harmless.
    pub(super) fn into_change(self, address: &str) -> Option<Change> {
        let cause = self.causes().next()?;
        let alike = self
            .0
            .iter()
            .filter(|(other, _)| other.verdict() == cause.verdict());
        let sentences: Vec<_> = alike
            .map(|(cause, names)| cause.summary().replace("{}", &list(names)))
            .collect();
        Some(Change {
            address: address.into(),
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
    let shown: Vec<_> = names.iter().take(NAMES).map(String::as_str).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
