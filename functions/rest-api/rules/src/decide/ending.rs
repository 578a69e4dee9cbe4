//! Did a run finish well?

use std::collections::BTreeMap;

use aftercare_rules::{Ending, Note, Operations, Second};

use super::Context;
use super::runs::Run;
use crate::change::{Change, HIDDEN};
use crate::fact::{Fact, Failure, began, forgotten_until};

/// What a repeat of a change has in common with it.
pub(super) fn same_call(change: &Change) -> (&str, &str, &str) {
    (change.call(), change.subject(), change.detail())
}

/// The end of a run that had a deployment refused, and did not make it after all.
fn failed_deployment(run: &Run<'_>) -> Option<Ending> {
    run.notes.iter().find_map(|note| {
        let Fact::DeployFailed { code, canary } = &note.fact else {
            return None;
        };
        let is_made = run.notes.iter().any(|later| {
            later.second() >= note.second()
                && match later.fact {
                    Fact::CanarySet { .. } => true,
                    Fact::Deployed { .. } => !canary,
                    _ => false,
                }
        });
        let what = if *canary { "canary" } else { "deployment" };
        let how = format!("Its {what} failed with {code} at {}.", note.time);
        (!is_made).then_some(Ending::Died(run.ended, how))
    })
}

pub(super) struct Judge<'j, 'a> {
    pub(super) context: &'j Context<'a>,
    /// By resource id.
    pub(super) paths: &'j BTreeMap<&'j str, &'j str>,
    pub(super) last_success: &'j BTreeMap<(&'a str, &'a str, &'a str), Second>,
    pub(super) gap: i64,
}

impl Judge<'_, '_> {
    pub(super) fn ending(&self, run: &Run<'_>, operations: &Operations) -> Ending {
        let seconds = run
            .notes
            .iter()
            .flat_map(|note| [began(note), note.second()]);
        if let Some(ending) = operations.ending(run.caller, seconds) {
            return ending;
        }
        if let Some(ending) = failed_deployment(run) {
            return ending;
        }
        let span = run.began - self.gap..=run.ended + self.gap;
        let unnamed = self.context.unnamed.iter();
        let unnamed = unnamed.filter(|note| note.caller == *run.caller);
        let unnamed = unnamed.filter_map(|note| note.fact.changes());
        let failures = run
            .changes()
            .chain(unnamed)
            .flat_map(|changes| &changes.failed);
        let mut fatal = Vec::from_iter(failures.filter(|(change, failure)| {
            span.contains(&failure.second) && !self.is_made_good(run, change, failure)
        }));
        fatal.sort_by_key(|(_, failure)| failure.second);
        match fatal.first().zip(fatal.last()) {
            Some(((change, failure), (_, last))) => {
                let call = Some(change.call()).filter(|call| !call.is_empty());
                let time = failure.second.start().unwrap_or_default();
                let (call, code) = (call.unwrap_or("A change"), &failure.code);
                Ending::Died(last.second, format!("{call} failed with {code} at {time}."))
            }
            None if forgotten_until(self.context.unnamed) >= Some(*span.start()) => Ending::Unknown,
            None => Ending::Well,
        }
    }

    fn is_made_good(&self, run: &Run<'_>, change: &Change, failure: &Failure) -> bool {
        if failure.was_so && self.goes_on(run, change, failure.second) {
            return true;
        }
        let is_named = change.subject() != HIDDEN;
        if is_named && !change.is_import() {
            return self.last_success.get(&same_call(change)) >= Some(&failure.second);
        }
        // A tool makes calls of one name side by side, and retries only what may pass. Otherwise it
        // takes another run.
        let since = match is_named || failure.is_transient() {
            true => failure.second,
            false => run.ended.max(failure.second) + 1,
        };
        let repeats_it = |note: &Note<Fact>| {
            let is_own = note.caller.role() == run.caller.role();
            let mut successes = note.fact.changes().into_iter().flat_map(|it| &it.done);
            successes.any(|(done, seconds)| {
                done.call() == change.call()
                    && seconds.last() >= Some(&since)
                    // Another's merge is of another body, and leaves the half-made work in place.
                    && (is_own || is_named && done.overwrites())
            })
        };
        !change.call().is_empty() && self.context.notes.iter().any(repeats_it)
    }

    /// Whether the run took "it exists" or "it is gone" in its stride.
    fn goes_on(&self, run: &Run<'_>, change: &Change, second: Second) -> bool {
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
        let path_of = |subject: &str| self.paths.get(subject.split([' ', '/']).next()?);
        let part = failed.subject().split_once('/').unwrap_or_default().1;
        let paths = path_of(failed.subject()).zip(path_of(next.subject()));
        paths.is_some_and(|(parent, path)| {
            format!("{path}/").starts_with(&format!("{}/{part}/", parent.trim_end_matches('/')))
        })
    }
}
