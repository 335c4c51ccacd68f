//! Threads that user code starts.
//!
//! To start and end an OS thread takes ten times as long as a short test. So one that has run a thread
//! of std's stays for the next, with its [thread-locals](super::thread_locals) made new. We know that
//! std only ever joins or detaches its threads. Any other thread has an OS thread to itself.

use super::{own_thread, real, thread_locals};
use crate::linux::stacks;
use crate::new_thread::NewThread;
use crate::unix::enter_from;
use crate::unix::real::Routine;
use crate::unix::threads::{
    LAST_ROUTINE, NO_THREAD, enter_once_started, is_of_std, run, with_signal_stack,
};
use crate::{Afterlife, ThreadHooks, ThreadRequest};
use libc::{c_char, c_int, c_void, pthread_attr_t, pthread_t};
use std::cell::Cell;
use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

thread_local!(static INTERCEPTOR: Cell<Option<Interceptor>> = const { Cell::new(None) });

type Interceptor = fn(TestThread) -> Option<TestThread>;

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
        enter_once_started();
        // SAFETY: the request comes from `pthread_create`, and this uses it up.
        unsafe { run(self.request) };
    }
}

/// Code that shards by processor would otherwise see all threads on one, or follow the kernel's whim.
pub extern "C" fn sched_getcpu<H: ThreadHooks>(caller: usize) -> c_int {
    match enter_from::<H>(caller).filter(|hooks| !hooks.is_parallel()) {
        Some(hooks) => hooks.processor() as c_int,
        // SAFETY: it has no preconditions.
        None => unsafe { real::sched_getcpu() },
    }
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
    let is_reusable = is_of_std(routine as usize)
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
    let hooks = enter_from::<H>(caller);
    if NewThread::is_needless(&hooks) {
        LAST_ROUTINE.set(routine as usize);
        return create(routine, argument);
    }
    let started = NewThread::spawn(hooks, request, |new, is_managed| {
        let body = if is_reusable && is_managed { serve::<H> } else { run_once::<H> };
        error = under_other_name(|| create(body, new));
        // SAFETY: if `pthread_create` succeeded, it wrote the handle.
        (error == 0).then(|| unsafe { *handle } as usize)
    });
    // SAFETY: the caller gave a place for the handle. Where the new thread may have used it, it is right.
    started.inspect(|&it| unsafe {
        (*handle != it as pthread_t).then(|| handle.write(it as pthread_t));
    });
    error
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

/// Runs one thread of std's after another.
unsafe extern "C-unwind" fn serve<H: ThreadHooks>(new: *mut c_void) -> *mut c_void {
    // SAFETY: `pthread_create` passed this box to this thread alone.
    let new = unsafe { Box::from_raw(new.cast::<NewThread<H>>()) };
    let (child, mut request) = (new.child.as_ref().expect("it is managed"), new.request);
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
                if !enter_once_started() {
                    H::enter_user_code();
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
    // SAFETY: the key holds the argument until `finish`. The last call is the one that the user asked for.
    unsafe {
        libc::pthread_setspecific(finish_key::<H>(), new);
        let new = NewThread::<H>::start(new);
        new.child.as_ref().inspect(|_| H::enter_user_code());
        run(new.request)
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
    // SAFETY: `run_once` put this in the key, and glibc calls a destructor once, as the thread ends.
    unsafe {
        thread_locals::run_registered();
        NewThread::<H>::finish(new);
    }
}
