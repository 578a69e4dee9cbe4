//! Did a tool patch an old resource policy back over the one that it had just imported?
//!
//! Terraform's provider patches the policy after every import, so the pair alone proves nothing.
//! What tells the cases apart is where the patched value came from.

use aftercare_core::Note;

use crate::event::{Fact, IMPORTS_KEPT};
use crate::model::Memory;

/// The provider's patch follows its import by about a tenth of a second.
const REVERT_SECONDS: i64 = 10;

pub(super) enum Revert<'a> {
    None,
    /// The last import's event does not show its policy, and a patch followed.
    Unknown,
    Found {
        import: &'a Note<Fact>,
        /// The import's policy, if it is beyond doubt which import came last.
        policy: Option<&'a str>,
        /// The import's own caller patched in a value from an earlier import, and that was the last word.
        certain: bool,
    },
}

pub(super) struct Evidence<'a> {
    pub(super) notes: &'a [Note<Fact>],
    /// The meaning of the live policy.
    pub(super) live: &'a str,
}

/// Whether a patch is the provider's, made as part of an import.
fn follows(patch: &Note<Fact>, import: &Note<Fact>) -> bool {
    // The import's event may be stamped a second late.
    patch.caller == import.caller
        && (-1..=REVERT_SECONDS).contains(&(patch.second() - import.second()))
}

pub(super) fn imports(notes: &[Note<Fact>]) -> impl DoubleEndedIterator<Item = &Note<Fact>> {
    notes
        .iter()
        .filter(|note| matches!(note.fact, Fact::Imported { .. }))
}

fn shown(import: &Note<Fact>) -> Option<&str> {
    match &import.fact {
        Fact::Imported { policy, .. } => policy.as_deref(),
        _ => None,
    }
}

impl<'a> Evidence<'a> {
    pub(super) fn revert(&self, memory: &Memory) -> Revert<'a> {
        let Some(last) = imports(self.notes).next_back() else {
            return Revert::None;
        };
        // Once per import: after our own write, the live policy is what a person wants.
        if memory
            .policy_write
            .as_ref()
            .is_some_and(|write| write.answers(last))
        {
            return Revert::None;
        }
        let tied: Vec<_> = imports(self.notes)
            .filter(|import| import.time == last.time)
            .collect();
        // The patch's own event may be late or lost, so a differing live policy is evidence enough.
        let Some(&import) = tied
            .iter()
            .find(|import| shown(import).is_some_and(|shown| shown != self.live))
        else {
            let is_patched = self
                .policy_calls_since(last)
                .any(|patch| follows(patch, last));
            return if shown(last).is_none() && is_patched {
                Revert::Unknown
            } else {
                Revert::None
            };
        };
        let later: Vec<_> = self
            .policy_calls_since(import)
            .filter(|call| !follows(call, import) && call.time >= import.time)
            .collect();
        if later.iter().any(|call| matches!(&call.fact, Fact::PolicySet { policy } if policy.as_ref().is_none_or(|set| set == self.live))) {
            return Revert::None;
        }

        let is_stale = memory.stale_policies.iter().any(|stale| stale == self.live)
            || imports(self.notes)
                .any(|earlier| earlier.time < import.time && shown(earlier) == Some(self.live));
        let patches: Vec<_> = self
            .policy_calls_since(import)
            .filter(|call| follows(call, import))
            .collect();
        let is_patched = !patches.is_empty() && patches.iter().all(|patch| self.sets_live(patch));
        let policy = self
            .text_of(import)
            .filter(|_| tied.iter().all(|other| shown(other) == shown(import)));
        if !is_stale && self.is_owners() {
            return Revert::None;
        }
        Revert::Found {
            import,
            policy,
            certain: is_stale && is_patched && later.is_empty(),
        }
    }

    fn policy_calls_since(&self, import: &Note<Fact>) -> impl Iterator<Item = &'a Note<Fact>> {
        let since = import.second() - 1;
        let is_policy_call =
            |note: &&Note<Fact>| matches!(note.fact, Fact::PolicySet { .. } | Fact::PolicyRemoved);
        self.notes
            .iter()
            .filter(is_policy_call)
            .filter(move |note| note.second() >= since)
    }

    fn sets_live(&self, note: &Note<Fact>) -> bool {
        matches!(&note.fact, Fact::PolicySet { policy: Some(set) } if set == self.live)
    }

    fn text_of(&self, import: &Note<Fact>) -> Option<&'a str> {
        self.notes.iter().find_map(|note| match &note.fact {
            Fact::ImportedText { policy } if note.event == import.event => Some(policy.as_str()),
            _ => None,
        })
    }

    /// Whether `CreateRestApi`, or a patch that followed no import, set the live policy.
    fn is_owners(&self) -> bool {
        let imports: Vec<_> = imports(self.notes).collect();
        // A patch older than the imports that we keep may have followed one that we dropped.
        let horizon = imports
            .first()
            .filter(|_| imports.len() >= IMPORTS_KEPT)
            .map(|oldest| oldest.time);
        self.notes.iter().any(|note| match &note.fact {
            Fact::Created { policy: Some(set) } => set == self.live,
            _ => {
                self.sets_live(note)
                    && Some(note.time) > horizon
                    && !imports.iter().any(|import| follows(note, import))
            }
        })
    }
}
