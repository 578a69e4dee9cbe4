//! Changes that erase or fight what another resource, or someone else, has set.

use aftercare_rules::Next;
use aftercare_rules::plan::{Action, Attributes, Conflict, Plan, Resource, SECOND_OWNER, Setting};

use super::cause::{Cause, Verdict};
use super::findings::{Change, Findings};
use crate::kinds::in_plans;

pub(super) const SHARED_DELETE: Conflict = Conflict {
    code: "shared-setting-deleted",
    summary: "Deleting it erases the setting that {} still declares.",
    advice: "Drop it from the state instead, with `terraform state rm` or `pulumi state delete`.",
};

/// The setting that a resource owns. Some have no kind, and two owners still fight over them.
pub(super) fn owned(resource: &Resource<'_>) -> Option<Setting> {
    let (setting, holder): (_, &[&str]) = match resource.kind.aws()?.trim_end_matches("v2") {
        "s3bucketpolicy" => ("bucket policy", &["bucket"]),
        "s3bucketnotification" => ("notification", &["bucket"]),
        "s3bucketlifecycleconfiguration" => ("lifecycle", &["bucket"]),
        other => in_plans().find_map(|kind| kind.setting(other))?,
    };
    let side = resource.wanted.or(resource.live);
    Some((setting, Attributes::read(side)?.text(holder)?))
}

pub(super) fn policy_arn(resource: &Resource<'_>, plan: &Plan<'_>) -> Option<String> {
    in_plans().find_map(|kind| kind.policy_arn(resource, plan))
}

/// A conflict is graver than whatever else the change does, so it is the whole answer.
pub(super) fn conflict(resource: &Resource<'_>, plan: &Plan<'_>) -> Option<Change> {
    let of_a_kind = in_plans().find_map(|kind| kind.conflict(resource, plan));
    let (conflict, other) = of_a_kind.or_else(|| rival(resource, plan))?;
    Some(Change {
        address: resource.address.into(),
        verdict: Verdict::Conflict,
        cause: conflict.code,
        summary: conflict.summary.replace("{}", other),
        next: Some(Next::advice(conflict.advice)),
    })
}

/// Adds what [`conflict`] had to pass over.
pub(super) fn doubt(resource: &Resource<'_>, findings: &mut Findings) {
    for attribute in in_plans().filter_map(|kind| kind.unread(resource)) {
        findings.add([Cause::BodyUnread], attribute);
    }
}

fn rival<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    let conflict = match resource.action {
        Action::Create | Action::Update | Action::Replace | Action::Import => SECOND_OWNER,
        Action::Delete => SHARED_DELETE,
        _ => return None,
    };
    let mut owners = plan.owners.get(&owned(resource)?)?.iter();
    // A deleted object can share its address with its successor.
    let other = owners
        .find(|owner| resource.action == Action::Delete || owner.address != resource.address)?;
    Some((conflict, other.address))
}
