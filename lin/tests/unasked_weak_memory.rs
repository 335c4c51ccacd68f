//! The share of executions that try weak memory in a test with no memory setting. This is a program of its
//! own, since one fence in assembly would turn the share off for all of it.
//!
//! Each broken program fails in over one weak execution of twenty, of which a search has 400 or more. So the
//! chance to miss is below 1e-8.
#![cfg(all(threadcheck, target_os = "linux"))]

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Condvar, Mutex, Once, OnceLock, mpsc};
use std::thread;
use std::time::Duration;
use threadcheck_lin::{Engine, Exploration, FailureKind, Memory, Scenario, Test, explore};

fn search(body: impl Fn() + Send + Sync + 'static) -> Exploration {
    explore(body).seed(1).schedules(3_200)
}

fn side_by_side<T: Send>(first: impl FnOnce() -> T + Send, second: impl FnOnce() -> T) -> [T; 2] {
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(first), second());
        [first.join().unwrap(), second]
    })
}

fn pass_letter(store: Ordering, load: Ordering) -> Exploration {
    search(move || {
        let (letter, is_full) = (AtomicU32::new(0), AtomicBool::new(false));
        let post = || (letter.store(7, Relaxed), is_full.store(true, store)).1;
        side_by_side(post, || assert!(!is_full.load(load) || letter.load(Relaxed) == 7));
    })
}

#[test]
fn a_panic_that_needs_a_stale_value_is_found_explained_and_replayed() {
    let failure = pass_letter(Relaxed, Relaxed).expect_failure();
    assert_eq!(failure.kind(), FailureKind::Panic);
    assert!(failure.to_string().contains(".memory(Memory::Sequential)"), "{failure}");
    let replay = || pass_letter(Relaxed, Relaxed).replay(failure.token());
    assert_eq!(replay().expect_failure().executions(), 1);
    replay().memory(Memory::Sequential).check();
}

#[test]
fn its_mended_twin_passes_and_the_summary_counts_the_share() {
    let report = pass_letter(Release, Acquire).run().unwrap();
    assert!(report.to_string().contains("weak in 400 executions"), "{report}");
}

#[test]
fn an_explicit_sequential_turns_it_off() {
    let report = pass_letter(Relaxed, Relaxed).memory(Memory::Sequential).run().unwrap();
    assert!(!report.to_string().contains("weak"), "{report}");
}

#[test]
fn a_lost_wake_up_that_needs_a_stale_value_is_found() {
    #[derive(Default)]
    struct Gate {
        is_open: AtomicBool,
        has_waiter: AtomicBool,
        lock: Mutex<()>,
        opened: Condvar,
    }
    let gate = |store, load| {
        let open = move |it: &Gate| {
            it.is_open.store(true, store);
            if it.has_waiter.load(load) {
                drop(it.lock.lock());
                it.opened.notify_all();
            }
        };
        let pass = move |it: &Gate| {
            let guard = it.lock.lock().unwrap();
            it.has_waiter.store(true, store);
            drop(it.opened.wait_while(guard, |()| !it.is_open.load(load)));
        };
        let test = Test::new(Gate::default).op("open", open).op("pass", pass).blocking();
        test.engine(Engine::Scheduled).seed(1)
    };
    let failure = gate(Release, Acquire).scenarios(5_000).expect_failure();
    assert_eq!(failure.kind(), FailureKind::LostWakeUp);
    gate(SeqCst, SeqCst).scenarios(150).check();
}

#[test]
fn results_that_are_only_odd_do_not_count() {
    let flags = || {
        Test::new(<[AtomicBool; 2]>::default)
            .op_with("set", 0..2usize, |flags, index| flags[index].store(true, Relaxed))
            .op_with("get", 0..2usize, |flags, index| flags[index].load(Relaxed))
            .scenario(Scenario::new().thread(["set(0)", "get(1)"]).thread(["set(1)", "get(0)"]))
            .engine(Engine::Scheduled)
            .seed(1)
            .schedules(3_200)
    };
    assert_eq!(flags().memory(Memory::Weak).expect_failure().kind(), FailureKind::NotLinearizable);
    flags().check();
}

#[test]
fn no_exchange_fails_spuriously() {
    search(|| {
        let claim = || AtomicBool::new(false).compare_exchange_weak(false, true, SeqCst, SeqCst);
        assert!(side_by_side(claim, claim).iter().all(Result::is_ok));
    })
    .check();
}

#[test]
fn a_relaxed_store_is_seen_after_a_sleep() {
    search(|| {
        let is_done = AtomicBool::new(false);
        side_by_side(
            || is_done.store(true, Relaxed),
            || (thread::sleep(Duration::from_secs(1)), assert!(is_done.load(Relaxed))).1,
        );
    })
    .timeouts(threadcheck_lin::Timeouts::WhenIdle)
    .check();
}

#[test]
fn order_that_comes_from_precompiled_code_counts() {
    search(|| {
        let (once, cell, (sender, receiver)) = (Once::new(), OnceLock::new(), mpsc::channel());
        let values = &[0; 3].map(AtomicU32::new);
        let initialise = || {
            once.call_once(|| values[0].store(1, Relaxed));
            cell.get_or_init(|| values[1].store(1, Relaxed));
            assert_eq!([values[0].load(Relaxed), values[1].load(Relaxed)], [1, 1]);
        };
        let send = || (initialise(), values[2].store(1, Relaxed), sender.send(()).unwrap()).2;
        side_by_side(send, || {
            initialise();
            receiver.recv().unwrap();
            assert_eq!(values[2].load(Relaxed), 1);
        });
    })
    .check();
}

#[test]
fn a_data_race_is_a_warning_that_names_the_setting() {
    struct Slot(UnsafeCell<u32>, AtomicBool);
    // SAFETY: only one thread runs at a time, so the race does no harm here.
    unsafe impl Sync for Slot {}
    let summary = |store, load| {
        let body = move || {
            let slot = &*Box::new(Slot(UnsafeCell::new(0), AtomicBool::new(false)));
            // SAFETY: as above.
            let touch = || unsafe { *{ slot }.0.get() += 1 };
            side_by_side(
                || (touch(), slot.1.store(true, store)).1,
                || _ = slot.1.load(load).then(touch),
            );
        };
        search(body).run().unwrap().to_string()
    };
    assert!(summary(Relaxed, Relaxed).contains("data race; add `.memory(Memory::Races)`"));
    assert!(!summary(Release, Acquire).contains("data race"));
}

/// Dekker's protocol, with a mere compiler fence on one side.
fn asymmetric(heavy_fence: fn()) -> Exploration {
    search(move || {
        let flags = &[false, false].map(AtomicBool::new);
        let enter = |own: usize, fence: fn()| {
            flags[own].store(true, Relaxed);
            fence();
            flags[1 - own].load(Relaxed)
        };
        let light_fence = || std::sync::atomic::compiler_fence(SeqCst);
        assert!(side_by_side(|| enter(0, light_fence), || enter(1, heavy_fence)).contains(&true));
    })
}

#[test]
fn a_lone_compiler_fence_may_pair_with_one_that_is_not_seen() {
    asymmetric(|| {}).check();
}

#[test]
fn membarrier_is_a_fence_on_every_thread() {
    let membarrier = || {
        let command = libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED;
        // SAFETY: it takes no pointer. The kernel refuses a process that has not registered, which does no harm here.
        unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) };
    };
    asymmetric(membarrier).memory(Memory::Weak).check();
    asymmetric(|| std::sync::atomic::fence(SeqCst)).memory(Memory::Weak).expect_failure();
}
