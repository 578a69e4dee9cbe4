//! `aftercare verify`

use std::path::{Path, PathBuf};

use aftercare_rules::text::quote;
use anyhow::{Context, Result};
use clap::Args;
use jiff::Timestamp;

use super::Globals;
use crate::approval;
use crate::input::{self, Wanted};
use crate::output::{self, Exit};
use crate::session::Session;
use crate::verify::{Claims, Options};

/// Compare a Pulumi or Terraform state with the live account
#[derive(Args)]
#[command(after_help = "\
Examples:
  aftercare verify terraform.tfstate
  terraform state pull | aftercare verify -
  pulumi stack export --show-secrets | aftercare verify - --json
  aftercare verify terraform.tfstate --repair
  aftercare verify terraform.tfstate --repair --override newer-than-state --only aws_iot_policy.fleet")]
pub(super) struct Verify {
    /// A Terraform or OpenTofu state, `show -json` of one, or a Pulumi export; - is standard input
    state: PathBuf,
    /// Deliver the declared content, after showing the plan
    #[arg(long)]
    repair: bool,
    /// Lift a hold: newer-than-state, policy-ambiguous or rolled-back; may be repeated
    #[arg(long = "override", value_name = "REASON")]
    overrides: Vec<String>,
    /// Only this Terraform address or Pulumi URN; may be repeated
    #[arg(long, value_name = "ADDRESS")]
    only: Vec<String>,
    /// Do not ask
    #[arg(long, short, requires = "repair")]
    yes: bool,
}

impl Verify {
    /// What a suggested command begins with.
    fn command(&self, globals: &Globals) -> String {
        let is_flag = self.state != Path::new("-") && self.state.to_string_lossy().starts_with('-');
        let folder = if is_flag { "./" } else { "" };
        let file = quote(&format!("{folder}{}", self.state.display()));
        let region = globals
            .region
            .as_ref()
            .map(|region| format!(" --region {}", quote(region)));
        format!("aftercare verify {file}{}", region.unwrap_or_default())
    }

    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let options = Options::new(self.command(globals), self.overrides)?;
        let consent = approval::consent(self.yes || !self.repair)?;
        let claims = Claims::read(&input::read_tool_file(&self.state, Wanted::State)?)
            .and_then(|claims| claims.only(&self.only))
            .with_context(|| input::name_of(&self.state))?
            .in_file_of(written(&self.state));
        let connect = async |region: Option<&str>| {
            let globals = Globals {
                region: region.map(Into::into).or_else(|| globals.region.clone()),
                ..globals.clone()
            };
            Session::connect(&globals).await
        };
        let mut checked = claims.check(&options, connect).await?;
        if self.repair {
            checked.repair(consent).await?;
        }
        output::print(&checked.report(), globals.json)
    }
}

/// When a file was last written. A pipe has no such time.
fn written(file: &Path) -> Option<Timestamp> {
    let metadata = file
        .metadata()
        .ok()
        .filter(|it| it.is_file() && file != "-");
    metadata?.modified().ok()?.try_into().ok()
}
