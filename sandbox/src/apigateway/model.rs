//! What a REST API is made of. Dates are exact here, and whole seconds on the wire.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::Tags;
use crate::request::short_id;

#[derive(Clone, Debug, PartialEq)]
pub struct RestApi {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub created: Timestamp,
    /// `EDGE`, `REGIONAL` or `PRIVATE`.
    pub endpoint_type: String,
    pub tags: Tags,
    /// The live definition, which callers get only once it is deployed.
    pub definition: Arc<Definition>,
    /// Until when an import is still adding integrations.
    pub importing_until: Timestamp,
    pub deployments: BTreeMap<String, Arc<Deployment>>,
    pub stages: BTreeMap<String, Stage>,
}

/// Everything that needs a deployment to take effect.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// Methods by path, then by verb. The root and every parent path are present.
    pub paths: BTreeMap<String, BTreeMap<String, Method>>,
    /// The resource policy, as AWS normalises it.
    pub policy: Option<Value>,
    /// Binary media types, compression size, API key source and default endpoint, by wire name.
    pub settings: Map<String, Value>,
    pub authorizers: BTreeMap<String, Value>,
    pub models: BTreeMap<String, Value>,
    pub validators: BTreeMap<String, Value>,
    pub gateway_responses: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Method {
    pub authorization_type: String,
    pub authorizer_id: Option<String>,
    pub api_key_required: bool,
    /// Request parameters, models, responses and the like, by wire name.
    pub details: Map<String, Value>,
    /// As on the wire: `type`, `uri` and so on.
    pub integration: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Deployment {
    pub id: String,
    pub description: Option<String>,
    pub created: Timestamp,
    pub definition: Arc<Definition>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub name: String,
    pub deployment_id: String,
    pub description: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// `canarySettings`, as on the wire.
    pub canary: Option<Value>,
    pub tracing_enabled: bool,
    pub tags: Tags,
    pub created: Timestamp,
    pub last_updated: Timestamp,
}

impl RestApi {
    /// What callers of a stage really get, its canary aside.
    pub fn served(&self, stage: &str) -> Option<&Definition> {
        Some(
            &self
                .deployments
                .get(&self.stages.get(stage)?.deployment_id)?
                .definition,
        )
    }

    pub(super) fn edit(&mut self) -> &mut Definition {
        Arc::make_mut(&mut self.definition)
    }

    /// A path keeps its id from one import to the next.
    pub(super) fn resource_id(&self, path: &str) -> String {
        short_id(
            &format!("{}{path}", self.id),
            if path == "/" { 10 } else { 6 },
        )
    }
}

impl Definition {
    /// Every method, under a name such as `GET /pets`.
    pub fn routes(&self) -> BTreeMap<String, &Method> {
        self.paths
            .iter()
            .flat_map(|(path, methods)| {
                methods
                    .iter()
                    .map(move |(verb, method)| (format!("{verb} {path}"), method))
            })
            .collect()
    }

    /// Adds a path and its parents where they are missing.
    pub(super) fn add_path(&mut self, path: &str) -> &mut BTreeMap<String, Method> {
        if let Some((parent, _)) = split_path(path) {
            self.add_path(parent);
        }
        self.paths.entry(path.to_owned()).or_default()
    }
}

/// A path's parent and last part. The root has neither.
pub(super) fn split_path(path: &str) -> Option<(&str, &str)> {
    let (parent, part) = path.rsplit_once('/').filter(|_| path != "/")?;
    Some((if parent.is_empty() { "/" } else { parent }, part))
}
