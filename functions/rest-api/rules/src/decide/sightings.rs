//! The deployments that we saw a stage on, and whether events account for them.

use aftercare_rules::{Note, Second};

use crate::fact::Fact;
use crate::model::{Api, How, Sighting, Stage, StageMemory};
use crate::step::OWN_CALL_SECONDS;

const SIGHTINGS_KEPT: usize = 12;

pub(super) fn found(api: &Api, stage: &Stage) -> Option<Sighting> {
    let deployment = api.deployments.get(&stage.deployment_id)?;
    let is_ours = deployment.own_definition().is_some();
    // After the move's event, which may be stamped a second late.
    let at = Second::of(stage.updated) + i64::from(!is_ours);
    let how = if is_ours { How::Ours } else { How::Found };
    Some(Sighting::new(at, &deployment.id, deployment.created, how))
}

/// Whether an event accounts for a `lastUpdatedDate`.
pub(super) fn is_explained(notes: &[Note<Fact>], stage: &Stage, updated: Second) -> bool {
    notes.iter().any(|note| match &note.fact {
        Fact::StageMoved { stage: name, .. }
        | Fact::CanarySet { stage: name, .. }
        | Fact::CanaryRemoved { stage: name }
        | Fact::StageTouched { stage: name } => {
            *name == stage.name && note.second().ties_with(updated)
        }
        _ => false,
    })
}

/// When the deployments were made that we found a stage on, with no event of them or of the move.
pub(super) fn unheard(
    notes: &[Note<Fact>],
    name: &str,
    memory: &StageMemory,
) -> impl Iterator<Item = Second> {
    let is_heard = move |seen: &Sighting| {
        let is_it = |id: &Option<String>, note: &Note<Fact>, second| match id {
            Some(id) => *id == seen.id,
            None => note.second().ties_with(second),
        };
        let is_made = |note: &Note<Fact>| matches!(&note.fact, Fact::Deployed { id } if is_it(id, note, seen.created));
        // A later return to that deployment does not say who put it there first.
        let is_moved = |note: &Note<Fact>| {
            matches!(&note.fact, Fact::StageMoved { stage, to } if stage == name && is_it(to, note, seen.at))
                && note.second().may_precede(seen.at)
        };
        notes.iter().any(is_made) && notes.iter().any(is_moved)
    };
    let sightings = memory.sightings.iter();
    let unheard = sightings.filter(move |seen| seen.how == How::Found && !is_heard(seen));
    unheard.map(|seen| seen.created)
}

fn was_last_on(memory: &StageMemory, id: &str) -> bool {
    let mut positions = memory.sightings.iter();
    let last = positions.rfind(|seen| matches!(seen.how, How::Found | How::Ours));
    last.is_some_and(|last| last.id == id)
}

/// Keeps what the stage shows now, since its events may be lost or dropped.
pub(super) fn remember(notes: &[Note<Fact>], api: &Api, stage: &Stage, memory: &mut StageMemory) {
    let Some(found) = found(api, stage) else {
        return;
    };
    let updated = Second::of(stage.updated);
    let is_explained = is_explained(notes, stage, updated);
    let is_news = std::mem::replace(&mut memory.updated, stage.updated) != stage.updated;
    let has_moved = !was_last_on(memory, &found.id);
    // A move of ours with no answer counts if the stage was updated since, and no event says why,
    // or if someone may have rolled it back.
    let was_made = |ours: &mut Sighting| {
        let went_back = has_moved && found.created <= ours.created;
        ours.id == found.id || is_news && updated >= ours.at && (!is_explained || went_back)
    };
    let made = memory.moving.take_if(was_made);
    memory.sightings.extend(made.map(|ours| Sighting {
        is_presumed: ours.id != found.id,
        ..ours
    }));
    let is_ours = memory.sightings.iter().any(|seen| {
        matches!(seen.how, How::Ours | How::Kept)
            && seen.id == found.id
            && (-1..=OWN_CALL_SECONDS).contains(&(updated - seen.at))
    });

    let sighting = |id: &str, how| {
        let created = api.deployments.get(id)?.created;
        Some(Sighting::new(updated, id, created, how))
    };
    let canary = stage
        .canary
        .as_ref()
        .and_then(|id| sighting(id, How::Tried));
    // It may have been on a newer deployment and come back, with both events lost.
    let is_served = |id: &str| api.stages.iter().any(|stage| stage.deployment_id == id);
    let newer = (api.deployments.values())
        .filter(|other| found.created < other.created && other.created <= updated)
        .filter(|other| is_news && !is_explained && !is_ours && !is_served(&other.id))
        .max_by_key(|other| other.created);
    let suspected = newer.and_then(|newer| sighting(&newer.id, How::Suspected));
    for new in canary.into_iter().chain(suspected) {
        let is_known = |seen: &Sighting| seen.id == new.id && seen.how == new.how;
        if !memory.sightings.iter().any(is_known) {
            memory.sightings.push(new);
        }
    }
    if !was_last_on(memory, &found.id) {
        memory.sightings.push(found);
    }

    for seen in &mut memory.sightings {
        if let Some(known) = api.deployments.get(&seen.id) {
            seen.created = known.created;
        }
    }
    while memory.sightings.len() > SIGHTINGS_KEPT {
        // The newest deployment that it ever had bounds what was withdrawn.
        let newest = memory
            .sightings
            .iter()
            .skip(1)
            .map(|seen| seen.created)
            .max();
        let keeps_first = Some(memory.sightings[0].created) > newest;
        memory.sightings.remove(usize::from(keeps_first));
    }
}
