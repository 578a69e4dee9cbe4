//! The two sides of one change, with what is unknown and what is sensitive in them.

use std::collections::BTreeSet;

use aftercare_rules::json::lossless;
use aftercare_rules::plan::{Attributes, Plan, Resource, TypeName, UNKNOWN};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::explain::cause::{Cause, Verdict};
use crate::explain::compare::{Subject, any_leaf};
use crate::explain::conflict::policy_arn;
use crate::explain::findings::Findings;
use crate::explain::schema::Schema;

#[derive(Deserialize)]
pub(super) struct Delta<'a> {
    pub(super) actions: Vec<String>,
    #[serde(borrow)]
    pub(super) before: Option<&'a RawValue>,
    pub(super) after: Option<&'a RawValue>,
    after_unknown: Option<&'a RawValue>,
    before_sensitive: Option<&'a RawValue>,
    after_sensitive: Option<&'a RawValue>,
    pub(super) replace_paths: Option<Vec<&'a RawValue>>,
    pub(super) importing: Option<&'a RawValue>,
}

impl Delta<'_> {
    pub(super) fn output(&self, name: &str) -> Findings {
        let mut findings = Findings::default();
        if self.actions == ["update"] && is_marked(self.after_unknown) {
            findings.add([Cause::ValueUnknown], name);
        } else if self.actions != ["no-op"] {
            findings.add([Cause::OutputChanged], name);
        }
        findings
    }

    /// `None` if the values cannot be read.
    pub(super) fn update(
        &self,
        resource: &Resource<'_>,
        neighbours: &Plan<'_>,
    ) -> Option<Findings> {
        let read = |raw| Attributes::read(raw).filter(|side| !side.0.is_empty());
        let (old, new) = (read(self.before)?, read(self.after)?);
        let unknown = marks(self.after_unknown)?;
        let subject = Subject::new(&resource.kind, &new, policy_arn(resource, neighbours));
        let computed = Schema(&resource.kind).computed();
        let computed = computed.filter(|(_, [active, last])| old.raw(active) == old.raw(last));

        // Only a resource that the refresh found changed has a record of its own.
        let recorded = resource
            .recorded
            .filter(|it| !self.before.is_some_and(|live| std::ptr::eq(*it, live)));
        let recorded = recorded.and_then(|it| Attributes::read(Some(it)));

        let (mut findings, mut recomputed) = (Findings::default(), Vec::new());
        let names = old.names().chain(new.names()).chain(unknown.names());
        for name in names.collect::<BTreeSet<_>>() {
            let mask = lossless(unknown.raw(name))?;
            if mask == true && computed.is_some_and(|(names, _)| names.contains(&name)) {
                recomputed.push(name);
            } else if old.raw(name) != new.raw(name) || has_mark(&mask) {
                let Some((old, mut new)) = old.pair(&new, name) else {
                    findings.add([Cause::Inexact], name);
                    continue;
                };
                mark_unknown(&mut new, &mask);
                let mut causes = subject.differences(name, &old, &new);
                if causes.remove(&Cause::ValueChanged) {
                    let drifted = recorded.as_ref().filter(|it| it.has(name));
                    let drifted = drifted
                        .and_then(|it| it.value(&[name]))
                        .filter(|it| *it != old);
                    let is_edit = |it| {
                        subject
                            .differences(name, it, &new)
                            .contains(&Cause::ValueChanged)
                    };
                    let is_secret = [self.before_sensitive, self.after_sensitive]
                        .into_iter()
                        .any(|mask| marks(mask).is_none_or(|mask| mask.raw(name) == "true"));
                    let paths = match is_secret {
                        true => [name.into()].into(),
                        false => subject.changed_paths(name, &old, &new),
                    };
                    let cause = match drifted.as_ref().map(is_edit) {
                        Some(false) => Cause::Drift,
                        Some(true) => {
                            findings.remark("The resource has also drifted in {}.", [name.into()]);
                            Cause::ValueChanged
                        }
                        None => Cause::ValueChanged,
                    };
                    paths.iter().for_each(|path| findings.add([cause], path));
                }
                findings.add(causes, name);
            }
        }
        // They are excused only by a harmless difference that would make the provider reset them.
        if findings.is_empty() {
            for name in recomputed {
                findings.add([Cause::ValueUnknown], name);
            }
        }
        if findings
            .causes()
            .all(|cause| cause.verdict() != Verdict::Real)
        {
            self.look_closer(&resource.kind, &new, &mut findings)?;
        }
        Some(findings)
    }

    /// For an update whose values may mean the same.
    fn look_closer(
        &self,
        kind: &TypeName,
        new: &Attributes<'_>,
        findings: &mut Findings,
    ) -> Option<()> {
        // What HashiCorp's plan sanitiser puts on both sides.
        if self.after?.get().contains("REDACTED_SENSITIVE") {
            return None;
        }
        let (was, is) = (marks(self.before_sensitive)?, marks(self.after_sensitive)?);
        for name in was.names().chain(is.names()) {
            let (was, is) = was.pair(&is, name)?;
            // A value that is not known yet has no marking.
            if was != is && (has_mark(&is) || has_mark(&was) && new.has(name)) {
                findings.add([Cause::SecrecyChanged], name);
            }
        }
        if findings.is_empty() {
            // A write-only value is in no plan, and a sensitive one may have been masked.
            for name in new.names() {
                if name.ends_with("_wo") || has_mark(&lossless(is.raw(name))?) {
                    findings.add([Cause::Unexplained], name);
                }
            }
            findings.nothing_differs(kind);
        }
        Some(())
    }
}

fn has_mark(mask: &Value) -> bool {
    any_leaf(mask, &|leaf| leaf == true)
}

fn is_marked(mask: Option<&RawValue>) -> bool {
    mask.is_some_and(|mask| lossless(mask.get()).is_none_or(|mask| has_mark(&mask)))
}

/// A mask has the shape of the values, with `true` where it applies.
fn marks(mask: Option<&RawValue>) -> Option<Attributes<'_>> {
    Attributes::read(mask.filter(|mask| mask.get() != "false"))
}

fn mark_unknown(value: &mut Value, mask: &Value) {
    match (value, mask) {
        _ if !has_mark(mask) => {}
        (Value::Object(members), Value::Object(masks)) => {
            for (key, mask) in masks.iter().filter(|(_, mask)| has_mark(mask)) {
                mark_unknown(members.entry(key).or_insert(Value::Null), mask);
            }
        }
        (Value::Array(items), Value::Array(masks)) if items.len() == masks.len() => {
            for (item, mask) in items.iter_mut().zip(masks) {
                mark_unknown(item, mask);
            }
        }
        (value, _) => *value = UNKNOWN.into(),
    }
}
