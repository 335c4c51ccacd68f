//! The mutexes and conditions of pthreads.

use crate::rig::*;
use std::cell::UnsafeCell;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::SystemTime;
use threadcheck_runtime::*;

struct Pthread {
    mutex: UnsafeCell<libc::pthread_mutex_t>,
    condition: UnsafeCell<libc::pthread_cond_t>,
    count: AtomicUsize,
}

// SAFETY: pthread objects are made to be shared.
unsafe impl Sync for Pthread {}

impl Pthread {
    fn new() -> Self {
        let (mutex, condition) = (libc::PTHREAD_MUTEX_INITIALIZER, libc::PTHREAD_COND_INITIALIZER);
        Self { mutex: mutex.into(), condition: condition.into(), count: 0.into() }
    }

    fn locked(&self, body: impl FnOnce()) {
        // SAFETY: the mutex is initialised, and stays in its `Arc`.
        unsafe { libc::pthread_mutex_lock(self.mutex.get()) };
        body();
        // SAFETY: this thread holds it.
        unsafe { libc::pthread_mutex_unlock(self.mutex.get()) };
    }
}

#[test]
fn a_pthread_mutex_blocks_without_the_watchdog() {
    let mut rig = Rig::new(3);
    for seed in 0..200 {
        let state = rig.finish(seeded(seed), Pthread::new(), |state, _| {
            state.locked(|| {
                let count = state.count.load(SeqCst);
                yield_point();
                state.count.store(count + 1, SeqCst);
            });
        });
        assert_eq!((state.count.load(SeqCst), rig.outcome().exact), (3, true));
    }
    let relock = |state: &Pthread, _| state.locked(|| state.locked(|| ()));
    assert_eq!(rig.execute(hasty(0), Pthread::new(), relock).0, Ending::Blocked);
}

impl Pthread {
    fn signal(&self) {
        // SAFETY: the condition is initialised.
        unsafe { libc::pthread_cond_signal(self.condition.get()) };
    }

    fn await_count(&self) {
        self.locked(|| {
            while self.count.load(SeqCst) == 0 {
                // SAFETY: both objects are initialised, and the mutex is held.
                unsafe { libc::pthread_cond_wait(self.condition.get(), self.mutex.get()) };
            }
        });
    }
}

/// At least one schedule in 20 loses the wake-up, so a fresh seed would miss with a chance of 4e-5.
#[test]
fn a_pthread_condition_can_lose_a_wakeup_only_without_its_mutex() {
    for takes_mutex in [true, false] {
        let mut rig = Rig::new(2);
        let body = move |state: &Pthread, thread| match (thread, takes_mutex) {
            (0, _) => state.await_count(),
            (_, true) => state.locked(|| (state.count.store(1, SeqCst), state.signal()).1),
            (_, false) => (state.count.store(1, SeqCst), state.signal()).1,
        };
        let is_lost = (0..200).any(|seed| {
            let ending = rig.execute(hasty(seed), Pthread::new(), body).0;
            assert!(rig.outcome().exact);
            ending == Ending::Blocked
        });
        assert_eq!(is_lost, !takes_mutex);
    }
}

#[test]
fn a_wait_on_a_pthread_condition_times_out_in_virtual_time() {
    let mut rig = Rig::new(1);
    rig.finish(seeded(0), Pthread::new(), |state, _| {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap();
        let time = libc::timespec { tv_sec: now.as_secs() as i64 + 3600, tv_nsec: 0 };
        state.locked(|| {
            let (condition, mutex) = (state.condition.get(), state.mutex.get());
            // SAFETY: both objects are initialised, and the mutex is held.
            let result = unsafe { libc::pthread_cond_timedwait(condition, mutex, &time) };
            assert_eq!(result, libc::ETIMEDOUT);
        });
    });
    assert!(rig.outcome().virtual_time.as_secs() > 3500);
}

#[test]
fn a_pthread_condition_links_our_threads_with_others() {
    for (seed, ours_waits) in (0..6).zip([true, false].into_iter().cycle()) {
        let state = std::sync::Arc::new(Pthread::new());
        let play = |state: &Pthread, waits: bool| match waits {
            true => state.await_count(),
            false => state.locked(|| (state.count.store(1, SeqCst), state.signal()).1),
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                std::thread::sleep(std::time::Duration::from_millis(if ours_waits {
                    5
                } else {
                    0
                }));
                play(&state, !ours_waits);
            });
            Rig::new(1)
                .finish(seeded(seed), state.clone(), move |state, _| play(state, ours_waits));
        });
    }
}
