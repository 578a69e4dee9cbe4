//! Finds the parts in which a deployment differs from the live API.
//!
//! We know each part's value at our own looks, and the seconds of the calls between them. What a
//! deployment holds follows from the two looks around it ([`super::deployed`]). Its summary corrects that for routes.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::{Note, Second};

use super::difference::{Difference, Edit};
use super::frame::{Frame, Served};
use super::runs::{Call, Runs};
use crate::change::Target;
use crate::definition::Definition;
use crate::export::Backends;
use crate::fact::{Fact, forgotten_until};
use crate::looks::Looks;
use crate::model::PolicyWrite;
use crate::parts::{ABSENT, AUTHORIZATION, Class, Part, Routes};

pub(super) struct Comparison<'c, 'a> {
    pub(super) notes: &'a [Note<Fact>],
    pub(super) looks: &'c Looks,
    pub(super) definition: &'c Definition,
    pub(super) runs: &'c Runs<'a>,
    pub(super) policy_write: Option<&'c PolicyWrite>,
    pub(super) exports: &'c BTreeMap<String, Backends>,
}

impl<'a> Comparison<'_, 'a> {
    pub(super) fn with(&self, served: &Served<'_>) -> Vec<Difference<'a>> {
        let mut frame = self.frame(served);
        // We deploy an API that has been quiet.
        frame.ties_are_later = served.own.is_some() || self.summary_lacks_a_tie(&frame);
        let told = self.parts_told(&frame);
        let listed = frame.summary.iter().flat_map(Routes::keys);
        let parts: BTreeSet<_> = self.looks.parts().chain(listed).chain(&told).collect();
        let differ = |part: &Part| self.difference(&frame, part, told.contains(part));
        parts.into_iter().filter_map(differ).collect()
    }

    /// Whether a call of its own second changed something, and there is no summary to ask.
    pub(super) fn cannot_tell(&self, served: &Served<'_>) -> bool {
        let frame = Frame {
            ties_are_later: true,
            ..self.frame(served)
        };
        let mut parts = self.looks.parts();
        served.summary.is_none()
            && parts.any(|part| {
                self.difference(&frame, part, false)
                    .is_some_and(|d| d.is_sure)
            })
    }

    /// The parts that events since the look before it show the API to have had when it was deployed.
    fn parts_told(&self, frame: &Frame<'_>) -> BTreeSet<Part> {
        let created = frame.served.created;
        let shown = self
            .notes
            .iter()
            .filter_map(|note| Some((note.second(), note.fact.settings()?)));
        let earlier = shown.clone().map(|shown| shown.0);
        let since = earlier.filter(|second| *second < created).max();
        let before = frame.before.map(|look| self.looks.all[look]);
        let since = since.max(before.map(|look| look.first_unheard()));
        let is_then = |second: Second| Some(second) >= since && second.may_precede(created);
        let shown = shown.filter(|shown| is_then(shown.0));
        let done = self.notes.iter().filter_map(|note| note.fact.changes());
        let done = done.flat_map(|changes| &changes.done);
        let patched = done.filter_map(|(change, seconds)| {
            let was_made = seconds.iter().any(|second| is_then(*second));
            let is_later = seconds.last().is_some_and(|last| last.follows(created));
            let made = change.made_part().filter(|_| was_made);
            made.or_else(|| change.removed_part().filter(|_| is_later))
        });
        let shown = shown.flat_map(|(_, settings)| settings.keys().cloned());
        shown.chain(patched).collect()
    }

    fn difference(&self, frame: &Frame<'_>, part: &Part, is_told: bool) -> Option<Difference<'a>> {
        let live = self.looks.now(part);
        let is_gone = live[AUTHORIZATION] == ABSENT;
        let summary = frame
            .summary
            .as_ref()
            .filter(|_| part.class() == Class::Route);
        let listed = summary.map(|summary| summary.get(part));
        let (mut aspects, mut edits, mut is_sure) = (Vec::new(), Vec::new(), false);
        let mut was_there = None;
        let count = if part.class() == Class::Route {
            live.len()
        } else {
            1
        };
        for (aspect, now) in live.into_iter().enumerate().take(count) {
            let past_a_lag = self.past_a_lag(frame, part, aspect);
            let frame = past_a_lag.as_ref().unwrap_or(frame);
            let (was, first) = self.when_deployed(frame, part, aspect, listed);
            // Changes that came to nothing make a tie no surer.
            let is_only_a_tie = part.class() != Class::Route
                && first.as_ref().is_some_and(|edit| edit.is_doubtful)
                && self.looks.at(part, frame.after)[aspect] == now;
            let own = self.edits(frame, part, aspect, first);
            if was.map_or(!own.is_empty(), |was| was != now) {
                aspects.push(aspect);
                let is_seen = |edit: &Edit<'_>| {
                    !edit.calls.is_empty() || edit.is_own_write || edit.from.is_some()
                };
                is_sure |=
                    !is_only_a_tie && own.iter().filter(|edit| !edit.is_doubtful).any(is_seen);
            }
            if aspect == AUTHORIZATION {
                was_there = was.map(|was| was != ABSENT);
            }
            edits.extend(own);
        }

        if listed.is_some_and(|listed| listed != self.definition.routes.get(part)) {
            is_sure = true;
            if !aspects.contains(&AUTHORIZATION) {
                aspects.insert(0, AUTHORIZATION);
            }
            if !edits.iter().any(|edit| edit.aspect == AUTHORIZATION) {
                edits.push(self.first_edit(frame, part, AUTHORIZATION));
            }
        }
        let mut then = frame.before.into_iter().chain([frame.after]);
        let was_seen = then.any(|look| self.looks.at(part, look)[AUTHORIZATION] != ABSENT);
        let was_there = listed.map(|listed| listed.is_some()).or(was_there);
        let is_removal = is_gone && was_there.unwrap_or(was_seen || is_told);
        (!aspects.is_empty() && (is_removal || !is_gone)).then(|| Difference {
            part: part.clone(),
            id: self.id(part).into(),
            aspects,
            is_removal,
            is_addition: was_there == Some(false),
            is_sure,
            edits,
        })
    }

    fn edits(
        &self,
        frame: &Frame<'_>,
        part: &Part,
        aspect: usize,
        first: Option<Edit<'a>>,
    ) -> Vec<Edit<'a>> {
        let mut edits = Vec::from_iter(first);
        for look in self.looks.changes(part).filter(|look| *look > frame.after) {
            let [from, to] = [look - 1, look].map(|look| self.looks.at(part, look)[aspect]);
            let mut calls = self.calls(part, aspect, Some(look - 1), look);
            calls.retain(|call| !self.had_shown(call, part, aspect, look - 1));
            // A look in the middle of a run can catch a part half made, which is no change.
            let is_taken_back = |earlier: &mut Edit<'a>| {
                // A withdrawn release may have it as it was then, unless that was within one call.
                let is_shared = |call: &Call<'_>| match frame.served.was_returned_to {
                    true => earlier.calls.contains(call),
                    false => earlier.calls.iter().any(|it| it.run == call.run),
                };
                earlier.from == Some(to) && calls.iter().any(is_shared)
            };
            if from == to || edits.pop_if(is_taken_back).is_some() {
                continue;
            }
            let [after, seen] = [look - 1, look].map(|look| self.looks.all[look].began);
            // A look in the middle of a merge cuts one edit in two, and the merge may not have made it.
            let is_cut = |earlier: &&mut Edit<'a>| {
                let mut merges = calls.iter().filter(|call| call.change.is_merge());
                from == ABSENT && merges.any(|merge| earlier.calls.contains(merge))
            };
            if let Some(earlier) = edits.last_mut().filter(is_cut) {
                earlier.calls.extend(calls);
                earlier.seen = seen;
                continue;
            }
            edits.push(Edit {
                aspect,
                after,
                seen,
                calls,
                is_own_write: self.wrote(part, Some(look - 1), look),
                is_forgotten: forgotten_until(self.notes) >= Some(after),
                is_doubtful: false,
                from: Some(from),
            });
        }
        edits
    }

    /// Whether the call is the only one behind a change that this look found, and so explains no other.
    fn had_shown(&self, call: &Call<'_>, part: &Part, aspect: usize, look: usize) -> bool {
        let value = |look| self.looks.at(part, look)[aspect];
        look > 0
            && !call.change.is_broad()
            && !self.looks.all[look].may_lag(call.second)
            && value(look - 1) != value(look)
            && self.calls(part, aspect, Some(look - 1), look).len() == 1
    }

    /// When a call last made the resource that a route has now.
    fn resource_made(&self, part: &Part) -> Option<Second> {
        let (parent, last) = part.as_route()?.1.rsplit_once('/')?;
        let parent = if parent.is_empty() { "/" } else { parent };
        let parent = self.definition.resource_ids.get(parent)?;
        let made = ("CreateResource", &*format!("{parent}/{last}"), "");
        self.runs.last_success.get(&made).copied()
    }

    /// The calls that can have altered an aspect between two looks.
    pub(super) fn calls(
        &self,
        part: &Part,
        aspect: usize,
        from: Option<usize>,
        to: usize,
    ) -> Vec<Call<'a>> {
        let Some(until) = self.looks.all.get(to).map(|look| look.ended + 1) else {
            return Vec::new();
        };
        let is_gone = self.looks.at(part, to)[AUTHORIZATION] == ABSENT;
        let mut calls = self.runs.calls_on(&Target {
            part,
            id: self.id(part),
            aspect,
            is_gone,
        });
        calls.retain(|call| call.second <= until);
        // No route is older than its resource.
        let made = self
            .resource_made(part)
            .filter(|made| !is_gone && *made < self.looks.all[to].began);
        calls.retain(|call| {
            !call.change.is_import() || made.is_none_or(|made| made.may_precede(call.second))
        });
        if let Some(from) = from.map(|look| self.looks.all[look]) {
            calls.retain(|call| {
                let caller = self.runs.of_call(call).caller;
                !(call.change.is_import() && from.outlasts(call.second, caller, self.notes))
            });
            let unheard = from.first_unheard();
            // Only for want of another can it be a call in the second of the last one heard of.
            let since = match calls.iter().any(|call| call.second >= unheard) {
                true => unheard,
                false => from.began,
            };
            calls.retain(|call| call.second >= since);
        }
        calls
    }

    /// Whether we wrote the policy between two looks.
    pub(super) fn wrote(&self, part: &Part, from: Option<usize>, to: usize) -> bool {
        let began = |look: usize| self.looks.all.get(look).map(|look| look.began);
        self.policy_write.is_some_and(|write| {
            part.is_policy()
                && from.and_then(began) <= Some(write.decided)
                && Some(write.decided) < began(to)
        })
    }

    pub(super) fn id(&self, part: &Part) -> &str {
        let path = part.as_route().map(|(_, path)| path);
        let live = path.and_then(|path| self.definition.resource_ids.get(path));
        (self.looks.id(part).or(live.map(String::as_str))).unwrap_or_default()
    }
}
