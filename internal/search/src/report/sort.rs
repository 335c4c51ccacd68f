//! Telling failures apart, so that a search which keeps going reports each sort once.

use crate::execution::FailureKind;
use std::collections::BTreeSet;
use threadcheck_trace::{CallNumber, Problem, Record, RecordedCall};

/// What a failure has in common with others of the same cause, as far as that can be told.
#[derive(PartialEq)]
pub(crate) struct Sort {
    kind: FailureKind,
    /// Where it panicked, or which invariant it broke.
    place: String,
    /// The operation of the call that is to blame, and those of all its calls.
    culprit: Option<String>,
    operations: BTreeSet<String>,
}

pub(crate) fn operations(record: &Record) -> BTreeSet<&str> {
    record
        .calls
        .iter()
        .filter(|call| call.text.contains('('))
        .map(RecordedCall::operation)
        .collect()
}

impl Sort {
    pub(crate) fn of(kind: FailureKind, record: &Record) -> Self {
        let place = match &record.problem {
            Problem::Panic { location: place, .. } | Problem::Invariant { name: place, .. } => {
                place
            }
            _ => "",
        };
        let operation = |call: CallNumber| Some(record.call(call)?.operation().into());
        Self {
            kind,
            place: place.to_owned(),
            culprit: record.explanation.as_ref().and_then(|it| operation(it.culprit?)),
            operations: operations(record).into_iter().map(String::from).collect(),
        }
    }

    /// Whether a failure that has not been shrunk would most likely shrink to this.
    pub(crate) fn accounts_for(&self, other: &Self) -> bool {
        (self.kind, &self.place, &self.culprit) == (other.kind, &other.place, &other.culprit)
            && (!self.place.is_empty() || self.operations.is_subset(&other.operations))
    }

    /// Whether two shrunk failures are one. Which of two racing calls gets the blame is chance.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        (self.kind, &self.place) == (other.kind, &other.place)
            && (!self.place.is_empty() || self.operations == other.operations)
    }

    /// The same sort, as it showed in a failure that was shrunk to it.
    pub(crate) fn blaming_as(&self, other: &Self) -> Self {
        let (place, operations) = (self.place.clone(), self.operations.clone());
        Self { kind: other.kind, place, culprit: other.culprit.clone(), operations }
    }
}
