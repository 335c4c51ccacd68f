//! What a test and its worker say to each other.
//!
//! The worker opens with `true` when it reaches its first search, and gets the results of the searches
//! to pass over, and what hooks can see. At the search that is wanted, it sends that search's identity. From then on it gets a
//! case and a trial, and answers with a tally or a mistake, again and again. A fresh process answers
//! once, and the next then opens.

use super::wire::{Wire, wire, wire_as};
use crate::case::Case;
use crate::execution::FailureKind;
use crate::mistake::Mistake;
use crate::report::{Failure, OperationCoverage, Report};
use crate::settings::Method;
use crate::token::schedule;
use crate::trial::{Census, Coverage, Detail, Fault, Tally, Trial};
use std::collections::{BTreeMap, BTreeSet};
use threadcheck_runtime::{
    Capabilities, Caveats, ClockOrigin, Completeness, Experience, FailedCheck, Goal, Lessons,
    MAX_THREADS, OutsideHelp, Patience, PointCounts, ProgramConflicts, Quotas, RandomStrategy,
    Schedule, Site, ThreadId,
};
use threadcheck_trace::{Record, log};

wire! {
    struct Case { numbers, calls, width, is_large }
    struct Trial {
        method, scheduler, seed, schedule, executions, stale_after, stops_when_costly, deadline, timeout,
        patience, detail, wanted, waits_for_work, tries_weak_memory, clock_origin, experience
    }
    struct Tally {
        executions, undecided, coverage, points, census, rules_out_stress, discoverers,
        completeness, fault, halt, waited, behaviour, was_hurried, trace, experience
    }
    struct Census {
        executions, distinct, threads, tasks, with_choice, with_outside_thread, with_outside_peer,
        with_stall, with_outgrown_model, with_left_blocked, with_left_deadlock, unrepeated_failures,
        failures_beside_others, with_race, tried_weak_memory, with_stale_choice
    }
    struct Coverage { results, overlaps }
    struct PointCounts { allocations, atomics, plain, blocking, yields }
    struct Caveats { loops, timeouts, false_starts, fresh_threads }
    struct Fault { kind, is_proved, method, seed, schedule, clock_origin, is_reordered, record }
    struct Failure { kind, calls, scenario, record, fails_anyway, needs_reordering, others }
    struct Capabilities { allocations, blocking, atomics, panic_count, failed_check }
    struct FailedCheck { index }
    struct ClockOrigin { monotonic, wall }
    struct Experience { lessons, outside_help, suspects }
    struct OutsideHelp { executions, expected_until, probes, has_had_peer, wakes_by_kept }
    struct Lessons {
        new_shares, last_arm, was_new, usual_picks, has_tasks, racy_sites, lock_sites, conflicts,
        executions, most_repeats
    }
    struct ProgramConflicts { program, executions, goals, quotas }
    struct Goal { held, rival, reads_from, is_seen, threads, passes, only_counts, is_in_task, tries }
    struct Quotas { sites, steps }
    struct OperationCoverage { name, results }
    struct Report {
        scenarios, executions, distinct_schedules, undecided, failing_scenarios, elapsed,
        is_exhaustive, operations, overlaps, census, summary, warnings
    }
}

wire! {
    enum Method { Scheduled, Stress, Exhaustive, Loom }
    enum Completeness { Complete(caveats), HiddenState, Uncontrolled, TooLong }
    enum Detail { Verdict, History, Steps }
    enum Patience { Full, Hasty, Confirming }
    enum FailureKind {
        NotLinearizable, ModelMismatch, Panic, Deadlock, LostWakeUp, Livelock, Timeout, Crash,
        MemoryLimit, Invariant, Leak, DoubleDrop, Obstruction, UseAfterFree, DataRace
    }
}

wire_as! {
    RandomStrategy as (u8, f64): |&scheduler| match scheduler {
        RandomStrategy::RandomWalk { switch_rate } => (0, switch_rate),
        RandomStrategy::Pct { depth } => (1, depth.into()),
        RandomStrategy::PartialOrder => (2, 0.0),
        _ => (3, 0.0),
    }, |(kind, number)| Some(match kind {
        0 => RandomStrategy::RandomWalk { switch_rate: number },
        1 => RandomStrategy::Pct { depth: number as u32 },
        2 => RandomStrategy::PartialOrder,
        _ => RandomStrategy::Mix,
    });
    Site as u64: |site| site.0, |number| Some(Site(number));
    ThreadId as usize: |thread| thread.index(), |index| (index < MAX_THREADS).then(|| ThreadId::new(index));
    Mistake as String: |mistake| mistake.0.clone(), |text| Some(Mistake(text));
    Schedule as Vec<u64>: |it| schedule::numbers(it).collect(), |numbers| schedule::read(&numbers);
    Record as Vec<u8>: log::write, |bytes| log::read(&bytes).ok();
    Box<Record> as Vec<u8>: |record| log::write(record), |bytes| log::read(&bytes).ok().map(Box::new);
    BTreeSet<(usize, usize)> as Vec<(usize, usize)>: |set| set.iter().copied().collect(),
        |pairs| Some(Self::from_iter(pairs));
    BTreeMap<String, u64> as Vec<(String, u64)>: |map| map.clone().into_iter().collect(),
        |pairs| Some(Self::from_iter(pairs));
}
