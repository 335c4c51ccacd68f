//! What each event does to the model.

use super::causality::{View, acquires, releases};
use super::seq_cst::{Constraints, SeqCstOrder};
use super::shadow::{Accessor, ShadowAccess};
use super::stores::{MOST_STORES, Store};
use super::synchronisation::Synchronisation;
use super::vector_clock::{SlotId, VectorClock};
use crate::outcome::Outcome;
use crate::plan::{Memory, is_spawned};
use crate::recorder::StepNumber;
use std::sync::atomic::Ordering;
use threadcheck_platform::{self as platform, AtomicAccess, AtomicEffect, AtomicKind};
use threadcheck_scheduler::{Action, ByteRange, Event, Place, Resource, Site, ThreadId};

/// The store that an atomic operation is to follow.
#[derive(Clone, Copy)]
pub(crate) struct ChosenStore {
    slot: SlotId,
    age: usize,
    /// Unless it is the newest: its value, and the step of the newest, which the operation misses.
    pub(crate) stale: Option<(u64, Option<StepNumber>)>,
}

#[derive(Default)]
pub(crate) struct MemoryModel {
    /// `Sequential` also once an execution has more threads than can be followed.
    memory: Memory,
    /// Whether the test did not ask for a model. It then patches no code and fails no exchange for no reason.
    /// And since a test may count on time having passed, no store is missed across a call to the system.
    pub(crate) is_tentative: bool,
    sync: Synchronisation,
    order: SeqCstOrder,
    /// The calls of this phase that have ended: slot, time and label.
    ended_calls: Vec<(SlotId, u32, u32)>,
    /// See [`Outcome::precedence`].
    precedence: Vec<(u32, u32)>,
    was_stale: bool,
    was_spurious: bool,
    had_stale_choice: bool,
    /// If the last access raced: the address, the earlier access and itself.
    pub(crate) race: Option<(usize, [ShadowAccess; 2])>,
}

fn involves_system(action: Action) -> bool {
    use Action::*;
    matches!(action, Wait | Wake { .. } | Sleep { .. } | Resume { .. } | Io { .. })
        || matches!(action, Yield | ReadClock | Compute | Stall | OutsideHelp)
}

impl MemoryModel {
    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        platform::IS_INSTRUMENTED && !matches!(self.memory, Memory::Sequential)
    }

    pub(crate) fn begin(&mut self, memory: Memory, is_tentative: bool) {
        (self.memory, self.is_tentative) = (memory, is_tentative);
        (self.was_stale, self.was_spurious, self.had_stale_choice) = (false, false, false);
        self.precedence.clear();
        if self.is_on() {
            (!is_tentative).then(platform::study_code);
            self.sync.clear();
        }
    }

    pub(crate) fn copy_outcome(&self, outcome: &mut Outcome) {
        outcome.stale = self.was_stale || self.was_spurious;
        (outcome.spurious, outcome.had_stale_choice) = (self.was_spurious, self.had_stale_choice);
        // A model that has given up cannot vouch for its earlier stale values.
        outcome.exact &= !(self.is_tentative && self.was_stale && !self.is_on());
        outcome.precedence.clone_from(&self.precedence);
    }

    fn view(&mut self, slot: SlotId) -> &mut View {
        self.sync.causality.view(slot)
    }

    /// The slot of a thread that is about to touch plain memory.
    #[inline(always)]
    fn arrive(&mut self, thread: ThreadId) -> Option<SlotId> {
        let slot = self.is_on().then(|| self.sync.causality.slot(thread))?;
        let slot = self.slot_or_give_up(slot)?;
        self.sync.shadow.make_room();
        self.sync.end_slow_path(slot);
        Some(slot)
    }

    /// The slot of a thread whose clock is about to matter to others.
    #[inline(always)]
    fn arrive_to_synchronise(&mut self, thread: ThreadId) -> Option<SlotId> {
        self.arrive(thread).inspect(|&slot| self.sync.check_tokens_and_onces(slot))
    }

    fn slot_or_give_up(&mut self, slot: Option<SlotId>) -> Option<SlotId> {
        if slot.is_none() {
            self.memory = Memory::Sequential;
        }
        slot
    }

    /// Accesses and frees have methods of their own, since a place may be exempt from them.
    pub(crate) fn observe(&mut self, event: &Event) -> Option<()> {
        let Place { thread, label, .. } = event.place;
        if self.is_tentative && involves_system(event.action) {
            self.order.open_window(self.sync.causality.everything());
        }
        match (event.action, event.resource) {
            (Action::StartPhase { .. }, _) => {
                self.order_everything();
                self.ended_calls.clear();
            }
            (Action::Call, _) => {
                let slot = self.arrive_to_synchronise(thread)?;
                self.view(slot).has_failed_spuriously = false;
                self.note_preceding_calls(slot, label);
            }
            (Action::Return, _) => {
                let slot = self.arrive_to_synchronise(thread)?;
                self.ended_calls.push((slot, self.sync.causality.past(slot).time(slot), label));
            }
            (Action::Exit, _) => {
                let slot = self.arrive_to_synchronise(thread)?;
                is_spawned(thread).then(|| self.sync.causality.end(slot));
            }
            (Action::Spawn, Resource::Thread(child)) => {
                let parent = self.arrive_to_synchronise(thread)?;
                let slot = self.sync.causality.spawn(parent, child);
                self.slot_or_give_up(slot);
            }
            (Action::Resume { .. }, Resource::Thread(child)) => {
                let (slot, child) = self.arrive(thread).zip(self.sync.causality.slot(child))?;
                let past = self.sync.causality.past(child);
                self.sync.causality.acquire(slot, &past);
            }
            (Action::Resume { .. }, Resource::Futex(_) | Resource::Kernel) => {
                self.leave_kernel(thread)
            }
            (Action::Fence { ordering }, _) => self.fence(thread, ordering),
            (Action::Allocate, Resource::Memory(block)) if block.address != 0 => {
                self.sync.shadow.forget(block);
            }
            _ => {}
        }
        Some(())
    }

    /// All that any thread has done happens before all that any does next.
    fn order_everything(&mut self) {
        let everything = self.sync.causality.everything();
        self.sync.causality.acquire_everywhere(&everything);
        self.order.open_window(everything);
    }

    /// Notes, for each other thread, its last call of this phase that happens before this one.
    fn note_preceding_calls(&mut self, slot: SlotId, label: u32) {
        let (clock, mut done) = (&self.sync.causality.view(slot).clock, 1u32 << slot.0);
        for &(other, time, earlier) in self.ended_calls.iter().rev() {
            if done >> other.0 & 1 == 0 && time <= clock.time(other) {
                done |= 1 << other.0;
                self.precedence.push((earlier, label));
            }
        }
    }

    /// All that any thread has done happens before what this one does next.
    pub(crate) fn catch_up(&mut self, thread: ThreadId) {
        if let Some(slot) = self.arrive_to_synchronise(thread) {
            self.view(slot).clock = self.sync.causality.everything();
        }
    }

    /// The thread is about to wait or wake, by a futex, a pthread mutex or a signal.
    pub(crate) fn enter_kernel(&mut self, thread: ThreadId) {
        self.arrive_to_synchronise(thread).inspect(|&slot| self.sync.enter_kernel(slot));
    }

    /// The thread is back from there, and may take any of std's locks before its next hook.
    pub(crate) fn leave_kernel(&mut self, thread: ThreadId) {
        self.arrive_to_synchronise(thread).inspect(|&slot| self.sync.leave_kernel(slot));
    }

    /// No other thread ran just after the atomic operation that followed this store.
    pub(crate) fn note_no_switch(&mut self, chosen: ChosenStore) {
        self.sync.note_no_switch(chosen.slot);
    }

    pub(crate) fn fence(&mut self, thread: ThreadId, ordering: Ordering) {
        let Some(slot) = self.arrive_to_synchronise(thread) else { return };
        self.sync.note_fence(slot, ordering);
        self.make_room_in_order();
        let causality = &mut self.sync.causality;
        let before = (self.memory == Memory::Weak && ordering == Ordering::SeqCst)
            .then(|| self.order.strongly_before(slot, &causality.view(slot).clock));
        causality.fence(slot, ordering);
        if let Some(before) = before {
            self.order.add_fence(slot, &causality.view(slot).clock, before);
        }
    }

    pub(crate) fn fence_everywhere(&mut self, thread: ThreadId) {
        self.arrive_to_synchronise(thread).inspect(|_| self.order_everything());
    }

    fn make_room_in_order(&mut self) {
        if self.order.is_full() {
            self.order.open_window(self.sync.causality.everything());
        }
    }

    /// On x86, a `SeqCst` update and then a compiler fence is an idiom for a full fence. Any other compiler
    /// fence may pair with one that is not seen, such as an `mprotect` or a signal.
    pub(crate) fn compiler_fence(&mut self, thread: ThreadId) {
        let Some(slot) = self.arrive(thread) else { return };
        if std::mem::take(&mut self.view(slot).follows_full_update) {
            self.fence(thread, Ordering::SeqCst);
        } else if self.is_tentative {
            self.memory = Memory::Sequential;
        }
    }

    /// A free is a write to the whole block, after which its accesses are forgotten.
    ///
    /// # Safety
    /// The block must still be readable, and end on a word.
    pub(crate) unsafe fn free(&mut self, accessor: Accessor, block: ByteRange) {
        if accessor.is_exempt != Some(true)
            && let Some(slot) = self.arrive(accessor.thread)
            // SAFETY: the caller's promise.
            && unsafe { self.sync.is_free_seen(slot, block) }
        {
            self.check(ShadowAccess { accessor, slot, time: 0, is_exclusive: true }, block);
        }
        self.sync.shadow.forget(block);
    }

    /// Whether a hook has seen any of these bytes written.
    pub(crate) fn is_written(&mut self, span: ByteRange) -> bool {
        self.is_on() && self.sync.shadow.is_written(span)
    }

    pub(crate) fn plain(&mut self, accessor: Accessor, span: ByteRange, writes: bool) {
        let Some(slot) = self.arrive(accessor.thread) else { return };
        if writes {
            self.sync.note_plain_write(slot);
        }
        self.access(slot, accessor, span, writes);
    }

    /// A read that races on purpose, as in a seqlock. Fences order it like a relaxed load. Gives
    /// the site of the write that it races with.
    pub(crate) fn racy_read(&mut self, accessor: Accessor, span: ByteRange) -> Option<Site> {
        let slot = self.arrive(accessor.thread)?;
        let read = ShadowAccess { accessor, slot, time: 0, is_exclusive: false };
        let (_, write) = self.sync.racing_access(&read, span)?;
        let fenced = self.view(write.slot).fenced;
        self.view(slot).pending.join(&fenced);
        Some(write.accessor.site)
    }

    /// Looks for a race. Only if there seems to be one is the cost of looking at tokens worth it.
    fn check(&mut self, new: ShadowAccess, span: ByteRange) {
        if self.sync.racing_access(&new, span).is_some() {
            self.sync.check_tokens_and_onces(new.slot);
            self.race = self.sync.racing_access(&new, span).map(|(at, old)| (at, [old, new]));
        }
    }

    fn access(&mut self, slot: SlotId, accessor: Accessor, span: ByteRange, is_exclusive: bool) {
        let access = ShadowAccess { accessor, slot, time: 0, is_exclusive };
        self.check(access, span);
        // It shares the time of the thread's next synchronising event.
        let clock = &self.sync.causality.view(slot).clock;
        let time = clock.time(slot).saturating_add(1);
        self.sync.shadow.add(span, &ShadowAccess { time, ..access }, clock);
    }

    /// Works out which stores an operation may follow, given what is in memory. `choose` is told how
    /// many there are, and whether a weak exchange may fail for no reason, as it does once in a call
    /// at most. It picks one, counting from the newest, or gives `None` for such a failure.
    pub(crate) fn choose_store(
        &mut self,
        thread: ThreadId,
        atomic: &AtomicAccess,
        current: u64,
        choose: impl FnOnce(u32, bool) -> Option<u32>,
    ) -> Option<ChosenStore> {
        let slot = self.arrive_to_synchronise(thread)?;
        self.sync.find_atomic(slot, atomic, current);
        self.make_room_in_order();
        let mut known = self.view(slot).clock;
        known.join(&self.order.floor);
        let oldest = self.sync.shadow.stores(atomic.address).oldest_visible(slot, &known);
        let (mut ages, mut count) = ([0; MOST_STORES], 1);
        // The values of a wider atomic are not kept whole.
        for age in (1..=oldest).filter(|_| atomic.size <= size_of::<u64>()) {
            let stores = self.sync.shadow.stores(atomic.address);
            let writes = atomic.writes_over(stores.aged(age).value);
            // Nothing may come between an update and the store that it read.
            if writes && stores.aged(age - 1).is_update {
                continue;
            }
            let constraints = self.constraints(slot, atomic, age, writes);
            if self.order.admits(&constraints) {
                (ages[count], count) = (age, count + 1);
            }
        }

        self.had_stale_choice |= count > 1;
        let may_fail = self.memory == Memory::Weak
            && !self.is_tentative
            && !self.view(slot).has_failed_spuriously;
        let chosen = choose(count as u32, may_fail && atomic.writes_over(current));
        self.view(slot).has_failed_spuriously |= chosen.is_none();
        self.was_spurious |= chosen.is_none();
        let age = ages[chosen.unwrap_or(0) as usize];
        let stale = (age > 0).then(|| self.sync.shadow.stores(atomic.address));
        Some(ChosenStore {
            slot,
            age,
            stale: stale.map(|it| (it.aged(age).value, it.aged(0).step)),
        })
    }

    /// Where an access that follows the store of this age must stand among the `SeqCst` events.
    fn constraints(
        &mut self,
        slot: SlotId,
        atomic: &AtomicAccess,
        age: usize,
        writes: bool,
    ) -> Constraints {
        let (order, clock) = (&self.order, &self.sync.causality.view(slot).clock);
        let stores = self.sync.shadow.stores(atomic.address);
        let is_seq_cst = atomic.ordering_if(writes) == Ordering::SeqCst;
        Constraints {
            leaders: order.fences_within(clock),
            below: stores.below(age, writes, order.window),
            before: is_seq_cst.then(|| order.strongly_before(slot, clock)),
            above: stores.above(age, order.window),
        }
    }

    /// Takes in an operation that has happened.
    pub(crate) fn atomic(
        &mut self,
        accessor: Accessor,
        atomic: &AtomicAccess,
        ChosenStore { slot, age, .. }: ChosenStore,
        effect: AtomicEffect,
    ) {
        let (AtomicAccess { address, size, .. }, writes) = (*atomic, effect.new.is_some());
        self.was_stale |= age > 0;
        if age == 0 {
            // A thread outside the runtime may have got in just now.
            self.sync.reconcile(slot, address, effect.old);
        }
        let (ordering, reads) = (atomic.ordering_if(writes), atomic.kind != AtomicKind::Store);
        let (is_seq_cst, is_weak) = (ordering == Ordering::SeqCst, self.memory == Memory::Weak);
        let constraints = is_weak.then(|| self.constraints(slot, atomic, age, writes));
        let followed = self.sync.shadow.stores(address).aged(age);
        let follows_unseen = followed.writer.is_none();
        let brought = if reads { followed.released } else { VectorClock::default() };
        let is_weak_read = |(writer, was_seq_cst)| writer != slot && !(is_seq_cst && was_seq_cst);
        if reads && followed.writer.is_some_and(is_weak_read) {
            self.order.note_weak_read();
        }
        let view = self.view(slot);
        if acquires(ordering) { &mut view.clock } else { &mut view.pending }.join(&brought);
        self.sync.note_atomic(slot, atomic, age, writes);
        self.access(slot, accessor, ByteRange { address, size }, false);

        let view = self.sync.causality.view(slot);
        view.follows_full_update = reads && writes && is_seq_cst;
        let time = view.clock.tick(slot);
        let leaders = constraints.map_or(0, |it| self.order.add_access(slot, time, &it));
        let (stores, window) = (self.sync.shadow.stores(address), self.order.window);
        stores.miss(slot, age);
        let Some(value) = effect.new else {
            stores.aged(age).observed.note(slot, time);
            return stores.aged(age).note_leaders(leaders, false, window);
        };

        let mut store =
            Store::new(value, if releases(ordering) { view.clock } else { view.fenced });
        // An update continues the release sequences that it reads from.
        store.released.join(&brought);
        (store.is_update, store.step) = (reads, accessor.step);
        store.writer = Some((slot, is_seq_cst));
        store.observed.note(slot, time);
        store.note_leaders(leaders, true, window);
        if is_weak {
            stores.insert_after(age, store, window)
        } else {
            *stores.aged(0) = store
        }
        self.sync.note_store(atomic, &store, follows_unseen);
    }
}
