//! One run of a test, from its builder's last method to its result: saved failures first, then the
//! search, shrinking and the report.

use crate::case::Case;
use crate::context::SearchContext;
use crate::findings::Findings;
use crate::fresh::FreshRunner;
use crate::isolation::{IsolatedRunner, worker};
use crate::report::{Failure, Report, Totals};
use crate::runner::{LocalRunner, Unhurried};
use crate::search::{Search, replay};
use crate::search_id::{SearchId, SearchResult};
use crate::settings::{Settings, environment};
use crate::shrink::{Counterexample, Scope, Shrinker, shrink};
use crate::storage::{Regressions, SoakLog, event_log};
use crate::test_harness::{announce, test_name};
use crate::token::Token;
use crate::trial::Runner;
use crate::workload::{Goal, Workload};
use crate::{Mistake, mistake};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::sync::Once;
use std::time::Instant;
use threadcheck_process::interrupt::{self, Deferral};
use threadcheck_trace::{Colour, Note};

/// Shrinking is slow, so only the first few suspected failures get it.
const MAX_SUSPICIONS_SHRUNK: u64 = 5;

/// What a builder has been told.
#[allow(missing_docs, reason = "the fields' names say it all")]
pub struct Setup {
    pub settings: Settings,
    pub workload: Box<dyn Workload>,
}

/// Ends a builder with `check`.
#[track_caller]
pub fn check(setup: Setup) {
    if let Err(failure) = run(setup) {
        panic!("\n{}", failure.report(Colour::detect(&std::io::stderr())));
    }
}

/// Ends a builder with `run`.
#[track_caller]
pub fn run(setup: Setup) -> Result<Report, Failure> {
    drive_or_panic(setup, Goal::Check).inspect(|Report { summary, warnings, .. }| {
        eprintln!("{summary}");
        let test = test_name().map(|name| format!(" (in {name})")).unwrap_or_default();
        warnings.iter().for_each(|it| announce(format_args!("threadcheck: warning: {it}{test}")));
    })
}

/// Ends a builder with `expect_failure`.
#[track_caller]
pub fn expect_failure(setup: Setup) -> Failure {
    match drive_or_panic(setup, Goal::ExpectFailure) {
        Ok(report) => panic!("threadcheck: expected a failure, but found none\n{report}"),
        Err(failure) => failure,
    }
}

/// Ends a builder with `count_failures`.
#[track_caller]
pub fn count_failures(setup: Setup) -> Report {
    drive_or_panic(setup, Goal::CountFailures).expect("failures are only counted")
}

#[track_caller]
fn drive_or_panic(setup: Setup, goal: Goal) -> Result<Report, Failure> {
    let search = || SearchId::with_next(|id| drive(setup, goal, id));
    match worker::earlier_result().unwrap_or_else(search) {
        Ok(result) => result,
        Err(Mistake(text)) => panic!("threadcheck: {text}"),
    }
}

pub(crate) fn drive(
    Setup { mut settings, workload }: Setup,
    goal: Goal,
    id: SearchId,
) -> SearchResult {
    let is_open = goal == Goal::Check && settings.seed.is_none() && settings.replay.is_none();
    let (soak_log, time_in_code) = (&SoakLog::begin(is_open), settings.time);
    environment::apply(&mut settings)?;
    settings.seed.get_or_insert_with(|| RandomState::new().hash_one(()) >> 32);
    if soak_log.is_soaking() && !is_open {
        // The test knows what it will find, given its usual budget.
        settings.time = time_in_code;
    }
    let outline = workload.outline()?;
    let capabilities = threadcheck_runtime::capabilities(outline.origin.probe)
        .map_err(|error| mistake!("{error}"))?;
    settings.check_memory(capabilities)?;
    let test =
        &SearchContext { workload: &*workload, outline, goal, settings: &settings, capabilities };
    worker::serve_if_wanted(test);
    if let Some(check) = capabilities.failed_check {
        static WARNED: Once = Once::new();
        WARNED.call_once(|| announce(format_args!("threadcheck: warning: {}", check.warning())));
    }

    let _deferral = Deferral::begin(threadcheck_runtime::Runtime::interrupt_all);
    let token = token_to_replay(test)?.filter(|_| goal != Goal::CountFailures);
    let (runner, is_isolated) = start_runner(test, id)?;
    let mut runner = Unhurried::new(runner, settings.timeout());
    // In one process, a closure's failure may rest on what earlier executions have left.
    let can_repeat = test.outline.only_case.is_none() || settings.fresh_process;
    let remembers = is_open && can_repeat && !worker::is_within_worker();
    let regressions = remembers.then(|| Regressions::of(test, id)).flatten();
    let findings = Findings::new(settings.keep_going);
    let driver = Driver { test, id, is_isolated, regressions, soak_log, findings };
    let result = driver.conclude(&mut runner, token);
    drop(runner);
    if interrupt::has_come() {
        announce_interruption(&result, settings.seed());
    }
    result
}

/// Also says whether it runs executions in other processes.
fn start_runner<'a>(
    test: &'a SearchContext<'a>,
    id: SearchId,
) -> Result<(Box<dyn Runner + 'a>, bool), Mistake> {
    if test.settings.fresh_process {
        return Ok((Box::new(FreshRunner::start(test, id)?), true));
    }
    Ok(match IsolatedRunner::start_if_wanted(test, id)? {
        Some(runner) => (Box::new(runner), true),
        None => (Box::new(LocalRunner::new(test, None)), false),
    })
}

/// The token in code, or the variable's if it names this test.
fn token_to_replay(test: &SearchContext<'_>) -> Result<Option<(Token, Case)>, Mistake> {
    let restore =
        |token: Token| test.workload.restore(&token.case, None).map(|case| Some((token, case)));
    if let Some(text) = &test.settings.replay {
        return text
            .parse()
            .and_then(restore)
            .map_err(|reason| mistake!("cannot replay: {reason}"));
    }
    let parsed = environment::read("THREADCHECK_REPLAY", "", |text| Some(text.parse::<Token>()))?;
    let token = parsed.transpose().map_err(|reason| mistake!("THREADCHECK_REPLAY: {reason}"))?;
    let Some(token) = token.filter(|token| token.is_from(test.outline.origin)) else {
        return Ok(None);
    };
    restore(token).or_else(|reason| {
        // It may be for another search in the same function.
        announce(format_args!("threadcheck: ignoring THREADCHECK_REPLAY: {reason}"));
        Ok(None)
    })
}

struct Driver<'a> {
    test: &'a SearchContext<'a>,
    id: SearchId,
    is_isolated: bool,
    regressions: Option<Regressions<'a>>,
    soak_log: &'a SoakLog,
    findings: Findings,
}

impl Driver<'_> {
    fn conclude(mut self, runner: &mut dyn Runner, token: Option<(Token, Case)>) -> SearchResult {
        tracing::debug!(seed = self.test.settings.seed, replaying = token.is_some(), "searching");
        if let Some(token) = token {
            let recording = token.0.recording.clone();
            let (totals, found) = replay(self.test, runner, token, false)?;
            self.soak_log.count(&totals);
            if let Some(found) = found
                && let Some(mut failure) = self.shrink_and_report(runner, found, &totals, None)?
            {
                let recording = recording
                    .filter(|_| totals.departure.is_none() && self.test.settings.fresh_process);
                let departure = recording.and_then(|it| it.departure(&failure.record.steps));
                failure.record.notes.extend(
                    departure.map(|it| Note::new(format!("The replay {it}, but failed too."))),
                );
                return Ok(Err(failure));
            }
            return Ok(Ok(totals.into_report(self.test)?));
        }
        self.run_regressions(runner)?;
        let mut search = Search::new(self.test, runner, self.soak_log);
        while !self.findings.are_complete() {
            let found = match search.next_failure() {
                Ok(Some(found)) => found,
                // What has been found is worth more than the mistake.
                Err(mistake) if self.findings.is_empty() => return Err(mistake),
                Ok(None) | Err(_) => break,
            };
            let is_worth_shrinking =
                found.fault.is_proved || search.totals.suspected <= MAX_SUSPICIONS_SHRUNK;
            if self.test.goal != Goal::CountFailures && is_worth_shrinking {
                let started = Instant::now();
                self.add_finding(search.runner, found, &search.totals, None)?;
                search.extend_by(started.elapsed());
            }
        }
        if let Some(failure) = self.findings.into_failure() {
            return Ok(Err(failure));
        }
        self.soak_log.count(&search.totals);
        Ok(Ok(search.finish().into_report(self.test)?))
    }

    fn run_regressions(&mut self, runner: &mut dyn Runner) -> Result<(), Mistake> {
        let regressions = self.regressions.as_ref().filter(|_| !self.soak_log.is_later_round());
        for regression in regressions.map_or_else(Vec::new, Regressions::load) {
            match replay(self.test, runner, regression.failure.clone(), true) {
                Ok((totals, found)) => {
                    if let Some(found) = found {
                        self.add_finding(runner, found, &totals, Some(regression.file.clone()))?;
                    }
                    if interrupt::has_come() || self.findings.are_complete() {
                        break;
                    } else if totals.tally.undecided > 0 {
                        regression.warn_of_skipping("its history is too large to judge");
                    }
                }
                Err(Mistake(reason)) => regression.warn_of_skipping(reason),
            }
        }
        Ok(())
    }

    fn add_finding(
        &mut self,
        runner: &mut dyn Runner,
        found: Counterexample,
        totals: &Totals,
        file: Option<PathBuf>,
    ) -> Result<(), Mistake> {
        if self.findings.may_lack(&found)
            && let Some(failure) = self.shrink_and_report(runner, found, totals, file)?
        {
            self.findings.add(failure);
        }
        Ok(())
    }

    /// `None` if the failure cannot be proved, or its sort is known. `file` is the regression file that it
    /// came from.
    fn shrink_and_report(
        &mut self,
        runner: &mut dyn Runner,
        found: Counterexample,
        totals: &Totals,
        file: Option<PathBuf>,
    ) -> Result<Option<Failure>, Mistake> {
        let (test, original_calls) = (self.test, found.case.calls);
        self.soak_log.count(totals);
        let is_proved = found.fault.is_proved;
        tracing::debug!(kind = ?found.fault.kind, is_proved, original_calls, totals.tally.executions, "shrinking");
        let shrink_case = |shrinker: &mut Shrinker<'_>| test.workload.shrink(shrinker);
        let scope = match totals.is_replay {
            _ if !is_proved => Scope::Case(&shrink_case),
            true if totals.tally.executions == 1 => Scope::Nothing,
            false if test.outline.only_case.is_none() => Scope::Case(&shrink_case),
            _ => Scope::Schedule,
        };
        let shrunk = match shrink(test.settings, runner, found.clone(), scope, &totals.tally) {
            // A specification that was cut short looks like one that hangs.
            Err(_) if interrupt::has_come() => found.clone(),
            shrunk => shrunk?,
        };
        if !shrunk.fault.is_proved || !self.findings.is_new(&found, &shrunk) {
            return Ok(None);
        }
        tracing::debug!(calls = shrunk.case.calls, "reporting");
        let mut failure = Failure::new(test, shrunk, totals, original_calls, self.is_isolated)?;
        // A soak keeps the files of one failure of each sort.
        if !worker::is_within_worker() && !self.soak_log.knows(&failure) {
            let is_excused = failure.needs_reordering
                && test.settings.whole_test.as_ref().is_some_and(|it| !it.is_strict);
            let is_worth_saving = !(totals.is_replay || totals.fails_anyway || is_excused);
            let saved = || self.regressions.as_ref().filter(|_| is_worth_saving)?.save(&failure);
            failure.record.replay.regression =
                file.or_else(saved).unwrap_or_default().to_string_lossy().into_owned();
            event_log::save(
                &mut failure.record,
                self.id.path(test.outline.origin.place),
                self.soak_log.is_soaking() || !self.findings.is_empty(),
            );
        }
        self.soak_log.failure(&failure);
        Ok(Some(failure))
    }
}

fn announce_interruption(result: &SearchResult, seed: u64) {
    let findings = match result {
        Ok(Ok(Report { scenarios, executions, elapsed, .. })) => {
            format!(
                "no failure in {scenarios} scenarios, {executions} executions, {elapsed:.2?} (seed {seed})"
            )
        }
        Ok(Err(failure)) => {
            let report = failure.report(Colour::detect(&std::io::stderr()));
            format!("the smallest failure so far is this\n{report}")
        }
        // A specification that was cut short looks like one that hangs.
        Err(_) => "no failure so far".to_owned(),
    };
    let test = test_name().unwrap_or_else(|| "the search".to_owned());
    announce(format_args!("\nthreadcheck: interrupted {test}: {findings}"));
}
