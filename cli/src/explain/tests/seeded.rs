//! Properties, over seeded mutations.

use aftercare_rules::plan::UNKNOWN;
use aftercare_tests::{any_node, damage};
use fastrand::Rng;

use super::*;
use crate::output::Report;

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../tests/fixtures/explain/", $name))
    };
}

/// Gives one leaf another meaning, which may be a leaf of a document inside a string.
fn change_a_leaf(rng: &mut Rng, value: &mut Value) {
    let leaf = any_node(rng, value, true);
    let inner = leaf
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    let fresh = rng.u32(1000..);
    *leaf = match (&*leaf, inner.filter(Value::is_object), rng.u8(..6)) {
        (_, Some(mut inner), 1..) => {
            change_a_leaf(rng, &mut inner);
            inner.to_string().into()
        }
        (Value::Bool(flag), _, 0..3) => json!(!flag),
        (Value::String(text), None, 0) => json!(format!("{text} ")),
        (Value::String(text), None, 1) if !text.is_empty() => Value::Null,
        (_, _, 2) => json!(UNKNOWN),
        (_, _, 3) => json!([fresh]),
        (_, _, 4) => json!(fresh),
        _ => json!(format!("x{fresh}")),
    };
}

#[test]
fn changing_any_leaf_of_a_phantom_never_leaves_a_phantom() {
    let side = |policy: String, ids: [&str; 2], tags| {
        json!({"policy": policy, "subnet_ids": ids, "tags": tags, "execution_arn": API_ARN,
            "rule": [{"port": 443, "on": true, "hosts": ["a", "b"]}], "description": ""})
    };
    let old = side(
        policy(&format!("{API_ARN}/*")).to_string(),
        ["a", "b"],
        Value::Null,
    );
    let new = side(
        format!("{:#}", policy("execute-api:/*")),
        ["b", "a"],
        json!({}),
    );
    let terraform = terraform_update("aws_api_gateway_rest_api", old.clone(), new.clone());
    let pulumi = pulumi_update("aws:apigateway/restApi:RestApi", old, new);
    let mut recorded: Value = serde_json::from_str(fixture!("sensitivity-only.json")).unwrap();
    // Without its new marking, nothing differs.
    let change = &mut recorded["resource_changes"][1]["change"];
    change["after_sensitive"] = change["before_sensitive"].clone();
    for (plan, sides) in [
        (
            terraform,
            [
                "/resource_changes/0/change/before",
                "/resource_changes/0/change/after",
            ],
        ),
        (
            recorded,
            [
                "/resource_changes/1/change/before",
                "/resource_changes/1/change/after",
            ],
        ),
        (
            pulumi,
            ["/steps/0/oldState/inputs", "/steps/0/newState/inputs"],
        ),
    ] {
        assert!(answer(&plan).starts_with("phantom"), "{}", answer(&plan));
        for seed in 0..1000 {
            let (mut rng, mut plan) = (Rng::with_seed(seed), plan.clone());
            let side = plan.pointer_mut(rng.choice(sides).unwrap()).unwrap();
            change_a_leaf(&mut rng, side);
            let answer = answer(&plan);
            assert!(
                answer.starts_with("real") || answer.starts_with("unknown"),
                "seed {seed}: {answer}\n{plan}"
            );
        }
    }
}

#[test]
fn a_damaged_file_gets_an_answer_or_advice() {
    let (preview, saved) = (fixture!("preview.json"), fixture!("saved.json"));
    let (mut answers, mut errors) = (0, 0);
    let mutate = |rng: &mut Rng, text| damage(rng, text, &[]);
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let (plan, saved) = match seed % 6 {
            0 => (mutate(rng, fixture!("wipe.json")), None),
            1 => (mutate(rng, fixture!("sensitivity-only.json")), None),
            2 => (mutate(rng, fixture!("stage-moved-back.json")), None),
            3 => (mutate(rng, fixture!("events.jsonl")), Some(saved.into())),
            4 => (mutate(rng, preview), Some(saved.into())),
            _ => (preview.into(), Some(mutate(rng, saved))),
        };
        match run(&plan, saved.as_deref()) {
            Ok(explanation) => {
                assert!(explanation.text(80).ends_with('\n'));
                answers += 1;
            }
            Err(error) => {
                assert!(
                    error.to_string().contains("pulumi preview"),
                    "seed {seed}: {error}"
                );
                errors += 1;
            }
        }
    }
    assert!(
        answers > 200 && errors > 200,
        "{answers} answers, {errors} errors"
    );
}

#[test]
fn a_file_cut_anywhere_is_an_error() {
    let stream = fixture!("events.jsonl");
    let before_the_summary = &stream[..stream.find("resourceChanges").unwrap()];
    for text in [
        fixture!("no-changes.json"),
        fixture!("preview.json"),
        before_the_summary,
    ] {
        let line_ends = text.trim_end().match_indices('\n').map(|(at, _)| at);
        for end in (0..text.trim_end().len()).step_by(23).chain(line_ends) {
            assert!(run(&text[..end], None).is_err(), "{end}");
        }
    }
}
