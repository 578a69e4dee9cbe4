//! `aftercare check`

use std::io::stdin;

use aftercare_engine::{Outcome, Reconciler};
use aftercare_rules::reason::{AWS_ERROR, NOT_FOUND};
use aftercare_rules::{Status, covers};
use anyhow::Result;
use clap::Args;
use futures_util::{StreamExt, stream};

use super::Globals;
use crate::kinds::{AnyKind, KINDS};
use crate::output::{self, Exit, Outcomes, Progress};
use crate::session::Session;
use crate::{input, names};

/// This hides latency only: each kind paces its own calls.
const AT_ONCE: usize = 4;

/// Show what is wrong now; writes nothing
#[derive(Args)]
#[command(after_help = "\
Examples:
  aftercare check
  aftercare check iot-policy --region eu-west-1
  aftercare check rest-api shop/prod --json
  aftercare check ssm-document - < names.txt")]
pub(super) struct Check {
    /// Check only this kind
    kind: Option<AnyKind>,
    /// A name, id, ARN, API/STAGE or glob; - reads them from standard input, one a line
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

impl Check {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let names = input::names(&self.names, stdin())?;
        let session = Session::connect(globals).await?;
        let report = match self.kind {
            Some(kind) if !names.is_empty() => named(&session, kind, &names).await?,
            Some(kind) => survey(&session, &[kind]).await?,
            None => survey(&session, KINDS).await?,
        };
        output::print(&report, globals.json)
    }
}

pub(crate) async fn named(session: &Session, kind: AnyKind, given: &[String]) -> Result<Outcomes> {
    let engine = session.engine(kind).await?;
    let mut outcomes = check(&*engine, &names::expand(&*engine, given).await?).await;
    let mut pauses = pauses(session, &[kind]).await?;
    pauses.retain(|pause| {
        let is_paused = |o: &Outcome| {
            o.resource.as_ref().is_some_and(|r| {
                pause
                    .resource
                    .as_ref()
                    .is_none_or(|paused| covers(paused, r))
            })
        };
        outcomes.iter().any(is_paused)
    });
    outcomes.extend(pauses);
    Ok(Outcomes::named(outcomes))
}

/// A pause is a person's choice and no fault, so it leaves the exit status alone.
async fn pauses(session: &Session, kinds: &[AnyKind]) -> Result<Vec<Outcome>> {
    let kind = Some(kinds)
        .filter(|kinds| kinds.len() == 1)
        .map(|one| one[0].manifest.name);
    let mut pauses = session.switch(kind, None).standing().await?;
    pauses
        .iter_mut()
        .for_each(|pause| pause.status = Status::Skipped);
    Ok(pauses)
}

pub(crate) async fn survey(session: &Session, kinds: &[AnyKind]) -> Result<Outcomes> {
    let mut outcomes = Vec::new();
    for &kind in kinds {
        let engine = session.engine(kind).await?;
        match names::list(&*engine).await {
            Ok(all) => outcomes.extend(check(&*engine, &all.names).await),
            // Being denied one service should not hide the others.
            Err(error) => {
                let outcome = session.outcome(Some(kind.manifest.name), None);
                outcomes.push(outcome.says(Status::Failed, AWS_ERROR, error.to_string()));
            }
        }
    }
    outcomes.extend(pauses(session, kinds).await?);
    Ok(Outcomes::survey(without_deleted(outcomes)))
}

/// Drops the resources that were deleted after they were listed.
pub(super) fn without_deleted(mut outcomes: Vec<Outcome>) -> Vec<Outcome> {
    outcomes.retain(|outcome| outcome.reason != NOT_FOUND);
    outcomes
}

async fn check(engine: &dyn Reconciler, names: &[String]) -> Vec<Outcome> {
    let progress = Progress::new(&format!("Checking {}", engine.manifest().name), names.len());
    let checks = stream::iter(names)
        .map(|name| engine.check(name))
        .buffered(AT_ONCE);
    checks.inspect(|_| progress.advance()).concat().await
}
