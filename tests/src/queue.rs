//! A function's SQS queue and its dead-letter queue.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

const MOST_RECEIVES: usize = 5;
const LONGEST_DELAY: u64 = 900;
const VISIBILITY: Duration = Duration::from_secs(180);

struct Message {
    id: String,
    body: String,
    visible: Instant,
    receives: usize,
}

#[derive(Default)]
pub struct Queue {
    messages: Vec<Message>,
    sent: usize,
    pub(crate) dead: Vec<String>,
}

impl Queue {
    pub fn send(&mut self, body: String, delay: Duration) {
        let seconds = (delay.as_secs_f64().ceil() as u64).min(LONGEST_DELAY);
        self.sent += 1;
        self.messages.push(Message {
            id: self.sent.to_string(),
            body,
            visible: Instant::now() + Duration::from_secs(seconds),
            receives: 0,
        });
    }

    pub fn next_due(&self) -> Option<Instant> {
        self.messages.iter().map(|message| message.visible).min()
    }

    /// The records of the next batch, which stay hidden until they are deleted or time out.
    pub fn receive(&mut self, most: usize) -> Vec<Value> {
        let now = Instant::now();
        let spent = |m: &mut Message| m.visible <= now && m.receives == MOST_RECEIVES;
        let spent = self.messages.extract_if(.., spent);
        self.dead.extend(spent.map(|message| message.body));
        let due = self.messages.iter_mut().filter(|m| m.visible <= now);
        let records = due.take(most).map(|message| {
            message.visible = now + VISIBILITY;
            message.receives += 1;
            json!({"messageId": message.id, "eventSource": "aws:sqs", "body": message.body})
        });
        records.collect()
    }

    /// Deletes the records that the function's answer does not list as failed.
    pub fn acknowledge(&mut self, records: &[Value], answer: &Value) {
        let failures = answer["batchItemFailures"].as_array().unwrap();
        self.messages.retain(|message| {
            failures.iter().any(|f| f["itemIdentifier"] == message.id)
                || !records.iter().any(|r| r["messageId"] == message.id)
        });
    }
}
