//! The operations of futex(2). Each test also runs on the kernel alone, to show that it asks the right thing.

use super::{fails, passes, program};
use libc::*;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;
use threadcheck_lin::FailureKind::Deadlock;

fn futex(word: &AtomicU32, command: c_int, counts: [u32; 2], other: &AtomicU32, last: u32) -> i64 {
    let command = command | FUTEX_PRIVATE_FLAG;
    // SAFETY: both words are alive, and no wait is given a time.
    match unsafe { syscall(SYS_futex, word, command, counts[0], counts[1] as usize, other, last) } {
        -1 => -i64::from(std::io::Error::last_os_error().raw_os_error().unwrap()),
        result => result,
    }
}

fn wake(word: &AtomicU32) -> i64 {
    futex(word, FUTEX_WAKE, [9, 0], word, 0)
}

/// Starts a thread that waits once, and returns when that is waiting.
fn waiter<'a>(
    scope: &'a Scope<'a, '_>,
    word: &'a AtomicU32,
    mask: u32,
) -> ScopedJoinHandle<'a, i64> {
    let count = || futex(word, FUTEX_CMP_REQUEUE, [0, 9], word, 0);
    let before = count();
    let thread = scope.spawn(move || futex(word, FUTEX_WAIT_BITSET, [0, 0], word, mask));
    while count() == before {
        thread::sleep(Duration::from_millis(1));
    }
    thread
}

fn holds(body: fn(&AtomicU32, &AtomicU32)) {
    let run = move || body(&AtomicU32::new(0), &AtomicU32::new(0));
    run();
    passes(program(run), 30);
}

#[test]
fn a_requeue_wakes_some_and_moves_others() {
    holds(|from, to| {
        thread::scope(|scope| {
            (0..4).for_each(|_| _ = waiter(scope, from, u32::MAX));
            assert_eq!(futex(from, FUTEX_CMP_REQUEUE, [1, 1], to, 5), -i64::from(EAGAIN));
            assert_eq!(futex(from, FUTEX_CMP_REQUEUE, [1, 1], to, 0), 2);
            assert_eq!(futex(from, FUTEX_REQUEUE, [0, 1], to, 5), 1);
            assert_eq!([wake(from), wake(to)], [1, 2]);
        })
    });
}

#[test]
fn a_wake_op_changes_a_word_and_wakes_there_if_that_compares() {
    holds(|first, second| {
        thread::scope(|scope| {
            _ = [first, second].map(|word| waiter(scope, word, u32::MAX));
            let add_if = |comparison| FUTEX_OP(FUTEX_OP_ADD, 1, comparison, -1) as u32;
            assert_eq!(futex(first, FUTEX_WAKE_OP, [1, 1], second, add_if(FUTEX_OP_CMP_LT)), 1);
            assert_eq!(futex(first, FUTEX_WAKE_OP, [1, 1], second, add_if(FUTEX_OP_CMP_GT)), 1);
            assert_eq!(second.load(SeqCst), 2);
        })
    });
}

#[test]
fn a_mask_chooses_its_waiters() {
    holds(|word, _| {
        thread::scope(|scope| {
            let [_, second] = [0b01, 0b10].map(|mask| waiter(scope, word, mask));
            let wake = |mask| futex(word, FUTEX_WAKE_BITSET, [9, 0], word, mask);
            assert_eq!([wake(0), wake(0b100), wake(0b110)], [-i64::from(EINVAL), 0, 1]);
            assert_eq!((second.join().unwrap(), wake(0b11)), (0, 1));
        })
    });
}

#[test]
fn a_lock_with_priority_inheritance_knows_its_owner() {
    holds(|lock, inside| {
        let visit = || {
            assert_eq!(futex(lock, FUTEX_LOCK_PI, [0, 0], lock, 0), 0);
            // SAFETY: it has no preconditions.
            assert_eq!(lock.load(SeqCst) & FUTEX_TID_MASK, unsafe { gettid() } as u32);
            assert_eq!(inside.fetch_add(1, SeqCst), 0);
            threadcheck_lin::yield_point();
            inside.store(0, SeqCst);
            assert_eq!(futex(lock, FUTEX_UNLOCK_PI, [0, 0], lock, 0), 0);
        };
        thread::scope(|scope| _ = (scope.spawn(visit), visit()));
    });
}

#[test]
fn a_store_alone_wakes_nobody() {
    let test = |wakes: bool| {
        program(move || {
            let word = AtomicU32::new(0);
            thread::scope(|scope| {
                waiter(scope, &word, u32::MAX);
                word.store(1, SeqCst);
                wakes.then(|| wake(&word));
            })
        })
    };
    fails(test(false), Deadlock, "deadlock");
    passes(test(true), 30);
}
