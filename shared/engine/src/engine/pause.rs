//! A pause of one kind or resource, by whatever name a person gives it.

use aftercare_rules::{Error, Result, Rules};

use super::job::Job;
use super::{Engine, Reconciler};
use crate::ledger::Term;
use crate::{Outcome, PauseSwitch, Trigger};

impl<K: Rules> Engine<K> {
    pub(super) async fn set_pause(&self, name: Option<&str>, term: &Term) -> Result<Vec<Outcome>> {
        let mut resource = None;
        if let Some(name) = name {
            let name = resource.insert(self.resolve(name).await?);
            let mut job = Job::new(name, Trigger::by(&self.actor));
            job.read_only = true;
            // A misspelt name would pause nothing. Any other failure must not stop a pause.
            if let Err(missing @ Error::NotFound(_)) = self.try_run(&job, &mut Vec::new()).await {
                return Err(missing);
            }
        }
        Ok(vec![self.switch(resource.as_deref()).pause(term).await?])
    }

    pub(super) async fn end_pause(&self, name: Option<&str>) -> Result<Vec<Outcome>> {
        let resolved = match name {
            Some(name) => self.resolve(name).await.ok(),
            None => None,
        };
        // A resource that has been deleted since is still known by the name in its pause.
        self.switch(resolved.as_deref().or(name)).resume().await
    }

    fn switch<'a>(&'a self, resource: Option<&'a str>) -> PauseSwitch<'a> {
        PauseSwitch {
            ledger: &self.ledger,
            actor: &self.actor,
            now: self.clock.now(),
            kind: Some(K::MANIFEST.name),
            resource,
        }
    }
}
