//! Do the events show that a part's change was meant for an alias?

use aftercare_rules::{Ending, FailedUpdate, Family, Note, Reason, Run, Second};

use super::Context;
use crate::event::{Act, Fact, second};
use crate::model::{Memory, Since};
use crate::reason::{
    CHANGE_FAILED, CODE_DEPLOY, CONSOLE_CHANGE, SETTING_REMOVED, STACK_IN_PROGRESS, STAGED_ROLLOUT,
    UNEXPLAINED_CHANGE,
};
use crate::snapshot::{ENVIRONMENT, parameter};

/// A reason not to publish a part, and a sentence on it.
pub(super) type Doubt = (Reason, String);

/// The chance that an update with the date of a [`Since`] came after it.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    None,
    Unlikely,
    Even,
}

pub(super) struct Proof<'a> {
    /// The calls on this function, and not on an earlier one of its name.
    pub(super) notes: Vec<&'a Note<Fact>>,
    runs: Vec<Run<'a, Fact>>,
    memory: &'a Memory,
    gap: i64,
}

/// Whether `success` is the retry of a failed call.
pub(super) fn makes_good(success: &Note<Fact>, failure: &Note<Fact>) -> bool {
    let is_retried =
        failure.caller.family.is_tool() || failure.fact.error.as_deref() == Some("TooManyRequests");
    let (note, what) = (failure, String::new());
    // A tool sends all that is outstanding. A script's next call may be about something else.
    let is_another = failure.fact.sets_only_variables()
        && !success.fact.sets_only_variables()
        && !success.caller.family.is_tool();
    success.fact.error.is_none()
        && !is_another
        && success.event != failure.event
        && success.fact.repeats(&failure.fact)
        && FailedUpdate { note, what }.is_followed_by(success, is_retried)
}

impl<'a> Proof<'a> {
    pub(super) fn new(
        context: &Context<'_>,
        notes: Vec<&'a Note<Fact>>,
        memory: &'a Memory,
    ) -> Self {
        let (all, gap) = (
            notes.iter().copied().chain(&memory.extras),
            context.run_gap(),
        );
        let runs = Run::all(all, second, gap, &memory.operations);
        Self {
            notes,
            runs,
            memory,
            gap,
        }
    }

    /// The calls that may have made a part as it is, of those after the update dated `since` and up
    /// to the one dated `until`. `None` is an update that no event told of.
    pub(super) fn makers(
        &self,
        part: &str,
        since: Since,
        until: Second,
    ) -> Vec<Option<&'a Note<Fact>>> {
        let parameter = parameter(part);
        let (tie, since) = (self.tie(since), since.date);
        let calls = self.notes.iter().copied().filter(|it| {
            it.fact.is_change()
                && it.fact.may_set(parameter)
                && second(it).may_precede(until)
                && (second(it) > since || second(it) == since && tie != Tie::None)
        });
        // An update that is likely in the version does not explain what a later one may have made.
        let is_open =
            tie == Tie::Unlikely && until > since && calls.clone().all(|it| second(it) == since);
        // An event has `environment` whether or not its call did, so no call is known to be the last.
        let last = calls
            .clone()
            .filter(|it| it.fact.names(parameter) && parameter != ENVIRONMENT);
        let from = last.map(second).max().unwrap_or(since);
        let forgotten = self.notes.iter().filter(|it| it.fact.act == Act::Forgotten);
        let forgotten = forgotten.map(|note| note.second().min(until));
        let unheard = self.memory.unheard.iter().copied().chain(forgotten);
        let unheard = unheard.filter(|date| from < *date && *date <= until);
        let calls = calls.filter(|note| second(note) >= from).map(Some);
        let unheard = unheard.map(|_| None).chain(is_open.then_some(None));
        calls.chain(unheard).collect()
    }

    fn tie(&self, since: Since) -> Tie {
        let is_publish = |note: &Note<Fact>| note.fact.act == Act::Publish;
        let dated = self.notes.iter().copied().filter(|it| {
            let counts = it.fact.is_change() || is_publish(it) && !since.was_seen;
            counts && it.fact.error.is_none()
        });
        let are_several = dated.clone().filter(|it| second(it) == since.date).count() > 1;
        // A version bears its update's date or that of its publishing, whose event may be a second late.
        let later = dated.filter(|it| second(it) > since.date);
        let next = later.min_by_key(|it| (second(it), is_publish(it)));
        let is_placed = next.is_some_and(|it| is_publish(it) && second(it).follows(since.date));
        if are_several && !since.was_last {
            Tie::Even
        } else if since.was_last || since.was_seen || is_placed {
            Tie::None
        } else {
            Tie::Unlikely
        }
    }

    /// What speaks against giving an alias the work of these calls, by the events up to `heard`.
    pub(super) fn doubts(
        &self,
        makers: &[Option<&Note<Fact>>],
        is_dropped: bool,
        alias: &str,
        heard: Second,
    ) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        if is_dropped && (makers.iter().flatten()).any(|it| !it.caller.family.is_tool()) {
            let why = "A script's update left it out, and so removed it.";
            doubts.push((SETTING_REMOVED, why.into()));
        }
        if self.is_code_deploys(alias) {
            doubts.push((CODE_DEPLOY, "CodeDeploy moves this alias.".into()));
        }
        if makers.is_empty() || makers.contains(&None) {
            doubts.push((UNEXPLAINED_CHANGE, "No event accounts for it.".into()));
        }
        for note in makers.iter().flatten() {
            if note.caller.family == Family::Console {
                doubts.push((CONSOLE_CHANGE, "It was changed in the console.".into()));
            }
            for run in self.runs.iter().filter(|run| run.notes.contains(note)) {
                doubts.extend(self.ending(run, heard));
                let passed = self.passed_over(note, run, alias, heard);
                doubts.extend(passed.map(|how| (STAGED_ROLLOUT, how.into())));
            }
        }
        doubts
    }

    fn ending(&self, run: &Run<'_, Fact>, heard: Second) -> Option<Doubt> {
        let seconds = run.notes.iter().map(|note| note.second());
        match self.memory.operations.ending(run.caller, seconds) {
            Some(Ending::Well) => None,
            Some(Ending::Died(_, how)) => Some((CHANGE_FAILED, how)),
            Some(Ending::UnderWay(_)) => Some((STACK_IN_PROGRESS, String::new())),
            Some(Ending::Unknown) => Some((
                UNEXPLAINED_CHANGE,
                "Its stack no longer says how that ended.".into(),
            )),
            None => run.notes.iter().find_map(|failure| {
                let code = failure
                    .fact
                    .error
                    .as_ref()
                    .filter(|_| failure.second() <= heard)?;
                let mut own =
                    (self.notes.iter()).filter(|it| it.caller.role() == run.caller.role());
                let how = format!(
                    "{} failed with {code} at {}.",
                    failure.fact.call(),
                    failure.time
                );
                (!own.any(|it| makes_good(it, failure))).then_some((CHANGE_FAILED, how))
            }),
        }
    }

    /// A run may move its alias and still leave something out: that is the failure that we repair.
    fn passed_over(
        &self,
        change: &Note<Fact>,
        run: &Run<'_, Fact>,
        alias: &str,
        heard: Second,
    ) -> Option<&'static str> {
        let moves = self.notes.iter().filter(|note| {
            matches!(note.fact.act, Act::Move { .. })
                && note.fact.error.is_none()
                && note.second() <= heard
        });
        let (own, others): (Vec<&&Note<Fact>>, Vec<_>) = moves.partition(|note| {
            note.caller.role() == run.caller.role()
                && (run.began..=run.ended + self.gap).contains(&note.second())
        });
        if (others.iter()).any(|it| it.fact.moves(alias) && it.second() >= second(change)) {
            return Some("After the change, someone set the alias to a version without it.");
        }
        (!own.is_empty() && !own.iter().any(|it| it.fact.moves(alias)))
            .then_some("Its run moved another alias, and not this one.")
    }

    /// Whether CodeDeploy has moved the alias, and no deployment tool has taken it over since.
    fn is_code_deploys(&self, alias: &str) -> bool {
        let mut moves = self.notes.iter().filter(|note| note.fact.moves(alias));
        let last = moves.rfind(|note| note.fact.is_code_deploys() || note.caller.family.is_tool());
        last.is_some_and(|note| note.fact.is_code_deploys())
    }
}
