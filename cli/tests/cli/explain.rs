//! `aftercare explain`, on plans that Terraform, OpenTofu and Pulumi wrote.

use std::process::Command;

use assert_cmd::assert::OutputAssertExt;
use serde_json::Value;

use super::{aftercare, refuses, stdout};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/explain");

/// With no credentials and no region.
fn explain(line: &str) -> Command {
    let mut command = aftercare(&format!("explain {line}"));
    command
        .current_dir(FIXTURES)
        .env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_REGION");
    command
}

fn changes(line: &str, code: i32) -> Vec<Value> {
    let assert = explain(line).arg("--json").assert().code(code).stderr("");
    let json: Value = serde_json::from_slice(&assert.get_output().stdout).unwrap();
    json["changes"].as_array().unwrap().clone()
}

/// Each change's last name, verdict and cause.
fn answers(line: &str, code: i32) -> Vec<String> {
    let brief = |change: &Value| {
        let [address, verdict, cause] =
            ["address", "verdict", "cause"].map(|key| change[key].as_str().unwrap());
        format!(
            "{} {verdict} {cause}",
            address.rsplit([':', '.']).next().unwrap()
        )
    };
    let mut answers: Vec<_> = changes(line, code).iter().map(brief).collect();
    answers.sort();
    answers
}

#[test]
fn each_recorded_terraform_plan_gets_its_answer() {
    let plans: [(_, _, &[&str]); 7] = [
        ("no-changes.json", 0, &[]),
        (
            "sensitivity-only.json",
            1,
            &["p[\"a\"] real secrecy-changed"],
        ),
        ("wipe.json", 1, &["src conflict replication-wipe"]),
        (
            "deliberate-removal.json",
            1,
            &["r real delete", "src real drift"],
        ),
        ("second-owner.json", 1, &["second conflict second-owner"]),
        (
            "remove-one-owner.json",
            1,
            &["second conflict shared-setting-deleted"],
        ),
        (
            "stage-moved-back.json",
            1,
            &[
                "plain conflict stage-moved-back",
                "trig conflict stage-moved-back",
            ],
        ),
    ];
    for (file, code, expected) in plans {
        assert_eq!(answers(file, code), expected, "{file}");
    }
}

#[test]
fn a_saved_plan_tells_a_changed_secret_from_a_phantom_in_each_form_of_preview() {
    let expected = |phantom: &str, changed: &str| {
        [
            "dep real create".into(),
            format!("phantom {phantom}"),
            format!("phantom-but-secret-changed {changed}"),
            "secretness real secrecy-changed".into(),
            "unknown-input real create".into(),
        ]
    };
    for file in ["preview.json", "preview-refresh.json", "events.jsonl"] {
        let hidden = "unknown secret-hidden";
        assert_eq!(answers(file, 1), expected(hidden, hidden), "{file}");
        // The recorded provider is a dynamic one, which may see more than its inputs.
        assert_eq!(
            answers(&format!("{file} --saved-plan saved.json"), 1),
            expected("unknown unexplained", "real secret-changed"),
            "{file}"
        );
        let folder = tempfile::tempdir().unwrap();
        let [preview, saved] = [file, "saved.json"].map(|name| {
            let text = std::fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap();
            let known = text.replace("pulumi-python:dynamic:Resource", "fastly:index:ServiceVcl");
            std::fs::write(folder.path().join(name), known).unwrap();
            folder.path().join(name).display().to_string()
        });
        assert_eq!(
            answers(&format!("{preview} --saved-plan {saved}"), 1),
            expected("phantom no-detail", "real secret-changed"),
            "{file}"
        );
    }
    let command = &changes("preview.json", 1)[2]["next"]["command"];
    assert!(
        command
            .as_str()
            .unwrap()
            .starts_with("pulumi preview --json --save-plan saved.json")
    );
}

#[test]
fn the_text_form_names_the_other_owner_and_says_what_to_do() {
    let assert = explain("wipe.json").assert().code(1);
    let text = String::from_utf8_lossy(&assert.get_output().stdout);
    for part in [
        "VERDICT   CAUSE             ADDRESS\nconflict  replication-wipe  aws_s3_bucket.src\n",
        "aws_s3_bucket_replication_configuration.r",
        "ignore_changes",
        "1 conflict.",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert_eq!(
        stdout(&mut explain("no-changes.json")),
        "The plan has no changes.\n"
    );
}

#[test]
fn a_plan_from_powershell_is_read_from_standard_input() {
    let plan = std::fs::read_to_string(format!("{FIXTURES}/sensitivity-only.json")).unwrap();
    let text = format!("\u{feff}Warning: old\r\n{plan}\r\n");
    let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let assert = assert_cmd::Command::from_std(explain("-"))
        .write_stdin(bytes)
        .assert()
        .code(1);
    assert!(String::from_utf8_lossy(&assert.get_output().stdout).contains("1 real."));
}

#[test]
fn the_wrong_file_is_never_no_changes() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("plan");
    for (content, saying) in [
        (
            r#"{"version": 4, "lineage": "x", "resources": []}"#,
            "aftercare verify",
        ),
        (
            r#"{"format_version": "1.0", "values": {}}"#,
            "aftercare verify",
        ),
        (r#"{"version": 3, "deployment": {}}"#, "aftercare verify"),
        (
            r#"{"@level": "info", "type": "version"}"#,
            "terraform show -json",
        ),
        (r#"{"steps": []}"#, "pulumi preview --json"),
        (
            r#"{"format_version": "1.2", "resource_changes": ["#,
            "cut short",
        ),
        (
            "```json\n{\"format_version\": \"1.2\", \"resource_changes\": []}\n```\n",
            "is not valid JSON at line 2",
        ),
        ("{}", "not a plan"),
        ("[]", "not a plan"),
        ("PK\x03\x04", "binary plan"),
    ] {
        std::fs::write(&file, content).unwrap();
        refuses(explain("").arg(&file), saying);
    }
    for (line, saying) in [
        ("saved.json", "goes after --saved-plan"),
        ("preview.json --saved-plan preview.json", "not a saved plan"),
        (
            "wipe.json --saved-plan saved.json",
            "leave out --saved-plan",
        ),
        ("- --saved-plan -", "only one"),
    ] {
        refuses(&mut explain(line), saying);
    }
}

#[test]
fn deep_nesting_is_an_error_or_unknown_and_never_overflows_the_stack() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("deep.json");
    let nest =
        |open: &str, core: &str, close: &str| open.repeat(100_000) + core + &close.repeat(100_000);
    let modules = nest(r#"{"child_modules": ["#, "", "]}");
    let (old, new) = (nest("[", "1", "]"), nest("[", "2", "]"));
    let shown = format!(r#"{{"format_version": "1.0", "values": {{"root_module": {modules}}}}}"#);
    for (command, content, saying) in [
        ("verify", &shown, "is nested too deeply at line 1"),
        ("replay", &old, "recursion limit exceeded at line 1"),
        ("explain", &old, "not a plan"),
    ] {
        std::fs::write(&file, content).unwrap();
        refuses(aftercare(command).arg(&file), saying);
    }

    let plan = format!(
        r#"{{"format_version": "1.2", "planned_values": {{}}, "resource_changes": [{{
            "address": "aws_iot_policy.fleet", "mode": "managed", "type": "aws_iot_policy",
            "change": {{"actions": ["update"], "before": {{"tags": {old}}}, "after": {{"tags": {new}}}}}
        }}]}}"#
    );
    std::fs::write(&file, plan).unwrap();
    assert_eq!(changes(file.to_str().unwrap(), 1)[0]["verdict"], "unknown");
}
