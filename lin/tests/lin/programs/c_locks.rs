//! The reader-writer locks and semaphores of the C library.

use super::{fails, has_no_other_warning, in_an_hour, passes, program};
use libc::{pthread_rwlock_t, sem_t};
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::thread;
use threadcheck_lin::FailureKind::{Deadlock, Panic};
use threadcheck_lin::yield_point;

unsafe extern "C" {
    fn pthread_rwlock_timedwrlock(lock: *mut pthread_rwlock_t, time: &libc::timespec) -> i32;
}

type Function<T> = unsafe extern "C" fn(*mut T) -> i32;

struct Object<T>(Box<UnsafeCell<T>>);

// SAFETY: the C library's objects are made to be shared.
unsafe impl<T> Sync for Object<T> {}

impl<T> Object<T> {
    fn call(&self, function: Function<T>) {
        // SAFETY: the object is set up, and does not move.
        assert_eq!(unsafe { function(self.0.get()) }, 0);
    }
}

fn rwlock() -> Object<pthread_rwlock_t> {
    Object(Box::new(libc::PTHREAD_RWLOCK_INITIALIZER.into()))
}

fn semaphore(permits: u32) -> Object<sem_t> {
    // SAFETY: zero is a valid `sem_t`, which the call then sets up in its final place.
    unsafe {
        let semaphore = Object(Box::new(std::mem::zeroed()));
        libc::sem_init(semaphore.0.get(), 0, permits);
        semaphore
    }
}

/// Three threads pass through a section that has room for one.
fn one_at_a_time<T>(object: &Object<T>, enter: Function<T>, leave: Function<T>) {
    let inside = AtomicU32::new(0);
    let visit = || {
        object.call(enter);
        let others = inside.fetch_add(1, SeqCst);
        yield_point();
        inside.fetch_sub(1, SeqCst);
        object.call(leave);
        assert_eq!(others, 0, "two are inside");
    };
    thread::scope(|scope| _ = [(); 3].map(|()| scope.spawn(visit)));
}

#[test]
fn readers_share_a_lock_and_writers_do_not() {
    let test =
        |enter| program(move || one_at_a_time(&rwlock(), enter, libc::pthread_rwlock_unlock));
    fails(test(libc::pthread_rwlock_rdlock), Panic, "two are inside");
    let report = passes(test(libc::pthread_rwlock_wrlock), 200);
    assert!(has_no_other_warning(&report), "{report}");
}

#[test]
fn a_semaphore_admits_as_many_as_it_has_permits() {
    let test =
        |count| program(move || one_at_a_time(&semaphore(count), libc::sem_wait, libc::sem_post));
    fails(test(2), Panic, "two are inside");
    let report = passes(test(1), 200);
    assert!(has_no_other_warning(&report), "{report}");
}

#[test]
fn a_writer_waits_for_a_reader() {
    let test = |write: fn(&Object<pthread_rwlock_t>)| {
        program(move || {
            let lock = rwlock();
            lock.call(libc::pthread_rwlock_rdlock);
            thread::scope(|scope| _ = scope.spawn(|| write(&lock)));
        })
    };
    fails(test(|lock| lock.call(libc::pthread_rwlock_wrlock)), Deadlock, "c_locks.rs");
    let gives_up = |lock: &Object<_>| {
        let deadline = in_an_hour(libc::CLOCK_REALTIME);
        // SAFETY: the lock is set up, and does not move.
        assert_eq!(unsafe { pthread_rwlock_timedwrlock(lock.0.get(), &deadline) }, libc::ETIMEDOUT);
    };
    passes(test(gives_up), 20);
}

#[test]
fn a_missing_post_is_a_deadlock() {
    let test = |posts| {
        program(move || {
            let ready = semaphore(0);
            thread::scope(|scope| {
                (0..2).for_each(|_| _ = scope.spawn(|| ready.call(libc::sem_wait)));
                (0..posts).for_each(|_| ready.call(libc::sem_post));
            });
        })
    };
    fails(test(1), Deadlock, "c_locks.rs");
    passes(test(2), 100);
}
