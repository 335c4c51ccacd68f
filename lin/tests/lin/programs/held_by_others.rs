//! Locks that the code under test shares with std's backtraces, or with another test.

use super::{fails, passes, program};
use std::backtrace::Backtrace;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Mutex, RwLock};
use std::thread;
use std::time::Duration;
use threadcheck_lin::FailureKind::Panic;
use threadcheck_lin::yield_point;

#[test]
fn a_failure_is_traced_although_the_code_makes_backtraces() {
    let test = |work: fn()| {
        program(move || {
            let count = AtomicU32::new(0);
            let add = || {
                let old = count.load(SeqCst);
                work();
                yield_point();
                count.store(old + 1, SeqCst);
            };
            thread::scope(|scope| _ = (scope.spawn(add), add()));
            assert_eq!(count.into_inner(), 2);
        })
        .shrink_time(Duration::ZERO)
    };
    let (capture, print) =
        (|| drop(Backtrace::force_capture()), || drop(Backtrace::force_capture().to_string()));
    if crate::output_when_alone().is_none() {
        // Only the first has debug information to read.
        print();
        for work in [capture, print] {
            let report = fails(test(work), Panic, "left: 1");
            assert!(
                report.split_once("Interleaving").unwrap().1.contains("held_by_others.rs:"),
                "{report}"
            );
        }
    }
}

#[test]
fn another_test_may_hold_a_static_lock_for_seconds() {
    static MUTEX: Mutex<()> = Mutex::new(());
    static RW_LOCK: RwLock<()> = RwLock::new(());
    let guards = (MUTEX.lock(), RW_LOCK.write());
    thread::scope(|scope| {
        for take in [|| drop(MUTEX.lock()), || drop(RW_LOCK.read())] {
            scope.spawn(move || passes(program(take).timeout(Duration::from_secs(600)), 3));
        }
        thread::sleep(Duration::from_millis(2_500));
        drop(guards);
    });
}
