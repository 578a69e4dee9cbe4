//! Does an event that came late show that our last write should not have been made?

use aftercare_rules::{LastRepair, Note, Second};

use super::case::tell;
use super::revert::{follows, imports};
use super::stage::{Rules, drop_what_was_reset};
use super::trail::Trail;
use super::{Context, Finding};
use crate::fact::{Fact, began};
use crate::hold::Hold;
use crate::model::{Api, How, StageMemory};
use crate::step::Step;

fn is_late(note: &Note<Fact>, repair: &LastRepair<Step>) -> bool {
    note.arrived > repair.observed && began(note) <= Second::of(repair.ended)
}

/// Puts our last move to the test again, with what is known now.
pub(super) fn stage(
    rules: &Rules<'_, '_>,
    trail: &Trail<'_>,
    memory: &StageMemory,
) -> Option<Finding> {
    let context = rules.context;
    let repair = context.last_repair(&rules.finding.resource)?;
    let mut heard = context.notes.iter().chain(context.unnamed);
    heard.find(|note| is_late(note, repair))?;
    let is_base = |step: &Step| matches!(step, Step::Move(moved) if moved.to == trail.base.id);
    repair.steps.iter().find(|step| is_base(step))?;
    let mut sightings = memory.sightings.iter();
    let ours = sightings.rfind(|seen| seen.how == How::Ours && seen.id == trail.base.id)?;

    let before = Trail::of(context.notes, rules.api, rules.stage, memory, Some(ours))?;
    let compare = |position| (rules.evidence).with(&rules.served(&before, position, memory));
    let mut differences = compare(&before.base);
    if let Some(position) = &before.reset_to {
        drop_what_was_reset(&mut differences, &compare(position));
    }
    let mut faults = rules
        .test(&before, &differences, &Default::default())
        .faults;
    faults.retain(|fault| {
        // These are the holds that an event can bring. The others come of what is missing.
        let is_told = matches!(
            fault.hold,
            Hold::RolledBack | Hold::ChangeFailed | Hold::ConsoleChange | Hold::StagedRollout
        );
        let was_lifted = repair.by_hand && fault.hold.yields_to_a_person()
            || repair
                .overrides
                .iter()
                .any(|named| *named == fault.hold.reason());
        is_told && !was_lifted && fault.seen <= trail.base.created
    });
    let hold = faults.iter().map(|fault| fault.hold).min()?;
    let what = tell("Our deployment went on to", hold, &faults).0;
    Some(context.overtaken(&rules.finding, repair, &what))
}

/// Someone set the policy after the import that we restored it from, and before we did.
pub(super) fn policy(context: &Context<'_>, api: &Api, whole: &Finding) -> Option<Finding> {
    let repair = context.last_repair(context.name)?;
    let written = repair.steps.iter().find_map(|step| match step {
        Step::SetPolicy(set) if set.meaning == api.policy_meaning => Some(set),
        _ => None,
    })?;
    let import = imports(context.notes).find(|note| Some(note.second()) == written.restores)?;
    let late = context.notes.iter().find(|note| {
        let is_other = match &note.fact {
            Fact::PolicySet { policy } => !follows(note, import) && *policy != written.meaning,
            Fact::Imported { policy, .. } => policy.is_some() && *policy != written.meaning,
            fact => *fact == Fact::PolicyRemoved,
        };
        is_other && note.time > import.time && is_late(note, repair)
    })?;
    let what = format!(
        "Someone set the resource policy at {}, before we restored it.",
        late.time
    );
    Some(context.overtaken(whole, repair, &what))
}
