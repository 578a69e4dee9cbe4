//! `--show` and `--purge`: the copies of what a repair deleted or overwrote.

use std::io::{IsTerminal, stdout};

use aftercare_core::Outcome;
use aftercare_core::ledger::Entry;
use aftercare_core::text::plain;
use anyhow::{Result, ensure};
use serde::Serialize;

use crate::approval::Consent;
use crate::output::{self, DIM, Exit, Outcomes, Report, paint};
use crate::session::Session;

#[derive(Serialize)]
pub(crate) struct Copies {
    outcomes: [Outcome; 1],
    copies: Vec<Saved>,
}

#[derive(Serialize)]
struct Saved {
    action: String,
    target: String,
    content: String,
}

#[derive(Serialize)]
pub(crate) struct Purged {
    outcomes: [Outcome; 1],
    purged: usize,
}

async fn entry_with_copies(session: &Session, id: &str) -> Result<Entry> {
    let entry = session.ledger.entry(id).await?;
    ensure!(
        entry.steps.iter().any(|step| step.copy.is_some()),
        "outcome {id} has no saved copy: it deleted or overwrote no content, or its copy was purged"
    );
    Ok(entry)
}

pub(crate) async fn load(session: &Session, id: &str) -> Result<Copies> {
    let entry = entry_with_copies(session, id).await?;
    let mut copies = Vec::new();
    for (journalled, step) in entry.steps.iter().zip(&entry.outcome.steps) {
        if let Some(hash) = &journalled.copy {
            let content = session.ledger.load_copy(hash).await?;
            copies.push(Saved {
                action: step.action.clone(),
                target: step.target.clone(),
                content,
            });
        }
    }
    Ok(Copies {
        outcomes: [entry.outcome],
        copies,
    })
}

impl Copies {
    pub(super) fn print(&self, json: bool) -> Result<Exit> {
        if json || stdout().is_terminal() {
            return output::print(self, json);
        }
        if self.copies.len() > 1 {
            output::note(&format!(
                "{} copies follow, with a line break between. --json keeps them apart.",
                self.copies.len()
            ));
        }
        output::print_exactly(self.exact().as_bytes())?;
        Ok(Exit::Done)
    }

    pub(crate) fn exact(&self) -> String {
        let contents: Vec<_> = self.copies.iter().map(|copy| &*copy.content).collect();
        contents.join("\n")
    }
}

impl Report for Copies {
    fn text(&self, _: usize) -> String {
        let mut lines = Vec::new();
        for copy in &self.copies {
            lines.push(paint(
                DIM,
                &plain(&format!("Saved before {} {}:", copy.action, copy.target)),
            ));
            lines.extend(
                copy.content
                    .lines()
                    .map(|line| plain(&line.replace('\t', "    "))),
            );
        }
        lines.join("\n") + "\n"
    }
}

pub(crate) async fn purge(session: &Session, id: &str, consent: Consent<'_>) -> Result<Purged> {
    let outcome = entry_with_copies(session, id).await?.outcome;
    session.may_write()?;
    session.check_stack(Some(&outcome.kind)).await?;
    output::show(&format!(
        "{}\n",
        Outcomes::plan(vec![outcome.clone()]).text(output::width())
    ));
    let mut purged = 0;
    if consent("Delete its copies for good? It cannot be undone without them.") {
        purged = session.for_writing()?.ledger.purge(id).await?;
    }
    Ok(Purged {
        outcomes: [outcome],
        purged,
    })
}

impl Report for Purged {
    fn text(&self, _: usize) -> String {
        match self.purged {
            0 => "Nothing was deleted.\n".into(),
            1 => "Deleted 1 copy. The outcome stays in the history.\n".into(),
            many => format!("Deleted {many} copies. The outcome stays in the history.\n"),
        }
    }

    fn exit(&self) -> Exit {
        if self.purged == 0 {
            Exit::WorkLeft
        } else {
            Exit::Done
        }
    }
}
