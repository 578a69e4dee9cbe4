//! One kind's settings in one region: looking at them, and delivering them.

use std::collections::{BTreeSet, HashSet};

use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::reason::LEDGER_ERROR;
use aftercare_rules::{Next, Status, whole};
use anyhow::Result;
use futures_util::{StreamExt, stream};

use super::Options;
use super::check::{Checker, Found};
use super::declared::{Declared, Subject};
use super::report::Row;
use crate::approval::{Target, see_through, unfinished};
use crate::kinds::AnyKind;
use crate::output::Progress;
use crate::session::Session;

/// This hides latency only: each kind paces its own calls.
const AT_ONCE: usize = 4;

pub(super) struct Batch {
    pub(super) kind: AnyKind,
    /// `None` if the region cannot be reached.
    pub(super) session: Option<Session>,
    pub(super) settings: Vec<Setting>,
}

pub(super) type Setting = (Declared, Found);

impl Batch {
    /// Looks at the settings that are due, in place of any earlier look.
    pub(super) async fn check(
        &mut self,
        options: &Options,
        progress: &Progress,
        is_due: impl Fn(&Setting) -> bool,
    ) {
        let Some(session) = &self.session else {
            return;
        };
        let due = self.settings.iter_mut().filter(|setting| is_due(setting));
        let engine = match session.engine(self.kind).await {
            Ok(engine) => engine,
            Err(error) => {
                for (declared, found) in due {
                    let outcome =
                        session.outcome(Some(self.kind.manifest.name), Some(&declared.name));
                    *found = (
                        vec![outcome.says(Status::Failed, LEDGER_ERROR, error.to_string())],
                        None,
                    );
                }
                return;
            }
        };
        let checker = Checker::new(session, &*engine, options);
        let checks = stream::iter(due).for_each_concurrent(AT_ONCE, async |(declared, found)| {
            *found = checker.check(declared).await;
            progress.advance();
        });
        checks.await;
        self.hold_back_parts();
    }

    /// A deployment would publish whatever the state and AWS disagree on.
    fn hold_back_parts(&mut self) {
        let is_disputed = |it: &Outcome| matches!(it.status, Status::Attention | Status::Failed);
        let disputed = self
            .settings
            .iter()
            .filter(|(_, (found, _))| found.first().is_some_and(is_disputed));
        let disputed = BTreeSet::from_iter(disputed.map(|(declared, _)| declared.name.clone()));
        for (Declared { name, .. }, (outcomes, order)) in &mut self.settings {
            if whole(name) != name && disputed.contains(whole(name)) && order.take().is_some() {
                for outcome in outcomes
                    .iter_mut()
                    .filter(|it| it.status == Status::WouldRepair)
                {
                    let first = format!("First settle what is wrong with {}.", whole(name));
                    (outcome.steps, outcome.change) = (Vec::new(), None);
                    outcome.next = Some(Next::advice(first));
                }
            }
        }
    }

    /// The first word on a resource stands. A stage that a delivery deploys is told of there.
    pub(super) fn rows(&self) -> impl Iterator<Item = Row> {
        let (mut said, mut planned) = (HashSet::new(), HashSet::new());
        let all = self.settings.iter().flat_map(|(declared, (outcomes, _))| {
            outcomes.iter().map(move |outcome| (declared, outcome))
        });
        let new = all.filter(move |(declared, outcome)| {
            let Some(resource) = &outcome.resource else {
                return true;
            };
            let is_told = planned.contains(resource) && *resource == declared.name;
            if *resource != declared.name {
                planned.insert(resource);
            }
            let fault = (outcome.status == Status::Attention).then_some(&outcome.summary);
            let fault = fault.filter(|_| whole(resource) == resource);
            let is_again = !said.insert((resource, &outcome.reason, fault, &declared.account));
            !(is_told || is_again && !matches!(declared.subject, Ok(Subject::Content(_))))
        });
        new.map(|(declared, outcome)| Row::new(declared, outcome.clone()))
    }

    /// Takes the orders from the parts that a whole's delivery would change or has told of, and
    /// returns their names.
    pub(super) fn put_wholes_first(&mut self) -> BTreeSet<String> {
        let mut first = BTreeSet::new();
        for (declared, (outcomes, _)) in &self.settings {
            let parts = outcomes.iter().filter_map(|it| it.resource.clone());
            first.extend(parts.filter(|part| *part != declared.name));
            if whole(&declared.name) == declared.name
                && outcomes.iter().any(|it| !it.plan().is_empty())
            {
                first.insert(declared.name.clone());
            }
        }
        let mut later = BTreeSet::new();
        for (Declared { name, .. }, (_, order)) in &mut self.settings {
            if whole(name) != name && (first.contains(whole(name)) || first.contains(name)) {
                *order = None;
                later.insert(name.clone());
            }
        }
        later
    }

    /// So that no later command prints what the state marks as secret, delivered now or not.
    pub(super) async fn mark_secrets(&self) -> Result<()> {
        let found = self.settings.iter().filter(|(declared, (outcomes, _))| {
            let was_compared = |o: &Outcome| o.status == Status::Healthy || o.change.is_some();
            let is_content = matches!(declared.subject, Ok(Subject::Content(_)));
            declared.secret && is_content && outcomes.iter().any(was_compared)
        });
        for (declared, _) in found {
            if let Some(session) = self.session.as_ref().filter(|it| it.may_write().is_ok()) {
                let engine = session.for_writing()?.engine(self.kind).await?;
                engine.mark_secret(&declared.name).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn deliver(&mut self) -> Result<()> {
        let Some(session) = &self.session else {
            return Ok(());
        };
        let unfinished = unfinished(session, self.kind).await?.into_iter();
        let unfinished: HashSet<_> = unfinished.map(|entry| entry.outcome.resource).collect();
        let needs_run = |o: &Outcome| !o.plan().is_empty() || unfinished.contains(&o.resource);
        let due: Vec<_> = (self.settings.iter_mut())
            .filter(|(_, (outcomes, order))| order.is_some() && outcomes.iter().any(needs_run))
            .collect();
        if due.is_empty() {
            return Ok(());
        }
        let session = session.for_writing()?;
        let engine = session.engine(self.kind).await?;
        let progress = Progress::new("Applying", due.len());
        let interrupt = session.catch_interrupt();
        for (declared, (outcomes, order)) in due {
            let Some(order) = order.take().filter(|_| !interrupt.is_raised()) else {
                continue;
            };
            let approved = Some(outcomes.iter().flat_map(Outcome::plan).cloned().collect());
            let (target, order) = (
                Target::Repair(declared.name.clone()),
                RepairOptions {
                    approved,
                    interrupt: interrupt.clone(),
                    ..order
                },
            );
            *outcomes = see_through(&session, &*engine, &target, &order, &progress).await;
            progress.advance();
        }
        Ok(())
    }
}
