//! Is the installation working? Each part is read, then judged by a pure function.

mod function;
mod installer;
mod notify;
mod read;
mod trail;

use std::collections::HashMap;

use aftercare_engine::Outcome;
use aftercare_rules::reason::{IN_ORDER, NO_LEDGER, NOT_INSTALLED};
use aftercare_rules::{Next, Reason, Result, Status};
use futures_util::future::{join, join_all};

use self::installer::Installer;
pub(crate) use self::read::queue_url;
use self::trail::Trail;
use crate::kinds::{AnyKind, KINDS};
use crate::session::Session;

const BUS: &str = "AFTERCARE_EVENT_BUS";

/// A function's environment.
pub(crate) type Variables = HashMap<String, String>;

/// A part that every event passes on its way to a repair.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Rule,
    Queue,
    Function,
}

/// What was found of one kind's function.
pub(crate) struct Examined {
    pub(crate) outcomes: Vec<Outcome>,
    /// `None` if it could not be read.
    pub(crate) variables: Option<Variables>,
    /// The first fault that stops every event.
    pub(crate) stop: Option<(Part, Outcome)>,
}

/// Something that keeps the stack from doing its job, and its fix.
#[derive(Debug)]
struct Fault {
    reason: Reason,
    summary: String,
    fix: Next,
    /// Where it stops every event, if it does.
    stops: Option<Part>,
}

impl Fault {
    fn new(reason: Reason, summary: impl Into<String>, fix: &str) -> Self {
        Self::of(reason, summary, Next::advice(fix))
    }

    fn of(reason: Reason, summary: impl Into<String>, fix: Next) -> Self {
        Self {
            reason,
            summary: summary.into(),
            fix,
            stops: None,
        }
    }

    fn stopping(mut self, part: Part) -> Self {
        self.stops = Some(part);
        self
    }

    fn tell(self, about: Outcome) -> Outcome {
        let outcome = about.says(Status::Attention, self.reason, self.summary);
        outcome.then(self.fix)
    }

    fn run(mut self, command: String) -> Self {
        self.fix.command = Some(command);
        self
    }
}

pub(crate) async fn examine(session: &Session) -> Vec<Outcome> {
    let functions = join_all(KINDS.iter().map(|&kind| examine_kind(session, kind)));
    let (trails, functions) = join(read::trails(&session.aws), functions).await;
    let (functions, variables): (Vec<_>, Vec<_>) = functions
        .into_iter()
        .map(|it| (it.outcomes, it.variables))
        .unzip();
    let mut variables = variables.into_iter().flatten();
    let variables = (variables.find(|it| it.contains_key(BUS))).unwrap_or_default();
    let by = Installer::of(&variables, &session.ledger.place().region);

    let mut outcomes = of_trails(session, trails, &by);
    let is_installed = functions
        .iter()
        .flatten()
        .any(|outcome| outcome.reason != NOT_INSTALLED);
    if !is_installed || !session.has_table() {
        let fault = if is_installed {
            let fix = "Set AFTERCARE_TABLE to the stack's table. If the table is gone, restore it from a backup.";
            Fault::new(NO_LEDGER, "The ledger's table was not found.", fix)
        } else {
            let summary = "No function of Aftercare is in this region.";
            let fix = by.script(
                "Install the stack, with the Terraform module or with:".into(),
                "",
            );
            Fault::of(NOT_INSTALLED, summary, fix)
        };
        outcomes.push(fault.tell(session.outcome(None, Some("stack"))));
    }
    if is_installed {
        outcomes.extend(functions.concat());
    }
    if let Some(bus) = variables.get(BUS) {
        let way = read::notifications(&session.aws, bus).await;
        let about = session.outcome(None, Some("notifications"));
        let faults = way.map(|way| way.judge(&by));
        outcomes.extend(told(about, faults, "Outcomes reach a subscriber or a hub."));
    }
    match session.switch(None, None).standing().await {
        Ok(pauses) => outcomes.extend(pauses),
        Err(error) => outcomes.extend(told(session.outcome(None, Some("pauses")), Err(error), "")),
    }
    outcomes
}

/// The advice is for the stack whose function has these variables.
pub(crate) async fn examine_trail(session: &Session, variables: &Variables) -> Vec<Outcome> {
    let by = Installer::of(variables, &session.ledger.place().region);
    of_trails(session, read::trails(&session.aws).await, &by)
}

fn of_trails(session: &Session, trails: Result<Vec<Trail>>, by: &Installer) -> Vec<Outcome> {
    let faults = trails.map(|trails| Vec::from_iter(trail::judge(&trails, by)));
    let about = session.outcome(None, Some("trail"));
    told(about, faults, "A trail is logging write events.")
}

pub(crate) async fn examine_kind(session: &Session, kind: AnyKind) -> Examined {
    let (manifest, region) = (kind.manifest, &session.ledger.place().region);
    let name = format!("aftercare-{}", manifest.name);
    let outcome = session.outcome(Some(manifest.name), Some(&name));
    let Some(installed) = read::function(session, manifest, &name).await.transpose() else {
        let why = manifest.absence_from(region);
        let why = why.unwrap_or("This kind is switched off in the stack.".into());
        return Examined {
            outcomes: vec![outcome.says(Status::Skipped, NOT_INSTALLED, why)],
            variables: None,
            stop: None,
        };
    };
    let variables = installed.as_ref().ok().map(|it| it.variables.clone());
    let faults = installed.map(|installed| {
        let by = Installer::of(&installed.variables, region);
        installed.judge(manifest, &by, session.clock.now())
    });
    let in_order = "Its rules, queue and sweeps are working, and repairs are on.";
    let stops = Vec::from_iter(faults.iter().flatten().map(|fault| fault.stops));
    let outcomes = told(outcome, faults, in_order);
    let mut stops = stops.into_iter().zip(&outcomes);
    let stop = stops.find_map(|(part, outcome)| Some((part?, outcome.clone())));
    Examined {
        outcomes,
        variables,
        stop,
    }
}

fn told(about: Outcome, faults: Result<Vec<Fault>>, in_order: &str) -> Vec<Outcome> {
    match faults {
        Ok(faults) if faults.is_empty() => vec![about.says(Status::Healthy, IN_ORDER, in_order)],
        Ok(faults) => Vec::from_iter(faults.into_iter().map(|fault| fault.tell(about.clone()))),
        Err(error) => {
            let advice =
                "This part could not be checked. docs/permissions.md lists what doctor reads.";
            let failed = about.says(Status::Failed, error.reason(), error.to_string());
            vec![failed.then(Next::advice(advice))]
        }
    }
}
