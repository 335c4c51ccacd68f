//! Searches that give each execution a fresh process.

use crate::faulty::{self, counter, room};
use crate::subject::assert_mentions;
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};
use threadcheck_lin::{Engine, Failure, FailureKind, Test, explore, yield_point};

/// Whether two threads have both found that it was for them to set something up.
fn is_set_up_twice(is_ready: &AtomicBool) -> bool {
    let set_up = || {
        let is_first = !is_ready.load(SeqCst);
        yield_point();
        is_ready.store(true, SeqCst);
        is_first
    };
    thread::scope(|scope| {
        let other = scope.spawn(set_up);
        set_up() & other.join().unwrap()
    })
}

fn race_on_first_use() {
    static IS_READY: AtomicBool = AtomicBool::new(false);
    assert!(!is_set_up_twice(&IS_READY), "it was set up twice");
}

#[test]
fn a_race_on_the_first_use_of_a_static_is_found_and_replays_at_once() {
    let test = || explore(race_on_first_use).fresh_process(true);
    let failure = test().seed(1).schedules(500).expect_failure();
    let again = test().replay(failure.token()).expect_failure();
    assert_eq!((again.kind(), again.executions()), (FailureKind::Panic, 1));
    assert_mentions(&again.to_string(), &["it was set up twice"]);
    assert!(!again.to_string().contains("departed"), "{again}");
}

#[test]
fn statics_and_temporary_files_start_afresh() {
    static USES: AtomicU32 = AtomicU32::new(0);
    let body = || {
        assert_eq!(USES.fetch_add(1, SeqCst), 0);
        assert_eq!(fs::read_dir(env::temp_dir()).unwrap().count(), 0);
        fs::write(env::temp_dir().join("litter"), "").unwrap();
        is_set_up_twice(&AtomicBool::default());
    };
    let report = explore(body).fresh_process(true).seed(1).schedules(30).run().unwrap();
    assert!(report.executions() == 30 && report.distinct_schedules() > 1, "{report}");
    assert_eq!(USES.load(SeqCst), 0);
}

#[test]
fn a_leaked_thread_ends_with_its_execution() {
    static LEAKED: AtomicU32 = AtomicU32::new(0);
    let body = || {
        thread::spawn(|| {
            assert_eq!(LEAKED.fetch_add(1, SeqCst), 0);
            loop {
                thread::sleep(Duration::from_secs(1));
            }
        });
        is_set_up_twice(&AtomicBool::default());
    };
    let report = explore(body).fresh_process(true).seed(1).schedules(30).run().unwrap();
    assert_eq!(report.executions(), 30);
}

#[test]
fn a_replay_sees_the_same_addresses_clocks_and_hash_order() {
    let body = || {
        let local = 0;
        let on_own_stack = move || (&raw const local).addr();
        let other = thread::spawn(on_own_stack);
        let is_twice = is_set_up_twice(&AtomicBool::default());
        let places = (&raw const *Box::new(0), on_own_stack(), other.join());
        // Only a fork keeps the addresses.
        let places = threadcheck_process::CAN_FORK.then_some(places);
        let (clocks, order) = ((Instant::now(), SystemTime::now()), HashSet::<u8>::from_iter(0..8));
        assert!(!is_twice, "seen: {places:?} {clocks:?} {order:?}");
    };
    let failure = explore(body).fresh_process(true).seed(1).schedules(500).expect_failure();
    let seen = |failure: &Failure| {
        failure.to_string().split("seen: ").nth(1).unwrap().split('}').take(3).collect::<String>()
    };
    for _ in 0..10 {
        let again = explore(body).fresh_process(true).replay(failure.token()).expect_failure();
        assert_eq!(seen(&again), seen(&failure));
    }
}

#[test]
fn a_scenario_is_shrunk_and_replays_at_once() {
    for (test, kind) in [
        ((|| counter(false)) as fn() -> _, FailureKind::NotLinearizable),
        (|| counter(true).op("abort", |_| faulty::abort()), FailureKind::Crash),
    ] {
        let test = || test().fresh_process(true).shrink_time(Duration::from_secs(600));
        let failure = test().seed(1).scenarios(50).schedules(20).expect_failure();
        assert!(failure.kind() == kind && failure.operations() <= 2, "{failure}");
        let again = test().replay(failure.token()).expect_failure();
        assert_eq!((again.kind(), again.executions()), (kind, 1));
    }
}

#[test]
fn a_crash_that_takes_a_preemption_replays_at_once() {
    let test = || room(faulty::segfault).fresh_process(true).shrink_time(Duration::ZERO);
    let failure = test().seed(1).scenarios(50).schedules(20).expect_failure();
    let again = test().replay(failure.token()).expect_failure();
    assert_eq!((again.kind(), again.executions()), (FailureKind::Crash, 1));
    assert_mentions(&again.to_string(), &[faulty::SEGFAULT]);
}

#[test]
fn a_sound_structure_passes_with_the_default_engine() {
    let test = Test::new(AtomicU32::default).op("increment", |it| it.fetch_add(1, SeqCst));
    let report = test.fresh_process(true).seed(1).scenarios(4).schedules(5).run().unwrap();
    assert_eq!(report.scenarios(), 4);
}

#[test]
fn an_earlier_search_leaves_nothing_in_a_fresh_process() {
    static USES: AtomicU32 = AtomicU32::new(0);
    explore(|| _ = USES.fetch_add(1, SeqCst)).seed(1).schedules(3).check();
    assert_eq!(counter(false).seed(1).expect_failure().operations(), 2);
    let look = || assert_eq!(USES.load(SeqCst), 0);
    explore(look).fresh_process(true).seed(1).schedules(3).check();
}

#[test]
#[should_panic(expected = "`fresh_process` does not work with `Engine::Exhaustive")]
fn an_exhaustive_search_is_a_mistake() {
    counter(true).engine(Engine::Exhaustive).fresh_process(true).check();
}

#[test]
#[should_panic(expected = "`fresh_process` needs isolation")]
fn refusing_isolation_is_a_mistake() {
    counter(true).isolate(false).fresh_process(true).check();
}
