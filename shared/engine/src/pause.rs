//! The off switch, as the CLI and the functions' payloads share it.

use aftercare_rules::reason::{NOT_PAUSED, PAUSED, RESUMED};
use aftercare_rules::{AccountRegion, Next, Result, Second, Severity, Status};
use jiff::Timestamp;

use crate::ledger::{Ledger, Pause, Term};
use crate::{Outcome, Trigger};

/// One person's hand on the pause for everything, for a kind or for one resource.
pub struct PauseSwitch<'a> {
    pub ledger: &'a Ledger,
    pub actor: &'a str,
    pub now: Timestamp,
    pub kind: Option<&'a str>,
    pub resource: Option<&'a str>,
}

impl PauseSwitch<'_> {
    /// It never cuts short the pause that is there, which may be someone else's.
    pub async fn pause(&self, term: &Term) -> Result<Outcome> {
        let mut pause = Pause {
            kind: self.kind.map(Into::into),
            resource: self.resource.map(Into::into),
            since: self.now,
            by: self.actor.into(),
            term: term.clone(),
        };
        let mut longer = None;
        if let Some(until) = term.until {
            longer = self.this_pause().await?.filter(|it| it.term.holds(until));
        }
        let was_longer = longer.is_some();
        match longer {
            Some(longer) => pause = longer,
            None => self.ledger.pause(&pause).await?,
        }
        let mut outcome = self.tell(&pause, false);
        (outcome.status, outcome.severity) = (Status::Healthy, Severity::Info);
        if was_longer {
            outcome.summary += " That pause outlasts yours, so it stays as it is.";
        }
        self.ledger.journal_pause(&outcome).await?;
        Ok(outcome)
    }

    /// Lifts this very pause, and lists those that still apply.
    pub async fn resume(&self) -> Result<Vec<Outcome>> {
        let mut outcome = self.outcome(self.kind, self.resource);
        if let Some(pause) = self.this_pause().await? {
            self.ledger.resume(&pause).await?;
            let summary = "The pause is lifted. The next sweep makes the repairs that it put off.";
            outcome = outcome.says(Status::Healthy, RESUMED, summary);
            self.ledger.journal(&outcome.clone().into()).await?;
        } else {
            outcome = outcome.says(Status::Skipped, NOT_PAUSED, "There is no such pause.");
        }
        Ok([vec![outcome], self.standing().await?].concat())
    }

    async fn this_pause(&self) -> Result<Option<Pause>> {
        Ok(self.ledger.pauses().await?.into_iter().find(|pause| {
            (pause.kind.as_deref(), pause.resource.as_deref()) == (self.kind, self.resource)
                && pause.term.holds(self.now)
        }))
    }

    /// Each pause that stops some repair within this switch's reach.
    pub async fn standing(&self) -> Result<Vec<Outcome>> {
        let mut pauses = self.ledger.pauses_in_force(self.now).await?;
        pauses.retain(|(pause, _)| pause.overlaps(self.kind, self.resource));
        let tell = |(pause, is_stacks): &(Pause, bool)| self.tell(pause, *is_stacks);
        Ok(pauses.iter().map(tell).collect())
    }

    fn tell(&self, pause: &Pause, is_stacks: bool) -> Outcome {
        let summary = format!(
            "Repairs are paused, by {} since {:.0}{}",
            pause.by,
            pause.since,
            pause.term.words()
        );
        let next = way_out(pause, is_stacks, self.ledger.place());
        let mut outcome = self.outcome(pause.kind.as_deref(), pause.resource.as_deref());
        outcome.since = Some(Second::of(pause.since).start().unwrap_or(pause.since));
        outcome.says(Status::Attention, PAUSED, summary).then(next)
    }

    fn outcome(&self, kind: Option<&str>, resource: Option<&str>) -> Outcome {
        let (place, trigger) = (self.ledger.place(), Trigger::by(self.actor));
        Outcome::new(place, kind.unwrap_or("all"), resource, trigger, self.now)
    }
}

/// `is_stacks` is for a pause that a local ledger only obeys.
pub(crate) fn way_out(pause: &Pause, is_stacks: bool, place: &AccountRegion) -> Next {
    if is_stacks {
        return Next::advice("The pause is the stack's. Run `aftercare resume` without --local.");
    }
    let words = Vec::from_iter(["resume"].into_iter().chain(pause.words()));
    Next::run("Resume repairs when it is safe.", place, &words, &[])
}
