//! Values of any size as four bytes, which is all that most models need of them.

use super::input::Datum;
use std::collections::HashMap;
use std::sync::Arc;

/// A small natural number stands for itself. Any other value is an index into [`Atoms`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Atom(u32);

const INDEXED: u32 = 1 << 31;

impl Atom {
    pub(super) const NIL: Self = Self(u32::MAX);
}

#[derive(Clone, Default)]
pub(super) struct Atoms {
    by_text: HashMap<Arc<str>, Atom>,
    texts: Vec<Arc<str>>,
}

impl Atoms {
    pub(super) fn of(&mut self, value: &Datum<'_>) -> Atom {
        match *value {
            Datum::Nil => Atom::NIL,
            Datum::Integer(number) if (0..INDEXED.into()).contains(&number) => Atom(number as u32),
            _ => self.indexed(&value.to_string()),
        }
    }

    /// The atoms of [items](Datum::items).
    pub(super) fn of_items(&mut self, items: &str) -> Vec<Atom> {
        let atom = |item: &str| match item.parse() {
            Ok(number @ ..INDEXED) => Atom(number),
            _ if item == "nil" => Atom::NIL,
            _ => self.indexed(item),
        };
        items.lines().map(atom).collect()
    }

    fn indexed(&mut self, text: &str) -> Atom {
        if let Some(&atom) = self.by_text.get(text) {
            return atom;
        }
        let (atom, text) = (Atom(INDEXED | self.texts.len() as u32), Arc::from(text));
        self.by_text.insert(Arc::clone(&text), atom);
        self.texts.push(text);
        atom
    }

    pub(super) fn text(&self, atom: Atom) -> String {
        match atom {
            Atom::NIL => "nil".into(),
            Atom(number @ ..INDEXED) => number.to_string(),
            Atom(index) => self.texts[(index - INDEXED) as usize].to_string(),
        }
    }

    pub(super) fn list<'a>(&self, atoms: impl IntoIterator<Item = &'a Atom>) -> String {
        spaced(atoms.into_iter().map(|&atom| self.text(atom)))
    }
}

/// Joins texts without holding them all.
pub(super) fn spaced(texts: impl Iterator<Item = String>) -> String {
    texts.reduce(|all, text| all + " " + &text).unwrap_or_default()
}
