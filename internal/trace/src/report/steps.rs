//! The interleaving, as text: what each thread did, in which calls, and at which line.

use super::text::{Document, FAINT, PLACE, PLAIN, RIGHT, STRONG, SWITCH, Styled, WRONG};
use crate::code::{Origin, file_name};
use crate::interleaving::{Interleaving, RowKind, StepRow};
use crate::lookup::Lookup;
use crate::wording::count;
use std::collections::HashMap;

const INDENT: usize = 4;
/// Deeper calls are indented no further.
const DEEPEST: usize = 8;
/// A longer action does not widen the column, but pushes its own place aside.
const WIDEST_ACTION: usize = 44;
/// Source text is not squeezed into less.
const NARROWEST_CODE: usize = 16;

pub(super) fn write(
    out: &mut Document,
    lookup: &Lookup<'_>,
    interleaving: &Interleaving<'_>,
    is_tight: bool,
) {
    if interleaving.runs.is_empty() {
        return;
    }
    let mut heading = Styled::new(STRONG, "Interleaving");
    if interleaving.preemptions > 0 {
        let preemptions = count(interleaving.preemptions, "preemption");
        heading = heading.and(PLAIN, ", with ").and(SWITCH, preemptions);
    }
    if interleaving.left_out > 0 {
        let left_out = count(interleaving.left_out, "minor step");
        heading = heading.and(FAINT, format!(" ({left_out} left out, which `show --full` has)"));
    }
    out.line(heading.and(PLAIN, ":"));
    out.gap();

    let rows = interleaving.runs.iter().flat_map(|run| &run.rows);
    let placed = rows.filter(|row| row.source.is_some() && row.kind != RowKind::Call);
    let last_line = placed.clone().filter_map(|row| Some(row.source?.line)).max();
    let widths = placed.map(|row| indent(row) + action(row).width());
    let column = 2 + widths.filter(|&width| width <= INDENT + WIDEST_ACTION).max().unwrap_or(0);
    // A dependency's paths are long, so a call gives the path once, and rows then give only the file's name.
    let mut paths = HashMap::new();
    for run in &interleaving.runs {
        if run.thread.is_none() {
            run.rows.iter().for_each(|row| out.prose(2, &action(row)));
            continue;
        }
        out.prose(2, &Styled::new(STRONG, &run.heading.0).and(PLAIN, &run.heading.1));
        let mut previous = None;
        for row in &run.rows {
            let line = row.source.map(|source| (source.file.as_str(), source.line));
            let file = line.map(|(file, _)| file).filter(|file| Origin::of(file) != Origin::Own);
            let is_known = file.is_some_and(|file| paths.get(file_name(file)) == Some(&file));
            if row.kind == RowKind::Call {
                paths.extend(file.map(|file| (file_name(file), file)));
                write_call(
                    out,
                    row,
                    file.filter(|_| !is_known).map(|it| lookup.path(it)),
                    is_tight,
                );
            } else {
                let is_same_line = std::mem::replace(&mut previous, line) == line;
                write_step(
                    out,
                    lookup,
                    (row, column, last_line.unwrap_or(0)),
                    is_known,
                    is_same_line,
                );
            }
        }
    }
    out.gap();
    for (name, meaning) in &interleaving.legend {
        out.hang(Styled::plain(format!("  {name} ")), &Styled::new(FAINT, meaning));
    }
}

fn indent(row: &StepRow<'_>) -> usize {
    INDENT + 2 * row.depth.min(DEEPEST)
}

/// Where room `is_tight`, the middle of a long chain gives way.
fn write_call(out: &mut Document, row: &StepRow<'_>, path: Option<&str>, is_tight: bool) {
    let path = Styled::new(FAINT, path.map(|path| format!("  ({path})")).unwrap_or_default());
    let mut calls = Vec::from_iter(row.text.split(" › "));
    let line = |calls: &[&str]| Styled::plain(calls.join(" › ")).then(&path);
    while is_tight && calls.len() > 3 && indent(row) + line(&calls).width() > out.width {
        calls.splice(1..3, ["…"]);
    }
    out.prose(indent(row), &line(&calls));
}

fn write_step(
    out: &mut Document,
    lookup: &Lookup<'_>,
    (row, column, last_line): (&StepRow<'_>, usize, u32),
    is_file_known: bool,
    is_same_line: bool,
) {
    let Some(source) = row.source else { return out.prose(indent(row), &action(row)) };
    let place = lookup.place(source);

    let place = Styled::new(PLACE, if is_file_known { file_name(&place) } else { &place });
    let digits = |line: u32| line.to_string().len();
    let spaces = " ".repeat(2 + digits(last_line) - digits(source.line));
    let line = Styled::default()
        .pad(indent(row))
        .then(&action(row))
        .and(PLAIN, "  ")
        .pad(column)
        .then(&place);
    let Some(room) = out.width.checked_sub(line.width()) else {
        return out.prose(indent(row), &action(row).and(PLAIN, "  ").then(&place));
    };
    let code =
        lookup.code(source).filter(|_| !is_same_line && room >= spaces.len() + NARROWEST_CODE);
    out.line(
        line.then(&Styled::new(FAINT, code.map(|it| spaces + &it).unwrap_or_default()).cut(room)),
    );
}

fn action(row: &StepRow<'_>) -> Styled {
    match row.kind {
        RowKind::Step | RowKind::Call => Styled::plain(&row.text),
        RowKind::Event => Styled::new(RIGHT, &row.text),
        RowKind::Cause => Styled::new(STRONG, &row.text),
        RowKind::Fault => Styled::new(WRONG, &row.text),
        RowKind::Preemption => Styled::new(SWITCH, format!("▶ {}", row.text)),
        RowKind::Fold => Styled::new(FAINT, format!("⋮ {}", row.text)),
    }
}
