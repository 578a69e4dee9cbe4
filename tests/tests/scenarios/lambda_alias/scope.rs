//! Which aliases are judged, and which of those are repaired.

use super::*;

#[tokio::test(start_paused = true)]
async fn a_check_does_not_wait_for_the_opt_in_of_a_pinned_alias() {
    let shop = Shop::tagged(&[]).await;
    shop.user.update_code(NAME, 1).await;
    shop.run_for(5).await;
    assert_eq!(said(&shop[ALIAS].check(LIVE).await), ["healthy pinned"]);
}

#[tokio::test(start_paused = true)]
async fn the_functions_tag_opts_no_alias_in_by_itself_and_every_alias_out() {
    for (tags, list) in [
        ([("aftercare", "repair"), ("lambda:createdBy", "SAM")], ""),
        ([("aftercare", "report"), ("team", "shop")], LIVE),
    ] {
        let shop = Shop::tagged(&tags).await;
        shop[ALIAS].set("AFTERCARE_LAMBDA_ALIAS_REPAIR", list);
        shop.user.update_code(NAME, 1).await;
        assert_eq!(shop.stands().await, "would-repair alias-behind");
    }
}

#[tokio::test(start_paused = true)]
async fn a_function_that_is_off_keeps_its_variables_unread_and_its_changes_unpublished() {
    let shop = Shop::tagged(&[("aftercare", "off"), ("aftercare:alias", "live")]).await;
    shop.user.update_code(NAME, 1).await;
    shop.outcomes().await;
    assert!(!shop.operations().contains(&"GetFunctionConfiguration"));
    shop.user.tag_function(NAME, "aftercare", "repair").await;
    shop[ALIAS].sweep().await;
    shop.held("not-retroactive").await;
}
