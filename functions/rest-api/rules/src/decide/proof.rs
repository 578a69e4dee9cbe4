//! The one test that every part must pass before a deployment may publish it.

use std::collections::BTreeSet;

use aftercare_rules::{Ending, Family, Second};

use super::compare::Comparison;
use super::difference::{Difference, Edit};
use super::losses::patched_back;
use super::revert::imports;
use super::runs::{Call, Run};
use super::trail::Withdrawal;
use crate::change::{Change, HIDDEN, MERGE, OVERWRITE};
use crate::fact::Fact;
use crate::hold::Hold;
use crate::looks::Look;
use crate::parts::{ABSENT, AUTHORIZATION, Class, INTEGRATION, policy_digest};

/// Why one part may not be published.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) hold: Hold,
    pub(super) part: String,
    /// A sentence on the cause, or nothing.
    pub(super) cause: String,
    /// When the change at fault was seen.
    pub(super) seen: Second,
}

#[derive(Debug, Default)]
pub(super) struct Proof {
    pub(super) faults: Vec<Fault>,
    /// A stack that changed some part has been at work since this second.
    pub(super) under_way: Option<Second>,
}

pub(super) struct Test<'t, 'a> {
    pub(super) evidence: &'t Comparison<'t, 'a>,
    pub(super) stage: &'t str,
    /// When the deployment that the parts differ from was made.
    pub(super) deployed: Second,
    pub(super) withdrawal: Option<Withdrawal>,
    /// What held the stage when its evidence was still whole.
    pub(super) earlier_holds: &'t BTreeSet<Hold>,
}

impl<'a> Test<'_, 'a> {
    pub(super) fn of(&self, differences: &[Difference<'a>]) -> Proof {
        let mut proof = Proof::default();
        for difference in differences {
            let mut faults = Vec::new();
            faults.extend(
                self.withdrawn(difference)
                    .map(|seen| (Hold::RolledBack, String::new(), seen)),
            );
            for edit in difference
                .aspects
                .iter()
                .filter_map(|&a| decisive(difference, a))
            {
                let holds = self.holds(difference, edit, &mut proof.under_way);
                faults.extend(
                    holds
                        .into_iter()
                        .map(|(hold, cause)| (hold, cause, edit.seen)),
                );
            }
            proof
                .faults
                .extend(faults.into_iter().map(|(hold, cause, seen)| Fault {
                    hold,
                    part: difference.label(),
                    cause,
                    seen,
                }));
        }
        proof
    }

    /// A part stays withdrawn until an aspect that the stage lost has changed again, and not back.
    fn withdrawn(&self, difference: &Difference<'_>) -> Option<Second> {
        let Withdrawal { until, at, .. } = self.withdrawal?;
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
        let is_unseen = !self.evidence.saw_as_of(until);
        let was_lost = |edit: &&Edit<'_>| {
            edit.after <= until && (first_call(edit) <= until + 1 || has_a_tie(edit))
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
        let seen = lost.iter().map(|edit| edit.seen).max();
        seen.filter(|_| lost.iter().any(is_back) || !lost.iter().any(has_changed))
    }

    fn author(&self, call: &Call<'_>) -> &'a str {
        self.evidence.runs.of_call(call).caller.role()
    }

    /// Whether the edit's author had also set this aspect in a withdrawn release, to a value that no look saw.
    fn may_repeat_an_unseen_release(&self, difference: &Difference<'_>, edit: &Edit<'a>) -> bool {
        let Some(Withdrawal { until, .. }) = self.withdrawal else {
            return false;
        };
        let Comparison { looks, runs, .. } = self.evidence;
        let calls = runs.calls_on(&difference.target(edit.aspect));
        let released = calls
            .iter()
            .filter(|call| self.deployed < call.second && call.second <= until);
        released.max_by_key(|call| call.second).is_some_and(|made| {
            // Another's merge is taken to leave it alone.
            let replaces = |call: &&Call<'_>| {
                call.second > until
                    && (call.change.detail() != MERGE || self.author(call) == self.author(made))
            };
            let replaced = calls.iter().filter(replaces).map(|call| call.second).min();
            let shows_it =
                |look: &Look| made.second < look.first_unheard() && Some(look.ended) <= replaced;
            replaced.is_some()
                && !looks.all.iter().any(shows_it)
                && (edit.calls.iter())
                    .any(|call| call.second > until && self.author(call) == self.author(made))
        })
    }

    fn holds(
        &self,
        difference: &Difference<'_>,
        edit: &Edit<'a>,
        under_way: &mut Option<Second>,
    ) -> Vec<(Hold, String)> {
        let mut holds = Vec::new();
        if self.may_repeat_an_unseen_release(difference, edit) {
            let cause = "The withdrawn release was changed before we could read it, so this may be the same.";
            holds.push((Hold::RolledBack, cause.into()));
        }
        let runs = self.evidence.runs_behind(edit);
        if edit.is_forgotten || runs.iter().any(|run| run.ending == Ending::Unknown) {
            let cause = "The calls behind it are too old to be known any more.";
            let kept = self.earlier_holds.iter().chain(&[Hold::UnexplainedChange]);
            holds.extend(kept.map(|hold| (*hold, cause.to_owned())));
        }
        if !edit.is_own_write
            && (edit.calls.is_empty() || self.set_another_policy(difference, edit))
        {
            holds.push((Hold::UnexplainedChange, String::new()));
        }
        for run in runs {
            match &run.ending {
                Ending::Died(_, how) => holds.push((Hold::ChangeFailed, how.clone())),
                Ending::UnderWay(since) => *under_way = Some(*since),
                Ending::Well | Ending::Unknown => {}
            }
            if run.caller.family == Family::Console && !was_restated(difference, edit, run) {
                holds.push((Hold::ConsoleChange, String::new()));
            }
            holds.extend(
                run.left_out(self.stage)
                    .map(|how| (Hold::StagedRollout, how)),
            );
        }

        // The policy's own rules hold every stage at once.
        match difference.part.class() {
            Class::Route if difference.is_removal && !self.is_meant(difference, edit) => {
                let warned = |call: &Call<'_>| call.change.overwrites() && !is_clean(call.change);
                let cause = "An import left them out, and is not known to have had no warnings.";
                let cause = edit.calls.iter().any(warned).then_some(cause);
                holds.push((Hold::RouteRemoved, cause.unwrap_or_default().into()));
            }
            // Another's CORS headers, say. A model or an authorizer that is gone served no route.
            Class::GatewayResponse if difference.is_removal => {
                let calls = self
                    .evidence
                    .runs
                    .calls_on(&difference.target(AUTHORIZATION));
                let named = calls.iter().filter(|call| !call.change.is_import());
                let last =
                    named.max_by_key(|call| (call.second, call.change.removed_part().is_none()));
                if last.is_some_and(|call| call.change.removed_part().is_none()) {
                    holds.push((Hold::SettingRemoved, String::new()));
                }
            }
            Class::Setting if !difference.part.is_policy() => {
                if patched_back(self.evidence, &difference.target(AUTHORIZATION)).is_some() {
                    holds.push((Hold::SettingReverted, String::new()));
                } else if difference.is_removal && !self.is_asked_for(difference, edit) {
                    holds.push((Hold::SettingRemoved, String::new()));
                }
            }
            _ => {}
        }
        holds
    }

    /// A patch's event shows its policy, so it answers for no other.
    fn set_another_policy(&self, difference: &Difference<'_>, edit: &Edit<'_>) -> bool {
        let live = self.evidence.looks.now(&difference.part)[AUTHORIZATION];
        let sets_it = |fact: &Fact| match fact {
            Fact::PolicySet { policy } => {
                policy.as_ref().is_none_or(|it| policy_digest(it) == live)
            }
            _ => false,
        };
        let is_behind_it = |second| edit.calls.iter().any(|call| call.second == second);
        let mut notes = (self.evidence.notes.iter()).filter(|note| is_behind_it(note.second()));
        difference.part.is_policy()
            && !difference.is_removal
            && edit.calls.iter().all(|call| !call.change.is_broad())
            && !notes.any(|note| sets_it(&note.fact))
    }

    fn is_asked_for(&self, difference: &Difference<'_>, edit: &Edit<'_>) -> bool {
        let target = difference.target(AUTHORIZATION);
        let runs = self.evidence.runs;
        // A run behind the edit is tested for how it ended. Another may have been cleaning up after itself.
        let counts = |call: &Call<'_>| {
            runs.of_call(call).ending == Ending::Well
                || edit.calls.iter().any(|own| own.run == call.run)
        };
        let mut calls = runs.calls_on(&target).into_iter();
        calls.any(|call| call.second >= edit.after && call.change.removes(&target) && counts(&call))
    }

    /// A call named the route, or a clean import left out what its own role had imported.
    fn is_meant(&self, difference: &Difference<'_>, edit: &Edit<'a>) -> bool {
        if self.is_asked_for(difference, edit) {
            return !self.was_erased_since(difference, edit);
        }
        // Whether or not that resource was above the route, the import answers for leaving it out.
        let calls = (edit.calls.iter()).filter(|call| call.change.call() != "DeleteResource");
        let Some(dropping) = calls.clone().max_by_key(|call| call.second) else {
            return false;
        };
        let may_have_dropped_it = |other: &Call<'_>| {
            self.author(other) != self.author(dropping) && dropping.second.may_precede(other.second)
        };
        (calls.clone()).all(|call| call.succeeded && is_clean(call.change))
            && !calls.clone().any(may_have_dropped_it)
            && self.was_imported(difference, edit, dropping)
    }

    /// Whether the route may have been made again after it was deleted, and lost to an import.
    fn was_erased_since(&self, difference: &Difference<'_>, edit: &Edit<'a>) -> bool {
        let target = difference.target(AUTHORIZATION);
        let calls = self.evidence.runs.calls_on(&target);
        let deletions = calls.iter().filter(|call| call.change.removes(&target));
        let deleted = deletions.map(|call| call.second).max();
        let overwrites = edit.calls.iter().filter(|call| call.change.overwrites());
        overwrites
            .map(|call| call.second)
            .max()
            .is_some_and(|erased| {
                let mut puts = calls
                    .iter()
                    .copied()
                    .chain(self.puts_on_lost_resources(erased));
                puts.any(|put| put.change.call() == "PutMethod" && Some(put.second) > deleted)
            })
    }

    fn was_imported(&self, difference: &Difference<'_>, edit: &Edit<'a>, by: &Call<'a>) -> bool {
        let Comparison { looks, runs, .. } = self.evidence;
        let part = &difference.part;
        // The last time at which we know it to have been there, and when it had appeared.
        let there = edit.after.max(self.deployed) + 1;
        // A deployment with a route that the look before it lacked owes nothing to earlier looks.
        let lacked = looks.last_before(self.deployed);
        let lacked = lacked.filter(|look| looks.at(part, *look)[AUTHORIZATION] == ABSENT);
        let changes = || looks.changes(part).filter(|look| Some(*look) > lacked);
        let appeared = changes().rfind(|&look| {
            looks.at(part, look)[AUTHORIZATION] != ABSENT
                && (look == 0 || looks.at(part, look - 1)[AUTHORIZATION] == ABSENT)
        });
        let absent = match appeared {
            Some(look) => look.checked_sub(1),
            None => looks.last_before(self.deployed),
        };
        let absent = absent.and_then(|look| looks.all.get(look));
        // It may have been erased and made again by the last look that found it changed.
        let is_there = |look: &usize| looks.at(part, *look)[AUTHORIZATION] != ABSENT;
        let changed = changes().rfind(is_there);
        let seen = changed.map_or(there, |look| looks.all[look].ended + 1);

        let mut target = difference.target(AUTHORIZATION);
        target.is_gone = false;
        let is_maker = |call: &Call<'_>| {
            let is_merge = call.change.is_import() && !call.change.overwrites();
            // It tells of a `PutMethod` whose event is lost.
            let is_sequel = call.change.call() == "PutIntegration";
            call.succeeded
                && call.second <= there
                && (call.second < by.second || call.change != by.change)
                && absent.is_none_or(|absent| call.second >= absent.first_unheard())
                // One that came later may have had nothing to do with it.
                && (!(is_merge || is_sequel) || call.second <= seen)
                && (call.change.is_import() || is_sequel || matches!(call.change.call(), "PutMethod" | ""))
        };
        let mut makers = runs.calls_on(&target);
        target.aspect = INTEGRATION;
        makers.extend(runs.calls_on(&target));
        makers.retain(is_maker);
        let mut sightings = looks.all.iter().enumerate();
        let last_seen = sightings.rfind(|(look, _)| looks.at(part, *look)[AUTHORIZATION] != ABSENT);
        let is_unseen =
            |call: &Call<'_>| last_seen.is_none_or(|(_, look)| call.second > look.heard);
        makers.extend(self.puts_on_lost_resources(there).filter(is_unseen));
        // No route is older than its resource.
        makers.extend(runs.calls().filter(|call| {
            call.change.creates_resource_of(part)
                && call.succeeded
                && call.second <= seen.min(there)
                && absent.is_none_or(|absent| call.second > absent.heard)
        }));
        // An overwrite states every route that the deployment or a look shows to outlast it.
        let is_outlasted = |call: &Call<'_>| {
            call.second < self.deployed
                || last_seen.is_some_and(|(_, look)| call.second < look.first_unheard())
        };
        let overwrites = makers
            .iter()
            .filter(|call| call.change.overwrites() && is_outlasted(call));
        let last_overwrite = overwrites.map(|call| call.second).max();
        makers.retain(|call| Some(call.second) >= last_overwrite);
        let is_own_import = |call: &Call<'_>| {
            let (maker, dropper) = (runs.of_call(call).caller, runs.of_call(by).caller);
            // Format 1 did not keep who made a call.
            call.change.is_import()
                && (maker.family == Family::Unknown || maker.role() == dropper.role())
        };
        !makers.is_empty() && makers.iter().all(is_own_import)
    }

    /// Any of these may have made a route, or made it again, since we last saw it.
    fn puts_on_lost_resources(&self, until: Second) -> impl Iterator<Item = Call<'a>> {
        let (ids, runs) = (&self.evidence.definition.resource_ids, self.evidence.runs);
        let deleted = runs.calls();
        let deleted = deleted.filter(|it| it.succeeded && it.change.call() == "DeleteResource");
        let deleted = BTreeSet::from_iter(deleted.map(|call| call.change.subject()));
        runs.calls().filter(move |call| {
            let id = call.change.subject().split(' ').next().unwrap_or(HIDDEN);
            matches!(call.change.call(), "PutMethod" | "PutIntegration")
                && call.second <= until
                && !ids.values().any(|live| live == id)
                && (id == HIDDEN || !deleted.contains(id))
        })
    }
}

impl<'a> Comparison<'_, 'a> {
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

    /// A policy that we restored is the work of its import's run. One that a person gave us is theirs.
    pub(super) fn runs_behind(&self, edit: &Edit<'a>) -> Vec<&Run<'a>> {
        let runs = self.runs;
        if !edit.is_own_write {
            return edit.calls.iter().map(|call| runs.of_call(call)).collect();
        }
        let import = self.policy_write.and_then(|write| write.restores);
        let import = imports(self.notes).find(|note| Some(note.second()) == import);
        let made_it = |run: &&Run<'a>| {
            import.is_some_and(|import| {
                *run.caller == import.caller && (run.began..=run.ended).contains(&import.second())
            })
        };
        runs.all.iter().filter(made_it).collect()
    }
}

/// The edit that answers for an aspect: its last, unless an import has stated the whole route since.
fn decisive<'d, 'a>(difference: &'d Difference<'a>, aspect: usize) -> Option<&'d Edit<'a>> {
    let edits = difference.edits.iter();
    let last = edits.clone().rfind(|edit| edit.aspect == aspect)?;
    let restated = edits.filter(|edit| {
        edit.seen > last.seen
            && !edit.calls.is_empty()
            && edit.calls.iter().all(|call| call.change.is_import())
            // A look in the middle of a merge can find any route without its integration.
            && (edit.from != Some(ABSENT) || edit.calls.iter().all(|call| call.change.overwrites()))
    });
    Some(restated.max_by_key(|edit| edit.seen).unwrap_or(last))
}

/// Whether an overwrite has stated the whole route since this run ended.
fn was_restated(difference: &Difference<'_>, edit: &Edit<'_>, run: &Run<'_>) -> bool {
    let restates =
        |call: &Call<'_>| call.succeeded && is_clean(call.change) && call.second.follows(run.ended);
    difference.part.class() == Class::Route
        && !difference.is_removal
        && edit.calls.iter().any(restates)
}

fn is_clean(change: &Change) -> bool {
    change.is_import() && change.detail() == OVERWRITE
}
