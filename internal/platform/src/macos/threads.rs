//! Threads that user code starts. Each has an OS thread to itself.

use super::real::{self, Routine};
use crate::new_thread::NewThread;
use crate::unix::threads::{LAST_ROUTINE, enter_once_started, is_of_std, run, with_signal_stack};
use crate::{ThreadHooks, ThreadRequest};
use libc::{c_char, c_int, c_void, pthread_attr_t, pthread_t};
use std::ffi::CStr;

pub unsafe extern "C" fn pthread_create<H: ThreadHooks>(
    handle: *mut pthread_t,
    attributes: *const pthread_attr_t,
    routine: Routine,
    argument: *mut c_void,
) -> c_int {
    // SAFETY: the caller's promise is passed on.
    let create =
        |routine, argument| unsafe { real::pthread_create(handle, attributes, routine, argument) };
    let (hooks, mut error) = (H::enter(), 0);
    if NewThread::is_needless(&hooks) {
        LAST_ROUTINE.set(routine as usize);
        return create(routine, argument);
    }
    NewThread::spawn(hooks, ThreadRequest::once(routine as usize, argument.addr()), |new, _| {
        error = create(run_once::<H>, new);
        // SAFETY: if `pthread_create` succeeded, it wrote the handle.
        (error == 0).then(|| unsafe { *handle })
    });
    error
}

unsafe extern "C-unwind" fn run_once<H: ThreadHooks>(new: *mut c_void) -> *mut c_void {
    unsafe extern "C" {
        fn _tlv_atexit(destructor: unsafe extern "C" fn(*mut c_void), argument: *mut c_void);
    }
    // SAFETY: the loader calls the first destructor of a thread last, and once. So those of Rust's
    // thread-locals are scheduled. The last call is the one that the user asked for.
    unsafe {
        _tlv_atexit(NewThread::<H>::finish, new);
        let NewThread::<H> { child, request, .. } = NewThread::start(new);
        if child.is_some() && is_of_std(request.routine) && enter_once_started() {
            return with_signal_stack(|| run(*request));
        }
        child.as_ref().inspect(|_| H::enter_user_code());
        run(*request)
    }
}

pub unsafe extern "C" fn pthread_setname_np<H: ThreadHooks>(name: *const c_char) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        H::note_name(CStr::from_ptr(name));
        real::pthread_setname_np(name)
    }
}
