//! Jepsen's log lines: `INFO  jepsen.util - 3 :invoke :cas [1 2]`. Its `history.txt` is the same
//! without the logger's prefix.

use super::event::{EventType, FileEvent, Sink};
use super::text::{BadInput, FileText, is_blank};
use super::value::Datum;
use super::{edn, likeness};

const LOGGERS: [&str; 2] = ["jepsen.util", "jepsen.print"];
const CUT_OFF: &str = "the line is cut off: expected a process, a type, an operation and a value";
const UNREADABLE: &str = "this looks like an event, but an event is a number, `:type`, `:f` and a value, alone or after `jepsen.util` or `jepsen.print`";
const MIXED: &str = "an event that is a map among Jepsen's log lines: a file has one format";
const QUOTED: &str =
    "maps in Jepsen's own messages, from here on, are taken as quotations and not as events";

/// The prefix, the process, and what follows it. Other lines, and the nemesis's, give `None`.
fn split(line: &str) -> Option<(&str, i64, &str)> {
    let numbered = |prefix: usize| {
        let rest = line[prefix..]
            .trim_start_matches(|c| is_blank(c) || prefix > 0 && (c == ':' || c == '-'));
        let (process, after) = rest.split_once(is_blank).unwrap_or((rest, ""));
        let after = after.trim_start();
        let is_event = after.starts_with(':') || after.is_empty() && prefix > 0;
        Some((&line[..line.len() - rest.len()], process.parse().ok()?, after)).filter(|_| is_event)
    };
    let is_typed = |after: &str| {
        let word = after.split(is_blank).next().unwrap_or_default();
        word.len() > 1 && word[1..].bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let bare = numbered(0).filter(|&(.., after)| is_typed(after));
    bare.or_else(|| numbered(LOGGERS.iter().find_map(|name| Some(line.find(name)? + name.len()))?))
}

/// Whether the line is certainly an event of a client.
pub(super) fn is_event(line: &str) -> bool {
    let kind = split(line).and_then(|(.., rest)| edn::parse(rest).ok());
    kind.is_some_and(|(kind, _)| EventType::of(&kind).is_ok())
}

/// Jepsen's other messages quote events as maps, above all in its analysis. Gives a warning if any does.
pub(super) fn read(text: &FileText<'_>, sink: Sink<'_>) -> Result<Option<BadInput>, BadInput> {
    let (mut last_prefix, mut is_in_message, mut warning) = ("", false, None);
    for (number, line) in (1..).zip(text.as_str().split_inclusive('\n')) {
        if let Some((prefix, process, rest)) = split(line) {
            (last_prefix, is_in_message) = (prefix.trim_start_matches(is_blank), false);
            let sent =
                text.check_intact(rest).and_then(|()| send(number, process, prefix, rest, sink));
            sent.map_err(|message| BadInput::at(number, message))?;
            continue;
        }
        is_in_message |= line.contains("jepsen.") || line.contains("knossos.");
        if !line.ends_with('\n') && !line.trim().is_empty() && last_prefix.starts_with(line) {
            return Err(BadInput::at(number, CUT_OFF));
        } else if line.trim_start().starts_with(';') {
            continue;
        } else if likeness::has_event_fields(line) {
            if !is_in_message {
                return Err(BadInput::at(number, MIXED));
            }
            warning.get_or_insert_with(|| BadInput::at(number, QUOTED));
        } else if likeness::has_log_event(line) {
            return Err(BadInput::at(number, UNREADABLE));
        }
    }
    Ok(warning)
}

fn send(line: usize, process: i64, prefix: &str, rest: &str, sink: Sink<'_>) -> Result<(), String> {
    let field = |text| {
        edn::parse(text).map_err(|error| if error == edn::CUT_OFF { CUT_OFF.into() } else { error })
    };
    let (kind, rest) = field(rest)?;
    let (operation, rest) = field(rest)?;
    // An error message may follow the value.
    let (value, remark) = field(rest)?;
    if likeness::has_log_event(remark) || likeness::has_log_event(prefix) {
        return Err("the line has more than one event".into());
    }
    if matches!(&value, Datum::Word(word) if ["nil", "true", "false", "-1"].iter().any(|whole| whole.starts_with(&**word)))
    {
        return Err(CUT_OFF.into());
    }
    sink(FileEvent::new(line, [&Datum::Integer(process), &kind, &operation, &value])?)
}
