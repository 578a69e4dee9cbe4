//! An update that AWS refused, and that nothing has made good.

use aftercare_rules::{FailedUpdate, Note, STALE_SECONDS, Second};

use super::{Finding, Rules};
use crate::event::{Fact, LIMIT, is_retried};
use crate::model::{MOST_VERSIONS, Memory};
use crate::reason::LOST_UPDATE;

/// A tool that prunes and retries does so within this many seconds, perhaps with other content.
const RETRY_SECONDS: i64 = 2;

impl Rules<'_> {
    pub(super) fn lost_update(&self, memory: &mut Memory) -> Option<Finding> {
        let (context, name) = (self.context, self.context.name);
        let mut lost = None;
        for &note in &self.notes {
            let Fact::Refused { code, meaning } = &note.fact else {
                continue;
            };
            if memory.settled.contains(&note.event) {
                continue;
            }
            let what = match code.as_str() {
                LIMIT => "An update failed at the version limit".into(),
                code => format!("An update failed with {code}"),
            };
            let failed = FailedUpdate { note, what };
            let was_retried = match meaning {
                Some(meaning) => self.has_arrived(meaning, &memory.restored),
                None => self.was_retried(&failed, code),
            };
            // A read this soon may show the document only because it lags an earlier update.
            let may_lag = meaning.is_some()
                && Second::of(context.now) <= note.second() + STALE_SECONDS
                && context.settling(note.arrived).is_some();
            if was_retried && !may_lag
                || self.was_updated_after(note, &memory.restored)
                || context.overrides(name, LOST_UPDATE)
            {
                memory.settled.push(note.event.clone());
            } else if !was_retried || context.is_unattended() {
                lost = Some(failed);
            }
        }
        let advice = "Deploy again with a refresh, or run `aftercare verify STATE --repair`.";
        Some(lost?.finding(context, &self.finding, LOST_UPDATE, advice))
    }

    /// An old version that happens to hold the document is not in force, and proves nothing.
    fn has_arrived(&self, meaning: &str, restored: &[String]) -> bool {
        let policy = self.policy;
        policy.default_means(meaning)
            || policy.holder_of(meaning) == Some(policy.newest())
                && !restored.iter().any(|ours| ours == meaning)
    }

    /// Where the event hides the document, its caller's next success is taken for the retry.
    fn was_retried(&self, failed: &FailedUpdate<'_, Fact>, code: &str) -> bool {
        let refusal = failed.note;
        // A tool makes one version in a run, so its success in the same second came afterwards.
        // None of the first five versions can have followed the limit error.
        let has_pruned = code == LIMIT
            && refusal.caller.family.is_tool()
            && self.policy.newest() > MOST_VERSIONS as u64;
        self.notes.iter().any(|note| {
            note.fact == Fact::VersionCreated
                && note.caller == refusal.caller
                && failed.is_followed_by(note, has_pruned || is_retried(code))
        })
    }

    fn was_updated_after(&self, refusal: &Note<Fact>, restored: &[String]) -> bool {
        let dates = self
            .policy
            .versions
            .values()
            .filter(|version| {
                // A version whose document did not show may be one that we restored.
                let meaning = version.meaning.as_ref();
                meaning.map_or(restored.is_empty(), |m| !restored.contains(m))
            })
            .filter_map(|version| version.created);
        let events = self
            .notes
            .iter()
            .filter(|note| note.fact == Fact::VersionCreated);
        let mut times = dates.chain(events.map(|note| note.time));
        times.any(|time| Second::of(time) > refusal.second() + RETRY_SECONDS)
    }
}
