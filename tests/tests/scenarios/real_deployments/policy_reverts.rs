//! Which import set the policy, and whether a patch reverted it.

use aftercare_tests::policy_document;

use super::*;

#[tokio::test(start_paused = true)]
async fn a_merging_import_that_kept_the_policy_is_never_restored_from() {
    let shop = Shop::with_shown_policies(&release("one")).await;
    let terraform = shop.terraform();
    terraform
        .patch("replace", "/policy", &policy_document(1))
        .await;
    shop.assert_published().await;
    // One apply grants an address, and the next revokes it.
    for (number, policy) in [2, 1, 2, 1].into_iter().enumerate() {
        terraform
            .import("merge", &release(&format!("r{number}")))
            .await;
        terraform
            .patch("replace", "/policy", &policy_document(policy))
            .await;
        shop.assert_published().await;
        assert!(format!("{:?}", shop.served("prod").policy).contains(&format!("r{policy}")));
    }
    assert!(!shop.world.writes().contains(&"UpdateRestApi"));
}

#[tokio::test(start_paused = true)]
async fn a_merging_import_that_set_a_policy_is_restored_unless_its_run_died() {
    for dies in [false, true] {
        let policy = |revision| serde_json::from_str(&policy_document(revision)).unwrap();
        let shop = Shop::with_shown_policies(&with(release("one"), "policy", policy(1))).await;
        let terraform = shop.terraform();
        let orders = terraform.resource("/orders").await;
        terraform
            .import("merge", &with(release("one"), "policy", policy(2)))
            .await;
        terraform
            .patch("replace", "/policy", &policy_document(1))
            .await;
        if dies {
            terraform
                .failing(Fault::Deny, terraform.put_integration(&orders, "two"))
                .await;
        }
        shop.rest().await;
        let served = format!("{:?}", shop.served("prod").policy);
        assert!(
            served.contains(if dies { "r1" } else { "r2" }),
            "{:#?}",
            shop.published()
        );
    }
}

#[tokio::test(start_paused = true)]
async fn another_teams_merge_does_not_publish_what_was_patched_back() {
    let policy = |revision| serde_json::from_str(&policy_document(revision)).unwrap();
    for (key, [old, served, new], path, value, hold) in [
        (
            "policy",
            [1, 4, 2].map(policy),
            "/policy",
            policy_document(3),
            "policy-reverted",
        ),
        (
            "minimum-compression-size",
            [10, 15, 20].map(Value::from),
            "/minimumCompressionSize",
            "10".into(),
            "setting-reverted",
        ),
    ] {
        let shop = Shop::with_shown_policies(&with(release("one"), key, old)).await;
        let terraform = shop.terraform();
        terraform
            .overwrite(&with(release("one"), key, served))
            .await;
        shop.assert_published().await;
        terraform.overwrite(&with(release("two"), key, new)).await;
        terraform.patch("replace", path, &value).await;
        shop.assert_held(hold).await;
        let team = shop.actor("payments", Agent::AwsCli);
        team.import("merge", &body(&[("/pay", "pay")])).await;
        shop.assert_held(hold).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_policy_that_two_merging_applies_in_a_row_revert_is_restored() {
    // In the second case, the first patch shares its second with the second merge.
    for (before_patch, after_patch) in [(0, 5), (1, 0)] {
        let shop = Shop::with_shown_policies(&guarded(1)).await;
        shop.next_second().await;
        for _ in 0..2 {
            shop.terraform().import("merge", &guarded(2)).await;
            wait(before_patch).await;
            shop.terraform()
                .patch("replace", "/policy", &policy_document(1))
                .await;
            wait(after_patch).await;
        }
        shop.rest().await;
        assert!(format!("{:?}", shop.served("prod").policy).contains("r2"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_revert_between_two_merges_of_one_second_is_held_after_a_wipe() {
    let shop = Shop::with_shown_policies(&guarded(1)).await;
    let terraform = shop.terraform();
    terraform.overwrite(&release("one")).await;
    shop.assert_held("policy-removed").await;
    shop.next_second().await;
    for revision in [2, 3] {
        terraform.import("merge", &guarded(revision)).await;
    }
    wait(1).await;
    terraform
        .patch("replace", "/policy", &policy_document(2))
        .await;
    shop.assert_held("policy-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn a_policy_imported_before_a_rollback_stays_held_when_we_restore_it_afterwards() {
    let shop = Shop::with_shown_policies(&guarded(1)).await;
    let terraform = shop.terraform();
    terraform.overwrite(&guarded(2)).await;
    shop.assert_published().await;
    terraform.overwrite(&guarded(3)).await;
    terraform
        .patch("replace", "/policy", &policy_document(2))
        .await;
    wait(5).await;
    shop.script().move_to(&shop.first).await;
    shop.rest().await;
    assert!(shop.world.writes().contains(&"UpdateRestApi"));
    assert!(format!("{:?}", shop.served("prod").policy).contains("r1"));
    shop.assert_held("rolled-back").await;
}

#[tokio::test(start_paused = true)]
async fn an_import_that_shows_no_policy_does_not_prove_that_a_merge_kept_its_own() {
    let body = |revision| {
        let policy = policy_document(revision).parse().unwrap();
        with(release("two"), "policy", policy)
    };
    let shop = Shop::with_shown_policies(&body(1)).await;
    let terraform = shop.terraform();
    shop.next_second().await;
    shop.script().overwrite(&release("two")).await;
    terraform.import("merge", &body(2)).await;
    wait(20).await;
    terraform.import("merge", &body(3)).await;
    (terraform.patch("replace", "/policy", &policy_document(2))).await;
    shop.assert_held("policy-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn a_patch_whose_import_was_never_heard_of_does_not_make_a_bodys_policy_the_owners() {
    let body = |revision| {
        let policy = serde_json::from_str(&policy_document(revision)).unwrap();
        with(release(&format!("r{revision}")), "policy", policy)
    };
    let shop = Shop::with_shown_policies(&body(1)).await;
    let (terraform, stale) = (shop.terraform(), policy_document(2));
    // Within one second, so the merge may have set its policy or kept one.
    shop.next_second().await;
    terraform.overwrite(&release("one")).await;
    terraform.import("merge", &body(2)).await;
    shop.assert_published().await;

    terraform.import("merge", &body(2)).await;
    shop.world.lose_events();
    terraform.patch("replace", "/policy", &stale).await;
    shop.rest().await;
    terraform.import("merge", &body(3)).await;
    terraform.patch("replace", "/policy", &stale).await;
    shop.assert_held("policy-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn a_look_between_a_merge_and_its_patch_does_not_hide_the_next_revert() {
    let shop = Shop::with_shown_policies(&guarded(1)).await;
    shop.world[API].set("AFTERCARE_SETTLE_SECONDS", "3");
    let terraform = shop.terraform();
    for is_first in [true, false] {
        terraform.import("merge", &guarded(2)).await;
        if is_first {
            shop.world.run_for(8).await;
            assert!(shop.is_current("prod"));
        }
        terraform
            .patch("replace", "/policy", &policy_document(1))
            .await;
        wait(25).await;
    }
    shop.rest().await;
    assert!(format!("{:?}", shop.served("prod").policy).contains("r2"));
}

#[tokio::test(start_paused = true)]
async fn a_restore_between_an_import_and_its_patch_does_not_answer_that_import() {
    let shop = Shop::with_shown_policies(&guarded(1)).await;
    let (terraform, old) = (shop.terraform(), policy_document(1));
    terraform.overwrite(&guarded(2)).await;
    terraform.patch("replace", "/policy", &old).await;
    shop.world.run_for(57).await;
    terraform.overwrite(&guarded(3)).await;
    let late = shop.world.aws.take_events();
    (shop.world).fail("GetRestApi", Fault::StaleRead(Duration::from_secs(5)));
    tokio::join!(shop.rest(), async {
        shop.until_we_call("UpdateRestApi").await;
        shop.world.aws.clear_faults();
        wait(2).await;
        terraform.patch("replace", "/policy", &old).await;
        shop.world.send(late);
    });
    assert!(format!("{:?}", shop.served("prod").policy).contains("r3"));
}
