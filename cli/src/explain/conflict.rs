//! Changes that erase or fight what another resource, or someone else, has set.

use std::collections::{HashMap, HashSet};

use aftercare_core::{document, policy};

use super::cause::Cause;
use super::findings::Findings;
use super::model::{Action, Attributes, Resource, UNKNOWN, is_blank};
use super::schema::Tool;

const REPLICATION: &str = "replication";
const API_POLICY: &str = "API policy";
const INLINE_REPLICATION: &[&str] = &[
    "replication_configuration",
    "replicationConfiguration",
    "replicationConfigurations",
];
const DEPLOYMENT: &[&str] = &["deployment_id", "deployment"];
const EXECUTION_ARN: &[&str] = &["execution_arn", "executionArn"];

/// A setting of which there is one, and the bucket or API that has it.
type Setting = (&'static str, String);

/// What the plan's resources are to each other.
#[derive(Default)]
pub(super) struct Neighbours<'a> {
    /// The owners that remain after the deployment. Empty if the plan removes them all.
    owners: HashMap<Setting, Vec<&'a Resource<'a>>>,
    api_arns: HashMap<String, String>,
    deployments: HashSet<String>,
    /// The AWS provider is known to be 6.48 or later.
    pub(super) spares_policy: bool,
}

struct Sides<'a> {
    recorded: Attributes<'a>,
    live: Attributes<'a>,
    wanted: Attributes<'a>,
}

impl<'a> Sides<'a> {
    fn of(resource: &Resource<'a>) -> Self {
        let read = |raw| Attributes::read(raw).unwrap_or_default();
        Self {
            recorded: read(resource.recorded),
            live: read(resource.live),
            wanted: read(resource.wanted),
        }
    }
}

fn new_body(sides: &Sides<'_>) -> Option<String> {
    let body = sides.wanted.text(&["body"]);
    body.filter(|body| sides.live.text(&["body"]).as_ref() != Some(body))
}

fn owned(resource: &Resource<'_>) -> Option<Setting> {
    let (setting, holder): (_, &[&str]) = match resource.kind.aws()?.trim_end_matches("v2") {
        "s3bucketreplicationconfiguration" | "s3bucketreplicationconfig" => {
            (REPLICATION, &["bucket"])
        }
        "s3bucketpolicy" => ("bucket policy", &["bucket"]),
        "s3bucketnotification" => ("notification", &["bucket"]),
        "s3bucketlifecycleconfiguration" => ("lifecycle", &["bucket"]),
        "apigatewayrestapipolicy" => (API_POLICY, &["rest_api_id", "restApiId"]),
        _ => return None,
    };
    let side = resource.wanted.or(resource.live);
    Some((setting, Attributes::read(side)?.text(holder)?))
}

impl<'a> Neighbours<'a> {
    pub(super) fn of(resources: &'a [Resource<'a>]) -> Self {
        let mut all = Self::default();
        for resource in resources {
            if let Some(setting) = owned(resource) {
                let owners = all.owners.entry(setting).or_default();
                if !matches!(resource.action, Action::Delete | Action::Forget) {
                    owners.push(resource);
                }
            }
            let live = || Attributes::read(resource.live).unwrap_or_default();
            match resource.kind.aws() {
                Some("apigatewayrestapi") => {
                    let live = live();
                    all.api_arns
                        .extend(live.text(&["id"]).zip(live.text(EXECUTION_ARN)));
                }
                Some("apigatewaydeployment") => all.deployments.extend(live().text(&["id"])),
                _ => {}
            }
        }
        all
    }

    /// What `execute-api:` stands for in this resource's policy.
    pub(super) fn api_arn(&self, resource: &Resource<'_>) -> Option<String> {
        match resource.kind.aws()? {
            "apigatewayrestapi" => Attributes::read(resource.live)?.text(EXECUTION_ARN),
            "apigatewayrestapipolicy" => self.api_arns.get(&owned(resource)?.1).cloned(),
            _ => None,
        }
    }

    pub(super) fn conflict(&self, resource: &Resource<'_>) -> Option<Findings> {
        use Action::{Create, Delete, Import, Replace, Update};
        match (resource.kind.aws()?, resource.action) {
            ("s3bucket" | "s3bucketv2", Create | Update) => self.bucket(resource),
            ("apigatewaystage", Update) => self.stage(resource),
            ("apigatewayrestapi", Update) => self.api(resource),
            (_, Create | Update | Replace | Import) => self.rival(resource, Cause::SecondOwner),
            (_, Delete) => self.rival(resource, Cause::SharedDelete),
            _ => None,
        }
    }

    /// Whether [`Self::conflict`] had to pass over an API's new body.
    pub(super) fn doubt(&self, resource: &Resource<'_>, findings: &mut Findings) {
        if (resource.kind.aws(), resource.action) == (Some("apigatewayrestapi"), Action::Update)
            && new_body(&Sides::of(resource)).is_some_and(|body| document::parse(&body).is_err())
        {
            findings.add([Cause::BodyUnread], "body");
        }
    }

    fn rival(&self, resource: &Resource<'_>, cause: Cause) -> Option<Findings> {
        let mut owners = self.owners.get(&owned(resource)?)?.iter();
        // A deleted object can share its address with its successor.
        let other = owners
            .find(|owner| resource.action == Action::Delete || owner.address != resource.address)?;
        Some(Findings::about(cause, other.address))
    }

    fn bucket(&self, resource: &Resource<'_>) -> Option<Findings> {
        let sides = Sides::of(resource);
        let [recorded, live, wanted] = [&sides.recorded, &sides.live, &sides.wanted]
            .map(|side| side.value(INLINE_REPLICATION));
        // Terraform leaves out what is unknown, and Pulumi what is not declared.
        let is_unknown = wanted
            .as_ref()
            .map_or(resource.kind.tool == Tool::Terraform, |new| new == UNKNOWN);
        let [recorded, live, wanted] =
            [recorded, live, wanted].map(|side| side.filter(|value| !is_blank(value)));
        let mut spellings = INLINE_REPLICATION.iter();
        let is_touched =
            resource.named.is_empty() || spellings.any(|name| resource.named.contains(*name));
        if is_unknown || live == wanted || !is_touched {
            return None;
        }
        let name = (sides.live.text(&["bucket", "id"])).or_else(|| sides.wanted.text(&["bucket"]));
        let owners = name.and_then(|name| self.owners.get(&(REPLICATION, name)));
        let (cause, other) = match (owners, wanted) {
            (Some(owners), Some(_)) => (Cause::SecondOwner, owners.first()?.address),
            (Some(owners), None) => (Cause::ReplicationWipe, owners.first()?.address),
            (None, None) if recorded.is_none() => (Cause::ReplicationWipe, "something else"),
            (None, _) => return None,
        };
        Some(Findings::about(cause, other))
    }

    fn stage(&self, resource: &Resource<'_>) -> Option<Findings> {
        let sides = Sides::of(resource);
        let (live, wanted) = (sides.live.text(DEPLOYMENT)?, sides.wanted.text(DEPLOYMENT)?);
        // A refresh may already have saved the move, but the deployment is still not the stack's.
        let was_moved = sides.recorded.text(DEPLOYMENT).as_ref() == Some(&wanted)
            || (self.deployments.contains(&wanted) && !self.deployments.contains(&live));
        (live != wanted && was_moved).then(|| Findings::of(Cause::StageMovedBack))
    }

    fn api(&self, resource: &Resource<'_>) -> Option<Findings> {
        let sides = Sides::of(resource);
        let body = document::parse(&new_body(&sides)?).ok()?;
        let Sides { live, wanted, .. } = sides;
        let in_body = body.get("x-amazon-apigateway-policy");
        let Some(in_body) = in_body else {
            let mode = wanted.text(&["put_rest_api_mode"]);
            let owners = self.owners.get(&(API_POLICY, live.text(&["id"])?))?;
            let owner = owners.first()?;
            let is_wiped = self.spares_policy
                && owner.action == Action::Keep
                && mode.as_deref() != Some("merge");
            return is_wiped.then(|| Findings::about(Cause::PolicyWipe, owner.address));
        };
        // Undeclared, the attribute keeps its last value, and that is what the provider patches in.
        let patched = match resource.kind.tool {
            Tool::Pulumi if !wanted.has("policy") => live.text(&["policy"]),
            _ => wanted.text(&["policy"]),
        }?;
        let in_body = in_body.as_str().map_or(in_body.to_string(), Into::into);
        let arn = live.text(EXECUTION_ARN);
        let differs =
            policy::meaning(&in_body, arn.as_deref()) != policy::meaning(&patched, arn.as_deref());
        (differs && !self.spares_policy).then(|| Findings::of(Cause::PolicyRevert))
    }
}
