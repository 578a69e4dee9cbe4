//! How much an outcome matters.

use std::fmt;

use serde::{Deserialize, Serialize};

/// An outcome's `severity`, from the least to the gravest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// There is nothing to do now.
    #[default]
    Info,
    /// What was deployed is not in force, or Aftercare cannot work.
    Warning,
    /// A protection or a copy of data is missing now.
    Critical,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
