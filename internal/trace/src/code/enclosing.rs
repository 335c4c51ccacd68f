//! The function that a line is in, and the type that it belongs to, by the indentation of the source.

use std::collections::HashMap;

/// The name that the debug information gives a closure or an async body.
const CLOSURE: &str = "{closure}";

pub(super) struct SourceFile<'a> {
    pub(super) lines: Vec<&'a str>,
    /// By the line at which a function begins. An `impl` may begin thousands of lines further up.
    owners: HashMap<usize, Option<String>>,
}

impl<'a> SourceFile<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self {
            lines: text.trim_start_matches('\u{feff}').lines().collect(),
            owners: HashMap::new(),
        }
    }

    /// Such as `Stack::pop` or `Stack::pop::{closure}`, for the line with this index in a function that the
    /// debug information knows as `bare`.
    pub(super) fn qualified_name(&mut self, index: usize, bare: &str) -> Option<String> {
        let (lines, is_closure) = (&self.lines[..], bare.ends_with(CLOSURE));
        let mut headers = headers_above(lines, index);
        let written = headers.by_ref().find_map(|at| Some((at, function_name(lines[at])?)));
        // A macro may have written the function, at a line that is in none or in another.
        let (start, name) = written.filter(|&(_, name)| is_closure || name == bare)?;
        let owner =
            self.owners.entry(start).or_insert_with(|| owner_name(&lines[headers.next()?..]));
        let owner = owner.as_ref().map(|owner| format!("{owner}::")).unwrap_or_default();
        Some(if is_closure { format!("{owner}{name}::{CLOSURE}") } else { owner + name })
    }
}

/// The line itself, and then each above it that opens a block around the last.
fn headers_above(lines: &[&str], index: usize) -> impl Iterator<Item = usize> {
    let mut limit = usize::MAX;
    (0..lines.len().min(index + 1)).rev().filter(move |&at| {
        if limit == 0 {
            return false;
        }
        let text = lines[at].trim_start();
        let indent = lines[at].len() - text.len();
        if indent >= limit || text.is_empty() || text.starts_with(['/', '*', '#']) {
            return false;
        }
        // These go on with something that began further up, as far to the left.
        let goes_on = text.starts_with(['{', '}', ')', '>']) || text.starts_with("where");
        limit = indent + usize::from(goes_on);
        !goes_on
    })
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn function_name(line: &str) -> Option<&str> {
    const QUALIFIERS: [&str; 9] =
        ["pub", "crate", "super", "in", "const", "async", "unsafe", "extern", "C"];
    let mut words = words(line).skip_while(|word| QUALIFIERS.contains(word));
    words.next().filter(|&word| word == "fn").and(words.next())
}

/// The type of the `impl`, or the trait, whose header begins in the first of these lines.
fn owner_name(lines: &[&str]) -> Option<String> {
    const LONGEST_HEADER: usize = 8;
    let header = lines[..lines.len().min(LONGEST_HEADER)].join(" ").replace("->", " ");
    let mut depth = 0usize;
    let is_outside_brackets = |&c: &char| {
        depth = (depth + usize::from(c == '<')).saturating_sub(usize::from(c == '>'));
        depth == 0
    };
    let header: String =
        header.chars().take_while(|&c| c != '{').filter(is_outside_brackets).collect();
    let words =
        words(&header).skip_while(|word| ["pub", "crate", "super", "unsafe"].contains(word));
    match Vec::from_iter(words.take_while(|&word| word != "where"))[..] {
        ["impl", .., name] | ["trait", name, ..] => Some(name.to_owned()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    const SOURCE: &str = "\
unsafe impl<'a, F: Fn() -> u8> sync::Sink<F>
    for &'a queue::Queue<F>
where
    F: Send,
{
    /// Not this fn one.
    pub(crate) unsafe fn push<T>(
        &self,
    ) -> bool {
        fn inner() {
            INNER
        }
        if ready {
        } else {
            PUSH
        }
    }
    fn len(&self) -> usize { LEN }
    made_by!(MACRO);
}
trait Counter: Sync {
    async fn add() {
        ADD
    } // END
}";

    #[test]
    fn a_function_is_named_with_its_type() {
        let mut file = super::SourceFile::new(SOURCE);
        for (marker, bare, expected) in [
            ("PUSH", "push", Some("Queue::push")),
            ("PUSH", "{closure}", Some("Queue::push::{closure}")),
            ("INNER", "inner", Some("inner")),
            ("LEN", "len", Some("Queue::len")),
            ("MACRO", "made", None),
            ("ADD", "add::{closure}", Some("Counter::add::{closure}")),
            ("END", "add", Some("Counter::add")),
        ] {
            let index = file.lines.iter().position(|line| line.contains(marker)).unwrap();
            assert_eq!(file.qualified_name(index, bare).as_deref(), expected, "{marker}");
        }
    }
}
