//! `aftercare pause` and `aftercare resume`

use aftercare_engine::ledger::Term;
use aftercare_engine::{Outcome, Reconciler};
use anyhow::{Result, ensure};
use clap::Args;

use super::Globals;
use super::term::TermFlags;
use crate::fleet::Fleet;
use crate::kinds::AnyKind;
use crate::names;
use crate::output::{self, Exit, Outcomes};
use crate::session::Session;

const EXAMPLES: &str = "\
While paused, the functions still watch and report. Nothing is repaired, by them or by hand.
`undo` and `rollback` still work.

Examples:
  aftercare pause                       Everything in this account and region
  aftercare pause rest-api shop/prod --for 2h --note 'Incident 142'
  aftercare resume rest-api shop/prod   Lifts that very pause, and no other
  aftercare pause --org --role aftercare-pause --regions all";

/// Stop repairs at once, until `resume` or for a time
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Pause {
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    term: TermFlags,
    #[command(flatten)]
    fleet: Fleet,
}

/// Lift a pause
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Resume {
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    fleet: Fleet,
}

#[derive(Args)]
pub(crate) struct Reach {
    /// Only this kind
    pub(crate) kind: Option<AnyKind>,
    /// Only this resource, or those that a glob matches now; an API includes its stages
    pub(crate) name: Option<String>,
}

impl Pause {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let pause = async |session: &Session| {
            let term = self.term.starting(session.clock.now())?;
            self.reach.pause(&session.for_writing()?, &term).await
        };
        if self.fleet.is_used() {
            return everywhere(&self.fleet, globals, "Pausing", "nothing was paused", pause).await;
        }
        let session = Session::connect(globals).await?;
        if !session.has_table() {
            ensure!(
                globals.local,
                "nothing was paused, since the stack's table is not in {}; check the region and \
                 AFTERCARE_TABLE, or pass --local to pause only this machine's repairs",
                session.ledger.place().region
            );
            output::note("This pauses only repairs that use the local ledger, and no function.");
        }
        output::print(&Outcomes::named(pause(&session).await?), globals.json)
    }
}

impl Resume {
    pub(super) async fn run(self, globals: &Globals) -> Result<Exit> {
        let resume = async |session: &Session| self.reach.resume(&session.for_writing()?).await;
        if self.fleet.is_used() {
            return everywhere(
                &self.fleet,
                globals,
                "Resuming",
                "nothing was resumed",
                resume,
            )
            .await;
        }
        let session = Session::connect(globals).await?;
        output::print(&Outcomes::named(resume(&session).await?), globals.json)
    }
}

/// Lists every place, so that one where nothing happened cannot be overlooked.
async fn everywhere(
    fleet: &Fleet,
    globals: &Globals,
    doing: &str,
    with_no_stack: &str,
    work: impl AsyncFn(&Session) -> Result<Vec<Outcome>>,
) -> Result<Exit> {
    let work = async |session: &Session| match session.has_table() {
        true => work(session).await,
        false => Ok(vec![session.no_stack(with_no_stack)]),
    };
    let (outcomes, reach) = fleet.outcomes(globals, doing, work).await?;
    output::print(&Outcomes::named(outcomes).across(reach), globals.json)
}

impl Reach {
    pub(crate) async fn pause(&self, session: &Session, term: &Term) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        if let Some(kind) = self.kind {
            let engine = session.engine_for_reading(kind).await?;
            for name in self.names(&*engine).await? {
                outcomes.extend(engine.pause(name.as_deref(), term).await);
            }
        } else {
            outcomes.push(session.switch(None, None).pause(term).await?);
        }
        if let Err(error) = session
            .check_stack(self.kind.map(|kind| kind.manifest.name))
            .await
        {
            let limit = term
                .until
                .map(|_| " That stack does not know --for, and may stay paused.");
            let limit = limit.unwrap_or_default();
            output::note(&format!("`resume` will be refused: {error}.{limit}"));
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
