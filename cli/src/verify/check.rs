//! One setting against the account. Nothing here writes.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use aftercare_engine::{Outcome, Reconciler, RepairOptions};
use aftercare_rules::reason::{AWS_ERROR, BAD_INPUT, NOT_FOUND, NOTHING_DECLARED, OFF, UNDO};
use aftercare_rules::state::{Claim, Problem};
use aftercare_rules::{Content, Error, Next, Reason, Result, Second, Severity, Status};
use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::declared::{Declared, Subject};
use super::report::tell;
use super::{Options, holds};
use crate::approval::say_when;
use crate::session::Session;

const IF_THE_STATE_IS_RIGHT: &str =
    "If what is in force is right, put it in your program. If the state is:";

pub(super) struct Checker<'a> {
    pub(super) session: &'a Session,
    pub(super) engine: &'a dyn Reconciler,
    pub(super) options: &'a Options,
    pub(super) looks: RefCell<HashMap<String, Rc<OnceCell<Vec<Outcome>>>>>,
    /// When each resource was put back by `undo`, unless it was repaired again.
    undone: OnceCell<HashMap<String, Timestamp>>,
}

/// What was found, and the order that would mend it. With no order, nothing may be written.
pub(super) type Found = (Vec<Outcome>, Option<RepairOptions>);

impl<'a> Checker<'a> {
    pub(super) fn new(
        session: &'a Session,
        engine: &'a dyn Reconciler,
        options: &'a Options,
    ) -> Self {
        Self {
            session,
            engine,
            options,
            looks: RefCell::default(),
            undone: OnceCell::new(),
        }
    }

    pub(super) async fn check(&self, declared: &Declared) -> Found {
        let ours = &self.session.ledger.place().account;
        if let Some(account) = declared.account.as_ref().filter(|theirs| *theirs != ours) {
            return self.stopped(declared, &Problem::other_account(account));
        }
        match &declared.subject {
            Ok(Subject::Content(claim)) => {
                let mut found = self.compare(declared, claim).await;
                let in_state = declared.kind.in_state;
                for whole in found
                    .0
                    .iter_mut()
                    .take(1)
                    .filter(|it| it.status.is_finding())
                {
                    if whole
                        .change
                        .as_ref()
                        .is_some_and(|it| in_state.is_critical(it))
                    {
                        whole.severity = Severity::Critical;
                    }
                }
                found
            }
            Ok(Subject::Parts(outline)) => self.parts(declared, outline).await,
            Ok(Subject::Serves { all, is_meant }) => self.serving(declared, all, *is_meant).await,
            Err(nothing) if nothing.reason == NOTHING_DECLARED => {
                match self.engine.resolve(&declared.name).await {
                    Ok(_) => {
                        let outcome = self.outcome(declared);
                        (
                            vec![outcome.says(Status::Skipped, nothing.reason, &nothing.summary)],
                            None,
                        )
                    }
                    Err(Error::NotFound(_)) => self.gone(declared),
                    Err(error) => self.stopped(declared, &Problem::unreachable(error)),
                }
            }
            Err(problem) => {
                // `off` silences this too, or a pipeline could never pass.
                let checked = self.engine.check(&declared.name).await;
                match checked.into_iter().next() {
                    Some(off) if off.reason == OFF => (vec![off], None),
                    _ => self.stopped(declared, problem),
                }
            }
        }
    }

    async fn compare(&self, declared: &Declared, claim: &Claim) -> Found {
        let mut outcomes = self.preview(declared, &claim.content).await;
        say_when(&mut outcomes, "in a minute");
        // A kind lists a resource before its parts.
        let Some(whole) = outcomes.first_mut() else {
            return self.stopped(declared, &Problem::unreachable("AWS gave no answer."));
        };
        let is = |reason: Reason| whole.reason == reason;
        match whole.status {
            Status::Failed if is(NOT_FOUND) => return self.gone(declared),
            Status::Failed if is(AWS_ERROR) || is(BAD_INPUT) => {
                return self.stopped(declared, &Problem::unreachable(&whole.summary));
            }
            Status::Skipped if is(OFF) => whole.change = None,
            Status::Skipped => {
                whole.status = Status::Attention;
                let advice = "Compare it by hand. The kind's ignore list silences this.";
                whole.next = Some(Next::advice(advice));
            }
            // The kind's own suggestion is a `repair`, which would not know what is secret.
            Status::Attention => {
                let holds = declared.kind.in_state.overridable().iter();
                if let Some(hold) = holds.copied().find(|hold| is(*hold)) {
                    whole.next = Some(self.options.suggest(
                        IF_THE_STATE_IS_RIGHT,
                        &[hold],
                        declared,
                    ));
                }
            }
            Status::WouldRepair => {
                if let Some(mut held) = self.held(declared, claim, whole).await {
                    held.change = whole.change.take();
                    return (vec![held], None);
                }
            }
            _ => {}
        }
        for planned in outcomes.iter_mut().filter(|o| !o.plan().is_empty()) {
            planned.next = Some(self.options.suggest(
                "Deliver what the state declares:",
                &[],
                declared,
            ));
        }
        (outcomes, Some(self.order(declared, &claim.content)))
    }

    async fn held(&self, declared: &Declared, claim: &Claim, whole: &Outcome) -> Option<Outcome> {
        if let Some((barred, problem)) = &claim.bars
            && whole.steps.iter().any(|step| step.action == *barred)
        {
            return Some(tell(problem, self.outcome(declared)));
        }
        let holds = holds::against(self, declared, claim, whole.change.as_ref()?).await;
        let stands =
            |(reason, _): &&(Reason, String)| !self.options.overrides.iter().any(|o| o == reason);
        let (reason, _) = holds.iter().find(stands)?;
        let (reasons, whys): (Vec<_>, Vec<_>) = holds.iter().cloned().unzip();
        let outcome = self
            .outcome(declared)
            .says(Status::Attention, *reason, whys.join(" "));
        Some(
            outcome.then(
                self.options
                    .suggest(IF_THE_STATE_IS_RIGHT, &reasons, declared),
            ),
        )
    }

    pub(super) async fn preview(&self, declared: &Declared, content: &str) -> Vec<Outcome> {
        let order = RepairOptions {
            preview: true,
            ..self.order(declared, content)
        };
        self.engine.repair(&declared.name, &order).await
    }

    fn order(&self, declared: &Declared, content: &str) -> RepairOptions {
        // The others are holds of `verify`'s own, which the engine does not know.
        let (kind, overrides) = (declared.kind, self.options.overrides.iter());
        let is_in = |holds: &[Reason], given: &String| holds.iter().any(|hold| given == hold);
        let overrides = overrides.filter(|given| {
            is_in(kind.in_state.overridable(), given) && is_in(kind.manifest.overridable, given)
        });
        RepairOptions {
            // Only the stack's ledger knows of rollbacks and failed runs.
            spares_parts: !self.session.knows_the_stack(),
            overrides: overrides.cloned().collect(),
            content: Some(Content {
                text: content.into(),
                secret: declared.secret,
            }),
            ..RepairOptions::default()
        }
    }

    pub(super) async fn was_undone(&self, declared: &Declared) -> Result<bool> {
        let read = async || {
            let kind = self.engine.manifest().name;
            let wanted = |o: &Outcome| o.kind == kind && o.status == Status::Repaired;
            let mut undone = HashMap::new();
            let (ledger, mut entries) = (&self.session.ledger, Vec::new());
            for ledger in ledger.of_the_stack().iter().chain([ledger]) {
                entries.extend(ledger.history(Timestamp::default(), wanted).await?);
            }
            entries.sort_by(|a, b| a.outcome.id.cmp(&b.outcome.id));
            for entry in entries {
                let resource = entry.outcome.resource.unwrap_or_default();
                if entry.outcome.reason == UNDO {
                    undone.insert(resource, entry.outcome.time);
                } else {
                    undone.remove(&resource);
                }
            }
            Result::<_>::Ok(undone)
        };
        let undone = self.undone.get_or_try_init(read).await?.get(&declared.name);
        Ok(undone.is_some_and(|at| {
            declared
                .saved
                .is_none_or(|saved| Second::of(saved) <= Second::of(*at))
        }))
    }

    pub(super) fn outcome(&self, declared: &Declared) -> Outcome {
        let name = Some(declared.name.as_str()).filter(|name| !name.is_empty());
        self.session
            .outcome(Some(declared.kind.manifest.name), name)
    }

    pub(super) fn gone(&self, declared: &Declared) -> Found {
        self.stopped(declared, &Problem::gone(declared.region.is_some()))
    }

    pub(super) fn stopped(&self, declared: &Declared, problem: &Problem) -> Found {
        (vec![tell(problem, self.outcome(declared))], None)
    }
}
