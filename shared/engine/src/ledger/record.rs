//! One resource's record, and the lease on it.
//!
//! Anyone may add notes. The rest is the lease holder's work. A worker takes the lease with its
//! first write, on condition that nobody has worked on the record since before it observed the
//! resource. That is as strong as leasing first, and a healthy resource costs no write.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use aftercare_rules::merge;
use aftercare_rules::text::short_digest;
use aftercare_rules::whole;
use aftercare_rules::{Error, LastRepair, Note, Result, Rules, later};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use super::findings::Open;
use super::journal::RETENTION;
use super::migrate::{self, Upgrade};
use super::{Entry, Expect, FORMAT, Item, Key, Ledger, PAGE, TRIES, crowded, damaged, decode};
use crate::{Clock, Outcome};

/// Longer than a call can take, and renewed before each one.
const LEASE: Duration = Duration::from_secs(60);
/// Two for each write, and one run may move a hundred stages.
const OWN_MARKS_KEPT: usize = 256;

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Record<F, M, S> {
    notes: Vec<Note<F>>,
    /// New with every write of `work`.
    stamp: u64,
    leased_until: Option<Timestamp>,
    work: Work<M, S>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Work<M, S> {
    pub(crate) memory: M,
    pub(crate) attempts: Vec<Attempt<S>>,
    /// Outcomes still to be journalled and published.
    #[serde(rename = "owed")]
    pub(crate) pending: Vec<Entry>,
    /// The numbers of older ones, which wait in the backlog.
    #[serde(default)]
    pub(crate) backlog: Range<u64>,
    pub(crate) open: Vec<Open>,
    /// The ids of findings that have ended, and that the list of open ones may still have.
    #[serde(default)]
    pub(crate) ended: Vec<String>,
    pub(crate) due: Option<Timestamp>,
    /// When a resume message that is on its way will come.
    pub(crate) resume_at: Option<Timestamp>,
    /// When a whole run last began, of those that had to write the record.
    #[serde(default)]
    pub(crate) judged: Option<Timestamp>,
    pub(crate) reserved_turn: Option<Timestamp>,
    /// For each resource, the latest cause that found it not opted in.
    pub(crate) passed_over: BTreeMap<String, Timestamp>,
    pub(crate) swept: Option<Timestamp>,
    /// By resource or part.
    pub(crate) repairs: BTreeMap<String, LastRepair<S>>,
    pub(crate) backoff: Option<Backoff>,
    /// See [`Ledger::is_secret`].
    #[serde(default)]
    pub(crate) secret: bool,
    /// A person's command has written to it, and no function has looked since.
    #[serde(default)]
    pub(crate) changed_by_hand: bool,
    /// The name of the selftest that made it, which its id would not show once it cannot be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) selftest: Option<String>,
    own_marks: Vec<String>,
}

/// AWS has been too busy for our writes `since` then, and we try none `until` then.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Backoff {
    pub(crate) since: Timestamp,
    pub(crate) until: Timestamp,
    /// The operation and the code of the last refusal.
    pub(crate) answer: String,
}

/// A repair that has begun and has no outcome yet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Attempt<S> {
    /// Has the id, resource, reason and trigger that the final outcome will have.
    pub(crate) outcome: Outcome,
    pub(crate) steps: Vec<Taken<S>>,
    /// The last step here was the last of its plan.
    pub(crate) whole: bool,
    pub(crate) basis: Basis,
}

/// What an attempt was decided on.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Basis {
    /// When the reads behind its last step began.
    pub(crate) observed: Timestamp,
    pub(crate) by_hand: bool,
    pub(crate) overrides: Vec<String>,
    /// An undo or a rollback.
    pub(crate) undo: bool,
    #[serde(default)]
    pub(crate) secret: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Taken<S> {
    pub(crate) step: S,
    pub(crate) copy: Option<String>,
    #[serde(default)]
    pub(crate) purged: bool,
    pub(crate) progress: Progress,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Progress {
    /// The call may or may not have been made.
    Begun,
    Refused,
    Accepted(Timestamp),
    ReadBack,
    /// Accepted, but never seen in effect.
    Unseen,
}

impl<M, S> Work<M, S> {
    pub(crate) fn is_unfinished(&self) -> bool {
        self.due.is_some()
            || !(self.backlog.is_empty() && self.ended.is_empty())
            || !(self.attempts.is_empty() && self.pending.is_empty() && self.open.is_empty())
    }

    pub(crate) fn is_own(&self, marks: &[String]) -> bool {
        marks.iter().any(|mark| self.own_marks.contains(mark))
    }

    /// Remembers what one of our own calls will be known by.
    pub(crate) fn mark_own(&mut self, mark: &str) {
        self.own_marks.insert(0, short_digest(mark));
        self.own_marks.truncate(OWN_MARKS_KEPT);
    }
}

impl<F, M: Default, S> Default for Record<F, M, S> {
    fn default() -> Self {
        let work = Work {
            memory: M::default(),
            attempts: Vec::new(),
            pending: Vec::new(),
            backlog: 0..0,
            open: Vec::new(),
            ended: Vec::new(),
            due: None,
            resume_at: None,
            judged: None,
            reserved_turn: None,
            passed_over: BTreeMap::new(),
            swept: None,
            repairs: BTreeMap::new(),
            backoff: None,
            secret: false,
            selftest: None,
            changed_by_hand: false,
            own_marks: Vec::new(),
        };
        Self {
            notes: Vec::new(),
            stamp: 0,
            leased_until: None,
            work,
        }
    }
}

type RecordOf<K> = Record<<K as Rules>::Fact, <K as Rules>::Memory, <K as Rules>::Step>;

/// A record that one worker has open.
pub(crate) struct OpenRecord<'a, K: Rules> {
    ledger: &'a Ledger,
    key: Key,
    expect: Expect,
    stored: RecordOf<K>,
    leased: bool,
    /// The resource no longer exists, so its record may expire.
    pub(crate) gone: bool,
    /// The draft that the next save stores.
    pub(crate) work: Work<K::Memory, K::Step>,
}

pub(super) fn partition(kind: &str) -> String {
    format!("records#{kind}")
}

fn decode_record<T: DeserializeOwned>(item: &Item, upgrade: Upgrade) -> Result<T> {
    if item.format >= FORMAT {
        return decode(item);
    }
    let record = migrate::record(decode(item)?, upgrade);
    let record = record.and_then(|record| serde_json::from_value(record).ok());
    record.ok_or_else(|| damaged(&item.key, ""))
}

impl<'a, K: Rules> OpenRecord<'a, K> {
    /// Reads the record, and adds `notes` without storing them.
    pub(crate) async fn read(
        ledger: &'a Ledger,
        name: &str,
        notes: &[Note<K::Fact>],
    ) -> Result<Self> {
        let key = ledger.key(&partition(K::MANIFEST.name), name);
        let (mut stored, expect) = Self::load(ledger, &key).await?;
        merge(&mut stored.notes, notes, &stored.work.own_marks);
        Ok(Self::of(ledger, key, stored, expect))
    }

    /// Stores `notes` in the record. They arrive when they are stored: until then, no other worker
    /// can have known of them.
    pub(crate) async fn note(
        ledger: &'a Ledger,
        name: &str,
        notes: &[Note<K::Fact>],
        clock: &Clock,
    ) -> Result<Self> {
        let key = ledger.key(&partition(K::MANIFEST.name), name);
        for _ in 0..TRIES {
            let (mut stored, mut expect) = Self::load(ledger, &key).await?;
            let before = stored.notes.clone();
            let arrived = clock.now();
            let arriving = notes.iter().map(|note| Note {
                arrived,
                ..note.clone()
            });
            merge(
                &mut stored.notes,
                &Vec::from_iter(arriving),
                &stored.work.own_marks,
            );
            if stored.notes != before {
                if !ledger.write(&key, &stored, expect, None).await? {
                    continue;
                }
                expect = Expect::Revision(expect.next_revision());
            }
            return Ok(Self::of(ledger, key, stored, expect));
        }
        Err(crowded(&key))
    }

    fn of(ledger: &'a Ledger, key: Key, stored: RecordOf<K>, expect: Expect) -> Self {
        Self {
            ledger,
            key,
            expect,
            work: stored.work.clone(),
            stored,
            leased: false,
            gone: false,
        }
    }

    async fn load(ledger: &Ledger, key: &Key) -> Result<(RecordOf<K>, Expect)> {
        let Some(item) = ledger.store.get(key).await? else {
            return Ok((Record::default(), Expect::Absent));
        };
        let mut stored: RecordOf<K> = decode_record(&item, K::upgrade)?;
        // An event can be noted before we have stored its request id as ours.
        merge(&mut stored.notes, &[], &stored.work.own_marks);
        Ok((stored, Expect::Revision(item.revision)))
    }

    pub(crate) fn notes(&self) -> &[Note<K::Fact>] {
        &self.stored.notes
    }

    /// Has the next save leave out these notes, and says whether there are any.
    pub(crate) fn forget_notes(&mut self, unwanted: impl Fn(&Note<K::Fact>) -> bool) -> bool {
        let forgotten = self.stored.notes.extract_if(.., |note| unwanted(note));
        forgotten.count() > 0
    }

    /// The kind's failures that name no resource, with those in `unstored`.
    pub(crate) async fn unnamed(&self, unstored: &[Note<K::Fact>]) -> Result<Vec<Note<K::Fact>>> {
        if !K::MANIFEST.reads_unnamed {
            return Ok(Vec::new());
        }
        let mut notes = self.ledger.unnamed::<K>().await?;
        merge(&mut notes, unstored, &self.work.own_marks);
        Ok(notes)
    }

    pub(crate) fn is_leased_by_another(&self, now: Timestamp) -> bool {
        !self.leased && self.stored.leased_until.is_some_and(|until| until > now)
    }

    /// Stores the work, and takes or renews the lease.
    pub(crate) async fn save(&mut self, now: Timestamp) -> Result<()> {
        self.store(Some(later(now, LEASE)), now, false)
            .await
            .map(drop)
    }

    /// Like [`Self::save`], but stores nothing and returns false if there are new notes.
    pub(crate) async fn save_unless_news(&mut self, now: Timestamp) -> Result<bool> {
        self.store(Some(later(now, LEASE)), now, true).await
    }

    pub(crate) fn needs_writing(&self) -> bool {
        self.leased || self.work != self.stored.work
    }

    /// Stores the work if it has changed, and gives up the lease.
    pub(crate) async fn release(&mut self, now: Timestamp) -> Result<()> {
        let should_expire = self.gone && self.expect != Expect::Absent;
        if self.needs_writing() || should_expire {
            self.store(None, now, false).await?;
        }
        Ok(())
    }

    async fn store(
        &mut self,
        lease: Option<Timestamp>,
        now: Timestamp,
        heed_news: bool,
    ) -> Result<bool> {
        let stamp = fastrand::u64(1..);
        let expires = (self.gone && !self.work.is_unfinished()).then(|| later(now, RETENTION));
        for _ in 0..TRIES {
            let draft = Record {
                notes: self.stored.notes.clone(),
                stamp,
                leased_until: lease,
                work: self.work.clone(),
            };
            let (stored, expect) = if self
                .ledger
                .write(&self.key, &draft, self.expect, expires)
                .await?
            {
                (draft, Expect::Revision(self.expect.next_revision()))
            } else {
                Self::load(self.ledger, &self.key).await?
            };
            // A write that timed out and was retried finds its own stamp.
            let written = stored.stamp == stamp;
            if !written && stored.stamp != self.stored.stamp {
                return Err(Error::Contended);
            }
            let news = stored.notes != self.stored.notes;
            (self.stored, self.expect) = (stored, expect);
            if written {
                self.leased = lease.is_some();
                return Ok(true);
            }
            if heed_news && news {
                return Ok(false);
            }
        }
        Err(crowded(&self.key))
    }
}

type Untyped = Record<IgnoredAny, IgnoredAny, IgnoredAny>;

pub(super) fn open_of(item: &Item) -> Result<Vec<Open>> {
    Ok(decode_record::<Untyped>(item, |_, _| {})?.work.open)
}

impl Ledger {
    /// Whether its resource was ever given content marked as secret. Any other version of it, older
    /// or newer, may well hold the same secret.
    pub async fn is_secret(&self, entry: &Entry) -> Result<bool> {
        let (kind, resource) = (&entry.outcome.kind, entry.outcome.resource.as_deref());
        let Some(resource) = resource.filter(|_| !entry.secret) else {
            return Ok(entry.secret);
        };
        let key = self.key(&partition(kind), whole(resource));
        let Some(item) = self.store.get(&key).await? else {
            return Ok(false);
        };
        Ok(decode_record::<Untyped>(&item, |_, _| {})?.work.secret)
    }

    /// The findings that a resource's record has open.
    pub(super) async fn open_in(&self, kind: &str, name: &str) -> Result<Vec<Open>> {
        let item = self.store.get(&self.key(&partition(kind), name)).await?;
        item.map_or(Ok(Vec::new()), |item| open_of(&item))
    }

    /// A page of the records that a sweep has yet to visit: those with unfinished work that none has
    /// seen `since`, and those that would never expire though their resource was not listed.
    pub(crate) async fn unvisited(
        &self,
        kind: &str,
        after: &str,
        since: Timestamp,
        was_listed: impl Fn(&str) -> bool,
    ) -> Result<crate::Page> {
        let from = self.key(&partition(kind), after);
        let page = self.store.after(&from, PAGE).await?;
        let next = page.get(PAGE - 1).map(|item| item.key.sk.clone());
        let mut names = Vec::new();
        for item in page {
            // A damaged record fails its own visit, and not the sweep.
            let is_due = match decode_record(&item, |_, _| {}) {
                Ok(Untyped { work, .. }) if work.is_unfinished() => work.swept < Some(since),
                _ => item.expires_at.is_none() && !was_listed(&item.key.sk),
            };
            names.extend(is_due.then_some(item.key.sk));
        }
        Ok(crate::Page::of(names, next))
    }
}
