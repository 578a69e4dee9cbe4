//! Pulumi's steps, as changes.

mod read;
mod saved;
mod update;
mod values;

use std::collections::{HashMap, HashSet};

use self::read::{STACK, State, Step};
pub(super) use self::read::{events, preview};
pub(super) use self::saved::SavedPlan;
use self::update::Update;
use self::values::{bare, becomes_secret};
use super::cause::Cause;
use super::compare::any_leaf;
use super::conflict::{answer, owned, policy_arn};
use super::findings::{Change, FORCED_BY, Findings, WAITS_FOR};
use aftercare_rules::plan::{Action, Attributes, Plan, Resource, TypeName, UNKNOWN};

struct Run<'a> {
    neighbours: Plan<'a>,
    has_saved_plan: bool,
    /// The saved plan, if it fits.
    saved: Option<&'a SavedPlan<'a>>,
    /// The URNs that change, to look providers up in.
    changing: HashSet<&'a str>,
}

pub(super) fn explain(all: &[Step<'_>], saved: Option<&SavedPlan<'_>>) -> Vec<Change> {
    let with_op = |op: &'static str| {
        let steps = all.iter().filter(move |step| step.op == op);
        steps.map(|step| (&*step.urn, step))
    };
    let refreshes: HashMap<_, _> = with_op("refresh").collect();
    let replaced: HashMap<_, _> = with_op("replace").collect();
    // A refresh is no change, and a replacement is one change in three steps.
    let steps: Vec<_> = all
        .iter()
        .filter(|step| match &*step.op {
            "refresh" => false,
            "create-replacement" | "delete-replaced" => !replaced.contains_key(&*step.urn),
            _ => true,
        })
        .collect();
    let resources: Vec<_> = steps
        .iter()
        .map(|step| resource(step, refreshes.get(&*step.urn).copied()))
        .collect();
    let fitting = saved.filter(|saved| saved.fits(all));
    let changing = resources.iter().filter(|each| each.action != Action::Keep);
    let run = Run {
        neighbours: Plan::new(&resources, owned),
        has_saved_plan: saved.is_some(),
        saved: fitting,
        changing: changing
            .map(|resource| resource.address)
            .chain(fitting.into_iter().flat_map(SavedPlan::changing))
            .collect(),
    };
    let changes = steps.iter().zip(&resources).filter_map(|(step, resource)| {
        answer(resource, step.token(), &run.neighbours, || {
            run.judge(step, resource)
        })
    });
    changes.collect()
}

fn resource<'a>(step: &'a Step<'a>, refresh: Option<&'a Step<'a>>) -> Resource<'a> {
    let is_retained = step.old.as_ref().and_then(|old| old.retain_on_delete) == Some(true);
    let action = match &*step.op {
        "same" => Action::Keep,
        "read" if step.old.is_some() => Action::Keep,
        "read" => Action::Read,
        "update" if !step.replaces() => Action::Update,
        "update" | "replace" | "create-replacement" | "read-replacement" => Action::Replace,
        "create" => Action::Create,
        "delete" if is_retained => Action::Forget,
        "delete" | "delete-replaced" => Action::Delete,
        "discard" | "discard-replaced" => Action::Forget,
        "import" | "import-replacement" => Action::Import,
        _ => Action::Other,
    };
    // A refresh step that has no result yet repeats the old outputs.
    let refreshed = refresh.and_then(|refresh| {
        let (old, new) = (refresh.old_outputs()?, refresh.new_outputs()?);
        (old.get() != new.get()).then_some(new)
    });
    Resource {
        address: &step.urn,
        kind: TypeName::pulumi(step.token()),
        action,
        recorded: refresh.unwrap_or(step).old_inputs(),
        live: refreshed.or(step.old_outputs()).or(step.old_inputs()),
        wanted: step.new_inputs(),
        named: step.named(),
    }
}

/// The attributes that become secret. A provider sees no difference in that, so the step may be `same`.
fn new_secrets(old: &State<'_>, new: &State<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for sides in [[old.inputs, new.inputs], [old.outputs, new.outputs]] {
        let [old, new] = sides.map(|side| Attributes::read(side).unwrap_or_default());
        let hides = |name: &&str| {
            old.raw(name) != new.raw(name)
                && (old.pair(&new, name)).is_some_and(|(old, new)| becomes_secret(&old, &new))
        };
        names.extend(new.names().filter(hides).map(String::from));
    }
    let [old, new] = [old, new].map(|state| state.additional_secret_outputs.clone());
    names.extend(&new.unwrap_or_default() - &old.unwrap_or_default());
    names
}

impl Run<'_> {
    fn judge(&self, step: &Step<'_>, resource: &Resource<'_>) -> Findings {
        if let Some(cause) = Cause::of(resource.action) {
            let mut findings = Findings::of(cause);
            findings.remark(FORCED_BY, step.forcing());
            return findings;
        }
        let is_update = resource.action == Action::Update;
        let mut findings = if step.token() == STACK {
            self.outputs(step)
        } else if is_update {
            let evidence = self.saved.and_then(|saved| saved.evidence(&step.urn));
            Update::read(step, resource, policy_arn(resource, &self.neighbours))
                .map(|update| update.judge(self.has_saved_plan, evidence))
        } else {
            Some(Findings::default())
        }
        .filter(|findings| !is_update || !findings.is_empty())
        .unwrap_or_else(|| Findings::of(Cause::Unreadable));
        if let Some((old, new)) = step.old.as_ref().zip(step.new.as_ref()) {
            self.around_the_inputs(old, new, is_update, &mut findings);
            for name in new_secrets(old, new) {
                findings.add([Cause::SecrecyChanged], &name);
            }
        }
        let awaited = step.dependencies(&findings.attributes(&[Cause::ValueUnknown]));
        findings.remark(
            WAITS_FOR,
            awaited
                .into_iter()
                .filter(|urn| self.changing.contains(&**urn)),
        );
        findings
    }

    fn around_the_inputs(
        &self,
        old: &State<'_>,
        new: &State<'_>,
        is_update: bool,
        findings: &mut Findings,
    ) {
        if let Some((old, new)) = old.urn.as_ref().zip(new.urn.as_ref())
            && old != new
        {
            findings.add([Cause::Move], old);
        }
        let options =
            |state: &State<'_>| [state.protect, state.retain_on_delete].map(|on| on == Some(true));
        if options(old) != options(new) {
            findings.note(Cause::OptionsChanged);
        }
        if !is_update {
            return;
        }
        if [old, new]
            .iter()
            .any(|state| state.init_errors.iter().flatten().next().is_some())
        {
            findings.note(Cause::InitErrors);
        }
        // A reference to a provider is its URN and its id.
        let provider = new.provider.as_ref().and_then(|it| it.rsplit_once("::"));
        if old.provider != new.provider
            || provider.is_some_and(|(urn, _)| self.changing.contains(urn))
        {
            findings.note(Cause::ProviderChanged);
        }
    }

    /// Other stacks read the outputs as they are, so no difference in them is harmless.
    fn outputs(&self, step: &Step<'_>) -> Option<Findings> {
        let mut changed = Vec::new();
        // `preview --json` is written before the new outputs are known.
        if step.new_outputs().is_some() {
            let old = Attributes::read(step.old_outputs())?;
            let new = Attributes::read(step.new_outputs())?;
            for name in old.names().chain(new.names()) {
                let (old, new) = old.pair(&new, name)?;
                if bare(&old) != bare(&new) {
                    changed.push((name.to_owned(), new));
                }
            }
        }
        let saved = self
            .saved
            .and_then(|saved| saved.changed_outputs(&step.urn));
        let mut findings = Findings::default();
        for (name, new) in changed.into_iter().chain(saved.into_iter().flatten()) {
            let cause = if any_leaf(&new, &|leaf| leaf == UNKNOWN) {
                Cause::ValueUnknown
            } else {
                Cause::OutputChanged
            };
            findings.add([cause], &name);
        }
        Some(findings)
    }
}
