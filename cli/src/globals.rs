//! The flags that every command takes.

use clap::Args;

#[derive(Args, Clone)]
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
    /// Stop unless the credentials belong to this account
    #[arg(long, global = true, value_name = "ID")]
    pub(crate) expect_account: Option<String>,
    /// Use the ledger file under AFTERCARE_HOME, not the stack's table
    #[arg(long, global = true)]
    pub(crate) local: bool,
}
