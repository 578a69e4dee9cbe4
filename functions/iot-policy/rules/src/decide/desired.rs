//! The rules for what a person hands in: new content, a version to go back to, or a repair to take back.

use aftercare_rules::policy::{meaning, readable};
use aftercare_rules::reason::{CHANGED_SINCE, CONTENT_DIFFERS, ROLLBACK, UNDO};
use aftercare_rules::{Content, Next, Reason, Second, Undone, Verdict};

use super::{Finding, Rules};
use crate::model::{self, MOST_VERSIONS, Step};

impl Rules<'_> {
    pub(super) fn deliver(&self, content: &Content) -> Finding {
        let summary = format!(
            "The default version, {}, is not the document that was given.",
            self.policy.default
        );
        self.new_default(&content.text, CONTENT_DIFFERS, &summary)
    }

    /// `copy` is the document of a version that only the ledger has.
    pub(super) fn roll_back(&self, to: &str, copy: Option<&str>) -> Finding {
        let (policy, summary) = (self.policy, format!("You asked for version {to}."));
        let live = match copy.map(|copy| meaning(copy, None)) {
            Some(meaning) if policy.default_means(&meaning) => Some(policy.default),
            Some(meaning) => policy.holder_of(&meaning),
            None => (to.parse().ok()).filter(|to| policy.versions.contains_key(to)),
        };
        match (live, copy) {
            (Some(to), _) => self.old_default(to, ROLLBACK, &summary),
            (None, Some(copy)) => self.new_default(copy, ROLLBACK, &summary),
            (None, None) => {
                let summary = format!("Version {to} has just been deleted.");
                self.finding.attention(CHANGED_SINCE, summary)
            }
        }
    }

    fn readable(&self, version: u64) -> String {
        let version = self.policy.versions.get(&version);
        let document = version.and_then(|version| version.document.as_deref());
        readable(document.unwrap_or_default(), None)
    }

    fn new_default(&self, document: &str, reason: Reason, summary: &str) -> Finding {
        let (policy, wanted) = (self.policy, meaning(document, None));
        if policy.default_means(&wanted) {
            return self.finding.healthy(format!(
                "The default version, {}, has this document.",
                policy.default
            ));
        }
        let (before, after) = (self.readable(policy.default), readable(document, None));
        // Prune first, so that the new version leaves a slot free.
        let mut steps = self.deletions(self.context.settings.keep_versions - 1);
        if policy.versions.len() - steps.len() >= MOST_VERSIONS {
            return self.all_protected().changing(before, after);
        }
        steps.push(Step::Deliver {
            meaning: wanted,
            replaces: policy.default,
            made: None,
            document: document.into(),
        });
        (self.finding.repair(steps, reason, summary)).changing(before, after)
    }

    fn old_default(&self, to: u64, reason: Reason, summary: &str) -> Finding {
        let from = self.policy.default;
        if from == to {
            return self
                .finding
                .healthy(format!("Version {to} is the default."));
        }
        let repair = (self.finding).repair(vec![Step::SetDefault { from, to }], reason, summary);
        repair.changing(self.readable(from), self.readable(to))
    }

    /// `None` if the step did not change the default.
    fn undo_default(&self, Undone { step, done, .. }: &Undone<Step>) -> Option<Finding> {
        let policy = self.policy;
        let (&Step::Deliver { replaces: to, .. } | &Step::SetDefault { from: to, .. }) = step
        else {
            return None;
        };
        let stands = step.shows_in(policy);
        if !stands && !done {
            return None;
        }
        Some(
            if policy.default == to || stands && policy.versions.contains_key(&to) {
                self.old_default(to, UNDO, "You asked to undo a change of the default.")
            } else {
                let summary = format!("The policy has another default by now, or no version {to}.");
                self.context.changed_since(&self.finding, summary)
            },
        )
    }

    pub(super) fn undo(&self, undone: &[Undone<Step>]) -> Finding {
        let policy = self.policy;
        if undone
            .iter()
            .any(|undone| Second::of(undone.at) < Second::of(policy.created))
        {
            let summary = "The policy has been deleted and created again since.";
            return self.finding.attention(CHANGED_SINCE, summary);
        }
        let default = undone.last().and_then(|last| self.undo_default(last));
        let versions = self.undo_versions(undone);
        let Some(mut default) = default else {
            return versions;
        };
        match (&mut default.verdict, &versions.verdict) {
            (Verdict::Repair(first), Verdict::Repair(rest)) => {
                first.extend(rest.iter().cloned());
                // The diff is gone once the default is back, and the steps name their versions.
                default
                    .change
                    .iter_mut()
                    .for_each(|change| change.provisional = true);
                default.then(versions.next)
            }
            (Verdict::Healthy, Verdict::Repair(_) | Verdict::Attention) => versions,
            _ => default,
        }
    }

    /// Brings back the versions that were deleted, and deletes those that were brought back.
    fn undo_versions(&self, undone: &[Undone<Step>]) -> Finding {
        let policy = self.policy;
        let brought_back = undone.iter().filter_map(|undone| match &undone.step {
            Step::Restore { made, meaning, .. } => made
                .filter(|made| policy.holder_of(meaning) == Some(*made) && *made != policy.default),
            _ => None,
        });
        if let Some(version) = brought_back.clone().find(|it| self.chosen.contains(it)) {
            let summary =
                format!("Version {version} is pinned by now, or is the previous default.");
            let next = Next::advice("Delete it yourself, if it is no longer needed.");
            return self.finding.attention(CHANGED_SINCE, summary).then(next);
        }
        let counts = (1..=policy.versions.len()).rev();
        let deletions = brought_back
            .zip(counts)
            .map(|(version, of)| Step::Delete { version, of });
        let mut steps = Vec::from_iter(deletions);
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
                    made: None,
                    document: document.clone(),
                });
            }
        }
        if restores.is_empty() && steps.is_empty() {
            return self
                .finding
                .healthy("The policy holds every document that was deleted.");
        }
        let room = MOST_VERSIONS.saturating_sub(restores.len());
        if steps.is_empty() {
            steps = self.deletions(room);
        }
        if policy.versions.len() - steps.len() > room {
            return self.all_protected();
        }
        let is_full = policy.versions.len() - steps.len() == room;
        steps.extend(restores);
        let text = "That fills the policy. Free a slot before its next update:";
        let next = is_full.then(|| self.context.suggest_repair(text, self.context.name, None));
        self.finding
            .repair(steps, UNDO, "You asked to undo a change of its versions.")
            .then(next)
    }
}
