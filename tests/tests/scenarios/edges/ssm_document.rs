use std::time::Duration;

use aftercare_sandbox::Fault;
use aftercare_tests::{SSM, World, said, wait};
use serde_json::{Value, json};

const TIME: &str = "/detail/eventTime";

/// What comes of an update to version 2, once `edit` has had its event and then a rollback's.
async fn outcome(edit: impl Fn(&mut Vec<Value>, &dyn Fn(i64) -> Value)) -> Vec<String> {
    let world = World::default();
    world[SSM].set("AFTERCARE_SSM_DOCUMENT_REPAIR", "*");
    world.user.create_document("patch", "Command").await;
    world.lose_events();
    wait(600).await;
    assert!(world.user.update_document("patch", 2).await);
    world.user.set_document_default("patch", 1).await;
    let second = world.aws.now().as_second();
    let mut events = world.aws.take_events();
    edit(&mut events, &|offset| {
        json!(jiff::Timestamp::from_second(second + offset).unwrap())
    });
    world.send(events);
    world.settle().await;
    said(&world[SSM].take_published())
}

#[tokio::test(start_paused = true)]
async fn an_event_announces_a_version_only_with_its_hash_and_from_the_second_before() {
    const HASH: &str = "/detail/responseElements/documentDescription/hash";
    for (offset, hash, answer) in [
        (-1, None, "repaired default-behind"),
        (-2, None, "attention unannounced-version"),
        (0, Some("a predecessor's"), "attention unannounced-version"),
    ] {
        let said = outcome(|events, time| {
            events.truncate(1);
            *events[0].pointer_mut(TIME).unwrap() = time(offset);
            if let Some(hash) = hash {
                *events[0].pointer_mut(HASH).unwrap() = hash.into();
            }
        });
        assert_eq!(said.await, [answer], "{offset}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_rollback_stands_though_the_updates_event_is_stamped_a_second_after_it() {
    let said = outcome(|events, time| *events[0].pointer_mut(TIME).unwrap() = time(1));
    assert_eq!(said.await, ["attention rolled-back"]);
}

#[tokio::test(start_paused = true)]
async fn an_undo_or_a_rollback_whose_read_lags_a_version_that_we_have_seen_writes_nothing() {
    let world = World::default();
    world[SSM].set("AFTERCARE_SSM_DOCUMENT_REPAIR", "*");
    world.user.create_document("patch", "Command").await;
    assert!(world.user.update_document("patch", 2).await);
    world.settle().await;
    let repaired = world[SSM].take_published().remove(0);
    wait(600).await;

    assert!(world.user.update_document("patch", 3).await);
    world.user.set_document_default("patch", 3).await;
    world.run_for(1).await;
    world.fail("DescribeDocument", Fault::StaleRead(Duration::from_secs(4)));
    let undone = said(&world.undo(&repaired).await);
    assert_eq!(undone, ["attention changed-since"]);
    let (engine, options) = (world[SSM].engine(), Default::default());
    let rolled_back = engine.rollback("patch", "1", &options).await;
    assert_eq!(said(&rolled_back), ["attention changed-since"]);
    assert_eq!(world.default_version("patch"), 3);
}
