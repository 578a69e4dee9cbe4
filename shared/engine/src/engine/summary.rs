//! A sweep with much to tell sends a few messages and one summary.

use std::collections::BTreeMap;

use aftercare_rules::reason::SWEEP_SUMMARY;
use aftercare_rules::{Next, Result, Rules, Severity, Status};

use super::Engine;
use super::run::Run;
use crate::ledger::Untold;
use crate::{Outcome, Trigger};

/// Of each severity, so that a critical finding is not lost among hundreds of lesser ones.
const MOST_MESSAGES: usize = 5;

/// How many messages a sweep has sent.
pub(super) type Sent = BTreeMap<Severity, usize>;

impl<K: Rules> Run<'_, K> {
    /// Leaves to the summary what this run has to tell beyond its sweep's allowance. It is counted in
    /// the ledger first, so that a sweep that dies leaves the count to the next.
    pub(super) async fn summarise_pending(&mut self, inherited: usize) -> Result<()> {
        let Some(sent) = &self.job.sent else {
            return Ok(());
        };
        let new = self.record.work.pending.iter_mut().skip(inherited);
        let new = new.map(|entry| &mut entry.outcome);
        let told = new.filter(|it| it.status != Status::Skipped && !it.is_of_a_selftest());
        let beyond = told.filter(|it| {
            let mut sent = sent.borrow_mut();
            let count = sent.entry(it.level()).or_default();
            *count += 1;
            *count > MOST_MESSAGES
        });
        let mut beyond = Vec::from_iter(beyond);
        if beyond.is_empty() {
            return Ok(());
        }
        let counted = self
            .engine
            .ledger
            .update_shared_failures(K::MANIFEST.name, |all| {
                let untold = &mut all.untold;
                for outcome in &beyond {
                    untold.level = untold.level.max(outcome.level());
                    match outcome.status.is_finding() {
                        true => *untold.opened.entry(outcome.reason.clone()).or_default() += 1,
                        false => untold.ended += 1,
                    }
                }
            });
        counted.await?;
        beyond.iter_mut().for_each(|it| it.summarised = true);
        Ok(())
    }
}

impl<K: Rules> Engine<K> {
    pub(super) fn summary(&self, untold: &Untold, trigger: &Trigger) -> Option<Outcome> {
        if *untold == Untold::default() {
            return None;
        }
        let opened = untold.opened.iter();
        let opened = opened.map(|(reason, count)| format!("{count} {reason}"));
        let ended = (untold.ended > 0).then(|| format!("{} repaired or closed", untold.ended));
        let summary = format!(
            "The sweep had too much to tell one by one. Besides the messages that it sent: {}.",
            Vec::from_iter(opened.chain(ended)).join(", ")
        );
        let status = match untold.opened.is_empty() {
            true => Status::Healthy,
            false => Status::Attention,
        };
        let words = ["status", K::MANIFEST.name];
        let next = Next::run("To see what is open:", self.ledger.place(), &words, &[]);
        let outcome = self.outcome(None, trigger);
        Some(Outcome {
            severity: untold.level,
            ..outcome.says(status, SWEEP_SUMMARY, summary).then(next)
        })
    }
}
