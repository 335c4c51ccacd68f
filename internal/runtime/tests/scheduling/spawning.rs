use crate::rig::*;
use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::Duration;
use threadcheck_runtime::*;

#[test]
fn scoped_threads_are_scheduled() {
    let body = |log: &Log, _| {
        thread::scope(|scope| (0..2).for_each(|n| _ = scope.spawn(move || three_marks(log, n))))
    };
    let mut rig = Rig::new(1);
    let mut orders = BTreeSet::new();
    for seed in 0..1_000 {
        let policy = Policy::Random(RandomStrategy::Mix);
        let plan = Plan { policy, allocation_rate: Some(0.0), ..seeded(seed) };
        orders.insert(rig.finish(plan, Log::default(), body).marks());
    }
    assert!(orders.len() > 10, "{orders:?}");
    assert_eq!(rig.runtime.leaked_threads(), 0);
}

#[test]
fn a_join_comes_after_the_destructors_of_thread_locals() {
    struct Counted(Arc<AtomicUsize>);
    impl Drop for Counted {
        fn drop(&mut self) {
            yield_point();
            self.0.fetch_add(1, SeqCst);
        }
    }
    thread_local!(static KEPT: std::cell::Cell<Option<Counted>> = const { std::cell::Cell::new(None) });
    let mut rig = Rig::new(2);
    for seed in 0..50 {
        rig.finish(seeded(seed), (), |(), _| {
            let drops = Arc::new(AtomicUsize::new(0));
            let counted = Counted(Arc::clone(&drops));
            thread::spawn(move || KEPT.set(Some(counted))).join().unwrap();
            assert_eq!(drops.load(SeqCst), 1);
        });
    }
}

#[test]
fn a_detached_thread_gets_to_finish() {
    let mut rig = Rig::new(1);
    for seed in 0..50 {
        let count = rig.finish(seeded(seed), Arc::new(AtomicUsize::new(0)), |count, _| {
            let count = Arc::clone(count);
            thread::spawn(move || {
                thread::sleep(Duration::from_secs(60));
                count.fetch_add(1, SeqCst);
            });
        });
        assert_eq!((count.load(SeqCst), rig.runtime.leaked_threads()), (1, 0));
    }
}

#[test]
fn a_static_server_outlives_the_execution_that_started_it() {
    static SERVER: LazyLock<mpsc::Sender<mpsc::Sender<u8>>> = LazyLock::new(|| {
        let (requests, inbox) = mpsc::channel::<mpsc::Sender<u8>>();
        thread::spawn(move || inbox.iter().for_each(|reply| reply.send(7).unwrap()));
        requests
    });
    let mut rig = Rig::new(2);
    for seed in 0..50 {
        rig.finish(seeded(seed), (), |(), _| {
            let (reply, answer) = mpsc::channel();
            SERVER.send(reply).unwrap();
            assert_eq!(answer.recv(), Ok(7));
        });
        assert_eq!((rig.outcome().kept_threads, rig.outcome().exact), (1, true));
    }
    drop(rig);
    let (reply, answer) = mpsc::channel();
    SERVER.send(reply).unwrap();
    assert_eq!(answer.recv(), Ok(7));
}

#[test]
fn a_ticking_thread_does_not_hide_a_deadlock() {
    let (ending, _) = Rig::new(1).execute(hasty(0), (), |(), _| {
        thread::spawn(|| {
            loop {
                thread::sleep(Duration::from_secs(3600));
            }
        });
        thread::park();
    });
    assert_eq!(ending, Ending::Blocked);
}

#[test]
fn a_panic_on_a_spawned_thread_is_a_finding() {
    let mut rig = Rig::new(1);
    rig.execute(seeded(0), (), |(), _| _ = thread::spawn(|| panic!("in the child")).join());
    let Some(Finding::SpawnedThreadPanicked(panic)) = &rig.outcome().finding else {
        panic!("none")
    };
    assert_eq!(panic.message, "in the child");
}

/// As a thread starts, std enters it in a table that grows under a lock. One that was switched out at
/// such an allocation would keep all others from starting. Only some of these make the table grow.
#[test]
#[cfg_attr(target_os = "macos", ignore = "a `Mutex` allocates at its first use")]
fn what_std_allocates_to_start_a_thread_is_no_point() {
    const THREADS: usize = 60;
    let mut rig = Rig::new(1);
    let plan = Plan { record: true, ..seeded(0) };
    rig.finish(plan, std::sync::Barrier::new(THREADS + 1), |all_started, _| {
        thread::scope(|scope| {
            (0..THREADS).for_each(|_| _ = scope.spawn(|| all_started.wait()));
            all_started.wait();
        });
    });
    let mut allocations = std::collections::BTreeMap::new();
    for step in rig.outcome().steps.iter().filter(|it| is_spawned(it.thread)) {
        let is_one = matches!(step.content, Recorded::Event { action: Action::Allocate, .. });
        *allocations.entry(step.thread).or_insert(0) += usize::from(is_one);
    }
    assert_eq!(allocations.len(), THREADS);
    assert_eq!(BTreeSet::from_iter(allocations.values()).len(), 1, "{allocations:?}");
}
