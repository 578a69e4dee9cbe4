//! From a state's resources to the settings that they declare. Several may speak of one setting.

use std::collections::BTreeMap;
use std::rc::Rc;

use aftercare_rules::reason::NOTHING_DECLARED;
use aftercare_rules::state::{Claim, Outline, Problem, Resource};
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
    pub(super) subject: Result<Subject, Problem>,
}

pub(super) enum Subject {
    Content(Claim),
    /// The parts that it has, such as an API's routes.
    Parts(Outline),
    /// It serves its whole, as a stage does an API.
    Serves {
        /// All that the state declares for that whole.
        all: Rc<[String]>,
        /// It is the only one, or a person picked it. Any other may be frozen on purpose.
        is_meant: bool,
    },
}

pub(super) fn settings(state: &State) -> Vec<Declared> {
    let mut groups: BTreeMap<_, (AnyKind, Vec<&Resource>)> = BTreeMap::new();
    for &(kind, ref resource) in &state.resources {
        let place = || (resource.region.clone(), resource.seen.account(false));
        let place = (!kind.in_state.has_global_ids()).then(place);
        let name = resource.whole();
        let nameless = name.is_empty().then_some(&resource.address);
        let key = (kind.manifest.name, name, place, nameless);
        let (_, group) = groups.entry(key).or_insert((kind, Vec::new()));
        group.push(resource);
    }
    let groups = groups.into_iter();
    groups
        .flat_map(|((_, name, ..), (kind, group))| of_one(kind, &name, &group, state))
        .collect()
}

/// A resource's content, then its parts, then what serves it.
fn of_one(kind: AnyKind, name: &str, group: &[&Resource], state: &State) -> Vec<Declared> {
    let of_parent = state
        .parent_regions
        .get(&(kind.manifest.event_source, name.into()));
    let region = group.iter().find_map(|one| one.region.clone());
    let region = region.or_else(|| of_parent.cloned());
    let has_bad_region = region.as_deref().is_some_and(|region| !is_region(region));
    let declared = |name: &str, by: &[&Resource], subject| Declared {
        kind,
        name: name.into(),
        addresses: by.iter().map(|one| one.address.clone()).collect(),
        region: region.clone().filter(|_| !has_bad_region),
        account: group.iter().find_map(|one| one.seen.account(!one.secret)),
        secret: group.iter().any(|one| one.secret),
        saved: by.iter().filter_map(|one| one.saved).max(),
        written: None,
        subject,
    };
    let unreadable = |why| vec![declared(name, group, Err(Problem::unreadable(why)))];
    if name.is_empty() {
        return unreadable("The state has no id for it.");
    }
    if has_bad_region {
        return unreadable("Its region in the state is not a region's name.");
    }

    let wholes = Vec::from_iter(
        group
            .iter()
            .copied()
            .filter(|one| one.of.part_of.is_empty()),
    );
    let parent = wholes.iter().find(|one| one.of.inline.is_some());
    // With nothing but what serves it, as with aliases, each answers for itself.
    let serves = |one: &&Resource| kind.in_state.serves_as(one).is_some();
    let size = if group.iter().all(serves) {
        1
    } else {
        group.len()
    };
    let parts = Vec::from_iter(group.chunks(size).filter_map(|by| {
        let outline = kind.in_state.outline(by).transpose()?;
        Some(declared(
            name,
            &[parent.or(by.first())?],
            outline.map(Subject::Parts),
        ))
    }));
    let content = (!wholes.is_empty()).then(|| claim(kind, &wholes));
    let says_nothing =
        |it: &Result<_, Problem>| it.as_ref().is_err_and(|it| it.reason == NOTHING_DECLARED);
    let content = content.filter(|it| parts.is_empty() || !says_nothing(it));
    let mut all =
        Vec::from_iter(content.map(|it| declared(name, &wholes, it.map(Subject::Content))));
    all.extend(parts);

    let mut serving = BTreeMap::<_, Vec<_>>::new();
    for one in group {
        if let Some(part) = kind.in_state.serves_as(one) {
            serving
                .entry(format!("{name}/{part}"))
                .or_default()
                .push(*one);
        }
    }
    let names = Rc::<[_]>::from_iter(serving.keys().cloned());
    all.extend(serving.iter().map(|(name, by)| {
        let (all, is_meant) = (names.clone(), names.len() == 1);
        declared(name, by, Ok(Subject::Serves { all, is_meant }))
    }));
    all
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
