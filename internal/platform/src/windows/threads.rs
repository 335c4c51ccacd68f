//! Threads that user code starts. Each has an OS thread to itself.

use crate::kernel::{errno, locals, real, set_errno};
use crate::new_thread::NewThread;
use crate::{ThreadHooks, ThreadRequest};
use std::ffi::{CString, c_void};
use std::ptr::null_mut;
use windows_sys::Win32::Foundation::{HANDLE, TRUE};
use windows_sys::Win32::Security::SECURITY_ATTRIBUTES;
use windows_sys::Win32::System::SystemServices::DLL_THREAD_DETACH;
use windows_sys::Win32::System::Threading::{CREATE_SUSPENDED, GetCurrentThread};
use windows_sys::core::BOOL;

type Routine = unsafe extern "system" fn(*mut c_void) -> u32;
/// The loader calls these as a thread starts and ends, with a module, a reason and nothing.
type Callback = unsafe extern "system" fn(usize, u32, usize);

extern "system" fn do_nothing(_: usize, _: u32, _: usize) {}

// The linker sorts callbacks by their sections, and the one that runs std's destructors is in `XLB`.
#[used]
#[unsafe(link_section = ".CRT$XLAZ")]
static BEFORE_STD: Callback = do_nothing;
#[used]
#[unsafe(link_section = ".CRT$XLBZ")]
static AFTER_STD: Callback = do_nothing;

pub(super) unsafe extern "system" fn create<H: ThreadHooks>(
    security: *const SECURITY_ATTRIBUTES,
    stack_size: usize,
    routine: Routine,
    argument: *mut c_void,
    flags: u32,
    id: *mut u32,
) -> HANDLE {
    // SAFETY: the caller's promise is passed on.
    let create = |routine: Routine, argument: *mut c_void| unsafe {
        real::CreateThread(security, stack_size, Some(routine), argument, flags, id)
    };
    // A thread that is not running could not take its turn.
    let (hooks, mut error) = (H::enter().filter(|_| flags & CREATE_SUSPENDED == 0), 0);
    if NewThread::is_needless(&hooks) {
        return create(routine, argument);
    }
    let handle = NewThread::spawn(
        hooks,
        ThreadRequest::once(routine as usize, argument.addr()),
        |new, _| {
            let handle = create(run_once::<H>, new);
            error = errno();
            (!handle.is_null()).then_some(handle as usize)
        },
    );
    set_errno(error);
    handle.unwrap_or(0) as HANDLE
}

unsafe extern "system" fn run_once<H: ThreadHooks>(new: *mut c_void) -> u32 {
    locals().new_thread.set(new);
    // SAFETY: `on_thread_event` finishes the thread. The call is the one that the user asked for.
    unsafe {
        let NewThread::<H> { child, request, .. } = NewThread::start(new);
        child.as_ref().inspect(|_| H::enter_user_code());
        let result = std::mem::transmute::<usize, Routine>(request.routine)(request.argument as _);
        child.as_ref().inspect(|_| run_destructors());
        result
    }
}

/// The loader would run them under its lock, and while a thread was preempted there, no other could start or
/// end. It then finds none left.
///
/// # Safety
/// No frame of the current thread may still borrow from a thread-local.
unsafe fn run_destructors() {
    locals().is_ending.set(true);
    let ends = std::hint::black_box([&raw const BEFORE_STD, &raw const AFTER_STD]);
    for place in (ends[0].addr()..ends[1].addr()).step_by(size_of::<Callback>()) {
        // SAFETY: all between the two are callbacks or padding. The rest is the caller's promise.
        unsafe {
            (place as *const Option<Callback>)
                .read_volatile()
                .inspect(|it| it(0, DLL_THREAD_DETACH, 0))
        };
    }
}

/// The last callback of a thread, however that ends.
pub unsafe extern "system" fn on_thread_event<H: ThreadHooks>(_: usize, reason: u32, _: usize) {
    if reason == DLL_THREAD_DETACH && !locals().new_thread.get().is_null() {
        // SAFETY: `run_once` has started this thread, and the pointer is taken away.
        unsafe { NewThread::<H>::finish(locals().new_thread.replace(null_mut())) };
    }
}

pub(super) extern "system" fn switch<H: ThreadHooks>() -> BOOL {
    // SAFETY: it has no preconditions.
    let Some(hooks) = H::enter() else { return unsafe { real::SwitchToThread() } };
    hooks.yield_now();
    TRUE
}

pub(super) unsafe extern "system" fn set_description<H: ThreadHooks>(
    thread: HANDLE,
    name: *const u16,
) -> i32 {
    // SAFETY: the caller's promise is passed on, by which the name is terminated.
    unsafe {
        if let Some(_visit) = H::enter().filter(|_| thread == GetCurrentThread()) {
            let units = Vec::from_iter((0..).map(|it| *name.add(it)).take_while(|&it| it != 0));
            H::note_name(&CString::new(String::from_utf16_lossy(&units)).unwrap_or_default());
        }
        real::SetThreadDescription(thread, name)
    }
}
