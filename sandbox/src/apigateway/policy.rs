//! What API Gateway does to a resource policy between taking it and showing it.

use serde_json::Value;

use super::bad_request;
use crate::service::Error;
use crate::{ACCOUNT, REGION};

/// Reads a policy given as text. Empty text means none; text that is still escaped is refused.
pub(super) fn parse(text: &str, api_id: &str) -> Result<Option<Value>, Error> {
    if text.is_empty() {
        return Ok(None);
    }
    accept(text.parse().unwrap_or_default(), api_id).map(Some)
}

pub(super) fn accept(mut policy: Value, api_id: &str) -> Result<Value, Error> {
    if !policy.is_object() {
        return Err(bad_request(
            "Invalid policy document. Please check the policy syntax and ensure that Principals are valid.",
        ));
    }
    normalise(&mut policy, api_id);
    Ok(policy)
}

/// Expands `execute-api:/x` to an ARN, and collapses each list of one string.
fn normalise(value: &mut Value, api_id: &str) {
    match value {
        Value::String(text) => {
            if let Some(rest) = text.strip_prefix("execute-api:/") {
                *text = format!("arn:aws:execute-api:{REGION}:{ACCOUNT}:{api_id}/{rest}");
            }
        }
        Value::Array(list) => {
            list.iter_mut().for_each(|item| normalise(item, api_id));
            if let [only @ Value::String(_)] = list.as_mut_slice() {
                *value = only.take();
            }
        }
        Value::Object(object) => object
            .values_mut()
            .for_each(|member| normalise(member, api_id)),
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
