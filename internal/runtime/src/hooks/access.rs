//! The plain and volatile accesses of an instrumented build.

use super::races::{self, PlainUse};
use super::visit::{self, Visit};
use crate::context::Turn;
use threadcheck_platform::{AccessHooks, Hooks};
use threadcheck_scheduler::{Action, ByteRange, Point, PointKind, Resource};

/// After so many plain accesses with no other step, the scheduler hears of the thread anyway.
const LONGEST_STRETCH: u32 = 1 << 14;

impl AccessHooks for Visit {
    /// The hottest hook by far. Most calls only count the access.
    #[inline(always)]
    fn plain(address: usize, size: usize, writes: bool, caller: usize) {
        let Some(me) = visit::active() else { return };
        let points = me.own.points.get().wrapping_add(1);
        me.own.points.set(points);
        if points.is_multiple_of(LONGEST_STRETCH) {
            end_stretch(address, size, writes, caller);
        } else if !me.is_private(address) {
            if writes {
                me.own.last_write.set(address);
            }
            if me.own.watches_plain.get() || me.shared.freed.may_hold(address) {
                watch_plain(address, size, writes, caller);
            }
        }
    }

    /// A volatile access is how code that predates atomics shares memory, so it is always a point.
    #[inline(never)]
    unsafe fn volatile(&self, address: usize, size: usize, writes: bool, caller: usize) {
        // The access follows the hook, so giving way after it is left to the next one.
        let Some(mut turn) = self.scheduled_turn().and_then(Turn::give_way_if_spinning) else {
            return;
        };
        turn.state.points.plain += 1;
        let (site, span) = (self.site_of(caller), ByteRange { address, size });
        let resource = Resource::Memory(span);
        let point = Point { resource, writes, ..self.point(PointKind::Atomic, site) };
        let Some(mut turn) = turn.offer(&point) else { return };
        turn.me.count_step();
        let (action, plain_use) = if writes {
            (Action::VolatileWrite, PlainUse::Write)
        } else {
            // SAFETY: the caller's promise.
            let first_byte = unsafe { (address as *const u8).read_volatile() };
            (Action::VolatileRead { first_byte }, PlainUse::RacyRead)
        };
        turn.emit(action, resource, site);
        turn.check_heap(address);
        turn.check_stacks(address);
        if !turn.me.is_private(address) {
            races::check_plain(turn, site, span, plain_use);
        }
    }
}

/// Its arguments fit in registers, so that the hooks need no frame of their own.
#[inline(never)]
fn watch_plain(address: usize, size: usize, writes: bool, caller: usize) {
    let Some(visit) = Visit::enter() else { return };
    let (me, span) = (visit.me(), ByteRange { address, size });
    let Some(mut turn) = visit.scheduled_turn() else { return };
    // Whether the filter sends an access here depends on addresses, so that must change nothing.
    if !me.own.watches_plain.get() || me.is_private(address) {
        turn.state.recorder.skip();
        return turn.check_heap(address);
    }
    let (site, resource) = (visit.site_of(caller), Resource::Memory(span));
    let point = Point { place: me.place(), site, kind: PointKind::Plain, resource, writes };
    let Some(mut turn) = turn.offer(&point) else { return };
    turn.emit(Action::Plain { writes }, resource, site);
    turn.check_heap(address);
    turn.check_stacks(address);
    races::check_plain(turn, site, span, if writes { PlainUse::Write } else { PlainUse::Read });
}

/// Lets the scheduler and the watchdog see a thread that only touches plain memory.
#[cold]
fn end_stretch(address: usize, size: usize, writes: bool, caller: usize) {
    if let Some(visit) = Visit::enter()
        && let Some(mut turn) = visit.scheduled_turn()
    {
        let point = visit.point(PointKind::System, visit.site_of(caller));
        turn.emit(Action::Compute, Resource::None, point.site);
        let turn = turn.offer(&point);
        visit.me().count_step();
        turn.and_then(Turn::give_way_if_spinning);
    }
    watch_plain(address, size, writes, caller);
}
