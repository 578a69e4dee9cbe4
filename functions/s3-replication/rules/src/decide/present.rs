//! The rules for a bucket that has replication.

use super::{CURE, Finding, Rules};
use crate::reason::ON_PURPOSE;
use crate::xml::Configuration;

impl Rules<'_> {
    pub(super) fn present(&mut self, live: &Configuration) -> Finding {
        if self.overrides(ON_PURPOSE) {
            self.memory.accept_replacements();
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
            .or_else(|| self.replaced(Some(live), ""))
            .unwrap_or_else(|| self.finding.healthy("Replication is configured."))
    }
}
