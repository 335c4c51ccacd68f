//! Allocations and frees, and the allocator wrapper for where `malloc` is not caught.

use super::races::{self, PlainUse};
use super::visit::{self, Visit};
use crate::outcome::Finding;
use rand::RngExt;
use std::alloc::{GlobalAlloc, Layout};
use threadcheck_platform::{self as platform, HeapHooks, Hooks};
use threadcheck_scheduler::{Action, ByteRange, Point, PointKind, Resource};

impl HeapHooks for Visit {
    fn allocate(&self, size: usize, may_reuse: bool, real: impl FnOnce() -> *mut u8) -> *mut u8 {
        // std allocates under its own locks, so this is a bad place to stop an abandoned thread.
        const LATE_ALLOCATIONS: u32 = 100_000;
        let (me, late) = (self.me(), &self.me().own.late_allocations);
        if me.departure().is_some() && late.replace(late.get().saturating_add(1)) < LATE_ALLOCATIONS
        {
            return real();
        }
        // Only this port takes a call stack without std's lock, under which the thread may be allocating.
        let Some(mut turn) = self.turn_with_stack_if(platform::CATCHES_CALLS) else {
            return real();
        };
        let rate = turn.state.plan.allocation_rate;
        turn.state.points.allocations += u64::from(rate != Some(0.0));
        if turn.state.is_parallel {
            let words = size.div_ceil(size_of::<usize>()) as f64;
            let chance = rate.map_or(1.0, |rate| (rate * words).min(1.0));
            let yields = turn.state.rng.random_bool(chance / 2.0);
            drop(turn);
            if yields {
                platform::yield_now();
            }
            return real();
        }
        let block = |address| Resource::Memory(ByteRange { address, size });
        let site = self.site(size.leading_zeros() as usize);
        let point = Point { resource: block(0), ..self.point(PointKind::Allocation, site) };
        let turn = turn.offer(&point).and_then(|it| it.give_way_if_spinning());
        let Some(mut turn) = turn else { return real() };
        let reuses = may_reuse && turn.state.scheduler.schedule.variation.reuses_addresses;
        let reused = if reuses { turn.state.quarantine.reuse(size) } else { None };
        let is_wanted = turn.state.plan.record || turn.state.model.is_on();
        // The user's allocator may block, which it must not do under our lock.
        drop(turn);
        let address = reused.map_or_else(real, |address| address as *mut u8);
        if is_wanted && let Some(mut turn) = me.take_turn() {
            turn.emit(Action::Allocate, block(address as usize), site);
        }
        address
    }

    fn note_filled(&self, address: usize, size: usize, original: Option<usize>) {
        let Some(mut turn) = self.modelled_turn() else { return };
        // A block that no hook has seen written is std's own, and so is the lock around it.
        if original.is_none_or(|address| turn.state.model.is_written(ByteRange { address, size })) {
            races::check_plain(turn, self.site(0), ByteRange { address, size }, PlainUse::Write);
        }
    }

    fn postpones_free(address: usize, size: impl FnOnce() -> usize) -> bool {
        let freed = visit::managed().map(|me| &me.own.freed_by_allocator);
        let freed = freed.filter(|it| matches!(it.get(), Some(None)));
        freed.inspect(|it| it.set(Some(Some(ByteRange { address, size: size() })))).is_some()
    }

    /// Holds the block back until the execution ends.
    unsafe fn free(&self, address: usize, size: usize) {
        let (me, site, block) = (self.me(), self.site(0), ByteRange { address, size });
        // SAFETY: the caller's promise. A block that is held back never comes here.
        let release = || unsafe { platform::release_block(address) };
        self.note_stack();
        let turn = if self.is_parallel() { None } else { me.take_turn() };
        let Some(mut turn) = turn else { return release() };
        turn.emit(Action::Free, Resource::Memory(block), site);
        if me.shared.freed.may_hold(address)
            && let Some(held) = turn.state.quarantine.holding(address)
        {
            return turn.report_misuse(Finding::DoubleFree, address, held);
        }
        if turn.state.model.is_on() {
            let Some(checked) = races::identify(turn, site, false) else { return release() };
            turn = checked.0;
            // SAFETY: the block has not been released, and the allocator gives out whole words.
            unsafe { turn.state.model.free(checked.1, block) };
            turn.state.report_race();
        }
        // SAFETY: the caller's promise, and it is not held yet.
        if !unsafe { turn.state.quarantine.hold(block, &me.shared.freed) } {
            drop(turn);
            release();
        }
    }
}

/// Wraps a global allocator, so that threads can switch where they allocate.
///
/// With the default allocator on Linux with glibc, Windows or macOS, that works without this.
/// Elsewhere, with an allocator such as jemalloc, or with one that takes a lock, put this in the test's crate:
///
/// ```
/// # use threadcheck_runtime::Allocator;
/// #[global_allocator]
/// static ALLOCATOR: Allocator<std::alloc::System> = Allocator::new(std::alloc::System);
/// # fn main() {}
/// ```
#[derive(Debug, Default)]
pub struct Allocator<A>(A);

impl<A> Allocator<A> {
    /// Wraps `inner`.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

/// Not generic, so that it is compiled here and not in the user's crate.
#[inline(never)]
fn hooked(size: usize, real: &mut dyn FnMut() -> *mut u8) -> *mut u8 {
    match Visit::enter() {
        Some(visit) => visit.allocate(size, false, real),
        None => real(),
    }
}

/// The allocator may hold a lock as it calls `free`, so the hook for that comes afterwards.
#[inline(never)]
fn hooked_free(real: &mut dyn FnMut()) {
    let Some(visit) = Visit::enter() else { return real() };
    let freed = &visit.me().own.freed_by_allocator;
    freed.set(Some(None));
    real();
    if let Some(Some(block)) = freed.take() {
        // SAFETY: the allocator gave this block to `free`, which left it to us.
        unsafe { visit.free(block.address, block.size) };
    }
}

// SAFETY: every call goes to the inner allocator, once, with the same arguments.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Allocator<A> {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        hooked(layout.size(), &mut || unsafe { self.0.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        hooked(layout.size(), &mut || unsafe { self.0.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        hooked(size, &mut || unsafe { self.0.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is passed on.
        hooked_free(&mut || unsafe { self.0.dealloc(block, layout) });
    }
}
