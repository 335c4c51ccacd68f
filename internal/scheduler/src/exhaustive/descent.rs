//! One execution of a search, from the root of the tree to a leaf: cuts the events into transitions,
//! and works out which threads can take the next.

use super::footprint::Location;
use super::locations::{FREE, Locations};
use super::loops::Loops;
use super::mutexes::{CONTENDED, Mutexes};
use super::needs::{Need, Needs};
use super::past::{Moment, Past};
use super::plain::{MemoryUse, PlainAccesses};
use super::transition::Transition;
use super::tree::{Options, Tree};
use super::{Caveats, Probes, Reach};
use crate::{
    Action, AtomicOperation, ByteRange, Event, PerThread, Point, PointKind, Resource, Site, State,
    ThreadId, ThreadSet, Threads, blend,
};
use std::sync::atomic::Ordering;

/// How often a call may time out although other threads could run.
const EARLY_TIMEOUTS: u32 = 2;

/// What is known of one thread.
#[derive(Default)]
struct Participant {
    /// Covers what its next transition must come after.
    past: Past,
    /// Its last point before a step.
    point: Point,
    loops: Loops,
    timeouts: u32,
}

#[derive(Default)]
pub(super) struct Descent {
    pub(super) tree: Tree,
    pub(super) needs: Needs,
    pub(super) caveats: Caveats,
    /// Whether the phase has one thread, so that nothing it does can race.
    pub(super) is_alone: bool,
    reach: Reach,
    probes: Probes,
    participants: PerThread<Participant>,
    /// The threads that have run, and those of them that were spawned.
    seen: ThreadSet,
    spawned: ThreadSet,
    locations: Locations,
    mutexes: Mutexes,
    plain: PlainAccesses,
    transition: Transition,
}

impl Descent {
    pub(super) fn new(probes: Probes) -> Self {
        Self { probes, ..Self::default() }
    }

    pub(super) fn begin(&mut self, reach: Reach) {
        self.reach = Reach { reduces: reach.reduces && self.probes.sees_atomics, ..reach };
        self.seen.iter().for_each(|thread| self.participants[thread].past = Past::default());
        (self.seen, self.spawned) = (ThreadSet::EMPTY, ThreadSet::EMPTY);
        (self.locations, self.transition) = Default::default();
    }

    /// Says who runs after the point, unless the tree has nobody to name.
    pub(super) fn pick(&mut self, state: &State<'_>) -> Option<ThreadId> {
        let thread = state.point.place.thread;
        match state.point.kind {
            // Loops are dealt with here, in another way.
            PointKind::Spin => return Some(thread),
            PointKind::Start | PointKind::Block => {}
            PointKind::Exit => self.transition.hands_over = true,
            _ if self.is_stop(state.point) => {}
            _ => return Some(thread),
        }
        self.end_transition(state.threads);
        if state.enabled.is_empty() { Some(ThreadId::CONTROLLER) } else { self.descend(state) }
    }

    fn is_stop(&mut self, point: &Point) -> bool {
        let (thread, sees_atomics) = (point.place.thread, self.probes.sees_atomics);
        let participant = &mut self.participants[thread];
        let last = std::mem::replace(&mut participant.point, *point);
        let is_repeating = participant.loops.is_repeating();
        self.mutexes.forget(thread);
        match (point.kind, point.resource) {
            _ if self.is_alone || self.transition.thread.is_none() => false,
            (PointKind::Call, _) => last.kind != PointKind::Start,
            (PointKind::Allocation, _) => self.reach.stops_at_allocations && !sees_atomics,
            (PointKind::After, _) => !sees_atomics || self.needs.has(point.site, Need::After),
            (PointKind::Plain, _) if !self.needs.has(point.site, Need::Before) => false,
            // A fence.
            (PointKind::Atomic, Resource::None) => self.reach.is_weak && !is_repeating,
            (_, Resource::Futex(address)) => {
                self.locations.name(address);
                let word =
                    self.locations.futex_range(address).unwrap_or(self.probes.futex_at(address));
                let read = || (self.probes.read_futex)(word, FREE);
                // No event has shown the word, so precompiled code has just read it or changed it.
                if sees_atomics && !self.locations.watch(word, read).is_seen {
                    self.transition.note_unseen_write(word, &mut self.locations, &mut self.needs);
                }
                true
            }
            (_, Resource::Memory(range)) => self.stops_at_operation(thread, point.site, range),
            (_, Resource::Path(_) | Resource::Kernel | Resource::Task(_)) => true,
            // Before a yield, a sleep or a join, or next to a spawn.
            (_, Resource::None | Resource::Thread(_) | Resource::Clock) => {
                let parks = participant.loops.park_after_yields(if sees_atomics { 16 } else { 2 });
                self.caveats.loops |= parks;
                parks || !is_repeating || self.transition.hands_over
            }
        }
    }

    fn stops_at_operation(&mut self, thread: ThreadId, site: Site, range: ByteRange) -> bool {
        let Self { transition, locations, needs, .. } = self;
        if self.reach.trusts_mutexes() {
            self.mutexes.foresee((thread, site, range), needs, locations, self.probes);
        }
        // A name that is given before the stop holds in every branch from there.
        locations.name(range.address);
        let loops = &mut self.participants[thread].loops;
        if loops.foresee((site, range), &mut transition.footprint, locations, needs) {
            self.caveats.loops = true;
            return false;
        }
        // The later a call begins, the more calls come before it, and the stricter the verdict.
        if !transition.is_opening || needs.has(site, Need::Apart) || !self.reach.reduces {
            return true;
        }
        if self.mutexes.locks_out(thread, locations) {
            locations.touch(range, false, &mut transition.footprint);
            return true;
        }
        transition.first_of_call = Some(site);
        false
    }

    fn descend(&mut self, state: &State<'_>) -> Option<ThreadId> {
        let last = state.point.place.thread;
        self.seen = &self.seen | state.threads.enabled();
        let is_awake = |&it: &ThreadId| !self.participants[it].loops.is_parked(&self.locations);
        let awake: ThreadSet = state.enabled.iter().filter(is_awake).collect();
        let is_unhindered = |&it: &ThreadId| !self.mutexes.locks_out(it, &self.locations);
        let unhindered: ThreadSet = awake.iter().filter(is_unhindered).collect();
        let timer = state.timer.filter(|&it| self.participants[it].timeouts < EARLY_TIMEOUTS);
        self.caveats.timeouts |= timer != state.timer && !unhindered.is_empty();
        let mut enabled = timer.into_iter().chain(unhindered.iter()).collect::<ThreadSet>();
        if enabled.is_empty() {
            enabled = awake;
        }
        let is_forced = enabled.is_empty();
        if is_forced {
            enabled = state.timer.or(state.enabled.next_after(last)).into_iter().collect();
        }

        let Point { kind, resource, site, .. } = self.participants[last].point;
        let signature = match resource.address() {
            _ if self.is_alone => 0,
            Some(address) if !matches!(kind, PointKind::Plain | PointKind::Allocation) => {
                blend(site.0, self.locations.name(address).0.into())
            }
            _ if state.enabled.contains(last) => site.0,
            _ => 0,
        };
        let current = unhindered.contains(last).then_some(last);
        let unnamed = self.locations.unnamed();
        let next = self.tree.descend(Options { enabled, current, timer, unnamed, signature })?;
        self.begin_transition(next, state, is_forced);
        Some(next)
    }

    fn begin_transition(&mut self, thread: ThreadId, state: &State<'_>, is_forced: bool) {
        let was_blocked = state.next_of(thread).kind == PointKind::Block;
        let has_timed_out = was_blocked && state.threads.timed_out().contains(thread);
        let times_out = state.timer == Some(thread) || has_timed_out;
        // It runs only because no other thread can.
        if is_forced || (times_out && self.participants[thread].timeouts >= EARLY_TIMEOUTS) {
            self.participants[thread].past = self.past_of(&self.seen);
        }
        let (participant, transition) = (&mut self.participants[thread], &mut self.transition);
        (transition.thread, transition.enabled) = (Some(thread), state.threads.enabled().clone());
        if times_out {
            participant.timeouts += 1;
            transition.footprint.write(Location::TIMERS);
        }
        participant.loops.begin_transition(&mut transition.footprint);
        let resource =
            if was_blocked { state.threads.awaited_by(thread) } else { participant.point.resource };
        // A wait or a wake-up changes the futex's queue. After a wait, std's locks take the word.
        if let Resource::Futex(address) = resource {
            let word = self.locations.futex_range(address).unwrap_or(self.probes.futex_at(address));
            self.locations.touch(word, true, &mut transition.footprint);
            transition.operation = Some((participant.point.site, address));
        }
    }

    fn past_of(&self, threads: &ThreadSet) -> Past {
        let mut past = Past::default();
        threads.iter().for_each(|thread| past.join(&self.participants[thread].past));
        past
    }

    /// A number below `options`, unless the execution has diverged.
    pub(super) fn choose(&mut self, options: u32) -> Option<u32> {
        // A loop that could keep choosing a stale value, or a spurious failure, would never end.
        // And on a stale value, locking a mutex only takes its slow path.
        let branches = self.transition.thread.is_some_and(|it| {
            !self.participants[it].loops.is_repeating() && self.mutexes.wanted_by(it).is_none()
        });
        if branches { self.tree.choose(options) } else { Some(0) }
    }

    pub(super) fn observe(&mut self, event: &Event) {
        if let Action::StartPhase { threads, .. } = event.action {
            return self.begin_phase(&threads.into());
        }
        let Some(thread) = self.transition.thread else { return };
        let (participant, transition) = (&mut self.participants[thread], &mut self.transition);
        if let Action::Atomic { ordering, .. } | Action::Fence { ordering } = event.action
            && ordering == Ordering::SeqCst
            && self.reach.is_weak
        {
            transition.footprint.write(Location::TOTAL_ORDER);
        }
        match (event.action, event.resource) {
            (Action::Call, _) => {
                (participant.loops, participant.timeouts) = (Loops::default(), 0);
                transition.is_opening = true;
                transition.footprint.begins_call = self.reach.real_time;
            }
            (Action::Return, _) => transition.footprint.returns = self.reach.real_time,
            (Action::Yield, _) => {
                participant.loops.yields += 1;
                transition.yields = true;
            }
            (Action::Spawn, Resource::Thread(child)) => {
                (self.is_alone, transition.hands_over) = (false, true);
                transition.footprint.write(Location::THREAD_IDS);
                self.spawned.insert(child);
                self.enrol(child, self.past_of(&ThreadSet::only(child)));
            }
            _ if self.is_alone => {}
            (_, Resource::Path(_) | Resource::Kernel) => transition.footprint.is_unknown = true,
            (Action::Join, _) if transition.operation.is_some() => {
                transition.footprint.is_unknown = true
            }
            (Action::Join, Resource::Thread(child)) => transition.joins = Some(child),
            (Action::Free, Resource::Memory(block)) => {
                self.locations.free(block, &mut transition.footprint);
                transition.memory_uses.push((block, MemoryUse::Free));
            }
            (_, Resource::Memory(range)) => self.note_access(thread, event, range),
            _ => {}
        }
    }

    /// Prepares a thread for a job, or a life.
    fn enrol(&mut self, thread: ThreadId, past: Past) {
        self.participants[thread] = Participant { past, ..Participant::default() };
        self.mutexes.forget(thread);
    }

    /// All that pooled threads have done comes before the jobs of a new phase.
    fn begin_phase(&mut self, threads: &ThreadSet) {
        let past = self.past_of(&(&self.seen - &self.spawned));
        threads.iter().for_each(|thread| self.enrol(thread, past.clone()));
        self.seen = &self.seen | threads;
        self.is_alone = self.spawned.is_empty() && !threads.has_several();
        if self.spawned.is_empty() {
            self.plain = PlainAccesses::default();
        }
    }

    fn note_access(&mut self, thread: ThreadId, event: &Event, range: ByteRange) {
        let (transition, locations, site) = (&mut self.transition, &mut self.locations, event.site);
        let (writes, value) = match event.action {
            Action::Plain { writes } if !self.needs.has(site, Need::Before) => {
                return transition.memory_uses.push((range, MemoryUse::Plain { writes, site }));
            }
            Action::Plain { writes } => (writes, None),
            Action::VolatileRead { .. } => (false, None),
            Action::VolatileWrite => (true, None),
            Action::Atomic { operation, old, new, .. } => {
                if self.probes.is_futex(range) {
                    locations.watch(range, || Some(old)).is_seen = true;
                }
                // Only results tell a write of the same value from a read, and wide ones are cut.
                let is_update = operation != AtomicOperation::Store && !self.reach.minds_orderings;
                let only_reads = is_update && new == Some(old) && range.size <= ByteRange::WORD;
                (new.is_some() && !only_reads, new)
            }
            _ => return,
        };
        self.mutexes.observe(event, self.probes.is_futex(range), transition);
        self.participants[thread].loops.count(site, range, locations, &self.needs);
        (transition.operation, transition.is_opening) = (Some((site, range.address)), false);
        transition.memory_uses.push((range, MemoryUse::Operation { writes }));
        locations.touch(range, writes, &mut transition.footprint);
        if writes || value.is_some() {
            locations.store(range, value);
        }
    }

    fn note_unseen_writes(&mut self) {
        for (word, value) in self.locations.unseen_writes(self.probes.read_futex) {
            self.locations.store(word, Some(value));
            self.transition.has_unseen_writes = true;
            let is_slow_path =
                self.transition.note_unseen_write(word, &mut self.locations, &mut self.needs);
            if is_slow_path && value == CONTENDED && self.reach.trusts_mutexes() {
                self.transition
                    .found_taken
                    .iter()
                    .for_each(|&it| self.needs.learn(it, Need::FreeMutex));
            }
        }
    }

    fn end_transition(&mut self, threads: &Threads) {
        // Looking takes system calls.
        if self.transition.thread.is_none() || self.tree.may_have_unseen_writes() {
            self.note_unseen_writes();
        }
        let mut transition = std::mem::take(&mut self.transition);
        let Some(thread) = transition.thread else { return };
        let (operation, others) = (self.tree.now(), threads.enabled().without(thread));
        let mutex = transition.locks.and_then(|address| self.locations.futex(address));
        let hold = mutex.map(|mutex| mutex.hold).unwrap_or_default();
        self.locations.settle(operation.transition);
        self.participants[thread].loops.end_transition(&mut self.needs);
        if !transition.yields {
            others.iter().for_each(|other| self.participants[other].loops.note_progress());
        }
        let woken = &others - &transition.enabled;
        // Reading the clock moves it on, which may end a wait.
        let passed_a_deadline = !(&woken & threads.timed_out()).is_empty();
        transition.footprint.is_unknown |= passed_a_deadline || !self.reach.reduces;
        if threads.timed().contains(thread) {
            transition.footprint.write(Location::TIMERS);
        }

        let mut past = std::mem::take(&mut self.participants[thread].past);
        let has_joined = threads.enabled().contains(thread) || transition.hands_over;
        if let Some(child) = transition.joins.filter(|_| has_joined) {
            past.join(&self.participants[child].past);
        }
        let (uses, end) = (&transition.memory_uses, Moment { is_end: true, ..operation });
        let first_operation =
            uses.iter().position(|it| matches!(it.1, MemoryUse::Operation { .. }));
        let (before, rest) = uses.split_at(first_operation.unwrap_or(0));
        self.plain.check(before, operation, &past, &mut self.needs);
        self.tree.end_transition(&transition, &mut past, hold);
        self.plain.check(rest, end, &past, &mut self.needs);
        if transition.hands_over {
            past.advance(end);
        }
        woken.iter().for_each(|woken| self.participants[woken].past.join(&past));
        self.participants[thread].past = past;
    }
}
