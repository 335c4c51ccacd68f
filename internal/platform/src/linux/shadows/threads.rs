//! Threads that user code starts, joins and yields.
//!
//! To start and end an OS thread takes ten times as long as a short test. So one that has run a thread
//! of std's stays for the next, with its [thread-locals](super::thread_locals) made new. We know that
//! std only ever joins or detaches its threads. Any other thread has an OS thread to itself.

use super::real::{self, Routine};
use super::time::LEAD;
use super::{enter_from, own_thread, thread_locals};
use crate::linux::kernel::has_signal_stack;
use crate::linux::stacks;
use crate::{Afterlife, ThreadHooks, ThreadRequest};
use libc::{c_char, c_int, c_void, pthread_attr_t, pthread_t, stack_t};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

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
    static LAST_ROUTINE: Cell<usize> = const { Cell::new(0) };
    /// Whether the thread is one of std's, and has yet to ask for its signal stack.
    static IS_STARTING: Cell<bool> = const { Cell::new(false) };
    static INTERCEPTOR: Cell<Option<Interceptor>> = const { Cell::new(None) };
}

type Interceptor = fn(TestThread) -> Option<TestThread>;

/// The handle of a thread that was intercepted, and is over.
const NO_THREAD: pthread_t = 0;

/// A thread of std's that has been asked for, and not started.
pub struct TestThread {
    request: ThreadRequest,
    stack_size: usize,
}

/// Has `handler` called in place of starting the next thread that the current one asks for. If it gives
/// the thread back, that starts after all. Otherwise it must have run by the time that `handler` returns.
pub fn intercept_next_thread(handler: Interceptor) {
    INTERCEPTOR.set(Some(handler));
}

impl TestThread {
    /// The size that its stack should have.
    pub fn stack_size(&self) -> usize {
        self.stack_size
    }

    /// Runs it on the current thread. std aborts unless that is [bare](crate::spawn_bare_thread).
    pub fn run(self) {
        IS_STARTING.set(STD_THREADS.get().is_some_and(|it| it.ask_for_signal_stack));
        // SAFETY: the request comes from `pthread_create`, and this uses it up.
        unsafe { run(self.request) };
    }
}

/// Starts a thread of std's, to see how that goes.
pub(in crate::linux) fn study_std_threads() {
    if let Ok(Ok(ask_for_signal_stack)) =
        std::thread::Builder::new().spawn(has_signal_stack).map(|it| it.join())
    {
        STD_THREADS
            .get_or_init(|| StdThreads { routine: LAST_ROUTINE.get(), ask_for_signal_stack });
    }
}

pub extern "C" fn sched_yield<H: ThreadHooks>(caller: usize) -> c_int {
    enter_from::<H>(caller).map_or_else(crate::yield_now, |hooks| hooks.yield_now());
    0
}

/// Code that shards by processor would otherwise see all threads on one, or follow the kernel's whim.
pub extern "C" fn sched_getcpu<H: ThreadHooks>(caller: usize) -> c_int {
    match enter_from::<H>(caller).filter(|hooks| !hooks.is_parallel()) {
        Some(hooks) => hooks.processor() as c_int,
        // SAFETY: it has no preconditions.
        None => unsafe { real::sched_getcpu() },
    }
}

struct NewThread<H: ThreadHooks> {
    /// `None` for a thread that is left to the kernel.
    child: Option<H::Child>,
    request: ThreadRequest,
    lead: Duration,
}

pub unsafe extern "C" fn pthread_create<H: ThreadHooks>(
    handle: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
    caller: usize,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    let create =
        |routine, argument| unsafe { real::pthread_create(handle, attributes, routine, argument) };
    let (mut stack_size, mut error) = (0, 0);
    let is_reusable = STD_THREADS.get().is_some_and(|it| it.routine == routine as usize)
        // SAFETY: std gives attributes that are initialised.
        && unsafe { libc::pthread_attr_getstacksize(attributes, &raw mut stack_size) } == 0;
    let reusable_stack = is_reusable.then_some(stack_size);
    let request = ThreadRequest {
        routine: routine as usize,
        argument: argument as usize,
        reusable_stack,
        float_mode: stacks::float_mode(),
        signal_mask: own_thread::ARE_MASKS_USED.load(Relaxed).then(stacks::signal_mask),
    };
    if is_reusable
        && INTERCEPTOR.take().is_some_and(|it| it(TestThread { request, stack_size }).is_none())
    {
        // SAFETY: the caller gave a place for the handle.
        unsafe { handle.write(NO_THREAD) };
        return 0;
    }
    let (hooks, lead) = (enter_from::<H>(caller), LEAD.get());
    if hooks.is_none() && lead.is_zero() {
        LAST_ROUTINE.set(routine as usize);
        return create(routine, argument);
    }
    let mut start = |child: Option<H::Child>| {
        let body = if is_reusable && child.is_some() { serve::<H> } else { run_once::<H> };
        let new = Box::into_raw(Box::new(NewThread::<H> { child, request, lead }));
        error = under_other_name(|| create(body, new.cast()));
        if error != 0 {
            // SAFETY: no thread was started, so the box is still ours.
            drop(unsafe { Box::from_raw(new) });
        }
        // SAFETY: if `pthread_create` succeeded, it wrote the handle.
        (error == 0).then(|| unsafe { *handle } as usize)
    };
    let started = match hooks {
        Some(hooks) => hooks.spawn(request, start),
        None => start(None),
    };
    // SAFETY: the caller gave a place for the handle. Where the new thread may have used it, it is right.
    started.inspect(|&it| unsafe {
        (*handle != it as pthread_t).then(|| handle.write(it as pthread_t));
    });
    error
}

/// # Safety
/// The request must come from `pthread_create`, and be run once.
unsafe fn run(request: ThreadRequest) -> *mut c_void {
    // SAFETY: the caller's promise.
    unsafe {
        std::mem::transmute::<usize, Routine>(request.routine)(request.argument as *mut c_void)
    }
}

/// A new thread inherits the name of the one that starts it. Under ours it would pass for a runtime's own,
/// and it may be long before it gets a processor and can change that.
fn under_other_name<T>(start: impl FnOnce() -> T) -> T {
    let mut own = [0 as c_char; 16];
    // SAFETY: a name has at most 16 bytes, and both of these end with a zero.
    unsafe {
        libc::prctl(libc::PR_GET_NAME, own.as_mut_ptr());
        libc::prctl(libc::PR_SET_NAME, c"spawned".as_ptr());
        let started = start();
        libc::prctl(libc::PR_SET_NAME, own.as_ptr());
        started
    }
}

/// Gives the thread a stack on which it can report that its own has overflowed.
pub(in crate::linux) fn with_signal_stack<T>(body: impl FnOnce() -> T) -> T {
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

/// Runs one thread of std's after another.
unsafe extern "C-unwind" fn serve<H: ThreadHooks>(new: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` passed this box to this thread alone.
    let new = unsafe { Box::from_raw(new.cast::<NewThread<H>>()) };
    let (child, mut request) = (new.child.as_ref().expect("it is managed"), new.request);
    let waits_for_std = STD_THREADS.get().is_some_and(|it| it.ask_for_signal_stack);
    // SAFETY: `child` outlives each thread, and each request is run once. Between two, no frame uses a
    // thread-local.
    unsafe {
        let is_joinable = with_signal_stack(|| {
            loop {
                thread_locals::keep_destructors();
                H::start(child);
                stacks::set_float_mode(request.float_mode);
                if let Some(mask) = request.signal_mask {
                    H::stay_on_own_thread();
                    stacks::replace_signal_mask(mask);
                }
                if waits_for_std {
                    IS_STARTING.set(true)
                } else {
                    H::enter_user_code()
                }
                run(request);
                thread_locals::run_destructors();
                let afterlife = H::finish(child);
                // The hooks may have used an allocator that has thread-locals.
                thread_locals::run_destructors();
                match afterlife {
                    Afterlife::Run(next) => request = next,
                    Afterlife::End { is_joinable } => break is_joinable,
                }
                thread_locals::reset();
            }
        });
        if !is_joinable {
            real::pthread_detach(libc::pthread_self());
        }
    }
    null_mut()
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

/// A thread that names itself would name whichever OS thread carries it.
pub unsafe extern "C" fn pthread_setname_np<H: ThreadHooks>(
    thread: pthread_t,
    name: *const c_char,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if thread == libc::pthread_self() {
            H::note_name(CStr::from_ptr(name));
            if H::is_carried() {
                return 0;
            }
        }
        real::pthread_setname_np(thread, name)
    }
}

unsafe extern "C-unwind" fn run_once<H: ThreadHooks>(new: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` passed this box to this thread alone, and only `finish` frees it.
    let NewThread::<H> { child, request, lead } = unsafe { &*new.cast() };
    LEAD.set(*lead);
    // SAFETY: the key holds the box until `finish`. The last call is the one that the user asked for.
    unsafe {
        libc::pthread_setspecific(finish_key::<H>(), new);
        if let Some(child) = child {
            H::start(child);
            H::enter_user_code();
        }
        run(*request)
    }
}

/// glibc runs the destructors of keys after those of Rust's thread-locals, which are thus scheduled,
/// and also after `pthread_exit`. A program has one `H`, since two could not both define `pthread_create`.
fn finish_key<H: ThreadHooks>() -> libc::pthread_key_t {
    static KEY: OnceLock<libc::pthread_key_t> = OnceLock::new();
    *KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `key` is a place for the result.
        let error = unsafe { libc::pthread_key_create(&raw mut key, Some(finish::<H>)) };
        assert_eq!(error, 0, "no thread-local key is left");
        key
    })
}

unsafe extern "C" fn finish<H: ThreadHooks>(new: *mut c_void) {
    let new = new.cast::<NewThread<H>>();
    // SAFETY: `run_once` put this box in the key, and glibc calls a destructor once, as the thread ends.
    // Hooks refer to the child until it has finished, and only then is it freed.
    unsafe {
        (*new).child.as_ref().map(|child| H::finish(child));
        drop(Box::from_raw(new));
    }
}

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

pub unsafe extern "C" fn pthread_detach<H: ThreadHooks>(handle: pthread_t, caller: usize) -> c_int {
    let is_done = handle == NO_THREAD
        || enter_from::<H>(caller).is_some_and(|hooks| hooks.detach(handle as usize));
    // SAFETY: the caller's promise is passed on.
    if is_done { 0 } else { unsafe { real::pthread_detach(handle) } }
}
