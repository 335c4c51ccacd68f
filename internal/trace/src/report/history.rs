//! The table of calls: a column for each thread, time downwards.

use super::text::{Document, FAINT, PLAIN, STRONG, Styled, WRONG};
use crate::lookup::Lookup;
use crate::timeline::{Bar, bars};
use crate::wording::{VALUE_LIMIT, all_of, clip, count};
use crate::{CallOutcome, RecordedCall, ThreadNumber};
use std::collections::{BTreeMap, BTreeSet, HashSet};

const MOST_CALLS: usize = 200;
/// A brief table folds a run of so many calls of one operation, but for the few at either end.
const SHORTEST_FOLDED: usize = 12;
const KEPT_AT_EACH_END: usize = 2;
/// The width of the margin that names the phase.
const MARGIN: usize = 12;
/// The space between two columns.
const GUTTER: usize = 3;
/// Below this, wrapped columns are harder to read than bars with the text beside them.
const NARROWEST_COLUMN: usize = 26;

/// Which calls that went well, and that nothing overlapped, are only counted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Folding {
    Never,
    /// Those of a long run of one operation.
    LongRuns,
    /// All in a row on one thread, where a report has no room for more.
    AnyStretch,
}

/// One row of the table, before it is laid out.
#[derive(Clone, Copy)]
struct CallRow<'a> {
    call: &'a RecordedCall,
    column: usize,
    part: CallPart,
    /// For a fold, the other operation that it has, if any, and whether there are yet more.
    others: Option<(&'a str, bool)>,
}

#[derive(Clone, Copy, PartialEq)]
enum CallPart {
    /// Nothing else began or ended during the call.
    Whole,
    Start,
    End,
    /// It stands for so many whole calls of this one's operation.
    Folded(usize),
}

pub(super) fn write(out: &mut Document, lookup: &Lookup<'_>, folding: Folding) {
    let all = lookup.record.shown_calls();
    let calls = choose(lookup, &all);
    if calls.is_empty() {
        return;
    }
    let threads = Vec::from_iter(BTreeSet::from_iter(calls.iter().map(|call| call.thread)));
    let mut rows = rows(&calls, &threads);
    if folding != Folding::Never {
        rows = fold_runs(lookup, &rows, folding == Folding::AnyStretch);
    }
    CallTable::fit(lookup, &threads, &rows, out.width - MARGIN).write(out, &rows);
    if calls.len() < all.len() {
        let rest = count(all.len() - calls.len(), "other call");
        out.prose(MARGIN, &Styled::new(FAINT, format!("({rest} not shown)")));
    }
}

/// All calls if they are few, else the failing core, else those around the culprit.
fn choose<'a>(lookup: &Lookup<'a>, all: &[&'a RecordedCall]) -> Vec<&'a RecordedCall> {
    let mut calls = all.to_vec();
    if calls.len() > MOST_CALLS {
        let core: HashSet<_> = lookup.record.explanation.iter().flat_map(|it| &it.core).collect();
        calls.retain(|call| core.is_empty() || core.contains(&call.id));
    }
    if calls.len() > MOST_CALLS {
        calls.sort_by_key(|call| (call.phase, call.start));
        let culprit = lookup.culprit().map(|call| call.id);
        let at = calls.iter().position(|call| Some(call.id) == culprit);
        let end = at.map_or(calls.len(), |at| (at + 10).clamp(MOST_CALLS, calls.len()));
        calls = calls[end - MOST_CALLS..end].to_vec();
    }
    calls
}

fn rows<'a>(calls: &[&'a RecordedCall], threads: &[ThreadNumber]) -> Vec<CallRow<'a>> {
    let mut rows = BTreeMap::new();
    for Bar { call, start, end } in bars(calls) {
        let column = threads.partition_point(|&id| id < call.thread);
        let row = |part| CallRow { call, column, part, others: None };
        if end == start + 1 {
            rows.insert(start, row(CallPart::Whole));
        } else {
            rows.extend([(start, row(CallPart::Start)), (end, row(CallPart::End))]);
        }
    }
    rows.into_values().collect()
}

fn fold_runs<'a>(lookup: &Lookup<'_>, rows: &[CallRow<'a>], is_tight: bool) -> Vec<CallRow<'a>> {
    let is_plain = |it: &CallRow<'_>| it.part == CallPart::Whole && lookup.went_well(it.call);
    let key =
        |it: &CallRow<'a>| (it.column, it.call.phase, (!is_tight).then(|| it.call.operation()));
    let (shortest, at_each_end) =
        if is_tight { (4, 1) } else { (SHORTEST_FOLDED, KEPT_AT_EACH_END) };
    let mut kept = Vec::new();
    for run in rows.chunk_by(|a, b| is_plain(a) && is_plain(b) && key(a) == key(b)) {
        let from = kept.len() + at_each_end;
        kept.extend(run);
        if run.len() >= shortest {
            let folded = &run[at_each_end..run.len() - at_each_end];
            let mut others = BTreeSet::from_iter(folded.iter().map(|it| it.call.operation()));
            others.remove(folded[0].call.operation());
            let others = others.first().map(|&other| (other, others.len() > 1));
            let fold = CallRow { part: CallPart::Folded(folded.len()), others, ..folded[0] };
            kept.splice(from..from + folded.len(), [fold]);
        }
    }
    kept
}

struct CallTable<'a> {
    lookup: &'a Lookup<'a>,
    names: Vec<Styled>,
    /// From the start of each column to that of the next.
    pitches: Vec<usize>,
    /// Whether the columns hold only the bars, and the calls stand to their right.
    only_bars: bool,
    /// The width, without the margin.
    room: usize,
}

impl<'a> CallTable<'a> {
    fn fit(
        lookup: &'a Lookup<'a>,
        threads: &[ThreadNumber],
        rows: &[CallRow<'_>],
        room: usize,
    ) -> Self {
        let name = |&id| Styled::new(STRONG, lookup.thread(id)).cut(NARROWEST_COLUMN - 2);
        let names: Vec<Styled> = threads.iter().map(name).collect();
        let mut widths: Vec<usize> = names.iter().map(|name| name.width() + 2).collect();
        for row in rows {
            let widest = cell(lookup, row, usize::MAX).iter().map(Styled::width).max();
            widths[row.column] = widths[row.column].max(widest.unwrap_or(0) + 2);
        }
        let capped = |cap: usize| widths.iter().map(move |width| cap.min(*width) + GUTTER);
        let total = |cap: usize| capped(cap).sum::<usize>() - GUTTER;
        let cap = (NARROWEST_COLUMN..=room).rev().find(|&cap| total(cap) <= room);
        let (pitches, room) = match cap {
            Some(cap) => (capped(cap).collect(), total(cap)),
            None => (vec![if names.len() < 10 { 2 } else { 1 }; names.len()], room),
        };
        CallTable { lookup, names, pitches, only_bars: cap.is_none(), room }
    }

    fn write(&self, out: &mut Document, rows: &[CallRow<'_>]) {
        let heading = self.columns(|column| match &self.names[column] {
            name if self.only_bars => name.last_digit(),
            name => Styled::plain("  ").then(name),
        });
        out.line(Styled::default().pad(MARGIN).then(&heading));
        let rule = Styled::new(FAINT, format!("  {}", "─".repeat(MARGIN - 2 + self.room)));
        let mut open = vec![0usize; self.names.len()];
        for phase in rows.chunk_by(|a, b| a.call.phase == b.call.phase) {
            out.line(rule.clone());
            let mut margin = Some(phase[0].call.phase.name());
            for row in phase {
                open[row.column] += usize::from(row.part == CallPart::Start);
                open[row.column] -= usize::from(row.part == CallPart::End);
                for line in self.lines(row, &open) {
                    let name = format!("  {}", margin.take().unwrap_or_default());
                    out.line(Styled::new(FAINT, name).pad(MARGIN).then(&line));
                }
            }
        }
    }

    /// One line, from what each column holds.
    fn columns(&self, content: impl Fn(usize) -> Styled) -> Styled {
        let padded = self.pitches.iter().enumerate().map(|(at, &pitch)| content(at).pad(pitch));
        padded.fold(Styled::default(), |line, column| line.then(&column))
    }

    /// The lines of one row, where `open` counts the calls under way in each column.
    fn lines(&self, row: &CallRow<'_>, open: &[usize]) -> Vec<Styled> {
        let bar = |column: usize, line: usize| match row.part {
            CallPart::Whole if column == row.column && line == 0 => Styled::plain("•"),
            CallPart::Start if column == row.column && line == 0 => Styled::plain("┌"),
            CallPart::End if column == row.column && line == 0 => Styled::plain("└"),
            CallPart::Folded(_) if column == row.column && line == 0 => Styled::new(FAINT, "⋮"),
            _ => Styled::plain(if open[column] > 0 { "│" } else { " " }),
        };
        let name_width = self.names.iter().map(Styled::width).max().unwrap_or(0) + 2;
        let beside = self.room.saturating_sub(self.pitches[0] * open.len() + 1 + name_width);
        let width = match self.only_bars {
            true => beside.max(NARROWEST_COLUMN),
            false => self.pitches[row.column] - GUTTER - 2,
        };
        let lay_out = |(line, text): (usize, Styled)| {
            if !self.only_bars {
                let own = bar(row.column, line).pad(2).then(&text);
                return self
                    .columns(|at| if at == row.column { own.clone() } else { bar(at, line) });
            }
            let name = if line == 0 { self.names[row.column].clone() } else { Styled::default() };
            let bars = self.columns(|column| bar(column, line)).and(PLAIN, " ");
            bars.then(&name.pad(name_width)).then(&text)
        };
        cell(self.lookup, row, width).into_iter().enumerate().map(lay_out).collect()
    }
}

/// The text of a row, wrapped to `width`.
fn cell(lookup: &Lookup<'_>, row: &CallRow<'_>, width: usize) -> Vec<Styled> {
    let call = row.call;
    let ending = if call.has_failed() { WRONG } else { FAINT };
    match row.part {
        CallPart::End => return vec![Styled::new(ending, call.ending())],
        CallPart::Folded(calls) => {
            let others = row
                .others
                .iter()
                .flat_map(|&(other, more)| [other].into_iter().chain(more.then_some("others")));
            let names =
                Vec::from_iter([call.operation()].into_iter().chain(others).map(|it| clip(it, 40)));
            let text = format!("{} of {}", count(calls, "more call"), all_of(&names));
            return Styled::new(FAINT, text).wrap(width);
        }
        CallPart::Whole | CallPart::Start => {}
    }
    let blamed = lookup.blames(call);
    let started = call.outcome != CallOutcome::NotStarted;
    let mut text = Styled::new(if started { PLAIN } else { FAINT }, call.title());
    let mut underline_from = 0;
    if let Some(result) = call.result() {
        text = text.and(FAINT, " → ");
        underline_from = text.width();
        text = text.and(if blamed { WRONG } else { PLAIN }, clip(result, VALUE_LIMIT));
    } else if row.part == CallPart::Whole && !call.has_returned() {
        text = text.and(ending, format!(" {}", call.ending()));
    }
    let mut lines = text.wrap(width);
    if blamed && call.has_returned() {
        let (from, to) = match &lines[..] {
            [only] => (underline_from, only.width()),
            _ => (0, 1),
        };
        let carets = Styled::default().pad(from).and(WRONG, "^".repeat(to - from));
        let verdict = Styled::new(WRONG, verdict(lookup));
        if to + 1 + verdict.width() <= width {
            lines.push(carets.and(PLAIN, " ").then(&verdict));
        } else {
            lines.push(carets);
            lines.extend(verdict.wrap(width));
        }
    }
    lines
}

/// The words under the culprit's result.
fn verdict(lookup: &Lookup<'_>) -> String {
    let possible = lookup.record.explanation.as_ref().map(|it| it.possible.join(" or "));
    let short = possible.filter(|possible| (1..=24).contains(&possible.chars().count()));
    short.map_or("impossible".to_owned(), |possible| format!("expected {possible}"))
}
