//! Is the API's resource policy fit to publish?

use std::collections::BTreeSet;

use aftercare_rules::policy::readable;
use aftercare_rules::text::quoted;
use aftercare_rules::{Mode, Next, Note, Reason, STALE_SECONDS, Second, Severity, Verdict};

use super::difference::name;
use super::revert::{Evidence, Revert};
use super::{Context, Finding, overtaken, stage_scope};
use crate::fact::{Fact, imports};
use crate::model::{Api, Memory, Stage, api_arn, policy_meaning};
use crate::parts::{Part, setting};
use crate::reason::{NO_BASELINE, POLICY_NOT_COMPARED, POLICY_REMOVED, POLICY_REVERTED};
use crate::step::{SetPolicy, Step};

const NOT_COMPARED: &str = "The import's event does not show a resource policy, so we could not compare it with the one patched in after it.";

pub(super) struct Judgement {
    /// What is said about the API itself.
    pub(super) finding: Finding,
    /// Why no stage may be deployed: a reason and a summary.
    pub(super) hold: Option<(Reason, String)>,
}

impl Judgement {
    pub(super) fn fine(finding: Finding) -> Self {
        Self {
            finding,
            hold: None,
        }
    }

    fn in_order(whole: &Finding) -> Self {
        Self::fine(whole.healthy("Nothing is known against its resource policy."))
    }

    fn held(
        context: &Context<'_>,
        whole: &Finding,
        reason: Reason,
        summary: String,
        advice: &str,
    ) -> Self {
        let next = context.suggest_repair(advice, context.name, Some(reason));
        Self {
            finding: whole.attention(reason, &summary).then(next),
            hold: Some((reason, summary)),
        }
    }

    /// Whether the policy is about to be written, which every stage must then follow.
    pub(super) fn writes(&self) -> bool {
        matches!(self.finding.verdict, Verdict::Repair(_))
    }

    /// What the outcome of a deployment should add, since it publishes the policy.
    pub(super) fn caveat(&self) -> Option<&str> {
        (self.finding.verdict == Verdict::Skipped).then_some(&self.finding.summary)
    }
}

pub(super) fn judge(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    memory: &mut Memory,
) -> Judgement {
    match &api.policy_meaning {
        Some(live) => judge_present(context, api, live, whole, memory),
        None => judge_absent(context, api, whole, memory),
    }
}

pub(super) fn set_policy(context: &Context<'_>, api: &Api, policy: Option<&str>) -> SetPolicy {
    SetPolicy {
        api: context.name.into(),
        meaning: policy.map(|policy| policy_meaning(policy, context.name, context.place)),
        replaces: api.policy_meaning.clone(),
        replaces_stale: false,
        restores: None,
        import: imports(context.notes)
            .next_back()
            .map(|import| import.event.clone()),
        decided: Second::of(context.now),
        policy: policy.unwrap_or_default().into(),
    }
}

pub(super) fn with_diff(
    context: &Context<'_>,
    api: &Api,
    finding: Finding,
    wanted: Option<&str>,
) -> Finding {
    let arn = api_arn(context.name, context.place);
    let [before, after] = [api.policy.as_deref(), wanted]
        .map(|policy| policy.map(|policy| readable(policy, Some(&arn))));
    finding.changing(before.unwrap_or_default(), after.unwrap_or_default())
}

fn judge_present(
    context: &Context<'_>,
    api: &Api,
    live: &str,
    whole: &Finding,
    memory: &Memory,
) -> Judgement {
    let (import, policy, certain) = match (Evidence {
        notes: context.notes,
        memory,
        live,
    })
    .revert()
    {
        Revert::None => {
            let overtaken = overtaken::policy(context, api, whole);
            return overtaken.map_or_else(|| Judgement::in_order(whole), Judgement::fine);
        }
        Revert::Unknown => {
            return Judgement::fine(whole.is(Verdict::Skipped, POLICY_NOT_COMPARED, NOT_COMPARED));
        }
        Revert::Found {
            import,
            policy,
            certain,
        } => (import, policy, certain),
    };
    let summary = format!(
        "The import at {} set a resource policy on {}, and another replaced it.",
        import.time,
        quoted(&api.name)
    );
    let whole = &whole.clone().about(&import.event);
    let Some(policy) = policy else {
        let mut held = Judgement::held(context, whole, POLICY_REVERTED, summary, "");
        let text = "Several imports share that second, or its policy was purged. Set the right one, for example with `repair --from`.";
        held.finding.next = Some(Next::advice(text));
        return held;
    };
    let mut whole = whole.clone();
    if context.overrides(context.name, POLICY_REVERTED) {
        // Naming the hold on a stage is consent to the one write that lifts it.
        if context.manual.is_some_and(|manual| manual.opt_in) {
            whole.scope = whole.scope.named();
        }
    } else if !(certain && whole.scope.opted_in()) {
        return Judgement::held(
            context,
            &whole,
            POLICY_REVERTED,
            summary,
            "To restore the import's policy:",
        );
    }
    let step = SetPolicy {
        replaces_stale: true,
        restores: Some(import.second()),
        ..set_policy(context, api, Some(policy))
    };
    let repair = whole.repair(vec![Step::SetPolicy(step)], POLICY_REVERTED, summary);
    Judgement::fine(match context.is_shown {
        true => with_diff(context, api, repair, Some(policy)),
        false => repair,
    })
}

/// The stages whose deployment was made after the API had lost the policy that it `had` in that second.
fn deployed_since_the_loss(
    context: &Context<'_>,
    api: &Api,
    had: Second,
    memory: &Memory,
) -> BTreeSet<String> {
    let looks = &memory.looks;
    let first_without = looks.changes(&Part::setting(setting::POLICY)).next_back();
    let first_without = looks
        .all
        .iter()
        .skip(first_without.unwrap_or(0))
        .find(|look| had <= look.ended);
    let gone_by = first_without.map(|look| {
        let wipes = imports(context.notes).filter(|note| !note.fact.is_merge());
        let mut wipes = wipes.map(Note::second);
        let wipe = wipes.rfind(|second| had.may_precede(*second) && second.may_precede(look.ended));
        wipe.unwrap_or(look.began)
    });
    let lacks_it = |stage: &&Stage| {
        let served = api.deployments.get(&stage.deployment_id);
        stage_scope(context, api, stage).mode != Mode::Off
            && served
                .zip(gone_by)
                .is_some_and(|(served, gone)| gone.may_precede(served.created))
    };
    api.stages
        .iter()
        .filter(lacks_it)
        .map(|stage| stage.name.clone())
        .collect()
}

fn judge_absent(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    memory: &mut Memory,
) -> Judgement {
    let last = |wanted: fn(&Fact) -> bool| context.notes.iter().rfind(|note| wanted(&note.fact));
    let told = last(|fact| {
        matches!(
            fact,
            Fact::Created {
                policy: Some(_),
                ..
            } | Fact::Imported {
                policy: Some(_),
                ..
            } | Fact::PolicySet { policy: Some(_) }
        )
    });
    let set = told.filter(|note| Some(note.time) > memory.absence_accepted);
    let told = set.map(|note| note.time);
    // A read that showed it may have lagged.
    let seen = memory.policy_seen.map(|at| Second::of(at) - STALE_SECONDS);
    let had_policy = told.map(Second::of).max(seen);
    let removal = last(|fact| *fact == Fact::PolicyRemoved);
    // A policy that was there is likely to be removed first and then set, if a wipe explains the rest.
    let was_set_again = |removal: &Note<Fact>| {
        let set = set.filter(|set| seen.is_some() && set.time >= removal.time);
        let policy = Part::setting(setting::POLICY);
        let is_wipe = |set: &Note<Fact>, import| {
            memory
                .looks
                .may_hide(import, &policy, set.second(), &set.caller)
        };
        set.is_some_and(|set| imports(context.notes).any(|import| is_wipe(set, import)))
    };
    let removed = removal.is_some_and(|note| {
        had_policy.is_none_or(|had| had.may_precede(note.second())) && !was_set_again(note)
    });
    let hold = if had_policy.is_some() {
        POLICY_REMOVED
    } else {
        NO_BASELINE
    };
    if removed || context.overrides(context.name, hold) {
        // A removal vouches for nothing after it, where a policy's event may be yet to come.
        let noted = match context.overrides(context.name, hold) {
            true => context.notes.last().map(|note| note.time),
            false => removal.map(|note| note.time).max(told),
        };
        memory.absence_accepted = memory
            .absence_accepted
            .max(noted)
            .max(memory.policy_seen)
            .or(Some(context.now));
        memory.policy_seen = None;
        return Judgement::in_order(whole);
    }
    if let Some(had) = had_policy {
        let (mut whole, open) = (
            whole.clone(),
            deployed_since_the_loss(context, api, had, memory),
        );
        let mut harm = "A deployment would publish the API without it.".to_owned();
        if !open.is_empty() {
            harm = format!(
                "That has been deployed, so these stages lack it now: {}.",
                name(&open)
            );
            whole = whole.about(&harm);
        }
        let summary =
            format!("The API's resource policy is gone, and no call removed it on purpose. {harm}");
        let advice = "Put the policy back. If the API should have none:";
        let mut held = Judgement::held(context, &whole, hold, summary, advice);
        if !open.is_empty() {
            held.finding.severity = Severity::Critical;
        }
        return held;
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
                // The import's event may be stamped a second late.
                .is_some_and(|baseline| wipe.second().follows(Second::of(baseline)))
    };
    if wipe.is_none_or(shown_before) {
        if context.sweep {
            memory.baseline.get_or_insert(context.now);
        }
        return Judgement::in_order(whole);
    }
    // A sweep that came after the import saw nothing of what was there before.
    memory.baseline = None;
    let summary = "An import left the API with no resource policy, and we never saw whether it had one before.";
    Judgement {
        hold: Some((hold, summary.into())),
        ..Judgement::in_order(whole)
    }
}
