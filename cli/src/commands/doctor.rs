//! `aftercare doctor`

use anyhow::{Result, ensure};
use clap::Args;

use super::Globals;
use crate::doctor;
use crate::output::{self, Exit, Outcomes, Progress};
use crate::session::Session;

/// Check that the installed stack is working; writes nothing
#[derive(Args)]
#[command(after_help = "\
It checks the trail, each function with its rules, queue and last sweep, and any dry run or pause.

Examples:
  aftercare doctor
  aftercare doctor --region eu-west-1 --json")]
pub(super) struct Doctor;

impl Doctor {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        ensure!(
            !globals.local,
            "doctor checks the stack, which has no local ledger; leave out --local"
        );
        let session = Session::connect(globals).await?;
        let spinner = Progress::new("Checking the installation", 0);
        let outcomes = doctor::examine(&session).await;
        drop(spinner);
        output::print(&Outcomes::named(outcomes), globals.json)
    }
}
