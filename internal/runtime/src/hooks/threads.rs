//! Threads that user code starts, which are scheduled like the pooled ones.

use super::visit::{self, UserCode, Visit};
use super::waiting;
use crate::carrier;
use crate::context::{ThreadContext, Turn};
use crate::plan::is_spawned;
use rand::Rng as _;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering;
use threadcheck_platform::{self as platform, OsThread, ThreadHooks};
use threadcheck_scheduler::{Action, Point, PointKind, Resource};

impl ThreadHooks for Visit {
    type Child = ThreadContext;

    fn spawn(&self, create: impl FnOnce(Option<ThreadContext>) -> Option<usize>) {
        let context = waiting::reach(self, Resource::None, false).and_then(admit_child);
        let (child, own) = (context.as_ref().map(|context| context.id), &self.me().own);
        let handle = create(context);
        let Some(child) = child else { return };
        let Some(mut turn) = self.turn() else { return };
        turn.state.heartbeat.is_in_own_system_call = false;
        let Some(handle) = handle else { return turn.state.remove(child) };
        turn.state.threads.set_handle(child, handle);
        turn.state.scheduler.threads.enable(child);
        turn.emit(Action::Spawn, Resource::Thread(child), self.site(0));
        own.unreported_steps.set(0);
        own.watches_plain.set(turn.state.wants_plain_accesses());
        // A scoped thread may borrow from any frame that exists now.
        own.private_below.set(own.private_below.get().min(platform::stack_position()));
        turn.offer(&self.point(PointKind::System, self.site(0)));
    }

    unsafe fn start(me: &ThreadContext) {
        // SAFETY: the caller's promise. By `finish`, the thread's frames are gone.
        unsafe { visit::join(me) };
        if let Some(mut turn) = me.take_turn() {
            turn.begin_work(me.own.label.get());
        }
        // The thread is in user code until it finishes.
        std::mem::forget(UserCode::enter());
    }

    unsafe fn finish(me: &ThreadContext) {
        visit::leave();
        let Some(mut turn) = me.take_turn() else {
            me.shared.leaked.fetch_sub(1, Ordering::Relaxed);
            return;
        };
        turn.end_work();
        let joiners = turn.state.scheduler.threads.waiting_for(Resource::Thread(me.id));
        turn.state.unblock(&joiners);
        let (place, kind) = (me.place().at_exit(), PointKind::Exit);
        let next = turn.pick(&Point { place, kind, ..Point::default() });
        turn.state.threads.running = next;
        // SAFETY: the scheduler knows only of threads that wait for the turn.
        unsafe { carrier::hand_over(turn.state, Some(next)) };
    }

    fn join<T>(&self, handle: usize, join: impl FnOnce() -> T) -> T {
        let is_ours = await_end(self, handle).is_some();
        let result = join();
        if let Some(mut turn) = self.turn() {
            turn.state.heartbeat.is_in_own_system_call = false;
            if !is_ours {
                turn.state.model.catch_up(self.me().id);
            }
        }
        result
    }

    fn is_spawned(&self) -> bool {
        is_spawned(self.me().id)
    }

    fn owner(&self) -> OsThread {
        self.me().fiber.owner()
    }

    fn processor(&self) -> usize {
        self.me().id.index() % platform::cores()
    }

    fn fill_randomly(&self, buffer: &mut [MaybeUninit<u8>]) -> bool {
        let Some(mut turn) = self.turn() else { return false };
        buffer.fill_with(|| MaybeUninit::new((turn.state.rng.next_u64() >> 56) as u8));
        true
    }
}

fn admit_child(Turn { me, mut state }: Turn<'_>) -> Option<ThreadContext> {
    let id = if state.is_parallel { None } else { state.threads.add_spawned() };
    let Some(id) = id else {
        state.note_outside_help();
        return None;
    };
    state.heartbeat.is_in_own_system_call = true;
    // SAFETY: the platform gives it to the new thread, or drops it.
    let child = unsafe { ThreadContext::new(id, &me.shared, state.carriers.add(id, false)) };
    child.own.label.set(me.own.label.get());
    Some(child)
}

/// Waits until a managed thread has nothing left to do but exit.
fn await_end(visit: &Visit, handle: usize) -> Option<()> {
    let me = visit.me();
    let mut turn = waiting::reach(visit, Resource::None, false)?;
    let child = turn.state.threads.find_spawned(handle).filter(|&child| child != me.id)?;
    let (resource, site) = (Resource::Thread(child), visit.site(0));
    turn.emit(Action::Join, resource, site);
    if turn.state.threads.spawned.contains(child) {
        turn.state.scheduler.threads.block(me.id, resource, None);
        turn = waiting::stay_blocked(turn)?.0;
    } else {
        turn.emit(Action::Resume { has_timed_out: false }, resource, site);
    }
    turn.state.threads.entries[child].handle = None;
    turn.state.heartbeat.is_in_own_system_call = true;
    Some(())
}
