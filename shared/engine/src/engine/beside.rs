//! A local ledger beside a stack's. The stack has seen events and orders that the local one has not,
//! so a write needs the consent of both.

use aftercare_rules::{Error, Finding, Origin, Result, Rules, Verdict};

use super::Engine;
use super::job::Job;
use super::run::Run;
use crate::Outcome;
use crate::ledger::record::OpenRecord;

impl<K: Rules> Engine<K> {
    pub(super) async fn try_with_the_stack(
        &self,
        job: &mut Job<K>,
        out: &mut Vec<Outcome>,
    ) -> Result<()> {
        self.ask_the_stack(job).await?;
        self.try_run(job, out).await
    }

    /// Judges the job on the stack's ledger, writing nothing, and notes the findings in the job.
    async fn ask_the_stack(&self, job: &mut Job<K>) -> Result<()> {
        let Some(ledger) = self.ledger.of_the_stack() else {
            return Ok(());
        };
        let record = OpenRecord::<K>::read(&ledger, job.name(), &job.notes).await?;
        job.secret |= record.work.secret;
        if job.goes_back() {
            return Ok(());
        }
        let engine = Self {
            driver: self.driver.clone(),
            settings: self.settings.clone(),
            clock: self.clock.clone(),
            ledger: ledger.clone(),
            outbox: self.outbox.clone(),
            actor: self.actor.clone(),
            deadline: self.deadline.clone(),
            told_without_ledger: Default::default(),
        };
        let (read_only, approved) = (job.read_only, job.approved.take());
        job.read_only = true;
        let rulings = Run::new(&engine, job, record).converge().await;
        (job.read_only, job.approved) = (read_only, approved);
        let rulings = match job.secret {
            true => rulings.map_err(Error::without_message)?,
            false => rulings?,
        };
        job.stacks_findings = Vec::from_iter(rulings.into_iter().map(|ruling| ruling.finding));
        Ok(())
    }
}

impl<K: Rules> Job<K> {
    /// A repair gives way to a hold or a wait that the stack has in its place.
    pub(super) fn with_the_stacks_word(&self, own: Finding<K::Step>) -> Finding<K::Step> {
        if !matches!(own.verdict, Verdict::Repair(_)) {
            return own;
        }
        let stacks = || (self.stacks_findings.iter()).filter(|it| it.resource == own.resource);
        if let Some(repair) = stacks().find(|it| matches!(it.verdict, Verdict::Repair(_))) {
            return match repair.change.as_ref().map(|change| &change.origin) {
                Some(origin @ (Origin::Choice(_) | Origin::Accident)) => {
                    own.with_origin(origin.clone())
                }
                _ => own,
            };
        }
        let hold = stacks().find(|it| !matches!(it.verdict, Verdict::Healthy | Verdict::Skipped));
        hold.cloned().unwrap_or(own)
    }
}
