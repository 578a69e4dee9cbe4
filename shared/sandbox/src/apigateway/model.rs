//! What a REST API is made of. Dates are exact here, and whole seconds on the wire.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};

use crate::Tags;
use crate::request::{Request, short_id};

/// An API, with its deployments and stages.
#[derive(Clone, Debug, PartialEq)]
pub struct RestApi {
    pub id: String,
    pub name: String,
    pub description: Option<String>,
    pub created: Timestamp,
    pub tags: Tags,
    /// The live definition, which callers get only once it is deployed.
    pub definition: Arc<Definition>,
    /// Until when an import is still adding integrations.
    pub importing_until: Timestamp,
    pub deployments: BTreeMap<String, Arc<Deployment>>,
    pub stages: BTreeMap<String, Stage>,
    /// The ids of the live definition's parts, by sort and by path or name.
    pub(super) ids: BTreeMap<(Sort, String), String>,
}

/// What has an id of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Sort {
    Resource,
    Authorizer,
    Model,
    Validator,
}

/// Everything that needs a deployment to take effect. It holds names and no ids, so two are equal
/// if callers could not tell them apart.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    /// Methods by path, then by verb. The root and every parent path are present.
    pub paths: BTreeMap<String, BTreeMap<String, Method>>,
    /// The resource policy, as AWS normalises it.
    pub policy: Option<Value>,
    /// Binary media types, compression size, API key source, the endpoints and the like, by wire
    /// name.
    pub settings: Map<String, Value>,
    pub authorizers: BTreeMap<String, Value>,
    pub models: BTreeMap<String, Value>,
    pub validators: BTreeMap<String, Value>,
    pub gateway_responses: BTreeMap<String, Value>,
}

/// One verb of one path.
#[derive(Clone, Debug, PartialEq)]
pub struct Method {
    pub authorization_type: String,
    pub authorizer: Option<String>,
    pub validator: Option<String>,
    pub api_key_required: bool,
    /// Request parameters, models, responses and the like, by wire name.
    pub details: Map<String, Value>,
    /// As on the wire: `type`, `uri` and so on.
    pub integration: Option<Value>,
}

/// A definition as it was when it was deployed.
#[derive(Clone, Debug, PartialEq)]
pub struct Deployment {
    pub id: String,
    pub description: Option<String>,
    pub created: Timestamp,
    pub definition: Arc<Definition>,
}

/// A named pointer to a deployment.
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

    /// The id of the live resource at `path`.
    pub fn resource_id(&self, path: &str) -> Option<&str> {
        self.id_of(Sort::Resource, path)
    }

    pub(super) fn id_of(&self, sort: Sort, name: &str) -> Option<&str> {
        self.ids.get(&(sort, name.to_owned())).map(String::as_str)
    }

    pub(super) fn name_of(&self, sort: Sort, id: &str) -> Option<String> {
        let mut ids = self.ids.iter();
        let ((_, name), _) = ids.find(|((known, _), its)| *known == sort && *its == id)?;
        Some(name.clone())
    }

    /// Gives each new part an id, and forgets those of the parts that are gone.
    pub(super) fn assign_ids(&mut self, request: &Request) {
        let live = &self.definition;
        let parts = (live.paths.keys().map(|path| (Sort::Resource, path)))
            .chain(live.authorizers.keys().map(|name| (Sort::Authorizer, name)))
            .chain(live.models.keys().map(|name| (Sort::Model, name)))
            .chain(live.validators.keys().map(|name| (Sort::Validator, name)));
        let mut old = std::mem::take(&mut self.ids);
        for (sort, name) in parts {
            let length = if name == "/" { 10 } else { 6 };
            let new = || short_id(&format!("{} {sort:?} {name}", request.serial), length);
            let key = (sort, name.clone());
            let id = old.remove(&key).unwrap_or_else(new);
            self.ids.insert(key, id);
        }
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

    pub(super) fn components(&mut self, sort: Sort) -> &mut BTreeMap<String, Value> {
        match sort {
            Sort::Authorizer => &mut self.authorizers,
            Sort::Model => &mut self.models,
            Sort::Validator | Sort::Resource => &mut self.validators,
        }
    }

    pub(super) fn endpoint_configuration(&mut self) -> &mut Value {
        self.settings
            .entry("endpointConfiguration")
            .or_insert(Value::Null)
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
