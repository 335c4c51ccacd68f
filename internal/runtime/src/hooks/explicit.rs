//! Hooks that are called on purpose. All are harmless on a thread that no runtime manages.

use super::visit::Visit;
use super::{pausing, waiting};
use crate::plan::Wait;
use rand::RngExt;
use std::sync::atomic::{AtomicU32, Ordering};
use threadcheck_platform::{FutexWait, Hooks, Parker, WaitHooks};
use threadcheck_scheduler::{Action, Choice, Point, PointKind, Resource};

/// The point before a call. `label` names the call in steps and decisions, and should stay the
/// same when other calls are dropped.
#[inline(never)]
pub fn begin_call(label: u32, wait: Wait) {
    let Some(visit) = Visit::from_anywhere() else { return };
    let (me, Some(mut turn)) = (visit.me(), visit.turn()) else { return };
    turn.end_call();
    turn.state.threads.entries[me.id()].wait = wait;
    me.enter_call(label);
    me.own.is_in_call.set(true);
    if turn.state.is_parallel {
        me.own.commit.set((0, 0));
        return pausing::plan(me, &mut turn.state);
    }
    let point = Point { place: me.place(), kind: PointKind::Call, ..Point::default() };
    if let Some(mut turn) = turn.offer_inline(&point) {
        me.own.commit.set((turn.state.points.atomics as u32, 0));
        me.own.stack.set(None);
        turn.emit_inline(Action::Call, Resource::None, point.site);
    }
}

/// Says that the current call has returned. That is otherwise assumed at the next call, so this is
/// only needed if user code runs in between.
#[inline(never)]
pub fn end_call() {
    if let Some(visit) = Visit::from_anywhere()
        && let Some(mut turn) = visit.scheduled_turn()
    {
        turn.end_call();
    }
}

/// Marks a place where another thread may run.
///
/// Under plain `cargo test`, threads switch only where they allocate or block. Put this where a
/// race has no such thing in its window. Outside a test it costs one thread-local read.
#[inline(never)]
pub fn yield_point() {
    let Some(visit) = Visit::enter() else { return };
    if visit.is_parallel() {
        visit.me().lock().points.yields += 1;
        threadcheck_platform::yield_now();
    }
    waiting::pass_by(&visit, Action::YieldPoint);
}

/// A number below `options`, which the schedule records. Zero is the default.
#[inline(never)]
pub fn choose(options: u32) -> u32 {
    let Some(visit) = Visit::from_anywhere() else { return 0 };
    match visit.turn() {
        Some(mut turn) if turn.state.is_parallel => turn.state.rng.random_range(0..options.max(1)),
        Some(mut turn) => {
            turn.state.scheduler.choose(Choice::among(options, visit.me().next_place()))
        }
        None => 0,
    }
}

/// Says that the current thread has synchronised with others where hooks do not act, so that all
/// that they have done so far happens before what it does next.
#[inline(never)]
pub fn catch_up() {
    if let Some(visit) = Visit::from_anywhere()
        && let Some(mut turn) = visit.modelled_turn()
    {
        turn.state.model.catch_up(visit.me().id());
    }
}

/// Records text as a step of the current thread.
#[inline(never)]
pub fn note(text: String) {
    let Some(visit) = Visit::from_anywhere() else { return };
    if let Some(mut turn) = visit.scheduled_turn().filter(|turn| turn.state.is_recording()) {
        turn.note(text);
    }
}

/// Lets one thread wait for others, in a way that the scheduler sees on every platform.
#[derive(Debug, Default)]
pub struct Signal {
    notified: AtomicU32,
    /// For a waiter that no runtime manages.
    parker: Parker,
}

impl Signal {
    /// Ends the current wait, or else the next.
    #[inline(never)]
    pub fn notify(&self) {
        let give = |_| {
            self.notified.store(1, Ordering::SeqCst);
            self.parker.unpark();
            0
        };
        match Visit::from_anywhere() {
            Some(visit) => visit.wake(self.notified.as_ptr() as usize, 1, give),
            None => give(0),
        };
    }

    /// Waits until the signal is given, and takes it.
    #[inline(never)]
    pub fn wait(&self) {
        let visit = Visit::from_anywhere();
        while self.notified.swap(0, Ordering::SeqCst) == 0 {
            match visit.as_ref().filter(|it| it.reach_futex(self.notified.as_ptr() as usize, false))
            {
                Some(visit) => _ = visit.wait(FutexWait::on(&self.notified, 0), None),
                None => self.parker.park(None),
            }
        }
    }
}
