//! One test running with one seed.

use super::log::{self, SoakLogReader};
use super::queue::RunPlan;
use super::summary::FailureGroup;
use crate::explore::Request;
use anyhow::{Context, Result};
use std::path::Path;
use std::time::Duration;
use threadcheck_process::BackgroundProcess;

/// What a test program exits with when a test fails.
const TESTS_FAILED: i32 = 101;

/// Where runs keep their files.
#[derive(Clone, Copy)]
pub(super) struct SoakPlaces<'a> {
    pub(super) logs: &'a Path,
    /// If ordinary tests are explored, the folder that they share and what is asked of each.
    pub(super) exploring: Option<(&'a Path, Request<'a>)>,
}

pub(super) struct TestRun<'a> {
    pub(super) plan: RunPlan<'a>,
    pub(super) log: SoakLogReader,
    process: BackgroundProcess,
    was_stopped: bool,
    /// Whether that was for running long after the time was up.
    pub(super) is_overdue: bool,
    /// Its executions until then, if it was in a search that had fallen silent.
    silent_after: Option<u64>,
}

pub(super) enum RunOutcome {
    Passed,
    /// A search failed and the test passed, so that is what it tests.
    FailedAsExpected,
    Failed(FailureGroup),
    /// The process ended in the middle of a search.
    Died(FailureGroup),
    /// We stopped it before it found anything.
    Stopped,
}

impl<'a> TestRun<'a> {
    /// Failures like the `known` ones get no second regression file and event log.
    pub(super) fn start(
        plan: RunPlan<'a>,
        time: Duration,
        known: Vec<&FailureGroup>,
        SoakPlaces { logs: folder, exploring }: SoakPlaces<'_>,
    ) -> Result<Self> {
        let log = SoakLogReader::create_in(folder)
            .with_context(|| format!("cannot write to {}", folder.display()))?;
        let known = known.iter().map(|group| format!("{}\t{}\n", group.kind, group.operations));
        let mut command = plan.test.command();
        command.env(log::VARIABLE, log.path());
        command.env("THREADCHECK_SOAK_KNOWN", known.collect::<String>());
        command.env("THREADCHECK_SEED", plan.seed.to_string());
        command.env("THREADCHECK_TIME", format!("{}ms", time.as_millis()));
        command.env_remove("THREADCHECK_REPLAY").env("RUST_BACKTRACE", "0");
        // The saved regressions run in the first round alone.
        command.envs((plan.round > 0).then_some(("THREADCHECK_SOAK_AGAIN", "1")));
        command.envs(plan.is_isolated.then_some(("THREADCHECK_ISOLATE", "1")));
        if let Some((shared, request)) = exploring.filter(|_| plan.test.program.has_harness) {
            request.put_to(&mut command, plan.test, shared);
        }
        let process = BackgroundProcess::spawn(command)
            .with_context(|| format!("cannot start {}", plan.test.name()))?;
        Ok(Self { plan, log, process, was_stopped: false, is_overdue: false, silent_after: None })
    }

    /// Interrupts a run that should have ended long ago. `silence` is too long for a search that goes on.
    pub(super) fn interrupt_overdue(&mut self, silence: Duration) {
        if !self.was_stopped {
            let is_silent = self.log.open_searches > 0 && self.log.last_heard.elapsed() >= silence;
            (self.is_overdue, self.silent_after) = (true, is_silent.then_some(self.log.executions));
        }
        self.interrupt();
    }

    pub(super) fn interrupt(&mut self) {
        self.was_stopped = true;
        self.process.interrupt();
    }

    pub(super) fn kill(&mut self) {
        self.was_stopped = true;
        self.process.kill();
    }

    pub(super) fn has_ended(&mut self) -> bool {
        self.process.has_ended()
    }

    pub(super) fn finish(self) -> (RunPlan<'a>, RunOutcome) {
        let (status, output) = self.process.finish();
        let output = output.trim().replace(|it: char| it.is_control() && it != '\n', " ");
        let (test, seed) = (self.plan.test.name(), self.plan.seed);
        let of_this_run = |failure| FailureGroup { test, seed, count: 1, ..failure };
        let unexplained = |kind: &str| FailureGroup {
            kind: kind.to_owned(),
            output: Some(output),
            ..FailureGroup::default()
        };
        let test_failed = status.code() == Some(TESTS_FAILED);
        // An interrupted search counts all that it has done. One that was busy has more than the
        // execution that was cut short.
        let has_hung = self.silent_after.is_some_and(|before| self.log.executions - before <= 1);
        let outcome = match self.log.last_failure {
            _ if self.log.open_searches > 0 && !self.was_stopped && !test_failed => {
                RunOutcome::Died(of_this_run(unexplained("Crash")))
            }
            None if has_hung => RunOutcome::Failed(of_this_run(unexplained("Hung"))),
            Some(_) if status.success() => RunOutcome::FailedAsExpected,
            None if status.success() => RunOutcome::Passed,
            Some(found) => RunOutcome::Failed(of_this_run(found)),
            None if self.was_stopped && !test_failed => RunOutcome::Stopped,
            None => RunOutcome::Failed(of_this_run(unexplained("TestFailed"))),
        };
        (self.plan, outcome)
    }
}
