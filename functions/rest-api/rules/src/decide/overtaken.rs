//! Does an event that came late show that our last write should not have been made?

use aftercare_rules::reason::OVERTAKEN;
use aftercare_rules::{LastRepair, Note, Second};

use super::case::tell;
use super::difference::Difference;
use super::proof::Fault;
use super::revert::follows;
use super::stage::Rules;
use super::trail::Trail;
use super::{Context, Finding};
use crate::fact::{Fact, began, imports};
use crate::hold::Hold;
use crate::model::{Api, How, Sighting, StageMemory};
use crate::parts::Part;
use crate::step::{OWN_CALL_SECONDS, Step};

/// The other holds come of what is missing.
const BROUGHT_BY_EVENTS: [Hold; 5] = [
    Hold::RolledBack,
    Hold::ChangeFailed,
    Hold::ConsoleChange,
    Hold::StagedRollout,
    Hold::RouteRemoved,
];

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
    let is_base = |step: &Step| matches!(step, Step::Move(moved) if moved.to == trail.base.id);
    repair.steps.iter().find(|step| is_base(step))?;
    let mut sightings = memory.sightings.iter();
    let ours = sightings.rfind(|seen| seen.how == How::Ours && seen.id == trail.base.id)?;

    let mut faults = faults_of_move(rules, memory, ours, |note| is_late(note, repair), |_| true);
    faults.retain(|fault| {
        let is_named = |named: &String| *named == fault.hold.reason();
        !(repair.by_hand && fault.hold.yields_to_a_person()
            || repair.overrides.iter().any(is_named))
    });
    let hold = faults.iter().map(|fault| fault.hold).min()?;
    let what = tell("Our deployment went on to", hold, &faults).0;
    Some(context.overtaken(&rules.finding, repair, &what))
}

/// Notes the holds that a person lifts now, since the engine keeps only the last repair.
pub(super) fn remember_lifted(rules: &Rules<'_, '_>, memory: &mut StageMemory) {
    let (context, resource) = (rules.context, &rules.finding.resource);
    for hold in BROUGHT_BY_EVENTS {
        let mut reasons = [OVERTAKEN, hold.reason()].into_iter();
        if reasons.any(|reason| context.overrides(resource, reason))
            || context.names(resource) && hold.yields_to_a_person()
        {
            memory.lifted.insert(hold, Second::of(context.now));
        }
    }
}

/// What a stage `lacks` since a reset, and had only by an earlier move of ours that a late event overtook.
pub(super) fn reset_parts(
    rules: &Rules<'_, '_>,
    trail: &Trail<'_>,
    memory: &StageMemory,
    lacks: &[Difference<'_>],
) -> Vec<Fault> {
    let releases = rules
        .context
        .notes
        .iter()
        .filter_map(|note| match &note.fact {
            Fact::StageMoved { stage, to } if *stage == rules.stage.name => {
                let is_reset = trail.resets.iter().any(|reset| reset.event == note.event);
                rules
                    .api
                    .deployments
                    .get(to.as_ref()?)
                    .filter(|_| !is_reset)
            }
            _ => None,
        });
    let released = releases.map(|deployment| deployment.created).max();
    let is_unanswered = |seen: &&Sighting| {
        seen.how == How::Ours && seen.id != trail.base.id && released < Some(seen.created)
    };
    let retest = |ours: &Sighting| {
        let ended = ours.answered.unwrap_or(ours.at + OWN_CALL_SECONDS);
        let is_late = |note: &Note<Fact>| {
            Second::of(note.arrived) >= ours.at && began(note).may_precede(ended)
        };
        let is_lacked = |part: &Part| lacks.iter().any(|lack| lack.part == *part);
        let mut faults = faults_of_move(rules, memory, ours, is_late, is_lacked);
        faults.retain(|fault| memory.lifted.get(&fault.hold) < Some(&ours.at));
        faults
    };
    let moves = memory.sightings.iter().filter(is_unanswered);
    moves.flat_map(retest).collect()
}

/// The holds that late events bring against a move of ours, in the parts that count.
fn faults_of_move(
    rules: &Rules<'_, '_>,
    memory: &StageMemory,
    ours: &Sighting,
    is_late: impl Fn(&Note<Fact>) -> bool,
    counts: impl Fn(&Part) -> bool,
) -> Vec<Fault> {
    let context = rules.context;
    let heard = context.notes.iter().chain(context.unnamed);
    let late = Vec::from_iter(heard.filter(|note| is_late(note)));
    let trail = |_| Trail::of(context.notes, rules.api, rules.stage, memory, Some(ours));
    let Some(before) = late.first().and_then(trail) else {
        return Vec::new();
    };
    let compare = |position| (rules.evidence).with(&rules.served(&before, position, memory));
    let mut differences = compare(&before.base);
    if let Some(position) = &before.reset_to {
        let lacks = compare(position);
        (rules.evidence).after_a_reset(&mut differences, &lacks, before.base.created);
    }
    let is_overwrite = |fact: &Fact| matches!(fact, Fact::Imported { overwrite, .. } if *overwrite);
    let is_told = |hold: Hold| {
        BROUGHT_BY_EVENTS.contains(&hold)
            && (hold != Hold::RouteRemoved || late.iter().any(|note| is_overwrite(&note.fact)))
    };
    differences.retain(|difference| counts(&difference.part));
    let mut proof = rules.test(&before, &differences, &Default::default());
    (proof.faults).retain(|fault| is_told(fault.hold) && fault.seen <= ours.created);
    proof.faults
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
