//! The flags that every command takes.

use clap::Args;

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
    /// The AWS region [default: AWS_REGION, or the profile's]
    #[arg(long, global = true)]
    pub(crate) region: Option<String>,
    /// The AWS profile
    #[arg(long, global = true)]
    pub(crate) profile: Option<String>,
    /// Use the ledger file under AFTERCARE_HOME, not the stack's table
    #[arg(long, global = true)]
    pub(crate) local: bool,
}
