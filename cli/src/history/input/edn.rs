//! EDN, as Clojure prints it.
//!
//! Written here because Jepsen's files go beyond the standard (records, `#object[...]`, `##Inf`,
//! regular expressions), and because the nesting must be limited.

use super::text::is_blank;
use super::value::{Collector, Datum, Fields, MOST_NESTING, Shape};
use std::borrow::Cow;

pub(super) const CUT_OFF: &str = "the entry is cut off";

/// The first value, and the text after it.
pub(super) fn parse(text: &str) -> Result<(Datum<'_>, &str), String> {
    let mut parser = EdnParser { rest: text };
    let value = parser.value(0)?;
    Ok((value, parser.rest))
}

/// The map that `text` begins with, perhaps after a record's name, and the text after it.
pub(super) fn parse_entry(text: &str) -> Result<(Fields<'_>, &str), String> {
    let mut parser = EdnParser { rest: &text[text.find('{').ok_or(CUT_OFF)?..] };
    let mut fields = Fields::new();
    parser.map(0, |name, value| fields.push(name, value))?;
    Ok((fields, parser.rest))
}

/// A text that is exactly one value.
pub(crate) fn parse_whole(text: &str) -> Result<Datum<'_>, String> {
    match parse(text)? {
        (value, rest) if rest.trim().is_empty() => Ok(value),
        _ => Err("expected one value".into()),
    }
}

pub(super) fn too_deep() -> String {
    format!("values are nested deeper than the limit of {MOST_NESTING} levels")
}

struct EdnParser<'a> {
    rest: &'a str,
}

impl<'a> EdnParser<'a> {
    fn value(&mut self, depth: usize) -> Result<Datum<'a>, String> {
        if depth > MOST_NESTING {
            return Err(too_deep());
        }
        self.skip(depth)?;
        match self.rest.as_bytes() {
            [] => Err(CUT_OFF.into()),
            [b'[', ..] => self.items(1, ']', Shape::List, depth),
            [b'(', ..] => self.items(1, ')', Shape::List, depth),
            [b'#', b'{', ..] => self.items(2, '}', Shape::Set, depth),
            [b'{', ..] => {
                let mut map = Collector::new(Shape::Map);
                self.map(depth, |key, value| {
                    map.push_entry(&key, &value);
                    Ok(())
                })?;
                Ok(map.finish())
            }
            [close @ (b']' | b')' | b'}'), ..] => {
                Err(format!("unexpected `{}`: the entry is malformed or cut off", *close as char))
            }
            [b'"', ..] => unescape(self.quoted(1)?).map(Datum::String),
            [b'#', b'"', ..] => Ok(Datum::Word(format!("#\"{}\"", self.quoted(2)?).into())),
            [b'#', b'#' | b'\'', ..] => Ok(Datum::Word(self.word(2).into())),
            [b'#', ..] => {
                // A tag or a record's name says nothing that a comparison needs.
                self.word(1);
                self.value(depth + 1)
            }
            [b'\\', ..] => {
                let first = self.rest[1..].chars().next().ok_or(CUT_OFF)?;
                Ok(Datum::Word(self.word(1 + first.len_utf8()).into()))
            }
            [b':', ..] => Ok(Datum::Keyword(&self.word(1)[1..])),
            _ => Ok(match self.word(0) {
                "nil" => Datum::Nil,
                "true" => Datum::Bool(true),
                "false" => Datum::Bool(false),
                word => (word.strip_suffix('N').unwrap_or(word).parse())
                    .map_or(Datum::Word(word.into()), Datum::Integer),
            }),
        }
    }

    /// Passes white space, commas, comments and discarded values.
    fn skip(&mut self, depth: usize) -> Result<(), String> {
        loop {
            self.rest = self.rest.trim_start_matches(|c| c == ',' || is_blank(c));
            match self.rest.as_bytes() {
                [b';', ..] => self.rest = self.rest.trim_start_matches(|c| c != '\n'),
                [b'#', b'_', ..] => {
                    self.rest = &self.rest[2..];
                    self.value(depth + 1)?;
                }
                _ => return Ok(()),
            }
        }
    }

    /// Whether the collection ends here.
    fn closes(&mut self, close: char, depth: usize) -> Result<bool, String> {
        self.skip(depth)?;
        Ok(self.rest.strip_prefix(close).map(|rest| self.rest = rest).is_some())
    }

    fn items(
        &mut self,
        opening: usize,
        close: char,
        shape: Shape,
        depth: usize,
    ) -> Result<Datum<'a>, String> {
        self.rest = &self.rest[opening..];
        let mut items = Collector::new(shape);
        while !self.closes(close, depth)? {
            items.push(self.value(depth + 1)?);
        }
        Ok(items.finish())
    }

    fn map(
        &mut self,
        depth: usize,
        mut take: impl FnMut(Datum<'a>, Datum<'a>) -> Result<(), String>,
    ) -> Result<(), String> {
        self.rest = &self.rest[1..];
        loop {
            let before = self.rest;
            if self.closes('}', depth)? {
                return Ok(());
            }
            // This is the next entry. To take it for a key would read the rest of the file first.
            let skipped = &before[..before.len() - self.rest.len()];
            if depth == 0 && self.rest.starts_with('{') && skipped.contains('\n') {
                return Err(CUT_OFF.into());
            }
            take(self.value(depth + 1)?, self.value(depth + 1)?)?;
        }
    }

    /// Up to the next delimiter after the first `skip` bytes.
    fn word(&mut self, skip: usize) -> &'a str {
        let is_delimiter =
            |c| matches!(c, ',' | ';' | '"' | '(' | ')' | '[' | ']' | '{' | '}') || is_blank(c);
        let end = self.rest[skip..].find(is_delimiter).map_or(self.rest.len(), |end| skip + end);
        let word;
        (word, self.rest) = self.rest.split_at(end);
        word
    }

    /// What stands between the quotes, escapes and all.
    fn quoted(&mut self, opening: usize) -> Result<&'a str, String> {
        let (bytes, mut end) = (self.rest.as_bytes(), opening);
        loop {
            match bytes.get(end).ok_or(CUT_OFF)? {
                b'"' => break,
                b'\\' => end += 2,
                _ => end += 1,
            }
        }
        let inside = &self.rest[opening..end];
        self.rest = &self.rest[end + 1..];
        Ok(inside)
    }
}

/// EDN's escapes are among JSON's, but its strings may also hold raw line breaks and tabs.
fn unescape(inside: &str) -> Result<Cow<'_, str>, String> {
    if !inside.contains(['\\', '\r']) {
        return Ok(inside.into());
    }
    let mut json = String::from('"');
    for character in inside.replace("\r\n", "\n").chars() {
        match character {
            ..' ' => json += &format!("\\u{:04x}", character as u32),
            _ => json.push(character),
        }
    }
    json.push('"');
    serde_json::from_str::<String>(&json)
        .map(Cow::Owned)
        .map_err(|_| "a string has a bad escape".into())
}
