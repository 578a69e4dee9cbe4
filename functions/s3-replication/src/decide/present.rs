//! The rules for a bucket that has replication.

use super::{CURE, Finding, ON_PURPOSE, Rules};
use crate::model::Purpose;
use crate::xml::Configuration;

impl Rules<'_> {
    pub(super) fn present(&mut self, live: &Configuration) -> Finding {
        if self.overrides(ON_PURPOSE) {
            self.memory.replaced = None;
        }
        if let Some(open) = &self.memory.gaps.open {
            let summary = format!(
                "Replication was removed {}, but S3 shows it. {CURE}",
                open.start()
            );
            if let Some(wait) = self.wait(self.last_arrival(), &summary) {
                return wait;
            }
        }
        self.look_again()
            .or_else(|| self.replaced(live))
            .unwrap_or_else(|| self.finding.healthy("Replication is configured."))
    }

    fn replaced(&self, live: &Configuration) -> Option<Finding> {
        const REASON: &str = "replication-replaced";
        let kept = self.memory.replaced.as_ref()?;
        let old = self.content(kept)?;
        let summary = format!(
            "A put dropped {} of the replication rules. The old configuration is kept.",
            live.drops(old)
        );
        if self.may_be_anothers(kept) {
            let summary = format!("{summary} The bucket's creation date has changed since.");
            return Some(self.finding.attention(REASON, summary).then(self.by_file()));
        }
        if self.overrides(REASON) {
            return Some(self.write(Purpose::Reinstate, Some(old), REASON, &summary));
        }
        let text = format!(
            "A bucket has one configuration, so give all its rules to one resource. If the edit \
             was meant, accept it with --override {ON_PURPOSE}. Otherwise restore the old one."
        );
        Some(self.hold(REASON, &summary, &text))
    }
}
