//! `aftercare pause` and `aftercare resume`

use aftercare_engine::{Outcome, Reconciler};
use anyhow::{Result, ensure};
use clap::Args;

use super::Globals;
use crate::kinds::AnyKind;
use crate::names;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

pub(super) const EXAMPLES: &str = "\
While paused, the functions still watch and report. Nothing is repaired, by them or by hand.
`undo` and `rollback` still work.

Examples:
  aftercare pause                       Everything in this account and region
  aftercare pause rest-api shop/prod
  aftercare resume rest-api shop/prod   Lifts that very pause, and no other";

#[derive(Args)]
pub(crate) struct Reach {
    /// Only this kind
    pub(crate) kind: Option<AnyKind>,
    /// Only this resource, or those that a glob matches now; an API includes its stages
    pub(crate) name: Option<String>,
}

impl Reach {
    pub(super) async fn run(self, globals: &Globals, pausing: bool) -> Result<Exit> {
        let session = Session::connect(globals).await?;
        if pausing && !session.has_table() {
            ensure!(
                globals.local,
                "nothing was paused, since the stack's table is not in {}; check the region and \
                 AFTERCARE_TABLE, or pass --local to pause only this machine's repairs",
                session.ledger.place().region
            );
            output::note("This pauses only repairs that use the local ledger, and no function.");
        }
        let session = session.for_writing()?;
        let outcomes = if pausing {
            self.pause(&session).await?
        } else {
            self.resume(&session).await?
        };
        output::print(&Outcomes::named(outcomes), globals.json)
    }

    pub(crate) async fn pause(&self, session: &Session) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        if let Some(kind) = self.kind {
            let engine = session.engine_for_reading(kind).await?;
            for name in self.names(&*engine).await? {
                outcomes.extend(engine.pause(name.as_deref()).await);
            }
        } else {
            outcomes.push(session.switch(None, None).pause().await?);
        }
        if let Err(error) = session
            .check_stack(self.kind.map(|kind| kind.manifest.name))
            .await
        {
            output::note(&format!("`resume` will be refused: {error}."));
        }
        Ok(outcomes)
    }

    pub(crate) async fn resume(&self, session: &Session) -> Result<Vec<Outcome>> {
        let Some(kind) = self.kind else {
            session.check_stack(None).await?;
            return Ok(session.switch(None, None).resume().await?);
        };
        let (engine, mut outcomes) = (session.engine(kind).await?, Vec::new());
        for name in self.names(&*engine).await? {
            outcomes.extend(engine.lift_pause(name.as_deref()).await);
        }
        Ok(outcomes)
    }

    /// `None` stands for the whole kind.
    async fn names(&self, engine: &dyn Reconciler) -> Result<Vec<Option<String>>> {
        if self.name.is_none() {
            return Ok(vec![None]);
        }
        let names = names::expand(engine, self.name.as_slice()).await?;
        Ok(names.into_iter().map(Some).collect())
    }
}
