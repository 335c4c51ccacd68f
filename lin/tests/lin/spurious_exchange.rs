//! Under weak memory, `compare_exchange_weak` fails for no reason, in an unoptimised build.
#![cfg(all(threadcheck, debug_assertions))]

use crate::{Quick, prose};
use std::collections::BTreeSet;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::*;
use std::sync::{Arc, Mutex};
use threadcheck_lin::{Engine, Memory, Test, explore};

/// How often it failed, in each execution.
fn failures(memory: Memory, exchange: fn() -> usize) -> BTreeSet<usize> {
    let counts = Arc::new(Mutex::new(BTreeSet::new()));
    let sink = Arc::clone(&counts);
    let body = move || {
        let count = exchange();
        sink.lock().unwrap().insert(count);
    };
    explore(body).memory(memory).engine(Engine::Exhaustive).schedules(100).check();
    counts.lock().unwrap().clone()
}

macro_rules! retried {
    ($atomic:ty, $method:ident, $old:expr, $new:expr) => {
        || {
            let (atomic, mut failures) = (<$atomic>::new($old), 0);
            while let Err(found) = atomic.$method($old, $new, SeqCst, SeqCst) {
                assert_eq!((found, atomic.load(SeqCst)), ($old, $old));
                failures += 1;
            }
            assert_eq!(atomic.load(SeqCst), $new);
            failures
        }
    };
}

#[test]
fn it_fails_at_most_once_in_a_call_and_changes_nothing() {
    use std::ptr::{dangling_mut, null_mut};
    let exchanges: [fn() -> usize; 5] = [
        retried!(AtomicBool, compare_exchange_weak, false, true),
        retried!(AtomicI16, compare_exchange_weak, -1, 2),
        retried!(AtomicU32, compare_exchange_weak, 7, 8),
        retried!(AtomicU64, compare_exchange_weak, u64::MAX, 0),
        retried!(AtomicPtr<u8>, compare_exchange_weak, null_mut(), dangling_mut()),
    ];
    exchanges.iter().for_each(|&it| assert_eq!(failures(Memory::Weak, it), [0, 1].into()));
}

#[test]
fn only_a_weak_exchange_does_and_only_under_weak_memory() {
    assert_eq!(failures(Memory::Weak, retried!(AtomicU32, compare_exchange, 7, 8)), [0].into());
    let weak = retried!(AtomicU32, compare_exchange_weak, 7, 8);
    assert_eq!(failures(Memory::Races, weak), [0].into());
}

#[test]
fn the_report_says_so_and_replays() {
    let claim = |it: &AtomicBool| it.compare_exchange_weak(false, true, SeqCst, SeqCst).is_ok();
    let test = || Test::new(AtomicBool::default).op("claim", claim).memory(Memory::Weak).quick();
    let failure = test().expect_failure();
    for text in ["fails spuriously", "even with no other thread about", "spurious_exchange.rs:"] {
        assert!(prose(&failure).contains(text), "{failure}");
    }
    assert_eq!(test().replay(failure.token()).expect_failure().executions(), 1);
}
