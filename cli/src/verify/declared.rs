//! From a state's resources to the settings that they declare. Several may speak of one setting.

use std::collections::BTreeMap;

use aftercare_core::{document, policy};
use aftercare_iot_policy::IotPolicy;
use aftercare_rest_api::RestApi;
use aftercare_s3_replication::S3Replication;
use aftercare_ssm_document::SsmDocument;
use jiff::Timestamp;
use serde_json::Value;

use super::problem::{Problem, unusable};
use super::replication;
use super::state::{Field, Fields, Resource, Sort, State};
use crate::kinds::AnyKind;

/// The other types may be plain text, and the kind compares them but never writes them.
const RUNNABLE: [&str; 5] = ["Command", "Automation", "Policy", "Session", "Package"];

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
    /// `None` for an API that declares no policy.
    pub(super) wish: Result<Option<Wish>, Problem>,
}

pub(super) struct Wish {
    pub(super) content: String,
    pub(super) knows: Knows,
}

/// What the state knows of what is in force.
pub(super) enum Knows {
    IotVersion(Option<u64>),
    SsmVersion {
        default: Option<u64>,
        latest: Option<u64>,
        hash: Option<String>,
        created: Option<Timestamp>,
        has_attachments: bool,
    },
    /// For a setting with no versions.
    Contents {
        /// What the tool saw there, or may have put there itself.
        explained: Vec<String>,
        absence_explained: bool,
        /// A Terraform API's `policy`, which may be declared too.
        rival: Option<String>,
    },
}

pub(super) fn settings(state: &State) -> Vec<Declared> {
    let mut groups: BTreeMap<_, (AnyKind, Vec<&Resource>)> = BTreeMap::new();
    for resource in &state.resources {
        let place = || (resource.region.clone(), resource.seen.account(false));
        // An API's id and a bucket's name are unique in every region and account.
        let (kind, place) = match resource.sort {
            Sort::IotPolicy => (AnyKind::of::<IotPolicy>(), Some(place())),
            Sort::SsmDocument => (AnyKind::of::<SsmDocument>(), Some(place())),
            Sort::Api | Sort::ApiPolicy => (AnyKind::of::<RestApi>(), None),
            Sort::Bucket | Sort::Replication => (AnyKind::of::<S3Replication>(), None),
        };
        let nameless = resource.id.is_empty().then_some(&resource.address);
        let key = (kind.about.name, &resource.id, place, nameless);
        let (_, group) = groups.entry(key).or_insert((kind, Vec::new()));
        group.push(resource);
    }
    let groups = groups.into_iter();
    groups
        .map(|((_, name, ..), (kind, group))| setting(kind, name, &group, state))
        .collect()
}

fn setting(kind: AnyKind, name: &str, group: &[&Resource], state: &State) -> Declared {
    let is_bucket = (group.iter()).any(|one| matches!(one.sort, Sort::Bucket | Sort::Replication));
    let of_bucket = state.bucket_regions.get(name).filter(|_| is_bucket);
    let region = group.iter().find_map(|one| one.region.clone());
    let region = region.or_else(|| of_bucket.cloned());
    let has_bad_region = region.as_deref().is_some_and(|region| !is_region(region));
    let wish = if name.is_empty() {
        Err(Problem::unreadable("The state has no id for it."))
    } else if has_bad_region {
        Err(Problem::unreadable(
            "Its region in the state is not a region's name.",
        ))
    } else {
        wish(kind, group)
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
        wish,
    }
}

/// It becomes part of a host name.
fn is_region(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    name.len() < 64 && name.contains('-') && name.chars().all(allowed)
}

fn wish(kind: AnyKind, group: &[&Resource]) -> Result<Option<Wish>, Problem> {
    // A parent's own attribute is a second owner only where the state shows that it was declared.
    let owns = |one: &&&Resource| match one.sort {
        Sort::Api => one.shows_intent() && !one.declared().policy.is_empty(),
        Sort::Bucket => one.shows_intent(),
        _ => true,
    };
    let owners: Vec<_> = group.iter().filter(owns).copied().collect();
    let owner = match (&owners[..], group) {
        ([owner], _) | ([], [owner]) => *owner,
        _ => return Err(Problem::two_owners()),
    };
    let (declared, seen) = (owner.declared(), &owner.seen);
    let checked = |text: String| (kind.content_of)(&text).map_err(unusable);
    let default = seen.default_version.word().and_then(|n| n.parse().ok());
    let (content, knows) = match owner.sort {
        Sort::Api | Sort::ApiPolicy => return api(kind, owner, group),
        Sort::Bucket | Sort::Replication => return bucket(kind, owner).map(Some),
        Sort::IotPolicy => (
            checked(required(&declared.policy)?)?,
            Knows::IotVersion(default),
        ),
        Sort::SsmDocument => {
            let (text, sort) = (required(&declared.content)?, declared.document_type.word());
            let knows = Knows::SsmVersion {
                default,
                latest: seen.latest_version.word().and_then(|n| n.parse().ok()),
                hash: seen.hash.word(),
                created: seen.created_date.word().and_then(|date| date.parse().ok()),
                has_attachments: !declared.attachments_source.is_empty(),
            };
            let runs = sort.is_none_or(|sort| RUNNABLE.contains(&&*sort));
            (if runs { checked(text)? } else { text }, knows)
        }
    };
    Ok(Some(Wish { content, knows }))
}

fn api(kind: AnyKind, owner: &Resource, group: &[&Resource]) -> Result<Option<Wish>, Problem> {
    let as_policy = |text: String| policy::from_document(&text).map_err(unusable);
    let api = group.iter().find(|one| one.sort == Sort::Api);
    let body = api.map_or(Ok(None), |api| api.declared().body.text());
    let has_body = matches!(body, Ok(Some(_)));
    let of_body = body.and_then(|body| body.map_or(Ok(None), |body| body_policy(kind, &body)));
    let seen = |one: &&Resource| as_policy(one.seen.policy.word()?).ok();
    let mut explained: Vec<_> = group.iter().filter_map(seen).collect();
    let (mut absence_explained, mut rival) = (owner.seen.policy.is_empty(), None);

    let attribute = &owner.declared().policy;
    let content = if owner.sort == Sort::ApiPolicy || owner.shows_intent() && !attribute.is_empty()
    {
        // An import puts the body's policy there, or none if the body has none.
        absence_explained |= has_body && matches!(of_body, Ok(None));
        explained.extend(of_body.ok().flatten());
        as_policy(required(attribute)?)?
    } else if let Some(of_body) = of_body? {
        rival = attribute.text()?;
        of_body
    } else if let Some(last_seen) = attribute.text()? {
        as_policy(last_seen)?
    } else {
        return Ok(None);
    };
    let knows = Knows::Contents {
        explained,
        absence_explained,
        rival,
    };
    Ok(Some(Wish { content, knows }))
}

fn body_policy(kind: AnyKind, body: &str) -> Result<Option<String>, Problem> {
    const KEY: &str = "x-amazon-apigateway-policy";
    let has_policy = match document::parse(body) {
        Ok(body) => body.get(KEY).is_some(),
        Err(_) => body.contains(KEY),
    };
    let policy = has_policy.then(|| (kind.content_of)(body));
    policy.transpose().map_err(unusable)
}

fn bucket(kind: AnyKind, owner: &Resource) -> Result<Wish, Problem> {
    let xml = |fields: &Fields| {
        let (role, rules) = if owner.sort == Sort::Bucket {
            let inline = fields.replication.open()?;
            let inline = inline.get(0).unwrap_or(&inline);
            let field = |name| inline.get(name).cloned().unwrap_or_default();
            (field("role"), field("rules"))
        } else {
            (fields.role.open()?, fields.rules.open()?)
        };
        let Value::String(role) = role else {
            return Err(unusable("it has no role"));
        };
        let xml = replication::to_xml(&role, &rules).map_err(unusable)?;
        (kind.content_of)(&xml).map_err(|_| unusable("it is not a replication configuration"))
    };
    let knows = Knows::Contents {
        explained: xml(&owner.seen).into_iter().collect(),
        // A Terraform bucket also mirrors replication that is declared, and removed, elsewhere.
        absence_explained: owner.sort == Sort::Replication || owner.shows_intent(),
        rival: None,
    };
    let content = xml(owner.declared())?;
    Ok(Wish { content, knows })
}

fn required(field: &Field) -> Result<String, Problem> {
    field.text()?.ok_or_else(|| unusable("it is empty"))
}
