//! No false alarm where std synchronises in code that has no hooks.
//!
//! Each test has 500 executions in each mode, or as many as `NO_FALSE_ALARM_EXECUTIONS` says.

use crate::rig::*;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Barrier, Condvar, LazyLock, Mutex, Once, OnceLock, RwLock, mpsc};
use std::thread::{self, Thread};
use std::time::Duration;
use threadcheck_runtime::Memory;

fn passes<S: Send + Sync + 'static>(threads: usize, make: fn() -> S, body: fn(&S, usize)) {
    let executions =
        std::env::var("NO_FALSE_ALARM_EXECUTIONS").map_or(500, |it| it.parse().unwrap());
    let mut rig = Rig::new(threads);
    for memory in [Memory::Races, Memory::Weak] {
        for seed in 0..executions {
            rig.execute(plan(memory, seed), make, body);
            assert_eq!(rig.outcome().finding, None, "{memory:?}, seed {seed}");
        }
    }
}

/// Data whose reader finds out about a missing edge both ways: by a race, and by a stale load.
#[derive(Default)]
struct Count(Plain<usize>, AtomicUsize);

impl Count {
    fn get(&self) -> usize {
        let seen = self.1.load(Relaxed);
        assert_eq!(seen, self.0.get());
        seen
    }

    fn raise(&self) {
        let next = self.get() + 1;
        self.0.set(next);
        self.1.store(next, Relaxed);
    }
}

#[test]
fn mutex() {
    passes(3, Mutex::<Count>::default, |lock, id| {
        lock.lock().unwrap().raise();
        if id == 0 {
            _ = lock.try_lock().map(|it| it.raise())
        } else {
            lock.lock().unwrap().raise()
        }
    });
}

#[test]
fn rw_lock() {
    passes(3, RwLock::<Count>::default, |lock, id| {
        for round in 0..2 {
            match (id + round) % 3 {
                0 => lock.write().unwrap().raise(),
                _ => _ = lock.read().unwrap().get(),
            }
        }
    });
}

/// A reader that meets another takes the lock in precompiled code, and never comes to the kernel.
#[test]
fn rw_lock_among_readers() {
    passes(4, RwLock::<Count>::default, |lock, id| match id {
        0 => lock.write().unwrap().raise(),
        _ => _ = lock.read().unwrap().get(),
    });
}

#[test]
fn the_locks_of_the_standard_streams() {
    passes(3, <[Count; 2]>::default, |counts, _| {
        drop((std::io::stderr().lock(), counts[0].raise()));
        drop((std::io::stdout().lock(), counts[1].raise()));
    });
}

/// Each thread has the buffer for captured output grow, and a new runtime has a new one.
#[test]
fn printing() {
    for seed in 0..10 {
        let mut rig = Rig::new(3);
        rig.execute(plan(Memory::Races, seed), || (), |(), _| print!("{:100}", ""));
        assert_eq!(rig.outcome().finding, None);
    }
}

#[test]
fn condvar() {
    passes(3, <(Mutex<Count>, Condvar)>::default, |(lock, changed), id| {
        for turn in [id, id + 3] {
            let count = changed.wait_while(lock.lock().unwrap(), |it| it.get() != turn).unwrap();
            changed.notify_all();
            count.raise();
        }
    });
}

#[test]
fn condvar_that_times_out() {
    passes(3, <(Mutex<Count>, Condvar)>::default, |(lock, never), _| {
        let mut count = lock.lock().unwrap();
        for _ in 0..2 {
            count.raise();
            count = never.wait_timeout(count, Duration::from_millis(1)).unwrap().0;
        }
    });
}

#[test]
fn barrier() {
    passes(
        3,
        || (Barrier::new(3), Count::default()),
        |(barrier, count), id| {
            for turn in 0..3 {
                if turn == id {
                    count.raise();
                }
                barrier.wait();
            }
            assert_eq!(count.get(), 3);
        },
    );
}

#[test]
fn once() {
    passes(
        3,
        || (Once::new(), Count::default()),
        |(once, count), _| {
            once.call_once(|| count.raise());
            assert_eq!(count.get(), 1);
        },
    );
}

#[test]
fn once_lock_and_lazy_lock() {
    let make = || (OnceLock::<Box<Count>>::new(), LazyLock::<Box<Count>>::default());
    passes(3, make, |(cell, lazy), _| {
        cell.get().map(|it| it.get());
        cell.get_or_init(Box::default).get();
        lazy.get();
    });
}

#[test]
fn arc() {
    let make = || {
        let shared = Arc::new(Count::default());
        [(); 3].map(|()| Mutex::new(Some(Arc::clone(&shared))))
    };
    passes(3, make, |owners, id| {
        let mut own = owners[id].lock().unwrap().take().unwrap();
        let weak = Arc::downgrade(&own);
        own.get();
        drop(own);
        if let Some(again) = weak.upgrade() {
            own = again;
            drop(weak);
            Arc::get_mut(&mut own).inspect(|it| it.raise());
        }
    });
}

#[test]
fn park() {
    let make = <(OnceLock<Thread>, AtomicBool, Count)>::default;
    passes(2, make, |(sleeper, ready, count), id| {
        if id == 0 {
            sleeper.get_or_init(thread::current);
            // Only the token orders this: none is left over, as each execution takes its own.
            thread::park();
            assert!(ready.load(Relaxed));
            count.raise();
        } else {
            let sleeper = sleeper.wait();
            count.raise();
            ready.store(true, Relaxed);
            sleeper.unpark();
        }
    });
}

#[test]
fn channels() {
    let make = || {
        let ((send, receive), (reply, replies)) = (mpsc::channel(), mpsc::sync_channel(0));
        (send, Mutex::new(receive), reply, Mutex::new(replies))
    };
    passes(3, make, |(send, receive, reply, replies), id| {
        if id == 0 {
            for _ in 0..2 {
                let count: Box<Count> = receive.lock().unwrap().recv().unwrap();
                count.raise();
                reply.send(count).unwrap();
            }
        } else {
            send.send(Box::default()).unwrap();
            assert_eq!(replies.lock().unwrap().recv().unwrap().get(), 1);
        }
    });
}

#[test]
fn spawn_and_join() {
    thread_local!(static OWN: Count = Count::default());
    passes(1, Arc::<Count>::default, |count, _| {
        count.raise();
        let shared = Arc::clone(count);
        drop(thread::spawn(|| OWN.with(Count::raise)));
        let child = thread::spawn(move || {
            OWN.with(Count::raise);
            shared.raise();
            thread::current()
        });
        let id = child.thread().id();
        assert_eq!((child.join().unwrap().id(), count.get()), (id, 2));
    });
}

#[test]
fn scope() {
    passes(
        1,
        || (),
        |(), _| {
            let counts = <[Count; 2]>::default();
            thread::scope(|scope| {
                counts.iter().for_each(|count| drop(scope.spawn(|| count.raise())))
            });
            assert_eq!(counts.each_ref().map(Count::get), [1, 1]);
        },
    );
}

#[test]
fn more_threads_than_clocks_have_lanes() {
    let mut rig = Rig::new(1);
    rig.execute(plan(Memory::Weak, 0), Count::default, |count, _| {
        for _ in 0..70 {
            thread::scope(|scope| scope.spawn(|| count.raise()).join().unwrap());
        }
        let barrier = Barrier::new(40);
        let meet = || barrier.wait().is_leader().then(|| count.raise());
        thread::scope(|scope| (0..40).for_each(|_| drop(scope.spawn(meet))));
        assert_eq!(count.get(), 71);
    });
    assert_eq!(rig.outcome().finding, None);
}
