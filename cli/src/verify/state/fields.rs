//! The attributes that we read, in both tools' spellings, with Pulumi's secrets opened.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::verify::problem::{Problem, unusable};

/// The key that marks a Pulumi secret, and also an asset or a reference.
const SIGNATURE: &str = "4dabf18193072939515e22adb298388d";
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/// A secret's text is JSON of its own, so the file's limit on depth does not reach into it.
const DEEPEST: usize = 128;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Fields {
    pub(super) id: Field,
    pub(super) region: Field,
    arn: Field,
    #[serde(alias = "executionArn")]
    execution_arn: Field,
    owner: Field,
    pub(crate) policy: Field,
    pub(crate) body: Field,
    pub(crate) content: Field,
    #[serde(alias = "documentType")]
    pub(crate) document_type: Field,
    #[serde(alias = "attachmentsSources")]
    pub(crate) attachments_source: Field,
    #[serde(
        alias = "defaultVersion",
        alias = "default_version_id",
        alias = "defaultVersionId"
    )]
    pub(crate) default_version: Field,
    #[serde(alias = "latestVersion")]
    pub(crate) latest_version: Field,
    pub(crate) hash: Field,
    #[serde(alias = "createdDate")]
    pub(crate) created_date: Field,
    pub(crate) role: Field,
    #[serde(alias = "rule")]
    pub(crate) rules: Field,
    #[serde(
        rename = "replication_configuration",
        alias = "replicationConfiguration",
        alias = "replicationConfigurations"
    )]
    pub(crate) replication: Field,
}

impl Fields {
    /// Terraform's names for the attributes that a diff is made from.
    pub(super) const CONTENT: [&str; 6] = [
        "policy",
        "body",
        "content",
        "role",
        "rule",
        "replication_configuration",
    ];

    pub(super) fn read(raw: Option<&RawValue>) -> Option<Self> {
        raw.map_or(Some(Self::default()), |raw| {
            let is_object = raw.get().starts_with('{');
            serde_json::from_str(raw.get()).ok().filter(|_| is_object)
        })
    }

    pub(super) fn has_secret_content(&self) -> bool {
        let (policy, body, content) = (&self.policy, &self.body, &self.content);
        [
            policy,
            body,
            content,
            &self.role,
            &self.rules,
            &self.replication,
        ]
        .iter()
        .any(|field| has_secret(&field.0))
    }

    pub(super) fn region(&self) -> Option<String> {
        (self.arn.arn_part(3)).or_else(|| self.region.word())
    }

    /// S3 passes only a role of the bucket's own account.
    pub(crate) fn account(&self, with_role: bool) -> Option<String> {
        let arns = [&self.arn, &self.execution_arn].into_iter();
        arns.chain(with_role.then_some(&self.role))
            .filter_map(|arn| arn.arn_part(4))
            .chain(self.owner.word())
            .find(|id| id.len() == 12 && id.bytes().all(|b| b.is_ascii_digit()))
    }
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(crate) struct Field(Value);

impl Field {
    pub(crate) fn is_empty(&self) -> bool {
        self.open().is_ok_and(|value| is_nothing(&value))
    }

    pub(crate) fn open(&self) -> Result<Value, Problem> {
        open(&self.0, 0)
    }

    /// A document's text. Pulumi also takes a policy as an object.
    pub(crate) fn text(&self) -> Result<Option<String>, Problem> {
        Ok(match self.open()? {
            value if is_nothing(&value) => None,
            Value::String(text) => Some(text),
            value => Some(value.to_string()),
        })
    }

    /// A value that we can do without.
    pub(crate) fn word(&self) -> Option<String> {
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
