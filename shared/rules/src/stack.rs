//! What a CloudFormation stack says of the calls that it made.

use serde::{Deserialize, Serialize};

use crate::{Caller, Ending, Family, Second};

/// It names a resource's owner, which may not be who changed it.
pub const STACK_TAG: &str = "aws:cloudformation:stack-id";
const KEPT: usize = 20;

/// One creation, update or deletion of a stack.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub began: Second,
    /// `None` while it is in progress.
    pub ended: Option<Second>,
    /// Empty if we saw it begin, and could not learn how it ended.
    pub status: String,
    /// The one before it, if that was read.
    #[serde(skip)]
    pub previous: Option<Box<Operation>>,
}

impl Operation {
    pub fn covers(&self, second: Second) -> bool {
        // An event may be stamped a second late.
        self.began <= second && self.ended.is_none_or(|ended| second.may_precede(ended))
    }
}

/// A stack's last operations, oldest first. The stack itself shows only its latest.
#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Operations(Vec<Operation>);

impl Operations {
    pub fn note(&mut self, latest: &Operation) {
        let all = &mut self.0;
        all.retain(|known| known.began != latest.began);
        let previous = latest.previous.as_deref();
        // Another began before we saw how this one ended.
        for known in all.iter_mut().filter(|known| known.ended.is_none()) {
            known.ended = Some(latest.began - 2);
            if !known.status.contains("ROLLBACK") {
                known.status = previous.map(|it| it.status.clone()).unwrap_or_default();
            }
        }
        let is_news = |it: &&Operation| all.last().is_none_or(|last| last.ended < Some(it.began));
        all.extend(previous.filter(is_news).cloned());
        all.push(Operation {
            previous: None,
            ..latest.clone()
        });
        all.drain(..all.len().saturating_sub(KEPT));
    }

    pub fn has(&self, began: Second) -> bool {
        self.0.iter().any(|known| known.began == began)
    }

    /// The one that a call of this second belongs to.
    pub fn of(&self, caller: &Caller, second: Second) -> Option<&Operation> {
        let operation = self.0.iter().rfind(|operation| operation.covers(second));
        operation.filter(|_| caller.family == Family::CloudFormation)
    }

    /// How a run with calls in these seconds ended, where the stack decides that.
    pub fn ending(&self, caller: &Caller, seconds: impl Iterator<Item = Second>) -> Option<Ending> {
        let covering = Vec::from_iter(seconds.map(|second| self.of(caller, second)));
        for operation in covering.iter().flatten() {
            let status = &operation.status;
            let Some(ended) = operation.ended else {
                return Some(Ending::UnderWay(operation.began));
            };
            if status.is_empty() {
                return Some(Ending::Unknown);
            }
            if status.contains("ROLLBACK") || status.ends_with("FAILED") {
                let how = format!("Its stack's operation ended in {status}.");
                return Some(Ending::Died(ended, how));
            }
        }
        covering.iter().all(Option::is_some).then_some(Ending::Well)
    }
}
