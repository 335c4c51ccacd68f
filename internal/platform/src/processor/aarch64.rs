//! aarch64. Each item stands for the one of the same name for x86-64, which says what it does.

use std::arch::asm;

/// It is among the saved registers, of which there are 20, and below the 24 words of a variadic function.
pub(crate) const RETURN_ADDRESS_REACH: usize = 44;

/// An address in the caller's frame.
#[inline(always)]
pub fn stack_position() -> usize {
    let pointer: usize;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub(crate) fn frame_pointer() -> usize {
    let pointer: usize;
    // SAFETY: only reads a register.
    unsafe { asm!("mov {}, x29", out(reg) pointer, options(nomem, nostack, preserves_flags)) };
    pointer
}

#[inline(always)]
pub(crate) unsafe fn read_word(place: usize) -> usize {
    let word;
    // SAFETY: the caller's promise.
    unsafe {
        asm!("ldr {}, [{}]", out(reg) word, in(reg) place, options(readonly, nostack, preserves_flags))
    };
    word
}

/// Only a debugger can make this processor trap after each instruction.
///
/// # Safety
/// It must never be called.
pub unsafe fn start_stepping() {}

pub(crate) unsafe fn exchange_wide(word: *mut u128, expected: u128, new: u128) -> u128 {
    let (low, high): (u64, u64);
    // SAFETY: the caller's promise. The pair is read as one only if the store succeeds, so a value that
    // was not expected is written back.
    unsafe {
        asm!(
            "2: ldaxp {low}, {high}, [{word}]",
            "cmp {low}, {expected_low}",
            "ccmp {high}, {expected_high}, 0, eq",
            "csel {next_low}, {new_low}, {low}, eq",
            "csel {next_high}, {new_high}, {high}, eq",
            "stlxp {has_failed:w}, {next_low}, {next_high}, [{word}]",
            "cbnz {has_failed:w}, 2b",
            word = in(reg) word, low = out(reg) low, high = out(reg) high,
            expected_low = in(reg) expected as u64, expected_high = in(reg) (expected >> 64) as u64,
            new_low = in(reg) new as u64, new_high = in(reg) (new >> 64) as u64,
            next_low = out(reg) _, next_high = out(reg) _, has_failed = out(reg) _,
            options(nostack),
        );
    }
    u128::from(high) << 64 | u128::from(low)
}

// To Apple's assembler, a semicolon begins a comment.
#[doc(hidden)]
#[macro_export]
#[rustfmt::skip]
macro_rules! jump_with_caller {
    (float) => { "fmov d0, x30\nb {}" };
    (_) => { "b {}" };
    ($count:tt) => { concat!("mov x", $count, ", x30\nb {}") };
}
