//! The hooks that this process does without, because they have failed the self-test.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// Hooks that work only together. Each group relies on those before it: a wait with a deadline needs the
/// clocks, and a thread that is scheduled needs its waits to be seen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum HookGroup {
    Clocks,
    Waits,
    Threads,
}

static FIRST_OFF: AtomicU8 = AtomicU8::new(u8::MAX);

impl HookGroup {
    #[inline(always)]
    pub(crate) fn is_on(self) -> bool {
        (self as u8) < FIRST_OFF.load(Relaxed)
    }

    /// Leaves these calls to the system from now on, with those of the groups that rely on them.
    pub(crate) fn switch_off(self) {
        FIRST_OFF.fetch_min(self as u8, Relaxed);
    }

    /// What that means for a search.
    pub(crate) fn loss(self) -> &'static str {
        match self {
            Self::Clocks => {
                "time is real, a deadlock is reported as a timeout, and threads that a test spawns are not scheduled"
            }
            Self::Waits => {
                "a deadlock is reported as a timeout, and threads that a test spawns are not scheduled"
            }
            Self::Threads => "threads that a test spawns are not scheduled",
        }
    }
}
