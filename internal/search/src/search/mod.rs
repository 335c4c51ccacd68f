//! The search: take a case, execute it under many schedules, and stop when one fails.

mod claim;
mod effort;
mod replay;

pub(crate) use replay::replay;

use crate::case::Case;
use crate::context::SearchContext;
use crate::hash::short_seed;
use crate::mistake::Mistake;
use crate::report::Totals;
use crate::settings::{Method, Settings};
use crate::shrink::Counterexample;
use crate::storage::SoakLog;
use crate::trial::{Detail, Runner, Tally, Trial};
use crate::workload::{CaseSource, Goal, Listed};
use claim::Extent;
use std::time::{Duration, Instant};
use threadcheck_runtime::{Completeness, Patience, Schedule};

/// What a case gets if it cannot be searched exhaustively.
const RANDOM_EXECUTIONS: u64 = 200;
/// If the plainest schedule fails, so many others are tried to see whether any passes.
const SECOND_OPINIONS: u64 = 20;
/// An adaptive search ends once so many executions have shown nothing new, and as many as came before.
const FEWEST_STALE: u64 = 400;
/// A whole test's execution has the time of its search, but never less than this.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

pub(crate) struct Search<'a> {
    test: &'a SearchContext<'a>,
    pub runner: &'a mut dyn Runner,
    source: Option<Box<dyn CaseSource + 'a>>,
    soak_log: &'a SoakLog,
    /// The cases that have been taken. If there is only one, each round of it counts.
    taken: u64,
    started: Instant,
    deadline: Option<Instant>,
    extent: Extent,
    /// How many executions there had been when one was last new.
    last_novel: u64,
    /// The time that has gone into the stress engine.
    stressed: Duration,
    pub totals: Totals,
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        test: &'a SearchContext<'a>,
        runner: &'a mut dyn Runner,
        soak_log: &'a SoakLog,
    ) -> Self {
        let (_, time) = effort::budget(test);
        let (started, source) = (Instant::now(), test.workload.cases(test.settings, test.goal));
        let deadline = time.and_then(|time| started.checked_add(time));
        let (taken, extent, last_novel, stressed, totals) = Default::default();
        Self {
            test,
            runner,
            source,
            soak_log,
            taken,
            started,
            deadline,
            extent,
            last_novel,
            stressed,
            totals,
        }
    }

    /// Goes on until an execution fails, or the budget or the cases run out.
    pub(crate) fn next_failure(&mut self) -> Result<Option<Counterexample>, Mistake> {
        while let Some(case) = self.next_case()? {
            let tally = match self.test.settings.systematic() {
                Some(method) => self.try_every_schedule(&case, method)?,
                None => self.try_random_schedules(&case)?,
            };
            if let Some(fault) = tally.fault {
                return Ok(Some(Counterexample { case, fault }));
            }
        }
        Ok(None)
    }

    /// Gives back time that went into something else.
    pub(crate) fn extend_by(&mut self, time: Duration) {
        self.deadline = self.deadline.and_then(|deadline| deadline.checked_add(time));
    }

    fn is_sequential(&self) -> bool {
        let census = &self.totals.tally.census;
        // One that failed by chance may have ended before its first spawn.
        let whole = census.executions > census.failures_beside_others + census.unrepeated_failures;
        self.test.settings.is_adaptive && whole && census.with_choice == 0
    }

    fn is_stale(&self) -> bool {
        let stale = self.totals.tally.executions - self.last_novel;
        self.is_sequential()
            || (self.test.settings.is_adaptive && stale >= FEWEST_STALE.max(self.last_novel))
    }

    /// A search that keeps going makes up for the rounds of its only case that have ended in a failure.
    fn rounds_cut_short(&self) -> u64 {
        let Settings { keep_going, scenarios, .. } = self.test.settings;
        let is_in_rounds = self.source.is_none() && self.test.settings.systematic().is_none();
        if *keep_going && is_in_rounds && scenarios.is_none() { self.totals.failing } else { 0 }
    }

    fn next_case(&mut self) -> Result<Option<Case>, Mistake> {
        let is_late = self.taken > 0 && self.deadline.is_some_and(|it| Instant::now() >= it);
        let (most_taken, _) = effort::budget(self.test);
        let is_spent = is_late
            || self.taken >= most_taken.saturating_add(self.rounds_cut_short())
            || self.totals.tally.halt.is_some()
            || self.is_stale();
        let is_systematic = self.test.settings.systematic().is_some();
        let case = match &mut self.source {
            // A list is asked once more, since it may turn out to be complete.
            Some(source) if is_systematic || !is_spent => source.next(self.deadline)?,
            _ => self.test.outline.only_case.clone().filter(|_| !is_systematic || self.taken == 0),
        };
        self.extent.is_at_end = case.is_none();
        let Some(case) = case.filter(|_| !is_spent) else { return Ok(None) };
        self.extent.begin_case(case.calls, self.taken);
        self.taken += 1;
        self.totals.cases = if self.source.is_some() { self.taken } else { 1 };
        Ok(Some(case))
    }

    /// Gives the tally of the last trial.
    fn try_random_schedules(&mut self, case: &Case) -> Result<Tally, Mistake> {
        let (mut tally, begins_plainly) =
            (Tally::default(), self.test.settings.is_adaptive && self.taken == 1);
        if begins_plainly {
            tally = self.try_plainest_schedule(case)?;
            if tally.fault.is_some() || tally.halt.is_some() || self.is_sequential() {
                return Ok(tally);
            }
        }
        let Settings { scenarios, schedules, .. } = self.test.settings;
        let is_all_one_round = self.source.is_none() && scenarios.is_none() && schedules.is_some();
        let mut spent =
            if is_all_one_round { self.totals.tally.executions } else { begins_plainly.into() };
        for mut trial in effort::trials(self.test, case, self.taken - 1, &self.totals.tally.census)
        {
            let made = spent.min(trial.executions);
            (trial.executions, spent) = (trial.executions - made, spent - made);
            trial.tries_weak_memory = trial.tries_weak_memory && self.test.may_try_weak_memory();
            match (
                tally.rules_out_stress && trial.method == Method::Stress,
                self.test.settings.schedules,
            ) {
                (false, _) => {}
                // The count is the user's, so the scheduler makes it up.
                (true, Some(_)) => trial.method = Method::Scheduled,
                (true, None) => break,
            }
            let began = (trial.method == Method::Stress).then(Instant::now);
            if began.is_some() && effort::is_stress_over(self.test, self.stressed) {
                break;
            }
            tally = self.run(case, trial)?;
            self.stressed += began.map_or(Duration::ZERO, |it| it.elapsed());
            if tally.fault.is_some() || tally.halt.is_some() {
                break;
            }
        }
        Ok(tally)
    }

    fn try_plainest_schedule(&mut self, case: &Case) -> Result<Tally, Mistake> {
        let settings = self.test.settings;
        let trial =
            |index| Trial::new(settings, Method::Scheduled, short_seed(settings.seed(), index));
        let tally = self.run(case, Trial { schedule: Some(Schedule::default()), ..trial(0) })?;
        let began = Instant::now();
        self.totals.fails_anyway = tally.fault.is_some();
        for index in 1..=SECOND_OPINIONS {
            if !self.totals.fails_anyway || began.elapsed() > effort::DEFAULT_TIME {
                break;
            }
            let other =
                Trial { detail: Detail::Verdict, patience: Patience::Hasty, ..trial(index) };
            self.totals.fails_anyway = self.runner.run(case, &other)?.fault.is_some();
        }
        Ok(tally)
    }

    /// Gives the tally of the last trial.
    fn try_every_schedule(&mut self, case: &Case, method: Method) -> Result<Tally, Mistake> {
        let settings = self.test.settings;
        let (executions, seed) =
            (settings.schedules.unwrap_or(u64::MAX), short_seed(settings.seed(), self.taken));
        let trial = Trial { executions, ..Trial::new(settings, method, seed) };
        let started_over = |tally: &Tally| {
            tally.fault.is_none()
                && matches!(tally.completeness, Some(Completeness::Complete(it)) if it.false_starts > 0)
        };
        let mut tally = self.run(case, trial.clone())?;
        // State that has really settled, such as a static that is set up once, shows no more.
        if started_over(&tally) {
            self.extent.unsettled += 1;
            tally = self.run(case, trial.clone())?;
            if started_over(&tally) {
                tally.completeness = Some(Completeness::HiddenState);
            }
        }
        let Some(completeness) = tally.completeness.filter(|_| tally.fault.is_none()) else {
            return Ok(tally);
        };
        self.extent.end_case(completeness);
        if let Completeness::Complete(_) = completeness {
            return Ok(tally);
        }
        let executions = executions.min(RANDOM_EXECUTIONS);
        self.run(case, Trial { method: Method::Scheduled, executions, ..trial })
    }

    fn run(&mut self, case: &Case, trial: Trial) -> Result<Tally, Mistake> {
        let detail =
            if self.test.goal == Goal::CountFailures { Detail::Verdict } else { Detail::History };
        let Settings { time, whole_test, .. } = self.test.settings;
        let own_time = time.filter(|_| whole_test.is_some()).map(|it| it.max(SHORTEST_TIMEOUT));
        let timeout = own_time.unwrap_or(trial.timeout);
        let tally =
            self.runner.run(case, &Trial { deadline: self.deadline, detail, timeout, ..trial })?;
        self.totals.add(&tally, self.started);
        self.extend_by(tally.waited);
        if tally.census.distinct > 0 {
            self.last_novel = self.totals.tally.executions;
        }
        self.soak_log.progress(&self.totals);
        self.source.iter_mut().for_each(|source| source.learn(&tally));
        Ok(tally)
    }

    /// What has been covered.
    pub(crate) fn finish(mut self) -> Totals {
        if self.is_sequential() {
            self.soak_log.note_sequential();
        }
        if self.test.settings.systematic().is_some() {
            let listed = self.source.map(|source| source.listed(self.extent.covered));
            let listed = listed.unwrap_or_else(|| {
                let has_calls = self.test.outline.only_case.as_ref().is_some_and(|it| it.calls > 0);
                let all = if has_calls { "the scenario" } else { "the closure" };
                Listed { all: Some(all.to_owned()), notes: Vec::new() }
            });
            self.totals.claim = Some(self.extent.claim(self.test, &self.totals, listed));
        }
        self.totals
    }
}
