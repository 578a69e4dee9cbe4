//! The conflicts that the recorded plans do not have.

use super::*;

#[test]
fn a_pulumi_bucket_wipes_replication_that_it_never_declared() {
    let (bare, rules) = (json!({"bucket": "orders"}), json!({"role": "r"}));
    let preview = pulumi_update("aws:s3/bucket:Bucket", bare.clone(), bare);
    let set = |preview: &Value, side| {
        let pointer = format!("/steps/0/oldState/{side}/replicationConfiguration");
        with(preview, &pointer, rules.clone())
    };
    let foreign = set(&preview, "outputs");
    assert_eq!(answer(&foreign), "conflict replication-wipe");
    assert_eq!(answer(&set(&foreign, "inputs")), "real value-changed");
}

#[test]
fn owners_of_different_buckets_are_no_rivals() {
    let owner = |name: &str, action, bucket| {
        let side = json!({"bucket": bucket});
        entry(
            &format!("aws_s3_bucket_policy.{name}"),
            action,
            side.clone(),
            side,
        )
    };
    for (action, bucket, expected) in [
        ("create", "other", "real create"),
        ("create", "orders", "conflict second-owner"),
        ("delete", "orders", "conflict shared-setting-deleted"),
        ("forget", "orders", "real forget"),
    ] {
        let plan = plan(&[owner("a", "no-op", "orders"), owner("b", action, bucket)]);
        assert_eq!(answer(&plan), expected);
    }
}

#[test]
fn a_stage_is_moved_back_only_if_someone_else_moved_it() {
    let on = |id| json!({"deployment": id});
    let forward = pulumi_update("aws:apigateway/stage:Stage", on("old"), on("new"));
    assert_eq!(answer(&forward), "real value-changed");
    let back = with(&forward, "/steps/0/oldState/inputs", on("new"));
    assert_eq!(answer(&back), "conflict stage-moved-back");
}

#[test]
fn a_new_body_conflicts_with_the_policy_that_the_provider_patches_in() {
    let body = |path: &str, title| {
        let policy = policy(&format!("execute-api:/{path}"));
        json!({"title": title, "x-amazon-apigateway-policy": policy}).to_string()
    };
    let live = policy(&format!("{API_ARN}/old")).to_string();
    let api =
        |body| json!({"id": "a1b2c3", "execution_arn": API_ARN, "policy": live, "body": body});
    let to = |new| terraform_update("aws_api_gateway_rest_api", api(body("old", 1)), api(new));
    let from_6_48 = |plan: &Value| {
        let aws = json!({"name": "aws", "version_constraint": ">= 6.48.0, < 7.0.0"});
        with(
            plan,
            "/configuration",
            json!({"provider_config": {"aws": aws}}),
        )
    };
    assert_eq!(answer(&to(body("new", 1))), "conflict policy-revert");
    assert_eq!(answer(&to(body("old", 2))), "real value-changed");
    assert_eq!(
        answer(&from_6_48(&to(body("new", 1)))),
        "real value-changed"
    );

    let mut separate = to("{}".into());
    let owner = json!({"rest_api_id": "a1b2c3"});
    let owner = entry(
        "aws_api_gateway_rest_api_policy.it",
        "no-op",
        owner.clone(),
        owner,
    );
    separate["resource_changes"]
        .as_array_mut()
        .unwrap()
        .push(owner);
    assert_eq!(answer(&separate), "real value-changed");
    assert_eq!(answer(&from_6_48(&separate)), "conflict policy-wipe");

    let inputs = |path| json!({"body": body(path, 1)});
    let preview = pulumi_update(
        "aws:apigateway/restApi:RestApi",
        inputs("old"),
        inputs("new"),
    );
    let preview = with(&preview, "/steps/0/oldState/outputs/policy", json!(live));
    assert_eq!(answer(&preview), "conflict policy-revert");
}

#[test]
fn a_conflict_is_found_behind_any_number_of_aliases_and_an_unread_body_is_named() {
    let routes: String = (0..200)
        .map(|n| format!("  /r{n}: {{get: *get}}\n"))
        .collect();
    let new = policy("new");
    let body = format!("x-amazon-apigateway-policy: {new}\nx: &get {{}}\npaths:\n{routes}");
    let api =
        |body: &str| json!({"id": "a1b2c3", "body": body, "policy": policy("old").to_string()});
    let update = |body| terraform_update("aws_api_gateway_rest_api", api("paths: {}"), api(body));
    assert_eq!(answer(&update(&body)), "conflict policy-revert");
    let unread = run(&update("paths: !Sub x").to_string(), None).unwrap();
    assert!(
        unread.changes[0]
            .summary
            .contains("not checked for a conflict")
    );
}
