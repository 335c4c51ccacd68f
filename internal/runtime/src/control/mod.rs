//! The controller's side: starting executions and phases, and ending them.

mod deadlock;
mod kept;
mod last_resort;
mod watchdog;
mod worker;

use crate::carrier::{self, Departure};
use crate::context::{Shared, ThreadContext, Turn};
use crate::exemptions::Exemption;
use crate::experience::Experience;
use crate::frame::Frame;
use crate::livelock::Exhaustion;
use crate::lock::Locked;
use crate::outcome::Outcome;
use crate::plan::{Carrier, Job, Memory, Patience, Plan, Policy};
use crate::source::StackId;
use crate::state::RunState;
use crate::{hooks, livelock, panics};
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use threadcheck_platform as platform;
use threadcheck_scheduler::{Completeness, Ending, Reach, ScheduleWatcher, ThreadId, ThreadSet};
use worker::Pool;

thread_local! {
    /// A thread can be lent to only one runtime's carrier at a time.
    static CONTROLLER_IS_LENT: Cell<bool> = const { Cell::new(false) };
    /// The runtime of this test's last search, if it has kept threads.
    static SHELVED: Cell<Option<Runtime>> = const { Cell::new(None) };
}

/// A pool of threads, and the scheduler that runs them.
///
/// An execution is [`begin`](Self::begin), any number of [`run`](Self::run)s, and
/// [`end`](Self::end).
pub struct Runtime {
    me: ThreadContext,
    pool: Pool,
    busy: ThreadSet,
    /// Whether a phase of this execution ended in a way that leaves threads running on.
    has_threads_left_running: bool,
    /// Whether an execution has begun and not ended.
    is_executing: bool,
    /// The watchdog stops when this is dropped.
    _watchdog: mpsc::Sender<()>,
    _stays_on_its_thread: PhantomData<*const ()>,
}

impl Runtime {
    /// Makes a runtime, which the current thread controls. Its threads start when first needed.
    pub fn new(carrier: Carrier) -> Self {
        hooks::link_hooks();
        panics::install_hook();
        let borrows = carrier == Carrier::Borrowed
            && platform::can_switch_stacks()
            && carrier::variable().is_none_or(|name| name != "baton");
        let lends_controller =
            borrows && hooks::managed().is_none() && !CONTROLLER_IS_LENT.replace(true);
        let shared = Arc::<Shared>::default();
        let mut state = shared.state.lock();
        state.carriers.are_borrowing = borrows;
        state.begin_search();
        let fiber = state.carriers.add(ThreadId::CONTROLLER, lends_controller);
        drop(state);
        // SAFETY: a runtime cannot leave its thread.
        let me = unsafe { ThreadContext::new(ThreadId::CONTROLLER, &shared, fiber) };
        Self {
            me,
            pool: Pool::new(borrows),
            busy: ThreadSet::EMPTY,
            has_threads_left_running: false,
            is_executing: false,
            _watchdog: watchdog::start(shared),
            _stays_on_its_thread: PhantomData,
        }
    }

    /// A runtime for a search on this thread. It has the threads that the last one kept, if that was
    /// [shelved](Self::shelve).
    pub fn for_search() -> Self {
        let shelved = SHELVED.try_with(Cell::take).ok().flatten();
        shelved
            .inspect(|it| it.me.lock().begin_search())
            .unwrap_or_else(|| Self::new(Carrier::Borrowed))
    }

    /// Ends a search. Kept threads stand still for the test's next one, unless they are needed before
    /// that or the test ends.
    pub fn shelve(mut self) {
        self.end();
        let mut state = self.me.lock();
        if !state.threads.kept.is_empty() {
            state.objects.end_search();
            state.scheduler.watcher = None;
            self.me.return_to_owner(state);
            self.pool.retire(&self.me.shared);
            _ = SHELVED.try_with(|shelved| shelved.set(Some(self)));
        }
    }

    /// Lets the kept threads go on as ordinary threads, as they must for another runtime to use them.
    pub fn release_kept_threads(&mut self) {
        kept::release_threads(&self.me.shared, &mut self.me.lock());
    }

    /// Does now what the first runtime of the process would. Copies of the process then need not.
    pub fn prepare_process() {
        hooks::link_hooks();
    }

    /// Starts a pooled thread on which a [`TestThread`](crate::TestThread) can run.
    pub fn start_bare_thread(&mut self, thread: ThreadId, stack_size: usize) {
        self.pool.start(thread, &self.me.shared, Some(stack_size));
    }

    /// What the executions so far have shown of the program.
    pub fn experience(&self) -> Experience {
        Experience::of(&self.me.lock())
    }

    /// Goes on where the runtime of another process of this program left off.
    pub fn take_over(&mut self, experience: &Experience) {
        experience.give_to(&mut self.me.lock());
    }

    /// Makes every long phase in the process time out from now on. Safe in a signal handler.
    pub fn interrupt_all() {
        watchdog::IS_INTERRUPTED.store(true, Ordering::Relaxed);
    }

    /// Says that another process kills this one if it hangs. Runaway threads then keep their priority,
    /// since on a busy machine a thread of low priority takes seconds to die.
    pub fn note_supervision() {
        watchdog::IS_WORKER.store(true, Ordering::Relaxed);
    }

    /// Shows the schedule of each later execution to `watcher` as it grows, unless its policy is serial
    /// or parallel. The watcher runs inside hooks, so it must not lock or allocate.
    pub fn watch_schedules(&mut self, watcher: ScheduleWatcher) {
        self.me.lock().scheduler.watcher = Some(watcher);
    }

    /// From now on, reports no race of an access at these places.
    pub fn exempt_from_races(&mut self, places: &[Exemption]) {
        self.me.lock().exemptions.set(places);
    }

    /// Starts an exhaustive search of one program. Execute it with this plan, under [`Policy::Exhaustive`], and call
    /// [`advance_search`](Self::advance_search), in turn. Executions under other policies may come
    /// in between.
    pub fn begin_search(&mut self, reach: Reach, plan: &Plan<'_>) {
        let reach = Reach {
            stops_at_allocations: plan.allocation_rate != Some(0.0),
            minds_waiting: plan.check_progress,
            minds_orderings: plan.memory != Memory::Sequential,
            is_weak: plan.memory == Memory::Weak,
            ..reach
        };
        self.me.lock().scheduler.exhaustive.begin_search(reach);
    }

    /// Picks the schedule of the next exhaustive execution. If none is left, says what was covered.
    pub fn advance_search(&mut self) -> Option<Completeness> {
        self.me.lock().scheduler.exhaustive.advance()
    }

    /// Starts an execution. The last one must have ended. A parallel one needs [`Carrier::Baton`].
    pub fn begin(&mut self, plan: &Plan<'_>) {
        assert!(self.busy.is_empty(), "the last execution has not ended");
        let is_parallel = matches!(plan.policy, Policy::Parallel);
        assert!(!(is_parallel && self.pool.lends), "borrowed threads cannot run side by side");
        (self.has_threads_left_running, self.is_executing) = (false, true);
        _ = self.me.shared.output.try_lock().map(|mut printed| printed.clear());
        let mut state = self.me.lock();
        state.begin_execution(plan);
        if !state.threads.kept.is_empty() {
            state.wake_unawares();
        }
        self.me.shared.is_recording.store(state.plan.record, Ordering::Relaxed);
        if matches!(plan.policy, Policy::Exhaustive)
            && state.scheduler.exhaustive.needs_fresh_threads
        {
            drop(state);
            self.pool.retire(&self.me.shared);
        }
    }

    /// Runs a phase: starts `job` on these idle pooled threads, and schedules them together with
    /// the threads that are still alive, until every job has returned or none can.
    ///
    /// After [`Ending::Blocked`] there may be more phases, in which nothing is preempted; after the
    /// other failures, only `end`.
    pub fn run(&mut self, job: &Arc<dyn Job>, threads: &ThreadSet) -> Ending {
        let are_idle = (threads & &self.busy).is_empty();
        assert!(are_idle && !threads.is_empty(), "a phase needs idle threads");
        self.pool.start_missing(threads, &self.me.shared);
        let mut state = self.me.lock();
        state.threads.assign(threads, job);
        state.begin_phase(threads);
        if state.is_parallel {
            release_together(&self.me.shared, &mut state, threads.clone());
        }
        let (ending, mut state) = drive(Turn { me: &self.me, state });
        if ending != Ending::Finished {
            state.scheduler.end(ending);
        }
        self.busy.clone_from(&state.threads.busy);
        self.has_threads_left_running |= matches!(ending, Ending::Livelock | Ending::Timeout);
        if let Some(panic) = state.job_panic.take() {
            drop(state);
            // The job may have been keeping its panics quiet.
            eprintln!("threadcheck: a job panicked: {}", panics::message_of(&*panic));
            std::panic::resume_unwind(panic);
        }
        ending
    }

    /// Changes the plan's patience for the remaining phases of this execution.
    pub fn set_patience(&mut self, patience: Patience) {
        self.me.lock().plan.patience = patience;
    }

    /// The pooled threads whose job has not returned.
    pub fn busy(&self) -> &ThreadSet {
        &self.busy
    }

    /// Ends the execution.
    ///
    /// Spawned threads get to finish, or are kept for the next. Busy pooled threads are abandoned and
    /// replaced. An abandoned thread keeps its job, and may yet wake and run for a while, so that job's
    /// state must not be used again.
    pub fn end(&mut self) {
        /// A kept thread that has so often woken one which is not ours is shared with another test.
        const WAKES_THAT_SHOW_SHARING: u32 = 3;
        if !std::mem::take(&mut self.is_executing) {
            return;
        }
        let (mut state, shared) = (self.me.lock(), &*self.me.shared);
        let has_failed = !self.busy.is_empty() || self.has_threads_left_running;
        if !has_failed && (!state.threads.spawned.is_empty() || !state.threads.kept.is_empty()) {
            state.begin_phase(&ThreadSet::EMPTY);
            state = drive(Turn { me: &self.me, state }).1;
        }
        state.scheduler.end(Ending::Finished);
        // A parallel thread may have ended its job since the phase timed out, and then stays.
        self.pool.forget(&state.threads.busy);
        self.busy = ThreadSet::EMPTY;
        if has_failed {
            abandon_threads(shared, &mut state, self.has_threads_left_running);
        }
        if !state.threads.spawned.is_empty() || !state.threads.kept.is_empty() {
            kept::keep_threads(shared, &mut state, has_failed);
            if state.outside_help.wakes_by_kept >= WAKES_THAT_SHOW_SHARING {
                state.outside_help.wakes_by_kept = 0;
                kept::release_threads(shared, &mut state);
            }
        }
        let RunState {
            handles, carriers, objects, clock, scheduler, is_parallel, quarantine, ..
        } = &mut *state;
        handles
            .take_ended()
            .iter()
            .for_each(|it| carriers.send_off(&it.fiber, Departure::Released));
        objects.end_execution();
        clock.end_execution(&scheduler.threads, *is_parallel);
        quarantine.empty(&shared.freed);
    }

    /// Says what has happened in the current or last execution. The buffers of `outcome` are reused.
    pub fn read_outcome(&mut self, outcome: &mut Outcome) {
        self.me.lock().copy_outcome(outcome);
        outcome.printed.clear();
        // A thread that is stuck may hold the lock.
        _ = self.me.shared.output.try_lock().map(|printed| outcome.printed.clone_from(&printed));
    }

    /// How many threads have left this runtime, and not ended.
    pub fn leaked_threads(&self) -> usize {
        self.me.shared.leaked.load(Ordering::Relaxed)
    }

    /// The frames of a call stack that are neither std's nor threadcheck's, innermost first. It starts
    /// at the line that took the step, and not in a dependency that only passed it on.
    pub fn frames(&self, stack: StackId) -> Vec<Arc<Frame>> {
        self.me.shared.stacks.frames(stack)
    }

    /// Those frames, after all that they have called in std and in such a dependency.
    pub fn call_stack(&self, stack: StackId) -> Vec<Arc<Frame>> {
        self.me.shared.stacks.call_stack(stack)
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.end();
        let mut state = self.me.lock();
        state.clock.is_over = true;
        kept::release_threads(&self.me.shared, &mut state);
        for spare in state.handles.take_spares() {
            state.carriers.send_off(&spare.fiber, Departure::Released);
        }
        state.carriers.dismiss();
        self.me.return_to_owner(state);
        if self.me.fiber.is_willing() {
            CONTROLLER_IS_LENT.set(false);
        }
        self.pool.retire(&self.me.shared);
    }
}

/// Gives up the busy threads of an execution that got stuck, and any others that it left running.
#[cold]
fn abandon_threads(shared: &Shared, state: &mut RunState, are_left_running: bool) {
    let table = &state.threads;
    let all = &(&table.busy | &table.spawned) | &table.kept;
    let runaways =
        if are_left_running { &all - state.scheduler.threads.blocked() } else { ThreadSet::EMPTY };
    for thread in (&runaways | &table.busy).iter() {
        if runaways.contains(thread) && !watchdog::IS_WORKER.load(Ordering::Relaxed) {
            state.carriers.host(thread).lower_priority();
        }
        shared.let_go(state, thread, Departure::Abandoned);
    }
    // They may still use a freed block.
    state.quarantine.leak_all();
}

/// Whether the phase is over. The last lasts until the execution's own threads have ended, and the
/// kept ones all wait.
#[inline(always)]
fn is_finished(state: &mut RunState) -> bool {
    let is_drained = |state: &mut RunState| {
        state.threads.spawned.is_empty()
            && state.scheduler.threads.enabled().is_empty()
            && !state.wake_unawares()
    };
    state.threads.busy.is_empty() && (!state.is_draining || is_drained(state))
}

/// Wakes the threads of a parallel phase, in a random order.
fn release_together(shared: &Shared, state: &mut RunState, mut threads: ThreadSet) {
    // Those for which there is no core could only start by pushing another aside.
    shared.awaited.store(threads.len().min(platform::cores()), Ordering::Relaxed);
    while !threads.is_empty() {
        let next = threads.sample(&mut state.rng);
        threads.remove(next);
        state.carriers.fiber(next).parker.unpark();
    }
}

/// Keeps the turn moving until the phase ends.
fn drive(Turn { me, mut state }: Turn<'_>) -> (Ending, Locked<'_, RunState>) {
    let (mut suspected_livelock, mut waited_in_vain) = (None, Duration::ZERO);
    loop {
        let ending;
        if is_finished(&mut state) {
            if suspected_livelock.is_some() {
                state.note_outside_help();
            }
            ending = Some(Ending::Finished);
        } else if state.heartbeat.has_timed_out {
            ending = Some(if livelock::was_spinning(state.scheduler.progress()) {
                Ending::Livelock
            } else if state.livelock.was_ticking() {
                deadlock::ending_when_exhausted(&state, Exhaustion::Timeouts)
            } else {
                Ending::Timeout
            });
        } else if let Some(cause) = state.livelock.exhausted {
            drop(state);
            ending = deadlock::when_exhausted(me, cause, &mut suspected_livelock);
            state = me.lock();
        } else if state.scheduler.threads.enabled().is_empty() {
            drop(state);
            ending = deadlock::when_idle(me, &mut waited_in_vain);
            state = me.lock();
        } else {
            let next = state.scheduler.pick_first();
            state.livelock.runs_alone = None;
            state = Turn { me, state }.pass(next).expect("the controller stays").state;
            continue;
        }
        if let Some(ending) = ending {
            if ending == Ending::Blocked {
                state = deadlock::locate_waits(Turn { me, state }).state;
            }
            state.heartbeat.is_in_phase = false;
            if !state.participants.has_outside_thread {
                state.outside_help.note_wait_in_vain(waited_in_vain);
            }
            return (ending, state);
        }
    }
}
