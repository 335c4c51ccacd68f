//! Spawned threads: many, reused, and kept from one execution to the next.

use super::{fails, has_no_other_warning, passes, program};
use crate::counter::{atomic_add, racy_add};
use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier, LazyLock, Mutex, mpsc};
use std::thread;
use threadcheck_lin::FailureKind::Panic;

type Add = fn(&AtomicU64, u64);

fn crowd(size: usize, add: Add) {
    let (counter, start) = (AtomicU64::new(0), Barrier::new(size));
    thread::scope(|scope| {
        (0..size).for_each(|_| _ = scope.spawn(|| (start.wait(), add(&counter, 1))));
    });
    assert_eq!(counter.into_inner(), size as u64, "an update was lost");
}

#[test]
fn a_thousand_threads_are_scheduled() {
    let report = passes(program(|| crowd(1_000, atomic_add)), 2);
    assert!(report.to_string().contains("2 distinct schedules of 1001 threads"), "{report}");
}

#[test]
fn a_race_among_a_hundred_threads_is_found() {
    let test = program(|| crowd(100, racy_add)).shrink_time(std::time::Duration::ZERO);
    fails(test, Panic, "an update was lost");
}

#[test]
fn each_thread_is_new_though_its_os_thread_is_not() {
    struct Counted(Arc<AtomicU64>);
    impl Drop for Counted {
        fn drop(&mut self) {
            self.0.fetch_add(1, SeqCst);
        }
    }
    thread_local! {
        static CONSTANT: Cell<u32> = const { Cell::new(7) };
        static LAZY: RefCell<Vec<Counted>> = RefCell::new(Vec::with_capacity(1));
    }
    let ids = Mutex::new(HashSet::new());
    let test = program(move || {
        let drops = Arc::new(AtomicU64::new(0));
        for (round, name) in [Some("named"), None, None].into_iter().enumerate() {
            let counted = Counted(Arc::clone(&drops));
            let builder = thread::Builder::new();
            let builder = if let Some(name) = name { builder.name(name.into()) } else { builder };
            let child = builder.spawn(move || {
                assert_eq!((CONSTANT.replace(8), LAZY.with_borrow(Vec::len)), (7, 0));
                assert_eq!(thread::current().name(), name);
                LAZY.with_borrow_mut(|it| it.push(counted));
                thread::current().id()
            });
            assert!(ids.lock().unwrap().insert(child.unwrap().join().unwrap()));
            assert_eq!(drops.load(SeqCst), round as u64 + 1);
        }
    });
    passes(test, 50);
}

#[cfg(target_os = "linux")]
#[test]
fn a_key_of_the_c_library_is_fresh_and_its_destructor_runs() {
    static DROPS: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C" fn count(_: *mut libc::c_void) {
        DROPS.fetch_add(1, SeqCst);
    }
    let mut key = 0;
    // SAFETY: the call writes one key.
    assert_eq!(unsafe { libc::pthread_key_create(&mut key, Some(count)) }, 0);
    // SAFETY: the key exists, and nothing follows its value.
    let use_key = move || unsafe {
        assert!(libc::pthread_getspecific(key).is_null());
        libc::pthread_setspecific(key, std::ptr::dangling());
    };
    let test = program(move || {
        let before = DROPS.load(SeqCst);
        (0..2).for_each(|_| thread::spawn(use_key).join().unwrap());
        assert_eq!(DROPS.load(SeqCst), before + 2);
    });
    passes(test, 20);
}

#[test]
fn a_thread_gets_the_stack_that_it_asks_for() {
    const MEGABYTE: usize = 1 << 20;
    let test = program(|| {
        thread::Builder::new().stack_size(MEGABYTE / 8).spawn(|| ()).unwrap().join().unwrap();
        let deep = || _ = std::hint::black_box(&mut [0u8; 16 * MEGABYTE]);
        thread::Builder::new().stack_size(64 * MEGABYTE).spawn(deep).unwrap().join().unwrap();
    });
    passes(test, 3);
}

#[test]
fn a_static_pool_stays_under_control_in_later_executions_and_searches() {
    type Job = Box<dyn FnOnce() + Send>;
    static WORKERS: LazyLock<[mpsc::Sender<Job>; 2]> = LazyLock::new(|| {
        [(); 2].map(|()| {
            let (jobs, queue) = mpsc::channel::<Job>();
            thread::spawn(move || queue.iter().for_each(|job| job()));
            jobs
        })
    });
    fn add_on_each_worker(add: Add) {
        let (counter, (done, finished)) = (Arc::new(AtomicU64::new(0)), mpsc::channel());
        for worker in &*WORKERS {
            let (counter, done) = (Arc::clone(&counter), done.clone());
            worker.send(Box::new(move || _ = (add(&counter, 1), done.send(())))).unwrap();
        }
        assert_eq!(finished.iter().take(2).count(), 2);
        assert_eq!(counter.load(SeqCst), 2, "an update was lost");
    }
    for _ in 0..2 {
        let report = passes(program(|| add_on_each_worker(atomic_add)), 100);
        assert!(has_no_other_warning(&report), "{report}");
        assert!(report.to_string().contains("of 3 threads"), "{report}");
        let report = fails(program(|| add_on_each_worker(racy_add)), Panic, "an update was lost");
        assert!(report.contains("counter.rs:9") && !report.contains("not exact"), "{report}");
    }
    add_on_each_worker(atomic_add);
}

/// With the GNU toolchain for Windows, std frees a thread's count of panics as the thread ends. A hook that
/// used the count then would panic again and again, and the thread never finish.
#[test]
fn a_thread_that_has_panicked_ends_while_another_unwinds() {
    struct Joins(Option<thread::JoinHandle<()>>);
    impl Drop for Joins {
        fn drop(&mut self) {
            _ = self.0.take().map(|it| it.join());
        }
    }
    let unwind = || std::panic::resume_unwind(Box::new(()));
    let body = move || {
        _ = std::panic::catch_unwind(|| {
            let _joins = Joins(Some(thread::spawn(move || _ = std::panic::catch_unwind(unwind))));
            unwind()
        });
    };
    let failure = program(move || {
        body();
        panic!("at the end")
    })
    .schedules(1)
    .expect_failure();
    assert_eq!(failure.kind(), Panic, "{failure}");
    assert!(!failure.to_string().contains("cannot see"), "{failure}");
}
