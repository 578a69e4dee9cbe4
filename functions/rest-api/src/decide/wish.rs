//! The rules for what a person hands in: a resource policy, or a repair to take back.

use aftercare_core::policy::readable;
use aftercare_core::{Content, Undone};

use super::policy::{Judgement, set_policy};
use super::{Context, Finding, case};
use crate::model::{Api, Stage, api_arn, policy_meaning};
use crate::step::{Move, Step};

pub(super) fn deliver(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    content: &Content,
) -> Judgement {
    if api.policy_meaning == Some(policy_meaning(&content.text, context.name, context.place)) {
        return Judgement::fine(whole.healthy("The API has this resource policy."));
    }
    let arn = api_arn(context.name, context.place);
    let before = api.policy.as_ref().map(|live| readable(live, Some(&arn)));
    let summary = format!(
        "The resource policy of {:?} is not the one that was given.",
        api.name
    );
    let step = Step::SetPolicy(set_policy(context, api, Some(&content.text)));
    let finding = whole.repair(vec![step], "content-differs", summary);
    Judgement::fine(finding.changing(
        before.unwrap_or_default(),
        readable(&content.text, Some(&arn)),
    ))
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
        whole.attention(
            "changed-since",
            "The resource policy has been changed since.",
        )
    } else {
        let step = Step::SetPolicy(set_policy(context, api, copy));
        whole.repair(
            vec![step],
            "undo",
            "A change of the resource policy is undone.",
        )
    });
    if copy.is_none() {
        let summary =
            "The API had no resource policy before, and a deployment would publish it without one.";
        judgement.hold = Some(("policy-removed", summary.into()));
    }
    Some(judgement)
}

pub(super) fn undo_move(finding: &Finding, stage: &Stage, undone: &[Undone<Step>]) -> Finding {
    let moved = undone.iter().rev().find_map(|undone| match &undone.step {
        Step::Move(moved) if moved.stage == stage.name => Some((moved, undone.at)),
        _ => None,
    });
    let Some((Move { from, to, .. }, at)) = moved else {
        return finding.healthy("That repair did not move this stage.");
    };
    if stage.deployment_id == *from {
        finding.healthy(format!("The stage is on deployment {from}."))
    } else if stage.deployment_id != *to || stage.created > at {
        finding.attention(
            "changed-since",
            "The stage has been moved or created again since.",
        )
    } else if stage.canary.is_some() {
        case::canary(finding)
    } else {
        let back = Move {
            stage: stage.name.clone(),
            from: to.clone(),
            to: from.clone(),
        };
        finding.repair(vec![Step::Move(back)], "undo", "A redeployment is undone.")
    }
}
