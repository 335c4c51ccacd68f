//! A use of another thread's stack, in a frame that has returned.
#![cfg(threadcheck)]

use crate::prose;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::SeqCst};
use std::thread;
use threadcheck_lin::{Exploration, FailureKind, explore};

/// A latch on the waiter's stack. The waiter may leave as soon as it is set.
#[derive(Default)]
struct Latch {
    is_set: AtomicBool,
    is_urgent: AtomicBool,
}

#[inline(never)]
fn wait(posted: &AtomicPtr<Latch>) {
    // The padding keeps the frames of later calls off the latch.
    let mut frame = std::hint::black_box([(); 8_192].map(|()| Latch::default()));
    posted.store(&raw mut frame[0], SeqCst);
    while !frame[0].is_set.load(SeqCst) {
        thread::yield_now();
    }
}

fn signal(reads_after_setting: bool) -> Exploration {
    let body = move || {
        let posted = Arc::new(AtomicPtr::<Latch>::default());
        let theirs = Arc::clone(&posted);
        let setter = thread::spawn(move || {
            while theirs.load(SeqCst).is_null() {
                thread::yield_now();
            }
            // SAFETY: the latch lives until it is set. After that, the stack is at least still mapped.
            let latch = unsafe { &*theirs.load(SeqCst) };
            latch.is_urgent.load(SeqCst);
            latch.is_set.store(true, SeqCst);
            if reads_after_setting {
                latch.is_urgent.load(SeqCst);
            }
        });
        wait(&posted);
        setter.join().unwrap();
    };
    explore(body).seed(1).schedules(200)
}

/// It shows in about one execution of five.
#[test]
fn it_is_a_use_after_free_with_its_line() {
    let failure = signal(true).expect_failure();
    assert_eq!(failure.kind(), FailureKind::UseAfterFree);
    for text in ["another thread's stack at", "dead_frames.rs:", "had already returned"] {
        assert!(prose(&failure).contains(text), "{failure}");
    }
    assert_eq!(signal(true).replay(failure.token()).expect_failure().executions(), 1);
}

#[test]
fn a_frame_that_is_alive_may_be_used() {
    signal(false).check();
}
