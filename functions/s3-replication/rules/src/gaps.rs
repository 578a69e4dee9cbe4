//! Finds the times when a bucket had no replication.

use aftercare_rules::bucket::{ClosedGaps, Edge, MOST_GAPS, STALE_READS};
use aftercare_rules::{Note, Second, later};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::event::Fact;

pub(crate) const BACKFILL: &str = "Objects written in a gap need S3 Batch Replication.";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Open {
    start: Edge,
    /// When we first learnt of it.
    pub(crate) noticed: Timestamp,
    /// When a read first showed it.
    seen: Option<Timestamp>,
    /// It outlasted the settle time, so it was no stale read.
    pub(crate) lasted: bool,
}

impl Open {
    pub(crate) fn start(&self) -> String {
        self.start.as_start()
    }

    /// Whether this removal may be the one that opened the gap. One that came after we saw the
    /// replication gone removed nothing.
    pub(crate) fn may_begin_with(&self, removal: &Note<Fact>) -> bool {
        removal
            .second()
            .may_precede(Second::of(self.seen.unwrap_or(self.noticed)))
    }

    pub(crate) fn has_event(&self) -> bool {
        self.start.exact
    }
}

#[derive(Debug, Default, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Gaps {
    pub(crate) open: Option<Open>,
    /// The end of the first read that showed replication here. An earlier removal may have removed nothing.
    first_seen: Option<Timestamp>,
    /// The removals that belong to a known gap.
    counted: Vec<String>,
    /// Ended gaps, newest first. A late event from inside one starts no other.
    past: Vec<(Timestamp, Timestamp)>,
    #[serde(flatten)]
    pub(crate) closed: ClosedGaps,
}

impl Gaps {
    /// Takes in the events and what is live. `seen` is when replication was last known to be there.
    ///
    /// Replication that shows in spite of a removal may be a stale read: until `settled`, such a
    /// gap stays open.
    pub(crate) fn follow(
        &mut self,
        notes: &[&Note<Fact>],
        present: bool,
        seen: Option<Timestamp>,
        settled: bool,
        now: Timestamp,
    ) {
        let of = |fact: Fact| notes.iter().copied().filter(move |note| note.fact == fact);
        self.counted
            .retain(|event| notes.iter().any(|note| note.event == *event));
        for removal in of(Fact::Removed) {
            let had_some = self
                .first_seen
                .is_some_and(|first| Second::of(first) <= removal.second())
                || of(Fact::Put).any(|put| put.time <= removal.time);
            if !had_some || self.counted.contains(&removal.event) {
                continue;
            }
            self.counted.push(removal.event.clone());
            let within = |(start, end): &(Timestamp, Timestamp)| {
                (Second::of(*start)..Second::of(*end)).contains(&removal.second())
            };
            if !self.past.iter().any(within) {
                self.close_by_put(
                    of(Fact::Put).filter(|put| put.time <= removal.time),
                    false,
                    now,
                );
                self.open_by(removal);
            }
        }
        self.close_by_put(of(Fact::Put), present, now);

        if present {
            let open = self.open.take_if(|open| settled || !open.has_event());
            if let Some(open) = open.filter(|open| open.has_event() || open.lasted) {
                self.heal(open.start, Edge::bound(now), now);
            }
        } else if let (None, Some(seen)) = (&self.open, seen) {
            let put = of(Fact::Put).map(|put| put.time).max();
            self.open = Some(Open {
                start: Edge::bound(put.map_or(seen, |put| put.max(seen))),
                noticed: now,
                seen: None,
                lasted: false,
            });
        }
        self.closed.expire(now);
    }

    /// Dates an open gap by the first read that missed the replication since one showed it.
    pub(crate) fn note_read(&mut self, present: bool, ended: Timestamp) {
        self.first_seen = self.first_seen.or(present.then_some(ended));
        if let Some(open) = &mut self.open {
            open.seen = (!present).then(|| open.seen.unwrap_or(ended));
        }
    }

    fn open_by(&mut self, removal: &Note<Fact>) {
        let start = Edge::at(removal.time);
        let open = self.open.get_or_insert(Open {
            start,
            noticed: removal.arrived,
            seen: None,
            lasted: false,
        });
        let dates_it = !open.has_event() && open.may_begin_with(removal);
        if dates_it || removal.time < open.start.time {
            open.start = start;
        }
    }

    /// Within one second, only what is live tells whether the put came last.
    fn close_by_put<'a>(
        &mut self,
        mut puts: impl Iterator<Item = &'a Note<Fact>> + Clone,
        present: bool,
        now: Timestamp,
    ) {
        let Some(open) = &self.open else { return };
        let start = open.start;
        let ends_it = |put: &&Note<Fact>| {
            let from = Second::of(if start.exact {
                start.time
            } else {
                open.seen.unwrap_or(open.noticed)
            });
            let may_follow = present && (put.arrived > open.noticed || start.exact && !open.lasted);
            put.second() > from || (put.second() == from && may_follow)
        };
        let is_real = open.has_event() || open.lasted || !self.may_have_lagged(open, puts.clone());
        if let Some(put) = puts.find(ends_it) {
            self.open = None;
            if is_real {
                self.heal(start, Edge::at(put.time), now);
            }
        }
    }

    /// Whether the read that found the gap may be from before the put that began replication.
    fn may_have_lagged<'a>(
        &self,
        open: &Open,
        mut puts: impl Iterator<Item = &'a Note<Fact>>,
    ) -> bool {
        let read = open.seen.unwrap_or(open.noticed);
        let is_recent = |time| read < later(time, STALE_READS);
        let began = self.first_seen.max(self.past.first().map(|(_, end)| *end));
        began.is_some_and(is_recent)
            && puts.any(|put| put.second().may_precede(Second::of(read)) && is_recent(put.time))
    }

    fn heal(&mut self, start: Edge, end: Edge, now: Timestamp) {
        self.ended(start.time, end.time);
        self.closed.add(start, end, now);
    }

    fn ended(&mut self, start: Timestamp, end: Timestamp) {
        self.past.insert(0, (start, end));
        self.past.truncate(MOST_GAPS);
    }

    pub(crate) fn close_by_us(&mut self, now: Timestamp) {
        if let Some(open) = self.open.take() {
            self.ended(open.start.time, now);
        }
    }

    pub(crate) fn open_by_us(&mut self, now: Timestamp) {
        self.open = Some(Open {
            start: Edge::at(now),
            noticed: now,
            seen: None,
            lasted: true,
        });
    }
}
