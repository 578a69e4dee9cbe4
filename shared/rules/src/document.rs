//! Documents that people write in JSON or in YAML.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::json::{Unique, lossless};
use crate::{Error, Result, yaml};

const INEXACT: &str =
    "it repeats a key, is nested over 128 deep, or has a number too long to compare";

pub fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// An error gives a position and never the text, which may be secret.
pub fn parse(text: &str) -> Result<Value> {
    read(text, "")
}

/// One member of a document. The rest of a JSON document may hold numbers of any length.
pub fn member(text: &str, key: &str) -> Result<Option<Value>> {
    let Ok(Unique(members)) = serde_json::from_str::<Unique<&RawValue>>(text) else {
        return Ok(parse(text)?.get_mut(key).map(Value::take));
    };
    let exact = |raw: &&RawValue| lossless(raw.get()).ok_or_else(|| Error::Input(INEXACT.into()));
    members.get(key).map(exact).transpose()
}

fn read(text: &str, mark: &str) -> Result<Value> {
    let parsed = if is_json(text) {
        lossless(text).ok_or(INEXACT.to_owned())
    } else if text.trim_start().starts_with('{') {
        // YAML would read much broken JSON as something else.
        serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}"))
    } else {
        yaml::parse(text, mark)
    };
    match parsed {
        Ok(value) if value.is_object() => Ok(value),
        Ok(_) => Err(Error::Input(
            "it is not a JSON object or a YAML mapping".into(),
        )),
        Err(why) => Err(Error::Input(why)),
    }
}

/// A form that two documents share only if they mean the same, laid out for a diff.
pub fn readable(text: &str) -> String {
    // AWS may read `3.10` as a number, so it must differ from "3.10".
    read(text, " (unquoted)").map_or_else(|_| text.into(), |value| format!("{value:#}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_member_that_is_read_must_be_exact() {
        let text = r#"{"a": {"b": 1}, "maximum": 79228162514264337593543950335}"#;
        assert_eq!(member(text, "a").unwrap().unwrap()["b"], 1);
        assert_eq!(member(text, "b").unwrap(), None);
        assert!(member(text, "maximum").is_err() && member(r#"{"a": 1, "a": 2}"#, "a").is_err());
        assert_eq!(member("a: 1", "a").unwrap().unwrap(), 1);
    }

    #[test]
    fn json_and_yaml_are_compared_by_meaning() {
        let json = readable(r#"{"b": {"200": "ok"}, "a": ["x y", 1]}"#);
        assert_eq!(
            json,
            readable("# note\r\na: [x y, 1]\r\nb:\r\n  200: ok\r\n")
        );
        assert_ne!(json, readable("a: [1, x y]\nb: {200: ok}\n"));
    }

    #[test]
    fn scalars_that_aws_may_tell_apart_differ() {
        for (one, other) in [
            ("3.1", "3.10"),
            ("3.10", "'3.10'"),
            ("no", "'no'"),
            ("010", "10"),
        ] {
            assert_ne!(
                readable(&format!("a: {one}")),
                readable(&format!("a: {other}"))
            );
        }
    }

    #[test]
    fn an_error_gives_the_place_and_not_the_text() {
        for text in [
            "a: hunter2\n  b: [",
            "{\"a\": hunter2}",
            "hunter2: 1\nhunter2: 2\n",
        ] {
            let error = parse(text).unwrap_err().to_string();
            assert!(
                error.contains("line") && !error.contains("hunter2"),
                "{error}"
            );
        }
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        let level = |n| {
            format!(
                "l{n}: &l{n} [{}]\n",
                vec![format!("*l{}", n - 1); 10].join(",")
            )
        };
        let bomb: String = ["l0: &l0 x\n".into()]
            .into_iter()
            .chain((1..12).map(level))
            .collect();
        assert!(parse(&bomb).unwrap_err().to_string().contains("aliases"));
    }
}
