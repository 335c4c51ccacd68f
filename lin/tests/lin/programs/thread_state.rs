//! What the kernel and the processor keep for each thread, although threads share a carrier.

use super::{passes, program};
use std::hint::black_box;
use std::thread;
use threadcheck_lin::yield_point;

/// `change` sets a state of the thread if it is given one, and says whether that was set before.
fn is_each_threads_own(change: fn(Option<bool>) -> bool) {
    let visit = move || {
        assert!(!change(Some(true)));
        yield_point();
        assert!(thread::spawn(move || change(None)).join().unwrap(), "a child inherits it");
        assert!(change(Some(false)));
        yield_point();
        assert!(!thread::spawn(move || change(Some(true))).join().unwrap());
    };
    passes(program(move || thread::scope(|scope| _ = (scope.spawn(visit), visit()))), 60);
}

#[test]
fn the_mask_of_signals() {
    // SAFETY: the sets are valid.
    is_each_threads_own(|blocks| unsafe {
        let (mut set, mut old) = std::mem::zeroed();
        blocks.map(|_| libc::sigaddset(&mut set, libc::SIGUSR2));
        let how = if blocks == Some(false) { libc::SIG_UNBLOCK } else { libc::SIG_BLOCK };
        libc::pthread_sigmask(how, &set, &mut old);
        libc::sigismember(&old, libc::SIGUSR2) == 1
    });
}

#[test]
fn the_rounding_mode() {
    const UPWARD: i32 = 0x800;
    unsafe extern "C" {
        safe fn fegetround() -> i32;
        fn fesetround(mode: i32) -> i32;
    }
    is_each_threads_own(|rounds_up| {
        let was_set = black_box(1.0) + black_box(1e-30) > 1.0;
        assert_eq!(was_set, fegetround() == UPWARD);
        // SAFETY: the only sum that is worked out in that mode is hidden from the compiler.
        rounds_up.map(|it| unsafe { fesetround(if it { UPWARD } else { 0 }) });
        was_set
    });
}

#[test]
fn the_id() {
    // SAFETY: it has no preconditions.
    let id = || unsafe { libc::gettid() };
    passes(program(move || assert_ne!(id(), thread::spawn(id).join().unwrap())), 10);
}

/// glibc waits for every OS thread to answer, those of other searches too.
#[test]
fn the_group_can_be_set() {
    // SAFETY: neither call has preconditions.
    let set = || assert_eq!(unsafe { libc::setgid(libc::getgid()) }, 0);
    let spawn = || thread::spawn(yield_point).join().unwrap();
    if crate::output_when_alone().is_none() {
        thread::scope(|scope| {
            let bystander = scope.spawn(move || passes(program(spawn), 3_000));
            passes(program(move || (spawn(), set(), spawn()).0), 30);
            while !bystander.is_finished() {
                set();
                // The call holds a lock of glibc's that starting a thread needs too, and which is not fair.
                thread::sleep(std::time::Duration::from_micros(200));
            }
        });
    }
}
