//! The functions that LLVM's thread-sanitizer pass calls in place of, or before, memory accesses.
//!
//! Each takes the arguments that LLVM gives it, with the same promises, and then its return address.
//! LLVM leaves the upper bits of a narrow operand undefined, so those are taken as whole registers.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the line above says it for all")]

pub mod tasks;
mod words;

use crate::{AccessHooks, AtomicAccess, AtomicEffect, AtomicHooks, AtomicKind};
use std::sync::atomic::Ordering::{self, SeqCst};
use words::AtomicWord;

const UPDATES: [&str; 7] =
    ["swap", "fetch_add", "fetch_sub", "fetch_and", "fetch_or", "fetch_xor", "fetch_nand"];

pub const STORE: usize = UPDATES.len();

/// Decodes C++'s `memory_order`.
#[inline(always)]
fn ordering(code: u32) -> Ordering {
    match code {
        0 => Ordering::Relaxed,
        1 | 2 => Ordering::Acquire,
        3 => Ordering::Release,
        4 => Ordering::AcqRel,
        _ => SeqCst,
    }
}

/// Does an operation, at once outside user code and else when the hooks say, and gives the value that
/// it found. `result` says what it writes over a value, if anything.
///
/// # Safety
/// `word` must be valid and aligned.
#[inline(always)]
unsafe fn operate<H: AtomicHooks, W: AtomicWord>(
    word: *mut W,
    (kind, order, caller): (AtomicKind, u32, usize),
    result: impl Fn(W) -> Option<W>,
) -> W {
    // SAFETY: the caller's promise.
    let perform = || unsafe {
        loop {
            let old = W::load(word);
            if result(old).is_none_or(|new| W::exchange(word, old, new) == old) {
                return old;
            }
        }
    };
    let hooks = if H::skips_atomic(word as usize) { None } else { H::enter() };
    let Some(hooks) = hooks else { return perform() };
    let (address, size) = (word as usize, size_of::<W>());
    let atomic = AtomicAccess { address, size, kind, ordering: ordering(order) };
    let mut old = W::from_low_bits(0);
    let operate = &mut |stale: Option<u64>| {
        old = stale.map_or_else(perform, |stale| W::from_low_bits(stale.into()));
        AtomicEffect { old: old.into() as u64, new: result(old).map(|new| new.into() as u64) }
    };
    // SAFETY: the caller's promise.
    unsafe { hooks.atomic(&atomic, caller, operate) };
    old
}

pub unsafe extern "C" fn load<H: AtomicHooks, W: AtomicWord>(
    word: *mut W,
    order: u32,
    caller: usize,
) -> W {
    // SAFETY: LLVM's promise.
    unsafe { operate::<H, W>(word, (AtomicKind::Load, order, caller), |_| None) }
}

pub unsafe extern "C" fn update<H: AtomicHooks, W: AtomicWord, const UPDATE: usize>(
    word: *mut W,
    operand: u64,
    order: u32,
    caller: usize,
) -> W {
    // SAFETY: LLVM's promise.
    unsafe { update_any::<H, W, UPDATE>(word, operand.into(), order, caller) }
}

/// The arguments of a wide hook leave only a floating-point register for the return address.
#[allow(improper_ctypes_definitions, reason = "before Rust 1.89, the lint distrusts `u128`")]
pub unsafe extern "C" fn wide_update<H: AtomicHooks, const UPDATE: usize>(
    word: *mut u128,
    operand: u128,
    order: u32,
    caller: f64,
) -> u128 {
    // SAFETY: LLVM's promise.
    unsafe { update_any::<H, u128, UPDATE>(word, operand, order, caller.to_bits() as usize) }
}

/// `UPDATE` is an index into the names of updates, or else [`STORE`], whose result LLVM ignores.
#[inline(always)]
unsafe fn update_any<H: AtomicHooks, W: AtomicWord, const UPDATE: usize>(
    word: *mut W,
    operand: u128,
    order: u32,
    caller: usize,
) -> W {
    let result = |old: W| {
        let old: u128 = old.into();
        Some(W::from_low_bits(match UPDATE {
            0 | STORE => operand,
            1 => old.wrapping_add(operand),
            2 => old.wrapping_sub(operand),
            3 => old & operand,
            4 => old | operand,
            5 => old ^ operand,
            _ => !(old & operand),
        }))
    };
    let kind = UPDATES.get(UPDATE).copied().map_or(AtomicKind::Store, AtomicKind::Update);
    // SAFETY: LLVM's promise.
    unsafe { operate::<H, W>(word, (kind, order, caller), result) }
}

pub unsafe extern "C" fn exchange<H: AtomicHooks, W: AtomicWord>(
    word: *mut W,
    expected: u64,
    new: u64,
    order: u32,
    on_failure: u32,
    caller: usize,
) -> W {
    let values = [W::from_low_bits(expected.into()), W::from_low_bits(new.into())];
    // SAFETY: LLVM's promise.
    unsafe { exchange_any::<H, W>(word, values, [order, on_failure], caller) }
}

#[allow(improper_ctypes_definitions, reason = "before Rust 1.89, the lint distrusts `u128`")]
pub unsafe extern "C" fn wide_exchange<H: AtomicHooks>(
    word: *mut u128,
    expected: u128,
    new: u128,
    order: u32,
    on_failure: u32,
    caller: f64,
) -> u128 {
    let caller = caller.to_bits() as usize;
    // SAFETY: LLVM's promise.
    unsafe { exchange_any::<H, u128>(word, [expected, new], [order, on_failure], caller) }
}

#[inline(always)]
pub(crate) unsafe fn exchange_any<H: AtomicHooks, W: AtomicWord>(
    word: *mut W,
    [expected, new]: [W; 2],
    [order, on_failure]: [u32; 2],
    caller: usize,
) -> W {
    let kind =
        AtomicKind::Exchange { expected: expected.into() as u64, on_failure: ordering(on_failure) };
    // SAFETY: LLVM's promise.
    unsafe { operate::<H, W>(word, (kind, order, caller), |old| (old == expected).then_some(new)) }
}

pub extern "C" fn fence<H: AtomicHooks>(order: u32, caller: usize) {
    H::enter().inspect(|hooks| hooks.fence(ordering(order), caller));
    std::sync::atomic::fence(SeqCst);
}

pub extern "C" fn compiler_fence<H: AtomicHooks>(order: u32) {
    H::enter().inspect(|hooks| hooks.compiler_fence(ordering(order)));
}

pub extern "C" fn plain<H: AccessHooks, const SIZE: usize, const WRITES: bool>(
    address: usize,
    caller: usize,
) {
    H::plain(address, SIZE, WRITES, caller);
}

pub unsafe extern "C" fn volatile<H: AccessHooks, const SIZE: usize, const WRITES: bool>(
    address: usize,
    caller: usize,
) {
    // SAFETY: the caller is about to access it.
    H::enter().inspect(|hooks| unsafe { hooks.volatile(address, SIZE, WRITES, caller) });
}

unsafe extern "C" {
    fn memmove(target: *mut u8, source: *const u8, size: usize) -> *mut u8;
    fn memset(target: *mut u8, byte: u32, size: usize) -> *mut u8;
}

pub unsafe extern "C" fn copy<H: AccessHooks>(
    target: *mut u8,
    source: *const u8,
    size: usize,
    caller: usize,
) -> *mut u8 {
    if size > 0 {
        H::plain(source as usize, size, false, caller);
        // Another caller, so that the two halves are told apart.
        H::plain(target as usize, size, true, caller + 1);
    }
    // SAFETY: this is the copy that the caller would have made.
    unsafe { memmove(target, source, size) }
}

pub unsafe extern "C" fn fill<H: AccessHooks>(
    target: *mut u8,
    byte: u32,
    size: usize,
    caller: usize,
) -> *mut u8 {
    if size > 0 {
        H::plain(target as usize, size, true, caller);
    }
    // SAFETY: this is the fill that the caller would have made.
    unsafe { memset(target, byte, size) }
}

/// Defines them all, but for those of 128 bits, which `define_wide_hooks!` does.
#[doc(hidden)]
#[macro_export]
macro_rules! define_llvm_hooks {
    ($hooks:ty) => {
        $crate::define_llvm_hooks! { $hooks, atomics { 8 u8; 16 u16; 32 u32; 64 u64; } plain { 1 2 4 8 16 } }
    };
    ($hooks:ty, atomics { $($bits:literal $word:ty;)* } plain { $($bytes:literal)* }) => {
        use $crate::llvm::{self, tasks};
        $crate::entry_points! { "threadcheck_llvm_hooks", strong:
            $(
                ["__tsan_atomic", $bits, "_load"] 2 => llvm::load::<$hooks, $word>;
                ["__tsan_atomic", $bits, "_store"] 3 => llvm::update::<$hooks, $word, { llvm::STORE }>;
                ["__tsan_atomic", $bits, "_exchange"] 3 => llvm::update::<$hooks, $word, 0>;
                ["__tsan_atomic", $bits, "_fetch_add"] 3 => llvm::update::<$hooks, $word, 1>;
                ["__tsan_atomic", $bits, "_fetch_sub"] 3 => llvm::update::<$hooks, $word, 2>;
                ["__tsan_atomic", $bits, "_fetch_and"] 3 => llvm::update::<$hooks, $word, 3>;
                ["__tsan_atomic", $bits, "_fetch_or"] 3 => llvm::update::<$hooks, $word, 4>;
                ["__tsan_atomic", $bits, "_fetch_xor"] 3 => llvm::update::<$hooks, $word, 5>;
                ["__tsan_atomic", $bits, "_fetch_nand"] 3 => llvm::update::<$hooks, $word, 6>;
                ["__tsan_atomic", $bits, "_compare_exchange_val"] 5 => llvm::exchange::<$hooks, $word>;
            )*
            $(
                ["__tsan_read", $bytes] 1 unless_inactive => llvm::plain::<$hooks, $bytes, false>;
                ["__tsan_write", $bytes] 1 unless_inactive => llvm::plain::<$hooks, $bytes, true>;
                ["__tsan_unaligned_read", $bytes] 1 unless_inactive => llvm::plain::<$hooks, $bytes, false>;
                ["__tsan_unaligned_write", $bytes] 1 unless_inactive => llvm::plain::<$hooks, $bytes, true>;
                ["__tsan_volatile_read", $bytes] 1 => llvm::volatile::<$hooks, $bytes, false>;
                ["__tsan_volatile_write", $bytes] 1 => llvm::volatile::<$hooks, $bytes, true>;
                ["__tsan_unaligned_volatile_read", $bytes] 1 => llvm::volatile::<$hooks, $bytes, false>;
                ["__tsan_unaligned_volatile_write", $bytes] 1 => llvm::volatile::<$hooks, $bytes, true>;
            )*
            ["__tsan_atomic_thread_fence"] 1 => llvm::fence::<$hooks>;
            ["__tsan_atomic_signal_fence"] _ => llvm::compiler_fence::<$hooks>;
            ["__tsan_memcpy"] 3 => llvm::copy::<$hooks>;
            ["__tsan_memmove"] 3 => llvm::copy::<$hooks>;
            ["__tsan_memset"] 3 => llvm::fill::<$hooks>;
            ["threadcheck_begin_poll"] _ => tasks::begin_poll::<$hooks>;
            ["threadcheck_end_poll"] _ => tasks::end_poll::<$hooks>;
            ["threadcheck_drop_task"] _ => tasks::drop_task::<$hooks>;
            ["threadcheck_seed"] _ => tasks::seed::<$hooks>;
            ["threadcheck_note_unhooked"] _ => tasks::note_unhooked::<$hooks>;
        }
        $crate::define_wide_hooks!($hooks);
    };
}

#[cfg(unix)]
#[doc(hidden)]
#[macro_export]
macro_rules! define_wide_hooks {
    ($hooks:ty) => {
        $crate::entry_points! { "threadcheck_wide_hooks", strong:
            ["__tsan_atomic128_load"] 2 => llvm::load::<$hooks, u128>;
            ["__tsan_atomic128_store"] float => llvm::wide_update::<$hooks, { llvm::STORE }>;
            ["__tsan_atomic128_exchange"] float => llvm::wide_update::<$hooks, 0>;
            ["__tsan_atomic128_fetch_add"] float => llvm::wide_update::<$hooks, 1>;
            ["__tsan_atomic128_fetch_sub"] float => llvm::wide_update::<$hooks, 2>;
            ["__tsan_atomic128_fetch_and"] float => llvm::wide_update::<$hooks, 3>;
            ["__tsan_atomic128_fetch_or"] float => llvm::wide_update::<$hooks, 4>;
            ["__tsan_atomic128_fetch_xor"] float => llvm::wide_update::<$hooks, 5>;
            ["__tsan_atomic128_fetch_nand"] float => llvm::wide_update::<$hooks, 6>;
            ["__tsan_atomic128_compare_exchange_val"] float => llvm::wide_exchange::<$hooks>;
        }
    };
}
