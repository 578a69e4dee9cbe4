//! How a Terraform or Pulumi state declares an API, its resource policy and its stages.

mod outline;

use aftercare_rules::reason::NOTHING_DECLARED;
use aftercare_rules::state::{
    Claim, InState, Knows, Outline, Problem, Resource, ResourceType, unusable,
};
use aftercare_rules::{AccountRegion, Change, Reason, Rules, document, policy};

use crate::model::policy_meaning;
use crate::reason::{CANARY, POLICY_AMBIGUOUS, ROUTE_MISSING, ROUTE_UNDECLARED};
use crate::{POLICY_KEY, RestApiRules};

const API: ResourceType = ResourceType {
    terraform: "aws_api_gateway_rest_api",
    pulumi: &[
        "aws:apigateway/restApi:RestApi",
        "aws-native:apigateway:RestApi",
    ],
    content: &["policy", "body"],
    inline: Some("policy"),
    part_of: &[],
};
const POLICY: ResourceType = ResourceType {
    terraform: "aws_api_gateway_rest_api_policy",
    pulumi: &["aws:apigateway/restApiPolicy:RestApiPolicy"],
    content: &["policy"],
    inline: None,
    part_of: &[],
};
const STAGE: ResourceType = ResourceType {
    terraform: "aws_api_gateway_stage",
    pulumi: &["aws:apigateway/stage:Stage", "aws-native:apigateway:Stage"],
    content: &[],
    inline: None,
    part_of: &["rest_api_id", "rest_api"],
};
/// It may make a stage of its own.
const DEPLOYMENT: ResourceType = ResourceType {
    terraform: "aws_api_gateway_deployment",
    pulumi: &[
        "aws:apigateway/deployment:Deployment",
        "aws-native:apigateway:Deployment",
    ],
    ..STAGE
};
const PATH: ResourceType = ResourceType {
    terraform: "aws_api_gateway_resource",
    pulumi: &[
        "aws:apigateway/resource:Resource",
        "aws-native:apigateway:Resource",
    ],
    content: &["path", "path_part"],
    ..STAGE
};
const METHOD: ResourceType = ResourceType {
    terraform: "aws_api_gateway_method",
    pulumi: &[
        "aws:apigateway/method:Method",
        "aws-native:apigateway:Method",
    ],
    ..STAGE
};

pub(crate) struct Declared;

impl InState for Declared {
    fn types(&self) -> &'static [ResourceType] {
        &[API, POLICY, STAGE, DEPLOYMENT, PATH, METHOD]
    }

    fn claim(&self, owner: &Resource, group: &[&Resource]) -> Result<Claim, Problem> {
        let as_policy = |text: String| policy::from_document(&text).map_err(unusable);
        let api = group.iter().find(|one| *one.of == API);
        let body = api.map_or(Ok(None), |api| api.declared().get("body").text());
        let has_body = matches!(body, Ok(Some(_)));
        let of_body = body.and_then(|body| body.map_or(Ok(None), |body| body_policy(&body)));
        let seen = |one: &&Resource| as_policy(one.seen.get("policy").word()?).ok();
        let mut explained: Vec<_> = group.iter().filter_map(seen).collect();
        let (mut absence_explained, mut rival) = (owner.seen.get("policy").is_empty(), None);

        let attribute = owner.declared().get("policy");
        let content = if owner.owns_setting() {
            // An import puts the body's policy there, or none if the body has none.
            absence_explained |= has_body && matches!(of_body, Ok(None));
            explained.extend(of_body.ok().flatten());
            as_policy(attribute.required()?)?
        } else if let Some(of_body) = of_body? {
            rival = attribute.text()?;
            of_body
        } else if let Some(last_seen) = attribute.text()? {
            as_policy(last_seen)?
        } else {
            let summary = "It exists, and the state declares no resource policy for it.";
            return Err(Problem::new(NOTHING_DECLARED, summary, ""));
        };
        let knows = Knows::Contents {
            explained,
            absence_explained,
            rival,
        };
        Ok(Claim::new(content, knows))
    }

    fn outline(&self, group: &[&Resource]) -> Result<Option<Outline>, Problem> {
        outline::of(group)
    }

    fn serves_as(&self, resource: &Resource) -> Option<String> {
        let name = resource
            .declared()
            .word(&["stage_name"])
            .or_else(|| resource.seen.word(&["stage_name"]));
        name.filter(|_| [STAGE, DEPLOYMENT].contains(resource.of))
    }

    fn is_covered(&self, resource: &Resource) -> bool {
        *resource.of != DEPLOYMENT || self.serves_as(resource).is_some()
    }

    fn is_rolling_out(&self, reason: &str) -> bool {
        reason == CANARY.code()
    }

    fn is_critical(&self, _: &Change) -> bool {
        true
    }

    fn discreetly(&self, reason: &str) -> Option<&'static str> {
        let names_routes = [ROUTE_MISSING, ROUTE_UNDECLARED]
            .iter()
            .any(|it| it.code() == reason);
        names_routes.then_some("The API has other routes than the state declares.")
    }

    fn has_global_ids(&self) -> bool {
        true
    }

    /// A stage's holds are about its own deployment, which `repair` lifts by name.
    fn overridable(&self) -> &'static [Reason] {
        &[POLICY_AMBIGUOUS]
    }

    fn doubt(&self, claim: &Claim, id: &str, place: &AccountRegion) -> Option<(Reason, String)> {
        let Knows::Contents { rival, .. } = &claim.knows else {
            return None;
        };
        let meaning = |policy| policy_meaning(policy, id, place);
        let why = "The body has one policy and the `policy` attribute another. A Terraform state \
                   does not show whether you declared that attribute, or the provider put an old policy back.";
        (meaning(rival.as_ref()?) != meaning(&claim.content))
            .then(|| (POLICY_AMBIGUOUS, why.into()))
    }

    fn afterwards(&self) -> Option<&'static str> {
        Some(
            "A stage serves the policy only once it is deployed. For any that was not, \
             run `aftercare repair rest-api API/STAGE`.",
        )
    }
}

fn body_policy(body: &str) -> Result<Option<String>, Problem> {
    let has_policy = match document::member(body, POLICY_KEY) {
        Ok(policy) => policy.is_some(),
        Err(_) => body.contains(POLICY_KEY),
    };
    let policy = has_policy.then(|| RestApiRules::content_of(body));
    policy.transpose().map_err(unusable)
}
