//! The C++20 memory model, followed along one execution: it finds data races, and says which
//! stores an atomic operation may see.

use super::causality::Causality;
use super::clock::{Clock, Lane};
use super::operation::{acquires, releases};
use super::order::{Order, Placing};
use super::shadow::{Access, Author, Shadow, Span};
use super::stores::{MOST_STORES, Store};
use super::unseen::Unseen;
use super::{Atomic, Effect, Memory, Operation};
use crate::ThreadId;
use std::sync::atomic::Ordering;

/// Two accesses that race.
pub(crate) struct Conflict {
    pub(crate) address: usize,
    /// The earlier first, each with whether it is a plain write.
    pub(crate) parties: [(Author, bool); 2],
}

/// An atomic operation that is about to happen.
pub(crate) struct Prospect {
    lane: Lane,
    variable: usize,
    /// The ages of the stores that it may follow, youngest first.
    ages: [u8; MOST_STORES],
    pub(crate) options: u32,
}

#[derive(Default)]
pub(crate) struct Model {
    /// `Sequential` also once an execution has more threads than can be followed.
    memory: Memory,
    pub(super) causality: Causality,
    order: Order,
    pub(super) shadow: Shadow,
    pub(super) unseen: Unseen,
    /// The calls of this phase that have ended: lane, time and label.
    ended_calls: Vec<(Lane, u32, u32)>,
    /// The labels of the calls that are under way.
    open_calls: Vec<(Lane, u32)>,
    /// The lanes whose current call has had a spurious failure, one bit each.
    has_failed: u32,
    pub(super) scratch: Vec<usize>,
    /// The race that the last access made.
    pub(crate) conflict: Option<Conflict>,
}

impl Model {
    #[inline(always)]
    pub(crate) fn is_on(&self) -> bool {
        cfg!(threadcheck) && !matches!(self.memory, Memory::Sequential)
    }

    #[inline(always)]
    pub(crate) fn begin(&mut self, memory: Memory) {
        self.memory = memory;
        if self.is_on() {
            self.causality.clear();
            self.order.open_window(Clock::default());
            self.shadow.clear();
            self.unseen.clear();
            self.open_calls.clear();
            self.has_failed = 0;
        }
    }

    /// All that has happened comes before all that will.
    pub(crate) fn begin_phase(&mut self) {
        let everything = self.causality.everything();
        self.causality.acquire_everywhere(&everything);
        self.order.open_window(everything);
        self.ended_calls.clear();
    }

    fn make_room_in_order(&mut self) {
        if self.order.is_full() {
            self.order.open_window(self.causality.everything());
        }
    }

    fn lane_or_give_up(&mut self, lane: Option<Lane>) -> Option<Lane> {
        if lane.is_none() {
            self.memory = Memory::Sequential;
        }
        lane
    }

    /// The lane of a thread that is about to touch plain memory.
    fn arrive(&mut self, thread: ThreadId) -> Option<Lane> {
        let lane = self.causality.lane(thread);
        let lane = self.lane_or_give_up(lane)?;
        self.shadow.make_room();
        self.check_suspect(lane);
        Some(lane)
    }

    /// The lane of a thread whose clock is about to matter to others.
    pub(super) fn arrive_to_synchronise(&mut self, thread: ThreadId) -> Option<Lane> {
        let lane = self.arrive(thread)?;
        self.check_tokens(lane);
        Some(lane)
    }

    /// Gives, for each other thread, its last call of this phase that happens before this one.
    pub(crate) fn begin_call(
        &mut self,
        thread: ThreadId,
        label: u32,
        mut earlier: impl FnMut(u32),
    ) {
        let Some(lane) = self.arrive_to_synchronise(thread) else { return };
        self.open_calls.push((lane, label));
        self.has_failed &= !(1 << lane.0);
        let clock = &self.causality.view(lane).clock;
        let mut served = 1u32 << lane.0;
        for &(other, time, label) in self.ended_calls.iter().rev() {
            if served >> other.0 & 1 == 0 && time <= clock.time(other) {
                served |= 1 << other.0;
                earlier(label);
            }
        }
    }

    pub(crate) fn end_call(&mut self, thread: ThreadId) {
        let Some(lane) = self.arrive_to_synchronise(thread) else { return };
        if let Some(index) = self.open_calls.iter().position(|call| call.0 == lane) {
            let (_, label) = self.open_calls.swap_remove(index);
            self.ended_calls.push((lane, self.causality.past(lane).time(lane), label));
        }
    }

    pub(crate) fn spawn(&mut self, parent: ThreadId, child: ThreadId) {
        if let Some(parent) = self.arrive_to_synchronise(parent) {
            let lane = self.causality.spawn(parent, child);
            self.lane_or_give_up(lane);
        }
    }

    pub(crate) fn end_thread(&mut self, thread: ThreadId) {
        if let Some(lane) = self.arrive_to_synchronise(thread) {
            self.causality.end(lane);
        }
    }

    pub(crate) fn join(&mut self, thread: ThreadId, child: ThreadId) {
        if let Some((lane, child)) = self.arrive(thread).zip(self.causality.lane(child)) {
            let past = self.causality.past(child);
            self.causality.acquire(lane, &past);
        }
    }

    pub(crate) fn fence(&mut self, thread: ThreadId, ordering: Ordering) {
        if let Some(lane) = self.arrive_to_synchronise(thread) {
            self.note_fence(lane, ordering);
            self.make_room_in_order();
            let before = (self.memory == Memory::Weak && ordering == Ordering::SeqCst)
                .then(|| self.order.strongly_before(lane, &self.causality.view(lane).clock));
            self.causality.fence(lane, ordering);
            if let Some(before) = before {
                self.order.add_fence(lane, &self.causality.view(lane).clock, before);
            }
        }
    }

    /// On x86, a `SeqCst` update and then a compiler fence is an idiom for a full fence.
    pub(crate) fn compiler_fence(&mut self, thread: ThreadId) {
        let Some(lane) = self.arrive(thread) else { return };
        if std::mem::take(&mut self.causality.view(lane).follows_full_update) {
            self.fence(thread, Ordering::SeqCst);
        }
    }

    pub(crate) fn allocate(&mut self, block: Span) {
        self.shadow.forget(block, &mut self.scratch);
    }

    /// A free is a write to the whole block.
    ///
    /// # Safety
    /// The block must still be readable.
    pub(crate) unsafe fn free(&mut self, author: Author, block: Span) {
        let Some(lane) = self.arrive(author.thread) else { return };
        // SAFETY: the caller's promise.
        if unsafe { self.is_free_in_sight(lane, block) } {
            self.check(lane, author, block, true);
        }
        self.shadow.forget(block, &mut self.scratch);
    }

    pub(crate) fn plain(&mut self, author: Author, span: Span, writes: bool) {
        let Some(lane) = self.arrive(author.thread) else { return };
        if writes {
            self.note_plain_write(lane);
        }
        self.access(lane, author, span, writes);
    }

    /// A read that races on purpose, as in a seqlock. Fences order it like a relaxed load. Gives
    /// the site of the write that it races with.
    pub(crate) fn racy_read(&mut self, author: Author, span: Span) -> Option<u64> {
        let lane = self.arrive(author.thread)?;
        let read = Access { author, lane, time: 0, is_exclusive: false };
        let (_, write) = self.shadow.rival(span, &read, &self.causality.view(lane).clock)?;
        let fenced = self.causality.view(write.lane).fenced;
        self.causality.view(lane).pending.join(&fenced);
        Some(write.author.site)
    }

    fn check(&mut self, lane: Lane, author: Author, span: Span, is_exclusive: bool) -> Access {
        let mut access = Access { author, lane, time: 0, is_exclusive };
        let rival =
            |model: &mut Self| model.shadow.rival(span, &access, &model.causality.view(lane).clock);
        if rival(self).is_some() {
            self.check_tokens(lane);
            self.conflict = rival(self).map(|(address, old)| Conflict {
                address,
                parties: [old, access].map(|party| (party.author, party.is_exclusive)),
            });
        }
        // It shares the time of the thread's next synchronising event.
        access.time = self.causality.view(lane).clock.time(lane).saturating_add(1);
        access
    }

    fn access(&mut self, lane: Lane, author: Author, span: Span, is_exclusive: bool) {
        let access = self.check(lane, author, span, is_exclusive);
        self.shadow.add(span, &access, &self.causality.view(lane).clock);
    }

    /// Works out what an operation may see, given what is in memory.
    pub(crate) fn foresee(
        &mut self,
        thread: ThreadId,
        atomic: &Atomic,
        current: u64,
    ) -> Option<Prospect> {
        let lane = self.arrive_to_synchronise(thread)?;
        let variable = self.variable_for(lane, atomic, current);
        let mut prospect = Prospect { lane, variable, ages: [0; MOST_STORES], options: 1 };
        self.make_room_in_order();
        let stores = &mut self.shadow.variable(variable).stores;
        // The values of a wider atomic are not kept whole.
        if stores.len() == 1 || atomic.size > size_of::<u64>() {
            return Some(prospect);
        }
        let mut known = self.causality.view(lane).clock;
        known.join(&self.order.floor);
        for age in 1..=stores.reach(lane, &known) {
            let stores = &mut self.shadow.variable(variable).stores;
            let writes = atomic.writes_over(stores.aged(age).value);
            if writes && !stores.has_room_after(age) {
                continue;
            }
            let placing = self.placing(&prospect, age, writes, atomic.ordering_if(writes));
            if self.order.admits(&placing) {
                prospect.ages[prospect.options as usize] = age as u8;
                prospect.options += 1;
            }
        }
        Some(prospect)
    }

    /// Where an access that follows the store of this age stands among the `SeqCst` events.
    fn placing(&mut self, at: &Prospect, age: usize, writes: bool, ordering: Ordering) -> Placing {
        let (order, clock) = (&self.order, &self.causality.view(at.lane).clock);
        let stores = &self.shadow.variable(at.variable).stores;
        Placing {
            leaders: order.fences_within(clock),
            below: stores.below(age, writes, order.window),
            before: (ordering == Ordering::SeqCst).then(|| order.strongly_before(at.lane, clock)),
            above: stores.above(age, order.window),
        }
    }

    /// Whether a weak exchange may fail for no reason. It does so once in a call at most.
    pub(crate) fn may_fail_spuriously(&self, prospect: &Prospect) -> bool {
        self.memory == Memory::Weak && self.has_failed >> prospect.lane.0 & 1 == 0
    }

    pub(crate) fn note_spurious_failure(&mut self, prospect: &Prospect) {
        self.has_failed |= 1 << prospect.lane.0;
    }

    /// For any option but the first: the value that the operation finds, and the step of the newest
    /// store, which it misses.
    pub(crate) fn stale(
        &mut self,
        prospect: &Prospect,
        option: u32,
    ) -> Option<(u64, Option<usize>)> {
        let stores = &mut self.shadow.variable(prospect.variable).stores;
        let age = prospect.ages[option as usize].into();
        (age > 0).then(|| (stores.aged(age).value, stores.aged(0).step))
    }

    /// Takes in an operation that has happened.
    pub(crate) fn atomic(
        &mut self,
        author: Author,
        atomic: &Atomic,
        (prospect, option): (&Prospect, u32),
        effect: Effect,
    ) {
        let Prospect { lane, variable, .. } = *prospect;
        let age = usize::from(prospect.ages[option as usize]);
        if age == 0 {
            // A thread outside the runtime may have got in just now.
            self.reconcile(lane, variable, effect.old);
        }
        let ordering = atomic.ordering_if(effect.new.is_some());
        let reads = atomic.operation != Operation::Store;
        let is_ordered = ordering == Ordering::SeqCst;
        let placing = (self.memory == Memory::Weak)
            .then(|| self.placing(prospect, age, effect.new.is_some(), ordering));
        let followed = self.shadow.variable(variable).stores.aged(age);
        let brought = if reads { followed.released } else { Clock::default() };
        let is_weak_link = |(writer, was_ordered)| writer != lane && !(is_ordered && was_ordered);
        if reads && followed.writer.is_some_and(is_weak_link) {
            self.order.note_weak_link();
        }
        let view = self.causality.view(lane);
        if acquires(ordering) { &mut view.clock } else { &mut view.pending }.join(&brought);
        self.note_atomic(lane, atomic, effect, age > 0);
        self.access(lane, author, Span { address: atomic.address, size: atomic.size }, false);

        let view = self.causality.view(lane);
        let time = view.clock.tick(lane);
        let leaders =
            placing.map(|it| self.order.add_access((lane, time), &it)).unwrap_or_default();
        let window = self.order.window;
        let stores = &mut self.shadow.variable(variable).stores;
        stores.miss(lane, age);
        view.follows_full_update = reads && effect.new.is_some() && is_ordered;
        let Some(value) = effect.new else {
            stores.aged(age).observe(lane, time);
            return stores.aged(age).note_leaders(leaders, false, window);
        };

        let mut store =
            Store::new(value, if releases(ordering) { view.clock } else { view.fenced });
        // An update continues the release sequences that it reads from.
        store.released.join(&brought);
        (store.is_update, store.step) = (reads, author.step.map(|step| step as usize));
        store.writer = Some((lane, is_ordered));
        store.observe(lane, time);
        store.note_leaders(leaders, true, window);
        self.unseen.note_store(atomic, &store);
        match self.memory {
            Memory::Weak => stores.insert_after(age, store, window),
            _ => stores.restart(store),
        }
    }
}
