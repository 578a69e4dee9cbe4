//! Copies that the rules keep for later, though no step overwrites anything.

use crate::StepReport;
use aftercare_rules::reason::COPY_KEPT;
use aftercare_rules::text::digest;
use aftercare_rules::{Context, ContextOf, Description, Finding, Result, Rules, Status};
use serde_json::Value;

use super::repairs::dismissed;
use super::run::Run;
use crate::ledger::record::Work;
use crate::ledger::{Entry, JournalledStep};

impl<K: Rules> Run<'_, K> {
    /// Asks the rules. They see only copies that exist, and remember only one that is stored.
    pub(super) async fn decide(
        &mut self,
        context: &ContextOf<'_, K>,
        live: &mut K::Live,
    ) -> Result<Vec<Finding<K::Step>>> {
        let mut stored = Vec::new();
        for hash in K::kept(&self.record.work.memory) {
            if let Some(content) = self.engine.ledger.find_copy(hash).await? {
                K::recall(live, hash, &content);
                stored.push(hash.to_owned());
            }
        }
        let work = &mut self.record.work;
        let manual = |work: &Work<K::Memory, K::Step>| {
            let (repairs, mut memory) = (&work.repairs, work.memory.clone());
            let findings = K::decide(
                &Context {
                    repairs,
                    ..*context
                },
                live,
                &mut memory,
            );
            (findings, memory)
        };
        let (mut findings, mut memory) = manual(work);
        let dismissed: Vec<_> = dismissed::<K>(context, &findings).collect();
        if !dismissed.is_empty() {
            (work.repairs).retain(|resource, _| !dismissed.contains(&resource.as_str()));
            (findings, memory) = manual(work);
        }
        if let Some(content) = K::keepable(live).filter(|_| !self.job.read_only) {
            let hash = digest(content);
            if K::kept(&memory).contains(&hash.as_str()) && !stored.contains(&hash) {
                self.keep(content, hash).await?;
            }
        }
        self.record.work.memory = memory;
        Ok(findings)
    }

    /// The entry comes first, so that a crash leaves no content that a purge cannot reach.
    async fn keep(&self, content: &str, hash: String) -> Result<()> {
        let (engine, job) = (self.engine, self.job);
        let summary = "A copy of its configuration is in the ledger.";
        let outcome = engine.outcome(Some(job.name()), &job.trigger);
        let mut outcome = outcome.says(Status::Healthy, COPY_KEPT, summary);
        outcome.steps = vec![StepReport::of(
            Description::new("keep-copy", job.name(), summary),
            true,
        )];
        let steps = vec![JournalledStep {
            step: Value::Null,
            copy: Some(hash),
            purged: false,
        }];
        let entry = Entry {
            outcome,
            steps,
            secret: self.is_secret(),
        };
        engine.ledger.journal(&entry).await?;
        let saved = engine.ledger.save_copy(content, &entry.outcome.id).await;
        saved.map(drop)
    }
}
