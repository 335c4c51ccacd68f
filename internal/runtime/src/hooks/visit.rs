//! When hooks act, and what they all need.

use crate::carrier::Departure;
use crate::context::{ThreadContext, Turn};
use std::marker::PhantomData;
use std::ptr::null;
use std::sync::atomic::Ordering;
use threadcheck_platform::{self as platform, HookWords, Hooks, Parker};
use threadcheck_scheduler::{Point, PointKind, Site};

#[inline(always)]
fn hook_words<'a>() -> &'a HookWords {
    // SAFETY: this module is the only user, and puts nothing there but null and what `join` is given.
    unsafe { platform::hook_words() }
}

/// Makes the current thread the one that `me` describes.
///
/// # Safety
/// `me` must stay where it is until the thread calls [`leave`], and that must not be during a visit,
/// or while a [`UserCode`] or [`OwnCode`] is alive.
pub(crate) unsafe fn join(me: &ThreadContext) {
    me.own.stack_base.set(platform::stack_position());
    me.own.stack_floor.set(platform::IS_INSTRUMENTED.then(platform::stack_floor).flatten());
    me.fiber.note_owner();
    hook_words().managed.set(std::ptr::from_ref(me).cast());
}

pub(crate) fn leave() {
    hook_words().managed.set(null());
    set_active(false);
}

/// The current thread, if it is in user code. For hooks too hot to switch themselves off.
#[inline(always)]
pub(super) fn active<'a>() -> Option<&'a ThreadContext> {
    // SAFETY: see `join`.
    unsafe { hook_words().active.get().cast::<ThreadContext>().as_ref() }
}

/// The current thread, if a runtime manages it.
#[inline(always)]
pub(crate) fn managed<'a>() -> Option<&'a ThreadContext> {
    // SAFETY: see `join`.
    unsafe { hook_words().managed.get().cast::<ThreadContext>().as_ref() }
}

/// Says whether hooks are to act, if a runtime manages the thread, and gives whether they did.
#[inline(always)]
fn set_active(is_active: bool) -> bool {
    let words = hook_words();
    !words.active.replace(if is_active { words.managed.get() } else { null() }).is_null()
}

/// Puts back whether hooks act, on the thread that made it. It holds no pointer, and so may outlive
/// the thread's time in a runtime.
struct Restore(bool, PhantomData<*const ()>);

/// While this lives, the current thread is in user code, where hooks act.
pub struct UserCode(#[expect(dead_code, reason = "it is only dropped")] Restore);

/// While this lives, hooks do not act. It is for threadcheck's code that user code calls.
pub struct OwnCode(#[expect(dead_code, reason = "it is only dropped")] Restore);

// None of these may be inlined into an instrumented crate, where they would call hooks themselves.
impl UserCode {
    /// Switches hooks on, if a runtime manages this thread.
    #[must_use]
    #[inline(never)]
    pub fn enter() -> Self {
        let restore = Restore(set_active(true), PhantomData);
        if active().is_some_and(|me| me.own.pause_after.get() > 0) {
            // SAFETY: a pause is planned only if this thread can trap.
            unsafe { platform::start_stepping() };
        }
        Self(restore)
    }

    /// Ends a call, and says when it most likely took effect: the number of atomic operations in
    /// the execution up to its last successful exchange, or else its last write, its last load or
    /// its beginning.
    #[inline(never)]
    pub fn leave(self) -> u32 {
        drop(self);
        managed().map_or(0, |me| me.own.commit.get().0)
    }
}

impl OwnCode {
    /// Switches hooks off.
    #[must_use]
    #[inline(never)]
    pub fn enter() -> Self {
        Self(Restore(set_active(false), PhantomData))
    }
}

impl Drop for Restore {
    #[inline(never)]
    fn drop(&mut self) {
        set_active(self.0);
    }
}

/// One visit to the runtime by a managed thread. Hooks do not act while it lasts.
pub(crate) struct Visit {
    /// It is not really static, and so is only lent out by [`Visit::me`].
    me: &'static ThreadContext,
    was_active: bool,
}

impl Hooks for Visit {
    #[inline(always)]
    fn enter() -> Option<Self> {
        Some(Self { me: active()?, was_active: set_active(false) })
    }

    fn is_parallel(&self) -> bool {
        self.me.own.is_parallel.get()
    }
}

impl Visit {
    /// For a call that our own code may have made.
    #[inline(always)]
    pub(crate) fn from_anywhere() -> Option<Self> {
        Some(Self { me: managed()?, was_active: set_active(false) })
    }

    #[inline(always)]
    pub(crate) fn me(&self) -> &ThreadContext {
        self.me
    }

    /// The turn, unless the thread has left the runtime.
    #[inline(always)]
    pub(crate) fn turn(&self) -> Option<Turn<'_>> {
        self.turn_with_stack_if(true)
    }

    #[inline(always)]
    pub(super) fn turn_with_stack_if(&self, takes_stack: bool) -> Option<Turn<'_>> {
        if let Some(departure) = self.me.departure() {
            self.stop_if_abandoned(departure);
            return None;
        }
        if takes_stack {
            self.note_stack()
        } else {
            self.me.own.stack.set(None)
        }
        let mut turn = self.me.take_turn()?;
        turn.state.recorder.read_back_last_write();
        Some(turn)
    }

    /// The turn, for a point that means nothing in a parallel execution.
    #[inline(always)]
    pub(crate) fn scheduled_turn(&self) -> Option<Turn<'_>> {
        if self.me.own.is_parallel.get() && self.me.departure().is_none() {
            return None;
        }
        self.turn()
    }

    /// The turn, if the memory model may want to hear from the thread.
    pub(super) fn modelled_turn(&self) -> Option<Turn<'_>> {
        self.me.own.is_modelled.get().then(|| self.turn())?
    }

    /// Stops an abandoned thread for good once it has had its steps, lest it spin for ever.
    #[cold]
    fn stop_if_abandoned(&self, departure: Departure) {
        const LAST_STEPS: u32 = 20_000;
        let taken = &self.me.own.late_steps;
        taken.set(taken.get().saturating_add(1));
        while departure == Departure::Abandoned && taken.get() > LAST_STEPS {
            Parker::default().park(None);
        }
    }

    /// Keeps the call stack for the events that follow, if they are being recorded. This must come
    /// before the turn is taken: it may need a lock of std's that a preempted thread holds.
    #[inline(always)]
    pub(super) fn note_stack(&self) {
        self.me.own.stack.set(None);
        if self.me.shared.is_recording.load(Ordering::Relaxed) && self.me.departure().is_none() {
            self.capture();
        }
    }

    #[cold]
    fn capture(&self) {
        let (mut state, id) = (self.me.lock(), self.me.id());
        state.threads.entries[id].stall_is_ours = !state.threads.uncontrolled.contains(id);
        drop(state);
        self.me.own.stack.set(Some(platform::keeping_errno(|| self.me.shared.stacks.capture())));
    }

    /// The next point, if it is before no access to memory.
    #[inline(always)]
    pub(super) fn point(&self, kind: PointKind, site: Site) -> Point {
        Point { place: self.me.next_place(), site, kind, ..Point::default() }
    }

    /// A name for the calling code, of which `detail` is whatever tells callers apart. In a debug build
    /// all atomics are called from a few functions of std, so their callers and the depth of the stack are
    /// part of it.
    #[inline(always)]
    pub(super) fn site(&self, detail: usize) -> Site {
        let base = self.me.own.stack_base.get();
        let depth = base.wrapping_sub(platform::stack_position());
        // SAFETY: the thread is on its own stack.
        let callers = self.me.unused_stack().map_or(0, |_| unsafe { platform::hash_callers(base) });
        Site(detail as u64 ^ (depth as u64) << 32 ^ callers.rotate_left(11))
    }

    /// The same for a return address, as an offset that does not depend on where the program was loaded.
    #[inline(always)]
    pub(super) fn site_of(&self, caller: usize) -> Site {
        self.site(caller.wrapping_sub(leave as fn() as usize))
    }
}

impl Drop for Visit {
    #[inline(always)]
    fn drop(&mut self) {
        set_active(self.was_active);
    }
}
