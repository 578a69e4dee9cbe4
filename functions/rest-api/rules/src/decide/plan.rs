//! The steps that bring a stage up to the API's definition.

use aftercare_rules::text::short_digest;

use super::last_write;
use super::stage::Rules;
use crate::model::{Deployment, Memory, OwnDeployment};
use crate::step::{Move, Step};

pub(super) fn plan(rules: &Rules<'_, '_>, memory: &Memory) -> Vec<Step> {
    let Rules {
        context,
        api,
        stage,
        ..
    } = rules;
    let covers = last_write(context, memory);
    let move_to = |to: &str| {
        Step::Move(Move {
            stage: stage.name.clone(),
            from: stage.deployment_id.clone(),
            to: to.into(),
            is_repair: true,
        })
    };
    let own = memory.deployment.as_ref();
    let ready = own
        .filter(|own| own.verified && !rules.policy.writes())
        .and_then(|own| {
            // A change that we had not heard of may have been half done, and undone since.
            let made = api.described_as(&own.description)?;
            (own.covers >= covers || Some(made.created) > covers).then_some(made)
        })
        // A move to an older deployment would read as a rollback.
        .filter(|made| (rules.deployment()).is_none_or(|it| it.created <= made.created));
    if let Some(ready) = ready {
        return vec![move_to(&ready.id)];
    }
    // A deployment whose answer was lost keeps its description, so that we find it when it shows.
    let unanswered = own.filter(|own| !own.verified && own.covers >= covers);
    let description = unanswered
        .map(|own| own.description.clone())
        .unwrap_or_else(|| {
            let step_id = short_digest(&format!("{} {}", context.name, context.now));
            Deployment::own_description(&step_id, rules.definition)
        });
    let deployment = OwnDeployment {
        description,
        definition: rules.definition.into(),
        covers,
        verified: false,
        planned: context.now,
    };
    let api = context.name.into();
    vec![Step::Deploy { api, deployment }, move_to("")]
}
