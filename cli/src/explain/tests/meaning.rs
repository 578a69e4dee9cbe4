//! Each phantom cause beside what looks like it.

use super::*;

#[test]
fn json_key_order_spacing_and_escapes_are_phantoms_in_a_known_document() {
    let old = r#"{"a":"x/y","b":[1,2]}"#;
    let new = "{ \"b\": [1, 2],\n \"a\": \"\\u0078\\/y\" }";
    for (kind, name, expected) in [
        ("aws_iot_policy", "policy", "phantom json-format"),
        ("aws_ssm_document", "content", "phantom json-format"),
        (
            "aws_cloudwatch_event_rule",
            "event_pattern",
            "phantom json-format",
        ),
        ("aws_s3_object", "content", "real value-changed"),
        ("local_file", "content", "real value-changed"),
        ("aws_instance", "user_data", "real value-changed"),
        ("aws_ssm_parameter", "value", "real value-changed"),
        ("acme_thing", "policy", "unknown maybe-format"),
    ] {
        let plan = terraform_update(kind, json!({name: old}), json!({name: new}));
        assert_eq!(answer(&plan), expected, "{kind}");
    }
    let tags = |text| json!({"tags": {"policy": text}});
    let plan = terraform_update("aws_iot_policy", tags(old), tags(new));
    assert_eq!(answer(&plan), "real value-changed");
    let text = |text| json!({"content": text, "document_format": "TEXT"});
    let plan = terraform_update("aws_ssm_document", text(old), text(new));
    assert_eq!(answer(&plan), "real value-changed");
}

#[test]
fn a_document_is_a_phantom_only_if_it_was_read_exactly() {
    for (old, new, expected) in [
        (r#"{"a":1,"a":2}"#, r#"{"a":2}"#, "unknown inexact"),
        (
            "[100000000000000000000001]",
            "[100000000000000000000002]",
            "unknown inexact",
        ),
        (
            "[9007199254740992]",
            "[9007199254740993]",
            "real value-changed",
        ),
        (
            r#"{"steps":[1,2]}"#,
            r#"{"steps":[2,1]}"#,
            "real value-changed",
        ),
        (
            r#"{"run":"a b"}"#,
            r#"{"run":"a  b"}"#,
            "real value-changed",
        ),
        ("a: 1.1\n", "a: 1.10\n", "real value-changed"),
        ("a: 1.10\n", "a: '1.10'\n", "unknown maybe-format"),
    ] {
        let [old, new] = [old, new].map(|text| json!({"content": text}));
        assert_eq!(
            answer(&terraform_update("aws_ssm_document", old, new)),
            expected
        );
    }
}

#[test]
fn execute_api_is_a_phantom_only_against_this_apis_own_arn() {
    let api = |resource: &str| json!({"id": "a1b2c3", "execution_arn": API_ARN, "policy": policy(resource).to_string()});
    let short = api("execute-api:/*");
    for (arn, expected) in [
        (API_ARN.into(), "phantom arn-expanded"),
        (API_ARN.replace("1111", "9999"), "real value-changed"),
    ] {
        let old = api(&format!("{arn}/*"));
        let plan = terraform_update("aws_api_gateway_rest_api", old, short.clone());
        assert_eq!(answer(&plan), expected);
    }

    let [old, new] = [api(&format!("{API_ARN}/*")), short.clone()]
        .map(|api| json!({"rest_api_id": "a1b2c3", "policy": api["policy"]}));
    let separate = entry("aws_api_gateway_rest_api_policy.it", "update", old, new);
    let api = entry("aws_api_gateway_rest_api.it", "no-op", short.clone(), short);
    assert_eq!(
        answer(&plan(&[api, separate.clone()])),
        "phantom arn-expanded"
    );
    assert_eq!(answer(&plan(&[separate])), "unknown maybe-arn");
}

#[test]
fn empty_against_null_is_a_phantom_unless_it_can_be_a_switch() {
    let (phantom, doubt) = ("phantom empty-or-null", "unknown maybe-empty");
    for (old, new, expected) in [
        (json!({"tags": {}}), json!({}), phantom),
        (json!({}), json!({"subnetIds": []}), phantom),
        (json!({}), json!({"aliases": []}), doubt),
        (json!({"description": ""}), json!({}), phantom),
        (json!({}), json!({"allowedIps": []}), doubt),
        (json!({}), json!({"password": ""}), doubt),
        (json!({}), json!({"versioning": {}}), doubt),
        (
            json!({"action": {"allow": {}}}),
            json!({"action": {"block": {}}}),
            doubt,
        ),
        (
            json!({"env": {}}),
            json!({"env": {"description": ""}}),
            doubt,
        ),
        (
            json!({"rules": []}),
            json!({"rules": [{}]}),
            "real value-changed",
        ),
        (json!({}), json!({"enabled": false}), "real value-changed"),
    ] {
        let preview = pulumi_update("aws:wafv2/webAcl:WebAcl", old, new);
        assert_eq!(answer(&preview), expected, "{preview}");
    }
    let plan = terraform_update(
        "terraform_data",
        json!({"input": null}),
        json!({"input": []}),
    );
    assert_eq!(answer(&plan), doubt);
}

#[test]
fn order_is_a_phantom_only_in_a_known_set() {
    for (name, new, expected) in [
        ("subnetIds", json!(["b", "a"]), "phantom set-order"),
        ("subnetIds", json!(["c", "a"]), "real value-changed"),
        ("layers", json!(["b", "a"]), "real order-changed"),
        ("others", json!(["b", "a"]), "unknown maybe-order"),
    ] {
        let (old, new) = (json!({name: ["a", "b"]}), json!({name: new}));
        let preview = pulumi_update("aws:lambda/function:Function", old, new);
        assert_eq!(answer(&preview), expected, "{name}");
    }
    let plan = terraform_update("acme_thing", json!({"a": [1, 2]}), json!({"a": [2, 1]}));
    assert_eq!(answer(&plan), "real order-changed");
}

#[test]
fn one_real_difference_outweighs_any_harmless_ones() {
    let old = json!({"tags": null, "policy": "{}", "name": "a"});
    let new = json!({"tags": {}, "policy": "{ }", "name": "b"});
    assert_eq!(
        answer(&terraform_update("aws_iot_policy", old, new)),
        "real value-changed"
    );
}

#[test]
fn nothing_is_harmless_on_a_provider_or_attribute_that_we_know_nothing_of() {
    let emptied = |kind, name: &str| {
        answer(&terraform_update(
            kind,
            json!({name: null}),
            json!({name: []}),
        ))
    };
    assert_eq!(emptied("aws_lb", "subnets"), "phantom empty-or-null");
    for (kind, name) in [
        ("acme_gateway", "regions"),
        ("acme_gateway", "tags"),
        ("aws_lb", "regions"),
        ("aws_security_group", "ingress"),
    ] {
        assert_eq!(emptied(kind, name), "unknown maybe-empty", "{kind} {name}");
    }
    let inputs = || json!({"file": "seed.sql"});
    for plan in [
        terraform_update("acme_seed", inputs(), inputs()),
        pulumi_update("pulumi-nodejs:dynamic:Resource", inputs(), inputs()),
    ] {
        assert_eq!(answer(&plan), "unknown unexplained");
    }
}

#[test]
fn a_value_that_becomes_secret_is_a_real_change_in_any_step() {
    let value = || json!({"value": "hunter2"});
    let plan = terraform_update("aws_ssm_parameter", value(), value());
    let marks = json!({"value": true});
    let marked = with(&plan, "/resource_changes/0/change/after_sensitive", marks);
    assert_eq!(answer(&marked), "real secrecy-changed");

    let shown = json!({
        "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
        "plaintext": "\"hunter2\""});
    for secret in [json!("[secret]"), shown] {
        let inputs = json!({"value": secret});
        let update = pulumi_update("aws:ssm/parameter:Parameter", value(), inputs);
        let same = with(&update, "/steps/0/op", json!("same"));
        let same = with(&same, "/changeSummary", json!({"same": 1}));
        for plan in [update, same] {
            assert_eq!(answer(&plan), "real secrecy-changed");
        }
    }

    let [partly, wholly] = ["pw=a k=[secret]", "[secret]"].map(|value| json!({"value": value}));
    let update = pulumi_update("aws:ssm/parameter:Parameter", partly, wholly);
    let same = with(&update, "/steps/0/op", json!("same"));
    let same = with(&same, "/changeSummary", json!({"same": 1}));
    assert_eq!(answer(&same), "real secrecy-changed");
}

#[test]
fn a_bare_preview_says_that_it_cannot_show_outputs() {
    let preview = json!({"steps": [], "changeSummary": {"same": 3}});
    let explained = run(&preview.to_string(), None).unwrap();
    let text = crate::output::Report::text(&explained, 400);
    assert!(!explained.shows_outputs && text.contains("cannot show whether the stack's outputs"));
}

#[test]
fn an_account_and_its_root_are_one_principal() {
    let role = |who: &str| json!({"assume_role_policy": json!({"Statement": {"Principal": {"AWS": who}}}).to_string()});
    for (live, expected) in [
        ("arn:aws:iam::123456789012:root", "phantom arn-expanded"),
        ("arn:aws-cn:iam::123456789012:root", "phantom arn-expanded"),
        ("arn:aws:iam::123456789012:role/a", "real value-changed"),
        ("arn:aws:iam::999999999999:root", "real value-changed"),
    ] {
        let plan = terraform_update("aws_iam_role", role(live), role("123456789012"));
        assert_eq!(answer(&plan), expected);
    }
}

#[test]
fn a_fastly_service_has_sets_blank_strings_and_a_staged_version() {
    let (a, b) = (json!({"name": "a"}), json!({"name": "b"}));
    for set in [
        "loggingSumologics",
        "loggingS3s",
        "dictionaries",
        "rateLimiters",
        "s3loggings",
    ] {
        let service = "fastly:index/serviceVcl:ServiceVcl";
        let preview = pulumi_update(service, json!({set: [a, b]}), json!({set: [b, a]}));
        assert_eq!(answer(&preview), "phantom set-order", "{set}");
    }
    let host = |host: Value| json!({"backend": [{"override_host": host}], "staged_version": 0});
    let blank = |kind| terraform_update(kind, host(json!("")), host(Value::Null));
    assert_eq!(answer(&blank("aws_x")), "unknown maybe-empty");
    let unknown = json!({"staged_version": true});
    let staged = with(
        &blank("fastly_service_vcl"),
        "/resource_changes/0/change/after_unknown",
        unknown,
    );
    assert_eq!(answer(&staged), "phantom empty-or-null");
}
