//! How an outcome ended.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An outcome's `status`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Healthy,
    Repaired,
    WouldRepair,
    Attention,
    Waiting,
    Skipped,
    Failed,
}

impl Status {
    /// A finding stays open from when it is published until it closes.
    pub fn is_finding(self) -> bool {
        matches!(self, Self::WouldRepair | Self::Attention | Self::Failed)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
