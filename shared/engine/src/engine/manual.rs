//! From a person's check, repair, undo or rollback to a job.

use aftercare_rules::text::quoted;
use aftercare_rules::{Content, DesiredContent, Error, ManualRepair, Result, Rules, Undone};
use aftercare_rules::{Step, whole};

use super::job::Job;
use super::{Engine, Reconciler};
use crate::ledger::Entry;
use crate::{Interrupt, Outcome, StepReport, Trigger};

/// How a manual repair is to be carried out.
#[derive(Debug, Clone, Default)]
pub struct RepairOptions {
    /// The resource was not named but found by `--all` or a glob, which is no opt-in.
    pub unnamed: bool,
    /// Leave its parts alone, such as an API's stages.
    pub spares_parts: bool,
    pub overrides: Vec<String>,
    /// Only show the plan. Nothing is written, not even to the ledger.
    pub preview: bool,
    /// The steps that a person agreed to. Any other step is held.
    pub approved: Option<Vec<StepReport>>,
    /// Content to put in force, in place of the kind's usual repair.
    pub content: Option<Content>,
    pub show_secrets: bool,
    pub interrupt: Interrupt,
}

#[derive(Clone, Copy)]
pub(super) enum Task<'a> {
    Check(&'a str),
    Repair(&'a str),
    /// With an outcome's id.
    Undo(&'a str),
    /// With a resource and its version.
    Rollback(&'a str, &'a str),
}

impl<K: Rules> Engine<K> {
    pub(super) async fn by_hand(&self, task: Task<'_>, options: &RepairOptions) -> Vec<Outcome> {
        let mut job = Job::new("", Trigger::by(&self.actor));
        match self.prepare(&mut job, task, options).await {
            Ok(()) => self.run(job).await,
            Err(error) => {
                let resource = Some(&*job.resource).filter(|name| !name.is_empty());
                self.answer(resource, Err(error))
            }
        }
    }

    async fn prepare(
        &self,
        job: &mut Job<K>,
        task: Task<'_>,
        options: &RepairOptions,
    ) -> Result<()> {
        match task {
            Task::Undo(id) => self.prepare_undo(job, id).await?,
            Task::Check(name) | Task::Repair(name) | Task::Rollback(name, _) => {
                job.resource = name.into()
            }
        }
        K::MANIFEST.check_overrides(&options.overrides)?;
        job.resource = self.resolve(&job.resource).await?;
        match (task, &options.content) {
            (Task::Check(_), _) => {
                job.read_only = true;
                return Ok(());
            }
            (Task::Rollback(_, to), _) => {
                job.desired = Some(self.rollback_to(&job.resource, to).await?)
            }
            (Task::Repair(_), Some(_)) if job.name() != job.resource => {
                return Err(Error::Input(format!(
                    "content belongs to {} as a whole; name that",
                    quoted(whole(&job.resource))
                )));
            }
            (Task::Repair(_), Some(content)) => {
                job.secret = content.secret;
                job.desired = Some(DesiredContent::Deliver(content.clone()));
            }
            _ => {}
        }
        job.read_only = options.preview || self.settings.dry_run;
        job.is_shown = options.preview || options.approved.is_some();
        job.approved.clone_from(&options.approved);
        job.spares_parts = options.spares_parts;
        job.show_secrets = options.show_secrets;
        job.interrupt = options.interrupt.clone();
        job.manual = Some(ManualRepair {
            resource: job.resource.clone(),
            opt_in: !options.unnamed,
            overrides: options.overrides.clone(),
            at: self.clock.now(),
        });
        Ok(())
    }

    pub(super) async fn prepare_undo(&self, job: &mut Job<K>, id: &str) -> Result<()> {
        let entry = self.ledger.entry(id).await?;
        let kind = &entry.outcome.kind;
        if kind != K::MANIFEST.name {
            return Err(Error::Input(format!(
                "outcome {id} is about {kind}, not {}; send it to that kind's function",
                K::MANIFEST.name
            )));
        }
        job.resource = entry.outcome.resource.clone().unwrap_or_default();
        job.desired = Some(DesiredContent::Undo(self.undone(&entry).await?));
        (job.undoes, job.secret) = (Some(id.into()), entry.secret);
        Ok(())
    }

    async fn undone(&self, entry: &Entry) -> Result<Vec<Undone<K::Step>>> {
        let id = &entry.outcome.id;
        let mut undone = Vec::new();
        let copies = self.ledger.copies_of(entry).await?;
        // A step that was never read back may still have happened, so the rules get those too.
        for ((journalled, report), copy) in entry.steps.iter().zip(&entry.outcome.steps).zip(copies)
        {
            // A kept copy has no step, and a step whose copy was never stored made no call.
            if journalled.step.is_null() || journalled.copy.is_some() && copy.is_none() {
                continue;
            }
            let step: K::Step = serde_json::from_value(journalled.step.clone()).map_err(|_| {
                Error::Ledger(format!(
                    "outcome {id} has a step that this program does not know; upgrade Aftercare"
                ))
            })?;
            if journalled.purged && step.needs_copy_to_undo() {
                continue;
            }
            undone.push(Undone {
                step,
                copy,
                done: report.done,
                at: entry.outcome.time,
            });
        }
        if undone.is_empty() && entry.steps.iter().any(|step| step.purged) {
            return Err(Error::Input(format!(
                "the copy of outcome {id} was purged, so it cannot be undone"
            )));
        }
        if undone.is_empty() {
            return Err(Error::Input(format!(
                "outcome {id} changed nothing, so there is nothing to undo; pick a repaired one from `aftercare history`"
            )));
        }
        Ok(undone)
    }
}
