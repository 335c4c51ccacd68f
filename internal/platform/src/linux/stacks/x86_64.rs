//! x86-64.

use crate::ResumedBy;
use crate::kernel::FUTEX_WAIT_PRIVATE;
use std::arch::{asm, naked_asm};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// Whether a program may set its thread pointer without a system call.
pub(super) fn can_set_thread_pointer() -> bool {
    const HWCAP2_FSGSBASE: libc::c_ulong = 2;
    // SAFETY: `getauxval` has no preconditions.
    unsafe { libc::getauxval(libc::AT_HWCAP2) & HWCAP2_FSGSBASE != 0 }
}

/// Pushes the callee-saved registers, the floating-point mode and the thread pointer.
macro_rules! push_context {
    () => {
        "push r15; push r14; push r13; push r12; push rbx; push rbp; \
        push rax; stmxcsr [rsp]; fnstcw [rsp + 4]; push qword ptr fs:[0]"
    };
}

/// Pops those registers, and returns `rdx`. The thread pointer has been popped already.
macro_rules! resume {
    () => {
        "ldmxcsr [rsp]; fldcw [rsp + 4]; pop rax; \
        pop rbp; pop rbx; pop r12; pop r13; pop r14; pop r15; mov rax, rdx; ret"
    };
}

/// Suspends the current stack into `save`, and resumes `target`.
///
/// Another OS thread may resume the stack as soon as it is in `save`. So it is put there only once
/// this one has left both it and its thread-locals, either of which a signal handler would use.
///
/// # Safety
/// `target` must have been saved by this or [`lend_stack`], and be resumed only once.
/// [`can_switch_stacks`](crate::can_switch_stacks) must say yes.
#[unsafe(naked)]
pub unsafe extern "C" fn switch_stack(
    save: &AtomicUsize,
    target: usize,
    by: ResumedBy,
) -> ResumedBy {
    naked_asm!(push_context!(), "xchg rsp, rsi; pop rcx; wrfsbase rcx; mov [rdi], rsi", resume!())
}

/// Suspends the current stack into `save`. The OS thread then sleeps, without using any stack,
/// until `recalled` is set, when it resumes whatever is in `save` by then.
///
/// # Safety
/// The signals of [`mask_of_lender`](crate::mask_of_lender) must be blocked, or a handler would write over the stack while it is on loan. Once
/// `recalled` is set, nobody else may take the stack from `save`, which is zero while it runs.
/// [`can_switch_stacks`](crate::can_switch_stacks) must say yes.
#[unsafe(naked)]
pub unsafe extern "C" fn lend_stack(save: &AtomicUsize, recalled: &AtomicU32) -> ResumedBy {
    naked_asm!(
        push_context!(),
        "mov [rdi], rsp; mov r12, rdi; mov r13, rsi",
        "2: cmp dword ptr [r13], 0; jne 3f",
        "mov eax, {futex}; mov rdi, r13; mov esi, {wait}; xor edx, edx; xor r10d, r10d; syscall",
        "jmp 2b",
        "3: xor esi, esi; xchg [r12], rsi; test rsi, rsi; jnz 4f",
        "mov eax, {sched_yield}; syscall; jmp 3b",
        "4: mov dword ptr [r13], 0; mov edx, {owner}; mov rsp, rsi; pop rcx; wrfsbase rcx",
        resume!(),
        futex = const libc::SYS_futex,
        wait = const FUTEX_WAIT_PRIVATE,
        sched_yield = const libc::SYS_sched_yield,
        owner = const ResumedBy::Owner as usize,
    )
}

/// Calls a C function with one argument, from a frame that seems to have no caller.
///
/// # Safety
/// As for the function, which must not unwind.
#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_as_root(argument: *mut (), function: *const ()) {
    naked_asm!(
        ".cfi_startproc; .cfi_undefined rip",
        "push rax; .cfi_adjust_cfa_offset 8",
        "call rsi",
        "pop rax; .cfi_adjust_cfa_offset -8",
        "ret; .cfi_endproc",
    )
}

pub(in crate::linux) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: the first word that it points to holds the pointer itself.
    unsafe { asm!("mov {}, fs:[0]", out(reg) pointer, options(readonly, nostack)) };
    pointer
}

/// # Safety
/// [`can_switch_stacks`](crate::can_switch_stacks) must say yes, and no other OS thread may be using those thread-locals.
pub(in crate::linux) unsafe fn set_thread_pointer(pointer: usize) {
    // SAFETY: the caller's promise.
    unsafe { asm!("wrfsbase {}", in(reg) pointer, options(nostack)) };
}

/// How the thread rounds floating-point numbers, and what else its two control registers say.
pub(in crate::linux) fn float_mode() -> u64 {
    let mut mode = 0u64;
    // SAFETY: the two instructions write six of its bytes.
    unsafe { asm!("stmxcsr [{0}]; fnstcw [{0} + 4]", in(reg) &raw mut mode, options(nostack)) };
    mode
}

/// # Safety
/// The mode must come from [`float_mode`], and the code that follows be meant to run in it.
pub(in crate::linux) unsafe fn set_float_mode(mode: u64) {
    // SAFETY: the caller's promise.
    unsafe { asm!("ldmxcsr [{0}]; fldcw [{0} + 4]", in(reg) &raw const mode, options(nostack)) };
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::sync::atomic::Ordering::SeqCst;

    static FIRST: AtomicUsize = AtomicUsize::new(0);
    static SECOND: AtomicUsize = AtomicUsize::new(0);
    /// The signals that came after the first stack was saved, and those of them that came on it.
    static LATE: AtomicUsize = AtomicUsize::new(0);
    static ON_SAVED_STACK: AtomicUsize = AtomicUsize::new(0);

    extern "C" fn on_step(_: i32, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
        // SAFETY: the kernel passes the interrupted context.
        let registers = unsafe { &mut (*context).uc_mcontext.gregs };
        if let saved @ 1.. = FIRST.load(SeqCst) {
            LATE.fetch_add(1, SeqCst);
            let is_on_it = registers[libc::REG_RSP as usize] as usize == saved;
            ON_SAVED_STACK.fetch_add(is_on_it.into(), SeqCst);
            registers[libc::REG_EFL as usize] &= !(1 << 8);
        }
    }

    extern "C" fn switch_back() {
        // SAFETY: the test saved that stack, and nothing else resumes it.
        unsafe { switch_stack(&SECOND, FIRST.load(SeqCst), ResumedBy::Carrier) };
    }

    #[test]
    fn no_signal_is_handled_on_a_stack_that_has_been_saved() {
        if !can_set_thread_pointer() {
            return;
        }
        // A thread pointer, a mode, six registers and a return address, on top of room for a handler.
        let mut stack = vec![0u128; 1 << 13];
        let frame = stack[(1 << 13) - 5..].as_mut_ptr().cast::<usize>();
        // SAFETY: the frame is within the stack, and is laid out as `switch_stack` saves one. With
        // glibc, a thread's handle is its thread pointer. The handler ends the stepping.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            (action.sa_sigaction, action.sa_flags) = (on_step as *const () as _, libc::SA_SIGINFO);
            libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut());
            frame.write(libc::pthread_self() as usize);
            frame.add(1).write(float_mode() as usize);
            frame.add(8).write(switch_back as *const () as usize);
            crate::start_stepping();
            switch_stack(&FIRST, frame as usize, ResumedBy::Carrier);
        }
        assert_eq!((LATE.load(SeqCst), ON_SAVED_STACK.load(SeqCst)), (1, 0));
    }
}
