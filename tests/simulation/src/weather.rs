//! What goes wrong in one run. Each sort of fault is absent from half the runs, so that the
//! common ones do not drown the rare ones.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{chance, pick};

pub(crate) const LONGER_THAN_A_LEASE: Duration = Duration::from_secs(75);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Mishap {
    CrashBefore,
    CrashAfter,
    Throttle,
    ServerError,
    /// The call takes effect, and its answer is lost.
    Timeout,
    StaleRead,
    /// A call to AWS takes many seconds.
    Slow,
    /// The process freezes for longer than its lease.
    Stall,
}

impl Mishap {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CrashBefore => "crash before",
            Self::CrashAfter => "crash after",
            Self::Throttle => "throttling",
            Self::ServerError => "server error",
            Self::Timeout => "timeout after effect",
            Self::StaleRead => "stale read",
            Self::Slow => "slow call",
            Self::Stall => "lease expiry",
        }
    }
}

#[derive(Default)]
pub(crate) struct Weather {
    /// The chance in a thousand calls.
    calls: Vec<(Mishap, u16)>,
    /// The SDK tries three times, so only a streak of errors gets through to the engine.
    streaks: BTreeMap<&'static str, (Mishap, u8)>,
    /// The chances in a hundred events.
    late: u8,
    doubled: u8,
    lost: u8,
}

impl Weather {
    pub(crate) fn draw() -> Self {
        let calls = [
            (Mishap::CrashBefore, 20),
            (Mishap::CrashAfter, 20),
            (Mishap::Throttle, 20),
            (Mishap::ServerError, 20),
            (Mishap::Timeout, 50),
            (Mishap::StaleRead, 300),
            (Mishap::Slow, 60),
            (Mishap::Stall, 20),
        ];
        let calls = calls.into_iter().filter(|_| fastrand::bool());
        let sometimes = |most| {
            if fastrand::bool() {
                fastrand::u8(..most)
            } else {
                0
            }
        };
        Self {
            calls: calls
                .map(|(mishap, most)| (mishap, fastrand::u16(..most)))
                .collect(),
            streaks: BTreeMap::new(),
            late: sometimes(60),
            doubled: sometimes(50),
            lost: sometimes(30),
        }
    }

    /// What befalls a worker's next call, among the mishaps that `can` befall it.
    pub(crate) fn next(
        &mut self,
        worker: &'static str,
        can: impl Fn(Mishap) -> bool,
    ) -> Option<Mishap> {
        if let Some((mishap, left @ 1..)) = self.streaks.remove(worker) {
            self.streaks.insert(worker, (mishap, left - 1));
            return Some(mishap);
        }
        let mut calls = self.calls.iter();
        let (mishap, _) = *calls.find(|(it, odds)| can(*it) && fastrand::u16(..1000) < *odds)?;
        if matches!(mishap, Mishap::Throttle | Mishap::ServerError) {
            self.streaks.insert(worker, (mishap, pick(&[0, 2, 2, 4])));
        }
        Some(mishap)
    }

    /// How long each delivery of an event takes, and a word for that if it is amiss.
    pub(crate) fn deliveries(&self) -> (Vec<Duration>, Option<&'static str>) {
        let prompt = || Duration::from_secs(pick(&[0, 1, 1, 2, 4]));
        let late = || Duration::from_secs(pick(&[8, 30, 65, 130, 400]));
        if chance(self.lost) {
            (Vec::new(), Some("event lost"))
        } else if chance(self.doubled) {
            (vec![prompt(), late()], Some("event doubled"))
        } else if chance(self.late) {
            (vec![late()], Some("event late"))
        } else {
            (vec![prompt()], None)
        }
    }
}
