//! Hands each record to its kind's engine.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use aftercare_engine::{Outcome, Replay, Trigger};
use aftercare_rules::reason::NOT_WATCHED;
use aftercare_rules::text::quoted;
use aftercare_rules::{Call, Status};
use anyhow::Result;

use crate::kinds::KINDS;
use crate::output::count;
use crate::session::Session;

pub(super) struct Player {
    session: Session,
    /// By position among the kinds.
    replays: BTreeMap<usize, Box<dyn Replay>>,
    /// Most of a log is about no resource of ours. Outcomes that say the same are counted, not kept.
    others: BTreeMap<(String, String), (Outcome, usize)>,
}

impl Player {
    pub(super) fn on(session: Session) -> Self {
        Self {
            session,
            replays: BTreeMap::new(),
            others: BTreeMap::new(),
        }
    }

    pub(super) async fn add(&mut self, call: &Call) -> Result<()> {
        let kind = KINDS
            .iter()
            .position(|kind| kind.manifest.event_source == call.source);
        let outcome = match kind.map(|kind| self.replays.entry(kind)) {
            Some(Entry::Occupied(replay)) => replay.into_mut().add(call).await,
            Some(Entry::Vacant(slot)) => {
                let engine = self.session.engine(KINDS[*slot.key()]).await?;
                slot.insert(engine.replay()).add(call).await
            }
            None => {
                let summary = format!("No kind watches {}.", quoted(&call.source));
                let mut outcome = self.session.outcome(None, None);
                outcome.trigger = Trigger::event(call);
                Some(outcome.says(Status::Skipped, NOT_WATCHED, summary))
            }
        };
        if let Some(outcome) = outcome {
            let alike = (outcome.kind.clone(), outcome.summary.clone());
            self.others.entry(alike).or_insert((outcome, 0)).1 += 1;
        }
        Ok(())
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
