//! Is a stage behind its API's definition, and may we move it?

use aftercare_core::text::short_digest;
use aftercare_core::{Next, Verdict};

use super::policy::Judgement;
use super::{Context, Finding, History};
use crate::event::Fact;
use crate::model::{Api, Deployment, Memory, OwnDeployment, Stage, StageMemory};
use crate::step::{Move, Purpose, Step};

pub(super) struct Rules<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) api: &'a Api,
    pub(super) stage: &'a Stage,
    pub(super) history: &'a History<'a>,
    pub(super) policy: &'a Judgement,
    pub(super) finding: Finding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Current,
    /// Its deployment is older than the last change.
    Behind,
    /// It serves other routes than the API has, and no event explains that.
    Drifted,
    /// Deployed within a second of the change, with no summary to compare.
    Unclear,
}

pub(super) fn canary(finding: &Finding) -> Finding {
    let next = Next::advice(
        "Deploy it with your own tool, or delete the canary. No override lifts this hold.",
    );
    finding
        .attention(
            "canary",
            "The stage has canary settings, so a release may be under way.",
        )
        .then(next)
}

impl Rules<'_> {
    pub(super) fn decide(&self, memory: &mut Memory) -> Finding {
        let (context, resource) = (self.context, &self.finding.resource);
        let standing = self.standing(memory);
        let remembered = memory.stages.entry(self.stage.name.clone()).or_default();
        if standing == Standing::Current {
            let current = self
                .history
                .last_write()
                .map(|second| (self.stage.deployment_id.clone(), second));
            remembered.current = current;
        }
        self.note_own_update(remembered);
        let remembered = remembered.clone();

        // Naming a stage deploys it, since a change that no event told us of may not show in its routes.
        let insisted = context.names(resource) && !self.serves_own_deployment_of_this_definition();
        if standing == Standing::Current && !insisted {
            let in_order = self.finding.healthy(format!(
                "It serves deployment {}.",
                self.stage.deployment_id
            ));
            let deployed = self
                .stage
                .deployment
                .as_ref()
                .map(|deployment| deployment.created);
            let is_open = self
                .history
                .failure
                .is_some_and(|failed| Some(failed.time) > deployed);
            let hold = self
                .change_failed()
                .filter(|_| is_open && self.finding.scope.opted_in());
            return hold.unwrap_or(in_order);
        }
        if let Some(hold) = self.hold(standing, &remembered) {
            if self.finding.scope.opted_in() {
                return self.wait_for_late_change(&hold).unwrap_or(hold);
            }
            return hold.is(
                Verdict::Skipped,
                hold.reason,
                format!("{} {}", hold.summary, hold.scope.why),
            );
        }

        let by_hand = || {
            context.suggest_repair(
                "If the API's definition should be live, deploy it:",
                resource,
                None,
            )
        };
        let (reason, summary) = match standing {
            Standing::Behind => ("stage-behind", "fell behind its API's last change."),
            Standing::Drifted => (
                "routes-differ",
                "has other routes than its API, and no event says why.",
            ),
            Standing::Unclear => (
                "cannot-compare",
                "was deployed within a second of the last change, and AWS gives no summary to compare.",
            ),
            Standing::Current => ("requested", "was named for a deployment."),
        };
        // The outcome's resource has only the API's id.
        let summary = format!("Stage {} of {:?} {summary}", self.stage.name, self.api.name);
        let summary = self
            .policy
            .caveat()
            .map_or(summary.clone(), |caveat| format!("{summary} {caveat}"));
        if standing != Standing::Behind && !context.is_manual(resource) {
            return self
                .finding
                .is(Verdict::Unprompted, reason, summary)
                .then(by_hand());
        }
        self.finding
            .repair(self.plan(memory), reason, summary)
            .then(self.how_to_stop_resets(standing))
    }

    fn standing(&self, memory: &Memory) -> Standing {
        let Some(deployment) = &self.stage.deployment else {
            return Standing::Current;
        };
        if self.lacks_our_policy() {
            return Standing::Behind;
        }
        let routes = deployment.routes.as_ref().zip(self.api.routes.as_ref());
        let same_routes = routes.map(|(deployed, live)| deployed == live);
        let deployed = deployment.created.as_second();
        let Some(changed) = self
            .history
            .changed_at()
            .filter(|&changed| changed >= deployed)
        else {
            return if same_routes == Some(false) {
                Standing::Drifted
            } else {
                Standing::Current
            };
        };
        if deployment.own_definition().is_some() {
            let is_current =
                self.serves_own_deployment_of_this_definition() && self.covers(deployment, memory);
            return if is_current {
                Standing::Current
            } else {
                Standing::Behind
            };
        }
        // In the same or the next second, time cannot tell which came first.
        match (changed - deployed <= 1, same_routes) {
            (true, Some(true)) => Standing::Current,
            (true, None) => Standing::Unclear,
            (true, Some(false)) if self.was_current_after(changed, memory) => Standing::Drifted,
            _ => Standing::Behind,
        }
    }

    /// If so, other routes come from a later change, whose event has not arrived.
    /// With no settle time, we may have looked before that second was over.
    fn was_current_after(&self, changed: i64, memory: &Memory) -> bool {
        let remembered = memory.stages.get(&self.stage.name);
        !self.context.settings.settle.is_zero()
            && remembered
                .and_then(|stage| stage.current.as_ref())
                .is_some_and(|(id, second)| *id == self.stage.deployment_id && *second == changed)
    }

    /// A summary does not show the policy, so a deployment in the second of our write counts as older.
    pub(super) fn lacks_our_policy(&self) -> bool {
        self.stage.deployment.as_ref().is_some_and(|deployment| {
            let is_older = self.history.policy_written >= Some(deployment.created.as_second());
            self.policy.writes() || is_older && !self.serves_own_deployment_of_this_definition()
        })
    }

    fn serves_own_deployment_of_this_definition(&self) -> bool {
        let deployed = self
            .stage
            .deployment
            .as_ref()
            .and_then(Deployment::own_definition);
        deployed.is_some() && deployed == self.api.definition.as_deref()
    }

    /// Whether a deployment of ours was made for the last change, or after it.
    fn covers(&self, deployment: &Deployment, memory: &Memory) -> bool {
        let changed = self.history.changed_at();
        let deployed = deployment.created.as_second();
        let own = memory.deployment.as_ref();
        match own.filter(|own| own.description == deployment.description) {
            // A change that we had not heard of may have been half done, and undone since.
            Some(own) => own.covers >= changed || Some(deployed) > changed,
            None => Some(deployed + 1) >= changed,
        }
    }

    fn hold(&self, standing: Standing, remembered: &StageMemory) -> Option<Finding> {
        if self.stage.has_canary {
            return Some(canary(&self.finding));
        }
        if let Some((reason, summary)) = &self.policy.hold {
            let text = "Look at the API's resource policy. To go ahead:";
            let next = self
                .context
                .suggest_repair(text, &self.finding.resource, Some(reason));
            return Some(self.finding.attention(reason, summary).then(next));
        }
        let rolled_back = self.was_rolled_back(standing, remembered).then(|| {
            let summary = format!(
                "The stage was moved back to deployment {} after the last change.",
                self.stage.deployment_id
            );
            self.unless_overridden(
                "rolled-back",
                summary,
                "The next change lifts this hold. To deploy now:",
            )
        });
        rolled_back.flatten().or_else(|| self.change_failed())
    }

    /// A fresh move may be part of a change whose event has not arrived, so it alarms nobody yet.
    fn wait_for_late_change(&self, hold: &Finding) -> Option<Finding> {
        if hold.reason != "rolled-back" || self.context.ask.is_some() {
            return None;
        }
        let moved = self.stage.updated;
        let summary = "The stage was just moved back. That may be part of a new change.";
        let until = self.context.settling(moved)?;
        Some(self.finding.settling(moved, until, summary))
    }

    fn change_failed(&self) -> Option<Finding> {
        let failure = self.history.failure?;
        let Fact::ChangeFailed { call, code, .. } = &failure.fact else {
            return None;
        };
        let summary = format!(
            "{call} failed with {code} at {}, so the API's definition may be half changed.",
            failure.time
        );
        self.unless_overridden(
            "change-failed",
            summary,
            "Finish the change. To deploy the API as it is:",
        )
    }

    fn unless_overridden(
        &self,
        reason: &'static str,
        summary: String,
        advice: &str,
    ) -> Option<Finding> {
        let resource = &self.finding.resource;
        let next = self.context.suggest_repair(advice, resource, Some(reason));
        (!self.context.overrides(resource, reason))
            .then(|| self.finding.attention(reason, summary).then(next))
    }

    fn plan(&self, memory: &Memory) -> Vec<Step> {
        let covers = self.history.last_write();
        let move_to = |to: &str| {
            Step::Move(Move {
                stage: self.stage.name.clone(),
                from: self.stage.deployment_id.clone(),
                to: to.into(),
                purpose: Purpose::CatchUp(covers),
            })
        };
        let verified =
            memory.deployment.as_ref().is_some_and(|own| own.verified) && !self.policy.writes();
        let ready = self
            .api
            .own_deployment
            .as_ref()
            .filter(|own| verified && self.covers(own, memory));
        if let Some(ready) = ready {
            return vec![move_to(&ready.id)];
        }
        // A deployment whose answer was lost keeps its description, so that we find it when it shows.
        let unanswered = memory
            .deployment
            .clone()
            .filter(|own| !own.verified && own.covers >= covers);
        let deployment = unanswered.unwrap_or_else(|| {
            let definition = self.api.definition.clone().unwrap_or_default();
            let step_id = short_digest(&format!("{} {}", self.context.name, self.context.now));
            let description = Deployment::own_description(&step_id, &definition);
            OwnDeployment {
                description,
                definition,
                covers,
                verified: false,
            }
        });
        vec![
            Step::Deploy {
                api: self.context.name.into(),
                deployment,
            },
            move_to(""),
        ]
    }
}
