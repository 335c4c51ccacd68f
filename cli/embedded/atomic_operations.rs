//! Every atomic operation of std's, at every width, and the fences. Each must reach a hook.

use std::hint::black_box;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::*;

/// Gives each a name and a function.
macro_rules! operations {
    ($($($atomic:ident)+ => $methods:tt)*) => {
        &[$($(operations!(@each $atomic $methods),)+)*]
    };
    (@each $atomic:ident { $($method:ident $arguments:tt)* }) => {
        &[$((concat!(stringify!($atomic), "::", stringify!($method)), || {
            black_box(&black_box(&$atomic::default()).$method $arguments);
        }),)*]
    };
}

pub static OPERATIONS: &[&[(&str, fn())]] = operations! {
    AtomicU8 AtomicU16 AtomicU32 AtomicU64 AtomicUsize AtomicI8 AtomicI16 AtomicI32 AtomicI64 AtomicIsize => {
        load(Acquire) store(1, Release) swap(1, SeqCst)
        compare_exchange(0, 1, SeqCst, Relaxed) compare_exchange_weak(0, 1, SeqCst, Relaxed)
        fetch_add(1, Relaxed) fetch_sub(1, Release) fetch_and(1, SeqCst) fetch_or(1, SeqCst)
        fetch_xor(1, SeqCst) fetch_nand(1, SeqCst) fetch_max(1, SeqCst) fetch_min(1, Relaxed)
    }
    AtomicBool => {
        load(Acquire) store(true, Release) swap(true, SeqCst)
        compare_exchange(false, true, SeqCst, Relaxed) compare_exchange_weak(false, true, SeqCst, Relaxed)
        fetch_and(true, SeqCst) fetch_or(true, SeqCst) fetch_xor(true, SeqCst) fetch_nand(true, SeqCst)
        fetch_not(SeqCst)
    }
    AtomicPointer => {
        load(Acquire) store(NULL, Release) swap(NULL, SeqCst)
        compare_exchange(NULL, NULL, SeqCst, Relaxed) compare_exchange_weak(NULL, NULL, SeqCst, Relaxed)
    }
};

type AtomicPointer = AtomicPtr<u8>;
const NULL: *mut u8 = std::ptr::null_mut();

pub static FENCES: &[(&str, fn())] = &[
    ("fence(Acquire)", || fence(Acquire)),
    ("fence(Release)", || fence(Release)),
    ("fence(SeqCst)", || fence(SeqCst)),
];

/// The one access of its kind, to show that such an access gets one hook and no more.
// SAFETY: the pointer comes from a reference.
#[allow(dead_code, reason = "it is only compiled")]
pub static VOLATILE_WRITE: fn(&mut u16) = |place| unsafe { std::ptr::write_volatile(place, 1) };
