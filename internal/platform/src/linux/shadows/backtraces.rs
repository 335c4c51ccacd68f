//! The unwinder's walk of a stack, on which std's `Backtrace` is built.
//!
//! User code may hold std's lock on backtraces, so a hook must not make one. It keeps only return
//! addresses, and for the report we have std describe those, by showing it a stack of our choosing.

use super::real::{self, Visitor};
use crate::Hooks;
use libc::{c_int, c_void};
use std::backtrace::Backtrace;
use std::cell::Cell;

thread_local! {
    /// The one return address that the next walk finds.
    static PRETENDED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The functions and lines at a return address, as a `Backtrace` prints them in full.
pub fn describe_return_address(address: usize) -> String {
    PRETENDED.set(Some(address));
    let backtrace = Backtrace::force_capture();
    // Another unwinder may be linked in, and have walked the real stack.
    if PRETENDED.take().is_some() { String::new() } else { format!("{backtrace:#}") }
}

pub unsafe extern "C" fn walk<H: Hooks>(visit: Visitor, argument: *mut c_void) -> c_int {
    unsafe extern "C" {
        fn _Unwind_SetIP(frame: *mut c_void, address: usize);
    }
    unsafe extern "C" fn pretend(frame: *mut c_void, walk: *mut c_void) -> c_int {
        const END_OF_STACK: c_int = 5;
        // SAFETY: `walk` is the tuple below. The frame is the unwinder's copy, which it uses no more.
        unsafe {
            let (visit, argument, address) = *walk.cast::<(Visitor, *mut c_void, usize)>();
            _Unwind_SetIP(frame, address);
            visit(frame, argument);
        }
        END_OF_STACK
    }
    // No thread is switched out while it walks, since it holds that lock.
    let _visit = H::enter();
    let mut pretended = PRETENDED.take().map(|address| (visit, argument, address));
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match &mut pretended {
            Some(walk) => real::_Unwind_Backtrace(pretend, std::ptr::from_mut(walk).cast()),
            None => real::_Unwind_Backtrace(visit, argument),
        }
    }
}
