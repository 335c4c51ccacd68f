//! Running one case under many schedules: the step that searching, shrinking and replay share.
//!
//! Only plain data crosses this boundary, so another process can stand behind it.

use crate::case::Case;
use crate::execution::FailureKind;
use crate::mistake::Mistake;
use crate::settings::{Method, Settings};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};
use threadcheck_runtime::{
    ClockOrigin, Completeness, Experience, Outcome, Patience, PointCounts, RandomStrategy, Schedule,
};
use threadcheck_trace::Record;

/// An operation with more kinds of result than this has the others counted as values.
const MAX_KINDS: usize = 32;

/// Why a search ended early, after Ctrl+C.
pub(crate) const INTERRUPTED: &str = "the search was interrupted";

/// Why a whole test is not searched.
pub(crate) const TOO_SLOW: &str = "not one execution finished in the time";
pub(crate) const HAS_OWN_SEARCH: &str = "the test makes a search of its own";

/// Where executions run.
pub(crate) trait Runner {
    /// Executes and judges the case until an execution fails, or the trial is over.
    fn run(&mut self, case: &Case, trial: &Trial) -> Result<Tally, Mistake>;
}

/// How much to find out about a failure.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Detail {
    /// Only that there is one.
    Verdict,
    /// Its history, and why that is wrong.
    History,
    /// Every step too, which makes all executions slow.
    Steps,
}

/// The schedules to try a case under.
#[derive(Clone, Debug)]
pub struct Trial {
    pub(crate) method: Method,
    pub(crate) scheduler: RandomStrategy,
    /// The seed of the first execution, from which those of the others follow.
    pub(crate) seed: u64,
    /// What the first execution follows, instead of the scheduler.
    pub schedule: Option<Schedule>,
    /// The most executions.
    pub executions: u64,
    /// Ends the trial once at least so many executions in a row have shown nothing new.
    pub stale_after: Option<u64>,
    /// Ends the trial once the case has become costly to judge.
    pub(crate) stops_when_costly: bool,
    /// No execution but the first starts after this.
    pub(crate) deadline: Option<Instant>,
    /// The real time that one phase of an execution may take.
    pub timeout: Duration,
    /// How sure to be of a failure.
    pub patience: Patience,
    pub(crate) detail: Detail,
    /// Passes over failures that are not like this.
    pub(crate) wanted: Option<FailureKind>,
    /// See [`Plan::waits_for_work`](threadcheck_runtime::Plan::waits_for_work).
    pub(crate) waits_for_work: bool,
    /// See [`Plan::tries_weak_memory`](threadcheck_runtime::Plan::tries_weak_memory).
    pub(crate) tries_weak_memory: bool,
    /// For a fresh process: what its clocks start at, and what earlier ones have learnt.
    pub(crate) clock_origin: Option<ClockOrigin>,
    pub(crate) experience: Option<Experience>,
}

impl Trial {
    /// One execution.
    pub(crate) fn new(settings: &Settings, method: Method, seed: u64) -> Self {
        Self {
            method,
            scheduler: settings.scheduler,
            seed,
            schedule: None,
            executions: 1,
            stale_after: None,
            stops_when_costly: false,
            deadline: None,
            timeout: settings.timeout(),
            patience: Patience::Full,
            detail: Detail::History,
            wanted: None,
            waits_for_work: false,
            tries_weak_memory: false,
            clock_origin: None,
            experience: None,
        }
    }

    /// One execution that tries to repeat `fault`.
    pub(crate) fn for_fault(settings: &Settings, fault: &Fault) -> Self {
        Self::new(settings, fault.method, fault.seed).repeating(fault)
    }

    /// The same, with this trial's limits.
    pub(crate) fn repeating(&self, fault: &Fault) -> Self {
        let &Fault { method, seed, clock_origin, .. } = fault;
        let (schedule, wanted) = (fault.schedule.clone(), Some(fault.kind));
        let tries_weak_memory = schedule.as_ref().is_some_and(|it| it.variation.tries_weak_memory);
        Self {
            method,
            seed,
            clock_origin,
            schedule,
            wanted,
            tries_weak_memory,
            executions: 1,
            ..self.clone()
        }
    }

    pub(crate) fn wants(&self, kind: FailureKind) -> bool {
        // Shrinking may show that a wrong result needs no race.
        let needs_no_race = (FailureKind::NotLinearizable, FailureKind::ModelMismatch);
        self.wanted.is_none_or(|wanted| kind == wanted || (wanted, kind) == needs_no_race)
    }

    /// The method that repeats one of its executions.
    pub(crate) fn replaying_method(&self) -> Method {
        if self.method == Method::Exhaustive { Method::Scheduled } else { self.method }
    }
}

/// What came of a trial.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    /// The executions that were judged, the failing one included.
    pub(crate) executions: u64,
    /// Those that were too hard to judge.
    pub(crate) undecided: u64,
    pub(crate) coverage: Coverage,
    pub(crate) points: PointCounts,
    pub(crate) census: Census,
    /// Whether the case would not run as it should with real time, or without the threads that the
    /// scheduled engine keeps.
    pub(crate) rules_out_stress: bool,
    /// The labels of calls that reached new code.
    pub discoverers: Vec<u32>,
    /// What was covered, if the trial came to the end of a list of schedules.
    pub(crate) completeness: Option<Completeness>,
    pub(crate) fault: Option<Fault>,
    /// Why nothing more should be run, if that is so.
    pub(crate) halt: Option<String>,
    /// How long it stood still for other tests, or spent on making sure of a failure.
    pub(crate) waited: Duration,
    /// These are of the last execution: a hash that tells it from others, whether its clock was hurried,
    /// its steps if it passed and they were asked for, and what a fresh process had learnt by its end.
    pub(crate) behaviour: u64,
    pub(crate) was_hurried: bool,
    pub(crate) trace: Option<Record>,
    pub(crate) experience: Option<Experience>,
}

impl Tally {
    /// Whether the case was too large to judge, and showed nothing for it.
    pub fn was_in_vain(&self) -> bool {
        self.undecided > 0 && self.fault.is_none()
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.executions += other.executions;
        self.undecided += other.undecided;
        self.waited += other.waited;
        for (operation, kinds) in other.coverage.results.iter().enumerate() {
            kinds.iter().for_each(|(kind, &count)| self.coverage.count(operation, kind, count));
        }
        self.coverage.overlaps.extend(&other.coverage.overlaps);
        self.add_points(&other.points);
        self.census.add(&other.census);
        self.halt = self.halt.take().or_else(|| other.halt.clone());
    }

    pub(crate) fn add_points(&mut self, points: &PointCounts) {
        self.points.allocations += points.allocations;
        self.points.atomics += points.atomics;
        self.points.blocking += points.blocking;
        self.points.plain += points.plain;
        self.points.yields += points.yields;
    }
}

/// What scheduled executions have had under control, and what not.
#[derive(Clone, Debug, Default)]
pub(crate) struct Census {
    pub executions: u64,
    pub distinct: u64,
    /// The most in one execution.
    pub threads: u32,
    pub tasks: u32,
    /// These count the executions of which [`Outcome::participants`] says so.
    pub with_choice: u64,
    pub with_outside_thread: u64,
    pub with_outside_peer: u64,
    pub with_stall: u64,
    pub with_outgrown_model: u64,
    pub with_left_blocked: u64,
    pub with_left_deadlock: u64,
    pub with_race: u64,
    /// The executions that tried weak memory unasked, and those of them in which that could matter.
    pub tried_weak_memory: u64,
    pub with_stale_choice: u64,
    /// The failures in a fresh process that did not come again under the same schedule.
    pub unrepeated_failures: u64,
    /// Those are counted here instead if other tests ran beside them, and may be to blame.
    pub failures_beside_others: u64,
}

impl Census {
    /// That of one execution, which raises the count of distinct ones by so much.
    pub(crate) fn of(outcome: &Outcome, distinct: u64) -> Self {
        let it = &outcome.participants;
        Self {
            executions: 1,
            distinct,
            threads: it.threads,
            tasks: it.tasks,
            with_choice: it.had_choice.into(),
            with_outside_thread: it.has_outside_thread.into(),
            with_outside_peer: it.has_outside_peer.into(),
            with_stall: it.has_stalled.into(),
            with_outgrown_model: it.has_outgrown_model.into(),
            with_left_blocked: it.has_left_blocked.into(),
            with_left_deadlock: it.has_left_deadlock.into(),
            with_race: it.has_raced.into(),
            tried_weak_memory: outcome.schedule.variation.tries_weak_memory.into(),
            with_stale_choice: outcome.had_stale_choice.into(),
            ..Self::default()
        }
    }

    /// Whether what took part in so many executions matters. A brush with another test at a static lock
    /// does not.
    pub(crate) fn is_often(&self, count: u64) -> bool {
        const ONE_IN: u64 = 4;
        count > 0 && count >= self.executions / ONE_IN
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.executions += other.executions;
        self.distinct += other.distinct;
        (self.threads, self.tasks) = (self.threads.max(other.threads), self.tasks.max(other.tasks));
        self.with_choice += other.with_choice;
        self.with_outside_thread += other.with_outside_thread;
        self.with_outside_peer += other.with_outside_peer;
        self.with_stall += other.with_stall;
        self.unrepeated_failures += other.unrepeated_failures;
        self.failures_beside_others += other.failures_beside_others;
        self.with_outgrown_model += other.with_outgrown_model;
        self.with_left_blocked += other.with_left_blocked;
        self.with_left_deadlock += other.with_left_deadlock;
        self.with_race += other.with_race;
        self.tried_weak_memory += other.tried_weak_memory;
        self.with_stale_choice += other.with_stale_choice;
    }
}

/// An execution that failed.
#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub kind: FailureKind,
    /// If not, it is only suspected, and must not be reported.
    pub is_proved: bool,
    pub method: Method,
    pub seed: u64,
    /// Its decisions, if it has any.
    pub schedule: Option<Schedule>,
    /// What its clocks started at, if it was in a fresh process.
    pub clock_origin: Option<ClockOrigin>,
    /// Whether tasks were reordered in it that have only one thread to run on.
    pub is_reordered: bool,
    /// The problem, calls, explanation, steps and notes, as far as the trial asked for them.
    pub record: Record,
}

/// What executions have exercised. Operations are known by their place in the outline.
#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// For each operation, how often it gave each kind of result.
    pub(crate) results: Vec<BTreeMap<String, u64>>,
    /// Pairs whose calls overlapped, the lower first. It may leave out those that are known.
    pub overlaps: BTreeSet<(usize, usize)>,
}

impl Coverage {
    /// Counts results of one kind.
    pub fn count(&mut self, operation: usize, kind: &str, count: u64) {
        if self.results.len() <= operation {
            self.results.resize_with(operation + 1, BTreeMap::new);
        }
        let kinds = &mut self.results[operation];
        let kind = if kinds.len() < MAX_KINDS || kinds.contains_key(kind) { kind } else { "value" };
        *kinds.entry(kind.to_owned()).or_default() += count;
    }
}
