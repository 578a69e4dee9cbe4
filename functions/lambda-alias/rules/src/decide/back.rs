//! The rules for a person who takes a repair back, or picks a version.

use aftercare_rules::reason::{BAD_INPUT, ROLLBACK, UNDO};
use aftercare_rules::{DesiredContent, Reason, Undone};

use super::Finding;
use super::alias::Rules;
use crate::model::{Move, Step};

pub(super) fn last_move(undone: &[Undone<Step>]) -> Option<&Move> {
    undone.iter().rev().find_map(|it| match &it.step {
        Step::Move(moved) => Some(moved),
        Step::Publish { .. } => None,
    })
}

impl Rules<'_> {
    pub(super) fn grant(&self, desired: &DesiredContent<Step>) -> Finding {
        match desired {
            DesiredContent::Rollback { to, .. } => {
                let summary = format!("You asked for version {to}.");
                self.go_to(to.parse().unwrap_or_default(), ROLLBACK, &summary)
            }
            DesiredContent::Undo(undone) => match last_move(undone) {
                Some(it) if self.alias.version == Some(it.from) || it.to == Some(it.from) => self
                    .finding
                    .healthy("The alias is as it was before that repair."),
                Some(it) if self.alias.version == it.to => {
                    self.go_to(it.from, UNDO, "You asked to undo a move of the alias.")
                }
                Some(_) => {
                    (self.context).changed_since(&self.finding, "The alias has been moved since.")
                }
                None => self
                    .finding
                    .healthy("That repair moved no alias, and no version is ever deleted."),
            },
            DesiredContent::Deliver(_) => self
                .finding
                .attention(BAD_INPUT, "An alias takes no content."),
        }
    }

    fn go_to(&self, to: u64, reason: Reason, summary: &str) -> Finding {
        let gone = |why: String| self.context.changed_since(&self.finding, why);
        let Some(from) = self.alias.version else {
            return gone("The alias serves $LATEST, which no `undo` could bring back.".into());
        };
        let known = self.memory.aliases.get(&self.alias.name);
        let modified = self.function.latest.as_ref().map(|it| it.modified);
        // To set it again is what holds the changes that it lacks.
        let is_open = known.is_some_and(|it| !it.lacks.is_empty() && it.went_back < modified);
        match self.function.versions.get(&to) {
            _ if let Some(canary) = self.canary(summary) => canary,
            _ if to == from && !is_open => self.finding.healthy(format!("It serves version {to}.")),
            _ if let Some(inactive) = self.inactive(to, summary) => inactive,
            Some(version) if version.failure.is_none() && !version.is_busy => {
                let step = Step::Move(self.move_alias(from, Some(to)));
                self.finding.repair(vec![step], reason, summary)
            }
            Some(_) => gone(format!("Version {to} cannot run.")),
            None => gone(format!("Version {to} has been deleted.")),
        }
    }
}
