//! Lets `setuid` and its kin return while stacks are on loan.
//!
//! glibc makes such a call on every OS thread, by sending each a signal, and waits for each to answer.
//! Its handler finds the thread by the thread pointer, which on a carrier is another thread's.

use super::stacks::{set_thread_pointer, thread_pointer};
use crate::kernel::raw_syscall;
use libc::{c_int, c_void};
use std::sync::OnceLock;

/// glibc's `SIGSETXID`, the second of the two real-time signals that nptl(7) reserves.
const SIGNAL: usize = 33;

type Handler = unsafe extern "C" fn(c_int, *mut c_void, *mut c_void);

/// glibc's handler, and how far each thread's list of robust mutexes is from its thread pointer.
static OF_GLIBC: OnceLock<(Handler, usize)> = OnceLock::new();

/// The kernel's `struct sigaction`. glibc's function refuses this signal.
#[derive(Default)]
#[repr(C)]
struct KernelAction {
    handler: usize,
    flags: usize,
    restorer: usize,
    mask: u64,
}

/// The kernel keeps this for each OS thread, whoever's stack that runs.
fn robust_list() -> Option<usize> {
    let (mut head, mut length) = (0usize, 0usize);
    let arguments = [0, &raw mut head as usize, &raw mut length as usize, 0, 0, 0];
    // SAFETY: the kernel writes one word to each place.
    (unsafe { raw_syscall(libc::SYS_get_robust_list, arguments) } == 0 && head != 0).then_some(head)
}

unsafe extern "C" fn answer(signal: c_int, info: *mut c_void, context: *mut c_void) {
    let Some(&(handler, distance)) = OF_GLIBC.get() else { return };
    let borrowed = thread_pointer();
    let own = robust_list().map_or(borrowed, |head| head.wrapping_sub(distance));
    // SAFETY: the OS thread's own thread-locals are not in use while it has others. The handler gets what
    // the kernel gave us, and nothing here uses a thread-local.
    unsafe {
        set_thread_pointer(own);
        handler(signal, info, context);
        set_thread_pointer(borrowed);
    }
}

/// Puts our handler around glibc's, which is there once a thread has been started. The program must be
/// able to set its thread pointer, and have no stack on loan yet.
pub(super) fn wrap_handler() {
    let mut action = KernelAction::default();
    let place = &raw mut action;
    // SAFETY: the kernel reads and writes one action. glibc's handler has the signature of `SA_SIGINFO`.
    unsafe {
        raw_syscall(libc::SYS_rt_sigaction, [SIGNAL, 0, place as usize, size_of::<u64>(), 0, 0]);
        let Some(head) = robust_list().filter(|_| (*place).handler > libc::SIG_IGN) else { return };
        let handler = std::mem::transmute::<usize, Handler>((*place).handler);
        OF_GLIBC.get_or_init(|| (handler, head.wrapping_sub(thread_pointer())));
        (*place).handler = answer as Handler as usize;
        (*place).flags |= libc::SA_ONSTACK as usize;
        raw_syscall(libc::SYS_rt_sigaction, [SIGNAL, place as usize, 0, size_of::<u64>(), 0, 0]);
    }
}

/// The signals that this OS thread must block while its stack is on loan: all, but for the one that it
/// can answer on its signal stack.
pub fn mask_of_lender() -> u64 {
    let can_answer = OF_GLIBC.get().is_some() && crate::kernel::has_signal_stack();
    !(u64::from(can_answer) << (SIGNAL - 1))
}
