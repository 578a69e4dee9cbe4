//! One caller's calls, grouped into runs: how each ended, and which stages it deployed to.

use std::collections::{BTreeMap, BTreeSet};

use aftercare_core::{Caller, Family, Note};
use jiff::Timestamp;

use super::Context;
use crate::change::{Change, HIDDEN, Target};
use crate::fact::{Changes, Fact, Failure, began, forgotten_until};
use crate::model::Operation;
use crate::parts::Definition;

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Ending {
    Well,
    /// With a sentence on how.
    Died(String),
    /// Its stack has been at work since this second.
    UnderWay(i64),
    /// Failures that named no API were dropped since.
    Unknown,
}

pub(super) struct Run<'a> {
    pub(super) caller: &'a Caller,
    pub(super) notes: Vec<&'a Note<Fact>>,
    pub(super) began: i64,
    pub(super) ended: i64,
    pub(super) ending: Ending,
    /// The stages that it deployed to, or tried to.
    pub(super) stages: BTreeSet<&'a str>,
}

/// One call that may have altered the definition.
#[derive(Debug, Clone, Copy)]
pub(super) struct Call<'a> {
    pub(super) change: &'a Change,
    pub(super) second: i64,
    pub(super) succeeded: bool,
    /// A position in [`Runs::all`].
    pub(super) run: usize,
}

pub(super) struct Runs<'a> {
    pub(super) all: Vec<Run<'a>>,
    by_subject: BTreeMap<&'a str, Vec<Call<'a>>>,
    broad: Vec<Call<'a>>,
}

impl<'a> Runs<'a> {
    /// `resets` are the moves that were no deployment.
    pub(super) fn of(
        context: &Context<'a>,
        definition: &Definition,
        operations: &[Operation],
        resets: &[&Note<Fact>],
    ) -> Self {
        let gap = i64::try_from(context.run_gap().as_secs()).unwrap_or_default();
        let mut runs = Self {
            all: group(context.notes, gap, operations),
            by_subject: BTreeMap::new(),
            broad: Vec::new(),
        };
        let mut last_success = BTreeMap::new();
        for (position, run) in runs.all.iter().enumerate() {
            for call in run.calls(position) {
                if call.succeeded {
                    let last = last_success
                        .entry(same_call(call.change))
                        .or_insert(i64::MIN);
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
        for run in &mut runs.all {
            let judge = Judge {
                context,
                definition,
                last_success: &last_success,
                gap,
            };
            run.ending = judge.ending(run, operations);
            let deploying = run.notes.iter().filter(|note| !resets.contains(note));
            let stages = deploying.filter_map(|note| match &note.fact {
                Fact::StageMoved { stage, .. }
                | Fact::CanarySet { stage, .. }
                | Fact::MoveFailed { stage } => Some(stage.as_str()),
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

    pub(super) fn of_call(&self, call: &Call<'_>) -> &Run<'a> {
        &self.all[call.run]
    }
}

impl<'a> Run<'a> {
    fn changes(&self) -> impl Iterator<Item = &'a Changes> {
        self.notes.iter().filter_map(|note| note.fact.changes())
    }

    fn calls(&self, run: usize) -> impl Iterator<Item = Call<'a>> {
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

    /// Whether it changed the API in this second or later.
    pub(super) fn changes_since(&self, second: i64) -> bool {
        self.calls(0)
            .any(|call| call.succeeded && call.second >= second)
    }
}

impl Failure {
    fn is_transient(&self) -> bool {
        let codes = [
            "TooManyRequests",
            "Throttl",
            "Conflict",
            "Internal",
            "Unavailable",
        ];
        codes.iter().any(|code| self.code.contains(code))
    }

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

fn operation_of<'o>(
    caller: &Caller,
    second: i64,
    operations: &'o [Operation],
) -> Option<&'o Operation> {
    let operation = operations
        .iter()
        .rfind(|operation| operation.covers(second));
    operation.filter(|_| caller.family == Family::CloudFormation)
}

/// A stack's operation is one run, however long it pauses.
fn group<'a>(notes: &'a [Note<Fact>], gap: i64, operations: &[Operation]) -> Vec<Run<'a>> {
    let mut notes: Vec<_> = notes
        .iter()
        .filter(|note| note.fact.is_of_a_run())
        .collect();
    notes.sort_by_key(|note| (&note.caller, began(note)));
    let mut runs: Vec<Run<'a>> = Vec::new();
    for note in notes {
        let operation = |second| operation_of(&note.caller, second, operations);
        let goes_on = |run: &&mut Run<'a>| {
            *run.caller == note.caller
                && (began(note) - run.ended <= gap
                    || operation(run.ended).is_some_and(|op| op.covers(began(note))))
        };
        match runs.last_mut().filter(goes_on) {
            Some(run) => {
                run.ended = run.ended.max(note.second());
                run.notes.push(note);
            }
            None => runs.push(Run {
                caller: &note.caller,
                notes: vec![note],
                began: began(note),
                ended: note.second(),
                ending: Ending::Well,
                stages: BTreeSet::new(),
            }),
        }
    }
    runs
}

/// What a repeat of a change has in common with it. Any import repeats any other.
fn same_call(change: &Change) -> (&str, &str, &str) {
    match change.is_import() {
        true => (change.call(), "", ""),
        false => (change.call(), change.subject(), change.detail()),
    }
}

struct Judge<'j, 'a> {
    context: &'j Context<'a>,
    definition: &'j Definition,
    last_success: &'j BTreeMap<(&'a str, &'a str, &'a str), i64>,
    gap: i64,
}

impl Judge<'_, '_> {
    fn ending(&self, run: &Run<'_>, operations: &[Operation]) -> Ending {
        let seconds = run
            .notes
            .iter()
            .flat_map(|note| [began(note), note.second()]);
        let covering: Vec<_> = seconds
            .map(|second| operation_of(run.caller, second, operations))
            .collect();
        for operation in covering.iter().flatten() {
            let status = &operation.status;
            if operation.ended.is_none() {
                return Ending::UnderWay(operation.began);
            }
            if status.contains("ROLLBACK") || status.ends_with("FAILED") {
                return Ending::Died(format!("Its stack's operation ended in {status}."));
            }
        }
        if covering.iter().all(Option::is_some) {
            return Ending::Well;
        }

        let span = run.began - self.gap..=run.ended + self.gap;
        let unnamed = self.context.unnamed.iter();
        let unnamed = unnamed.filter(|note| note.caller == *run.caller);
        let unnamed = unnamed.filter_map(|note| note.fact.changes());
        let failures = run
            .changes()
            .chain(unnamed)
            .flat_map(|changes| &changes.failed);
        let fatal = failures
            .filter(|(change, failure)| {
                span.contains(&failure.second) && !self.is_made_good(run, change, failure)
            })
            .min_by_key(|(_, failure)| failure.second);
        match fatal {
            Some((change, failure)) => {
                let call = Some(change.call()).filter(|call| !call.is_empty());
                let time = Timestamp::from_second(failure.second).unwrap_or_default();
                let (call, code) = (call.unwrap_or("A change"), &failure.code);
                Ending::Died(format!("{call} failed with {code} at {time}."))
            }
            None if forgotten_until(self.context.unnamed) >= Some(*span.start()) => Ending::Unknown,
            None => Ending::Well,
        }
    }

    fn is_made_good(&self, run: &Run<'_>, change: &Change, failure: &Failure) -> bool {
        if failure.was_so && self.goes_on(run, change, failure.second) {
            return true;
        }
        if change.subject() != HIDDEN {
            return self.last_success.get(&same_call(change)) >= Some(&failure.second);
        }
        // A tool makes calls of one name side by side, and retries only what may pass. Otherwise it
        // takes another run.
        let since = match failure.is_transient() {
            true => failure.second,
            false => run.ended.max(failure.second) + 1,
        };
        let mut successes = self.last_success.iter();
        !change.call().is_empty()
            && successes.any(|((call, ..), second)| *call == change.call() && *second >= since)
    }

    /// Whether the run took "it exists" or "it is gone" in its stride.
    fn goes_on(&self, run: &Run<'_>, change: &Change, second: i64) -> bool {
        // A tool dies of what it did not create, while the calls beside it finish.
        if run.caller.family.is_tool() && !change.call().starts_with("Delete") {
            return false;
        }
        let deploys = |note: &&Note<Fact>| note.fact.changes().is_none() && note.second() >= second;
        run.notes.iter().any(deploys)
            || run.calls(0).any(|next| {
                next.succeeded
                    && (next.second > second
                        || next.second == second && self.builds_on(next.change, change))
            })
    }

    /// Within one second, only a call that needs the other is known to have come after it.
    fn builds_on(&self, next: &Change, failed: &Change) -> bool {
        if failed.call() != "CreateResource" {
            return next.subject() == failed.subject();
        }
        let path_of = |subject: &str| {
            let id = subject.split([' ', '/']).next();
            let mut ids = self.definition.resource_ids.iter();
            Some(ids.find(|(_, known)| Some(known.as_str()) == id)?.0)
        };
        let part = failed.subject().split_once('/').unwrap_or_default().1;
        let paths = path_of(failed.subject()).zip(path_of(next.subject()));
        paths.is_some_and(|(parent, path)| {
            format!("{path}/").starts_with(&format!("{}/{part}/", parent.trim_end_matches('/')))
        })
    }
}
