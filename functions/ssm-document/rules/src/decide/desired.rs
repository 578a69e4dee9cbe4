//! The rules for what a person hands in: new content, a version to go back to, or a repair to take back.

use aftercare_rules::document::readable;
use aftercare_rules::reason::{CHANGED_SINCE, CONTENT_DIFFERS, ROLLBACK, UNDO};
use aftercare_rules::{Content, Next, Reason, Second, Undone, Verdict};

use super::{Finding, Rules};
use crate::model::{Details, Memory, Step};
use crate::reason::NOT_ELIGIBLE;

impl Rules<'_> {
    pub(super) fn deliver(&self, content: &Content, memory: &Memory) -> Finding {
        let (document, wanted) = (self.document, readable(&content.text));
        let (from, base) = (document.default, document.latest.number);
        if document.content(from) == Some(&wanted) {
            return self
                .finding
                .healthy(format!("The default version, {from}, has this content."));
        }
        let is_added = document.content(base) == Some(&wanted);
        let before = document.content(from).unwrap_or_default().to_owned();
        // A new version has only the attachments that its own call names, and a file names none.
        let loses_attachments = match is_added {
            true => document.has_attachments(from) && !document.has_attachments(base),
            false => document.has_attachments(from) || document.has_attachments(base),
        };
        let summary = format!("The default version, {from}, is not the content that was given.");
        let finding = if let Some(why) = self.ineligible() {
            self.finding
                .attention(NOT_ELIGIBLE, format!("{summary} {why}"))
        } else if loses_attachments {
            let summary = format!("{summary} A version that we made would lack its attachments.");
            let next = Next::advice("Update it with your own tool, naming the attachments.");
            self.finding.attention(NOT_ELIGIBLE, summary).then(next)
        } else if is_added {
            // The ordinary rules promote it, with their waits and holds.
            let promotion = self.promote(memory);
            match &promotion.verdict {
                Verdict::Repair(steps) => {
                    self.finding.repair(steps.clone(), CONTENT_DIFFERS, summary)
                }
                _ => promotion,
            }
        } else {
            let update = Step::Update {
                base,
                content: content.text.clone(),
            };
            let promotion = Step::SetDefault {
                from,
                to: base + 1,
                latest: document.latest.clone(),
            };
            self.finding
                .repair(vec![update, promotion], CONTENT_DIFFERS, summary)
        };
        finding.changing(before, wanted)
    }

    pub(super) fn roll_back(&self, to: &str, memory: &Memory) -> Finding {
        let summary = format!("You asked for version {to}.");
        self.go_back(to.parse().unwrap_or_default(), ROLLBACK, &summary, memory)
    }

    pub(super) fn undo(&self, undone: &[Undone<Step>], memory: &Memory) -> Finding {
        let document = self.document;
        let (from, to, latest, at) = match undone.last().map(|last| (&last.step, last.at)) {
            Some((Step::SetDefault { from, to, latest }, at))
                if *from != document.default && from != to =>
            {
                (from, to, latest, at)
            }
            // The default has not moved, but the version that was added could still be promoted.
            Some((Step::SetDefault { to, latest, .. }, _))
                if *to == latest.number && *latest == document.latest =>
            {
                return self.keep_default(memory);
            }
            Some((Step::Update { base, .. }, _)) if base + 1 == document.latest.number => {
                return self.keep_default(memory);
            }
            _ => {
                let summary =
                    "The default is as it was before that repair, and no version is ever deleted.";
                return self.finding.healthy(summary);
            }
        };
        // Later versions are no news once someone has gone back from them too.
        let is_same = |details: &Details| details.created.map(Second::of) <= Some(Second::of(at));
        let is_as_left = document.latest == *latest
            || memory.was_default.as_ref() == Some(&document.latest)
                && document.details.get(to).is_some_and(is_same);
        if document.default != *to || !is_as_left {
            let summary = "The document has been updated or given another default since.";
            return self.context.changed_since(&self.finding, summary);
        }
        self.go_back(
            *from,
            UNDO,
            "You asked to undo a change of the default.",
            memory,
        )
    }

    fn keep_default(&self, memory: &Memory) -> Finding {
        let summary = "You asked to undo a repair that added a version.";
        self.go_back(self.document.default, UNDO, summary, memory)
    }

    /// The step has the latest version remembered as passed over, which holds it from now on.
    fn go_back(&self, to: u64, reason: Reason, summary: &str, memory: &Memory) -> Finding {
        if memory.is_ahead_of(self.document, self.context.now) {
            let summary = "The document was updated a moment ago, and SSM does not show that yet.";
            return self.context.changed_since(&self.finding, summary);
        }
        let latest = &self.document.latest;
        if self.document.default == to {
            // Setting the default again is what holds the later version.
            if to < latest.number && memory.was_default.as_ref() != Some(latest) {
                return self.set_default(to, reason, summary);
            }
            return self
                .finding
                .healthy(format!("Version {to} is the default."));
        }
        let (reason, summary) = match self.document.details.get(&to) {
            Some(details) if details.may_run => return self.set_default(to, reason, summary),
            Some(_) => (NOT_ELIGIBLE, "is not active, or not approved"),
            None => (CHANGED_SINCE, "has been deleted"),
        };
        let next = self.context.suggest_versions(self.context.name);
        let summary = format!("Version {to} {summary}.");
        self.finding.attention(reason, summary).then(next)
    }
}
