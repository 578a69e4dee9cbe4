//! Seeded runs of the real engine among users and faults, on the sandbox's virtual clock.
//!
//! A seed picks a kind, its settings, AWS's quirks, what the users do and what goes wrong. The run
//! leaves a `History`, and the checks read only that: they call none of the rules.

// A harness should fail as loudly as a test would.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod act;
mod cast;
mod history;
mod installation;
mod kinds;
mod one_resource;
mod promises;
mod sabotage;
mod trace;
mod weather;
mod wires;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use aftercare_engine::Driver;
use aftercare_sandbox::{Quirks, Sandbox, State};
use anyhow::{Result, anyhow};
use tokio::task::LocalSet;

pub use crate::sabotage::Sabotage;

use crate::act::Act;
use crate::history::{History, Resource};
use crate::installation::Installation;

/// One kind's users, and its own promises. All chance comes from `fastrand`, which the seed sets.
trait Scenario: Sized + 'static {
    type Kind: Driver;

    /// How many runs in a hundred have no fault at all.
    const CALM_PERCENT: u8 = 0;
    /// How many runs in a hundred deliver the events of the set-up.
    const SET_UP_SEEN_PERCENT: u8 = 0;

    /// The function's variables, besides those that every kind has.
    fn variables() -> Vec<(&'static str, String)>;

    fn quirks(common: Quirks) -> Quirks;

    /// Makes one resource, before Aftercare is installed. A neighbour gets `suffix` after its name.
    async fn set_up(aws: &Sandbox, suffix: &str) -> Self;

    /// One thing that a tool or a person does.
    async fn act(&mut self);

    /// Which resource was theirs, and what only they know of it.
    fn into_resource(self) -> Resource;

    /// What a person might name in a manual repair.
    fn names(state: &State) -> Vec<String>;

    /// Was this write of Aftercare's allowed?
    fn check_write(act: &Act<'_>) -> Result<()>;

    /// The action and target of the step that reports this write.
    fn step_of(act: &Act<'_>) -> (&'static str, Option<String>);

    /// Once all is quiet: is each failure that could be seen repaired or reported?
    fn check_end(history: &History, tally: &mut Tally) -> Result<()>;
}

/// How often each thing happened, which shows that the runs reach what they are meant to test.
pub type Tally = BTreeMap<String, u64>;

type Play = fn(Option<Sabotage>, &mut Tally) -> (History, Result<()>);

const PLAYS: [(&str, Play); 6] = [
    ("iot-policy", run::<kinds::iot_policy::Users>),
    ("ssm-document", run::<kinds::ssm_document::Users>),
    ("rest-api", run::<kinds::rest_api::Users>),
    ("s3-replication", run::<kinds::s3_replication::Users>),
    ("lambda-alias", run::<kinds::lambda_alias::Users>),
    ("s3-notification", run::<kinds::s3_notification::Users>),
];

pub fn kind_names() -> [&'static str; PLAYS.len()] {
    PLAYS.map(|(name, _)| name)
}

/// The kind that a seed plays, unless another is chosen.
pub fn kind_of(seed: u64) -> &'static str {
    PLAYS[seed as usize % PLAYS.len()].0
}

/// Plays one seed. An error has the broken promise, the seed and the trace.
pub fn simulate(
    kind: &str,
    seed: u64,
    sabotage: Option<Sabotage>,
    tally: &mut Tally,
) -> Result<(), String> {
    let (history, verdict) = play(kind, seed, sabotage, tally);
    verdict.map_err(|broken| format!("seed {seed}, {kind}: {broken:#}\n{}", trace::of(&history)))
}

/// All that happened in one seed, a line each.
pub fn trace(kind: &str, seed: u64) -> String {
    trace::of(&play(kind, seed, None, &mut Tally::new()).0)
}

fn play(
    kind: &str,
    seed: u64,
    sabotage: Option<Sabotage>,
    tally: &mut Tally,
) -> (History, Result<()>) {
    fastrand::seed(seed);
    let found = PLAYS.iter().find(|(name, _)| *name == kind);
    let (_, play) = found.unwrap_or_else(|| panic!("there is no kind {kind}"));
    catch_unwind(AssertUnwindSafe(|| play(sabotage, tally)))
        .unwrap_or_else(|_| (History::default(), Err(anyhow!("it panicked"))))
}

fn run<S: Scenario>(sabotage: Option<Sabotage>, tally: &mut Tally) -> (History, Result<()>) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    let runtime = runtime.enable_time().start_paused(true).build().unwrap();
    let (history, ended) = LocalSet::new().block_on(&runtime, async {
        let installation = Rc::new(Installation::new::<S>(sabotage));
        let ended = cast::perform::<S>(&installation).await;
        (installation.take_history(), ended)
    });
    trace::count(&history, tally);
    let verdict = ended.and_then(|()| promises::check::<S>(&history, tally));
    (history, verdict)
}

fn chance(percent: u8) -> bool {
    percent > 0 && fastrand::u8(..100) < percent
}

fn pick<T: Clone>(options: &[T]) -> T {
    options[fastrand::usize(..options.len())].clone()
}

async fn pause_ms(options: &[u64]) {
    tokio::time::sleep(std::time::Duration::from_millis(pick(options))).await;
}
