//! The plans that move a stage back, or lose an API's resource policy or one of its routes.

mod deploying;

use aftercare_rules::plan::{Action, Attributes, Conflict, InPlan, Plan, Resource, Sides, Tool};
use aftercare_rules::{document, policy};

use self::deploying::NOT_DEPLOYED;
use crate::{POLICY_KEY, routes};

const API: &str = "apigatewayrestapi";
const POLICY: &str = "apigatewayrestapipolicy";
const API_POLICY: &str = "API policy";
const API_ID: &[&str] = &["rest_api_id", "restApiId", "restApi"];
const STAGE: &str = "apigatewaystage";
const DEPLOYMENT: &str = "apigatewaydeployment";
const MODE: &[&str] = &["put_rest_api_mode", "putRestApiMode"];
const DEPLOYMENT_ID: &[&str] = &["deployment_id", "deployment"];
const EXECUTION_ARN: &[&str] = &["execution_arn", "executionArn"];

const STAGE_MOVED_BACK: Conflict = Conflict {
    code: "stage-moved-back",
    summary: "The stage was given another deployment outside this stack, and this update moves it back.",
    advice: "Have the stack make a new deployment, with `triggers`. Or, if it is never to deploy, set `ignore_changes = [deployment_id]` on the stage (Pulumi: `ignoreChanges: [\"deployment\"]`).",
};
const POLICY_REVERT: Conflict = Conflict {
    code: "policy-revert",
    summary: "After importing the new body, the AWS provider (up to 6.47) patches a different policy over the body's.",
    advice: "Declare the policy in one place: the API's `policy` attribute or a policy resource, and not the body.",
};
const POLICY_WIPE: Conflict = Conflict {
    code: "policy-wipe",
    summary: "Importing the new body clears the policy of {}, and the AWS provider (from 6.48) does not put it back.",
    advice: "Move the policy into the body, or set `put_rest_api_mode = \"merge\"`.",
};
const ROUTE_WIPE: Conflict = Conflict {
    code: "route-wipe",
    summary: "Importing the new body overwrites the API, which deletes the route of {}.",
    advice: "Move the route into the body, or set `put_rest_api_mode = \"merge\"`.",
};

pub(crate) struct Planned;

impl InPlan for Planned {
    fn setting(&self, of: &str) -> Option<(&'static str, &'static [&'static str])> {
        (of == POLICY).then_some((API_POLICY, API_ID))
    }

    fn conflicts(&self) -> &'static [Conflict] {
        &[
            STAGE_MOVED_BACK,
            POLICY_REVERT,
            POLICY_WIPE,
            ROUTE_WIPE,
            NOT_DEPLOYED,
        ]
    }

    fn conflict<'a>(
        &self,
        resource: &Resource<'_>,
        plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str)> {
        match (resource.kind.aws()?, resource.action) {
            (STAGE, Action::Update) => stage(resource, plan),
            (API, Action::Update) => api(resource, plan).or_else(|| lost_route(resource, plan)),
            _ => None,
        }
    }

    fn undelivered<'a>(
        &self,
        resource: &Resource<'_>,
        changed: &[&str],
        plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str, String)> {
        let (stage, advice) = deploying::left_behind(resource, changed, plan)?;
        Some((NOT_DEPLOYED, stage, advice))
    }

    fn unread(&self, resource: &Resource<'_>) -> Option<&'static str> {
        let is_unread = (resource.kind.aws(), resource.action) == (Some(API), Action::Update)
            && new_body(&Sides::of(resource))
                .is_some_and(|body| document::member(&body, POLICY_KEY).is_err());
        is_unread.then_some("body")
    }

    /// What `execute-api:` stands for.
    fn policy_arn(&self, resource: &Resource<'_>, plan: &Plan<'_>) -> Option<String> {
        let api = match resource.kind.aws()? {
            API => resource.live,
            POLICY => {
                let id = Attributes::read(resource.wanted.or(resource.live))?.text(API_ID)?;
                plan.existing(API, &id)?.live
            }
            _ => return None,
        };
        Attributes::read(api)?.text(EXECUTION_ARN)
    }

    fn is_document(&self, of: &str, attribute: &str) -> bool {
        (of, attribute) == (API, "body")
    }
}

fn new_body(sides: &Sides<'_>) -> Option<String> {
    let body = sides.wanted.text(&["body"]);
    body.filter(|body| sides.live.text(&["body"]).as_ref() != Some(body))
}

fn stage<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    let sides = Sides::of(resource);
    let (live, wanted) = (
        sides.live.text(DEPLOYMENT_ID)?,
        sides.wanted.text(DEPLOYMENT_ID)?,
    );
    let is_the_stacks = |id| plan.existing(DEPLOYMENT, id).is_some();
    // A refresh may already have saved the move, but the deployment is still not the stack's.
    let was_moved = sides.recorded.text(DEPLOYMENT_ID).as_ref() == Some(&wanted)
        || (is_the_stacks(&wanted) && !is_the_stacks(&live));
    (live != wanted && was_moved).then_some((STAGE_MOVED_BACK, ""))
}

fn api<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    let spares_policy = plan.aws_provider >= [6, 48];
    let sides = Sides::of(resource);
    let in_body = document::member(&new_body(&sides)?, POLICY_KEY).ok()?;
    let Sides { live, wanted, .. } = sides;
    let Some(in_body) = in_body else {
        let mode = wanted.text(MODE);
        let owners = plan.owners.get(&(API_POLICY, live.text(&["id"])?))?;
        let owner = owners.first()?;
        let is_wiped =
            spares_policy && owner.action == Action::Keep && mode.as_deref() != Some("merge");
        return is_wiped.then_some((POLICY_WIPE, owner.address));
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
    (differs && !spares_policy).then_some((POLICY_REVERT, ""))
}

/// A path or a method that has a resource of its own, and that the new body lacks.
fn lost_route<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    const PATH: &str = "apigatewayresource";
    let sides = Sides::of(resource);
    let id = sides.live.text(&["id"])?;
    let parts = [PATH, "apigatewaymethod"]
        .map(|of| plan.naming(of, API_ID, &id))
        .concat();
    if parts.is_empty() || sides.wanted.text(MODE).is_some_and(|mode| mode == "merge") {
        return None;
    }
    let parameters = sides.wanted.value(&["parameters"]).unwrap_or_default();
    let body = routes::Declared::in_body(&new_body(&sides)?, &parameters).ok()?;
    let path_of = |path: &Resource<'_>| Attributes::read(path.live)?.text(&["path"]);
    let is_lost = |part: &Resource<'_>| {
        let side = Attributes::read(part.live)?;
        let Some(verb) = side.text(&["http_method", "httpMethod"]) else {
            return Some(!body.body_reaches(&path_of(part)?));
        };
        let parent = side.text(&["resource_id", "resourceId"])?;
        let root = sides.live.text(&["root_resource_id", "rootResourceId"]);
        let path = match root == Some(parent.clone()) {
            true => "/".into(),
            false => path_of(plan.existing(PATH, &parent)?)?,
        };
        Some(!body.is_partial && !body.body_has(&routes::route(&verb, &path)))
    };
    // One that the plan makes anew comes after the import.
    let mut kept = parts
        .iter()
        .filter(|it| matches!(it.action, Action::Keep | Action::Update));
    Some((
        ROUTE_WIPE,
        kept.find(|it| is_lost(it) == Some(true))?.address,
    ))
}
