//! The runner that executes cases in this process.

mod crash_notice;
mod distinct;
mod monitor;
mod novelty;
mod unhurried;

pub(crate) use distinct::DistinctCounter;
pub(crate) use novelty::Novelty;
pub(crate) use unhurried::Unhurried;

use crate::case::Case;
use crate::context::SearchContext;
use crate::evidence;
use crate::execution::{Defect, Execution, FailureKind};
use crate::hash::{mix, short_seed};
use crate::mistake::Mistake;
use crate::settings::{Engine, Method};
use crate::status::StatusBlock;
use crate::trial::{Census, Detail, Fault, INTERRUPTED, Runner, Tally, Trial};
use crate::workload::{Judgement, Runnable};
use monitor::Monitor;
use std::time::{Duration, Instant};
use threadcheck_process::interrupt;
use threadcheck_runtime::{
    Carrier, Completeness, Patience, Plan, Policy, Reach, Runtime, Schedule, Timeouts,
    are_descriptors_scarce, blend,
};
use threadcheck_trace::{Problem, Record};

/// Threads that cannot be freed stay for the life of the process, so there is a limit.
const MAX_LEAKED_THREADS: usize = 2_000;
const LONG_SLEEP: Duration = Duration::from_millis(5);

pub(crate) struct LocalRunner<'a> {
    test: &'a SearchContext<'a>,
    monitor: Monitor,
    /// It runs specifications too.
    scheduled: ShelvedWhenDropped,
    stress: Option<Runtime>,
    last: Execution,
    distinct: DistinctCounter,
    /// How many threads had outlived their executions after the last.
    leaked: usize,
}

struct ShelvedWhenDropped(Option<Runtime>);

impl ShelvedWhenDropped {
    fn get(&mut self) -> &mut Runtime {
        self.0.as_mut().expect("only dropping takes it")
    }
}

impl Drop for ShelvedWhenDropped {
    fn drop(&mut self) {
        if let Some(runtime) = self.0.take() {
            runtime.shelve();
        }
    }
}

impl Runner for LocalRunner<'_> {
    fn run(&mut self, case: &Case, trial: &Trial) -> Result<Tally, Mistake> {
        self.monitor.begin_case(self.test, case, trial.replaying_method());
        let runnable = &mut *self.test.workload.prepare(case, self.test.settings, trial)?;
        let (mut tally, mut novelty) = (Tally::default(), Novelty::new(trial.stale_after));
        let (first, name) = (self.begin_trial(case, trial), name_of(case));
        let centred =
            trial.schedule.as_ref().filter(|_| trial.executions > 1).and_then(Schedule::centred);
        for index in 0..trial.executions {
            let plan = match (index, &centred, first.policy) {
                (0, ..) => first,
                (1 | 2, Some(centred), Policy::Replay(_)) => {
                    Plan { policy: Policy::Replay(centred), ..first }
                }
                _ => later_plan(first, trial, index),
            };
            self.monitor.begin_execution(plan.seed);
            match self.execute_until_sure(runnable, &plan)? {
                Judgement::Passed => tally.executions += 1,
                Judgement::Undecided => tally.undecided += 1,
                judgement @ (Judgement::Suspected(kind) | Judgement::Failed(kind)) => {
                    let is_proved = judgement == Judgement::Failed(kind);
                    *if is_proved { &mut tally.executions } else { &mut tally.undecided } += 1;
                    let was_cut_short = kind == FailureKind::Timeout && interrupt::has_come();
                    if trial.wants(kind) && !was_cut_short {
                        let record = self.record(runnable, case, trial, kind)?;
                        let (method, seed) = (trial.replaying_method(), plan.seed);
                        let schedule = (method == Method::Scheduled)
                            .then(|| self.last.outcome.schedule.clone());
                        let (clock_origin, is_reordered) =
                            (trial.clock_origin, self.last.outcome.premises.reordered_tasks);
                        tally.fault = Some(Fault {
                            kind,
                            is_proved,
                            method,
                            seed,
                            schedule,
                            clock_origin,
                            is_reordered,
                            record,
                        });
                    }
                }
            }
            let behaviour = blend(self.last.outcome.fingerprint, self.last.results);
            self.count(&mut tally, trial, mix(name, behaviour));
            let is_over =
                tally.fault.is_some() || tally.completeness.is_some() || tally.halt.is_some();
            if is_over
                || novelty.is_exhausted_by(behaviour)
                || (trial.stops_when_costly && runnable.is_costly())
                || trial.deadline.is_some_and(|deadline| Instant::now() >= deadline)
            {
                break;
            }
        }
        if trial.detail == Detail::Steps && trial.wanted.is_none() && tally.fault.is_none() {
            let trace = tally.trace.insert(Record::default());
            evidence::add_steps(trace, &self.last.outcome, self.scheduled.get());
        }
        let experience =
            self.test.settings.fresh_process.then(|| self.scheduled.get().experience());
        Ok(Tally { coverage: runnable.coverage(), experience, ..tally })
    }
}

fn name_of(case: &Case) -> u64 {
    case.numbers.iter().copied().fold(0, mix)
}

fn later_plan<'a>(first: Plan<'a>, trial: &Trial, index: u64) -> Plan<'a> {
    let seed = short_seed(trial.seed, index);
    match first.policy {
        Policy::Exhaustive => first,
        Policy::Replay(_) => Plan { seed, policy: Policy::Random(trial.scheduler), ..first },
        _ => Plan { seed, ..first },
    }
}

impl<'a> LocalRunner<'a> {
    /// `shared` is the block that a worker shares with its test.
    pub(crate) fn new(test: &'a SearchContext<'a>, shared: Option<StatusBlock<'static>>) -> Self {
        let monitor = Monitor::new(shared);
        let mut scheduled = Runtime::for_search();
        scheduled.exempt_from_races(&test.settings.exemptions);
        scheduled.watch_schedules(monitor.schedule_watcher());
        Self {
            test,
            monitor,
            scheduled: ShelvedWhenDropped(Some(scheduled)),
            stress: None,
            last: Execution::default(),
            distinct: DistinctCounter::default(),
            leaked: 0,
        }
    }

    /// Gives the plan of the first execution.
    fn begin_trial<'t>(&mut self, case: &Case, trial: &'t Trial) -> Plan<'t> {
        let (settings, record) = (self.test.settings, trial.detail == Detail::Steps);
        let plan = Plan {
            policy: match (trial.method, &trial.schedule) {
                (Method::Stress, _) => Policy::Parallel,
                (Method::Exhaustive, _) => Policy::Exhaustive,
                (Method::Scheduled, Some(schedule)) => Policy::Replay(schedule),
                (Method::Scheduled | Method::Loom, _) => Policy::Random(trial.scheduler),
            },
            seed: trial.seed,
            allocation_rate: settings.allocation_rate,
            // Whoever starts fresh processes does the learning for them.
            is_one_program: self.test.outline.only_case.is_some() && !settings.fresh_process,
            program: self.test.outline.only_case.is_none().then(|| name_of(case)),
            waits_for_work: trial.waits_for_work,
            tries_weak_memory: trial.tries_weak_memory,
            clock_origin: trial.clock_origin,
            memory: settings.memory.unwrap_or_default(),
            timeout: trial.timeout,
            patience: if record { Patience::Confirming } else { trial.patience },
            // Ten thousand instructions take a few tenths of a second.
            tracing_allowance: match settings.engine {
                Some(Engine::Stress) => 10_000,
                // The scheduler can switch wherever such a pause would matter.
                _ if self.test.capabilities.atomics => 0,
                _ if case.is_narrow() => 10_000,
                _ => 1_000,
            },
            record,
            // In a fresh process, a deadlock always comes again.
            locates_waits: trial.detail == Detail::History && !settings.fresh_process,
            repeats_stuck: record
                && matches!(trial.wanted, Some(FailureKind::Deadlock | FailureKind::Livelock)),
            ..settings.plan()
        };
        trial.experience.iter().for_each(|it| self.scheduled.get().take_over(it));
        if trial.method == Method::Exhaustive {
            let (preemptions, real_time) =
                (settings.preemption_bound(), self.test.outline.judges_by_time);
            self.scheduled
                .get()
                .begin_search(Reach { preemptions, real_time, ..Reach::ALL }, &plan);
        }
        plan
    }

    /// Repeats an execution whose failure may be our own doing.
    fn execute_until_sure(
        &mut self,
        runnable: &mut dyn Runnable,
        plan: &Plan<'_>,
    ) -> Result<Judgement, Mistake> {
        let is_own_leak = |judgement, last: &Execution| {
            last.keeps_values && judgement == Judgement::Failed(FailureKind::Leak)
        };
        let mut judgement = self.execute(runnable, plan)?;
        // Calls that may wait for good are not given long, so they may only have been slow.
        let may_be_slow = matches!(judgement, Judgement::Failed(_) | Judgement::Suspected(_))
            && self.last.has_waiters
            && self.last.defect.is_none()
            && plan.patience == Patience::Full;
        if may_be_slow || is_own_leak(judgement, &self.last) {
            let schedule = self.last.outcome.schedule.clone();
            let mut again = *plan;
            if !matches!(plan.policy, Policy::Parallel) {
                again.policy = Policy::Replay(&schedule);
            }
            if may_be_slow {
                (again.patience, again.record) = (Patience::Confirming, true);
            }
            judgement = self.execute(runnable, &again)?;
        }
        Ok(if is_own_leak(judgement, &self.last) { Judgement::Passed } else { judgement })
    }

    fn execute(
        &mut self,
        runnable: &mut dyn Runnable,
        plan: &Plan<'_>,
    ) -> Result<Judgement, Mistake> {
        let runtime = match plan.policy {
            Policy::Parallel => {
                self.scheduled.get().release_kept_threads();
                self.stress.get_or_insert_with(|| Runtime::new(Carrier::Baton))
            }
            _ => self.scheduled.get(),
        };
        let last = &mut self.last;
        runnable.execute(runtime, plan, last);
        if let Some(kind) = last.defect.as_ref().map(Defect::kind) {
            return Ok(if last.counts(kind) { Judgement::Failed(kind) } else { Judgement::Passed });
        }
        if last.outcome.is_stale_unasked() {
            let may_be_lost = last.has_waiters && last.counts(FailureKind::LostWakeUp);
            return match may_be_lost {
                true => runnable.judge_wake_ups(self.scheduled.get()),
                false => Ok(Judgement::Passed),
            };
        }
        // Loom gave this one up half way.
        if last.end_of_loom == Some(Completeness::HiddenState) {
            return Ok(Judgement::Passed);
        }
        // A result that is proved wrong says more than the leak that may come with it.
        match (runnable.judge(self.scheduled.get())?, last.leak.clone()) {
            (Judgement::Passed | Judgement::Undecided | Judgement::Suspected(_), Some(leak)) => {
                last.defect = Some(Defect::Other(FailureKind::Leak, Problem::Leak(leak).into()));
                Ok(Judgement::Failed(FailureKind::Leak))
            }
            (judgement, _) => Ok(judgement),
        }
    }

    /// Adds the last execution to the tally, and moves a systematic search on.
    fn count(&mut self, tally: &mut Tally, trial: &Trial, behaviour: u64) {
        let outcome = &self.last.outcome;
        tally.add_points(&outcome.points);
        (tally.behaviour, tally.was_hurried) = (behaviour, outcome.was_hurried);
        if matches!(trial.method, Method::Scheduled | Method::Exhaustive) {
            tally.census.add(&Census::of(outcome, self.distinct.add(behaviour)));
        }
        // Stress would sleep in real time, perhaps past the timeout, and any timeout may fire there.
        tally.rules_out_stress |= outcome.virtual_time > LONG_SLEEP
            || (outcome.has_timed_waits && self.test.settings.timeouts == Timeouts::WhenIdle)
            || outcome.kept_threads > 0;
        tally.discoverers.extend(outcome.discoverer);
        tally.completeness = match trial.method {
            Method::Exhaustive => self.scheduled.get().advance_search(),
            _ => self.last.end_of_loom,
        };
        let leaked = outcome.kept_threads
            + self.scheduled.get().leaked_threads()
            + self.stress.as_ref().map_or(0, Runtime::leaked_threads);
        if self.monitor.should_stop() {
            tally.halt = Some(INTERRUPTED.to_owned());
        } else if self.test.settings.fresh_process {
            // They end with the process.
        } else if leaked >= MAX_LEAKED_THREADS {
            let remedy = match self.test.outline.operations.is_empty() {
                true => "have the test stop the threads that it starts",
                false => "free them with `unblock` or `cleanup`",
            };
            tally.halt = Some(format!(
                "the search ended early, since {MAX_LEAKED_THREADS} threads were left blocked or \
                 running; {remedy}"
            ));
        } else if leaked > std::mem::replace(&mut self.leaked, leaked) && are_descriptors_scarce() {
            let text = "the search ended early, since threads that were left hold most of the file descriptors";
            tally.halt = Some(text.to_owned());
        }
    }

    /// Describes the last execution, which failed.
    fn record(
        &mut self,
        runnable: &mut dyn Runnable,
        case: &Case,
        trial: &Trial,
        kind: FailureKind,
    ) -> Result<Record, Mistake> {
        if trial.detail == Detail::Verdict {
            return Ok(Record::default());
        }
        let mut record = self.test.workload.describe(case)?.record;
        // Reading debug information is slow, so steps that were not asked for are kept only where
        // they say what threads wait for.
        if trial.detail == Detail::Steps || kind.abandons_threads() {
            evidence::add_steps(&mut record, &self.last.outcome, self.scheduled.get());
        }
        if kind == FailureKind::Deadlock {
            record.waiting_tasks =
                evidence::waiting_tasks(&self.last.outcome, self.scheduled.get());
        }
        runnable.explain(self.scheduled.get(), &self.last, &mut record)?;
        evidence::complete(&mut record, &self.last, trial);
        Ok(record)
    }
}
