//! Which functions have shadows, and how the program comes to call those.

use super::{backtraces, completion_ports, heap, threads, time, waits};
use crate::kernel::{for_each_import, real, with_writable_code};
use crate::random::fill_randomly;
use crate::{HeapHooks, IoHooks, ThreadHooks};
use std::ffi::CStr;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use windows_sys::Win32::Foundation::{FARPROC, HMODULE, TRUE};
use windows_sys::core::BOOL;

/// The shadow of a function, and where its original is kept.
fn shadow_of<H: HeapHooks + ThreadHooks + IoHooks>(
    name: &CStr,
) -> Option<(usize, &'static AtomicUsize)> {
    macro_rules! table {
        ($($name:ident => $shadow:expr;)*) => {
            match name.to_str().ok()? {
                $(stringify!($name) => Some(($shadow as *const () as usize, &real::$name::ADDRESS)),)*
                _ => None,
            }
        };
    }
    table! {
        HeapAlloc => heap::allocate::<H>;
        HeapReAlloc => heap::reallocate::<H>;
        HeapFree => heap::free::<H>;
        WaitOnAddress => waits::wait_on_address::<H>;
        WakeByAddressSingle => waits::wake_by_address::<H, false>;
        WakeByAddressAll => waits::wake_by_address::<H, true>;
        WaitForSingleObject => waits::wait_for_object::<H>;
        CloseHandle => waits::close_handle::<H>;
        CreateIoCompletionPort => completion_ports::create::<H>;
        PostQueuedCompletionStatus => completion_ports::post::<H>;
        GetQueuedCompletionStatusEx => completion_ports::wait::<H>;
        CreateThread => threads::create::<H>;
        SetThreadDescription => threads::set_description::<H>;
        SwitchToThread => threads::switch::<H>;
        Sleep => time::sleep::<H>;
        SetWaitableTimer => time::set_timer;
        QueryPerformanceCounter => time::query_counter::<H>;
        GetSystemTimePreciseAsFileTime => time::get_system_time::<H, true>;
        GetSystemTimeAsFileTime => time::get_system_time::<H, false>;
        ProcessPrng => process_prng::<H>;
        GetProcAddress => look_up::<H>;
        RtlVirtualUnwind => backtraces::unwind;
    }
}

pub(super) fn patch<H: HeapHooks + ThreadHooks + IoHooks>() {
    for_each_import(|name, entry| {
        if let Some((shadow, original)) = shadow_of::<H>(name) {
            original.store(entry.load(SeqCst), SeqCst);
            // SAFETY: the shadow has the function's signature, and can now find the original.
            unsafe { with_writable_code(entry.as_ptr().addr(), || entry.store(shadow, SeqCst)) };
        }
    });
}

/// parking_lot finds `WaitOnAddress` in this way, and std finds `SetThreadDescription`.
unsafe extern "system" fn look_up<H: HeapHooks + ThreadHooks + IoHooks>(
    module: HMODULE,
    name: *const u8,
) -> FARPROC {
    /// A smaller "name" is the number of a function.
    const LEAST_NAME: usize = 1 << 16;
    // SAFETY: the caller's promise is passed on, by which a name is terminated. A shadow has the signature
    // of its original.
    unsafe {
        let found = real::GetProcAddress(module, name)?;
        let shadow =
            (name.addr() >= LEAST_NAME).then(|| shadow_of::<H>(CStr::from_ptr(name.cast())));
        match shadow.flatten() {
            Some((shadow, _)) => std::mem::transmute::<usize, FARPROC>(shadow),
            None => Some(found),
        }
    }
}

unsafe extern "system" fn process_prng<H: ThreadHooks>(buffer: *mut u8, length: usize) -> BOOL {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if fill_randomly(H::enter(), buffer, length) {
            TRUE
        } else {
            real::ProcessPrng(buffer, length)
        }
    }
}
