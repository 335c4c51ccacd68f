//! Random bytes, which std takes from CommonCrypto, and the crate getrandom from the kernel.

use super::real;
use crate::ThreadHooks;
use crate::random::fill_randomly;
use libc::c_int;

pub unsafe extern "C" fn generate_bytes<H: ThreadHooks>(buffer: *mut u8, length: usize) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if fill_randomly(H::enter(), buffer, length) {
            0
        } else {
            real::CCRandomGenerateBytes(buffer, length)
        }
    }
}

pub unsafe extern "C" fn getentropy<H: ThreadHooks>(buffer: *mut u8, length: usize) -> c_int {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if fill_randomly(H::enter(), buffer, length) { 0 } else { real::getentropy(buffer, length) }
    }
}
