//! Words that stand in for locks whose insides are private to the system.
//!
//! A managed thread that finds a lock taken waits on a word from here. Every release of that lock changes
//! the word, so the runtime sees one by a thread that it does not manage. No lock is taken here, since std's
//! own are among those that are shadowed.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::SeqCst};

/// Past so many waiters at once, waits are left to the system and the watchdog.
const CAPACITY: usize = 4096;

/// For each word, the address of the lock that it stands for, or zero.
static LOCKS: [AtomicUsize; CAPACITY] = [const { AtomicUsize::new(0) }; CAPACITY];
static WORDS: [AtomicU32; CAPACITY] = [const { AtomicU32::new(0) }; CAPACITY];
/// No word past so many has ever been used.
static USED: AtomicUsize = AtomicUsize::new(0);

/// One thread's hold on a word.
pub(super) struct Waiter(usize);

impl Waiter {
    pub(super) fn at(lock: usize) -> Option<Self> {
        let index =
            LOCKS.iter().position(|it| it.compare_exchange(0, lock, SeqCst, SeqCst).is_ok())?;
        USED.fetch_max(index + 1, SeqCst);
        Some(Self(index))
    }

    pub(super) fn word(&self) -> &AtomicU32 {
        &WORDS[self.0]
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        LOCKS[self.0].store(0, SeqCst);
    }
}

/// Must be called after each release of a lock.
pub(super) fn note_release(lock: usize) {
    // A waiter takes its word and then tries the lock, so one of the two sees the other.
    std::sync::atomic::fence(SeqCst);
    let waiters = LOCKS[..USED.load(SeqCst)].iter().zip(&WORDS);
    waiters.filter(|it| it.0.load(SeqCst) == lock).for_each(|it| _ = it.1.fetch_add(1, SeqCst));
}
