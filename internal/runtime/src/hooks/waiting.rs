//! The steps by which a thread waits, wakes another, or gives way.

use super::visit::Visit;
use crate::context::Turn;
use crate::state::RunState;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use threadcheck_platform::{self as platform, SystemClock, TimeLimit, WaitHooks, Wakeup};
use threadcheck_scheduler::{Action, Point, PointKind, Resource, Site, ThreadId};

/// The point before a step that only the runtime's own model of the system takes.
pub(super) fn reach(visit: &Visit, resource: Resource, writes: bool) -> Option<Turn<'_>> {
    let (mut turn, thread) = (visit.turn()?, visit.me().id);
    turn.state.points.blocking += 1;
    if !turn.state.is_parallel {
        let synchronises = matches!(resource, Resource::Futex(_));
        if synchronises {
            turn.state.model.enter_kernel(thread);
        }
        turn = turn.give_way_if_spinning()?;
        let point = visit.point(PointKind::System, visit.site(0));
        turn = turn.offer(&Point { resource, writes, ..point })?;
        if synchronises {
            turn.state.model.leave_kernel(thread);
        }
    }
    visit.me().count_step();
    Some(turn)
}

/// Lets the others run while the thread is blocked, and says why that ended.
pub(super) fn stay_blocked(mut turn: Turn<'_>) -> Option<(Turn<'_>, Wakeup)> {
    let (place, resource) =
        (turn.me.next_place(), turn.state.scheduler.threads.awaited_by(turn.me.id));
    if resource != Resource::Clock && turn.state.must_not_wait(place.thread) {
        turn.state.note_obstruction(place);
    }
    // It may have run alone, and has now gone to sleep.
    turn.state.livelock.runs_alone = None;
    let mut turn = turn.give_up(place, PointKind::Block)?;
    let has_timed_out = turn.state.scheduler.threads.take_timed_out(place.thread);
    turn.emit(Action::Resume { has_timed_out }, resource, Site::default());
    if !has_timed_out {
        return Some((turn, Wakeup::Woken));
    }
    turn.state.count_timeout(place.thread);
    let next =
        if turn.state.livelock.exhausted.is_some() { ThreadId::CONTROLLER } else { place.thread };
    Some((turn.pass(next)?, Wakeup::TimedOut))
}

impl WaitHooks for Visit {
    fn reach_futex(&self, address: usize, writes: bool) -> bool {
        reach(self, Resource::Futex(address), writes).is_some()
    }

    /// A thread that has left the runtime gets `None`, or a wake-up for no reason.
    fn wait(&self, word: &AtomicU32, value: u32, limit: Option<TimeLimit>) -> Option<Wakeup> {
        let mut turn = self.turn()?;
        let deadline = limit.and_then(|limit| turn.state.deadline(limit));
        if word.load(Ordering::SeqCst) != value {
            return None;
        }
        turn.emit(Action::Wait, Resource::Futex(word.as_ptr() as usize), self.site(0));
        let RunState { futexes, scheduler, .. } = &mut *turn.state;
        // SAFETY: the word outlives this call, which does not return while the thread is blocked.
        unsafe { futexes.wait(&mut scheduler.threads, self.me().id, (word, value), deadline) };
        Some(stay_blocked(turn).map_or(Wakeup::Woken, |(_, wakeup)| wakeup))
    }

    fn wake(&self, address: usize, most: usize, rest: impl FnOnce(usize) -> usize) -> usize {
        let (futex, me, site) = (Resource::Futex(address), self.me(), self.site(0));
        let Some(mut turn) = reach(self, futex, true) else { return rest(0) };
        let woken = turn.state.scheduler.wake(futex, most, || me.next_place());
        turn.state.unblock(&woken);
        let (woken, outside) = (woken.len(), rest(woken.len()));
        if outside > 0 {
            turn.state.note_outside_help();
        }
        turn.state.note_own_change(address);
        turn.emit(Action::Wake { woken }, futex, site);
        if !turn.state.is_parallel
            && let Some(mut turn) = turn.offer(&self.point(PointKind::After, site))
        {
            turn.state.model.leave_kernel(me.id);
        }
        woken + outside
    }

    fn yield_now(&self) {
        pass_by(self, Action::Yield).unwrap_or_else(platform::yield_now);
    }

    fn sleep(&self, limit: TimeLimit) -> bool {
        let Some(mut turn) = reach(self, Resource::Clock, false) else { return false };
        let (deadline, now) = (turn.state.deadline(limit), turn.state.scheduler.threads.now());
        let length = deadline.unwrap_or(Duration::MAX).saturating_sub(now);
        let nanoseconds = length.as_nanos().try_into().unwrap_or(u64::MAX);
        turn.emit(Action::Sleep { nanoseconds }, Resource::Clock, self.site(0));
        turn.state.scheduler.threads.block(self.me().id, Resource::Clock, deadline);
        stay_blocked(turn).is_some()
    }

    fn now(&self, clock: SystemClock) -> Option<Duration> {
        let state = &mut self.scheduled_turn()?.state;
        let now = state.tick();
        Some(state.clock.read(clock, now))
    }
}

/// A point with no step after it.
pub(super) fn pass_by(visit: &Visit, action: Action) -> Option<()> {
    let mut turn = visit.scheduled_turn()?;
    turn.state.points.yields += 1;
    turn.pass_by(&visit.point(PointKind::System, visit.site(0)), action).map(drop)
}
