//! `aftercare explain`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::Globals;
use crate::explain::{Source, Verdict, explain};
use crate::input::{Wanted, name_of, read_tool_file};
use crate::output::{Exit, Markdown};

/// Tell a plan's real changes from its phantoms and conflicts; offline
#[derive(Args)]
#[command(after_help = "\
It reads `terraform show -json` of a plan, `pulumi preview --json` and Pulumi's event stream. Each
change is real, phantom (old and new mean the same), conflict (it erases or fights another
resource's setting) or unknown.

Examples:
  terraform plan -out=tfplan && terraform show -json tfplan | aftercare explain -
  aftercare explain plan.json --fail-on conflict --markdown
  pulumi preview --json --save-plan saved.json > preview.json
  aftercare explain preview.json --saved-plan saved.json

Exit status: 0 there is no change or only phantoms, 1 there is another change, 2 an error.")]
pub(super) struct Explain {
    /// The plan, as JSON; - is standard input
    plan: PathBuf,
    /// The same preview's --save-plan file, which shows whether a Pulumi secret changed
    #[arg(long, value_name = "FILE")]
    saved_plan: Option<PathBuf>,
    /// Exit with 1 only for these verdicts
    #[arg(long, value_name = "VERDICT,...", value_delimiter = ',')]
    fail_on: Vec<Verdict>,
    /// List every change of a long plan, where like ones are otherwise grouped
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    markdown: Markdown,
}

impl Explain {
    pub(super) fn run(self, globals: &Globals) -> Result<Exit> {
        ensure!(
            self.plan != Path::new("-") || self.saved_plan.as_ref() != Some(&self.plan),
            "only one of the two files can be standard input"
        );
        let printer = self.markdown.printer(globals.json)?;
        let read = |file: &Path| anyhow::Ok((name_of(file), read_tool_file(file, Wanted::Plan)?));
        let mut explanation = {
            let (name, text) = &read(&self.plan)?;
            let saved = self.saved_plan.as_deref().map(read).transpose()?;
            let saved = saved.as_ref().map(|(name, text)| Source { name, text });
            explain(Source { name, text }, saved)?
        };
        explanation.shows_all = self.all;
        if !self.fail_on.is_empty() {
            explanation.fails_on = self.fail_on;
        }
        printer.print(&explanation)
    }
}
