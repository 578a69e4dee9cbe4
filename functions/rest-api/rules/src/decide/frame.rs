//! Places a deployment among our looks and the calls around it.

use aftercare_rules::Second;

use super::compare::Comparison;
use super::runs::Call;
use super::summary::comparable;
use crate::change::Target;
use crate::export::Backends;
use crate::fact::forgotten_until;
use crate::parts::{ABSENT, AUTHORIZATION, Class, Part, Routes};

/// A deployment, as far as we know it.
pub(super) struct Served<'a> {
    pub(super) created: Second,
    /// The second of its event, which unlike its date can be compared with another event's.
    pub(super) heard: Option<Second>,
    /// If we made it, the digest of the definition that we had just read.
    pub(super) own: Option<&'a str>,
    pub(super) summary: Option<&'a Routes>,
    pub(super) export: Option<&'a Backends>,
    /// The beginning of a look at which it lacked nothing.
    pub(super) complete_at: Option<Second>,
    /// There is a newer one, whose changes we never saw. Any part may be among them.
    pub(super) lacks_unseen: bool,
    /// A newer one was withdrawn from the stage.
    pub(super) was_returned_to: bool,
    /// That one was made in a later second.
    pub(super) was_outdone: bool,
}

/// Where a deployment lies among our looks.
#[derive(Clone)]
pub(super) struct Frame<'f> {
    pub(super) served: &'f Served<'f>,
    pub(super) summary: Option<Routes>,
    /// The last look before it and the first after it. They are one if it holds just that look.
    pub(super) before: Option<usize>,
    pub(super) after: usize,
    pub(super) is_forgotten: bool,
    /// CloudTrail's times are whole seconds, and may be one late. A call that may have come
    /// before the deployment is taken to be in it, unless its summary shows that one was not.
    pub(super) ties_are_later: bool,
    /// The look that it was made from, if it is ours, the stage went back to it, and a call may have overtaken it.
    pub(super) raced: Option<usize>,
    /// The stage went back to a deployment of ours, and no look shows what that has.
    pub(super) lost_its_look: bool,
    /// A call from this second on came during the look after it, and first showed in the next.
    pub(super) shows_later: Option<Second>,
}

impl Frame<'_> {
    /// A call from this second on is taken to have come after the deployment.
    pub(super) fn first_later(&self) -> Second {
        let created = self.served.created;
        match self.served.heard {
            _ if self.ties_are_later => created,
            Some(heard) if heard <= created => created + 1,
            _ => created + 2,
        }
    }

    /// The stage went back to it, and neither a summary nor an export shows this part.
    pub(super) fn may_hide_a_withdrawal(&self, part: &Part) -> bool {
        self.served.was_returned_to && part.class() != Class::Route
    }

    /// Whatever its second, the import that created the API came before every deployment.
    pub(super) fn may_lack(&self, call: &Call<'_>) -> bool {
        call.second >= self.served.created && call.change.call() != "ImportRestApi"
    }
}

impl Comparison<'_, '_> {
    pub(super) fn frame<'f>(&self, served: &'f Served<'f>) -> Frame<'f> {
        let (looks, created) = (&self.looks.all, served.created);
        let live = &self.definition.routes;
        let before = self.looks.last_before(created);
        let summary = (served.summary).map(|routes| comparable(routes, live, self.looks));
        // A look that is unlike the summary in a route, where the next one is not, was answered from before.
        let lags = |look: usize| {
            let is_unlike = |route: &Part, look| {
                let is_there = self.looks.at(route, look)[AUTHORIZATION] != ABSENT;
                (summary.as_ref()).is_some_and(|it| it.contains_key(route) != is_there)
            };
            let mut routes = (self.looks.parts()).filter(|part| part.class() == Class::Route);
            before.is_some()
                && looks[look].may_lag(created)
                && routes.any(|it| is_unlike(it, look) && !is_unlike(it, look + 1))
        };
        let after = (0..looks.len()).find(|&look| looks[look].began > created && !lags(look));
        let since = before.map_or(created, |look| looks[look].began);
        let is_forgotten =
            forgotten_until(self.notes) >= Some(since) || before.is_none() && self.looks.trimmed;
        let made_from = served
            .own
            .and_then(|own| self.looks.source_of(created, own));
        let was_overtaken = |look: usize| {
            let meanwhile = looks[look].first_unheard()..=created + 1;
            (self.runs.calls()).any(|call| meanwhile.contains(&call.second))
        };
        let raced = made_from.filter(|look| served.was_returned_to && was_overtaken(*look));
        let made_from = made_from.filter(|_| raced.is_none());
        let complete = looks
            .iter()
            .rposition(|l| Some(l.began) == served.complete_at);
        let exact = made_from.or(complete.filter(|_| is_forgotten));
        let after = exact.or(after).unwrap_or(looks.len().saturating_sub(1));
        let is_placed = is_forgotten || exact.or(raced).is_some();
        let lost_its_look = served.was_returned_to
            && (served.own).is_some_and(|own| !is_placed && self.looks.digest(after) != own);
        let mut parts = self.looks.parts();
        let next_differs = parts.any(|part| self.looks.changes(part).any(|look| look == after + 1));
        Frame {
            served,
            summary,
            before: exact.or(before),
            after,
            is_forgotten,
            raced,
            lost_its_look,
            ties_are_later: false,
            shows_later: looks
                .get(after)
                .filter(|_| next_differs)
                .map(|look| look.began),
        }
    }

    /// The frame with the next look, if the one after the deployment may have lagged every call behind this aspect's change.
    pub(super) fn past_a_lag<'f>(
        &self,
        frame: &Frame<'f>,
        part: &Part,
        aspect: usize,
    ) -> Option<Frame<'f>> {
        let (look, next) = (frame.after, frame.after + 1);
        let value = |look| self.looks.at(part, look)[aspect];
        let shows_nothing = |before| before != look && value(before) == value(look);
        if !frame.before.is_some_and(shows_nothing) || value(look) == value(next) {
            return None;
        }
        let (calls, read) = (
            self.calls(part, aspect, Some(look), next),
            self.looks.all[look],
        );
        let is_lagged = |call: &Call<'_>| {
            // Its event may be stamped as late as the deployment's.
            let is_earlier = call.second < read.began || Some(call.second) <= frame.served.heard;
            !call.change.is_broad() && is_earlier && read.may_lag(call.second)
        };
        (!calls.is_empty() && calls.iter().all(is_lagged)).then(|| Frame {
            after: next,
            shows_later: None,
            ..frame.clone()
        })
    }

    pub(super) fn summary_lacks_a_tie(&self, frame: &Frame<'_>) -> bool {
        let (live, created) = (&self.definition.routes, frame.served.created);
        let Some(summary) = &frame.summary else {
            return false;
        };
        let seen = (self.looks.parts()).filter(|part| part.class() == Class::Route);
        let was_there = |route: &Part| self.looks.at(route, frame.after)[AUTHORIZATION] != ABSENT;
        summary.keys().chain(live.keys()).chain(seen).any(|route| {
            let came_or_went = summary.contains_key(route) != was_there(route);
            if summary.get(route) == live.get(route) && !came_or_went {
                return false;
            }
            let calls = self.calls(route, AUTHORIZATION, frame.before, frame.after);
            let ties = calls
                .iter()
                .filter(|call| call.succeeded && call.second.is_at_or_just_after(created));
            let target = Target {
                part: route,
                id: self.id(route),
                aspect: AUTHORIZATION,
                is_gone: true,
            };
            let made_it = ties.clone().any(|call| call.change.call() == "PutMethod");
            let removed_it = ties.clone().any(|call| call.change.removes(&target));
            let lacks_a_tie = match summary.contains_key(route) {
                true => removed_it && !made_it && !ties.clone().any(|call| call.change.is_import()),
                false => made_it,
            };
            lacks_a_tie
                || (came_or_went || self.looks.changes(route).all(|look| look <= frame.after))
                    && calls.iter().all(|call| call.second.may_precede(created))
        })
    }
}
