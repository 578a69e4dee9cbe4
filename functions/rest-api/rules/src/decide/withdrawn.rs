//! Would a deployment bring back a part that was withdrawn from the stage?

use aftercare_rules::Second;

use super::compare::Comparison;
use super::difference::{Difference, Edit};
use super::proof::Test;
use super::runs::Call;
use super::trail::Withdrawal;
use crate::change::Target;
use crate::looks::Look;
use crate::parts::Class;

pub(super) enum Withdrawn {
    /// With when the withdrawn change was seen.
    Still(Second),
    /// In these aspects, whose edits must pass the test even if the stage has their values.
    Fixed(Vec<usize>),
}

impl<'a> Test<'_, 'a> {
    /// A part stays withdrawn until an aspect that the stage lost has changed again, and not back.
    pub(super) fn withdrawn(&self, difference: &Difference<'_>) -> Option<Withdrawn> {
        let (until, at) = self.withdrawal.map(|it| (it.until(), it.at))?;
        let first_call = |edit: &Edit<'_>| {
            let own_write = self.evidence.policy_write.filter(|_| edit.is_own_write);
            let seconds = edit.calls.iter().map(|call| call.second);
            // A restore is as old as its import.
            let own_write = own_write.map(|write| write.restores.unwrap_or(write.decided));
            let first = seconds.chain(own_write).min();
            first.filter(|_| !edit.is_forgotten).unwrap_or(edit.after)
        };
        // An edit leaves out the calls of the deployment's own second, which may have made it.
        let has_a_tie = |edit: &Edit<'_>| {
            let calls = self.evidence.runs.calls_on(&difference.target(edit.aspect));
            edit.after == self.deployed
                && calls
                    .iter()
                    .any(|call| call.second.is_at_or_just_after(self.deployed))
        };
        // Tools delete after they have deployed, so the release may have had a part that no look saw.
        let is_clean_up = |call: Call<'_>| {
            let removed = call.change.removed_part().map(|part| part.class());
            let route = (call.change.call().starts_with("Delete")).then_some(Class::Route);
            removed.or(route) == Some(difference.part.class())
                && call.second.is_at_or_just_after(until)
        };
        let is_unseen = !self.evidence.saw_as_of(until)
            || difference.is_addition && self.evidence.runs.calls().any(is_clean_up);
        let was_lost = |edit: &&Edit<'_>| {
            edit.after <= until && (first_call(edit) <= until + 1 || has_a_tie(edit))
                // The look after the release may have lagged them.
                || !edit.calls.is_empty() && edit.calls.iter().all(|it| it.second.may_precede(until))
                // We cannot tell which of the parts changed before the rollback that release had.
                || is_unseen && first_call(edit) <= at
        };
        let (lost, later): (Vec<_>, Vec<_>) = difference.edits.iter().partition(was_lost);
        // The rollback is the last word on what was changed before it.
        let has_changed = |edit: &&Edit<'_>| {
            let is_alike = |other: &&&Edit<'_>| other.aspect == edit.aspect;
            let mut since = later.iter().filter(is_alike);
            let now = self.evidence.looks.now(&difference.part)[edit.aspect];
            // Each edit but the first began from a value that was withdrawn.
            let mut replaced = (lost.iter().filter(is_alike).skip(1)).chain(since.clone().take(1));
            since.any(|later| first_call(later) > at) && replaced.all(|it| it.from != Some(now))
        };
        let (looks, part) = (self.evidence.looks, &difference.part);
        let is_back = |edit: &&Edit<'_>| {
            let look = looks.all.iter().position(|look| look.began == edit.seen);
            look.is_some_and(|look| looks.at(part, look) == looks.now(part))
        };
        let seen = lost.iter().map(|edit| edit.seen).max()?;
        let fixed = lost.iter().copied().filter(has_changed);
        let fixed = Vec::from_iter(fixed.map(|edit| edit.aspect));
        Some(match fixed.is_empty() || lost.iter().any(is_back) {
            true => Withdrawn::Still(seen),
            false => Withdrawn::Fixed(fixed),
        })
    }

    /// Whether the edit's author had also set this aspect in a withdrawn release, to a value that no look saw.
    pub(super) fn may_repeat_an_unseen_release(
        &self,
        difference: &Difference<'_>,
        edit: &Edit<'a>,
    ) -> bool {
        let Some(Withdrawal { releases, .. }) = self.withdrawal else {
            return false;
        };
        let Comparison { looks, runs, .. } = self.evidence;
        let target = difference.target(edit.aspect);
        let ids = looks.former_ids(&difference.part).chain([target.id]);
        let calls = Vec::from_iter(ids.flat_map(|id| runs.calls_on(&Target { id, ..target })));
        let is_route = difference.part.class() == Class::Route;
        let strays = runs.strays.iter().filter(|_| is_route);
        let was_unseen = |author: &str, until: Second| {
            let (own, others): (Vec<&Call<'_>>, Vec<_>) =
                calls.iter().partition(|call| self.author(call) == author);
            let own = own.iter().map(|call| call.second);
            let released = |second: &Second| self.deployed < *second && *second <= until;
            let made = own.clone().filter(released).max()?;
            // Another's merge is taken to leave it alone.
            let others = others.iter().filter(|call| !call.change.is_merge());
            let others = others.map(|call| call.second);
            let others = others.filter(|second| *second > made || *second == until);
            let later = own.chain(strays.clone().copied());
            let replaced = later.filter(|second| *second > until).chain(others).min()?;
            let shows_it =
                |look: &Look| made < look.first_unheard() && replaced.follows(look.ended);
            Some(replaced >= until && !looks.all.iter().any(shows_it))
        };
        // The release's own call may be stamped a second after it.
        releases.iter().flat_map(|&it| [it, it + 1]).any(|until| {
            let mut since = edit.calls.iter().filter(|call| call.second > until);
            since.any(|call| was_unseen(self.author(call), until) == Some(true))
        })
    }
}

impl Comparison<'_, '_> {
    /// Whether some look had no known change between it and this second.
    fn saw_as_of(&self, second: Second) -> bool {
        self.looks.all.iter().any(|look| {
            let mut calls = self.runs.calls().map(|call| call.second);
            !calls.any(|call| match look.began > second {
                true => call.follows(second) && call <= look.ended,
                false => call >= look.first_unheard() && call.may_precede(second),
            })
        })
    }
}
