//! The routes that a program declares, against those that an API has.

use std::collections::BTreeSet;

use aftercare_rules::{Result, document};
use serde_json::Value;

use crate::export::ANY_METHOD;

const VERBS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

/// Declared routes, each as `GET /orders`.
#[derive(Default)]
pub(crate) struct Declared {
    of_body: BTreeSet<String>,
    /// The import puts the body's base path, or part of it, before each path.
    has_base_path: bool,
    pub(crate) separate: BTreeSet<String>,
    /// A route is declared whose name is not known, so none can be called undeclared.
    pub(crate) is_partial: bool,
}

impl Declared {
    /// `parameters` are the import's.
    pub(crate) fn in_body(body: &str, parameters: &Value) -> Result<Self> {
        // Only names are read, so a number that is too long to compare does no harm.
        let paths = match serde_json::from_str::<Value>(body) {
            Ok(mut json) => json.get_mut("paths").map(Value::take),
            Err(_) => document::member(body, "paths")?,
        };
        let mut declared = Self {
            has_base_path: parameters["basepath"]
                .as_str()
                .is_some_and(|how| how != "ignore"),
            ..Self::default()
        };
        let paths = paths.iter().filter_map(Value::as_object).flatten();
        for (path, item) in paths.filter(|(path, _)| path.starts_with('/')) {
            declared.is_partial |= item.get("$ref").is_some();
            let verbs = VERBS
                .map(|verb| (verb, verb))
                .into_iter()
                .chain([(ANY_METHOD, "ANY")]);
            let verbs = verbs.filter(|(key, _)| item.get(key).is_some());
            declared
                .of_body
                .extend(verbs.map(|(_, verb)| route(verb, path)));
        }
        Ok(declared)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.of_body.is_empty() && self.separate.is_empty()
    }

    pub(crate) fn body_has(&self, live: &str) -> bool {
        self.spellings(live).any(|it| self.of_body.contains(&it))
    }

    /// Whether an import of the body makes the resource at this path.
    pub(crate) fn body_reaches(&self, path: &str) -> bool {
        let mut paths = self
            .of_body
            .iter()
            .filter_map(|route| route.split_once(' '));
        path == "/"
            || self.is_partial
            || self.has_base_path
            || paths.any(|(_, own)| format!("{own}/").starts_with(&format!("{path}/")))
    }

    pub(crate) fn missing(&self, live: &[String]) -> Vec<&String> {
        let imported = BTreeSet::from_iter(live.iter().flat_map(|it| self.spellings(it)));
        let of_body = self
            .of_body
            .iter()
            .filter(|route| !imported.contains(*route));
        let separate = self.separate.iter().filter(|route| !live.contains(route));
        Vec::from_iter(BTreeSet::from_iter(of_body.chain(separate)))
    }

    pub(crate) fn undeclared<'a>(&self, live: &'a [String]) -> Vec<&'a String> {
        let is_declared = |it: &&String| self.body_has(it) || self.separate.contains(*it);
        Vec::from_iter(
            live.iter()
                .filter(|it| !self.is_partial && !is_declared(it)),
        )
    }

    /// What a body may call a live route.
    fn spellings(&self, live: &str) -> impl Iterator<Item = String> {
        let (verb, path) = live.split_once(' ').unwrap_or_default();
        let tails = path
            .match_indices('/')
            .map(|(at, _)| &path[at..])
            .chain(["/"]);
        let tails = tails.take(if self.has_base_path { usize::MAX } else { 1 });
        tails.map(move |tail| route(verb, tail))
    }
}

/// API Gateway keeps no empty segment of a path.
pub(crate) fn route(verb: &str, path: &str) -> String {
    let segments = Vec::from_iter(path.split('/').filter(|segment| !segment.is_empty()));
    format!("{} /{}", verb.to_uppercase(), segments.join("/"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const BODY: &str = "paths:\n  x-note: 1\n  /: {get: {}}\n  /a/: {parameters: [], post: {}}\n  \
                        /{proxy+}: {x-amazon-apigateway-any-method: {}}";

    #[test]
    fn a_bodys_routes_are_named_as_the_api_names_them() {
        let declared = Declared::in_body(BODY, &Value::Null).unwrap();
        let live = ["GET /", "POST /a", "GET /v1/a"].map(String::from);
        assert_eq!(declared.missing(&live), ["ANY /{proxy+}"]);
        assert_eq!(declared.undeclared(&live), ["GET /v1/a"]);
        assert!(declared.body_reaches("/a") && !declared.body_reaches("/{proxy"));
    }

    #[test]
    fn a_base_path_counts_only_if_the_import_is_told_to_use_it() {
        let live = ["GET /v1", "POST /v1/a", "ANY /v1/{proxy+}"].map(String::from);
        for (how, missing) in [("prepend", 0), ("split", 0), ("ignore", 3)] {
            let declared = Declared::in_body(BODY, &json!({"basepath": how})).unwrap();
            assert_eq!(declared.missing(&live).len(), missing);
            assert_eq!(declared.undeclared(&live).len(), missing);
        }
    }

    #[test]
    fn behind_a_reference_any_route_may_be_declared() {
        let body = r##"{"paths": {"/a": {"$ref": "#/x"}}, "x": 79228162514264337593543950335}"##;
        let declared = Declared::in_body(body, &Value::Null).unwrap();
        assert!(declared.undeclared(&["GET /a".into()]).is_empty());
    }
}
