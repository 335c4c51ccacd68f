//! aarch64. Each item stands for the one of the same name for x86-64, which says what it does.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the line above says it for all")]

use crate::ResumedBy;
use crate::kernel::FUTEX_WAIT_PRIVATE;
use std::arch::{asm, naked_asm};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// Any program may set `tpidr_el0`.
pub(super) fn can_set_thread_pointer() -> bool {
    true
}

/// Pushes the callee-saved registers, the floating-point mode and the thread pointer.
macro_rules! push_context {
    () => {
        "mrs x9, tpidr_el0; mrs x10, fpcr; stp x9, x10, [sp, -176]!; \
        stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]; stp x25, x26, [sp, 64]; \
        stp x27, x28, [sp, 80]; stp x29, x30, [sp, 96]; \
        stp d8, d9, [sp, 112]; stp d10, d11, [sp, 128]; stp d12, d13, [sp, 144]; stp d14, d15, [sp, 160]"
    };
}

/// Makes the stack in `x1` the current one, with its thread pointer.
macro_rules! adopt {
    () => {
        "mov sp, x1; ldr x9, [sp]; msr tpidr_el0, x9"
    };
}

/// Pops the rest, and returns `x2`. To write the mode is slow, and it seldom differs.
macro_rules! resume {
    () => {
        "ldr x9, [sp, 8]; mrs x10, fpcr; cmp x9, x10; b.eq 9f; msr fpcr, x9; 9: \
        ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]; ldp x25, x26, [sp, 64]; \
        ldp x27, x28, [sp, 80]; ldp x29, x30, [sp, 96]; \
        ldp d8, d9, [sp, 112]; ldp d10, d11, [sp, 128]; ldp d12, d13, [sp, 144]; ldp d14, d15, [sp, 160]; \
        add sp, sp, 176; mov x0, x2; ret"
    };
}

// Here and below, a stack is published with release ordering and taken with acquire ordering, since
// another OS thread may be the one to resume it.
#[unsafe(naked)]
pub unsafe extern "C" fn switch_stack(
    save: &AtomicUsize,
    target: usize,
    by: ResumedBy,
) -> ResumedBy {
    naked_asm!(push_context!(), "mov x11, sp", adopt!(), "stlr x11, [x0]", resume!())
}

#[unsafe(naked)]
pub unsafe extern "C" fn lend_stack(save: &AtomicUsize, recalled: &AtomicU32) -> ResumedBy {
    naked_asm!(
        push_context!(),
        "mov x19, x0; mov x20, x1; mov x9, sp; stlr x9, [x19]",
        "2: ldar w9, [x20]; cbnz w9, 3f",
        "mov x8, {futex}; mov x0, x20; mov x1, {wait}; mov x2, 0; mov x3, 0; svc 0",
        "b 2b",
        "3: ldaxr x1, [x19]; stxr w9, xzr, [x19]; cbnz w9, 3b; cbnz x1, 4f",
        "mov x8, {sched_yield}; svc 0; b 3b",
        "4: str wzr, [x20]; mov x2, {owner}",
        adopt!(),
        resume!(),
        futex = const libc::SYS_futex,
        wait = const FUTEX_WAIT_PRIVATE,
        sched_yield = const libc::SYS_sched_yield,
        owner = const ResumedBy::Owner as usize,
    )
}

#[unsafe(naked)]
pub(super) unsafe extern "C" fn call_as_root(argument: *mut (), function: *const ()) {
    naked_asm!(
        ".cfi_startproc; .cfi_undefined x30",
        "stp x29, x30, [sp, -16]!; .cfi_adjust_cfa_offset 16",
        "blr x1",
        "ldp x29, x30, [sp], 16; .cfi_adjust_cfa_offset -16",
        "ret; .cfi_endproc",
    )
}

pub(in crate::linux) fn thread_pointer() -> usize {
    let pointer;
    // SAFETY: only reads a register.
    unsafe { asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nomem, nostack)) };
    pointer
}

pub(in crate::linux) unsafe fn set_thread_pointer(pointer: usize) {
    // SAFETY: the caller's promise.
    unsafe { asm!("msr tpidr_el0, {}", in(reg) pointer, options(nostack)) };
}

pub(in crate::linux) fn float_mode() -> u64 {
    let mode;
    // SAFETY: only reads a register.
    unsafe { asm!("mrs {}, fpcr", out(reg) mode, options(nomem, nostack)) };
    mode
}

pub(in crate::linux) unsafe fn set_float_mode(mode: u64) {
    // SAFETY: the caller's promise.
    unsafe { asm!("msr fpcr, {}", in(reg) mode, options(nostack)) };
}
