//! Secrets stay unshown, and a purge takes all of what it names and nothing else.

use super::*;

async fn ledger_has(world: &World, text: &str) -> bool {
    let items = world.ledger_items().await;
    items.iter().any(|item| item.body.contains(text))
}

async fn purge(world: &World, outcome: &Outcome) -> Vec<String> {
    let entry = world.ledger.entry(&outcome.id).await.unwrap();
    let purged = world[&outcome.kind].engine().purge(&entry).await.unwrap();
    purged.also_in.into_iter().collect()
}

#[tokio::test(start_paused = true)]
async fn once_a_resource_has_had_secret_content_no_diff_or_copy_of_it_is_shown_unasked() {
    let world = World::default();
    world.user.create_policy("fleet", 5).await;
    world.settle().await;
    let earlier = world[IOT].take_published().remove(0);
    let is_secret = async |outcome: &Outcome| {
        let entry = world.ledger.entry(&outcome.id).await.unwrap();
        world.ledger.is_secret(&entry).await.unwrap()
    };
    assert!(!is_secret(&earlier).await);

    let (engine, options) = (
        world[IOT].engine(),
        with_content(&policy_document(77), true),
    );
    let delivered = engine.repair("fleet", &options).await.remove(0);
    assert!(is_secret(&delivered).await && is_secret(&earlier).await);
    for show_secrets in [false, true] {
        let options = RepairOptions {
            preview: true,
            show_secrets,
            ..RepairOptions::default()
        };
        let undo = engine.undo(&delivered.id, &options).await;
        for plan in [undo, engine.rollback("fleet", "1", &options).await] {
            assert_eq!(plan[0].change.as_ref().unwrap().secret, !show_secrets);
        }
    }

    world.fail("SetDefaultPolicyVersion", Fault::Deny);
    let failure = world.undo(&delivered).await.remove(0).summary;
    assert!(failure.contains("AccessDenied") && failure.contains("may quote a secret"));
    assert!(!ledger_has(&world, "not authorized").await);
}

#[tokio::test(start_paused = true)]
async fn a_purge_takes_the_policy_out_of_an_apis_notes_too() {
    let world = World::default();
    let api = world.user.import_api(None).await;
    world.user.put_api(&api, "/v1", Some(4242)).await;
    world.run_for(600).await;
    let options = with_content(&policy_document(2), false);
    let delivered = world[API].engine().repair(&api, &options).await;
    assert!(ledger_has(&world, "r4242").await);
    assert_eq!(purge(&world, &delivered[0]).await, NOTHING);
    assert!(!ledger_has(&world, "r4242").await);
    assert!(said(&world[API].check(&api).await)[0].starts_with("healthy"));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_left_of_what_two_workers_copied_at_once() {
    for (kind, content) in [(IOT, "r1"), (S3, "backup")] {
        let world = World::default();
        world.user.create_policy("fleet", 5).await;
        world.user.create_bucket("fleet").await;
        world.user.replicate("fleet", &["backup"]).await;
        world.lose_events();
        let (one, other, options) = (
            world[kind].engine(),
            world[kind].engine(),
            RepairOptions::default(),
        );
        tokio::join!(
            one.repair("fleet", &options),
            other.repair("fleet", &options)
        );
        let journal = world.ledger.history(Default::default(), |_| true).await;
        assert!(ledger_has(&world, content).await);
        assert_eq!(purge(&world, &journal.unwrap()[0].outcome).await, NOTHING);
        assert!(!ledger_has(&world, content).await, "{kind}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_purge_never_takes_the_copy_that_another_repair_is_making() {
    for head_start in 0..12 {
        let world = World::default();
        for name in ["fleet", "twin"] {
            world.user.create_policy(name, 5).await;
        }
        let first = world[IOT].repair("fleet", &[]).await.remove(0);
        // The purge starts at the other's copy, give or take some ledger calls.
        let purging = async {
            let is_copying =
                || {
                    world.aws.calls().iter().any(|call| {
                        (call.operation, &*call.resource) == ("GetPolicyVersion", "twin")
                    })
                };
            while !is_copying() {
                tokio::time::sleep(std::time::Duration::from_millis(1)).await;
            }
            for _ in 0..head_start {
                tokio::task::yield_now().await;
            }
            purge(&world, &first).await
        };
        let (second, _) = tokio::join!(world[IOT].repair("twin", &[]), purging);
        assert_eq!(said(&world.undo(&second[0]).await), ["repaired undo"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_purge_names_the_outcomes_that_still_hold_the_same_content() {
    let world = World::default();
    for name in ["fleet", "twin"] {
        world.user.create_policy(name, 5).await;
    }
    let pruned = world[IOT].sweep().await;
    assert_eq!(purge(&world, &pruned[0]).await, [pruned[1].id.clone()]);
    assert_eq!(purge(&world, &pruned[1]).await, NOTHING);
    assert!(!ledger_has(&world, "r1").await);
}
