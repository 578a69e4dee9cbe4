//! The rules for a REST API. Its policy is judged first, since a deployment publishes it.

mod history;
mod policy;
mod revert;
mod rollback;
mod stage;
#[cfg(test)]
mod tests;
mod wish;

use aftercare_core::{Mode, Scope, Verdict, Wish};

pub(crate) use history::History;

use crate::RestApi;
use crate::model::{Api, Memory, Stage};
use crate::step::Step;

pub(crate) type Context<'a> = aftercare_core::Context<'a, RestApi>;
type Finding = aftercare_core::Finding<Step>;

pub(crate) fn decide(context: &Context<'_>, api: &Api, memory: &mut Memory) -> Vec<Finding> {
    remember(context, api, memory);
    let history = History::of(context, memory);
    let cause = history.last_change.map(|change| change.arrived);
    let whole = Finding::on(context.name, api_scope(context, api)).caused(cause);
    let on_stage = |stage: &Stage| {
        let resource = format!("{}/{}", context.name, stage.name);
        Finding::on(&resource, stage_scope(context, api, stage)).caused(cause)
    };

    let wished = match context.wish {
        None => None,
        Some(Wish::Deliver(content)) => Some(wish::deliver(context, api, &whole, content)),
        Some(Wish::Undo(undone)) => {
            let Some(judgement) = wish::undo_policy(context, api, &whole, undone) else {
                let undo = |stage| wish::undo_move(&on_stage(stage), stage, undone);
                return api.stages.iter().map(undo).collect();
            };
            Some(judgement)
        }
    };
    if let Some((since, until)) = history.settling {
        if let Some(granted) = wished.filter(|wished| wished.finding.verdict == Verdict::Healthy) {
            return vec![granted.finding];
        }
        let summary = "The API was just changed. Its tool gets time to finish and deploy.";
        let all = [whole].into_iter().chain(api.stages.iter().map(on_stage));
        return all
            .map(|finding| finding.settling(since, until, summary))
            .collect();
    }

    let policy = wished.unwrap_or_else(|| policy::judge(context, api, &whole, memory));
    let mut findings = vec![policy.finding.clone()];
    for stage in &api.stages {
        let rules = stage::Rules {
            context,
            api,
            stage,
            history: &history,
            policy: &policy,
            finding: on_stage(stage),
        };
        // A wish is about the policy, and about a stage only as far as that must follow it.
        if context.wish.is_none() || rules.finding.scope.opted_in() && rules.lacks_our_policy() {
            findings.push(rules.decide(memory));
        }
    }
    findings
}

fn api_scope(context: &Context<'_>, api: &Api) -> Scope {
    context.scope(context.name, Some(&api.name), &api.tags)
}

/// A stage needs its own opt-in, since all stages share one definition. The API's `off` covers it.
pub(crate) fn stage_scope(context: &Context<'_>, api: &Api, stage: &Stage) -> Scope {
    let mut of_api = api_scope(context, api);
    if of_api.mode == Mode::Off {
        of_api.why = format!("Its API is off. {}", of_api.why);
        return of_api;
    }
    let (resource, alias) = (
        format!("{}/{}", context.name, stage.name),
        format!("{}/{}", api.name, stage.name),
    );
    context.scope(&resource, Some(&alias), &stage.tags)
}

fn remember(context: &Context<'_>, api: &Api, memory: &mut Memory) {
    if api.policy.is_some() {
        memory.policy_seen = Some(context.now);
    }
    let exists = |name: &String, created| {
        api.stages
            .iter()
            .any(|stage| stage.name == *name && stage.created == created)
    };
    memory
        .stages
        .retain(|name, stage| exists(name, stage.created));
    for stage in &api.stages {
        memory.stages.entry(stage.name.clone()).or_default().created = stage.created;
    }

    // Our deployment is used only if the definition is the same after it as before.
    let (Some(own), Some(definition)) = (&mut memory.deployment, &api.definition) else {
        return;
    };
    if own.definition == *definition {
        own.verified |= api.own_deployment.is_some();
    } else {
        if !own.verified && api.own_deployment.is_some() {
            memory.disturbed = Some(context.now);
        }
        memory.deployment = None;
    }
}
