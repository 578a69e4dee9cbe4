//! `aftercare undo`

use anyhow::Result;
use clap::Args;

use super::{Asking, Globals};
use crate::approval::{self, Target};
use crate::kinds::AnyKind;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

/// Take a repair back, unless the resource has changed since
#[derive(Args)]
#[command(after_help = "\
It works under a pause, and the functions do not repair it away. An IoT policy version comes back
under a new number, and not as the default. To go further back, use `rollback`.

Examples:
  aftercare history iot-policy fleet    Find the id
  aftercare undo 19b8d99b1005c0ffee1")]
pub(super) struct Undo {
    /// The id of an outcome that took steps
    id: String,
    #[command(flatten)]
    asking: Asking,
}

impl Undo {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let consent = self.asking.consent()?;
        let session = Session::connect(globals).await?;
        let entry = session.ledger.entry(self.id.trim()).await?;
        let kind = AnyKind::named(&entry.outcome.kind)?;
        let (targets, order) = ([Target::Undo(entry.outcome.id)], self.asking.order());
        let outcomes = approval::carry_out(&session, kind, &targets, &order, consent).await?;
        output::print(&Outcomes::named(outcomes), globals.json)
    }
}
