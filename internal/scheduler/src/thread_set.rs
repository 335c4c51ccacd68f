//! Sets of threads. Nearly all are of the first 64, and those take one word and no allocation.

use crate::{MAX_THREADS, Rng, ThreadId};
use rand::RngExt;
use std::ops::{BitAnd, BitOr, Range, Sub};

const BITS: usize = u64::BITS as usize;

/// A bit for each thread past the first word.
type HighWords = [u64; MAX_THREADS / BITS - 1];

const NO_WORDS: HighWords = [0; MAX_THREADS / BITS - 1];

/// A set of threads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ThreadSet {
    low: u64,
    /// It is never all zeros.
    high: Option<Box<HighWords>>,
}

/// A set of threads that are all among the first 64. Unlike any other, it can be copied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LowThreads(u64);

impl From<LowThreads> for ThreadSet {
    #[inline(always)]
    fn from(LowThreads(low): LowThreads) -> Self {
        Self { low, high: None }
    }
}

// Forced inline because users' debug builds leave this crate unoptimised.
impl ThreadSet {
    /// No thread.
    pub const EMPTY: Self = Self { low: 0, high: None };

    /// One thread.
    #[inline(always)]
    pub fn only(thread: ThreadId) -> Self {
        Self::EMPTY.with(thread)
    }

    /// The threads with these indices.
    pub fn range(indices: Range<usize>) -> Self {
        indices.map(ThreadId::new).collect()
    }

    /// Those of its threads that are among the first 64.
    #[inline(always)]
    pub fn low(&self) -> LowThreads {
        LowThreads(self.low)
    }

    /// This set and one more thread.
    #[inline(always)]
    #[must_use]
    pub fn with(&self, thread: ThreadId) -> Self {
        let mut set = self.copy();
        set.insert(thread);
        set
    }

    /// This set less one thread.
    #[inline(always)]
    #[must_use]
    pub fn without(&self, thread: ThreadId) -> Self {
        let mut set = self.copy();
        set.remove(thread);
        set
    }

    #[inline(always)]
    fn copy(&self) -> Self {
        match self.high {
            None => Self { low: self.low, high: None },
            Some(_) => self.combine_wide(&Self::EMPTY, |own, _| own),
        }
    }

    /// Adds a thread.
    #[inline(always)]
    pub fn insert(&mut self, thread: ThreadId) {
        match thread.index() {
            index @ ..BITS => self.low |= 1 << index,
            index => self.set_high(index, true),
        }
    }

    /// Takes a thread out, and says whether it was there.
    #[inline(always)]
    pub fn remove(&mut self, thread: ThreadId) -> bool {
        let was_there = self.contains(thread);
        match thread.index() {
            index @ ..BITS => self.low &= !(1 << index),
            index if was_there => self.set_high(index, false),
            _ => {}
        }
        was_there
    }

    #[inline(never)]
    fn set_high(&mut self, index: usize, is_member: bool) {
        let word = &mut self.high.get_or_insert_default()[index / BITS - 1];
        *word = *word & !(1 << (index % BITS)) | u64::from(is_member) << (index % BITS);
        self.high.take_if(|words| **words == NO_WORDS);
    }

    /// Whether the thread is in the set.
    #[inline(always)]
    pub fn contains(&self, thread: ThreadId) -> bool {
        self.word(thread.index() / BITS) >> (thread.index() % BITS) & 1 == 1
    }

    #[inline(always)]
    fn word(&self, number: usize) -> u64 {
        match &self.high {
            _ if number == 0 => self.low,
            Some(words) => words[number - 1],
            None => 0,
        }
    }

    /// Whether no thread is in the set.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        matches!(self, Self { low: 0, high: None })
    }

    /// How many threads are in the set.
    #[inline(always)]
    pub fn len(&self) -> usize {
        let high = match &self.high {
            Some(words) => words.iter().map(|word| word.count_ones()).sum(),
            None => 0,
        };
        (self.low.count_ones() + high) as usize
    }

    /// Whether two threads or more are in the set.
    #[inline(always)]
    pub fn has_several(&self) -> bool {
        self.low & self.low.wrapping_sub(1) != 0 || (self.high.is_some() && self.len() > 1)
    }

    /// Whether any thread but this one is in the set.
    #[inline(always)]
    pub fn has_other_than(&self, thread: ThreadId) -> bool {
        if self.contains(thread) { self.has_several() } else { !self.is_empty() }
    }

    /// The thread with the lowest id.
    #[inline(always)]
    pub fn first(&self) -> Option<ThreadId> {
        self.iter().next()
    }

    /// The next thread above `thread`, wrapping round, and so that one itself if there is no other.
    pub(crate) fn next_after(&self, thread: ThreadId) -> Option<ThreadId> {
        let number = thread.index() / BITS;
        let bits = self.word(number) & u64::MAX << (thread.index() % BITS) << 1;
        Members { set: self, number, bits }.next().or_else(|| self.first())
    }

    /// A thread picked uniformly. The set must not be empty.
    pub fn sample(&self, rng: &mut Rng) -> ThreadId {
        let skipped = if self.has_several() { rng.random_range(0..self.len() as u32) } else { 0 };
        self.iter().nth(skipped as usize).expect("there is a thread to pick")
    }

    /// The threads, lowest id first.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = ThreadId> {
        Members { set: self, number: 0, bits: self.low }
    }

    #[inline(never)]
    fn combine_wide(&self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        let [own, others] = [self, other].map(|set| set.high.as_deref().unwrap_or(&NO_WORDS));
        let high: HighWords = std::array::from_fn(|index| combine(own[index], others[index]));
        let high = (high != NO_WORDS).then(|| Box::new(high));
        Self { low: combine(self.low, other.low), high }
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident = |$own:ident, $other:ident| $result:expr;)*) => {$(
        impl $operator for &ThreadSet {
            type Output = ThreadSet;

            #[inline(always)]
            fn $method(self, other: Self) -> ThreadSet {
                let (None, None) = (&self.high, &other.high) else {
                    return self.combine_wide(other, |$own, $other| $result);
                };
                let ($own, $other) = (self.low, other.low);
                ThreadSet { low: $result, high: None }
            }
        }
    )*};
}

operators! {
    BitOr::bitor = |own, other| own | other;
    BitAnd::bitand = |own, other| own & other;
    Sub::sub = |own, other| own & !other;
}

struct Members<'a> {
    set: &'a ThreadSet,
    /// The word that is being read, and what is left of it.
    number: usize,
    bits: u64,
}

impl Iterator for Members<'_> {
    type Item = ThreadId;

    #[inline(always)]
    fn next(&mut self) -> Option<ThreadId> {
        while self.bits == 0 {
            let Some(words) = &self.set.high else { return None };
            self.bits = *words.get(self.number)?;
            self.number += 1;
        }
        let index = self.number * BITS + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(ThreadId::new(index))
    }
}

impl FromIterator<ThreadId> for ThreadSet {
    fn from_iter<I: IntoIterator<Item = ThreadId>>(threads: I) -> Self {
        let mut set = Self::EMPTY;
        threads.into_iter().for_each(|thread| set.insert(thread));
        set
    }
}
