//! The rules for content that a person hands us: a delivery, or an undo.

use aftercare_rules::reason::{BAD_INPUT, CHANGED_SINCE, CONTENT_DIFFERS, UNDO};
use aftercare_rules::{DesiredContent, Error, Next, Origin, Reason, Result, Second, Undone};

use super::{Finding, Rules, may_wipe};
use crate::event::Fact;
use crate::model::{Purpose, Step};
use crate::xml::Configuration;

impl Rules<'_> {
    pub(super) fn grant(&self, desired: &DesiredContent<Step>) -> Finding {
        let finding = match desired {
            DesiredContent::Deliver(content) => self.deliver(&content.text),
            DesiredContent::Undo(undone) => self.undo(undone),
            DesiredContent::Rollback { .. } => {
                Err(Error::Input("replication has no versions".into()))
            }
        };
        finding.unwrap_or_else(|error| {
            let summary = format!("Nothing was written: {error}.");
            self.finding.attention(BAD_INPUT, summary)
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
        let repair = self.change(Purpose::Deliver, Some(&wanted), CONTENT_DIFFERS, summary);
        Ok(match self.bucket.replication {
            Some(_) => repair,
            None => repair.with_origin(self.origin_of_absence(&wanted)),
        })
    }

    fn origin_of_absence(&self, wanted: &Configuration) -> Origin {
        let unknown = Origin::Created(self.bucket.created);
        let Some(open) = &self.memory.gaps.open else {
            let accepted = "Someone accepted its removal with `--override on-purpose`.";
            return self
                .memory
                .accepted
                .map_or(unknown, |_| Origin::Choice(accepted));
        };
        let removal = self.notes.iter().rfind(|note| note.fact == Fact::Removed);
        let kept = (self.memory.latest.as_ref()).filter(|kept| !self.may_be_anothers(kept));
        match (removal, kept.and_then(|kept| self.content(kept))) {
            (Some(removal), _) if !may_wipe(removal) => {
                Origin::Choice("A person, a script or a stack deleted it, and may have meant to.")
            }
            (_, Some(copy)) if !copy.has(&wanted.shape()) => {
                Origin::Choice("Before it was deleted, the bucket had another configuration.")
            }
            (Some(removal), Some(_)) if open.may_begin_with(removal) => Origin::Accident,
            _ => unknown,
        }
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
            && Second::of(self.bucket.created) > Second::of(last.at);
        if touched || recreated || !self.bucket.shows(last.step.to.as_ref()) {
            let summary = "The bucket or its replication has changed since that repair.";
            let next = Next::advice("Set the replication that you want with your own tool.");
            return Ok(self.finding.attention(CHANGED_SINCE, summary).then(next));
        }
        let summary = "You asked to undo a repair.";
        Ok(self.change(Purpose::Undo, earlier.as_ref(), UNDO, summary))
    }

    fn change(
        &self,
        purpose: Purpose,
        to: Option<&Configuration>,
        reason: Reason,
        summary: &str,
    ) -> Finding {
        self.with_diff(self.write(purpose, to, reason, summary), to)
    }
}
