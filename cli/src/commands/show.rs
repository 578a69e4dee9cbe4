//! `aftercare show`

use aftercare_engine::Outcome;
use aftercare_engine::ledger::Entry;
use aftercare_rules::text::plain;
use aftercare_rules::{AccountRegion, Evidence, Next, Status};
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Globals;
use crate::output::{self, BOLD, DIM, Exit, Outcomes, Report, align, paint};
use crate::session::Session;

/// Explain one outcome: the calls behind it, what changed, and what you can do; writes nothing
#[derive(Args)]
#[command(after_help = "\
It reads only the ledger, so it works after the old deployment or version is gone.

Examples:
  aftercare history rest-api shop/prod    Find the id
  aftercare show 19b8d99b1005c0ffee1")]
pub(super) struct Show {
    /// The id of an outcome
    id: String,
}

#[derive(Serialize)]
pub(crate) struct Shown {
    #[serde(flatten)]
    outcomes: Outcomes,
    #[serde(flatten)]
    evidence: Evidence,
    undone_by: Vec<String>,
    choices: Vec<Next>,
}

impl Show {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let session = Session::connect(globals).await?;
        output::print(&show(&session, self.id.trim()).await?, globals.json)
    }
}

pub(crate) async fn show(session: &Session, id: &str) -> Result<Shown> {
    let ledger = &session.ledger;
    let entry = ledger.entry(id).await?;
    let undoes_it = |o: &Outcome| o.status == Status::Repaired && o.undoes.as_deref() == Some(id);
    let undos = ledger.history(entry.outcome.time, undoes_it).await?;
    Ok(Shown {
        evidence: ledger.evidence(id).await?,
        choices: choices(&entry, !undos.is_empty(), ledger.place()),
        undone_by: undos.into_iter().map(|undo| undo.outcome.id).collect(),
        outcomes: Outcomes::one(entry.outcome),
    })
}

fn choices(entry: &Entry, is_undone: bool, place: &AccountRegion) -> Vec<Next> {
    let (id, mut choices) = (&entry.outcome.id, Vec::new());
    if entry.can_be_undone() && !is_undone {
        choices.push(Next::run("To take it back:", place, &["undo", id], &[]));
    }
    if entry.steps.iter().any(|step| step.copy.is_some()) {
        let text = "To see the copy that it saved:";
        choices.push(Next::run(text, place, &["history"], &["--show", id]));
    }
    choices.iter_mut().for_each(output::add_flags);
    choices
}

impl Report for Shown {
    fn text(&self, width: usize) -> String {
        let Evidence {
            calls,
            parts,
            left_out,
        } = &self.evidence;
        let mut lines = vec![self.outcomes.text(width)];
        if !parts.is_empty() {
            lines.push(paint(BOLD, "What differed"));
            lines.extend(parts.iter().map(|part| format!("  {}", plain(part))));
            lines.push(String::new());
        }
        if !calls.is_empty() {
            lines.push(paint(BOLD, "The calls behind it"));
        }
        for run in calls.chunk_by(|a, b| (&a.actor, a.family) == (&b.actor, b.family)) {
            let caller = format!("  {} ({:?})", run[0].actor, run[0].family);
            lines.push(paint(DIM, &plain(&caller)));
            let rows = run.iter().map(|call| {
                let error = call.error.iter().map(|code| format!("failed with {code}"));
                let cells = [
                    format!("{:.0}", call.time),
                    call.call.clone(),
                    call.subject.clone(),
                ];
                cells.into_iter().chain(error).collect()
            });
            lines.extend(align(rows).iter().map(|row| format!("    {row}")));
        }
        lines.extend(
            (*left_out > 0).then(|| format!("{left_out} more calls and parts were not kept.")),
        );
        lines.extend((!calls.is_empty()).then(String::new));
        lines.extend(
            self.undone_by
                .iter()
                .map(|id| plain(&format!("Outcome {id} has taken it back."))),
        );
        for choice in &self.choices {
            lines.extend(output::suggestion(&choice.text, choice, width));
        }
        lines.join("\n").trim_end().to_owned() + "\n"
    }
}
