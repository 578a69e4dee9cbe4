//! What the notes say about an API as a whole.

use std::time::Duration;

use aftercare_core::Note;
use jiff::Timestamp;

use super::Context;
use crate::event::Fact;
use crate::model::Memory;

/// Calls this close together are one run of a tool, however short the settle time is set.
const SHORTEST_BURST_GAP: Duration = Duration::from_secs(60);

pub(crate) struct History<'a> {
    /// Somebody else's latest successful change.
    pub(crate) last_change: Option<&'a Note<Fact>>,
    /// The second of our own last write of the policy.
    pub(crate) policy_written: Option<i64>,
    /// A change in the latest burst that failed and was not repeated with success.
    pub(crate) failure: Option<&'a Note<Fact>>,
    /// While the API is not quiet: since and until when.
    pub(crate) settling: Option<(Timestamp, Timestamp)>,
}

impl<'a> History<'a> {
    pub(crate) fn of(context: &Context<'a>, memory: &Memory) -> Self {
        let notes = context.notes;
        let is_activity = |note: &&Note<Fact>| {
            !matches!(note.fact, Fact::Created { .. } | Fact::StageTouched { .. })
        };
        let last_heard = notes
            .iter()
            .filter(is_activity)
            .map(|note| note.arrived)
            .max();
        let last_heard = last_heard.max(memory.disturbed);
        Self {
            last_change: notes
                .iter()
                .rfind(|note| matches!(note.fact, Fact::Changed { .. })),
            policy_written: memory.policy_write.as_ref().map(|write| write.second),
            failure: failure(notes, context.settings.settle.max(SHORTEST_BURST_GAP)),
            settling: last_heard.and_then(|since| Some((since, context.settling(since)?))),
        }
    }

    /// The second that a stage's deployment must come after.
    pub(crate) fn last_write(&self) -> Option<i64> {
        self.changed_at().max(self.policy_written)
    }

    pub(crate) fn changed_at(&self) -> Option<i64> {
        self.last_change.map(Note::second)
    }
}

fn failure(notes: &[Note<Fact>], gap: Duration) -> Option<&Note<Fact>> {
    let calls = notes.iter().rev();
    let calls =
        calls.filter(|note| matches!(note.fact, Fact::Changed { .. } | Fact::ChangeFailed { .. }));
    let mut next = None;
    let mut burst = calls.take_while(|note| {
        next.replace(note.time)
            .is_none_or(|next| next <= aftercare_core::later(note.time, gap))
    });
    burst.find(|failed| {
        let Fact::ChangeFailed { target, .. } = &failed.fact else {
            return false;
        };
        let repeat = Fact::Changed {
            target: target.clone(),
        };
        !notes
            .iter()
            .any(|note| note.fact == repeat && note.time >= failed.time)
    })
}
