//! How one attribute's old and new values differ.

use std::collections::BTreeSet;

use aftercare_rules::json::lossless;
use aftercare_rules::plan::{Attributes, Tool, TypeName, UNKNOWN, fold, is_blank};
use aftercare_rules::{document, policy};
use serde_json::{Map, Value};

use super::cause::Cause;
use super::schema::{Schema, Text};

/// A longer list is only named, since finding the edited block takes quadratic time.
const MOST_BLOCKS: usize = 100;
const PARTITIONS: [&str; 3] = ["arn:aws", "arn:aws-cn", "arn:aws-us-gov"];

pub(super) type Causes = BTreeSet<Cause>;

/// The resource whose attributes are compared.
pub(super) struct Subject<'a> {
    pub(super) kind: &'a TypeName,
    /// What `execute-api:` stands for, if the plan shows it.
    pub(super) api_arn: Option<String>,
    api_id: Option<String>,
    is_plain_text: bool,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    name: &'a str,
    is_top: bool,
    /// Whether the provider chose the name. A key of a map is the user's, and tells nothing.
    is_attribute: bool,
}

/// Pulumi also masks a secret inside a longer string.
pub(super) fn is_hidden(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains("[secret]"))
}

pub(super) fn any_leaf(value: &Value, test: &impl Fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| any_leaf(item, test)),
        Value::Object(members) => members.values().any(|member| any_leaf(member, test)),
        leaf => test(leaf),
    }
}

impl<'a> Subject<'a> {
    pub(super) fn new(
        kind: &'a TypeName,
        wanted: &Attributes<'_>,
        api_arn: Option<String>,
    ) -> Self {
        let format = wanted.text(&["document_format", "documentFormat"]);
        Self {
            kind,
            api_arn,
            api_id: wanted.text(&["rest_api_id", "restApiId"]),
            is_plain_text: format.is_some_and(|format| format == "TEXT"),
        }
    }

    /// Empty only if the two are known to be identical.
    pub(super) fn differences(&self, name: &str, old: &Value, new: &Value) -> Causes {
        let place = Place {
            name: &fold(name),
            is_top: true,
            is_attribute: true,
        };
        let mut causes = Causes::new();
        self.walk(place, old, new, &mut causes);
        causes
    }

    /// Where in an attribute a value changes, such as `rule.filter.prefix`. It goes only into the
    /// blocks of a provider that we know, since any other key may be the user's.
    pub(super) fn changed_paths(&self, path: &str, old: &Value, new: &Value) -> BTreeSet<String> {
        let nested = || {
            let (old, new) = old.as_array().zip(new.as_array())?;
            if old.len() != new.len() || old.len() > MOST_BLOCKS || !Schema(self.kind).is_known() {
                return None;
            }
            // A set's blocks change places when one is edited.
            let [was, is] = [(old, new), (new, old)]
                .map(|(one, other)| Vec::from_iter(one.iter().filter(|it| !other.contains(it))));
            let ([Value::Object(was)], [Value::Object(is)]) = (&was[..], &is[..]) else {
                return None;
            };
            let changed = was.iter().zip(is).filter(|((key, was), (_, is))| {
                self.differences(key, was, is)
                    .contains(&Cause::ValueChanged)
            });
            let paths = changed.flat_map(|((key, was), (_, is))| {
                self.changed_paths(&format!("{path}.{key}"), was, is)
            });
            let is_name =
                |key: &String| key.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let is_block = was.keys().eq(is.keys()) && was.keys().all(is_name);
            is_block.then(|| BTreeSet::from_iter(paths))
        };
        let nested = nested().filter(|paths| !paths.is_empty());
        nested.unwrap_or_else(|| [path.into()].into())
    }

    fn walk(&self, at: Place<'_>, old: &Value, new: &Value, causes: &mut Causes) {
        let hides = self.kind.tool == Tool::Pulumi && (is_hidden(old) || is_hidden(new));
        let cause = match (old, new) {
            _ if old == UNKNOWN || new == UNKNOWN => Cause::ValueUnknown,
            _ if hides && old == new => Cause::SecretHidden,
            _ if hides && !old.is_null() && !new.is_null() => Cause::SecrecyHidden,
            (Value::Object(old), Value::Object(new)) => {
                return self.members(old, new, false, causes);
            }
            (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
                return self.items(at, old, new, causes);
            }
            _ if old == new => return,
            (Value::Null, empty) | (empty, Value::Null) if is_blank(empty) => {
                if at.is_attribute && Schema(self.kind).may_omit(at.name, at.is_top, empty) {
                    Cause::EmptyOrNull
                } else {
                    Cause::MaybeEmpty
                }
            }
            (Value::String(old), Value::String(new)) if at.is_attribute => self.text(at, old, new),
            _ => Cause::ValueChanged,
        };
        causes.insert(cause);
    }

    fn members(
        &self,
        old: &Map<String, Value>,
        new: &Map<String, Value>,
        is_block: bool,
        causes: &mut Causes,
    ) {
        let added = new.keys().filter(|key| !old.contains_key(*key));
        for key in old.keys().chain(added) {
            let at = Place {
                name: &fold(key),
                is_top: false,
                is_attribute: is_block,
            };
            match (old.get(key), new.get(key)) {
                (Some(Value::Null), None) | (None, Some(Value::Null)) => {
                    causes.insert(Cause::MaybeEmpty);
                }
                (old, new) => {
                    let [old, new] = [old, new].map(|side| side.unwrap_or(&Value::Null));
                    self.walk(at, old, new, causes);
                }
            }
        }
    }

    fn items(&self, at: Place<'_>, old: &[Value], new: &[Value], causes: &mut Causes) {
        let [mut ours, mut theirs] = [old, new].map(Vec::from_iter);
        if old != new && old.len() > 1 {
            let [old_sorted, new_sorted] = [old, new].map(|items| {
                let mut items = Vec::from_iter(items);
                items.sort_by_cached_key(|item| item.to_string());
                items
            });
            let is_set = Schema(self.kind).is_set(at.name, at.is_top);
            if is_set || old_sorted == new_sorted {
                causes.insert(if is_set {
                    Cause::SetOrder
                } else if Schema(self.kind).is_list(at.name) {
                    Cause::OrderChanged
                } else {
                    Cause::MaybeOrder
                });
                (ours, theirs) = (old_sorted, new_sorted);
            }
        }
        let item = Place {
            name: "",
            is_top: false,
            is_attribute: false,
        };
        for pair in ours.into_iter().zip(theirs) {
            match pair {
                (Value::Object(old), Value::Object(new)) => self.members(old, new, true, causes),
                (old, new) => self.walk(item, old, new, causes),
            }
        }
    }

    fn text(&self, at: Place<'_>, old: &str, new: &str) -> Cause {
        let reading = Schema(self.kind).text(at.name, at.is_top);
        if reading == Text::Verbatim || self.is_plain_text {
            return Cause::ValueChanged;
        }
        if reading == Text::Policy
            && let Some(cause) = self.policy(old, new)
        {
            return cause;
        }
        let is_document = |text: &str| text.trim_start().starts_with(['{', '[']);
        if [old, new]
            .into_iter()
            .all(|text| is_document(text) && document::is_json(text))
        {
            return match lossless(old).zip(lossless(new)) {
                None => Cause::Inexact,
                Some((old, new)) if old != new => Cause::ValueChanged,
                Some(_) if reading == Text::Unlisted => Cause::MaybeFormat,
                Some(_) => Cause::JsonFormat,
            };
        }
        // YAML parsers disagree on `yes`, `010` and `1.10`, so ours cannot speak for AWS's.
        let same_yaml = || {
            let parsed = document::parse(old).ok().zip(document::parse(new).ok());
            parsed.is_some_and(|(old, new)| old == new)
        };
        if reading == Text::JsonOrYaml && same_yaml() {
            Cause::MaybeFormat
        } else {
            Cause::ValueChanged
        }
    }

    fn policy(&self, old: &str, new: &str) -> Option<Cause> {
        let same = |arn| Some(policy::canonical(old, arn)? == policy::canonical(new, arn)?);
        Some(if same(None)? {
            Cause::JsonFormat
        } else if let Some(arn) = &self.api_arn {
            if same(Some(arn))? {
                Cause::ArnExpanded
            } else {
                Cause::ValueChanged
            }
        } else if PARTITIONS.iter().any(|arn| same(Some(arn)) == Some(true)) {
            Cause::ArnExpanded
        } else if same(self.arn_in(old).or_else(|| self.arn_in(new)))? {
            Cause::MaybeArn
        } else {
            Cause::ValueChanged
        })
    }

    /// The first ARN in a policy that has this API's id. Its account may be the wrong one.
    fn arn_in<'t>(&self, policy: &'t str) -> Option<&'t str> {
        let id = self.api_id.as_deref()?;
        policy.split(['"', '/', '\\']).find(|word| {
            word.starts_with("arn:")
                && word.contains(":execute-api:")
                && word.rsplit(':').next() == Some(id)
        })
    }
}
