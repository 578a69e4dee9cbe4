//! Large accounts: how many calls and writes the work takes, and that none of it is left out.

use std::time::Duration;

use aftercare_engine::ledger::Item;
use aftercare_rules::Status;
use aftercare_sandbox::{Fault, Quirks};
use aftercare_tests::{AFTERCARE, API, IOT, SSM, World, said, wait};
use serde_json::json;

use crate::NOTHING;
use crate::broken::Broken;

pub(crate) async fn records(world: &World) -> Vec<Item> {
    let mut items = world.ledger_items().await;
    items.retain(|item| item.key.pk.contains("#records#"));
    items
}

#[tokio::test(start_paused = true)]
async fn one_change_takes_30_calls_and_4_more_for_each_stage() {
    for stages in [1, 2, 20, 70] {
        let world = World::default();
        world[API].set("AFTERCARE_REST_API_REPAIR", "*/*");
        let api = world.user.import_api(Some(1)).await;
        for stage in 0..stages {
            world.user.deploy(&api, &format!("s{stage}")).await;
        }
        world.lose_events();
        wait(600).await;
        world.user.add_route(&api, "/v2").await;
        world.aws.set_quirks(Quirks {
            enforce_quotas: true,
            ..Quirks::default()
        });
        world.aws.take_calls();
        world.send(world.aws.take_events());
        while let Some(due) = world[API].next_due() {
            tokio::time::sleep_until(due).await;
            world[API].poll().await;
        }
        // The events of our own writes come one by one.
        for event in world.aws.take_events() {
            assert_eq!(
                said(&world[API].outcomes(event).await),
                ["skipped own-call"]
            );
        }
        let calls = world.aws.take_calls();
        assert!(calls.iter().all(|call| call.error.is_none()));
        assert!(
            calls.len() <= 30 + 4 * stages,
            "{} calls for {stages} stages",
            calls.len()
        );
        assert_eq!(
            said(&world[API].take_published()),
            vec!["repaired stage-behind"; stages]
        );
        assert!(
            (0..stages)
                .all(|stage| world.served(&api, &format!("s{stage}")) == ["GET /v1", "GET /v2"])
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_stage_that_is_switched_off_or_moved_while_others_are_moved_is_left_alone() {
    for is_moved in [false, true] {
        let world = World::default();
        world[API].set("AFTERCARE_REST_API_REPAIR", "*/*");
        let api = world.user.import_api(None).await;
        let mut deployments = Vec::new();
        for stage in ["a", "b", "c", "d", "e", "f"] {
            deployments.push(world.user.deploy(&api, stage).await);
            wait(2).await;
        }
        world.settle().await;
        wait(600).await;
        world.user.add_route(&api, "/v2").await;
        let meanwhile = async {
            while !world.writes().contains(&"UpdateStage") {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            let person = aftercare_tests::User::new(&world.aws, "person");
            match is_moved {
                true => {
                    person
                        .patch_stage(&api, "f", "/deploymentId", &deployments[0])
                        .await
                }
                false => person.scope_api(&format!("{api}/f"), "off").await,
            }
        };
        tokio::join!(world.settle(), meanwhile);
        assert_eq!(world.served(&api, "e"), ["GET /v1", "GET /v2"]);
        let moves = world.aws.writes_by(AFTERCARE);
        let is_left = moves.iter().all(|call| call.params["stageName"] != "f");
        // Both deployments had the same routes, so that move withdrew nothing.
        assert_eq!(is_left, !is_moved);
    }
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_is_too_slow_stops_in_time_and_hands_on_the_rest() {
    let world = World::default();
    let names = Vec::from_iter((0..10).map(|number| format!("p{number}")));
    for name in &names {
        world.user.create_policy(name, 4).await;
    }
    world.lose_events();
    for name in &names {
        world.user.update_policy(name, 5).await;
    }
    world
        .aws
        .set_faults(|_| Some(Fault::StallAfter(Duration::from_secs(5))));
    let events = world.aws.take_events().into_iter().enumerate();
    let records =
        events.map(|(id, event)| json!({"messageId": id.to_string(), "body": event.to_string()}));

    let answer = world[IOT]
        .invoke(json!({"Records": Vec::from_iter(records)}))
        .await;
    assert_eq!(answer.unwrap(), json!({"batchItemFailures": []}));
    assert!(said(&world[IOT].take_logged()).contains(&"waiting out-of-time".into()));
    world.settle().await;
    assert_eq!(world.writes(), ["DeletePolicyVersion"; 10]);
    assert_eq!(
        said(&world[IOT].take_published()),
        ["repaired no-free-slot"; 10]
    );
}

#[tokio::test(start_paused = true)]
async fn a_sweep_of_a_healthy_api_writes_nothing() {
    for policy in [None, Some(1)] {
        let world = World::default();
        let api = world.user.import_api(policy).await;
        world.user.deploy(&api, "prod").await;
        world.settle().await;
        world[API].sweep().await;
        let before = records(&world).await;
        for _ in 0..2 {
            wait(3600).await;
            world[API].sweep().await;
        }
        assert_eq!(records(&world).await, before);
    }
}

#[tokio::test(start_paused = true)]
async fn a_sweep_skips_nothing_when_resources_are_deleted_between_its_stints() {
    let world = World::default();
    for number in 0..120 {
        world.user.create_policy(&format!("p{number:03}"), 1).await;
    }
    assert!(said(&world[IOT].sweep().await).contains(&"waiting sweep-continues".into()));
    for number in 0..30 {
        world.user.delete_policy(&format!("p{number:03}")).await;
    }
    world.lose_events();
    world.settle().await;
    let visited = world[IOT]
        .take_logged()
        .into_iter()
        .filter_map(|outcome| outcome.resource);
    assert!(visited.eq((0..120).map(|number| format!("p{number:03}"))));
}

#[tokio::test(start_paused = true)]
async fn the_record_of_a_deleted_resource_expires_and_no_other() {
    let world = World::default();
    for name in ["gone", "kept"] {
        world.user.create_policy(name, 5).await;
        world.user.create_document(name, "Command").await;
        world.user.update_document(name, 2).await;
        world.user.set_document_default(name, 2).await;
    }
    world.settle().await;
    world.user.delete_policy("gone").await;
    world.user.delete_document("gone").await;
    world.lose_events();
    for kind in [IOT, SSM] {
        world[kind].take_published();
        world[kind].sweep().await;
        assert_eq!(said(&world[kind].take_published()), NOTHING);
        let again = world[kind].sweep().await;
        assert!(
            again
                .iter()
                .all(|outcome| outcome.status == Status::Healthy),
            "{again:?}"
        );
    }
    let records = records(&world).await;
    let expiring = Vec::from_iter(
        records
            .iter()
            .map(|item| (&*item.key.sk, item.expires_at.is_some())),
    );
    assert_eq!(expiring, [("gone", true), ("kept", false)].repeat(2));
}

#[tokio::test(start_paused = true)]
async fn workers_that_meet_at_one_resource_do_not_each_read_it_again() {
    let broken = Broken::new(API).await;
    let (world, api) = (&broken.world, broken.name.trim_end_matches("/prod"));
    world.run_for(5).await;
    for _ in 0..5 {
        world.user.add_route(api, "/v2").await;
        wait(1).await;
        world.user.add_route(api, "/v2").await;
        let [one, other] = <[_; 2]>::try_from(world.aws.take_events()).unwrap();
        tokio::join!(world[API].outcomes(one), world[API].outcomes(other));
    }
    world.aws.take_calls();
    world.settle().await;
    broken.assert_repaired_once();
    let calls = world.aws.calls();
    assert_eq!(
        calls
            .iter()
            .filter(|call| call.operation == "GetResources")
            .count(),
        2
    );
    assert!(calls.len() <= 34, "{}", calls.len());
}
