//! A resource's attributes, in both tools' spellings, with Pulumi's secrets opened.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::problem::{Problem, unusable};
use crate::plan::UNKNOWN;

/// The key that marks a Pulumi secret, and also an asset or a reference.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
/// A secret's text is JSON of its own, so the file's limit on depth does not reach into it.
const DEEPEST: usize = 128;
static ABSENT: Field = Field(Value::Null);

/// One side of a resource: what was declared, or what the tool saw.
#[derive(Default, Deserialize)]
pub struct Attributes(BTreeMap<String, Field>);

/// Whether two names are one attribute's. Pulumi writes `rules` and `executionArn` where Terraform
/// writes `rule` and `execution_arn`.
pub fn is_same_attribute(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        let letters = name.strip_suffix('s').unwrap_or(name).bytes();
        letters
            .filter(|b| *b != b'_')
            .map(|b| b.to_ascii_lowercase())
    }
    letters(one).eq(letters(other))
}

impl Attributes {
    /// Absent is empty. `None` if it is no object.
    pub fn read(raw: Option<&RawValue>) -> Option<Self> {
        raw.map_or(Some(Self::default()), |raw| {
            serde_json::from_str(raw.get()).ok()
        })
    }

    fn spellings(&self, name: &str) -> impl Iterator<Item = &Field> {
        let same = self
            .0
            .iter()
            .filter(|(key, _)| is_same_attribute(key, name));
        same.map(|(_, field)| field)
    }

    pub fn get<'a>(&'a self, name: &'a str) -> &'a Field {
        let mut set = self.spellings(name).filter(|field| !is_nothing(&field.0));
        set.next().unwrap_or(&ABSENT)
    }

    /// The first of these that is set.
    pub fn any<'a>(&'a self, names: &[&'a str]) -> &'a Field {
        let mut fields = names.iter().map(|name| self.get(name));
        fields
            .find(|field| !is_nothing(&field.0))
            .unwrap_or(&ABSENT)
    }

    pub fn word(&self, names: &[&str]) -> Option<String> {
        self.any(names).word()
    }

    pub fn has_secret_in(&self, names: &[&str]) -> bool {
        let mut fields = names.iter().flat_map(|name| self.spellings(name));
        fields.any(|field| has_secret(&field.0))
    }

    pub fn region(&self) -> Option<String> {
        (self.get("arn").arn_part(3)).or_else(|| self.get("region").word())
    }

    /// A service passes only a role of the resource's own account.
    pub fn account(&self, with_role: bool) -> Option<String> {
        let arns = ["arn", "execution_arn"].into_iter();
        arns.chain(with_role.then_some("role"))
            .filter_map(|arn| self.get(arn).arn_part(4))
            .chain(self.get("owner").word())
            .find(|id| id.len() == 12 && id.bytes().all(|b| b.is_ascii_digit()))
    }
}

/// One attribute's value.
#[derive(Deserialize)]
pub struct Field(Value);

impl Field {
    pub fn is_empty(&self) -> bool {
        self.open().is_ok_and(|value| is_nothing(&value))
    }

    pub fn open(&self) -> Result<Value, Problem> {
        open(&self.0, 0)
    }

    /// A document's text. Pulumi also takes a policy as an object.
    pub fn text(&self) -> Result<Option<String>, Problem> {
        Ok(match self.open()? {
            value if is_nothing(&value) => None,
            Value::String(text) => Some(text),
            value => Some(value.to_string()),
        })
    }

    pub fn required(&self) -> Result<String, Problem> {
        self.text()?.ok_or_else(|| unusable("it is empty"))
    }

    pub fn parsed<T: std::str::FromStr>(&self) -> Option<T> {
        self.word()?.parse().ok()
    }

    /// A value that we can do without.
    pub fn word(&self) -> Option<String> {
        self.text().ok().flatten()
    }

    fn arn_part(&self, position: usize) -> Option<String> {
        let arn = self.word()?;
        let part = arn.split(':').nth(position)?;
        (arn.starts_with("arn:") && !part.is_empty()).then(|| part.into())
    }
}

fn is_nothing(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

fn has_secret(value: &Value) -> bool {
    match value {
        Value::Object(map) => map.contains_key(SIGNATURE) || map.values().any(has_secret),
        Value::Array(items) => items.iter().any(has_secret),
        _ => false,
    }
}

fn open(value: &Value, depth: usize) -> Result<Value, Problem> {
    let inner = |value: &Value| open(value, depth + 1);
    match value {
        _ if depth > DEEPEST => Err(unusable("it is nested too deeply")),
        Value::String(text) if text.contains(UNKNOWN) => {
            Err(unusable("Pulumi did not know its value yet"))
        }
        Value::Object(map) if map.contains_key("ciphertext") && map.contains_key(SIGNATURE) => {
            Err(Problem::encrypted())
        }
        Value::Object(map) if map.contains_key(SIGNATURE) => {
            let plaintext = map.get("plaintext").and_then(Value::as_str);
            let secret = plaintext.and_then(|text| serde_json::from_str(text).ok());
            inner(&secret.ok_or_else(|| unusable("it is an asset, or a damaged secret"))?)
        }
        Value::Object(map) => (map.iter())
            .filter(|(key, _)| *key != "__defaults")
            .map(|(key, value)| Ok((key.clone(), inner(value)?)))
            .collect(),
        Value::Array(items) => items.iter().map(inner).collect(),
        plain => Ok(plain.clone()),
    }
}
