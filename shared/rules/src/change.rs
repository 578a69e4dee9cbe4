//! The difference that a repair would make, for the person who is asked.

use jiff::Timestamp;

/// What is in force and what would be, each laid out for a diff.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Change {
    pub before: String,
    pub after: String,
    pub origin: Origin,
    /// It must not be shown.
    pub secret: bool,
    /// An earlier step of the same plan will alter `before`, so an approval is not tied to it.
    pub provisional: bool,
}

/// What the rules know of how the present content, or its absence, came about.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Origin {
    #[default]
    Unknown,
    Version(VersionInForce),
    /// Nothing, but that the resource was created at this time.
    Created(Timestamp),
    /// A tool was seen to wipe the very content that is wanted.
    Accident,
    /// A sentence on why it may well be meant.
    Choice(&'static str),
}

/// Enough to tell whether the version in force is the one that a state saw.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct VersionInForce {
    pub number: u64,
    pub created: Option<Timestamp>,
    pub hash: Option<String>,
    /// The latest version, where it is known not to have the wanted content.
    pub other_latest: Option<u64>,
    /// A later version that may have been rolled back, where a state would not show one.
    pub passed_over: Option<u64>,
}
