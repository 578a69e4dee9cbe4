//! `aftercare completions`

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::Cli;
use crate::output::{self, Exit};

/// Print a shell's completion script
#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(aftercare completions bash)
  aftercare completions fish > ~/.config/fish/completions/aftercare.fish")]
pub(super) struct Completions {
    /// The shell to complete in
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<Exit> {
        // The generator panics if it cannot write, so it never gets the pipe itself.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "aftercare", &mut script);
        output::print_exactly(&script)?;
        Ok(Exit::Done)
    }
}
