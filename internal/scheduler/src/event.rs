//! What a thread is about to do, and what it has done.

use crate::{LowThreads, Place, ThreadId};
use std::sync::atomic::Ordering;

/// Names a place in the code, in the same way in every process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site(pub u64);

/// A run of bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ByteRange {
    /// The first.
    pub address: usize,
    /// How many.
    pub size: usize,
}

impl ByteRange {
    /// The size of the aligned words into which memory is divided.
    pub const WORD: usize = 8;

    /// Whether it has this byte.
    #[inline(always)]
    pub fn contains(self, address: usize) -> bool {
        address.wrapping_sub(self.address) < self.size
    }

    /// The numbers of the words that it overlaps.
    #[inline]
    pub fn words(self) -> std::ops::Range<usize> {
        self.address / Self::WORD..self.address.saturating_add(self.size).div_ceil(Self::WORD)
    }

    /// Its bytes within a word, one bit each.
    #[inline]
    pub fn bytes_of(self, word: usize) -> u8 {
        let within = |address: usize| address.saturating_sub(word * Self::WORD).min(Self::WORD);
        let (before, through) =
            (within(self.address), within(self.address.saturating_add(self.size)));
        (((1u16 << through) - 1) >> before << before) as u8
    }
}

/// Something that threads act on, or wait for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resource {
    /// Nothing, or nothing that is known.
    #[default]
    None,
    /// Memory.
    Memory(ByteRange),
    /// The queue of threads that wait at an address.
    Futex(usize),
    /// Another thread.
    Thread(ThreadId),
    /// The passing of time.
    Clock,
    /// A file or a folder, by a hash of its path.
    Path(u64),
    /// Any socket, pipe or other object of the kernel's. A call on one may show on any other.
    Kernel,
    /// A task of an async runtime, by its number in the execution.
    Task(u32),
}

impl Resource {
    /// Where it is, if it is in memory.
    #[inline(always)]
    pub fn address(self) -> Option<usize> {
        match self {
            Self::Memory(ByteRange { address, .. }) | Self::Futex(address) => Some(address),
            _ => None,
        }
    }

    /// A number that is the same for all steps whose order may matter, if there are such.
    #[inline(always)]
    pub(crate) fn key(self) -> Option<u64> {
        match self {
            Self::Memory(ByteRange { address, .. }) | Self::Futex(address) => Some(address as u64),
            Self::Path(hash) => Some(hash),
            Self::Kernel => Some(0),
            Self::None | Self::Thread(_) | Self::Clock | Self::Task(_) => None,
        }
    }
}

/// A place at which threads may switch, and what the thread there is about to do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    /// Where in the execution.
    pub place: Place,
    /// Where in the code.
    pub site: Site,
    /// What comes next.
    pub kind: PointKind,
    /// What that acts on.
    pub resource: Resource,
    /// Whether it may change the resource.
    pub writes: bool,
}

impl Point {
    /// Whether it can matter which of the two next steps comes first, as far as is known.
    #[inline(always)]
    pub(crate) fn conflicts_with(&self, other: &Self) -> bool {
        let key = self.resource.key();
        (self.writes || other.writes) && key.is_some() && key == other.resource.key()
    }
}

/// What follows a point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PointKind {
    /// The thread has reached no point yet. The controller is at one of these to start a thread.
    #[default]
    Start,
    /// A call begins.
    Call,
    /// An atomic operation, a fence or a volatile access.
    Atomic,
    /// A plain access.
    Plain,
    /// An allocation, of the size of the resource.
    Allocation,
    /// A wait, a wake-up, a sleep, a yield, a spawn, a join, or a call on a descriptor or a path.
    System,
    /// Whatever follows an atomic operation, a wake-up or such a call. That may be code which has no points.
    After,
    /// The thread spins, or has run for long, and should let another run.
    Spin,
    /// The thread has blocked.
    Block,
    /// The thread has ended its job or its life.
    Exit,
}

/// Something that a thread has done, and another could notice.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// Who did it, and where in the execution.
    pub place: Place,
    /// Where in the code.
    pub site: Site,
    /// What it did.
    pub action: Action,
    /// To what.
    pub resource: Resource,
}

/// What an event did. Values keep their low 64 bits.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "the fields' names say it all")]
// With a tag of its own, listeners that are inlined into a hook know it at compile time.
#[repr(u8)]
pub enum Action {
    /// The controller started these threads, after all that has happened so far. With none, only
    /// spawned threads are left to finish. `is_alone` says that there is no second thread.
    StartPhase { threads: LowThreads, is_alone: bool },
    /// A call began.
    Call,
    /// It returned.
    Return,
    /// The thread ended its job or its life.
    Exit,
    /// An atomic operation found `old`, and left `new` if it wrote. The ordering is the one that applied.
    Atomic { operation: AtomicOperation, ordering: Ordering, old: u64, new: Option<u64> },
    /// A fence.
    Fence { ordering: Ordering },
    /// A plain read or write. It is reported just before it happens, and only if that is wanted.
    Plain { writes: bool },
    /// A volatile read, with the first byte that it finds.
    VolatileRead { first_byte: u8 },
    /// A volatile write.
    VolatileWrite,
    /// A block was allocated. It is reported only to the recorder and the memory model.
    Allocate,
    /// A block was freed.
    Free,
    /// The thread began to wait on a futex or a descriptor.
    Wait,
    /// The thread woke so many waiters.
    Wake { woken: usize },
    /// The thread began to sleep.
    Sleep { nanoseconds: u64 },
    /// The thread began to wait for another to end.
    Join,
    /// A wait, a sleep or a join is over.
    Resume { has_timed_out: bool },
    /// The thread spawned another.
    Spawn,
    /// The thread told the system that it has nothing better to do.
    Yield,
    /// The thread passed a `yield_point`.
    YieldPoint,
    /// The thread read a clock.
    ReadClock,
    /// A call on a descriptor, a path or a process. It may have done nothing, like a poll that finds
    /// nothing ready.
    Io { wrote: bool, has_done_nothing: bool },
    /// A task's turn came, and it is polled unless it is put off.
    Poll { is_put_off: bool },
    /// A thread that an earlier execution left runs for the first time in this one.
    CarryOver,
    /// The thread has made a great many plain accesses, and nothing else.
    Compute,
    /// The thread reached no point for long, so the others go on without it.
    Stall,
    /// A thread or a process outside the schedule took part.
    OutsideHelp,
}

/// What an atomic operation was asked to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it all")]
pub enum AtomicOperation {
    Load,
    Store,
    /// Named as in std: `swap`, `fetch_add`.
    Update(&'static str),
    Exchange {
        expected: u64,
    },
}
