//! A global allocator that takes a lock, which threadcheck's own code then needs too.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use threadcheck_lin::{Allocator, FailureKind, Test, explore};

static LOCK: Mutex<()> = Mutex::new(());
static IS_WRAPPED: AtomicBool = AtomicBool::new(true);

struct Locking;

// SAFETY: every call goes to `System`, with the same arguments.
unsafe impl GlobalAlloc for Locking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let _held = LOCK.lock();
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let _held = LOCK.lock();
        // SAFETY: the caller's promise is passed on.
        unsafe { System.dealloc(block, layout) }
    }
}

struct Either;

impl Either {
    fn chosen(&self) -> &'static dyn GlobalAlloc {
        static WRAPPED: Allocator<Locking> = Allocator::new(Locking);
        if IS_WRAPPED.load(Relaxed) { &WRAPPED } else { &Locking }
    }
}

// SAFETY: both end in the same allocator.
unsafe impl GlobalAlloc for Either {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.chosen().alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.chosen().dealloc(block, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Either = Either;

fn search() {
    let test = Test::new(Mutex::<Vec<u8>>::default).op("copy", |it| it.lock().unwrap().clone());
    test.op("push", |it| it.lock().unwrap().push(0)).seed(1).scenarios(40).check();
}

#[test]
fn wrapped_it_is_searched() {
    search();
}

#[test]
#[cfg_attr(not(threadcheck), ignore = "needs cargo threadcheck")]
fn wrapped_it_still_shows_a_use_after_free() {
    let read_freed = || {
        let block = Box::new(7u64);
        let place = &raw const *block;
        drop(block);
        // SAFETY: this is the fault under test, and the freed block is held back.
        std::hint::black_box(unsafe { place.read_volatile() });
    };
    let failure = explore(read_freed).seed(1).schedules(1).expect_failure();
    assert_eq!(failure.kind(), FailureKind::UseAfterFree);
}

#[test]
fn unwrapped_it_ends_with_advice() {
    if std::env::var_os("RUNS_ALONE").is_some() {
        IS_WRAPPED.store(false, Relaxed);
        return search();
    }
    let mut command = threadcheck_process::this_program();
    let output = command.arg("unwrapped").env("RUNS_ALONE", "1").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.code() == Some(101) && text.contains("Wrap that in `Allocator`"),
        "{text}"
    );
}
