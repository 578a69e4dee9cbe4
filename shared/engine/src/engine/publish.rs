//! Journals and publishes a record's pending outcomes, oldest first. None is ever dropped.

use aftercare_rules::{Result, Rules, Status};

use super::Delivery;
use super::run::Run;

/// Keeps a record small while nothing can be published. Older outcomes wait in its backlog.
const MOST_PENDING: usize = 20;

impl<K: Rules> Run<'_, K> {
    /// The first `inherited` entries were left by an earlier run, which may not have logged them.
    pub(super) async fn publish_pending(&mut self, inherited: usize) -> Result<()> {
        let ledger = &self.engine.ledger;
        for (position, entry) in self.record.work.pending.iter().enumerate() {
            // Journalling it again would bring back the hashes of copies purged since.
            let journalled = match position < inherited {
                true => ledger.find_entry(&entry.outcome.id).await?,
                false => None,
            };
            if journalled.is_none_or(|journalled| journalled.outcome != entry.outcome) {
                ledger.journal(entry).await?;
            }
        }
        let published = self.publish_in_order(inherited).await;
        let work = &mut self.record.work;
        (work.pending).retain(|entry| entry.outcome.status != Status::Skipped);
        while work.pending.len() > MOST_PENDING {
            let (number, oldest) = (work.backlog.end, &work.pending[0].outcome);
            ledger
                .add_to_backlog(self.job.name(), number, oldest)
                .await?;
            work.backlog.end = number.saturating_add(1);
            work.pending.remove(0);
        }
        published
    }

    async fn publish_in_order(&mut self, inherited: usize) -> Result<()> {
        if self.publish_backlog().await? == Delivery::Later {
            return Ok(());
        }
        let (outbox, pending) = (&self.engine.outbox, &mut self.record.work.pending);
        for position in 0..pending.len() {
            let outcome = &pending[0].outcome;
            if outcome.status != Status::Skipped
                && outbox.publish(outcome).await? == Delivery::Later
            {
                break;
            }
            if position < inherited {
                outbox.log(outcome);
            }
            pending.remove(0);
        }
        Ok(())
    }

    async fn publish_backlog(&mut self) -> Result<Delivery> {
        let (engine, name) = (self.engine, self.job.name());
        while !self.record.work.backlog.is_empty() {
            let backlog = &mut self.record.work.backlog;
            let page = engine
                .ledger
                .backlog(K::MANIFEST.name, name, backlog.start)
                .await?;
            for (number, outcome) in &page {
                backlog.start = *number;
                if engine.is_out_of_time()
                    || engine.outbox.publish(outcome).await? == Delivery::Later
                {
                    return Ok(Delivery::Later);
                }
            }
            let next = page.last().map(|(last, _)| last.saturating_add(1));
            backlog.start = next
                .filter(|next| *next < backlog.end)
                .unwrap_or(backlog.end);
            self.record.save(engine.clock.now()).await?;
        }
        Ok(Delivery::Done)
    }
}
