//! `pulumi preview --json` and the event stream, which name the same things differently.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use aftercare_rules::json::Unique;
use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::explain::format::{refusal, unreadable};

pub(super) const STACK: &str = "pulumi:pulumi:Stack";
const FAILED: &str = "is from a run that failed, so it lacks changes. Mend the error first";

/// How many steps of each sort Pulumi says there are.
type Counts = HashMap<String, usize>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(in crate::explain) struct Step<'a> {
    #[serde(borrow)]
    pub(super) op: Cow<'a, str>,
    #[serde(borrow)]
    pub(super) urn: Cow<'a, str>,
    #[serde(borrow, alias = "oldState")]
    pub(super) old: Option<State<'a>>,
    #[serde(borrow, alias = "newState")]
    pub(super) new: Option<State<'a>>,
    #[serde(alias = "diffReasons")]
    diffs: Option<Vec<String>>,
    #[serde(alias = "replaceReasons")]
    keys: Option<Vec<String>>,
    detailed_diff: Option<Unique<Detail>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct State<'a> {
    pub(super) urn: Option<String>,
    pub(super) provider: Option<String>,
    #[serde(borrow)]
    pub(super) inputs: Option<&'a RawValue>,
    pub(super) outputs: Option<&'a RawValue>,
    property_dependencies: Option<&'a RawValue>,
    pub(super) init_errors: Option<Vec<IgnoredAny>>,
    pub(super) additional_secret_outputs: Option<BTreeSet<String>>,
    pub(super) protect: Option<bool>,
    pub(super) retain_on_delete: Option<bool>,
}

#[derive(Deserialize)]
struct Detail {
    #[serde(alias = "diffKind")]
    kind: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Preview<'a> {
    #[serde(borrow)]
    steps: Option<Vec<Step<'a>>>,
    diagnostics: Option<Vec<Diagnostic>>,
    change_summary: Option<Counts>,
}

#[derive(Deserialize)]
struct Diagnostic {
    severity: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event<'a> {
    #[serde(borrow)]
    resource_pre_event: Option<Metadata<'a>>,
    #[serde(borrow)]
    res_outputs_event: Option<Metadata<'a>>,
    res_op_failed_event: Option<IgnoredAny>,
    diagnostic_event: Option<Diagnostic>,
    summary_event: Option<Summary>,
}

#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(borrow)]
    metadata: Step<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    resource_changes: Option<Counts>,
}

impl Diagnostic {
    fn is_error(&self) -> bool {
        self.severity.as_deref() == Some("error")
    }
}

pub(in crate::explain) fn preview(text: &str) -> Result<Vec<Step<'_>>> {
    let preview: Preview<'_> = serde_json::from_str(text).map_err(unreadable)?;
    let mut diagnostics = preview.diagnostics.iter().flatten();
    ensure!(!diagnostics.any(Diagnostic::is_error), refusal(FAILED));
    whole(preview.steps.unwrap_or_default(), preview.change_summary)
}

pub(in crate::explain) fn events(text: &str) -> Result<Vec<Step<'_>>> {
    let (mut steps, mut counts) = (Vec::<Step<'_>>::new(), None);
    // The steps whose result matters: a later event has what a refresh read, and the stack's outputs.
    let mut awaited = HashMap::new();
    for event in serde_json::Deserializer::from_str(text).into_iter::<Event<'_>>() {
        let event = event.map_err(unreadable)?;
        ensure!(
            event.res_op_failed_event.is_none()
                && !event.diagnostic_event.is_some_and(|note| note.is_error()),
            refusal(FAILED)
        );
        if let Some(Metadata { metadata: step }) = event.resource_pre_event {
            ensure!(counts.is_none(), refusal("holds more than one run"));
            if step.op == "refresh" || step.token() == STACK {
                awaited.insert(step.urn.clone(), steps.len());
            } else {
                awaited.remove(&step.urn);
            }
            steps.push(step);
        }
        if let Some(Metadata { metadata: done }) = event.res_outputs_event
            && let Some(step) = awaited.get(&done.urn).and_then(|at| steps.get_mut(*at))
        {
            step.new = done.new;
        }
        if let Some(summary) = event.summary_event {
            counts = Some(summary.resource_changes.unwrap_or_default());
        }
    }
    whole(steps, counts)
}

fn whole(steps: Vec<Step<'_>>, counts: Option<Counts>) -> Result<Vec<Step<'_>>> {
    let counts =
        counts.ok_or_else(|| refusal("has no closing summary, so it is not a whole preview"))?;
    for op in ["create", "update", "replace", "delete", "import"] {
        let listed = steps.iter().filter(|step| step.op == op).count();
        let counted = counts.get(op).copied().unwrap_or(0);
        ensure!(
            listed >= counted,
            refusal(&format!("lists {listed} of its {counted} `{op}` steps"))
        );
    }
    ensure!(
        !steps.is_empty() || !counts.is_empty(),
        refusal("has no steps")
    );
    Ok(steps)
}

impl<'a> Step<'a> {
    /// The type, from `urn:pulumi:stack::project::parent$type::name`.
    pub(super) fn token(&self) -> &str {
        let types = self.urn.split("::").nth(2).unwrap_or_default();
        types.rsplit('$').next().unwrap_or_default()
    }

    pub(super) fn old_inputs(&self) -> Option<&'a RawValue> {
        self.old.as_ref()?.inputs
    }

    pub(super) fn new_inputs(&self) -> Option<&'a RawValue> {
        self.new.as_ref()?.inputs
    }

    pub(super) fn old_outputs(&self) -> Option<&'a RawValue> {
        self.old.as_ref()?.outputs
    }

    pub(super) fn new_outputs(&self) -> Option<&'a RawValue> {
        self.new.as_ref()?.outputs
    }

    pub(super) fn new_provider(&self) -> Option<&str> {
        self.new.as_ref()?.provider.as_deref()
    }

    fn details(&self) -> impl Iterator<Item = (&String, &Detail)> {
        self.detailed_diff.iter().flat_map(|details| &details.0)
    }

    pub(super) fn replaces(&self) -> bool {
        !self.forcing().is_empty()
    }

    /// The attributes whose change forces a replacement.
    pub(super) fn forcing(&self) -> BTreeSet<String> {
        let forces = |detail: &Detail| {
            detail
                .kind
                .as_ref()
                .is_some_and(|it| it.contains("replace"))
        };
        let paths = self.details().filter(|(_, detail)| forces(detail));
        roots(
            paths
                .map(|(path, _)| path)
                .chain(self.keys.iter().flatten()),
        )
    }

    /// The attributes in which the provider saw a difference.
    pub(super) fn named(&self) -> BTreeSet<String> {
        let paths = self.details().map(|(path, _)| path);
        roots(paths.chain(self.diffs.iter().flatten()))
    }

    /// The URNs that these inputs come from. The event stream does not say.
    pub(super) fn dependencies(&self, inputs: &[&str]) -> Vec<String> {
        let all = self.new.as_ref().and_then(|new| new.property_dependencies);
        let all = all.filter(|_| !inputs.is_empty());
        let all = all.and_then(|all| serde_json::from_str(all.get()).ok());
        let mut all: HashMap<String, Option<Vec<String>>> = all.unwrap_or_default();
        Vec::from_iter(
            inputs
                .iter()
                .filter_map(|name| all.remove(*name)?)
                .flatten(),
        )
    }
}

fn roots<'p>(paths: impl Iterator<Item = &'p String>) -> BTreeSet<String> {
    let roots = paths.filter_map(|path| match path.strip_prefix("[\"") {
        Some(quoted) => quoted.split("\"]").next(),
        None => path.split(['.', '[']).next(),
    });
    roots.map(String::from).collect()
}
