//! All that the search asks of what it runs.

use crate::case::{Case, Description, Outline};
use crate::execution::{Execution, FailureKind};
use crate::mistake::Mistake;
use crate::settings::Settings;
use crate::shrink::Shrinker;
use crate::token::StoredCase;
use crate::trial::{Coverage, Tally, Trial};
use std::time::Instant;
use threadcheck_runtime::{Plan, Runtime};
use threadcheck_trace::Record;

/// Something to test. A workload with one case, which asserts for itself, needs only four methods.
pub trait Workload {
    /// Checks the workload for mistakes, and says what it is like.
    fn outline(&self) -> Result<Outline, Mistake>;

    /// Makes a case ready for the executions of a trial.
    fn prepare<'a>(
        &'a self,
        case: &Case,
        settings: &'a Settings,
        trial: &Trial,
    ) -> Result<Box<dyn Runnable + 'a>, Mistake>;

    /// Takes back a case from a token, or says why it no longer fits. `limits` are those of
    /// [`Outline::limits`] when it was saved, if it comes from a regression file.
    fn restore(&self, stored: &StoredCase, limits: Option<&str>) -> Result<Case, String>;

    /// Its cases, unless it has [only one](Outline::only_case).
    fn cases<'a>(&'a self, _settings: &Settings, _goal: Goal) -> Option<Box<dyn CaseSource + 'a>> {
        None
    }

    /// Offers smaller cases to the shrinker, for as long as it accepts any.
    fn shrink(&self, _shrinker: &mut Shrinker<'_>) -> Result<(), Mistake> {
        Ok(())
    }

    /// Says what a case is. It runs none of the code under test.
    fn describe(&self, case: &Case) -> Result<Description, Mistake>;

    /// The case as Rust, for the user to paste into the test.
    fn to_code(&self, _case: &Case) -> Result<String, Mistake> {
        Ok(String::new())
    }

    /// What a thread is doing under a label that is no call's, such as "making the structure".
    fn name_of_work(&self, _label: u32) -> Option<&'static str> {
        None
    }
}

/// What a search is for.
#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// To find a failure soon, in a test that should pass.
    Check,
    /// To find a failure soon, in a test that should have one.
    ExpectFailure,
    /// To measure how many cases fail, so they should be drawn without bias.
    CountFailures,
}

/// The cases of one search. They are random, unless the engine is systematic: then they are all
/// listed, smallest first.
pub trait CaseSource {
    /// The next case. There is none if all have been listed, or none turned up by the deadline.
    fn next(&mut self, deadline: Option<Instant>) -> Result<Option<Case>, Mistake>;

    /// Hears what came of a trial of the last case.
    fn learn(&mut self, _tally: &Tally) {}

    /// What has been listed, if that was all and makes `count` cases.
    fn listed(&self, _count: u64) -> Listed {
        Listed::default()
    }
}

/// How far a list of cases has got.
#[derive(Default)]
pub struct Listed {
    /// The whole list in words, if it has come to its end.
    pub all: Option<String>,
    /// What a reader should know of how it was made.
    pub notes: Vec<String>,
}

/// One case, ready to run.
pub trait Runnable {
    /// Executes it once, and says in `execution` what happened.
    fn execute(&mut self, runtime: &mut Runtime, plan: &Plan<'_>, execution: &mut Execution);

    /// Judges the last execution, which had no defect. It may run a specification on `runtime`.
    fn judge(&mut self, _runtime: &mut Runtime) -> Result<Judgement, Mistake> {
        Ok(Judgement::Passed)
    }

    /// Judges only whether the last execution has lost a wake-up, whatever else may be odd about it.
    fn judge_wake_ups(&mut self, _runtime: &mut Runtime) -> Result<Judgement, Mistake> {
        Ok(Judgement::Passed)
    }

    /// Adds what it knows of the last execution, which failed, to the record.
    fn explain(
        &mut self,
        _runtime: &mut Runtime,
        _execution: &Execution,
        _record: &mut Record,
    ) -> Result<(), Mistake> {
        Ok(())
    }

    /// Whether judging it has cost as much as many other cases would.
    fn is_costly(&self) -> bool {
        false
    }

    /// What its executions have exercised.
    fn coverage(&mut self) -> Coverage {
        Coverage::default()
    }
}

/// What a workload makes of an execution.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Judgement {
    /// It is right.
    Passed,
    /// It is too large to judge.
    Undecided,
    /// It seems wrong, but is too large to prove so. It is reported only if shrinking gives a proof.
    Suspected(FailureKind),
    /// It is wrong.
    Failed(FailureKind),
}
