//! What is built on waiting for a word to change, where the system offers that.

use crate::kernel::{wait_on_word, wake_word};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

/// Counts the wake-ups that have gone to the system. Words that share a counter may wake for no reason.
static WAKES: [AtomicU32; 1021] = [const { AtomicU32::new(0) }; 1021];

fn counter(address: usize) -> &'static AtomicU32 {
    &WAKES[address % WAKES.len()]
}

/// A number that changes whenever a thread of this process asks the system to wake those at an address.
pub fn wakes_at(address: usize) -> u32 {
    counter(address).load(Ordering::SeqCst)
}

pub(crate) fn count_wake(address: usize) {
    counter(address).fetch_add(1, Ordering::SeqCst);
}

/// Lets one thread sleep until another says so. A wake-up that comes first is kept.
#[derive(Debug, Default)]
pub struct Parker(AtomicU32);

impl Parker {
    const EMPTY: u32 = 0;
    const NOTIFIED: u32 = 1;
    const PARKED: u32 = u32::MAX;

    /// May return for no reason.
    pub fn park(&self, limit: Option<Duration>) {
        if self.0.fetch_sub(1, Ordering::Acquire) == Self::EMPTY {
            wait_on_word((&self.0).into(), Self::PARKED.into(), limit);
            self.0.swap(Self::EMPTY, Ordering::Acquire);
        }
    }

    /// Ends the current sleep, or else the next.
    pub fn unpark(&self) {
        if self.0.swap(Self::NOTIFIED, Ordering::Release) == Self::PARKED {
            wake_word(&self.0);
        }
    }
}
