//! `aftercare ack`

use aftercare_engine::Outcome;
use aftercare_engine::ledger::Term;
use aftercare_rules::reason::NOT_FOUND;
use anyhow::Result;
use clap::Args;

use super::Globals;
use super::term::TermFlags;
use crate::kinds::AnyKind;
use crate::names;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

/// Say that you know of a finding, so that it no longer counts against `status` and `check`
#[derive(Args)]
#[command(after_help = "\
It lifts no hold. It lasts until its time is up, or the finding closes or changes.

Examples:
  aftercare ack rest-api 'shop/v[12]' stage-behind --note 'Frozen for old clients'
  aftercare ack ssm-document runbook rolled-back --for 7d
  aftercare ack ssm-document runbook rolled-back --clear")]
pub(super) struct Ack {
    kind: AnyKind,
    /// A name, id, ARN, API/STAGE or glob; an API includes its stages
    name: String,
    /// The finding's reason, as `status` gives it
    reason: String,
    #[command(flatten)]
    term: TermFlags,
    /// Take the acknowledgement back
    #[arg(long, conflicts_with_all = ["span", "note"])]
    clear: bool,
}

impl Ack {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let session = Session::connect(globals).await?.for_writing()?;
        let term = self.term.starting(session.clock.now())?;
        let term = Some(&term).filter(|_| !self.clear);
        let outcomes = ack(&session, self.kind, &self.name, self.reason.trim(), term).await?;
        output::print(&Outcomes::named(outcomes), globals.json)
    }
}

pub(crate) async fn ack(
    session: &Session,
    kind: AnyKind,
    name: &str,
    reason: &str,
    term: Option<&Term>,
) -> Result<Vec<Outcome>> {
    let (engine, mut outcomes) = (session.engine(kind).await?, Vec::new());
    for name in names::expand(&*engine, &[name.into()]).await? {
        outcomes.extend(engine.ack(&name, reason, term).await);
    }
    // A glob may also match resources that have no such finding.
    if outcomes.iter().any(|outcome| outcome.reason != NOT_FOUND) {
        outcomes.retain(|outcome| outcome.reason != NOT_FOUND);
    }
    Ok(outcomes)
}
