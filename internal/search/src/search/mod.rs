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
use crate::settings::Method;
use crate::shrink::Counterexample;
use crate::storage::SoakLog;
use crate::trial::{Detail, Runner, Tally, Trial};
use crate::workload::{CaseSource, Goal, Listed};
use claim::Extent;
use std::time::{Duration, Instant};
use threadcheck_runtime::Completeness;

/// What a case gets if it cannot be searched exhaustively.
const RANDOM_EXECUTIONS: u64 = 200;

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
        let (taken, extent, totals) = Default::default();
        Self { test, runner, source, soak_log, taken, started, deadline, extent, totals }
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

    fn next_case(&mut self) -> Result<Option<Case>, Mistake> {
        let is_late = self.taken > 0 && self.deadline.is_some_and(|it| Instant::now() >= it);
        let (most_taken, _) = effort::budget(self.test);
        let is_spent = is_late || self.taken >= most_taken || self.totals.tally.halt.is_some();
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
        let mut tally = Tally::default();
        for trial in effort::trials(self.test, case, self.taken - 1) {
            tally = self.run(case, trial)?;
            if tally.fault.is_some() || tally.halt.is_some() || tally.rules_out_stress {
                break;
            }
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
        let tally = self.runner.run(case, &Trial { deadline: self.deadline, detail, ..trial })?;
        self.totals.add(&tally, self.started);
        self.soak_log.progress(&self.totals);
        self.source.iter_mut().for_each(|source| source.learn(&tally));
        Ok(tally)
    }

    /// What has been covered.
    pub(crate) fn finish(mut self) -> Totals {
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
