//! From a stage's tested parts to its finding: in order, held and why, or to be deployed.

use std::collections::BTreeSet;
use std::time::Duration;

use aftercare_rules::text::quoted;
use aftercare_rules::{Next, Reason, Second, Severity, Verdict, later};

use super::compare::Comparison;
use super::difference::{Difference, name};
use super::plan::plan;
use super::proof::{Fault, Proof};
use super::stage::Rules;
use super::trail::Trail;
use super::{Finding, changes};
use crate::change::Target;
use crate::hold::Hold;
use crate::model::{Deployment, Memory, StageMemory};
use crate::parts::{AUTHORIZATION, Class, INTEGRATION, Part};
use crate::reason::{
    CANARY, CANNOT_COMPARE, CHANGE_FAILED, DEFINITION_DIFFERS, DEPLOY_REFUSED, POLICY_REVERTED,
    REQUESTED, ROLLED_BACK, ROUTE_REMOVED, ROUTES_DIFFER, SETTING_REMOVED, SETTING_REVERTED,
    STACK_IN_PROGRESS, STAGE_BEHIND, STAGE_RESET, UNEXPLAINED_CHANGE,
};

const STACK_POLL: Duration = Duration::from_secs(10);
const STOP_RESETS: &str = "Your tool also moves this stage, and will move it back. If its deployment \
    has `triggers`, make them cover this change. Only if it has none, give the stage \
    `ignore_changes = [deployment_id]` in Terraform, or `ignoreChanges: [\"deployment\"]` in Pulumi.";

/// A stage with its parts compared and tested.
pub(super) struct Case<'c, 'a> {
    pub(super) rules: &'c Rules<'c, 'a>,
    pub(super) trail: &'c Trail<'c>,
    pub(super) lacks: &'c [Difference<'a>],
    pub(super) proof: &'c Proof,
    pub(super) is_behind: bool,
    /// A person named the stage to dismiss a finding, which takes no deployment.
    pub(super) has_accepted_a_loss: bool,
    /// Some call that we saw is behind what it lacks.
    pub(super) is_prompted: bool,
}

pub(super) fn canary(finding: &Finding) -> Finding {
    let next = Next::advice(
        "Deploy it with your own tool, or delete the canary. No override lifts this hold.",
    );
    finding
        .attention(
            CANARY,
            "The stage has canary settings, so a release may be under way.",
        )
        .then(next)
}

/// A sentence on the parts that one hold is about, and what tells it from another such hold.
pub(super) fn tell(lead: &str, hold: Hold, faults: &[Fault]) -> (String, String) {
    let faults = faults.iter().filter(|fault| fault.hold == hold);
    let parts: BTreeSet<_> = faults.clone().map(|fault| fault.part.clone()).collect();
    let cause = faults.map(|fault| &fault.cause).max();
    let sentence = format!("{lead} {} ({}).", hold.harm(), name(&parts));
    let sentence = format!("{sentence} {}", cause.map_or("", |cause| cause));
    (sentence.trim_end().into(), format!("{parts:?}"))
}

impl Case<'_, '_> {
    pub(super) fn finding(&self, memory: &Memory, own: &StageMemory) -> Finding {
        let Rules {
            context,
            stage,
            finding,
            ..
        } = self.rules;
        let is_named = context.names(&finding.resource);
        // Naming a stage deploys it, since it may lack a change that we never saw.
        let deployed = self.rules.deployment().and_then(Deployment::own_definition);
        let is_insisted =
            is_named && !self.has_accepted_a_loss && deployed != Some(self.rules.definition);
        if !self.is_behind && !is_insisted {
            let served = self.rules.served(self.trail, &self.trail.base, own);
            if self.rules.evidence.cannot_tell(&served) {
                let what =
                    "was deployed within a second of a change, and AWS gives no summary to compare";
                return self.unprompted(CANNOT_COMPARE, what);
            }
            let healthy =
                || finding.healthy(format!("It serves deployment {}.", stage.deployment_id));
            return self.by_its_export(memory).unwrap_or_else(healthy);
        }
        if let Some(hold) = self.hold(is_named).or_else(|| self.refusal(memory)) {
            if finding.scope.opted_in()
                || hold.verdict != Verdict::Attention
                || self.is_a_fault(&hold)
            {
                return hold;
            }
            let summary = format!("{} {}", hold.summary, hold.scope.why);
            return hold.is(Verdict::Skipped, hold.reason, summary);
        }

        let (reason, what) = match (self.is_behind, self.is_prompted) {
            (false, _) => (REQUESTED, "was named for a deployment"),
            (true, true) => (STAGE_BEHIND, "fell behind its API's last change"),
            (true, false) => self.drift(),
        };
        let plan = plan(self.rules, memory);
        let repair = finding.repair(plan, reason, self.summary(what));
        let repair = repair.then(self.trail.reset.map(|_| Next::advice(STOP_RESETS)));
        if context.is_shown {
            self.with_diff(repair)
        } else {
            repair
        }
    }

    /// Whether a hold is worth telling where we would not deploy anyway. What a person chose is not,
    /// and the policy's faults are told of the API.
    fn is_a_fault(&self, hold: &Finding) -> bool {
        let faults = [
            STAGE_RESET,
            CHANGE_FAILED,
            ROUTE_REMOVED,
            SETTING_REMOVED,
            SETTING_REVERTED,
            UNEXPLAINED_CHANGE,
        ];
        faults.contains(&hold.reason)
            || hold.reason == ROLLED_BACK && self.was_moved_back_by_a_tool()
    }

    /// That may be nobody's choice.
    fn was_moved_back_by_a_tool(&self) -> bool {
        self.trail.withdrawal.as_ref().is_some_and(|it| it.by_tool)
    }

    /// What only the stage's export shows is told, and never deployed unasked.
    fn by_its_export(&self, memory: &Memory) -> Option<Finding> {
        let Comparison {
            definition,
            runs,
            looks,
            ..
        } = self.rules.evidence;
        let served = self.rules.deployment()?;
        let routes = memory.exports.get(&served.id)?.unlike(&definition.backends);
        let routes = Vec::from_iter(routes.map(|(route, _)| route));
        let has_event = |part: &&Part| {
            let id = looks.id(part).unwrap_or_default();
            let calls = runs.calls_on(&Target {
                part,
                id,
                aspect: INTEGRATION,
                is_gone: false,
            });
            calls.iter().any(|call| call.second >= served.created)
        };
        let (reason, what) = match routes.iter().all(has_event) {
            true => (
                STAGE_BEHIND,
                "was deployed a moment before its API's last change",
            ),
            false => (
                DEFINITION_DIFFERS,
                "has other backends than its API, and no event says why",
            ),
        };
        let parts = routes
            .iter()
            .map(|route| format!("{}: integration", route.label()));
        let what = format!("{what} ({})", name(&parts.collect()));
        (!routes.is_empty()).then(|| self.unprompted(reason, &what))
    }

    fn hold(&self, is_named: bool) -> Option<Finding> {
        let Rules {
            context,
            stage,
            finding,
            policy,
            ..
        } = self.rules;
        let resource = &finding.resource;
        if stage.canary.is_some() {
            return Some(canary(finding));
        }
        if let Some((reason, summary)) = &policy.hold {
            let text = "Look at the API's resource policy. To go ahead:";
            let next = context.suggest_repair(text, resource, Some(*reason));
            let held = finding.attention(*reason, summary).then(next);
            // One cause is one message, and that is about the API.
            return Some(match policy.finding.reason == *reason {
                true => held.rated(Severity::Info),
                false => held,
            });
        }
        if let Some(since) = self.proof.under_way {
            let wait = Verdict::Wait {
                since: since.start().unwrap_or(context.now),
                until: later(context.now, STACK_POLL),
            };
            let summary = "The stack that changed the API is still at work, and may yet roll back.";
            return Some(finding.is(wait, STACK_IN_PROGRESS, summary));
        }

        let holds = self.proof.faults.iter().map(|fault| fault.hold);
        let hold = holds
            .filter(|hold| !(is_named && hold.yields_to_a_person()))
            .filter(|hold| !context.overrides(resource, hold.reason()))
            .min();
        let held = match hold {
            None => self.reset()?,
            Some(hold) if !self.is_prompted && !is_named && hold != Hold::RolledBack => {
                let (reason, what) = self.drift();
                return Some(self.unprompted(reason, what));
            }
            Some(hold) => {
                let (summary, subject) = tell("A deployment would", hold, &self.proof.faults);
                let named = Some(hold.reason()).filter(|_| !hold.yields_to_a_person());
                let next = context.suggest_repair(hold.advice(), resource, named);
                let held = finding.attention(hold.reason(), summary);
                // Each release leaves a frozen stage out of more parts, which is no news.
                let subject = Some(subject).filter(|_| hold != Hold::StagedRollout);
                let subject = subject.unwrap_or_default();
                let held = held.about(subject).then(next);
                match hold == Hold::RolledBack && self.was_moved_back_by_a_tool() {
                    true => held.rated(Severity::Warning),
                    false => held,
                }
            }
        };
        Some(self.wait_for_late_change(&held).unwrap_or(held))
    }

    /// A tool put the stage back, and nobody has changed the API with or since that.
    fn reset(&self) -> Option<Finding> {
        let Rules {
            context,
            stage,
            finding,
            evidence,
            ..
        } = self.rules;
        let reset = self.trail.reset?;
        let is_answered = evidence.runs.all.iter().any(|run| {
            let is_its_own = run.notes.contains(&reset);
            run.changes_since(if is_its_own {
                run.began
            } else {
                reset.second()
            })
        });
        if is_answered || context.overrides(&finding.resource, STAGE_RESET) {
            return None;
        }
        let summary = format!(
            "A tool that changed nothing put the stage back on deployment {}, the one in its state. It lacks: {}.",
            stage.deployment_id,
            name(&self.lacks.iter().map(Difference::label).collect())
        );
        let advice = format!("{STOP_RESETS} The next change lifts this hold. To deploy now:");
        let next = context.suggest_repair(&advice, &finding.resource, Some(STAGE_RESET));
        Some(
            finding
                .attention(STAGE_RESET, summary)
                .about(&self.trail.base.id)
                .then(next),
        )
    }

    /// A fresh move may be part of a change whose event has not arrived, so it alarms nobody yet.
    fn wait_for_late_change(&self, hold: &Finding) -> Option<Finding> {
        let Rules {
            context,
            stage,
            finding,
            ..
        } = self.rules;
        if ![ROLLED_BACK, STAGE_RESET].contains(&hold.reason) || context.manual.is_some() {
            return None;
        }
        let summary = "The stage was just moved back. That may be part of a new change.";
        let until = context.settling(stage.updated)?;
        Some(finding.settling(stage.updated, until, summary))
    }

    /// AWS would refuse this definition again. A person who asks afterwards gets another try.
    fn refusal(&self, memory: &Memory) -> Option<Finding> {
        let Rules {
            context,
            finding,
            policy,
            definition,
            ..
        } = self.rules;
        let refusal = memory.refusal.as_ref().filter(|refusal| {
            refusal.definition == *definition
                && !policy.writes()
                // AWS may have refused what someone was changing meanwhile.
                && changes(context).all(|(second, _)| second < Second::of(refusal.planned))
                && context
                    .manual
                    .is_none_or(|manual| manual.at <= refusal.planned)
        })?;
        let summary = format!("AWS refused to deploy the API: {}", refusal.words);
        let advice = "Mend the definition. If the cause lay elsewhere, try again:";
        let next = context.suggest_repair(advice, &finding.resource, None);
        Some(
            finding
                .attention(DEPLOY_REFUSED, summary)
                .about(definition)
                .then(next),
        )
    }

    /// The reason and the words for differences that no event at all explains.
    fn drift(&self) -> (Reason, &'static str) {
        let is_route = |lack: &Difference<'_>| {
            lack.is_sure
                && lack.part.class() == Class::Route
                && lack.aspects.contains(&AUTHORIZATION)
        };
        match self.lacks.iter().any(is_route) {
            true => (
                ROUTES_DIFFER,
                "has other routes than its API, and no event says why",
            ),
            false => (
                DEFINITION_DIFFERS,
                "differs from its API, and no event says why",
            ),
        }
    }

    fn unprompted(&self, reason: Reason, what: &str) -> Finding {
        let Rules {
            context, finding, ..
        } = self.rules;
        let advice = "If the API's definition should be live, deploy it:";
        let next = context.suggest_repair(advice, &finding.resource, None);
        finding
            .is(Verdict::Unprompted, reason, self.summary(what))
            .then(next)
    }

    fn summary(&self, what: &str) -> String {
        let Rules {
            api, stage, policy, ..
        } = self.rules;
        let sure = self.lacks.iter().filter(|lack| lack.is_sure);
        let parts = Some(name(&sure.map(Difference::label).collect()));
        let parts = parts.filter(|parts| !parts.is_empty());
        let parts = parts.map(|parts| format!(" ({parts})")).unwrap_or_default();
        // The outcome's resource has only the API's id.
        let summary = format!(
            "Stage {} of {} {what}{parts}.",
            stage.name,
            quoted(&api.name)
        );
        Vec::from_iter([summary.as_str()].into_iter().chain(policy.caveat())).join(" ")
    }

    /// Every part, for the person who is asked. Their consent is to this very definition.
    fn with_diff(&self, repair: Finding) -> Finding {
        let Rules {
            context,
            policy,
            definition,
            ..
        } = self.rules;
        let mut before = format!("Definition {definition}\n");
        let mut after = before.clone();
        for lack in self.lacks {
            let doubt = if lack.is_sure { "" } else { " (perhaps)" };
            let side = if lack.is_removal {
                &mut before
            } else {
                &mut after
            };
            side.push_str(&format!("{}{doubt}\n", lack.label()));
        }
        if policy.writes() {
            after.push_str("resource policy: changed\n");
        }
        let mut repair = repair.changing(before, after);
        // A write of the policy changes the definition after the plan was shown.
        if let Some(change) = &mut repair.change {
            change.provisional =
                policy.writes() || context.overrides(&repair.resource, POLICY_REVERTED);
        }
        repair
    }
}
