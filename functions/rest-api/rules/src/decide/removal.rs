//! Did someone mean a part to go, or did an import lose it?

use aftercare_rules::{Ending, Family, Second};

use super::compare::Comparison;
use super::difference::{Difference, Edit};
use super::proof::Test;
use super::runs::Call;
use crate::change::{Change, OVERWRITE};
use crate::parts::{ABSENT, AUTHORIZATION, INTEGRATION};

impl<'a> Test<'_, 'a> {
    pub(super) fn is_asked_for(&self, difference: &Difference<'_>, edit: &Edit<'_>) -> bool {
        let target = difference.target(AUTHORIZATION);
        let runs = self.evidence.runs;
        // A run behind the edit is tested for how it ended. Another may have been cleaning up after itself.
        let counts = |call: &Call<'_>| {
            runs.of_call(call).ending == Ending::Well
                || edit.calls.iter().any(|own| own.run == call.run)
        };
        let mut calls = runs.calls_on(&target).into_iter();
        calls.any(|call| {
            call.second >= edit.since() && call.change.removes(&target) && counts(&call)
        })
    }

    /// The last call that named a gateway response has just deleted it. With none, it is like a route.
    pub(super) fn is_response_meant_to_go(
        &self,
        difference: &Difference<'_>,
        edit: &Edit<'a>,
    ) -> bool {
        let calls = self
            .evidence
            .runs
            .calls_on(&difference.target(AUTHORIZATION));
        let named = calls.iter().filter(|call| !call.change.is_import());
        let last = named
            .map(|call| (call.second, call.change.removed_part().is_none()))
            .max();
        match last {
            Some((_, true)) => false,
            Some((deleted, false)) if deleted >= edit.since() => true,
            _ => self.is_meant(difference, edit),
        }
    }

    /// A call named the part, or a clean import left out what its own role had imported.
    pub(super) fn is_meant(&self, difference: &Difference<'_>, edit: &Edit<'a>) -> bool {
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
        // The deployment has the route, so a put that ties with its deletion came second.
        let replaces_it = |put: Second| {
            let mut overwrites = edit.calls.iter().filter(|call| call.change.overwrites());
            put.follows(self.deployed)
                && deleted.is_some_and(|deleted| deleted.may_precede(put))
                && overwrites.any(|call| put.may_precede(call.second))
        };
        let is_later = |call: &Call<'_>| Some(call.second) > deleted || replaces_it(call.second);
        // After a look that lacks the route, only a call that names it or its resource counts.
        let is_put = |call: &Call<'_>| call.change.call() == "PutMethod" && is_later(call);
        let is_remade = calls.iter().any(is_put)
            || (self.evidence.runs.calls())
                .any(|call| call.change.creates_resource_of(&difference.part) && is_later(&call));
        let imports = if is_remade { &calls } else { &edit.calls };
        let overwrites = imports.iter().filter(|call| call.change.overwrites());
        let Some(erased) = overwrites.map(|call| call.second).max() else {
            return false;
        };
        let mut puts = (calls.iter().copied()).chain(self.puts_on_lost_resources(erased));
        puts.any(|call| is_put(&call))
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
            // It tells of a `PutMethod` whose event is lost.
            let is_sequel = call.change.call() == "PutIntegration";
            call.succeeded
                && call.second <= there
                && (call.second < by.second || call.change != by.change)
                && absent.is_none_or(|absent| call.second >= absent.first_unheard())
                // One that came later may have had nothing to do with it.
                && (!(call.change.is_merge() || is_sequel) || call.second <= seen)
                && (call.change.is_import() || is_sequel || matches!(call.change.call(), "PutMethod" | ""))
        };
        let mut makers = runs.calls_on(&target);
        target.aspect = INTEGRATION;
        makers.extend(runs.calls_on(&target));
        makers.retain(is_maker);
        let mut sightings = looks.all.iter().enumerate();
        let last_seen = sightings.rfind(|(look, _)| looks.at(part, *look)[AUTHORIZATION] != ABSENT);
        let is_unseen = |call: &Call<'_>| {
            part.as_route().is_some() && last_seen.is_none_or(|(_, look)| call.second > look.heard)
        };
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

    /// An import has erased their resources, or given those new ids, so any may have made a route again.
    fn puts_on_lost_resources(&self, until: Second) -> impl Iterator<Item = Call<'a>> {
        let ids = &self.evidence.definition.resource_ids;
        self.evidence.runs.calls_on_routes().filter(move |call| {
            matches!(call.change.call(), "PutMethod" | "PutIntegration")
                && call.second <= until
                && !ids.values().any(|live| live == call.change.id())
        })
    }
}

pub(super) fn is_clean(change: &Change) -> bool {
    change.is_import() && change.detail() == OVERWRITE
}
