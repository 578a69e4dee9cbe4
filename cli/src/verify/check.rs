//! One kind's settings in one region, against the account. Nothing here writes.

use std::collections::HashMap;

use aftercare_core::{Content, Error, Next, Order, Outcome, Reconciler, Result, Status};
use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::declared::{Declared, Knows, Wish};
use super::problem::Problem;
use super::{Options, holds};
use crate::approval::say_when;
use crate::session::Session;

pub(super) struct Checker<'a> {
    pub(super) session: &'a Session,
    engine: &'a dyn Reconciler,
    options: &'a Options,
    /// When each resource was put back by `undo`, unless it was repaired again.
    undone: OnceCell<HashMap<String, Timestamp>>,
}

/// What was found, and the order that would mend it. With no order, nothing may be written.
pub(super) type Found = (Vec<Outcome>, Option<Order>);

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
            undone: OnceCell::new(),
        }
    }

    pub(super) async fn check(&self, declared: &Declared) -> Found {
        let ours = &self.session.ledger.place().account;
        if let Some(account) = declared.account.as_ref().filter(|theirs| *theirs != ours) {
            return self.stopped(declared, &Problem::other_account(account));
        }
        match &declared.wish {
            Ok(Some(wish)) => self.compare(declared, wish).await,
            Ok(None) => match self.engine.resolve(&declared.name).await {
                Ok(_) => {
                    let summary = "It exists, and the state declares no resource policy for it.";
                    let outcome = self.outcome(declared);
                    (
                        vec![outcome.says(Status::Skipped, "nothing-declared", summary)],
                        None,
                    )
                }
                Err(Error::NotFound(_)) => self.gone(declared),
                Err(error) => self.stopped(declared, &Problem::unreachable(error)),
            },
            Err(problem) => {
                // `off` silences this too, or a pipeline could never pass.
                let checked = self.engine.check(&declared.name).await;
                match checked.into_iter().next() {
                    Some(off) if off.reason == "off" => (vec![off], None),
                    _ => self.stopped(declared, problem),
                }
            }
        }
    }

    async fn compare(&self, declared: &Declared, wish: &Wish) -> Found {
        let mut outcomes = self.preview(declared, &wish.content).await;
        say_when(&mut outcomes, "in a minute");
        // A kind lists a resource before its parts.
        let Some(whole) = outcomes.first_mut() else {
            return self.stopped(declared, &Problem::unreachable("AWS gave no answer."));
        };
        match (whole.status, whole.reason.as_str()) {
            (Status::Failed, "not-found") => return self.gone(declared),
            (Status::Failed, "aws-error" | "bad-input") => {
                return self.stopped(declared, &Problem::unreachable(&whole.summary));
            }
            (Status::Skipped, "off") => whole.change = None,
            (Status::Skipped, _) => {
                whole.status = Status::Attention;
                let advice = "Compare it by hand. The kind's ignore list silences this.";
                whole.next = Some(Next::advice(advice));
            }
            (Status::WouldRepair, _) => {
                if let Some(mut held) = self.held(declared, wish, whole).await {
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
        (outcomes, Some(self.order(declared, &wish.content)))
    }

    async fn held(&self, declared: &Declared, wish: &Wish, whole: &Outcome) -> Option<Outcome> {
        if let Knows::SsmVersion {
            has_attachments: true,
            ..
        } = wish.knows
            && whole
                .steps
                .iter()
                .any(|step| step.action == "update-document")
        {
            let summary =
                "Its content differs, and a version that we made would lack its attachments.";
            let problem = Problem::new("not-eligible", summary, "Deploy again with a refresh.");
            return Some(problem.tell(self.outcome(declared)));
        }
        let holds = holds::against(self, declared, wish, whole.change.as_ref()?).await;
        let stands =
            |(reason, _): &&(&str, String)| !self.options.overrides.iter().any(|o| o == reason);
        let (reason, _) = holds.iter().find(stands)?;
        let (reasons, whys): (Vec<_>, Vec<_>) = holds.iter().cloned().unzip();
        let advice = "If what is in force is right, put it in your program. If the state is:";
        let outcome = self
            .outcome(declared)
            .says(Status::Attention, reason, whys.join(" "));
        Some(outcome.then(self.options.suggest(advice, &reasons, declared)))
    }

    pub(super) async fn preview(&self, declared: &Declared, content: &str) -> Vec<Outcome> {
        let order = Order {
            preview: true,
            ..self.order(declared, content)
        };
        self.engine.repair(&declared.name, &order).await
    }

    fn order(&self, declared: &Declared, content: &str) -> Order {
        // A stage's holds are about its own deployment, which `repair` lifts by name.
        let is_document = self.engine.about().name == "ssm-document";
        let overrides = self.options.overrides.iter();
        let overrides = overrides.filter(|reason| is_document && *reason == super::ROLLED_BACK);
        Order {
            overrides: overrides.cloned().collect(),
            content: Some(Content {
                text: content.into(),
                secret: declared.secret,
            }),
            ..Order::default()
        }
    }

    pub(super) async fn was_undone(&self, declared: &Declared) -> Result<bool> {
        let read = async || {
            let kind = self.engine.about().name;
            let wanted = |o: &Outcome| o.kind == kind && o.status == Status::Repaired;
            let mut undone = HashMap::new();
            for entry in self
                .session
                .ledger
                .history(Timestamp::default(), wanted)
                .await?
            {
                let resource = entry.outcome.resource.unwrap_or_default();
                if entry.outcome.reason == "undo" {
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
                .is_none_or(|saved| saved.as_second() <= at.as_second())
        }))
    }

    fn outcome(&self, declared: &Declared) -> Outcome {
        let name = Some(declared.name.as_str()).filter(|name| !name.is_empty());
        self.session.outcome(Some(declared.kind.about.name), name)
    }

    fn gone(&self, declared: &Declared) -> Found {
        self.stopped(declared, &Problem::gone(declared.region.is_some()))
    }

    fn stopped(&self, declared: &Declared, problem: &Problem) -> Found {
        (vec![problem.tell(self.outcome(declared))], None)
    }
}
