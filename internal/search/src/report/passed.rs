//! What a search covered.

use crate::trial::Census;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

/// What a search covered. `Display` gives one line, and one more for each warning.
#[derive(Clone, Debug)]
pub struct Report {
    pub(crate) scenarios: u64,
    pub(crate) executions: u64,
    pub(crate) distinct_schedules: u64,
    pub(crate) undecided: u64,
    pub(crate) failing_scenarios: u64,
    pub(crate) elapsed: Duration,
    pub(crate) is_exhaustive: bool,
    pub(crate) operations: Vec<OperationCoverage>,
    pub(crate) overlaps: BTreeSet<(usize, usize)>,
    pub(crate) census: Census,
    pub(crate) summary: String,
    pub(crate) warnings: Vec<String>,
}

impl Report {
    /// How many scenarios were run.
    pub fn scenarios(&self) -> u64 {
        self.scenarios
    }

    /// How many executions were run and judged. Runs of the specification do not count.
    pub fn executions(&self) -> u64 {
        self.executions
    }

    /// How many of the executions differed in the order of steps that may affect each other. Those of
    /// the stress engine have no schedule, and do not count. Past 65,536 it is an estimate, whose
    /// standard error is 0.5%.
    pub fn distinct_schedules(&self) -> u64 {
        self.distinct_schedules
    }

    /// How many more were run, but were too large to judge.
    pub fn undecided(&self) -> u64 {
        self.undecided
    }

    /// How many scenarios failed. Only `count_failures` gives more than zero.
    pub fn failing_scenarios(&self) -> u64 {
        self.failing_scenarios
    }

    /// Whether [`Engine::Exhaustive`](crate::Engine::Exhaustive) or loom ran every schedule of
    /// every scenario within the test's sizes and bound. `Display` says exactly what that covers.
    ///
    /// It is false if the budget ran out, if hidden state changed a path, and for the exhaustive
    /// engine in a build that is not instrumented.
    pub fn is_exhaustive(&self) -> bool {
        self.is_exhaustive
    }

    /// The real time that the search took.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The calls and results of each operation, in the order of declaration.
    pub fn operations(&self) -> Vec<OperationCoverage> {
        self.operations.clone()
    }

    /// The pairs of operations whose calls really overlapped, each in the order of declaration.
    ///
    /// A call with no point inside it runs in one piece under the scheduled engine.
    pub fn overlaps(&self) -> Vec<(&str, &str)> {
        let name = |operation: usize| self.operations[operation].name();
        self.overlaps.iter().map(|&(first, second)| (name(first), name(second))).collect()
    }

    /// The ways in which the search covered less than it may seem to.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.clone()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.summary)?;
        self.warnings.iter().try_for_each(|it| write!(formatter, "\nthreadcheck: warning: {it}"))
    }
}

/// How one operation was exercised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OperationCoverage {
    pub(crate) name: String,
    pub(crate) results: BTreeMap<String, u64>,
}

impl OperationCoverage {
    /// The operation's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How often it was called, over all executions.
    pub fn calls(&self) -> u64 {
        self.results.values().sum()
    }

    /// How often it gave each kind of result.
    ///
    /// A kind is the word that a result's `Debug` text starts with, such as `Some`, `Err` or
    /// `true`; `()`; or `value` for all else. A call that did not return is `blocked`, `cancelled`
    /// or `panicked`.
    pub fn results(&self) -> impl Iterator<Item = (&str, u64)> {
        self.results.iter().map(|(kind, count)| (kind.as_str(), *count))
    }
}
