//! Which tool's file this is, and what to say when it is not a whole plan.

use std::cell::Cell;
use std::fmt;

use anyhow::{Error, anyhow};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};

use crate::input::{Wanted, json_fault};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Format {
    Terraform,
    Preview,
    Events,
    SavedPlan,
    State,
    Log,
    Other,
}

/// Reads only as far as the first key that tells.
pub(super) fn detect(text: &str) -> Result<Format, serde_json::Error> {
    let found = Cell::new(Format::Other);
    let read = serde_json::Deserializer::from_str(text).deserialize_map(Keys(&found));
    match (found.get(), read) {
        (Format::Other, Err(error)) if !error.is_data() => Err(error),
        (format, _) => Ok(format),
    }
}

struct Keys<'a>(&'a Cell<Format>);

impl<'de> Visitor<'de> for Keys<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while let Some(key) = entries.next_key::<String>()? {
            self.0.set(match key.as_str() {
                "planned_values" | "resource_changes" => Format::Terraform,
                "steps" | "changeSummary" | "diagnostics" => Format::Preview,
                "sequence" | "preludeEvent" | "resourcePreEvent" => Format::Events,
                "@level" | "@message" => Format::Log,
                "resourcePlans" => Format::SavedPlan,
                "values" | "lineage" | "deployment" | "checkpoint" => Format::State,
                _ => {
                    entries.next_value::<IgnoredAny>()?;
                    continue;
                }
            });
            break;
        }
        Ok(())
    }
}

pub(super) fn fault(error: &serde_json::Error) -> String {
    json_fault(error, "has a missing, repeated or unexpected field")
}

pub(super) fn unreadable(error: serde_json::Error) -> Error {
    refusal(&fault(&error))
}

/// `why` goes on from the file's name.
pub(super) fn refusal(why: &str) -> Error {
    anyhow!("{why}; {}", Wanted::Plan.advice())
}
