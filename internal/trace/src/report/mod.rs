//! The text report: what went wrong, the history, the interleaving, and what to do next.

pub(crate) mod closing;
mod history;
mod steps;
pub(crate) mod summary;
pub(crate) mod text;

use crate::lookup::Lookup;
use crate::{Record, StepDetail};

pub use text::Colour;
use text::{Document, PLAIN, STRONG, Styled, WRONG};

/// Only lines to paste are wider.
const WIDTH: usize = 100;

impl Record {
    /// The whole text report, without a final line feed.
    pub fn report(&self, colour: Colour) -> String {
        self.report_in(StepDetail::Brief, colour)
    }

    /// The text report, with a choice of how much of the interleaving it shows.
    pub fn report_in(&self, detail: StepDetail, colour: Colour) -> String {
        let lookup = Lookup::new(self);
        let mut out = Document::new(WIDTH, colour);
        let mut headline = Styled::new(WRONG, summary::headline(self));
        if !self.test.is_empty() {
            headline = headline.and(PLAIN, " in ").and(STRONG, &self.test);
        }
        out.hang(Styled::new(STRONG, "threadcheck: "), &headline);
        out.gap();
        self.notes
            .iter()
            .filter(|it| it.comes_first)
            .for_each(|it| closing::write_note(&mut out, it));
        out.gap();
        summary::write(&mut out, &lookup);
        out.gap();
        history::write(&mut out, &lookup, detail);
        out.gap();
        summary::write_order(&mut out, &lookup);
        out.gap();
        steps::write(&mut out, &lookup, detail);
        out.gap();
        closing::write(&mut out, &lookup);
        out.finish()
    }
}
