//! Tests of structures that go wrong in a chosen way.

use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use threadcheck_lin::{Engine, Test, yield_point};

/// A room for one, in which `fault` happens when two threads meet. It takes two calls of `enter` and one preemption.
pub(crate) fn room(fault: fn()) -> Test<AtomicBool> {
    let enter = move |taken: &AtomicBool| {
        if taken.swap(true, SeqCst) {
            fault();
        }
        yield_point();
        taken.store(false, SeqCst);
    };
    Test::new(AtomicBool::default)
        .op("enter", enter)
        .op_with("look", 0..9_u8, |_, at| at)
        .engine(Engine::Scheduled)
}

/// A counter that loses updates, unless it is mended.
pub(crate) fn counter(is_mended: bool) -> Test<AtomicU32> {
    let increment = move |count: &AtomicU32| {
        if is_mended {
            return count.fetch_add(1, SeqCst);
        }
        let old = count.load(SeqCst);
        yield_point();
        count.store(old + 1, SeqCst);
        old
    };
    Test::new(AtomicU32::default).op("increment", increment).engine(Engine::Scheduled)
}

/// What a report calls the next two.
pub(crate) const SEGFAULT: &str = if cfg!(windows) { "an access violation" } else { "SIGSEGV" };
pub(crate) const ABORT: &str = if cfg!(windows) { "an abort" } else { "SIGABRT" };

pub(crate) fn segfault() {
    // SAFETY: not sound, on purpose. The first page is never mapped.
    unsafe { std::ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
}

pub(crate) fn abort() {
    std::process::abort()
}

pub(crate) fn exit_quietly() {
    std::process::exit(0)
}

pub(crate) fn overflow_stack() {
    let frame = black_box([0_u8; 1024]);
    if black_box(true) {
        overflow_stack();
    }
    black_box(&frame);
}

pub(crate) fn panic_twice() {
    struct Bomb;

    impl Drop for Bomb {
        fn drop(&mut self) {
            panic!("the second panic");
        }
    }

    let _bomb = Bomb;
    panic!("the first panic");
}

/// It has no point, even in an instrumented build.
pub(crate) fn loop_for_ever() {
    loop {
        std::hint::spin_loop();
    }
}
