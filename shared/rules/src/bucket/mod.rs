//! What the kinds that look after a bucket's setting share. S3 replaces each setting whole.

mod gap;
mod xml;

use std::time::Duration;

pub use self::gap::{ClosedGaps, DAY, Edge, MOST_GAPS, Restores, shown};
pub use self::xml::{Element, Schema};
use crate::text::quoted;
use crate::{AccountRegion, Call, Error, Permission, Reading, Reason, Result, STALE_SECONDS};

pub const STALE_READS: Duration = Duration::from_secs(STALE_SECONDS.unsigned_abs());
pub const LIST: Permission = Permission::new("List", &["s3:ListAllMyBuckets"], &["*"]);
pub const BUCKET_NAME: &str = "/requestParameters/bucketName";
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

/// A bucket's ARN names no account.
pub const fn on_own_buckets(sid: &'static str, actions: &'static [&'static str]) -> Permission {
    Permission::new(sid, actions, &["arn:aws:s3:::*"]).when("s3:ResourceAccount", "ACCOUNT")
}

pub fn is_retried(code: &str) -> bool {
    RETRIED.contains(&code)
}

/// The code of a refused put that its caller may take as done.
pub fn lost_with(put: &Call) -> Option<String> {
    let code = put.error().filter(|code| *code != "NoSuchBucket")?;
    put.may_be_lost().then(|| code.chars().take(80).collect())
}

/// The fact, with the bucket that the call was aimed at. Any other sort of bucket is `not_eligible`.
pub fn about<F>(call: &Call, place: &AccountRegion, fact: F, not_eligible: Reason) -> Reading<F> {
    // A large configuration pushes the parameters out of the event, but not its list of resources.
    let name = call.text(BUCKET_NAME).or(call.text("/resources/0/ARN"));
    match name.filter(|name| !name.is_empty()) {
        None if call.error().is_some_and(is_retried) => Reading::failed(call),
        None => Reading::about(call, None, vec![fact]),
        Some(name) => match bucket_name(name, place) {
            Ok(name) => Reading::About(name, vec![fact]),
            Err(_) => Reading::Skip(
                not_eligible,
                format!(
                    "{name} is not a general purpose bucket.",
                    name = quoted(name)
                ),
            ),
        },
    }
}

/// The name itself, out of a name or an ARN.
pub fn bucket_name(name: &str, place: &AccountRegion) -> Result<String> {
    let bare = if name.starts_with("arn:") {
        place.resource_of(name, "s3")?
    } else {
        name.strip_prefix("s3://")
            .map_or(name, |rest| rest.trim_end_matches('/'))
    };
    // Old buckets in us-east-1 may have capitals and underscores.
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if (3..=255).contains(&bare.len()) && bare.chars().all(allowed) && !bare.ends_with("--x-s3") {
        return Ok(bare.into());
    }
    Err(Error::Input(format!(
        "{name} is neither the name nor the ARN of a general purpose S3 bucket",
        name = quoted(name)
    )))
}
