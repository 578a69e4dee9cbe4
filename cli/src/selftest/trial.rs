//! One kind's test: make a resource, spoil it, and wait for the function's answer in the ledger.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use aftercare_engine::drill::{Drill, Selftest, Sighting, Throwaway, as_a_tool};
use aftercare_engine::{Outcome, TriggerType};
use aftercare_rules::reason::{DEAD_LETTERS, NOT_INSTALLED, UNFINISHED};
use aftercare_rules::{
    Error, Mode, Reason, Result, Scope, Settings, Status, Tags, covers, later, whole,
};
use jiff::Timestamp;

use super::Bench;
use super::verdict::{Grade, Link, REPORT, Verdict};
use crate::doctor::{self, Part, Variables};
use crate::kinds::AnyKind;
use crate::session::Session;

const POLL: Duration = Duration::from_secs(1);
/// For the function to take up an event, and for AWS to show a write.
const MARGIN: Duration = Duration::from_secs(8);

/// Our clock follows AWS's only to a second or two, and its events have whole seconds.
fn just_before(time: Timestamp) -> Timestamp {
    time.checked_sub(Duration::from_secs(3)).unwrap_or(time)
}

pub(super) struct Trial {
    pub(super) kind: AnyKind,
    drill: Rc<dyn Drill>,
    /// The function's own, as are the settings.
    variables: Variables,
    settings: Settings,
    /// The status of the right answer, with its reason if it is a hold.
    expected: (Status, Option<Reason>),
    has_begun: Cell<bool>,
}

impl Trial {
    /// The error is the verdict on a kind that need not be tried.
    pub(super) async fn prepare(
        session: &Session,
        test: &Selftest,
        kind: AnyKind,
        is_named: bool,
    ) -> Result<Self, Box<Verdict>> {
        let name = kind.manifest.name;
        let examined = doctor::examine_kind(session, kind).await;
        if let Some((part, fault)) = &examined.stop {
            return Err(Verdict::shown_by(name, (*part).into(), fault).into());
        }
        for fault in &examined.outcomes {
            let verdict = match fault.status {
                Status::Failed => Verdict::shown_by(name, Link::Caller, fault),
                _ if fault.reason != NOT_INSTALLED => continue,
                _ if is_named => Verdict::shown_by(name, Link::Function, fault),
                _ => Verdict::new(name, Grade::Skipped, &fault.summary),
            };
            return Err(verdict.into());
        }
        let variables = examined.variables.unwrap_or_default();
        let broken = |link, error: Error| Verdict::broken(name, link, error.to_string());
        let settings = Settings::load(kind.manifest, &|it| variables.get(it).cloned(), None);
        let settings = settings.map_err(|error| broken(Link::Function, error))?;
        if Scope::of(&settings, &[&test.name], &Tags::new()).mode == Mode::Off {
            let why = format!("The function's ignore list covers {}.", test.name);
            return Err(Verdict::new(name, Grade::Unknown, why).into());
        }
        let pauses = session.pauses(Some(name)).await;
        let pauses = pauses.map_err(|error| broken(Link::Caller, error))?;
        let drill = (kind.drill)(&as_a_tool(&session.aws));
        let expected = match drill.expected_hold(test, &settings) {
            Some(hold) => (Status::Attention, Some(hold)),
            None if settings.dry_run || pauses.iter().any(|pause| pause.resource.is_none()) => {
                (Status::WouldRepair, None)
            }
            None => (Status::Repaired, None),
        };
        Ok(Self {
            kind,
            drill,
            variables,
            settings,
            expected,
            has_begun: Cell::new(false),
        })
    }

    pub(super) fn plan(&self, test: &Selftest) -> String {
        self.drill.plan(test, &self.settings)
    }

    pub(super) fn made(&self) -> Option<Rc<dyn Throwaway>> {
        self.has_begun.get().then(|| self.drill.clone() as _)
    }

    pub(super) async fn play(&self, bench: &Bench<'_>) -> (Verdict, Vec<Sighting>) {
        let (name, mut seen) = (self.kind.manifest.name, Vec::new());
        let verdict = match self.try_to_play(bench, &mut seen).await {
            Ok(verdict) => verdict,
            Err(Error::Interrupted) => Verdict::new(name, Grade::Unknown, "You interrupted it."),
            Err(error) => {
                bench.note_denial(&error);
                let verdict = Verdict::broken(name, Link::Caller, format!("{error}."));
                verdict.then(match error.missing_permission() {
                    Some(_) => "docs/selftest.md lists what your credentials must allow.",
                    None => "This was the selftest's own call. Run it again.",
                })
            }
        };
        bench.progress.advance();
        (verdict, seen)
    }

    async fn try_to_play(&self, bench: &Bench<'_>, seen: &mut Vec<Sighting>) -> Result<Verdict> {
        let (test, clock) = (&bench.test, &bench.session.clock);
        bench.wait(Duration::ZERO).await?;
        self.has_begun.set(true);
        let began = just_before(clock.now());
        let resource = self.drill.set_up(test, &self.settings).await?;
        bench.tap.also_keep(whole(&resource));
        if self.drill.needs_a_first_look() {
            let enough = later(clock.now(), bench.patience);
            while !self.was_heard(bench, began) && clock.now() < enough {
                bench.wait(POLL).await?;
            }
            if !self.was_heard(bench, began) {
                return self.diagnose(bench, began).await;
            }
            let quiet = self.settings.settle + bench.tap.longest_delay() + MARGIN;
            bench.wait(quiet).await?;
        }
        let spoilt = clock.now();
        self.drill.spoil(test, &resource).await?;
        let answer = self.answer(bench, &resource, began, spoilt).await?;
        let seconds = clock.now().duration_since(spoilt).unsigned_abs().as_secs();
        let mut verdict = match answer {
            Some(answer) => self.judge(bench, &resource, &answer).await?,
            None => self.diagnose(bench, just_before(spoilt)).await?,
        };
        verdict.seconds = Some(seconds);
        if let Err(error) = self.drill.probe(test, &resource, seen).await {
            let name = self.kind.manifest.name;
            (bench.progress).say(&format!("Not every point of {name} was tried: {error}."));
        }
        Ok(verdict)
    }

    fn was_heard(&self, bench: &Bench<'_>, since: Timestamp) -> bool {
        let mut heard = bench.tap.heard().into_iter().map(|it| it.call);
        heard.any(|it| self.kind.manifest.watches(&it) && it.time >= since)
    }

    fn is_expected(&self, outcome: &Outcome) -> bool {
        let (status, hold) = self.expected;
        outcome.status == status && hold.is_none_or(|hold| outcome.reason == hold)
    }

    /// The function's first word on the spoilt resource, or on why it cannot work.
    async fn answer(
        &self,
        bench: &Bench<'_>,
        resource: &str,
        began: Timestamp,
        spoilt: Timestamp,
    ) -> Result<Option<Outcome>> {
        let is_an_answer = |outcome: &Outcome| match &outcome.resource {
            _ if outcome.kind != self.kind.manifest.name || outcome.reason == UNFINISHED => false,
            None => outcome.status == Status::Failed,
            Some(its) if !covers(whole(resource), its) => false,
            Some(_) if outcome.status == Status::Failed || self.is_expected(outcome) => true,
            // A sweep that comes before the event may hold what the event then explains.
            Some(_) => {
                outcome.status.is_finding()
                    && outcome.trigger.source == TriggerType::Event
                    && outcome.time >= just_before(spoilt)
            }
        };
        let (ledger, clock) = (&bench.session.ledger, &bench.session.clock);
        let enough = later(spoilt, self.settings.settle + bench.patience);
        loop {
            let first = ledger
                .history(began, is_an_answer)
                .await?
                .into_iter()
                .next();
            if first.is_some() || clock.now() >= enough {
                return Ok(first.map(|entry| entry.outcome));
            }
            bench.wait(POLL).await?;
        }
    }

    async fn judge(&self, bench: &Bench<'_>, resource: &str, answer: &Outcome) -> Result<Verdict> {
        let name = self.kind.manifest.name;
        if !self.is_expected(answer) {
            return Ok(Verdict::of_wrong_answer(name, answer));
        }
        if answer.trigger.source != TriggerType::Event {
            let why = "A sweep answered first, so the way of an event was not tested.";
            return Ok(Verdict::new(name, Grade::Unknown, why).then("Run it again."));
        }
        let (is_repaired, test) = (answer.status == Status::Repaired, &bench.test);
        let mut is_sound = self.drill.is_sound(test, resource).await?;
        if is_repaired && !is_sound {
            bench.wait(MARGIN).await?;
            is_sound = self.drill.is_sound(test, resource).await?;
        }
        let said = format!("{} ({})", answer.status, answer.reason);
        Ok(match is_sound {
            _ if is_sound != is_repaired => {
                let summary = format!("The function said {said}, and AWS shows otherwise.");
                Verdict::broken(name, Link::Repair, summary).then(REPORT)
            }
            true => Verdict::new(name, Grade::Pass, format!("{said}, and AWS shows it.")),
            false => {
                let summary = format!("{said}, as it should under its settings or a pause.");
                Verdict::new(name, Grade::Pass, summary)
            }
        })
    }

    /// No answer came to the calls made `since`.
    async fn diagnose(&self, bench: &Bench<'_>, since: Timestamp) -> Result<Verdict> {
        let (session, name) = (bench.session, self.kind.manifest.name);
        if !self.was_heard(bench, since) {
            let trail = doctor::examine_trail(session, &self.variables).await;
            let fault = trail.iter().find(|it| it.status == Status::Attention);
            let summary = "No event of the selftest's calls reached it through EventBridge.";
            let silent = Verdict::broken(name, Link::Trail, summary)
                .then("A new trail can take some minutes. Try again, or with a longer --wait.");
            return Ok(fault.map_or(silent, |fault| Verdict::shown_by(name, Link::Trail, fault)));
        }
        // A cause is told once, so the journal has nothing new on one that was already open.
        let open = session.ledger.open_findings().await?.into_iter();
        let mut open = open.map(|finding| finding.outcome);
        let is_the_kinds = |it: &Outcome| it.kind == name && it.resource.is_none();
        if let Some(cause) = open.find(|it| is_the_kinds(it) && it.status == Status::Failed) {
            return Ok(Verdict::of_wrong_answer(name, &cause));
        }
        let examined = doctor::examine_kind(session, self.kind).await;
        let dead = (examined.outcomes.into_iter()).find(|fault| fault.reason == DEAD_LETTERS);
        let stop = examined.stop.or(dead.map(|fault| (Part::Function, fault)));
        let broken = stop.map(|(part, fault)| Verdict::shown_by(name, part.into(), &fault));
        Ok(broken.unwrap_or_else(|| {
            let summary = "The event reached EventBridge, and the ledger has no answer to it.";
            Verdict::broken(name, Link::Function, summary).then(&format!(
                "Read the log group /aws/lambda/aftercare-{name}. If it has nothing new, the rule \
                 cannot send to the queue: check the queue's policy, and any key's."
            ))
        }))
    }
}
