//! The names that AWS accepts.

use aftercare_rules::text::quoted;
use aftercare_rules::{AccountRegion, Error, Result};

pub(crate) fn is_policy_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c);
    (1..=128).contains(&name.len()) && name.chars().all(allowed)
}

/// The name itself, out of a name or an ARN.
pub fn policy_name(name: &str, place: &AccountRegion) -> Result<String> {
    let bare = place.bare_name(name, "iot", "policy/")?;
    if is_policy_name(bare) {
        return Ok(bare.into());
    }
    Err(Error::Input(format!(
        "{name} is neither the name nor the ARN of an IoT policy",
        name = quoted(name)
    )))
}
