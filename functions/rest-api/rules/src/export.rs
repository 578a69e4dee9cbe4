//! Where a stage's routes lead, as its export shows.
//!
//! An export omits defaults and respells values, so only three fields of each integration are
//! compared, and only where both sides have them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::definition::Definition;
use crate::parts::{ABSENT, Digests, Part, digest};

pub(crate) const ANY_METHOD: &str = "x-amazon-apigateway-any-method";

/// The digests of each route's integration type, method and URI.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Backends(pub(crate) BTreeMap<Part, Digests>);

impl Backends {
    /// Of an export in either OpenAPI version.
    pub fn exported(export: &Value) -> Self {
        let mut backends = Self::default();
        for (path, item) in export["paths"].as_object().into_iter().flatten() {
            for (verb, operation) in item.as_object().into_iter().flatten() {
                let verb = if verb == ANY_METHOD { "ANY" } else { verb };
                backends.add(
                    Part::route(verb, path),
                    &operation["x-amazon-apigateway-integration"],
                );
            }
        }
        backends
    }

    pub(crate) fn add(&mut self, route: Part, integration: &Value) {
        let word = |key: &str| integration[key].as_str().map(str::to_uppercase);
        let fields = match word("type").as_deref() {
            None => return,
            // What is left of an earlier backend means nothing to a mock.
            Some("MOCK") => [word("type"), None, None],
            Some(_) => [
                word("type"),
                word("httpMethod"),
                integration["uri"].as_str().map(Into::into),
            ],
        };
        self.0
            .insert(route, fields.map(|field| digest(&field.into())));
    }

    /// `None` if the two have no route in common, and so nothing to compare.
    pub fn agrees_with(&self, live: &Definition) -> Option<bool> {
        let has_shared = self.0.keys().any(|it| live.backends.0.contains_key(it));
        has_shared.then(|| self.unlike(&live.backends).next().is_none())
    }

    /// Those of these that lead elsewhere than the `live` ones.
    pub(crate) fn unlike<'a>(
        &'a self,
        live: &'a Self,
    ) -> impl Iterator<Item = (&'a Part, &'a Digests)> {
        self.0.iter().filter(|(route, deployed)| {
            let mut fields = live.0.get(route).into_iter().flatten().zip(*deployed);
            fields.any(|(live, deployed)| live != deployed && ![live, deployed].contains(&&ABSENT))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::definition::Listings;

    const PETS: &str = "http://petstore.execute-api.us-east-1.amazonaws.com/petstore/pets";

    /// The integrations are as AWS exported its PetStore example in April 2024, recorded by the
    /// LocalStack project (Apache-2.0), without their templates.
    fn export() -> Value {
        let route = |integration| json!({"x-amazon-apigateway-integration": integration});
        let responses = json!({"default": {"statusCode": "200"}});
        let mock = route(
            json!({"type": "mock", "responses": responses, "passthroughBehavior": "when_no_match"}),
        );
        let http = |verb, uri: &str| {
            route(
                json!({"type": "http", "httpMethod": verb, "uri": uri, "responses": responses,
                "passthroughBehavior": "when_no_match"}),
            )
        };
        json!({"swagger": "2.0", "basePath": "/local", "paths": {
            "/": {"get": mock},
            "/pets": {"get": http("GET", PETS), "post": http("POST", PETS), "options": mock},
            "/pets/{petId}": {"get": http("GET", &format!("{PETS}/{{petId}}")), "options": mock}}})
    }

    fn differing(export: &Value, path: &str, verb: &str, mut integration: Value) -> Vec<String> {
        integration["passthroughBehavior"] = "WHEN_NO_MATCH".into();
        integration["timeoutInMillis"] = 29000.into();
        integration["connectionType"] = "INTERNET".into();
        let methods =
            json!({verb: {"authorizationType": "NONE", "methodIntegration": integration}});
        let listings = Listings {
            resources: vec![json!({"id": "a1", "path": path, "resourceMethods": methods})],
            ..Listings::default()
        };
        let (live, exported) = (
            Definition::of(&json!({}), None, listings),
            Backends::exported(export),
        );
        Vec::from_iter(
            exported
                .unlike(&live.backends)
                .map(|(route, _)| route.label().into()),
        )
    }

    #[test]
    fn a_real_export_differs_only_where_a_backend_does() {
        let pets = |kind, verb, uri| {
            differing(
                &export(),
                "/pets",
                "POST",
                json!({"type": kind, "httpMethod": verb, "uri": uri}),
            )
        };
        assert!(pets("HTTP", "POST", PETS).is_empty());
        assert!(differing(&export(), "/", "GET", json!({"type": "MOCK", "uri": PETS})).is_empty());
        assert_eq!(pets("HTTP_PROXY", "POST", PETS), ["POST /pets"]);
        assert_eq!(pets("HTTP", "PUT", PETS), ["POST /pets"]);
        assert_eq!(
            pets("HTTP", "POST", "http://other.example.com"),
            ["POST /pets"]
        );
    }

    #[test]
    fn what_an_export_leaves_out_is_unknown() {
        let live = json!({"type": "AWS_PROXY", "httpMethod": "POST", "uri": "new"});
        let export = |integration| json!({"paths": {"/{proxy+}": {"parameters": [], ANY_METHOD: {"x-amazon-apigateway-integration": integration}}}});
        for (integration, differs) in [
            (json!({"type": "aws_proxy", "uri": "old"}), true),
            (json!({"type": "aws_proxy"}), false),
            (Value::Null, false),
        ] {
            assert_eq!(
                !differing(&export(integration), "/{proxy+}", "ANY", live.clone()).is_empty(),
                differs
            );
        }
    }
}
