//! A function's log, its queue and the event bus.

use std::cell::OnceCell;
use std::io::Write;
use std::time::Duration;

use aftercare_engine::aws::During;
use aftercare_engine::{Delivery, Outbox, Outcome, Resume, SweepCursor};
use aftercare_rules::{Error, Result};
use async_trait::async_trait;
use aws_sdk_eventbridge::types::PutEventsRequestEntry;
use aws_types::SdkConfig;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::notice::notice;
use crate::payload::{resume_message, sweep_message};

/// SQS's limit. A longer wait takes another hop.
const LONGEST_DELAY: i32 = 900;

pub(crate) struct FunctionOutbox {
    aws: SdkConfig,
    queue_url: Option<String>,
    event_bus: Option<String>,
    is_lean: bool,
    // Most invocations need neither client.
    sqs: OnceCell<aws_sdk_sqs::Client>,
    eventbridge: OnceCell<aws_sdk_eventbridge::Client>,
}

impl FunctionOutbox {
    pub(crate) fn new(
        aws: SdkConfig,
        queue_url: Option<String>,
        event_bus: Option<String>,
        is_lean: bool,
    ) -> Self {
        Self {
            aws,
            queue_url,
            event_bus,
            is_lean,
            sqs: OnceCell::new(),
            eventbridge: OnceCell::new(),
        }
    }

    async fn send(&self, body: String, delay: Duration) -> Result<bool> {
        let Some(url) = &self.queue_url else {
            return Ok(false);
        };
        let seconds = i32::try_from(delay.as_millis().div_ceil(1000)).unwrap_or(LONGEST_DELAY);
        let sqs = self.sqs.get_or_init(|| aws_sdk_sqs::Client::new(&self.aws));
        let request = sqs.send_message().queue_url(url).message_body(body);
        request
            .delay_seconds(seconds.min(LONGEST_DELAY))
            .send()
            .await
            .during("SendMessage")?;
        Ok(true)
    }
}

/// The outcome itself, which CloudWatch also reads as a metric. Each dimension value is billed,
/// so the resource is not one.
fn log_line(outcome: &Outcome) -> Value {
    counted(
        json!(outcome),
        "Outcomes",
        &["kind", "status"],
        outcome.time,
    )
}

fn counted(mut line: Value, metric: &str, dimensions: &[&str], time: Timestamp) -> Value {
    line[metric] = 1.into();
    line["_aws"] = json!({
        "Timestamp": time.as_millisecond(),
        "CloudWatchMetrics": [{
            "Namespace": "Aftercare",
            "Dimensions": [dimensions],
            "Metrics": [{"Name": metric, "Unit": "Count"}],
        }],
    });
    line
}

fn print(line: &Value) {
    // A closed log must not stop a repair.
    let _ = writeln!(std::io::stdout().lock(), "{line}");
}

fn detail(outcome: &Outcome) -> Value {
    let mut detail = json!(outcome);
    detail["notice"] = notice(outcome);
    detail
}

#[async_trait(?Send)]
impl Outbox for FunctionOutbox {
    fn log(&self, outcome: &Outcome) {
        print(&match self.is_lean {
            true => json!(outcome),
            false => log_line(outcome),
        });
    }

    fn swept(&self, kind: &str, time: Timestamp) {
        if !self.is_lean {
            print(&counted(json!({"kind": kind}), "Sweeps", &["kind"], time));
        }
    }

    fn all_swept(&self, time: Timestamp) {
        print(&counted(json!({}), "SweepRounds", &[], time));
    }

    async fn publish(&self, outcome: &Outcome) -> Result<Delivery> {
        let Some(bus) = &self.event_bus else {
            return Ok(Delivery::Done);
        };
        let entry = PutEventsRequestEntry::builder()
            .event_bus_name(bus)
            .source("aftercare")
            .detail_type("Aftercare Outcome")
            .detail(detail(outcome).to_string());
        let client = self
            .eventbridge
            .get_or_init(|| aws_sdk_eventbridge::Client::new(&self.aws));
        let answer = client
            .put_events()
            .entries(entry.build())
            .send()
            .await
            .during("PutEvents")?;
        // PutEvents succeeds even when it has dropped the entry.
        match answer
            .entries()
            .iter()
            .find(|entry| entry.error_code.is_some())
        {
            None => Ok(Delivery::Done),
            Some(dropped) => Err(Error::Aws {
                operation: "PutEvents",
                code: dropped.error_code().unwrap_or_default().into(),
                message: dropped.error_message().unwrap_or_default().into(),
                refused: true,
            }),
        }
    }

    async fn resume(&self, resume: &Resume, delay: Duration) -> Result<bool> {
        self.send(resume_message(resume), delay).await
    }

    async fn carry_on(&self, cursor: &SweepCursor) -> Result<bool> {
        self.send(sweep_message(cursor), Duration::ZERO).await
    }
}

#[cfg(test)]
mod tests {
    use aftercare_engine::{Trigger, TriggerType};
    use aftercare_rules::reason::CONTENT_DIFFERS;
    use aftercare_rules::{AccountRegion, Status};

    use super::*;

    #[test]
    fn a_log_line_is_the_outcome_and_a_metric_with_every_dimension() {
        let place = AccountRegion::new("111122223333", "us-east-1");
        let trigger = Trigger::of(TriggerType::Sweep);
        let outcome = Outcome::new(
            &place,
            "iot-policy",
            Some("a\nb"),
            trigger,
            jiff::Timestamp::UNIX_EPOCH,
        );
        let line = log_line(&outcome.says(Status::WouldRepair, CONTENT_DIFFERS, ""));
        assert_eq!(
            line["_aws"]["CloudWatchMetrics"][0]["Dimensions"],
            json!([["kind", "status"]])
        );
        assert_eq!(
            (&line["kind"], &line["status"]),
            (&json!("iot-policy"), &json!("would-repair"))
        );
        assert!(!line.to_string().contains('\n'));
    }
}
