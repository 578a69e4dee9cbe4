//! A parsed request, and the small tools that handlers share.

use std::collections::BTreeMap;

use aws_smithy_runtime_api::http::Headers;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::{Agent, Quirks, Tags};

pub(crate) struct Request {
    pub(crate) operation: &'static str,
    /// Parameters from the path and the query.
    pub(crate) url: Map<String, Value>,
    /// Null where the body is not JSON.
    pub(crate) body: Value,
    pub(crate) raw_body: String,
    pub(crate) headers: Headers,
    pub(crate) user_agent: String,
    pub(crate) agent: Option<Agent>,
    /// The sandbox's region.
    pub(crate) region: String,
    /// The region whose endpoint was called.
    pub(crate) signed_region: String,
    pub(crate) now: Timestamp,
    /// Counts the sandbox's requests. New ids derive from it.
    pub(crate) serial: u64,
    pub(crate) quirks: Quirks,
}

impl Request {
    /// A parameter from the URL or else the body; null if absent.
    pub(crate) fn get(&self, name: &str) -> &Value {
        self.url.get(name).unwrap_or(&self.body[name])
    }

    pub(crate) fn optional(&self, name: &str) -> Option<&str> {
        self.get(name).as_str()
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        self.optional(name).unwrap_or_default()
    }

    pub(crate) fn list(&self, name: &str) -> impl Iterator<Item = &Value> {
        self.get(name).as_array().into_iter().flatten()
    }

    /// Tags sent as a list of `Key` and `Value`.
    pub(crate) fn tag_list(&self, name: &str) -> Tags {
        self.list(name)
            .map(|tag| (string(&tag["Key"]), string(&tag["Value"])))
            .collect()
    }

    /// All parameters in one object. A body that is a document, not parameters, goes under `body`.
    pub(crate) fn params(&self) -> Value {
        let mut params = Map::new();
        if self.has_document_body() {
            params.insert("body".into(), self.raw_body.as_str().into());
        } else if let Some(body) = self.body.as_object() {
            params.clone_from(body);
        }
        params.extend(self.url.clone());
        params.into()
    }

    pub(crate) fn has_document_body(&self) -> bool {
        matches!(self.operation, "PutRestApi" | "ImportRestApi")
    }

    /// An id for what this request creates.
    pub(crate) fn new_id(&self, length: usize) -> String {
        short_id(&format!("{} {length}", self.serial), length)
    }

    /// A UUID that depends on this request and on `purpose` only.
    pub(crate) fn uuid(&self, purpose: u16) -> String {
        let scattered = self.serial.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
        format!(
            "{scattered:08x}-{purpose:04x}-4000-8000-{:012x}",
            self.serial
        )
    }
}

/// Adds a query string's parameters, with the types that CloudTrail gives them.
pub(crate) fn add_query(url: &mut Map<String, Value>, query: &str) {
    for (name, value) in query.split('&').filter_map(|pair| pair.split_once('=')) {
        let value = decode(value);
        match name {
            "tagKeys" | "embed" => {
                if let Value::Array(list) = url.entry(name).or_insert(json!([])) {
                    list.push(value.into());
                }
            }
            "setAsDefault" | "isAscendingOrder" | "failonwarnings" | "pageSize" | "limit" => {
                url.insert(name.into(), value.parse().unwrap_or(Value::String(value)));
            }
            _ => {
                url.insert(decode(name), value.into());
            }
        }
    }
}

pub(crate) fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub(crate) fn string(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// An object's members; none for anything else.
pub(crate) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(crate) fn string_map(value: &Value) -> BTreeMap<String, String> {
    members(value)
        .map(|(key, value)| (key.clone(), string(value)))
        .collect()
}

pub(crate) fn tag_list(tags: &Tags) -> Value {
    tags.iter()
        .map(|(key, value)| json!({"Key": key, "Value": value}))
        .collect()
}

/// Drops null members at every depth, since AWS leaves out what is not set. The maps named in
/// `kept` keep theirs.
pub(crate) fn drop_nulls(value: &mut Value, kept: &[&str]) {
    match value {
        Value::Object(object) => {
            object.retain(|_, member| !member.is_null());
            for (name, member) in object {
                if !kept.contains(&name.as_str()) {
                    drop_nulls(member, kept);
                }
            }
        }
        Value::Array(list) => list.iter_mut().for_each(|item| drop_nulls(item, kept)),
        _ => {}
    }
}

/// Seconds since 1970, to the millisecond.
pub(crate) fn epoch(time: Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

/// Up to 32 lower-case letters and digits that depend on `seed` only.
pub(crate) fn short_id(seed: &str, length: usize) -> String {
    let digest = Sha256::digest(seed);
    digest
        .iter()
        .take(length)
        .filter_map(|byte| char::from_digit(u32::from(byte % 36), 36))
        .collect()
}

/// One page of items in key order, and the token for the next. The token is the last key, so
/// paging is not upset by what is created or deleted meanwhile.
pub(crate) fn page<'a, T>(
    items: impl IntoIterator<Item = (&'a String, T)>,
    token: &str,
    size: u64,
    show: impl Fn(&str, T) -> Value,
) -> (Vec<Value>, Option<String>) {
    let mut rest = items
        .into_iter()
        .skip_while(|(key, _)| key.as_str() <= token);
    let mut last = None;
    let mut shown = Vec::new();
    for (key, item) in rest.by_ref().take(size as usize) {
        shown.push(show(key, item));
        last = Some(key);
    }
    (shown, rest.next().and(last).cloned())
}
