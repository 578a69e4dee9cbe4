//! What a CloudTrail record tells us about a bucket.

use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Call, CallReport, Note, Reading};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::name::bucket_name;
use crate::reason::NOT_ELIGIBLE;

pub(crate) const BUCKET_NAME: &str = "/requestParameters/bucketName";
/// Failures that an SDK or a tool retries by itself, often within the second. S3 answers
/// `InvalidRequest` until versioning that was just enabled has spread.
const RETRIED: [&str; 6] = [
    "SlowDown",
    "OperationAborted",
    "InternalError",
    "InternalFailure",
    "ServiceUnavailable",
    "InvalidRequest",
];

/// An event's own rendering of a configuration is lossy, so only the call is noted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Put,
    Removed,
    /// In us-east-1 this call also succeeds on a bucket that exists.
    Created,
    Deleted,
    Refused {
        code: String,
    },
}

impl aftercare_rules::Fact for Fact {
    fn retention(&self) -> (String, usize) {
        match self {
            Self::Put => ("put".into(), 20),
            Self::Removed => ("removed".into(), 20),
            Self::Created => ("created".into(), 2),
            Self::Deleted => ("deleted".into(), 2),
            Self::Refused { .. } => ("refused".into(), 1),
        }
    }

    fn calls(note: &Note<Self>) -> Vec<CallReport> {
        let call = |name| CallReport::of(note, name, "");
        vec![match &note.fact {
            Self::Put => call("PutBucketReplication"),
            Self::Removed => call("DeleteBucketReplication"),
            Self::Created => call("CreateBucket"),
            Self::Deleted => call("DeleteBucket"),
            Self::Refused { code } => call("PutBucketReplication").failed(code),
        }]
    }
}

/// Format 1 did not tell a creation from a deletion. The bucket's own date shows if either was real.
pub(crate) fn upgrade(notes: &mut [Value]) {
    let facts = notes.iter_mut().filter_map(|note| note.get_mut("fact"));
    for fact in facts.filter(|fact| **fact == "boundary") {
        *fact = "created".into();
    }
}

pub(crate) fn is_retried(code: &str) -> bool {
    RETRIED.contains(&code)
}

pub(crate) fn read(call: &Call, place: &AccountRegion) -> Reading<Fact> {
    let fact = match (call.name.as_str(), call.error()) {
        ("PutBucketReplication", Some(code)) if code != "NoSuchBucket" && call.may_be_lost() => {
            let code = code.chars().take(80).collect();
            Fact::Refused { code }
        }
        (_, Some(_)) => return Reading::failed(call),
        ("PutBucketReplication", None) => Fact::Put,
        ("DeleteBucketReplication", None) => Fact::Removed,
        ("DeleteBucket", None) => Fact::Deleted,
        (_, None) => Fact::Created,
    };
    // A large configuration pushes the parameters out of the event, but not its list of resources.
    let name = call.text(BUCKET_NAME).or(call.text("/resources/0/ARN"));
    match name.filter(|name| !name.is_empty()) {
        None if call.error().is_some_and(is_retried) => Reading::failed(call),
        None => Reading::about(call, None, vec![fact]),
        Some(name) => match bucket_name(name, place) {
            Ok(name) => Reading::About(name, vec![fact]),
            Err(_) => Reading::Skip(
                NOT_ELIGIBLE,
                format!(
                    "{name} is not a general purpose bucket.",
                    name = quoted(name)
                ),
            ),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_refusal_that_names_no_bucket_is_told_unless_an_sdk_retries_it() {
        let failed = |code| {
            let record = json!({
                "eventName": "PutBucketReplication", "eventSource": "s3.amazonaws.com",
                "eventTime": "2026-01-05T10:00:00Z", "errorCode": code,
            });
            let place = AccountRegion::new("111122223333", "us-east-1");
            read(&Call::parse(record).unwrap(), &place)
        };
        assert!(matches!(failed(RETRIED[0]), Reading::Skip(..)));
        assert!(matches!(failed("MalformedXML"), Reading::Unnamed(..)));
    }
}
