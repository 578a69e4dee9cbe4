//! What a CloudTrail record tells us about a bucket.

use aftercare_core::{Call, Place, Reading};
use serde::{Deserialize, Serialize};

use crate::aws::bucket_name;

pub(crate) const BUCKET_NAME: &str = "/requestParameters/bucketName";

/// An event's own rendering of a configuration is lossy, so only the call is noted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Put,
    Removed,
    /// The bucket was created or deleted: what came before belongs to another bucket.
    Boundary,
}

impl aftercare_core::Fact for Fact {
    fn shelf(&self) -> (String, usize) {
        match self {
            Self::Put => ("put".into(), 20),
            Self::Removed => ("removed".into(), 20),
            Self::Boundary => ("boundary".into(), 2),
        }
    }
}

pub(crate) fn read(call: &Call, place: &Place) -> Reading<Fact> {
    if call.error().is_some() {
        return Reading::failed(call);
    }
    let fact = match call.name.as_str() {
        "PutBucketReplication" => Fact::Put,
        "DeleteBucketReplication" => Fact::Removed,
        _ => Fact::Boundary,
    };
    // A large configuration pushes the parameters out of the event, but not its list of resources.
    let name = call.text(BUCKET_NAME).or(call.text("/resources/0/ARN"));
    match name.filter(|name| !name.is_empty()) {
        None => Reading::about(call, None, vec![fact]),
        Some(name) => match bucket_name(name, place) {
            Ok(name) => Reading::About(name, vec![fact]),
            Err(_) => Reading::Skip(
                "not-eligible",
                format!("{name:?} is not a general purpose bucket."),
            ),
        },
    }
}
