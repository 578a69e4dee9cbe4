//! Brings a record of format 1 to today's notes and memory.
//!
//! Format 1 knew that an API was changed, but not in which parts. So each of its changes stands for
//! any part, and each of its rollbacks withdraws all that came before.

use aftercare_rules::Second;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::change::{Change, HIDDEN, MERGE, OVERWRITE};
use crate::fact::{Changes, Fact, Failure};
use crate::model::{How, Sighting};

const ATTACH_SECONDS: i64 = 30;

pub(crate) fn from_format_1(notes: &mut Vec<Value>, memory: &mut Value) {
    let old = std::mem::take(notes);
    if let Some(stages) = memory.get_mut("stages").and_then(Value::as_object_mut) {
        for (name, stage) in stages {
            *stage =
                json!({"created": stage["created"], "sightings": sightings(name, stage, &old)});
        }
    }
    for note in &old {
        let Some(mut note) = note.as_object().cloned() else {
            continue;
        };
        let whole = Value::Object(note.clone());
        if let Some(changes) = changes(&whole, &old) {
            note.insert("fact".into(), json!(Fact::Changes(changes)));
            // Its callers changed within a run, so it judged all calls as one caller's.
            let caller = json!({"principal": "", "family": whole["caller"]["family"]});
            note.insert("caller".into(), caller);
        } else if let Some(moved) = whole["fact"].get("stage-moved") {
            // What the move meant is in the sightings. It still explains the stage's date.
            note.insert("fact".into(), json!({"stage-touched": moved}));
        } else if whole["fact"] == "deployed" {
            note.insert("fact".into(), json!(Fact::Deployed { id: None }));
        } else if whole["fact"].get("change-failed").is_some() {
            continue;
        }
        notes.push(note.into());
    }
}

fn second(time: &Value) -> Option<Second> {
    Some(Second::of(time.as_str()?.parse::<Timestamp>().ok()?))
}

fn stored_second(second: &Value) -> Option<Second> {
    serde_json::from_value(second.clone()).ok()
}

fn changes(note: &Value, all: &[Value]) -> Option<Changes> {
    let (fact, at) = (&note["fact"], second(&note["time"])?);
    let of_event = |kind| {
        let mut same = all.iter().filter(|other| other["event"] == note["event"]);
        same.find_map(|other| other["fact"].get(kind))
    };
    if fact.get("changed").is_some() {
        let change = of_event("imported").map_or_else(Change::any, |import| {
            let overwrites = import["overwrite"] == true;
            Change::new("PutRestApi", if overwrites { OVERWRITE } else { MERGE }, "")
        });
        return Some(Changes::done([change], at));
    }
    let failed = fact.get("change-failed")?;
    let was_repeated = all.iter().any(|other| {
        other["fact"]["changed"]["target"] == failed["target"] && second(&other["time"]) >= Some(at)
    });
    let failure = Failure {
        second: at,
        was_so: false,
        code: failed["code"].as_str()?.into(),
    };
    let change = Change::new(failed["call"].as_str()?, "", HIDDEN);
    (!was_repeated).then(|| Changes::failed([change], &failure))
}

fn sightings(name: &str, stage: &Value, notes: &[Value]) -> Vec<Sighting> {
    let last = |wanted: &dyn Fn(&Value) -> bool| {
        let matching = notes.iter().filter(|note| wanted(note));
        matching.filter_map(|note| second(&note["time"])).max()
    };
    let deploys = |note: &Value| {
        let mut others = notes.iter();
        others.any(|other| other["event"] == note["event"] && other["fact"] == "deployed")
    };
    let changed = last(&|note| note["fact"].get("changed").is_some());
    let moved = last(&|note| note["fact"]["stage-moved"]["stage"] == name && !deploys(note));
    // Terraform and CloudFormation attach their deployment with a second call.
    let deployed = last(&|note| note["fact"] == "deployed");
    let attaches = |moved: Second| {
        stored_second(&stage["current"][1]) >= changed
            && deployed.is_some_and(|deployed| (0..=ATTACH_SECONDS).contains(&(moved - deployed)))
    };
    let moved = moved.filter(|moved| {
        Some(*moved) >= changed && Some(*moved) > second(&stage["moved"]) && !attaches(*moved)
    });
    let undone = stored_second(&stage["undone"][1]).filter(|undone| Some(*undone) >= changed);

    let mut sightings = Vec::new();
    // It was up to date, on this deployment, with the change of this second.
    if let (Some(id), Some(at)) = (
        stage["current"][0].as_str(),
        stored_second(&stage["current"][1]),
    ) {
        let how = if stage["moved"].is_null() {
            How::Found
        } else {
            How::Ours
        };
        sightings.push(Sighting::new(at, id, at, how));
    }
    sightings.extend(
        moved
            .max(undone)
            .map(|at| Sighting::new(at, "", at, How::Tried)),
    );
    sightings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_is_a_rollback_unless_it_attaches_the_deployment_just_made() {
        let note = |second: i64, fact: Value| {
            let time = Timestamp::from_second(second).unwrap();
            json!({"time": time, "event": second, "fact": fact})
        };
        for (moved, is_rollback) in [(103, false), (400, true)] {
            let notes = [
                note(100, json!({"changed": {}})),
                note(102, json!("deployed")),
                note(moved, json!({"stage-moved": {"stage": "prod"}})),
            ];
            let seen = sightings("prod", &json!({"current": ["abc", 100]}), &notes);
            assert_eq!(seen.iter().any(|seen| seen.how == How::Tried), is_rollback);
        }
    }
}
