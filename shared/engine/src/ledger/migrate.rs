//! From format 1 to format 2. Only records changed shape. One is migrated whenever it is read, and
//! stored in the new format with its next write.

use aftercare_rules::Family;
use serde_json::{Value, json};

/// A kind's own part of the migration: [`aftercare_rules::Rules::upgrade`].
pub(super) type Upgrade = fn(&mut Vec<Value>, &mut Value);

/// `None` if this is not a format-1 record.
pub(super) fn record(mut record: Value, upgrade: Upgrade) -> Option<Value> {
    let mut notes = std::mem::take(record.get_mut("notes")?.as_array_mut()?);
    for note in &mut notes {
        let caller = note.get_mut("caller")?;
        *caller = json!({"principal": caller.as_str()?, "family": Family::Unknown});
    }

    let work = record.get_mut("work")?.as_object_mut()?;
    for open in work.get_mut("open")?.as_array_mut()? {
        let open = open.as_object_mut()?;
        open.remove("summary_digest");
        open.insert("subject".into(), Value::Null);
    }
    for attempt in work.get_mut("attempts")?.as_array_mut()? {
        let outcome = attempt.get("outcome")?;
        let basis = json!({
            "observed": outcome.get("time")?,
            "by_hand": outcome.pointer("/trigger/type")? == "manual",
            "overrides": [],
            "undo": outcome.get("reason")? == "undo",
        });
        attempt.as_object_mut()?.insert("basis".into(), basis);
    }
    work.insert("repairs".into(), json!({}));
    work.insert("backoff".into(), Value::Null);

    upgrade(&mut notes, work.get_mut("memory")?);
    *record.get_mut("notes")? = notes.into();
    Some(record)
}
