use aftercare_sandbox::Sandbox;
use aws_sdk_cloudformation::Client;

use crate::{refusal, wait};

#[tokio::test(start_paused = true)]
async fn a_stack_shows_its_latest_status_and_when_that_operation_began() {
    let aws = Sandbox::new();
    let client = Client::new(&aws.config("alice"));
    let describe = |name: &str| client.describe_stacks().stack_name(name).send();
    assert_eq!(refusal(describe("shop").await), "400 ValidationError");

    let id = aws.set_stack_status("shop", "CREATE_IN_PROGRESS");
    let created = describe("shop").await.unwrap();
    assert_eq!(created.stacks()[0].last_updated_time(), None);
    wait(60).await;
    aws.set_stack_status("shop", "UPDATE_IN_PROGRESS");
    let began = aws.now().as_second();
    wait(60).await;
    aws.set_stack_status("shop", "UPDATE_ROLLBACK_IN_PROGRESS");
    let stack = describe(&id).await.unwrap().stacks()[0].clone();
    assert_eq!(stack.last_updated_time().unwrap().secs(), began);
    assert_eq!(
        stack.stack_status().unwrap().as_str(),
        "UPDATE_ROLLBACK_IN_PROGRESS"
    );

    aws.set_stack_status("shop", "DELETE_COMPLETE");
    assert_eq!(refusal(describe("shop").await), "400 ValidationError");
    describe(&id).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_stacks_events_come_newest_first_in_pages() {
    let aws = Sandbox::new();
    for status in ["UPDATE_IN_PROGRESS", "UPDATE_COMPLETE"].repeat(60) {
        aws.set_stack_status("shop", status);
        wait(1).await;
    }
    let list = Client::new(&aws.config("alice")).describe_stack_events();
    let pages = list.stack_name("shop").into_paginator().send();
    let pages = pages.try_collect().await.unwrap();
    let events = Vec::from_iter(pages.iter().flat_map(|page| page.stack_events()));
    assert_eq!((pages.len(), events.len()), (2, 120));
    assert!(events.is_sorted_by(|a, b| a.timestamp() > b.timestamp()));
    assert_eq!(events[0].physical_resource_id(), events[0].stack_id());
}

#[tokio::test(start_paused = true)]
async fn an_api_joins_a_stack_with_no_event() {
    let aws = Sandbox::new();
    let create = aws_sdk_apigateway::Client::new(&aws.config("alice")).create_rest_api();
    let api = create.name("shop").send().await.unwrap().id.unwrap();
    aws.take_events();
    assert!(aws.put_api_in_stack(&api, "shop"));
    let state = aws.state();
    let tag = &state.apis[&api].tags["aws:cloudformation:stack-id"];
    assert_eq!((tag, aws.take_events()), (&state.stacks["shop"].id, vec![]));
}
