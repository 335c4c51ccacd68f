//! JSON, read into the same values as EDN.

use super::edn::{CUT_OFF, too_deep};
use super::value::{Collector, Datum, Fields, MOST_NESTING, Shape};
use serde::de::{Deserialize, DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use std::fmt;

/// The object that `text` begins with, and the text after it.
pub(super) fn parse_entry(text: &str) -> Result<(Fields<'_>, &str), String> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter();
    match values.next() {
        Some(Ok(fields)) => Ok((fields, &text[values.byte_offset()..])),
        Some(Err(error)) if !error.is_eof() => {
            // Its position counts from the entry, and would contradict the file's line.
            let message = error.to_string();
            let cause = message.split(" at line ").next().unwrap_or_default();
            let is_past_a_limit = error.is_data();
            let lead = if is_past_a_limit { "" } else { "the entry is malformed or cut off: " };
            Err(format!("{lead}{cause}"))
        }
        _ => Err(CUT_OFF.into()),
    }
}

impl<'a> Deserialize<'a> for Fields<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::new())
    }
}

impl<'a> Visitor<'a> for Fields<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut access: A) -> Result<Self, A::Error> {
        while let Some((name, value)) = access.next_entry_seed(JsonDepth(1), JsonDepth(1))? {
            self.push(name, value).map_err(Error::custom)?;
        }
        Ok(self)
    }
}

#[derive(Clone, Copy)]
struct JsonDepth(usize);

impl<'a> DeserializeSeed<'a> for JsonDepth {
    type Value = Datum<'a>;

    fn deserialize<D: Deserializer<'a>>(self, deserializer: D) -> Result<Datum<'a>, D::Error> {
        if self.0 > MOST_NESTING {
            return Err(Error::custom(too_deep()));
        }
        deserializer.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for JsonDepth {
    type Value = Datum<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value")
    }

    fn visit_unit<E>(self) -> Result<Datum<'a>, E> {
        Ok(Datum::Nil)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Datum<'a>, E> {
        Ok(Datum::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Datum<'a>, E> {
        Ok(Datum::Integer(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Datum<'a>, E> {
        Ok(value.try_into().map_or_else(|_| Datum::Word(value.to_string().into()), Datum::Integer))
    }

    /// JSON has one kind of number, so `1.0` is `1`.
    fn visit_f64<E>(self, value: f64) -> Result<Datum<'a>, E> {
        // In full, `1e300` would take sixty times the room that it has in the file.
        let is_short = value == 0.0 || (1e-20..1e21).contains(&value.abs());
        let text = if is_short { value.to_string() } else { format!("{value:e}") };
        Ok(text.parse().map_or(Datum::Word(text.into()), Datum::Integer))
    }

    fn visit_borrowed_str<E>(self, text: &'a str) -> Result<Datum<'a>, E> {
        Ok(Datum::String(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Datum<'a>, E> {
        Ok(Datum::String(text.to_owned().into()))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut access: A) -> Result<Datum<'a>, A::Error> {
        let mut list = Collector::new(Shape::List);
        while let Some(item) = access.next_element_seed(JsonDepth(self.0 + 1))? {
            list.push(item);
        }
        Ok(list.finish())
    }

    fn visit_map<A: MapAccess<'a>>(self, mut access: A) -> Result<Datum<'a>, A::Error> {
        let (mut map, inner) = (Collector::new(Shape::Map), JsonDepth(self.0 + 1));
        while let Some((key, value)) = access.next_entry_seed(inner, inner)? {
            map.push_entry(&key, &value);
        }
        Ok(map.finish())
    }
}
