//! Events as maps, in EDN or JSON: one after another, or in one vector, on any number of lines.
//! A line that does not begin with a map or a bracket is some other log line, unless it looks like an event.

use super::event::{Entry, Sink};
use super::text::{BadInput, FileText, is_blank};
use super::value::{Datum, Fields, MOST_NESTING};
use super::{edn, jepsen_log, json, likeness};

/// Whether the line is part of a map that begins a call.
pub(super) fn has_call(line: &str) -> bool {
    line.trim_start_matches(is_blank).starts_with(['{', '[', '(', '#', ':', '"'])
        && (line.contains(":invoke") || line.contains("\"invoke\""))
}

/// Gives the first map, and the text after it.
type Parser = fn(&str) -> Result<(Fields<'_>, &str), String>;

/// The parser for the map that `text` begins with. One that is cut off at once counts too.
fn map_parser(text: &str) -> Option<Parser> {
    if let Some(tagged) = text.strip_prefix('#') {
        let after = tagged.trim_start_matches(|c: char| c.is_alphanumeric() || "./-_".contains(c));
        let is_record =
            after.len() < tagged.len() && after.trim_start_matches(' ').starts_with('{');
        return is_record.then_some(edn::parse_entry);
    }
    match text.strip_prefix('{')?.trim_start().bytes().next() {
        Some(b'"') => {
            Some(|text| json::parse_entry(text).or_else(|error| edn_event(text).ok_or(error)))
        }
        Some(b':' | b'}' | b'{' | b';') | None => Some(edn::parse_entry),
        Some(_) => None,
    }
}

/// The bracket that closes the vector of events that `text` begins with. `[main] ready` is none.
fn vector_close(text: &str) -> Option<char> {
    let close = if text.starts_with('[') { ']' } else { ')' };
    let inside = text.strip_prefix(['[', '('])?;
    let first = inside.trim_start_matches([' ', '\t']);
    (first.is_empty() || first.starts_with(['\r', '\n', ';']) || map_parser(first).is_some())
        .then_some(close)
}

struct LineCursor<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> LineCursor<'a> {
    fn move_to(&mut self, rest: &'a str) {
        let passed = &self.rest.as_bytes()[..self.rest.len() - rest.len()];
        self.line += passed.iter().filter(|&&byte| byte == b'\n').count();
        self.rest = rest;
    }
}

pub(super) fn read(text: &FileText<'_>, sink: Sink<'_>) -> Result<(), BadInput> {
    let mut cursor = LineCursor { rest: text.as_str(), line: 1 };
    // The line on which the vector began, and its closing bracket.
    let mut vector: Option<(usize, char)> = None;
    loop {
        cursor.move_to(cursor.rest.trim_start_matches(|c| c == ',' || is_blank(c)));
        let LineCursor { rest, line } = cursor;
        let at_line = |message| BadInput::at(line, message);
        if rest.is_empty() {
            break;
        } else if rest.starts_with(';') {
            cursor.move_to(rest.trim_start_matches(|c| c != '\n'));
        } else if let Some(discarded) = rest.strip_prefix("#_") {
            cursor.move_to(edn::parse(discarded).map_err(at_line)?.1);
        } else if let Some(parse) = map_parser(rest) {
            cursor.move_to(entry(text, &cursor, parse, sink).map_err(at_line)?);
        } else if let Some(after) = vector.and_then(|(_, close)| rest.strip_prefix(close)) {
            vector = None;
            cursor.move_to(after);
        } else if let Some(close) = vector_close(rest).filter(|_| vector.is_none()) {
            vector = Some((line, close));
            cursor.move_to(&rest[1..]);
        } else {
            let (other, after) = rest.split_at(rest.find('\n').unwrap_or(rest.len()));
            check_other_line(other).map_err(at_line)?;
            cursor.move_to(after);
        }
    }
    match vector {
        Some((line, _)) => Err(BadInput::at(
            text.as_str().trim_end().lines().count(),
            format!("the file is cut off: the vector that begins on line {line} is never closed"),
        )),
        None => Ok(()),
    }
}

/// Reads one map, and gives the text after it.
fn entry<'a>(
    text: &FileText<'_>,
    at: &LineCursor<'a>,
    parse: Parser,
    sink: Sink<'_>,
) -> Result<&'a str, String> {
    let (fields, after) = parse(at.rest)?;
    let source = &at.rest[..at.rest.len() - after.len()];
    match Entry::of(at.line, &fields)? {
        Entry::Event(event) => text.check_intact(source).and_then(|()| sink(event))?,
        Entry::Other if likeness::has_event_fields(source) || likeness::has_log_event(source) => {
            return Err("this looks like an event, or holds one, but an event has the fields `process`, `type` and `f` in its outermost map".into());
        }
        Entry::Other | Entry::Nemesis => {}
    }
    Ok(after)
}

/// An EDN event looks like JSON if its first key is a string.
fn edn_event(text: &str) -> Option<(Fields<'_>, &str)> {
    let entry = edn::parse_entry(text).ok();
    entry.filter(|(fields, _)| fields.0.iter().any(|(name, _)| *name == Datum::Keyword("process")))
}

/// Refuses a line that is not a log line but a damaged event: to skip it could change the verdict.
fn check_other_line(line: &str) -> Result<(), String> {
    let fields = [":process ", ":type ", ":f ", "\"process\"", "\"type\"", "\"f\""];
    let names_fields = fields.iter().filter(|&name| line.contains(name)).count() >= 2;
    let is_balanced = line.matches('{').count() == line.matches('}').count();
    let is_data = line.starts_with('{')
        || line.trim_start_matches(['{', '[', '(', ' ']).starts_with([':', '"']);
    if line.bytes().take_while(|byte| b"[({".contains(byte)).count() > MOST_NESTING {
        Err(edn::too_deep())
    } else if jepsen_log::is_event(line) {
        Err("a Jepsen log line among events that are maps: a file has one format".into())
    } else if names_fields && (is_data || !is_balanced) {
        Err("the entry is malformed or cut off".into())
    } else if likeness::has_event_fields(line) || likeness::has_log_event(line) {
        Err("this looks like an event, but it does not begin as a JSON or EDN map does: take away any prefix, or the line if it is no event".into())
    } else {
        Ok(())
    }
}
