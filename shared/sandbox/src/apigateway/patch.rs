//! The `patchOperations` of an update.

use serde_json::{Value, json};

use super::bad_request;
use crate::request::Request;
use crate::service::Error;

const LISTS: [&str; 2] = ["cacheKeyParameters", "providerARNs"];
/// A patch's value is always text. These members are numbers or flags.
const TYPED: [&str; 5] = [
    "apiKeyRequired",
    "authorizerResultTtlInSeconds",
    "timeoutInMillis",
    "validateRequestBody",
    "validateRequestParameters",
];

pub(super) struct Patch<'a> {
    pub(super) op: &'a str,
    pub(super) path: &'a str,
    pub(super) value: &'a str,
    pub(super) from: &'a str,
}

pub(super) fn patches(request: &Request) -> impl Iterator<Item = Patch<'_>> {
    request.list("patchOperations").map(|patch| {
        let text = |name: &str| patch[name].as_str().unwrap_or_default();
        Patch {
            op: text("op"),
            path: text("path"),
            value: text("value"),
            from: text("from"),
        }
    })
}

impl Patch<'_> {
    pub(super) fn unsupported(&self) -> Error {
        Error::not_implemented(&format!("the patch '{} {}'", self.op, self.path))
    }

    /// Sets or removes a member of `object`, or an entry of one of its maps or lists.
    pub(super) fn apply(&self, object: &mut Value) -> Result<(), Error> {
        let path = self.path.trim_start_matches('/');
        let (name, key) = path.split_once('/').unwrap_or((path, ""));
        let key = key.replace("~1", "/").replace("~0", "~");
        let member = &mut object[name];
        match self.op {
            "add" | "remove" if LISTS.contains(&name) => {
                self.edit_list(member, if key.is_empty() { self.value } else { &key });
            }
            "add" | "replace" if key.is_empty() => *member = self.typed(name)?,
            "remove" if key.is_empty() => *member = Value::Null,
            "add" | "replace" if member.is_object() || member.is_null() => {
                // A method's parameters say whether they are required.
                member[&key] = match key.starts_with("method.request.") {
                    true => (self.value == "true").into(),
                    false => self.value.into(),
                };
            }
            "remove" => {
                member.as_object_mut().map(|map| map.remove(&key));
            }
            _ => return Err(self.unsupported()),
        }
        if let Some(object) = object.as_object_mut() {
            object.retain(|_, member| !is_unset(member));
        }
        Ok(())
    }

    /// Adds `item` to a list, or removes it.
    pub(super) fn edit_list(&self, list: &mut Value, item: &str) {
        let mut items = list.as_array().cloned().unwrap_or_default();
        items.retain(|known| known != item);
        items.extend((self.op == "add").then(|| item.into()));
        *list = items.into();
    }

    fn typed(&self, name: &str) -> Result<Value, Error> {
        if !TYPED.contains(&name) {
            return Ok(self.value.into());
        }
        let value = self.value.to_lowercase().parse();
        value.map_err(|_| bad_request(format!("Invalid patch value for {}", self.path)))
    }
}

/// AWS leaves out a member that is empty.
pub(super) fn is_unset(member: &Value) -> bool {
    [json!(null), json!(""), json!([]), json!({})].contains(member)
}
