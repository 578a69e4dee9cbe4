//! What every kind uses: events, scope, the reconcile loop, the ledger and outcomes.
//!
//! A kind implements [`Kind`]. An [`Engine`] drives it along the one path that events, sweeps,
//! manual invokes and the CLI share: note, observe, decide, apply, read back.

pub mod aws;
mod caller;
mod clock;
mod context;
pub mod document;
mod engine;
mod error;
mod event;
mod evidence;
mod finding;
mod interrupt;
pub mod json;
mod kind;
pub mod ledger;
mod notes;
mod outcome;
mod pause;
pub mod policy;
mod scope;
mod settings;
pub mod text;
mod yaml;

pub use caller::{Caller, Family};
pub use clock::{Clock, Pacer, later};
pub use context::{Ask, Content, Context, LastRepair, Undone, Wish, covers};
pub use engine::{
    Delivery, Engine, Environment, Order, Outbox, Reconciler, Resume, SweepCursor, SweepReport,
};
pub use error::{Error, Result};
pub use event::{Call, Place};
pub use evidence::{CallReport, Evidence};
pub use finding::{Finding, Verdict};
pub use interrupt::Interrupt;
pub use kind::{About, Description, Kind, Page, Phase, Reading, Step, Version, Versions};
pub use notes::{Fact, Note};
pub use outcome::{Change, Next, Origin, Outcome, Status, StepReport, Trigger, TriggerType};
pub use pause::PauseSwitch;
pub use scope::{Mode, Scope, Tags};
pub use settings::{Globs, Recorded, Settings, variable};
