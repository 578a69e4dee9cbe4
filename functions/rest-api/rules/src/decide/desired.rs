//! The rules for what a person hands in: a resource policy, or a write of one to take back.

use aftercare_rules::reason::{CHANGED_SINCE, CONTENT_DIFFERS, UNDO};
use aftercare_rules::text::quoted;
use aftercare_rules::{Content, Origin, Undone};

use super::policy::{Judgement, set_policy, with_diff};
use super::{Context, Finding};
use crate::model::{Api, Memory, policy_meaning};
use crate::reason::POLICY_REMOVED;
use crate::step::Step;

pub(super) fn deliver(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    content: &Content,
    memory: &Memory,
) -> Judgement {
    if api.policy_meaning == Some(policy_meaning(&content.text, context.name, context.place)) {
        return Judgement::fine(whole.healthy("The API has this resource policy."));
    }
    let summary = format!(
        "The resource policy of {} is not the one that was given.",
        quoted(&api.name)
    );
    let step = Step::SetPolicy(set_policy(context, api, Some(&content.text)));
    let finding = whole.repair(vec![step], CONTENT_DIFFERS, summary);
    let finding = with_diff(context, api, finding, Some(&content.text));
    Judgement::fine(match (memory.absence_accepted, memory.policy_seen) {
        (Some(_), None) => finding.with_origin(Origin::Choice(
            "Someone removed the policy by name, or accepted its loss.",
        )),
        _ => finding,
    })
}

/// `None` if the repair did not write the policy.
pub(super) fn undo_policy(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    undone: &[Undone<Step>],
) -> Option<Judgement> {
    let (written, copy) = undone.iter().rev().find_map(|undone| match &undone.step {
        Step::SetPolicy(written) => Some((written, undone.copy.as_deref())),
        _ => None,
    })?;
    let mut judgement = Judgement::fine(if api.policy_meaning == written.replaces {
        whole.healthy("The API has the resource policy that it had before.")
    } else if api.policy_meaning != written.meaning {
        whole.attention(CHANGED_SINCE, "The resource policy has been changed since.")
    } else {
        let step = Step::SetPolicy(set_policy(context, api, copy));
        let summary = "You asked to undo a change of the resource policy.";
        with_diff(context, api, whole.repair(vec![step], UNDO, summary), copy)
    });
    if copy.is_none() {
        let summary =
            "The API had no resource policy before, and a deployment would publish it without one.";
        judgement.hold = Some((POLICY_REMOVED, summary.into()));
    }
    Some(judgement)
}
