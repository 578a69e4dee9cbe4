//! Settings that an import wiped or a tool patched back. Where the tool has deployed that itself, the
//! stage is not behind, and has the harm already.

use std::collections::BTreeSet;

use aftercare_rules::{Note, STALE_SECONDS, Second, Severity};

use super::Finding;
use super::compare::Comparison;
use super::difference::{Difference, name};
use super::revert::REVERT_SECONDS;
use super::runs::Call;
use super::stage::Rules;
use crate::change::{SET, Target};
use crate::fact::{Fact, imports};
use crate::hold::Hold;
use crate::model::StageMemory;
use crate::parts::{ABSENT, AUTHORIZATION, Class, Part};

/// Keeps the stage's losses, which outlast their evidence. True if a person has just accepted one.
pub(super) fn remember(
    rules: &Rules<'_, '_>,
    lacks: &[Difference<'_>],
    own: &mut StageMemory,
) -> bool {
    let Comparison { notes, looks, .. } = rules.evidence;
    let live = |part: &Part| looks.now(part)[AUTHORIZATION];
    let shown = notes
        .iter()
        .filter_map(|note| note.fact.settings())
        .flat_map(|shown| shown.keys());
    let parts = looks.parts().chain(shown);
    let settings = BTreeSet::from_iter(
        parts.filter(|part| part.class() == Class::Setting && !part.is_policy()),
    );
    let is_news = |import: &Second| {
        Some(*import) > own.losses_accepted && Second::of(rules.stage.created) < *import
    };
    let is_deployed = |import: &Second| {
        rules
            .deployment()
            .is_some_and(|served| import.may_precede(served.created))
    };
    for part in settings {
        let target = Target {
            part,
            id: "",
            aspect: AUTHORIZATION,
            is_gone: live(part) == ABSENT,
        };
        // A body that names the setting has its say on all of a list. One that does not wipes it,
        // and a patch that puts it back does no harm.
        let mut last_body = imports(notes)
            .next_back()
            .and_then(|import| import.fact.settings())
            .into_iter()
            .flat_map(|shown| shown.keys());
        let (hold, import) = match last_body.any(|named| named.label() == part.label()) {
            true => (Hold::SettingReverted, patched_back(rules.evidence, &target)),
            false => match absence(rules.evidence, &target) {
                Some(Absence::Wiped(import)) => {
                    (Hold::SettingRemoved, Some(import).filter(is_deployed))
                }
                // The patch's event may have come after we blamed the import.
                Some(Absence::AskedFor) => {
                    own.lost.remove(part);
                    continue;
                }
                None => continue,
            },
        };
        let hold = import.filter(is_news).map(|_| hold);
        own.lost
            .extend(hold.map(|hold| (part.clone(), (hold, live(part)))));
    }
    // A mending that the stage still lacks may be wiped in turn.
    own.lost.retain(|part, (_, digest)| {
        (live(part) == *digest) != lacks.iter().any(|lack| lack.part == *part)
    });

    // An override also accepts a loss that it lets us deploy.
    let is_accepted = |hold: Hold| {
        rules
            .context
            .overrides(&rules.finding.resource, hold.reason())
    };
    let count = own.lost.len();
    own.lost.retain(|_, (hold, _)| !is_accepted(*hold));
    if is_accepted(Hold::SettingRemoved) || is_accepted(Hold::SettingReverted) {
        own.losses_accepted = imports(notes)
            .map(Note::second)
            .max()
            .max(own.losses_accepted);
    }
    own.lost.len() < count
}

pub(super) fn findings(rules: &Rules<'_, '_>, own: &StageMemory) -> Vec<Finding> {
    let Rules {
        context,
        finding,
        stage,
        ..
    } = rules;
    let tell = |(hold, severity, what): (Hold, Severity, &str)| {
        let live = |part: &Part| rules.evidence.looks.now(part)[AUTHORIZATION];
        let lost = own
            .lost
            .iter()
            .filter(|(part, it)| **it == (hold, live(part)));
        let parts = BTreeSet::from_iter(lost.map(|(part, _)| part.label().to_owned()));
        let summary = format!("Stage {} {what} ({}).", stage.name, name(&parts));
        let advice = "Set them as they should be, and deploy. If this was meant, dismiss it:";
        let next = context.suggest_repair(advice, &finding.resource, Some(hold.reason()));
        (!parts.is_empty()).then(|| {
            finding
                .attention(hold.reason(), summary)
                .rated(severity)
                .about(name(&parts))
                .then(next)
        })
    };
    let sorts = [
        (
            Hold::SettingRemoved,
            Severity::Critical,
            "lacks settings now, since an import wiped them and that was deployed",
        ),
        (
            Hold::SettingReverted,
            Severity::Warning,
            "serves old settings, which were patched back over an import's",
        ),
    ];
    sorts.into_iter().filter_map(tell).collect()
}

/// Whether the setting came back after the last patch that removed it, which then explains nothing.
pub(super) fn was_put_back(evidence: &Comparison<'_, '_>, target: &Target<'_>) -> bool {
    let calls = evidence.runs.calls_on(target);
    let removals = calls.iter().filter(|call| call.change.removes(target));
    last_set(&calls) > removals.map(|call| call.second).max()
        || matches!(absence(evidence, target), Some(Absence::Wiped(_)))
}

fn last_set(calls: &[Call<'_>]) -> Option<Second> {
    calls
        .iter()
        .filter(|call| is_set(call))
        .map(|call| call.second)
        .max()
}

fn is_set(call: &Call<'_>) -> bool {
    call.change.detail() == SET && !call.change.is_broad()
}

enum Absence {
    AskedFor,
    /// By the import of this second.
    Wiped(Second),
}

/// Why a setting that the API once had is gone.
fn absence(evidence: &Comparison<'_, '_>, target: &Target<'_>) -> Option<Absence> {
    let Comparison {
        notes, looks, runs, ..
    } = evidence;
    let shows = |note: &&Note<Fact>| {
        note.fact
            .settings()
            .is_some_and(|shown| shown.contains_key(target.part))
    };
    let calls = runs.calls_on(target);
    let gone = looks.changes(target.part).next_back();
    let seen = gone.and_then(|gone| looks.all.get(gone.checked_sub(1)?));
    let set = last_set(&calls);
    let told = notes.iter().filter(shows).map(Note::second).max().max(set);
    let had = told
        .max(seen.map(|look| look.began))
        .filter(|_| target.is_gone)?;
    // That look may have lagged the patch.
    let surely = told.max(seen.map(|look| look.began - STALE_SECONDS))?;
    let wipes = Vec::from_iter(imports(notes).filter(|note| !note.fact.is_merge() && !shows(note)));
    // A setting that was there is likely to be removed first and then set, if a wipe explains the rest.
    let was_set_again = |removed: Second| {
        let mut sets = calls.iter().filter(|it| is_set(it) && it.second == removed);
        seen.is_some_and(|look| look.ended < removed)
            && sets.any(|set| {
                let by = runs.of_call(set).caller;
                wipes
                    .iter()
                    .any(|wipe| looks.may_hide(wipe, target.part, removed, by))
            })
    };
    let asks = |call: &Call<'_>| {
        surely.may_precede(call.second)
            && set <= Some(call.second)
            && call.change.removes(target)
            && !was_set_again(call.second)
    };
    if calls.iter().any(asks) {
        return Some(Absence::AskedFor);
    }
    let wipe = wipes
        .into_iter()
        .map(Note::second)
        .find(|wipe| had.may_precede(*wipe));
    wipe.map(Absence::Wiped)
}

/// The second of the last import, if its own caller at once patched an earlier import's value over it.
pub(super) fn patched_back(evidence: &Comparison<'_, '_>, target: &Target<'_>) -> Option<Second> {
    let Comparison {
        notes, looks, runs, ..
    } = evidence;
    let live = looks.now(target.part)[AUTHORIZATION];
    let shown = |fact: &Fact| Some(*fact.settings()?.get(target.part).unwrap_or(&ABSENT));
    let shows_live = |fact: &Fact| Some(shown(fact)? == live);
    let mut patches = runs.calls_on(target);
    let found_it = |import: &Note<Fact>| {
        // Another's hotfix may since have been written into the body.
        let earlier = patches
            .iter()
            .filter(|call| !call.change.is_import() && call.second < import.second());
        let is_own = |call: &Call<'_>| runs.of_call(call).caller.role() == import.caller.role();
        earlier.max_by_key(|call| call.second).is_some_and(is_own)
            && looks.last_before(import.second()).is_some_and(|look| {
                let since = looks.all[look].first_unheard()..import.second();
                shown(&import.fact) == Some(looks.at(target.part, look)[AUTHORIZATION])
                    && !patches.iter().any(|call| since.contains(&call.second))
            })
    };
    // A merge may only have kept the live value, or the one that it found and no body has stated.
    let mut stated = BTreeSet::new();
    let mut last = None;
    for import in imports(notes) {
        let value = shown(&import.fact);
        let may_have_kept = value == Some(live) || found_it(import) && !stated.contains(&value);
        if !(import.fact.is_merge() && may_have_kept) {
            stated.insert(value);
            last = Some(import);
        }
    }
    let last = last?;
    patches.retain(|call| !call.change.is_import() && last.second().may_precede(call.second));
    let follows = |patch: &Call<'_>| {
        *runs.of_call(patch).caller == last.caller && patch.second <= last.second() + REVERT_SECONDS
    };
    // A value that the API was created with is its owner's, whatever a body says.
    let is_owners = live != ABSENT
        && notes.iter().any(|note| {
            matches!(note.fact, Fact::Created { .. })
                && shows_live(&note.fact) == Some(true)
                && !imports(notes).any(|import| import.event == note.event)
        });
    // Where the last import wiped the setting, a merge that showed it may only have kept it.
    let is_wiped = (last.fact.settings()).is_some_and(|shown| !shown.contains_key(target.part));
    let set_it = |old: &Note<Fact>| {
        old.time < last.time
            && shows_live(&old.fact) == Some(true)
            && !(is_wiped && old.fact.is_merge())
    };
    (shows_live(&last.fact) == Some(false)
        && !patches.is_empty()
        && patches.iter().all(follows)
        && !is_owners
        && imports(notes).any(set_it))
    .then(|| last.second())
}
