//! The ways in which a part can fail the test for a deployment.

use crate::reason::{
    CHANGE_FAILED, CONSOLE_CHANGE, ROLLED_BACK, ROUTE_REMOVED, SETTING_REMOVED, SETTING_REVERTED,
    STAGED_ROLLOUT, UNEXPLAINED_CHANGE,
};
use aftercare_rules::Reason;
use serde::{Deserialize, Serialize};

/// In the order in which they are told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Hold {
    RolledBack,
    ChangeFailed,
    ConsoleChange,
    StagedRollout,
    RouteRemoved,
    SettingRemoved,
    SettingReverted,
    UnexplainedChange,
}

impl Hold {
    pub(crate) fn reason(self) -> Reason {
        match self {
            Self::RolledBack => ROLLED_BACK,
            Self::ChangeFailed => CHANGE_FAILED,
            Self::ConsoleChange => CONSOLE_CHANGE,
            Self::StagedRollout => STAGED_ROLLOUT,
            Self::RouteRemoved => ROUTE_REMOVED,
            Self::SettingRemoved => SETTING_REMOVED,
            Self::SettingReverted => SETTING_REVERTED,
            Self::UnexplainedChange => UNEXPLAINED_CHANGE,
        }
    }

    /// What a deployment would do, to be followed by the parts.
    pub(crate) fn harm(self) -> &'static str {
        match self {
            Self::RolledBack => "bring back what was withdrawn from the stage",
            Self::ChangeFailed => "publish the work of a run that did not finish",
            Self::ConsoleChange => {
                "publish what someone changed in the console, and did not deploy"
            }
            Self::StagedRollout => "publish what its run deployed only to other stages",
            Self::RouteRemoved => "remove routes that nobody is known to have meant to remove",
            Self::SettingRemoved => "remove settings that no patch asked to remove",
            Self::SettingReverted => "publish old settings that were patched back over an import's",
            Self::UnexplainedChange => "publish changes that no event accounts for",
        }
    }

    pub(crate) fn advice(self) -> &'static str {
        match self {
            Self::RolledBack => "A fix of those parts lifts this hold. To deploy them as they are:",
            Self::ChangeFailed => "Finish the change. To deploy the API as it is:",
            Self::ConsoleChange => "Deploy in the console when the edit is done. Or from here:",
            Self::StagedRollout => "Go on with the roll-out. To deploy this stage now:",
            Self::RouteRemoved => "Put the routes back. If they should go:",
            Self::SettingRemoved => "Put the settings back, or in the body. If they should go:",
            Self::SettingReverted => "Set them as the body has them. To deploy them as they are:",
            Self::UnexplainedChange => "If those parts should be live, deploy the stage:",
        }
    }

    /// A person who names the stage has seen what would change, and is not half way.
    pub(crate) fn yields_to_a_person(self) -> bool {
        matches!(self, Self::UnexplainedChange | Self::ConsoleChange)
    }
}
