//! Faults below the level of results, which only an instrumented build can see.
//!
//! Each structure takes the one `Flaw` that it has, or `None` for the mended twin. There is a flaw
//! for every ordering that the twin needs.

pub mod assembly_fence;
pub mod mailbox;
pub mod peterson;
pub mod reference_count;
pub mod ring;
pub mod seqlock;
pub mod spin_lock;
pub mod stale_address;
pub mod treiber;
pub mod weak_exchange;

use std::cell::UnsafeCell;
use std::sync::atomic::Ordering::{self, Relaxed};
use threadcheck_case::Case;

pub(crate) fn cases() -> Vec<Case> {
    [
        spin_lock::CASES,
        seqlock::CASES,
        reference_count::CASES,
        treiber::CASES,
        stale_address::CASES,
        ring::CASES,
        peterson::CASES,
        mailbox::CASES,
        weak_exchange::CASES,
        assembly_fence::CASES,
    ]
    .concat()
}

fn unless(is_flawed: bool, ordering: Ordering) -> Ordering {
    if is_flawed { Relaxed } else { ordering }
}

fn fence_unless(is_flawed: bool, ordering: Ordering) {
    if !is_flawed {
        std::sync::atomic::fence(ordering);
    }
}

/// Plain memory that some protocol is meant to guard.
#[derive(Default)]
struct Guarded<T>(UnsafeCell<T>);

// SAFETY: the protocol sees to it, in each mended twin.
unsafe impl<T: Send> Sync for Guarded<T> {}

impl<T> Guarded<T> {
    fn get(&self) -> *mut T {
        self.0.get()
    }
}
