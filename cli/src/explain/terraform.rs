//! `terraform show -json` of a plan, and OpenTofu's.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use aftercare_rules::json::{Unique, lossless};
use aftercare_rules::plan::{Action, Attributes, Plan, Resource, TypeName, UNKNOWN};
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::cause::{Cause, Verdict};
use super::compare::Subject;
use super::compare::any_leaf;
use super::conflict::{conflict, doubt, owned, policy_arn};
use super::findings::{Change, Findings};
use super::format::{refusal, unreadable};
use super::schema::Schema;

#[derive(Deserialize)]
struct PlanFile<'a> {
    format_version: String,
    #[serde(borrow)]
    planned_values: Option<&'a RawValue>,
    #[serde(borrow)]
    resource_changes: Option<Vec<Entry<'a>>>,
    #[serde(borrow)]
    resource_drift: Option<Vec<Entry<'a>>>,
    #[serde(borrow)]
    output_changes: Option<Unique<Delta<'a>>>,
    deferred_changes: Option<Vec<Deferred>>,
    action_invocations: Option<Vec<Addressed>>,
    configuration: Option<Configuration>,
    applyable: Option<bool>,
    complete: Option<bool>,
    errored: Option<bool>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    address: Cow<'a, str>,
    #[serde(borrow, rename = "type")]
    kind: Cow<'a, str>,
    previous_address: Option<String>,
    action_reason: Option<String>,
    #[serde(borrow)]
    change: Delta<'a>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    actions: Vec<String>,
    #[serde(borrow)]
    before: Option<&'a RawValue>,
    after: Option<&'a RawValue>,
    after_unknown: Option<&'a RawValue>,
    before_sensitive: Option<&'a RawValue>,
    after_sensitive: Option<&'a RawValue>,
    replace_paths: Option<Vec<&'a RawValue>>,
    importing: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Deferred {
    resource_change: Addressed,
}

#[derive(Deserialize)]
struct Addressed {
    address: String,
}

#[derive(Deserialize)]
struct Configuration {
    provider_config: Option<HashMap<String, Provider>>,
}

#[derive(Deserialize)]
struct Provider {
    name: Option<String>,
    version_constraint: Option<String>,
}

pub(super) fn explain(text: &str) -> Result<Vec<Change>> {
    let plan: PlanFile<'_> = serde_json::from_str(text).map_err(unreadable)?;
    plan.check()?;
    let drift = plan.resource_drift.iter().flatten();
    let recorded: HashMap<_, _> = drift
        .map(|entry| (&*entry.address, entry.change.before))
        .collect();
    let entries = plan.resource_changes.as_deref().unwrap_or_default();
    let resources: Vec<_> = entries
        .iter()
        .map(|entry| entry.resource(recorded.get(&*entry.address).copied().flatten()))
        .collect();
    let mut neighbours = Plan::new(&resources, owned);
    neighbours.aws_provider = plan.aws_provider();

    let mut changes = Vec::new();
    for (entry, resource) in entries.iter().zip(&resources) {
        let judged = || {
            entry
                .judge(resource, &neighbours)
                .into_change(resource.address)
        };
        changes.extend(conflict(resource, &neighbours).or_else(judged));
    }
    for deferred in plan.deferred_changes.iter().flatten() {
        let address = &deferred.resource_change.address;
        changes.extend(Findings::of(Cause::Deferred).into_change(address));
    }
    for action in plan.action_invocations.iter().flatten() {
        changes.extend(Findings::of(Cause::Invoke).into_change(&action.address));
    }
    for (name, delta) in plan.output_changes.iter().flat_map(|outputs| &outputs.0) {
        changes.extend(delta.output(name).into_change(&format!("output.{name}")));
    }
    if plan.complete == Some(false) {
        changes.extend(Findings::of(Cause::Incomplete).into_change("(plan)"));
    }
    let only_refreshes = entries.is_empty() && !recorded.is_empty();
    if changes.is_empty() && plan.applyable.unwrap_or(only_refreshes) {
        changes.extend(Findings::of(Cause::StateOnly).into_change("(plan)"));
    }
    Ok(changes)
}

impl PlanFile<'_> {
    fn check(&self) -> Result<()> {
        ensure!(
            matches!(self.format_version.split('.').next(), Some("0" | "1")),
            refusal("has a `format_version` that Aftercare does not know")
        );
        ensure!(
            self.errored != Some(true),
            refusal("is a plan that failed, so it lacks changes. Mend the error first")
        );
        // Only a plan with no resources, or one that only refreshes, has no list.
        let is_empty = |values: &RawValue| !values.get().contains("\"address\"");
        ensure!(
            self.resource_changes.is_some()
                || self.resource_drift.is_some()
                || self.planned_values.is_some_and(is_empty),
            refusal("has no `resource_changes`")
        );
        Ok(())
    }

    /// A plan has the provider's constraint, and not the version that was chosen.
    fn aws_provider(&self) -> [u32; 2] {
        let providers = self.configuration.iter();
        providers
            .flat_map(|configuration| configuration.provider_config.iter().flatten())
            .filter(|(_, provider)| provider.name.as_deref() == Some("aws"))
            .filter_map(|(_, provider)| provider.version_constraint.as_deref())
            .flat_map(|constraint| constraint.split(','))
            .map(|bound| {
                let version = bound.trim_start_matches([' ', '>', '~', '=']).trim_end();
                let mut numbers = version.split('.').map(|part| part.parse().unwrap_or(0));
                [numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)]
            })
            .max()
            .unwrap_or_default()
    }
}

impl<'a> Entry<'a> {
    fn resource(&'a self, recorded: Option<&'a RawValue>) -> Resource<'a> {
        let delta = &self.change;
        let actions: Vec<_> = delta.actions.iter().map(String::as_str).collect();
        let action = match actions[..] {
            ["no-op" | "update"] if delta.importing.is_some() => Action::Import,
            ["no-op"] => Action::Keep,
            ["update"] if delta.replace_paths.iter().flatten().next().is_none() => Action::Update,
            ["update"] | ["delete" | "forget", "create"] | ["create", "delete" | "forget"] => {
                Action::Replace
            }
            ["create"] => Action::Create,
            ["delete"] => Action::Delete,
            ["forget"] => Action::Forget,
            // A `check` block reads its data source again in every apply.
            ["read"] if self.action_reason.as_deref() == Some("read_because_check_nested") => {
                Action::Keep
            }
            ["read"] => Action::Read,
            _ => Action::Other,
        };
        Resource {
            address: &self.address,
            kind: TypeName::terraform(&self.kind),
            action,
            recorded: recorded.or(delta.before),
            live: delta.before,
            wanted: delta.after,
            named: BTreeSet::new(),
        }
    }

    fn judge(&self, resource: &Resource<'_>, neighbours: &Plan<'_>) -> Findings {
        let mut findings = match resource.action {
            Action::Update => self.change.update(resource, neighbours),
            action => Some(Cause::of(action).map(Findings::of).unwrap_or_default()),
        }
        .unwrap_or_else(|| Findings::of(Cause::Unreadable));
        doubt(resource, &mut findings);
        if let Some(previous) = &self.previous_address
            && *previous != self.address
        {
            findings.add([Cause::Move], previous);
        }
        findings
    }
}

impl Delta<'_> {
    fn output(&self, name: &str) -> Findings {
        let mut findings = Findings::default();
        if self.actions == ["update"] && is_marked(self.after_unknown) {
            findings.add([Cause::ValueUnknown], name);
        } else if self.actions != ["no-op"] {
            findings.add([Cause::OutputChanged], name);
        }
        findings
    }

    /// `None` if the values cannot be read.
    fn update(&self, resource: &Resource<'_>, neighbours: &Plan<'_>) -> Option<Findings> {
        let read = |raw| Attributes::read(raw).filter(|side| !side.0.is_empty());
        let (old, new) = (read(self.before)?, read(self.after)?);
        let unknown = marks(self.after_unknown)?;
        let subject = Subject::new(&resource.kind, &new, policy_arn(resource, neighbours));
        let computed = Schema(&resource.kind).computed();
        let computed = computed.filter(|(_, [active, last])| old.raw(active) == old.raw(last));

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
                findings.add(subject.differences(name, &old, &new), name);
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
