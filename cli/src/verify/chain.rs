//! The rest of the way from a declaration to its callers: the parts that a resource has, and what
//! serves it.

use std::rc::Rc;

use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::reason::{IN_ORDER, NOT_FOUND, OFF, ROLL_OUT};
use aftercare_rules::state::{Outline, Problem};
use aftercare_rules::{Next, Severity, Status, whole};

use super::check::{Checker, Found};
use super::declared::Declared;
use super::report::tell;

impl Checker<'_> {
    pub(super) async fn parts(&self, declared: &Declared, outline: &Outline) -> Found {
        if let Some(stopped) = self.stopped_by(declared, &self.look(&declared.name).await) {
            return stopped;
        }
        let live = match self.engine.parts(&declared.name).await {
            Ok(live) => live,
            Err(error) => return self.stopped(declared, &Problem::unreachable(error)),
        };
        let problems = outline(&live).into_iter();
        let mut found = Vec::from_iter(problems.map(|it| tell(&it, self.outcome(declared))));
        if found.is_empty() {
            let summary = "It has all that the state declares.";
            found.push(
                self.outcome(declared)
                    .says(Status::Healthy, IN_ORDER, summary),
            );
        }
        (found, None)
    }

    /// `all` are those that the state declares beside it.
    pub(super) async fn serving(
        &self,
        declared: &Declared,
        all: &[String],
        is_meant: bool,
    ) -> Found {
        let look = self.look(whole(&declared.name)).await;
        if let Some(stopped) = self.stopped_by(declared, &look) {
            return stopped;
        }
        let mut found = Vec::from_iter(about(&declared.name, &look).cloned());
        let Some(own) = found.first_mut() else {
            return self.gone(declared);
        };
        if matches!(own.status, Status::Healthy | Status::Failed) || own.reason == OFF {
            return (found, None);
        }
        let is_current = |name: &&String| about(name, &look).any(|it| it.reason == IN_ORDER);
        let current = all
            .iter()
            .find(is_current)
            .filter(|_| own.severity < Severity::Critical);
        let why = match current {
            Some(current) => Some(format!(
                "{current} is current, so this counts as a roll-out."
            )),
            None if declared.kind.in_state.is_rolling_out(&own.reason) => Some(String::new()),
            None => None,
        };
        if let Some(why) = why.filter(|_| own.status != Status::Waiting) {
            let summary = format!("{} {why}", own.summary);
            *own = self
                .outcome(declared)
                .says(Status::Skipped, ROLL_OUT, summary.trim());
            return (found, None);
        }

        // What the functions would only note is a fault here, since the state wants it in force.
        own.severity = own.severity.max(Severity::Warning);
        if own.status == Status::Skipped {
            own.status = Status::Attention;
        }
        // Naming it would lift some holds, so it must have passed without.
        let is_proven = own.status == Status::WouldRepair && !own.steps.is_empty();
        if !is_proven || own.acknowledged || !self.session.has_table() {
            let words = ["repair", declared.kind.manifest.name, &declared.name];
            if own.next.as_ref().is_none_or(|next| next.command.is_none())
                && own.status != Status::Waiting
            {
                let text = "If it should serve this, deploy it with your own tool, or:";
                own.next = Some(Next::run(text, self.session.ledger.place(), &words, &[]));
            }
            return (found, None);
        }
        let order = RepairOptions {
            unnamed: !is_meant,
            ..RepairOptions::default()
        };
        let preview = RepairOptions {
            preview: true,
            ..order.clone()
        };
        let planned = self.engine.repair(&declared.name, &preview).await;
        if let Some(planned) = about(&declared.name, &planned).find(|it| !it.plan().is_empty()) {
            let (severity, since) = (own.severity, own.since);
            *own = planned
                .clone()
                .then(self.options.suggest("Deploy it:", &[], declared));
            (own.severity, own.since) = (severity, since);
        }
        (found, Some(order))
    }

    /// What `check` says of a resource and its parts, read once for all that is declared of it.
    async fn look(&self, name: &str) -> Vec<Outcome> {
        let cell = Rc::clone(self.looks.borrow_mut().entry(name.into()).or_default());
        let look = async || {
            let mut found = self.engine.check(name).await;
            let is_waiting = |it: &Outcome| it.status == Status::Waiting;
            // The settle time is for the functions. What is in order by itself need not wait for it.
            if !self.options.waits() && found.iter().any(is_waiting) {
                let unaided = self
                    .session
                    .check_without_ledger(self.engine.manifest().name, name);
                for fine in unaided
                    .await
                    .into_iter()
                    .flatten()
                    .filter(|it| it.status == Status::Healthy)
                {
                    let mut waiting = found.iter_mut().filter(|it| is_waiting(it));
                    if let Some(same) = waiting.find(|it| it.resource == fine.resource) {
                        *same = fine;
                    }
                }
            }
            found
        };
        cell.get_or_init(look).await.clone()
    }

    /// A kind lists a resource before its parts.
    fn stopped_by(&self, declared: &Declared, look: &[Outcome]) -> Option<Found> {
        let first = look.first()?;
        match first.status {
            Status::Failed if first.reason == NOT_FOUND => Some(self.gone(declared)),
            Status::Failed => Some(self.stopped(declared, &Problem::unreachable(&first.summary))),
            _ if first.reason == OFF => {
                let off = self
                    .outcome(declared)
                    .says(Status::Skipped, OFF, &first.summary);
                Some((vec![off], None))
            }
            _ => None,
        }
    }
}

fn about<'a>(name: &'a str, outcomes: &'a [Outcome]) -> impl Iterator<Item = &'a Outcome> {
    outcomes
        .iter()
        .filter(move |it| it.resource.as_deref() == Some(name))
}
