//! Takes from an observation what later decisions will need.

use std::collections::BTreeSet;

use aftercare_rules::{Note, STALE_SECONDS, Second};

use super::Context;
use crate::event::{Act, Fact, second};
use crate::model::{Alias, AliasMemory, Function, KEPT, Lack, Memory, keep_newest};

pub(super) fn function(
    context: &Context<'_>,
    function: &Function,
    notes: &[&Note<Fact>],
    memory: &mut Memory,
) {
    // One read may miss an alias, and must not end its hold.
    memory
        .aliases
        .retain(|name, it| function.alias(name).is_some() || it.reached.last() > Some(&it.serves));
    let Some(latest) = &function.latest else {
        return;
    };
    function
        .operation
        .iter()
        .for_each(|it| memory.operations.note(it));
    let changes = notes.iter().filter(|note| note.fact.is_change());
    let explains = |note: &Note<Fact>, date: Second| {
        second(note).may_precede(date) && date.may_precede(note.second())
    };
    memory.unheard.insert(latest.modified);
    (memory.unheard).retain(|date| !changes.clone().any(|note| explains(note, *date)));
    keep_newest(&mut memory.unheard);

    // Lambda shows only how the last update is going, and the kind keeps few failures that name nothing.
    let last = changes
        .clone()
        .rfind(|note| explains(note, latest.modified));
    let is_busy = function.is_busy();
    memory.busy = is_busy.then_some(context.now).or(memory.busy);
    let ending = last
        .filter(|_| is_busy || latest.failure.is_some())
        .map(|note| {
            let mut ending = (*note).clone();
            ending.time = if is_busy { context.now } else { note.time };
            ending.fact.error.clone_from(&latest.failure);
            ending
        });
    let strays = context.unnamed.iter().filter(|stray| {
        let is_near =
            |note: &Note<Fact>| (note.second() - stray.second()).abs() <= context.run_gap();
        (changes.clone()).any(|note| note.caller == stray.caller && is_near(note))
    });
    let extras = &mut memory.extras;
    for extra in ending.into_iter().chain(strays.cloned()) {
        extras.retain(|known| (&known.event, &known.fact) != (&extra.event, &extra.fact));
        extras.push(extra);
    }
    // Failures are the last to go.
    extras.sort_by_key(|extra| (extra.fact.error.is_some(), extra.time, extra.event.clone()));
    extras.drain(..extras.len().saturating_sub(KEPT));
}

pub(super) fn alias(
    context: &Context<'_>,
    function: &Function,
    alias: &Alias,
    follows: bool,
    notes: &[&Note<Fact>],
    memory: &mut Memory,
) {
    let is_known = follows || memory.aliases.contains_key(&alias.name);
    let Some(serves) = alias.version.filter(|_| is_known) else {
        return;
    };
    let it = memory.aliases.entry(alias.name.clone()).or_default();
    let withdrawn = |it: &AliasMemory| {
        &it.reached - &BTreeSet::from_iter(it.reached.range(..=it.serves).copied())
    };
    let was_withdrawn = withdrawn(it);
    // If anything has touched it since, a move that got no answer may have been made and taken back.
    let touched = it
        .moving
        .take_if(|(revision, _)| *revision != alias.revision);
    let touched = touched.map(|(_, to)| to);
    it.reached.extend(touched);
    let last_move = notes.iter().rfind(|note| note.fact.moves(&alias.name));
    let is_told = |version: u64| {
        last_move
            .is_some_and(|it| matches!(&it.fact.act, Act::Move { to, .. } if to.contains(&version)))
    };
    // The event of that move may be on its way, and hold what the alias lacks.
    let has_moved = ![0, serves].contains(&it.serves) && touched != Some(serves);
    if has_moved && context.is_unattended() && !is_told(serves) {
        memory.busy = Some(context.now);
    }
    it.reached.extend(alias.canary.into_iter().chain([serves]));
    for note in notes.iter().filter(|note| note.fact.moves(&alias.name)) {
        if let Act::Move { to, .. } = &note.fact.act {
            it.reached.extend(to);
        }
    }
    keep_newest(&mut it.reached);
    // A move from before the version was made says nothing of these weights.
    let made = function
        .versions
        .get(&serves)
        .map(|version| version.modified);
    let is_chosen = |old| is_told(old) && last_move.map(|note| note.second()) > made;
    let is_stuck = alias.is_diverted
        && alias
            .canary
            .is_some_and(|old| old < serves && !is_chosen(old));
    it.stuck = is_stuck.then(|| it.stuck.unwrap_or(context.now));
    if serves < it.serves {
        it.went_back = Some(Second::of(context.now));
    }
    if serves != it.serves {
        (it.serves, it.compared) = (serves, None);
        it.lacks.values_mut().for_each(|lack| lack.since = None);
    }

    let Some((parts, latest)) = function.beyond(serves).zip(function.latest.as_ref()) else {
        return;
    };
    let newly = &withdrawn(it) - &was_withdrawn;
    it.lacks.retain(|part, _| parts.contains(part));
    for part in parts {
        let (since, like) = (it.compared, BTreeSet::new());
        let lack = it.lacks.entry(part.clone()).or_insert(Lack { since, like });
        // One that was withdrawn and deleted before we could read it may have had anything.
        lack.like
            .extend(newly.iter().chain(function.versions.keys()));
        lack.like.retain(|number| {
            let is_offered = |own: bool| !own || it.reached.contains(number);
            *number > serves
                && function.versions.get(number).is_none_or(|version| {
                    is_offered(version.is_ours) && !latest.beyond(version).contains(&part)
                })
        });
        keep_newest(&mut lack.like);
    }
    // A read that comes this much later has missed no update of the last one's second.
    let is_over = (Second::of(context.now) - STALE_SECONDS).follows(latest.modified);
    it.compared = Some(latest.modified + i64::from(is_over));
}
