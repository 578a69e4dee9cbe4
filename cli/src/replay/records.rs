//! The forms in which people get hold of CloudTrail records.

use std::path::Path;

use aftercare_rules::Call;
use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::{input, output};

pub(crate) fn read(file: &Path) -> Result<Vec<Call>> {
    parse(&input::read_file(file)?).with_context(|| input::name_of(file))
}

fn parse(text: &str) -> Result<Vec<Call>> {
    const FORMS: &str = "give an event, a CloudTrail log file or the output of `aws cloudtrail lookup-events --output json`";
    let text = input::from_first_json(text);
    ensure!(!text.trim().is_empty(), "it holds no JSON; {FORMS}");
    let mut calls = Vec::new();
    for value in serde_json::Deserializer::from_str(text).into_iter() {
        collect(
            value.with_context(|| format!("it is not whole JSON ({FORMS})"))?,
            &mut calls,
        )?;
    }
    Ok(calls)
}

fn collect(mut value: Value, calls: &mut Vec<Call>) -> Result<()> {
    let position = calls.len() + 1;
    let in_record = || format!("record {position}");
    // A log file, lookup-events, one of its events, and a dead letter as SQS or Lambda shows it.
    let wrappers = [
        "Records",
        "Events",
        "CloudTrailEvent",
        "Messages",
        "Body",
        "body",
    ];
    if let Some(inner) = wrappers
        .iter()
        .find_map(|key| value.get_mut(key).map(Value::take))
    {
        return collect(inner, calls);
    }
    match value {
        Value::Array(items) => items.into_iter().try_for_each(|item| collect(item, calls)),
        Value::String(text) => collect(serde_json::from_str(&text).with_context(in_record)?, calls),
        // A queue also carries sweeps, and the function's messages to itself.
        Value::Object(message) if message.contains_key("action") => {
            let action = &message["action"];
            output::note(&format!(
                "Passed over a {action} message, which is no event."
            ));
            Ok(())
        }
        record => {
            calls.push(Call::parse(record).with_context(in_record)?);
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
