//! JSON read only when the reading loses nothing, so that equal values mean equal documents.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};
use serde_with::rust::maps_duplicate_key_is_error;

/// `None` if the text is not JSON, repeats a key, or has a number that a float would round.
pub fn lossless(text: &str) -> Option<Value> {
    let saw_float = Cell::new(false);
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Strict(&saw_float).deserialize(&mut parser).ok()?;
    parser.end().ok()?;
    (!saw_float.get() || numbers(text).all(is_exact)).then_some(value)
}

/// The numbers of valid JSON, as they are written.
fn numbers(json: &str) -> impl Iterator<Item = &str> {
    let (mut in_string, mut escaped) = (false, false);
    let words = json.split(move |c: char| {
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        in_string || !(c.is_ascii_alphanumeric() || "+-.".contains(c))
    });
    words.filter(|word| word.starts_with(|c: char| c.is_ascii_digit() || c == '-'))
}

/// Whether its digits can be had back from what it is read as.
fn is_exact(number: &str) -> bool {
    let digits = |number: &str| {
        let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
        mantissa
            .replace(['-', '.'], "")
            .trim_matches('0')
            .to_owned()
    };
    number.parse::<i64>().is_ok()
        || number.parse::<u64>().is_ok()
        || (number.parse::<f64>()).is_ok_and(|read| digits(&format!("{read:e}")) == digits(number))
}

#[derive(Clone, Copy)]
struct Strict<'a>(&'a Cell<bool>);

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        self.0.set(true);
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut array = Vec::new();
        while let Some(item) = items.next_element_seed(self)? {
            array.push(item);
        }
        Ok(array.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut object = Map::new();
        while let Some(key) = entries.next_key()? {
            if object.insert(key, entries.next_value_seed(self)?).is_some() {
                return Err(de::Error::custom("a key is repeated"));
            }
        }
        Ok(object.into())
    }
}

/// A JSON object that repeats no key, since a repeat would hide the first value.
#[derive(Deserialize)]
#[serde(transparent, bound = "T: Deserialize<'de>")]
pub struct Unique<T>(#[serde(with = "maps_duplicate_key_is_error")] pub BTreeMap<String, T>);

impl<T> Default for Unique<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_reading_that_would_lose_something_is_refused() {
        assert_eq!(
            lossless(r#"{"a": [1.5, null]}"#),
            Some(json!({"a": [1.5, null]}))
        );
        assert_eq!(lossless(r#"{"a": 1, "a": 2}"#), None);
        assert_eq!(lossless("[123456789012345678901234567890]"), None);
        assert_eq!(lossless(r#"["\\", 0.10000000000000000001]"#), None);
        assert_eq!(lossless("{} {}"), None);
    }

    #[test]
    fn a_long_number_that_is_read_exactly_may_stand_beside_a_float() {
        let text =
            r#"[0.5, 9223372036854775807, 1.7976931348623157E308, "\" 0.10000000000000000001"]"#;
        assert_eq!(lossless(text).unwrap()[1], i64::MAX);
    }
}
