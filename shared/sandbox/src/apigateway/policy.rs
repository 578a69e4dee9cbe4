//! What API Gateway does to a resource policy between taking it and showing it.

use serde_json::Value;

use super::{api_id, bad_request};
use crate::ACCOUNT;
use crate::request::Request;
use crate::service::Error;

/// Reads a policy given as text. Empty text means none; text that is still escaped is refused.
pub(super) fn parse(text: &str, request: &Request) -> Result<Option<Value>, Error> {
    if text.is_empty() {
        return Ok(None);
    }
    accept(text.parse().unwrap_or_default(), request).map(Some)
}

pub(super) fn accept(mut policy: Value, request: &Request) -> Result<Value, Error> {
    if !policy.is_object() {
        return Err(bad_request(
            "Invalid policy document. Please check the policy syntax and ensure that Principals are valid.",
        ));
    }
    normalise(&mut policy, request);
    Ok(policy)
}

/// Expands `execute-api:/x` to an ARN, and collapses each list of one string.
fn normalise(value: &mut Value, request: &Request) {
    match value {
        Value::String(text) => {
            if let Some(rest) = text.strip_prefix("execute-api:/") {
                let (region, id) = (&request.region, api_id(request));
                *text = format!("arn:aws:execute-api:{region}:{ACCOUNT}:{id}/{rest}");
            }
        }
        Value::Array(list) => {
            list.iter_mut().for_each(|item| normalise(item, request));
            if let [only @ Value::String(_)] = list.as_mut_slice() {
                *value = only.take();
            }
        }
        Value::Object(object) => object
            .values_mut()
            .for_each(|member| normalise(member, request)),
        _ => {}
    }
}

/// The API escapes a policy once more than JSON needs, slashes included.
pub(super) fn escape(policy: &Value) -> String {
    policy
        .to_string()
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('/', r"\/")
}

pub(super) fn unescape(escaped: &str) -> Option<String> {
    serde_json::from_str(&format!("\"{escaped}\"")).ok()
}
