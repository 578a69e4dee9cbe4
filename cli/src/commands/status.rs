//! `aftercare status`

use anyhow::Result;
use clap::Args;

use super::Globals;
use crate::fleet::Fleet;
use crate::kinds::AnyKind;
use crate::output::{self, Exit};
use crate::session::Session;
use crate::status::{self, Overview};

/// List the open findings, gravest first; reads only the ledger
#[derive(Args)]
#[command(after_help = "\
It also shows a region that has no stack, whose sweeps have stopped, or that is paused or in a dry run.
`check` looks at the resources themselves.

Examples:
  aftercare status
  aftercare status s3-replication --json
  aftercare status --org --role aftercare-read --regions us-east-1,eu-west-1")]
pub(super) struct Status {
    /// Only this kind
    kind: Option<AnyKind>,
    #[command(flatten)]
    fleet: Fleet,
}

impl Status {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let read = async |session: &Session| status::read(session, self.kind).await;
        let overview = if self.fleet.is_used() {
            let visits = self.fleet.visit(globals, "Reading ledgers", read).await?;
            Overview::of_fleet(&visits, self.kind)
        } else {
            let session = Session::connect(globals).await?;
            Overview::of_one(session.ledger.place(), read(&session).await?, self.kind)
        };
        output::print(&overview, globals.json)
    }
}
