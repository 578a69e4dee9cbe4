//! The rules for what a person hands in: new content, or a repair to take back.

use aftercare_core::document::readable;
use aftercare_core::{Content, Undone, Verdict};

use super::{Finding, Rules};
use crate::model::{Memory, Step};

impl Rules<'_> {
    pub(super) fn deliver(&self, content: &Content, memory: &Memory) -> Finding {
        let (document, wanted) = (self.document, readable(&content.text));
        let (from, base) = (document.default, document.latest.number);
        let live = document.content.as_ref();
        if live.is_some_and(|live| live.default == wanted) {
            return self
                .finding
                .healthy(format!("The default version, {from}, has this content."));
        }
        let is_added = live.is_some_and(|live| live.latest == wanted);
        let before = live.map(|live| live.default.clone()).unwrap_or_default();
        let summary = format!("The default version, {from}, is not the content that was given.");
        let finding = if let Some(why) = self.ineligible() {
            self.finding
                .attention("not-eligible", format!("{summary} {why}"))
        } else if is_added {
            // The ordinary rules promote it, with their waits and holds.
            let promotion = self.promote(memory);
            match &promotion.verdict {
                Verdict::Repair(steps) => {
                    self.finding
                        .repair(steps.clone(), "content-differs", summary)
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
                .repair(vec![update, promotion], "content-differs", summary)
        };
        finding.changing(before, wanted)
    }

    pub(super) fn undo(&self, undone: &[Undone<Step>]) -> Finding {
        let document = self.document;
        let Some(Step::SetDefault { from, to, latest }) = undone.last().map(|last| &last.step)
        else {
            return self
                .finding
                .healthy("That repair did not change the default.");
        };
        if document.default == *from {
            return self
                .finding
                .healthy(format!("Version {from} is the default."));
        }
        if document.default != *to || document.latest != *latest {
            let summary = "The document has been updated or given another default since.";
            return self.finding.attention("changed-since", summary);
        }
        // The latest version is remembered as a former default, which holds it from now on.
        let step = Step::SetDefault {
            from: *to,
            to: *from,
            latest: latest.clone(),
        };
        self.finding
            .repair(vec![step], "undo", "A change of the default is undone.")
    }
}
