use aftercare_engine::{Outcome, RepairOptions};
use aftercare_rules::Content;
use aftercare_tests::{AFTERCARE, IOT, World, policy_document, said, wait};

const KEEP: &str = "AFTERCARE_IOT_POLICY_KEEP_VERSIONS";

/// A policy of whose past we know nothing.
async fn fleet(versions: u64, keep: &str) -> World {
    let world = World::default();
    world[IOT].set(KEEP, keep);
    world.user.create_policy("fleet", versions).await;
    world.lose_events();
    wait(600).await;
    world
}

async fn sweep_with_no_events(world: &World) -> Outcome {
    world.lose_events();
    wait(600).await;
    world[IOT].sweep().await.remove(0)
}

#[tokio::test(start_paused = true)]
async fn ten_events_on_a_full_policy_cost_six_calls() {
    let world = fleet(4, "4").await;
    assert!(world.user.update_policy("fleet", 5).await);
    let event = world.aws.take_events().remove(0);
    world.send(vec![event; 10]);
    world.settle().await;
    let calls = world.aws.take_calls();
    assert_eq!(calls.iter().filter(|c| c.caller == AFTERCARE).count(), 6);
}

#[tokio::test(start_paused = true)]
async fn a_default_that_only_a_sweep_saw_is_kept_but_not_for_a_successor() {
    let world = fleet(3, "2").await;
    world.user.set_policy_default("fleet", 2).await;
    let pruned = sweep_with_no_events(&world).await;
    assert!(pruned.summary.contains("more than the 2 versions"));
    assert!(world.user.update_policy("fleet", 4).await);
    sweep_with_no_events(&world).await;
    assert_eq!(world.policy_versions("fleet"), [2, 4]);

    world.user.set_policy_default("fleet", 2).await;
    sweep_with_no_events(&world).await;
    world.user.delete_policy("fleet").await;
    world.user.create_policy("fleet", 5).await;
    sweep_with_no_events(&world).await;
    assert_eq!(world.policy_versions("fleet"), [4, 5]);
}

#[tokio::test(start_paused = true)]
async fn a_default_that_an_event_named_is_let_go_once_a_later_one_was_seen() {
    let world = fleet(3, "4").await;
    world.user.set_policy_default("fleet", 1).await;
    world.settle().await;
    world.user.set_policy_default("fleet", 2).await;
    sweep_with_no_events(&world).await;
    assert!(world.user.update_policy("fleet", 4).await);
    world[IOT].set(KEEP, "2");
    sweep_with_no_events(&world).await;
    assert_eq!(world.policy_versions("fleet"), [2, 4]);
}

#[tokio::test(start_paused = true)]
async fn undo_spares_the_version_that_it_added_and_not_the_one_before() {
    let world = fleet(4, "4").await;
    let draft = world.user.iot.create_policy_version().policy_name("fleet");
    draft
        .policy_document(policy_document(5))
        .send()
        .await
        .unwrap();
    world.undo(&sweep_with_no_events(&world).await).await;
    world[IOT].set(KEEP, "2");
    sweep_with_no_events(&world).await;
    assert_eq!(world.policy_versions("fleet"), [4, 6]);
}

#[tokio::test(start_paused = true)]
async fn other_content_within_two_seconds_of_a_lost_update_does_not_excuse_it() {
    for (seconds, is_lost) in [(2, true), (3, false)] {
        let world = fleet(5, "4").await;
        assert!(!world.user.update_policy("fleet", 6).await);
        wait(seconds).await;
        world.user.delete_policy_version("fleet", 1).await;
        assert!(world.user.update_policy("fleet", 7).await);
        world.settle().await;
        let published = said(&world[IOT].take_published());
        assert_eq!(published.contains(&"attention lost-update".into()), is_lost);
    }
}

#[tokio::test(start_paused = true)]
async fn undo_makes_room_if_it_may_and_says_when_it_fills_the_policy() {
    for (updates, pins, versions, fills) in [
        (0, "", vec![2, 3, 4, 5], false),
        (1, "", vec![2, 3, 4, 5, 6], true),
        (2, "", vec![3, 4, 5, 6, 7], true),
        (2, "2 3 4 5", vec![2, 3, 4, 5, 6], false),
    ] {
        let world = fleet(4, "3").await;
        let pruned = sweep_with_no_events(&world).await;
        for revision in 5..5 + updates {
            assert!(world.user.update_policy("fleet", revision).await);
        }
        world.user.tag_policy("fleet", "aftercare:pin", pins).await;
        let undone = world.undo(&pruned).await.remove(0);
        assert_eq!(world.policy_versions("fleet"), versions);
        assert_eq!(undone.reason == "all-protected", !pins.is_empty());
        assert_eq!(
            undone.next.is_some_and(|next| next.text.contains("fills")),
            fills
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_delivery_is_not_undone_over_a_later_update() {
    let world = fleet(1, "4").await;
    let options = RepairOptions {
        content: Some(Content {
            text: policy_document(2),
            secret: false,
        }),
        ..RepairOptions::default()
    };
    let delivered = world[IOT].engine().repair("fleet", &options).await;
    assert!(world.user.update_policy("fleet", 3).await);
    assert_eq!(
        said(&world.undo(&delivered[0]).await),
        ["attention changed-since"]
    );
}
