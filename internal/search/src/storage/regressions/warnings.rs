//! Says what is wrong with a search's regression files, but not without end.

use crate::test_harness::announce;
use std::cell::Cell;
use std::fmt;
use std::path::{Path, PathBuf};
use threadcheck_trace::{count, harmless};

const MOST_SHOWN: usize = 20;
const LONGEST_PROBLEM: usize = 1000;

/// When it is dropped, it says how many more there were.
pub(super) struct Warnings {
    folder: PathBuf,
    given: Cell<usize>,
}

impl Warnings {
    pub(super) fn about(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), given: Cell::new(0) }
    }

    /// `rest` follows the path.
    pub(super) fn give(&self, path: &Path, rest: fmt::Arguments<'_>) {
        if self.given.replace(self.given.get() + 1) < MOST_SHOWN {
            let rest = String::from_iter(rest.to_string().chars().take(LONGEST_PROBLEM));
            warn(path, &harmless(&rest));
        }
    }

    pub(super) fn of_skipping(&self, file: &Path, line: usize, reason: impl fmt::Display) {
        self.give(file, format_args!(":{line}: skipped, since {reason}"));
    }
}

impl Drop for Warnings {
    fn drop(&mut self) {
        if let more @ 1.. = self.given.get().saturating_sub(MOST_SHOWN) {
            warn(&self.folder, &format!(": {} in this folder", count(more, "more problem")));
        }
    }
}

pub(super) fn warn(path: &Path, rest: &str) {
    announce(format_args!("threadcheck: warning: {}{rest}", harmless(&path.to_string_lossy())));
}
