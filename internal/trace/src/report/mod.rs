//! The text report: what went wrong and why, the history, the interleaving, and what to do next.

pub(crate) mod closing;
mod history;
mod steps;
pub(crate) mod summary;
pub(crate) mod text;
mod waits;

use crate::analysis::Analysis;
use crate::interleaving::{Interleaving, Outline, Room};
use crate::lookup::Lookup;
use crate::{Problem, Record, SourceLine, StepDetail};
use history::Folding;
pub use text::Colour;
use text::{Document, FAINT, PLACE, PLAIN, STRONG, Styled, WRONG};

/// Only lines to paste are wider.
const WIDTH: usize = 100;
/// A brief report leaves out what says least until it has no more lines than this.
const HEIGHT: usize = 60;
/// What the program itself has said does not count beyond so many lines, or it would crowd out the trace.
const QUOTED_LINES: usize = 8;

/// What is tried, in turn: so many entries beyond the essential ones, with or without asides.
const LAYOUTS: [(usize, bool, Folding); 10] = [
    (10, true, Folding::LongRuns),
    (7, true, Folding::LongRuns),
    (4, true, Folding::LongRuns),
    (4, false, Folding::LongRuns),
    (4, true, Folding::AnyStretch),
    (4, false, Folding::AnyStretch),
    (3, false, Folding::AnyStretch),
    (2, false, Folding::AnyStretch),
    (1, false, Folding::AnyStretch),
    (0, false, Folding::AnyStretch),
];

impl Record {
    /// The whole text report, without a final line feed.
    pub fn report(&self, colour: Colour) -> String {
        self.report_in(StepDetail::Brief, colour)
    }

    /// The text report, with a choice of how much of the interleaving it shows.
    pub fn report_in(&self, detail: StepDetail, colour: Colour) -> String {
        let lookup = &Lookup::new(self);
        let analysis = Analysis::new(lookup);
        let (interleaving, folding) = match detail {
            StepDetail::Brief => fit(&analysis),
            StepDetail::Full => (in_full(&analysis), Folding::Never),
        };
        write(lookup, &interleaving, folding, colour)
    }
}

pub(crate) fn in_full<'a>(analysis: &Analysis<'a>) -> Interleaving<'a> {
    Interleaving::new(analysis, &Outline::new(&analysis.whole(), StepDetail::Full), Room::ENOUGH)
}

/// The most that a brief report has room for.
pub(crate) fn fit<'a>(analysis: &Analysis<'a>) -> (Interleaving<'a>, Folding) {
    let (lookup, outline) = (analysis.trace.lookup, Outline::new(analysis, StepDetail::Brief));
    let essentials = outline.essentials().min(HEIGHT / 4);
    let ample = LAYOUTS.map(|(more, has_asides, folding)| (essentials + more, has_asides, folding));
    let scant =
        [8, 6, 4, 3, 2, 1, 0].map(|most| (essentials.min(most), false, Folding::AnyStretch));
    let height = HEIGHT + quoted_lines(lookup.record).saturating_sub(QUOTED_LINES);
    let mut layouts = ample.into_iter().chain(scant).peekable();
    loop {
        let (entries, has_asides, folding) = layouts.next().expect("the last is always taken");
        let interleaving = Interleaving::new(analysis, &outline, Room { entries, has_asides });
        let fits =
            || write(lookup, &interleaving, folding, Colour::Never).lines().count() <= height;
        if layouts.peek().is_none() || fits() {
            return (interleaving, folding);
        }
    }
}

fn quoted_lines(record: &Record) -> usize {
    let message = match &record.problem {
        Problem::Panic { message, .. } | Problem::Invariant { message, .. } => message,
        Problem::Other { message, .. } => message,
        _ => "",
    };
    let notes = record.notes.iter().map(|note| note.code.lines().count());
    notes.sum::<usize>() + message.lines().take(summary::MOST_MESSAGE_LINES).count()
}

fn write(
    lookup: &Lookup<'_>,
    interleaving: &Interleaving<'_>,
    folding: Folding,
    colour: Colour,
) -> String {
    let (record, mut out) = (lookup.record, Document::new(WIDTH, colour));
    let mut headline = Styled::new(WRONG, summary::headline(record));
    if !record.test.is_empty() {
        headline = headline.and(PLAIN, " in ").and(STRONG, &record.test);
    }
    out.hang(Styled::new(STRONG, "threadcheck: "), &headline);
    out.gap();
    record
        .notes
        .iter()
        .filter(|it| it.comes_first)
        .for_each(|it| closing::write_note(&mut out, it));
    out.gap();
    summary::write(&mut out, lookup, interleaving);
    out.gap();
    history::write(&mut out, lookup, folding);
    out.gap();
    let is_tight = folding == Folding::AnyStretch;
    if !is_tight || record.explanation.as_ref().is_some_and(|it| !it.state.is_empty()) {
        summary::write_order(&mut out, lookup);
    }
    out.gap();
    steps::write(&mut out, lookup, interleaving, is_tight);
    out.gap();
    closing::write(&mut out, lookup);
    out.finish()
}

/// A place, and beside or below it the text of its line.
fn write_source(out: &mut Document, lookup: &Lookup<'_>, indent: usize, source: &SourceLine) {
    let place = Styled::new(PLACE, lookup.place(source));
    let code = Styled::new(FAINT, lookup.code(source).unwrap_or_default());
    let room = out.width - indent;
    if place.width() + 2 + code.width() <= room {
        out.prose(indent, &place.and(PLAIN, "  ").then(&code));
    } else {
        out.prose(indent, &place);
        out.prose(indent + 2, &code.cut(room - 2));
    }
}
