//! What a search is running right now, kept where a signal handler or another process can read it.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::{iter, ptr};

#[derive(Clone, Copy)]
pub(crate) enum StatusField {
    /// 1 while a search in this process uses the block.
    Claimed,
    /// Changes whenever a phase of an execution begins.
    Heartbeat,
    Executions,
    /// Of the current execution.
    Seed,
    /// The thread that crashed, counting from 1, or 0 if that is not known.
    CrashedThread,
    /// What that thread was doing.
    CrashedLabel,
    /// The test sets this to 1 to end the worker's search.
    Stop,
    /// The test sets this to 1 to have the start of each execution marked in the worker's output.
    MarksOutput,
    /// A fresh process sets this to 1 if a whole test turns out to make a search of its own.
    HasOwnSearch,
    /// The length of the case's description, in bytes.
    TextLength,
    /// How many numbers the current execution's schedule has, or 0 if it has none.
    ScheduleLength,
}

/// Where the description and the schedule begin.
const TEXT: usize = StatusField::ScheduleLength as usize + 1;
const SCHEDULE: usize = 1 << 12;
const WORDS_IN_PROCESS: usize = 1 << 14;

/// The blocks of the searches in this process. The list only grows, so a signal handler may walk it.
struct BlockList {
    words: Box<[AtomicU64]>,
    next: OnceLock<Box<Self>>,
}

static IN_PROCESS: OnceLock<Box<BlockList>> = OnceLock::new();

/// A word for each [`StatusField`], then a description of the current case, and then the current
/// schedule, as the numbers of its token.
#[derive(Clone, Copy)]
pub(crate) struct StatusBlock<'a>(pub(crate) &'a [AtomicU64]);

impl StatusBlock<'static> {
    /// One for a search in this process. Give it back by clearing [`StatusField::Claimed`].
    pub(crate) fn claim() -> Self {
        let mut rest = &IN_PROCESS;
        loop {
            let BlockList { words, next } = &**rest.get_or_init(|| {
                let words = (0..WORDS_IN_PROCESS).map(|_| AtomicU64::new(0)).collect();
                Box::new(BlockList { words, next: OnceLock::new() })
            });
            if words[StatusField::Claimed as usize].swap(1, Acquire) == 0 {
                words[1..TEXT].iter().for_each(|word| word.store(0, Relaxed));
                return Self(words);
            }
            rest = next;
        }
    }

    pub(crate) fn claimed() -> impl Iterator<Item = Self> {
        let lists = iter::successors(IN_PROCESS.get(), |list| list.next.get());
        lists.map(|list| Self(&list.words)).filter(|block| block.get(StatusField::Claimed) == 1)
    }
}

impl StatusBlock<'_> {
    pub(crate) fn get(self, field: StatusField) -> u64 {
        self.0[field as usize].load(Acquire)
    }

    pub(crate) fn set(self, field: StatusField, value: u64) {
        self.0[field as usize].store(value, Release);
    }

    /// For a field with one writer, or whose exact value does not matter.
    pub(crate) fn increment(self, field: StatusField) {
        self.set(field, self.get(field).wrapping_add(1));
    }

    /// Says whether the bytes fit. If they do not, there is no description.
    pub(crate) fn describe(self, bytes: &[u8]) -> bool {
        self.set(StatusField::TextLength, 0);
        let Some(words) = self.0[TEXT..SCHEDULE].get(..bytes.len().div_ceil(8)) else {
            return false;
        };
        for (word, chunk) in words.iter().zip(bytes.chunks(8)) {
            let mut padded = [0; 8];
            padded[..chunk.len()].copy_from_slice(chunk);
            word.store(u64::from_ne_bytes(padded), Relaxed);
        }
        self.set(StatusField::TextLength, bytes.len() as u64);
        true
    }

    pub(crate) fn description(self) -> impl Iterator<Item = u8> {
        let bytes = self.0[TEXT..].iter().flat_map(|word| word.load(Relaxed).to_ne_bytes());
        bytes.take(self.get(StatusField::TextLength) as usize)
    }

    /// Adds to the schedule, unless it has filled the block.
    pub(crate) fn extend_schedule(self, numbers: &[u64]) {
        let length = self.get(StatusField::ScheduleLength) as usize;
        if let Some(words) = self.0[SCHEDULE..].get(length..length + numbers.len()) {
            words.iter().zip(numbers).for_each(|(word, &number)| word.store(number, Relaxed));
            self.set(StatusField::ScheduleLength, (length + numbers.len()) as u64);
        }
    }

    pub(crate) fn schedule(self) -> impl Iterator<Item = u64> {
        let numbers = self.0[SCHEDULE..].iter().map(|word| word.load(Relaxed));
        numbers.take(self.get(StatusField::ScheduleLength) as usize)
    }
}

// These have no destructors, so a signal handler may read them.
thread_local! {
    static TAG: Cell<SearchTag> = const { Cell::new(SearchTag(None)) };
    /// The values of [`StatusField::CrashedThread`] and its label, should this thread crash.
    static ACTIVITY: Cell<(u32, u32)> = const { Cell::new((0, 0)) };
}

/// Which search a thread works for.
#[derive(Clone, Copy)]
pub(crate) struct SearchTag(pub(crate) Option<StatusBlock<'static>>);

impl SearchTag {
    pub(crate) fn of_this_thread() -> Self {
        TAG.get()
    }

    /// Makes this thread work for the search, and shows that the search is alive.
    pub(crate) fn adopt(self) {
        TAG.set(self);
        self.0.iter().for_each(|block| block.increment(StatusField::Heartbeat));
    }

    pub(crate) fn is(self, block: StatusBlock<'_>) -> bool {
        self.0.is_some_and(|own| ptr::eq(own.0, block.0))
    }
}

/// Notes what this pooled thread is about to do, in case it crashes.
pub(crate) fn note_label(thread: usize, label: u32) {
    ACTIVITY.set((thread as u32 + 1, label));
}

/// Leaves what this thread was doing in the block of its search, if it is a pooled thread.
pub(crate) fn note_crash() {
    if let (SearchTag(Some(block)), (thread @ 1.., label)) = (TAG.get(), ACTIVITY.get()) {
        block.set(StatusField::CrashedLabel, label.into());
        block.set(StatusField::CrashedThread, thread.into());
    }
}
