//! The atomic operations and fences of an instrumented build.

use super::races;
use super::visit::{self, Visit};
use crate::context::Turn;
use crate::memory::{Accessor, read_atomic};
use crate::plan::Memory;
use crate::state::RunState;
use std::sync::atomic::Ordering::{self, SeqCst};
use threadcheck_platform::{
    self as platform, AtomicAccess, AtomicEffect, AtomicHooks, AtomicKind, Operate, WeakExchange,
};
use threadcheck_scheduler::{
    Action, AtomicOperation, ByteRange, Choice, Point, PointKind, Resource,
};

impl AtomicHooks for Visit {
    /// The fast path: the first steps of a call are not reported while nobody could want to hear of
    /// them. That is so in most of Lin's runs of the specification, which are as many as its executions.
    #[inline(always)]
    fn skips_atomic(address: usize) -> bool {
        let Some(me) = visit::active() else { return true };
        let is_early = me.own.steps.get() < me.own.unreported_steps.get();
        let is_fast = (is_early && !me.shared.freed.may_hold(address))
            || address == me.own.unreported_address.get();
        if is_fast {
            me.count_step();
        }
        is_fast
    }

    #[inline(never)]
    unsafe fn atomic(&self, atomic: &AtomicAccess, caller: usize, operate: Operate<'_>) {
        let resource = Resource::Memory(ByteRange { address: atomic.address, size: atomic.size });
        let writes = !matches!(atomic.kind, AtomicKind::Load);
        let point =
            Point { resource, writes, ..self.point(PointKind::Atomic, self.site_of(caller)) };
        match self.scheduled_turn().and_then(|turn| turn.offer_inline(&point)) {
            Some(turn) if turn.state.model.is_on() => {
                // SAFETY: the caller's promise. Its hook returns once this has.
                let done = unsafe { modelled(turn, atomic, (&point, caller), operate) };
                done.unwrap_or_else(|| _ = operate(None));
            }
            Some(mut turn) => {
                report(&mut turn, atomic, operate(None), &point);
                offer_after(turn, &point);
            }
            None => _ = operate(None),
        }
    }

    fn fence(&self, ordering: Ordering, caller: usize) {
        let Some(mut turn) = self.scheduled_turn() else { return };
        turn.state.points.atomics += 1;
        let point = self.point(PointKind::Atomic, self.site_of(caller));
        turn.pass_by(&point, Action::Fence { ordering });
    }

    fn fence_everywhere(&self) {
        if let Some(mut turn) = self.modelled_turn() {
            turn.state.model.fence_everywhere(self.me().id());
        }
    }

    /// Not a point: it matters only to the memory model.
    fn compiler_fence(&self, ordering: Ordering) {
        if ordering == SeqCst
            && let Some(mut turn) = self.modelled_turn()
        {
            turn.state.model.compiler_fence(self.me().id());
        }
    }

    /// No point either, since a stack with a signal's frame on it must stay on its OS thread.
    fn assembly_fence(&self) {
        let (me, fence) = (self.me(), Action::Fence { ordering: SeqCst });
        if !me.own.is_modelled.get() {
            return;
        }
        self.note_stack();
        let mut turn = Turn { me, state: me.lock() };
        match me.departure() {
            None if turn.state.threads.running == me.id() => {
                turn.emit(fence, Resource::None, self.site(0))
            }
            None => turn.state.model.fence(me.id(), SeqCst),
            Some(_) => {}
        }
    }
}

#[inline(always)]
fn report(turn: &mut Turn<'_>, atomic: &AtomicAccess, effect: AtomicEffect, point: &Point) {
    let (AtomicEffect { old, new }, ordering) = (effect, atomic.ordering_if(effect.new.is_some()));
    // With each, how likely it is to be the step by which its call takes effect. What a lock-free
    // call writes after its exchange mostly only tidies up.
    let (operation, weight) = match atomic.kind {
        AtomicKind::Load => (AtomicOperation::Load, 0),
        AtomicKind::Store => (AtomicOperation::Store, 1),
        AtomicKind::Update(name) => (AtomicOperation::Update(name), 1),
        AtomicKind::Exchange { expected, .. } => {
            (AtomicOperation::Exchange { expected }, 2 * u8::from(new.is_some()))
        }
    };
    turn.me.count_step();
    turn.state.points.atomics += 1;
    if weight >= turn.me.own.commit.get().1 {
        turn.me.own.commit.set((turn.state.points.atomics as u32, weight));
    }
    let resource = Resource::Memory(ByteRange { address: atomic.address, size: atomic.size });
    turn.emit_inline(Action::Atomic { operation, ordering, old, new }, resource, point.site);
    if new.is_some() {
        turn.state.note_own_change(atomic.address);
    }
    turn.check_heap(atomic.address);
    turn.check_stacks(atomic.address);
}

/// What follows may be precompiled code, such as `Condvar::wait`, with no point of its own.
#[inline(always)]
fn offer_after<'a>(turn: Turn<'a>, &Point { site, .. }: &Point) -> Option<Turn<'a>> {
    let (place, switches) = (turn.me.place(), turn.state.scheduler.switches);
    let turn = turn.give_way_if_spinning()?;
    if !turn.state.scheduler.interests().after || turn.state.scheduler.switches != switches {
        return Some(turn);
    }
    turn.offer(&Point { place, site, kind: PointKind::After, ..Point::default() })
}

/// Does an operation on the store that the strategy picks, and tells the memory model. Gives `None`,
/// with nothing done, if the thread has left the runtime or the model has just given up.
///
/// # Safety
/// The operation's memory must be valid and aligned, and its hook must return once this has.
#[inline(never)]
unsafe fn modelled(
    turn: Turn<'_>,
    atomic: &AtomicAccess,
    (point, caller): (&Point, usize),
    operate: Operate<'_>,
) -> Option<()> {
    let (me, may_be_stale) = (turn.me, turn.state.plan.memory == Memory::Weak);
    let (mut turn, accessor) = races::identify(turn, point.site, may_be_stale)?;
    // SAFETY: the caller's promise.
    let current = unsafe { read_atomic(ByteRange { address: atomic.address, size: atomic.size }) };
    let (RunState { model, scheduler, .. }, mut failure) = (&mut *turn.state, None);
    let chosen = model.choose_store(me.id(), atomic, current, |stores, may_fail| {
        let is_exempt = accessor.is_exempt == Some(true);
        let exchange = if may_fail && !is_exempt { WeakExchange::after(caller) } else { None };
        let (stores, ends_in_failure) = (if is_exempt { 1 } else { stores }, exchange.is_some());
        let (place, options) = (me.next_place(), stores + u32::from(ends_in_failure));
        let chosen = scheduler.choose(Choice {
            is_weak: true,
            ends_in_failure,
            ..Choice::among(options, place)
        });
        failure = exchange.filter(|_| chosen == stores && platform::can_trap());
        failure.is_none().then_some(if chosen < stores { chosen } else { 0 })
    })?;
    let effect = match failure {
        Some(_) => AtomicEffect { new: None, ..operate(Some(current)) },
        None => operate(chosen.stale.map(|(value, _)| value)),
    };
    report(&mut turn, atomic, effect, point);

    let (step, state) = (turn.state.recorder.last, &mut *turn.state);
    state.model.atomic(Accessor { step, ..accessor }, atomic, chosen, effect);
    // On x86, a `SeqCst` update of a local variable is an idiom for a full fence.
    let is_update = !matches!(atomic.kind, AtomicKind::Load | AtomicKind::Store);
    if is_update && atomic.ordering == SeqCst && me.is_private(atomic.address) {
        state.model.fence(me.id(), SeqCst);
    }
    state.report_race();
    match chosen.stale {
        Some(_) if atomic.kind == AtomicKind::Store && step.is_some() => {
            turn.note("that store is overwritten by one shown earlier".to_owned());
        }
        Some((_, missed)) => state.recorder.note_missed(missed),
        None => {}
    }
    let switches = turn.state.scheduler.switches;
    if let Some(mut turn) = offer_after(turn, point)
        && turn.state.scheduler.switches == switches
    {
        turn.state.model.note_no_switch(chosen);
    }
    // SAFETY: it is only chosen where traps are available, and the hook now returns.
    failure.inspect(|failure| unsafe { failure.fail() });
    Some(())
}
