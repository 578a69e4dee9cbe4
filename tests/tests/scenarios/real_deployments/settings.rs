//! A setting or the policy goes only if that was meant.

use aftercare_tests::policy_document;

use super::*;

fn with_types(body: Value, types: &[&str]) -> Value {
    with(body, "binary-media-types", json!(types))
}

#[tokio::test(start_paused = true)]
async fn an_import_that_wipes_a_setting_is_held_whether_or_not_we_looked_before() {
    let endpoint = |key: &str, value| ("endpoint-configuration", json!({key: value}));
    for (key, value) in [
        ("binary-media-types", json!(["image/png"])),
        ("minimum-compression-size", json!(0)),
        ("api-key-source", json!("AUTHORIZER")),
        endpoint("disableExecuteApiEndpoint", json!(true)),
        endpoint("vpcEndpointIds", json!(["vpce-1"])),
    ] {
        for is_seen in [true, false] {
            let shop = Shop::unseen(&with(release("one"), key, value.clone())).await;
            if is_seen {
                shop.rest().await;
            }
            shop.terraform().overwrite(&release("two")).await;
            let summary = shop.assert_held("setting-removed").await;
            assert!(
                !summary.contains("png") && !summary.contains("vpce"),
                "{summary}"
            );
            shop.assert_needs_override("setting-removed").await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_setting_that_a_patch_removes_or_puts_back_holds_nothing() {
    for op in ["remove", "add"] {
        let shop = Shop::of(&with_types(release("one"), &["image/png"])).await;
        if op == "add" {
            shop.terraform().overwrite(&release("two")).await;
        }
        shop.terraform()
            .patch(op, "/binaryMediaTypes/image~1png", "")
            .await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn an_old_setting_patched_back_over_an_import_is_not_published() {
    let shop = Shop::of(&with_types(release("one"), &["image/png"])).await;
    let (terraform, both) = (shop.terraform(), ["image/png", "application/pdf"]);
    terraform
        .overwrite(&with_types(release("one"), &both))
        .await;
    shop.assert_published().await;
    terraform
        .overwrite(&with_types(release("two"), &both))
        .await;
    terraform
        .patch("remove", "/binaryMediaTypes/application~1pdf", "")
        .await;
    shop.assert_held("setting-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn a_removal_before_our_first_look_is_published() {
    let policy = serde_json::from_str(&policy_document(1)).unwrap();
    for (body, op, path) in [
        (with(release("one"), "policy", policy), "replace", "/policy"),
        (
            with_types(release("one"), &["image/png"]),
            "remove",
            "/binaryMediaTypes/image~1png",
        ),
    ] {
        let shop = Shop::unseen(&body).await;
        shop.world.lose_events();
        shop.terraform().patch(op, path, "").await;
        shop.assert_published().await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_wipe_in_the_second_of_a_deployment_is_held_if_its_run_went_on() {
    let shop = Shop::of(&with_types(release("one"), &["image/png"])).await;
    let terraform = shop.terraform();
    shop.next_second().await;
    terraform.deploy("prod").await;
    terraform.overwrite(&release("one")).await;
    wait(1).await;
    terraform.add_model("Order").await;
    shop.assert_held("setting-removed").await;
}

#[tokio::test(start_paused = true)]
async fn an_earlier_removal_does_not_excuse_the_wipe_of_a_setting_that_was_put_back() {
    for (by_import, is_heard) in [(false, true), (false, false), (true, true)] {
        let body = with_types(release("one"), &["image/png"]);
        let shop = Shop::of(&body).await;
        let (terraform, png) = (shop.terraform(), "/binaryMediaTypes/image~1png");
        terraform.patch("remove", png, "").await;
        if by_import {
            wait(5).await;
            terraform.overwrite(&body).await;
        } else {
            wait(1).await;
            terraform.patch("add", png, "").await;
        }
        shop.world.run_for(5).await;
        terraform.overwrite(&release("one")).await;
        if !is_heard {
            shop.world.lose_events();
        }
        shop.assert_held("setting-removed").await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_kept_a_setting_does_not_make_the_providers_patch_a_revert() {
    let shop = Shop::new().await;
    let (terraform, png) = (shop.terraform(), "/binaryMediaTypes/image~1png");
    terraform.patch("add", png, "").await;
    terraform.import("merge", &release("two")).await;
    shop.assert_published().await;
    terraform.overwrite(&release("three")).await;
    terraform.patch("add", png, "").await;
    terraform.deploy("prod").await;
    wait(5).await;
    terraform.overwrite(&release("four")).await;
    terraform.patch("add", png, "").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_patch_just_after_a_merge_that_kept_a_setting_is_no_revert() {
    let shop = Shop::new().await;
    let (terraform, png) = (shop.terraform(), "/binaryMediaTypes/image~1png");
    terraform.overwrite(&release("two")).await;
    wait(20).await;
    terraform.patch("add", png, "").await;
    shop.assert_published().await;
    terraform.import("merge", &release("three")).await;
    terraform.patch("remove", png, "").await;
    shop.assert_published().await;
}

#[tokio::test(start_paused = true)]
async fn a_merge_that_repeats_a_bodys_setting_is_still_seen_to_be_patched_over() {
    let sized = |backend, size| with(release(backend), "minimum-compression-size", json!(size));
    let shop = Shop::of(&release("one")).await;
    let (terraform, path) = (shop.terraform(), "/minimumCompressionSize");
    terraform.overwrite(&sized("one", 10)).await;
    shop.assert_published().await;
    let apply = async |backend| {
        terraform.import("merge", &sized(backend, 20)).await;
        terraform.patch("replace", path, "10").await;
    };
    apply("two").await;
    shop.rest().await;
    shop.published();
    terraform.patch("replace", path, "20").await;
    shop.assert_published().await;
    apply("three").await;
    shop.assert_held("setting-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn a_hotfix_that_a_merge_repeats_is_seen_to_be_patched_over() {
    let sized = |backend, size| with(release(backend), "minimum-compression-size", json!(size));
    let shop = Shop::of(&release("one")).await;
    let (terraform, path) = (shop.terraform(), "/minimumCompressionSize");
    terraform.overwrite(&sized("one", 10)).await;
    shop.assert_published().await;
    shop.script().patch("replace", path, "20").await;
    shop.assert_published().await;
    terraform.import("merge", &sized("two", 20)).await;
    terraform.patch("replace", path, "10").await;
    shop.assert_held("setting-reverted").await;
}

#[tokio::test(start_paused = true)]
async fn what_was_removed_and_set_again_within_a_second_is_not_meant_to_go() {
    let compressed = with(release("one"), "minimum-compression-size", json!(9));
    let cases = [
        (
            compressed,
            "/minimumCompressionSize",
            "7".into(),
            "setting-removed",
        ),
        (guarded(1), "/policy", policy_document(2), "policy-removed"),
    ];
    for (body, path, value, hold) in &cases {
        for (is_seen, pause) in [(true, 5), (true, 0), (false, 5)] {
            if !is_seen && *path != "/policy" {
                continue;
            }
            let shop = Shop::unseen(body).await;
            if is_seen {
                shop.rest().await;
            }
            shop.next_second().await;
            for value in ["", value] {
                shop.script().patch("replace", path, value).await;
            }
            if !is_seen {
                shop.world.run_for(1).await;
            }
            wait(pause).await;
            shop.terraform().overwrite(&release("two")).await;
            shop.assert_held(hold).await;
        }
    }
}

#[tokio::test(start_paused = true)]
async fn a_removal_in_the_second_of_a_set_is_meant_if_no_wipe_can_explain_it() {
    let compressed = with(release("one"), "minimum-compression-size", json!(9));
    let shop = Shop::of(&compressed).await;
    shop.next_second().await;
    shop.terraform().overwrite(&release("one")).await;
    for (by, value) in [(shop.terraform(), "9"), (shop.script(), "")] {
        by.patch("replace", "/minimumCompressionSize", value).await;
    }
    shop.assert_published().await;

    let shop = Shop::of(&guarded(1)).await;
    shop.next_second().await;
    for value in [&policy_document(2), ""] {
        shop.script().patch("replace", "/policy", value).await;
    }
    let late = shop.world.aws.take_events();
    wait(60).await;
    shop.world[API].sweep().await;
    wait(60).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.world.send(late);
    shop.rest().await;
    assert!(shop.is_current("prod"));
}

#[tokio::test(start_paused = true)]
async fn a_look_that_shows_the_policy_after_a_tied_removal_does_not_excuse_a_wipe() {
    let shop = Shop::of(&guarded(1)).await;
    shop.next_second().await;
    for value in ["", &policy_document(2)] {
        shop.script().patch("replace", "/policy", value).await;
    }
    let late = shop.world.aws.take_events();
    wait(2).await;
    shop.world[API].sweep().await;
    wait(3).await;
    shop.terraform().overwrite(&release("two")).await;
    shop.world.send(late);
    shop.assert_held("policy-removed").await;
}
