//! What the users meant. They say so themselves as they act, and Aftercare never sees it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::Timestamp;

use super::facts::{POLICY, Parts, api, deployed_at, differences, live, served, stage_of};
use super::lookalikes::is_ordinary;
use crate::history::History;

#[derive(Clone)]
pub(crate) enum Intent {
    Run(Run),
    /// Someone deployed the stage, and so means it to serve this.
    Deploy(String, Parts),
    /// Someone gave the stage a release that another stage or its canary had.
    Promote(String, Parts, Parts),
    /// Someone took the stage from the first release back to the second.
    Withdraw(String, Parts, Parts),
}

/// One thing that a user did, from its first call to its last.
#[derive(Default, Clone)]
pub(crate) struct Run {
    pub(super) name: &'static str,
    pub(super) began: Timestamp,
    /// The stages that its edits are for. None, if it died or is unfinished.
    pub(super) stages: Vec<String>,
    /// What its author changed on purpose. No value is a removal.
    pub(super) edits: BTreeMap<String, Option<String>>,
    /// The routes that it changed call by call, as it found them. It answers only for its own calls.
    pub(super) built_on: Parts,
    /// What it put back as its author's code has it.
    pub(super) corrections: Parts,
    /// Every part that it left different, by accident too.
    pub(super) changed: BTreeSet<String>,
    /// When the run that it finishes began.
    pub(super) resumes: Option<Timestamp>,
    /// It finished, did no harm, and expects its edits on every stage.
    pub(super) is_ordinary: bool,
    /// Its provider patched the old policy over the new one.
    pub(super) reverts_policy: bool,
    /// Its import left out one of its own routes.
    pub(super) drops_route: bool,
}

/// What one stage is meant to serve.
#[derive(Default)]
pub(super) struct StageIntent {
    pub(super) parts: Parts,
    /// The parts whose live value an ordinary run made.
    pub(super) ordinary: BTreeSet<String>,
    /// The routes that still have something in them that was not meant for this stage.
    mixed: BTreeSet<String>,
    withdrawn: BTreeSet<(String, Option<String>)>,
    /// What was meant for each withdrawn part until then.
    before_withdrawal: BTreeMap<String, Option<String>>,
    /// The parts that a run has changed for other stages only, or for none.
    foreign: BTreeSet<String>,
    /// The parts that a run has edited for this stage since a user last deployed it or took it back.
    edited: BTreeSet<String>,
    pub(super) last_withdrawal: Timestamp,
}

impl StageIntent {
    /// Whoever chooses a release without a part that the stage once had seems to withdraw it, though
    /// a tool's reset took it first.
    fn give_up_what_was_reset(
        &mut self,
        history: &History,
        at: Timestamp,
        stage: &str,
        to: &Parts,
    ) {
        let chosen = deployed_at(history.state_at(at), stage);
        for write in history.writes.iter().filter(|write| write.call.time < at) {
            let (had, made) = match write.turn {
                // After a fault, we cannot tell whether the stage got it.
                Some(turn)
                    if history.turns[turn].faulted
                        && write.call.operation == "CreateDeployment"
                        && write.call.time > chosen =>
                {
                    (live(&write.after), write.call.time)
                }
                _ if api(&write.after).stages.contains_key(stage) => (
                    served(api(&write.after), stage),
                    deployed_at(&write.after, stage),
                ),
                _ => (Parts::new(), chosen),
            };
            self.ordinary.retain(|part| {
                had.get(part) == to.get(part)
                    || made <= chosen && had.get(part) != self.parts.get(part)
            });
        }
    }
}

#[derive(Default)]
pub(super) struct Meant {
    pub(super) stages: BTreeMap<String, StageIntent>,
    /// The policy that the API is meant to have.
    pub(super) policy: Option<String>,
}

impl Meant {
    /// All that the users and the operator had meant before `time`.
    pub(super) fn before(history: &History, time: Timestamp) -> Self {
        let operator = operators_intents(history);
        let mut intents = Vec::from_iter(history.intents.iter().chain(&operator));
        intents.sort_by_key(|(at, _)| *at);
        let mut meant = Self::default();
        for (at, intent) in intents.iter().take_while(|(at, _)| *at < time) {
            meant.add(history, *at, intent);
        }
        meant
    }

    fn add(&mut self, history: &History, at: Timestamp, intent: &Intent) {
        match intent {
            Intent::Run(run) => self.add_run(run, is_ordinary(history, at, run)),
            Intent::Deploy(stage, parts) => {
                let stage = self.stages.entry(stage.clone()).or_default();
                stage.parts.clone_from(parts);
                stage.withdrawn.clear();
                stage.mixed.clear();
                stage.foreign.clear();
                stage.edited.clear();
                // Nobody means a policy that their tool lost or reverted behind their back.
                set(&mut stage.parts, POLICY, self.policy.as_ref());
            }
            Intent::Promote(name, from, to) => {
                let stage = self.stages.entry(name.clone()).or_default();
                stage.give_up_what_was_reset(history, at, name, to);
                let live = live(history.state_at(at));
                for name in differences(from, to) {
                    // A newer edit that is on its way is still meant.
                    let is_newest = name != POLICY && live.get(name) == to.get(name);
                    let has_no_newer =
                        stage.parts.get(name) == from.get(name) && !stage.edited.contains(name);
                    let was_lost = stage
                        .withdrawn
                        .contains(&(name.clone(), to.get(name).cloned()));
                    let earlier = stage
                        .before_withdrawal
                        .get(name)
                        .filter(|it| was_lost && !is_newest && it.as_ref() == live.get(name));
                    if is_newest || has_no_newer {
                        let value = earlier.map_or(to.get(name), Option::as_ref);
                        set(&mut stage.parts, name, value);
                    }
                }
            }
            Intent::Withdraw(name, from, to) => {
                let stage = self.stages.entry(name.clone()).or_default();
                stage.last_withdrawal = at;
                stage.edited.clear();
                stage.give_up_what_was_reset(history, at, name, to);
                // Whoever chooses a release that had been withdrawn means it after all.
                for (name, value) in to {
                    let part = (name.clone(), Some(value.clone()));
                    if from.get(name) == Some(value) && stage.withdrawn.contains(&part) {
                        set(&mut stage.parts, name, Some(value));
                    }
                }
                for name in differences(from, to) {
                    let meant = stage.parts.get(name).cloned();
                    stage.before_withdrawal.insert(name.clone(), meant);
                    set(&mut stage.parts, name, to.get(name));
                    stage.ordinary.remove(name);
                    stage.mixed.extend(stage.foreign.get(name).cloned());
                    let lost = (name.clone(), from.get(name).cloned());
                    stage.withdrawn.insert(lost);
                }
            }
        }
    }

    fn add_run(&mut self, run: &Run, is_ordinary: bool) {
        if let Some(policy) = run.edits.get(POLICY) {
            self.policy.clone_from(policy);
        }
        for (name, stage) in &mut self.stages {
            stage.ordinary.retain(|part| !run.changed.contains(part));
            // Its policy shows only once we have restored it.
            if run.reverts_policy && !is_ordinary {
                stage.ordinary.remove(POLICY);
            }
            if !run.stages.contains(name) {
                stage.foreign.extend(run.changed.iter().cloned());
                continue;
            }
            // Its import set the policy in its author's code, though its provider put that back.
            let imported = self.policy.clone().filter(|_| run.reverts_policy);
            let imported = Parts::from_iter(imported.map(|policy| (POLICY.into(), policy)));
            for (part, value) in run.corrections.iter().chain(&imported) {
                let correction = (part.clone(), Some(value.clone()));
                if !stage.withdrawn.contains(&correction) {
                    set(&mut stage.parts, part, Some(value));
                    stage.edited.insert(part.clone());
                }
            }
            for (part, value) in &run.edits {
                match run.built_on.get(part) {
                    Some(old) if stage.parts.get(part) == Some(old) => {}
                    Some(old) if stage.withdrawn.contains(&(part.clone(), Some(old.clone()))) => {}
                    Some(_) => drop(stage.mixed.insert(part.clone())),
                    None => drop(stage.mixed.remove(part)),
                }
                set(&mut stage.parts, part, value.as_ref());
                stage.edited.insert(part.clone());
                stage.withdrawn.remove(&(part.clone(), value.clone()));
                let took_effect =
                    run.changed.contains(part) || part == POLICY && run.reverts_policy;
                // A rollback during the run is the last word on what the run had changed by then.
                let began = run.resumes.unwrap_or(run.began);
                let is_due = is_ordinary && began >= stage.last_withdrawal;
                if is_due && took_effect && !stage.mixed.contains(part) {
                    stage.ordinary.insert(part.clone());
                }
                // A later run that changes one aspect of it does not answer for the others.
                if !is_ordinary && took_effect && part.starts_with("GET ") {
                    stage.mixed.insert(part.clone());
                }
            }
        }
    }
}

fn set(parts: &mut Parts, name: &str, value: Option<&String>) {
    match value {
        Some(value) => parts.insert(name.to_owned(), value.clone()),
        None => parts.remove(name),
    };
}

/// Each run, with the time at which it ended.
pub(super) fn runs(history: &History) -> impl DoubleEndedIterator<Item = (Timestamp, &Run)> {
    let intents = history.intents.iter();
    intents.filter_map(|(ended, intent)| match intent {
        Intent::Run(run) => Some((*ended, run)),
        _ => None,
    })
}

/// Whether a rollback since the stage was last deployed chose a release with a route that the API lacks `at` that time.
pub(super) fn chose_a_lost_route(history: &History, at: Timestamp, stage: &str) -> bool {
    let now = live(history.state_at(at));
    let earlier = history.intents.iter().rev().filter(|it| it.0 <= at);
    let mut since =
        earlier.take_while(|it| !matches!(&it.1, Intent::Deploy(name, _) if name == stage));
    since.any(|(_, intent)| match intent {
        Intent::Withdraw(name, _, to) if name == stage => {
            (to.keys()).any(|it| it.starts_with("GET ") && !now.contains_key(it))
        }
        _ => false,
    })
}

/// The operator sees each diff, and means each move that they order.
fn operators_intents(history: &History) -> Vec<(Timestamp, Intent)> {
    let ordered = history.acts().filter(|act| act.turn.manual.is_some());
    let intents = ordered.filter_map(|act| {
        let stage = stage_of(&act.write.call)?.to_owned();
        let from = served(api(&act.write.before), &stage);
        let to = served(api(&act.write.after), &stage);
        let made = |state| deployed_at(state, &stage);
        let goes_back = made(&act.write.after) <= made(&act.write.before);
        let intent = match (act.is_undo(), goes_back) {
            // One that keeps the stage where it is holds all that is newer.
            (true, true) if made(&act.write.after) == made(&act.write.before) => {
                Intent::Withdraw(stage, live(&act.write.after), to)
            }
            (true, true) => Intent::Withdraw(stage, from, to),
            // An undo that is undone in turn.
            (true, false) => Intent::Promote(stage, from, to),
            // What was edited since its deployment was made is still meant.
            (false, _) => {
                let at = made(&act.write.after).max(act.turn.began);
                return Some((at, Intent::Deploy(stage, to)));
            }
        };
        Some((act.write.call.time, intent))
    });
    intents.collect()
}

impl fmt::Display for Intent {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(run) => write!(
                out,
                "that was {}: it changed {:?}, and means {:?} for {:?}{}",
                run.name,
                run.changed,
                run.edits.keys(),
                run.stages,
                if run.is_ordinary { ", ordinary" } else { "" }
            ),
            Self::Deploy(stage, _) => write!(out, "{stage} is meant as deployed"),
            Self::Promote(stage, from, to) => {
                write!(out, "{:?} promoted to {stage}", differences(from, to))
            }
            Self::Withdraw(stage, from, to) => {
                write!(out, "{:?} withdrawn from {stage}", differences(from, to))
            }
        }
    }
}
