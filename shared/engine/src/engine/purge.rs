//! A purge, in the resource's record as well as among the copies.

use aftercare_rules::whole;
use aftercare_rules::{Error, Fact, Result, Rules};

use super::Engine;
use crate::ledger::record::{OpenRecord, Work};
use crate::ledger::{Entry, Purged};

impl<K: Rules> Engine<K> {
    pub(super) async fn purge_everywhere(&self, entry: &Entry) -> Result<Purged> {
        let id = &entry.outcome.id;
        let name = whole(entry.outcome.resource.as_deref().unwrap_or_default());
        let mut copies = Vec::new();
        for hash in entry.hashes() {
            copies.extend(self.ledger.find_copy(hash).await?);
        }
        let mut record = OpenRecord::<K>::read(&self.ledger, name, &[]).await?;
        if record.is_leased_by_another(self.clock.now()) {
            let busy = "another worker is at this resource; try again in a minute";
            return Err(Error::Input(busy.into()));
        }
        let is_at_work = record.work.forget_copies(id);
        // New notes make the save fail, and bring the old ones back with them.
        while (record.forget_notes(|note| copies.iter().any(|copy| note.fact.holds(copy)))
            || is_at_work)
            && !record.save_unless_news(self.clock.now()).await?
        {}
        let purged = self.ledger.purge(id).await;
        record.release(self.clock.now()).await?;
        purged
    }
}

impl<M, S> Work<M, S> {
    /// Keeps a later write of the entry from naming its copies. False if there will be none.
    fn forget_copies(&mut self, id: &str) -> bool {
        let pending = self
            .pending
            .iter_mut()
            .filter(|pending| pending.outcome.id == id);
        let mut count: usize = pending.map(Entry::forget_copies).sum();
        let attempts = self.attempts.iter_mut().filter(|a| a.outcome.id == id);
        for taken in attempts.flat_map(|attempt| &mut attempt.steps) {
            taken.purged |= taken.copy.take().is_some();
            count += 1;
        }
        count > 0
    }
}
