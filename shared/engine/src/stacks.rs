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
            let statuses = statuses(page.stack_events(), stack_id);
            // The next operation may have begun since the stack was read.
            let mut own = statuses.iter().filter(|(at, _)| *at > began);
            let end = own.rfind(|(_, status)| *status == operation.status);
            let newest = page
                .stack_events()
                .first()
                .and_then(|it| timestamp(it.timestamp()));
            let ended = end.map(|(at, _)| *at).or(newest).unwrap_or(began);
            operation.ended = is_over(&operation.status).then(|| Second::of(ended));
            operation.previous = previous(&statuses, began).map(Box::new);
        }
        Ok(Some(operation))
    }
}

fn is_over(status: &str) -> bool {
    !status.ends_with("_IN_PROGRESS")
}

/// The stack's own, without those of its resources.
fn statuses<'e>(events: &'e [StackEvent], stack_id: &str) -> Vec<(Timestamp, &'e str)> {
    let own = events
        .iter()
        .filter(|event| event.physical_resource_id() == Some(stack_id));
    let dated = |event: &'e StackEvent| {
        Some((
            timestamp(event.timestamp())?,
            event.resource_status()?.as_str(),
        ))
    };
    own.filter_map(dated).collect()
}

/// The last operation that ended by `until`, as far back as these statuses go.
fn previous(statuses: &[(Timestamp, &str)], until: Timestamp) -> Option<Operation> {
    let statuses = statuses.iter().copied();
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
