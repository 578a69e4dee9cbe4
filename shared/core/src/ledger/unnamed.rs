//! The notes of failed calls that name no resource: one item for each kind.

use super::{Key, Ledger, TRIES, crowded};
use crate::notes::merge;
use crate::{Kind, Note, Result};

impl Ledger {
    fn unnamed_key<K: Kind>(&self) -> Key {
        self.key("unnamed", K::ABOUT.name)
    }

    pub(crate) async fn unnamed<K: Kind>(&self) -> Result<Vec<Note<K::Fact>>> {
        let (notes, _) = self.read(&self.unnamed_key::<K>()).await?;
        Ok(notes.unwrap_or_default())
    }

    pub(crate) async fn note_unnamed<K: Kind>(&self, new: &[Note<K::Fact>]) -> Result<()> {
        let key = self.unnamed_key::<K>();
        for _ in 0..TRIES {
            let (stored, expect) = self.read::<Vec<Note<K::Fact>>>(&key).await?;
            let stored = stored.unwrap_or_default();
            let mut notes = stored.clone();
            merge(&mut notes, new, &[]);
            if notes == stored || self.write(&key, &notes, expect, None).await? {
                return Ok(());
            }
        }
        Err(crowded(&key))
    }
}
