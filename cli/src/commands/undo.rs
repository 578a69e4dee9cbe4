//! `aftercare undo`

use aftercare_core::Order;
use anyhow::Result;
use clap::Args;

use super::Globals;
use crate::approval::{self, Target};
use crate::kinds::AnyKind;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

/// Take a repair back, unless the resource has changed since
#[derive(Args)]
#[command(after_help = "\
An IoT policy version comes back under a new number, and not as the default.

Examples:
  aftercare history iot-policy fleet    Find the id
  aftercare undo 19b8d99b1005c0ffee1")]
pub(super) struct Undo {
    /// The id of a repaired outcome
    id: String,
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
}

impl Undo {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let consent = approval::consent(self.yes || self.dry_run)?;
        let session = Session::connect(globals).await?;
        let entry = session.ledger.entry(self.id.trim()).await?;
        let kind = AnyKind::named(&entry.outcome.kind)?;
        let order = Order {
            preview: self.dry_run,
            ..Order::default()
        };
        let targets = [Target::Undo(entry.into())];
        let outcomes = approval::carry_out(&session, kind, &targets, &order, consent).await?;
        output::print(&Outcomes::named(outcomes), globals.json)
    }
}
