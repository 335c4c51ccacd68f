//! A pair of equal numbers behind a sequence lock (Boehm, "Can Seqlocks Get Along with Programming
//! Language Memory Models?", MSPC 2012).

use super::{Guarded, fence_unless, unless};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use threadcheck_lin::{self as lin, Memory};

/// The ordering that is relaxed, or the fence that is missing.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    /// The exchange that makes the sequence odd.
    BeginWrite,
    /// The fence after it.
    WriteFence,
    /// The store that makes it even.
    EndWrite,
    /// A reader's first load of it.
    BeginRead,
    /// The fence before the second.
    ReadFence,
}

/// How the data is stored.
pub trait Data: Default + Send + Sync + 'static {
    /// May give a torn value.
    fn read(&self) -> [u64; 2];
    /// Only under the lock.
    fn write(&self, value: u64);
}

impl Data for [AtomicU64; 2] {
    fn read(&self) -> [u64; 2] {
        [self[0].load(Relaxed), self[1].load(Relaxed)]
    }

    fn write(&self, value: u64) {
        self.iter().for_each(|half| half.store(value, Relaxed));
    }
}

/// Plain data that readers race on, as most seqlocks have it. With more than two words, a volatile
/// read of the whole has no hook.
pub struct Volatile<const WORDS: usize>(Guarded<[u64; WORDS]>);

impl<const WORDS: usize> Default for Volatile<WORDS> {
    fn default() -> Self {
        Self(Guarded([0; WORDS].into()))
    }
}

impl<const WORDS: usize> Data for Volatile<WORDS> {
    fn read(&self) -> [u64; 2] {
        // SAFETY: the pointer is valid, and a torn value is thrown away.
        let words = unsafe { self.0.get().read_volatile() };
        [words[0], words[WORDS - 1]]
    }

    fn write(&self, value: u64) {
        for word in 0..WORDS {
            // SAFETY: it is within the array, and no other thread writes.
            unsafe { self.0.get().cast::<u64>().add(word).write(value) };
        }
    }
}

/// A flaw lets a reader accept a torn pair.
#[derive(Default)]
pub struct SeqLock<D> {
    sequence: AtomicUsize,
    data: D,
}

impl<D: Data> SeqLock<D> {
    fn write(&self, value: u64, flaw: Option<Flaw>) {
        let begin = unless(flaw == Some(Flaw::BeginWrite), Acquire);
        let make_odd = |sequence: usize| sequence.is_multiple_of(2).then_some(sequence + 1);
        let even = loop {
            if let Ok(even) = self.sequence.fetch_update(begin, Relaxed, make_odd) {
                break even;
            }
        };
        fence_unless(flaw == Some(Flaw::WriteFence), Release);
        self.data.write(value);
        self.sequence.store(even + 2, unless(flaw == Some(Flaw::EndWrite), Release));
    }

    fn read(&self, flaw: Option<Flaw>) -> [u64; 2] {
        loop {
            let before = self.sequence.load(unless(flaw == Some(Flaw::BeginRead), Acquire));
            let pair = self.data.read();
            fence_unless(flaw == Some(Flaw::ReadFence), Acquire);
            if before.is_multiple_of(2) && self.sequence.load(Relaxed) == before {
                return pair;
            }
        }
    }
}

/// Tests the lock against itself, under weak memory.
pub fn lin<D: Data>(flaw: Option<Flaw>) -> lin::Test<SeqLock<D>> {
    lin::Test::new(SeqLock::<D>::default)
        .op_with("write", 1..4u64, move |lock, value| lock.write(value, flaw))
        .op("read", move |lock| lock.read(flaw))
        .memory(Memory::Weak)
}

type Atomics = [AtomicU64; 2];

threadcheck_case::cases! {
    seqlock_relaxed_begin_write: lin::<Atomics>(Some(Flaw::BeginWrite)) => fails(NotLinearizable, 3);
    seqlock_no_write_fence: lin::<Atomics>(Some(Flaw::WriteFence)) => fails(NotLinearizable, 2);
    seqlock_relaxed_end_write: lin::<Atomics>(Some(Flaw::EndWrite)) => fails(NotLinearizable, 3);
    seqlock_relaxed_begin_read: lin::<Atomics>(Some(Flaw::BeginRead)) => fails(NotLinearizable, 2);
    seqlock_no_read_fence: lin::<Atomics>(Some(Flaw::ReadFence)) => fails(NotLinearizable, 2);
    seqlock_mended: lin::<Atomics>(None) => passes;
    volatile_seqlock_no_read_fence: lin::<Volatile<2>>(Some(Flaw::ReadFence))
        => fails(NotLinearizable, 2);
    volatile_seqlock_mended: lin::<Volatile<2>>(None) => passes;
    wide_volatile_seqlock_mended: lin::<Volatile<3>>(None) => passes;
}
