//! The steps by which a thread waits, wakes another, or gives way.

use super::visit::Visit;
use crate::carrier::Departure;
use crate::context::Turn;
use crate::outcome::Recorded;
use crate::state::RunState;
use crate::switched_off::HookGroup;
use crate::thread_table::is_kept;
use std::time::Duration;
use threadcheck_platform::{
    self as platform, FutexWait, SystemClock, TimeLimit, WaitHooks, Wakeup,
};
use threadcheck_scheduler::{Action, Point, PointKind, Resource, Site, ThreadId, ThreadSet};

/// The point before a step that only the runtime's own model of the system takes.
pub(super) fn reach(visit: &Visit, resource: Resource, writes: bool) -> Option<Turn<'_>> {
    let (mut turn, me) = (visit.turn()?, visit.me());
    turn.state.points.blocking += 1;
    if !turn.state.is_parallel {
        let synchronises =
            matches!(resource, Resource::Futex(_) | Resource::Path(_) | Resource::Kernel);
        if synchronises {
            turn.state.model.enter_kernel(me.id());
        }
        turn = turn.give_way_if_spinning()?;
        let point = visit.point(PointKind::System, visit.site(0));
        turn = turn.offer(&Point { resource, writes, ..point })?;
        if synchronises {
            turn.state.model.leave_kernel(me.id());
        }
    }
    me.count_step();
    Some(turn)
}

/// Lets the others run while the thread is blocked, and says why that ended.
pub(super) fn stay_blocked(mut turn: Turn<'_>) -> Option<(Turn<'_>, Wakeup)> {
    let (place, resource) =
        (turn.me.next_place(), turn.state.scheduler.threads.awaited_by(turn.me.id()));
    if resource != Resource::Clock && turn.state.must_not_wait(place.thread) {
        turn.state.note_obstruction(place);
    }
    // It may have run alone, and has now gone to sleep.
    turn.state.livelock.runs_alone = None;
    let mut turn = turn.give_up(place, PointKind::Block)?;
    while turn.state.threads.asked.take_if(|asked| *asked == turn.me.id()).is_some() {
        turn = record_wait(turn)?.pass(ThreadId::CONTROLLER)?;
    }
    let (thread, threads) = (turn.me.id(), &mut turn.state.scheduler.threads);
    // It may have outlived its execution meanwhile, and so may the thread that it joins.
    let (has_timed_out, resource) = (threads.take_timed_out(thread), threads.awaited_by(thread));
    turn.emit(Action::Resume { has_timed_out }, resource, Site::default());
    turn.state.count_wakeup(thread, resource, has_timed_out);
    if !has_timed_out {
        return Some((turn, Wakeup::Woken));
    }
    let next = if turn.state.livelock.exhausted.is_some() { ThreadId::CONTROLLER } else { thread };
    Some((turn.pass(next)?, Wakeup::TimedOut))
}

/// Only the thread itself can walk its stack.
#[cold]
fn record_wait(turn: Turn<'_>) -> Option<Turn<'_>> {
    let me = turn.me;
    let (mut turn, stack) = turn.unlocked(|| me.shared.stacks.capture())?;
    let resource = turn.state.scheduler.threads.awaited_by(me.id());
    let action = if matches!(resource, Resource::Thread(_)) { Action::Join } else { Action::Wait };
    let content = Recorded::Event { action, resource, value: None };
    turn.state.recorder.push(me.place(), content, Some(stack));
    Some(turn)
}

fn pick_waiters(turn: &mut Turn<'_>, futex: Resource, mask: u32, most: usize) -> ThreadSet {
    let RunState { futexes, scheduler, .. } = &mut *turn.state;
    scheduler.pick_waiters(futex, |it| futexes.matches(it, mask), most, || turn.me.next_place())
}

impl WaitHooks for Visit {
    fn reach_futex(&self, address: usize, writes: bool) -> bool {
        HookGroup::Waits.is_on() && reach(self, Resource::Futex(address), writes).is_some()
    }

    /// A thread that has left the runtime gets `None`, or a wake-up for no reason.
    fn wait(&self, wait: FutexWait<'_>, limit: Option<TimeLimit>) -> Option<Wakeup> {
        let mut turn = self.turn()?;
        let deadline = limit.and_then(|limit| turn.state.deadline(limit));
        if wait.word.load() != wait.value {
            return None;
        }
        turn.emit(Action::Wait, Resource::Futex(wait.address), self.site(0));
        let RunState { futexes, scheduler, .. } = &mut *turn.state;
        // SAFETY: the word outlives this call, which does not return while the thread is blocked.
        unsafe { futexes.wait(&mut scheduler.threads, self.me().id(), wait, deadline) };
        Some(stay_blocked(turn).map_or(Wakeup::Woken, |(_, wakeup)| wakeup))
    }

    fn wake_matching(
        &self,
        address: usize,
        mask: u32,
        most: usize,
        rest: impl FnOnce(usize) -> usize,
    ) -> usize {
        let (futex, me, site) = (Resource::Futex(address), self.me(), self.site(0));
        let turn = HookGroup::Waits.is_on().then(|| reach(self, futex, true));
        let Some(mut turn) = turn.flatten() else { return rest(0) };
        let woken = pick_waiters(&mut turn, futex, mask, most);
        turn.state.unblock(&woken);
        let (woken, outside) = (woken.len(), rest(woken.len()));
        if outside > 0 {
            turn.state.note_outside_help();
            turn.state.outside_help.wakes_by_kept += u32::from(is_kept(me.id()));
        }
        turn.state.note_own_change(address);
        turn.emit(Action::Wake { woken }, futex, site);
        if !turn.state.is_parallel
            && let Some(mut turn) = turn.offer(&self.point(PointKind::After, site))
        {
            turn.state.model.leave_kernel(me.id());
        }
        woken + outside
    }

    fn requeue(&self, from: usize, woken: usize, to: usize, moved: usize) -> usize {
        let (futex, Some(mut turn)) = (Resource::Futex(from), self.turn()) else { return 0 };
        let woken = pick_waiters(&mut turn, futex, u32::MAX, woken);
        turn.state.unblock(&woken);
        let moved = pick_waiters(&mut turn, futex, u32::MAX, moved);
        let RunState { futexes, scheduler, .. } = &mut *turn.state;
        moved.iter().for_each(|it| futexes.requeue(&mut scheduler.threads, it, to));
        turn.emit(Action::Wake { woken: woken.len() }, futex, self.site(0));
        woken.len() + moved.len()
    }

    fn yield_now(&self) {
        pass_by(self, Action::Yield).unwrap_or_else(platform::yield_now);
    }

    fn sleep(&self, limit: TimeLimit) -> bool {
        /// There may be a thousand threads that nobody wants, and they must not use up the processor.
        const SLEEP_OF_UNWANTED: Duration = Duration::from_secs(1);
        if self.me().departure() == Some(Departure::Unwanted) {
            platform::Parker::default().park(Some(SLEEP_OF_UNWANTED));
        }
        let turn = HookGroup::Clocks.is_on().then(|| reach(self, Resource::Clock, false));
        let Some(mut turn) = turn.flatten() else { return false };
        let (deadline, now) = (turn.state.deadline(limit), turn.state.scheduler.threads.now());
        let length = deadline.unwrap_or(Duration::MAX).saturating_sub(now);
        let nanoseconds = length.as_nanos().try_into().unwrap_or(u64::MAX);
        turn.emit(Action::Sleep { nanoseconds }, Resource::Clock, self.site(0));
        turn.state.scheduler.threads.block(self.me().id(), Resource::Clock, deadline);
        stay_blocked(turn).is_some()
    }

    fn now(&self, clock: SystemClock, may_switch: bool) -> Option<Duration> {
        let mut turn = HookGroup::Clocks.is_on().then(|| self.scheduled_turn())??;
        turn.emit(Action::ReadClock, Resource::Clock, Site::default());
        if may_switch {
            turn = turn.give_way_if_spinning()?;
        }
        if turn.state.hurry.is_due(turn.state.scheduler.progress()) {
            turn.state.hurry_clock();
        }
        let now = turn.state.tick();
        Some(turn.state.clock.read(clock, now))
    }

    fn advance_clock_to(&self, time: Duration) {
        if let Some(mut turn) = self.scheduled_turn() {
            turn.state.clock.owed = Duration::ZERO;
            turn.state.scheduler.threads.advance_to(time);
        }
    }
}

/// A point with no step after it.
pub(super) fn pass_by(visit: &Visit, action: Action) -> Option<()> {
    let mut turn = visit.scheduled_turn()?;
    turn.state.points.yields += 1;
    turn.pass_by(&visit.point(PointKind::System, visit.site(0)), action).map(drop)
}
