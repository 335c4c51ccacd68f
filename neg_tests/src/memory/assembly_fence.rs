//! A set of two flags, whose fence is written in assembly to save a few cycles.

use std::arch::asm;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use threadcheck_lin::{self as lin, Memory};

/// Assembly that is no full fence.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    /// The instruction lacks its `lock` prefix. On aarch64, it orders only the fetching of instructions.
    Unlocked,
}

#[cfg(target_arch = "aarch64")]
fn full_fence(flaw: Option<Flaw>) {
    // SAFETY: neither changes anything.
    unsafe {
        match flaw {
            Some(Flaw::Unlocked) => asm!("isb"),
            None => asm!("dmb ish"),
        }
    }
}

#[cfg(target_arch = "x86_64")]
fn full_fence(flaw: Option<Flaw>) {
    let mut word = 0usize;
    // SAFETY: each changes only `word`.
    unsafe {
        match flaw {
            Some(Flaw::Unlocked) => asm!("not qword ptr [{}]", in(reg) &raw mut word),
            None => asm!("lock not qword ptr [{}]", in(reg) &raw mut word),
        }
    }
}

/// Tests the set against itself, under weak memory.
pub fn lin(flaw: Option<Flaw>) -> lin::Test<[AtomicBool; 2]> {
    lin::Test::new(<[AtomicBool; 2]>::default)
        .op_with("insert", 0..2usize, move |flags, key| {
            flags[key].store(true, Release);
            full_fence(flaw);
        })
        .op_with("contains", 0..2usize, |flags, key| flags[key].load(Acquire))
        .threads(2)
        .memory(Memory::Weak)
}

threadcheck_case::cases! {
    assembly_fence_without_lock: lin(Some(Flaw::Unlocked)) => fails(NotLinearizable, 4);
    assembly_fence_mended: lin(None) => passes;
}
