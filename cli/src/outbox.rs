//! The CLI has no queue and no event bus.

use std::cell::Cell;
use std::time::Duration;

use aftercare_engine::{Delivery, Outbox, Outcome, Resume, SweepCursor};
use aftercare_rules::Result;
use async_trait::async_trait;

pub(crate) struct CliOutbox {
    delivery: Delivery,
    wait: Cell<Option<Duration>>,
}

impl CliOutbox {
    pub(crate) fn new(delivery: Delivery) -> Self {
        Self {
            delivery,
            wait: Cell::new(None),
        }
    }

    /// How soon the last run asked to be repeated.
    pub(crate) fn take_wait(&self) -> Option<Duration> {
        self.wait.take()
    }
}

#[async_trait(?Send)]
impl Outbox for CliOutbox {
    fn log(&self, _: &Outcome) {}

    async fn publish(&self, _: &Outcome) -> Result<Delivery> {
        Ok(self.delivery)
    }

    async fn resume(&self, _: &Resume, delay: Duration) -> Result<bool> {
        self.wait.set(Some(delay));
        // No message is on its way, and a function that believed so would not send its own.
        Ok(false)
    }

    async fn carry_on(&self, _: &SweepCursor) -> Result<bool> {
        Ok(false)
    }
}
