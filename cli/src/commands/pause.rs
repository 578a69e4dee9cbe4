//! `aftercare pause` and `aftercare resume`

use aftercare_core::ledger::Pause;
use aftercare_core::{Next, Outcome, Status};
use anyhow::{Result, bail};
use clap::Args;

use super::Globals;
use crate::kinds::AnyKind;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

pub(super) const EXAMPLES: &str = "\
While paused, the functions still watch and report. Nothing is written, by them or by hand.

Examples:
  aftercare pause                       Everything in this account and region
  aftercare pause rest-api shop/prod
  aftercare resume rest-api shop/prod   Lifts that very pause, and no other";

#[derive(Args)]
pub(crate) struct Reach {
    /// Only this kind
    pub(crate) kind: Option<AnyKind>,
    /// Only this resource; an API includes its stages
    pub(crate) name: Option<String>,
}

impl Reach {
    pub(super) async fn run(self, globals: &Globals, pausing: bool) -> Result<Exit> {
        let session = Session::connect(globals).await?.for_writing()?;
        let outcomes = if pausing {
            self.pause(&session).await?
        } else {
            self.resume(&session).await?
        };
        output::print(&Outcomes::named(outcomes), globals.json)
    }

    pub(crate) async fn pause(&self, session: &Session) -> Result<Vec<Outcome>> {
        let mut resource = None;
        if let Some((kind, name)) = self.kind.zip(self.name.as_ref()) {
            let engine = session.engine_for_reading(kind).await?;
            resource = Some(engine.resolve(name).await?);
            // A misspelt name would pause nothing. Any other failure must not stop a pause.
            if let Some(missing) = engine
                .check(name)
                .await
                .iter()
                .find(|o| o.reason == "not-found")
            {
                bail!("{}", missing.summary);
            }
        }
        let pause = Pause {
            kind: self.kind.map(|kind| kind.about.name.into()),
            resource,
            since: session.clock.now(),
            by: session.actor.clone(),
        };
        session.ledger.pause(&pause).await?;
        let mut outcome = standing(session, &pause);
        outcome.status = Status::Healthy;
        session.ledger.journal_pause(&outcome).await?;
        if let Err(error) = session.check_stack(pause.kind.as_deref()).await {
            output::note(&format!(
                "The pause holds, but `resume` will be refused: {error}."
            ));
        }
        Ok(vec![outcome])
    }

    pub(crate) async fn resume(&self, session: &Session) -> Result<Vec<Outcome>> {
        let kind = self.kind.map(|kind| kind.about.name);
        session.check_stack(kind).await?;
        let mut resource = self.name.clone();
        if let Some((kind, name)) = self.kind.zip(self.name.as_ref()) {
            // A resource that has been deleted since is still known by the name in its pause.
            resource = session
                .engine(kind)
                .await?
                .resolve(name)
                .await
                .ok()
                .or(resource);
        }
        let said = session.outcome(kind, resource.as_deref());
        let mut outcomes =
            vec![
                said.clone()
                    .says(Status::Skipped, "not-paused", "There is no such pause."),
            ];
        for pause in session.ledger.pauses().await? {
            if pause.kind.as_deref() == kind && pause.resource == resource {
                session.ledger.resume(&pause).await?;
                let summary =
                    "The pause is lifted. The next sweep makes the repairs that it put off.";
                outcomes[0] = said.clone().says(Status::Healthy, "resumed", summary);
                session.ledger.journal(&outcomes[0].clone().into()).await?;
            } else if overlaps(&pause, kind, resource.as_deref()) {
                outcomes.push(standing(session, &pause));
            }
        }
        Ok(outcomes)
    }
}

fn overlaps(pause: &Pause, kind: Option<&str>, resource: Option<&str>) -> bool {
    match (kind, resource) {
        (None, _) => true,
        (Some(kind), None) => pause.kind.as_ref().is_none_or(|paused| paused == kind),
        (Some(kind), Some(resource)) => pause.covers(kind, resource),
    }
}

/// A pause that is in force, and the command that lifts it.
pub(crate) fn standing(session: &Session, pause: &Pause) -> Outcome {
    let words: Vec<_> = ["resume"].into_iter().chain(pause.words()).collect();
    let summary = format!(
        "Repairs are paused, by {} since {:.0}.",
        pause.by, pause.since
    );
    let outcome = session.outcome(pause.kind.as_deref(), pause.resource.as_deref());
    let next = Next::run("When it is safe:", session.ledger.place(), &words, &[]);
    outcome
        .says(Status::Attention, "paused", summary)
        .then(next)
}
