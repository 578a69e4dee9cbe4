//! `aftercare show`

use aftercare_engine::Outcome;
use aftercare_engine::ledger::Entry;
use aftercare_rules::text::plain;
use aftercare_rules::{AccountRegion, Evidence, Next, Status};
use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::Globals;
use crate::kinds::AnyKind;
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
    /// The outcome that closed this finding, or took its place.
    ended_by: Option<String>,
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
    let ends_it = |o: &Outcome| ends(o, &entry.outcome);
    let later = ledger.history(entry.outcome.time, |o| undoes_it(o) || ends_it(o));
    let later = Vec::from_iter(later.await?.into_iter().map(|entry| entry.outcome));
    let undone_by = Vec::from_iter(later.iter().filter(|o| undoes_it(o)).map(|o| o.id.clone()));
    let ended_by = later.iter().find(|o| ends_it(o)).map(|o| o.id.clone());
    let mut choices = ways_back(&entry, !undone_by.is_empty(), ledger.place());
    if entry.outcome.status.is_finding() && ended_by.is_none() {
        choices.extend(ways_on(&entry.outcome, ledger.place()));
    }
    choices.iter_mut().for_each(output::add_flags);
    Ok(Shown {
        evidence: ledger.evidence(id).await?,
        choices,
        undone_by,
        ended_by,
        outcomes: Outcomes::one(entry.outcome),
    })
}

/// Whether an outcome closes a finding, or tells it again with other facts.
fn ends(later: &Outcome, finding: &Outcome) -> bool {
    let is_alike = (&later.kind, &later.resource, &later.reason)
        == (&finding.kind, &finding.resource, &finding.reason);
    let is_next = is_alike && later.resource.is_some() && later.id > finding.id;
    finding.status.is_finding()
        && (is_next || later.closes.as_ref().is_some_and(|it| it.id == finding.id))
}

/// What a person can do about an open finding, each with its consequence.
fn ways_on(finding: &Outcome, place: &AccountRegion) -> Vec<Next> {
    let (Ok(kind), Some(resource)) = (AnyKind::named(&finding.kind), &finding.resource) else {
        return Vec::new();
    };
    let overriding = kind.manifest.overrides_of(&finding.reason).into_iter();
    let overriding =
        overriding.filter(|hold| finding.status == Status::Attention || finding.reason != *hold);
    let mut choices = Vec::from_iter(overriding.map(|hold| {
        let (words, text) = (["repair", &finding.kind, resource], hold.0.overridden);
        Next::run(
            format!("{text}:"),
            place,
            &words,
            &["--override", hold.code()],
        )
    }));
    // An outcome that is said once has no `since`, and nothing to acknowledge.
    if finding.since.is_some() {
        let text = "Changes nothing, and keeps it out of the exit status of `status` and `check`:";
        let words = ["ack", &finding.kind, resource, &finding.reason];
        choices.push(Next::run(text, place, &words, &[]));
    }
    choices
}

fn ways_back(entry: &Entry, is_undone: bool, place: &AccountRegion) -> Vec<Next> {
    let (id, mut choices) = (&entry.outcome.id, Vec::new());
    if entry.can_be_undone() && !is_undone {
        choices.push(Next::run("To take it back:", place, &["undo", id], &[]));
    }
    if entry.steps.iter().any(|step| step.copy.is_some()) {
        let text = "To see the copy that it saved:";
        choices.push(Next::run(text, place, &["history"], &["--show", id]));
    }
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
        let ended = self.ended_by.iter();
        lines.extend(
            ended.map(|id| plain(&format!("Outcome {id} has closed it, or taken its place."))),
        );
        lines.extend((!self.choices.is_empty()).then(|| paint(BOLD, "Your choices")));
        for choice in &self.choices {
            lines.extend(output::suggestion(&choice.text, choice, width));
        }
        lines.join("\n").trim_end().to_owned() + "\n"
    }
}
