//! From a state's resources to the settings that they declare. Several may speak of one setting.

use std::collections::BTreeMap;

use aftercare_rules::state::{Claim, Problem, Resource};
use jiff::Timestamp;

use super::state::State;
use crate::kinds::AnyKind;

/// One setting in AWS, as a state has it.
pub(super) struct Declared {
    pub(super) kind: AnyKind,
    pub(super) name: String,
    pub(super) addresses: Vec<String>,
    pub(super) region: Option<String>,
    pub(super) account: Option<String>,
    pub(super) secret: bool,
    /// When the tool last saved it, which only Pulumi says.
    pub(super) saved: Option<Timestamp>,
    /// When the file was written, if it is one.
    pub(super) written: Option<Timestamp>,
    pub(super) claim: Result<Claim, Problem>,
}

pub(super) fn settings(state: &State) -> Vec<Declared> {
    let mut groups: BTreeMap<_, (AnyKind, Vec<&Resource>)> = BTreeMap::new();
    for &(kind, ref resource) in &state.resources {
        let place = || (resource.region.clone(), resource.seen.account(false));
        let place = (!kind.in_state.has_global_ids()).then(place);
        let nameless = resource.id.is_empty().then_some(&resource.address);
        let key = (kind.manifest.name, &resource.id, place, nameless);
        let (_, group) = groups.entry(key).or_insert((kind, Vec::new()));
        group.push(resource);
    }
    let groups = groups.into_iter();
    groups
        .map(|((_, name, ..), (kind, group))| setting(kind, name, &group, state))
        .collect()
}

fn setting(kind: AnyKind, name: &str, group: &[&Resource], state: &State) -> Declared {
    let of_parent = state.parent_regions.get(&(kind.manifest.name, name.into()));
    let region = group.iter().find_map(|one| one.region.clone());
    let region = region.or_else(|| of_parent.cloned());
    let has_bad_region = region.as_deref().is_some_and(|region| !is_region(region));
    let claim = if name.is_empty() {
        Err(Problem::unreadable("The state has no id for it."))
    } else if has_bad_region {
        Err(Problem::unreadable(
            "Its region in the state is not a region's name.",
        ))
    } else {
        claim(kind, group)
    };
    Declared {
        kind,
        name: name.into(),
        addresses: group.iter().map(|one| one.address.clone()).collect(),
        region: region.filter(|_| !has_bad_region),
        account: group.iter().find_map(|one| one.seen.account(!one.secret)),
        secret: group.iter().any(|one| one.secret),
        saved: group.iter().filter_map(|one| one.saved).max(),
        written: None,
        claim,
    }
}

/// It becomes part of a host name.
fn is_region(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    name.len() < 64 && name.contains('-') && name.chars().all(allowed)
}

fn claim(kind: AnyKind, group: &[&Resource]) -> Result<Claim, Problem> {
    let owners = Vec::from_iter(group.iter().copied().filter(|one| one.owns_setting()));
    match (&owners[..], group) {
        ([owner], _) | ([], [owner]) => kind.in_state.claim(owner, group),
        _ => Err(Problem::two_owners()),
    }
}
