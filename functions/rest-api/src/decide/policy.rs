//! Is the API's resource policy fit to publish?

use aftercare_core::Note;
use jiff::Timestamp;

use super::{Context, Finding};
use crate::event::{Fact, IMPORTS_KEPT};
use crate::model::{Api, Memory, policy_meaning};

/// The provider's patch follows its import by about a tenth of a second.
const REVERT_SECONDS: i64 = 10;

pub(super) struct Judgement {
    /// What is said about the API itself.
    pub(super) finding: Finding,
    /// Why no stage may be deployed: a reason and a summary.
    pub(super) hold: Option<(&'static str, String)>,
}

impl Judgement {
    fn fine(whole: &Finding) -> Self {
        Self {
            finding: whole.healthy("Nothing is known against its resource policy."),
            hold: None,
        }
    }

    fn held(
        context: &Context<'_>,
        whole: &Finding,
        reason: &'static str,
        summary: String,
        advice: &str,
    ) -> Self {
        let next = context.suggest_repair(advice, context.name, Some(reason));
        Self {
            finding: whole.attention(reason, &summary).then(next),
            hold: Some((reason, summary)),
        }
    }
}

pub(super) fn judge(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    memory: &mut Memory,
) -> Judgement {
    match &api.policy {
        Some(policy) => judge_present(
            context,
            &policy_meaning(policy, context.name, context.place),
            whole,
        ),
        None => judge_absent(context, whole, memory),
    }
}

fn judge_absent(context: &Context<'_>, whole: &Finding, memory: &mut Memory) -> Judgement {
    let last = |wanted: fn(&Fact) -> bool| context.notes.iter().rfind(|note| wanted(&note.fact));
    let told = last(|fact| {
        matches!(
            fact,
            Fact::Created { policy: Some(_) }
                | Fact::Imported {
                    policy: Some(_),
                    ..
                }
                | Fact::PolicySet { policy: Some(_) }
        )
    });
    let told = told
        .map(|note| note.time)
        .filter(|&time| Some(time) > memory.absence_accepted);
    let had_policy = told.max(memory.policy_seen).map(Timestamp::as_second);
    // An event's second can be one off ours, and a read can lag.
    let removed = last(|fact| *fact == Fact::PolicyRemoved)
        .is_some_and(|note| Some(note.second() + 1) >= had_policy);
    let hold = if had_policy.is_some() {
        "policy-removed"
    } else {
        "no-baseline"
    };
    if removed || context.overrides(context.name, hold) {
        let noted = context.notes.last().map(|note| note.time);
        memory.absence_accepted = memory
            .absence_accepted
            .max(noted)
            .max(memory.policy_seen)
            .or(Some(context.now));
        memory.policy_seen = None;
        return Judgement::fine(whole);
    }
    if had_policy.is_some() {
        let summary = "The API's resource policy is gone, and no call removed it on purpose. A deployment would publish the API without it.";
        let advice = "Put the policy back. If the API should have none:";
        return Judgement::held(context, whole, hold, summary.into(), advice);
    }

    let wipe = context.notes.iter().find(|note| {
        matches!(
            note.fact,
            Fact::Imported {
                overwrite: true,
                ..
            }
        )
    });
    let shown_before = |wipe: &Note<Fact>| {
        memory.absence_accepted.is_some()
            || last(|fact| matches!(fact, Fact::Created { .. })).is_some()
            || memory
                .baseline
                .is_some_and(|baseline| baseline.as_second() <= wipe.second())
    };
    if wipe.is_none_or(shown_before) {
        if context.sweep {
            memory.baseline.get_or_insert(context.now);
        }
        return Judgement::fine(whole);
    }
    // A sweep that came after the import saw nothing of what was there before.
    memory.baseline = None;
    let summary = "An import left the API with no resource policy, and we never saw whether it had one before.";
    Judgement {
        hold: Some((hold, summary.into())),
        ..Judgement::fine(whole)
    }
}

fn judge_present(context: &Context<'_>, live: &str, whole: &Finding) -> Judgement {
    let Some(import) = reverted_import(context.notes, live) else {
        return Judgement::fine(whole);
    };
    if owner_set(context.notes, live) && !imported_before(context.notes, import, live) {
        return Judgement::fine(whole);
    }
    let summary = format!(
        "The import at {} set a resource policy, but a different one is live.",
        import.time
    );
    Judgement::held(
        context,
        whole,
        "policy-reverted",
        summary,
        "If the import's policy is the right one:",
    )
}

/// The latest import, if it showed another policy and nobody has chosen the live one since.
///
/// The patch's own event may be late or lost, so the live policy is evidence enough.
fn reverted_import<'a>(notes: &'a [Note<Fact>], live: &str) -> Option<&'a Note<Fact>> {
    let imports = || {
        notes
            .iter()
            .filter(|note| matches!(note.fact, Fact::Imported { .. }))
    };
    let last = imports().next_back()?.time;
    let differs = |note: &&Note<Fact>| matches!(&note.fact, Fact::Imported { policy: Some(shown), .. } if shown != live);
    let import = imports().filter(|note| note.time == last).find(differs)?;
    let chosen = notes.iter().any(|note| {
        let may_be_live = matches!(&note.fact, Fact::PolicySet { policy } if policy.as_ref().is_none_or(|set| set == live));
        may_be_live && note.time >= import.time && !follows(note, import)
    });
    (!chosen).then_some(import)
}

/// Whether a patch is the provider's, made as part of an import.
fn follows(patch: &Note<Fact>, import: &Note<Fact>) -> bool {
    // The import's event may be stamped a second late.
    patch.caller == import.caller
        && (-1..=REVERT_SECONDS).contains(&(patch.second() - import.second()))
}

fn imported_before(notes: &[Note<Fact>], import: &Note<Fact>, policy: &str) -> bool {
    notes.iter().any(|note| {
        note.time < import.time
            && matches!(&note.fact, Fact::Imported { policy: Some(shown), .. } if shown == policy)
    })
}

/// Whether `CreateRestApi`, or a patch that followed no import, set this policy.
fn owner_set(notes: &[Note<Fact>], policy: &str) -> bool {
    let imports: Vec<_> = notes
        .iter()
        .filter(|note| matches!(note.fact, Fact::Imported { .. }))
        .collect();
    // A patch older than the imports that we keep may have followed one that we dropped.
    let horizon = imports
        .first()
        .filter(|_| imports.len() >= IMPORTS_KEPT)
        .map(|oldest| oldest.time);
    notes.iter().any(|note| match &note.fact {
        Fact::Created { policy: Some(set) } => set == policy,
        Fact::PolicySet { policy: Some(set) } => {
            set == policy
                && Some(note.time) > horizon
                && !imports.iter().any(|import| follows(note, import))
        }
        _ => false,
    })
}
