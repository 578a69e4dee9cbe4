//! Why a setting is neither passed nor written, and the way out.

use std::fmt::Display;

use aftercare_core::{Next, Outcome, Status};

#[derive(Debug, Clone)]
pub(crate) struct Problem {
    pub(super) reason: &'static str,
    summary: String,
    advice: String,
}

impl Problem {
    pub(super) fn new(reason: &'static str, summary: impl Into<String>, advice: &str) -> Self {
        Self {
            reason,
            summary: summary.into(),
            advice: advice.into(),
        }
    }

    pub(super) fn unreadable(summary: impl Into<String>) -> Self {
        let advice =
            "Correct it in your program, deploy again with a refresh, and verify the new state.";
        Self::new("unreadable", summary, advice)
    }

    /// The fault is not in the state.
    pub(super) fn unreachable(error: impl Display) -> Self {
        let advice = "Mend the cause, such as a missing permission, and verify again.";
        Self::new("unreadable", format!("It cannot be read: {error}"), advice)
    }

    pub(super) fn encrypted() -> Self {
        Self::new(
            "encrypted",
            "Its content is encrypted in this file, so it was not compared.",
            "Run `pulumi stack export --show-secrets | aftercare verify -`. No secret is printed.",
        )
    }

    pub(super) fn two_owners() -> Self {
        Self::new(
            "two-owners",
            "Several resources own this one setting, and each overwrites the others'.",
            "Declare it in one resource. Take the others out of the state (`terraform state rm`, \
             `pulumi state delete`) as well as the program, since destroying one deletes the setting.",
        )
    }

    pub(super) fn other_account(account: &str) -> Self {
        Self::new(
            "other-account",
            format!("It belongs to account {account}, so it was not compared."),
            "Verify again with that account's credentials, such as with --profile.",
        )
    }

    pub(super) fn gone(knows_region: bool) -> Self {
        let advice = if knows_region {
            "Deploy with a refresh to create it again, or take it out of the state."
        } else {
            "The state does not give its region: pass --region if it is elsewhere. \
             Otherwise deploy with a refresh to create it again."
        };
        Self::new(
            "resource-gone",
            "The state has it, and AWS does not.",
            advice,
        )
    }

    pub(super) fn tell(&self, outcome: Outcome) -> Outcome {
        outcome
            .says(Status::Attention, self.reason, &self.summary)
            .then(Next::advice(&self.advice))
    }
}

pub(super) fn unusable(why: impl Display) -> Problem {
    Problem::unreadable(format!("Its content in the state cannot be used: {why}."))
}
