//! Names for threads, and tables with an entry for each.

use std::ops::{Index, IndexMut};

/// How many threads there can be at a time, the controller included.
pub const MAX_THREADS: usize = 33 * 64;

/// A thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(u16);

impl ThreadId {
    /// The thread that starts each phase, and runs when no other can. Tokens store its number.
    pub const CONTROLLER: Self = Self(63);

    /// The thread with this index, which must be below [`MAX_THREADS`].
    #[inline(always)]
    pub const fn new(index: usize) -> Self {
        assert!(index < MAX_THREADS, "there are too many threads");
        Self(index as u16)
    }

    /// Its index.
    #[inline(always)]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A value for each thread. It grows as threads with higher ids are given one.
pub struct PerThread<T> {
    values: Vec<T>,
    default: T,
}

impl<T: Default> Default for PerThread<T> {
    fn default() -> Self {
        // A user's allocator may hold a lock of its own at a point, so there is room from the start.
        let mut table = Self { values: Vec::new(), default: T::default() };
        table.make_room(ThreadId::CONTROLLER);
        table
    }
}

impl<T: Default> PerThread<T> {
    #[cold]
    fn make_room(&mut self, thread: ThreadId) {
        self.values.resize_with(thread.index() + 1, T::default);
    }

    /// Gives every thread the default again.
    pub(crate) fn reset(&mut self) {
        self.values.fill_with(T::default);
    }

    /// Gives one thread's value to another, and leaves it the default.
    pub fn transfer(&mut self, from: ThreadId, to: ThreadId) {
        self[to] = std::mem::take(&mut self[from]);
    }
}

impl<T> Index<ThreadId> for PerThread<T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, thread: ThreadId) -> &T {
        if thread.index() < self.values.len() {
            &self.values[thread.index()]
        } else {
            &self.default
        }
    }
}

impl<T: Default> IndexMut<ThreadId> for PerThread<T> {
    #[inline(always)]
    fn index_mut(&mut self, thread: ThreadId) -> &mut T {
        if thread.index() >= self.values.len() {
            self.make_room(thread);
        }
        &mut self.values[thread.index()]
    }
}
