//! Holds on a redeployment that would change the API's resource policy.

use aftercare_sandbox::{ImportPolicy, Quirks};
use aftercare_tests::{API, World, policy_document, said, wait};

use super::{REDEPLOYMENT, Shop};
use crate::NOTHING;

#[tokio::test(start_paused = true)]
async fn an_import_that_wipes_the_policy_is_never_published_without_an_override() {
    for import_policy in [
        ImportPolicy::Plain,
        ImportPolicy::Escaped,
        ImportPolicy::Masked,
        ImportPolicy::Absent,
    ] {
        let shop = Shop::new(Some(1)).await;
        shop.world.aws.set_quirks(Quirks {
            import_policy,
            ..Quirks::default()
        });
        shop.put("/v2", None).await;
        shop.assert_held("policy-removed").await;
        shop.put("/v3", None).await;
        shop.world.settle().await;
        assert_eq!(shop.world.writes(), NOTHING);
        shop.lift("policy-removed").await;
        shop.assert_serves("/v3");
    }
}

#[tokio::test(start_paused = true)]
async fn a_wipe_is_held_even_if_we_first_look_after_it() {
    let shop = Shop::with_a_shown_policy().await;
    shop.put("/v2", None).await;
    shop.assert_held("policy-removed").await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_was_put_back_or_explicitly_removed_holds_nothing() {
    for patch in [policy_document(1), String::new()] {
        let shop = Shop::new(Some(1)).await;
        if !patch.is_empty() {
            shop.put("/v2", None).await;
        }
        shop.world
            .user
            .patch_api(&shop.api, "/policy", &patch)
            .await;
        shop.world.settle().await;
        let published = shop.world[API].take_published();
        assert_eq!(shop.world.writes(), REDEPLOYMENT, "{published:#?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_overwrite_that_leaves_no_policy_is_held_unless_a_sweep_saw_the_api_before() {
    for swept in [false, true] {
        let shop = Shop::unseen(None).await;
        shop.world.lose_events();
        if swept {
            shop.world[API].sweep().await;
            wait(10).await;
        }
        shop.put("/v1", None).await;
        shop.world
            .user
            .patch_api(&shop.api, "/minimumCompressionSize", "5")
            .await;
        if !swept {
            shop.assert_held("no-baseline").await;
            shop.lift("no-baseline").await;
        }
        shop.world.settle().await;
        assert_eq!(shop.world.writes(), REDEPLOYMENT);
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_patched_back_after_an_import_is_not_deployed() {
    let shop = Shop::with_a_shown_policy().await;
    shop.world.settle().await;
    shop.put("/v2", Some(2)).await;
    shop.world
        .user
        .patch_api(&shop.api, "/policy", &policy_document(1))
        .await;
    shop.assert_held("policy-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn a_first_import_whose_event_masks_the_policy_is_no_baseline() {
    let world = World::default();
    world[API].set("AFTERCARE_REST_API_REPAIR", "*/prod");
    world.aws.set_quirks(Quirks {
        import_policy: ImportPolicy::Masked,
        ..Quirks::default()
    });
    let api = world.user.import_api(Some(1)).await;
    world.user.deploy(&api, "prod").await;
    wait(5).await;
    world.user.put_api(&api, "/v2", None).await;
    world.settle().await;
    assert_eq!(world.writes(), NOTHING);
    let published = said(&world[API].take_published());
    assert_eq!(published, ["attention no-baseline"]);
}
