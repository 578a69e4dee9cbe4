//! What workers share besides records: pauses, turns at a quota, and each kind's last sweep.

use std::collections::BTreeMap;
use std::time::Duration;

use aftercare_rules::covers;
use aftercare_rules::text::quoted;
use aftercare_rules::{Recorded, Result, later};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Expect, Key, Ledger, TRIES, crowded};
use crate::Outcome;

const PAUSES: &str = "pauses";
pub(super) const SWEEPS: &str = "sweeps";
/// Resume messages come in whole seconds, so reserved turns are spread wider than they must be.
const TURN_SLACK: Duration = Duration::from_secs(1);
/// The call follows its turn by a varying number of ledger writes.
const CALL_SLACK: Duration = Duration::from_millis(250);

/// For how long a person's word holds, and why they gave it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Term {
    /// With none, it lasts until it is taken back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

impl Term {
    pub fn holds(&self, now: Timestamp) -> bool {
        self.until.is_none_or(|until| now < until)
    }

    /// The end of a sentence, with the note after it.
    pub(crate) fn words(&self) -> String {
        let until = self.until.map(|until| format!(", until {until:.0}"));
        let note = (self.note.as_ref()).map(|note| format!(" Note: {}.", quoted(note)));
        format!("{}.{}", until.unwrap_or_default(), note.unwrap_or_default())
    }
}

/// The off switch, for everything, for a kind or for one resource.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub kind: Option<String>,
    pub resource: Option<String>,
    pub since: Timestamp,
    pub by: String,
    #[serde(flatten)]
    pub term: Term,
}

impl Pause {
    pub fn covers(&self, kind: &str, resource: &str) -> bool {
        self.kind.as_ref().is_none_or(|paused| paused == kind)
            && self
                .resource
                .as_ref()
                .is_none_or(|paused| covers(paused, resource))
    }

    /// Whether it covers any of a kind or resource. `None` stands for all.
    pub(crate) fn overlaps(&self, kind: Option<&str>, resource: Option<&str>) -> bool {
        let kinds = self.kind.as_deref().zip(kind);
        let resources = self.resource.as_deref().zip(resource);
        kinds.is_none_or(|(paused, kind)| paused == kind)
            && resources
                .is_none_or(|(paused, named)| covers(paused, named) || covers(named, paused))
    }

    /// The arguments of `aftercare pause` and `aftercare resume` for this pause.
    pub(crate) fn words(&self) -> impl Iterator<Item = &str> {
        self.kind.iter().chain(&self.resource).map(String::as_str)
    }
}

/// A lifted pause is marked and left to expire, since no function may delete from the ledger.
#[derive(Serialize, Deserialize)]
struct StoredPause {
    #[serde(flatten)]
    pause: Pause,
    #[serde(default)]
    lifted: bool,
}

/// A kind's last finished sweep, and the settings that it ran with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SweepStatus {
    pub settings: Recorded,
    pub dry_run: bool,
    pub started: Timestamp,
    /// When a sweep last reached its end.
    pub finished: Option<Timestamp>,
    /// That sweep left every open finding in the list of them, which format 1 does not keep.
    #[serde(default)]
    pub has_listed: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    Now,
    At(Timestamp),
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Turns {
    /// The first turn that nobody has reserved.
    unreserved: Timestamp,
    /// Keeps two workers apart when their resume messages come late and together.
    not_before: Timestamp,
}

impl Ledger {
    /// Those that nobody has lifted, though some may have run out.
    pub async fn pauses(&self) -> Result<Vec<Pause>> {
        let stored = self.all::<StoredPause>(PAUSES).await?.into_iter();
        let standing = stored.filter(|(_, stored)| !stored.lifted);
        Ok(standing.map(|(_, stored)| stored.pause).collect())
    }

    /// Its own pauses, and with `true` those of the stack that it obeys.
    pub(crate) async fn pauses_in_force(&self, now: Timestamp) -> Result<Vec<(Pause, bool)>> {
        let mut all = Vec::from_iter(self.pauses().await?.into_iter().map(|own| (own, false)));
        if let Some(stacks) = self.of_the_stack() {
            all.extend(
                stacks
                    .pauses()
                    .await?
                    .into_iter()
                    .map(|pause| (pause, true)),
            );
        }
        all.retain(|(pause, _)| pause.term.holds(now));
        Ok(all)
    }

    pub async fn pause(&self, pause: &Pause) -> Result<()> {
        let (ledger, key) = (self.in_first_format(), self.pause_key(pause));
        let written = ledger.write(&key, pause, Expect::Anything, pause.term.until);
        written.await.map(drop)
    }

    /// Journals the outcome of [`Ledger::pause`], which may be in an older stack's ledger.
    pub(crate) async fn journal_pause(&self, outcome: &Outcome) -> Result<()> {
        self.in_first_format()
            .journal(&outcome.clone().into())
            .await
    }

    pub async fn resume(&self, pause: &Pause) -> Result<()> {
        let (ledger, key) = (self.in_first_format(), self.pause_key(pause));
        let lifted = StoredPause {
            pause: pause.clone(),
            lifted: true,
        };
        let written = ledger.write(&key, &lifted, Expect::Anything, Some(pause.since));
        written.await.map(drop)
    }

    fn pause_key(&self, pause: &Pause) -> Key {
        let words: Vec<_> = pause.words().collect();
        self.key(PAUSES, &format!("/{}", words.join("/")))
    }

    pub async fn sweep_status(&self, kind: &str) -> Result<Option<SweepStatus>> {
        Ok(self.read(&self.key(SWEEPS, kind)).await?.0)
    }

    /// By kind.
    pub async fn sweeps(&self) -> Result<BTreeMap<String, SweepStatus>> {
        Ok(self.all(SWEEPS).await?.into_iter().collect())
    }

    pub(crate) async fn set_sweep_status(&self, kind: &str, status: &SweepStatus) -> Result<()> {
        self.write(&self.key(SWEEPS, kind), status, Expect::Anything, None)
            .await
            .map(drop)
    }

    /// Takes the turn `reserved` earlier, or reserves one, so that turns are `gap` apart.
    pub(crate) async fn take_turn(
        &self,
        quota: &str,
        gap: Duration,
        reserved: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<Turn> {
        let key = self.key("turns", quota);
        for _ in 0..TRIES {
            let (turns, expect) = self.read::<Turns>(&key).await?;
            let mut turns = turns.unwrap_or_default();
            let at = reserved.unwrap_or(turns.unreserved).max(turns.not_before);
            if at > now && reserved.is_some() {
                return Ok(Turn::At(at));
            }
            turns.unreserved = turns.unreserved.max(later(at.max(now), gap + TURN_SLACK));
            if at <= now {
                turns.not_before = later(now, gap + CALL_SLACK);
            }
            if self.write(&key, &turns, expect, None).await? {
                return Ok(if at > now { Turn::At(at) } else { Turn::Now });
            }
        }
        Err(crowded(&key))
    }
}
