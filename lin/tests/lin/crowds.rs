//! Programs in which one thread must see many others half done.
//!
//! A search needs about 10 executions, and one in ten over 50. So the chance to miss is below 1e-5.
#![cfg(threadcheck)]

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use threadcheck_lin::{Exploration, FailureKind, explore};

fn among_forty(worker: impl Fn() + Sync, observer: impl Fn() + Sync) {
    std::thread::scope(|scope| {
        (0..40).for_each(|_| _ = scope.spawn(&worker));
        scope.spawn(&observer);
    });
}

fn search(body: fn()) -> Exploration {
    explore(body).seed(1).schedules(1_000).shrink_time(Duration::ZERO)
}

fn flags(set_first: usize) {
    let flags @ [is_announced, is_ready] = &[false; 2].map(AtomicBool::new);
    let set = || {
        flags[set_first].store(true, SeqCst);
        flags[1 - set_first].store(true, SeqCst);
    };
    among_forty(set, || assert!(!is_announced.load(SeqCst) || is_ready.load(SeqCst)));
}

fn stages(set_first: usize) {
    let stages @ [is_announced, is_ready] = &[false; 2].map(Mutex::new);
    let set = || {
        *stages[set_first].lock().unwrap() = true;
        *stages[1 - set_first].lock().unwrap() = true;
    };
    among_forty(set, || {
        let is_announced = *is_announced.lock().unwrap();
        assert!(!is_announced || *is_ready.lock().unwrap());
    });
}

#[test]
fn every_worker_is_held_between_two_stores() {
    assert_eq!(search(|| flags(0)).expect_failure().kind(), FailureKind::Panic);
    search(|| flags(1)).schedules(60).check();
}

#[test]
fn every_worker_is_held_between_two_locks() {
    assert_eq!(search(|| stages(0)).expect_failure().kind(), FailureKind::Panic);
    search(|| stages(1)).schedules(60).check();
}
