//! Is each change in a plan real? People skip deployments on the answer, so a change is a phantom
//! only if every difference in it has a known harmless cause.

mod cause;
mod compare;
mod conflict;
mod findings;
mod format;
mod pulumi;
mod report;
mod schema;
mod terraform;
#[cfg(test)]
mod tests;

use anyhow::{Result, anyhow, bail};

pub(crate) use self::cause::Verdict;
use self::findings::Change;
use self::format::{Format, detect, refusal, unreadable};
use self::pulumi::SavedPlan;
use self::report::Explanation;

/// A file's JSON, and what to call the file in an error.
#[derive(Clone, Copy)]
pub(crate) struct Source<'a> {
    pub(crate) name: &'a str,
    pub(crate) text: &'a str,
}

impl<'a> Source<'a> {
    fn read<T>(self, read: impl FnOnce(&'a str) -> Result<T>) -> Result<T> {
        read(self.text).map_err(|why| anyhow!("{} {why}", self.name))
    }
}

pub(crate) fn explain(plan: Source<'_>, saved: Option<Source<'_>>) -> Result<Explanation> {
    let saved = saved.map(|saved| saved.read(SavedPlan::read)).transpose()?;
    plan.read(|text| {
        let format = detect(text).map_err(unreadable)?;
        Ok(Explanation {
            shows_outputs: format != Format::Preview || saved.is_some(),
            changes: changes(format, text, saved.as_ref())?,
            fails_on: vec![Verdict::Real, Verdict::Unknown, Verdict::Conflict],
            shows_all: false,
        })
    })
}

fn changes(format: Format, text: &str, saved: Option<&SavedPlan<'_>>) -> Result<Vec<Change>> {
    match format {
        Format::Terraform if saved.is_some() => {
            bail!("is a Terraform plan, which shows its secrets; leave out --saved-plan")
        }
        Format::Terraform => terraform::explain(text),
        Format::Preview => Ok(pulumi::explain(&pulumi::preview(text)?, saved)),
        Format::Events => Ok(pulumi::explain(&pulumi::events(text)?, saved)),
        Format::SavedPlan => Err(refusal(
            "is a saved plan, which goes after --saved-plan, beside its preview",
        )),
        Format::State => Err(refusal(
            "is a state, which `aftercare verify` reads, and not a plan",
        )),
        Format::Log => Err(refusal(
            "is the log of a run with -json, which has no values",
        )),
        Format::Other => Err(refusal("is not a plan or a preview")),
    }
}
