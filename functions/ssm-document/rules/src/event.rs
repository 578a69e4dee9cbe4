//! What a CloudTrail record tells us about a document.

use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Call, CallReport, Note, Reading};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::name::document_name;
use crate::reason::{LOST_UPDATE, NOT_ELIGIBLE};

/// Failures that an SDK or a tool retries by itself, often within the second.
const RETRIED: [&str; 5] = [
    "Throttling",
    "TooManyUpdates",
    "InternalServerError",
    "InternalFailure",
    "ServiceUnavailable",
];
/// The content is there already, or the document is not.
const NOTHING_LOST: [&str; 2] = ["DuplicateDocumentContent", "InvalidDocument"];

/// What an event says happened to a document.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    /// An update made a version. An oversized event does not say which.
    Updated {
        version: Option<u64>,
        hash: Option<String>,
    },
    UpdateFailed {
        code: String,
    },
    DefaultSet {
        version: Option<u64>,
    },
}

impl aftercare_rules::Fact for Fact {
    fn retention(&self) -> (String, usize) {
        match self {
            // Many updates can share a second, and the latest version's must not be pushed out.
            Self::Updated { .. } => ("updated".into(), 50),
            Self::UpdateFailed { .. } => ("failed".into(), 1),
            Self::DefaultSet { .. } => ("default".into(), 5),
        }
    }

    fn calls(note: &Note<Self>) -> Vec<CallReport> {
        let call = |name, version: Option<u64>| {
            let version = version.map(|number| number.to_string());
            CallReport::of(note, name, version.unwrap_or_default())
        };
        vec![match &note.fact {
            Self::Updated { version, .. } => call("UpdateDocument", *version),
            Self::UpdateFailed { code } => call("UpdateDocument", None).failed(code),
            Self::DefaultSet { version } => call("UpdateDocumentDefaultVersion", *version),
        }]
    }
}

/// Format 1 did not note which version became the default.
pub(crate) fn upgrade(notes: &mut [Value]) {
    let facts = notes.iter_mut().filter_map(|note| note.get_mut("fact"));
    for fact in facts.filter(|fact| **fact == "default-set") {
        *fact = json!(Fact::DefaultSet { version: None });
    }
}

pub(crate) fn is_retried(code: &str) -> bool {
    RETRIED.contains(&code)
}

pub(crate) fn relies_on(call: &Call) -> &'static [&'static str] {
    match call.name.as_str() {
        "UpdateDocument" => &[
            "/requestParameters/name",
            "/responseElements/documentDescription/documentVersion",
        ],
        _ => &[
            "/requestParameters/name",
            "/requestParameters/documentVersion",
        ],
    }
}

pub(crate) fn read(call: &Call, place: &AccountRegion) -> Reading<Fact> {
    let described =
        |field: &str| call.text(&format!("/responseElements/documentDescription/{field}"));
    let fact = match (call.name.as_str(), call.error()) {
        ("UpdateDocument", None) => Fact::Updated {
            version: described("documentVersion")
                .or(described("latestVersion"))
                .and_then(|v| v.parse().ok()),
            hash: described("hash").map(Into::into),
        },
        ("UpdateDocument", Some(code)) if !NOTHING_LOST.contains(&code) && call.may_be_lost() => {
            Fact::UpdateFailed {
                code: code.chars().take(80).collect(),
            }
        }
        (_, None) => Fact::DefaultSet {
            version: (call.text("/requestParameters/documentVersion")).and_then(|v| v.parse().ok()),
        },
        (_, Some(_)) => return Reading::failed(call),
    };
    let name = call.text("/requestParameters/name").or(described("name"));
    match (
        name.or(call.text("/responseElements/description/name")),
        fact,
    ) {
        (Some(name), fact) => match document_name(name, place) {
            Ok(name) => Reading::About(name, vec![fact]),
            Err(_) => Reading::Skip(
                NOT_ELIGIBLE,
                format!(
                    "{name} is not a document of this account.",
                    name = quoted(name)
                ),
            ),
        },
        // Its retry is the rule, and nothing could tie the two together.
        (None, Fact::UpdateFailed { code }) if is_retried(&code) => Reading::failed(call),
        (None, Fact::UpdateFailed { code }) => {
            Reading::lost_somewhere(LOST_UPDATE, &code, "the document")
        }
        (None, fact) => Reading::about(call, None, vec![fact]),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_call_relies_on_each_field_without_which_it_reads_otherwise() {
        let place = AccountRegion::new("111122223333", "us-east-1");
        for name in ["UpdateDocument", "UpdateDocumentDefaultVersion"] {
            let record = json!({
                "eventName": name, "eventSource": "ssm.amazonaws.com", "eventTime": "2026-01-05T10:00:00Z",
                "requestParameters": {"name": "runbook", "documentVersion": "2"},
                "responseElements": {"documentDescription": {"documentVersion": "3"}},
            });
            let call = |record: &Value| Call::parse(record.clone()).unwrap();
            let fields = relies_on(&call(&record));
            assert_eq!(fields.len(), 2);
            for field in fields {
                let mut lacking = record.clone();
                lacking.pointer_mut(field).unwrap().take();
                assert_ne!(read(&call(&lacking), &place), read(&call(&record), &place));
            }
        }
    }
}
