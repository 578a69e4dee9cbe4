//! `--wait`: looking again while the functions, or AWS, may still put something right.

use std::collections::BTreeSet;
use std::time::Duration;

use aftercare_engine::Outcome;
use aftercare_rules::reason::{ENCRYPTED, OTHER_ACCOUNT, RESOURCE_GONE, TWO_OWNERS};
use aftercare_rules::{Status, later, whole};

use super::Checked;
use super::batch::Batch;
use crate::output::{Exit, Progress};

const POLL: Duration = Duration::from_secs(5);
/// With no function to wait for, only AWS can be late, in showing a change.
const LAG: Duration = Duration::from_secs(15);

impl Checked {
    pub(crate) async fn wait(&mut self) {
        let mut sessions = self.batches.iter().filter_map(|it| it.session.as_ref());
        let Some((span, clock)) = self
            .options
            .wait
            .zip(sessions.next().map(|it| it.clock.clone()))
        else {
            return;
        };
        let began = clock.now();
        let spinner = Progress::new("Waiting", 0);
        let mut ends = Vec::new();
        for batch in &self.batches {
            let patience = if batch.has_a_function().await {
                span
            } else {
                span.min(LAG)
            };
            ends.push(later(began, patience));
        }
        loop {
            let batches = self
                .batches
                .iter_mut()
                .zip(&ends)
                .filter(|(_, end)| clock.now() < **end);
            let due = batches.map(|(batch, _)| (batch.unsettled(), batch));
            let due = Vec::from_iter(due.filter(|(names, _)| !names.is_empty()));
            if due.is_empty() {
                return;
            }
            clock.sleep(POLL.min(clock.until(later(began, span)))).await;
            for (names, batch) in due {
                let is_due = |name: &str| names.contains(whole(name));
                batch
                    .check(&self.options, &spinner, |it| is_due(&it.0.name))
                    .await;
            }
        }
    }
}

impl Batch {
    /// A kind that is switched off has never swept.
    async fn has_a_function(&self) -> bool {
        let Some(session) = self.session.as_ref().filter(|it| it.has_table()) else {
            return false;
        };
        !matches!(
            session.ledger.sweep_status(self.kind.manifest.name).await,
            Ok(None)
        )
    }

    fn unsettled(&self) -> BTreeSet<String> {
        let settings = self.settings.iter();
        let settings = settings.filter(|(_, (outcomes, _))| outcomes.iter().any(may_change));
        settings
            .map(|(declared, _)| whole(&declared.name).into())
            .collect()
    }
}

/// A finding that has a date is one that a function has opened, and so has had its say on.
fn may_change(outcome: &Outcome) -> bool {
    let is_the_states = [ENCRYPTED, OTHER_ACCOUNT, RESOURCE_GONE, TWO_OWNERS]
        .iter()
        .any(|it| outcome.reason == *it);
    Exit::after(std::slice::from_ref(outcome)) == Exit::WorkLeft
        && (outcome.status == Status::Waiting || outcome.since.is_none() && !is_the_states)
}
