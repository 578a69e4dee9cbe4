//! The file of `pulumi preview --save-plan`, which says which inputs changed, secrets included.

use std::collections::{BTreeMap, HashSet};

use aftercare_rules::json::Unique;
use aftercare_rules::plan::Attributes;
use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::read::Step;
use super::values::{bare, hides_something, is_bookkeeping};
use crate::explain::format::{Format, detect, fault};

const ADVICE: &str =
    "make both files with `pulumi preview --json --save-plan saved.json > preview.json`";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::explain) struct SavedPlan<'a> {
    #[serde(borrow)]
    resource_plans: Unique<Entry<'a>>,
}

#[derive(Deserialize)]
struct Entry<'a> {
    #[serde(borrow)]
    goal: Option<Goal<'a>>,
    steps: Option<Vec<String>>,
    state: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Goal<'a> {
    provider: Option<String>,
    #[serde(borrow)]
    input_diff: Option<&'a RawValue>,
    output_diff: Option<&'a RawValue>,
}

/// The attributes that change, with their new values.
pub(super) type Changed = BTreeMap<String, Value>;

/// What a saved plan says of one update.
pub(super) struct Evidence<'a> {
    pub(super) changed: Changed,
    /// The outputs that it expects.
    pub(super) state: Attributes<'a>,
}

fn is_change(op: &str) -> bool {
    !matches!(op, "same" | "refresh" | "read")
}

/// `None` unless every part of the diff is understood.
fn changed(diff: Option<&RawValue>) -> Option<Changed> {
    let mut changed = Changed::new();
    let diff: Unique<Value> = serde_json::from_str(diff?.get()).ok()?;
    for (part, content) in diff.0 {
        match (part.as_str(), content) {
            ("adds" | "updates", Value::Object(values)) => changed.extend(values),
            ("deletes", Value::Array(names)) => {
                for name in names {
                    changed.insert(name.as_str()?.into(), Value::Null);
                }
            }
            _ => return None,
        }
    }
    Some(changed)
}

impl<'a> SavedPlan<'a> {
    pub(in crate::explain) fn read(text: &'a str) -> Result<Self> {
        if detect(text).is_ok_and(|format| format != Format::SavedPlan) {
            bail!("is not a saved plan; {ADVICE}");
        }
        serde_json::from_str(text).map_err(|error| anyhow!("{}; {ADVICE}", fault(&error)))
    }

    /// Whether it can be from the same run. One disagreement discredits the whole file.
    pub(super) fn fits(&self, steps: &[Step<'_>]) -> bool {
        let changes = || steps.iter().filter(|step| is_change(&step.op));
        let shown: HashSet<_> = changes().map(|step| &*step.urn).collect();
        // A preview does not show default providers.
        let nothing_more = self
            .changing()
            .all(|urn| shown.contains(urn) || urn.contains("::pulumi:providers:"));
        nothing_more
            && changes().all(|step| {
                let entry = self.resource_plans.0.get(&*step.urn);
                entry.is_none_or(|entry| entry.fits(step))
            })
    }

    pub(super) fn changing(&self) -> impl Iterator<Item = &str> {
        let entries = self.resource_plans.0.iter();
        entries
            .filter(|(_, entry)| entry.steps.iter().flatten().any(|op| is_change(op)))
            .map(|(urn, _)| urn.as_str())
    }

    pub(super) fn evidence(&self, urn: &str) -> Option<Evidence<'a>> {
        let entry = self.resource_plans.0.get(urn)?;
        Some(Evidence {
            changed: changed(entry.goal.as_ref()?.input_diff)?,
            state: Attributes::read(entry.state)?,
        })
    }

    pub(super) fn changed_outputs(&self, urn: &str) -> Option<Changed> {
        changed(self.resource_plans.0.get(urn)?.goal.as_ref()?.output_diff)
    }
}

impl Entry<'_> {
    fn fits(&self, step: &Step<'_>) -> bool {
        let ops = || self.steps.iter().flatten().filter(|op| is_change(op));
        if step.op != "update" {
            return ops().any(|op| *op == step.op);
        }
        ops().eq(["update"]) && self.agrees_with(step) != Some(false)
    }

    /// Whether both files tell the same story of the inputs that can be seen.
    fn agrees_with(&self, step: &Step<'_>) -> Option<bool> {
        let goal = self.goal.as_ref()?;
        let changed = changed(goal.input_diff)?;
        let old = Attributes::read(step.old_inputs())?;
        let new = Attributes::read(step.new_inputs())?;
        let names = old.names().chain(new.names());
        let mut names = names
            .chain(changed.keys().map(String::as_str))
            .filter(|name| !is_bookkeeping(name));
        let providers = goal.provider.as_deref().zip(step.new_provider());
        let agrees = |name: &str| {
            let Some((old, new)) = old.pair(&new, name) else {
                return changed.contains_key(name);
            };
            let (old, new) = (bare(&old), bare(&new));
            match changed.get(name).map(bare) {
                Some(saved) => saved == new || hides_something(&new),
                None => old == new,
            }
        };
        Some(providers.is_none_or(|(saved, shown)| saved == shown) && names.all(agrees))
    }
}
