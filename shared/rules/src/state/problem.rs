//! Why a setting is neither passed nor written, and the way out.

use std::fmt::Display;

use crate::Reason;
use crate::reason::{ENCRYPTED, OTHER_ACCOUNT, RESOURCE_GONE, TWO_OWNERS, UNREADABLE};

/// Something that keeps one setting from being compared or delivered.
#[derive(Debug, Clone)]
pub struct Problem {
    pub reason: Reason,
    pub summary: String,
    pub advice: String,
}

impl Problem {
    pub fn new(reason: Reason, summary: impl Into<String>, advice: &str) -> Self {
        Self {
            reason,
            summary: summary.into(),
            advice: advice.into(),
        }
    }

    pub fn unreadable(summary: impl Into<String>) -> Self {
        let advice =
            "Correct it in your program, deploy again with a refresh, and verify the new state.";
        Self::new(UNREADABLE, summary, advice)
    }

    /// The fault is not in the state.
    pub fn unreachable(error: impl Display) -> Self {
        let advice = "Mend the cause, such as a missing permission, and verify again.";
        Self::new(UNREADABLE, format!("It cannot be read: {error}"), advice)
    }

    pub fn encrypted() -> Self {
        Self::new(
            ENCRYPTED,
            "Its content is encrypted in this file, so it was not compared.",
            "Run `pulumi stack export --show-secrets | aftercare verify -`. No secret is printed.",
        )
    }

    pub fn two_owners() -> Self {
        Self::new(
            TWO_OWNERS,
            "Several resources own this one setting, and each overwrites the others'.",
            "Declare it in one resource. Take the others out of the state (`terraform state rm`, \
             `pulumi state delete`) as well as the program, since destroying one deletes the setting.",
        )
    }

    pub fn other_account(account: &str) -> Self {
        Self::new(
            OTHER_ACCOUNT,
            format!("It belongs to account {account}, so it was not compared."),
            "Verify again with that account's credentials, such as with --profile.",
        )
    }

    pub fn gone(knows_region: bool) -> Self {
        let advice = if knows_region {
            "Deploy with a refresh to create it again, or take it out of the state."
        } else {
            "The state does not give its region: pass --region if it is elsewhere. \
             Otherwise deploy with a refresh to create it again."
        };
        Self::new(RESOURCE_GONE, "The state has it, and AWS does not.", advice)
    }
}

/// The state's content is not of the form that its resource takes.
pub fn unusable(why: impl Display) -> Problem {
    Problem::unreadable(format!("Its content in the state cannot be used: {why}."))
}
