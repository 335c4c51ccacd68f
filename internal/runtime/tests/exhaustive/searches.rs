//! What holds in every build.

use crate::rig::{Log, Rig};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use threadcheck_runtime::{Completeness, OwnCode, Reach, choose, yield_point};

fn three_marks(log: &Log, thread: usize) {
    log.write(thread, 0);
    yield_point();
    log.write(thread, 0);
    yield_point();
    log.write(thread, 0);
}

#[test]
fn unreduced_search_runs_every_order_within_the_bound() {
    let mut rig = Rig::new(2);
    // Of the 20 ways to merge two runs of three, so many have at most 0, 1 and 2 preemptions.
    for (preemptions, orders) in [(Some(0), 2), (Some(1), 6), (Some(2), 14), (None, 20)] {
        rig.reach = Reach { preemptions, reduces: false, ..Reach::ALL };
        assert_eq!(rig.survey(Log::default, three_marks, Log::entries).sound().len(), orders);
    }
}

#[test]
fn every_value_of_every_choice_is_tried() {
    let body = |log: &Log, thread| {
        let first = choose(3);
        log.write(thread, if first == 1 { 10 + choose(2) } else { first }.into());
    };
    assert_eq!(
        Rig::new(1).survey(Log::default, body, Log::by_thread).sound(),
        [[0], [2], [10], [11]]
    );
    assert_eq!(Rig::new(2).survey(Log::default, body, Log::by_thread).sound().len(), 16);
    // The first schedule runs twice.
    assert_eq!(Rig::new(1).survey(Log::default, body, Log::by_thread).executions, 4 + 1);
}

/// Takes one more step if `is_longer` says so of the number of earlier calls.
fn path_by_count(is_longer: fn(u64) -> bool) -> Completeness {
    let calls = AtomicU64::new(0);
    let body = move |_: &(), thread| {
        let outside = OwnCode::enter();
        let is_longer = thread == 0 && is_longer(calls.fetch_add(1, SeqCst));
        drop(outside);
        if is_longer {
            yield_point();
        }
    };
    Rig::new(2).survey(|| (), body, |()| ()).coverage
}

#[test]
fn hidden_state_voids_the_search() {
    assert_eq!(path_by_count(|calls| calls % 2 == 0), Completeness::HiddenState);
}

#[test]
fn state_that_settles_is_a_false_start() {
    let Completeness::Complete(reservations) = path_by_count(|calls| calls == 0) else { panic!() };
    assert_eq!(reservations.false_starts, 1);
}

#[test]
fn thread_locals_that_change_paths_get_fresh_threads() {
    thread_local!(static IS_ODD: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
    let body = |_: &(), _| {
        if IS_ODD.replace(!IS_ODD.get()) {
            yield_point();
        }
    };
    let coverage = Rig::new(2).survey(|| (), body, |()| ()).coverage;
    assert!(matches!(coverage, Completeness::Complete(reservations) if reservations.fresh_threads));
}

#[test]
#[cfg(any(target_env = "gnu", windows, target_os = "macos"))]
fn a_loop_that_yields_is_finite() {
    let body = |turn: &AtomicU64, thread| {
        while turn.load(SeqCst) != 2 - thread as u64 {
            std::thread::yield_now();
        }
        turn.fetch_add(1, SeqCst);
    };
    assert_eq!(Rig::new(3).survey(AtomicU64::default, body, |turn| turn.load(SeqCst)).sound(), [3]);
}
