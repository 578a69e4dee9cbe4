//! What events have told us about one resource.
//!
//! Events come late, doubled and in any order. Notes are a set, trimmed to the newest on each
//! shelf, so noting twice or in another order gives the same notes.

use std::collections::BTreeMap;
use std::fmt::Debug;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Call;
use crate::text::short_digest;

/// Keeps a record well under DynamoDB's item limit, however many shelves a kind makes.
const MOST_NOTES: usize = 500;

/// Something that an event says happened.
pub trait Fact: Debug + Clone + PartialEq + Serialize + DeserializeOwned {
    /// Which facts this one competes with for room, and how many of those are kept.
    fn shelf(&self) -> (String, usize);
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note<F> {
    /// Shared by the notes of one event.
    pub event: String,
    pub time: Timestamp,
    /// When the event first reached us. Waiting is counted from here.
    pub arrived: Timestamp,
    pub caller: String,
    pub(crate) marks: Vec<String>,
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

    /// The event's time as CloudTrail gives it.
    pub fn second(&self) -> i64 {
        self.time.as_second()
    }
}

/// Adds notes, oldest first, and drops those of our `own` calls.
pub(crate) fn merge<F: Fact>(notes: &mut Vec<Note<F>>, new: &[Note<F>], own: &[String]) {
    for note in new {
        if !notes
            .iter()
            .any(|n| n.event == note.event && n.fact == note.fact)
        {
            notes.push(note.clone());
        }
    }
    notes.retain(|note| !note.marks.iter().any(|mark| own.contains(mark)));
    notes.sort_by(|a, b| (a.time, &a.event).cmp(&(b.time, &b.event)));

    let mut used = BTreeMap::new();
    notes.reverse();
    notes.retain(|note| {
        let (shelf, room) = note.fact.shelf();
        let used = used.entry(shelf).or_insert(0);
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
        fn shelf(&self) -> (String, usize) {
            ((self % 2).to_string(), 3)
        }
    }

    fn note(fact: u8, arrived: i64) -> Note<u8> {
        Note {
            event: fact.to_string(),
            time: Timestamp::from_second(i64::from(fact / 4)).unwrap(),
            arrived: Timestamp::from_second(arrived).unwrap(),
            caller: String::new(),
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
