//! Mapping templates. AWS keeps an empty one, and gives it back as null.

use serde_json::{Value, json};

pub(crate) const MAPS: [&str; 2] = ["requestTemplates", "responseTemplates"];

/// `part` as AWS stores it.
pub(super) fn stored(mut part: Value) -> Value {
    for name in MAPS {
        let templates = part.get_mut(name).and_then(Value::as_object_mut);
        for template in templates.into_iter().flat_map(|map| map.values_mut()) {
            if *template == "" {
                *template = Value::Null;
            }
        }
    }
    part
}

/// The console and an import give an integration response an empty template if it has none.
pub(super) fn add_default(response: &mut Value) {
    if response["responseTemplates"].is_null() {
        response["responseTemplates"] = json!({"application/json": null});
    }
}
