//! One check for each kind of call. Each uses std as a test would, and ends soon even if no hook fires.

use super::observe::Observation;
use crate::switched_off::HookGroup;
use crate::{Recorded, is_spawned};
use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;
use std::io::{Read, Write};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, Once, OnceLock, RwLock, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};
use threadcheck_scheduler::Action;

const MOMENT: Duration = Duration::from_millis(1);

pub(super) struct Check {
    pub(super) subject: &'static str,
    /// What is switched off if it fails, where hooks that half work could do harm.
    pub(super) group: Option<HookGroup>,
    run: fn() -> bool,
}

pub(super) const CHECKS: &[Check] = {
    use HookGroup::{Clocks, Threads, Waits};
    const fn check(subject: &'static str, group: Option<HookGroup>, run: fn() -> bool) -> Check {
        Check { subject, group, run }
    }
    &[
        check("allocations", None, sees_allocations),
        check("sleeps", Some(Clocks), sees_sleeps),
        check("`Instant` and `SystemTime`", Some(Clocks), moves_clocks),
        check("waits for a `Mutex`", Some(Waits), sees_mutex),
        check("waits for a `RwLock`", Some(Waits), sees_rw_lock),
        check("waits for a `Condvar`", Some(Waits), sees_condvar),
        check("waits for a `Once`", Some(Waits), sees_once),
        check("`park` and channels", Some(Waits), sees_park),
        check("waits that time out", Some(Waits), sees_timeouts),
        check("`yield_now`", None, sees_yields),
        check("`spawn` and `join`", Some(Threads), sees_threads),
        check("the destructors of thread-locals", None, sees_destructors),
        check("the keys of a `HashMap`", None, fixes_keys),
    ]
};

impl Check {
    /// On a busy machine, the watchdog may take a thread for stalled and spoil a try.
    pub(super) fn passes(&self) -> bool {
        const TRIES: usize = 3;
        // A thread keeps the virtual time that its executions have come to.
        (0..TRIES).any(|_| thread::spawn(self.run).join().unwrap_or(false))
    }
}

fn sees_allocations() -> bool {
    Observation::of(1, |_| drop(black_box(Box::new(0u64)))).has(|_, it| it == Action::Allocate)
}

fn sees_sleeps() -> bool {
    Observation::of(1, |_| thread::sleep(MOMENT)).has(|_, it| matches!(it, Action::Sleep { .. }))
}

fn moves_clocks() -> bool {
    const HOUR: Duration = Duration::from_secs(3600);
    let (moved, has_moved) = mpsc::channel();
    let sleep = move |_| {
        let before = (Instant::now(), SystemTime::now());
        thread::sleep(HOUR);
        _ = moved.send(before.0.elapsed().min(before.1.elapsed().unwrap_or_default()) >= HOUR);
    };
    sees_sleeps().then(|| Observation::of(1, sleep));
    has_moved.try_recv() == Ok(true)
}

/// Whether one thread is seen to wait, and another to wake it. `hold` keeps it waiting for as long as it
/// calls its argument.
fn sees_wait<S: Send + Sync + 'static>(state: S, hold: fn(&S, &dyn Fn()), wait: fn(&S)) -> bool {
    let observation = Observation::of(2, move |thread| {
        if thread == 0 {
            return hold(&state, &|| thread::sleep(2 * MOMENT));
        }
        thread::sleep(MOMENT);
        wait(&state);
    });
    observation.has(|thread, it| thread.index() == 1 && it == Action::Wait)
        && observation.has(|thread, it| thread.index() == 0 && it == Action::Wake { woken: 1 })
}

fn sees_mutex() -> bool {
    sees_wait(Mutex::new(()), |it, pause| _ = (it.lock(), pause()), |it| drop(it.lock()))
}

fn sees_rw_lock() -> bool {
    sees_wait(RwLock::new(()), |it, pause| _ = (it.write(), pause()), |it| drop(it.read()))
}

fn sees_condvar() -> bool {
    sees_wait(
        (Mutex::new(false), Condvar::new()),
        |(is_set, changed), pause| {
            pause();
            _ = is_set.lock().map(|mut it| *it = true);
            changed.notify_one();
        },
        |(is_set, changed)| drop(is_set.lock().map(|it| changed.wait_while(it, |it| !*it))),
    )
}

fn sees_once() -> bool {
    sees_wait(Once::new(), |it, pause| it.call_once(pause), |it| it.call_once(|| {}))
}

fn sees_park() -> bool {
    sees_wait(
        (Mutex::new(None), AtomicBool::new(false)),
        |(waiter, is_done), pause| {
            pause();
            is_done.store(true, SeqCst);
            _ = waiter.lock().map(|it| it.as_ref().map(thread::Thread::unpark));
        },
        |(waiter, is_done)| {
            _ = waiter.lock().map(|mut it| *it = Some(thread::current()));
            while !is_done.load(SeqCst) {
                thread::park();
            }
        },
    )
}

fn sees_timeouts() -> bool {
    let on_condvar =
        |_| drop(Mutex::new(()).lock().map(|it| Condvar::new().wait_timeout(it, MOMENT)));
    let in_park = |_| thread::park_timeout(MOMENT);
    let has_timed_out =
        |it: Observation| it.has(|_, it| it == Action::Resume { has_timed_out: true });
    has_timed_out(Observation::of(1, on_condvar)) && has_timed_out(Observation::of(1, in_park))
}

fn sees_yields() -> bool {
    Observation::of(1, |_| thread::yield_now()).has(|_, it| it == Action::Yield)
}

/// Whether a thread that runs `body` is seen to start, to sleep and to be joined.
fn sees_sleeper(body: fn()) -> bool {
    let observation = Observation::of(1, move |_| _ = thread::spawn(body).join());
    observation.has(|thread, it| is_spawned(thread) && matches!(it, Action::Sleep { .. }))
        && observation.has(|_, it| it == Action::Join)
}

fn sees_threads() -> bool {
    sees_sleeper(|| thread::sleep(MOMENT))
}

fn sees_destructors() -> bool {
    struct Sleepy;
    impl Drop for Sleepy {
        fn drop(&mut self) {
            thread::sleep(MOMENT);
        }
    }
    thread_local!(static LOCAL: Sleepy = const { Sleepy });
    sees_sleeper(|| LOCAL.with(|_| {}))
}

fn fixes_keys() -> bool {
    let [first, second] = [(); 2].map(|()| {
        let hash = Arc::new(OnceLock::new());
        let result = Arc::clone(&hash);
        Observation::of(1, move |_| _ = hash.set(RandomState::new().hash_one(())));
        result.get().copied()
    });
    first == second
}

pub(super) fn sees_pipes() -> bool {
    let observation = Observation::of(1, |_| {
        _ = std::io::pipe().and_then(|(mut reader, mut writer)| {
            writer.write_all(&[0])?;
            reader.read_exact(&mut [0])
        });
    });
    observation.outcome.steps.iter().any(|it| matches!(it.content, Recorded::Io { .. }))
}
