//! Reading a state, with no account.

use aftercare_rules::state::{Claim, Knows};

use super::*;
use crate::verify::declared::Subject;

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../tests/fixtures/verify/", $name))
    };
}

const STORED: &str = fixture!("all.tfstate");
const SHOWN: &str = fixture!("all.show-state.json");
/// The same resources, written in Pulumi's format by a model.
const EXPORT: &str = fixture!("all.pulumi.json");

fn export() -> Value {
    EXPORT.parse().unwrap()
}

fn claim(subject: Result<Subject, aftercare_rules::state::Problem>) -> Option<Claim> {
    match subject.unwrap() {
        Subject::Content(claim) => Some(claim),
        _ => None,
    }
}

fn addresses(state: &Value) -> (Vec<String>, usize) {
    let claims = Claims::read(&state.to_string()).unwrap();
    let addresses = claims.settings.into_iter().flat_map(|one| one.addresses);
    (addresses.collect(), claims.uncovered)
}

#[test]
fn every_format_declares_the_same() {
    let declared = |json: &str| {
        let claims = Claims::read(json).unwrap();
        assert_eq!(claims.uncovered, 1);
        let settings = claims.settings.into_iter();
        let settings = settings
            .filter_map(|one| Some((one.name, one.region.unwrap(), claim(one.subject)?.content)));
        settings.collect::<Vec<_>>()
    };
    let stored = declared(STORED);
    let names: Vec<_> = stored.iter().map(|(name, ..)| name).collect();
    assert_eq!(
        names,
        [
            "example_policy_a",
            "n5jz0z34uf",
            "example-source",
            "exampleRunbook"
        ]
    );
    let checkpoint =
        json!({"version": 4, "checkpoint": {"stack": "dev", "latest": export()["deployment"]}});
    for json in [SHOWN, EXPORT, &checkpoint.to_string()] {
        assert_eq!(declared(json), stored);
    }
}

#[test]
fn a_secret_token_beside_the_content_hides_no_diff() {
    for json in [STORED, SHOWN] {
        assert!(
            Claims::read(json)
                .unwrap()
                .settings
                .iter()
                .all(|one| !one.secret)
        );
    }
}

#[test]
fn the_real_providers_states_keep_what_they_knew_before_the_failure() {
    let only = |json| Claims::read(json).unwrap().settings.remove(0);
    let iot = claim(only(fixture!("iot-after-failed-apply.tfstate")).subject).unwrap();
    assert!(
        iot.content.contains("step5")
            && matches!(
                iot.knows,
                Knows::Version {
                    in_force: Some(5),
                    ..
                }
            )
    );
    let ssm = claim(only(fixture!("ssm-after-failed-apply.tfstate")).subject).unwrap();
    assert!(ssm.content.contains("step2"));
    assert!(matches!(
        ssm.knows,
        Knows::Version {
            in_force: Some(2),
            hash: Some(_),
            ..
        }
    ));
    let wiped = only(fixture!("aws3-after-wipe.tfstate"));
    assert_eq!(wiped.region.unwrap(), "us-east-1");
    assert_eq!(wiped.account.unwrap(), "123456789012");
}

#[test]
fn modules_count_and_for_each_are_read_but_not_data_or_deposed_instances() {
    let expected = [
        "module.m[0].aws_iot_policy.p[0]",
        "module.m[0].aws_iot_policy.p[\"k\"]",
    ];
    let stored = json!({"version": 4, "resources": [
        {"module": "module.m[0]", "mode": "managed", "type": "aws_iot_policy", "name": "p", "instances": [
            {"index_key": 0, "attributes": {"id": "a"}},
            {"index_key": 0, "deposed": "00000001", "attributes": {"id": "a"}},
            {"index_key": "k", "attributes": {"id": "b"}}]},
        {"mode": "data", "type": "aws_ssm_document", "name": "d", "instances": [{"attributes": {"id": "d"}}]},
        {"mode": "managed", "type": "aws_vpc", "name": "v", "instances": [{}, {}]}]});
    let one = |address: &str, mode, sort, id| json!({"address": address, "mode": mode, "type": sort, "values": {"id": id}});
    let mut deposed = one(expected[0], "managed", "aws_iot_policy", "a");
    deposed["deposed_key"] = "00000001".into();
    let inner = json!({"resources": [one(expected[0], "managed", "aws_iot_policy", "a"), deposed, one(expected[1], "managed", "aws_iot_policy", "b")]});
    let shown = json!({"format_version": "1.0", "values": {"root_module": {
        "resources": [one("d", "data", "aws_ssm_document", "d"), one("v", "managed", "aws_vpc", "v"), one("w", "managed", "aws_vpc", "w")],
        "child_modules": [{"child_modules": [inner]}]}}});
    for state in [stored, shown] {
        assert_eq!(addresses(&state), (expected.map(String::from).to_vec(), 2));
    }
}

#[test]
fn what_pulumi_does_not_own_any_more_is_passed_over() {
    for flag in ["delete", "external", "pendingReplacement"] {
        let mut state = export();
        state["deployment"]["resources"][2][flag] = true.into();
        let (addresses, _) = addresses(&state);
        assert!(addresses.len() == 3 && !addresses.concat().contains("aws:iot"));
    }
}

#[test]
fn a_file_that_is_no_state_gets_the_command_that_makes_one() {
    for (json, cause) in [
        (
            r#"{"serial": 1, "encrypted_data": "abc", "encryption_version": "v0"}"#,
            "encrypted",
        ),
        (
            r#"{"format_version": "1.2", "planned_values": {}, "prior_state": {}}"#,
            "a plan",
        ),
        (r#"{"steps": [], "changeSummary": {}}"#, "a preview"),
        ("{\"sequence\": 0}\n{\"sequence\": 1}", "a preview"),
        (r#"{"format_version": "1.0"}"#, "shows no state"),
        (&STORED[..STORED.len() / 2], "cut short"),
        (&format!("{STORED}{STORED}"), "not valid JSON"),
        (r#"{"version": 3, "modules": []}"#, "version 4"),
        (r#"{"version": 5, "resources": []}"#, "version 4"),
        (
            r#"{"version": 3, "deployment": {"replicas": 2}}"#,
            "not laid out",
        ),
        (r#"{"version": 4, "resources": "hunter2"}"#, "not laid out"),
        ("{}", "version 4"),
        ("[]", "not laid out"),
    ] {
        let error = Claims::read(json).err().unwrap().to_string();
        assert!(
            error.contains(cause) && error.contains("state pull") && !error.contains("hunter2"),
            "{error}"
        );
    }
}

#[test]
fn a_damaged_state_gives_an_error_or_an_answer() {
    let mut random = fastrand::Rng::with_seed(5);
    let secrets = [
        secret("{"),
        secret(json!([secret(1)])),
        json!({SIGNATURE: 1}),
    ];
    let (mut answers, mut errors) = (0, 0);
    for json in [STORED, SHOWN, EXPORT] {
        for _ in 0..600 {
            let damaged = aftercare_tests::damage(&mut random, json, &secrets);
            match Claims::read(&damaged) {
                Ok(_) => answers += 1,
                Err(_) => errors += 1,
            }
        }
    }
    assert!(
        answers > 200 && errors > 200,
        "{answers} answers, {errors} errors"
    );
}
