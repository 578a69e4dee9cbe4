//! Hands each record to its kind's engine.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use aftercare_engine::{Outcome, Replay, Trigger};
use aftercare_rules::reason::NOT_WATCHED;
use aftercare_rules::text::quoted;
use aftercare_rules::{Call, Status};
use anyhow::Result;

use crate::kinds::{AnyKind, KINDS};
use crate::output::count;
use crate::session::Session;

pub(super) struct Player {
    session: Session,
    kinds: Vec<AnyKind>,
    /// By position among the kinds.
    replays: BTreeMap<usize, Box<dyn Replay>>,
    /// Most of a log is about no resource of ours. Outcomes that say the same are counted, not kept.
    others: BTreeMap<(String, String), (Outcome, usize)>,
}

impl Player {
    pub(super) async fn on(session: Session, named: &[AnyKind]) -> Result<Self> {
        Ok(Self {
            kinds: session.kinds(named).await?,
            session,
            replays: BTreeMap::new(),
            others: BTreeMap::new(),
        })
    }

    /// The positions of the kinds that take a call, or why none does.
    fn takers(&self, call: &Call) -> Result<Vec<usize>, String> {
        let kinds = self.kinds.iter().map(|kind| kind.manifest).enumerate();
        let mut of_service = kinds.filter(|(_, kind)| kind.event_source == call.source);
        let watching = of_service.clone().filter(|(_, kind)| kind.watches(call));
        let watching = Vec::from_iter(watching.map(|(position, _)| position));
        if !watching.is_empty() {
            return Ok(watching);
        }
        if let Some(off) = KINDS.iter().find(|kind| kind.manifest.watches(call)) {
            let kind = off.manifest.name;
            return Err(format!(
                "{kind} is off here. To replay its calls, pass --with {kind}."
            ));
        }
        // Any kind of that service can say why the call is not watched.
        let first = of_service.next().map(|(position, _)| vec![position]);
        first.ok_or_else(|| format!("No kind watches {}.", quoted(&call.source)))
    }

    pub(super) async fn add(&mut self, call: &Call) -> Result<()> {
        let takers = self.takers(call).unwrap_or_else(|why| {
            let mut outcome = self.session.outcome(None, None);
            outcome.trigger = Trigger::event(call);
            self.count(outcome.says(Status::Skipped, NOT_WATCHED, why));
            Vec::new()
        });
        for position in takers {
            let replay = match self.replays.entry(position) {
                Entry::Occupied(replay) => replay.into_mut(),
                Entry::Vacant(slot) => {
                    slot.insert(self.session.engine(self.kinds[position]).await?.replay())
                }
            };
            if let Some(outcome) = replay.add(call).await {
                self.count(outcome);
            }
        }
        Ok(())
    }

    fn count(&mut self, outcome: Outcome) {
        let alike = (outcome.kind.clone(), outcome.summary.clone());
        self.others.entry(alike).or_insert((outcome, 0)).1 += 1;
    }

    pub(super) async fn finish(self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for (mut outcome, times) in self.others.into_values() {
            if times > 1 {
                outcome.summary +=
                    &format!(" The same goes for {}.", count(times - 1, "more record"));
            }
            outcomes.push(outcome);
        }
        for replay in self.replays.into_values() {
            outcomes.extend(replay.finish().await);
        }
        outcomes
    }
}
