//! The `aftercare` command: the functions' engine, driven by a person.

mod approval;
mod commands;
mod demo;
mod doctor;
mod explain;
mod fleet;
mod globals;
mod input;
mod interrupt;
mod kinds;
mod names;
mod outbox;
mod output;
mod replay;
mod selftest;
mod session;
mod status;
#[cfg(test)]
mod tests;
mod verify;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;
use crate::output::Exit;

fn main() -> ExitCode {
    let cli = Cli::try_parse().unwrap_or_else(|error| {
        if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
            output::print_error(
                error
                    .render()
                    .to_string()
                    .trim_start_matches("error: ")
                    .trim_end(),
            );
        }
        error.exit()
    });
    let json = cli.globals.json;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let ran = runtime
        .map_err(Into::into)
        .and_then(|runtime| runtime.block_on(cli.run()));
    let exit = ran.unwrap_or_else(|error| {
        output::complain(&error);
        if json {
            output::print_error(&format!("{error:#}"));
        }
        Exit::Trouble
    });
    ExitCode::from(exit as u8)
}
