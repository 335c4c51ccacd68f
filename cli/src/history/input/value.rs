//! The values that events hold.
//!
//! Models look into a value only as far as `[key [old new]]`, or at the items of one collection. So
//! the rest is kept as text, which takes about as much memory as it does in the file.

use crate::history::shorten::shorten;
use std::borrow::Cow;
use std::fmt::{self, Display, Write};
use threadcheck_trace::harmless;

/// How many collections may enclose a value, counting the event's own map.
pub(super) const MOST_NESTING: usize = 100;
const MOST_FIELDS: usize = 10_000;

/// A value of EDN or JSON. It prints as EDN without control characters, and equal values print alike.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Datum<'a> {
    #[default]
    Nil,
    Bool(bool),
    Integer(i64),
    String(Cow<'a, str>),
    /// Without its colon.
    Keyword(&'a str),
    /// A symbol, a character or another kind of number, which is compared as it is written.
    Word(Cow<'a, str>),
    /// A list of two. Pairs nest two deep, and those below are collections.
    Pair(Box<[Self; 2]>),
    /// Its items as they print, one on each line.
    Collection(Shape, String),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shape {
    /// A vector or a list.
    List,
    Set,
    Map,
}

impl Datum<'_> {
    /// EDN names things with keywords, and JSON with strings.
    pub(crate) fn name(&self) -> Option<&str> {
        match self {
            Self::Keyword(name) => Some(name),
            Self::String(name) => Some(name),
            _ => None,
        }
    }

    pub(crate) fn pair(&self) -> Option<&[Self; 2]> {
        match self {
            Self::Pair(pair) => Some(pair),
            _ => None,
        }
    }

    /// The items as they print, one on each line, if this has one of the `shapes`. Nil has no items.
    pub(crate) fn items(&self, shapes: &[Shape]) -> Option<Cow<'_, str>> {
        match self {
            Self::Nil => Some("".into()),
            Self::Pair(pair) if shapes.contains(&Shape::List) => Some(lines(pair).into()),
            Self::Collection(shape, items) if shapes.contains(shape) => Some(items.into()),
            _ => None,
        }
    }

    pub(crate) fn integer(&self) -> Result<i64, String> {
        match *self {
            Self::Integer(number) => Ok(number),
            _ => Err(self.instead_of("a 64-bit integer")),
        }
    }

    /// The message for a value that is not what was expected.
    pub(crate) fn instead_of(&self, expected: &str) -> String {
        format!("expected {expected}, found {}", self.brief())
    }

    /// For a message.
    pub(crate) fn brief(&self) -> String {
        format!("`{}`", shorten(&self.to_string(), 60))
    }

    /// Turns the pairs in this one into collections.
    fn flatten_items(&mut self) {
        let Self::Pair(pair) = self else { return };
        for item in pair.iter_mut() {
            if let Self::Pair(inner) = item {
                *item = Self::Collection(Shape::List, lines(inner));
            }
        }
    }
}

fn lines([first, second]: &[Datum<'_>; 2]) -> String {
    format!("{first}\n{second}")
}

impl Display for Datum<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => formatter.write_str("nil"),
            Self::Bool(value) => value.fmt(formatter),
            Self::Integer(value) => value.fmt(formatter),
            Self::String(text) => write!(formatter, "{text:?}"),
            Self::Keyword(name) => write!(formatter, ":{}", harmless(name)),
            Self::Word(word) => formatter.write_str(&harmless(word)),
            Self::Pair(pair) => write!(formatter, "[{} {}]", pair[0], pair[1]),
            Self::Collection(shape, items) => {
                let (open, close) = match shape {
                    Shape::List => ("[", "]"),
                    Shape::Set => ("#{", "}"),
                    Shape::Map => ("{", "}"),
                };
                write!(formatter, "{open}{}{close}", items.replace('\n', " "))
            }
        }
    }
}

/// Takes the items of a collection as they are parsed.
pub(super) struct Collector<'a> {
    shape: Shape,
    /// The items of a list, for as long as it may be a pair.
    held: Vec<Datum<'a>>,
    lines: String,
}

impl<'a> Collector<'a> {
    pub(super) fn new(shape: Shape) -> Self {
        Self { shape, held: Vec::new(), lines: String::new() }
    }

    pub(super) fn push(&mut self, item: Datum<'a>) {
        if self.shape == Shape::List && self.lines.is_empty() && self.held.len() < 2 {
            self.held.reserve_exact(2 - self.held.len());
            self.held.push(item);
        } else {
            self.write_held();
            self.write(item);
        }
    }

    pub(super) fn push_entry(&mut self, key: &Datum<'_>, value: &Datum<'_>) {
        self.write(format_args!("{key} {value}"));
    }

    pub(super) fn finish(mut self) -> Datum<'a> {
        if self.held.len() == 2 {
            self.held.iter_mut().for_each(Datum::flatten_items);
            return Datum::Pair(self.held.try_into().expect("there are two"));
        }
        self.write_held();
        if self.shape != Shape::List {
            let mut items = Vec::from_iter(self.lines.lines());
            items.sort_unstable();
            self.lines = items.join("\n");
        }
        Datum::Collection(self.shape, self.lines)
    }

    fn write_held(&mut self) {
        if !self.held.is_empty() {
            std::mem::take(&mut self.held).into_iter().for_each(|item| self.write(item));
        }
    }

    fn write(&mut self, item: impl Display) {
        if !self.lines.is_empty() {
            self.lines.push('\n');
        }
        write!(self.lines, "{item}").expect("a string takes any text");
    }
}

/// The names and values in the map that an entry of a file is.
pub(super) struct Fields<'a>(pub(super) Vec<(Datum<'a>, Datum<'a>)>);

impl<'a> Fields<'a> {
    pub(super) fn new() -> Self {
        Self(Vec::with_capacity(8))
    }

    pub(super) fn push(&mut self, name: Datum<'a>, value: Datum<'a>) -> Result<(), String> {
        if self.0.len() == MOST_FIELDS {
            return Err(format!("the entry has more than the limit of {MOST_FIELDS} fields"));
        }
        self.0.push((name, value));
        Ok(())
    }
}
