//! Which threads wait at which address, where the system does not tell.
//!
//! No lock is taken here, since std's own are among those that are shadowed.

#[cfg(port = "macos")]
use std::sync::atomic::AtomicU32;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Past so many waiters at once, the rest go unrecorded.
const CAPACITY: usize = 4096;

/// For each waiter, the address of its lock, or zero.
static LOCKS: [AtomicUsize; CAPACITY] = [const { AtomicUsize::new(0) }; CAPACITY];
#[cfg(port = "macos")]
static WORDS: [AtomicU32; CAPACITY] = [const { AtomicU32::new(0) }; CAPACITY];
/// No place past so many has ever been used.
static USED: AtomicUsize = AtomicUsize::new(0);

/// One thread's place in the table.
pub(crate) struct Waiter(usize);

impl Waiter {
    pub(crate) fn at(lock: usize) -> Option<Self> {
        let index =
            LOCKS.iter().position(|it| it.compare_exchange(0, lock, SeqCst, SeqCst).is_ok())?;
        USED.fetch_max(index + 1, SeqCst);
        Some(Self(index))
    }

    /// It changes at each release of the lock, and so stands in for one whose insides are private.
    #[cfg(port = "macos")]
    pub(crate) fn word(&self) -> &AtomicU32 {
        &WORDS[self.0]
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        LOCKS[self.0].store(0, SeqCst);
    }
}

/// Must be called after each release of a lock.
#[cfg(port = "macos")]
pub(crate) fn note_release(lock: usize) {
    // A waiter takes its word and then tries the lock, so one of the two sees the other.
    std::sync::atomic::fence(SeqCst);
    let waiters = LOCKS[..USED.load(SeqCst)].iter().zip(&WORDS);
    waiters.filter(|it| it.0.load(SeqCst) == lock).for_each(|it| _ = it.1.fetch_add(1, SeqCst));
}

#[cfg(port = "windows")]
pub(crate) fn has_waiter(lock: usize) -> bool {
    LOCKS[..USED.load(SeqCst)].iter().any(|it| it.load(SeqCst) == lock)
}
