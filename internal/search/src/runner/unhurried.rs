//! Keeps the runtime's guess that busy threads wait for the clock from deciding a verdict.
//!
//! A failure for which the clock was hurried counts only if the threads would never have stopped
//! otherwise. The first such failure shows which it is.

use crate::case::Case;
use crate::mistake::Mistake;
use crate::trial::{Runner, Tally, Trial};
use std::time::Duration;
use threadcheck_runtime::Patience;

/// A runner that does so for another.
pub(crate) struct Unhurried<'a> {
    runner: Box<dyn Runner + 'a>,
    /// All the time that an execution may have. A trial may give it less.
    timeout: Duration,
    /// Whether threads that keep busy stop by themselves, once that is known.
    do_threads_work: Option<bool>,
}

impl<'a> Unhurried<'a> {
    pub(crate) fn new(runner: Box<dyn Runner + 'a>, timeout: Duration) -> Self {
        Self { runner, timeout, do_threads_work: None }
    }
}

impl Runner for Unhurried<'_> {
    fn run(&mut self, case: &Case, trial: &Trial) -> Result<Tally, Mistake> {
        if self.do_threads_work == Some(true) {
            return self.runner.run(case, &Trial { waits_for_work: true, ..trial.clone() });
        }
        let mut tally = self.runner.run(case, trial)?;
        let is_in_doubt = tally.was_hurried && self.do_threads_work.is_none();
        let Some(fault) = tally.fault.as_ref().filter(|it| is_in_doubt && it.schedule.is_some())
        else {
            return Ok(tally);
        };
        let again = Trial {
            waits_for_work: true,
            patience: Patience::Full,
            timeout: self.timeout,
            wanted: trial.wanted,
            ..trial.repeating(fault)
        };
        let patient = self.runner.run(case, &again)?;
        self.do_threads_work = Some(!patient.was_hurried);
        if patient.was_hurried {
            return Ok(tally);
        }
        (tally.fault, tally.halt) = (patient.fault, tally.halt.or(patient.halt));
        let executions = trial.executions.saturating_sub(tally.executions);
        if tally.fault.is_none() && tally.halt.is_none() && executions > 0 {
            let mut rest = self.run(case, &Trial { executions, ..trial.clone() })?;
            rest.add(&tally);
            return Ok(rest);
        }
        Ok(tally)
    }
}
