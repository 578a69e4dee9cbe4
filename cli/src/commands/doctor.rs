//! `aftercare doctor`

use anyhow::{Result, ensure};
use clap::Args;

use super::Globals;
use crate::doctor;
use crate::fleet::Fleet;
use crate::output::{self, Exit, Outcomes, Progress};
use crate::session::Session;

/// Check that the installed stack is working; writes nothing
#[derive(Args)]
#[command(after_help = "\
It checks the trail, each function with its rules, queue and last sweep, the way to a person, and
any dry run or pause.

Examples:
  aftercare doctor
  aftercare doctor --region eu-west-1 --json
  aftercare doctor --org --role aftercare-read --regions us-east-1,eu-west-1")]
pub(super) struct Doctor {
    #[command(flatten)]
    fleet: Fleet,
}

impl Doctor {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        ensure!(
            !globals.local,
            "doctor checks the stack, which has no local ledger; leave out --local"
        );
        if self.fleet.is_used() {
            let examine = async |session: &Session| Ok(doctor::examine(session).await);
            let doing = "Checking installations";
            let (outcomes, reach) = self.fleet.outcomes(globals, doing, examine).await?;
            return output::print(&Outcomes::survey(outcomes).across(reach), globals.json);
        }
        let session = Session::connect(globals).await?;
        let spinner = Progress::new("Checking the installation", 0);
        let outcomes = doctor::examine(&session).await;
        drop(spinner);
        output::print(&Outcomes::named(outcomes), globals.json)
    }
}
