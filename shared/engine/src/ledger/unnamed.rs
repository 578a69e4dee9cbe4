//! The notes of failed calls that name no resource: one item for each kind.

use aftercare_rules::merge;
use aftercare_rules::{Note, Result, Rules};

use super::{Key, Ledger};

impl Ledger {
    fn unnamed_key<K: Rules>(&self) -> Key {
        self.key("unnamed", K::MANIFEST.name)
    }

    pub(crate) async fn unnamed<K: Rules>(&self) -> Result<Vec<Note<K::Fact>>> {
        let (notes, _) = self.read(&self.unnamed_key::<K>()).await?;
        Ok(notes.unwrap_or_default())
    }

    pub(crate) async fn note_unnamed<K: Rules>(&self, new: &[Note<K::Fact>]) -> Result<()> {
        let key = self.unnamed_key::<K>();
        let noted = self.update(&key, |notes| merge(notes, new, &[]));
        noted.await.map(drop)
    }
}
