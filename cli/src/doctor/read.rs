//! What doctor reads. The stack's parts are found by their fixed names.

use aftercare_engine::aws::{During, optional};
use aftercare_rules::{Manifest, Result};
use aws_config::SdkConfig;
use aws_sdk_sqs::types::QueueAttributeName::{ApproximateNumberOfMessages, QueueArn};

use super::function::{Installed, Mapping, Queue, Rule};
use super::notify::{HUB_RULE, NOTIFY_RULE, Notifications};
use super::trail::{Trail, records_writes};
use crate::session::Session;

const NOT_FOUND: &str = "ResourceNotFound";

/// The trails that cover this region, whether they are at home here, elsewhere or in the organisation.
pub(super) async fn trails(aws: &SdkConfig) -> Result<Vec<Trail>> {
    let client = aws_sdk_cloudtrail::Client::new(aws);
    let listed = client
        .describe_trails()
        .include_shadow_trails(true)
        .send()
        .await;
    let (mut trails, mut unread) = (Vec::new(), None);
    for trail in listed.during("DescribeTrails")?.trail_list() {
        let arn = trail.trail_arn().unwrap_or_default();
        let read = async {
            let status = client
                .get_trail_status()
                .name(arn)
                .send()
                .await
                .during("GetTrailStatus")?;
            let selected = client
                .get_event_selectors()
                .trail_name(arn)
                .send()
                .await
                .during("GetEventSelectors")?;
            Ok(Trail {
                arn: arn.into(),
                home_region: trail.home_region().unwrap_or_default().into(),
                is_logging: status.is_logging == Some(true),
                records_writes: records_writes(
                    selected.event_selectors(),
                    selected.advanced_event_selectors(),
                ),
            })
        };
        match read.await {
            Ok(trail) if trail.is_logging && trail.records_writes => return Ok(vec![trail]),
            Ok(trail) => trails.push(trail),
            // One trail that we may not read does not matter if another one does the job.
            Err(error) => unread = Some(error),
        }
    }
    unread.map_or(Ok(trails), Err)
}

/// `None` if the function does not exist.
pub(super) async fn function(
    session: &Session,
    kind: &Manifest,
    name: &str,
) -> Result<Option<Installed>> {
    let lambda = aws_sdk_lambda::Client::new(&session.aws);
    let found = lambda
        .get_function_configuration()
        .function_name(name)
        .send()
        .await;
    let Some(function) = optional(found.during("GetFunctionConfiguration"), NOT_FOUND)? else {
        return Ok(None);
    };
    let mappings = lambda
        .list_event_source_mappings()
        .function_name(name)
        .send()
        .await;
    let mappings = mappings
        .during("ListEventSourceMappings")?
        .event_source_mappings;
    let mappings = mappings.into_iter().flatten().map(|mapping| Mapping {
        enabled: !mapping
            .state()
            .is_some_and(|state| state.starts_with("Disabl")),
        reports_failures: !mapping.function_response_types().is_empty(),
        uuid: mapping.uuid.unwrap_or_default(),
        source: mapping.event_source_arn.unwrap_or_default(),
    });
    let sqs = aws_sdk_sqs::Client::new(&session.aws);
    let events = aws_sdk_eventbridge::Client::new(&session.aws);
    Ok(Some(Installed {
        name: name.into(),
        variables: function
            .environment
            .and_then(|environment| environment.variables)
            .unwrap_or_default(),
        queue: queue(&sqs, name).await?,
        dead_letters: queue(&sqs, &format!("{name}-dead-letters")).await?,
        event_rule: rule(&events, name, None).await?,
        sweep_rule: rule(&events, &format!("{name}-sweep"), None).await?,
        mappings: mappings.collect(),
        last_sweep: session
            .ledger
            .sweep_status(kind.name)
            .await?
            .and_then(|sweep| sweep.finished),
        has_older_format: session
            .ledger
            .has_older_functions(Some(kind.name), session.clock.now())
            .await?,
    }))
}

/// `None` if there is no such queue.
pub(crate) async fn queue_url(sqs: &aws_sdk_sqs::Client, name: &str) -> Result<Option<String>> {
    let found = sqs.get_queue_url().queue_name(name).send().await;
    // Its error code differs between SQS's two protocols.
    if found.as_ref().is_err_and(|error| {
        error
            .as_service_error()
            .is_some_and(|e| e.is_queue_does_not_exist())
    }) {
        return Ok(None);
    }
    Ok(found.during("GetQueueUrl")?.queue_url)
}

async fn queue(sqs: &aws_sdk_sqs::Client, name: &str) -> Result<Option<Queue>> {
    let Some(url) = queue_url(sqs, name).await? else {
        return Ok(None);
    };
    let request = sqs.get_queue_attributes().queue_url(url);
    let request = request
        .attribute_names(QueueArn)
        .attribute_names(ApproximateNumberOfMessages);
    let mut attributes = request
        .send()
        .await
        .during("GetQueueAttributes")?
        .attributes
        .unwrap_or_default();
    Ok(Some(Queue {
        arn: attributes.remove(&QueueArn).unwrap_or_default(),
        messages: attributes
            .get(&ApproximateNumberOfMessages)
            .and_then(|n| n.parse().ok())
            .unwrap_or(0),
    }))
}

pub(super) async fn notifications(aws: &SdkConfig, bus: &str) -> Result<Notifications> {
    let events = aws_sdk_eventbridge::Client::new(aws);
    let to_topic = rule(&events, NOTIFY_RULE, Some(bus)).await?;
    let mut arns = Vec::new();
    let targets = to_topic.iter().flat_map(|rule| &rule.targets);
    for topic in targets.filter(|target| target.contains(":sns:")) {
        let request = aws_sdk_sns::Client::new(aws).list_subscriptions_by_topic();
        let pages = request.topic_arn(topic).into_paginator().items().send();
        let listed = pages
            .try_collect()
            .await
            .during("ListSubscriptionsByTopic")?;
        arns.extend(listed.into_iter().filter_map(|it| it.subscription_arn));
    }
    // In place of its ARN, any other says "PendingConfirmation" or "Deleted".
    let confirmed = arns.iter().filter(|arn| arn.starts_with("arn:")).count();
    Ok(Notifications {
        bus: bus.into(),
        to_topic,
        to_hub: rule(&events, HUB_RULE, Some(bus)).await?,
        confirmed,
        unconfirmed: arns.iter().filter(|arn| arn.starts_with("Pending")).count(),
    })
}

async fn rule(
    events: &aws_sdk_eventbridge::Client,
    name: &str,
    bus: Option<&str>,
) -> Result<Option<Rule>> {
    let found = events
        .describe_rule()
        .set_event_bus_name(bus.map(Into::into))
        .name(name)
        .send()
        .await
        .during("DescribeRule");
    let Some(rule) = optional(found, NOT_FOUND)? else {
        return Ok(None);
    };
    let targets = events
        .list_targets_by_rule()
        .set_event_bus_name(bus.map(Into::into))
        .rule(name)
        .send()
        .await
        .during("ListTargetsByRule")?
        .targets;
    Ok(Some(Rule {
        enabled: rule
            .state()
            .is_some_and(|state| state.as_str().starts_with("ENABLED")),
        when: rule
            .event_pattern
            .filter(|pattern| !pattern.is_empty())
            .or(rule.schedule_expression)
            .unwrap_or_default(),
        targets: targets
            .into_iter()
            .flatten()
            .map(|target| target.arn)
            .collect(),
    }))
}
