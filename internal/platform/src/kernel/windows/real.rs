//! The functions of the system that have shadows, as the program's import table gave them before it was patched.
#![allow(non_snake_case, reason = "the names are not ours")]

use std::ffi::c_void;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use windows_sys::Win32::Foundation;
use windows_sys::Win32::Foundation::{FARPROC, FILETIME, HANDLE, HMODULE};
use windows_sys::Win32::Security::{Cryptography, SECURITY_ATTRIBUTES};
use windows_sys::Win32::System::Diagnostics::Debug::{
    self, CONTEXT, IMAGE_RUNTIME_FUNCTION_ENTRY, KNONVOLATILE_CONTEXT_POINTERS,
};
use windows_sys::Win32::System::IO::{self, OVERLAPPED, OVERLAPPED_ENTRY};
use windows_sys::Win32::System::Kernel::EXCEPTION_ROUTINE;
use windows_sys::Win32::System::Threading::{self, LPTHREAD_START_ROUTINE, PTIMERAPCROUTINE};
use windows_sys::Win32::System::{LibraryLoader, Memory, Performance, SystemInformation};
use windows_sys::core::BOOL;

/// Each gets a function, and a module of the same name that holds its address.
macro_rules! originals {
    ($($module:ident::$name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        pub(crate) mod $name {
            /// Zero until the import has been patched.
            pub(crate) static ADDRESS: super::AtomicUsize = super::AtomicUsize::new(0);
        }

        #[inline]
        #[allow(clippy::too_many_arguments, reason = "the signatures are not ours")]
        pub(crate) unsafe fn $name($($argument: $type),*) -> $result {
            type Function = unsafe extern "system" fn($($type),*) -> $result;
            // SAFETY: the address is that of this very function, and the caller's promise is passed on.
            unsafe {
                let original = std::mem::transmute::<usize, Option<Function>>($name::ADDRESS.load(Relaxed));
                original.unwrap_or($module::$name)($($argument),*)
            }
        }
    )*};
}

originals! {
    Memory::HeapAlloc(heap: HANDLE, flags: u32, size: usize) -> *mut c_void;
    Memory::HeapReAlloc(heap: HANDLE, flags: u32, block: *const c_void, size: usize) -> *mut c_void;
    Memory::HeapFree(heap: HANDLE, flags: u32, block: *const c_void) -> BOOL;
    Threading::WaitOnAddress(word: *const c_void, value: *const c_void, size: usize, milliseconds: u32) -> BOOL;
    Threading::WakeByAddressSingle(word: *const c_void) -> ();
    Threading::WakeByAddressAll(word: *const c_void) -> ();
    Threading::WaitForSingleObject(handle: HANDLE, milliseconds: u32) -> u32;
    Threading::CreateThread(security: *const SECURITY_ATTRIBUTES, stack_size: usize, routine: LPTHREAD_START_ROUTINE, argument: *const c_void, flags: u32, id: *mut u32) -> HANDLE;
    Threading::SetThreadDescription(thread: HANDLE, name: *const u16) -> i32;
    Threading::SwitchToThread() -> BOOL;
    Threading::Sleep(milliseconds: u32) -> ();
    Threading::SetWaitableTimer(timer: HANDLE, due: *const i64, period: i32, routine: PTIMERAPCROUTINE, argument: *const c_void, resumes: BOOL) -> BOOL;
    IO::CreateIoCompletionPort(file: HANDLE, port: HANDLE, key: usize, threads: u32) -> HANDLE;
    IO::PostQueuedCompletionStatus(port: HANDLE, bytes: u32, key: usize, overlapped: *const OVERLAPPED) -> BOOL;
    IO::GetQueuedCompletionStatusEx(port: HANDLE, entries: *mut OVERLAPPED_ENTRY, most: u32, count: *mut u32, milliseconds: u32, is_alertable: BOOL) -> BOOL;
    Foundation::CloseHandle(handle: HANDLE) -> BOOL;
    LibraryLoader::GetProcAddress(module: HMODULE, name: *const u8) -> FARPROC;
    Performance::QueryPerformanceCounter(ticks: *mut i64) -> BOOL;
    SystemInformation::GetSystemTimePreciseAsFileTime(time: *mut FILETIME) -> ();
    SystemInformation::GetSystemTimeAsFileTime(time: *mut FILETIME) -> ();
    Cryptography::ProcessPrng(buffer: *mut u8, length: usize) -> BOOL;
    Debug::RtlVirtualUnwind(kind: u32, base: u64, address: u64, function: *const IMAGE_RUNTIME_FUNCTION_ENTRY, context: *mut CONTEXT, data: *mut *mut c_void, frame: *mut u64, pointers: *mut KNONVOLATILE_CONTEXT_POINTERS) -> EXCEPTION_ROUTINE;
}
