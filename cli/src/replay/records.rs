//! The forms in which people get hold of CloudTrail records.

use std::fmt;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use aftercare_rules::Call;
use anyhow::{Context, Result, ensure};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Map;
use serde_json::error::Category;

use crate::{input, output};

const FORMS: &str = "give an event, a CloudTrail log file or the output of `aws cloudtrail lookup-events --output json`";
/// A log file, lookup-events, one of its events, and a dead letter as SQS or Lambda shows it.
const WRAPPERS: [&str; 6] = [
    "Records",
    "Events",
    "CloudTrailEvent",
    "Messages",
    "Body",
    "body",
];
/// The JSON must begin within this many bytes, after any warnings that a tool printed.
const HEAD: u64 = 64_000;
const READ_AHEAD: usize = 64;

/// The files' calls, up to the first error. The parser cannot wait for AWS, so it has a thread.
pub(crate) fn read(files: Vec<PathBuf>) -> Receiver<Result<Call>> {
    let (sender, calls) = sync_channel(READ_AHEAD);
    thread::spawn(move || {
        // If nobody listens, the program is ending.
        let send = |next| drop(sender.send(next));
        let read = files.iter().try_for_each(|file| {
            let parsed = parse(input::stream_file(file)?, &mut |call| send(Ok(call)));
            parsed.with_context(|| input::name_of(file))
        });
        read.unwrap_or_else(|error| send(Err(error)));
    });
    calls
}

fn parse(mut text: impl BufRead, take: &mut dyn FnMut(Call)) -> Result<()> {
    let mut head = Vec::new();
    (&mut text)
        .take(HEAD)
        .read_to_end(&mut head)
        .context("it cannot be read to its end")?;
    ensure!(!head.contains(&0), "it {}", input::NOT_TEXT);
    let valid = head.utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let json = input::from_first_json(valid);
    ensure!(!json.is_empty(), "it holds no JSON; {FORMS}");
    let text = BufReader::new(head[valid.len() - json.len()..].chain(text));

    let mut values = serde_json::Deserializer::from_reader(text);
    let mut records = Records { take, count: 0 };
    while values.end().is_err() {
        records.deserialize(&mut values).map_err(|error| {
            let lead = match error.classify() {
                Category::Data => format!("record {}", records.count + 1),
                Category::Io => "it cannot be read to its end".into(),
                Category::Syntax | Category::Eof => format!("it is not whole JSON ({FORMS})"),
            };
            anyhow::Error::new(error).context(lead)
        })?;
    }
    Ok(())
}

/// Hands over each record inside a value, without holding the value.
struct Records<'a> {
    take: &'a mut dyn FnMut(Call),
    count: usize,
}

impl<'de> DeserializeSeed<'de> for &mut Records<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Records<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a CloudTrail record, or a list of them")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        let mut value = serde_json::Deserializer::from_str(text);
        self.deserialize(&mut value)
            .and_then(|()| value.end())
            .map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(&mut *self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        let (mut record, mut is_wrapper) = (Map::new(), false);
        while let Some(key) = members.next_key::<String>()? {
            if WRAPPERS.contains(&key.as_str()) {
                is_wrapper = true;
                members.next_value_seed(&mut *self)?;
            } else {
                record.insert(key, members.next_value()?);
            }
        }
        // A queue also carries sweeps, and the function's messages to itself.
        if let Some(action) = record.get("action") {
            output::note(&format!(
                "Passed over a {action} message, which is no event."
            ));
        } else if !is_wrapper {
            (self.take)(Call::parse(record.into()).map_err(A::Error::custom)?);
            self.count += 1;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse(text: &str) -> Result<Vec<Call>> {
        let mut calls = Vec::new();
        super::parse(text.as_bytes(), &mut |call| calls.push(call)).map(|()| calls)
    }

    #[test]
    fn a_record_is_handed_over_before_the_rest_of_its_log_is_read() {
        let record =
            json!({"eventName": "N", "eventSource": "S", "eventTime": "2026-01-05T10:00:00Z"});
        let cut_log = format!(r#"{{"Records": [{}"#, format!("{record},").repeat(5000));
        let mut count = 0;
        super::parse(cut_log.as_bytes(), &mut |_| count += 1).unwrap_err();
        assert_eq!(count, 5000);
    }

    #[test]
    fn every_form_gives_the_same_calls() {
        let record = |id| json!({"eventID": id, "eventName": "N", "eventSource": "S", "eventTime": "2026-01-05T10:00:00Z"});
        let (a, b) = (record("a"), record("b"));
        let looked_up =
            |record: &Value| json!({"EventName": "N", "CloudTrailEvent": record.to_string()});
        for text in [
            format!("{a}\r\n\r\n{}\n", json!({"detail": b})),
            format!("warning: [1] the CLI is old\n{:#}", json!({"Records": [a, b]})),
            json!({"Events": [looked_up(&a), looked_up(&b)], "NextToken": "t"}).to_string(),
            json!([a.to_string(), b.to_string()]).to_string(),
            json!({"Messages": [{"Body": json!({"detail": a}).to_string()}, {"Body": b.to_string()}]}).to_string(),
            json!({"Messages": [{"Body": a.to_string()}, {"Body": r#"{"action": "sweep"}"#}, {"Body": b.to_string()}]}).to_string(),
        ] {
            let ids: Vec<_> = parse(&text).unwrap().into_iter().map(|call| call.id).collect();
            assert_eq!(ids, ["a", "b"], "{text}");
        }
    }

    #[test]
    fn a_damaged_file_gives_calls_or_an_error() {
        let record = json!({"eventName": "N", "eventSource": "S", "eventTime": "2026-01-05T10:00:00Z", "userIdentity": {"accountId": "1"}, "requestParameters": {"name": "a"}});
        let forms = [
            format!("{record}\n{}", json!({"detail": record})),
            json!({"Events": [{"CloudTrailEvent": record.to_string()}]}).to_string(),
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        let damaged = forms.iter().cycle().take(2000);
        let damaged = damaged.map(|form| aftercare_tests::damage(&mut rng, form, &[]));
        let errors = damaged.filter(|text| parse(text).is_err()).count();
        assert!((200..1800).contains(&errors), "{errors}");
    }

    #[test]
    fn an_error_names_the_record_and_the_field() {
        let error = format!(
            "{:#}",
            parse(r#"{"Records": [{"eventName": "N"}]}"#).unwrap_err()
        );
        assert!(
            error.starts_with("record 1") && error.contains("eventSource"),
            "{error}"
        );
        assert!(
            parse("EVENTS 2026")
                .unwrap_err()
                .to_string()
                .contains("--output json")
        );
    }
}
