//! Keeps the jobs busy until the time is up.

use super::options::SoakOptions;
use super::progress::ProgressLine;
use super::queue::{Repetition, TestQueue};
use super::shard::Seeds;
use super::summary::{FailureGroup, SoakRun, SoakSummary};
use super::test_run::{RunOutcome, SoakPlaces, TestRun};
use crate::suite::SuiteTest;
use anyhow::Result;
use std::time::{Duration, Instant};
use std::{mem, thread};
use threadcheck_process::interrupt;

const POLL: Duration = Duration::from_millis(10);
const SHORTEST_RUN: Duration = Duration::from_millis(100);
const LONGEST_RUN: Duration = Duration::from_secs(30);
/// Each test should get about this many seeds, so that unequal tests even out.
const ROUNDS: u32 = 4;
/// After the time is up, a test gets this long to finish shrinking, and as long again to answer an
/// interrupt.
const GRACE: Duration = Duration::from_secs(10);
/// A search that has said nothing for so much of that time may hang.
const SILENCE: Duration = Duration::from_secs(9);

pub(super) fn run(
    options: &SoakOptions,
    tests: &[SuiteTest],
    seeds: Seeds,
    places: SoakPlaces<'_>,
) -> Result<SoakSummary> {
    interrupt::catch_all();
    let mut soak = Soak {
        queue: TestQueue::new(tests, seeds, options.seeds.map_or(u64::MAX, u64::from)),
        running: Vec::new(),
        summary: SoakSummary::new(),
        progress: ProgressLine::start(options, tests.len(), seeds),
    };
    let start = Instant::now();
    loop {
        soak.collect();
        let (interrupts, elapsed) = (interrupt::count(), start.elapsed());
        if interrupts > 1 || elapsed > options.time + 2 * GRACE {
            soak.running.iter_mut().for_each(TestRun::kill);
        } else if interrupts == 1 {
            soak.running.iter_mut().for_each(TestRun::interrupt);
        } else if elapsed > options.time + GRACE {
            soak.running.iter_mut().for_each(|run| run.interrupt_overdue(SILENCE));
        } else if elapsed < options.time {
            soak.fill_jobs(options, options.time - elapsed, places)?;
        }
        if soak.running.is_empty() {
            break;
        }
        soak.progress.update(&soak.summary, elapsed);
        thread::sleep(POLL);
    }
    for crash in soak.queue.take_unrepeated_crashes() {
        soak.record(crash);
    }
    soak.summary.runs.push(SoakRun {
        seeds,
        jobs: options.jobs.get(),
        seconds: start.elapsed().as_millis() as f64 / 1000.0,
        interrupted: interrupt::has_come(),
        tests_not_reached: soak.queue.tests_not_reached(),
    });
    Ok(soak.summary)
}

struct Soak<'a> {
    queue: TestQueue<'a>,
    running: Vec<TestRun<'a>>,
    summary: SoakSummary,
    progress: ProgressLine,
}

impl<'a> Soak<'a> {
    fn fill_jobs(
        &mut self,
        options: &SoakOptions,
        left: Duration,
        places: SoakPlaces<'_>,
    ) -> Result<()> {
        let jobs = options.jobs.get();
        let share = (jobs as f64 / self.queue.active_tests().max(1) as f64).min(1.0);
        let default = (options.time.mul_f64(share) / ROUNDS).clamp(SHORTEST_RUN, LONGEST_RUN);
        let time = options.slice.unwrap_or(default).min(left.max(SHORTEST_RUN));
        while self.running.len() < jobs
            && let Some(plan) = self.queue.next()
        {
            let known = self.summary.failures.iter().filter(|known| known.test == plan.test.name());
            self.running.push(TestRun::start(plan, time, known.collect(), places)?);
        }
        Ok(())
    }

    /// Takes in what the runs have done since the last time.
    fn collect(&mut self) {
        for mut run in mem::take(&mut self.running) {
            // Asked first, so that all the log of a run that has ended is read.
            let has_ended = run.has_ended();
            self.summary.add(&run.plan.test.name(), has_ended.into(), run.log.read_new_lines());
            if run.log.is_repeatable {
                self.queue.note(&run.plan, Repetition::Useful);
            }
            if has_ended { self.conclude(run) } else { self.running.push(run) }
        }
    }

    fn conclude(&mut self, run: TestRun<'a>) {
        let (is_repeatable, is_overdue) = (run.log.is_repeatable, run.is_overdue);
        let (mut plan, outcome) = run.finish();
        if !is_repeatable || matches!(outcome, RunOutcome::FailedAsExpected) {
            self.queue.note(&plan, Repetition::Useless);
        }
        match (outcome, plan.crash.take()) {
            (RunOutcome::Died(crash), _) if !plan.is_isolated => {
                self.queue.repeat_isolated(plan, crash);
            }
            (RunOutcome::Failed(failure), _) if failure.token.is_some() => self.record(failure),
            (_, Some(crash)) => self.record(crash),
            (RunOutcome::Failed(failure) | RunOutcome::Died(failure), None) => self.record(failure),
            (RunOutcome::Passed | RunOutcome::Stopped, None) if is_overdue => {
                self.summary.add_stopped(&plan.test.name(), 1);
            }
            (RunOutcome::Stopped, None) if !is_repeatable => {
                let name = &plan.test.name();
                self.progress.say(&format!("warning: {name} was stopped before it finished"));
            }
            (RunOutcome::Passed | RunOutcome::FailedAsExpected | RunOutcome::Stopped, None) => {}
        }
    }

    fn record(&mut self, failure: FailureGroup) {
        let headline = format!("found: {}", failure.headline());
        if self.summary.add_failure(failure) {
            self.progress.say(&headline);
        }
    }
}
