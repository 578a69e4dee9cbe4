//! The one test that every part must pass before a deployment may publish it.

use std::collections::BTreeSet;

use aftercare_rules::{Ending, Family, Second};

use super::compare::Comparison;
use super::difference::{Difference, Edit};
use super::losses::{patched_back, was_put_back};
use super::removal::is_clean;
use super::runs::{Call, Run};
use super::trail::Withdrawal;
use super::withdrawn::Withdrawn;
use crate::fact::{Fact, imports};
use crate::hold::Hold;
use crate::parts::{ABSENT, AUTHORIZATION, Class, policy_digest};

/// Why one part may not be published.
#[derive(Debug)]
pub(super) struct Fault {
    pub(super) hold: Hold,
    pub(super) part: String,
    /// A sentence on the cause, or nothing.
    pub(super) cause: String,
    /// When the change at fault was seen.
    pub(super) seen: Second,
}

#[derive(Debug, Default)]
pub(super) struct Proof {
    pub(super) faults: Vec<Fault>,
    /// A stack that changed some part has been at work since this second.
    pub(super) under_way: Option<Second>,
}

pub(super) struct Test<'t, 'a> {
    pub(super) evidence: &'t Comparison<'t, 'a>,
    pub(super) stage: &'t str,
    /// When the deployment that the parts differ from was made.
    pub(super) deployed: Second,
    pub(super) withdrawal: Option<&'t Withdrawal>,
    /// What held the stage when its evidence was still whole.
    pub(super) earlier_holds: &'t BTreeSet<Hold>,
}

impl<'a> Test<'_, 'a> {
    pub(super) fn of(&self, differences: &[Difference<'a>]) -> Proof {
        let mut proof = Proof::default();
        for difference in differences {
            let mut faults = Vec::new();
            let mut aspects = BTreeSet::from_iter(difference.aspects.iter().copied());
            match self.withdrawn(difference) {
                Some(Withdrawn::Still(seen)) => {
                    faults.push((Hold::RolledBack, String::new(), seen))
                }
                Some(Withdrawn::Fixed(fixed)) => aspects.extend(fixed),
                None => {}
            }
            for edit in aspects.into_iter().filter_map(|a| decisive(difference, a)) {
                let evidence = self.evidence;
                let redone = (evidence.overwritten(difference, edit))
                    .or_else(|| evidence.remade(difference, edit));
                let edit = redone.as_ref().unwrap_or(edit);
                let holds = self.holds(difference, edit, &mut proof.under_way);
                faults.extend(
                    holds
                        .into_iter()
                        .map(|(hold, cause)| (hold, cause, edit.seen)),
                );
            }
            proof
                .faults
                .extend(faults.into_iter().map(|(hold, cause, seen)| Fault {
                    hold,
                    part: difference.label(),
                    cause,
                    seen,
                }));
        }
        proof
    }

    pub(super) fn author(&self, call: &Call<'_>) -> &'a str {
        self.evidence.runs.of_call(call).caller.role()
    }

    fn holds(
        &self,
        difference: &Difference<'_>,
        edit: &Edit<'a>,
        under_way: &mut Option<Second>,
    ) -> Vec<(Hold, String)> {
        let mut holds = Vec::new();
        if self.may_repeat_an_unseen_release(difference, edit) {
            let cause = "The withdrawn release was changed before we could read it, so this may be the same.";
            holds.push((Hold::RolledBack, cause.into()));
        }
        let runs = self.evidence.runs_behind(edit);
        if edit.is_forgotten || runs.iter().any(|run| run.ending == Ending::Unknown) {
            let cause = "The calls behind it are too old to be known any more.";
            let kept = self.earlier_holds.iter().chain(&[Hold::UnexplainedChange]);
            holds.extend(kept.map(|hold| (*hold, cause.to_owned())));
        }
        if !edit.is_own_write
            && (edit.calls.is_empty() || self.set_another_policy(difference, edit))
        {
            holds.push((Hold::UnexplainedChange, String::new()));
        }
        for run in runs {
            match &run.ending {
                Ending::Died(_, how) => holds.push((Hold::ChangeFailed, how.clone())),
                Ending::UnderWay(since) => *under_way = Some(*since),
                Ending::Well | Ending::Unknown => {}
            }
            if run.caller.family == Family::Console && !was_restated(difference, edit, run) {
                holds.push((Hold::ConsoleChange, String::new()));
            }
            holds.extend(
                run.left_out(self.stage)
                    .map(|how| (Hold::StagedRollout, how)),
            );
        }

        // The policy's own rules hold every stage at once.
        match difference.part.class() {
            Class::Route if difference.is_removal && !self.is_meant(difference, edit) => {
                let warned = |call: &Call<'_>| call.change.overwrites() && !is_clean(call.change);
                let cause = "An import left them out, and is not known to have had no warnings.";
                let cause = edit.calls.iter().any(warned).then_some(cause);
                holds.push((Hold::RouteRemoved, cause.unwrap_or_default().into()));
            }
            // Another's CORS headers, say. A model or an authorizer that is gone served no route.
            Class::GatewayResponse
                if difference.is_removal && !self.is_response_meant_to_go(difference, edit) =>
            {
                holds.push((Hold::SettingRemoved, String::new()));
            }
            Class::Setting if !difference.part.is_policy() => {
                let target = difference.target(AUTHORIZATION);
                if patched_back(self.evidence, &target).is_some() {
                    holds.push((Hold::SettingReverted, String::new()));
                } else if difference.is_removal
                    && (!self.is_asked_for(difference, edit)
                        || was_put_back(self.evidence, &target))
                {
                    holds.push((Hold::SettingRemoved, String::new()));
                }
            }
            _ => {}
        }
        holds
    }

    /// A patch's event shows its policy, so it answers for no other.
    fn set_another_policy(&self, difference: &Difference<'_>, edit: &Edit<'_>) -> bool {
        let live = self.evidence.looks.now(&difference.part)[AUTHORIZATION];
        let sets_it = |fact: &Fact| match fact {
            Fact::PolicySet { policy } => {
                policy.as_ref().is_none_or(|it| policy_digest(it) == live)
            }
            _ => false,
        };
        let is_behind_it = |second| edit.calls.iter().any(|call| call.second == second);
        let mut notes = (self.evidence.notes.iter()).filter(|note| is_behind_it(note.second()));
        difference.part.is_policy()
            && !difference.is_removal
            && edit.calls.iter().all(|call| !call.change.is_broad())
            && !notes.any(|note| sets_it(&note.fact))
    }
}

impl<'a> Comparison<'_, 'a> {
    /// Our write of the policy answers only for what we wrote. Later calls answer for any other.
    fn overwritten(&self, difference: &Difference<'_>, edit: &Edit<'a>) -> Option<Edit<'a>> {
        let write = self.policy_write.filter(|_| edit.is_own_write)?;
        let live = self.looks.now(&difference.part)[AUTHORIZATION];
        let later = edit
            .calls
            .iter()
            .filter(|call| write.decided.may_precede(call.second));
        (write.digest? != live).then(|| Edit {
            calls: later.copied().collect(),
            is_own_write: false,
            ..edit.clone()
        })
    }

    /// The calls behind an edit name a resource that is gone, if its route has been made again since.
    pub(super) fn remade(&self, difference: &Difference<'_>, edit: &Edit<'a>) -> Option<Edit<'a>> {
        let since = |aspect| {
            let mut calls = self.runs.calls_on(&difference.target(aspect));
            calls.retain(|call| call.second.follows(edit.seen));
            calls
        };
        let makes = |call: &Call<'_>| {
            call.succeeded && call.change.call() == "PutMethod" && !call.change.is_broad()
        };
        (edit.calls.is_empty() && since(AUTHORIZATION).iter().any(makes)).then(|| Edit {
            calls: since(edit.aspect),
            ..edit.clone()
        })
    }

    /// A policy that we restored is the work of its import's run. One that a person gave us is theirs.
    pub(super) fn runs_behind(&self, edit: &Edit<'a>) -> Vec<&Run<'a>> {
        let runs = self.runs;
        if !edit.is_own_write {
            return edit.calls.iter().map(|call| runs.of_call(call)).collect();
        }
        let import = self.policy_write.and_then(|write| write.restores);
        let import = imports(self.notes).find(|note| Some(note.second()) == import);
        let made_it = |run: &&Run<'a>| {
            import.is_some_and(|import| {
                *run.caller == import.caller && (run.began..=run.ended).contains(&import.second())
            })
        };
        runs.all.iter().filter(made_it).collect()
    }
}

/// The edit that answers for an aspect: its last, unless an import has stated the whole route since.
fn decisive<'d, 'a>(difference: &'d Difference<'a>, aspect: usize) -> Option<&'d Edit<'a>> {
    let edits = difference.edits.iter();
    let last = edits.clone().rfind(|edit| edit.aspect == aspect)?;
    let restated = edits.filter(|edit| {
        edit.seen > last.seen
            && !edit.calls.is_empty()
            && edit.calls.iter().all(|call| call.change.is_import())
            // A look in the middle of a merge can find any route without its integration.
            && (edit.from != Some(ABSENT) || edit.calls.iter().all(|call| call.change.overwrites()))
    });
    Some(restated.max_by_key(|edit| edit.seen).unwrap_or(last))
}

/// Whether an overwrite has stated the whole route since this run ended.
fn was_restated(difference: &Difference<'_>, edit: &Edit<'_>, run: &Run<'_>) -> bool {
    let restates =
        |call: &Call<'_>| call.succeeded && is_clean(call.change) && call.second.follows(run.ended);
    difference.part.class() == Class::Route
        && !difference.is_removal
        && edit.calls.iter().any(restates)
}
