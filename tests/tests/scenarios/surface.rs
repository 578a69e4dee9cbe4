//! Each payload's answer and the template's meaning, pinned as snapshots.
//!
//! To accept a deliberate change, run the tests with `INSTA_UPDATE=always` and review the diff.

use aftercare_tests::{IOT, number_ids, wait};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::broken::{Broken, KINDS};

/// A function with a broken resource, and a transcript of its invocations.
struct Invoker {
    broken: Broken,
    transcript: String,
}

impl Invoker {
    async fn new(kind: &'static str) -> Self {
        fastrand::seed(1);
        Self {
            broken: Broken::new(kind).await,
            transcript: String::new(),
        }
    }

    async fn send(&mut self, payload: Value) -> Value {
        self.send_as(&payload.to_string(), payload).await
    }

    async fn send_as(&mut self, title: &str, payload: Value) -> Value {
        let answer = self.broken.function().invoke(payload).await;
        let answer = answer.unwrap_or_else(
            |failure| json!({"errorType": failure.error_type, "errorMessage": failure.message}),
        );
        self.transcript += &format!("> {title}\n{answer:#}\n\n");
        wait(600).await;
        answer
    }

    fn pin(&self, name: &str) {
        insta::assert_snapshot!(name, number_ids(&self.transcript), "transcript");
    }
}

#[tokio::test(start_paused = true)]
async fn each_action_of_each_kind_is_pinned() {
    for kind in KINDS {
        let mut function = Invoker::new(kind).await;
        let name = function.broken.name.clone();
        let action = |action: &str| json!({"action": action, "resource": name});
        wait(600).await;
        function.send(action("check")).await;
        let repaired = &function.send(action("repair")).await["outcomes"][0];
        assert_eq!(repaired["status"], "repaired", "{repaired}");
        function.send(action("pause")).await;
        (function.send(json!({"action": "undo", "id": repaired["id"]}))).await;
        function.send(action("resume")).await;
        function.send(json!({"action": "sweep"})).await;
        function.pin(kind);
    }
}

#[tokio::test(start_paused = true)]
async fn the_answer_to_each_kinds_event_is_pinned() {
    for kind in KINDS {
        let mut function = Invoker::new(kind).await;
        let event = function.broken.world.aws.take_events().pop().unwrap();
        let title = format!("an event of {}", event["detail"]["eventName"]);
        function.send_as(&title, event).await;
        function.pin(&format!("{kind}-event"));
    }
}

#[tokio::test(start_paused = true)]
async fn batches_options_and_errors_are_pinned() {
    let mut function = Invoker::new(IOT).await;
    let record = |id, body| json!({"messageId": id, "eventSource": "aws:sqs", "body": body});
    let check = r#"{"action": "check", "resource": "fleet"}"#;
    for payload in [
        json!({"Records": [record("good", check), record("bad", "not JSON")]}),
        json!({"action": "pause"}),
        json!({"action": "resume"}),
        json!({"action": "repair", "resource": "fleet", "override": ["lost-update"]}),
        json!({"action": "repair", "resource": "absent"}),
        json!({"action": "repair", "resource": "fleet", "content": "{}"}),
        json!({"action": "mend"}),
    ] {
        function.send(payload).await;
    }
    function.pin("other-payloads");
}

/// A changed logical id makes an upgrade replace the resource. Comments, the order of keys and
/// YAML's styles change no line.
#[test]
fn the_templates_meaning_is_pinned() {
    let text = include_str!("../../../infra/template.yaml");
    let mut template: Value = serde_saphyr::from_str(text).unwrap();
    template.sort_all_objects();
    let digest = |value: &Value| hex::encode(&Sha256::digest(value.to_string())[..6]);
    let mut lines = Vec::new();
    for (section, content) in template.as_object().unwrap() {
        if !["Parameters", "Conditions", "Resources", "Outputs"].contains(&section.as_str()) {
            lines.push(format!("{section} {}", digest(content)));
            continue;
        }
        for (id, entry) in content.as_object().unwrap() {
            let sort = entry["Type"].as_str().unwrap_or("-");
            lines.push(format!("{section} {id} {sort} {}", digest(entry)));
        }
    }
    insta::assert_snapshot!("template", lines.join("\n"));
}
