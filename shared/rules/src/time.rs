//! Times, as the rules compare them.

use std::fmt;
use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// How long after a write a read may still show what was there before.
pub const STALE_SECONDS: i64 = 10;

/// A time as CloudTrail gives it: a whole second, up to one second away from the call's effect.
///
/// Any finer time becomes one of these before it is compared with an event's. `<` and `>` say what
/// the two clocks showed; the methods allow for the second by which they can differ.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Second(i64);

impl Second {
    /// Before every event.
    pub const MIN: Self = Self(i64::MIN);
    /// After every event.
    pub const MAX: Self = Self(i64::MAX);

    pub fn of(time: Timestamp) -> Self {
        Self(time.as_second())
    }

    /// `None` for a damaged value that is no date.
    pub fn start(self) -> Option<Timestamp> {
        Timestamp::from_second(self.0).ok()
    }

    /// Whether this may have happened before `other`, or with it.
    pub fn may_precede(self, other: Self) -> bool {
        self <= other + 1
    }

    /// Whether this happened after `other`, beyond doubt.
    pub fn follows(self, other: Self) -> bool {
        !self.may_precede(other)
    }

    /// Whether this is that second or the next.
    pub fn is_at_or_just_after(self, other: Self) -> bool {
        other <= self && self.may_precede(other)
    }

    /// Whether time cannot tell which came first.
    pub fn ties_with(self, other: Self) -> bool {
        self.may_precede(other) && other.may_precede(self)
    }
}

impl Add<i64> for Second {
    type Output = Self;

    fn add(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds))
    }
}

impl Sub<i64> for Second {
    type Output = Self;

    fn sub(self, seconds: i64) -> Self {
        Self(self.0.saturating_sub(seconds))
    }
}

impl Sub for Second {
    type Output = i64;

    fn sub(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Second {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// `time + duration`, which a timestamp from a damaged event cannot make overflow.
pub fn later(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_within_a_second_of_each_other_have_no_order() {
        let at = |time: &str| Second::of(format!("2026-01-05T10:00:{time}Z").parse().unwrap());
        assert_eq!(at("00.999"), at("00"));
        assert!(at("01").ties_with(at("00")) && at("00").ties_with(at("01.9")));
        assert!(at("01").may_precede(at("00")) && !at("01").follows(at("00")));
        assert!(at("02").follows(at("00.9")) && !at("02").ties_with(at("00")));
        assert!(at("00").may_precede(at("59")) && !at("00").ties_with(at("02")));
    }

    #[test]
    fn a_second_is_stored_as_a_number_and_a_damaged_one_cannot_overflow() {
        let damaged: Second = serde_json::from_str(&i64::MAX.to_string()).unwrap();
        assert_eq!((damaged + 1, damaged - Second::MIN), (damaged, i64::MAX));
        assert_eq!(damaged.start(), None);
    }
}
