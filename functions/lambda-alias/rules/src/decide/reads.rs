//! Which aliases are judged, and how much of a function must be read for that.

use std::collections::BTreeSet;

use aftercare_rules::{DesiredContent, Family, Mode, STACK_TAG, Scope, Tags};

use super::{Context, back};
use crate::model::{Alias, Function, Memory};

pub(super) const ALIAS_TAG: &str = "aftercare:alias";
/// With more later versions than this, besides one of ours, an alias is plainly pinned or in a roll-out.
pub(super) const MOST_LATER: usize = 20;

pub(super) fn resource(context: &Context<'_>, alias: &Alias) -> String {
    format!("{}/{}", context.name, alias.name)
}

/// The alias's scope, and whether it is meant to follow its function. Any other is pinned.
pub(super) fn scope(context: &Context<'_>, function: &Function, alias: &Alias) -> (Scope, bool) {
    let (name, tags) = (resource(context, alias), &function.tags);
    let mut lists = tags
        .iter()
        .filter(|(key, _)| key.eq_ignore_ascii_case(ALIAS_TAG));
    let is_tagged = lists.any(|(_, list)| list.split_whitespace().any(|it| it == alias.name));
    let (by_tag, by_list) = (
        context.scope(&name, None, tags),
        context.scope(&name, None, &Tags::new()),
    );
    // SAM's is the one that it publishes to, and so the furthest ahead.
    let is_sams = tags.get("lambda:createdBy").is_some_and(|it| it == "SAM")
        && function
            .aliases
            .iter()
            .all(|it| it.version <= alias.version);
    let follows = is_tagged || is_sams || by_list.opted_in();
    // The function's tag can opt every alias out, and only those that it names in.
    let scope = if is_tagged || !by_tag.opted_in() {
        by_tag
    } else {
        by_list
    };
    let follows = follows && scope.mode != Mode::Off && alias.version.is_some();
    (scope, follows)
}

/// Even for a pinned alias: after an opt-in, an update that no event told of must not pass for another's.
pub fn needs_latest(context: &Context<'_>, function: &Function) -> bool {
    let mut aliases = function.aliases.iter();
    aliases.any(|it| it.version.is_some() && scope(context, function, it).0.mode != Mode::Off)
}

/// The versions that the judged aliases serve.
pub fn served(context: &Context<'_>, function: &Function) -> BTreeSet<u64> {
    let aliases = function.aliases.iter();
    let judged = aliases.filter(|alias| scope(context, function, alias).1);
    judged.filter_map(|alias| alias.version).collect()
}

/// Those of them that lack changes.
fn behind(context: &Context<'_>, function: &Function) -> BTreeSet<u64> {
    let mut served = served(context, function);
    served.retain(|version| function.beyond(*version).is_some_and(|it| !it.is_empty()));
    served
}

/// The versions that a repair would leave. A person who goes back does not ask what those have.
pub fn to_be_left(context: &Context<'_>, function: &Function) -> BTreeSet<u64> {
    match context.desired {
        None => behind(context, function),
        Some(_) => BTreeSet::new(),
    }
}

fn furthest_behind(context: &Context<'_>, function: &Function) -> Option<u64> {
    behind(context, function).first().copied()
}

/// Whether a version runs on another version of its runtime than `$LATEST`, so that it may be pinned to that.
pub fn has_another_runtime(function: &Function, version: u64) -> bool {
    let [latest, served] = [function.latest.as_ref(), function.versions.get(&version)]
        .map(|it| it.and_then(|it| it.runtime_version.as_ref()));
    served.is_some() && served != latest
}

pub fn lists_versions(context: &Context<'_>, function: &Function, memory: &Memory) -> bool {
    memory.is_publishing || furthest_behind(context, function).is_some()
}

/// The further versions to read: the later ones, and one that a person would go back to.
pub fn further(context: &Context<'_>, function: &Function) -> Vec<u64> {
    let behind = furthest_behind(context, function).unwrap_or(u64::MAX);
    let later = function.numbers.iter().rev().filter(|it| **it > behind);
    let wanted = match context.desired {
        Some(DesiredContent::Rollback { to, .. }) => to.parse().ok(),
        Some(DesiredContent::Undo(undone)) => back::last_move(undone).map(|it| it.from),
        _ => None,
    };
    let all = later.take(MOST_LATER + 1).copied().chain(wanted);
    all.filter(|it| !function.versions.contains_key(it))
        .collect()
}

/// Its stack, if that made a change which an alias lacks, and has not told us how that ended.
pub fn stack<'f>(
    context: &Context<'_>,
    function: &'f Function,
    memory: &Memory,
) -> Option<&'f str> {
    let since = function
        .versions
        .get(&furthest_behind(context, function)?)?
        .modified;
    let is_open = context.notes.iter().any(|note| {
        let operation = memory.operations.of(&note.caller, note.second());
        note.caller.family == Family::CloudFormation
            && note.fact.is_update()
            && note.second() >= since
            && operation.is_none_or(|it| it.ended.is_none())
    });
    function
        .tags
        .get(STACK_TAG)
        .filter(|_| is_open)
        .map(|id| &**id)
}
