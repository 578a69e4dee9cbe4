//! The plans that move a stage back, or lose an API's resource policy.

use aftercare_rules::plan::{Action, Attributes, Conflict, InPlan, Plan, Resource, Sides, Tool};
use aftercare_rules::{document, policy};

use crate::POLICY_KEY;

const API: &str = "apigatewayrestapi";
const POLICY: &str = "apigatewayrestapipolicy";
const API_POLICY: &str = "API policy";
const API_ID: &[&str] = &["rest_api_id", "restApiId"];
const DEPLOYMENT: &[&str] = &["deployment_id", "deployment"];
const EXECUTION_ARN: &[&str] = &["execution_arn", "executionArn"];

const STAGE_MOVED_BACK: Conflict = Conflict {
    code: "stage-moved-back",
    summary: "The stage was given another deployment outside this stack, and this update moves it back.",
    advice: "Have the stack make a new deployment, or set `ignore_changes = [deployment_id]` on the stage (Pulumi: `ignoreChanges: [\"deployment\"]`).",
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

pub(crate) struct Planned;

impl InPlan for Planned {
    fn setting(&self, of: &str) -> Option<(&'static str, &'static [&'static str])> {
        (of == POLICY).then_some((API_POLICY, API_ID))
    }

    fn conflicts(&self) -> &'static [Conflict] {
        &[STAGE_MOVED_BACK, POLICY_REVERT, POLICY_WIPE]
    }

    fn conflict<'a>(
        &self,
        resource: &Resource<'_>,
        plan: &Plan<'a>,
    ) -> Option<(Conflict, &'a str)> {
        match (resource.kind.aws()?, resource.action) {
            ("apigatewaystage", Action::Update) => stage(resource, plan),
            (API, Action::Update) => api(resource, plan),
            _ => None,
        }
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
    let (live, wanted) = (sides.live.text(DEPLOYMENT)?, sides.wanted.text(DEPLOYMENT)?);
    let is_the_stacks = |id| plan.existing("apigatewaydeployment", id).is_some();
    // A refresh may already have saved the move, but the deployment is still not the stack's.
    let was_moved = sides.recorded.text(DEPLOYMENT).as_ref() == Some(&wanted)
        || (is_the_stacks(&wanted) && !is_the_stacks(&live));
    (live != wanted && was_moved).then_some((STAGE_MOVED_BACK, ""))
}

fn api<'a>(resource: &Resource<'_>, plan: &Plan<'a>) -> Option<(Conflict, &'a str)> {
    let spares_policy = plan.aws_provider >= [6, 48];
    let sides = Sides::of(resource);
    let in_body = document::member(&new_body(&sides)?, POLICY_KEY).ok()?;
    let Sides { live, wanted, .. } = sides;
    let Some(in_body) = in_body else {
        let mode = wanted.text(&["put_rest_api_mode"]);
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
