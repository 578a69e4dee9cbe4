use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use aftercare_sandbox::{Agent, Sandbox};
use serde_json::Value;

/// The records of eight calls to IoT, and then one to S3.
async fn records(agent: Agent) -> Vec<Value> {
    let aws = Sandbox::new();
    let config = aws.config_as("alice", agent);
    let iot = aws_sdk_iot::Client::new(&config);
    for _ in 0..8 {
        let delete = iot.delete_policy().policy_name("fleet");
        delete.send().await.unwrap_err();
    }
    let create = aws_sdk_s3::Client::new(&config).create_bucket();
    create.bucket("orders").send().await.unwrap();
    let events = aws.take_events().into_iter();
    events.map(|mut event| event["detail"].take()).collect()
}

fn distinct<'a>(records: &'a [Value], pointer: &str) -> BTreeSet<&'a str> {
    let values = records[..8].iter().filter_map(|it| it.pointer(pointer));
    values.filter_map(Value::as_str).collect()
}

#[tokio::test(start_paused = true)]
async fn each_agent_has_its_user_agent_which_s3_wraps_in_brackets() {
    for (agent, mark, varies) in [
        (Agent::Terraform, " terraform-provider-aws/", false),
        (Agent::Pulumi, " Pulumi-Aws/", false),
        (Agent::CloudFormation, "cloudformation.amazonaws.com", false),
        (Agent::Console, "AWS Internal", true),
        (Agent::AwsCli, " md/command#iot.delete-policy", true),
        (Agent::Boto3, "Boto3/", true),
    ] {
        let records = records(agent).await;
        let seen = distinct(&records, "/userAgent");
        assert!(seen.iter().any(|text| text.contains(mark)), "{seen:?}");
        assert_eq!(seen.len() > 1, varies, "{seen:?}");
        let in_s3 = records[8]["userAgent"].as_str().unwrap();
        assert!(in_s3.starts_with('[') && in_s3.ends_with(']'), "{in_s3}");
        assert_eq!(distinct(&records, "/userIdentity/arn").len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn the_console_changes_its_key_and_cloudformation_has_none() {
    const KEY: &str = "/userIdentity/accessKeyId";
    let console = records(Agent::Console).await;
    assert_eq!(distinct(&console, KEY).len(), 8);
    assert_eq!(console[0]["sessionCredentialFromConsole"], "true");
    let stack = records(Agent::CloudFormation).await;
    assert_eq!(distinct(&stack, KEY).len(), 0);
    assert_eq!(
        stack[0]["userIdentity"]["invokedBy"],
        "cloudformation.amazonaws.com"
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_has_aws_s_date_whatever_the_callers_clock_says() {
    let aws = Sandbox::new();
    let config = aws.config_with_skew("laptop", -30);
    assert_eq!(
        config.time_source().unwrap().now() + Duration::from_secs(30),
        SystemTime::UNIX_EPOCH + aws.now().as_duration().unsigned_abs()
    );
    let get = aws_sdk_iot::Client::new(&config).get_policy();
    let error = get.policy_name("fleet").send().await.unwrap_err();
    assert_eq!(
        error.raw_response().unwrap().headers().get("date"),
        Some("Mon, 05 Jan 2026 10:00:00 GMT")
    );
}
