//! Plain closures.

use crate::counter::{atomic_add, racy_add};
use crate::{output_when_alone, panic_of};
use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::thread;
use std::time::Duration;
use threadcheck_lin::{Engine, FailureKind, explore, yield_point};

fn two_adds(add: fn(&AtomicU64, u64)) -> impl Fn() {
    move || {
        let counter = AtomicU64::new(0);
        thread::scope(|scope| {
            scope.spawn(|| add(&counter, 1));
            add(&counter, 1);
        });
        assert_eq!(counter.into_inner(), 2, "an update was lost");
    }
}

#[test]
fn a_failed_assertion_is_found_and_replayed() {
    let failure = explore(two_adds(racy_add)).seed(1).engine(Engine::Scheduled).expect_failure();
    assert_eq!(failure.kind(), FailureKind::Panic);
    assert!(failure.to_string().contains("an update was lost"), "{failure}");
    assert_eq!(
        explore(two_adds(racy_add)).replay(failure.token()).expect_failure().executions(),
        1
    );
    assert_eq!(explore(two_adds(atomic_add)).schedules(40).run().unwrap().executions(), 40);
}

#[test]
fn an_exploration_with_no_ending_still_checks() {
    let message = panic_of(|| {
        explore(two_adds(racy_add)).seed(1);
    });
    assert!(message.contains("an update was lost"), "{message}");
}

#[test]
fn a_deadlock_between_spawned_threads_is_found() {
    let both = |first: &Mutex<()>, second: &Mutex<()>| {
        let _first = first.lock();
        yield_point();
        drop(second.lock());
    };
    let test = explore(move || {
        let (left, right) = Default::default();
        thread::scope(|scope| {
            scope.spawn(|| both(&left, &right));
            scope.spawn(|| both(&right, &left));
        });
    });
    let failure = test.seed(1).engine(Engine::Scheduled).expect_failure();
    assert_eq!(failure.kind(), FailureKind::Deadlock);
    assert!(failure.to_string().contains("second.lock()"), "{failure}");
}

/// The steps that std takes to start a thread depend on the other threads of the process, so the
/// schedule is exact only in a process of its own.
#[test]
fn a_race_after_many_steps_is_found_traced_and_replayed() {
    if output_when_alone().is_some() {
        return;
    }
    let test = |add| {
        let work = || (0..10_000).for_each(|number| drop(black_box(Box::new(number))));
        let late_race = move || {
            thread::scope(|scope| _ = [scope.spawn(work), scope.spawn(work)]);
            two_adds(add)();
        };
        explore(late_race).seed(1).engine(Engine::Scheduled).shrink_time(Duration::MAX)
    };
    let failure = test(racy_add).schedules(200).expect_failure();
    let report = failure.to_string();
    assert!(report.contains("with 1 preemption") && report.contains("counter.rs:9"), "{report}");
    assert_eq!(test(racy_add).replay(failure.token()).expect_failure().executions(), 1);
    test(atomic_add).schedules(20).check();
}
