//! How a Terraform or Pulumi state declares an API's resource policy.

use aftercare_rules::reason::NOTHING_DECLARED;
use aftercare_rules::state::{Claim, InState, Knows, Problem, Resource, ResourceType, unusable};
use aftercare_rules::{AccountRegion, Reason, Rules, document, policy};

use crate::model::policy_meaning;
use crate::reason::POLICY_AMBIGUOUS;
use crate::{POLICY_KEY, RestApiRules};

const API: ResourceType = ResourceType {
    terraform: "aws_api_gateway_rest_api",
    pulumi: &["aws:apigateway/restApi:RestApi"],
    content: &["policy", "body"],
    inline: Some("policy"),
};
const POLICY: ResourceType = ResourceType {
    terraform: "aws_api_gateway_rest_api_policy",
    pulumi: &["aws:apigateway/restApiPolicy:RestApiPolicy"],
    content: &["policy"],
    inline: None,
};

pub(crate) struct Declared;

impl InState for Declared {
    fn types(&self) -> &'static [ResourceType] {
        &[API, POLICY]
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
            "A stage serves the policy only once it is deployed. For one that is not opted in, \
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
