//! An API's definition, taken apart.

use std::collections::BTreeMap;

use aftercare_rules::text::short_digest;
use serde_json::{Value, json};

use crate::export::Backends;
use crate::parts::{
    ABSENT, Class, Digests, Part, Routes, access, digest, policy_digest, setting, settings, text,
};

/// What one read of an API showed.
#[derive(Debug, Clone, Default)]
pub struct Definition {
    /// With the id that calls know the part by, if it has one.
    pub(crate) parts: BTreeMap<Part, (String, Digests)>,
    pub(crate) routes: Routes,
    pub(crate) backends: Backends,
    /// By path.
    pub(crate) resource_ids: BTreeMap<String, String>,
    /// The routes that name an authorizer or a validator which its listing lacks.
    pub(crate) dangling: Vec<Part>,
}

/// The listings that make up a definition, as AWS sent them.
#[derive(Debug, Default)]
pub struct Listings {
    pub resources: Vec<Value>,
    pub authorizers: Vec<Value>,
    pub models: Vec<Value>,
    pub validators: Vec<Value>,
    pub gateway_responses: Vec<Value>,
}

impl Definition {
    /// Ids are left out of the digests, since importing the same body again may renew them.
    pub fn of(api: &Value, policy_meaning: Option<&str>, mut listings: Listings) -> Self {
        let mut definition = Self::default();
        let policy = policy_meaning.map(|policy| {
            let part = Part::setting(setting::POLICY);
            (part, policy_digest(policy))
        });
        for (part, digest) in settings(api).into_iter().chain(policy) {
            let shape = (String::new(), [digest, ABSENT, ABSENT]);
            definition.parts.insert(part, shape);
        }
        let responses = &mut listings.gateway_responses;
        responses.retain(|response| response["defaultResponse"] != true);
        let mut names = BTreeMap::new();
        for (class, key, items) in [
            (Class::Authorizer, "name", listings.authorizers),
            (Class::Validator, "name", listings.validators),
            (Class::Model, "name", listings.models),
            (
                Class::GatewayResponse,
                "responseType",
                listings.gateway_responses,
            ),
        ] {
            definition.add_named(class, key, items, &mut names);
        }
        for resource in listings.resources {
            definition.add_resource(resource, &names);
        }
        definition
    }

    fn add_named(
        &mut self,
        class: Class,
        key: &str,
        mut items: Vec<Value>,
        names: &mut BTreeMap<String, Part>,
    ) {
        items.sort_by(|a, b| text(&a["id"]).cmp(text(&b["id"])));
        for mut item in items {
            let id = text(&take(&mut item, "id")).to_owned();
            let mut part = Part::named(class, item[key].as_str().unwrap_or(&id));
            // Validators may share a name.
            if self.parts.contains_key(&part) {
                part = Part::named(class, &id);
            }
            // A gateway response has no id.
            if !id.is_empty() {
                names.insert(id.clone(), part.clone());
            }
            let digests = [digest(&item), ABSENT, ABSENT];
            self.parts.insert(part, (id, digests));
        }
    }

    fn add_resource(&mut self, mut resource: Value, names: &BTreeMap<String, Part>) {
        let methods = take(&mut resource, "resourceMethods");
        let (id, path) = (text(&resource["id"]), text(&resource["path"]));
        self.resource_ids.insert(path.into(), id.into());
        let Value::Object(methods) = methods else {
            return;
        };
        for (verb, mut method) in methods {
            let part = Part::route(&verb, path);
            for key in ["authorizerId", "requestValidatorId"] {
                match names.get(text(&method[key])) {
                    Some(name) => method[key] = name.name().into(),
                    None if text(&method[key]).is_empty() => {}
                    None => self.dangling.push(part.clone()),
                }
            }
            let mut integration = take(&mut method, "methodIntegration");
            if integration["cacheNamespace"] == id {
                take(&mut integration, "cacheNamespace");
            }
            let kind = take(&mut method, "authorizationType");
            let access = access(kind.as_str(), take(&mut method, "apiKeyRequired") == true);
            let authorization = json!([
                access,
                take(&mut method, "authorizerId"),
                take(&mut method, "authorizationScopes")
            ]);
            let digests = [&authorization, &integration, &method].map(digest);
            self.routes.insert(part.clone(), access);
            self.backends.add(part.clone(), &integration);
            self.parts.insert(part, (id.into(), digests));
        }
    }

    /// Each as `GET /orders`.
    pub fn route_names(&self) -> Vec<String> {
        Vec::from_iter(self.routes.keys().map(|route| route.label().into()))
    }

    /// A digest of the whole.
    pub(crate) fn digest(&self) -> String {
        let parts = self.parts.iter();
        digest_of(parts.map(|(part, (_, digests))| (part, *digests)))
    }
}

/// Of a whole definition, from its parts in order.
pub(crate) fn digest_of<'a>(parts: impl Iterator<Item = (&'a Part, Digests)>) -> String {
    short_digest(&json!(Vec::from_iter(parts)).to_string())
}

fn take(object: &mut Value, key: &str) -> Value {
    let taken = object.as_object_mut().and_then(|object| object.remove(key));
    taken.unwrap_or_default()
}
