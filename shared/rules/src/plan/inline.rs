//! A bucket's own attribute for a setting that has a resource too.

use super::{Conflict, Plan, Resource, SECOND_OWNER, Sides, Tool, UNKNOWN, is_blank};

/// A setting that both a bucket and a resource of its own can write.
pub struct Inline {
    pub setting: &'static str,
    /// The bucket's attribute, in each tool's spelling.
    pub spellings: &'static [&'static str],
    /// The bucket deletes the setting, which another declares or which it never did.
    pub wipe: Conflict,
}

impl Inline {
    /// What a bucket's change does to the setting, and the address of what else sets it.
    pub fn conflict<'a>(
        &self,
        bucket: &Resource<'_>,
        sides: &Sides<'_>,
        plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str)> {
        let [recorded, live, wanted] =
            [&sides.recorded, &sides.live, &sides.wanted].map(|side| side.value(self.spellings));
        // Terraform leaves out what is unknown, and Pulumi what is not declared.
        let is_unknown = wanted
            .as_ref()
            .map_or(bucket.kind.tool == Tool::Terraform, |new| new == UNKNOWN);
        let [recorded, live, wanted] =
            [recorded, live, wanted].map(|side| side.filter(|value| !is_blank(value)));
        let mut spellings = self.spellings.iter();
        let is_touched =
            bucket.named.is_empty() || spellings.any(|name| bucket.named.contains(*name));
        if is_unknown || live == wanted || !is_touched {
            return None;
        }
        let name = (sides.live.text(&["bucket", "id"])).or_else(|| sides.wanted.text(&["bucket"]));
        let owners = name.and_then(|name| plan.owners.get(&(self.setting, name)));
        Some(match (owners, wanted) {
            (Some(owners), Some(_)) => (SECOND_OWNER, owners.first()?.address),
            (Some(owners), None) => (self.wipe, owners.first()?.address),
            (None, None) if recorded.is_none() => (self.wipe, "something else"),
            (None, _) => return None,
        })
    }
}
