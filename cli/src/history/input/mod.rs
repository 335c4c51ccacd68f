//! From the bytes of a file to its events, in any of the formats.

mod edn;
mod entries;
mod event;
#[cfg(test)]
mod fuzz;
mod jepsen_log;
mod json;
mod likeness;
mod text;
mod value;

pub(super) use edn::parse_whole as parse_edn;
pub(super) use event::{EventType, FileEvent};
pub(super) use text::{BadInput, FileText, read_file};
pub(super) use value::{Datum, Shape};

/// Gives a warning, if there is cause for one.
pub(super) fn read_events(
    text: &FileText<'_>,
    sink: event::Sink<'_>,
) -> Result<Option<BadInput>, BadInput> {
    // The first call decides. A Jepsen log also prints maps, before and after its events.
    let mut lines = text.as_str().lines();
    let first_call = lines.find(|line| jepsen_log::is_event(line) || entries::has_call(line));
    if first_call.is_some_and(jepsen_log::is_event) {
        jepsen_log::read(text, sink)
    } else {
        entries::read(text, sink).map(|()| None)
    }
}
