//! The rules for content that a person hands us: a delivery, or an undo.

use aftercare_core::{Next, Result, Undone, Wish};

use super::{Finding, Rules};
use crate::event::Fact;
use crate::model::{Purpose, Step};
use crate::xml::Configuration;

impl Rules<'_> {
    pub(super) fn grant(&self, wish: &Wish<Step>) -> Finding {
        let finding = match wish {
            Wish::Deliver(content) => self.deliver(&content.text),
            Wish::Undo(undone) => self.undo(undone),
        };
        finding.unwrap_or_else(|error| {
            let summary = format!("Nothing was written: {error}.");
            self.finding.attention("bad-input", summary)
        })
    }

    fn deliver(&self, text: &str) -> Result<Finding> {
        let wanted = Configuration::parse(text)?;
        if self.bucket.shows(Some(&wanted.shape())) {
            return Ok(self
                .finding
                .healthy("The live replication is the given one."));
        }
        let summary = "The live replication is not the given one.";
        Ok(self.change(Purpose::Deliver, Some(&wanted), "content-differs", summary))
    }

    fn undo(&self, undone: &[Undone<Step>]) -> Result<Finding> {
        let (Some(first), Some(last)) = (undone.first(), undone.last()) else {
            return Ok(self.finding.healthy("That repair changed nothing."));
        };
        if self.bucket.shows(first.step.from.as_ref()) {
            return Ok(self
                .finding
                .healthy("The replication is as it was before that repair."));
        }
        let earlier = first
            .copy
            .as_deref()
            .map(Configuration::parse)
            .transpose()?;
        let touched = (self.notes.iter()).any(|note| {
            let is_boundary = matches!(note.fact, Fact::Created | Fact::Deleted);
            note.time > last.at || (is_boundary && note.time > last.step.decided)
        });
        // Our own write may have moved a regional creation date, but not past the end of the repair.
        let recreated = self.bucket.created != last.step.created
            && self.bucket.created.as_second() > last.at.as_second();
        if touched || recreated || !self.bucket.shows(last.step.to.as_ref()) {
            let summary = "The bucket or its replication has changed since that repair.";
            let next = Next::advice("Set the replication that you want with your own tool.");
            return Ok(self.finding.attention("changed-since", summary).then(next));
        }
        let summary = "You asked to undo a repair.";
        Ok(self.change(Purpose::Undo, earlier.as_ref(), "undo", summary))
    }

    fn change(
        &self,
        purpose: Purpose,
        to: Option<&Configuration>,
        reason: &'static str,
        summary: &str,
    ) -> Finding {
        let outline =
            |of: Option<&Configuration>| of.map(Configuration::outline).unwrap_or_default();
        self.write(purpose, to, reason, summary)
            .changing(outline(self.bucket.replication.as_ref()), outline(to))
    }
}
