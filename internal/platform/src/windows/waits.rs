//! Waiting on an address, as the locks of std and parking_lot do, and waiting for a handle.
//!
//! Managed threads wait in the runtime, and all others in the system, so a wake-up goes to both.

use super::time;
use crate::clock::spend_real_time;
use crate::futex::{count_wake, wakes_at};
use crate::kernel::{real, set_errno};
use crate::waiters::{Waiter, has_waiter};
use crate::{FutexWait, ThreadHooks, TimeLimit, Wakeup, Word};
use std::ffi::c_void;
use std::time::Duration;
use windows_sys::Win32::Foundation::{ERROR_TIMEOUT, FALSE, HANDLE, TRUE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::INFINITE;
use windows_sys::core::BOOL;

pub(super) unsafe extern "system" fn wait_on_address<H: ThreadHooks>(
    word: *const c_void,
    value: *const c_void,
    size: usize,
    milliseconds: u32,
) -> BOOL {
    let (address, is_timed) = (word.addr(), milliseconds != INFINITE);
    let is_valid = [1, 2, 4, 8].contains(&size) && address.is_multiple_of(size);
    let hooks = H::enter().filter(|it| is_valid && !(is_timed && it.is_parallel()));
    let Some(hooks) = hooks.filter(|it| it.reach_futex(address, false)) else {
        let _waiter = Waiter::at(address);
        // SAFETY: the caller's promise is passed on.
        return spend_real_time::<H, _>(|| unsafe {
            real::WaitOnAddress(word, value, size, milliseconds)
        });
    };
    let mut bytes = [0; size_of::<u64>()];
    // SAFETY: the caller keeps both alive during the call, with so many bytes. The word is aligned.
    let word = unsafe {
        bytes.as_mut_ptr().copy_from(value.cast(), size);
        Word::at(address, size)
    };
    let (value, wakes) = (u64::from_le_bytes(bytes), Some(wakes_at(address)));
    let limit = is_timed.then(|| TimeLimit::After(Duration::from_millis(milliseconds.into())));
    if hooks.wait(FutexWait { address, word, value, mask: u32::MAX, wakes }, limit)
        != Some(Wakeup::TimedOut)
    {
        return TRUE;
    }
    set_errno(ERROR_TIMEOUT);
    FALSE
}

pub(super) unsafe extern "system" fn wake_by_address<H: ThreadHooks, const ALL: bool>(
    word: *const c_void,
) {
    let wake_the_rest = |woken| {
        if !ALL && woken > 0 {
            return 0;
        }
        // The system does not say whether it has woken anybody.
        let wakes_one = has_waiter(word.addr());
        count_wake(word.addr());
        // SAFETY: a wake-up touches no memory.
        unsafe { if ALL { real::WakeByAddressAll(word) } else { real::WakeByAddressSingle(word) } };
        usize::from(wakes_one)
    };
    match H::enter() {
        Some(hooks) => hooks.wake(word.addr(), if ALL { usize::MAX } else { 1 }, wake_the_rest),
        None => wake_the_rest(0),
    };
}

/// std sleeps and joins in this way. Any other wait stays real.
pub(super) unsafe extern "system" fn wait_for_object<H: ThreadHooks>(
    handle: HANDLE,
    milliseconds: u32,
) -> u32 {
    // SAFETY: the caller's promise is passed on.
    let wait = || unsafe { real::WaitForSingleObject(handle, milliseconds) };
    let timer = time::take_timer(handle);
    match (H::enter().filter(|_| milliseconds == INFINITE), timer) {
        (Some(hooks), None) => hooks.join(handle.addr(), wait).unwrap_or(WAIT_OBJECT_0),
        (Some(hooks), Some(time)) if time::sleep_for_timer(&hooks, handle, time) => WAIT_OBJECT_0,
        (hooks, _) => {
            drop(hooks);
            spend_real_time::<H, _>(wait)
        }
    }
}

/// The system will give the same number to something else.
pub(super) unsafe extern "system" fn close_handle<H: ThreadHooks>(handle: HANDLE) -> BOOL {
    time::take_timer(handle);
    H::enter().inspect(|hooks| _ = hooks.detach(handle.addr()));
    // SAFETY: the caller's promise is passed on.
    unsafe { real::CloseHandle(handle) }
}
