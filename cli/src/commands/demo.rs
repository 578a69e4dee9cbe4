//! `aftercare demo`

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::Globals;
use crate::demo::{self, Scenario};
use crate::output::{self, Exit};

/// Play the failures and their repairs in a sandbox; needs no account
#[derive(Args)]
#[command(after_help = "\
Examples:
  aftercare demo
  aftercare demo rest-api --json")]
pub(super) struct Demo {
    /// Play only this one
    scenario: Option<Scenario>,
}

impl Demo {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        // From here on, a sleep takes no time.
        tokio::time::pause();
        let scenarios = self
            .scenario
            .as_ref()
            .map_or(Scenario::value_variants(), std::slice::from_ref);
        output::print(&demo::play(scenarios).await?, globals.json)
    }
}
