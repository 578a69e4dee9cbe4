//! The rules for a bucket that has no replication.

use aftercare_core::{Next, Verdict, later};
use jiff::Timestamp;

use super::{CURE, Finding, ON_PURPOSE, Rules};
use crate::event::Fact;
use crate::gaps::{BACKFILL, DAY};
use crate::model::{Memory, Purpose, RESTORES_A_DAY};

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
        self.finding.cause = Some(open.noticed);
        let summary = format!("Replication was removed {}.", open.start());
        // A check or a preview records nothing, so a wait with no event behind it would not end.
        let by_hand = self.context.read_only || self.context.ask.is_some();
        let noticed = (!open.lasted && !by_hand).then_some(open.noticed);
        let since = self.last_arrival().max(noticed);
        if let Some(wait) = self.wait(since, &format!("{summary} {CURE}")) {
            return wait;
        }
        if let Some(open) = &mut self.memory.gaps.open {
            open.lasted = true;
        }
        let mut finding = self.restore(&summary);
        if !matches!(finding.verdict, Verdict::Repair(_)) || !finding.scope.opted_in() {
            finding.summary += &format!(" {BACKFILL} {CURE}");
        }
        finding
    }

    fn restore(&self, removed: &str) -> Finding {
        let unusable = |why: &str| {
            let hold = self
                .finding
                .attention("stale-copy", format!("{removed} {why}"));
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
        let today = |at: &&Timestamp| self.context.now < later(**at, DAY);
        let holds = [
            (
                "rolled-back",
                self.memory.undone,
                "A person undid our repair.",
            ),
            (
                "stale-copy",
                self.noted_since(kept, Fact::Put),
                "Our copy is older than the last put.",
            ),
            (
                "restore-limit",
                self.memory.restores.iter().filter(today).count() >= RESTORES_A_DAY,
                "It has been restored three times in a day.",
            ),
        ];
        let mut holds = holds.into_iter();
        if let Some((reason, _, why)) = holds.find(|(reason, on, _)| *on && !self.overrides(reason))
        {
            let text = format!(
                "If the removal was meant, accept it with --override {ON_PURPOSE}. Otherwise \
                 deploy it again, or restore the copy."
            );
            return self.hold(reason, &format!("{removed} {why}"), &text);
        }
        let advice = format!("A removal that was meant is accepted with --override {ON_PURPOSE}.");
        let repair = self.write(Purpose::Restore, Some(copy), "replication-wiped", removed);
        match repair.verdict {
            Verdict::Repair(_) if repair.scope.opted_in() => repair.then(Next::advice(CURE)),
            Verdict::Repair(_) => repair.then(Next::advice(advice)),
            _ => repair,
        }
    }
}
