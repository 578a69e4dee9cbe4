//! A person takes a stage back: by `undo` to where it was, or by `rollback` to any deployment.
//!
//! The move is remembered like any other, so the stage's trail holds it from then on.

use std::collections::BTreeSet;

use aftercare_rules::reason::{ROLLBACK, UNDO};
use aftercare_rules::{DesiredContent, Reason, Undone};

use super::{Context, Finding, Trail, case, last_write};
use crate::looks::NOTHING;
use crate::model::{Api, Deployment, How, Memory, Stage};
use crate::step::{Move, OWN_CALL_SECONDS, Step};

/// The stage that was asked about.
fn named<'a>(context: &Context<'_>, api: &'a Api) -> Option<&'a Stage> {
    let (_, name) = context.manual?.resource.split_once('/')?;
    api.stages.iter().find(|stage| stage.name == name)
}

fn last_move(undone: &[Undone<Step>]) -> Option<(&Move, &Undone<Step>)> {
    undone.iter().rev().find_map(|undone| match &undone.step {
        Step::Move(moved) => Some((moved, undone)),
        _ => None,
    })
}

/// The deployments between which a stage is to go back.
pub fn deployments_concerned(context: &Context<'_>, api: &Api) -> BTreeSet<String> {
    let to = match context.desired {
        Some(DesiredContent::Rollback { to, .. }) => Some(to),
        Some(DesiredContent::Undo(undone)) => last_move(undone).map(|(moved, _)| &moved.from),
        _ => None,
    };
    let both = named(context, api).zip(to);
    let both = both
        .into_iter()
        .flat_map(|(stage, to)| [&stage.deployment_id, to]);
    both.filter(|id| !id.is_empty()).cloned().collect()
}

pub(super) struct Rules<'r> {
    pub(super) context: &'r Context<'r>,
    pub(super) api: &'r Api,
    pub(super) memory: &'r Memory,
    pub(super) stage: &'r Stage,
    pub(super) finding: Finding,
}

impl Rules<'_> {
    pub(super) fn decide(&self, desired: &DesiredContent<Step>) -> Finding {
        let is_named = self.context.is_manual(&self.finding.resource);
        match desired {
            DesiredContent::Rollback { to, .. } if is_named => {
                self.go_back(to, ROLLBACK, &format!("You asked for deployment {to}."))
            }
            DesiredContent::Undo(undone) if is_named => self.undo(undone),
            _ => self.finding.healthy("It stays where it is."),
        }
    }

    fn undo(&self, undone: &[Undone<Step>]) -> Finding {
        let stage = self.stage;
        let Some((Move { from, to, .. }, undone)) = last_move(undone) else {
            return self.finding.healthy("That repair did not move this stage.");
        };
        if stage.deployment_id != *from && (stage.deployment_id != *to || stage.created > undone.at)
        {
            return self.changed_since("The stage has been moved or created again since.");
        }
        self.go_back(from, UNDO, "You asked to undo a redeployment.")
    }

    fn changed_since(&self, summary: &str) -> Finding {
        self.context.changed_since(&self.finding, summary)
    }

    fn go_back(&self, to: &str, reason: Reason, summary: &str) -> Finding {
        let (stage, finding) = (self.stage, &self.finding);
        let stays = stage.deployment_id == to;
        if stays && !self.was_reset() && (reason == UNDO || self.was_chosen_last()) {
            return finding.healthy(format!("The stage is on deployment {to}."));
        }
        let Some(wanted) = self.api.deployments.get(to) else {
            return self.changed_since(&format!("Deployment {to} has been deleted."));
        };
        if stage.canary.is_some() {
            return case::canary(finding);
        }
        let back = Move {
            stage: stage.name.clone(),
            from: stage.deployment_id.clone(),
            to: to.into(),
            is_repair: false,
        };
        let repair = finding.repair(vec![Step::Move(back)], reason, summary);
        match self.api.deployments.get(&stage.deployment_id) {
            Some(served) if !stays => repair.changing(
                outline(served),
                outline(wanted) + &self.seen_to_differ(served, wanted),
            ),
            _ => repair,
        }
    }

    /// A tool's reset is no choice, and the next change would lift it.
    fn was_reset(&self) -> bool {
        let remembered = self.memory.stages.get(&self.stage.name);
        let trail = |it| Trail::of(self.context.notes, self.api, self.stage, it, None);
        remembered
            .and_then(trail)
            .is_some_and(|it| it.reset.is_some())
    }

    /// Whether we put or kept the stage where it is, with no change to the API since.
    fn was_chosen_last(&self) -> bool {
        let changed = last_write(self.context, self.memory);
        let remembered = self.memory.stages.get(&self.stage.name).into_iter();
        let mut sightings = remembered.flat_map(|stage| &stage.sightings);
        sightings.any(|seen| {
            matches!(seen.how, How::Ours | How::Kept)
                // A repair may have overwritten a change that came while it was under way.
                && (seen.from.is_none() || changed.is_none_or(|it| it + OWN_CALL_SECONDS < seen.at))
                && seen.id == self.stage.deployment_id
                && changed.is_none_or(|changed| changed.may_precede(seen.at))
        })
    }

    /// A summary shows only routes. Our own looks may have seen more.
    fn seen_to_differ(&self, served: &Deployment, wanted: &Deployment) -> String {
        let looks = &self.memory.looks;
        let look_at = |deployment: &Deployment| {
            let mut all = looks.all.iter();
            match deployment.own_definition() {
                Some(_) => all.rposition(|look| look.began <= deployment.created),
                None => all.position(|look| look.began > deployment.created),
            }
        };
        let caveat = "(AWS shows no more of a deployment, so other parts may differ too)\n";
        let Some((served, wanted)) = look_at(served).zip(look_at(wanted)) else {
            return caveat.into();
        };
        let differ = looks
            .parts()
            .filter(|part| looks.at(part, served) != looks.at(part, wanted));
        let lines = BTreeSet::from_iter(differ.map(|part| {
            let is_absent = looks.at(part, wanted) == NOTHING;
            let how = if is_absent {
                "none, as it had none then"
            } else {
                "as it was then"
            };
            format!("{}: {how}\n", part.label())
        }));
        String::from_iter(lines) + caveat
    }
}

fn outline(deployment: &Deployment) -> String {
    let routes = deployment.routes.iter().flatten();
    let routes = routes.map(|(route, (authorization, needs_key))| {
        let key = if *needs_key { ", API key" } else { "" };
        format!("{} (authorization {authorization}{key})\n", route.label())
    });
    format!("Deployment {}\n", deployment.id) + &String::from_iter(routes)
}
