//! `aftercare rollback`

use anyhow::Result;
use clap::Args;

use super::{Asking, Globals};
use crate::approval::{self, Target};
use crate::kinds::AnyKind;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

/// Show the diff, go back to an earlier version or deployment, and hold it there
#[derive(Args)]
#[command(after_help = "\
It works under a pause. An archived IoT policy version comes back as the default, under a new number.

Examples:
  aftercare versions rest-api shop/prod    Find the version
  aftercare rollback rest-api shop/prod --to a1b2c3
  aftercare rollback ssm-document runbook --to 4 --dry-run")]
pub(super) struct Rollback {
    /// The kind of resource
    kind: AnyKind,
    /// A name, id, ARN or API/STAGE
    name: String,
    /// A version's number or a deployment's id, as `versions` lists them
    #[arg(long, value_name = "VERSION")]
    to: String,
    #[command(flatten)]
    asking: Asking,
}

impl Rollback {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let (consent, order) = (self.asking.consent()?, self.asking.order());
        let session = Session::connect(globals).await?;
        let targets = [Target::Rollback {
            resource: self.name.trim().into(),
            to: self.to.trim().into(),
        }];
        let outcomes = approval::carry_out(&session, self.kind, &targets, &order, consent).await?;
        output::print(&Outcomes::named(outcomes), globals.json)
    }
}
