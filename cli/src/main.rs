//! The `aftercare` command: the functions' engine, driven by a person.

mod approval;
mod commands;
mod demo;
mod doctor;
mod explain;
mod input;
mod kinds;
mod outbox;
mod output;
mod replay;
mod session;
#[cfg(test)]
mod stack_tests;
#[cfg(test)]
mod tests;
mod verify;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;
use crate::output::Exit;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let ran = runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(cli.run()));
    let exit = ran.unwrap_or_else(|error| {
        output::complain(&error);
        Exit::Trouble
    });
    ExitCode::from(exit as u8)
}
