//! Changes that erase or fight what another resource, or someone else, has set.

pub(super) mod bucket;
pub(super) mod rules;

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
    let of = resource.kind.aws()?.trim_end_matches("v2");
    let of_a_bucket = bucket::setting(of).map(|setting| (setting, &["bucket"][..]));
    let (setting, holder) = of_a_bucket.or_else(|| in_plans().find_map(|kind| kind.setting(of)))?;
    let side = resource.wanted.or(resource.live);
    Some((setting, Attributes::read(side)?.text(holder)?))
}

pub(super) fn policy_arn(resource: &Resource<'_>, plan: &Plan<'_>) -> Option<String> {
    in_plans().find_map(|kind| kind.policy_arn(resource, plan))
}

/// One resource's answer. A conflict is graver than whatever else its change does. `of` is its type.
pub(super) fn answer(
    resource: &Resource<'_>,
    of: &str,
    plan: &Plan<'_>,
    judge: impl FnOnce() -> Findings,
) -> Option<Change> {
    let change = |conflict: Conflict, other, advice: &str| Change {
        address: resource.address.into(),
        of: of.into(),
        verdict: Verdict::Conflict,
        cause: conflict.code,
        summary: conflict.summary.replace("{}", other),
        next: Some(Next::advice(format!("{advice} {}", conflict.advice).trim())),
    };
    let fight = (in_plans().find_map(|kind| kind.conflict(resource, plan)))
        .or_else(|| bucket::conflict(resource, plan))
        .or_else(|| rules::conflict(resource, plan))
        .or_else(|| rival(resource, plan));
    if let Some((conflict, other)) = fight {
        return Some(change(conflict, other, ""));
    }
    let mut findings = judge();
    for attribute in in_plans().filter_map(|kind| kind.unread(resource)) {
        findings.add([Cause::BodyUnread], attribute);
    }
    let edited = findings.attributes(&[Cause::ValueChanged, Cause::SecretChanged]);
    match in_plans().find_map(|kind| kind.undelivered(resource, &edited, plan)) {
        Some((conflict, other, advice)) => Some(change(conflict, other, &advice)),
        None => findings.into_change(resource.address, of),
    }
}

fn rival<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    let conflict = match resource.action {
        Action::Create | Action::Update | Action::Replace | Action::Import => SECOND_OWNER,
        // S3 has no call that deletes an ACL.
        Action::Delete if owned(resource)?.0 != "acl" => SHARED_DELETE,
        _ => return None,
    };
    let mut owners = plan.owners.get(&owned(resource)?)?.iter();
    // A deleted object can share its address with its successor.
    let other = owners
        .find(|owner| resource.action == Action::Delete || owner.address != resource.address)?;
    Some((conflict, other.address))
}
