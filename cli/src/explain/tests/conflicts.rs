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

fn kept(address: &str, side: Value) -> Value {
    entry(address, "no-op", side.clone(), side)
}

#[test]
fn every_setting_that_s3_replaces_whole_can_have_two_owners() {
    for of in [
        "server_side_encryption_configuration",
        "versioning",
        "public_access_block",
        "acl",
    ] {
        let side = json!({"bucket": "logs"});
        let second = entry(
            &format!("aws_s3_bucket_{of}.b"),
            "create",
            Value::Null,
            side.clone(),
        );
        let beside = |first: &str| answer(&plan(&[kept(first, side.clone()), second.clone()]));
        assert_eq!(
            beside(&format!("aws_s3_bucket_{of}.a")),
            "conflict second-owner"
        );
        assert_eq!(beside("aws_s3_bucket_policy.a"), "real create");
    }
}

#[test]
fn a_bucket_wipes_a_setting_that_another_declares_or_that_it_never_did() {
    let bucket = |rules: Value| json!({"bucket": "logs", "cors_rule": rules});
    let (with_rules, without) = (bucket(json!([{"a": 1}])), bucket(json!([])));
    let removal = entry(
        "aws_s3_bucket.it",
        "update",
        with_rules.clone(),
        without.clone(),
    );
    let owner = kept(
        "aws_s3_bucket_cors_configuration.c",
        json!({"bucket": "logs"}),
    );
    let alone = plan(std::slice::from_ref(&removal));
    assert_eq!(answer(&alone), "real value-changed");
    assert_eq!(answer(&plan(&[removal, owner])), "conflict setting-wipe");
    let drift = entry("aws_s3_bucket.it", "update", without, with_rules);
    assert_eq!(
        answer(&with(&alone, "/resource_drift", json!([drift]))),
        "conflict setting-wipe"
    );

    let preview = pulumi_update("aws:s3/bucket:Bucket", json!({"a": 1}), json!({"a": 2}));
    let filled_in = with(
        &preview,
        "/steps/0/oldState/outputs/corsRules",
        json!([{"a": 1}]),
    );
    assert_eq!(answer(&filled_in), "real value-changed");
    let named = with(&filled_in, "/steps/0/diffReasons", json!(["corsRules"]));
    assert_eq!(answer(&named), "conflict setting-wipe");
}

#[test]
fn inline_rules_delete_a_rule_that_has_a_resource_of_its_own() {
    let tcp = |port: u16, blocks: &[&str]| json!({"from_port": port, "to_port": port, "protocol": "tcp", "cidr_blocks": blocks});
    let group = (
        "aws_security_group",
        "ingress",
        tcp(5432, &["10/8", "172/12"]),
    );
    let classic = |way, port| {
        with(
            &with(&tcp(port, &["10/8"]), "/type", json!(way)),
            "/security_group_id",
            json!("h"),
        )
    };
    let modern = json!({"security_group_id": "h", "from_port": 5432, "to_port": 5432, "ip_protocol": "tcp", "cidr_ipv4": "172/12"});
    let acl = ("aws_network_acl", "egress", json!({"rule_no": 7}));
    let entry_7 = |egress| json!({"network_acl_id": "h", "rule_number": 7, "egress": egress});
    let table = (
        "aws_route_table",
        "route",
        json!({"cidr_block": "0/0", "ipv6_cidr_block": ""}),
    );
    let role = ("aws_iam_role", "managed_policy_arns", json!("arn:p"));
    for ((holder, list, inline), of, rule, is_wiped) in [
        (
            &group,
            "aws_security_group_rule",
            classic("ingress", 5432),
            true,
        ),
        (
            &group,
            "aws_security_group_rule",
            classic("ingress", 22),
            false,
        ),
        (
            &group,
            "aws_security_group_rule",
            classic("egress", 5432),
            false,
        ),
        (&group, "aws_vpc_security_group_ingress_rule", modern, true),
        (&acl, "aws_network_acl_rule", entry_7(true), true),
        (&acl, "aws_network_acl_rule", entry_7(false), false),
        (
            &table,
            "aws_route",
            json!({"route_table_id": "h", "destination_cidr_block": "0/0"}),
            true,
        ),
        (
            &table,
            "aws_route",
            json!({"route_table_id": "i", "destination_cidr_block": "0/0"}),
            false,
        ),
        (
            &role,
            "aws_iam_role_policy_attachment",
            json!({"role": "h", "policy_arn": "arn:p"}),
            true,
        ),
    ] {
        let side = |rules: Value| json!({"id": "h", *list: rules});
        let update = entry(
            &format!("{holder}.it"),
            "update",
            side(json!([inline])),
            side(json!([])),
        );
        let plan = plan(&[update, kept(&format!("{of}.x"), rule)]);
        assert_eq!(answer(&plan) == "conflict rule-wipe", is_wiped, "{plan}");
        let both_go = with(
            &plan,
            "/resource_changes/1/change/actions",
            json!(["delete"]),
        );
        assert_eq!(answer(&both_go), "real value-changed, real delete");
    }
}

#[test]
fn a_data_source_a_deleted_acl_and_ignored_rules_fight_nothing() {
    let side = json!({"bucket": "logs"});
    let made = |address| entry(address, "create", Value::Null, side.clone());
    let read = entry(
        "aws_s3_bucket_policy.seen",
        "read",
        Value::Null,
        side.clone(),
    );
    let read = with(&read, "/mode", json!("data"));
    assert_eq!(
        answer(&plan(&[made("aws_s3_bucket_policy.p"), read])),
        "real create, unknown deferred"
    );
    let old = entry("aws_s3_bucket_acl.a", "delete", side.clone(), Value::Null);
    assert_eq!(
        answer(&plan(&[old, made("aws_s3_bucket_acl.b")])),
        "real delete, real create"
    );

    let rule = json!({"fromPort": 1, "toPort": 1, "protocol": "tcp", "cidrBlocks": ["10/8"], "securityGroupId": "h"});
    let group = |tag| json!({"id": "h", "ingress": [], "tags": {"a": tag}});
    let mut preview = pulumi_update("aws:ec2/securityGroup:SecurityGroup", group(1), group(2));
    preview["steps"][0]["oldState"]["outputs"]["ingress"] = json!([rule]);
    let same = json!({"op": "same", "urn": urn("aws:ec2/securityGroupRule:SecurityGroupRule"), "oldState": {"outputs": rule}});
    preview["steps"].as_array_mut().unwrap().push(same);
    let naming = |name| answer(&with(&preview, "/steps/0/diffReasons", json!([name])));
    assert_eq!(naming("tags"), "real value-changed");
    assert_eq!(naming("ingress"), "conflict rule-wipe");
}
