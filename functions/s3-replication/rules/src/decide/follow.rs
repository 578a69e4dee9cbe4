//! Keeps the memory in step with the bucket: its copies and its gaps.

use std::time::Duration;

use aftercare_rules::bucket::{DAY, STALE_READS};
use aftercare_rules::reason::READING_BACK;
use aftercare_rules::text::digest;
use aftercare_rules::{Mode, Note, Second, Verdict, later};

use super::{Finding, Rules};
use crate::event::Fact;
use crate::model::{Kept, Memory};
use crate::xml::Configuration;

/// How many further losses wait behind the one that is reported.
const REPLACED_SINCE: usize = 5;

impl Rules<'_> {
    pub(super) fn stale_read(&self) -> Option<Finding> {
        let written = self.memory.written.as_ref()?;
        let (since, until) = (written.at, later(written.at, STALE_READS));
        // Only a put since then can have brought a configuration back.
        let may_explain = |note: &&Note<Fact>| {
            let is_new_put = note.fact == Fact::Put && Second::of(since).may_precede(note.second());
            note.arrived > since && (is_new_put || written.over.is_none())
        };
        let stale = self.context.now < until
            && !self.notes.iter().any(may_explain)
            && self.bucket.shows(written.over.as_ref());
        let summary = "S3 still shows what was there before our write.";
        stale.then(|| (self.finding).is(Verdict::Wait { since, until }, READING_BACK, summary))
    }

    fn lag(&self) -> Duration {
        STALE_READS.min(self.context.settings.settle)
    }

    /// A read this soon after a write may not show it, so the copy is not trusted until another.
    pub(super) fn look_again(&self) -> Option<Finding> {
        let (context, kept) = (self.context, self.memory.latest.as_ref()?);
        let writes = self.notes.iter().filter(|note| note.fact != Fact::Removed);
        let since = writes
            .filter(|note| kept.predates(note))
            .map(|note| note.arrived)
            .max()?;
        let until = later(since, self.lag());
        let summary = "Replication was put a moment ago. Its copy is checked once more.";
        (context.now < until && context.is_unattended())
            .then(|| self.finding.settling(since, until, summary))
    }

    /// A copy that may date from the second of the bucket's creation is not dropped without a word.
    fn is_surely_predecessors(&self, kept: &Kept) -> bool {
        let ends_it = |note: &&Note<Fact>| {
            matches!(note.fact, Fact::Created | Fact::Deleted)
                && note.second() > Second::of(kept.seen)
        };
        self.is_predecessors(kept)
            && (kept.created < self.bucket.created || self.notes.iter().any(ends_it))
    }

    pub(super) fn follow(&mut self) {
        let (live, now) = (self.bucket.replication.as_ref(), self.context.now);
        let inherited = |kept: &Kept| self.is_surely_predecessors(kept);
        if live.is_some() && self.memory.latest.as_ref().is_some_and(inherited) {
            *self.memory = Memory::default();
        }
        self.memory.replaced =
            (self.memory.replaced.clone()).filter(|old| !self.is_surely_predecessors(old));

        let seen = self.memory.latest.as_ref().map(|kept| kept.seen);
        let settled = self.wait(self.last_arrival(), "").is_none();
        (self.memory.gaps).follow(&self.notes, live.is_some(), seen, settled, now);
        (self.memory.gaps).note_read(live.is_some(), later(now, self.bucket.read_took));
        if let Some(live) = live {
            self.keep(live);
        }
        // Whoever puts the old rules back means that. A put of ours that landed late does not.
        let has_a_put = |kept: &Kept| self.noted_since(kept, Fact::Put);
        if self.memory.is_unclaimed_return {
            match &self.memory.replaced {
                Some(kept) if has_a_put(kept) => self.memory.accept_replacements(),
                Some(_) => {}
                None => self.memory.is_unclaimed_return = false,
            }
        }
        if self.memory.replaced.is_none() && !self.memory.replaced_since.is_empty() {
            self.memory.replaced = Some(self.memory.replaced_since.remove(0));
        }
    }

    fn keep(&mut self, live: &Configuration) {
        let now = self.context.now;
        let ours = self
            .memory
            .expected
            .take()
            .is_some_and(|put| live.has(&put));
        self.memory.undone = false;
        let before = self.memory.latest.take();
        let before = before.and_then(|kept| Some((self.content(&kept)?, kept)));
        let same = before.as_ref().filter(|(copy, _)| live.has(&copy.shape()));
        let same = same.map(|(_, kept)| kept);
        if self.finding.scope.mode == Mode::Off {
            self.memory.latest = same.cloned();
            return;
        }

        // The record is rewritten only when that tells us something, and once a day to date gaps.
        let fresh = same.filter(|kept| {
            !ours
                && !self.may_be_anothers(kept)
                // The creation's event may be yet to come, and must not seem newer than the copy.
                && Second::of(kept.seen).follows(Second::of(self.bucket.created))
                && now < later(kept.seen, DAY)
                && !self.notes.iter().any(|note| kept.predates(note))
        });
        let seen = now.checked_sub(self.lag()).unwrap_or(now);
        let is_tied = |note: &&&Note<Fact>| {
            note.second() >= Second::of(seen) && (self.lag().is_zero() || note.arrived <= seen)
        };
        let recent = self.notes.iter().filter(is_tied);
        self.memory.latest = Some(fresh.cloned().unwrap_or_else(|| Kept {
            hash: same.map_or_else(|| digest(&live.text), |kept| kept.hash.clone()),
            created: self.bucket.created,
            seen,
            knew: recent.map(|note| note.event.clone()).collect(),
        }));

        let drops = |old: &Configuration| live.drops(old) > 0;
        let newer = before.and_then(|(copy, kept)| (!ours && drops(copy)).then_some(kept));
        let is_lacked = |old: &Kept| {
            // With its copy purged, only the very same configuration shows that the rules are back.
            (self.content(old)).map_or_else(|| digest(&live.text) != old.hash, drops)
        };
        let was_unclaimed = self.memory.is_unclaimed_return;
        let mut since = self.memory.replaced_since.clone();
        since.retain(|old| is_lacked(old) && !self.is_surely_predecessors(old));
        let (replaced, is_return) = match self.memory.replaced.clone() {
            // What this bucket has lost counts for more than what a predecessor may have.
            Some(old) if newer.is_some() && self.may_be_anothers(&old) => (newer, false),
            // An unclaimed return may have been meant, or a lagging read. This loss counts for more.
            Some(_) if was_unclaimed && newer.is_some() => (newer, false),
            Some(old) if is_lacked(&old) => {
                let is_new = |it: &Kept| {
                    since
                        .iter()
                        .chain([&old])
                        .all(|known| known.hash != it.hash)
                };
                since.extend(newer.filter(is_new));
                since.truncate(REPLACED_SINCE);
                (Some(old), was_unclaimed)
            }
            Some(_) => (newer, true),
            None => (newer, false),
        };
        self.memory.is_unclaimed_return = is_return && replaced.is_some();
        (self.memory.replaced, self.memory.replaced_since) = (replaced, since);
    }
}
