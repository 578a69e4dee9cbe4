//! The hold on a bucket whose rules a put dropped. Deleting that put's configuration does not end it.

use super::{Finding, Rules};
use crate::model::Purpose;
use crate::reason::{ON_PURPOSE, REPLICATION_REPLACED};
use crate::xml::Configuration;

impl Rules<'_> {
    /// `since` says what has become of the replacing configuration, if it is not `live`.
    pub(super) fn replaced(&self, live: Option<&Configuration>, since: &str) -> Option<Finding> {
        let kept = self.memory.replaced.as_ref()?;
        let old = self.content(kept);
        let dropped = live.zip(old).map(|(live, old)| live.drops(old));
        let count = dropped.map_or("some".into(), |count| count.to_string());
        let later = match self.memory.replaced_since.len() {
            0 => String::new(),
            1 => " A later put dropped other rules.".into(),
            puts => format!(" {puts} later puts dropped other rules."),
        };
        let summary = |end: &str| {
            format!("A put dropped {count} of the replication rules.{later} {since}{end}")
        };
        let unusable =
            |why| (self.finding.attention(REPLICATION_REPLACED, summary(why))).then(self.by_file());
        let finding = match old {
            None => unusable("The old configuration's copy was purged."),
            Some(_) if self.may_be_anothers(kept) => unusable(
                "The old configuration's copy may be that of an earlier bucket of this name.",
            ),
            Some(old) => {
                let summary = summary("The old configuration is kept.");
                if self.overrides(REPLICATION_REPLACED) {
                    return Some(self.write(
                        Purpose::Reinstate,
                        Some(old),
                        REPLICATION_REPLACED,
                        &summary,
                    ));
                }
                let text = format!(
                    "A bucket has one configuration, so give all its rules to one resource. If this \
                     was meant, accept it with --override {ON_PURPOSE}. Otherwise restore the old one."
                );
                self.hold(&[REPLICATION_REPLACED], &summary, &text)
            }
        };
        Some(finding.about(format!("{} {count} {}{later}", kept.hash, live.is_some())))
    }
}
