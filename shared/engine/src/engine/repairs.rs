//! The last repair of each resource and part, against which the rules judge a late event.

use aftercare_rules::reason::OVERTAKEN;
use aftercare_rules::{ContextOf, Finding, LastRepair, Rules, Step};
use jiff::Timestamp;

use crate::ledger::record::{Attempt, Work};

/// Parts come and go, and a record must stay well under DynamoDB's item limit.
const MOST_BYTES: usize = 40_000;

impl<M, S: Step> Work<M, S> {
    /// Takes an attempt that has repaired something as its resource's last repair.
    pub(super) fn note_repair(&mut self, attempt: &Attempt<S>, ended: Timestamp) {
        let (repairs, basis) = (&mut self.repairs, attempt.basis.clone());
        if basis.undo {
            repairs.remove(attempt.resource());
            return;
        }
        let made = attempt.steps.iter().filter(|taken| taken.is_made());
        let repair = LastRepair {
            id: attempt.outcome.id.clone(),
            observed: basis.observed,
            ended,
            by_hand: basis.by_hand,
            overrides: basis.overrides,
            steps: made.map(|taken| taken.step.clone()).collect(),
        };
        repairs.insert(attempt.resource().into(), repair);
        while repairs.len() > 1
            && serde_json::to_vec(repairs).is_ok_and(|json| json.len() > MOST_BYTES)
            && let Some((oldest, _)) = repairs.iter().min_by_key(|(_, repair)| repair.ended)
        {
            repairs.remove(&oldest.clone());
        }
    }
}

/// The resources whose `overtaken` finding a person has dismissed.
pub(super) fn dismissed<'f, K: Rules>(
    context: &ContextOf<'_, K>,
    findings: &'f [Finding<K::Step>],
) -> impl Iterator<Item = &'f str> {
    let is_dismissed = |finding: &&Finding<K::Step>| {
        let resource = &finding.resource;
        let was_seen = context.manual.zip(context.last_repair(resource));
        finding.reason == OVERTAKEN
            && context.overrides(resource, OVERTAKEN)
            && was_seen.is_some_and(|(manual, repair)| repair.ended <= manual.at)
    };
    let dismissed = findings.iter().filter(is_dismissed);
    dismissed.map(|finding| finding.resource.as_str())
}
