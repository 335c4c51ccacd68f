//! Fences in inline assembly, for which LLVM calls no hook.
//!
//! Each `dmb` and `dsb` becomes a breakpoint, whose handler tells the memory model and then stands in
//! for it. An atomic instruction cannot be replaced like that.

use super::{INSTRUCTION, instructions};
use crate::code::Barrier;
use crate::kernel::with_writable_code;
use std::arch::asm;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// `brk 0`.
const BREAKPOINT: u32 = 0xd420_0000;

static BREAKPOINTS: OnceLock<BTreeSet<usize>> = OnceLock::new();

pub(crate) fn barriers(code: &[u8]) -> Vec<Barrier<'_>> {
    Vec::from_iter(instructions(code).filter_map(|(bytes, it)| {
        let is_fence = it & 0xffff_f0df == 0xd503_309f;
        let is_exclusive_or_ordered = it & 0x3f00_0000 == 0x0800_0000;
        let is_update = it & 0x3f20_0c00 == 0x3820_0000;
        // The two bits say that it orders loads, and stores.
        let is_idiom = is_fence && it >> 8 & 3 == 3;
        let barrier = Barrier { bytes, is_idiom, can_be_watched: is_fence };
        (is_fence || is_exclusive_or_ordered || is_update).then_some(barrier)
    }))
}

/// Sets the breakpoints for the life of the process, if the system allows it.
///
/// # Safety
/// The fences must be barriers that can be watched, traps must reach us, and nothing may borrow the code.
pub(crate) unsafe fn watch(fences: BTreeMap<usize, Vec<u8>>) {
    for &address in BREAKPOINTS.get_or_init(|| fences.into_keys().collect()) {
        // SAFETY: the handler knows the address, and another thread runs either the old instruction or the
        // new. The assembly makes the instruction cache see the store.
        unsafe {
            with_writable_code(address, || {
                AtomicU32::from_ptr(address as *mut u32).store(BREAKPOINT, Ordering::SeqCst);
                asm!("dc cvau, {0}; dsb ish; ic ivau, {0}; dsb ish; isb", in(reg) address, options(nostack));
            });
        }
    }
}

/// Where a thread goes on that has met the breakpoint at an address, if that is one of these.
pub(crate) fn after_breakpoint(address: usize) -> Option<usize> {
    BREAKPOINTS.get()?.get(&address)?;
    // SAFETY: it is the strongest of the fences that it stands in for, and touches no memory.
    unsafe { asm!("dsb sy", options(nostack, preserves_flags)) };
    Some(address + INSTRUCTION)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn barriers_are_told_from_other_instructions() {
        let code: *const [u8; 12 * INSTRUCTION];
        // SAFETY: the lines go into data, and are never run.
        let code = unsafe {
            asm!(
                ".pushsection .rodata.barriers, \"a\"; .arch_extension lse; .p2align 2; 2:",
                "dmb ish; dsb sy; dmb ishld; ldar x0, [x1]; stlxr w2, x0, [x1]; casal x0, x1, [x2]",
                "ldadd w0, w1, [x2]; isb; ldr x0, [x1]; ldr x0, [x1, x2]; stp x0, x1, [sp]; clrex",
                ".popsection; adrp {0}, 2b; add {0}, {0}, :lo12:2b",
                out(reg) code,
            );
            &*code
        };
        let found = barriers(code).into_iter().map(|it| (it.is_idiom, it.can_be_watched));
        let expected = [&[(true, true), (true, true), (false, true)][..], &[(false, false); 4]];
        assert_eq!(Vec::from_iter(found), expected.concat());
    }
}
