//! What events say happened to an API, and how that is kept small without losing a failure.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use aftercare_rules::policy::meaning;
use aftercare_rules::{Note, Second};
use serde::{Deserialize, Serialize};

use crate::change::{Change, HIDDEN, REMOVE};
use crate::parts::Settings;

pub(crate) const IMPORTS_KEPT: usize = 20;
/// Calls this close together are one run, however short the settle time is set.
const SHORTEST_RUN_GAP: i64 = 60;
const RUN_NOTES_KEPT: usize = 120;
const REPEATS_KEPT: usize = 3;
const CHANGES_KEPT: usize = 1500;

/// What an event says happened to an API or one of its stages.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fact {
    Changes(Changes),
    /// A policy is given as the digest of its meaning. `None` is what the event does not show.
    Created {
        policy: Option<String>,
        settings: Option<Settings>,
    },
    Imported {
        overwrite: bool,
        policy: Option<String>,
        settings: Option<Settings>,
    },
    /// An import's policy as plain JSON, kept only for as long as it may be restored.
    ImportedText {
        policy: String,
    },
    PolicySet {
        policy: Option<String>,
    },
    PolicyRemoved,
    Deployed {
        id: Option<String>,
    },
    StageMoved {
        stage: String,
        to: Option<String>,
    },
    CanarySet {
        stage: String,
        to: Option<String>,
    },
    CanaryRemoved {
        stage: String,
    },
    /// A refused deployment still shows which stage its run had chosen.
    MoveFailed {
        stage: String,
    },
    /// A refused deployment that a move of ours cannot stand in for: a canary, or one for no stage yet.
    DeployFailed {
        code: String,
        canary: bool,
    },
    /// A stage's settings or tags changed, which explains its `lastUpdatedDate`.
    StageTouched {
        stage: String,
    },
    StageDeleted {
        stage: String,
    },
    /// Notes of runs were dropped up to this time, so their absence proves nothing.
    Forgotten,
}

/// One caller's changes, with no pause of over a minute. A run of any size takes one note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Changes {
    /// The note's own time is the end.
    pub(crate) began: Second,
    /// The first second in which each succeeded, and the last few.
    pub(crate) done: BTreeMap<Change, BTreeSet<Second>>,
    pub(crate) failed: BTreeMap<Change, Failure>,
}

/// A change's latest failure.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) second: Second,
    /// It created what existed, or deleted what was gone.
    pub(crate) was_so: bool,
    pub(crate) code: String,
}

impl Failure {
    pub(crate) fn is_transient(&self) -> bool {
        let codes = [
            "TooManyRequests",
            "Throttl",
            "Conflict",
            "Internal",
            "Unavailable",
        ];
        codes.iter().any(|code| self.code.contains(code))
    }
}

impl Changes {
    pub(crate) fn done(changes: impl IntoIterator<Item = Change>, second: Second) -> Self {
        let done = changes.into_iter().map(|change| (change, [second].into()));
        Self {
            began: second,
            done: done.collect(),
            failed: BTreeMap::new(),
        }
    }

    pub(crate) fn failed(changes: impl IntoIterator<Item = Change>, failure: &Failure) -> Self {
        let failed = changes.into_iter().map(|change| (change, failure.clone()));
        Self {
            failed: failed.collect(),
            ..Self::done([], failure.second)
        }
    }

    fn absorb(&mut self, other: Self) {
        self.began = self.began.min(other.began);
        for (change, seconds) in other.done {
            self.add_success(change, seconds);
        }
        for (change, failure) in other.failed {
            self.add_failure(change, failure);
        }
    }

    fn add_success(&mut self, change: Change, seconds: BTreeSet<Second>) {
        // A part may owe its value to an earlier call, which a later one only repeated.
        let kept = if change.is_import() {
            IMPORTS_KEPT
        } else {
            REPEATS_KEPT
        };
        let known = self.done.entry(change).or_default();
        known.extend(seconds);
        let ends = known
            .first()
            .into_iter()
            .chain(known.iter().rev().take(kept));
        *known = ends.copied().collect();
    }

    fn add_failure(&mut self, change: Change, failure: Failure) {
        // One that hides its subject stands for many calls, and the hardest to make good must stay.
        let rank = |it: &Failure| (change.subject() == HIDDEN && !it.is_transient(), it.clone());
        if self.failed.get(&change).map(rank) < Some(rank(&failure)) {
            self.failed.insert(change, failure);
        }
    }

    fn open_failure(&self, change: &Change) -> Option<&Failure> {
        let done = self.done.get(change).and_then(BTreeSet::last);
        let failure = self.failed.get(change);
        failure.filter(|failure| !failure.was_so && Some(&failure.second) > done)
    }

    /// Each change, with how much the rules would miss it, and its last second.
    fn worth(&self) -> impl Iterator<Item = (u8, Second, &Change)> {
        let failed = self.failed.keys();
        let failed_only = failed.filter(|change| !self.done.contains_key(change));
        let changes = self.done.keys().chain(failed_only);
        changes.filter(|c| !c.call().is_empty()).map(|change| {
            let done = self.done.get(change).and_then(BTreeSet::last);
            let removes = change.call().starts_with("Delete") || change.detail() == REMOVE;
            match self.open_failure(change) {
                Some(failure) => (2, failure.second, change),
                None => {
                    let failed = self.failed.get(change).map(|failure| &failure.second);
                    let last = done.max(failed).copied().unwrap_or_default();
                    (u8::from(removes || change.is_import()), last, change)
                }
            }
        })
    }

    /// Keeps only that something was changed, or failed for good.
    fn blur(&mut self, change: &Change) {
        if let Some(failure) = self.open_failure(change).cloned() {
            self.add_failure(Change::any(), failure);
        }
        self.failed.remove(change);
        if let Some(seconds) = self.done.remove(change) {
            self.add_success(Change::any(), seconds);
        }
    }
}

impl Fact {
    pub(crate) fn changes(&self) -> Option<&Changes> {
        match self {
            Self::Changes(changes) => Some(changes),
            _ => None,
        }
    }

    /// The API's settings, where an event shows them all.
    pub(crate) fn settings(&self) -> Option<&Settings> {
        match self {
            Self::Created { settings, .. } | Self::Imported { settings, .. } => settings.as_ref(),
            _ => None,
        }
    }

    pub(crate) fn is_merge(&self) -> bool {
        matches!(self, Self::Imported { overwrite, .. } if !overwrite)
    }

    /// Runs are judged by these, so they are dropped only behind a [`Fact::Forgotten`].
    pub(crate) fn is_of_a_run(&self) -> bool {
        matches!(
            self,
            Self::Changes(_)
                | Self::Deployed { .. }
                | Self::StageMoved { .. }
                | Self::CanarySet { .. }
                | Self::CanaryRemoved { .. }
                | Self::MoveFailed { .. }
                | Self::DeployFailed { .. }
        )
    }
}

/// The second of a note's first call.
pub(crate) fn began(note: &Note<Fact>) -> Second {
    let changes = note.fact.changes();
    changes.map_or(note.second(), |changes| changes.began)
}

pub(crate) fn imports(notes: &[Note<Fact>]) -> impl DoubleEndedIterator<Item = &Note<Fact>> {
    notes
        .iter()
        .filter(|note| matches!(note.fact, Fact::Imported { .. }))
}

/// The time up to which notes of runs were dropped.
pub(crate) fn forgotten_until(notes: &[Note<Fact>]) -> Option<Second> {
    let mark = notes.iter().rfind(|note| note.fact == Fact::Forgotten);
    mark.map(Note::second)
}

impl aftercare_rules::Fact for Fact {
    fn retention(&self) -> (String, usize) {
        let (retention, room) = match self {
            Self::Created { .. } => ("created", 1),
            Self::Imported { .. } => ("imported", IMPORTS_KEPT),
            Self::ImportedText { .. } => ("imported text", 3),
            Self::PolicySet { .. } | Self::PolicyRemoved => ("policy", 20),
            Self::StageTouched { .. } => ("touched", 30),
            Self::StageDeleted { .. } => ("deleted", RUN_NOTES_KEPT),
            Self::Forgotten => ("forgotten", 1),
            _ => ("runs", usize::MAX),
        };
        (retention.into(), room)
    }

    fn holds(&self, copy: &str) -> bool {
        matches!(self, Self::ImportedText { policy } if meaning(policy, None) == meaning(copy, None))
    }

    fn fold(notes: &mut Vec<Note<Self>>) {
        let newest = notes.iter().filter(|note| note.fact.changes().is_some());
        let newest = newest.max_by_key(|note| (note.arrived, began(note)));
        let newest = newest.map(Note::second).unwrap_or_default();
        join_changes(notes);
        drop_deleted_stages(notes);
        forget_old_runs(notes);
        blur_spare_changes(notes, newest);
    }
}

fn join_changes(notes: &mut Vec<Note<Fact>>) {
    let mut loose: Vec<_> = notes
        .extract_if(.., |note| note.fact.changes().is_some())
        .collect();
    loose.sort_by(|a, b| (&a.caller, began(a), a.arrived).cmp(&(&b.caller, began(b), b.arrived)));
    let mut joined: Vec<Note<Fact>> = Vec::new();
    for note in loose {
        match joined.last_mut() {
            Some(last)
                if last.caller == note.caller
                    && began(&note) - last.second() <= SHORTEST_RUN_GAP =>
            {
                join(last, note)
            }
            _ => joined.push(note),
        }
    }
    notes.extend(joined);
    notes.sort_by_key(|note| note.time);
}

/// A duplicate adds nothing, and so does not count as a new arrival.
fn join(note: &mut Note<Fact>, mut other: Note<Fact>) {
    if other.arrived < note.arrived {
        std::mem::swap(note, &mut other);
    }
    let (Fact::Changes(changes), Fact::Changes(more)) = (&mut note.fact, other.fact) else {
        return;
    };
    let before = changes.clone();
    changes.absorb(more);
    if *changes != before {
        note.arrived = other.arrived;
        note.time = note.time.max(other.time);
    }
}

/// Preview stages come and go by the hundred. Where room is short, their moves go first and leave no
/// mark. A caller's first since a change stays, to show that its run chose another stage.
fn drop_deleted_stages(notes: &mut Vec<Note<Fact>>) {
    if notes.iter().filter(|note| note.fact.is_of_a_run()).count() <= RUN_NOTES_KEPT {
        return;
    }
    let deletions = notes.iter().filter_map(|note| match &note.fact {
        Fact::StageDeleted { stage } => Some((stage, note.time)),
        _ => None,
    });
    let deleted = BTreeMap::from_iter(deletions);
    let changes = notes.iter().filter_map(|note| note.fact.changes());
    let changes = BTreeSet::from_iter(changes.map(|changes| changes.began));
    let (mut firsts, mut spare) = (BTreeSet::new(), BTreeSet::new());
    for note in notes.iter() {
        let last_change = changes.range(..=note.second()).next_back();
        if let Fact::StageMoved { stage, .. } = &note.fact
            && deleted.get(stage) >= Some(&note.time)
            && !firsts.insert((&note.caller, last_change))
        {
            spare.insert(note.event.clone());
        }
    }
    notes.retain(|note| !spare.contains(&note.event));
}

fn forget_old_runs(notes: &mut Vec<Note<Fact>>) {
    let mut of_runs = notes.iter().rev().filter(|note| note.fact.is_of_a_run());
    let mark = of_runs.nth(RUN_NOTES_KEPT);
    let mark = mark.filter(|note| Some(note.second()) > forgotten_until(notes));
    if let Some(mark) = mark.map(|note| note.with(Fact::Forgotten)) {
        notes.retain(|note| note.fact != Fact::Forgotten);
        notes.push(mark);
    }
    let until = forgotten_until(notes);
    notes.retain(|note| !note.fact.is_of_a_run() || Some(note.second()) > until);
}

/// A retry comes soon after its failure, so the changes far from the `newest` event go first.
fn blur_spare_changes(notes: &mut [Note<Fact>], newest: Second) {
    let all = || notes.iter().filter_map(|note| note.fact.changes());
    let count = |changes: &Changes| changes.done.len() + changes.failed.len();
    let spare = all().map(count).sum::<usize>().saturating_sub(CHANGES_KEPT);
    if spare == 0 {
        return;
    }
    let mut ranked = Vec::new();
    for (position, note) in notes.iter().enumerate() {
        for (worth, second, change) in note.fact.changes().into_iter().flat_map(Changes::worth) {
            let distance = Reverse((second - newest).unsigned_abs());
            ranked.push((worth, distance, position, change.clone()));
        }
    }
    ranked.sort();
    // Room for the entries that stand in for them.
    for (_, _, position, change) in ranked.into_iter().take(spare + CHANGES_KEPT / 10) {
        if let Fact::Changes(changes) = &mut notes[position].fact {
            changes.blur(&change);
        }
    }
}
