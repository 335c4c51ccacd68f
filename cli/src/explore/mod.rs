//! `cargo threadcheck explore`: runs a crate's ordinary tests under many schedules.
//!
//! The tests are built with threadcheck's library linked in, which does the searching. The command starts
//! each in a process of its own, and collects the verdicts.

mod budget;
mod options;
mod printer;
mod request;
mod verdict;

pub(crate) use options::ExploreOptions;
pub(crate) use request::Request;

use crate::cargo::{CargoArguments, InstrumentedBuild, OptionsEnd};
use crate::suite::{self, SuiteTest};
use anyhow::{Context, Result, bail, ensure};
use budget::TimeBudget;
use printer::SuitePrinter;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use std::{fs, thread};
use threadcheck_process::{BackgroundProcess, interrupt};
use verdict::{TestVerdict, VerdictKind};

const DEFAULT_TIME: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(5);
/// Of the output of a test that makes its own search. It is enough for a report.
const BYTES_KEPT: usize = 1 << 16;
const INTERRUPTED: u8 = 130;

pub(crate) fn run(options: &ExploreOptions) -> Result<ExitCode> {
    let cargo = CargoArguments::parse(&options.cargo, OptionsEnd::AtDashes)?;
    let build = InstrumentedBuild::prepare(&cargo)?.with_library()?;
    let mut tests = Vec::new();
    for program in suite::build(&build, &cargo)? {
        let may_list = program.has_harness;
        tests.extend(suite::tests(program, &cargo, may_list)?);
    }
    // A custom harness cannot tell whether it has a test that matches.
    let has_filter = !cargo.operands.is_empty() || cargo.trailing.len() > 1;
    ensure!(
        tests.iter().any(|it| it.path.is_some() || !has_filter),
        "no test matches the arguments"
    );

    interrupt::catch_all();
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut printer = SuitePrinter::start(&tests);
    let replay_options = &options.shared_with_replay(&cargo);
    let is_serial = options.jobs.get().min(tests.iter().filter(|it| it.path.is_some()).count()) < 2;
    Exploring { options, replay_options, folder: folder.path(), is_serial }
        .run(&tests, &mut printer)?;
    ensure!(
        !printer.counts.is_empty() || interrupt::has_come(),
        "the token is from none of these tests"
    );
    printer.finish(interrupt::has_come());
    let has = |kind| printer.counts.contains_key(&kind);
    Ok(match has(VerdictKind::Failed) || (options.strict && has(VerdictKind::OrderDependent)) {
        true => ExitCode::FAILURE,
        false if interrupt::has_come() => ExitCode::from(INTERRUPTED),
        false => ExitCode::SUCCESS,
    })
}

struct Exploring<'a> {
    options: &'a ExploreOptions,
    replay_options: &'a [String],
    folder: &'a Path,
    is_serial: bool,
}

struct ExploreJob<'a> {
    test: &'a SuiteTest,
    process: BackgroundProcess,
    verdict_file: PathBuf,
    granted: Duration,
    began: Instant,
}

impl Exploring<'_> {
    fn run<'a>(&self, tests: &'a [SuiteTest], printer: &mut SuitePrinter<'a>) -> Result<()> {
        let mut budget = TimeBudget::new(self.options.time.unwrap_or(DEFAULT_TIME));
        let (mut waiting, mut running) = (tests.iter().enumerate(), Vec::<ExploreJob<'_>>::new());
        loop {
            for job in running.extract_if(.., |job| job.process.has_ended()) {
                let (status, output) = job.process.finish();
                let file = fs::read(&job.verdict_file).unwrap_or_default();
                if interrupt::has_come() && (file.is_empty() || status.code().is_none()) {
                    continue;
                }
                let verdict = TestVerdict::read(&file, status, output);
                // A bad variable or token is no fault of one test.
                let is_misused =
                    self.options.replay.is_some() || verdict.remark.starts_with("THREADCHECK_");
                if is_misused && verdict.kind == VerdictKind::Unsupported {
                    bail!("{}", verdict.remark.replace("THREADCHECK_REPLAY", "--replay"));
                }
                budget.settle(job.granted, verdict.searched(job.began.elapsed()));
                printer.add(job.test, verdict);
            }
            match interrupt::count() {
                0 => {}
                1 => running.iter_mut().for_each(|job| job.process.interrupt()),
                _ => running.iter_mut().for_each(|job| job.process.kill()),
            }
            while running.len() < self.options.jobs.get()
                && let Some((index, test)) = waiting.next().filter(|_| !interrupt::has_come())
            {
                match self.reason_to_skip(test) {
                    Some(verdict) => printer.add(test, verdict),
                    None => running.push(self.start(index, test, budget.grant())?),
                }
                printer.show_running(running.iter().map(|job| job.test));
            }
            if running.is_empty() {
                return Ok(());
            }
            thread::sleep(POLL);
        }
    }

    fn reason_to_skip(&self, test: &SuiteTest) -> Option<TestVerdict> {
        let verdict = match () {
            () if test.is_ignored => TestVerdict::new(VerdictKind::Ignored, ""),
            () if !test.program.has_harness => {
                TestVerdict::new(VerdictKind::Unsupported, "a custom harness")
            }
            () if !test.program.has_library => {
                TestVerdict::new(VerdictKind::Unsupported, "it is not instrumented")
            }
            () => return None,
        };
        Some(if self.options.replay.is_some() {
            TestVerdict::new(VerdictKind::Skipped, "")
        } else {
            verdict
        })
    }

    fn start<'a>(
        &self,
        index: usize,
        test: &'a SuiteTest,
        granted: Duration,
    ) -> Result<ExploreJob<'a>> {
        let (options, verdict_file) = (self.options, self.folder.join(format!("verdict-{index}")));
        let request = Request {
            time: (options.time.is_some() || options.schedules.is_none()).then_some(granted),
            schedules: options.schedules.map(u64::from),
            times_out_anytime: options.timeouts == "anytime",
            is_strict: options.strict,
            is_alone: self.is_serial,
            replay_options: self.replay_options,
            verdict_file: Some(&verdict_file),
        };
        let mut command = test.command();
        request.put_to(&mut command, test, self.folder);
        command.env("THREADCHECK_REPLAY", options.replay.as_deref().unwrap_or_default());
        command.envs(options.seed.map(|seed| ("THREADCHECK_SEED", seed.to_string())));
        command.envs(options.memory.as_ref().map(|memory| ("THREADCHECK_MEMORY", memory)));
        let process = BackgroundProcess::spawn_keeping(command, BYTES_KEPT)
            .with_context(|| format!("cannot start {}", test.name()))?;
        Ok(ExploreJob { test, process, verdict_file, granted, began: Instant::now() })
    }
}
