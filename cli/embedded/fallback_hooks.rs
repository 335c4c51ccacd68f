//! Weak definitions of every hook, each of which only does the operation that it stands for.
//!
//! The command compiles this file with the user's rustc and links it into every instrumented program. Where
//! threadcheck's runtime is linked too, its definitions win. For Windows they are ordinary ones, in an archive.
//!
//! LLVM leaves the upper bits of a narrow operand undefined, so those are taken as whole registers.
#![no_std]

use core::arch::{asm, global_asm};
use core::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::SeqCst, fence};

/// Makes a symbol a weak alias of a function, since `#[linkage]` is unstable.
macro_rules! weak_symbol {
    ($($part:literal)+ => $function:path) => {
        #[cfg(target_os = "linux")]
        global_asm!(concat!(".weak ", $($part),+), concat!(".set ", $($part),+, ", {}"), sym $function);
        #[cfg(target_os = "macos")]
        global_asm!(
            concat!(".text\n.p2align 2\n.globl _", $($part),+),
            concat!(".weak_definition _", $($part),+),
            concat!("_", $($part),+, ": b {}"),
            sym $function,
        );
        #[cfg(windows)]
        global_asm!(concat!(".text; .globl ", $($part),+), concat!($($part),+, ": jmp {}"), sym $function);
    };
}

/// The same for `__tsan_<name>`.
macro_rules! weak {
    ($($part:literal)+ => $function:path) => {
        weak_symbol!("__tsan_" $($part)+ => $function);
    };
}

macro_rules! updates {
    ($bits:literal, $int:ty, $register:ty, $atomic:ty: $($name:literal $method:ident),+) => {$(
        extern "C" fn $method(cell: &$atomic, operand: $register) -> $int {
            cell.$method(operand as $int, SeqCst)
        }
        weak!("atomic" $bits $name => $method);
    )+};
}

macro_rules! atomics {
    ($module:ident, $bits:literal, $int:ty, $register:ty, $atomic:ty) => {
        mod $module {
            use super::*;

            extern "C" fn load(cell: &$atomic) -> $int {
                cell.load(SeqCst)
            }
            weak!("atomic" $bits "_load" => load);

            extern "C" fn compare_exchange(cell: &$atomic, expected: $register, new: $register) -> $int {
                let (Ok(found) | Err(found)) = cell.compare_exchange(expected as $int, new as $int, SeqCst, SeqCst);
                found
            }
            weak!("atomic" $bits "_compare_exchange_val" => compare_exchange);

            updates!($bits, $int, $register, $atomic: "_exchange" swap, "_fetch_add" fetch_add, "_fetch_sub" fetch_sub,
                "_fetch_and" fetch_and, "_fetch_or" fetch_or, "_fetch_xor" fetch_xor, "_fetch_nand" fetch_nand);
            weak!("atomic" $bits "_store" => swap);
        }
    };
}

atomics!(bits8, 8, u8, u64, AtomicU8);
atomics!(bits16, 16, u16, u64, AtomicU16);
atomics!(bits32, 32, u32, u64, AtomicU32);
atomics!(bits64, 64, u64, u64, AtomicU64);
#[cfg(unix)]
atomics!(bits128, 128, u128, u128, AtomicU128);

// LLVM passes each 128-bit value as two words here, unlike C. Stable Rust has no other operation on so many bits.
#[cfg(windows)]
global_asm!(
    ".text; .globl __tsan_atomic128_compare_exchange_val; __tsan_atomic128_compare_exchange_val:",
    "mov r11, rbx; mov r10, rcx; mov rax, rdx; mov rdx, r8; mov rbx, r9; mov rcx, [rsp + 40]",
    "lock cmpxchg16b [r10]; mov rbx, r11; ret",
);

/// The part of the unstable `core::sync::atomic::AtomicU128` that the hooks need.
#[repr(C, align(16))]
struct AtomicU128(core::cell::UnsafeCell<u128>);

macro_rules! wide_updates {
    ($($method:ident $operation:expr;)+) => {$(
        fn $method(&self, operand: u128, _: core::sync::atomic::Ordering) -> u128 {
            let operation: fn(u128, u128) -> u128 = $operation;
            let mut guess = 0;
            while let Err(found) = self.compare_exchange(guess, operation(guess, operand), SeqCst, SeqCst) {
                guess = found;
            }
            guess
        }
    )+};
}

impl AtomicU128 {
    fn compare_exchange<O>(&self, expected: u128, new: u128, _: O, _: O) -> Result<u128, u128> {
        let (mut low, mut high) = (expected as u64, (expected >> 64) as u64);
        // SAFETY: the cell is aligned and writable, and LLVM calls a 128-bit hook only in place of this very
        // instruction. LLVM reserves rbx, so it is swapped in and back. On aarch64, the pair is read as one only
        // if the store succeeds, so a value that was not expected is written back.
        unsafe {
            #[cfg(target_arch = "aarch64")]
            asm!(
                "2: ldaxp x6, x7, [x0]",
                "cmp x6, x1",
                "ccmp x7, x2, 0, eq",
                "csel x9, x3, x6, eq",
                "csel x10, x4, x7, eq",
                "stlxp w5, x9, x10, [x0]",
                "cbnz w5, 2b",
                in("x0") self.0.get(), in("x1") low, in("x2") high, in("x3") new as u64, in("x4") (new >> 64) as u64,
                out("x5") _, out("x6") low, out("x7") high, out("x9") _, out("x10") _,
                options(nostack),
            );
            #[cfg(target_arch = "x86_64")]
            asm!(
                "xchg rbx, rsi",
                "lock cmpxchg16b [rdi]",
                "mov rbx, rsi",
                in("rdi") self.0.get(),
                inout("rsi") new as u64 => _,
                in("rcx") (new >> 64) as u64,
                inout("rax") low,
                inout("rdx") high,
                options(nostack),
            );
        }
        let found = u128::from(high) << 64 | u128::from(low);
        if found == expected { Ok(found) } else { Err(found) }
    }

    fn load(&self, ordering: core::sync::atomic::Ordering) -> u128 {
        let (Ok(found) | Err(found)) = self.compare_exchange(0, 0, ordering, ordering);
        found
    }

    wide_updates! {
        swap |_, operand| operand;
        fetch_add u128::wrapping_add;
        fetch_sub u128::wrapping_sub;
        fetch_and |old, operand| old & operand;
        fetch_or |old, operand| old | operand;
        fetch_xor |old, operand| old ^ operand;
        fetch_nand |old, operand| !(old & operand);
    }
}

extern "C" fn thread_fence() {
    fence(SeqCst);
}
weak!("atomic_thread_fence" => thread_fence);

/// The instrumented code does a plain access itself, after the hook.
extern "C" fn nothing() {}

macro_rules! accesses {
    ($($kind:literal)+) => {$(
        weak!($kind 1 => nothing);
        weak!($kind 2 => nothing);
        weak!($kind 4 => nothing);
        weak!($kind 8 => nothing);
        weak!($kind 16 => nothing);
    )+};
}

accesses!("read" "write" "unaligned_read" "unaligned_write");
accesses!("volatile_read" "volatile_write" "unaligned_volatile_read" "unaligned_volatile_write");
weak!("atomic_signal_fence" => nothing);
weak!("vptr_read" => nothing);
weak!("vptr_update" => nothing);
weak!("init" => nothing);

unsafe extern "C" fn copy(target: *mut u8, source: *const u8, bytes: usize) -> *mut u8 {
    // SAFETY: the caller was about to do this copy itself.
    unsafe { core::ptr::copy(source, target, bytes) };
    target
}
weak!("memcpy" => copy);
weak!("memmove" => copy);

unsafe extern "C" fn fill(target: *mut u8, byte: i32, bytes: usize) -> *mut u8 {
    // SAFETY: the caller was about to fill this range itself.
    unsafe { target.write_bytes(byte as u8, bytes) };
    target
}
weak!("memset" => fill);

/// The hooks of the overlays: no poll is put off, and each crate keeps its own seed.
extern "C" fn decline() -> bool {
    false
}
weak_symbol!("threadcheck_begin_poll" => decline);
weak_symbol!("threadcheck_seed" => decline);
weak_symbol!("threadcheck_end_poll" => nothing);
weak_symbol!("threadcheck_drop_task" => nothing);
weak_symbol!("threadcheck_note_unhooked" => nothing);
