//! Where a stage has been, and so what was withdrawn from it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use aftercare_rules::{Family, Note, Second};

use super::sightings::{found, is_explained};
use crate::fact::Fact;
use crate::model::{Api, Deployment, How, Sighting, Stage, StageMemory};
use crate::step::OWN_CALL_SECONDS;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Position {
    pub(crate) id: String,
    pub(crate) created: Second,
}

#[derive(Debug, Clone)]
pub(super) struct Withdrawal {
    /// When each withdrawn deployment was made.
    pub(super) releases: Vec<Second>,
    /// When the stage last went back.
    pub(super) at: Second,
    /// A tool took it back, which may have been a reset to a state that we never saw.
    pub(super) by_tool: bool,
}

impl Withdrawal {
    /// What was changed up to this second, and the stage now lacks, has been withdrawn.
    pub(super) fn until(&self) -> Second {
        self.releases.iter().copied().max().unwrap_or_default()
    }
}

pub(crate) struct Trail<'a> {
    /// Where the stage would be, had no tool put it back on the deployment in its state.
    pub(crate) base: Position,
    pub(super) withdrawal: Option<Withdrawal>,
    /// The reset that took the stage off `base`.
    pub(super) reset: Option<&'a Note<Fact>>,
    /// Where that reset put it.
    pub(super) reset_to: Option<Position>,
    /// Every move that was a reset, and so no deployment to this stage.
    pub(super) resets: Vec<&'a Note<Fact>>,
}

struct Step<'a> {
    at: Second,
    to: Position,
    how: How,
    call: Option<&'a Note<Fact>>,
}

impl<'a> Trail<'a> {
    /// The trail up to now, or as it was `before` a move of ours. `None` for a stage never deployed.
    pub(crate) fn of(
        notes: &'a [Note<Fact>],
        api: &Api,
        stage: &Stage,
        remembered: &StageMemory,
        before: Option<&Sighting>,
    ) -> Option<Self> {
        let mut steps = steps(notes, api, stage, remembered);
        match before {
            Some(ours) => {
                steps.retain(|step| step.at.may_precede(ours.at) && step.to.id != ours.id)
            }
            None => steps.extend(found(api, stage).map(|found| step(api, &found))),
        }

        let mut moves = BTreeMap::<_, usize>::new();
        for step in steps
            .iter()
            .filter(|it| it.call.is_some() && it.how == How::Found)
        {
            *moves.entry(step.to.id.clone()).or_default() += 1;
        }
        let (mut base, mut left): (Option<Position>, Vec<Position>) = (None, Vec::new());
        let mut on: Option<String> = None;
        // The deployment in each tool's state. `Unknown` has one that we found the stage on.
        let mut in_state = BTreeMap::new();
        let (mut reset, mut resets, mut went_back) = (None, Vec::new(), Second::default());
        let (mut by_tool, mut reset_to, mut tried) = (false, None, None);
        let (mut last_release, mut confirmed) = (None, None);
        for Step { at, to, how, call } in steps {
            let release = last_release.take();
            if matches!(how, How::Tried | How::Suspected) {
                // A canary is measured against what the stage really had, also after a reset.
                if let Some(real) =
                    reset_to.take_if(|_| how == How::Tried && reset.take().is_some())
                {
                    left.extend(base.replace(real));
                }
                // A promotion is a move, though it leaves the canary's deployment where it is.
                on = on.filter(|on| *on != to.id).or(Some(String::new()));
                tried = Some(to.id.clone()).filter(|_| how == How::Tried);
                left.push(to);
                (went_back, by_tool) = (at, false);
                continue;
            }
            let stays = on.as_ref().map(|on| *on == to.id);
            let was_on = on.replace(to.id.clone());
            let is_asked_for = call.is_some() || how == How::Kept;
            // Only a person has us go to another's deployment, even if a reset got there first.
            let made_by_another = |made: &Deployment| made.own_definition().is_none();
            let is_undo =
                how == How::Ours && api.deployments.get(&to.id).is_some_and(made_by_another);
            if !is_asked_for && stays == Some(true) && !(is_undo && reset.is_some()) {
                continue;
            }
            let is_tool = call.is_some_and(|call| call.caller.family.is_tool());
            let family = call.map_or(Family::Unknown, |call| call.caller.family);
            // A tool releases a deployment once. Its return is a reset, however soon.
            let is_return = is_tool && in_state.get(&family) == Some(&to.id);
            let is_new = !is_return && call.is_some_and(|call| deploys(notes, call, &to.id));
            let goes_back = base.as_ref().is_none_or(|base| to.created <= base.created);
            let is_in_state = match in_state.get(&family) {
                Some(id) => *id == to.id,
                None => base.is_none() || in_state.values().any(|id| *id == to.id),
            };
            if is_tool && !is_new && goes_back && is_in_state {
                resets.extend(call);
                in_state.insert(family, to.id.clone());
                // A deployment that the stage may never have had vouches for nothing.
                base = confirmed.take().or(base);
                reset = call.filter(|_| base.as_ref().is_some_and(|base| base.id != to.id));
                reset_to = Some(to.clone());
                base.get_or_insert(to);
                continue;
            }
            // After a rollback, a reset goes forward. It is no roll-out, and decides nothing.
            if is_tool && !is_new && is_in_state {
                resets.extend(call);
                let (id, created) = (String::new(), went_back);
                left.push(Position { id, created });
            }
            // Whoever asks for the deployment that is there, or may be, does not want a newer one.
            if is_asked_for && !is_tool && !is_new && stays != Some(false) {
                let id = String::new();
                left.push(Position { id, created: at });
            }
            if is_tool {
                in_state.insert(family, to.id.clone());
            } else if call.is_none() && how == How::Found {
                in_state = [(family, to.id.clone())].into();
            }
            reset = None;
            // A release withdraws nothing from another of its second, unless the stage returns to it.
            let is_promotion = tried.as_ref() == Some(&to.id);
            let is_release = (is_new || is_promotion) && moves.get(&to.id) == Some(&1);
            base.take_if(|base| is_release && base.created == to.created);
            // Nobody has withdrawn a release that our repair overwrote unseen.
            let is_blind = release.is_some_and(|(released, over): (Second, String)| {
                let mut ours = remembered.sightings.iter().filter(|it| it.id == to.id);
                how == How::Ours && ours.any(|it| overwrote(it, &over, released..=at))
            });
            if is_blind {
                base = None;
            } else if goes_back {
                // Our step is dated at its start, and is the last word until its answer.
                let mut ours = remembered
                    .sightings
                    .iter()
                    .filter(|it| call.is_none() && it.at == at && it.from.is_none());
                let answered = ours.find_map(|it| it.answered);
                (went_back, by_tool) = (answered.unwrap_or(at), is_tool);
            }
            last_release = was_on
                .filter(|_| call.is_some() && !goes_back)
                .map(|over| (at, over));
            let is_presumed = |it: &Sighting| it.is_presumed && (it.at, &it.id) == (at, &to.id);
            confirmed = (confirmed.or(base.clone()))
                .filter(|_| !goes_back && remembered.sightings.iter().any(is_presumed));
            left.extend(base.replace(to));
        }
        let base = base?;
        left.retain(|left| left.id != base.id && left.created >= base.created);
        let releases = Vec::from_iter(left.iter().map(|left| left.created));
        let canary_removed = notes.iter().rfind(
            |note| matches!(&note.fact, Fact::CanaryRemoved { stage: name } if *name == stage.name),
        );
        let at = canary_removed.map_or(went_back, |note| went_back.max(note.second()));
        Some(Self {
            withdrawal: (!releases.is_empty()).then_some(Withdrawal {
                releases,
                at,
                by_tool,
            }),
            base,
            reset,
            reset_to: reset.and(reset_to),
            resets,
        })
    }
}

/// Whether `ours` was on its way `meanwhile`, when a release took the stage off `over`. That is where
/// we had seen it or, since our step is dated at its start, where we put it.
fn overwrote(ours: &Sighting, over: &str, meanwhile: RangeInclusive<Second>) -> bool {
    ours.from.as_ref().is_some_and(|seen| {
        (seen == over || ours.id == over)
            && *meanwhile.start() >= ours.at - OWN_CALL_SECONDS
            && meanwhile
                .end()
                .may_precede(ours.answered.unwrap_or(ours.at))
    })
}

/// Whether the caller of a move had just made the deployment that it moved to.
fn deploys(notes: &[Note<Fact>], moved: &Note<Fact>, id: &str) -> bool {
    notes.iter().any(|note| match &note.fact {
        Fact::Deployed { id: made } if note.caller == moved.caller => {
            note.event == moved.event
                || made.as_deref() == Some(id) && moved.second() - note.second() <= OWN_CALL_SECONDS
        }
        _ => false,
    })
}

/// Events and sightings in one order. Within a second, the order that goes back is assumed,
/// unless the stage shows which move was its last.
fn steps<'a>(
    notes: &'a [Note<Fact>],
    api: &Api,
    stage: &Stage,
    remembered: &StageMemory,
) -> Vec<Step<'a>> {
    let sightings = remembered.sightings.iter();
    // Once a move's event has come, it says better when that was.
    let has_event = |seen: &Sighting| {
        let moved = Fact::StageMoved {
            stage: stage.name.clone(),
            to: Some(seen.id.clone()),
        };
        notes
            .iter()
            .any(|note| note.fact == moved && note.second().ties_with(seen.at))
    };
    let created = |id: &str| {
        remembered
            .sightings
            .iter()
            .find(|seen| seen.id == id)
            .map(|seen| seen.created)
    };
    let sightings = sightings.filter(|seen| {
        remembered.created == stage.created
            && match seen.how {
                How::Suspected => !is_explained(notes, stage, seen.at),
                How::Found => !has_event(seen),
                _ => true,
            }
    });
    let mut steps: Vec<_> = sightings.map(|seen| step(api, seen)).collect();
    for note in notes {
        let (name, to, how) = match &note.fact {
            Fact::StageMoved { stage, to } => (stage, to, How::Found),
            Fact::CanarySet { stage, to } => (stage, to, How::Tried),
            _ => continue,
        };
        if *name != stage.name || note.second() < Second::of(stage.created) {
            continue;
        }
        let is_last = how == How::Found && note.second() >= Second::of(stage.updated);
        let id = to.clone().or(is_last.then(|| stage.deployment_id.clone()));
        let id = id.unwrap_or_else(|| note.event.clone());
        let made = Fact::Deployed {
            id: Some(id.clone()),
        };
        let created = (api.deployments.get(&id).map(|known| known.created))
            .or_else(|| created(&id))
            .or_else(|| Some(steps.iter().find(|step| step.to.id == id)?.to.created))
            .unwrap_or_else(|| {
                // One that we know nothing of was made by the time of the move.
                let told = notes.iter().find(|note| note.fact == made).unwrap_or(note);
                // An event that is stamped after the stage's last update is a second late.
                told.second() - i64::from(told.second() == Second::of(stage.updated) + 1)
            });
        steps.push(Step {
            at: note.second(),
            to: Position { id, created },
            how,
            call: Some(note),
        });
    }
    let canaries = steps.iter().filter(|step| step.how == How::Tried);
    let canaries = Vec::from_iter(canaries.map(|step| (step.at, step.to.id.clone())));
    // A tool goes back to its release only if the stage has left it.
    let was_left = |step: &&Step<'_>| {
        let release = step.call.filter(|call| call.caller.family.is_tool());
        release.is_some_and(|release| {
            let returns = |it: &Step<'_>| {
                let tool = it.call.map(|call| call.caller.family);
                it.at > step.at
                    && it.how == How::Found
                    && it.to == step.to
                    && tool == Some(release.caller.family)
            };
            steps.iter().any(returns) && deploys(notes, release, &step.to.id)
        })
    };
    let left = Vec::from_iter(steps.iter().filter(was_left).filter_map(|step| step.call));
    steps.sort_by_key(|step| {
        let is_move = step.how == How::Found;
        let is_latest = step.at >= Second::of(stage.updated);
        let is_last = is_move && is_latest && step.to.id == stage.deployment_id;
        let was_followed =
            step.how == How::Ours && !(is_latest && step.to.id == stage.deployment_id);
        // A canary comes after any move but its own promotion, since then it withdraws the most.
        let with_canary = canaries
            .contains(&(step.at, step.to.id.clone()))
            .then_some(is_move);
        let may_have_stayed = step.call.is_none_or(|call| !left.contains(&call));
        let within_second = (
            with_canary,
            is_last,
            Reverse(step.to.created),
            may_have_stayed,
        );
        (step.at, !was_followed, step.call.is_none(), within_second)
    });
    steps
}

fn step<'a>(api: &Api, seen: &Sighting) -> Step<'a> {
    let known = api.deployments.get(&seen.id);
    Step {
        at: seen.at,
        to: Position {
            id: seen.id.clone(),
            created: known.map_or(seen.created, |known| known.created),
        },
        how: seen.how,
        call: None,
    }
}
