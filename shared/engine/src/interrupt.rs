//! A person's Ctrl-C, which must not leave a lease behind.

use tokio::sync::watch;

/// Asks a manual repair to stop where it is, say what it has done, and let go of the resource.
#[derive(Debug, Clone, Default)]
pub struct Interrupt(watch::Sender<bool>);

impl Interrupt {
    pub fn raise(&self) {
        self.0.send_replace(true);
    }

    pub fn is_raised(&self) -> bool {
        *self.0.borrow()
    }

    /// `None` if it is raised before the work ends, which is then dropped.
    pub async fn unless_raised<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        let mut raised = self.0.subscribe();
        tokio::select! {
            biased;
            _ = raised.wait_for(|raised| *raised) => None,
            done = work => Some(done),
        }
    }
}
