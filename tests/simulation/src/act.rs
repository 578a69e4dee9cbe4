//! One of Aftercare's writes, and what its worker could have known.

use aftercare_engine::Outcome;
use aftercare_sandbox::{Call, State};
use jiff::Timestamp;

use crate::history::{History, Turn, Write};

pub(crate) struct Act<'a> {
    pub(crate) history: &'a History,
    pub(crate) position: usize,
    pub(crate) write: &'a Write,
    pub(crate) turn: &'a Turn,
}

impl<'a> Act<'a> {
    /// The writes to this resource before this one, oldest first.
    pub(crate) fn earlier(&self) -> impl DoubleEndedIterator<Item = &'a Write> + use<'a> {
        let resource = &self.write.call.resource;
        let earlier = self.history.writes[..self.position].iter();
        earlier.filter(move |write| write.call.resource == *resource)
    }

    /// The writes that may have come after the worker's reads. AWS has no conditional write, so no
    /// design can heed them. The lease keeps other workers out, unless it ran out or reads lagged.
    pub(crate) fn unseen(&self) -> impl Iterator<Item = &'a Write> + use<'a> {
        let (turn, own) = (self.turn, self.write.turn);
        let is_blind = turn.stalled || !turn.stale.is_zero();
        let history = self.history;
        self.earlier().filter(move |write| {
            let slips_by =
                |other: usize| Some(other) != own && (is_blind || history.turns[other].stalled);
            write.call.time >= turn.began - turn.stale && write.turn.is_none_or(slips_by)
        })
    }

    /// Whether this was so in every state that the worker may have read.
    pub(crate) fn plainly(&self, is_so: impl Fn(&State) -> bool) -> bool {
        is_so(&self.write.before) && self.unseen().all(|write| is_so(&write.before))
    }

    /// Whether the worker had this call's event, from the ledger or in its own batch.
    pub(crate) fn knew_of(&self, call: &Call) -> bool {
        let handled = self.history.handled.get(&call.request_id);
        handled.is_some_and(|at| *at <= self.turn.began)
            || !self.turn.faulted && self.turn.events.contains(&call.request_id)
    }

    /// Whether any worker had been given this call's event.
    pub(crate) fn may_know_of(&self, call: &Call) -> bool {
        self.history.was_given(call, self.write.call.time)
    }

    /// When we knew that it was made: at once or, after a fault, by its outcome.
    pub(crate) fn known_by(&self) -> Timestamp {
        let written = self.write.call.time;
        let logged = self.history.turns.iter().flat_map(|turn| &turn.logged);
        let told = logged.filter(|(at, told)| *at >= written && !told.steps.is_empty());
        let told = told.map(|(at, _)| *at).min();
        told.filter(|_| self.turn.faulted).unwrap_or(written)
    }

    /// The states that earlier turns read with `operation`.
    pub(crate) fn sightings(&self, operation: &str) -> impl Iterator<Item = &State> {
        let sightings = self.history.sightings(operation);
        sightings.filter_map(|(ended, state)| (ended < self.turn.began).then_some(state))
    }

    /// Whether the settle time after this call's event had surely not passed.
    pub(crate) fn is_settling_after(&self, call: &Call) -> bool {
        let mut turns = self.history.turns.iter();
        let first = turns.find(|turn| turn.events.contains(&call.request_id));
        self.knew_of(call)
            && first.is_some_and(|turn| self.write.call.time < turn.began + self.history.settle())
    }

    pub(crate) fn names(&self, resource: &str) -> bool {
        let manual = self.turn.manual.as_ref();
        manual.is_some_and(|manual| manual.resource == resource)
    }

    pub(crate) fn overrides(&self, reason: &str) -> bool {
        let mut overrides = self.turn.manual.iter().flat_map(|manual| &manual.overrides);
        overrides.any(|named| named == reason)
    }

    pub(crate) fn is_barred(&self, resource: &str, scope: &str) -> bool {
        scope == "off" || scope == "report" && !self.names(resource)
    }

    pub(crate) fn undoes(&self) -> Option<&Outcome> {
        self.turn.undoes()
    }

    pub(crate) fn is_undo(&self) -> bool {
        self.undoes().is_some()
    }

    /// Whether the ledger held a text with `content` before this write, and still leads to it.
    pub(crate) fn has_copy_of(&self, content: &str) -> bool {
        let holds = |body: &str| {
            serde_json::from_str::<String>(body).is_ok_and(|text| text.contains(content))
        };
        let mut stored = self.history.stored.iter();
        let mut copies = self.history.journal.iter().flat_map(|(_, copies)| copies);
        stored.any(|(writes, body)| *writes <= self.position && holds(body))
            && copies.any(|copy| copy.contains(content))
    }
}
