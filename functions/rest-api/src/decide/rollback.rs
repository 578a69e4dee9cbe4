//! Did a person move a stage back, or was that only their tool at work?

use aftercare_core::{Next, Note};

use super::stage::{Rules, Standing};
use crate::event::Fact;
use crate::model::StageMemory;

/// A move by the last change's own caller within this time is part of that deployment.
const SAME_RUN_SECONDS: i64 = 300;
/// Our own call comes within this time of being journalled.
const OWN_CALL_SECONDS: i64 = 30;

impl Rules<'_> {
    pub(super) fn was_rolled_back(&self, standing: Standing, remembered: &StageMemory) -> bool {
        let (stage, changed) = (self.stage, self.history.changed_at());
        if remembered
            .undone
            .as_ref()
            .is_some_and(|(to, second)| *to == stage.deployment_id && Some(*second) >= changed)
        {
            return true;
        }
        // A deployment that is newer than the change can lack only our own policy write.
        let deployed = stage
            .deployment
            .as_ref()
            .map(|deployment| deployment.created.as_second());
        let written = self
            .history
            .policy_written
            .filter(|_| !self.policy.writes());
        let since = if changed >= deployed {
            changed
        } else {
            written
        };
        let Some(changed) = since.filter(|_| standing == Standing::Behind) else {
            return false;
        };
        let moves: Vec<_> = self.moves_since(changed).collect();
        if !moves.iter().all(|moved| self.is_part_of_last_change(moved)) {
            return true;
        }
        let left_current = remembered
            .current
            .as_ref()
            .is_some_and(|(was, second)| *was != stage.deployment_id && *second >= changed);
        let updated = stage.updated.as_second();
        (left_current && moves.is_empty())
            || (updated > changed && !self.explains(updated, remembered))
    }

    fn moves_since(&self, second: i64) -> impl Iterator<Item = &Note<Fact>> {
        let moved = Fact::StageMoved {
            stage: self.stage.name.clone(),
        };
        let since = second.max(self.stage.created.as_second());
        self.context
            .notes
            .iter()
            .filter(move |note| note.fact == moved && note.second() >= since)
    }

    /// Terraform resets the stage to the deployment in its state in every apply.
    fn is_part_of_last_change(&self, moved: &Note<Fact>) -> bool {
        let changes = self
            .context
            .notes
            .iter()
            .filter(|note| matches!(note.fact, Fact::Changed { .. }));
        let mut last = changes.filter(|note| Some(note.second()) == self.history.changed_at());
        last.any(|change| {
            change.caller == moved.caller && moved.second() - change.second() <= SAME_RUN_SECONDS
        })
    }

    /// Notes the stage's `lastUpdatedDate` if our own move accounts for it.
    pub(super) fn note_own_update(&self, remembered: &mut StageMemory) {
        let updated = self.stage.updated;
        let ours = remembered.moved.is_some_and(|moved| {
            (-1..=OWN_CALL_SECONDS).contains(&(updated.as_second() - moved.as_second()))
        });
        let deployment = self.stage.deployment.as_ref();
        if ours && deployment.is_some_and(|d| d.own_definition().is_some()) {
            remembered.own_update = Some(updated);
        }
    }

    /// Whether a call that we know of accounts for the stage's `lastUpdatedDate`.
    fn explains(&self, updated: i64, remembered: &StageMemory) -> bool {
        remembered.own_update == Some(self.stage.updated)
            || self.context.notes.iter().any(|note| match &note.fact {
                Fact::StageMoved { stage } | Fact::StageTouched { stage } => {
                    *stage == self.stage.name && (note.second() - updated).abs() <= 1
                }
                _ => false,
            })
    }

    pub(super) fn how_to_stop_resets(&self, standing: Standing) -> Option<Next> {
        let changed = self
            .history
            .changed_at()
            .filter(|_| standing == Standing::Behind)?;
        self.moves_since(changed)
            .find(|moved| self.is_part_of_last_change(moved))?;
        Some(Next::advice(
            "Your tool also moves this stage, and will move it back. Give the stage `ignore_changes = [deployment_id]` \
             in Terraform, or `ignoreChanges: [\"deployment\"]` in Pulumi.",
        ))
    }
}
