//! Atomic loads and exchanges of each width, from which the hooks build every operation.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64};

/// An integer that has atomic operations. All are sequentially consistent.
pub trait AtomicWord: Copy + PartialEq + Into<u128> {
    fn from_low_bits(bits: u128) -> Self;

    /// # Safety
    /// The pointer must be valid and aligned, as LLVM's own are.
    unsafe fn load(word: *mut Self) -> Self;

    /// Gives the value that it found.
    ///
    /// # Safety
    /// As for `load`.
    unsafe fn exchange(word: *mut Self, expected: Self, new: Self) -> Self;
}

macro_rules! atomic_words {
    ($($integer:ty: $atomic:ty),*) => {$(
        impl AtomicWord for $integer {
            #[inline(always)]
            fn from_low_bits(bits: u128) -> Self {
                bits as Self
            }

            #[inline(always)]
            unsafe fn load(word: *mut Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { <$atomic>::from_ptr(word) }.load(SeqCst)
            }

            #[inline(always)]
            unsafe fn exchange(word: *mut Self, expected: Self, new: Self) -> Self {
                // SAFETY: the caller's promise.
                let word = unsafe { <$atomic>::from_ptr(word) };
                word.compare_exchange(expected, new, SeqCst, SeqCst).unwrap_or_else(|found| found)
            }
        }
    )*};
}
atomic_words!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

/// Stable Rust has no `AtomicU128`.
impl AtomicWord for u128 {
    fn from_low_bits(bits: u128) -> Self {
        bits
    }

    unsafe fn load(word: *mut Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::exchange(word, 0, 0) }
    }

    unsafe fn exchange(word: *mut Self, expected: Self, new: Self) -> Self {
        // SAFETY: the caller's promise.
        unsafe { crate::processor::exchange_wide(word, expected, new) }
    }
}
