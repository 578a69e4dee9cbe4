//! `aftercare check`

use std::io::stdin;

use aftercare_core::{Outcome, Reconciler, Status};
use anyhow::Result;
use clap::Args;
use futures_util::{StreamExt, stream};

use super::Globals;
use crate::input;
use crate::kinds::{AnyKind, KINDS};
use crate::output::{self, Exit, Outcomes, Progress};
use crate::session::Session;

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
    /// A name, id, ARN or API/STAGE; - reads them from standard input, one a line
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

impl Check {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let names = input::names(&self.names, stdin())?;
        let session = Session::connect(globals).await?;
        let report = match self.kind {
            Some(kind) if !names.is_empty() => {
                Outcomes::named(check(&*session.engine(kind).await?, &names).await)
            }
            Some(kind) => survey(&session, &[kind]).await?,
            None => survey(&session, KINDS).await?,
        };
        output::print(&report, globals.json)
    }
}

pub(crate) async fn survey(session: &Session, kinds: &[AnyKind]) -> Result<Outcomes> {
    let mut outcomes = Vec::new();
    for &kind in kinds {
        let engine = session.engine(kind).await?;
        match list(&*engine).await {
            Ok(names) => outcomes.extend(check(&*engine, &names).await),
            // Being denied one service should not hide the others.
            Err(error) => {
                let outcome = session.outcome(Some(kind.about.name), None);
                outcomes.push(outcome.says(Status::Failed, "aws-error", error.to_string()));
            }
        }
    }
    Ok(Outcomes::survey(without_deleted(outcomes)))
}

/// Drops the resources that were deleted after they were listed.
pub(super) fn without_deleted(mut outcomes: Vec<Outcome>) -> Vec<Outcome> {
    outcomes.retain(|outcome| outcome.reason != "not-found");
    outcomes
}

pub(super) async fn list(engine: &dyn Reconciler) -> Result<Vec<String>> {
    let _spinner = Progress::new(&format!("Listing {}", engine.about().name), 0);
    let (mut names, mut token) = (Vec::new(), None);
    loop {
        let page = engine.list(token).await?;
        names.extend(page.names);
        token = page.next;
        if token.is_none() {
            return Ok(names);
        }
    }
}

async fn check(engine: &dyn Reconciler, names: &[String]) -> Vec<Outcome> {
    let progress = Progress::new(&format!("Checking {}", engine.about().name), names.len());
    let checks = stream::iter(names)
        .map(|name| engine.check(name))
        .buffered(AT_ONCE);
    checks.inspect(|_| progress.advance()).concat().await
}
