//! Calls to Windows that pass by the shadows. Each item stands for the one of the same name for Linux, which
//! says what it does.
#![allow(missing_docs, reason = "the line above says it for all")]

mod image;
mod local;
pub(crate) mod real;

pub use image::is_static;
pub(crate) use image::{for_each_import, functions};
pub use local::hook_words;
pub(crate) use local::locals;

use crate::{SystemClock, Word};
use std::arch::naked_asm;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicU32;
use std::time::Duration;
use windows_sys::Win32::Foundation::{FILETIME, GetLastError, SetLastError};
use windows_sys::Win32::System::Diagnostics::Debug::{
    CONTEXT, FlushInstructionCache, RtlCaptureContext, RtlLookupFunctionEntry,
};
use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_RESERVE, PAGE_EXECUTE_READ, PAGE_EXECUTE_READWRITE, PAGE_READWRITE,
    VirtualAlloc, VirtualProtect,
};
use windows_sys::Win32::System::Performance::QueryPerformanceFrequency;
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetCurrentThreadStackLimits, INFINITE,
};

/// File times and timers count in these.
pub(crate) const NANOSECONDS_PER_INTERVAL: u64 = 100;
/// File times start in 1601.
pub(crate) const BEFORE_1970: Duration = Duration::from_secs(11_644_473_600);

pub(crate) fn errno() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { GetLastError() }
}

pub(crate) fn set_errno(number: u32) {
    // SAFETY: it has no preconditions.
    unsafe { SetLastError(number) };
}

pub fn stack_floor() -> Option<usize> {
    let mut floor = 0;
    // SAFETY: it writes one word to each place.
    unsafe { GetCurrentThreadStackLimits(&mut floor, &mut 0) };
    Some(floor)
}

pub fn wait_on_word(word: Word<'_>, value: u64, limit: Option<Duration>) -> bool {
    let longest = u128::from(INFINITE - 1);
    let limit = limit.map_or(INFINITE, |it| it.as_nanos().div_ceil(1_000_000).min(longest) as u32);
    let (address, value) = (word.address() as *const _, (&raw const value).cast());
    // SAFETY: the word is alive, and the low bytes of the value come first.
    super::keeping_errno(|| unsafe { real::WaitOnAddress(address, value, word.size(), limit) != 0 })
}

pub fn wake_word(word: *const AtomicU32) {
    // SAFETY: a wake-up touches no memory, so the word may even be gone.
    unsafe { real::WakeByAddressSingle(word.cast()) };
}

pub fn yield_now() {
    // SAFETY: it has no preconditions.
    unsafe { real::SwitchToThread() };
}

/// Those of the performance counter.
pub(crate) fn ticks_per_second() -> u128 {
    let mut frequency = 0;
    // SAFETY: it writes one integer.
    unsafe { QueryPerformanceFrequency(&mut frequency) };
    frequency as u128
}

pub(crate) fn from_intervals(count: u64) -> Duration {
    Duration::from_nanos(count) * NANOSECONDS_PER_INTERVAL as u32
}

pub fn read_clock(clock: SystemClock) -> Duration {
    let (mut ticks, mut time) = (0, FILETIME::default());
    if clock == SystemClock::Wall {
        // SAFETY: it writes one time.
        unsafe { real::GetSystemTimePreciseAsFileTime(&mut time) };
        let count = u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
        return from_intervals(count).saturating_sub(BEFORE_1970);
    }
    // SAFETY: it writes one integer.
    unsafe { real::QueryPerformanceCounter(&mut ticks) };
    Duration::from_nanos((ticks as u128 * 1_000_000_000 / ticks_per_second()) as u64)
}

/// Gives the byte at an address. Its first instruction is the only one that can fault, and the port's
/// handler of exceptions then sends the thread to [`unreadable`].
#[unsafe(naked)]
pub(crate) unsafe extern "C" fn read_byte(address: usize) -> i32 {
    naked_asm!("movzx eax, byte ptr [rcx]; ret")
}

pub(crate) extern "C" fn unreadable() -> i32 {
    -1
}

/// Under Wine, `ReadProcessMemory` would take a trip to another process.
pub fn peek(address: usize, size: usize) -> Option<u64> {
    // SAFETY: the handler is there from before `main`.
    let byte = |index| u64::try_from(unsafe { read_byte(address + index) }).ok();
    (size <= size_of::<u64>()).then_some(())?;
    (0..size).try_rfold(0, |value, index| Some(value << 8 | byte(index)?))
}

pub fn peek_futex(address: usize, size: usize, _likely: u64) -> Option<u64> {
    peek(address, size)
}

#[inline(never)]
pub(crate) fn walk_stack(visit: &mut dyn FnMut(usize, usize)) {
    /// The bindings do not say that a context must be aligned.
    #[repr(C, align(16))]
    struct Aligned(CONTEXT);
    let Aligned(context) = &mut Aligned(CONTEXT::default());
    // SAFETY: the context is always that of a live frame of this thread, with the entry of its function.
    unsafe {
        RtlCaptureContext(context);
        loop {
            let mut base = 0;
            let function = RtlLookupFunctionEntry(context.Rip, &mut base, null_mut());
            if function.is_null() {
                return;
            }
            let (address, data) = (context.Rip, &mut null_mut());
            real::RtlVirtualUnwind(0, base, address, function, context, data, &mut 0, null_mut());
            visit(context.Rsp as usize, context.Rip as usize);
        }
    }
}

pub(crate) fn make_executable(code: &[u8]) -> Option<usize> {
    // SAFETY: the memory is new, and as long as `code`.
    unsafe {
        let start = VirtualAlloc(null(), code.len(), MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
        (!start.is_null()).then(|| start.cast::<u8>().copy_from(code.as_ptr(), code.len()))?;
        (VirtualProtect(start, code.len(), PAGE_EXECUTE_READ, &mut 0) != 0).then_some(start.addr())
    }
}

/// It serves for an entry of the import table too.
pub(crate) unsafe fn with_writable_code(address: usize, patch: impl FnOnce()) {
    let (address, mut usual) = (address as *const _, 0);
    // SAFETY: the page loses no right.
    unsafe {
        if VirtualProtect(address, 1, PAGE_EXECUTE_READWRITE, &mut usual) != 0 {
            patch();
            VirtualProtect(address, 1, usual, &mut 0);
            FlushInstructionCache(GetCurrentProcess(), address, 1);
        }
    }
}
