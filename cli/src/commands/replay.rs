//! `aftercare replay`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::Globals;
use crate::output::{self, Exit};
use crate::replay::{self, Replayed};
use crate::session::Session;

/// Show what the functions make of CloudTrail records; writes nothing
#[derive(Args)]
#[command(after_help = "\
It reads an EventBridge event, a bare record, a log file (gzipped too), JSON lines and the output of
`aws cloudtrail lookup-events`. It also says which fields that Aftercare relies on were missing or hidden.

Examples:
  aftercare replay event.json
  aftercare replay logs/*.json.gz
  aws cloudtrail lookup-events --output json \\
    --lookup-attributes AttributeKey=EventName,AttributeValue=PutRestApi | aftercare replay -")]
pub(super) struct Replay {
    /// The files to read; - is standard input
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
}

impl Replay {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let mut calls = Vec::new();
        for file in &self.files {
            calls.extend(replay::read(file)?);
        }
        let mut replayed = Replayed::of(&calls);
        let played = async {
            replayed
                .play(&Session::connect(globals).await?, calls)
                .await
        }
        .await;
        // The fields need no account, so they are shown even if it cannot be reached.
        if let Err(error) = &played {
            replayed.error = Some(output::Complaint::new(&format!("{error:#}")));
        }
        let exit = output::print(&replayed, globals.json)?;
        Ok(played.map_or_else(
            |error| {
                output::complain(&error);
                Exit::Trouble
            },
            |()| exit,
        ))
    }
}
