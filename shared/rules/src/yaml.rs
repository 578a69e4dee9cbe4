//! YAML, read so that no value is other than its author typed it.

use serde_json::{Number, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span};

/// Five times what API Gateway imports.
const MOST_BYTES: usize = 30_000_000;
/// How much aliases may add to a document. An alias bomb is refused once it has used this up.
const ALIASED_EVENTS: usize = 1_000_000;

/// A scalar such as `012` or `3.10` becomes its own text, followed by `mark`.
///
/// An error gives a position and never the text, which may be secret.
pub(crate) fn parse(text: &str, mark: &str) -> Result<Value, String> {
    if text.len() > MOST_BYTES {
        return Err("it is over the limit of 30 MB for YAML".into());
    }
    let most = 2 * text.len() + ALIASED_EVENTS;
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! {
            max_events: most,
            max_nodes: most,
            max_aliases: most,
            max_anchors: most,
            max_merge_keys: most,
            enforce_alias_anchor_ratio: false,
        },
    };
    let text = quote_ambiguous(text.trim_start_matches('\u{feff}'), mark)?;
    serde_saphyr::from_str_with_options(&text, options).map_err(|error: serde_saphyr::Error| {
        let at = error
            .location()
            .map(|at| format!(" at line {}, column {}", at.line(), at.column()));
        format!(
            "it is not valid YAML{}, or is past the limits on nesting and aliases",
            at.unwrap_or_default()
        )
    })
}

/// Also refuses tags, which the parser would drop. It leaves syntax errors to the parser.
fn quote_ambiguous(text: &str, mark: &str) -> Result<String, String> {
    let (mut quoted, mut copied) = (String::with_capacity(text.len()), 0);
    for (event, span) in Parser::new_from_str(text).map_while(Result::ok) {
        let ambiguous = match &event {
            Event::Scalar {
                value,
                style: ScalarStyle::Plain { .. },
                ..
            } => Some(value).filter(|value| is_ambiguous(value)),
            _ => None,
        };
        match (event.tag().map(|tag| tag.core_suffix()), ambiguous) {
            (Some(Some("str")), _) | (Some(Some(_)) | None, None) => {}
            (Some(_), _) => return Err(tagged(&span)),
            (None, Some(value)) => {
                let range = span.byte_range().ok_or("it is not valid YAML")?;
                quoted.push_str(text.get(copied..range.start).unwrap_or_default());
                quoted.push_str(&format!("'{value}{mark}'"));
                copied = range.end;
            }
        }
    }
    Ok(quoted + text.get(copied..).unwrap_or_default())
}

fn tagged(span: &Span) -> String {
    format!(
        "line {} has a YAML tag, such as CloudFormation's !Ref or !Sub, which only its own tool \
         can resolve; write the value itself there",
        span.tag_start().unwrap_or(span.start).line()
    )
}

/// Whether some YAML reader takes it for a number or a boolean, and then spells it otherwise.
fn is_ambiguous(scalar: &str) -> bool {
    let lower = scalar.to_lowercase().replace('_', "");
    let bare = lower.trim_start_matches(['+', '-']);
    let is_digits = |digits: &str, radix| digits.chars().all(|c| c.is_digit(radix));
    let is_number = bare.starts_with(|c: char| c.is_ascii_digit() || c == '.')
        && (bare.parse::<f64>().is_ok()
            || bare.split(':').all(|part| is_digits(part, 10))
            || matches!(bare.split_at_checked(2), Some(("0x" | "0o" | "0b", rest)) if is_digits(rest, 16)));
    let survives = scalar
        .parse::<Number>()
        .is_ok_and(|n| n.to_string() == scalar);
    is_number && !survives || matches!(bare, "yes" | "no" | "on" | "off" | ".inf" | ".nan")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_scalar_is_a_number_only_if_it_would_be_written_as_it_was_typed() {
        let as_text = "012345678901 3.10 1e3 0x1F 0o17 1_000 +5 .5 -0 12:30 .inf yes \
                       123456789012345678901234567890 2012-10-17 10.0.0.1 1.2.3";
        for typed in as_text.split(' ') {
            let text = format!("é: &a {typed}\r\nlist: [{typed}, *a]\n{typed}: key\n");
            let read = json!({"é": typed, "list": [typed, typed], typed: "key"});
            assert_eq!(parse(&text, ""), Ok(read));
        }
        for typed in ["123456789012", "3.1", "-7", "1.0", "9223372036854775807"] {
            let read = parse(&format!("a: {typed}"), "").unwrap();
            assert_eq!(read["a"].to_string(), typed);
        }
    }

    #[test]
    fn a_tag_is_refused_with_its_line_and_not_its_text() {
        for value in ["!Ref hunter2", "!Sub [hunter2]", "!hunter2", "!!int 012"] {
            let error = parse(&format!("a: 1\nb: {value}\n"), "").unwrap_err();
            assert!(error.starts_with("line 2 has a YAML tag"), "{error}");
            assert!(!error.contains("hunter2"));
        }
        assert_eq!(parse("a: !!str 012", "?"), Ok(json!({"a": "012"})));
    }

    #[test]
    fn a_large_file_and_many_aliases_are_read() {
        let route = |n| format!("/r{n}: {{get: *get, x: [a, b, c, d, e, f, g, h]}}\n");
        let routes: String = (0..30_000).map(route).collect();
        let read = parse(&format!("get: &get {{type: mock}}\n{routes}"), "").unwrap();
        assert_eq!(read["/r29999"]["get"]["type"], "mock");
    }
}
