//! Joining and yielding, and what is known of how std starts a thread.

use super::enter_from;
use super::real::{self, Routine};
use crate::kernel::has_signal_stack;
use crate::{ThreadHooks, ThreadRequest};
use libc::{c_int, c_void, pthread_t, stack_t};
use std::cell::Cell;
use std::ptr::null_mut;
use std::sync::OnceLock;

/// The handle of a thread that was never started, and is over.
pub(crate) const NO_THREAD: pthread_t = 0;

/// How std starts its threads.
struct StdThreads {
    routine: usize,
    /// Whether each asks for its signal stack just before it comes to user code. Until then it may
    /// hold std's lock on a table of stacks. If it were preempted there, no carrier or watchdog could
    /// start, and the threads of other tests would seem to be deadlocked. In the source of 1.88 and of
    /// 1.95, `make_handler` asks last, and that is all that comes before the thread's closure.
    ask_for_signal_stack: bool,
}

static STD_THREADS: OnceLock<StdThreads> = OnceLock::new();

thread_local! {
    /// That of the last thread which this one has started outside a runtime.
    pub(crate) static LAST_ROUTINE: Cell<usize> = const { Cell::new(0) };
    /// Whether the thread is one of std's, and has yet to ask for its signal stack.
    static IS_STARTING: Cell<bool> = const { Cell::new(false) };
}

/// Starts a thread of std's, to see how that goes.
pub(super) fn study_std_threads() {
    if let Ok(Ok(ask_for_signal_stack)) =
        std::thread::Builder::new().spawn(has_signal_stack).map(|it| it.join())
    {
        STD_THREADS
            .get_or_init(|| StdThreads { routine: LAST_ROUTINE.get(), ask_for_signal_stack });
    }
}

/// Whether a thread that runs this routine is one of std's.
pub(crate) fn is_of_std(routine: usize) -> bool {
    STD_THREADS.get().is_some_and(|it| it.routine == routine)
}

/// Has hooks switched on as soon as the current thread, one of std's, has let go of std's lock. It gives
/// false if std takes none.
pub(crate) fn enter_once_started() -> bool {
    let waits = STD_THREADS.get().is_some_and(|it| it.ask_for_signal_stack);
    IS_STARTING.set(waits);
    waits
}

/// # Safety
/// The request must come from `pthread_create`, and be run once.
pub(crate) unsafe fn run(request: ThreadRequest) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        std::mem::transmute::<usize, Routine>(request.routine)(request.argument as *mut c_void)
    }
}

/// Gives the thread a stack on which it can report that its own has overflowed.
pub(crate) fn with_signal_stack<T>(body: impl FnOnce() -> T) -> T {
    const SIZE: usize = 1 << 16;
    // SAFETY: the stack is taken away before it is freed.
    unsafe {
        let mut stack = stack_t { ss_sp: real::malloc(SIZE).cast(), ss_flags: 0, ss_size: SIZE };
        real::sigaltstack(&raw const stack, null_mut());
        let result = body();
        stack.ss_flags = libc::SS_DISABLE;
        real::sigaltstack(&raw const stack, null_mut());
        real::free(stack.ss_sp.cast());
        result
    }
}

/// A thread that is told that it has a signal stack makes none, and so needs no lock as it ends.
pub unsafe extern "C" fn sigaltstack<H: ThreadHooks>(
    new: *const stack_t,
    old: *mut stack_t,
) -> c_int {
    // SAFETY: the caller's promise is passed on. std asks with a place for the answer.
    unsafe {
        if !IS_STARTING.replace(false) {
            return real::sigaltstack(new, old);
        }
        (*old).ss_flags = 0;
    }
    H::enter_user_code();
    0
}

pub extern "C" fn sched_yield<H: ThreadHooks>(caller: usize) -> c_int {
    enter_from::<H>(caller).map_or_else(crate::kernel::yield_now, |hooks| hooks.yield_now());
    0
}

#[allow(clippy::unnecessary_cast, reason = "the type of a handle differs by system")]
pub unsafe extern "C-unwind" fn pthread_join<H: ThreadHooks>(
    handle: pthread_t,
    result: *mut *mut c_void,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on, by which `result` is null or a place for a pointer.
    unsafe {
        let join = || if handle == NO_THREAD { 0 } else { real::pthread_join(handle, result) };
        let Some(hooks) = enter_from::<H>(caller) else { return join() };
        hooks.join(handle as usize, join).unwrap_or_else(|| {
            // That is what std's threads return.
            (!result.is_null()).then(|| result.write(null_mut()));
            0
        })
    }
}

#[allow(clippy::unnecessary_cast, reason = "the type of a handle differs by system")]
pub unsafe extern "C" fn pthread_detach<H: ThreadHooks>(handle: pthread_t, caller: usize) -> c_int {
    let is_done = handle == NO_THREAD
        || enter_from::<H>(caller).is_some_and(|hooks| hooks.detach(handle as usize));
    // SAFETY: the caller's promise is passed on.
    if is_done { 0 } else { unsafe { real::pthread_detach(handle) } }
}
