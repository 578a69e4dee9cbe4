//! What a function can be sent.

use aftercare_engine::{Resume, SweepCursor};
use aftercare_rules::{Call, Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const EXAMPLE: &str = r#"{"action": "check", "resource": "NAME"}"#;

#[derive(Debug)]
pub(crate) enum Message {
    Event(Box<Call>),
    Action(Action),
}

#[derive(Debug)]
pub(crate) enum Action {
    Check(Check),
    Repair(Repair),
    Undo(Undo),
    Pause(Reach),
    LiftPause(Reach),
    Sweep(Sweep),
    /// Sent only by the function to itself.
    Resume(Box<Resume>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    pub(crate) resource: String,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repair {
    pub(crate) resource: String,
    #[serde(rename = "override")]
    pub(crate) overrides: Option<Vec<String>>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Undo {
    pub(crate) id: String,
}

/// With no resource, the function's whole kind.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reach {
    pub(crate) resource: Option<String>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sweep {
    pub(crate) from: Option<SweepCursor>,
    /// The invoker carries it on, so as to see all of it.
    #[serde(default)]
    pub(crate) paged: bool,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct QueueRecord {
    pub(crate) message_id: String,
    #[serde(default)]
    body: Value,
}

impl QueueRecord {
    pub(crate) fn message(&self) -> Result<Message> {
        let body = self.body.as_str().unwrap_or_default();
        let body = serde_json::from_str(body.trim_start_matches('\u{feff}'));
        Message::parse(
            body.map_err(|error| Error::Input(format!("the message is not JSON: {error}")))?,
        )
    }
}

/// The records of an SQS batch, or `None` for any other payload.
pub(crate) fn batch(payload: &mut Value) -> Option<Result<Vec<QueueRecord>>> {
    let records = payload.get_mut("Records")?.take();
    Some(fields(records, "`Records` is not an SQS batch"))
}

impl Message {
    pub(crate) fn parse(payload: Value) -> Result<Self> {
        let Value::Object(mut object) = payload else {
            return Err(Error::Input(format!(
                "the payload is not a JSON object; send one like {EXAMPLE}"
            )));
        };
        let Some(action) = object.remove("action") else {
            if object.contains_key("detail") || object.contains_key("eventName") {
                return Ok(Self::Event(Box::new(Call::parse(object.into())?)));
            }
            let names: Vec<_> = object.keys().take(10).collect();
            return Err(Error::Input(format!(
                "the payload has no `action` and is no CloudTrail event (its fields are {names:?}); send one like {EXAMPLE}"
            )));
        };
        let rest = Value::from(object);
        let action = match action.as_str() {
            Some("check") => Action::Check(fields(rest, "bad check payload")?),
            Some("repair") => Action::Repair(fields(rest, "bad repair payload")?),
            Some("sweep") => Action::Sweep(fields(rest, "bad sweep payload")?),
            Some("undo") => Action::Undo(fields(rest, "bad undo payload")?),
            Some("pause") => Action::Pause(fields(rest, "bad pause payload")?),
            // The function's own messages have the same action, and must never lift a pause.
            Some("resume") if rest.get("since").is_some() => {
                Action::Resume(fields(rest, "bad resume message")?)
            }
            Some("resume") => Action::LiftPause(fields(rest, "bad resume payload")?),
            _ => {
                return Err(Error::Input(format!(
                    "unknown action {action}; use check, repair, undo, pause, resume or sweep"
                )));
            }
        };
        Ok(Self::Action(action))
    }
}

fn fields<T: DeserializeOwned>(value: Value, what: &str) -> Result<T> {
    serde_path_to_error::deserialize(value)
        .map_err(|error| Error::Input(format!("{what}: {error}")))
}

/// The body of the message that has a function look at a resource again.
pub fn resume_message(resume: &Resume) -> String {
    let mut message = json!(resume);
    message["action"] = "resume".into();
    message.to_string()
}

/// The body of the message that has a function carry on its sweep.
pub fn sweep_message(cursor: &SweepCursor) -> String {
    json!({"action": "sweep", "from": cursor}).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_names_the_field_or_action_at_fault() {
        for (payload, named) in [
            (
                json!({"action": "repair", "resource": "a", "overide": []}),
                "overide",
            ),
            (
                json!({"action": "repair", "resource": "a", "override": "canary"}),
                "override",
            ),
            (
                json!({"action": "repair", "resource": "a", "content": "{}"}),
                "content",
            ),
            (
                json!({"action": "check", "resource": "a", "override": []}),
                "override",
            ),
            (json!({"action": "check"}), "resource"),
            (json!({"action": "sweep", "resource": "a"}), "resource"),
            (json!({"action": "undo"}), "id"),
            (json!({"action": "resume", "resorce": "a"}), "resorce"),
            (json!({"action": "fix"}), "fix"),
            (json!({"acton": "sweep"}), "acton"),
            (
                json!({"detail": {"eventSource": "iot.amazonaws.com"}}),
                "eventName",
            ),
        ] {
            let error = Message::parse(payload).unwrap_err().to_string();
            assert!(error.contains(named), "{error}");
        }
    }
}
