//! How a new process finds one search: it runs the same test, and counts the searches that it makes.
//!
//! The test may look at the results of its earlier searches, so those are remembered, and given to
//! the worker.

use crate::mistake::Mistake;
use crate::report::{Failure, Report};
use crate::{hash, mistake};
use std::cell::{Cell, RefCell};
use std::path::PathBuf;
use std::{env, thread};

pub(crate) type SearchResult = Result<Result<Report, Failure>, Mistake>;

/// An isolated search must be among the first so many of its thread.
const MAX_REMEMBERED: usize = 10_000;

thread_local! {
    static SEARCHES: Cell<usize> = const { Cell::new(0) };
    static RESULTS: RefCell<Vec<SearchResult>> = const { RefCell::new(Vec::new()) };
}

/// One of the searches that this thread makes.
#[derive(Clone, Copy)]
pub(crate) struct SearchId {
    /// How many came before it.
    index: usize,
}

impl SearchId {
    pub(crate) const FIRST: Self = Self { index: 0 };

    /// Makes this thread's next search, and remembers its result.
    pub(crate) fn with_next(search: impl FnOnce(Self) -> SearchResult) -> SearchResult {
        let index = SEARCHES.replace(SEARCHES.get() + 1);
        if index < MAX_REMEMBERED {
            RESULTS.with_borrow_mut(|all| all.push(Err(mistake!("this search panicked"))));
        }
        let result = search(Self { index });
        RESULTS.with_borrow_mut(|all| all.get_mut(index).map(|slot| slot.clone_from(&result)));
        result
    }

    /// The latest comes first.
    pub(crate) fn earlier_results(self) -> Result<Vec<SearchResult>, String> {
        if self.index > MAX_REMEMBERED {
            return Err(format!(
                "the test has made more than {MAX_REMEMBERED} searches before this one"
            ));
        }
        Ok(RESULTS.with_borrow(|all| all[..self.index].iter().rev().cloned().collect()))
    }

    /// A relative path that names this search, in every build and on every machine. It is `None` in
    /// a doctest, since they all have the same names. `place` is the function that holds the search.
    pub(crate) fn path(self, place: &str) -> Option<PathBuf> {
        let program = env::current_exe().ok()?;
        let program = program.file_stem()?.to_str().filter(|&name| name != "rust_out")?;
        let is_hash =
            |text: &str| text.len() == 16 && text.bytes().all(|it| it.is_ascii_hexdigit());
        let program = match program.rsplit_once('-') {
            Some((name, suffix)) if is_hash(suffix) => name,
            _ => program,
        };
        let mut name = match thread::current().name() {
            Some(name) => file_name(name),
            None => file_name(place.trim_end_matches("::{{closure}}")),
        };
        if self.index > 0 {
            name += &format!("-{}", self.index + 1);
        }
        Some([file_name(program), name].iter().collect())
    }
}

/// A name that any file system takes. One that had to be changed gets a hash, to keep it apart from others.
fn file_name(name: &str) -> String {
    const LONGEST: usize = 120;
    let dotted = name.replace("::", ".");
    let is_plain =
        |letter: &char| letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-' | '.');
    let plain: String = dotted.trim_matches('.').chars().filter(is_plain).take(LONGEST).collect();
    if plain == dotted { plain } else { format!("{plain}-{:08x}", hash::of_texts([name]) as u32) }
}

#[cfg(test)]
mod tests {
    use super::file_name;

    #[test]
    fn names_stay_inside_their_folder_and_apart() {
        assert_eq!(file_name("queue::tests::push_pop"), "queue.tests.push_pop");
        let odd = ["..", "../x", "a/b", "ab", "é", "è", &"x".repeat(300), &"x".repeat(301)]
            .map(file_name);
        for (index, name) in odd.iter().enumerate() {
            assert!(!name.contains('/') && !name.starts_with('.') && name.len() < 200, "{name}");
            assert!(!odd[..index].contains(name), "{name}");
        }
    }
}
