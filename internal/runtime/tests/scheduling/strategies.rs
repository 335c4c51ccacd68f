use crate::rig::*;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use threadcheck_runtime::*;

/// Every order of three marks from each of two threads, by brute force.
fn all_orders() -> BTreeSet<Vec<usize>> {
    let orders = (0..64usize).filter(|bits| bits.count_ones() == 3);
    orders.map(|bits| (0..6).map(|mark| bits >> mark & 1).collect()).collect()
}

/// The rarest order has a chance above 1 in 200, so a fresh seed would miss with one under 1e-6.
#[test]
fn each_strategy_reaches_every_interleaving() {
    for policy in STRATEGIES {
        let mut rig = Rig::new(2);
        let mut seen = BTreeSet::new();
        for seed in 0..20_000 {
            let policy = match policy {
                Policy::Random(RandomStrategy::Pct { .. }) => {
                    Policy::Random(RandomStrategy::Pct { depth: 1 + seed as u32 % 6 })
                }
                other => other,
            };
            seen.insert(
                rig.finish(Plan { policy, ..seeded(seed) }, Log::default(), three_marks).marks(),
            );
        }
        assert_eq!(seen, all_orders(), "{policy:?}");
    }
}

#[test]
fn a_serial_execution_never_preempts() {
    let plan = Plan { policy: Policy::Serial, ..Plan::default() };
    assert_eq!(Rig::new(2).finish(plan, Log::default(), three_marks).marks(), [0, 0, 0, 1, 1, 1]);
}

#[test]
fn a_schedule_repeats_an_execution_in_another_runtime() {
    let body = |log: &Log, thread| {
        three_marks(log, thread);
        log.mark(10 + choose(3) as usize);
        drop(std::hint::black_box(Box::new(thread)));
        log.mark(thread);
    };
    let (mut first, mut second) = (Rig::new(3), Rig::on(Carrier::Baton, 3));
    let mut compared = BTreeSet::new();
    for seed in 0..200 {
        let marks = first.finish(seeded(seed), Log::default(), body).marks();
        let schedule = first.outcome().schedule.clone();
        let replay = Plan { policy: Policy::Replay(&schedule), record: seed < 10, ..seeded(seed) };
        let replayed = second.finish(replay, Log::default(), body).marks();
        if first.outcome().exact && second.outcome().exact {
            assert_eq!(replayed, marks, "seed {seed}");
            compared.insert(marks);
        }
    }
    assert!(compared.len() > 100, "only {} different executions were compared", compared.len());
}

#[test]
fn a_yielding_loop_lets_the_other_thread_run() {
    for policy in STRATEGIES.into_iter().chain([Policy::Serial]) {
        let mut rig = Rig::new(2);
        for seed in 0..20 {
            rig.finish(Plan { policy, ..seeded(seed) }, AtomicBool::new(false), |flag, thread| {
                flag.fetch_or(thread == 1, SeqCst);
                while !flag.load(SeqCst) {
                    yield_point();
                }
            });
        }
    }
}

#[test]
fn a_loop_that_nothing_ends_is_a_livelock() {
    let mut rig = Rig::new(2);
    let endless = |_: &(), _| loop {
        yield_point();
    };
    assert_eq!(rig.execute(hasty(0), (), endless).0, Ending::Livelock);
    assert_eq!(rig.runtime.leaked_threads(), 2);
    rig.finish(seeded(1), Log::default(), three_marks);
}

#[test]
fn a_signal_wakes_its_waiter_and_is_missed_without_a_notifier() {
    let body = |signal: &Signal, thread| if thread == 0 { signal.wait() } else { signal.notify() };
    let mut rig = Rig::new(2);
    for seed in 0..100 {
        rig.finish(seeded(seed), Signal::default(), body);
    }
    rig.threads = 1;
    assert_eq!(rig.execute(hasty(0), Signal::default(), body).0, Ending::Blocked);
}

#[test]
fn a_caught_panic_has_its_message_and_place() {
    let (panic, line) = (catch_panic(&mut || panic!("at {}", 7)).unwrap_err(), line!());
    assert_eq!(panic.message, "at 7");
    assert!(panic.location.unwrap().contains(&format!("strategies.rs:{line}:")));
}

#[test]
fn capabilities_match_the_build() {
    let found = capabilities(std::thread::panicking).unwrap();
    let (calls, atomics) = (threadcheck_platform::CATCHES_CALLS, cfg!(threadcheck));
    assert_eq!(found, Capabilities { allocations: calls, blocking: calls, atomics, ..found });
}
