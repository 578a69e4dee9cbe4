//! Pulumi's wrappings around a value: secrets and bookkeeping.

use aftercare_rules::json::lossless;
use aftercare_rules::plan::UNKNOWN;
use serde_json::Value;

use crate::explain::compare::any_leaf;
use crate::explain::compare::is_hidden;

const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const ASSET_OR_ARCHIVE: [&str; 2] = [
    "c44067f5952c0a294b673a41bacd8c17",
    "0def7320c3a5731c473e5ecbe6d01bc7",
];

pub(super) fn is_bookkeeping(name: &str) -> bool {
    matches!(name, "__defaults" | "__meta" | "__pulumi_raw_state_delta")
}

pub(super) fn hides_something(value: &Value) -> bool {
    any_leaf(value, &is_hidden)
}

/// Whether `new` marks as secret something that `old` has in plain text.
pub(super) fn becomes_secret(old: &Value, new: &Value) -> bool {
    let is_secret = |value: &Value| is_hidden(value) || value[SIGNATURE] == SECRET;
    match (old, new) {
        // Part of it was plain text.
        _ if is_hidden(old) && old != "[secret]" && new == "[secret]" => true,
        _ if is_secret(old) || old.is_null() => false,
        _ if is_secret(new) => true,
        (Value::Object(old), Value::Object(new)) => {
            (new.iter()).any(|(key, new)| old.get(key).is_some_and(|old| becomes_secret(old, new)))
        }
        (Value::Array(old), Value::Array(new)) => {
            // Items may have changed places, so one that was secret before is no news.
            let count = |items: &[Value]| items.iter().filter(|i| hides_something(i)).count();
            (count(new) > count(old) || count(old) == 0)
                && old
                    .iter()
                    .zip(new)
                    .any(|(old, new)| becomes_secret(old, new))
        }
        _ => false,
    }
}

/// The value as the provider would get it, with `[secret]` for what cannot be seen.
pub(super) fn bare(value: &Value) -> Value {
    unwrap(value, true)
}

pub(super) fn without_bookkeeping(value: &Value) -> Value {
    unwrap(value, false)
}

fn unwrap(value: &Value, open_secrets: bool) -> Value {
    let members = match value {
        Value::Array(items) => {
            return items
                .iter()
                .map(|item| unwrap(item, open_secrets))
                .collect();
        }
        Value::Object(members) => members,
        leaf => return leaf.clone(),
    };
    let text = |key| members.get(key).and_then(Value::as_str);
    match text(SIGNATURE) {
        Some(SECRET) if open_secrets => match text("plaintext").and_then(lossless) {
            Some(plain) => bare(&plain),
            None => "[secret]".into(),
        },
        // Without its hash, the same path says nothing of the content.
        Some(sort)
            if ASSET_OR_ARCHIVE.contains(&sort) && text("hash").is_none_or(str::is_empty) =>
        {
            UNKNOWN.into()
        }
        _ => members
            .iter()
            .filter(|(key, member)| *key != "__defaults" || !member.is_array())
            .map(|(key, member)| (key.clone(), unwrap(member, open_secrets)))
            .collect(),
    }
}
