//! Did a tool patch an old resource policy back over the one that it had just imported?
//!
//! Terraform's provider patches the policy after every import, so the pair alone proves nothing.
//! What tells the cases apart is where the patched value came from.

use aftercare_rules::Note;

use crate::fact::{Fact, IMPORTS_KEPT, imports};
use crate::model::Memory;
use crate::parts::{Part, policy_digest, setting};

/// The provider's patch follows its import by about a tenth of a second.
pub(super) const REVERT_SECONDS: i64 = 10;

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
    pub(super) memory: &'a Memory,
    /// The meaning of the live policy.
    pub(super) live: &'a str,
}

/// Whether a patch is the provider's, made as part of an import.
pub(super) fn follows(patch: &Note<Fact>, import: &Note<Fact>) -> bool {
    // The import's event may be stamped a second late.
    patch.caller == import.caller
        && (-1..=REVERT_SECONDS).contains(&(patch.second() - import.second()))
}

fn shown(import: &Note<Fact>) -> Option<&str> {
    match &import.fact {
        Fact::Imported { policy, .. } => policy.as_deref(),
        _ => None,
    }
}

impl<'a> Evidence<'a> {
    pub(super) fn revert(&self) -> Revert<'a> {
        let memory = self.memory;
        let only_kept = |import: &Note<Fact>| {
            (shown(import) == Some(self.live) || self.repeats_a_reverted_one(import))
                && self.sets_policy(import) == Some(false)
        };
        let Some(last) = imports(self.notes).rfind(|import| !only_kept(import)) else {
            return Revert::None;
        };
        // Once per import: after our own write, the live policy is what a person wants.
        let is_answered = memory.policy_write.as_ref().is_some_and(|write| {
            // Unless that write came before the import's patch, and was reverted in turn.
            let reverts_it = |patch: &Note<Fact>| {
                follows(patch, last)
                    && self.sets_live(patch)
                    && write.decided.may_precede(patch.second())
            };
            write.answers(last) && !self.policy_calls_since(last).any(reverts_it)
        });
        if is_answered {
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

        let was_replaced = memory.stale_policies.iter().any(|stale| stale == self.live);
        let sets_policy = self.sets_policy(import);
        if sets_policy == Some(false) && !was_replaced {
            return Revert::None;
        }
        let is_stale = was_replaced
            || imports(self.notes).any(|earlier| {
                earlier.time < import.time
                    && shown(earlier) == Some(self.live)
                    && self.sets_policy(earlier) == Some(true)
            });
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
            certain: sets_policy == Some(true) && is_stale && is_patched && later.is_empty(),
        }
    }

    /// Whether it shows the policy of an earlier import, which the same patches follow.
    fn repeats_a_reverted_one(&self, import: &Note<Fact>) -> bool {
        imports(self.notes).any(|earlier| {
            let mut patches = self.policy_calls_since(earlier);
            earlier.time < import.time
                && shown(import).is_some_and(|it| shown(earlier) == Some(it))
                && patches.all(|patch| follows(patch, earlier) && self.sets_live(patch))
                && self.policy_calls_since(import).next().is_some()
        })
    }

    /// Whether the policy that an import shows was its body's. A merge that has none shows the one
    /// that it kept. `None` if we do not know what was live before.
    fn sets_policy(&self, import: &Note<Fact>) -> Option<bool> {
        let created_by_it = |note: &Note<Fact>| {
            note.event == import.event && matches!(note.fact, Fact::Created { .. })
        };
        if !import.fact.is_merge() || self.notes.iter().any(created_by_it) {
            return Some(true);
        }
        let shown = shown(import)?;
        // What an earlier import showed was gone again if its provider patched the policy after it.
        let was_patched = |earlier: &Note<Fact>| {
            let mut patches = self.policy_calls_since(earlier);
            matches!(earlier.fact, Fact::Imported { .. })
                && patches.any(|patch| {
                    follows(patch, earlier) && (earlier.time..import.time).contains(&patch.time)
                })
        };
        // Of two merges that show the same policy in one second, only one can have kept the other's.
        let is_twin = |note: &Note<Fact>| {
            note.event == import.event || note.time == import.time && note.fact == import.fact
        };
        let others = self.notes.iter();
        let others = others.filter(|note| !is_twin(note) && !was_patched(note));
        let said = others.filter_map(|note| match &note.fact {
            Fact::Created { policy, .. } => {
                Some((note.second(), Some(policy.as_deref() == Some(shown))))
            }
            Fact::PolicyRemoved => Some((note.second(), Some(false))),
            Fact::Imported { policy, .. } | Fact::PolicySet { policy } => {
                Some((note.second(), policy.as_deref().map(|it| it == shown)))
            }
            _ => None,
        });
        // Whole seconds leave open which of the calls around it came just before.
        let earlier = said.clone().map(|said| said.0);
        let since = earlier.filter(|second| *second < import.second()).max();
        let looks = &self.memory.looks;
        let look = looks.last_before(import.second());
        // That look says better what the calls before it came to.
        let since = since.max(look.map(|look| looks.all[look].first_unheard()));
        let mut before: Vec<_> = said
            .filter(|(second, _)| Some(*second) >= since && *second <= import.second())
            .map(|(_, is_same)| is_same)
            .collect();
        // A patch after the look is the later word.
        let look = look.filter(|look| {
            let since = looks.all[*look].began..import.second();
            !self.notes.iter().any(|note| {
                matches!(note.fact, Fact::PolicySet { .. }) && since.contains(&note.second())
            })
        });
        before.extend(look.map(|look| {
            Some(looks.at(&Part::setting(setting::POLICY), look)[0] == policy_digest(shown))
        }));
        if before.contains(&Some(true)) {
            return Some(false);
        }
        (!before.is_empty() && !before.contains(&None)).then_some(true)
    }

    fn policy_calls_since(&self, import: &Note<Fact>) -> impl Iterator<Item = &'a Note<Fact>> {
        let since = import.second();
        let is_policy_call =
            |note: &&Note<Fact>| matches!(note.fact, Fact::PolicySet { .. } | Fact::PolicyRemoved);
        self.notes
            .iter()
            .filter(is_policy_call)
            .filter(move |note| since.may_precede(note.second()))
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
        // A patch that repeats a body's policy may follow an import whose event was lost.
        let may_stem_from = |patch: &Note<Fact>, import: &Note<Fact>| {
            follows(patch, import)
                || import.time < patch.time
                    && shown(import) == Some(self.live)
                    && self.sets_policy(import) != Some(false)
        };
        self.notes.iter().any(|note| match &note.fact {
            Fact::Created {
                policy: Some(set), ..
            } => set == self.live,
            _ => {
                self.sets_live(note)
                    && Some(note.time) > horizon
                    && !imports.iter().any(|import| may_stem_from(note, import))
            }
        })
    }
}
