//! The failures of one run: the first, or one of each sort if the search keeps going.

use crate::execution::FailureKind;
use crate::report::{Failure, Sort};
use crate::shrink::{Counterexample, NOT_SHRUNK};

/// A reader would not get through more.
const MOST_FAILURES: usize = 20;

pub(crate) struct Findings {
    keeps_going: bool,
    failures: Vec<Failure>,
    /// Those of the failures, and the other ways in which they have shown.
    sorts: Vec<Sort>,
}

impl Findings {
    pub(crate) fn new(keeps_going: bool) -> Self {
        Self { keeps_going, failures: Vec::new(), sorts: Vec::new() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.failures.is_empty()
    }

    /// Whether a failure may be of a new sort, and so is worth shrinking.
    pub(crate) fn may_lack(&self, found: &Counterexample) -> bool {
        let sort = Sort::of(found.fault.kind, &found.fault.record);
        !self.sorts.iter().any(|known| known.accounts_for(&sort))
    }

    /// Hears what a failure has been shrunk to, and says whether that is of a new sort.
    pub(crate) fn is_new(&mut self, found: &Counterexample, shrunk: &Counterexample) -> bool {
        let [before, after] = [found, shrunk].map(|it| Sort::of(it.fault.kind, &it.fault.record));
        let is_new = !self.sorts.iter().any(|known| known.is_like(&after));
        self.sorts.extend([after.blaming_as(&before), after]);
        is_new
    }

    pub(crate) fn add(&mut self, failure: Failure) {
        self.failures.push(failure);
    }

    /// Threads that run on, or that are stuck with a static lock, would make up further failures.
    pub(crate) fn are_complete(&self) -> bool {
        self.failures.last().is_some_and(|last| {
            !self.keeps_going
                || self.failures.len() >= MOST_FAILURES
                || last.kind == FailureKind::Timeout
                || last.record.notes.iter().any(|note| note.text == NOT_SHRUNK)
        })
    }

    /// The first, which holds the others.
    pub(crate) fn into_failure(self) -> Option<Failure> {
        let mut failures = self.failures.into_iter();
        failures.next().map(|first| Failure { others: failures.collect(), ..first })
    }
}
