//! The rules for what a person hands in: new content, or a repair to take back.

use aftercare_core::policy::{meaning, readable};
use aftercare_core::{Content, Undone};

use super::{Finding, Rules};
use crate::model::{self, MOST_VERSIONS, Step};

impl Rules<'_> {
    pub(super) fn deliver(&self, content: &Content) -> Finding {
        let (policy, wanted) = (self.policy, meaning(&content.text, None));
        if policy.default_means(&wanted) {
            return self.finding.healthy(format!(
                "The default version, {}, has this document.",
                policy.default
            ));
        }
        let live = policy
            .versions
            .get(&policy.default)
            .and_then(|version| version.document.as_deref());
        let (before, after) = (
            readable(live.unwrap_or_default(), None),
            readable(&content.text, None),
        );
        // Prune first, so that the new version leaves a slot free.
        let mut steps = self.deletions(self.context.settings.keep_versions - 1);
        if policy.versions.len() - steps.len() >= MOST_VERSIONS {
            return self.all_protected().changing(before, after);
        }
        steps.push(Step::Deliver {
            meaning: wanted,
            replaces: policy.default,
            document: content.text.clone(),
        });
        let summary = format!(
            "The default version, {}, is not the document that was given.",
            policy.default
        );
        self.finding
            .repair(steps, "content-differs", summary)
            .changing(before, after)
    }

    /// `None` if the step did not change the default.
    fn undo_default(&self, step: &Step) -> Option<Finding> {
        let policy = self.policy;
        let (&Step::Deliver { replaces: to, .. } | &Step::SetDefault { from: to, .. }) = step
        else {
            return None;
        };
        Some(if policy.default == to {
            self.finding
                .healthy(format!("Version {to} is the default."))
        } else if step.shows_in(policy) && policy.versions.contains_key(&to) {
            let step = Step::SetDefault {
                from: policy.default,
                to,
            };
            self.finding
                .repair(vec![step], "undo", "A change of the default is undone.")
        } else {
            let summary = format!("The policy has another default by now, or no version {to}.");
            self.finding.attention("changed-since", summary)
        })
    }

    pub(super) fn undo(&self, undone: &[Undone<Step>]) -> Finding {
        let policy = self.policy;
        if undone
            .iter()
            .any(|undone| undone.at.as_second() < policy.created.as_second())
        {
            let summary = "The policy has been deleted and created again since.";
            return self.finding.attention("changed-since", summary);
        }
        if let Some(finding) = undone.last().and_then(|last| self.undo_default(&last.step)) {
            return finding;
        }
        let hold = model::Undone {
            above: policy.newest(),
            default: policy.default,
        };
        let mut restores = Vec::new();
        for Undone { step, copy, .. } in undone {
            let (&Step::Delete { version, .. }, Some(document)) = (step, copy) else {
                continue;
            };

            let meaning = meaning(document, None);
            if policy.holder_of(&meaning).is_none() {
                restores.push(Step::Restore {
                    was: version,
                    meaning,
                    hold,
                    document: document.clone(),
                });
            }
        }
        if restores.is_empty() {
            return self
                .finding
                .healthy("The policy holds every document that was deleted.");
        }
        let room = MOST_VERSIONS.saturating_sub(restores.len());
        let mut steps = self.deletions(room);
        if policy.versions.len() - steps.len() > room {
            return self.all_protected();
        }
        let is_full = policy.versions.len() - steps.len() == room;
        steps.extend(restores);
        let text = "That fills the policy. Free a slot before its next update:";
        let next = is_full.then(|| self.context.suggest_repair(text, self.context.name, None));
        self.finding
            .repair(steps, "undo", "A deletion is undone.")
            .then(next)
    }
}
