//! The names that AWS accepts.

use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Error, Result};

/// The name itself, out of a name or an ARN.
pub fn document_name(name: &str, place: &AccountRegion) -> Result<String> {
    let bare = place.bare_name(name, "ssm", "document/")?;
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if (1..=128).contains(&bare.len()) && bare.chars().all(allowed) {
        return Ok(bare.into());
    }
    Err(Error::Input(format!(
        "{name} is neither the name nor the ARN of an SSM document",
        name = quoted(name)
    )))
}
