//! A put that S3 refused, and that nothing has made good.

use aftercare_core::Note;

use super::{Finding, Rules};
use crate::event::{Fact, is_retried};
use crate::gaps::shown;
use crate::model::Refusal;

const REASON: &str = "lost-update";

impl Rules<'_> {
    pub(super) fn lost_update(&mut self, refusal: &Note<Fact>) -> Option<Finding> {
        let Fact::Refused { code } = &refusal.fact else {
            return None;
        };
        let succeeded = |put: &&Note<Fact>| {
            let is_retry =
                put.time == refusal.time && put.caller == refusal.caller && is_retried(code);
            put.fact == Fact::Put && (put.time > refusal.time || is_retry)
        };
        if self.notes.iter().any(succeeded)
            || self.memory.delivered >= Some(refusal.time)
            || self.memory.accepted >= Some(refusal.arrived)
        {
            return None;
        }
        let is_dismissed = self.overrides(REASON);
        let summary = "A put failed. Its tool gets time to retry.";
        let wait = self.wait(Some(refusal.arrived), summary);
        let memory = &mut *self.memory;
        memory.refusal.take_if(|known| known.event != refusal.event);
        if let Some(wait) = wait.filter(|_| !is_dismissed && memory.refusal.is_none()) {
            return Some(wait.caused(None));
        }
        let latest = memory.latest.as_ref().map(|kept| kept.hash.clone());
        let known = memory.refusal.get_or_insert_with(|| Refusal {
            event: refusal.event.clone(),
            over: latest.clone(),
            settled: false,
        });
        known.settled |= is_dismissed || (latest.is_some() && latest != known.over);
        if known.settled {
            return None;
        }
        let summary = format!(
            "A put of the replication failed with {code} at {}, and none has succeeded since. \
             The deployment tool may have saved it as done.",
            shown(refusal.time)
        );
        let text = "Mend the cause and deploy again with a refresh. Or dismiss this:";
        let finding = self.hold(&[REASON], &summary, text);
        Some(finding.about(&refusal.event).caused(None))
    }
}
