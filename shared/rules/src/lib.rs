//! What the kinds' rules share. Nothing here links an SDK, does I/O or reads a clock.
//!
//! A kind implements [`Rules`], and says what it watches and needs in a [`Manifest`].

mod account_region;
pub mod bucket;
mod call;
mod caller;
mod change;
mod context;
pub mod document;
mod error;
mod evidence;
mod finding;
pub mod json;
mod lost;
mod manifest;
mod next;
mod notes;
pub mod plan;
pub mod policy;
mod reading;
pub mod reason;
mod rules;
mod run;
mod scope;
mod settings;
mod severity;
mod stack;
pub mod state;
mod status;
mod step;
pub mod text;
mod time;
mod yaml;

pub use account_region::AccountRegion;
pub use call::{Call, MARKER_PREFIX};
pub use caller::{Caller, Family};
pub use change::{Change, Origin, VersionInForce};
pub use context::{
    Content, Context, DesiredContent, LastRepair, ManualRepair, Undone, covers, run_gap, whole,
};
pub use error::{Error, Result};
pub use evidence::{CallReport, Evidence};
pub use finding::{Finding, Verdict};
pub use lost::FailedUpdate;
pub use manifest::{Manifest, OptionalPolicy, Parameter, Permission, Setting};
pub use next::Next;
pub use notes::{Fact, Note, merge};
pub use plan::InPlan;
pub use reading::Reading;
pub use reason::Reason;
pub use rules::{ContextOf, Rules};
pub use run::{Ending, Run};
pub use scope::{Mode, Scope, Tags};
pub use settings::{Globs, Installation, Recorded, Settings};
pub use severity::Severity;
pub use stack::{Operation, Operations, STACK_TAG};
pub use state::InState;
pub use status::Status;
pub use step::{Description, Phase, Step};
pub use time::{STALE_SECONDS, Second, later};

/// How the name of everything that a selftest makes begins, and the key of its tag.
pub const SELFTEST: &str = "aftercare-selftest";
