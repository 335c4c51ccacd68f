//! x86-64.

use std::arch::asm;

/// A function keeps its return address within so many words of the top of its frame.
pub(crate) const RETURN_ADDRESS_REACH: usize = 1;

/// An address in the caller's frame.
#[inline(always)]
pub fn stack_position() -> usize {
    let pointer: usize;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// Where the caller keeps the frame pointer of its own caller, and then its return address.
#[cfg(unix)]
#[inline(always)]
pub(crate) fn frame_pointer() -> usize {
    let pointer: usize;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, rbp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

/// # Safety
/// The word must be mapped. It need not be initialised.
#[inline(always)]
pub(crate) unsafe fn read_word(place: usize) -> usize {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("mov {}, [{}]", out(reg) word, in(reg) place, options(readonly, nostack, preserves_flags))
    };
    word
}

/// In the register of flags.
pub(crate) const TRAP_FLAG: u64 = 1 << 8;

/// Makes the thread trap after each instruction, until the handler says no more.
///
/// # Safety
/// [`can_trap`](crate::can_trap) must have said yes on this thread, and [`can_step`](crate::can_step) too
/// unless it is for a weak exchange.
#[inline(always)]
pub unsafe fn start_stepping() {
    // SAFETY: there is a handler for the traps, which clears the flag again.
    unsafe { asm!("pushfq", "or qword ptr [rsp], {}", "popfq", const TRAP_FLAG) };
}

/// Gives the value that it found.
///
/// # Safety
/// The pointer must be valid and aligned, and the processor have such an instruction.
pub(crate) unsafe fn exchange_wide(word: *mut u128, expected: u128, new: u128) -> u128 {
    let (mut low, mut high) = (expected as u64, (expected >> 64) as u64);
    // SAFETY: the caller's promise. `rbx`, which LLVM reserves, is put back.
    unsafe {
        asm!("xchg rsi, rbx", "lock cmpxchg16b [rdi]", "mov rbx, rsi",
            in("rdi") word, inout("rsi") new as u64 => _, in("rcx") (new >> 64) as u64,
            inout("rax") low, inout("rdx") high, options(nostack));
    }
    u128::from(high) << 64 | u128::from(low)
}

#[cfg(unix)]
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! jump_with_caller {
    (0) => { "mov rdi, [rsp]; jmp {}" };
    (1) => { "mov rsi, [rsp]; jmp {}" };
    (2) => { "mov rdx, [rsp]; jmp {}" };
    (3) => { "mov rcx, [rsp]; jmp {}" };
    (4) => { "mov r8, [rsp]; jmp {}" };
    (5) => { "mov r9, [rsp]; jmp {}" };
    (float) => { "movq xmm0, qword ptr [rsp]; jmp {}" };
    (_) => { "jmp {}" };
}
