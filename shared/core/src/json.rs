//! JSON read only when the reading loses nothing, so that equal values mean equal documents.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

/// `None` if the text is not JSON, repeats a key, or may have a number that a float would round.
pub fn lossless(text: &str) -> Option<Value> {
    let saw_float = Cell::new(false);
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Strict(&saw_float).deserialize(&mut parser).ok()?;
    parser.end().ok()?;
    // A float keeps any fifteen digits apart.
    let long_number = || {
        let mut runs = text.split(|c: char| !c.is_ascii_digit() && c != '.');
        runs.any(|run| run.len() > 15)
    };
    (!(saw_float.get() && long_number())).then_some(value)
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
        assert_eq!(lossless("{} {}"), None);
    }
}
