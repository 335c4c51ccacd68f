//! What every port says of itself and of threads, in the same words.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

/// What a port knows of itself without trying.
pub struct Port {
    /// How it has been tested, or why it catches nothing, as a sentence without its full stop.
    pub standing: &'static str,
    /// Whether a search must first try its hooks, and do without those that fail.
    pub needs_self_test: bool,
    /// The sizes of the words that std's locks, `Once` and `park` are made of, smallest first.
    pub futex_sizes: &'static [usize],
    /// Whether all the synchronisation in std's precompiled code leaves a trace, as the memory model needs.
    pub models_memory: bool,
    /// Whether calls on descriptors, paths and processes are caught.
    pub catches_io: bool,
    /// What else it cannot do, each with the reason.
    pub limits: &'static [(&'static str, &'static str)],
}

/// The name of every thread that a runtime starts to run user code.
pub const THREAD_NAME: &str = "threadcheck";
/// The name of a runtime's watchdog. It fits the 15 bytes that Linux keeps.
pub const WATCHDOG_NAME: &str = "threadcheck-dog";

/// Holds what threads have printed.
pub type OutputBuffer = std::sync::Arc<std::sync::Mutex<Vec<u8>>>;

/// How many threads can really run at once.
pub fn cores() -> usize {
    static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Who else in the process might yet wake one of our threads, least likely first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Neighbours {
    /// All other threads wait with no deadline.
    Quiet,
    /// Only other runtimes are at work. They may hold a static lock, but not for long.
    OtherSearches,
    /// Some thread runs, sleeps or waits for input.
    Busy,
}

/// What a thread that has not reached a point for a while is doing.
#[derive(Clone, Copy, Debug)]
pub struct ThreadActivity {
    /// The processor time that it has had.
    pub cpu_time: Duration,
    /// Whether it waits in the kernel.
    pub asleep: bool,
}

/// The thread-local storage that every hook reads. Only the hooks know what its words point to. All zeros
/// is its first value.
#[repr(C)]
pub struct HookWords {
    /// Not null if a runtime manages the thread.
    pub managed: Cell<*const ()>,
    /// The same while it is in user code, and otherwise null.
    pub active: Cell<*const ()>,
    /// See [`set_clock_lead`](crate::set_clock_lead).
    #[cfg(shadowing)]
    pub(crate) lead: Cell<Duration>,
}

impl HookWords {
    /// Those of a thread that has just started.
    #[allow(clippy::declare_interior_mutable_const, reason = "each thread gets a copy")]
    pub const NONE: Self = Self {
        managed: Cell::new(std::ptr::null()),
        active: Cell::new(std::ptr::null()),
        #[cfg(shadowing)]
        lead: Cell::new(Duration::ZERO),
    };
}

/// An atomic integer of up to 64 bits.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    address: usize,
    size: usize,
    lifetime: PhantomData<&'a ()>,
}

impl<'a> From<&'a AtomicU32> for Word<'a> {
    fn from(word: &'a AtomicU32) -> Self {
        Self { address: word.as_ptr() as usize, size: size_of::<u32>(), lifetime: PhantomData }
    }
}

impl Word<'_> {
    /// Of a wider integer, it is the low 64 bits.
    ///
    /// # Safety
    /// It must be aligned, and readable whenever it is loaded.
    pub unsafe fn at(address: usize, size: usize) -> Self {
        Self { address, size, lifetime: PhantomData }
    }

    /// Where it is.
    pub fn address(self) -> usize {
        self.address
    }

    /// How many bytes it has.
    pub fn size(self) -> usize {
        self.size
    }

    /// Its value.
    #[inline]
    pub fn load(self) -> u64 {
        // SAFETY: that was promised as it was made.
        unsafe {
            match self.size {
                1 => AtomicU8::from_ptr(self.address as *mut u8).load(SeqCst).into(),
                2 => AtomicU16::from_ptr(self.address as *mut u16).load(SeqCst).into(),
                4 => AtomicU32::from_ptr(self.address as *mut u32).load(SeqCst).into(),
                _ => AtomicU64::from_ptr(self.address as *mut u64).load(SeqCst),
            }
        }
    }
}

/// Who resumed a saved stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
pub enum ResumedBy {
    /// Another thread on the same carrier, which left the runtime locked.
    Switch,
    /// A carrier that was idle, or the thread that it carried.
    Carrier,
    /// The OS thread that it belongs to.
    Owner,
}
