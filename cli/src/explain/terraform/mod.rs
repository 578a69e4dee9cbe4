//! `terraform show -json` of a plan, and OpenTofu's.

mod delta;
mod references;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use aftercare_rules::json::Unique;
use aftercare_rules::plan::{Action, Plan, Resource, TypeName};
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::delta::Delta;
use self::references::{Module, without_indexes};
use super::cause::Cause;
use super::conflict::{answer, owned};
use super::findings::{Change, FORCED_BY, Findings, WAITS_FOR};
use super::format::{refusal, unreadable};
use super::schema::Schema;

#[derive(Deserialize)]
struct PlanFile<'a> {
    format_version: Option<String>,
    /// Only HCP Terraform's redacted plan has it.
    plan_format_version: Option<String>,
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
    #[serde(borrow)]
    configuration: Option<Configuration<'a>>,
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
    #[serde(borrow, default)]
    mode: Cow<'a, str>,
    previous_address: Option<String>,
    action_reason: Option<String>,
    #[serde(borrow)]
    change: Delta<'a>,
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
struct Configuration<'a> {
    #[serde(borrow)]
    root_module: Option<&'a RawValue>,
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

    let module = LazyCell::new(|| plan.module());
    let changing = LazyCell::new(|| {
        let changing = resources.iter().filter(|it| it.action != Action::Keep);
        HashSet::<String>::from_iter(changing.map(|it| without_indexes(it.address)))
    });

    let (mut changes, mut behind) = (Vec::new(), HashMap::new());
    for (entry, resource) in entries.iter().zip(&resources) {
        changes.extend(answer(resource, &entry.kind, &neighbours, || {
            let mut findings = entry.judge(resource, &neighbours);
            let mut awaited = Vec::new();
            for name in findings.attributes(&[Cause::ValueUnknown]) {
                // A resource's instances share their references.
                let key = (without_indexes(resource.address), name.to_owned());
                awaited.extend_from_slice(behind.entry(key).or_insert_with_key(|(block, name)| {
                    let all = module.behind(block, name).into_iter();
                    Vec::from_iter(all.filter(|it| changing.contains(it)))
                }));
            }
            findings.remark(WAITS_FOR, awaited);
            findings
        }));
    }
    for deferred in plan.deferred_changes.iter().flatten() {
        let address = &deferred.resource_change.address;
        changes.extend(Findings::of(Cause::Deferred).into_change(address, ""));
    }
    for action in plan.action_invocations.iter().flatten() {
        changes.extend(Findings::of(Cause::Invoke).into_change(&action.address, ""));
    }
    for (name, delta) in plan.output_changes.iter().flat_map(|outputs| &outputs.0) {
        changes.extend(
            delta
                .output(name)
                .into_change(&format!("output.{name}"), ""),
        );
    }
    if plan.complete == Some(false) {
        changes.extend(Findings::of(Cause::Incomplete).into_change("(plan)", ""));
    }
    let only_refreshes = entries.is_empty() && !recorded.is_empty();
    if changes.is_empty() && plan.applyable.unwrap_or(only_refreshes) {
        changes.extend(Findings::of(Cause::StateOnly).into_change("(plan)", ""));
    }
    Ok(changes)
}

impl PlanFile<'_> {
    fn check(&self) -> Result<()> {
        ensure!(
            self.plan_format_version.is_none(),
            "is HCP Terraform's redacted plan, in which a changed secret looks unchanged; get the whole \
             one with `terraform show -json tfplan` or from the API's `/plans/ID/json-output`, which \
             need admin access to the workspace"
        );
        let version = self.format_version.as_deref().unwrap_or_default();
        ensure!(
            matches!(version.split('.').next(), Some("0" | "1")),
            refusal("has no `format_version` that Aftercare knows")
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

    /// Empty if it cannot be read, which costs only a remark.
    fn module(&self) -> Module<'_> {
        let root = self.configuration.as_ref().and_then(|it| it.root_module);
        let root = root.and_then(|root| serde_json::from_str(root.get()).ok());
        root.unwrap_or_default()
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
            // A data source has its resource's type, and owns nothing.
            kind: TypeName::terraform(if self.mode == "data" { "" } else { &self.kind }),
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
        if resource.action == Action::Replace {
            self.why_replaced(&resource.kind, &mut findings);
        }
        if let Some(previous) = &self.previous_address
            && *previous != self.address
        {
            findings.add([Cause::Move], previous);
        }
        findings
    }

    fn why_replaced(&self, kind: &TypeName, findings: &mut Findings) {
        let paths = self
            .change
            .replace_paths
            .iter()
            .flatten()
            .filter_map(|path| {
                let steps: Vec<Value> = serde_json::from_str(path.get()).ok()?;
                let (first, rest) = steps.split_first()?;
                // A name after an index is a block's. Any other may be a map's key.
                let nested = rest.chunks_exact(2).map_while(|step| {
                    step[1]
                        .as_str()
                        .filter(|_| step[0].is_number() && Schema(kind).is_known())
                });
                Some(Vec::from_iter([first.as_str()?].into_iter().chain(nested)).join("."))
            });
        findings.remark(FORCED_BY, paths);
        let why = match self.action_reason.as_deref() {
            Some("replace_because_tainted") => "It is tainted.",
            Some("replace_by_request") => "The plan was made with -replace.",
            Some("replace_by_triggers") => "Its `replace_triggered_by` asks for that.",
            _ => return,
        };
        findings.remark(why, [String::new()]);
    }
}
