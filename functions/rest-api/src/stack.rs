//! Asks an API's stack how its latest operation went.

use aftercare_engine::aws::{During, lacks, optional, timestamp};
use aftercare_rest_api_rules::{Memory, Operation, reads};
use aftercare_rules::{Result, Second};

use super::RestApi;

impl RestApi {
    /// `None` if there is no such stack.
    pub(crate) async fn operation(
        &self,
        stack_id: &str,
        memory: &Memory,
    ) -> Result<Option<Operation>> {
        let request = self.stacks.describe_stacks().stack_name(stack_id);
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
            after: None,
            status: status.as_str().into(),
        };
        let is_over = |status: &str| !status.ends_with("_IN_PROGRESS");
        if is_over(&operation.status) || reads::missed_an_ending(memory, operation.began) {
            // Only its events say when it ended, and how the one before did. They come newest first.
            let request = self.stacks.describe_stack_events().stack_name(stack_id);
            let page = request.send().await.during("DescribeStackEvents")?;
            let events = page.stack_events().iter();
            let ended = events
                .filter_map(|event| timestamp(event.timestamp()))
                .max();
            operation.ended =
                is_over(&operation.status).then(|| Second::of(ended.unwrap_or(began)));
            let earlier = page.stack_events().iter().filter(|event| {
                event.physical_resource_id() == Some(stack_id)
                    && timestamp(event.timestamp()) <= Some(began)
            });
            let mut statuses = earlier.filter_map(|event| Some(event.resource_status()?.as_str()));
            operation.after = statuses.find(|status| is_over(status)).map(Into::into);
        }
        Ok(Some(operation))
    }
}
