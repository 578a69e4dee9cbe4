//! Open findings: as a record keeps them, and as a list that `status` can read by itself.
//!
//! The list has an item for each finding's id. No function may delete, so a finding that ends
//! leaves a mark, which also stops a worker that has lost its lease from listing it again.

use std::time::Duration;

use aftercare_rules::{Manifest, Result, Severity, Status, later, whole};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Expect, Ledger, PAGE, TRIES, Term, crowded, record};
use crate::outcome::outcome_time;
use crate::{Closed, Outcome, Trigger, TriggerType};

const LIST: &str = "open";
/// Far longer than any worker lives.
const MARK_KEPT: Duration = Duration::from_secs(3600);

/// A finding that has been published and has not closed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Open {
    pub(crate) id: String,
    pub(crate) resource: String,
    pub(crate) reason: String,
    pub(crate) status: Status,
    /// `None` for one from format 1, which takes the first subject and severity that it meets.
    pub(crate) subject: Option<String>,
    pub(crate) severity: Option<Severity>,
    /// The gravest that it has been, since it may have been published again with other facts.
    pub(crate) gravest: Option<Severity>,
    pub(crate) since: Option<Timestamp>,
    pub(crate) ack: Option<Ack>,
    /// The list has it as it is here.
    #[serde(default)]
    pub(crate) is_listed: bool,
}

impl Open {
    pub(crate) fn is_about(&self, outcome: &Outcome) -> bool {
        outcome.resource.as_ref() == Some(&self.resource) && outcome.reason == self.reason
    }

    pub(crate) fn since(&self) -> Option<Timestamp> {
        self.since.or_else(|| outcome_time(&self.id))
    }

    /// Format 1 sent a message for `attention` and `failed` alone.
    pub(crate) fn closed(&self) -> Closed {
        let as_sent = match self.status {
            Status::WouldRepair => Severity::Info,
            _ => Severity::Warning,
        };
        Closed {
            id: self.id.clone(),
            severity: self.gravest.unwrap_or(as_sent),
        }
    }
}

/// A person's word that they know of a finding.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ack {
    pub(crate) by: String,
    pub term: Term,
}

impl Ack {
    pub fn words(&self) -> String {
        format!("Acknowledged by {}{}", self.by, self.term.words())
    }
}

/// An open finding, as it was last published.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct OpenFinding {
    pub outcome: Outcome,
    pub ack: Option<Ack>,
}

impl Ledger {
    /// Every kind's, from the list and from the failures that are no one resource's.
    pub async fn open_findings(&self) -> Result<Vec<OpenFinding>> {
        let (mut listed, shared) = tokio::try_join!(self.listed(), self.shared_failures())?;
        let finding = |outcome| OpenFinding { outcome, ack: None };
        listed.extend(shared.into_iter().map(finding));
        Ok(listed)
    }

    /// Those that the list lacks, since format 1 opened them. This reads every record of the kind.
    pub async fn unlisted_findings(&self, kind: &Manifest) -> Result<Vec<OpenFinding>> {
        let (mut from, mut found) = (self.key(&record::partition(kind.name), ""), Vec::new());
        loop {
            let page = self.store.after(&from, PAGE).await?;
            for item in &page {
                for open in record::open_of(item)?.iter().filter(|it| !it.is_listed) {
                    found.push(self.in_full(kind, open, None).await?);
                }
            }
            match page.into_iter().nth(PAGE - 1) {
                Some(last) => from = last.key,
                None => return Ok(found),
            }
        }
    }

    /// With its outcome, which is read from the journal unless it is `at_hand`.
    pub(crate) async fn in_full(
        &self,
        kind: &Manifest,
        open: &Open,
        at_hand: Option<Outcome>,
    ) -> Result<OpenFinding> {
        let (since, reason) = (open.since(), kind.reason(&open.reason));
        let outcome = match at_hand {
            None => self.find_entry(&open.id).await?.map(|entry| entry.outcome),
            at_hand => at_hand,
        };
        // The journal forgets after 400 days.
        let mut outcome = outcome.unwrap_or_else(|| {
            let (resource, trigger) = (Some(&*open.resource), Trigger::of(TriggerType::Sweep));
            let time = since.unwrap_or_default();
            Outcome {
                id: open.id.clone(),
                status: open.status,
                reason: open.reason.clone(),
                summary: reason.map_or(String::new(), |it| format!("{}.", it.0.meaning.trim())),
                ..Outcome::new(&self.place, kind.name, resource, trigger, time)
            }
        });
        let usual = reason.map_or(Severity::Warning, |it| it.severity(open.status));
        (outcome.severity, outcome.since) = (open.severity.unwrap_or(usual), since);
        let ack = open.ack.clone();
        Ok(OpenFinding { outcome, ack })
    }

    async fn listed(&self) -> Result<Vec<OpenFinding>> {
        let items = self.all::<Option<OpenFinding>>(LIST).await?.into_iter();
        Ok(items.filter_map(|(_, finding)| finding).collect())
    }

    pub(crate) async fn list(&self, finding: &OpenFinding) -> Result<()> {
        let (key, mut expect) = (self.key(LIST, &finding.outcome.id), Expect::Absent);
        for _ in 0..TRIES {
            if self.write(&key, finding, expect, None).await? {
                return Ok(());
            }
            match self.read::<Option<OpenFinding>>(&key).await? {
                (Some(None), _) => return Ok(()),
                (_, stored) => expect = stored,
            }
        }
        Err(crowded(&key))
    }

    pub(crate) async fn unlist(&self, id: &str, now: Timestamp) -> Result<()> {
        let (key, expires) = (self.key(LIST, id), Some(later(now, MARK_KEPT)));
        let written = self.write(&key, &None::<OpenFinding>, Expect::Anything, expires);
        written.await.map(drop)
    }

    /// Unlists what no record has open, as after a damaged record was deleted.
    pub(crate) async fn unlist_strays(&self, kind: &str, now: Timestamp) -> Result<()> {
        let listed = self.listed().await?.into_iter().map(|it| it.outcome);
        let mut listed = Vec::from_iter(listed.filter(|outcome| outcome.kind == kind));
        listed.sort_by(|a, b| name_of(a).cmp(name_of(b)));
        for of_one in listed.chunk_by(|a, b| name_of(a) == name_of(b)) {
            // A record that cannot be read has failed its own visit.
            let Ok(open) = self.open_in(kind, name_of(&of_one[0])).await else {
                continue;
            };
            for stray in of_one
                .iter()
                .filter(|it| open.iter().all(|open| open.id != it.id))
            {
                self.unlist(&stray.id, now).await?;
            }
        }
        Ok(())
    }
}

fn name_of(outcome: &Outcome) -> &str {
    whole(outcome.resource.as_deref().unwrap_or_default())
}
