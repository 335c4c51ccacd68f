//! Happens-before, kept true although some synchronisation reaches no hook.
//!
//! The slow paths of std's locks, `Once`, `Condvar` and `park` are precompiled, and threads outside the
//! runtime have no hooks at all. ThreadSanitizer asks for std to be rebuilt; we cannot, so these rules
//! are our own. They look for the traces that such code leaves: a futex call, a failed attempt on a word
//! of a futex's size, or an atomic whose value has changed since hooks last saw it.
//!
//! Each rule adds happens-before where there may have been some. That can hide a race or a stale
//! value in one execution, but never makes one up.

use super::causality::{Causality, acquires};
use super::shadow::{Conflict, Shadow, ShadowAccess};
use super::stores::{Store, Stores};
use super::vector_clock::{SLOTS, SlotId, VectorClock};
use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use threadcheck_platform::{AtomicAccess, AtomicKind, PORT, Word, is_static, peek_futex};
use threadcheck_scheduler::ByteRange;

/// What `unpark` swaps in.
const TOKEN: u64 = 1;
/// The words of `park` and of a `Mutex` are of the smallest size.
const SMALL_FUTEX: usize = PORT.futex_sizes[0];
/// Past so many, the oldest counts as taken.
const MOST_TOKENS: usize = 16;

/// Whether std's locks, `Once` or `park` have words of this size.
fn is_futex(atomic: &AtomicAccess) -> bool {
    PORT.futex_sizes.contains(&atomic.size)
}

/// Precompiled code into which a thread may have gone on, after an atomic operation that did not write.
#[derive(Clone, Copy, PartialEq, Eq)]
enum SlowPath {
    /// After a failed exchange, or a stale load.
    Lock,
    /// After a relaxed load. It succeeds only if another thread runs first.
    LockAfterSwitch,
    /// After an acquiring load.
    Once,
}

#[derive(Default)]
pub(super) struct Synchronisation {
    pub(super) causality: Causality,
    pub(super) shadow: Shadow,
    /// What threads had done when they called the kernel to wait or wake. `Condvar::wait` unlocks
    /// just before, with no hook.
    before_kernel: VectorClock,
    /// What has been released through words of a futex's size.
    futexes: VectorClock,
    /// The slow path that each thread may be in, and the address of its word.
    slow_paths: [Option<(SlowPath, usize)>; SLOTS],
    /// Words that look like a token of `unpark`, which `park` takes with no hook.
    tokens: Vec<(usize, VectorClock)>,
    /// Words that look like a `Once` whose closure runs. `wait` has no hook if it comes too late to
    /// block.
    running_onces: Vec<usize>,
    /// Static locks that were taken with no hook, as that of `stderr` is, and what their unlocks released.
    unseen_locks: BTreeMap<usize, VectorClock>,
    /// The release fences that plain writes followed, as in a seqlock. A volatile read of a whole
    /// struct has no hook.
    fenced_writes: VectorClock,
}

impl Synchronisation {
    pub(super) fn clear(&mut self) {
        self.shadow.clear();
        *self = Self { shadow: std::mem::take(&mut self.shadow), ..Self::default() };
    }

    pub(super) fn racing_access(
        &mut self,
        new: &ShadowAccess,
        span: ByteRange,
    ) -> Option<Conflict> {
        self.shadow.racing_access(span, new, &self.causality.view(new.slot).clock)
    }

    pub(super) fn enter_kernel(&mut self, slot: SlotId) {
        self.before_kernel.join(&self.causality.past(slot));
    }

    pub(super) fn leave_kernel(&mut self, slot: SlotId) {
        self.causality.acquire(slot, &self.before_kernel);
        self.causality.acquire(slot, &self.futexes);
    }

    pub(super) fn note_no_switch(&mut self, slot: SlotId) {
        self.slow_paths[slot.index()].take_if(|(path, _)| *path == SlowPath::LockAfterSwitch);
    }

    /// Hears of an atomic operation, and the age of the store that it follows.
    pub(super) fn note_atomic(
        &mut self,
        slot: SlotId,
        atomic: &AtomicAccess,
        age: usize,
        wrote: bool,
    ) {
        self.causality.view(slot).follows_release_fence = false;
        if is_futex(atomic) && acquires(atomic.ordering_if(wrote)) {
            self.causality.acquire(slot, &self.before_kernel);
        }
        if is_futex(atomic) && !wrote {
            let path = match (atomic.kind, atomic.ordering) {
                (AtomicKind::Load, Ordering::Acquire) => SlowPath::Once,
                (AtomicKind::Load, _) if age == 0 => SlowPath::LockAfterSwitch,
                _ => SlowPath::Lock,
            };
            self.slow_paths[slot.index()] = Some((path, atomic.address));
        }
    }

    /// The store before this one may have had no hook.
    pub(super) fn note_store(
        &mut self,
        atomic: &AtomicAccess,
        store: &Store,
        follows_unseen: bool,
    ) {
        if !is_futex(atomic) {
            return;
        }
        self.futexes.join(&store.released);
        if atomic.size != SMALL_FUTEX {
            return;
        }
        self.tokens.retain(|&(address, _)| address != atomic.address);
        let unpark = (AtomicKind::Update("swap"), Ordering::Release, TOKEN);
        if (atomic.kind, atomic.ordering, store.value) == unpark {
            self.tokens.push((atomic.address, store.released));
        }
        let is_unlock = (atomic.kind, atomic.ordering, store.value) == (unpark.0, unpark.1, 0);
        if is_unlock && follows_unseen && is_static(atomic.address) {
            self.unseen_locks.entry(atomic.address).or_default().join(&store.released);
        }
    }

    pub(super) fn note_fence(&mut self, slot: SlotId, ordering: Ordering) {
        if acquires(ordering) {
            self.causality.acquire(slot, &self.fenced_writes);
        }
    }

    pub(super) fn note_plain_write(&mut self, slot: SlotId) {
        let view = self.causality.view(slot);
        if view.follows_release_fence {
            self.fenced_writes.join(&view.fenced);
        }
    }

    /// The thread has come to a hook, and so is out of any slow path.
    pub(super) fn end_slow_path(&mut self, slot: SlotId) {
        if let Some((_, address)) = self.slow_paths[slot.index()] {
            self.causality.acquire(slot, &self.before_kernel);
            self.read_again(slot, address);
            self.slow_paths[slot.index()] = None;
        }
    }

    /// Looks at the words that this thread may have acquired with no hook at all.
    pub(super) fn check_tokens_and_onces(&mut self, slot: SlotId) {
        for (&address, released) in &self.unseen_locks {
            // SAFETY: it is a static, and an atomic operation found it aligned.
            if unsafe { read_atomic(ByteRange { address, size: SMALL_FUTEX }) } != 0 {
                self.causality.acquire(slot, released);
            }
        }
        for index in (0..self.tokens.len()).rev() {
            let (address, released) = self.tokens[index];
            let too_old = index + MOST_TOKENS < self.tokens.len();
            let is_new = !self.causality.view(slot).clock.covers(&released);
            if too_old || (is_new && peek_futex(address, SMALL_FUTEX, TOKEN) != Some(TOKEN)) {
                // There is no telling which thread took it.
                self.causality.acquire_everywhere(&self.tokens.remove(index).1);
            }
        }
        // From the end, since reading may take one out and put it back there.
        for index in (0..self.running_onces.len()).rev() {
            self.read_again(slot, self.running_onces[index]);
        }
    }

    /// Reads a word that may be gone by now.
    fn read_again(&mut self, slot: SlotId, address: usize) {
        if let Some((size, known)) =
            self.shadow.atomic_at(address).map(|it| (it.0.size, it.1.aged(0).value))
        {
            self.reconcile(slot, address, peek_futex(address, size, known).unwrap_or(!known));
        }
    }

    /// Checks that the newest store of a known atomic is what memory holds.
    pub(super) fn reconcile(&mut self, slot: SlotId, address: usize, current: u64) {
        if self.shadow.stores(address).aged(0).value != current {
            self.note_hidden_change(slot, address, current);
        }
    }

    /// Any thread may have released the atomic, and any that may be in a slow path there may have
    /// acquired it.
    #[cold]
    fn note_hidden_change(&mut self, slot: SlotId, address: usize, current: u64) {
        let (everything, stores) = (self.causality.everything(), self.shadow.stores(address));
        let known = std::mem::replace(stores, Stores::new(current, everything)).aged(0).value;
        self.causality.acquire(slot, &everything);
        for (other, path) in self.slow_paths.iter().enumerate() {
            if path.is_some_and(|(_, word)| word == address) {
                self.causality.acquire(SlotId(other as u8), &everything);
            }
        }
        let onces = &mut self.running_onces;
        let was_running = onces.extract_if(.., |once| *once == address).count() > 0;
        if was_running || self.slow_paths.contains(&Some((SlowPath::Once, address))) {
            self.causality.acquire_everywhere(&everything);
            // A waiter only adds a bit to the state.
            if !was_running || current & known == known {
                onces.push(address);
            }
        }
        for (_, released) in self.tokens.extract_if(.., |token| token.0 == address) {
            self.causality.acquire_everywhere(&released);
        }
    }

    /// Makes the atomic known, for an operation that finds `current` in memory.
    pub(super) fn find_atomic(&mut self, slot: SlotId, atomic: &AtomicAccess, current: u64) {
        let span = ByteRange { address: atomic.address, size: atomic.size };
        if let Some((known_span, stores)) = self.shadow.atomic_at(span.address) {
            if std::mem::replace(known_span, span) != span || stores.aged(0).value != current {
                self.note_hidden_change(slot, span.address, current);
            }
            return;
        }
        // `thread::scope` waits for a count that its threads raise and lower with no hook.
        let may_end_scope = self.causality.view(slot).has_spawned
            && (atomic.kind, atomic.ordering) == (AtomicKind::Load, Ordering::Acquire)
            && (atomic.size, current) == (size_of::<usize>(), 0);
        let is_foreign = may_end_scope || !self.shadow.is_written(span);
        let released = if is_foreign { self.causality.everything() } else { Default::default() };
        self.shadow.add_atomic(span, Stores::new(current, released));
    }

    /// Whether hooks have seen what led to this free. A block that they never saw written is std's
    /// own, and a count in any block may have been dropped with no hook.
    ///
    /// # Safety
    /// The block must be readable, and end on a word.
    pub(super) unsafe fn is_free_seen(&mut self, slot: SlotId, block: ByteRange) -> bool {
        for atomic in self.shadow.atomics_in(block) {
            // SAFETY: it starts in the block, and an atomic operation found it aligned, so the word
            // at most that is read ends there too.
            self.reconcile(slot, atomic.address, unsafe { read_atomic(atomic) });
        }
        self.shadow.is_written(block)
    }
}

/// The low 64 bits of an atomic.
///
/// # Safety
/// Those must be readable and aligned.
pub(crate) unsafe fn read_atomic(ByteRange { address, size }: ByteRange) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { Word::at(address, size) }.load()
}
