//! Compares one stage with its API, and puts the parts that it lacks to the test.

use std::collections::BTreeSet;

use aftercare_rules::{Note, Second, Verdict};

use super::case::Case;
use super::compare::Comparison;
use super::difference::Difference;
use super::frame::Served;
use super::policy::Judgement;
use super::proof::{Proof, Test};
use super::trail::{Position, Trail};
use super::{Context, Finding, behind, losses, overtaken};
use crate::fact::{Fact, began};
use crate::hold::Hold;
use crate::model::{Api, Deployment, Memory, Stage, StageMemory};

pub(super) struct Rules<'r, 'a> {
    pub(super) context: &'r Context<'a>,
    pub(super) api: &'r Api,
    pub(super) stage: &'r Stage,
    pub(super) evidence: &'r Comparison<'r, 'a>,
    /// The digest of the live definition.
    pub(super) definition: &'r str,
    pub(super) policy: &'r Judgement,
    pub(super) finding: Finding,
}

/// What the rules made of a stage.
pub(super) struct Decision {
    pub(super) finding: Finding,
    /// About harm that has been deployed to it, whether it is behind or not.
    pub(super) losses: Vec<Finding>,
    pub(super) lacks_our_policy: bool,
}

impl<'a> Rules<'_, 'a> {
    pub(super) fn decide(
        &self,
        trail: &Trail<'_>,
        memory: &Memory,
        own: &mut StageMemory,
    ) -> Decision {
        // Remembered, since our own move of the other stage takes the evidence away.
        if self.was_left_behind(&trail.base) {
            own.left_behind = Some(trail.base.id.clone());
        }
        let mut differences = self.evidence.with(&self.served(trail, &trail.base, own));
        if let Some(look) = self
            .evidence
            .looks
            .all
            .last()
            .filter(|_| differences.is_empty())
        {
            own.complete = Some((trail.base.id.clone(), look.began));
        }

        // After a reset it lacks what it had before, too.
        let position = self.deployment().map(|deployment| Position {
            id: deployment.id.clone(),
            created: deployment.created,
        });
        let reset = position.filter(|position| position.id != trail.base.id);
        let since_reset =
            reset.map(|position| self.evidence.with(&self.served(trail, &position, own)));
        if let Some(lacks) = &since_reset {
            (self.evidence).after_a_reset(&mut differences, lacks, trail.base.created);
        }
        let mut proof = self.test(trail, &differences, &own.holds);
        let undone = since_reset.iter();
        let undone = undone.flat_map(|lacks| overtaken::reset_parts(self, trail, own, lacks));
        proof.faults.extend(undone);
        overtaken::remember_lifted(self, own);
        let was_held = !own.holds.is_empty();
        own.holds = proof.faults.iter().map(|fault| fault.hold).collect();
        let lacks = since_reset.as_ref().unwrap_or(&differences);
        let is_forgotten = |lack: &Difference<'_>| lack.edits.iter().any(|edit| edit.is_forgotten);
        let is_behind = self.policy.writes()
            || (lacks.iter()).any(|lack| {
                lack.is_sure || since_reset.is_some() || was_held && is_forgotten(lack)
            });
        if !is_behind {
            own.holds.clear();
        }
        let mut edits = lacks.iter().flat_map(|lack| &lack.edits);
        let lacks_our_policy = self.policy.writes() || edits.any(|edit| edit.is_own_write);

        let has_accepted_a_loss = losses::remember(self, lacks, own);
        let has_a_call = |it: &Difference<'a>| {
            it.edits.iter().any(|edit| {
                !edit.calls.is_empty()
                    || edit.is_forgotten
                    || self.evidence.remade(it, edit).is_some()
            })
        };
        let case = Case {
            rules: self,
            has_accepted_a_loss,
            trail,
            lacks,
            proof: &proof,
            is_behind,
            is_prompted: lacks_our_policy
                || since_reset.is_some()
                || differences.iter().any(has_a_call),
        };
        let finding = overtaken::stage(self, trail, own);
        let mut finding = finding.unwrap_or_else(|| case.finding(memory, own));
        if finding.verdict != Verdict::Healthy {
            finding.evidence = Some(behind::stage(self, lacks, trail.base.created));
            finding.advances = lacks.iter().any(|lack| !lack.part.is_policy());
        }
        Decision {
            finding,
            losses: losses::findings(self, own),
            lacks_our_policy,
        }
    }

    pub(super) fn served<'s>(
        &'s self,
        trail: &Trail<'_>,
        position: &Position,
        memory: &StageMemory,
    ) -> Served<'s> {
        let deployment = self.api.deployments.get(&position.id);
        let complete = memory.complete.as_ref();
        let made = Fact::Deployed {
            id: Some(position.id.clone()),
        };
        let event = self.context.notes.iter().find(|note| note.fact == made);
        let newer = trail.withdrawal.as_ref().map(|it| it.until());
        Served {
            created: position.created,
            heard: event.map(Note::second),
            own: deployment.and_then(Deployment::own_definition),
            summary: deployment.and_then(|deployment| deployment.routes.as_ref()),
            export: self.evidence.exports.get(&position.id),
            complete_at: complete.filter(|(id, _)| *id == position.id).map(|at| at.1),
            lacks_unseen: memory.left_behind.as_ref() == Some(&position.id)
                || newer.is_some_and(|until| {
                    until.follows(position.created) && !self.evidence.looks.saw_change_by(until)
                }),
            was_returned_to: trail.withdrawal.is_some(),
            was_outdone: newer > Some(position.created),
        }
    }

    /// Whether a later run deployed another stage before we began to listen, as a roll-out does.
    fn was_left_behind(&self, position: &Position) -> bool {
        let Comparison { notes, looks, .. } = self.evidence;
        let gap = self.context.run_gap();
        let is_heard = |second: Second| notes.iter().any(|note| began(note).may_precede(second));
        let stages = self.api.stages.iter();
        let mut served = stages.filter_map(|stage| self.api.deployments.get(&stage.deployment_id));
        served.any(|other| {
            other.created > position.created + gap
                && looks.last_before(other.created).is_none()
                && !is_heard(other.created)
        })
    }

    pub(super) fn test(
        &self,
        trail: &Trail<'_>,
        differences: &[Difference<'a>],
        earlier_holds: &BTreeSet<Hold>,
    ) -> Proof {
        let test = Test {
            evidence: self.evidence,
            stage: &self.stage.name,
            deployed: trail.base.created,
            withdrawal: trail.withdrawal.as_ref(),
            earlier_holds,
        };
        test.of(differences)
    }

    pub(super) fn deployment(&self) -> Option<&Deployment> {
        self.api.deployments.get(&self.stage.deployment_id)
    }
}
