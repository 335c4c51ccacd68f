//! Each kind of failure is found, and named.

use crate::Quick;
use crate::counter::{atomic_add, counter, racy_add};
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;
use threadcheck_lin::{Engine, FailureKind, Scheduler, Test, yield_point};

#[test]
fn every_scheduler_finds_a_lost_update_and_passes_its_twin() {
    let walk = Scheduler::RandomWalk { switch_rate: 0.5 };
    for scheduler in [Scheduler::Mix, walk, Scheduler::Pct { depth: 2 }, Scheduler::PartialOrder] {
        let failure = counter(racy_add).scheduler(scheduler).quick().expect_failure();
        assert_eq!(failure.kind(), FailureKind::NotLinearizable, "{scheduler:?}");
        counter(atomic_add).scheduler(scheduler).quick().scenarios(20).check();
    }
}

#[test]
fn stress_passes_a_correct_counter() {
    let report = counter(atomic_add).engine(Engine::Stress).scenarios(10).schedules(20).run();
    assert_eq!(report.unwrap().executions(), 200);
}

/// In a plain build this takes luck and a second core: it is nearly always found within a second,
/// and gets a minute.
#[test]
fn auto_finds_a_load_then_store_that_does_not_allocate() {
    if std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1) {
        let test = counter(|counter, amount| counter.store(counter.load(SeqCst) + amount, SeqCst));
        let failure =
            test.seed(1).time(Duration::from_secs(60)).shrink_time(Duration::from_secs(1));
        assert_eq!(failure.expect_failure().kind(), FailureKind::NotLinearizable);
    }
}

fn two_locks(second_order: [usize; 2]) -> Test<[Mutex<()>; 2]> {
    let both = |locks: &[Mutex<()>; 2], [first, second]: [usize; 2]| {
        let _first = locks[first].lock();
        yield_point();
        drop(locks[second].lock());
    };
    Test::new(<[Mutex<()>; 2]>::default)
        .op("transfer", move |locks| both(locks, [0, 1]))
        .op("audit", move |locks| both(locks, second_order))
        .quick()
}

#[test]
fn locks_taken_in_two_orders_deadlock() {
    let failure = two_locks([1, 0]).expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::Deadlock, 2), "{failure}");
    two_locks([0, 1]).check();
}

#[test]
fn a_panic_fails_with_its_message_and_place() {
    let failure = Test::new(AtomicBool::default)
        .op("enter", |busy| {
            assert!(!busy.swap(true, SeqCst), "two threads inside");
            yield_point();
            busy.store(false, SeqCst);
        })
        .quick()
        .expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::Panic, 2));
    let report = failure.to_string();
    assert!(report.contains("two threads inside") && report.contains("finding.rs"), "{report}");
}

#[test]
fn a_panic_can_be_a_result() {
    let test = || {
        Test::new(AtomicU64::default).op("third_fails", |n| assert!(n.fetch_add(1, SeqCst) != 2))
    };
    assert_eq!(test().quick().expect_failure().kind(), FailureKind::Panic);
    test().may_panic().quick().check();
    test().panics_as_results().quick().check();
}

#[test]
fn a_panic_in_the_constructor_is_a_failure() {
    let test = Test::new(|| -> u8 { panic!("no memory") }).op("get", |value| *value);
    let failure = test.quick().expect_failure();
    assert_eq!(failure.kind(), FailureKind::Panic);
    assert!(failure.to_string().contains("no memory"));
}

#[cfg(unix)]
#[test]
fn a_call_that_waits_unseen_for_ever_times_out() {
    let failure = Test::new(|| ())
        // SAFETY: it has no preconditions.
        .op("pause", |()| unsafe { libc::pause() })
        .op("idle", |()| ())
        .timeout(Duration::from_millis(150))
        .quick()
        .expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::Timeout, 1), "{failure}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_from_a_pipe_that_nobody_writes_to_is_a_deadlock() {
    let failure = Test::new(|| std::io::pipe().unwrap())
        .op("read", |(reader, _)| std::io::Read::read(&mut &*reader, &mut [0]).is_ok())
        .op("idle", |_| ())
        .quick()
        .expect_failure();
    assert_eq!((failure.kind(), failure.operations()), (FailureKind::Deadlock, 1), "{failure}");
}

#[test]
fn crash_only_ignores_results() {
    counter(racy_add).crash_only().quick().check();
}

#[test]
fn counting_goes_on_after_failures() {
    let count = |add| {
        let test = counter(add).threads(2).parallel_calls(2..=8).allocation_rate(1.0).schedules(3);
        test.quick().count_failures()
    };
    let (racy, atomic) = (count(racy_add), count(atomic_add));
    assert_eq!((racy.scenarios(), atomic.scenarios(), atomic.executions()), (60, 60, 180));
    assert!((5..60).contains(&racy.failing_scenarios()), "{racy}");
    assert_eq!(atomic.failing_scenarios(), 0);
}
