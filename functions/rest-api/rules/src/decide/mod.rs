//! The rules for a REST API. Its policy is judged first, since a deployment publishes it.
//!
//! For each stage: [`trail`] says where it has been, [`compare`] lists the parts that it lacks,
//! [`runs`] says who changed them and how that ended, and [`proof`] tests each part.

mod back;
mod behind;
mod case;
mod compare;
mod deployed;
mod desired;
mod difference;
mod ending;
mod frame;
mod losses;
mod overtaken;
mod plan;
mod policy;
mod proof;
pub(crate) mod quiet;
mod remember;
mod removal;
mod reset;
mod revert;
mod runs;
mod sightings;
mod stage;
mod summary;
#[cfg(test)]
mod tests;
mod trail;
mod withdrawn;

use aftercare_rules::{DesiredContent, Mode, Note, Scope, Second, Severity, Verdict};
use jiff::Timestamp;

pub use back::deployments_concerned;
pub(crate) use trail::Trail;

use self::compare::Comparison;
use self::policy::Judgement;
use self::runs::Runs;
use crate::fact::Fact;
use crate::model::{Api, Memory, Stage};
use crate::reason::{
    CANNOT_COMPARE, DEFINITION_DIFFERS, DEPLOY_REFUSED, ROUTES_DIFFER, STAGE_BEHIND, STAGED_ROLLOUT,
};
use crate::step::Step;

pub(crate) type Context<'a> = aftercare_rules::Context<'a, Fact, Step>;
type Finding = aftercare_rules::Finding<Step>;

pub(crate) fn decide(context: &Context<'_>, api: &Api, memory: &mut Memory) -> Vec<Finding> {
    remember::remember(context, api, memory);
    let findings = judge(context, api, memory);
    memory.looks.forget_if_too_large();
    findings
}

fn judge(context: &Context<'_>, api: &Api, memory: &mut Memory) -> Vec<Finding> {
    let whole = Finding::on(context.name, api_scope(context, api)).caused(cause(context));
    let on_stage = |stage: &Stage| on_stage(context, api, stage);
    let asked = match context.desired {
        None => None,
        Some(DesiredContent::Deliver(content)) => {
            Some(desired::deliver(context, api, &whole, content, memory))
        }
        Some(DesiredContent::Undo(undone)) => desired::undo_policy(context, api, &whole, undone),
        Some(DesiredContent::Rollback { .. }) => None,
    };
    if let (Some(desired), None) = (context.desired, &asked) {
        let rules = api.stages.iter().map(|stage| back::Rules {
            context,
            api,
            memory,
            stage,
            finding: on_stage(stage),
        });
        return rules.map(|rules| rules.decide(desired)).collect();
    }
    let Some((since, until)) = quiet::settling(context, memory) else {
        return judge_at_rest(context, api, &whole, asked, memory);
    };
    if let Some(granted) = asked.filter(|asked| asked.finding.verdict == Verdict::Healthy) {
        return vec![granted.finding];
    }
    let mut repairs = repairs_after_a_stack(context, api, &whole, memory);
    let until = quiet::next_look(context, api, until);
    let summary = "The API was just changed. Its tool gets time to finish and deploy.";
    let all = [whole].into_iter().chain(api.stages.iter().map(on_stage));
    all.map(|finding| {
        let repair = repairs
            .extract_if(.., |repair| repair.resource == finding.resource)
            .next();
        repair.unwrap_or_else(|| finding.settling(since, until, summary))
    })
    .collect()
}

/// A stack that has finished needs no more time. Some of its events may still be on their way, so
/// only a deployment that passes every test goes ahead, and any finding waits.
fn repairs_after_a_stack(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    memory: &mut Memory,
) -> Vec<Finding> {
    if !quiet::has_stack_finished(context, api, memory) {
        return Vec::new();
    }
    let mut draft = memory.clone();
    let mut findings = judge_at_rest(context, api, whole, None, &mut draft);
    let is_repair = |finding: &Finding| matches!(finding.verdict, Verdict::Repair(_));
    if findings.first().is_some_and(is_repair) {
        return Vec::new();
    }
    findings.retain(|finding| is_repair(finding) && finding.scope.opted_in());
    if !findings.is_empty() {
        *memory = draft;
    }
    findings
}

fn judge_at_rest(
    context: &Context<'_>,
    api: &Api,
    whole: &Finding,
    asked: Option<Judgement>,
    memory: &mut Memory,
) -> Vec<Finding> {
    let mut policy = asked.unwrap_or_else(|| policy::judge(context, api, whole, memory));
    if context.desired.is_none() && policy.finding.verdict != Verdict::Healthy {
        policy.finding.evidence = Some(behind::policy(context, api, &memory.looks));
    }
    let stages = judge_stages(context, api, &policy, memory);
    [policy.finding].into_iter().chain(stages).collect()
}

fn judge_stages(
    context: &Context<'_>,
    api: &Api,
    policy: &Judgement,
    memory: &mut Memory,
) -> Vec<Finding> {
    let Some(definition) = &api.definition else {
        // Every stage is off.
        let stages = api.stages.iter().filter(|_| context.desired.is_none());
        return stages.map(|stage| on_stage(context, api, stage)).collect();
    };
    let mut remembered = std::mem::take(&mut memory.stages);
    let trails = api.stages.iter().map(|stage| {
        Trail::of(
            context.notes,
            api,
            stage,
            remembered.get(&stage.name)?,
            None,
        )
    });
    let trails: Vec<_> = trails.collect();
    let resets = trails.iter().flatten().flat_map(|trail| &trail.resets);
    let resets: Vec<_> = resets.copied().collect();
    let evidence = Comparison {
        notes: context.notes,
        looks: &memory.looks,
        definition,
        runs: &Runs::of(
            context,
            &memory.looks.paths(Some(definition)),
            &memory.operations,
            &resets,
            &remembered,
        ),
        policy_write: memory.policy_write.as_ref(),
        exports: &memory.exports,
    };
    let digest = definition.digest();

    let (mut findings, mut has_a_current_stage) = (Vec::<Finding>::new(), false);
    for (stage, trail) in api.stages.iter().zip(&trails) {
        let finding = on_stage(context, api, stage);
        let is_judged = finding.scope.mode != Mode::Off && !stage.deployment_id.is_empty();
        let Some(trail) = trail.as_ref().filter(|_| is_judged) else {
            findings.extend(
                context
                    .desired
                    .is_none()
                    .then(|| finding.healthy("It has no deployment.")),
            );
            continue;
        };
        let rules = stage::Rules {
            context,
            api,
            stage,
            evidence: &evidence,
            definition: &digest,
            policy,
            finding,
        };
        let own = remembered.entry(stage.name.clone()).or_default();
        let decision = rules.decide(trail, memory, own);
        has_a_current_stage |= decision.finding.verdict == Verdict::Healthy;
        // Handed-in content is about the policy, and about a stage only as far as that must follow it.
        if context.desired.is_none() || rules.finding.scope.opted_in() && decision.lacks_our_policy
        {
            findings.push(decision.finding);
        }
        findings.extend(
            decision
                .losses
                .into_iter()
                .filter(|_| context.desired.is_none()),
        );
    }
    memory.stages = remembered;

    // That is how a roll-out or a frozen stage looks.
    let only_behind = [
        STAGE_BEHIND,
        ROUTES_DIFFER,
        DEFINITION_DIFFERS,
        CANNOT_COMPARE,
        STAGED_ROLLOUT,
    ];
    for finding in &mut findings {
        if has_a_current_stage && only_behind.contains(&finding.reason) {
            finding.severity = Severity::Info;
        }
    }

    // One cause is one message.
    let refused = findings.iter_mut().filter(|finding| {
        finding.reason == DEPLOY_REFUSED && finding.verdict == Verdict::Attention
    });
    for finding in refused
        .skip(1)
        .filter(|finding| !context.names(&finding.resource))
    {
        finding.verdict = Verdict::Skipped;
    }
    findings
}

fn on_stage(context: &Context<'_>, api: &Api, stage: &Stage) -> Finding {
    let resource = format!("{}/{}", context.name, stage.name);
    Finding::on(&resource, stage_scope(context, api, stage)).caused(cause(context))
}

/// The notes of somebody else's successful changes, each with the second of its last.
fn changes<'a>(context: &Context<'a>) -> impl Iterator<Item = (Second, &'a Note<Fact>)> {
    context.notes.iter().filter_map(|note| {
        let seconds = note.fact.changes()?.done.values().flatten();
        Some((*seconds.max()?, note))
    })
}

fn cause(context: &Context<'_>) -> Option<Timestamp> {
    let last = changes(context).max_by_key(|(second, _)| *second);
    last.map(|(_, note)| note.arrived)
}

/// The second of the last change, ours or anyone's.
pub(crate) fn last_write(context: &Context<'_>, memory: &Memory) -> Option<Second> {
    let own = memory.policy_write.as_ref().map(|write| write.second);
    changes(context).map(|(second, _)| second).max().max(own)
}

pub(crate) fn api_scope(context: &Context<'_>, api: &Api) -> Scope {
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
