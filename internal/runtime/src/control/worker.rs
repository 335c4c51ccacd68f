//! The pooled threads, from their start to their end.

use super::watchdog::IS_WORKER;
use crate::carrier::{Departure, spawn_thread};
use crate::context::{Shared, ThreadContext, Turn};
use crate::hooks;
use crate::plan::MAX_POOLED;
use rand::RngExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;
use threadcheck_platform as platform;
use threadcheck_scheduler::{PointKind, ThreadId, ThreadSet};

#[derive(Default)]
pub(super) struct Pool {
    pub(super) lends: bool,
    started: ThreadSet,
    handles: [Option<JoinHandle<()>>; MAX_POOLED],
}

impl Pool {
    pub(super) fn new(lends: bool) -> Self {
        Self { lends, ..Self::default() }
    }

    #[inline(always)]
    pub(super) fn start_missing(&mut self, threads: &ThreadSet, shared: &Arc<Shared>) {
        (threads - &self.started).iter().for_each(|id| self.start(id, shared, None));
    }

    /// With a `bare_stack` of some size, std does not know of the thread.
    #[cold]
    pub(super) fn start(&mut self, id: ThreadId, shared: &Arc<Shared>, bare_stack: Option<usize>) {
        assert!(id.index() < MAX_POOLED, "the pool has at most {MAX_POOLED} threads");
        if self.lends && self.started.is_empty() && IS_WORKER.load(Ordering::Relaxed) {
            shared.state.lock().carriers.start_first();
        }
        let fiber = shared.state.lock().carriers.add(id, self.lends);
        // SAFETY: it goes to the new thread.
        let context = unsafe { ThreadContext::new(id, shared, fiber) };
        let (started, has_started) = mpsc::channel::<()>();
        let body = move || {
            platform::redirect_captured_output(&context.shared.output);
            drop(started);
            platform::as_outermost_frame(&mut || serve(&context));
        };
        match bare_stack {
            Some(size) => platform::spawn_bare_thread(size, Box::new(body)),
            None => self.handles[id.index()] = Some(spawn_thread(platform::THREAD_NAME, body)),
        }
        self.started.insert(id);
        // A thread that is slow to start would pass for stalled.
        _ = has_started.recv();
    }

    /// These threads have been abandoned, and will be replaced.
    pub(super) fn forget(&mut self, threads: &ThreadSet) {
        self.started = &self.started - threads;
    }

    /// Ends the threads, and with them their thread-locals.
    #[cold]
    pub(super) fn retire(&mut self, shared: &Shared) {
        let has_leaks = shared.leaked.load(Ordering::Relaxed) > 0;
        let retired = std::mem::take(&mut self.started);
        for thread in retired.iter() {
            shared.let_go(&mut shared.state.lock(), thread, Departure::Released);
        }
        // Their destructors could wait for a lock that a leaked thread holds.
        for thread in retired.iter().filter(|_| !has_leaks) {
            _ = self.handles[thread.index()].take().map(JoinHandle::join);
        }
    }
}

/// Runs jobs until the thread leaves the runtime.
fn serve(me: &ThreadContext) {
    // SAFETY: `me` is borrowed until `leave`, below, and no job is running then.
    unsafe { hooks::join(me) };
    let mut turn = me.take_turn();
    while let Some(current) = turn {
        turn = run_job(current);
    }
    hooks::leave();
    me.shared.leaked.fetch_sub(1, Ordering::Relaxed);
}

fn run_job(mut turn: Turn<'_>) -> Option<Turn<'_>> {
    turn.begin_work(0);
    let Turn { me, mut state } = turn;
    let job = state.threads.entries[me.id()].job.take().expect("a thread starts with a job");
    let delay = state.is_parallel.then(|| {
        let longest = 1 << state.rng.random_range(0..9);
        state.rng.random_range(0..longest)
    });
    drop(state);
    delay.inspect(|&delay| start_together(&me.shared, delay));
    let result = catch_unwind(AssertUnwindSafe(move || job.run(me.id())));

    let mut turn = me.take_turn()?;
    if let Err(panic) = result {
        turn.state.job_panic = Some(panic);
    }
    turn.end_work();
    turn.give_up(me.place().at_exit(), PointKind::Exit)
}

/// Waits for the other threads of a parallel phase, and then for `delay` moments more.
fn start_together(shared: &Shared, delay: u32) {
    const SPINS_BETWEEN_YIELDS: u32 = 1024;
    _ = shared.awaited.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1));
    let mut spins = 0u32;
    while shared.awaited.load(Ordering::Relaxed) > 0 {
        spins = spins.wrapping_add(1);
        if spins.is_multiple_of(SPINS_BETWEEN_YIELDS) {
            platform::yield_now();
        }
        std::hint::spin_loop();
    }
    for moment in 0..delay {
        std::hint::black_box(moment);
    }
}
