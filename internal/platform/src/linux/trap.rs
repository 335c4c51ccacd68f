//! The one handler of `SIGTRAP`, for breakpoints and single steps of ours.

use crate::code;
use crate::process::signal;
use crate::{AtomicHooks, StepHooks};
use libc::{SIGTRAP, c_int, c_void, siginfo_t, ucontext_t};
use std::sync::OnceLock;

type TrapHandler = extern "C" fn(c_int, &siginfo_t, *mut c_void);

static HANDLER: OnceLock<TrapHandler> = OnceLock::new();

pub(super) fn route_traps<H: AtomicHooks + StepHooks>() {
    HANDLER.get_or_init(|| on_trap::<H>);
}

/// Whether this thread can be made to trap after each instruction.
pub fn can_step() -> bool {
    cfg!(target_arch = "x86_64") && can_trap()
}

/// Whether this thread's traps reach us. A debugger or a handler of the user's is left alone.
pub fn can_trap() -> bool {
    static IS_UNTRACED: OnceLock<bool> = OnceLock::new();
    let is_untraced = *IS_UNTRACED.get_or_init(|| {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        status.lines().any(|line| line == "TracerPid:\t0")
    });
    let Some(ours) = HANDLER.get().map(|&handler| handler as usize) else { return false };
    if is_untraced && signal::has_default_action(SIGTRAP) {
        // SAFETY: the handler has the signature of `SA_SIGINFO`. It may allocate and lock, but a trap
        // comes only at our own breakpoints and steps, and hooks do not act within a visit. It may
        // thus meet a breakpoint in the user's allocator, so the signal is not deferred.
        unsafe { signal::set_action(SIGTRAP, ours, libc::SA_SIGINFO | libc::SA_NODEFER) };
    }
    // SAFETY: all zeroes is a valid set, which the first call fills in without changing the mask.
    let is_blocked = unsafe {
        let mut blocked = std::mem::zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, std::ptr::null(), &raw mut blocked);
        libc::sigismember(&raw const blocked, SIGTRAP) != 0
    };
    !is_blocked && signal::action(SIGTRAP).sa_sigaction == ours
}

extern "C" fn on_trap<H: AtomicHooks + StepHooks>(
    _: c_int,
    info: &siginfo_t,
    context: *mut c_void,
) {
    // SAFETY: the kernel passes the interrupted context to a handler with `SA_SIGINFO`.
    let registers = unsafe { &mut (*context.cast::<ucontext_t>()).uc_mcontext };
    let is_ours = match info.si_code {
        #[cfg(target_arch = "x86_64")]
        libc::TRAP_TRACE => after_step::<H>(registers),
        _ => after_breakpoint::<H>(registers),
    };
    if !is_ours {
        // A trap that is not ours ends the process, as it would have without us.
        signal::die_of(SIGTRAP);
    }
}

#[cfg(target_arch = "x86_64")]
fn after_step<H: StepHooks>(libc::mcontext_t { gregs, .. }: &mut libc::mcontext_t) -> bool {
    let (next, flags) = (gregs[libc::REG_RIP as usize], &mut gregs[libc::REG_EFL as usize]);
    // SAFETY: the thread is about to run that instruction.
    let new_flags = unsafe { code::flags_after_step::<H>(next as usize, *flags as u64) };
    new_flags.map(|it| *flags = it as i64).is_some()
}

fn after_breakpoint<H: AtomicHooks>(registers: &mut libc::mcontext_t) -> bool {
    // On x86-64, the thread has gone past it.
    #[cfg(target_arch = "x86_64")]
    let (next, distance) = (&mut registers.gregs[libc::REG_RIP as usize], 1);
    #[cfg(target_arch = "aarch64")]
    let (next, distance) = (&mut registers.pc, 0);
    code::pass_breakpoint::<H>(*next as usize - distance).map(|it| *next = it as _).is_some()
}
