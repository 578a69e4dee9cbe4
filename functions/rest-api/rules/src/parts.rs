//! The parts of an API that a deployment publishes, each known by a digest.

use std::collections::BTreeMap;

use aftercare_rules::text::short_digest;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// A method such as `GET /orders`, a named thing such as `model RepairOptions`, or a setting.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Part(String);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Class {
    Route,
    Model,
    Validator,
    Authorizer,
    GatewayResponse,
    Setting,
}

impl Class {
    /// Whether callers notice its removal. The others go only when no route uses them.
    pub(crate) fn is_missed(self) -> bool {
        matches!(self, Self::Route | Self::GatewayResponse | Self::Setting)
    }
}

const NAMED: [(Class, &str); 4] = [
    (Class::Model, "model "),
    (Class::Validator, "validator "),
    (Class::Authorizer, "authorizer "),
    (Class::GatewayResponse, "gateway response "),
];

pub(crate) mod setting {
    pub(crate) const POLICY: &str = "resource policy";
    pub(crate) const MEDIA_TYPES: &str = "binary media types";
    pub(crate) const VPC_ENDPOINTS: &str = "VPC endpoints";
    pub(crate) const COMPRESSION: &str = "compression size";
    pub(crate) const KEY_SOURCE: &str = "API key source";
    pub(crate) const NO_DEFAULT_ENDPOINT: &str = "disabled default endpoint";
    pub(crate) const ENDPOINT_TYPE: &str = "endpoint type";
    pub(crate) const SECURITY_POLICY: &str = "security policy";
    pub(crate) const ACCESS_MODE: &str = "endpoint access mode";
}

/// A route's aspects change one at a time. Any other part has only the first.
pub(crate) const ASPECTS: [&str; 3] = ["authorization", "integration", "request and responses"];
pub(crate) const AUTHORIZATION: usize = 0;
pub(crate) const INTEGRATION: usize = 1;
pub(crate) const MESSAGES: usize = 2;

/// One for each aspect.
pub(crate) type Digests = [u32; 3];
pub(crate) const ABSENT: u32 = 0;

/// Each route's authorization type and whether it needs an API key: all that a summary shows.
pub type Routes = BTreeMap<Part, (String, bool)>;

/// The settings that are not at their default, the policy aside.
pub(crate) type Settings = BTreeMap<Part, u32>;

impl Part {
    pub fn route(verb: &str, path: &str) -> Self {
        Self(format!("{} {path}", verb.to_uppercase()))
    }

    pub(crate) fn named(class: Class, name: &str) -> Self {
        let prefix = NAMED.iter().find(|(named, _)| *named == class);
        Self(format!("{}{name}", prefix.map_or("", |named| named.1)))
    }

    pub(crate) fn setting(name: &str) -> Self {
        Self(name.into())
    }

    /// Each member of a list is a part, so that losing one is a removal.
    pub(crate) fn member(list: &str, member: &str) -> Self {
        Self(format!("{list}={}", &short_digest(member)[..8]))
    }

    pub(crate) fn class(&self) -> Class {
        let named = NAMED.iter().find(|(_, prefix)| self.0.starts_with(prefix));
        match named {
            Some((class, _)) => *class,
            None if self.as_route().is_some() => Class::Route,
            None => Class::Setting,
        }
    }

    /// The verb and the path.
    pub(crate) fn as_route(&self) -> Option<(&str, &str)> {
        let (verb, path) = self.0.split_once(' ')?;
        (path.starts_with('/') && verb.bytes().all(|c| c.is_ascii_uppercase()))
            .then_some((verb, path))
    }

    /// What a call would name it by.
    pub(crate) fn name(&self) -> &str {
        let mut names = NAMED.iter();
        let name = names.find_map(|(_, prefix)| self.0.strip_prefix(prefix));
        name.unwrap_or(&self.0)
    }

    /// What a person is told, which holds no value.
    pub(crate) fn label(&self) -> &str {
        match self.0.split_once('=') {
            Some((list, _)) if self.class() == Class::Setting => list,
            _ => &self.0,
        }
    }

    pub(crate) fn is_policy(&self) -> bool {
        self.0 == setting::POLICY
    }
}

pub fn access(authorization: Option<&str>, needs_key: bool) -> (String, bool) {
    (authorization.unwrap_or("NONE").to_uppercase(), needs_key)
}

/// Reads an API as `GetRestApi` and the events of its imports show it.
pub(crate) fn settings(api: &Value) -> Settings {
    let endpoint = &api["endpointConfiguration"];
    let unless = |key: &str, default: Value| Some(&api[key]).filter(|value| **value != default);
    let endpoint_type = json!([endpoint["types"], endpoint["ipAddressType"]]);
    let single = [
        (setting::COMPRESSION, api.get("minimumCompressionSize")),
        (setting::KEY_SOURCE, unless("apiKeySource", "HEADER".into())),
        (
            setting::NO_DEFAULT_ENDPOINT,
            unless("disableExecuteApiEndpoint", false.into()),
        ),
        (setting::ENDPOINT_TYPE, Some(&endpoint_type)),
        (setting::SECURITY_POLICY, api.get("securityPolicy")),
        (setting::ACCESS_MODE, api.get("endpointAccessMode")),
    ];
    let mut settings: Settings = single
        .into_iter()
        .filter_map(|(name, value)| Some((Part::setting(name), digest(value?))))
        .filter(|(_, digest)| *digest != ABSENT)
        .collect();
    for (list, members) in [
        (setting::MEDIA_TYPES, &api["binaryMediaTypes"]),
        (setting::VPC_ENDPOINTS, &endpoint["vpcEndpointIds"]),
    ] {
        for member in members.as_array().into_iter().flatten() {
            settings.insert(Part::member(list, text(member)), 1);
        }
    }
    settings
}

pub(crate) fn policy_digest(meaning: &str) -> u32 {
    digest(&meaning.into())
}

pub(crate) fn digest(value: &Value) -> u32 {
    if value.is_null() {
        return ABSENT;
    }
    let hex = short_digest(&value.to_string());
    u32::from_str_radix(&hex[..8], 16).map_or(1, |digest| digest.max(1))
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
