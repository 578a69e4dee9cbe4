//! Pulumi: an export, or a checkpoint of a self-managed backend.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Fields, Resource, Sort, State, malformed};

fn sort_of(name: &str) -> Option<Sort> {
    Some(match name {
        "aws:iot/policy:Policy" => Sort::IotPolicy,
        "aws:ssm/document:Document" => Sort::SsmDocument,
        "aws:apigateway/restApi:RestApi" => Sort::Api,
        "aws:apigateway/restApiPolicy:RestApiPolicy" => Sort::ApiPolicy,
        "aws:s3/bucket:Bucket" | "aws:s3/bucketV2:BucketV2" => Sort::Bucket,
        "aws:s3/bucketReplicationConfig:BucketReplicationConfig" => Sort::Replication,
        _ => return None,
    })
}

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
        .filter(|entry| entry.r#type == "pulumi:providers:aws")
        .filter_map(|provider| {
            let region = Fields::read(provider.inputs)?.region.word()?;
            Some((format!("{}::{}", provider.urn, provider.id), region))
        })
        .collect();
    for entry in entries().filter(|e| !(e.delete || e.external || e.pending_replacement)) {
        let Some(sort) = sort_of(&entry.r#type) else {
            // Components and providers are nothing in a cloud.
            state.uncovered += usize::from(entry.custom && !entry.r#type.starts_with("pulumi:"));
            continue;
        };
        let fields = |raw| Fields::read(raw).ok_or_else(|| malformed(&entry.urn));
        let (inputs, seen) = (fields(entry.inputs)?, fields(entry.outputs)?);
        let region = seen.region().or_else(|| inputs.region());
        state.add(Resource {
            address: entry.urn.to_string(),
            sort,
            id: entry.id.to_string(),
            region: region.or_else(|| regions.get(&*entry.provider).cloned()),
            secret: inputs.has_secret_content() || seen.has_secret_content(),
            seen,
            inputs: Some(inputs.into()),
            saved: entry.modified.parse().ok(),
        });
    }
    Ok(())
}
