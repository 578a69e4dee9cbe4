//! `versions`, `rollback`, `undo` and approval.

use aftercare_engine::RepairOptions;

use super::*;

async fn roll_back(shop: &Shop, to: &str) -> Vec<String> {
    said(
        &shop[ALIAS]
            .engine()
            .rollback(LIVE, to, &RepairOptions::default())
            .await,
    )
}

#[tokio::test(start_paused = true)]
async fn an_undo_goes_back_and_holds_and_can_be_undone() {
    let shop = Shop::new().await;
    let repair = shop.deliver(1).await;
    let undo = shop.undo(&repair).await;
    assert_eq!(
        (said(&undo), shop.live()),
        (vec!["repaired undo".into()], 1)
    );
    assert_eq!(said(&shop.undo(&repair).await), ["healthy in-order"]);
    shop[ALIAS].sweep().await;
    assert_eq!(shop.stands().await, "attention rolled-back");

    assert_eq!(said(&shop.undo(&undo[0]).await), ["repaired undo"]);
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("healthy in-order".into(), 2)
    );
}

#[tokio::test(start_paused = true)]
async fn an_undo_leaves_a_later_move_alone_and_cannot_go_to_a_deleted_version() {
    let shop = Shop::new().await;
    let (first, second) = (shop.deliver(1).await, shop.deliver(2).await);
    assert_eq!(said(&shop.undo(&first).await), ["attention changed-since"]);
    shop.user.delete_function(NAME, Some(2)).await;
    assert_eq!(
        shop.undo(&second).await[0].summary,
        "Version 2 has been deleted."
    );
    assert_eq!(shop.live(), 3);
}

#[tokio::test(start_paused = true)]
async fn versions_lists_every_page_and_rollback_goes_to_any_of_them() {
    let shop = Shop::new().await;
    for revision in 1..60 {
        shop.user.update_code(NAME, revision).await;
        shop.user.publish(NAME).await;
    }
    shop.user.move_alias(NAME, "live", 60, None).await;
    shop.outcomes().await;
    shop.deliver(60).await;
    let engine = shop[ALIAS].engine();
    let versions = engine.versions("orders:live").await.unwrap();
    let last = versions.last().unwrap();
    assert_eq!((versions.len(), last.in_force), (61, true));
    assert_eq!(last.note.as_deref(), Some("Published by Aftercare"));
    assert!(
        engine
            .versions(NAME)
            .await
            .unwrap_err()
            .to_string()
            .ends_with("[live, next]")
    );

    assert_eq!(
        (roll_back(&shop, "7").await, shop.live()),
        (vec!["repaired rollback".into()], 7)
    );
    assert_eq!(roll_back(&shop, "62").await, ["failed bad-input"]);
    assert_eq!(shop.stands().await, "attention rolled-back");
}

#[tokio::test(start_paused = true)]
async fn a_rollback_to_the_version_in_force_holds_a_change_that_is_waiting() {
    let shop = Shop::new().await;
    assert_eq!(roll_back(&shop, "1").await, ["healthy in-order"]);
    shop.user.update_code(NAME, 1).await;
    shop.run_for(10).await;
    let kept = shop[ALIAS]
        .engine()
        .rollback(LIVE, "1", &RepairOptions::default())
        .await;
    assert!(
        kept[0]
            .summary
            .ends_with("Kept alias live on version 1, and held what it lacks.")
    );
    assert_eq!(roll_back(&shop, "1").await, ["healthy in-order"]);
    assert_eq!(said(&shop.undo(&kept[0]).await), ["healthy in-order"]);
    assert_eq!(
        (shop.stands().await, shop.live()),
        ("attention rolled-back".into(), 1)
    );
}

#[tokio::test(start_paused = true)]
async fn an_approval_covers_only_the_function_as_it_was_shown() {
    let shop = Shop::tagged(&[]).await;
    shop.user.update_code(NAME, 1).await;
    shop.outcomes().await;
    let engine = shop[ALIAS].engine();
    for (changes, answer) in [
        (true, "attention plan-changed"),
        (false, "repaired alias-behind"),
    ] {
        let mut order = RepairOptions {
            preview: true,
            ..RepairOptions::default()
        };
        let plan = engine.repair(LIVE, &order).await.remove(0);
        assert!(
            plan.change
                .as_ref()
                .unwrap()
                .after
                .ends_with("\ncode: as in $LATEST\n")
        );
        if changes {
            shop.user.update_code(NAME, 2).await;
            shop.outcomes().await;
        }
        (order.preview, order.approved) = (false, Some(plan.plan().to_vec()));
        assert_eq!(said(&engine.repair(LIVE, &order).await)[0], answer);
    }
}

#[tokio::test(start_paused = true)]
async fn a_name_that_is_no_functions_is_refused() {
    let shop = Shop::new().await;
    for name in [
        "",
        "a b",
        "orders/live/x",
        "444455556666:function:orders",
        "orders/",
    ] {
        assert_eq!(
            said(&shop[ALIAS].engine().check(name).await),
            ["failed bad-input"],
            "{name}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_hold_keeps_the_parts_and_the_calls_behind_it() {
    let shop = Shop::new().await;
    shop.user.update_code(NAME, 1).await;
    wait(2).await;
    shop.user.move_alias(NAME, "live", 99, None).await;
    let hold = shop.held("change-failed").await;
    let evidence = shop.ledger.evidence(&hold.id).await.unwrap();
    let calls = evidence.calls.iter();
    let calls = calls.map(|it| (&*it.call, &*it.subject, it.error.as_deref()));
    let told = [
        ("UpdateFunctionCode", "", None),
        ("UpdateAlias", "live", Some("ResourceNotFound")),
    ];
    assert_eq!(
        (Vec::from_iter(calls), evidence.parts.clone()),
        (told.into(), vec!["code".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn a_refused_publish_holds_no_alias_once_the_version_exists() {
    let shop = Shop::tagged(&[("aftercare", "repair"), ("aftercare:alias", "live next")]).await;
    shop.quirk(|it| it.code_storage_is_full = true);
    shop.user.update_code(NAME, 1).await;
    assert_eq!(shop.stands().await, "attention deploy-refused");
    shop.quirk(|_| ());
    shop[ALIAS].repair(LIVE, &[]).await;
    shop[ALIAS].sweep().await;
    assert_eq!((shop.live(), shop.alias_version(NAME, "next")), (2, 2));
}

#[tokio::test(start_paused = true)]
async fn a_refused_move_holds_only_its_own_alias() {
    let shop = Shop::tagged(&[("aftercare", "repair"), ("aftercare:alias", "live next")]).await;
    let mut moves = 0;
    shop.aws.set_faults(move |call| {
        moves += usize::from(call.operation == "UpdateAlias");
        (call.operation == "UpdateAlias" && moves == 1).then_some(Fault::BadRequest)
    });
    shop.user.update_code(NAME, 1).await;
    assert_eq!(shop.stands().await, "attention deploy-refused");
    assert_eq!((shop.live(), shop.alias_version(NAME, "next")), (1, 2));
}

#[tokio::test(start_paused = true)]
async fn a_suggested_command_keeps_the_overrides_that_were_given() {
    let shop = Shop::new().await;
    shop.undo(&shop.deliver(1).await).await;
    shop.person().set_variables(NAME, &[]).await;
    shop.outcomes().await;
    let held = shop[ALIAS]
        .repair(LIVE, &["rolled-back"])
        .await
        .pop()
        .unwrap();
    let command = held.next.unwrap().command.unwrap();
    let both = "--override rolled-back --override setting-removed";
    assert!(command.contains(both), "{command}");
}
