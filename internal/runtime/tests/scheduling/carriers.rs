use crate::rig::*;
use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use threadcheck_runtime::*;

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn both_carriers_take_the_same_path() {
    let paths = |carrier| {
        let mut rig = Rig::on(carrier, 3);
        let run = |seed| {
            let state = rig.finish(
                seeded(seed),
                (Log::default(), AtomicUsize::new(0)),
                |(log, count), thread| {
                    for _ in 0..3 {
                        log.mark(
                            10 * count.fetch_add(1, SeqCst)
                                + *std::hint::black_box(Box::new(thread)),
                        );
                        std::thread::sleep(std::time::Duration::from_secs(thread as u64));
                    }
                },
            );
            (state.0.marks(), rig.outcome().schedule.clone())
        };
        (0..300).map(run).collect::<Vec<_>>()
    };
    let borrowed = paths(Carrier::Borrowed);
    assert!(borrowed.iter().any(|path| *path != borrowed[0]));
    assert!(borrowed == paths(Carrier::Baton));
}

#[test]
fn threads_keep_their_identity_and_thread_locals() {
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    let controller = std::thread::current().id();
    let mut rig = Rig::new(3);
    for seed in 0..100 {
        rig.finish(seeded(seed), (), move |(), _| {
            let id = std::thread::current().id();
            yield_point();
            assert!(id == std::thread::current().id() && id != controller);
            assert_eq!(CALLS.replace(CALLS.get() + 1), seed as usize);
        });
    }
    drop(rig);
    assert_eq!(std::thread::current().id(), controller);
}

#[test]
fn thread_local_destructors_run_when_the_runtime_ends() {
    thread_local!(static KEPT: Cell<Option<Arc<()>>> = const { Cell::new(None) });
    let token = Arc::new(());
    let mut rig = Rig::new(2);
    rig.finish(seeded(0), Arc::clone(&token), |token, _| KEPT.set(Some(Arc::clone(token))));
    assert_eq!(Arc::strong_count(&token), 3);
    drop(rig);
    assert_eq!(Arc::strong_count(&token), 1);
}

#[test]
fn each_thread_knows_whether_it_is_unwinding() {
    struct Unwinding;
    impl Drop for Unwinding {
        fn drop(&mut self) {
            yield_point();
            assert!(std::thread::panicking());
        }
    }
    let mut rig = Rig::new(3);
    for seed in 0..100 {
        rig.finish(seeded(seed), (), |(), thread| {
            assert!(!std::thread::panicking());
            let caught = catch_panic(&mut || {
                let _guard = Unwinding;
                panic!("thread {thread}");
            });
            assert_eq!(caught.unwrap_err().message, format!("thread {thread}"));
        });
    }
}

#[test]
fn runtimes_work_side_by_side_and_on_one_thread() {
    let search = || {
        let mut rigs = [Rig::new(2), Rig::new(2)];
        for seed in 0..200 {
            let log = rigs[seed as usize % 2].finish(seeded(seed), Log::default(), three_marks);
            assert_eq!(log.marks().len(), 6);
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(search)));
}

#[test]
fn parallel_threads_really_overlap() {
    let mut rig = Rig::on(Carrier::Baton, 3);
    for seed in 0..20 {
        let plan = Plan { policy: Policy::Parallel, ..seeded(seed) };
        rig.finish(plan, AtomicUsize::new(0), |arrived, _| {
            arrived.fetch_add(1, SeqCst);
            while arrived.load(SeqCst) < 3 {
                std::thread::yield_now();
            }
        });
        assert!(!rig.outcome().exact);
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn signals_do_no_harm() {
    static HANDLED: AtomicUsize = AtomicUsize::new(0);
    extern "C" fn handle(_: i32) {
        let _outside = OwnCode::enter();
        std::hint::black_box([1u8; 4096]);
        HANDLED.fetch_add(1, SeqCst);
    }
    // SAFETY: the handler only counts.
    unsafe { libc::signal(libc::SIGURG, handle as extern "C" fn(i32) as usize) };
    let mut rig = Rig::new(2);
    let owners = rig.finish(seeded(0), std::sync::Mutex::new(Vec::new()), |owners, _| {
        // SAFETY: has no preconditions.
        owners.lock().unwrap().push(unsafe { libc::pthread_self() });
    });
    for seed in 0..200 {
        for &owner in owners.lock().unwrap().iter() {
            // SAFETY: the thread lives, and the signal has a handler. It must stay pending there.
            unsafe { libc::pthread_kill(owner, libc::SIGURG) };
        }
        rig.finish(seeded(seed), Log::default(), |log, thread| {
            // SAFETY: the signal has a handler.
            unsafe { libc::raise(libc::SIGURG) };
            three_marks(log, thread);
        });
    }
    assert!(HANDLED.load(SeqCst) >= 400);
}

/// Even on one core, about one pause in 20 loses the update. There are over 300, so the chance to
/// miss is under 1e-6.
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64", not(threadcheck)))]
#[test]
fn a_parallel_thread_can_pause_between_any_two_instructions() {
    let mut rig = Rig::on(Carrier::Baton, 2);
    let loses_update = |seed| {
        let plan = Plan { policy: Policy::Parallel, ..seeded(seed) };
        let increment = |count: &AtomicUsize, _| count.store(count.load(SeqCst) + 1, SeqCst);
        rig.finish(plan, AtomicUsize::new(0), increment).load(SeqCst) == 1
    };
    assert!((0..5000).any(loses_update));
}
