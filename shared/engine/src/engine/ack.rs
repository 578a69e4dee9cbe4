//! A person says that they know of a finding. It lifts no hold.

use std::time::Duration;

use aftercare_rules::reason::{ACKNOWLEDGED, UNACKNOWLEDGED};
use aftercare_rules::text::quoted;
use aftercare_rules::{Error, Result, Rules, Status, covers, whole};

use super::{Engine, Reconciler};
use crate::ledger::record::OpenRecord;
use crate::ledger::{Ack, Open, Term};
use crate::{Outcome, Trigger};

/// A second apart, at a record that a worker has. That outlasts a lease.
const LOOKS: usize = 65;

impl<K: Rules> Engine<K> {
    /// The name of a whole covers its parts.
    pub(super) async fn acknowledge(
        &self,
        name: &str,
        reason: &str,
        term: Option<&Term>,
    ) -> Result<Vec<Outcome>> {
        let resource = self.resolve(name).await?;
        let mut record = self.once_free(whole(&resource)).await?;
        let ack = term.map(|term| Ack {
            by: self.actor.clone(),
            term: term.clone(),
        });
        let (said, summary) = match &ack {
            Some(ack) => (ACKNOWLEDGED, ack.words()),
            None => (UNACKNOWLEDGED, "It is no longer acknowledged.".into()),
        };
        let mut outcomes = Vec::new();
        let is_meant =
            |open: &&mut Open| covers(&resource, &open.resource) && open.reason == reason;
        for open in record.work.open.iter_mut().filter(is_meant) {
            (open.ack, open.is_listed) = (ack.clone(), false);
            let outcome = self.outcome(Some(&open.resource), &Trigger::by(&self.actor));
            let summary = format!(
                "The finding {reason} (outcome {}) stands. {summary}",
                open.id
            );
            outcomes.push(outcome.says(Status::Healthy, said, summary));
        }
        if outcomes.is_empty() {
            return Err(nothing_open(name, &resource, reason, &record.work.open));
        }
        record.save(self.clock.now()).await?;
        let listed = self.update_list(&mut record).await;
        record.release(self.clock.now()).await.and(listed)?;
        for outcome in &outcomes {
            self.ledger.journal(&outcome.clone().into()).await?;
        }
        Ok(outcomes)
    }

    async fn once_free(&self, name: &str) -> Result<OpenRecord<'_, K>> {
        for _ in 0..LOOKS {
            let record = OpenRecord::read(&self.ledger, name, &[]).await?;
            if !record.is_leased_by_another(self.clock.now()) {
                return Ok(record);
            }
            self.clock.sleep(Duration::from_secs(1)).await;
        }
        Err(Error::Contended)
    }
}

fn nothing_open(name: &str, resource: &str, reason: &str, open: &[Open]) -> Error {
    let others = open.iter().filter(|open| covers(resource, &open.resource));
    let mut others = Vec::from_iter(others.map(|open| &*open.reason));
    others.sort_unstable();
    others.dedup();
    let next = match others.is_empty() {
        true => {
            "a finding opens once a function has looked, and `aftercare status` lists them".into()
        }
        false => format!("it has {}", others.join(", ")),
    };
    let (name, reason) = (quoted(name), quoted(reason));
    Error::NotFound(format!("{name} has no open finding {reason}; {next}"))
}
