//! What events have told us about one resource.
//!
//! Events come late, doubled and in any order. Notes are a set, trimmed to the newest of each
//! group, so noting twice or in another order gives the same notes.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::time::Duration;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::text::short_digest;
use crate::{Call, CallReport, Caller, Evidence, Second, later};

/// Keeps a record well under DynamoDB's item limit, however many groups a kind makes.
const MOST_NOTES: usize = 500;

/// Something that an event says happened.
pub trait Fact: Debug + Clone + PartialEq + Serialize + DeserializeOwned {
    /// The group of facts that this one competes with for room, and how many of those are kept.
    fn retention(&self) -> (String, usize);

    /// Merges many notes into one, or leaves a mark for what retention would drop. It gets the notes
    /// oldest first, each time that they are read or added to, so a second fold must change nothing.
    fn fold(_notes: &mut Vec<Note<Self>>) {}

    /// The calls that a note stands for. Of one event's notes, only one has the call.
    fn calls(_note: &Note<Self>) -> Vec<CallReport> {
        Vec::new()
    }

    /// Whether it holds the same as a copy that is being purged.
    fn holds(&self, _copy: &str) -> bool {
        false
    }
}

/// A fact, with the event and the caller that it came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note<F> {
    /// Shared by the notes of one event.
    pub event: String,
    pub time: Timestamp,
    /// When the event first reached us. Waiting is counted from here.
    pub arrived: Timestamp,
    pub caller: Caller,
    /// What a record may know the call by, if we made it.
    pub marks: Vec<String>,
    pub fact: F,
}

impl<F> Note<F> {
    pub fn new(call: &Call, fact: F, arrived: Timestamp) -> Self {
        Self {
            event: short_digest(&call.id),
            time: call.time,
            arrived,
            caller: call.caller(),
            marks: call.marks(),
            fact,
        }
    }

    /// Another fact of the same event, times and caller.
    pub fn with<G>(&self, fact: G) -> Note<G> {
        Note {
            event: self.event.clone(),
            time: self.time,
            arrived: self.arrived,
            caller: self.caller.clone(),
            marks: Vec::new(),
            fact,
        }
    }

    /// The event's time as CloudTrail gives it.
    pub fn second(&self) -> Second {
        Second::of(self.time)
    }
}

impl CallReport {
    pub fn of<F>(note: &Note<F>, call: &str, subject: impl ToString) -> Self {
        Self {
            time: note.time,
            actor: note.caller.principal.clone(),
            family: note.caller.family,
            call: call.into(),
            subject: subject.to_string(),
            error: None,
        }
    }
}

impl Evidence {
    /// The last calls that came with no pause longer than `gap`.
    pub fn of_last_calls<F: Fact>(notes: &[Note<F>], gap: Duration) -> Self {
        let mut all = Self::new(notes.iter().flat_map(F::calls), Vec::new());
        let mut pairs = all.calls.windows(2);
        let pause = pairs.rposition(|pair| later(pair[0].time, gap) < pair[1].time);
        all.calls.drain(..pause.map_or(0, |before| before + 1));
        all
    }
}

/// Adds notes, oldest first, and drops those of our `own` calls.
pub fn merge<F: Fact>(notes: &mut Vec<Note<F>>, new: &[Note<F>], own: &[String]) {
    for note in new {
        if !notes
            .iter()
            .any(|n| n.event == note.event && n.fact == note.fact)
        {
            notes.push(note.clone());
        }
    }
    notes.retain(|note| !note.marks.iter().any(|mark| own.contains(mark)));
    let by_time = |a: &Note<F>, b: &Note<F>| (a.time, &a.event).cmp(&(b.time, &b.event));
    notes.sort_by(by_time);
    F::fold(notes);
    notes.sort_by(by_time);

    let mut used = BTreeMap::new();
    notes.reverse();
    notes.retain(|note| {
        let (retention, room) = note.fact.retention();
        let used = used.entry(retention).or_insert(0);
        *used += 1;
        *used <= room
    });
    notes.truncate(MOST_NOTES);
    notes.reverse();
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    impl Fact for u8 {
        fn retention(&self) -> (String, usize) {
            ((self % 2).to_string(), 3)
        }
    }

    fn note(fact: u8, arrived: i64) -> Note<u8> {
        Note {
            event: fact.to_string(),
            time: Timestamp::from_second(i64::from(fact / 4)).unwrap(),
            arrived: Timestamp::from_second(arrived).unwrap(),
            caller: Caller {
                principal: String::new(),
                family: crate::Family::Script,
            },
            marks: vec![format!("request {fact}")],
            fact,
        }
    }

    fn noted(facts: &[u8]) -> Vec<Note<u8>> {
        let mut notes = Vec::new();
        for &fact in facts {
            merge(&mut notes, &[note(fact, 0)], &[]);
        }
        notes
    }

    proptest! {
        #[test]
        fn noting_twice_or_in_another_order_gives_the_same_notes(
            (facts, again) in prop::collection::vec(0..30u8, 0..20)
                .prop_flat_map(|facts| (Just(facts.clone()), Just(facts.repeat(2)).prop_shuffle()))
        ) {
            prop_assert_eq!(noted(&facts), noted(&again));
        }
    }

    /// One group of one, whose fold keeps the sum.
    impl Fact for u32 {
        fn retention(&self) -> (String, usize) {
            (String::new(), 1)
        }

        fn fold(notes: &mut Vec<Note<Self>>) {
            let sum = notes.iter().map(|note| note.fact).sum();
            *notes = Vec::from_iter(notes.last().map(|last| last.with(sum)));
        }
    }

    #[test]
    fn a_fold_sees_what_the_shelves_would_drop_but_not_our_own_calls() {
        let new = [16, 4, 8].map(|fact| Note {
            marks: note(fact, 0).marks,
            ..note(fact, 0).with(u32::from(fact))
        });
        let mut notes = Vec::new();
        merge(&mut notes, &new, &["request 8".into()]);
        assert_eq!(notes, [note(16, 0).with(20)]);
    }

    #[test]
    fn a_duplicate_keeps_the_first_arrival_and_our_own_call_is_dropped() {
        let mut notes = vec![note(1, 10)];
        merge(
            &mut notes,
            &[note(1, 99), note(2, 99)],
            &["request 2".into()],
        );
        assert_eq!(notes, [note(1, 10)]);
    }
}
