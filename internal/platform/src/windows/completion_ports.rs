//! Completion ports, in which tokio waits.

use crate::IoHooks;
use crate::clock::spend_real_time;
use crate::event_queues::{call, note_queue};
use crate::kernel::{errno, real, set_errno};
use std::time::Duration;
use windows_sys::Win32::Foundation::{FALSE, HANDLE, INVALID_HANDLE_VALUE, WAIT_TIMEOUT};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_ENTRY};
use windows_sys::Win32::System::Threading::INFINITE;
use windows_sys::core::BOOL;

/// It also adds a file or a socket to a port.
pub(super) unsafe extern "system" fn create<H: IoHooks>(
    file: HANDLE,
    port: HANDLE,
    key: usize,
    threads: u32,
) -> HANDLE {
    // SAFETY: the caller's promise is passed on.
    let port = unsafe { real::CreateIoCompletionPort(file, port, key, threads) };
    note_queue::<H>(port.addr(), file != INVALID_HANDLE_VALUE);
    port
}

/// Gives a result back with the error that went with it, which may have been another thread's.
fn restore((result, error): (BOOL, u32)) -> BOOL {
    set_errno(error);
    result
}

pub(super) unsafe extern "system" fn post<H: IoHooks>(
    port: HANDLE,
    bytes: u32,
    key: usize,
    overlapped: *const OVERLAPPED,
) -> BOOL {
    // SAFETY: the caller's promise is passed on.
    let post =
        || (unsafe { real::PostQueuedCompletionStatus(port, bytes, key, overlapped) }, errno());
    let modelled = call::<H, _>(("PostQueuedCompletionStatus", port.addr()), None, || Some(post()));
    restore(modelled.flatten().unwrap_or_else(post))
}

pub(super) unsafe extern "system" fn wait<H: IoHooks>(
    port: HANDLE,
    entries: *mut OVERLAPPED_ENTRY,
    most: u32,
    count: *mut u32,
    milliseconds: u32,
    is_alertable: BOOL,
) -> BOOL {
    const TIMED_OUT: (BOOL, u32) = (FALSE, WAIT_TIMEOUT);
    // SAFETY: the caller's promise is passed on. Its buffers are ours until we return.
    let wait = |milliseconds| unsafe {
        (
            real::GetQueuedCompletionStatusEx(
                port,
                entries,
                most,
                count,
                milliseconds,
                is_alertable,
            ),
            errno(),
        )
    };
    let time = (milliseconds != INFINITE).then(|| Duration::from_millis(milliseconds.into()));
    let attempt = || Some(wait(0)).filter(|&it| it != TIMED_OUT);
    // Another thread may make an attempt, and must not run this one's alerts.
    let modelled = (is_alertable == FALSE)
        .then(|| call::<H, _>(("GetQueuedCompletionStatusEx", port.addr()), time, attempt));
    restore(match modelled.flatten() {
        Some(result) => result.unwrap_or(TIMED_OUT),
        None => spend_real_time::<H, _>(|| wait(milliseconds)),
    })
}
