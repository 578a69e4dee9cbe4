//! Whether the state may be believed over what is in force. Where it cannot tell, it may not.

use aftercare_core::aws::{During, timestamp};
use aftercare_core::policy::meaning;
use aftercare_core::{Change, Origin, Result, Status};
use jiff::Timestamp;

use super::check::Checker;
use super::declared::{Declared, Knows, Wish};

pub(super) const NEWER: &str = "newer-than-state";
pub(super) const AMBIGUOUS: &str = "policy-ambiguous";

const RECREATED: &str = "It was deleted and created again after the state was saved.";

/// Each hold's reason and summary.
pub(super) async fn against(
    checker: &Checker<'_>,
    declared: &Declared,
    wish: &Wish,
    change: &Change,
) -> Vec<(&'static str, String)> {
    let newer = why_newer(checker, declared, wish, change).await;
    let newer = newer.unwrap_or_else(|error| {
        Some(format!(
            "Whether it changed after the state was saved cannot be told: {error}"
        ))
    });
    let mut holds: Vec<_> = newer.map(|why| (NEWER, why)).into_iter().collect();
    if let Knows::Contents {
        rival: Some(rival), ..
    } = &wish.knows
    {
        let place = checker.session.ledger.place();
        let (partition, region, account) = (place.partition(), &place.region, &place.account);
        let arn = format!(
            "arn:{partition}:execute-api:{region}:{account}:{}",
            declared.name
        );
        if meaning(rival, Some(&arn)) != meaning(&wish.content, Some(&arn)) {
            let why = "The body has one policy and the `policy` attribute another. A Terraform \
                       state does not show whether you declared that attribute, or the provider put an old policy back.";
            holds.push((AMBIGUOUS, why.into()));
        }
    }
    holds
}

async fn why_newer(
    checker: &Checker<'_>,
    declared: &Declared,
    wish: &Wish,
    change: &Change,
) -> Result<Option<String>> {
    let (aws, name) = (&checker.session.aws, &declared.name);
    let live = match change.origin {
        Origin::Version(number) => number,
        _ => 0,
    };
    match &wish.knows {
        Knows::IotVersion(known) | Knows::SsmVersion { default: known, .. }
            if *known != Some(live) =>
        {
            Ok(Some(match known {
                Some(known) => format!(
                    "Version {live} is in force, and the state last saw {known}. That may be a hotfix or a rollback."
                ),
                None => "The state does not say which version it last saw in force.".into(),
            }))
        }
        Knows::IotVersion(_) => {
            let request = aws_sdk_iot::Client::new(aws).list_policy_versions();
            let listed = request.policy_name(name).send().await;
            let listed = listed.during("ListPolicyVersions")?;
            let versions = || listed.policy_versions().iter();
            let numbers =
                versions().filter_map(|version| version.version_id()?.parse::<u64>().ok());
            if let Some(newest) = numbers.max().filter(|newest| *newest > live) {
                return Ok(Some(format!(
                    "Version {newest} was made after the one that the state last saw. It may have been rolled back."
                )));
            }
            let default = versions().find(|version| version.is_default_version);
            let made = default.and_then(|version| timestamp(version.create_date()));
            Ok(why_recreated(live, made, declared.saved))
        }
        // A refresh reads the latest version's content into the state, whoever wrote it.
        Knows::SsmVersion {
            latest: Some(latest),
            ..
        } if *latest > live => Ok(Some(format!(
            "The state saw version {live} in force beside a later one, {latest}, and may have its \
             content only from a refresh. That may be a draft, or have been rolled back."
        ))),
        Knows::SsmVersion { hash, created, .. } => {
            let request = aws_sdk_ssm::Client::new(aws).describe_document().name(name);
            let described = request.document_version(live.to_string()).send().await;
            let document = described.during("DescribeDocument")?.document;
            let document = document.as_ref();
            if let Some((known, hash)) = hash.as_deref().zip(document.and_then(|d| d.hash())) {
                return Ok((known != hash).then(|| RECREATED.into()));
            }
            let made = document.and_then(|document| timestamp(document.created_date()));
            Ok(why_recreated(live, made, declared.saved.or(*created)))
        }
        Knows::Contents {
            explained,
            absence_explained,
            ..
        } => {
            if checker.was_undone(declared).await? {
                return Ok(Some(
                    "Someone took its last repair back with `aftercare undo`.".into(),
                ));
            }
            if change.before.is_empty() {
                return Ok(why_absent(change.origin, *absence_explained, declared).map(Into::into));
            }
            for content in explained.iter().filter(|content| **content != wish.content) {
                let outcomes = checker.preview(declared, content).await;
                if outcomes
                    .first()
                    .is_some_and(|whole| whole.status == Status::Healthy)
                {
                    return Ok(None);
                }
            }
            Ok(Some(
                "The state has never seen what is in force. That may be a hotfix.".into(),
            ))
        }
    }
}

fn why_absent(origin: Origin, is_explained: bool, declared: &Declared) -> Option<&'static str> {
    match (origin, declared.saved.or(declared.written)) {
        (Origin::Choice(why), _) => Some(why),
        _ if !is_explained => Some("It was removed after the state was saved, perhaps on purpose."),
        (Origin::Created(created), Some(saved)) => {
            (created.as_second() > saved.as_second()).then_some(RECREATED)
        }
        (Origin::Created(_), None) => Some(
            "The ledger saw no wipe, and a piped Terraform state has no date, so it may be older \
             than the resource.",
        ),
        (Origin::Accident | Origin::Unknown | Origin::Version(_), _) => None,
    }
}

/// A recreated resource numbers its versions from 1 again, so an equal number is not proof.
fn why_recreated(
    version: u64,
    made: Option<Timestamp>,
    saved: Option<Timestamp>,
) -> Option<String> {
    match made.zip(saved) {
        Some((made, saved)) => (made.as_second() > saved.as_second()).then(|| RECREATED.into()),
        None => (version == 1).then(|| {
            "Version 1 is in force and the state has no date, so a lost update cannot be told \
             from a resource that was created again."
                .into()
        }),
    }
}
