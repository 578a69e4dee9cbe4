//! Asks a resource's stack how its latest operation went.

use std::cell::OnceCell;

use aftercare_rules::{Operation, Operations, Result, Second};
use aws_sdk_cloudformation::Client;
use aws_sdk_cloudformation::types::StackEvent;
use aws_types::SdkConfig;
use jiff::Timestamp;

use crate::aws::{During, lacks, optional, timestamp};

/// Reads the status of stacks. Most invocations ask none, so its client is made when needed.
pub struct Stacks(SdkConfig, OnceCell<Client>);

impl Stacks {
    pub fn new(config: &SdkConfig) -> Self {
        Self(config.clone(), OnceCell::new())
    }

    /// `None` if there is no such stack.
    pub async fn operation(&self, stack_id: &str, known: &Operations) -> Result<Option<Operation>> {
        let client = self.1.get_or_init(|| Client::new(&self.0));
        let request = client.describe_stacks().stack_name(stack_id);
        let found = optional(
            request.send().await.during("DescribeStacks"),
            "ValidationError",
        )?;
        let Some(stack) = found.as_ref().and_then(|found| found.stacks().first()) else {
            return Ok(None);
        };
        let dates = [
            stack.creation_time(),
            stack.last_updated_time(),
            stack.deletion_time(),
        ];
        let began = dates.into_iter().filter_map(timestamp).max();
        let began = began.ok_or_else(|| lacks("DescribeStacks", "CreationTime"))?;
        let status = stack.stack_status();
        let status = status.ok_or_else(|| lacks("DescribeStacks", "StackStatus"))?;
        let mut operation = Operation {
            began: Second::of(began),
            ended: None,
            previous: None,
            status: status.as_str().into(),
        };
        if is_over(&operation.status) || !known.has(operation.began) {
            // Only its events say when it ended, and how the one before did. They come newest first.
            let request = client.describe_stack_events().stack_name(stack_id);
            let page = request.send().await.during("DescribeStackEvents")?;
            let events = page.stack_events().iter();
            let ended = events
                .filter_map(|event| timestamp(event.timestamp()))
                .max();
            operation.ended =
                is_over(&operation.status).then(|| Second::of(ended.unwrap_or(began)));
            operation.previous = previous(page.stack_events(), stack_id, began).map(Box::new);
        }
        Ok(Some(operation))
    }
}

fn is_over(status: &str) -> bool {
    !status.ends_with("_IN_PROGRESS")
}

/// The last operation that ended by `until`, as far back as these events go.
fn previous(events: &[StackEvent], stack_id: &str, until: Timestamp) -> Option<Operation> {
    let own = events
        .iter()
        .filter(|event| event.physical_resource_id() == Some(stack_id));
    let statuses = own.filter_map(|event| {
        Some((
            timestamp(event.timestamp())?,
            event.resource_status()?.as_str(),
        ))
    });
    let mut earlier = statuses.skip_while(|(at, status)| *at > until || !is_over(status));
    let (ended, status) = earlier.next()?;
    let began = earlier.take_while(|(_, status)| !is_over(status)).last();
    Some(Operation {
        began: Second::of(began.map_or(ended, |(at, _)| at)),
        ended: Some(Second::of(ended)),
        status: status.into(),
        previous: None,
    })
}
