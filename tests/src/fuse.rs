//! Crashes a function at a chosen call, be it to AWS, the ledger, the queue or the bus.

use std::future::pending;
use std::sync::{Arc, Mutex};

use aftercare_sandbox::Fault;

/// Each call has two points: before its effect and after it. At the chosen point the call hangs,
/// until the function's timeout drops the invocation.
#[derive(Clone, Default)]
pub struct Fuse(Arc<Mutex<Option<usize>>>);

impl Fuse {
    pub(crate) fn light(&self, points: usize) {
        *self.0.lock().unwrap() = Some(points);
    }

    /// Whether the chosen point is still to come.
    pub fn is_burning(&self) -> bool {
        self.0.lock().unwrap().is_some()
    }

    fn blows(&self) -> bool {
        let mut left = self.0.lock().unwrap();
        let blows = *left == Some(0);
        *left = left.and_then(|left| left.checked_sub(1));
        blows
    }

    pub(crate) fn fault(&self) -> Option<Fault> {
        let points = [Fault::HangBefore, Fault::HangAfter];
        points.into_iter().find(|_| self.blows())
    }

    pub(crate) async fn around<T>(&self, call: impl Future<Output = T>) -> T {
        if self.blows() {
            pending::<()>().await;
        }
        let answer = call.await;
        if self.blows() {
            pending::<()>().await;
        }
        answer
    }
}
