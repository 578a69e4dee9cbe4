//! What a reviewer is told besides the verdict.

use aftercare_rules::plan::UNKNOWN;

use super::*;
use crate::output::Report;

const CHANGE: &str = "/resource_changes/0/change";

fn summary(plan: &Value) -> String {
    run(&plan.to_string(), None)
        .unwrap()
        .changes
        .remove(0)
        .summary
}

#[test]
fn a_replacement_names_the_attribute_that_forces_it_and_no_key_of_a_map() {
    let plan = terraform_update("aws_instance", json!({"ami": "a"}), json!({"ami": "b"}));
    let paths = json!([["ami"], ["disk", 0, "size"], ["tags", "hunter2"]]);
    let plan = with(&plan, &format!("{CHANGE}/replace_paths"), paths);
    assert!(summary(&plan).ends_with("The change of `ami`, `disk.size`, `tags` forces that."));

    let preview = pulumi_update(
        "aws:ec2/instance:Instance",
        json!({"a": 1}),
        json!({"a": 2}),
    );
    let preview = with(&preview, "/steps/0/replaceReasons", json!(["tags.hunter2"]));
    assert!(summary(&preview).ends_with("The change of `tags` forces that."));
}

#[test]
fn an_unknown_value_names_the_change_that_it_waits_for_through_modules() {
    let user = entry(
        "aws_sqs_queue.q",
        "update",
        json!({"a": 1, "b": 1}),
        json!({"b": 1}),
    );
    let user = with(
        &user,
        "/address",
        json!(r#"module.app["x].y"].aws_sqs_queue.q[0]"#),
    );
    let user = with(&user, "/change/after_unknown", json!({"a": true}));
    let made = |address| entry(address, "create", Value::Null, json!({}));
    let same = entry("aws_vpc.v", "no-op", json!({}), json!({}));
    let refers = |to: &[&str]| json!({"references": to});
    let queue = json!({"address": "aws_sqs_queue.q", "expressions": {"a": [{"inner": refers(&["var.key"])}], "b": refers(&["var.other"])}});
    let inputs = json!({"key": refers(&["module.keys.arn", "aws_vpc.v"]), "other": refers(&["aws_iam_role.r"])});
    let output = json!({"arn": {"expression": refers(&["aws_kms_key.k[0].arn", "aws_kms_key.k"])}});
    let calls = json!({"app": {"expressions": inputs, "module": {"resources": [queue]}}, "keys": {"module": {"outputs": output}}});
    let plan = plan(&[
        user,
        made("module.keys.aws_kms_key.k[0]"),
        made("aws_iam_role.r"),
        same,
    ]);
    let plan = with(
        &plan,
        "/configuration",
        json!({"root_module": {"module_calls": calls}}),
    );
    assert!(
        summary(&plan).ends_with("It waits for `module.keys.aws_kms_key.k`."),
        "{}",
        summary(&plan)
    );

    let mut preview = pulumi_update(
        "aws:sqs/queue:Queue",
        json!({"a": "x"}),
        json!({"a": UNKNOWN}),
    );
    let key = urn("aws:kms/key:Key");
    preview["steps"][0]["newState"]["propertyDependencies"] = json!({"a": [key], "b": null});
    preview["steps"]
        .as_array_mut()
        .unwrap()
        .push(json!({"op": "create", "urn": key}));
    assert!(summary(&preview).ends_with(&format!("It waits for `{key}`.")));
}

#[test]
fn drift_is_told_from_an_edit() {
    let size = |size: u8| json!({"size": size});
    let edit = terraform_update("aws_ebs_volume", size(2), size(3));
    let recorded = |was| {
        let drift = entry("aws_ebs_volume.it", "update", size(was), size(2));
        with(&edit, "/resource_drift", json!([drift]))
    };
    assert_eq!(summary(&edit), "There is a new value in `size`.");
    assert_eq!(answer(&recorded(3)), "real drift");
    assert_eq!(answer(&recorded(1)), "real value-changed");
    assert!(summary(&recorded(1)).ends_with("The resource has also drifted in `size`."));
}

#[test]
fn a_nested_path_is_named_only_as_far_as_the_provider_chose_its_keys() {
    let rule = |id: u8, inner: Value| json!({"id": id, "filter": [inner]});
    let rules = |kind, old, new| {
        let same = rule(1, json!({}));
        let sides = [
            json!({"rule": [same, rule(2, old)]}),
            json!({"rule": [rule(2, new), same]}),
        ];
        let [old, new] = sides;
        summary(&terraform_update(kind, old, new))
    };
    for (kind, old, new, path) in [
        (
            "aws_x",
            json!({"prefix": "a"}),
            json!({"prefix": "b"}),
            "rule.filter.prefix",
        ),
        (
            "aws_x",
            json!({"tags": {"hunter2": "a"}}),
            json!({"tags": {"hunter2": "b"}}),
            "rule.filter.tags",
        ),
        (
            "aws_x",
            json!({"hunter2": "a"}),
            json!({"hunter3": "a"}),
            "rule.filter",
        ),
        (
            "aws_x",
            json!({"a-key": "a"}),
            json!({"a-key": "b"}),
            "rule.filter",
        ),
        (
            "helm_x",
            json!({"hunter2": "a"}),
            json!({"hunter2": "b"}),
            "rule",
        ),
    ] {
        assert_eq!(
            rules(kind, old, new),
            format!("There is a new value in `{path}`.")
        );
    }
}

#[test]
fn a_plan_of_five_hundred_reads_in_one_screen() {
    let change = |n: usize| {
        let (address, side) = (
            format!("aws_t{}.r[{n}]", n % 20),
            |value| json!({format!("a{}", n % 7): value}),
        );
        entry(
            &address,
            ["update", "update", "create", "delete"][n % 4],
            side(1),
            side(2),
        )
    };
    let plan = plan(&Vec::from_iter((0..500).map(change))).to_string();
    let mut explanation = run(&plan, None).unwrap();
    let text = explanation.text(100);
    assert!(
        text.lines().count() <= 24 && text.contains("250 changes"),
        "{text}"
    );
    assert!(
        text.contains("aws_t10.r[10] and 24 like it: It will be created."),
        "{text}"
    );
    explanation.shows_all = true;
    assert_eq!(explanation.text(100).matches(".r[").count(), 500);
}

#[test]
fn a_runs_log_and_a_redacted_plan_are_called_by_their_names() {
    let log = json!({"@level": "info", "@message": "aws_vpc.v: Refreshing state...", "type": "refresh_start"});
    assert!(
        answer(&log).contains("the log of a run") && answer(&log).contains("show -json tfplan")
    );
    let redacted = json!({"resource_changes": [], "plan_format_version": "1.2", "provider_format_version": "1.0"});
    assert!(
        answer(&redacted).contains("redacted plan") && answer(&redacted).contains("/json-output")
    );
}
