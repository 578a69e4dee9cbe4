//! One invocation: from a payload to its answer.

use aftercare_engine::ledger::Term;
use aftercare_engine::{Outcome, Reconciler, RepairOptions};
use aftercare_rules::text::quoted;
use aftercare_rules::{Error, Status};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::payload::{self, Action, Message, QueueRecord};

/// Lambda refuses an answer over 6 MB. Every outcome is in the log all the same.
const MOST_OUTCOMES: usize = 5000;

/// Why an invocation failed.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// Lambda's `errorType`: `BadPayload`, `BadSetting` or `RepairFailed`.
    pub error_type: &'static str,
    pub message: String,
}

impl Failure {
    fn bad_payload(error: Error) -> Self {
        Self {
            error_type: "BadPayload",
            message: error.to_string(),
        }
    }

    fn among(outcomes: &[Outcome]) -> Option<Self> {
        let failed = outcomes
            .iter()
            .filter(|outcome| outcome.status == Status::Failed);
        let lines = failed.take(10).map(|outcome| match &outcome.resource {
            Some(resource) => format!(
                "{resource}: {}",
                outcome.summary,
                resource = quoted(resource)
            ),
            None => outcome.summary.clone(),
        });
        let message = lines.collect::<Vec<_>>().join("; ");
        (!message.is_empty()).then_some(Self {
            error_type: "RepairFailed",
            message,
        })
    }
}

/// Answers any payload. What is not begun by `deadline` is handed on.
pub async fn handle(
    engine: &dyn Reconciler,
    mut payload: Value,
    deadline: Timestamp,
) -> Result<Value, Failure> {
    engine.stop_at(deadline);
    if let Some(batch) = payload::batch(&mut payload) {
        let failed = handle_batch(engine, &batch.map_err(Failure::bad_payload)?).await;
        let failed: Vec<_> = failed
            .iter()
            .map(|id| json!({"itemIdentifier": id}))
            .collect();
        return Ok(json!({"batchItemFailures": failed}));
    }
    let mut outcomes = match Message::parse(payload).map_err(Failure::bad_payload)? {
        Message::Event(call) => {
            let groups = engine.events(&[*call]).await;
            groups
                .into_iter()
                .flat_map(|(_, outcomes)| outcomes)
                .collect()
        }
        // A failure among the outcomes must not cost the invoker the others, or the cursor.
        Message::Action(Action::Sweep(sweep)) if sweep.paged => {
            let (outcomes, from) = engine.sweep_part(sweep.from).await;
            return Ok(json!({"outcomes": outcomes, "from": from}));
        }
        Message::Action(action) => act(engine, action).await,
    };
    if let Some(failure) = Failure::among(&outcomes) {
        return Err(failure);
    }
    if outcomes.len() > MOST_OUTCOMES {
        outcomes.retain(|outcome| outcome.status != Status::Healthy);
        outcomes.drain(..outcomes.len().saturating_sub(MOST_OUTCOMES));
    }
    Ok(json!({"outcomes": outcomes}))
}

/// Returns the ids of the messages that failed.
async fn handle_batch(engine: &dyn Reconciler, records: &[QueueRecord]) -> Vec<String> {
    let mut failed = Vec::new();
    let (mut calls, mut call_ids, mut actions) = (Vec::new(), Vec::new(), Vec::new());
    for record in records {
        let id = &record.message_id;
        match record.message() {
            Ok(Message::Event(call)) => {
                calls.push(*call);
                call_ids.push(id);
            }
            Ok(Message::Action(action)) => actions.push((id, action)),
            Err(error) => {
                tracing::error!(message_id = id, %error, "a message is malformed");
                failed.push(id.clone());
            }
        }
    }
    // Events go first, so that a resume message in the same batch decides on all of them.
    for (positions, outcomes) in engine.events(&calls).await {
        if needs_retry(&outcomes) {
            failed.extend(
                positions
                    .iter()
                    .filter_map(|&at| call_ids.get(at).copied())
                    .cloned(),
            );
        }
    }
    actions.sort_by_key(|(_, action)| matches!(action, Action::Sweep(_)));
    for (id, action) in actions {
        if needs_retry(&act(engine, action).await) {
            failed.push(id.clone());
        }
    }
    failed
}

fn needs_retry(outcomes: &[Outcome]) -> bool {
    let mut outcomes = outcomes.iter();
    outcomes.any(|outcome| outcome.status == Status::Failed && !outcome.is_left_to_sweeps)
}

async fn act(engine: &dyn Reconciler, action: Action) -> Vec<Outcome> {
    match action {
        Action::Check(check) => engine.check(&check.resource).await,
        Action::Repair(repair) => {
            let options = RepairOptions {
                overrides: repair.overrides.unwrap_or_default(),
                ..RepairOptions::default()
            };
            engine.repair(&repair.resource, &options).await
        }
        Action::Undo(undo) => engine.undo(undo.id.trim(), &RepairOptions::default()).await,
        Action::Pause(reach) => {
            engine
                .pause(reach.resource.as_deref(), &Term::default())
                .await
        }
        Action::LiftPause(reach) => engine.lift_pause(reach.resource.as_deref()).await,
        Action::Resume(resume) => engine.resume(*resume).await,
        Action::Sweep(sweep) => engine.sweep(sweep.from).await,
    }
}
