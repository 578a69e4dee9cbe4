//! An update step: its inputs against the old inputs, and against what the resource holds.

use std::collections::BTreeSet;

use aftercare_rules::plan::{Attributes, Resource};
use serde_json::Value;

use super::read::Step;
use super::saved::Evidence;
use super::values::{bare, hides_something, is_bookkeeping, without_bookkeeping};
use crate::explain::cause::{Cause, Verdict};
use crate::explain::compare::{Causes, Subject};
use crate::explain::findings::Findings;

pub(super) struct Update<'a> {
    resource: &'a Resource<'a>,
    subject: Subject<'a>,
    old: Attributes<'a>,
    new: Attributes<'a>,
    live: Attributes<'a>,
}

fn is_real(causes: &Causes) -> bool {
    causes.iter().any(|cause| cause.verdict() == Verdict::Real)
}

impl<'a> Update<'a> {
    /// `None` if there are no inputs to compare.
    pub(super) fn read(
        step: &Step<'a>,
        resource: &'a Resource<'a>,
        api_arn: Option<String>,
    ) -> Option<Self> {
        let old = Attributes::read(step.old.as_ref()?.inputs)?;
        let new = Attributes::read(step.new.as_ref()?.inputs)?;
        (!old.0.is_empty() || !new.0.is_empty()).then_some(Self {
            resource,
            subject: Subject::new(&resource.kind, &new, api_arn),
            old,
            new,
            live: Attributes::read(resource.live)?,
        })
    }

    pub(super) fn judge(&self, has_saved_plan: bool, evidence: Option<Evidence<'_>>) -> Findings {
        let evidence = evidence.filter(|evidence| self.leads_to(&evidence.state));
        let mut findings = Findings::default();
        let named = self.resource.named.iter().map(String::as_str);
        let names = self.old.names().chain(self.new.names()).chain(named);
        for name in names.collect::<BTreeSet<_>>() {
            let mut causes = self.inputs(name, evidence.as_ref());
            if !is_real(&causes) && !is_bookkeeping(name) {
                let against_live = self.against_live(name, &causes);
                causes.extend(against_live);
            }
            if has_saved_plan && evidence.is_none() && causes.remove(&Cause::SecretHidden) {
                causes.insert(Cause::SavedPlanUnfit);
            }
            if causes.remove(&Cause::ValueChanged) {
                let (old, new) = self.old.pair(&self.new, name).unwrap_or_default();
                let [old, new] = [&old, &new].map(without_bookkeeping);
                for path in self.subject.changed_paths(name, &old, &new) {
                    findings.add([Cause::ValueChanged], &path);
                }
            }
            findings.add(causes, name);
        }
        if findings.causes().all(|cause| cause == Cause::Bookkeeping) {
            findings.nothing_differs(&self.resource.kind);
        }
        findings
    }

    /// Whether a saved plan's outputs can have come from these inputs.
    fn leads_to(&self, state: &Attributes<'_>) -> bool {
        let mut shared = self.new.names().filter(|name| state.has(name));
        shared.all(|name| is_bookkeeping(name) || !is_real(&self.against(state, name, false)))
    }

    fn inputs(&self, name: &str, evidence: Option<&Evidence<'_>>) -> Causes {
        let Some((old, new)) = self.old.pair(&self.new, name) else {
            return [Cause::Inexact].into();
        };
        if is_bookkeeping(name) {
            let differs = old != new || self.resource.named.contains(name);
            return differs.then_some(Cause::Bookkeeping).into_iter().collect();
        }
        let old_bare = bare(&old);
        let mut causes = self.subject.differences(name, &old_bare, &bare(&new));
        if causes.is_empty() && old != new {
            let same_secrecy = without_bookkeeping(&old) == without_bookkeeping(&new);
            causes.insert(if same_secrecy {
                Cause::Bookkeeping
            } else {
                Cause::SecrecyChanged
            });
            return causes;
        }
        let Some(evidence) = evidence else {
            return causes;
        };
        match evidence.changed.get(name).map(bare) {
            None => {
                causes.remove(&Cause::SecretHidden);
            }
            Some(_) if old == new && hides_something(&old_bare) => {
                causes.insert(Cause::SecretChanged);
            }
            Some(saved) if !hides_something(&saved) && !hides_something(&old_bare) => {
                causes = self.subject.differences(name, &old_bare, &saved);
                if causes.is_empty() {
                    causes.insert(Cause::SecrecyChanged);
                }
            }
            // What is seen of it changes too, so the saved plan cannot single out the secret.
            Some(_) => {
                if causes.remove(&Cause::SecretHidden) {
                    causes.insert(Cause::SecrecyHidden);
                }
            }
        }
        causes
    }

    /// A provider compares the new inputs with the outputs, so equal inputs prove nothing.
    fn against_live(&self, name: &str, of_inputs: &Causes) -> Causes {
        let is_named = self.resource.named.contains(name);
        let is_declared = self.new.has(name);
        let mut causes = Causes::new();
        if self.live.has(name) && (is_named || is_declared) {
            causes = self.against(&self.live, name, is_named);
        }
        let hides = causes.remove(&Cause::SecretHidden) | causes.remove(&Cause::SecrecyHidden);
        // Unchanged inputs can only have been expanded to this API's own ARN.
        if of_inputs.is_empty() && causes.remove(&Cause::MaybeArn) {
            causes.insert(Cause::ArnExpanded);
        }
        let adds_doubt = causes
            .difference(of_inputs)
            .any(|cause| cause.verdict() != Verdict::Phantom);
        if is_named && is_declared && is_real(&causes) {
            [Cause::Drift].into()
        } else if adds_doubt {
            [Cause::MaybeDrift].into()
        } else if !is_named || !of_inputs.is_empty() {
            Causes::new()
        } else if hides || causes.is_empty() {
            [Cause::Unexplained].into()
        } else {
            causes
        }
    }

    fn against(&self, outputs: &Attributes<'_>, name: &str, is_named: bool) -> Causes {
        let Some((held, wanted)) = outputs.pair(&self.new, name) else {
            return [Cause::Inexact].into();
        };
        let (mut held, mut wanted) = (bare(&held), bare(&wanted));
        if let (Value::Array(held), Value::Array(wanted)) = (&mut held, &mut wanted) {
            drop_filled_in(held, wanted, is_named);
        }
        self.subject.differences(name, &held, &wanted)
    }
}

/// A block's outputs have members that the provider filled in. Where it reports a difference, only
/// the unset ones are excused.
fn drop_filled_in(held: &mut [Value], wanted: &mut [Value], is_named: bool) {
    let is_unset = |value: &Value| {
        value.is_null()
            || value == ""
            || value == false
            || value.as_array().is_some_and(Vec::is_empty)
    };
    let mut declared = BTreeSet::new();
    for block in wanted.iter_mut().filter_map(Value::as_object_mut) {
        declared.extend(block.keys().cloned());
        block.retain(|_, value| !is_unset(value));
    }
    for block in held.iter_mut().filter_map(Value::as_object_mut) {
        block.retain(|key, value| !is_unset(value) && (is_named || declared.contains(key)));
    }
}
