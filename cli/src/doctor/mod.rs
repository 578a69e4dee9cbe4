//! Is the installation working? Each part is read, then judged by a pure function.

mod function;
mod notify;
mod read;
mod trail;

use aftercare_engine::Outcome;
use aftercare_rules::reason::{IN_ORDER, NO_LEDGER, NOT_INSTALLED};
use aftercare_rules::{Next, Reason, Result, Status};
use futures_util::future::{join, join_all};

use crate::kinds::{AnyKind, KINDS};
use crate::session::Session;

/// Something that keeps the stack from doing its job, and its fix.
#[derive(Debug)]
struct Fault {
    reason: Reason,
    summary: String,
    fix: Next,
}

impl Fault {
    fn new(reason: Reason, summary: impl Into<String>, fix: &str) -> Self {
        Self {
            reason,
            summary: summary.into(),
            fix: Next::advice(fix),
        }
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
    let region = &session.ledger.place().region;
    let functions = join_all(KINDS.iter().map(|&kind| examine_kind(session, kind)));
    let (trails, functions) = join(read::trails(&session.aws), functions).await;

    let (functions, buses): (Vec<_>, Vec<_>) = functions.into_iter().unzip();

    let faults = trails.map(|trails| Vec::from_iter(trail::judge(&trails, region)));
    let mut outcomes = told(
        session.outcome(None, Some("trail")),
        faults,
        "A trail is logging write events.",
    );
    let is_installed = functions
        .iter()
        .flatten()
        .any(|outcome| outcome.reason != NOT_INSTALLED);
    if !is_installed || !session.has_table() {
        let fault = if is_installed {
            let fix = "Set AFTERCARE_TABLE to the stack's TableName. If the table is gone, restore it from a backup.";
            Fault::new(NO_LEDGER, "The ledger's table was not found.", fix)
        } else {
            let command = format!("infra/deploy --region {region}");
            let summary = "No function of Aftercare is in this region.";
            Fault::new(NOT_INSTALLED, summary, "Install the stack:").run(command)
        };
        outcomes.push(fault.tell(session.outcome(None, Some("stack"))));
    }
    if is_installed {
        outcomes.extend(functions.concat());
    }
    if let Some(bus) = buses.iter().flatten().next() {
        let way = read::notifications(&session.aws, bus).await;
        let about = session.outcome(None, Some("notifications"));
        let faults = way.map(|way| way.judge(region));
        outcomes.extend(told(about, faults, "Outcomes reach a subscriber or a hub."));
    }
    match session.switch(None, None).standing().await {
        Ok(pauses) => outcomes.extend(pauses),
        Err(error) => outcomes.extend(told(session.outcome(None, Some("pauses")), Err(error), "")),
    }
    outcomes
}

/// With the bus that the function publishes on.
async fn examine_kind(session: &Session, kind: AnyKind) -> (Vec<Outcome>, Option<String>) {
    let name = format!("aftercare-{}", kind.manifest.name);
    let outcome = session.outcome(Some(kind.manifest.name), Some(&name));
    let Some(installed) = read::function(session, kind.manifest, &name)
        .await
        .transpose()
    else {
        let summary = "This kind is switched off in the stack.";
        return (
            vec![outcome.says(Status::Skipped, NOT_INSTALLED, summary)],
            None,
        );
    };
    let variables = installed.as_ref().ok().map(|it| &it.variables);
    let bus = variables.and_then(|variables| variables.get("AFTERCARE_EVENT_BUS").cloned());
    let region = &session.ledger.place().region;
    let faults =
        installed.map(|installed| installed.judge(kind.manifest, region, session.clock.now()));
    let in_order = "Its rules, queue and sweeps are working, and repairs are on.";
    (told(outcome, faults, in_order), bus)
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
