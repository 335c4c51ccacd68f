//! The runner that gives each execution a fresh process.
//!
//! Its worker is a fork server, or where there can be none, is started anew each time. What a runtime learns from one execution to the next is carried from
//! each process to the next, and what must be remembered of them all is kept here. A failure counts only
//! if it comes again, while the other tests of a suite stand still: they may share a port or a path.

use crate::case::Case;
use crate::context::SearchContext;
use crate::execution::FailureKind;
use crate::hash::short_seed;
use crate::isolation::IsolatedRunner;
use crate::runner::{DistinctCounter, Novelty};
use crate::search_id::SearchId;
use crate::settings::Method;
use crate::trial::{Detail, Fault, Runner, TOO_SLOW, Tally, Trial};
use crate::{Mistake, mistake};
use std::time::{Duration, Instant};
use threadcheck_process::{Exclusion, interrupt};
use threadcheck_runtime::{CATCHES_CALLS, ClockOrigin, Experience, PORT};

/// A failure that depends on a peer outside may not come again at once.
const REPLAYS: usize = 5;
/// An execution that takes so many times longer than any before it may have hung.
const SUSPICIOUS_SLOWNESS: u32 = 50;

pub(crate) struct FreshRunner<'a> {
    test: &'a SearchContext<'a>,
    server: IsolatedRunner<'a>,
    exclusion: Option<Exclusion>,
    experience: Option<Experience>,
    distinct: DistinctCounter,
    /// The longest that a passing execution has taken.
    slowest: Option<Duration>,
}

impl<'a> FreshRunner<'a> {
    pub(crate) fn start(test: &'a SearchContext<'a>, id: SearchId) -> Result<Self, Mistake> {
        let settings = test.settings;
        if !CATCHES_CALLS {
            return Err(mistake!("`fresh_process` does not work here. {}", PORT.standing));
        } else if settings.isolate == Some(false) {
            return Err(mistake!("`fresh_process` needs isolation, but `isolate` is false"));
        } else if let (Some(_), Some(engine)) = (settings.systematic(), settings.engine) {
            return Err(mistake!("`fresh_process` does not work with `Engine::{engine:?}`"));
        }
        let lock = settings.whole_test.as_ref().and_then(|it| it.lock.as_deref());
        let exclusion = lock.map(Exclusion::open).transpose();
        Ok(Self {
            test,
            server: IsolatedRunner::start(test, id)
                .map_err(|it| mistake!("cannot start a fresh process: {it}"))?,
            exclusion: exclusion
                .map_err(|error| mistake!("cannot open the suite's lock: {error}"))?,
            experience: None,
            distinct: DistinctCounter::default(),
            slowest: None,
        })
    }

    fn execute(&mut self, case: &Case, trial: &Trial) -> Result<Tally, Mistake> {
        let clock_origin = Some(trial.clock_origin.unwrap_or_else(ClockOrigin::upcoming));
        let (experience, executions) = (self.experience.clone(), 1);
        let mut tally = self
            .server
            .run(case, &Trial { clock_origin, experience, executions, ..trial.clone() })?;
        // To each process, all code is new.
        tally.discoverers.clear();
        if tally.census.executions > 0 {
            tally.census.distinct = self.distinct.add(tally.behaviour);
        }
        if let Some(mut experience) = tally.experience.take().filter(|_| trial.schedule.is_none()) {
            let learns = self.test.outline.only_case.is_some() && trial.method == Method::Scheduled;
            experience.lessons.was_new = learns.then_some(tally.census.distinct > 0);
            self.experience = Some(experience);
        }
        Ok(tally)
    }

    /// Whether a failure comes again, with all the time that an execution may have.
    fn comes_again(&mut self, case: &Case, fault: &Fault, tries: usize) -> Result<bool, Mistake> {
        self.exclusion.iter_mut().for_each(Exclusion::exclude_others);
        let again =
            Trial { detail: Detail::Verdict, ..Trial::for_fault(self.test.settings, fault) };
        for _ in 0..tries {
            if interrupt::has_come() || self.execute(case, &again)?.fault.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes a new failure out of the tally, unless it holds up. Its execution took so long.
    fn sift(
        &mut self,
        case: &Case,
        trial: &Trial,
        tally: &mut Tally,
        took: Duration,
    ) -> Result<(), Mistake> {
        let Some(fault) = tally.fault.take_if(|it| it.is_proved && it.method == Method::Scheduled)
        else {
            return Ok(());
        };
        let is_late = took >= trial.timeout || ran_late(trial, tally, took);
        let ran_out_of_time = self.test.settings.whole_test.is_some() && is_late;
        let may_have_hung = self.slowest.is_some_and(|it| it * SUSPICIOUS_SLOWNESS < took);
        let is_only_slow = ran_out_of_time && fault.kind == FailureKind::Timeout && !may_have_hung;
        let was_beside_others = self.exclusion.as_ref().is_some_and(|it| !it.is_alone());
        if !is_only_slow
            && self.comes_again(case, &fault, if ran_out_of_time { 1 } else { REPLAYS })?
        {
            tally.fault = Some(fault);
        } else if ran_out_of_time {
            *tally = Tally {
                halt: self.slowest.is_none().then(|| TOO_SLOW.to_owned()),
                ..Tally::default()
            };
        } else if was_beside_others {
            tally.census.failures_beside_others += 1;
        } else {
            tally.census.unrepeated_failures += 1;
        }
        Ok(())
    }
}

/// Whether work that was waited for had its clock hurried after all, since half of its time was gone.
fn ran_late(trial: &Trial, tally: &Tally, took: Duration) -> bool {
    trial.waits_for_work && tally.was_hurried && took >= trial.timeout / 2
}

impl Runner for FreshRunner<'_> {
    fn run(&mut self, case: &Case, trial: &Trial) -> Result<Tally, Mistake> {
        let is_search = trial.wanted.is_none()
            && trial.clock_origin.is_none()
            && trial.detail > Detail::Verdict;
        let (mut total, mut novelty) = (Tally::default(), Novelty::new(trial.stale_after));
        let mut next = trial.clone();
        for index in 1..=trial.executions {
            let began = Instant::now();
            self.exclusion.iter().for_each(Exclusion::give_way);
            let waited = began.elapsed();
            let mut tally = self.execute(case, &next)?;
            let took = began.elapsed() - waited;
            let is_first_of_whole_test =
                self.slowest.is_none() && self.test.settings.whole_test.is_some();
            match &tally.fault {
                None => self.slowest = self.slowest.max(Some(took)),
                Some(_) if is_search => {
                    self.sift(case, trial, &mut tally, took)?;
                    tally.waited = began.elapsed() - waited - took;
                }
                // Until some execution has passed, work that outlasts all its time may only be long.
                Some(_) if is_first_of_whole_test && ran_late(&next, &tally, took) => {
                    tally = Tally { halt: Some(TOO_SLOW.to_owned()), ..Tally::default() };
                }
                Some(_) => {}
            }
            total.add(&Tally { waited, ..Tally::default() });
            total.add(&tally);
            total.rules_out_stress |= tally.rules_out_stress;
            (total.fault, total.trace, total.was_hurried) =
                (tally.fault, tally.trace, tally.was_hurried);
            let is_late = trial.deadline.is_some_and(|it| Instant::now() >= it + total.waited);
            if total.fault.is_some()
                || total.halt.is_some()
                || is_late
                || novelty.is_exhausted_by(tally.behaviour)
            {
                break;
            }
            (next.seed, next.schedule) = (short_seed(trial.seed, index), None);
        }
        Ok(total)
    }
}
