//! A test with a known outcome, which CI verifies and a benchmark can run with other settings.

mod program;

pub use program::main;
pub use threadcheck_lin::FailureKind;

use std::time::Duration;
use threadcheck_lin::{Engine, Failure, Report, Scheduler};

/// In lines.
const LONGEST_REPORT: usize = 60;
/// The seeds that [`Case::verify`] tries.
const SEEDS: [u64; 2] = [1, 2];
/// The default count, without the default time limit, so that a slow machine gives the same answer.
const SCENARIOS_TO_FAIL: u64 = 5_000;
/// Enough to meet every phase of the search: each size, mutants, a large scenario and stress.
const SCENARIOS_TO_PASS: u64 = 100;

/// A named test, and what must come of it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The name of its `#[test]`.
    pub name: &'static str,
    /// What must come of it.
    pub expected: Expected,
    /// Builds the test, applies the tuning and searches.
    pub run: fn(&Tuning) -> Result<Report, Failure>,
}

/// Settings to apply to a case. `None` leaves the test as it was written.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs, reason = "each is the builder method of the same name")]
pub struct Tuning {
    pub seed: Option<u64>,
    pub scenarios: Option<u64>,
    pub schedules: Option<u64>,
    pub time: Option<Duration>,
    pub shrink_time: Option<Duration>,
    pub engine: Option<Engine>,
    pub scheduler: Option<Scheduler>,
}

/// What must come of a case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    /// No failure, in any build.
    Pass,
    /// A failure.
    Failure {
        /// The kinds that it may have.
        kinds: &'static [FailureKind],
        /// The most calls that shrinking may leave.
        calls: usize,
        /// Whether a plain build lacks the points to find it for certain.
        needs_instrumentation: bool,
    },
}

impl Expected {
    /// A failure that every build finds.
    pub const fn fails(kinds: &'static [FailureKind], calls: usize) -> Self {
        Self::Failure { kinds, calls, needs_instrumentation: false }
    }

    /// A failure that `cargo threadcheck` finds.
    pub const fn fails_instrumented(kinds: &'static [FailureKind], calls: usize) -> Self {
        Self::Failure { kinds, calls, needs_instrumentation: true }
    }

    fn is_met_by(self, result: &Result<Report, Failure>) -> bool {
        match (self, result) {
            (Self::Pass, Ok(_)) => true,
            (Self::Failure { kinds, calls, .. }, Err(failure)) => {
                kinds.contains(&failure.kind()) && failure.operations() <= calls
            }
            _ => false,
        }
    }
}

impl Case {
    /// Runs the case on fixed seeds, with a budget by count, and panics unless it ends as expected.
    pub fn verify(&self) {
        let (seeds, scenarios) = match self.expected {
            Expected::Pass => (&SEEDS[..1], SCENARIOS_TO_PASS),
            Expected::Failure { .. } => (&SEEDS[..], SCENARIOS_TO_FAIL),
        };
        // In a plain build, `Auto` gives stress a large share, and what that finds shrinks by luck.
        let engine =
            (!cfg!(threadcheck) && self.expected != Expected::Pass).then_some(Engine::Scheduled);
        // By default, shrinking gives up some certainty for speed, and these sizes must always be reached.
        let has_size = matches!(self.expected, Expected::Failure { calls: 2.., .. });
        let shrink_time = has_size.then_some(Duration::from_secs(30));
        for &seed in seeds {
            let tuning = Tuning {
                seed: Some(seed),
                scenarios: Some(scenarios),
                engine,
                shrink_time,
                ..Tuning::default()
            };
            let result = (self.run)(&tuning);
            let Self { name, expected, .. } = self;
            assert!(
                expected.is_met_by(&result),
                "`{name}`, seed {seed}: expected {expected:?}, got {}",
                match &result {
                    Ok(report) => format!("a pass after {} executions", report.executions()),
                    Err(it) => format!("{:?} with {} calls:\n{it}", it.kind(), it.operations()),
                }
            );
            if let Err(failure) = result {
                let lines = failure.to_string().lines().count();
                assert!(
                    lines <= LONGEST_REPORT,
                    "`{name}`, seed {seed}: {lines} lines:\n{failure}"
                );
            }
        }
    }
}

/// Declares `pub const CASES: &[Case]`, and a `#[test]` that verifies each.
///
/// Each line is `name: test => outcome;`. The test is a Lin or STM builder, or an `explore`. The
/// outcome is `passes`, `fails(Kind, calls)` or `fails_instrumented(Kind | OtherKind, calls)`. A
/// plain build ignores the tests of the last sort.
#[macro_export]
macro_rules! cases {
    ($($name:ident: $test:expr => $outcome:ident $(($($kind:ident)|+, $calls:expr))?;)*) => {
        /// This module's tests, and what must come of each.
        pub const CASES: &[$crate::Case] = &[$($crate::Case {
            name: stringify!($name),
            expected: $crate::cases!(@expected $outcome $($($kind)+, $calls)?),
            run: |tuning| {
                let mut test = $test;
                $crate::cases!(@tune test tuning:
                    seed scenarios schedules time shrink_time engine scheduler);
                test.run()
            },
        }),*];

        #[cfg(test)]
        mod cases {
            $($crate::cases!(@test $name $outcome);)*
        }
    };
    (@expected passes) => { $crate::Expected::Pass };
    (@expected $outcome:ident $($kind:ident)+, $calls:expr) => {
        $crate::Expected::$outcome(&[$($crate::FailureKind::$kind),+], $calls)
    };
    (@tune $test:ident $tuning:ident: $($setting:ident)*) => {
        $(if let Some(value) = $tuning.$setting {
            $test = $test.$setting(value);
        })*
    };
    (@test $name:ident fails_instrumented) => {
        $crate::cases!(@test #[cfg_attr(not(threadcheck), ignore = "needs cargo threadcheck")] $name);
    };
    (@test $name:ident $outcome:ident) => { $crate::cases!(@test $name); };
    (@test $(#[$attribute:meta])? $name:ident) => {
        #[test]
        $(#[$attribute])?
        fn $name() {
            super::CASES.iter().find(|case| case.name == stringify!($name)).unwrap().verify();
        }
    };
}
