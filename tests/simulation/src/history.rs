//! What happened in a run, as the sandbox and the wires saw it.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_core::{Outcome, Status};
use aftercare_sandbox::{Call, Quirks, State};
use jiff::Timestamp;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) kind: &'static str,
    pub(crate) variables: BTreeMap<&'static str, String>,
    pub(crate) quirks: Quirks,
    /// Everyone's calls, failed ones too.
    pub(crate) calls: Vec<Call>,
    /// Everyone's writes that took effect.
    pub(crate) writes: Vec<Write>,
    pub(crate) turns: Vec<Turn>,
    /// By the call's request id: when a function first acknowledged its event.
    pub(crate) handled: BTreeMap<String, Timestamp>,
    pub(crate) published: Vec<(Timestamp, Outcome)>,
    /// Each body written to the ledger, with the length of `writes` at that moment.
    pub(crate) stored: Vec<(usize, String)>,
    /// The journal at the end, each outcome with the copies that it leads to.
    pub(crate) journal: Vec<(Outcome, Vec<String>)>,
    pub(crate) pauses: Vec<(Timestamp, Timestamp)>,
    /// Faults, and what became of events.
    pub(crate) mishaps: Vec<(Timestamp, &'static str, String)>,
    /// When everything should have been done, and one more sweep began.
    pub(crate) rested: Timestamp,
    pub(crate) end: State,
}

pub(crate) struct Write {
    pub(crate) call: Call,
    pub(crate) before: State,
    pub(crate) after: State,
    /// The position in `turns`, if Aftercare made it.
    pub(crate) turn: Option<usize>,
}

/// One invocation, or one command.
#[derive(Default)]
pub(crate) struct Turn {
    pub(crate) worker: &'static str,
    pub(crate) began: Timestamp,
    /// Its messages or its arguments, in brief.
    pub(crate) input: String,
    /// The request ids of the events in its batch.
    pub(crate) events: Vec<String>,
    pub(crate) manual: Option<Manual>,
    pub(crate) faulted: bool,
    /// It froze for longer than its lease.
    pub(crate) stalled: bool,
    /// How far behind its stalest read was.
    pub(crate) stale: Duration,
    /// A message went back to the queue.
    pub(crate) returned: bool,
    pub(crate) logged: Vec<(Timestamp, Outcome)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Manual {
    pub(crate) resource: String,
    pub(crate) overrides: Vec<String>,
    pub(crate) undoes: Option<Outcome>,
}

impl History {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str)
    }

    pub(crate) fn is_dry_run(&self) -> bool {
        self.variable("AFTERCARE_DRY_RUN") == Some("true")
    }

    pub(crate) fn settle(&self) -> Duration {
        Duration::from_secs(self.variables["AFTERCARE_SETTLE_SECONDS"].parse().unwrap())
    }

    pub(crate) fn acts(&self) -> impl Iterator<Item = Act<'_>> {
        let writes = self.writes.iter().enumerate();
        writes.filter_map(|(position, write)| {
            Some(Act {
                history: self,
                position,
                write,
                turn: &self.turns[write.turn?],
            })
        })
    }

    /// Whether a function ever got this call's event.
    pub(crate) fn heard_of(&self, call: &Call) -> bool {
        self.handled.contains_key(&call.request_id)
    }

    /// Whether a person ever named this hold in a manual repair.
    pub(crate) fn was_overridden(&self, reason: &str) -> bool {
        let mut orders = self.turns.iter().filter_map(|turn| turn.manual.as_ref());
        orders.any(|order| order.overrides.iter().any(|named| named == reason))
    }

    /// The reasons that a subscriber to the outcomes believes to stand against `resource`.
    pub(crate) fn open_findings(&self, resource: &str) -> Vec<&str> {
        let outcomes = self.published.iter().map(|(_, outcome)| outcome);
        let mut told = Vec::<&Outcome>::new();
        for outcome in outcomes.filter(|o| o.resource.as_deref() == Some(resource)) {
            // An outcome may be published twice, and its id tells.
            if told.iter().all(|earlier| earlier.id != outcome.id) {
                told.push(outcome);
            }
        }
        told.sort_by_key(|outcome| outcome.time);
        let last: BTreeMap<_, _> = told.iter().map(|o| (&*o.reason, o.status)).collect();
        // A failure that the ledger could not record has no closing outcome.
        let open = last
            .into_iter()
            .filter(|(_, status)| matches!(status, Status::Attention | Status::WouldRepair));
        open.map(|(reason, _)| reason).collect()
    }
}

/// One of Aftercare's writes, and what its worker could have known.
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

    pub(crate) fn is_undo(&self) -> bool {
        let manual = self.turn.manual.as_ref();
        manual.is_some_and(|manual| manual.undoes.is_some())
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
