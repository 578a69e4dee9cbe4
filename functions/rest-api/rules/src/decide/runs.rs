//! One caller's calls, grouped into runs: how each ended, and which stages it deployed to.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::text::quoted;
use aftercare_rules::{Caller, Ending, Note, Operations, Second};

use super::Context;
use super::ending::{Judge, same_call};
use super::sightings;
use crate::change::{Change, HIDDEN, Target};
use crate::fact::{Changes, Fact, Failure, began};
use crate::model::StageMemory;

pub(super) struct Run<'a> {
    pub(super) caller: &'a Caller,
    pub(super) notes: Vec<&'a Note<Fact>>,
    pub(super) began: Second,
    pub(super) ended: Second,
    pub(super) ending: Ending,
    /// Its deployments and moves, and those of its role meanwhile: a pipeline may change the API
    /// with one program and deploy it with another.
    pub(super) releases: Vec<&'a Note<Fact>>,
    /// The stages that it moved or tried to, each with the deployment that it got, if known.
    stages: BTreeSet<(&'a str, Option<&'a str>)>,
    /// The stages that got a deployment meanwhile, with no event to say whose.
    unheard: BTreeSet<String>,
}

/// One call that may have altered the definition.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Call<'a> {
    pub(super) change: &'a Change,
    pub(super) second: Second,
    pub(super) succeeded: bool,
    /// A position in [`Runs::all`].
    pub(super) run: usize,
}

pub(super) struct Runs<'a> {
    pub(super) all: Vec<Run<'a>>,
    by_subject: BTreeMap<&'a str, Vec<Call<'a>>>,
    broad: Vec<Call<'a>>,
    /// The seconds of the calls on a route that no look can place.
    pub(super) strays: Vec<Second>,
    /// By [`same_call`].
    pub(super) last_success: BTreeMap<(&'a str, &'a str, &'a str), Second>,
}

impl<'a> Runs<'a> {
    /// `resets` are the moves that were no deployment.
    pub(super) fn of(
        context: &Context<'a>,
        paths: &BTreeMap<&str, &str>,
        operations: &Operations,
        resets: &[&Note<Fact>],
        stages: &BTreeMap<String, StageMemory>,
    ) -> Self {
        let gap = context.run_gap();
        let mut runs = Self {
            all: group(context.notes, gap, operations),
            by_subject: BTreeMap::new(),
            broad: Vec::new(),
            strays: Vec::new(),
            last_success: BTreeMap::new(),
        };
        for (position, run) in runs.all.iter().enumerate() {
            for call in run.calls(position) {
                if call.succeeded {
                    let last = runs
                        .last_success
                        .entry(same_call(call.change))
                        .or_insert(Second::MIN);
                    *last = call.second.max(*last);
                }
                if call.change.is_broad() {
                    runs.broad.push(call);
                } else {
                    let subject = call.change.subject();
                    runs.by_subject.entry(subject).or_default().push(call);
                }
            }
        }
        let strays = runs
            .calls_on_routes()
            .filter(|it| !paths.contains_key(it.change.id()));
        runs.strays = strays.map(|call| call.second).collect();
        let unheard = Vec::from_iter(stages.iter().flat_map(|(stage, memory)| {
            sightings::unheard(context.notes, stage, memory).map(move |made| (stage, made))
        }));
        for run in &mut runs.all {
            let judge = Judge {
                context,
                paths,
                last_success: &runs.last_success,
                gap,
            };
            run.ending = judge.ending(run, operations);
            let span = run.began..=run.ended + gap;
            let meanwhile = unheard.iter().filter(|(_, made)| span.contains(made));
            run.unheard = meanwhile.map(|(stage, _)| (*stage).clone()).collect();
            let releases = context.notes.iter().filter(|note| {
                note.fact.changes().is_none()
                    && note.caller.role() == run.caller.role()
                    && span.contains(&note.second())
            });
            run.releases = releases.collect();
            let deploying = run.releases.iter().filter(|note| !resets.contains(note));
            let stages = deploying.filter_map(|note| match &note.fact {
                Fact::StageMoved { stage, to } => Some((&**stage, to.as_deref())),
                Fact::CanarySet { stage, .. } | Fact::MoveFailed { stage } => Some((stage, None)),
                _ => None,
            });
            run.stages = stages.collect();
        }
        runs
    }

    /// Every call that we know of which can have altered the target.
    pub(super) fn calls_on(&self, target: &Target<'_>) -> Vec<Call<'a>> {
        let subjects = target.subjects();
        let named = subjects.iter().filter_map(|s| self.by_subject.get(&**s));
        let calls = named.flatten().chain(&self.broad);
        let altering = calls.filter(|call| call.change.can_alter(target));
        altering.copied().collect()
    }

    pub(super) fn calls(&self) -> impl Iterator<Item = Call<'a>> {
        self.by_subject
            .values()
            .flatten()
            .chain(&self.broad)
            .copied()
    }

    /// Those on a method or an integration, unless a call has deleted its resource.
    pub(super) fn calls_on_routes(&self) -> impl Iterator<Item = Call<'a>> {
        self.calls().filter(|call| {
            let (name, id) = (call.change.call(), call.change.id());
            (name.contains("Method") || name.contains("Integration"))
                && (id == HIDDEN || !self.last_success.contains_key(&("DeleteResource", id, "")))
        })
    }

    pub(super) fn of_call(&self, call: &Call<'_>) -> &Run<'a> {
        &self.all[call.run]
    }
}

impl<'a> Run<'a> {
    pub(super) fn changes(&self) -> impl Iterator<Item = &'a Changes> {
        self.notes.iter().filter_map(|note| note.fact.changes())
    }

    pub(super) fn calls(&self, run: usize) -> impl Iterator<Item = Call<'a>> {
        let call = move |change, second, succeeded| Call {
            change,
            second,
            succeeded,
            run,
        };
        self.changes().flat_map(move |changes| {
            let done = changes.done.iter().flat_map(move |(change, seconds)| {
                seconds
                    .iter()
                    .map(move |second| call(change, *second, true))
            });
            // An import is not atomic, so one that AWS began and gave up may have left a part done.
            let failed = changes.failed.iter();
            let failed = failed.filter(|(change, failure)| change.is_import() && failure.began());
            done.chain(failed.map(move |(change, failure)| call(change, failure.second, false)))
        })
    }

    /// A sentence on the other stage that it chose, or may have, if it left this one out.
    pub(super) fn left_out(&self, name: &str) -> Option<String> {
        if self.deployed_to(name) {
            return None;
        }
        let is_shared = |to: Option<&str>| to.is_some() && self.stages.contains(&(name, to));
        let mut moved = self.stages.iter();
        if let Some((other, _)) = moved.find(|(stage, to)| *stage != name && !is_shared(*to)) {
            return Some(format!("That run deployed to stage {}.", quoted(other)));
        }
        let other = self
            .unheard
            .first()
            .filter(|_| !self.unheard.contains(name))?;
        Some(format!(
            "Stage {} was deployed during that run, and no event says by whom.",
            quoted(other)
        ))
    }

    /// Whether it gave the stage a deployment of its own making, or tried to.
    fn deployed_to(&self, name: &str) -> bool {
        let made = |to: &Option<String>| {
            let deployed = Fact::Deployed { id: to.clone() };
            self.releases.iter().any(|note| note.fact == deployed)
        };
        self.releases.iter().any(|note| match &note.fact {
            Fact::StageMoved { stage, to } | Fact::CanarySet { stage, to } => {
                stage == name && made(to)
            }
            Fact::MoveFailed { stage } => stage == name,
            _ => false,
        })
    }

    /// Whether it changed the API in this second or later.
    pub(super) fn changes_since(&self, second: Second) -> bool {
        self.calls(0)
            .any(|call| call.succeeded && call.second >= second)
    }
}

impl Failure {
    /// Whether AWS got as far as doing the work.
    fn began(&self) -> bool {
        let codes = [
            "TooManyRequests",
            "Throttl",
            "Conflict",
            "NotFound",
            "Denied",
            "Unauthorized",
        ];
        !codes.iter().any(|code| self.code.contains(code))
    }
}

fn group<'a>(notes: &'a [Note<Fact>], gap: i64, operations: &Operations) -> Vec<Run<'a>> {
    let notes = notes.iter().filter(|note| note.fact.is_of_a_run());
    let runs = aftercare_rules::Run::all(notes, began, gap, operations);
    Vec::from_iter(runs.into_iter().map(|run| Run {
        caller: run.caller,
        notes: run.notes,
        began: run.began,
        ended: run.ended,
        ending: Ending::Well,
        releases: Vec::new(),
        stages: BTreeSet::new(),
        unheard: BTreeSet::new(),
    }))
}
