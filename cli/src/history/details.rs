//! What follows the verdicts: why a history fails, for a person.

use super::result::{DescribedCall, DescribedViolation, FileResult};
use super::shorten::shorten;
use std::io::{self, Write};
use threadcheck_trace::harmless;

/// Of a larger core, the last so many calls are shown.
const MOST_ROWS: usize = 12;
const WIDEST_VALUE: usize = 80;
const WIDEST_CALL: usize = 46;

pub(super) fn write(out: &mut impl Write, result: &FileResult) -> io::Result<()> {
    let name = harmless(&result.file);
    if let Some(limit) = &result.limit {
        writeln!(out, "\nThe search in {name} ran out of {limit}. Allow more with --{limit}.")?;
    }
    let Some(violation) = &result.violation else { return Ok(()) };
    let DescribedViolation { stuck, order, order_tail, state, core } = violation;
    let line = stuck.end.unwrap_or(stuck.start).line;
    let (process, call) = (shorten(&stuck.process, 20), shorten(&stuck.call, WIDEST_CALL));
    writeln!(out, "\n{name}:{line}: no order explains {call} by process {process}")?;
    let (returned, state) = contrast(stuck.result.as_deref().unwrap_or_default(), state);
    writeln!(out, "  it returned   {returned}\n  the state was {state}")?;
    if order.is_empty() {
        writeln!(out, "\n  No call can be placed before it.")?;
    } else {
        let length = calls(order.len());
        writeln!(out, "\n  The longest order that works has {length}, and ends with:")?;
        rows(order_tail).iter().try_for_each(|row| writeln!(out, "{}", row.trim_end()))?;
    }
    let hidden = core.len().saturating_sub(MOST_ROWS);
    let rest = if hidden > 0 { &format!(" (the last {MOST_ROWS}; --json lists all)") } else { "" };
    writeln!(out, "\n  A sub-history of {} fails on its own{rest}:", calls(core.len()))?;
    let shown = &core[hidden..];
    for ((row, bar), call) in rows(shown).iter().zip(bars(shown)).zip(shown) {
        // The steps of a drain share their start.
        let is_stuck = call.start.event == stuck.start.event && call.result == stuck.result;
        let mark = if is_stuck { "  <- stuck" } else { "" };
        writeln!(out, "{}", format!("{row}  {bar}{mark}").trim_end())?;
    }
    if let Some(option) = result.passes_with {
        writeln!(out, "\n  To Knossos, a read that returns nil says nothing of the value.")?;
        writeln!(out, "  With {option}, this history is linearizable.")?;
    }
    Ok(())
}

fn calls(count: usize) -> String {
    format!("{count} call{}", if count == 1 { "" } else { "s" })
}

/// A row for each call, in columns.
fn rows(calls: &[DescribedCall]) -> Vec<String> {
    let cells = |call: &DescribedCall| {
        let end = call.end.map_or(String::new(), |end| end.line.to_string());
        let text = match call.result.as_deref() {
            Some("ok") => call.call.clone(),
            result => format!("{} -> {}", call.call, result.unwrap_or("unknown")),
        };
        let process = format!("process {}", shorten(&call.process, 12));
        [format!("lines {}-{end}", call.start.line), process, shorten(&text, WIDEST_CALL)]
    };
    let table: Vec<_> = calls.iter().map(cells).collect();
    let [a, b, c] = [0, 1, 2]
        .map(|column| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    table
        .iter()
        .map(|[lines, process, text]| format!("    {lines:a$}  {process:b$}  {text:c$}"))
        .collect()
}

/// When each call ran, with a column for each event.
fn bars(calls: &[DescribedCall]) -> impl Iterator<Item = String> {
    let ends = calls.iter().filter_map(|call| call.end);
    let mut events: Vec<_> =
        calls.iter().map(|call| call.start).chain(ends).map(|at| at.event).collect();
    events.sort_unstable();
    events.dedup();
    calls.iter().map(move |call| {
        let glyph = |&event: &u64| match call.end.map(|end| end.event) {
            _ if event < call.start.event => ' ',
            _ if event == call.start.event => '[',
            None => '.',
            Some(end) if event < end => '-',
            Some(end) if event == end => ']',
            Some(_) => ' ',
        };
        events.iter().map(glyph).collect()
    })
}

/// Shortens two long values around the first place where they differ.
fn contrast(first: &str, second: &str) -> (String, String) {
    let common = first.chars().zip(second.chars()).take_while(|(a, b)| a == b).count();
    let is_long = [first, second].iter().any(|text| text.chars().nth(WIDEST_VALUE).is_some());
    let skip = if is_long { common.saturating_sub(WIDEST_VALUE / 4) } else { 0 };
    let cut = |text: &str| {
        let rest = (skip > 0).then_some('…').into_iter().chain(text.chars().skip(skip));
        shorten(&rest.collect::<String>(), WIDEST_VALUE)
    };
    (cut(first), cut(second))
}
