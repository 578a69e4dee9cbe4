//! The command line. Each command is one file, with its arguments, its help and its `run`.

pub(crate) mod ack;
pub(crate) mod check;
mod completions;
mod demo;
mod doctor;
mod explain;
pub(crate) mod history;
pub(crate) mod pause;
mod repair;
mod replay;
mod rollback;
mod selftest;
pub(crate) mod show;
mod status;
mod term;
mod undo;
mod verify;
mod versions;

use aftercare_engine::RepairOptions;
use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use crate::approval::{self, Consent};
use crate::globals::Globals;
use crate::output::{self, Exit};

/// Repairs what a deployment leaves wrong in AWS while reporting success
#[derive(Parser)]
#[command(
    name = "aftercare",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  aftercare demo                     See the failures and their repairs, with no account
  aftercare status                   What have the functions found that is still open?
  aftercare check                    Look at this account and region now
  aftercare repair iot-policy fleet  Show the plan, ask, and repair
  aftercare history --since 7d       What was found and done this week?

Exit status: 0 nothing is left to do, 1 something is, 2 a failure or an error."
)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    pub(crate) globals: Globals,
}

/// The flags of every command that shows a plan and asks.
#[derive(Args)]
struct Asking {
    /// Only show the plan
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(long, short)]
    yes: bool,
    /// Show the diff of content that is marked as secret
    #[arg(long)]
    show_secrets: bool,
}

impl Asking {
    fn consent(&self) -> Result<Consent<'static>> {
        approval::consent(self.yes || self.dry_run)
    }

    fn order(&self) -> RepairOptions {
        RepairOptions {
            preview: self.dry_run,
            show_secrets: self.show_secrets,
            ..RepairOptions::default()
        }
    }
}

#[derive(Subcommand)]
enum Command {
    Demo(demo::Demo),
    Status(status::Status),
    Check(check::Check),
    Repair(repair::Repair),
    History(history::History),
    Show(show::Show),
    Undo(undo::Undo),
    Versions(versions::Versions),
    Rollback(rollback::Rollback),
    Ack(ack::Ack),
    Pause(pause::Pause),
    Resume(pause::Resume),
    Replay(replay::Replay),
    Doctor(doctor::Doctor),
    Selftest(selftest::Selftest),
    Verify(verify::Verify),
    Explain(explain::Explain),
    Completions(completions::Completions),
}

impl Cli {
    pub(crate) async fn run(self) -> Result<Exit> {
        let globals = &self.globals;
        output::keep_in_suggestions(globals.profile.as_deref(), globals.local);
        match self.command {
            Command::Demo(command) => command.run(globals).await,
            Command::Status(command) => command.run(globals).await,
            Command::Check(command) => command.run(globals).await,
            Command::Repair(command) => command.run(globals).await,
            Command::History(command) => command.run(globals).await,
            Command::Show(command) => command.run(globals).await,
            Command::Undo(command) => command.run(globals).await,
            Command::Versions(command) => command.run(globals).await,
            Command::Rollback(command) => command.run(globals).await,
            Command::Ack(command) => command.run(globals).await,
            Command::Pause(command) => command.run(globals).await,
            Command::Resume(command) => command.run(globals).await,
            Command::Replay(command) => command.run(globals).await,
            Command::Doctor(command) => command.run(globals).await,
            Command::Selftest(command) => command.run(globals).await,
            Command::Verify(command) => command.run(globals).await,
            Command::Explain(command) => command.run(globals),
            Command::Completions(command) => command.run(),
        }
    }
}
