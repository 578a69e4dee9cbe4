//! What happened in a run, as the sandbox and the wires saw it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_rules::Status;
use aftercare_sandbox::{Call, Quirks, State};
use jiff::Timestamp;

use crate::act::Act;
use crate::kinds::rest_api::Intent;

#[derive(Default)]
pub(crate) struct History {
    pub(crate) kind: &'static str,
    pub(crate) variables: BTreeMap<&'static str, String>,
    pub(crate) quirks: Quirks,
    /// Everyone's calls, failed ones too.
    pub(crate) calls: Vec<Call>,
    /// Everyone's writes that took effect.
    pub(crate) writes: Vec<Write>,
    pub(crate) resources: Vec<Resource>,
    /// In the history of one resource, its [`Resource::intents`].
    pub(crate) intents: Vec<(Timestamp, Intent)>,
    /// In the history of one resource: when a call on another failed, and its event named neither.
    pub(crate) stray_failures: Vec<Timestamp>,
    pub(crate) has_neighbour: bool,
    pub(crate) turns: Vec<Turn>,
    /// By the call's request id: when a function first acknowledged its event.
    pub(crate) handled: BTreeMap<String, Timestamp>,
    pub(crate) published: Vec<(Timestamp, Outcome)>,
    /// Each body written to the ledger, with the length of `writes` at that moment.
    pub(crate) stored: Vec<(usize, Arc<str>)>,
    /// The journal at the end, each outcome with the copies that it leads to.
    pub(crate) journal: Vec<(Outcome, Vec<String>)>,
    pub(crate) pauses: Vec<(Timestamp, Timestamp)>,
    /// Faults, and what became of events.
    pub(crate) mishaps: Vec<(Timestamp, &'static str, String)>,
    /// When the set-up was over.
    pub(crate) installed: Timestamp,
    /// When everything should have been done, and one more sweep began.
    pub(crate) rested: Timestamp,
    pub(crate) end: State,
}

pub(crate) struct Resource {
    pub(crate) name: String,
    /// The name that the checks know it by.
    pub(crate) alias: String,
    /// What the users of a REST API meant, and since when.
    pub(crate) intents: Vec<(Timestamp, Intent)>,
}

impl Resource {
    pub(crate) fn known_as(name: String, alias: &str) -> Self {
        Self {
            name,
            alias: alias.into(),
            intents: Vec::new(),
        }
    }
}

pub(crate) struct Write {
    pub(crate) call: Call,
    pub(crate) before: State,
    pub(crate) after: State,
    /// The position in `turns`, if Aftercare made it.
    pub(crate) turn: Option<usize>,
}

/// One invocation, or one command.
#[derive(Default, Clone)]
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
    pub(crate) crashed: bool,
    /// How far behind its stalest read was.
    pub(crate) stale: Duration,
    /// A message went back to the queue.
    pub(crate) returned: bool,
    pub(crate) logged: Vec<(Timestamp, Outcome)>,
}

impl Turn {
    /// Whether it ran to its end, so that the ledger has all that it saw and did.
    pub(crate) fn was_undisturbed(&self) -> bool {
        let is_cut_short = |o: &Outcome| o.reason == "busy" || o.status == Status::Failed;
        !self.faulted && !self.logged.iter().any(|(_, outcome)| is_cut_short(outcome))
    }

    pub(crate) fn undoes(&self) -> Option<&Outcome> {
        self.manual.as_ref()?.undoes.as_ref()
    }
}

#[derive(Debug, Default, Clone)]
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

    /// Whether a function was given this call's event by then. It may have kept it and then failed.
    pub(crate) fn was_given(&self, call: &Call, by: Timestamp) -> bool {
        let mut turns = self.turns.iter();
        turns.any(|turn| turn.began <= by && turn.events.contains(&call.request_id))
    }

    pub(crate) fn state_at(&self, time: Timestamp) -> &State {
        let mut writes = self.writes.iter();
        &writes.rfind(|write| write.call.time <= time).unwrap().after
    }

    pub(crate) fn was_called(&self, operation: &str) -> bool {
        self.writes
            .iter()
            .any(|write| write.call.operation == operation)
    }

    /// Whether one of our writes may have overwritten another's, which no design can prevent.
    pub(crate) fn had_a_blind_write(&self) -> bool {
        self.acts().any(|act| act.unseen().count() > 0)
    }

    /// What functions read with `operation` in undisturbed turns, and when each turn ended.
    pub(crate) fn sightings(&self, operation: &str) -> impl Iterator<Item = (Timestamp, &State)> {
        let mut writes = self.writes.iter().peekable();
        let mut state = None;
        self.calls.iter().filter_map(move |call| {
            if let Some(write) = writes.next_if(|w| w.call.request_id == call.request_id) {
                state = Some(&write.after);
            }
            let is_its = |turn: &&Turn| turn.worker == call.caller && turn.began <= call.time;
            let turn = self.turns.iter().rfind(is_its)?;
            let (ended, _) = turn.logged.last()?;
            // What does not show our last write is taken for a lagging read, and not kept.
            let is_kept = !turn
                .logged
                .iter()
                .any(|(_, it)| it.reason == "reading-back");
            let counts = call.operation == operation && turn.manual.is_none() && is_kept;
            (counts && turn.was_undisturbed()).then_some((*ended, state?))
        })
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
        // Like a repair, these tell of what was written, and nothing closes them.
        let open = open.map(|(reason, _)| reason);
        open.filter(|reason| !matches!(*reason, "not-read-back" | "unfinished"))
            .collect()
    }
}
