//! The names that AWS accepts.

use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Error, Result};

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
