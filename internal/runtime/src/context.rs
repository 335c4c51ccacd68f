//! What each thread of a runtime knows of itself, and how it takes, passes and waits for the turn.

use crate::carrier::{self, Departure, Fiber};
use crate::lock::{Locked, SpinLock};
use crate::outcome::{Finding, HeapMisuse, Recorded};
use crate::quarantine::FreedFilter;
use crate::source::{StackId, Stacks};
use crate::state::RunState;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use threadcheck_scheduler::{
    Action, ByteRange, Event, Place, Point, PointKind, Resource, Site, ThreadId,
};

/// The address of std's count of panics, once it is known. A lock of std's loads it as it is taken and
/// as it is released, and no hook ever sees it change. As steps, those loads would be points that
/// lead nowhere, and would make a call that locks twice seem to spin.
pub(crate) static PANIC_COUNT: AtomicUsize = AtomicUsize::new(0);

/// All that belongs to one runtime.
#[derive(Default)]
pub(crate) struct Shared {
    pub(crate) state: SpinLock<RunState>,
    pub(crate) freed: FreedFilter,
    pub(crate) stacks: Stacks,
    /// What this execution has printed, if the test's output is captured.
    pub(crate) output: threadcheck_platform::OutputBuffer,
    /// Whether hooks should take their call stack now.
    pub(crate) is_recording: AtomicBool,
    /// Threads of a parallel phase that are still to start.
    pub(crate) awaited: AtomicUsize,
    /// How many instructions the calls of parallel phases have lately taken.
    pub(crate) call_length: AtomicU32,
    /// How many of their instructions have been traced in all.
    pub(crate) traced: AtomicU64,
    /// Threads that left the runtime and have not ended.
    pub(crate) leaked: AtomicUsize,
}

impl Shared {
    /// Takes a thread out of the runtime for good, and wakes it to find that out.
    #[cold]
    pub(crate) fn let_go(&self, state: &mut RunState, thread: ThreadId, departure: Departure) {
        state.remove(thread);
        // A job that never started would drop user values here, under the lock.
        std::mem::forget(state.threads.entries[thread].job.take());
        self.leaked.fetch_add(1, Ordering::Relaxed);
        self.awaited.store(0, Ordering::Relaxed);
        state.handles.forget(thread);
        if departure != Departure::Abandoned {
            state.wake_joiners(thread);
        }
        let fiber = Arc::clone(state.carriers.fiber(thread));
        state.carriers.send_off(&fiber, departure);
    }
}

/// One thread. It is sent to that thread and stays there, so hooks use it without the lock.
pub(crate) struct ThreadContext {
    id: Cell<ThreadId>,
    pub(crate) shared: Arc<Shared>,
    pub(crate) fiber: Arc<Fiber>,
    pub(crate) own: Locals,
}

/// The parts of a [`ThreadContext`] that change.
#[derive(Default)]
pub(crate) struct Locals {
    /// These three make its [`Place`].
    pub(crate) label: Cell<u32>,
    pub(crate) steps: Cell<u32>,
    pub(crate) points: Cell<u32>,
    pub(crate) is_in_call: Cell<bool>,
    /// The call stack of its current visit, if that is being recorded.
    pub(crate) stack: Cell<Option<StackId>>,
    /// So many steps of each call may take the fast path.
    pub(crate) unreported_steps: Cell<u32>,
    /// And so may any step at this address.
    pub(crate) unreported_address: Cell<usize>,
    /// See [`UserCode::leave`](crate::UserCode::leave), and how likely that is to be right.
    pub(crate) commit: Cell<(u32, u8)>,
    /// An address near the top of the thread's stack.
    pub(crate) stack_base: Cell<usize>,
    /// Its lowest address, in an instrumented build.
    pub(crate) stack_floor: Cell<Option<usize>>,
    /// Stack below this address is taken to be private: it is younger than any spawn.
    pub(crate) private_below: Cell<usize>,
    /// The address of its last plain write to other memory.
    pub(crate) last_write: Cell<usize>,
    /// While it is in the `dealloc` of an [`Allocator`](crate::Allocator), the block that this has freed.
    pub(crate) freed_by_allocator: Cell<Option<Option<ByteRange>>>,
    /// The task that it is polling.
    pub(crate) task: Cell<Option<usize>>,
    /// Whether every plain access should be reported.
    pub(crate) watches_plain: Cell<bool>,
    pub(crate) is_parallel: Cell<bool>,
    /// Whether the memory model may be on.
    pub(crate) is_modelled: Cell<bool>,
    /// The instruction of its next call at which it pauses, if not zero, and those run so far.
    pub(crate) pause_after: Cell<u32>,
    pub(crate) traced: Cell<u32>,
    /// Since it left the runtime.
    pub(crate) late_steps: Cell<u32>,
    pub(crate) late_allocations: Cell<u32>,
}

impl ThreadContext {
    /// # Safety
    /// Only one thread may ever use it, and `fiber` must be new from the carriers of `shared`.
    pub(crate) unsafe fn new(id: ThreadId, shared: &Arc<Shared>, fiber: Arc<Fiber>) -> Self {
        Self { id: Cell::new(id), shared: Arc::clone(shared), fiber, own: Locals::default() }
    }

    /// It changes only while the thread waits, and only if the thread outlives an execution.
    #[inline(always)]
    pub(crate) fn id(&self) -> ThreadId {
        self.id.get()
    }

    /// Makes this the context of the next thread that its OS thread runs.
    pub(crate) fn become_new_thread(&self, id: ThreadId, label: u32) {
        self.id.set(id);
        self.own.label.set(label);
        self.own.task.set(None);
    }

    #[inline(always)]
    pub(crate) fn departure(&self) -> Option<Departure> {
        self.fiber.has_left.get().copied()
    }

    #[inline(always)]
    pub(crate) fn place(&self) -> Place {
        let Locals { label, steps, points, .. } = &self.own;
        Place { thread: self.id(), label: label.get(), steps: steps.get(), points: points.get() }
    }

    /// The place of the next point. Every would-be point counts, used or not, so that places mean the
    /// same under every strategy.
    #[inline(always)]
    pub(crate) fn next_place(&self) -> Place {
        let place = self.place();
        let points = place.points.wrapping_add(1);
        self.own.points.set(points);
        Place { points, ..place }
    }

    /// Counts a synchronising step.
    #[inline(always)]
    pub(crate) fn count_step(&self) {
        self.own.steps.set(self.own.steps.get().wrapping_add(1));
        self.own.points.set(0);
    }

    /// Whether an address is in a frame of its own stack that no other thread can borrow from.
    #[inline(always)]
    pub(crate) fn is_private(&self, address: usize) -> bool {
        (threadcheck_platform::stack_position()..self.own.private_below.get()).contains(&address)
    }

    /// The part of its stack that has no frame, unless it is on another stack, such as a coroutine's.
    #[inline(always)]
    pub(crate) fn unused_stack(&self) -> Option<Range<usize>> {
        let floor = self.own.stack_floor.get().filter(|_| threadcheck_platform::IS_INSTRUMENTED)?;
        let position = threadcheck_platform::stack_position();
        (floor..=self.own.stack_base.get()).contains(&position).then_some(floor..position)
    }

    /// Hands the turn on, and waits until the thread is woken.
    ///
    /// # Safety
    /// `next` must be waiting for the turn.
    #[inline(always)]
    pub(crate) unsafe fn suspend<'a>(
        &'a self,
        mut state: Locked<'a, RunState>,
        next: Option<ThreadId>,
    ) -> Locked<'a, RunState> {
        let unused = self.unused_stack();
        unused.iter().for_each(|it| state.dead_frames.set(it.start, it.end));
        // SAFETY: see `new`, and the caller's promise.
        let mut state = unsafe { carrier::suspend(&self.fiber, state, next) };
        unused.iter().for_each(|it| state.dead_frames.set(it.start, it.start));
        state
    }

    pub(crate) fn enter_call(&self, label: u32) {
        self.own.label.set(label);
        self.own.steps.set(0);
        self.own.points.set(0);
    }

    #[inline(always)]
    pub(crate) fn lock(&self) -> Locked<'_, RunState> {
        self.shared.state.lock()
    }

    /// Locks the state. A thread that lost the turn to the watchdog queues for it here.
    #[inline(always)]
    pub(crate) fn take_turn(&self) -> Option<Turn<'_>> {
        self.await_turn(self.lock())
    }

    #[inline(always)]
    fn await_turn<'a>(&'a self, state: Locked<'a, RunState>) -> Option<Turn<'a>> {
        if state.threads.running == self.id()
            && self.departure().is_none()
            && !self.fiber.is_carried_over()
        {
            return Some(Turn { me: self, state });
        }
        self.queue_for_turn(state)
    }

    #[cold]
    fn queue_for_turn<'a>(&'a self, mut state: Locked<'a, RunState>) -> Option<Turn<'a>> {
        let mut is_carried_over = false;
        while self.departure().is_none() {
            if let Some(id) = self.fiber.take_next_id() {
                self.id.set(id);
                is_carried_over = true;
            }
            let is_uncontrolled = state.threads.uncontrolled.contains(self.id());
            if state.threads.running == self.id() || (is_uncontrolled && state.is_parallel) {
                let mut turn = Turn { me: self, state };
                is_carried_over.then(|| turn.carry_over());
                return Some(turn);
            }
            if is_uncontrolled {
                self.rejoin(&mut state);
            }
            // SAFETY: see `new`.
            state = unsafe { carrier::suspend(&self.fiber, state, None) };
        }
        if !self.own.is_parallel.get() {
            threadcheck_platform::set_clock_lead(state.clock.lead_of(&state.scheduler.threads));
        }
        self.return_to_owner(state);
        None
    }

    /// Takes back a thread that stalled, and has now reached a point.
    fn rejoin(&self, state: &mut RunState) {
        state.threads.uncontrolled.remove(self.id());
        state.scheduler.threads.enable(self.id());
        // It may have waited for anything, in a way that hooks cannot see.
        if !std::mem::take(&mut state.threads.entries[self.id()].stall_is_ours) {
            state.model.catch_up(self.id());
        }
        state.carriers.fiber(ThreadId::CONTROLLER).parker.unpark();
    }

    /// Moves the thread back to its own OS thread.
    pub(crate) fn return_to_owner(&self, state: Locked<'_, RunState>) {
        // SAFETY: see `new`.
        unsafe { carrier::return_to_owner(&self.fiber, state) };
    }
}

/// The lock on the state, in the hands of the thread that may run.
///
/// Whatever waits for the turn gives `None` if the thread has left the runtime meanwhile. The hook
/// then does the real thing.
pub(crate) struct Turn<'a> {
    pub(crate) me: &'a ThreadContext,
    pub(crate) state: Locked<'a, RunState>,
}

type MisuseKind = fn(HeapMisuse) -> Finding;

impl Turn<'_> {
    /// Lets `next` run, and waits to be chosen again.
    #[inline(always)]
    pub(crate) fn pass(self, next: ThreadId) -> Option<Self> {
        let Self { me, mut state } = self;
        if next == me.id() {
            return Some(Self { me, state });
        }
        state.threads.running = next;
        // SAFETY: the scheduler knows only of threads that wait for the turn.
        me.await_turn(unsafe { me.suspend(state, Some(next)) })
    }

    /// Does slow work of ours without the lock, and without that passing for a stall.
    pub(crate) fn unlocked<T>(mut self, work: impl FnOnce() -> T) -> Option<(Self, T)> {
        self.state.heartbeat.is_in_own_system_call = true;
        drop(self.state);
        let result = threadcheck_platform::keeping_errno(work);
        let mut turn = self.me.take_turn()?;
        turn.state.heartbeat.is_in_own_system_call = false;
        Some((turn, result))
    }

    /// Asks the scheduler who runs after a point.
    pub(crate) fn pick(&mut self, point: &Point) -> ThreadId {
        self.pick_inline(point)
    }

    #[inline(always)]
    fn pick_inline(&mut self, point: &Point) -> ThreadId {
        let allowed = self.state.allowed();
        self.state.heartbeat.beats += 1;
        self.state.scheduler.pick(point, allowed.as_ref())
    }

    /// Offers the turn to the others, at a point where the thread could go on.
    pub(crate) fn offer(self, point: &Point) -> Option<Self> {
        self.offer_inline(point)
    }

    /// The same, compiled for the kind of point at hand. It is for the hottest hooks.
    #[inline(always)]
    pub(crate) fn offer_inline(mut self, point: &Point) -> Option<Self> {
        let next = self.pick_inline(point);
        if next == self.me.id() {
            return Some(self);
        }
        self.state.points.plain += u64::from(matches!(point.kind, PointKind::Plain));
        if self.state.plan.record {
            self.state.recorder.note_preemption(self.me.place());
        }
        self.pass(next)
    }

    /// Lets another thread run, if this one spins.
    #[inline(always)]
    pub(crate) fn give_way_if_spinning(mut self) -> Option<Self> {
        let (progress, place) = (self.state.scheduler.progress(), self.me.place());
        let must_give_way = progress.counts.must_give_way;
        if progress.streak >= 2 && self.state.must_not_wait(self.me.id()) {
            self.state.livelock.runs_alone = Some(self.me.id());
        }
        if self.state.hurry.is_due(self.state.scheduler.progress())
            && !self.state.scheduler.threads.timed().is_empty()
        {
            self.state.hurry_clock();
        }
        if !must_give_way {
            return Some(self);
        }
        self.state.check_spinning(place, self.me.own.last_write.take());
        let next = match self.state.livelock.exhausted {
            Some(_) => ThreadId::CONTROLLER,
            None => self.pick(&Point { place, kind: PointKind::Spin, ..Point::default() }),
        };
        self.pass(next)
    }

    /// Gives up the turn, after the thread has blocked or ended its job.
    pub(crate) fn give_up(mut self, place: Place, kind: PointKind) -> Option<Self> {
        if self.state.is_parallel {
            self.state.threads.uncontrolled.remove(self.me.id());
            if self.state.threads.uncontrolled.is_empty() {
                self.state.carriers.fiber(ThreadId::CONTROLLER).parker.unpark();
            }
            return self.me.queue_for_turn(self.state);
        }
        let next = self.pick(&Point { place, kind, ..Point::default() });
        self.pass(next)
    }

    /// Reports what the thread has just done.
    pub(crate) fn emit(&mut self, action: Action, resource: Resource, site: Site) {
        self.emit_inline(action, resource, site);
    }

    /// The same, compiled for the action at hand. It is for the hottest hooks.
    #[inline(always)]
    pub(crate) fn emit_inline(&mut self, action: Action, resource: Resource, site: Site) {
        let event = Event { place: self.me.place(), site, action, resource };
        self.state.emit(&event, self.me.own.stack.get());
        if self.state.plan.record {
            self.me.shared.is_recording.store(self.state.is_recording(), Ordering::Relaxed);
            if let Some((task, stack)) = self.me.own.task.get().zip(self.me.own.stack.get()) {
                self.state.tasks.note_stack(task, stack);
            }
        }
    }

    /// Records text as a step of the thread.
    pub(crate) fn note(&mut self, text: String) {
        self.state.recorder.push(self.me.place(), Recorded::Note(text), self.me.own.stack.get());
    }

    /// Reports a use after free, if the last event used this address and it is in a freed block.
    #[inline(always)]
    pub(crate) fn check_heap(&mut self, address: usize) {
        if self.me.shared.freed.may_hold(address)
            && self.state.finding.is_none()
            && let Some(block) = self.state.quarantine.holding(address)
        {
            self.report_misuse(Finding::UseAfterFree, address, block);
        }
    }

    /// Reports a use after free, if the last event used this address and it is in a frame that has returned.
    #[inline(always)]
    pub(crate) fn check_stacks(&mut self, address: usize) {
        if self.state.dead_frames.contains(address) && self.state.finding.is_none() {
            self.report_misuse(Finding::UseAfterReturn, address, ByteRange { address, size: 0 });
        }
    }

    /// Reports that the last event used an address in a freed block.
    #[cold]
    pub(crate) fn report_misuse(&mut self, kind: MisuseKind, address: usize, block: ByteRange) {
        let misuse = self.state.recorder.misuse(self.me.place(), address, block);
        self.state.finding.get_or_insert(kind(misuse));
        self.state.quarantine.leak_all();
    }

    /// Reports a step that acts on nothing, after the point before it.
    pub(crate) fn pass_by(self, point: &Point, action: Action) -> Option<Self> {
        let mut turn = self.offer(point)?;
        turn.me.count_step();
        turn.emit(action, Resource::None, point.site);
        turn.give_way_if_spinning()
    }

    /// Reports that the thread's call has returned, unless that is known.
    #[inline(always)]
    pub(crate) fn end_call(&mut self) {
        if self.me.own.is_in_call.replace(false) {
            self.emit_inline(Action::Return, Resource::None, Site::default());
        }
    }

    /// Tells a thread that is about to start what its hooks need to know without the lock.
    pub(crate) fn begin_work(&mut self, label: u32) {
        /// A longer call may be spinning.
        const FAST_STEPS: u32 = 256;
        let own = &self.me.own;
        own.unreported_steps.set(if self.state.allows_fast_path() { FAST_STEPS } else { 0 });
        let is_seen = self.state.scheduler.schedule.variation.sees_panic_count;
        own.unreported_address.set(if is_seen { 0 } else { PANIC_COUNT.load(Ordering::Relaxed) });
        own.watches_plain.set(self.state.wants_plain_accesses());
        own.is_modelled.set(self.state.model.is_on());
        own.is_parallel.set(self.state.is_parallel);
        own.private_below.set(own.stack_base.get());
        self.me.enter_call(label);
        if self.state.is_parallel {
            threadcheck_platform::set_clock_lead(self.state.clock.lead);
        }
    }

    /// Does the same for a thread that an earlier execution left, which is in none of this one's calls.
    #[cold]
    fn carry_over(&mut self) {
        let own = &self.me.own;
        let private_below = own.private_below.get();
        self.begin_work(u32::MAX);
        own.private_below.set(private_below);
        self.state.carried_over += 1;
        self.emit(Action::CarryOver, Resource::None, Site::default());
    }

    /// Takes the thread out of the execution, since its job or its life is over.
    pub(crate) fn end_work(&mut self) {
        self.state.recorder.read_back_last_write();
        self.end_call();
        self.emit(Action::Exit, Resource::None, Site::default());
        self.state.remove(self.me.id());
    }
}
