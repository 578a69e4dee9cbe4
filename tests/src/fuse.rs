//! Crashes a function at a chosen call, be it to AWS, the ledger, the queue or the bus.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use aftercare_sandbox::Fault;

/// Each call has two points: before its effect and after it. At the chosen point the call hangs,
/// for a while or until the function's timeout drops the invocation.
#[derive(Clone, Default)]
pub struct Fuse {
    points: Arc<Mutex<Option<usize>>>,
    hang: Arc<Mutex<Duration>>,
}

impl Fuse {
    pub(crate) fn light(&self, points: usize, hang: Duration) {
        *self.hang.lock().unwrap() = hang;
        *self.points.lock().unwrap() = Some(points);
    }

    /// Whether the chosen point is still to come.
    pub fn is_burning(&self) -> bool {
        self.points.lock().unwrap().is_some()
    }

    fn blows(&self) -> bool {
        let mut left = self.points.lock().unwrap();
        let blows = *left == Some(0);
        *left = left.and_then(|left| left.checked_sub(1));
        blows
    }

    pub(crate) fn fault(&self) -> Option<Fault> {
        let points = [Fault::HangBefore, Fault::HangAfter];
        points.into_iter().find(|_| self.blows())
    }

    async fn pass(&self) {
        if self.blows() {
            let hang = *self.hang.lock().unwrap();
            tokio::time::sleep(hang).await;
        }
    }

    pub(crate) async fn around<T>(&self, call: impl Future<Output = T>) -> T {
        self.pass().await;
        let answer = call.await;
        self.pass().await;
        answer
    }
}
