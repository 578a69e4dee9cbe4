//! Pulumi: an export, or a checkpoint of a self-managed backend.

use std::borrow::Cow;
use std::collections::HashMap;

use aftercare_rules::state::{Attributes, Resource};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{State, covered, malformed};

#[derive(Deserialize)]
pub(super) struct Checkpoint<'a> {
    /// Required, so that unrelated JSON does not pass as a stack with nothing in it.
    #[serde(rename = "stack")]
    _stack: serde::de::IgnoredAny,
    #[serde(borrow)]
    pub(super) latest: Option<Deployment<'a>>,
}

#[derive(Default, Deserialize)]
pub(super) struct Deployment<'a> {
    #[serde(rename = "manifest")]
    _manifest: serde::de::IgnoredAny,
    #[serde(borrow)]
    resources: Option<Vec<Entry<'a>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<'a> {
    #[serde(borrow)]
    urn: Cow<'a, str>,
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow, default)]
    id: Cow<'a, str>,
    #[serde(borrow, default)]
    provider: Cow<'a, str>,
    #[serde(borrow, default)]
    modified: Cow<'a, str>,
    #[serde(default)]
    custom: bool,
    #[serde(default)]
    delete: bool,
    #[serde(default)]
    external: bool,
    #[serde(default)]
    pending_replacement: bool,
    #[serde(borrow)]
    inputs: Option<&'a RawValue>,
    #[serde(borrow)]
    outputs: Option<&'a RawValue>,
}

pub(super) fn read(deployment: &Deployment<'_>, state: &mut State) -> Result<(), String> {
    let entries = || deployment.resources.iter().flatten();
    let regions: HashMap<_, _> = entries()
        .filter(|entry| {
            ["pulumi:providers:aws", "pulumi:providers:aws-native"].contains(&&*entry.r#type)
        })
        .filter_map(|provider| {
            let region = Attributes::read(provider.inputs)?.get("region").word()?;
            Some((format!("{}::{}", provider.urn, provider.id), region))
        })
        .collect();
    for entry in entries().filter(|e| !(e.delete || e.external || e.pending_replacement)) {
        let Some((kind, of)) = covered(|of| of.pulumi.contains(&&*entry.r#type)) else {
            // Components and providers are nothing in a cloud.
            state.uncovered += usize::from(entry.custom && !entry.r#type.starts_with("pulumi:"));
            continue;
        };
        let fields = |raw| Attributes::read(raw).ok_or_else(|| malformed(&entry.urn));
        let (inputs, seen) = (fields(entry.inputs)?, fields(entry.outputs)?);
        let region = seen.region().or_else(|| inputs.region());
        state.add(
            kind,
            Resource {
                address: entry.urn.to_string(),
                of,
                id: entry.id.to_string(),
                region: region.or_else(|| regions.get(&*entry.provider).cloned()),
                secret: inputs.has_secret_in(of.content) || seen.has_secret_in(of.content),
                seen,
                inputs: Some(inputs),
                saved: entry.modified.parse().ok(),
            },
        );
    }
    Ok(())
}
