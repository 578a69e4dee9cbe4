//! `--show` and `--purge`: the copies of what a repair deleted or overwrote.

use std::io::{IsTerminal, stdout};

use aftercare_engine::ledger::{self, Entry};
use aftercare_rules::text::plain;
use anyhow::{Result, ensure};
use serde::Serialize;

use crate::approval::Consent;
use crate::kinds::AnyKind;
use crate::output::{self, DIM, Exit, Outcomes, Report, paint, wrap};
use crate::session::Session;

#[derive(Serialize)]
pub(crate) struct Copies {
    #[serde(flatten)]
    outcomes: Outcomes,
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
    #[serde(flatten)]
    outcomes: Outcomes,
    #[serde(flatten)]
    pub(crate) result: ledger::Purged,
    #[serde(skip)]
    has_backups: bool,
}

async fn entry_with_copies(session: &Session, id: &str) -> Result<Entry> {
    let entry = session.ledger.entry(id).await?;
    ensure!(
        entry.steps.iter().any(|step| step.copy.is_some()),
        "outcome {id} has no saved copy: it deleted or overwrote no content, or its copy was purged"
    );
    Ok(entry)
}

pub(crate) async fn load(session: &Session, id: &str, show_secrets: bool) -> Result<Copies> {
    let entry = entry_with_copies(session, id).await?;
    ensure!(
        show_secrets || !session.ledger.is_secret(&entry).await?,
        "the content of outcome {id} is marked as secret; pass --show-secrets to print it"
    );
    let mut copies = Vec::new();
    for (copy, step) in session
        .ledger
        .copies_of(&entry)
        .await?
        .into_iter()
        .zip(&entry.outcome.steps)
    {
        if let Some(content) = copy {
            copies.push(Saved {
                action: step.action.clone(),
                target: step.target.clone(),
                content,
            });
        }
    }
    Ok(Copies {
        outcomes: Outcomes::one(entry.outcome),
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
    let entry = entry_with_copies(session, id).await?;
    let outcome = entry.outcome.clone();
    session.may_write()?;
    session.check_stack(Some(&outcome.kind)).await?;
    output::show(&format!(
        "{}\n",
        Outcomes::plan(vec![outcome.clone()]).text(output::width())
    ));
    let mut result = ledger::Purged::default();
    if consent("Delete its copies for good? It cannot be undone without them.") {
        let kind = AnyKind::named(&outcome.kind)?;
        result = session
            .for_writing()?
            .engine(kind)
            .await?
            .purge(&entry)
            .await?;
    }
    Ok(Purged {
        outcomes: Outcomes::one(outcome),
        result,
        has_backups: session.has_table(),
    })
}

impl Report for Purged {
    fn text(&self, width: usize) -> String {
        let mut text = match self.result.purged {
            0 => return "Nothing was deleted.\n".into(),
            1 => "Deleted 1 copy. The outcome stays in the history.".into(),
            many => format!("Deleted {many} copies. The outcome stays in the history."),
        };
        if !self.result.also_in.is_empty() {
            let others = Vec::from_iter(self.result.also_in.iter().map(String::as_str)).join(", ");
            text += &format!(
                " The content is not gone: purge these outcomes too, which have their own copy of it: {others}."
            );
        }
        if self.has_backups {
            text += " The table's point-in-time recovery keeps what was deleted for up to 35 days.";
        }
        wrap(&text, width).join("\n") + "\n"
    }

    fn exit(&self) -> Exit {
        if self.result.purged == 0 || !self.result.also_in.is_empty() {
            Exit::WorkLeft
        } else {
            Exit::Done
        }
    }
}
