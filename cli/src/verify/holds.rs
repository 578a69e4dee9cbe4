//! Whether the state may be believed over what is in force. Where it cannot tell, it may not.

use aftercare_rules::reason::NEWER_THAN_STATE;
use aftercare_rules::state::{Claim, Knows};
use aftercare_rules::{Change, Origin, Reason, Result, Second, Status, VersionInForce};
use jiff::Timestamp;

use super::check::Checker;
use super::declared::Declared;

const RECREATED: &str = "It was deleted and created again after the state was saved.";

/// Each hold's reason and summary.
pub(super) async fn against(
    checker: &Checker<'_>,
    declared: &Declared,
    claim: &Claim,
    change: &Change,
) -> Vec<(Reason, String)> {
    let newer = why_newer(checker, declared, claim, change).await;
    let newer = newer.unwrap_or_else(|error| {
        Some(format!(
            "Whether it changed after the state was saved cannot be told: {error}"
        ))
    });
    let place = checker.session.ledger.place();
    let doubt = declared.kind.in_state.doubt(claim, &declared.name, place);
    let newer = newer.map(|why| (NEWER_THAN_STATE, why));
    newer.into_iter().chain(doubt).collect()
}

async fn why_newer(
    checker: &Checker<'_>,
    declared: &Declared,
    claim: &Claim,
    change: &Change,
) -> Result<Option<String>> {
    let live = match &change.origin {
        Origin::Version(live) => live.clone(),
        _ => VersionInForce::default(),
    };
    let number = live.number;
    match &claim.knows {
        Knows::Version { in_force: None, .. } => Ok(Some(
            "The state does not say which version it last saw in force.".into(),
        )),
        Knows::Version {
            in_force: Some(known),
            ..
        } if *known != number => Ok(Some(format!(
            "Version {number} is in force, and the state last saw {known}. That may be a hotfix or a rollback."
        ))),
        // A refresh reads the latest version's content into the state, whoever wrote it.
        Knows::Version {
            latest: Some(latest),
            ..
        } if *latest > number && live.other_latest != Some(*latest) => Ok(Some(format!(
            "The state saw version {number} in force beside a later one, {latest}, and may have its \
             content only from a refresh. That may be a draft, or have been rolled back."
        ))),
        Knows::Version { hash, created, .. } => {
            Ok(match (live.passed_over, hash.as_ref().zip(live.hash)) {
                (Some(newest), _) => Some(format!(
                    "Version {newest} was made after the one that the state last saw. It may have been rolled back."
                )),
                (None, Some((known, hash))) => (*known != hash).then(|| RECREATED.into()),
                (None, None) => why_recreated(number, live.created, declared.saved.or(*created)),
            })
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
                return Ok(why_absent(&change.origin, *absence_explained, declared).map(Into::into));
            }
            for content in explained
                .iter()
                .filter(|content| **content != claim.content)
            {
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

fn why_absent(origin: &Origin, is_explained: bool, declared: &Declared) -> Option<&'static str> {
    match (origin, declared.saved.or(declared.written)) {
        (Origin::Choice(why), _) => Some(why),
        _ if !is_explained => Some("It was removed after the state was saved, perhaps on purpose."),
        (Origin::Created(created), Some(saved)) => {
            (Second::of(*created) > Second::of(saved)).then_some(RECREATED)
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
        Some((made, saved)) => (Second::of(made) > Second::of(saved)).then(|| RECREATED.into()),
        None => (version == 1).then(|| {
            "Version 1 is in force and the state has no date, so a lost update cannot be told \
             from a resource that was created again."
                .into()
        }),
    }
}
