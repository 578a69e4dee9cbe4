//! Time, taken from the SDK's configuration so that the sandbox can make it virtual.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use aws_smithy_async::rt::sleep::{AsyncSleep, SharedAsyncSleep, default_async_sleep};
use aws_smithy_async::time::SharedTimeSource;
use aws_types::SdkConfig;
use jiff::Timestamp;

use crate::Result;
use crate::aws::During;

#[derive(Debug, Clone)]
pub struct Clock {
    time: SharedTimeSource,
    sleep: Option<SharedAsyncSleep>,
}

impl Clock {
    pub fn of(config: &SdkConfig) -> Self {
        Self {
            time: config.time_source().unwrap_or_default(),
            sleep: config.sleep_impl().or_else(default_async_sleep),
        }
    }

    pub fn now(&self) -> Timestamp {
        Timestamp::try_from(self.time.now()).unwrap_or_default()
    }

    /// How long until `time`; zero if it has passed.
    pub fn until(&self, time: Timestamp) -> Duration {
        Duration::try_from(time.duration_since(self.now())).unwrap_or_default()
    }

    pub async fn sleep(&self, duration: Duration) {
        if let Some(sleep) = self.sleep.as_ref().filter(|_| !duration.is_zero()) {
            sleep.sleep(duration).await;
        }
    }
}

/// `time + duration`, which a timestamp from a damaged event cannot make overflow.
pub fn later(time: Timestamp, duration: Duration) -> Timestamp {
    time.checked_add(duration).unwrap_or(Timestamp::MAX)
}

/// Spaces out calls, since their quotas are shared with the user's own pipeline.
#[derive(Debug)]
pub struct Pacer {
    clock: Clock,
    free_at: RefCell<BTreeMap<&'static str, Timestamp>>,
}

impl Pacer {
    pub fn new(config: &SdkConfig) -> Self {
        Self {
            clock: Clock::of(config),
            free_at: RefCell::default(),
        }
    }

    /// Returns at least `gap` after the last turn at the same quota.
    pub async fn turn(&self, quota: &'static str, gap: Duration) {
        let turn = {
            let mut free_at = self.free_at.borrow_mut();
            let free_at = free_at.entry(quota).or_default();
            let turn = self.clock.now().max(*free_at);
            *free_at = later(turn, gap);
            turn
        };
        self.clock.sleep(self.clock.until(turn)).await;
    }

    /// Makes an SDK call at least `gap` after the last of the same operation.
    pub async fn call<T>(
        &self,
        operation: &'static str,
        gap: Duration,
        call: impl Future<Output: During<T>>,
    ) -> Result<T> {
        self.turn(operation, gap).await;
        call.await.during(operation)
    }
}
