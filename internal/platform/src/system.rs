//! What every port says of threads, in the same words.

use std::cell::Cell;
use std::time::Duration;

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

/// The two words of thread-local storage that every hook reads. Only the hooks know what they point to.
#[derive(Default)]
#[repr(C)]
pub struct HookWords {
    /// Not null if a runtime manages the thread.
    pub managed: Cell<*const ()>,
    /// The same while it is in user code, and otherwise null.
    pub active: Cell<*const ()>,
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
