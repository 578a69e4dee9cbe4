//! The rules for a bucket's replication.

use std::time::Duration;

use aftercare_core::text::digest;
use aftercare_core::{Mode, Next, Note, Verdict, later};
use jiff::Timestamp;

use crate::S3Replication;
use crate::event::Fact;
use crate::gaps::{BACKFILL, DAY, Open};
use crate::model::{Bucket, Kept, Memory, Purpose, RESTORES_A_DAY, Step};
use crate::xml::Configuration;

pub(crate) type Context<'a> = aftercare_core::Context<'a, S3Replication>;
pub(crate) type Finding = aftercare_core::Finding<Step>;

/// The override that accepts a removal or a replacement as it is.
pub(crate) const ON_PURPOSE: &str = "on-purpose";
/// How long after our write a read may still show what was there before.
const STALE_READS: Duration = Duration::from_secs(10);
const CURE: &str = "If the bucket's own resource wipes what another resource wrote, give it \
    ignoreChanges: [\"replicationConfiguration\"] (Terraform: ignore_changes = [replication_configuration]).";

pub(crate) fn decide(context: &Context<'_>, bucket: &Bucket, memory: &mut Memory) -> Vec<Finding> {
    let boundaries = context.notes.iter().filter(|n| n.fact == Fact::Boundary);
    let born = boundaries.map(|note| note.time).max();
    let current =
        |note: &&Note<Fact>| Some(note.time) >= born && Some(note.arrived) > memory.accepted;
    let scope = context.scope(context.name, None, &bucket.tags);
    let mut rules = Rules {
        context,
        bucket,
        notes: context.notes.iter().filter(current).collect(),
        finding: Finding::on(context.name, scope),
        memory,
    };
    if let Some(wait) = rules.stale_read() {
        return vec![wait];
    }
    let unchanged = rules.follow();
    if let Some(wish) = context.wish {
        return vec![rules.grant(wish)];
    }
    let state = match &bucket.replication {
        Some(live) => rules.present(live, unchanged),
        None => rules.absent(),
    };
    [state].into_iter().chain(rules.healed()).collect()
}

pub(crate) struct Rules<'a> {
    pub(crate) context: &'a Context<'a>,
    pub(crate) bucket: &'a Bucket,
    /// The events about this bucket, and not about an earlier one of its name.
    pub(crate) notes: Vec<&'a Note<Fact>>,
    pub(crate) finding: Finding,
    memory: &'a mut Memory,
}

impl<'a> Rules<'a> {
    fn overrides(&self, reason: &str) -> bool {
        self.finding.scope.mode != Mode::Off && self.context.overrides(self.context.name, reason)
    }

    fn last_arrival(&self) -> Option<Timestamp> {
        self.notes.iter().map(|note| note.arrived).max()
    }

    fn wait(&self, since: Option<Timestamp>, summary: &str) -> Option<Finding> {
        let until = self.context.settling(since?)?;
        Some(self.finding.settling(since?, until, summary))
    }

    fn content(&self, kept: &Kept) -> Option<&'a Configuration> {
        self.bucket.copies.get(&kept.hash)
    }

    fn noted_since(&self, kept: &Kept, fact: Fact) -> bool {
        (self.notes.iter()).any(|note| note.fact == fact && kept.predates(note))
    }

    fn may_be_anothers(&self, kept: &Kept) -> bool {
        kept.created != self.bucket.created || self.noted_since(kept, Fact::Boundary)
    }

    fn stale_read(&self) -> Option<Finding> {
        let written = self.memory.written.as_ref()?;
        let (since, until) = (written.at, later(written.at, STALE_READS));
        let stale = self.context.now < until
            && self.last_arrival() <= Some(since)
            && self.bucket.shows(written.over.as_ref());
        let summary = "S3 still shows what was there before our write.";
        stale.then(|| (self.finding).is(Verdict::Wait { since, until }, "reading-back", summary))
    }

    /// Brings the memory up to date, and says whether the live configuration is the kept one.
    fn follow(&mut self) -> bool {
        let (live, now) = (self.bucket.replication.as_ref(), self.context.now);
        let inherited = |kept: &Kept| self.noted_since(kept, Fact::Boundary);
        if live.is_some() && self.memory.latest.as_ref().is_some_and(inherited) {
            *self.memory = Memory::default();
        }
        self.memory.replaced = (self.memory.replaced.clone())
            .filter(|old| self.content(old).is_some() && !self.noted_since(old, Fact::Boundary));

        let seen = self.memory.latest.as_ref().map(|kept| kept.seen);
        let settled = self.wait(self.last_arrival(), "").is_none();
        (self.memory.gaps).follow(&self.notes, live.is_some(), seen, settled, now);
        live.is_some_and(|live| self.keep(live))
    }

    fn keep(&mut self, live: &Configuration) -> bool {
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
            return false;
        }

        // The record is rewritten only when that tells us something, and once a day to date gaps.
        let fresh = same.filter(|kept| {
            !ours
                && kept.created == self.bucket.created
                && now < later(kept.seen, DAY)
                && !self.notes.iter().any(|note| kept.predates(note))
        });
        let recent = self.notes.iter().filter(|n| n.second() >= now.as_second());
        self.memory.latest = Some(fresh.cloned().unwrap_or_else(|| Kept {
            hash: same.map_or_else(|| digest(&live.text), |kept| kept.hash.clone()),
            created: self.bucket.created,
            seen: now,
            knew: recent.map(|note| note.event.clone()).collect(),
        }));

        let unchanged = same.is_some();
        let drops = |old: &Configuration| live.drops(old) > 0;
        self.memory.replaced = match self.memory.replaced.take() {
            Some(old) => self.content(&old).is_some_and(drops).then_some(old),
            None => before.and_then(|(copy, kept)| (!ours && drops(copy)).then_some(kept)),
        };
        unchanged
    }

    fn present(&mut self, live: &Configuration, unchanged: bool) -> Finding {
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
        if let Some(replaced) = self.replaced(live) {
            return replaced;
        }
        // A put that changed nothing may not show yet, so look once more.
        let puts = self.notes.iter().filter(|note| note.fact == Fact::Put);
        let put = puts.map(|note| note.arrived).max();
        let by_event = self.context.ask.is_none() && !self.context.sweep;
        let summary = "Replication was put a moment ago. Its copy is checked once more.";
        self.wait(put.filter(|_| unchanged && by_event), summary)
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

    fn absent(&mut self) -> Finding {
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

    fn healed(&mut self) -> Option<Finding> {
        const REASON: &str = "replication-gap";
        if self.overrides(REASON) {
            self.memory.gaps.dismiss();
        }
        let summary = format!("{} {CURE}", self.memory.gaps.healed()?);
        let text = "Run Batch Replication for that time. This finding closes after a day, or \
                    when you dismiss it.";
        Some(self.hold(REASON, &summary, text).caused(None))
    }

    fn hold(&self, reason: &'static str, summary: &str, text: &str) -> Finding {
        let next = (self.context).suggest_repair(text, self.context.name, Some(reason));
        self.finding.attention(reason, summary).then(next)
    }

    fn by_file(&self) -> Next {
        let text = format!(
            "Deploy the replication again, or pass a copy from `history --show` to `repair --from`. \
             If the bucket is as it should be, accept that with --override {ON_PURPOSE}."
        );
        let words = ["history", "s3-replication", self.context.name];
        Next::run(text, self.context.place, &words, &[])
    }

    /// The repair that makes `to` the bucket's replication.
    pub(crate) fn write(
        &self,
        purpose: Purpose,
        to: Option<&Configuration>,
        reason: &'static str,
        summary: &str,
    ) -> Finding {
        let (context, live) = (self.context, self.bucket.replication.as_ref());
        let barred = to
            .map(Configuration::role)
            .filter(|role| !context.settings.may_pass(role));
        if let Some(role) = barred.filter(|_| self.finding.scope.opted_in()) {
            let summary =
                format!("{summary} Its role {role:?} is not in the stack's ReplicationRoles.");
            let text = "Add the role to the stack parameter ReplicationRoles, or repair it with \
                        your own credentials.";
            let next = context.suggest_repair(text, context.name, None);
            return self
                .finding
                .attention("role-not-passable", summary)
                .then(next);
        }
        let step = Step {
            purpose,
            number: self.memory.writes + 1,
            owner: context.place.account.clone(),
            created: self.bucket.created,
            decided: context.now,
            from: live.map(Configuration::shape),
            to: to.map(Configuration::shape),
            gap: self.memory.gaps.open.as_ref().map(Open::start),
            xml: to.map(|to| to.text.clone()).unwrap_or_default(),
        };
        self.finding.repair(vec![step], reason, summary)
    }
}
