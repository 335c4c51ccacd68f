//! Styled text that knows its width on a terminal. All of it is made harmless on the way in.

use crate::wording::harmless;
use anstyle::{AnsiColor, Style};
use std::io::IsTerminal;
use unicode_width::UnicodeWidthChar;

/// Whether a report is coloured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Colour {
    /// Plain text.
    Never,
    /// With ANSI escape codes.
    Always,
}

impl Colour {
    /// Colour only if `stream` is a terminal that can show it, and `NO_COLOR` is unset or empty.
    pub fn detect(stream: &impl IsTerminal) -> Colour {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let dumb = std::env::var_os("TERM").is_some_and(|value| value == "dumb");
        if stream.is_terminal() && !refused && !dumb { Colour::Always } else { Colour::Never }
    }
}

// The style of a piece of text, by what it is for.
pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const WRONG: Style = AnsiColor::Red.on_default().bold();
pub(crate) const RIGHT: Style = AnsiColor::Green.on_default();
pub(crate) const SWITCH: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const PLACE: Style = AnsiColor::Cyan.on_default();

/// One line.
#[derive(Clone, Debug, Default)]
pub(crate) struct Styled(Vec<(char, Style)>);

fn columns(c: char) -> usize {
    c.width().unwrap_or(0)
}

impl Styled {
    pub(crate) fn new(style: Style, text: impl AsRef<str>) -> Styled {
        Styled::default().and(style, text)
    }

    pub(crate) fn plain(text: impl AsRef<str>) -> Styled {
        Styled::new(PLAIN, text)
    }

    pub(crate) fn and(mut self, style: Style, text: impl AsRef<str>) -> Styled {
        self.0.extend(harmless(text.as_ref()).chars().map(|c| (c, style)));
        self
    }

    pub(crate) fn then(mut self, other: &Styled) -> Styled {
        self.0.extend(&other.0);
        self
    }

    pub(crate) fn width(&self) -> usize {
        self.0.iter().map(|&(c, _)| columns(c)).sum()
    }

    /// All that a column one character wide can say of a name.
    pub(crate) fn last_digit(&self) -> Styled {
        Styled(self.0.iter().copied().rfind(|(c, _)| c.is_ascii_digit()).into_iter().collect())
    }

    /// Adds spaces up to `width`.
    pub(crate) fn pad(self, width: usize) -> Styled {
        let missing = width.saturating_sub(self.width());
        self.and(PLAIN, " ".repeat(missing))
    }

    /// Cuts the end off, if it is wider than `width`.
    pub(crate) fn cut(mut self, width: usize) -> Styled {
        if self.width() <= width {
            return self;
        }
        self.0.truncate(fitting(&self.0, width.saturating_sub(1)));
        self.and(FAINT, "…")
    }

    /// Breaks it into at least one line, at spaces where that leaves no line mostly empty.
    pub(crate) fn wrap(&self, width: usize) -> Vec<Styled> {
        let mut lines = Vec::new();
        let mut rest = &self.0[..];
        loop {
            let most = fitting(rest, width).max(1);
            if most >= rest.len() {
                lines.push(Styled(rest.to_vec()));
                return lines;
            }
            let space = (most / 3..=most).rev().find(|&at| at > 0 && rest[at].0 == ' ');
            lines.push(Styled(rest[..space.unwrap_or(most)].to_vec()));
            rest = &rest[space.map_or(most, |at| at + 1)..];
        }
    }

    fn render(&self, colour: Colour) -> String {
        let end = self.0.iter().rposition(|&(c, _)| c != ' ').map_or(0, |last| last + 1);
        let mut line = String::new();
        for span in self.0[..end].chunk_by(|a, b| a.1 == b.1) {
            let style = if colour == Colour::Always { span[0].1 } else { PLAIN };
            let text: String = span.iter().map(|&(c, _)| c).collect();
            line += &format!("{style}{text}{style:#}");
        }
        line
    }
}

/// How many characters fit into `width`.
fn fitting(text: &[(char, Style)], width: usize) -> usize {
    let mut used = 0;
    let fits = |&&(c, _): &&(char, Style)| {
        used += columns(c);
        used <= width
    };
    text.iter().take_while(fits).count()
}

/// Lines, under a limit of width. Each is rendered at once, since styled text takes twenty times the room.
pub(crate) struct Document {
    pub(crate) width: usize,
    colour: Colour,
    text: String,
    needs_gap: bool,
}

impl Document {
    pub(crate) fn new(width: usize, colour: Colour) -> Document {
        Document { width, colour, text: String::new(), needs_gap: false }
    }

    /// Adds a line as it is, however long.
    pub(crate) fn line(&mut self, text: Styled) {
        self.text += &text.render(self.colour);
        self.text.push('\n');
        self.needs_gap = !text.0.is_empty();
    }

    /// Adds wrapped text after `lead`, with further lines indented as far.
    pub(crate) fn hang(&mut self, mut lead: Styled, text: &Styled) {
        let indent = lead.width();
        for line in text.wrap(self.width.saturating_sub(indent)) {
            self.line(std::mem::take(&mut lead).pad(indent).then(&line));
        }
    }

    /// Like `hang`, for a list with commas, which is broken between items where it can be.
    pub(crate) fn hang_list(&mut self, mut lead: Styled, items: impl Iterator<Item = Styled>) {
        let indent = lead.width();
        let mut line = Styled::default();
        for item in items {
            if line.0.is_empty() {
                line = item;
            } else if indent + line.width() + item.width() + 3 <= self.width {
                line = line.and(PLAIN, ", ").then(&item);
            } else {
                self.hang(lead, &line.and(PLAIN, ","));
                (lead, line) = (Styled::default().pad(indent), item);
            }
        }
        self.hang(lead, &line);
    }

    /// Adds wrapped text.
    pub(crate) fn prose(&mut self, indent: usize, text: &Styled) {
        self.hang(Styled::default().pad(indent), text);
    }

    /// Makes sure of one empty line before whatever comes next.
    pub(crate) fn gap(&mut self) {
        if self.needs_gap {
            self.line(Styled::default());
        }
    }

    pub(crate) fn finish(mut self) -> String {
        self.text.truncate(self.text.trim_end().len());
        self.text
    }
}
