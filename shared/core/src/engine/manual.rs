//! From a person's check, repair or undo to a job.

use super::run::Job;
use super::{Engine, Reconciler};
use crate::context::whole;
use crate::ledger::Entry;
use crate::{
    Ask, Content, Error, Kind, Outcome, Result, StepReport, Trigger, TriggerType, Undone, Wish,
};

/// How a manual repair is to be carried out.
#[derive(Debug, Clone, Default)]
pub struct Order {
    /// The resource was not named but found by `--all`, which is no opt-in.
    pub unnamed: bool,
    pub overrides: Vec<String>,
    /// Only show the plan. Nothing is written, not even to the ledger.
    pub preview: bool,
    /// The steps that a person agreed to. Any other step is held.
    pub approved: Option<Vec<StepReport>>,
    /// Content to put in force, in place of the kind's usual repair.
    pub content: Option<Content>,
}

impl<K: Kind> Engine<K> {
    pub(super) async fn by_hand(
        &self,
        resource: &str,
        order: Option<&Order>,
        undo: Option<&Entry>,
    ) -> Vec<Outcome> {
        let trigger = Trigger::of(TriggerType::Manual);
        match self
            .manual_job(resource, trigger.clone(), order, undo)
            .await
        {
            Ok(job) => self.run(job).await,
            Err(error) => self.logged(vec![self.failure(Some(resource), &trigger, &error)]),
        }
    }

    async fn manual_job(
        &self,
        resource: &str,
        trigger: Trigger,
        order: Option<&Order>,
        undo: Option<&Entry>,
    ) -> Result<Job<K>> {
        if let Some(order) = order {
            K::ABOUT.check_overrides(&order.overrides)?;
        }
        let wish = match undo {
            Some(entry) => Some(Wish::Undo(self.undone(entry).await?)),
            None => order
                .and_then(|order| order.content.clone())
                .map(Wish::Deliver),
        };
        let resource = self.resolve(resource).await?;
        if matches!(wish, Some(Wish::Deliver(_))) && whole(&resource) != resource {
            return Err(Error::Input(format!(
                "content belongs to {:?} as a whole; name that",
                whole(&resource)
            )));
        }
        let mut job = Job::new(&resource, trigger);
        job.wish = wish;
        job.read_only = order.is_none_or(|order| order.preview || self.settings.dry_run);
        if let Some(order) = order {
            job.approved.clone_from(&order.approved);
            job.ask = Some(Ask {
                resource,
                opt_in: !order.unnamed,
                overrides: order.overrides.clone(),
                at: self.clock.now(),
            });
        }
        Ok(job)
    }

    async fn undone(&self, entry: &Entry) -> Result<Vec<Undone<K::Step>>> {
        let id = &entry.outcome.id;
        let mut undone = Vec::new();
        // A step that was never read back may still have happened, so the rules get those too.
        // A kept copy has an entry but no step.
        for journalled in entry.steps.iter().filter(|taken| !taken.step.is_null()) {
            if journalled.purged {
                return Err(Error::Input(format!(
                    "the copy of outcome {id} was purged, so it cannot be undone"
                )));
            }
            let step = serde_json::from_value(journalled.step.clone()).map_err(|_| {
                Error::Ledger(format!(
                    "outcome {id} has a step that this program does not know; upgrade Aftercare"
                ))
            })?;
            let copy = match &journalled.copy {
                Some(hash) => Some(self.ledger.load_copy(hash).await?),
                None => None,
            };
            undone.push(Undone {
                step,
                copy,
                at: entry.outcome.time,
            });
        }
        if undone.is_empty() {
            return Err(Error::Input(format!(
                "outcome {id} changed nothing, so there is nothing to undo; pick a repaired one from `aftercare history`"
            )));
        }
        Ok(undone)
    }
}
