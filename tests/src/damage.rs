//! Seeded damage to an input, for the tests that feed it to a parser.

use fastrand::Rng;
use serde_json::{Value, json};

/// The pointer to every node, with whether it is a leaf.
fn nodes(value: &Value, at: &str) -> Vec<(String, bool)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0..).map(|n: u32| n.to_string()).zip(items).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key.replace('~', "~0").replace('/', "~1"), value))
            .collect(),
        _ => Vec::new(),
    };
    let below = children
        .iter()
        .flat_map(|(key, child)| nodes(child, &format!("{at}/{key}")));
    below.chain([(at.into(), children.is_empty())]).collect()
}

pub fn any_node<'a>(rng: &mut Rng, value: &'a mut Value, leaves_only: bool) -> &'a mut Value {
    let mut nodes = nodes(value, "");
    nodes.retain(|(_, is_leaf)| *is_leaf || !leaves_only);
    value.pointer_mut(&rng.choice(nodes).unwrap().0).unwrap()
}

/// Removes, doubles or replaces one node: by another of its own, an odd one, or one of `extra`.
pub fn damage_value(rng: &mut Rng, value: &mut Value, extra: &[Value]) {
    let odd = json!([
        null,
        true,
        0,
        -1.5,
        -1e300,
        i64::MAX,
        u64::MAX,
        "",
        "é\u{1b}:/\0",
        "x".repeat(5000),
        "9999-12-30T22:00:00Z",
        "-009999-01-02T01:59:59Z",
        "arn:aws:iot",
        [],
        [[null]],
        {},
        any_node(rng, value, false),
    ]);
    let odd = Vec::from_iter(odd.as_array().unwrap().iter().chain(extra));
    match (any_node(rng, value, false), rng.bool()) {
        (Value::Object(members), true) if !members.is_empty() => {
            members.remove(&rng.choice(members.keys()).unwrap().clone());
        }
        (Value::Array(items), true) if !items.is_empty() => items.push(items[0].clone()),
        (Value::String(text), true) => *text = damage_bytes(rng, text),
        (node, _) => *node = rng.choice(odd).unwrap().clone(),
    }
}

fn damage_bytes(rng: &mut Rng, text: &str) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let at = rng.usize(..=bytes.len());
    match rng.u8(..4) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..bytes.len().min(at + rng.usize(..40)))),
        2 => bytes.insert(at, rng.choice(*b"\"\\{}[],:<>&*/\n").unwrap()),
        _ => bytes.insert(at, rng.u8(..)),
    }
    String::from_utf8_lossy(&bytes).into()
}

/// Damages any text's bytes or, half the time, the structure of JSON or JSON lines.
pub fn damage(rng: &mut Rng, text: &str, extra: &[Value]) -> String {
    let values = serde_json::Deserializer::from_str(text).into_iter();
    match values.collect::<Result<Vec<Value>, _>>() {
        Ok(mut values) if !values.is_empty() && rng.bool() => {
            let at = rng.usize(..values.len());
            for _ in 0..rng.u8(1..3) {
                damage_value(rng, &mut values[at], extra);
            }
            Vec::from_iter(values.iter().map(Value::to_string)).join("\n")
        }
        _ => damage_bytes(rng, text),
    }
}
