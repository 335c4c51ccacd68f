//! What C code may expect of libc, although hooks stand in between.

use crate::rig::*;
use libc::{c_int, c_void, pthread_cond_t, pthread_mutex_t, pthread_t, timespec};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use threadcheck_runtime::*;

type Routine = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;

// glibc ends a thread by unwinding its stack, which the `libc` crate's declarations do not allow.
unsafe extern "C-unwind" {
    fn pthread_exit(result: *mut c_void) -> !;
    fn pthread_cond_wait(condition: *mut pthread_cond_t, mutex: *mut pthread_mutex_t) -> c_int;
    fn poll(requests: *mut libc::pollfd, count: libc::nfds_t, milliseconds: i32) -> i32;
    fn nanosleep(time: *const timespec, left: *mut timespec) -> c_int;
}

/// Starts a thread, cancels it if asked to, and gives its result.
fn result_of(routine: Routine, cancels: bool) -> isize {
    let (mut handle, mut result): (pthread_t, _) = (0, null_mut());
    // SAFETY: the two signatures differ only in unwinding, which glibc expects. The thread is joined once.
    unsafe {
        let routine = std::mem::transmute::<Routine, extern "C" fn(_) -> _>(routine);
        assert_eq!(libc::pthread_create(&mut handle, null(), routine, null_mut()), 0);
        if cancels {
            libc::pthread_cancel(handle);
        }
        libc::pthread_join(handle, &mut result);
    }
    result as isize
}

#[test]
fn a_spawned_thread_can_end_with_pthread_exit() {
    unsafe extern "C-unwind" fn exit_early(_: *mut c_void) -> *mut c_void {
        // SAFETY: no frame of this thread has anything to drop.
        unsafe { pthread_exit(7 as *mut c_void) }
    }
    let mut rig = Rig::new(2);
    for seed in 0..10 {
        rig.finish(seeded(seed), (), |(), _| assert_eq!(result_of(exit_early, false), 7));
    }
    assert_eq!(rig.runtime.leaked_threads(), 0);
}

#[test]
fn a_thread_outside_any_runtime_can_be_cancelled_while_it_waits() {
    const CANCELLED: isize = -1;
    unsafe extern "C-unwind" fn sleep(_: *mut c_void) -> *mut c_void {
        loop {
            // SAFETY: the time is valid, and no frame of this thread has anything to drop.
            unsafe { nanosleep(&timespec { tv_sec: 3600, tv_nsec: 0 }, null_mut()) };
        }
    }
    unsafe extern "C-unwind" fn wait(_: *mut c_void) -> *mut c_void {
        let (mut condition, mut mutex) =
            (libc::PTHREAD_COND_INITIALIZER, libc::PTHREAD_MUTEX_INITIALIZER);
        // SAFETY: both are initialised and the mutex is held. No frame has anything to drop.
        unsafe {
            libc::pthread_mutex_lock(&mut mutex);
            loop {
                pthread_cond_wait(&mut condition, &mut mutex);
            }
        }
    }
    unsafe extern "C-unwind" fn watch(_: *mut c_void) -> *mut c_void {
        loop {
            // SAFETY: an empty array is valid, and no frame has anything to drop.
            unsafe { poll(null_mut(), 0, -1) };
        }
    }
    let routines: [Routine; 3] = [sleep, wait, watch];
    assert_eq!(routines.map(|routine| result_of(routine, true)), [CANCELLED; 3]);
}

#[test]
fn a_forked_child_runs_no_other_thread() {
    let mut rig = Rig::new(2);
    for seed in 0..30 {
        let policy = Policy::Random(RandomStrategy::RandomWalk { switch_rate: 0.5 });
        rig.finish(Plan { policy, ..seeded(seed) }, AtomicBool::new(false), |has_run, thread| {
            if thread == 1 {
                return has_run.store(true, SeqCst);
            }
            let mut status = -1;
            // SAFETY: the child ends at once, and takes no lock that another thread may hold.
            unsafe {
                let child = libc::fork();
                if child == 0 {
                    // A child that waits for a thread which it does not have must not outlive the test.
                    libc::alarm(5);
                    let had_run = has_run.load(SeqCst);
                    (0..20).for_each(|_| yield_point());
                    libc::_exit((has_run.load(SeqCst) != had_run).into());
                }
                libc::waitpid(child, &mut status, 0);
            }
            assert_eq!(status, 0);
        });
    }
}

/// It is not asleep and uses no processor time, as when it waits for a processor. That is arranged here
/// by having it wait for a child of `vfork`. Copying the memory or reaping the child would look like a wait.
#[test]
fn a_parallel_thread_that_is_held_up_is_not_blocked() {
    static CHILD: AtomicI32 = AtomicI32::new(0);
    extern "C" fn sleep(_: *mut c_void) -> c_int {
        // SAFETY: it takes a number.
        unsafe { libc::usleep(200_000) }
    }
    let mut rig = Rig { wait: Wait::Indefinitely, ..Rig::under(Policy::Parallel, 1) };
    rig.finish(Plan { policy: Policy::Parallel, ..seeded(0) }, (), |(), _| {
        let _outside = OwnCode::enter();
        let mut stack = vec![0u128; 1 << 14];
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        let top = stack.as_mut_ptr_range().end.cast();
        // SAFETY: this thread stands still while the child, which only sleeps, uses the stack.
        CHILD.store(unsafe { libc::clone(sleep, top, flags, null_mut()) }, SeqCst);
    });
    // SAFETY: the status may be null.
    let reaped = unsafe { libc::waitpid(CHILD.load(SeqCst), null_mut(), 0) };
    assert!(reaped > 0);
}
