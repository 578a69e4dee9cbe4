//! The rules for a REST API. Its policy is judged first, since a deployment publishes it.

mod history;
mod policy;
mod stage;

use aftercare_core::{Mode, Scope, Undone, Wish};

pub(crate) use history::History;

use crate::RestApi;
use crate::model::{Api, Memory, Stage};
use crate::step::{Move, Purpose, Step};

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

    if let Some(Wish::Undo(undone)) = context.wish {
        let stages = api
            .stages
            .iter()
            .map(|stage| undo_move(&on_stage(stage), stage, undone));
        return stages.collect();
    }
    if let Some((since, until)) = history.settling {
        let summary = "The API was just changed. Its tool gets time to finish and deploy.";
        let all = [whole].into_iter().chain(api.stages.iter().map(on_stage));
        return all
            .map(|finding| finding.settling(since, until, summary))
            .collect();
    }

    let policy = policy::judge(context, api, &whole, memory);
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
        findings.push(rules.decide(memory));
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

fn undo_move(finding: &Finding, stage: &Stage, undone: &[Undone<Step>]) -> Finding {
    let moved = undone.iter().rev().find_map(|undone| match &undone.step {
        Step::Move(moved) if moved.stage == stage.name => Some((moved, undone.at)),
        _ => None,
    });
    let Some((Move { from, to, .. }, at)) = moved else {
        return finding.healthy("That repair did not move this stage.");
    };
    if stage.deployment_id == *from {
        finding.healthy(format!("The stage is on deployment {from}."))
    } else if stage.deployment_id != *to || stage.created > at {
        finding.attention(
            "changed-since",
            "The stage has been moved or created again since.",
        )
    } else if stage.has_canary {
        stage::canary(finding)
    } else {
        let back = Move {
            stage: stage.name.clone(),
            from: to.clone(),
            to: from.clone(),
            purpose: Purpose::Undo,
        };
        finding.repair(vec![Step::Move(back)], "undo", "A redeployment is undone.")
    }
}
