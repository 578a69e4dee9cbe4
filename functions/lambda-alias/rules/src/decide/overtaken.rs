//! A move that we would not have made, had an event come in time.

use aftercare_rules::{Note, Second};

use super::Finding;
use super::alias::Rules;
use crate::event::{Act, Fact};
use crate::model::Step;
use crate::reason::{CONSOLE_CHANGE, STACK_IN_PROGRESS, UNEXPLAINED_CHANGE};
use crate::snapshot::Snapshot;

impl Rules<'_> {
    /// Puts our last repair to the test again, with the events that have come since.
    pub(super) fn overtaken(&self, served: &Snapshot) -> Option<Finding> {
        let repair = self.context.last_repair(&self.finding.resource)?;
        let Step::Move(moved) = repair.steps.last()? else {
            return None;
        };
        let (modified, parts) = moved.delivers.as_ref()?;
        let ended = Second::of(repair.ended);
        let mut all = self.proof.notes.iter().copied().chain(&self.memory.extras);
        let is_late = all.any(|it| it.arrived > repair.observed && it.second() <= ended);
        let is_chosen = |it: &&Note<Fact>| {
            let is_to_ours =
                matches!(&it.fact.act, Act::Move { to, .. } if to.iter().eq(&moved.to));
            it.fact.moves(&moved.alias)
                && (it.second() > ended || is_to_ours && it.second() >= Second::of(repair.observed))
        };
        if !is_late || moved.to != self.alias.version || self.proof.notes.iter().any(is_chosen) {
            return None;
        }
        let mut doubts = parts.iter().flat_map(|(part, since)| {
            let makers = self.proof.makers(part, *since, *modified);
            self.proof
                .doubts(&makers, served.drops(part), &moved.alias, ended)
        });
        let (_, why) = doubts.find(|(reason, _)| {
            let was_lifted = repair.overrides.iter().any(|lifted| lifted == reason)
                || repair.by_hand && *reason == CONSOLE_CHANGE;
            !was_lifted && ![UNEXPLAINED_CHANGE, STACK_IN_PROGRESS].contains(reason)
        })?;
        let what = format!("The alias got a change that would have been held. {why}");
        Some(
            self.context
                .overtaken(&self.finding, repair, &what)
                .caused(None),
        )
    }
}
