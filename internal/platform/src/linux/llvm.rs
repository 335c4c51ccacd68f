//! The functions that LLVM's thread-sanitizer pass calls in place of, or before, memory accesses.
//!
//! Each takes the arguments that LLVM gives it, with the same promises, and then its return address.
#![allow(missing_docs, clippy::missing_safety_doc, reason = "the line above says it for all")]

use super::words::AtomicWord;
use crate::{AccessHooks, AtomicAccess, AtomicEffect, AtomicHooks, AtomicKind};
use std::sync::atomic::Ordering::{self, SeqCst};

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

/// `UPDATE` is an index into the names of updates, or else [`STORE`], whose result LLVM ignores.
pub unsafe extern "C" fn update<H: AtomicHooks, W: AtomicWord, const UPDATE: usize>(
    word: *mut W,
    operand: W,
    order: u32,
    caller: usize,
) -> W {
    let result = |old: W| {
        let (old, operand): (u128, u128) = (old.into(), operand.into());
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
    expected: W,
    new: W,
    order: u32,
    on_failure: u32,
    caller: usize,
) -> W {
    let kind =
        AtomicKind::Exchange { expected: expected.into() as u64, on_failure: ordering(on_failure) };
    // SAFETY: LLVM's promise.
    unsafe { operate::<H, W>(word, (kind, order, caller), |old| (old == expected).then_some(new)) }
}

/// Its arguments leave no register for the return address.
#[allow(improper_ctypes_definitions, reason = "before Rust 1.89, the lint distrusts `u128`")]
pub unsafe extern "C" fn wide_exchange<H: AtomicHooks, W: AtomicWord>(
    word: *mut W,
    expected: W,
    new: W,
    order: u32,
    on_failure: u32,
) -> W {
    let caller = super::yield_now as fn() as usize;
    // SAFETY: LLVM's promise.
    unsafe { exchange::<H, W>(word, expected, new, order, on_failure, caller) }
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
    unsafe { libc::memmove(target.cast(), source.cast(), size) }.cast()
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
    unsafe { libc::memset(target.cast(), byte as i32, size) }.cast()
}

/// Each width names the registers that follow the arguments of its load, of its updates and of its
/// exchange.
#[doc(hidden)]
#[macro_export]
macro_rules! define_llvm_hooks {
    ($hooks:ty) => {
        $crate::define_llvm_hooks! { $hooks,
            atomics {
                8 u8: "rdx" "rcx" "r9" exchange;
                16 u16: "rdx" "rcx" "r9" exchange;
                32 u32: "rdx" "rcx" "r9" exchange;
                64 u64: "rdx" "rcx" "r9" exchange;
                128 u128: "rdx" "r8" "r11" wide_exchange;
            }
            plain { 1 2 4 8 16 }
        }
    };
    (
        $hooks:ty,
        atomics { $($bits:literal $word:ty: $load:literal $update:literal $exchange:literal $exchanger:ident;)* }
        plain { $($bytes:literal)* }
    ) => {
        use $crate::linux::{llvm, tasks};
        $crate::entry_points! { "threadcheck_llvm_hooks", ".globl":
            $(
                ["__tsan_atomic", $bits, "_load"] $load => llvm::load::<$hooks, $word>;
                ["__tsan_atomic", $bits, "_store"] $update => llvm::update::<$hooks, $word, { llvm::STORE }>;
                ["__tsan_atomic", $bits, "_exchange"] $update => llvm::update::<$hooks, $word, 0>;
                ["__tsan_atomic", $bits, "_fetch_add"] $update => llvm::update::<$hooks, $word, 1>;
                ["__tsan_atomic", $bits, "_fetch_sub"] $update => llvm::update::<$hooks, $word, 2>;
                ["__tsan_atomic", $bits, "_fetch_and"] $update => llvm::update::<$hooks, $word, 3>;
                ["__tsan_atomic", $bits, "_fetch_or"] $update => llvm::update::<$hooks, $word, 4>;
                ["__tsan_atomic", $bits, "_fetch_xor"] $update => llvm::update::<$hooks, $word, 5>;
                ["__tsan_atomic", $bits, "_fetch_nand"] $update => llvm::update::<$hooks, $word, 6>;
                ["__tsan_atomic", $bits, "_compare_exchange_val"] $exchange => llvm::$exchanger::<$hooks, $word>;
            )*
            $(
                ["__tsan_read", $bytes] ($crate::unless_inactive!()) "rsi" => llvm::plain::<$hooks, $bytes, false>;
                ["__tsan_write", $bytes] ($crate::unless_inactive!()) "rsi" => llvm::plain::<$hooks, $bytes, true>;
                ["__tsan_unaligned_read", $bytes] ($crate::unless_inactive!()) "rsi" => llvm::plain::<$hooks, $bytes, false>;
                ["__tsan_unaligned_write", $bytes] ($crate::unless_inactive!()) "rsi" => llvm::plain::<$hooks, $bytes, true>;
                ["__tsan_volatile_read", $bytes] "rsi" => llvm::volatile::<$hooks, $bytes, false>;
                ["__tsan_volatile_write", $bytes] "rsi" => llvm::volatile::<$hooks, $bytes, true>;
                ["__tsan_unaligned_volatile_read", $bytes] "rsi" => llvm::volatile::<$hooks, $bytes, false>;
                ["__tsan_unaligned_volatile_write", $bytes] "rsi" => llvm::volatile::<$hooks, $bytes, true>;
            )*
            ["__tsan_atomic_thread_fence"] "rsi" => llvm::fence::<$hooks>;
            ["__tsan_atomic_signal_fence"] "rsi" => llvm::compiler_fence::<$hooks>;
            ["__tsan_memcpy"] "rcx" => llvm::copy::<$hooks>;
            ["__tsan_memmove"] "rcx" => llvm::copy::<$hooks>;
            ["__tsan_memset"] "rcx" => llvm::fill::<$hooks>;
            ["threadcheck_begin_poll"] "r11" => tasks::begin_poll::<$hooks>;
            ["threadcheck_end_poll"] "r11" => tasks::end_poll::<$hooks>;
            ["threadcheck_drop_task"] "r11" => tasks::drop_task::<$hooks>;
            ["threadcheck_seed"] "r11" => tasks::seed::<$hooks>;
            ["threadcheck_note_unhooked"] "r11" => tasks::note_unhooked::<$hooks>;
        }
    };
}
