//! `aftercare selftest`

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::{Globals, term};
use crate::kinds::AnyKind;
use crate::output::{self, Exit};
use crate::session::Session;
use crate::{approval, selftest};

/// Cause each kind's failure on throw-away resources, and see the installed functions answer
#[derive(Args)]
#[command(after_help = "\
It lists what it will make, and asks. It removes all of it, also after Ctrl-C, and nobody is paged.

Examples:
  aftercare selftest
  aftercare selftest rest-api --yes --save events.json
  aftercare selftest --cleanup")]
pub(super) struct Selftest {
    /// Test only these kinds
    #[arg(value_name = "KIND")]
    kinds: Vec<AnyKind>,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Write the events that it saw to a new file, with account ids, names and addresses replaced
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// How long an answer may take beyond the settle time
    #[arg(long, value_name = "SPAN", default_value = "3m", value_parser = term::duration)]
    wait: Duration,
    /// Only remove what a selftest that was killed has left
    #[arg(long, conflicts_with_all = ["save", "wait"])]
    cleanup: bool,
}

impl Selftest {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        ensure!(
            !globals.local,
            "selftest tests the stack, which has no local ledger; leave out --local"
        );
        let consent = approval::consent(self.yes)?;
        let session = Session::connect(globals).await?;
        if self.cleanup {
            let removal = selftest::clean_up(&session, &self.kinds, consent).await?;
            return output::print(&removal, globals.json);
        }
        let options = selftest::Options {
            kinds: self.kinds,
            patience: self.wait,
            save: self.save,
        };
        let findings = selftest::run(&session, &options, consent).await?;
        output::print(&findings, globals.json)
    }
}
