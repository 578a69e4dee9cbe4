//! Payloads that are wrong, or not for us.

use aftercare_rules::Status;
use aftercare_tests::{API, IOT, S3, SSM, said};
use serde_json::json;

use crate::NOTHING;
use crate::broken::{Broken, KINDS};

#[tokio::test(start_paused = true)]
async fn a_malformed_message_fails_alone_and_ends_as_a_dead_letter() {
    for kind in KINDS {
        let broken = Broken::new(kind).await;
        broken.function().enqueue("not JSON");
        broken.world.run_for(90).await;
        broken.assert_repaired_once();
        broken.world.settle().await;
        assert_eq!(broken.function().dead_letters(), ["not JSON"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_bad_order_fails_with_an_error_that_names_the_fault() {
    for kind in KINDS {
        let Broken { world, name, .. } = Broken::new(kind).await;
        let foreign = "arn:aws:iot:eu-west-1:444455556666:policy/fleet";
        for (payload, named) in [
            (
                json!({"action": "repair", "resource": name, "overide": []}),
                "overide",
            ),
            (
                json!({"action": "repair", "resource": name, "override": ["all"]}),
                "all",
            ),
            (json!({"action": "mend", "resource": name}), "mend"),
            (
                json!({"action": "repair", "resource": "nowhere"}),
                "nowhere",
            ),
            (json!({"action": "repair", "resource": foreign}), foreign),
        ] {
            let failure = world[kind].invoke(payload).await.unwrap_err();
            assert!(failure.message.contains(named), "{failure}");
        }
        assert_eq!(world.writes(), NOTHING);
    }
}

#[tokio::test(start_paused = true)]
async fn an_arn_names_a_resource_as_well_as_its_name() {
    for (kind, prefix) in [
        (IOT, "arn:aws:iot:eu-west-1:111122223333:policy/"),
        (SSM, "arn:aws:ssm:eu-west-1:111122223333:document/"),
        (API, "arn:aws:apigateway:eu-west-1::/restapis/"),
        (S3, "arn:aws:s3:::"),
    ] {
        let broken = Broken::new(kind).await;
        let arn = format!("{prefix}{}", broken.name.replace('/', "/stages/"));
        let outcomes = broken.function().repair(&arn, &[]).await;
        assert_eq!(broken.statuses(&outcomes), [Status::Repaired], "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn another_services_call_of_the_same_name_is_skipped() {
    let Broken { world, .. } = Broken::new(IOT).await;
    let mut event = world.aws.take_events().pop().unwrap();
    event["detail"]["eventSource"] = "iam.amazonaws.com".into();
    assert_eq!(
        said(&world[IOT].outcomes(event).await),
        ["skipped not-watched"]
    );
    assert_eq!(world.writes(), NOTHING);
}

#[tokio::test(start_paused = true)]
async fn an_http_apis_event_is_skipped() {
    let Broken { world, .. } = Broken::new(API).await;
    let mut event = world.aws.take_events().pop().unwrap();
    event["detail"]["eventName"] = "UpdateIntegration".into();
    event["detail"]["requestParameters"] = json!({"apiId": "a1b2c3d4e5", "integrationId": "x"});
    event["detail"]["responseElements"] = json!({"integrationId": "x"});
    assert_eq!(world[API].outcomes(event).await[0].status, Status::Skipped);
    assert_eq!(world.ledger_writes(), 0);
}
