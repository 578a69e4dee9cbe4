//! The rules for a bucket that has no replication.

use aftercare_rules::{Family, Next, Note, Second, Severity, Verdict};

use super::{CURE, Finding, Rules, may_wipe};
use crate::event::Fact;
use crate::gaps::{BACKFILL, Open};
use crate::model::{Kept, Memory, Purpose};
use crate::reason::{
    ON_PURPOSE, REPLICATION_REMOVED, REPLICATION_WIPED, RESTORE_LIMIT, ROLLED_BACK, STALE_COPY,
};

impl Rules<'_> {
    pub(super) fn absent(&mut self) -> Finding {
        if self.overrides(ON_PURPOSE) {
            *self.memory = Memory {
                accepted: Some(self.context.now),
                ..Memory::default()
            };
        }
        let Some(open) = self.memory.gaps.open.clone() else {
            return self
                .finding
                .healthy("It has no replication, and we know of none before.");
        };
        self.finding = (self.finding.clone().about(open.noticed)).caused(Some(open.noticed));
        let summary = format!("Replication was removed {}.", open.start());
        // A check or a preview records nothing, so a wait with no event behind it would not end.
        let by_hand = self.context.read_only || self.context.manual.is_some();
        let noticed = (!open.lasted && !by_hand).then_some(open.noticed);
        let since = self.last_arrival().max(noticed);
        if let Some(wait) = self.wait(since, &format!("{summary} {CURE}")) {
            return wait;
        }
        if let Some(open) = &mut self.memory.gaps.open {
            open.lasted = true;
        }
        let replaced = self.replaced(None, &format!("{summary} "));
        let mut finding = replaced.unwrap_or_else(|| self.restore(&open, &summary));
        if !matches!(finding.verdict, Verdict::Repair(_)) || !finding.scope.opted_in() {
            finding.summary += &format!(" {BACKFILL}");
            if finding.reason != REPLICATION_REMOVED {
                finding.summary += &format!(" {CURE}");
            }
        }
        finding
    }

    /// Why the removal may have been meant. `None` if we saw a tool wipe it, and nobody else delete it.
    fn doubt(&self, open: &Open, kept: &Kept) -> Option<&'static str> {
        let is_unanswered = |note: &Note<Fact>| {
            (self.memory.written.as_ref())
                .is_none_or(|ours| note.arrived > ours.at && note.second() >= Second::of(ours.at))
        };
        let notes = self.notes.iter();
        let mut removals =
            notes.filter(|n| n.fact == Fact::Removed && kept.predates(n) && is_unanswered(n));
        let was_put_after = |wipe: &Note<Fact>| {
            self.notes.iter().any(|put| {
                put.fact == Fact::Put
                    && put.time >= wipe.time
                    && put.second().may_precede(Second::of(kept.seen))
            })
        };
        // One that may have come before our last write explains nothing that has gone since.
        let is_spent = |wipe: &Note<Fact>| {
            (self.memory.written.as_ref())
                .is_some_and(|ours| wipe.second().may_precede(Second::of(ours.at)))
        };
        let is_proof = |wipe: &&Note<Fact>| {
            open.may_begin_with(wipe) && !was_put_after(wipe) && !is_spent(wipe)
        };
        let other = removals.clone().rfind(|removal| !may_wipe(removal));
        Some(match other.map(|removal| removal.caller.family) {
            Some(Family::Console) => "It was deleted in the console.",
            Some(Family::CloudFormation) => "A CloudFormation stack deleted it.",
            Some(Family::Script) => "The AWS CLI or a script deleted it.",
            None if removals.any(is_proof) => return None,
            // A person who names the bucket stands in for a missing event, and for nothing else.
            _ if self.context.names(self.context.name) => return None,
            _ => "No event says who deleted it.",
        })
    }

    fn restore(&self, open: &Open, removed: &str) -> Finding {
        let unusable = |why: &str| {
            let hold = self
                .finding
                .attention(STALE_COPY, format!("{removed} {why}"));
            hold.then(self.by_file())
        };
        let Some(kept) = &self.memory.latest else {
            return unusable("It was gone before we could copy it.");
        };
        if self.may_be_anothers(kept) {
            return unusable(
                "The bucket was recreated, or S3 changed its creation date, since our copy was \
                 made. The copy may be another bucket's, so no override restores it.",
            );
        }
        let Some(copy) = self.content(kept) else {
            return unusable("Its copy was purged.");
        };
        let missed = self.missed().map(|(_, late)| &late.fact);
        let again = "Someone had deleted it before our last restore.";
        let doubt = (self.doubt(open, kept).filter(|_| !self.memory.undone))
            .or((missed == Some(&Fact::Removed)).then_some(again));
        let holds = [
            (
                ROLLED_BACK,
                self.memory.undone,
                "A person undid our repair.",
            ),
            (
                STALE_COPY,
                self.noted_since(kept, Fact::Put)
                    || missed == Some(&Fact::Put)
                    || self
                        .memory
                        .expected
                        .as_ref()
                        .is_some_and(|ours| !copy.has(ours)),
                "Our copy is older than the last put.",
            ),
            (
                REPLICATION_REMOVED,
                doubt.is_some(),
                doubt.unwrap_or_default(),
            ),
            (
                RESTORE_LIMIT,
                self.memory.restores.are_used_up(open.noticed),
                "It has been restored three times in a day.",
            ),
        ];
        let holds = holds.into_iter();
        let standing = holds.filter(|(reason, on, _)| *on && !self.overrides(*reason));
        let (reasons, whys): (Vec<_>, Vec<_>) =
            standing.map(|(reason, _, why)| (reason, why)).unzip();
        if !reasons.is_empty() {
            let text = format!(
                "If the removal was meant, accept it with --override {ON_PURPOSE}. Otherwise \
                 deploy it again, or restore the copy."
            );
            let hold = self.hold(&reasons, &format!("{removed} {}", whys.join(" ")), &text);
            // Nobody is known to have chosen it.
            return match hold.reason == REPLICATION_REMOVED && !open.has_event() {
                true => hold.rated(Severity::Critical),
                false => hold,
            };
        }
        let advice = format!("A removal that was meant is accepted with --override {ON_PURPOSE}.");
        let mut repair = self.write(Purpose::Restore, Some(copy), REPLICATION_WIPED, removed);
        // The objects of the gap still have no copy.
        repair.once_repaired = Severity::Critical;
        match repair.verdict {
            Verdict::Repair(_) if repair.scope.opted_in() => repair.then(Next::advice(CURE)),
            Verdict::Repair(_) => repair.then(Next::advice(advice)),
            _ => repair,
        }
    }
}
