//! How every write goes: preview, show the plan, ask, and carry out what was agreed to.

use std::io::stdin;
use std::time::Duration;

use aftercare_engine::ledger::Entry;
use aftercare_engine::{Outcome, Reconciler, RepairOptions};
use aftercare_rules::reason::BUSY;
use aftercare_rules::{Next, Status};
use anyhow::{Result, ensure};
use jiff::SignedDuration;

use crate::kinds::AnyKind;
use crate::output::{self, Outcomes, Progress, Report, count};
use crate::session::Session;

/// How long one resource is waited for, such as for its turn to deploy.
const PATIENCE: Duration = Duration::from_secs(30);
/// Longer than the lease of a worker that was killed.
const LEASE_PATIENCE: Duration = Duration::from_secs(70);
/// How far back the journal is searched for a repair that was cut short.
const UNFINISHED: SignedDuration = SignedDuration::from_hours(24);

/// Answers a question with yes or no.
pub(crate) type Consent<'a> = &'a dyn Fn(&str) -> bool;

/// Fails at once if there is nobody to ask.
pub(crate) fn consent(yes: bool) -> Result<Consent<'static>> {
    if yes {
        return Ok(&|_| true);
    }
    ensure!(
        output::is_attended(),
        "there is no terminal to ask on; pass --yes to go ahead"
    );
    Ok(&|question| {
        output::show(&format!("{question} [y/N] "));
        let mut answer = String::new();
        stdin().read_line(&mut answer).is_ok()
            && matches!(&*answer.trim().to_lowercase(), "y" | "yes")
    })
}

pub(crate) enum Target {
    Repair(String),
    /// Found by `--all` or a glob, which is no opt-in.
    Matched(String),
    /// With an outcome's id.
    Undo(String),
    Rollback {
        resource: String,
        to: String,
    },
}

impl Target {
    async fn run(&self, engine: &dyn Reconciler, options: &RepairOptions) -> Vec<Outcome> {
        match self {
            Self::Repair(name) => engine.repair(name, options).await,
            Self::Matched(name) => {
                let options = RepairOptions {
                    unnamed: true,
                    ..options.clone()
                };
                engine.repair(name, &options).await
            }
            Self::Undo(id) => engine.undo(id, options).await,
            Self::Rollback { resource, to } => engine.rollback(resource, to, options).await,
        }
    }
}

/// With `order.preview`, it stops at the plan.
pub(crate) async fn carry_out(
    session: &Session,
    kind: AnyKind,
    targets: &[Target],
    options: &RepairOptions,
    consent: Consent<'_>,
) -> Result<Vec<Outcome>> {
    let previews = preview(session, kind, targets, options).await?;
    if options.preview || session.settings(kind).await?.dry_run {
        return Ok(previews.concat());
    }
    // An override may dismiss a finding, which takes no step.
    let needs_consent = |outcome: &Outcome| {
        !outcome.plan().is_empty()
            || !options.overrides.is_empty() && outcome.status != Status::Failed
    };
    let unfinished = unfinished(session, kind).await?;
    let needs_run = |outcome: &Outcome| {
        needs_consent(outcome)
            || unfinished
                .iter()
                .any(|entry| entry.outcome.resource == outcome.resource)
    };
    if !previews.iter().flatten().any(needs_run) {
        return Ok(previews.concat());
    }

    let plan: Vec<_> = previews
        .iter()
        .flatten()
        .filter(|o| needs_consent(o))
        .cloned()
        .collect();
    if !plan.is_empty() {
        session.may_write()?;
        session.check_stack(Some(kind.manifest.name)).await?;
        let question = present(session, plan, options);
        session.warn_of_dry_run(kind).await?;
        if !consent(&question) {
            output::note("Nothing was changed.");
            return Ok(previews.concat());
        }
    }

    let session = session.for_writing()?;
    let engine = session.engine(kind).await?;
    let progress = Progress::new("Applying", targets.len());
    let (mut outcomes, interrupt) = (Vec::new(), session.catch_interrupt());
    for (target, preview) in targets.iter().zip(previews) {
        if preview.iter().any(needs_run) && !interrupt.is_raised() {
            let approved = Some(preview.iter().flat_map(Outcome::plan).cloned().collect());
            let options = RepairOptions {
                approved,
                interrupt: interrupt.clone(),
                ..options.clone()
            };
            outcomes.extend(see_through(&session, &*engine, target, &options, &progress).await);
        } else {
            outcomes.extend(preview);
        }
        progress.advance();
    }
    Ok(outcomes)
}

async fn preview(
    session: &Session,
    kind: AnyKind,
    targets: &[Target],
    options: &RepairOptions,
) -> Result<Vec<Vec<Outcome>>> {
    let engine = session.engine(kind).await?;
    let options = RepairOptions {
        preview: true,
        ..options.clone()
    };
    let progress = Progress::new("Planning", targets.len());
    let mut previews = Vec::new();
    for target in targets {
        let mut outcomes = target.run(&*engine, &options).await;
        say_when(&mut outcomes, "in a minute");
        previews.push(outcomes);
        progress.advance();
    }
    Ok(previews)
}

/// Repairs that were begun and never confirmed. Another run reads them back and closes them.
pub(crate) async fn unfinished(session: &Session, kind: AnyKind) -> Result<Vec<Entry>> {
    let since = session.clock.now().checked_sub(UNFINISHED)?;
    let begun =
        |outcome: &Outcome| outcome.kind == kind.manifest.name && outcome.status == Status::Waiting;
    Ok(session.ledger.history(since, begun).await?)
}

/// Shows the plan, and returns the question to ask about it.
fn present(session: &Session, plan: Vec<Outcome>, options: &RepairOptions) -> String {
    let steps = plan.iter().flat_map(Outcome::plan).count();
    output::show(&format!("{}\n", Outcomes::plan(plan).text(output::width())));
    let what = match (steps, options.overrides.join(", ")) {
        (0, holds) => format!("Override {holds}"),
        (_, holds) if holds.is_empty() => format!("Take {}", count(steps, "step")),
        (_, holds) => format!("Override {holds} and take {}", count(steps, "step")),
    };
    let place = session.ledger.place();
    aftercare_rules::text::plain(&format!(
        "{what} in account {}, {}?",
        place.account, place.region
    ))
}

/// Runs the order, and again after each short wait.
pub(crate) async fn see_through(
    session: &Session,
    engine: &dyn Reconciler,
    target: &Target,
    options: &RepairOptions,
    progress: &Progress,
) -> Vec<Outcome> {
    let (mut patience, mut lease_patience) = (PATIENCE, LEASE_PATIENCE);
    let mut done: Vec<Outcome> = Vec::new();
    loop {
        let mut outcomes = target.run(engine, options).await;
        // What an earlier round repaired is healthy in this one.
        outcomes.retain(|outcome| {
            outcome.status != Status::Healthy
                || !done
                    .iter()
                    .any(|earlier| earlier.resource == outcome.resource)
        });
        let waiting = outcomes
            .iter()
            .find(|outcome| outcome.status == Status::Waiting);
        let Some((wait, waiting)) = session.outbox.take_wait().zip(waiting) else {
            return [done, outcomes].concat();
        };
        let seconds = wait.as_secs() + 1;
        // A turn is kept only briefly, so the wait is not rounded up; nor may it be nothing.
        let wait = wait.max(Duration::from_millis(250));
        let (patience, why) = match waiting.reason == BUSY {
            true => (&mut lease_patience, &waiting.summary),
            false => (&mut patience, &waiting.reason),
        };
        let left = patience
            .checked_sub(wait)
            .filter(|_| !options.interrupt.is_raised());
        if let Some(left) = left {
            *patience = left;
            let resource = waiting.resource.as_deref().unwrap_or_default();
            progress.say(&format!("Waiting {seconds} s for {resource} ({why})"));
            options
                .interrupt
                .unless_raised(session.clock.sleep(wait))
                .await;
        }
        if left.is_none() || options.interrupt.is_raised() {
            say_when(&mut outcomes, &format!("in {seconds} s"));
            return [done, outcomes].concat();
        }
        // The next round says the rest again, but not what it has ended.
        done.extend(outcomes.into_iter().filter(|outcome| {
            outcome.status != Status::Waiting && outcome.steps.iter().any(|step| step.done)
        }));
    }
}

pub(crate) fn say_when(outcomes: &mut [Outcome], when: &str) {
    for outcome in outcomes
        .iter_mut()
        .filter(|outcome| outcome.status == Status::Waiting)
        .filter(|outcome| {
            outcome
                .next
                .as_ref()
                .is_none_or(|next| next.command.is_none())
        })
    {
        outcome.next = Some(Next::advice(format!("Run this command again {when}.")));
    }
}
